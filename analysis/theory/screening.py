"""Where an error may rise again: a rough error, cheap enough for hundreds of counts, says which to work out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from .answer import log_of, log_sum
from .procedure import Procedure, filling_time, polls_of
from .quantities import Parts
from .sequential import Poll

TILTS = 64  # on a geometric grid, of which Chernoff's bound takes the best
TIME_SHIFTS = np.arange(-8, 5) * 0.75  # of the logarithm of the time at which a committee fills, in about its spread
SURELY, HALVINGS = 200.0, 20  # log-odds that stand for certainty, and the steps of a bisection among them
MANY_STAKES, STEP = 100, 0.05  # the step is in their logarithm
MOST_TERMS = 2e6  # in one rough error
NEXT_COUNTS, GRID_POINTS = 100, 1000
STRETCHES_PER_DOUBLING = 4
WORST_IF_EXACT, WORST_IF_SAMPLED = 40, 3  # further counts to work out, besides the worst of each stretch
ROUNDING_PERIOD = 10  # the next counts, among which `hints` looks for the worst rounding


class RoughError:
    """Chernoff's bound on a vote with fixed weights. For a committee it is one up to a small factor."""

    def __init__(self, parts: Parts, procedure: Procedure) -> None:
        coarse = replace(procedure, weights=_in_steps(procedure.weights), odds=_in_steps(procedure.odds))
        (polls, self.given), self.prior = polls_of(parts, coarse), parts[0][1].prior
        times = len(TIME_SHIFTS) if procedure.odds else 1
        affordable = times * TILTS * sum(poll.vote.rivals.size for poll in polls) <= MOST_TERMS
        cases = [(poll, _log_moments(poll)) for poll in polls] if affordable else []
        self._by_case = cache(lambda committee: [_log_bound(*case, committee) for case in cases])

    def log(self, committee: int | None = None, worst_class: bool = False) -> float:
        """Where it would cost too much it is 0, which rules nothing out."""
        if not (logs := self._by_case(committee)):
            return 0.0
        shares = self.given[self.prior > 0] if worst_class else [self.prior @ self.given]
        return max(log_sum(logs + log_of(row)) for row in shares)


def _in_steps(stakes: Sequence[ArrayLike] | None) -> list[np.ndarray] | None:
    """A row's many stakes, rounded so that voters merge."""
    if stakes is None:
        return None
    rows = map(np.asarray, stakes)
    return [np.exp(np.round(log_of(row) / STEP) * STEP) if row.size > MANY_STAKES else row for row in rows]


def _log_moments(poll: Poll) -> np.ndarray:
    """(tilts, rivals, rows): ln E exp(tilt · the rival's lead), for one voter."""
    vote, sizes = poll.vote, np.abs(poll.weights)
    tilts = np.geomspace(1e-4 / sizes.max(), 30 / max(sizes.min(), 1e-4 * sizes.max()), TILTS)
    steps = tilts[:, None, None] * poll.weights
    moved = np.logaddexp(log_of(vote.truth) - steps, log_of(vote.rivals.T) + steps)
    return np.logaddexp(moved, log_of(vote.bystanders.T))


def _log_bound(poll: Poll, moments: np.ndarray, committee: int | None) -> float:
    """Of one case, among all voters or a committee, at its worst time of filling."""
    counts, logs = poll.vote.counts, []
    if not committee or committee >= poll.vote.voters:
        return min(log_sum((moments @ counts).min(axis=0), poll.vote.repeats), 0.0)
    for absent, present, offset in zip(*_joining(poll, committee), strict=True):
        by_tilt = np.logaddexp(absent, present + offset + moments) @ counts - offset * committee
        logs.append(log_sum(by_tilt.min(axis=0), poll.vote.repeats))
    return min(max(logs), 0.0)


def _joining(poll: Poll, committee: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At several times: ln P that a voter has not joined, that it has, and the log-odds to add to fill the committee.

    Voters join at the rates of their odds. One that fills unusually early can lack even the largest stakes.
    """
    counts = poll.vote.counts
    usual = filling_time(counts, poll.odds, committee) * poll.odds
    variance = counts @ (np.exp(-usual) * -np.expm1(-usual))
    shifts = TIME_SHIFTS / math.sqrt(1 + variance) if np.ptp(poll.odds) else [0]
    absent = -np.minimum(np.outer(np.exp(shifts), usual), SURELY)
    present, offsets = np.log(-np.expm1(absent)), np.zeros(len(absent))
    for step in SURELY * 0.5 ** np.arange(HALVINGS if len(absent) > 1 else 0):
        offsets += step * np.sign(committee - expit(present - absent + offsets[:, None]) @ counts)
    return absent, present, offsets


class Screen:
    """Names the counts above a passing one whose errors must be seen before it is believed.

    Args:
        rough: the logarithm of the rough error at a count.
        points: of the geometric grid up to `most` on which it is looked at, besides the next counts.
    """

    def __init__(self, rough: Callable[[int], float], error: float, most: int, points: int = GRID_POINTS) -> None:
        self.rough, self.target, self.most = cache(rough), math.log(error), most
        self.grid = np.unique(np.geomspace(1, most, points).round().astype(int)).tolist()

    def suspects(self, passed: int, is_exact: bool) -> list[int]:
        """Of the counts that the rough error does not clear: the last, the worst of each stretch, and the worst."""
        later = {*self._next(passed, NEXT_COUNTS), *(count for count in self.grid if count > passed)}
        uncleared = self._uncleared(sorted(later))
        stretches = groupby(reversed(uncleared), lambda count: int(STRETCHES_PER_DOUBLING * math.log2(count)))
        peaks = [max(stretch, key=self.rough) for _, stretch in stretches]
        return [*uncleared[-1:], *peaks, *self._worst(uncleared, WORST_IF_EXACT if is_exact else WORST_IF_SAMPLED)]

    def hints(self, passed: int, _is_exact: bool) -> list[int]:
        """Where errors cost more, or are another rule's: the other parity, the worst rounding and the worst rise."""
        near, later = self._next(passed, ROUNDING_PERIOD), [count for count in self.grid if count > passed]
        rising = [count for before, count in pairwise(later) if self.rough(count) > self.rough(before)]
        return [*near[:1], *self._worst(near, 1), *self._worst(self._uncleared(rising), 1)]

    def _next(self, passed: int, number: int) -> list[int]:
        return list(range(passed + 1, min(passed + number, self.most) + 1))

    def _uncleared(self, counts: list[int]) -> list[int]:
        """Those whose rough error is over the target."""
        return [count for count in counts if self.rough(count) > self.target]

    def _worst(self, counts: list[int], number: int) -> list[int]:
        return sorted(counts, key=self.rough, reverse=True)[:number]
