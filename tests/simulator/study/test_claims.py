"""Numbers that the manual gives for guards, stakes and disguises."""

from math import prod

import numpy as np
import pytest
from scipy.stats import binom, hypergeom

from tests.builders import CASES, standard_errors


def test_the_guard_loses_at_most_14_errors_only_with_one_task_a_round(run):
    def excess(**overrides):
        return 400 * run(CASES / "guard-batch.toml", **overrides).summary["error"].diff().iloc[1]

    one_by_one = excess(rounds=400, tasks_per_round=1, **{"voters.sleepers.start": 201})
    assert one_by_one < 14 and excess() == pytest.approx(75, abs=2)


def test_splitting_a_stake_changes_a_committee(run):
    whole = run(CASES / "split-stake.toml").summary["error"]
    split = run(CASES / "split-stake.toml", **{"voters.whale.count": 40, "voters.whale.stake": 1}).summary["error"]
    left_out, seats = prod((60 - drawn) / (100 - drawn) for drawn in range(5)), np.arange(6)
    outvoted = binom.cdf(2, 5 - seats, 0.9)  # by the attacker's seats
    by_head = left_out * outvoted[0] + (1 - left_out) * outvoted[1]
    by_stake = left_out * outvoted[0] + (1 - left_out)
    when_split = hypergeom.pmf(seats, 100, 40, 5) @ outvoted
    exact = np.array([by_head, by_stake, when_split, when_split])
    assert exact.round(2).tolist() == [0.05, 0.93, 0.42, 0.42]
    assert standard_errors([*whole, *split], exact, 10_000).max() < 4


@pytest.mark.parametrize(("rounds", "error", "locks_in"), [(300, 0.23, False), (3000, 0.62, True)])
def test_one_disguised_attacker_in_20_takes_over_log_odds_in_time(run, rounds, error, locks_in):
    summary = run(CASES / "one-disguised.toml", rounds=rounds).summary.set_index("rule")
    row = summary.loc["log-odds"]
    assert row["final_low"] < error < row["final_high"] and (row["lock_in"] > 0.5) == locks_in
    assert summary.at["guarded", "final_error"] < summary.at["plurality", "final_error"] < 0.1
