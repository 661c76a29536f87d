"""What some tasks can add to the voters' records, and with what probability."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from .answer import log_of
from .learning import Learning
from .saddlepoint import Contest, by_head

NEVER = -1e300  # a logarithm that stands for that of 0, and that can be subtracted
RARE_KIND = 0.02  # of the wrong references: a rarer kind of them merges with the commonest
MOST_COUNTS = 8  # of wrong references in a step that are told apart one by one, with twice as many bins beyond


class Lessons(NamedTuple):
    """The ways in which a task can add to the records.

    Attributes:
        logs: (histories, kinds) the logarithm of each one's probability.
        changes: (3 rows + 2, histories, kinds) what it adds to the moments of `Records.from_moments`.
    """

    logs: np.ndarray
    changes: np.ndarray

    def pooled(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """ln P of any of them; and given that, the logarithms of their shares and the mean change."""
        total = np.maximum(np.logaddexp.reduce(self.logs, axis=1, keepdims=True), NEVER)
        return total, self.logs - total, (self.changes * np.exp(self.logs - total)).sum(axis=2, keepdims=True)


def lessons_of(contest: Contest, learning: Learning, rounds: int) -> tuple[Lessons, Lessons]:
    """Those of a right reference and of a wrong one; or with gold alone, those of no reference and of gold.

    The changes are as they stand after so many `rounds`, for a task in any of them.
    """
    records, cases = contest.records, contest.cases
    variance = records.variance[..., None, None]
    if learning.feedback == "own":
        given, logs = contest.given_decisions(), contest.log_wins
    else:  # plurality's decisions are the same in every history, and tell nothing of its records
        given, logs = by_head(cases).given_decisions().repeat(len(records.votes), axis=2), by_head(cases).log_wins
        given[1] = variance
    logs = np.broadcast_to(logs, contest.log_wins.shape) + np.log(cases.shares)[:, None]
    if learning.gold or learning.feedback == "none":
        checked = np.zeros_like(given[..., :1])
        checked[1], checked[2] = variance, 1 - cases.votes[:, None, :, :1]
        log_checked = np.broadcast_to(log_of(learning.gold * cases.shares), logs.shape[:2])
        if learning.feedback == "none":
            gold = Lessons(log_checked, _changes(checked, variance, learning.decay, rounds)[..., 0])
            return Lessons(np.full((len(logs), 1), log_of(1 - learning.gold)), 0 * gold.changes[..., :1]), gold
        logs += log_of(1 - learning.gold)
        logs[..., 0] = np.logaddexp(logs[..., 0], log_checked)
        given[..., 0] += np.exp(log_checked - logs[..., 0]) * (checked[..., 0] - given[..., 0])
    changes = _changes(given, variance, learning.decay, rounds)
    wrong = Lessons(logs[..., 1:].reshape(len(logs), -1), changes[..., 1:].reshape(*changes.shape[:2], -1))
    return Lessons(logs[..., 0], changes[..., 0]), wrong


def _changes(given: np.ndarray, variance: np.ndarray, decay: float, rounds: int) -> np.ndarray:
    """A decision adds misses, and also tells of the losses before it, as it was likelier under some weights."""
    shift, square, miss, product, pinned = given
    miss, old, (new, new_square) = np.clip(miss, 0, 1), decay**rounds, np.divide(kept(decay, rounds), rounds)
    narrowing = old**2 * (square - shift**2 - variance) + 2 * old * new * (product - shift * miss)
    votes = np.full((1, *miss.shape[1:]), new)
    by_row = old * shift + new * miss, narrowing + new_square * miss * (1 - miss), new_square * pinned
    return np.concatenate([*by_row, votes, votes * (new_square / new)])


def kept(decay: float, rounds: int) -> tuple[float, float]:
    """The sum of the weights that decay leaves to the last so many rounds, and that of their squares."""
    if decay == 1:
        return rounds, rounds
    return (1 - decay**rounds) / (1 - decay), (1 - decay ** (2 * rounds)) / (1 - decay**2)


class Branches(NamedTuple):
    """Of each history: by the number of tasks that taught the second lessons, and where that is 0 or 1, by their kind.

    Attributes:
        logs, moments: (histories, branches) and (3 rows + 2, histories, branches).
        kinds: (histories, branches) whole numbers that are equal where branches of alike histories may merge.
        seconds: (histories, branches) that number.
    """

    logs: np.ndarray
    moments: np.ndarray
    kinds: np.ndarray
    seconds: np.ndarray

    @classmethod
    def of(cls, moments: np.ndarray, first: Lessons, second: Lessons, tasks: int) -> "Branches":
        (log_first, first_shares, usual), (log_second, second_shares, other) = first.pooled(), second.pooled()
        counts, log_ways = _ways(tasks)
        logs = log_ways + counts * log_second + (tasks - counts) * log_first
        logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
        several, counts = _binned(logs[:, 2:], counts[2:])
        by_count = [
            # Leaning so far towards one kind gives the mix of kinds among the tasks its true mean and covariance.
            tasks * usual + np.sqrt(tasks) * (first.changes - usual),
            (tasks - 1) * usual + second.changes,
            (tasks - counts) * usual + counts * other,
        ]
        logs = np.hstack([logs[:, :1] + first_shares, logs[:, 1:2] + second_shares, several])
        kinds, start = np.arange(logs.shape[1]) + np.zeros(logs.shape, int), first.logs.shape[1]
        of_one = kinds[:, start : start + second.logs.shape[1]]
        np.copyto(of_one, start + second_shares.argmax(axis=1)[:, None], where=second_shares < np.log(RARE_KIND))
        seconds = np.hstack([np.zeros(first.logs.shape), np.ones(second.logs.shape), counts + np.zeros(several.shape)])
        return cls(logs, moments + np.concatenate(by_count, axis=2), kinds, seconds)


def _ways(tasks: int) -> tuple[np.ndarray, np.ndarray]:
    """Counts among so many tasks, under half a standard deviation apart, and ln of the ways that each stands for."""
    counts = np.unique(np.rint(tasks * np.sin(np.linspace(0, np.pi / 2, 8 + 8 * math.isqrt(tasks))) ** 2))
    return counts, gammaln(tasks + 1) - gammaln(counts + 1) - gammaln(tasks - counts + 1) + np.log(np.gradient(counts))


def _binned(logs: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logarithms of the bins' probabilities, and the mean count in each."""
    if len(counts) <= 2 * MOST_COUNTS:
        return logs, counts
    starts = np.append(np.arange(MOST_COUNTS), np.linspace(MOST_COUNTS, len(counts) - 1, 2 * MOST_COUNTS).astype(int))
    totals, sums = (np.logaddexp.reduceat(each, np.unique(starts), axis=1) for each in (logs, logs + np.log(counts)))
    return totals, np.exp(sums - totals).clip(2, counts[-1])
