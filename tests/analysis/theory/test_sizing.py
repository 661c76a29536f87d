"""The voters needed, against a scan of every count."""

from functools import partial

import numpy as np
import pytest
from scipy.stats import binom

from analysis.theory import Answer, Panel, quantity, voters_needed
from analysis.theory.search import CostlySearch, Search
from tests.analysis.theory.panels import blind_class, circulant, family, shifted, symmetric


def size(matrices, shares, error, prior=None):
    return voters_needed(family(matrices, shares, prior), error, proportions=(matrices, shares, prior))


def scan(panel_at, name, error, most):
    """Whether each count from 1 to `most` fails, overall and in the worst class."""
    results = [quantity(panel_at(voters), name) for voters in range(1, most + 1)]
    values = [[answer.value for answer in (result.overall, *result.by_class)] for result in results]
    fails = ~(np.array(values, dtype=float) <= error)
    return fails[:, 0], fails[:, 1:].any(axis=1)


def lasting_pass(fails):
    return np.flatnonzero([True, *fails])[-1] + 1


@pytest.mark.parametrize(("gamma", "voters"), [(0.3, 36), (0.5, 15)])
def test_the_papers_examples(gamma, voters):
    need = size([symmetric(10, gamma)], [1], 0.01).overall["exact"]
    assert (need.voters, need.method, need.estimated) == (voters, "enumerated", False)


@pytest.mark.parametrize("name", ["exact", "theorem4", "chernoff", "hoeffding", "strong_majority"])
def test_rounding_makes_a_first_pass_too_early(name):
    matrices, shares, error = [symmetric(3, 0.95), shifted(3, 1)], [0.83, 0.17], 0.05
    fails, _ = scan(family(matrices, shares), name, error, 200)
    assert size(matrices, shares, error).overall[name].voters == lasting_pass(fails) < 180
    if name != "hoeffding":
        assert np.argmin(fails) + 1 < lasting_pass(fails)


def test_the_worst_class_needs_more():
    matrices = [[[0.6, 0.3, 0.1], [0.1, 0.8, 0.1], [0, 0.1, 0.9]]]
    sizing = size(matrices, [1], 0.02)
    for name in "exact", "theorem1", "theorem2":
        overall, worst = map(lasting_pass, scan(family(matrices, [1]), name, 0.02, 110))
        assert sizing.overall[name].voters == overall < worst == sizing.worst_class[name].voters


def test_one_in_a_billion_with_attackers():
    matrices, shares = [symmetric(2, 0.4), shifted(2, 1)], [0.8, 0.2]
    voters = np.arange(1, 4000)
    honest = np.floor(0.8 * voters + 0.5)
    errors = (binom.cdf(voters // 2, honest, 0.7) + binom.cdf((voters - 1) // 2, honest, 0.7)) / 2
    assert size(matrices, shares, 1e-9).overall["exact"].voters == lasting_pass(errors > 1e-9)


def test_an_error_that_dips_rises_and_falls_again():
    """The outvoted class fails quickly, while the slow class takes hundreds of voters to come right."""
    matrices, prior, error = [[[0.3, 0.7], [0.48, 0.52]]], [0.5, 0.5], 0.62
    voters = np.arange(1, 3000)
    wrong = [(binom.cdf(voters // 2, voters, p) + binom.cdf((voters - 1) // 2, voters, p)) / 2 for p in (0.3, 0.52)]
    fails = np.mean(wrong, axis=0) > error
    sizing = size(matrices, [1], error, prior)
    assert not fails[0] and sizing.overall["exact"].voters == lasting_pass(fails) > 100
    assert sizing.worst_class["exact"].voters is None


def test_an_outvoted_class_is_named_with_its_floor():
    blind = blind_class()
    sizing = size(blind.matrices, blind.counts, 0.1)
    assert all(need.voters is None and "impossible" in need.method for need in sizing.overall.values())
    assert (sizing.floor, sizing.worst_class_floor) == (pytest.approx(0.2), 1)
    assert [(o.true_class, o.rival, o.floor) for o in sizing.obstacles] == [(0, 1, 1)]
    assert "undecided" in size(blind.matrices, blind.counts, 0.2).overall["exact"].method


def test_a_margin_of_zero_has_a_floor_of_a_half():
    sizing = size([symmetric(3, 0.1), shifted(3, 0.9)], [0.9, 0.1], 0.01)
    assert sizing.floor == 0.5 and [obstacle.delta for obstacle in sizing.obstacles] == [0, 0, 0]


def test_an_error_equal_to_the_target_meets_it():
    assert size([circulant(0.9, 0.1)], [1], 0.1).overall["exact"].voters == 1


def test_an_estimated_count_has_a_range():
    flip = (1 - np.eye(10)) / 9
    need = size([symmetric(10, 0.3), flip], [0.8, 0.2], 1e-9).overall["exact"]
    assert need.estimated and need.low <= need.voters <= need.high <= need.low + 5


def test_a_spread_group_is_spread_anew_at_each_size():
    def panel_at(voters):
        return Panel(np.linspace(0.3, 0.9, voters)[:, None, None] * (np.eye(5) - 0.2) + 0.2, np.ones(voters))

    needs = voters_needed(panel_at, 1e-4, proportions=([symmetric(5, 0.6)], [1], None)).overall
    assert needs["exact"].voters == lasting_pass(scan(panel_at, "exact", 1e-4, 50)[0])
    assert needs["theorem1"].voters is None and needs["theorem4"].voters is None


@pytest.mark.parametrize("first_guess", [1, 90, 400, 10**6])
@pytest.mark.parametrize("search", [Search, partial(CostlySearch, in_full=True)])
def test_the_count_does_not_depend_on_the_first_guess(search, first_guess):
    def error(voters):
        return np.exp(-0.05 * voters) * (2 if voters % 7 == 0 else 1)

    def next_counts(passed, _is_exact):
        return list(range(passed + 7, passed, -1))

    found = search(lambda voters: Answer.from_value(error(voters), ""), 0.01, 5000, next_counts).count(first_guess)
    assert found == lasting_pass([error(voters) > 0.01 for voters in range(1, 200)]) == 106


@pytest.mark.parametrize("error", [0, 1, -0.1, float("nan")])
def test_a_target_must_be_a_chance(error):
    with pytest.raises(ValueError, match="between 0 and 1"):
        size([symmetric(2, 0.5)], [1], error)
