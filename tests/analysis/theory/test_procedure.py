"""Weights, committees, stopping and colluders, against plain enumeration and values found elsewhere."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from scipy.stats import binom, hypergeom

from analysis.theory import Crowd, Procedure, outcomes, pairwise, procedure, sequential, weighted
from analysis.theory.procedure import OUTCOMES


def accurate(accuracy, classes=2):
    return np.where(np.eye(classes), accuracy, (1 - accuracy) / (classes - 1))


def lead_of(lead):
    return lambda first, second: first - second >= lead


def error(crowd, **how):
    return outcomes(crowd, Procedure(**how))["exact"].overall


BRIBED = Crowd([accurate(0.95), accurate(0)], [800, 200])


@pytest.mark.parametrize(
    ("crowd", "how", "value"),
    [
        (Crowd([accurate(0.8)], [15]), {"weights": [1 / np.arange(1, 16)]}, 0.05048487055),
        (Crowd([accurate(0.8)], [15]), {"weights": [7]}, 0.00423974971),
        (BRIBED, {"committee": 21}, 0.004279152367),
        (BRIBED, {"committee": 55}, 8.838954646e-6),
        (Crowd([accurate(0.7)], [10**9]), {"stop": lead_of(4)}, 0.03263497180),
    ],
)
def test_reference_values(crowd, how, value):
    found = error(crowd, **how)
    assert found.value == pytest.approx(value, rel=1e-8, abs=0) and found.low is None


def test_the_votes_that_a_lead_takes():
    found = outcomes(Crowd([accurate(0.7)], [1000]), Procedure(stop=lead_of(4)))
    assert found["votes_per_task"].overall.value == pytest.approx(9.347300564, rel=1e-8)


def by_enumeration(crowd, how):
    """(K, 4): every vote of every voter, and every order of asking them."""
    rows, classes = np.repeat(np.arange(len(crowd.counts)), crowd.counts), crowd.classes
    weights, odds = (np.concatenate(each) if each else np.ones(len(rows)) for each in (how.weights, how.odds))
    sources = [name if name in how.colluding else voter for voter, name in enumerate(crowd.groups[rows].tolist())]
    firsts = sorted({sources.index(source) for source in sources})
    orders = np.array(list(permutations(range(len(rows)), how.committee)))
    chosen = odds[orders]
    order_odds = (chosen / (odds.sum() - np.cumsum(chosen, axis=1) + chosen)).prod(axis=1)
    presences = list(product(*([(1, rate), (0, 1 - rate)][: 1 + (rate < 1)] for rate in crowd.participation[rows])))
    found = np.zeros((classes, 4))
    for own, presence in product(product(range(classes), repeat=len(firsts)), presences):
        votes = np.array([own[firsts.index(sources.index(source))] for source in sources])
        present, rates = np.transpose(presence)
        scores = np.cumsum((np.eye(classes)[votes] * (weights * present)[:, None])[orders], axis=1)
        ranked = np.sort(scores, axis=2)
        ends = how.stop(ranked[..., -1], ranked[..., -2]) if how.stop else np.zeros(orders.shape, bool)
        ends[:, -1] = True
        final = scores[np.arange(len(orders)), ends.argmax(axis=1)]
        top = np.isclose(final, final.max(axis=1, keepdims=True)) & final.any(axis=1, keepdims=True)
        ties = np.maximum(top.sum(axis=1, keepdims=True), 1)
        values = np.broadcast_arrays(1 - top / ties, ~top | (ties > 1), ~top, 1 + ends.argmax(axis=1)[:, None])
        probabilities = crowd.matrices[rows[firsts], :, own].prod(axis=0) * rates.prod()
        found += probabilities[:, None] * np.einsum("o,vok->kv", order_odds, np.array(values, float))
    return found


MATRICES = [accurate(0.8, 3), [[0.6, 0.3, 0.1], [0, 0.9, 0.1], [0.2, 0.3, 0.5]]]
SMALL = Crowd(MATRICES, [2, 2], [1, 0.7], [0.5, 0.3, 0.2], ["a", "b"])
STAKES = [[0.1, 0.2], [0.3, 0.25]]
PROCEDURES = {
    "weights": Procedure(weights=STAKES),
    "negative weights": Procedure(weights=[[1, 2], [-0.7, 1.5]]),
    "lot": Procedure(committee=2),
    "weights by lot": Procedure(weights=STAKES, committee=3),
    "by stake": Procedure(odds=STAKES, committee=2),
    "colluders": Procedure(colluding=("a", "b")),
    "colluders with weights": Procedure(weights=STAKES, colluding=("b",)),
    "colluders by lot": Procedure(committee=3, colluding=("a",)),
    "lead": Procedure(stop=lead_of(2)),
    "lead in a committee of colluders": Procedure(stop=lead_of(2), committee=3, colluding=("b",)),
}


@pytest.mark.parametrize("how", PROCEDURES.values(), ids=PROCEDURES)
@pytest.mark.parametrize("sampling", [False, True])
def test_every_procedure_agrees_with_enumeration(how, sampling, monkeypatch):
    if sampling:
        monkeypatch.setattr(weighted, "convolved", lambda *_: None)
        monkeypatch.setattr(procedure, "committee_errors", lambda *_: None)
        monkeypatch.setattr(sequential.Poll, "followed", lambda _: None)
        monkeypatch.setattr(sequential, "MOST_DRAWS", 10_000)
        monkeypatch.setattr(pairwise, "MOST_DRAWS", 10_000)
    found, truths = outcomes(SMALL, how), by_enumeration(SMALL, how)
    for name, values in zip(OUTCOMES, truths.T, strict=True):
        for answer, value in zip(
            (found[name].overall, *found[name].by_class), (SMALL.prior @ values, *values), strict=True
        ):
            four_errors = 0 if answer.low is None else answer.high - answer.low
            assert answer.value == pytest.approx(value, rel=1e-10, abs=four_errors)
    if not sampling and not (how.weights and how.committee):
        assert found["exact"].overall.low is None


def test_a_large_committee_is_sampled_to_a_few_percent_far_into_the_tail():
    crowd, size = Crowd([accurate(0.95), accurate(0)], [8000, 2000]), 1001
    honest = np.arange(size + 1)
    truth = hypergeom.pmf(honest, 10_000, 8000, size) @ binom.cdf(size // 2, honest, 0.95)
    found = error(crowd, committee=size)
    assert truth < 1e-60 and abs(found.value - truth) < found.high - found.low < 0.1 * truth


def test_many_stakes_are_sampled_to_a_few_percent_far_into_the_tail(monkeypatch):
    crowd, how = Crowd([accurate(0.8)] * 3, [100, 80, 60]), {"weights": [1, 2, 3]}
    exact = error(crowd, **how)
    monkeypatch.setattr(weighted, "convolved", lambda *_: None)
    found = error(crowd, **how)
    assert exact.low is None and exact.value < 1e-18
    assert abs(found.value - exact.value) < found.high - found.low < 0.1 * exact.value


def test_splitting_a_colluding_stake_changes_nothing():
    def split(pieces):
        crowd = Crowd([accurate(0.7, 4), np.roll(accurate(0.9, 4), 1, axis=1)], [20, pieces])
        return error(crowd, weights=[1, 6 / pieces], colluding=("1",)).value

    assert split(1) == pytest.approx(split(6), rel=1e-10) == pytest.approx(split(30), rel=1e-10)


def test_voters_without_stake_count_only_where_nobody_else_votes():
    crowd = Crowd([accurate(0.9), accurate(0.6)], [1, 3], [0.5, 1])
    assert error(crowd, weights=[5, 0]).value == pytest.approx(0.5 * 0.1 + 0.5 * binom.cdf(1, 3, 0.6))


def test_a_perfect_whale_cannot_lose_and_a_huge_job_gets_a_reason():
    crowd = Crowd([accurate(1), accurate(0.6)], [1, 50_000])
    assert error(crowd, weights=[2e6, 1]).method == "exact: the truth cannot lose"
    assert error(crowd, weights=[1, np.linspace(1, 2, 50_000)]).method.startswith("too costly")


@pytest.mark.parametrize(
    ("how", "cause"),
    [({"committee": 5}, "committee"), ({"weights": [1, [1, 2, 3]]}, "each voter"), ({"colluding": ("c",)}, "no group")],
)
def test_a_procedure_must_fit_its_crowd(how, cause):
    with pytest.raises(ValueError, match=cause):
        outcomes(SMALL, replace(Procedure(), **how))


def test_weights_that_cancel_are_a_tie_for_one_who_asks_in_turn():
    """Two voters who are always right, one of them with a negative weight."""
    never = Procedure(weights=[1, -1], stop=lambda first, second: first - second > 5)
    assert outcomes(Crowd([np.eye(2)] * 2, [1, 1]), never)["exact"].overall.value == pytest.approx(0.5)
