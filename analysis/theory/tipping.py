"""How wrong decisions feed on each other: the urn function, where it crosses the diagonal, and what tips a rule."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import ndtr, ndtri_exp

from .answer import Answer
from .cases import Cases
from .learning import Formula, Learning, Withheld
from .lessons import kept, lessons_of
from .quantities import Parts
from .records import Records, Weights, as_weights
from .saddlepoint import Contest, by_head
from .urn import METHOD, PACE

SHARES = np.arange(21) / 20
GROWTH = (0.0, 0.1, 0.3, 0.6, 1.0)  # of the records, in the steps by which they and the weights come to agree
FINENESS = 2001  # shares between which a crossing is looked for
STABLE, TIPPING = "stable", "tipping"
MOST_CANDIDATES = 32


@dataclass(frozen=True)
class UrnFunction:
    """The error of the next decision, after a run in which a given share of the decisions were wrong.

    Attributes:
        shares, errors: its points, in order. Where the two are equal, a long run can rest.
        crossings: for each point: "stable" where runs return to it, "tipping" where they leave it, and else "".
        errors_to_tip: the fewest wrong decisions at the start after which a wrong answer leads.
        first_error: that of equal weights, with which a run begins.
    """

    shares: list[float]
    errors: list[float]
    crossings: list[str]
    errors_to_tip: Answer
    first_error: float = math.nan

    @classmethod
    def withheld(cls, reason: str) -> "UrnFunction":
        return cls([], [], [], Answer(reason))

    def stable_states(self) -> list[tuple[float, bool]]:
        """The error of each, and whether equal weights lead to it, as no tipping point lies between."""
        points = list(zip(self.shares, self.crossings, strict=True))
        passed = sum(kind == TIPPING and share < self.first_error for share, kind in points)
        stable = [share for share, kind in points if kind == STABLE]
        return [(error, place == passed) for place, error in enumerate(stable)]


def urn_function(
    parts: Parts, formula: Formula | Weights, rounds: int, learning: Learning | None = None
) -> UrnFunction:
    """After so many rounds with these voters. It holds where `predict_loop` does."""
    learning = learning or Learning()
    if learning.feedback != "own" or learning.gold == 1:
        return UrnFunction.withheld("never: the rule does not learn from its own decisions")
    try:
        loop = _Loop(Cases.of(parts), as_weights(formula), learning)
        last = loop.with_shares(rounds)
        errors_to_tip = loop.errors_to_tip(rounds, can_tip=last.margins[-1].min() < 0)
    except Withheld as reason:
        return UrnFunction.withheld(str(reason))
    logs = last.log_error
    points = [*zip(SHARES.tolist(), np.exp(logs).tolist(), [""] * len(logs), strict=True), *_crossings(logs)]
    shares, errors, crossings = map(list, zip(*sorted(points), strict=True))
    return UrnFunction(shares, errors, crossings, errors_to_tip, math.exp(loop.start.log_error[0]))


def _crossings(logs: np.ndarray) -> list[tuple[float, float, str]]:
    """Between its points the function is followed in standard deviations, in which it is nearly straight."""
    shares = np.linspace(0, 1, FINENESS)
    errors = ndtr(np.interp(shares, SHARES, np.minimum(ndtri_exp(logs), 8)))
    is_above = np.concatenate([[True], errors > shares, [False]])
    found = []
    for place in np.flatnonzero(is_above[1:] != is_above[:-1]):
        between = np.clip([place - 1, place], 0, FINENESS - 1)
        before, after = np.abs(errors - shares)[between]
        error = float(np.average(errors[between], weights=[after, before])) if before else float(errors[between[0]])
        found.append((error, error, STABLE if is_above[place] else TIPPING))
    return found


class _Loop:
    """The expected records after so many right and wrong decisions."""

    def __init__(self, cases: Cases, weights: Weights, learning: Learning) -> None:
        self.cases, self.weights, self.learning, self.start = cases, weights, learning, by_head(cases)

    def with_shares(self, rounds: int) -> Contest:
        """One history for each of `SHARES`, with its errors spread evenly over the run."""
        contest, gold, rows = self.start, self.learning.gold, len(self.cases.counts)
        sizes = self.learning.tasks * np.array(kept(self.learning.decay, rounds))
        checked, sums = self.cases.miss_rates, np.zeros((2, rows, len(SHARES)))
        for before, part in pairwise(GROWTH):
            right, wrong = contest.misses()
            for share, miss in (
                (gold, checked[:, None]),
                ((1 - gold) * (1 - SHARES), right),
                ((1 - gold) * SHARES, wrong),
            ):
                sums += (part - before) * share * np.array([miss, miss * (1 - miss)])
            moments = np.vstack(
                [*(sizes[:, None, None] * sums / part), 0 * sums[0], np.outer(sizes, np.ones_like(SHARES))]
            )
            contest = self._contest(moments)
        return contest

    def errors_to_tip(self, rounds: int, can_tip: bool) -> Answer:
        """Decisions are wrong from the first on, and in the round of the last of them the other tasks are right."""
        learning, contest, done = self.learning, self.start, 0
        if contest.margins.min() < 0:
            return Answer.from_value(0, "a wrong answer leads from the start")
        while can_tip and done < rounds:
            step = max(1, min(done // PACE, rounds - done))
            right, wrong = (each.pooled()[2] for each in lessons_of(contest, learning, step))
            wrong = learning.gold * right + (1 - learning.gold) * wrong
            tasks = step * learning.tasks
            errors = np.unique(np.ceil(np.linspace(1, tasks, min(tasks, MOST_CANDIDATES))))
            learnt = np.ceil(errors / learning.tasks) * learning.tasks
            before = contest.records.faded(1)
            fading = (contest.records.faded(learning.decay**step) - before) * learnt / tasks
            moments = (before + fading + errors * wrong + (learnt - errors) * right)[:, 0]
            tips = self._contest(moments).margins.min(axis=1) < 0
            if tips.any():
                return Answer.from_value(done * learning.tasks + errors[tips.argmax()], METHOD)
            contest, done = self._contest(moments[:, -1:]), done + step
        return Answer("never: the truth still leads if every decision of the run is wrong")

    def _contest(self, moments: np.ndarray) -> Contest:
        records = Records.from_moments(self.cases.counts, moments)
        found = self.weights(records, np.zeros(moments.shape[1]))
        return Contest(self.cases, found.records, found.weights)
