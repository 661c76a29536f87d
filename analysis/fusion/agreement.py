"""Krippendorff's alpha: 1 less the disagreement of two votes on a task, over that of any two votes.

Arrays have an entry for each vote, in the order of the tasks. A task with one vote counts for nothing.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from analysis.columns import INTERVAL, NOMINAL, ORDINAL
from analysis.statistics import TAIL, Interval, student_factor


class Pairs(NamedTuple):
    """For each task, sums of the distance over ordered pairs of votes.

    Attributes:
        within: Over the pairs of its own votes.
        across: Over the pairs of one of its votes and any vote.
        farthest: One number for the table: the largest such sum for a single vote.
    """

    votes: np.ndarray
    within: np.ndarray
    across: np.ndarray
    farthest: float

    @property
    def observed(self) -> np.ndarray:
        return self.within / (self.votes - 1)

    def disagreement(self) -> float:
        """1 - alpha. NaN if no two votes differ."""
        expected = self.across.sum()
        return (self.votes.sum() - 1) * self.observed.sum() / expected if expected > 0 else np.nan


def plain_alpha(task: np.ndarray, label: np.ndarray, values: np.ndarray | None = None) -> float:
    """Without an interval: nominal, or on the interval scale if the labels have `values`."""
    return 1 - _pairs(task, label, values, NOMINAL if values is None else INTERVAL).disagreement()


def krippendorff_alpha(task: np.ndarray, label: np.ndarray, values: np.ndarray, scale: str) -> Interval:
    """With an interval for the source of the tasks, given these voters. `values` are the labels' numbers.

    1 - alpha is positive and skewed, so it gets Fay and Feuer's gamma interval, at the variance that leaving out each
    task in turn shows. That adds one task to the upper end, which keeps a width where the voters never differ. A
    small sample may also lack the rare tasks on which they agree, so it allows for one, at the most unusual vote.
    """
    pairs = _pairs(task, label, values, scale)
    ratio, tasks = pairs.disagreement(), len(pairs.votes)
    expected = pairs.across.sum() - 2 * pairs.across + pairs.within
    if np.isnan(ratio) or tasks < 3 or expected.min() <= 1e-12 * pairs.across.sum():  # one task has all the variety
        return Interval(1 - ratio, np.nan, np.nan)
    left_out = (pairs.votes.sum() - pairs.votes - 1) * (pairs.observed.sum() - pairs.observed) / expected
    variance = (tasks - 1) * left_out.var() * student_factor(np.array(tasks)) ** 2
    # The added task is one of random votes, or like those that disagree at all if they disagree less.
    added = min(1 / tasks, ratio / np.count_nonzero(pairs.within)) if ratio else 1 / tasks
    least, most = _gamma_quantile(ratio, variance, TAIL), _gamma_quantile(ratio + added, variance + added**2, 1 - TAIL)
    if_one_agreed = ratio / (1 + 2 * pairs.votes.mean() * pairs.farthest / pairs.across.sum())
    return Interval(1 - ratio, max(1 - most, -1), 1 - min(least, if_one_agreed))


def _gamma_quantile(mean: float, variance: float, level: float) -> float:
    return variance / mean * gammaincinv(mean**2 / variance, level) if mean > 0 and variance > 0 else mean


def _pairs(task: np.ndarray, label: np.ndarray, values: np.ndarray | None, scale: str) -> Pairs:
    is_shared = np.bincount(task) > 1
    task, label = (np.cumsum(is_shared) - 1)[task[is_shared[task]]], label[is_shared[task]]
    votes, uses = np.bincount(task), np.bincount(label)
    if scale == NOMINAL or values is None or not task.size:
        answers, counts = np.unique(task * len(uses) + label, return_counts=True)
        alike = np.bincount(answers // max(len(uses), 1), counts**2)
        unlike = len(label) - uses[label]
        return Pairs(votes, votes**2 - alike, np.bincount(task, unlike), unlike.max(initial=0))
    # The ordinal distance is the squared difference of two grades' mid-ranks.
    numbers = (np.cumsum(uses) - uses / 2 if scale == ORDINAL else values)[label]
    numbers = numbers - np.median(numbers)
    offsets, squares = numbers - numbers[np.cumsum(votes) - 1][task], (numbers - numbers.mean()) ** 2
    within = 2 * (votes * np.bincount(task, offsets**2) - np.bincount(task, offsets) ** 2)
    distances = len(label) * squares + squares.sum()
    return Pairs(votes, within, np.bincount(task, distances), distances.max())
