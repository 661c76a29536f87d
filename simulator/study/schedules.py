"""Plurality's exact error at every strength of a schedule, from a few crowds.

Each scheduled voter attacks on its own, with the strength as its probability. So the error at any strength is a
binomial mixture of the errors with a fixed number of attackers, and a long schedule need not be worked out by round.
"""

from collections.abc import Callable
from itertools import product
from math import prod

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from analysis.theory import Crowd, Evaluation, Parts
from simulator.scenario import Cell
from simulator.scenario.assumptions import BOUNDS
from simulator.scenario.population import Phase, strength_of
from simulator.study import procedures

PHASES_PER_CROWD = 10  # with fewer, little is saved: a crowd with attackers and resting voters apart costs more

Errors = Callable[[Phase], np.ndarray]  # overall, and then in each class


def mixture(cell: Cell, resting: Phase, evaluate: Callable[[Parts], Evaluation]) -> Errors | None:
    """For the phases in which just those groups rest. None where it does not hold, is not exact or does not pay."""
    population, blocs = cell.population, cell.population.layout
    scheduled = np.isin(blocs.groups, [name for name in population.scheduled if name not in resting])
    sizes, names = blocs.counts[scheduled], blocs.groups[scheduled].tolist()
    pays = prod(size + 1 for size in sizes.tolist()) * PHASES_PER_CROWD <= len(cell.phases)
    if not pays or BOUNDS.declines(cell) or procedures.procedure_of(cell).odds:
        return None
    ends = list(zip(population.parts(resting), population.parts(resting.union(names)), strict=True))
    attackers, errors = np.array(list(product(*(range(size + 1) for size in sizes))), int), []
    for each in attackers:
        found = evaluate([(share, _with_rests(on, off, scheduled, sizes - each)) for (share, on), (_, off) in ends])
        rows = [row for row in found.overall + found.by_class if row["quantity"] == "exact"]
        if any(row["value"] is None or row["low"] is not None for row in rows):
            return None
        errors.append([row["value"] for row in rows])
    log_ways = gammaln(sizes + 1) - gammaln(attackers + 1) - gammaln(sizes - attackers + 1)
    table = np.array(errors)

    def errors_in(phase: Phase) -> np.ndarray:
        strengths = np.array([strength_of(name, phase) for name in names])
        logs = log_ways + xlogy(attackers, strengths) + xlog1py(sizes - attackers, -strengths)
        return np.average(table, axis=0, weights=np.exp(logs.sum(axis=1)))

    return errors_in


def _with_rests(attacking: Crowd, resting: Crowd, scheduled: np.ndarray, at_rest: np.ndarray) -> Crowd:
    """So many voters of each scheduled row rest, in a row of their own."""
    counts = attacking.counts.copy()
    counts[scheduled] -= at_rest
    matrices = np.concatenate([attacking.matrices, resting.matrices[scheduled]])
    participation = np.append(attacking.participation, resting.participation[scheduled])
    return Crowd(matrices, np.append(counts, at_rest), participation, attacking.prior)
