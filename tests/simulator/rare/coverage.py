"""Random scenarios with their true errors, and how default runs fare against those."""

from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

import simulator
from simulator.model import simulate
from tests.builders import first_cell
from tests.simulator.rare.exact_sum import TooManySteps, exact
from tests.simulator.rare.random_scenarios import RULES, Dice, large_scenario, small_scenario

RAREST, COMMONEST = 1e-12, 1e-3
FEWEST_ERRING = 400  # replications, which give an error to a twentieth


class Case(NamedTuple):
    """
    Attributes:
        error, plurality: The true final errors, each with the half-width within which it is known.
        locked: A floor under the probability of lock-in.
    """

    rule: str
    scenario: dict
    error: tuple[float, float]
    plurality: tuple[float, float]
    locked: float = 0.0


def small_case(seed, most_steps):
    """The seed's first scenario whose error is rare and can be summed in so many steps. The rules take turns."""
    rule, dice = list(RULES)[seed % len(RULES)], Dice(seed)
    while True:
        scenario = small_scenario(dice, rule)
        try:
            found = exact(first_cell(scenario), "tested", most_steps, least=RAREST, most=COMMONEST)
        except (TooManySteps, simulator.InputError):
            continue
        if RAREST <= found.final_error <= COMMONEST:
            usual = exact(first_cell(scenario, {"tasks_per_round": 1}), "plurality", precision=1e-4, least=1e-30)
            errors = ((each.final_error + each.dropped / 2, each.dropped / 2) for each in (found, usual))
            return Case(rule, scenario, *errors, found.locked)


def large_case(seed, most_votes):
    """The seed's first scenario whose error is rare, and yet known to a twentieth from so many plain votes."""
    rule, dice = list(RULES)[seed % (len(RULES) - 1)], Dice(seed, 1)
    while True:
        scenario = large_scenario(dice, rule)
        try:
            cell = first_cell(scenario, {"seed": 10**6})
        except simulator.InputError:
            continue
        errors, most = np.zeros((2, 0)), most_votes * cell.replications // cell.votes
        while (played := errors.shape[1]) < most:
            more = simulate(cell, range(played, min(3 * played + 2000, most))).errors[:, 1]
            errors = np.hstack([errors, more / cell.final_rounds / cell.tasks_per_round])
            usual, own = zip(errors.mean(axis=1), 1.96 * errors.std(axis=1) / errors.shape[1] ** 0.5, strict=True)
            erring = np.count_nonzero(errors[1])
            if own[0] - own[1] > COMMONEST or (erring + 3) * most < FEWEST_ERRING * errors.shape[1]:
                break
            if erring >= FEWEST_ERRING and own[0] <= COMMONEST:
                return Case(rule, scenario, own, usual)


def judged(case, seeds):
    """A row for each default run. An interval is widened, in quadrature, by how far the truth is uncertain."""
    rows = []
    for seed in seeds:
        with TemporaryDirectory() as out:
            results = simulator.run(case.scenario, out=out, overrides={"seed": seed}, workers=1, report=False)
            rows.append(results.summary.iloc[-1])
    runs, (truth, doubt) = pd.DataFrame(rows), case.error
    value, low, high = (runs[column].to_numpy(float) for column in ("final_error", "final_low", "final_high"))
    gap, gap_doubt = truth - case.plurality[0], np.hypot(doubt, case.plurality[1]) + 1e-9 * truth
    said_worse, said_better = runs["difference_low"].to_numpy() > 0, runs["difference_high"].to_numpy() < 0
    scores = {
        "covers": abs(value - truth)
        <= np.hypot(np.where(truth > value, high - value, value - low), doubt) + 1e-9 * truth,
        "far_under": high < truth / 3,
        "lock_in_far_under": runs["lock_in_high"].to_numpy(float) < case.locked / 3,
        "finds": said_worse | said_better,
        "wrong_sign": (said_worse & (gap <= 0)) | (said_better & (gap >= 0)),
        "sign_unknown": (said_worse | said_better) & (abs(gap) < gap_doubt),
        "over_twice": high > 2 * truth,
        "reach": (high - low) / 2 / truth,
        "ratio": value / truth,
    }
    return pd.DataFrame({"rule": case.rule, **scores})
