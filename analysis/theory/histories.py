"""The paths of a run, gathered into histories. After each step they branch, and the alike ones merge."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .lessons import Branches
from .records import Records

LOG_NEGLIGIBLE = math.log(1.5e-3)  # of the error: a branch that is less likely is not followed on its own
SURELY_WRONG = 8.0  # a risk
RISK_BIN, MOST_RISK_BINS = 1.5, 20
FEW_COUNT_BINS, MOST_COUNT_BINS = 12, 48
WEAK_FEEDBACK = 0.4  # a slope of the error against the share of wrong references, under which runs stay together
TINY = 1e-300


class Histories(NamedTuple):
    """Each array has an entry for each history.

    Attributes:
        logs: of their probabilities.
        risks: the log-odds that the next decision is wrong. Just after a step they are inherited, or 0 if unknown.
        counts: of the wrong references, or with gold alone of the checked tasks, as decay has left them.
    """

    records: Records
    logs: np.ndarray
    risks: np.ndarray
    counts: np.ndarray

    @classmethod
    def single(cls, records: Records) -> "Histories":
        return cls(records, np.zeros(1), np.zeros(1), np.zeros(1))

    def room_above(self, floor: float) -> np.ndarray:
        """By how much ln of each one's errors would exceed the `floor`, even if the exponent of its error halved."""
        return self.logs + np.minimum(self.risks, 0) / 2 - floor

    def after(self, branches: Branches, floor: float, decay: float, lasting: float, will_change: bool) -> "Histories":
        """Branches merge if they come by the same lessons from alike histories.

        Args:
            floor: ln of the least probability of a branch that matters.
            decay: over the step.
            lasting: the part of the run's last records that those of today will be.
            will_change: whether other voters, or further gold, may make more of a record than today's risk shows.
        """
        logs, matters = self.logs[:, None] + branches.logs, self.room_above(floor) > 0
        # A negligible branch joins its likeliest sibling. Dropping them all would drain a history over the steps.
        likeliest = branches.kinds[np.arange(len(logs)), logs.argmax(axis=1)]
        kinds = np.where(logs > floor, branches.kinds, likeliest[:, None])
        bins = self._risk_bins(matters) * MOST_COUNT_BINS + self._count_bins(branches, will_change)
        parent, branch = np.nonzero(logs > floor + LOG_NEGLIGIBLE)
        keys, logs = bins[parent] * logs.shape[1] + kinds[parent, branch], logs[parent, branch]
        order = np.lexsort((-logs, keys))
        keys, logs, parent, branch = keys[order], logs[order], parent[order], branch[order]
        is_first = np.append(True, keys[1:] != keys[:-1])
        starts = np.flatnonzero(is_first)
        # A mean of records has the mean of their risks, which is under the risk of their mean error. Leaning towards
        # the riskier ones mends that to second order.
        weights = logs + (lasting / 2 * np.minimum(self.risks, 0) * matters)[parent]
        weights = np.exp(weights - np.logaddexp.reduceat(weights, starts)[is_first.cumsum() - 1])
        moments = np.add.reduceat(branches.moments[:, parent, branch] * weights, starts, axis=1)
        parent, seconds = parent[starts], branches.seconds[parent[starts], branch[starts]]
        was_usual = (seconds > 0) == (self.risks[parent] > 0)
        return Histories(
            Records.from_moments(self.records.counts, moments),
            np.logaddexp.reduceat(logs, starts),
            self.risks[parent] * was_usual,
            decay * self.counts[parent] + seconds,
        )

    def _risk_bins(self, matters: np.ndarray) -> np.ndarray:
        """Of equal width in standard deviations, and `RISK_BIN` wide in risk where the errors come from."""
        scores = np.sign(self.risks) * np.sqrt(2 * np.abs(self.risks))
        typical = abs(scores[np.argmax(self.logs + np.minimum(self.risks, 0))])
        scores = np.where(matters, scores, scores[matters].min(initial=0) - 1)
        return _bins(scores, RISK_BIN / max(typical, 2), MOST_RISK_BINS)

    def _count_bins(self, branches: Branches, will_change: bool) -> np.ndarray | int:
        """No wider than chance moves a count in a step, or merging would undo that, and no run would drift away."""
        is_strong = self._feedback() > WEAK_FEEDBACK
        if not (is_strong or will_change):
            return 0
        shares, seconds = np.exp(branches.logs), branches.seconds
        variance = np.exp(self.logs) @ ((shares * seconds**2).sum(axis=1) - (shares * seconds).sum(axis=1) ** 2)
        counts = self.counts if will_change else np.where(self.risks > SURELY_WRONG, self.counts.max(), self.counts)
        return _bins(counts, math.sqrt(max(variance, 1)), MOST_COUNT_BINS if is_strong else FEW_COUNT_BINS)

    def _feedback(self) -> float:
        """The slope of the error against the share of wrong references, among the histories that are in doubt."""
        weights = np.exp(self.logs) * (np.abs(self.risks) < SURELY_WRONG)
        shares = self.counts / np.maximum(self.records.votes, 1)
        shares -= weights @ shares / (weights.sum() + TINY)
        return (weights * shares) @ expit(self.risks) / (weights @ shares**2 + TINY)


def _bins(values: np.ndarray, width: float, most: int) -> np.ndarray:
    """Numbered from 0, and widened until at `most` so many are in use."""
    while True:
        bins = np.rint(values / width)
        if len(used := np.unique(bins)) <= most:
            return np.searchsorted(used, bins)
        width *= 1.5
