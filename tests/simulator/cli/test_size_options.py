"""`size` for a committee, for a rule, for a spread too large to take voter by voter, and for a fitted scenario."""

import json
import math

import numpy as np
import pytest
from scipy.stats import binom, poisson

import simulator
from analysis.statistics import Interval
from analysis.theory import Answer
from analysis.theory.search import CostlySearch
from tests.builders import scenario

COURT = "classes = 2\n[voters.honest]\ncount = 800\naccuracy = 0.95\n[voters.malicious]\ncount = 200\naccuracy = 1\n"


def need(source, error, quantity="exact", **options):
    return simulator.size(source, error, **options).set_index(["scope", "quantity"]).loc["overall", quantity]


def test_a_committee_needs_more_than_fixed_proportions(cli, tmp_path):
    (tmp_path / "pool.toml").write_text(COURT)
    printed = cli("size", "pool.toml", "--error", "1e-6", "--vary", "committee.size").out
    assert "From a committee of 67 on" in printed and "would need 29" in printed
    found = json.loads(cli("size", "pool.toml", "--error", "1e-6", "--set", "committee.size=5", "--json").out)
    assert (found["exact"], found["varies"], found["theorem4"]) == (67, "committee.size", None)
    assert found["exact"] < found["chernoff"] < found["hoeffding"]


def test_no_committee_does_better_than_a_bad_pool():
    found = need(scenario(classes=2, voters={"honest": {"count": 3, "accuracy": 0.9}}), 0.01, vary="committee.size")
    assert found.isna()["voters"] and "0.028 with the whole pool of 3" in found["method"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"vary": "rounds"}, "varies voter_count or committee.size"),
        ({"vary": "voter_count", "overrides": {"committee.size": 3}}, "asks only a committee"),
        ({"rule": "log-ods"}, "log-odds"),
        ({"rule": "stake", "overrides": {"voters.malicious.stake": [1, 2]}}, "a list fixes the size"),
    ],
)
def test_what_cannot_be_asked(options, cause):
    with pytest.raises(simulator.InputError, match=cause):
        simulator.size(scenario(), 0.01, **options)


def test_a_rule_that_learns_the_best_weights_needs_what_they_need(cli, tmp_path):
    """Gold shows that half of the voters toss coins, so the rule needs twice as many as the others alone."""
    groups = "[voters.honest]\ncount = 5\naccuracy = 0.9\n[voters.noisy]\ncount = 5\naccuracy = 0.5\n"
    top = 'classes = 2\nrounds = 500\nreplications = 100\nrare_errors = "never"\n'
    (tmp_path / "a.toml").write_text(f"{top}{groups}[rules.log-odds]\ngold = 1")
    found = json.loads(cli("size", "a.toml", "--error", "0.06", "--rule", "log-odds", "--json").out)
    honest = 1 + max(n for n in range(1, 9) if binom.cdf((n - 1) // 2, n, 0.9) + binom.pmf(n / 2, n, 0.9) / 2 > 0.06)
    assert found["estimate_low"] <= found["estimate"] == 2 * honest - 1 <= found["estimate_high"] < found["exact"]


@pytest.mark.parametrize("start", [3, 700, 4000])
def test_few_noisy_errors_give_a_range_around_the_count(start):
    rng, counts, covered = np.random.default_rng(start), [], 0

    def error_at(voters):
        counts.append(voters)
        value = math.exp(-0.03 * voters + 0.1 * rng.standard_normal()) / math.sqrt(voters)
        return Answer.estimated(Interval(value, value / 1.22, value * 1.22), "")

    for _ in range(50):
        target = math.exp(-15) / math.sqrt(500)
        found = CostlySearch(error_at, target, 5000, lambda n, _: [n + 1], may_level_off=True).need(start)
        covered += found.low <= 500 <= found.high
        assert abs(found.voters - 500) < 20 and found.high - found.low < 100
    assert covered >= 45 and len(counts) < 50 * 12


def test_an_error_that_levels_off_gives_no_count():
    found = CostlySearch(lambda n: Answer.from_value(0.09 + 0.1 / n, ""), 0.01, 5000, may_level_off=True).need(20)
    assert found.voters is None and "levels off" in found.method


def test_a_large_spread_that_seldom_votes_gets_a_range():
    """With so few taking part, the counts of the classes are close to independent Poisson ones."""
    group = {"count": 500, "accuracy": {"from": 0.4, "to": 0.9}, "hard_accuracy": 0.3, "participation": 0.02}
    found = need(scenario(classes=5, hard_tasks=0.2, voters={"honest": group}), 0.01)

    def error(voters, accuracy):
        votes, (right, wrong) = np.arange(400), 0.02 * voters * np.array([accuracy, (1 - accuracy) / 4])
        below, level = poisson.cdf(votes - 1, wrong), poisson.pmf(votes, wrong)
        wins = sum(math.comb(4, ties) * level**ties * below ** (4 - ties) / (ties + 1) for ties in range(5))
        return 1 - poisson.pmf(votes, right) @ wins

    low, high = (0.8 * error(found[end], 0.65) + 0.2 * error(found[end], 0.3) for end in ("low", "high"))
    assert low > 0.01 > high and found["high"] < 1.15 * found["low"]


def test_a_fit_without_gold_promises_nothing(cli, tmp_path):
    (tmp_path / "fit.toml").write_text(f'fitted_to = "consensus"\nwarnings = ["Few tasks."]\n{COURT}')
    printed = cli("size", "fit.toml", "--error", "1e-6").out
    assert "needs at least 29 voters" in printed and "stays" not in printed and "Few tasks." in printed
    found = json.loads(cli("size", "fit.toml", "--error", "1e-6", "--json").out)
    assert found["at_least"] and found["warnings"] == ["Few tasks."]
    with pytest.warns(UserWarning, match="without gold|Few tasks"):
        assert simulator.size(tmp_path / "fit.toml", 0.01)["at_least"].all()
