"""Default runs against exact errors: on cases that once went wrong, and on cases that nobody chose."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.builders import CASES
from tests.simulator.rare.coverage import judged, small_case
from tests.simulator.rare.random_scenarios import RULES


def standard_errors_from(truth, value, low, high):
    return 1.96 * abs(value - truth) / (high - value if truth > value else value - low)


@pytest.mark.parametrize(
    ("case", "error", "lock_in"),
    [
        ("tasks-lock-in-5", 1.4e-4, 1.4e-4),  # from 800,000 plain replications; the others are exact
        ("sleeper-max", 9.97e-5, 8.99e-5),
        ("cancelling-4", 0.01955, 0.01245),
        ("max-no-attack", 1.032e-11, None),
        ("long-run-bias", 1.954e-6, None),
    ],
)
def test_a_default_run_finds_the_error_and_the_lock_in(run, case, error, lock_in):
    plurality, rule = run(CASES / f"{case}.toml").summary.itertuples()
    assert standard_errors_from(error, rule.final_error, rule.final_low, rule.final_high) < 3
    assert rule.final_high < 1.3 * rule.final_error
    difference = rule.difference, rule.difference_low, rule.difference_high
    assert standard_errors_from(error - plurality.final_error, *difference) < 3
    if lock_in:
        assert standard_errors_from(lock_in, rule.lock_in, rule.lock_in_low, rule.lock_in_high) < 3
        assert rule.lock_in_high < 1.5 * rule.lock_in


def test_a_lock_in_is_found_behind_a_class_that_errs_anyway(run):
    """It needs errors in the other classes too. The truths are from a million replications, with 61 locked in."""
    strong = {"max": {"kind": "truth-discovery", "normaliser": "max"}}
    rule = run("blind-class", rounds=100, rules=strong).summary.iloc[1]
    assert abs(rule["final_error"] - 1.03e-4) < 3 * np.hypot((rule["final_high"] - rule["final_error"]) / 2, 6e-6)
    assert rule["final_high"] < 1.3 * rule["final_error"] and rule["lock_in"] > 3e-5


def test_intervals_cover_the_errors_of_random_scenarios():
    cases = [small_case(seed, most_steps=20_000) for seed in range(2 * len(RULES))]
    runs = pd.concat(judged(case, seeds=[1, 2]) for case in cases)
    assert runs["covers"].sum() >= stats.binom.ppf(1e-3, len(runs), 0.95)
    assert runs["wrong_sign"].sum() <= stats.binom.isf(1e-3, len(runs), 0.02)
    assert not runs["far_under"].any() and not runs["lock_in_far_under"].any()
    assert np.median(runs["reach"]) < 0.25  # or covering would be no feat
