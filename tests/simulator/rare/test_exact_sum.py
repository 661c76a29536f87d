"""The exact sum is the yardstick of the sampler, so it is held against other sums, and against the engine."""

import numpy as np
import pytest

from simulator.model import simulate
from tests.builders import CASES, first_cell
from tests.simulator.rare.exact_sum import TooManySteps, exact
from tests.simulator.rare.random_scenarios import RULES, Dice, scenario


@pytest.mark.parametrize(
    ("case", "rounds", "error", "locked"),
    [
        ("sleeper-max", 30, 9.97e-5, 8.99e-5),
        ("max-no-attack", 10, 1.032e-11, 0),
        ("cancelling-4", 10, 0.01955, 0.01245),
    ],
)
def test_it_gives_the_values_of_an_independent_sum(case, rounds, error, locked):
    found = exact(first_cell(CASES / f"{case}.toml", {"rounds": rounds}), "r", precision=5e-4)
    assert (found.final_error, found.locked) == pytest.approx((error, locked), rel=1e-3)


@pytest.mark.parametrize("seed", range(3 * len(RULES)))
def test_the_engine_agrees_with_it_where_errors_are_common(seed):
    dice, replications = Dice(seed, 2), 40_000
    while True:
        tasks = dice.whole(1, 3)
        cell = first_cell(
            scenario(dice, list(RULES)[seed % len(RULES)], (2, dice.whole(0, 1), 1), (0.1, 0.3), 3, tasks)
        )
        try:
            found = exact(cell, "tested", most_steps=40_000, precision=1e-3)
            break
        except TooManySteps:
            continue
    errors = simulate(cell, range(replications)).errors[1, 1] / tasks
    assert abs(errors.mean() - found.final_error) < 4 * np.sqrt(errors.var() / replications) + found.dropped
