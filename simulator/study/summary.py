"""What became of a rule in a cell: its best estimate, how it compares, and how its replications ended."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import bdtr, bdtrc, xlog1py, xlogy

from analysis import statistics
from analysis.columns import REPLICATIONS, WIDENED
from analysis.statistics import Interval
from analysis.theory import LoopPrediction
from analysis.theory.states import SAME_ERROR
from simulator.scenario import Cell, Point
from simulator.store.counts import Counts, Masses
from simulator.study import estimates
from simulator.study.theory import Prediction

BAD_SPELL_ROUNDS = 5  # wrong decisions outran right ones by this many rounds' worth
NAMED_REPLICATIONS = 5
CLEAR_ODDS = 20  # by which a replication's final errors tell one stable state from another
STRAY_CHANCE = 1e-4  # final errors that a state gives less often than this, or beyond, are not near it


class Outcome:
    """One rule's. Methods named after a table give its rows.

    Attributes:
        replicated, best: What the replications saw, and the estimate that rules are compared by, which may be that.
    """

    def __init__(self, cell: Cell, counts: Counts, masses: Masses | None, place: int) -> None:
        self.cell, self.rule, self.counts, self.place = cell, list(cell.rules)[place], counts, place
        self.tasks = np.array([cell.rounds, cell.final_rounds]) * cell.tasks_per_round
        self.errors, self.locked = counts.errors[place], counts.locked[place]
        self.lock_in_round = estimates.lock_in_rounds(cell, counts, place)
        self.best = self.replicated = estimates.from_replications(cell, counts, place)
        if masses is not None:
            self.best = estimates.from_ensembles(cell, masses, self.best)

    def prefer_theory(self, prediction: Prediction) -> None:
        """Where it has the rule's error, with an interval that is no wider."""
        known = estimates.from_theory(self.cell, prediction, self.rule, self.best)
        if known and np.ptp(known.windows.at(1)) <= np.ptp(self.final):
            self.best = known

    @property
    def final(self) -> Interval:
        return self.best.windows.at(1)

    def against(self, other: "Outcome") -> tuple[Interval, Interval]:
        """The difference and the ratio of the final errors, paired where both come from the same votes."""
        if other is self:
            return Interval(*np.zeros(3)), Interval(*np.ones(3))
        is_paired = self.best.method == other.best.method == REPLICATIONS
        correlation = statistics.correlation(self.errors[1], other.errors[1]) if is_paired else 0.0
        return statistics.contrast(self.final, other.final, correlation)

    def summary(self, baseline: "Outcome") -> list[Any]:
        """Its columns of summary.csv, up to `method`."""
        best = self.best
        rates = [best.windows.at(0), self.final, best.locked.at(-1), *self.against(baseline)]
        rates += [best.undecided.at(0), best.undecided.at(1), *self._timing()]
        wrong = np.maximum(best.windows.value - best.undecided.value, 0)
        if best.method == REPLICATIONS:  # from the counts, which do not cancel
            wrong = (self.errors - self.counts.undecided[self.place]).sum(axis=1) / self.cell.replications / self.tasks
        return [
            self.rule,
            self.cell.voters,
            *(float(end) for rate in rates for end in rate),
            *wrong.tolist(),
            best.method + (WIDENED + best.widened_for if best.widened_for else ""),
        ]

    def votes_per_task(self) -> float:
        if self.cell.rules[self.rule].stop is None:
            return self.cell.asked
        return float(self.counts.asked[self.place] / (self.cell.replications * self.tasks[0]))

    def spread(self) -> Iterator[tuple[Any, ...]]:
        errors, replications = np.unique(self.errors[1], return_counts=True)
        return ((self.rule, *row) for row in zip((errors / self.tasks[1]).tolist(), replications.tolist(), strict=True))

    def locked_in(self) -> Iterator[tuple[Any, ...]]:
        for r in np.flatnonzero(self.locked)[:NAMED_REPLICATIONS].tolist():
            yield self.rule, r, int(self.lock_in_round[r]), float(self.errors[1, r] / self.tasks[1])

    def replications(self) -> Iterator[tuple[Any, ...]]:
        if not self.cell.record_replications:
            return
        learns, errors = self.cell.rules[self.rule].learns, (self.errors / self.tasks[:, None]).T.tolist()
        for r, (locked, since) in enumerate(zip(self.locked.tolist(), self.lock_in_round.tolist(), strict=True)):
            yield self.rule, r, *errors[r], int(locked) if learns else None, since if locked else None

    def stable_states(self, states: dict[float, tuple[float, float]]) -> Iterator[tuple[Any, ...]]:
        """Of the states that a replication ended near, it goes to that under which its final errors are likeliest.

        `states` has each error with its limits. The interval runs from the replications that clearly belong to a
        state, up to all that might. A last row, with no error, has those that ended near none.
        """
        if not states:
            return
        seen, times = np.unique(self.errors[1], return_counts=True)
        fits = _log_likelihoods(states, seen, self.tasks[1])
        near = fits > -np.inf
        likeliest = near & (fits.argmax(axis=0) == np.arange(len(states))[:, None])
        possible = fits > fits.max(axis=0) - np.log(CLEAR_ODDS)
        clear = possible & (possible.sum(axis=0) == 1)

        def share(members: np.ndarray) -> Interval:
            return statistics.binomial(np.vstack([members, ~near.any(axis=0)]) @ times, self.cell.replications)

        columns = share(likeliest).value.tolist(), share(clear).low.tolist(), share(possible).high.tolist()
        yield from ((self.rule, *row) for row in zip([*states, None], *columns, strict=True))

    def _timing(self) -> list[Interval]:
        """The round of lock-in, the shares with a bad spell and that recovered, and the round of recovery."""
        _, peak, peak_round = self.counts.spells[self.place]
        had_spell = peak >= BAD_SPELL_ROUNDS * self.cell.tasks_per_round
        ended_well = self.counts.mostly_right[self.place] & ~self.locked
        recovered = had_spell & ended_well & (peak_round < self.cell.rounds)
        return [
            statistics.median(self.lock_in_round[self.locked]),
            statistics.binomial(had_spell.sum(), self.cell.replications),
            statistics.binomial(recovered.sum(), had_spell.sum()),
            statistics.median(peak_round[recovered] + 1),
        ]


def _log_likelihoods(states: dict[float, tuple[float, float]], errors: np.ndarray, tasks: int) -> np.ndarray:
    """Of each number of final errors (column) under each state (row), or -∞ where it is not near that state."""
    low, high = np.clip(np.add(list(states.values()), [-SAME_ERROR, SAME_ERROR]), 0, 1).T[..., None]
    near = np.minimum(bdtrc(errors - 1, tasks, high), bdtr(errors, tasks, low)) > STRAY_CHANCE
    rates = np.clip(list(states), 1e-300, 1 - 1e-16)[:, None]
    return np.where(near, xlogy(errors, rates) + xlog1py(tasks - errors, -rates), -np.inf)


@dataclass
class CellResult:
    """All that was simulated and sampled of a cell. The theory is worked out when needed, and kept in its folder.

    Attributes:
        predicted: By rule, the predictions that the sampling has already worked out.
    """

    point: Point
    cell: Cell
    counts: Counts
    masses: Mapping[str, Masses]
    theory_folder: Path | None = None
    predicted: Mapping[str, LoopPrediction] = field(default_factory=dict)

    @cached_property
    def prediction(self) -> Prediction:
        return Prediction(self.cell, self.theory_folder)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Plurality's comes first. Where any error is too rare for the replications, all may use the theory."""
        cell, counts = self.cell, self.counts
        outcomes = [Outcome(cell, counts, self.masses.get(rule), place) for place, rule in enumerate(cell.rules)]
        rare = [each.rule for each in outcomes if estimates.is_rare(cell, counts, each.place)]
        for outcome in outcomes:
            rule = outcome.rule
            if cell.rare_errors == "auto" and rare:
                outcome.prefer_theory(self.prediction)
            # Replications cannot be blind to an error that is common or settled, so those need no prediction.
            if cell.rules[rule].learns and (rule in rare or rule in self.masses):
                predicted = self.predicted.get(rule) or self.prediction.loops.of(rule)
                outcome.best = estimates.checked(cell, outcome.best, predicted)
        return outcomes
