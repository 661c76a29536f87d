"""The classes that may be each task's truth, and the arithmetic of scores for them.

With few classes all are candidates for every task. With many, only those that got its votes are, so that time and
memory follow the votes and not the square of the classes.
"""

from functools import cached_property

import numpy as np

from simulator import kernels
from simulator.votes import Decisions, Votes, starts

MOST_CANDIDATES = 12


class Candidates:
    """Scores and posteriors are flat arrays with a value for each candidate, in the order of tasks and then labels.

    Attributes:
        sizes: For each task, its number of candidates.
        label: For each candidate, its class.
    """

    def __init__(self, sizes: np.ndarray, label: np.ndarray, classes: int) -> None:
        self.sizes, self.first, self.label, self.classes = sizes, starts(sizes), label, classes

    @cached_property
    def task(self) -> np.ndarray:
        return self.spread(np.arange(len(self.sizes)))

    def spread(self, by_task: np.ndarray) -> np.ndarray:
        """For each candidate, the value of its task."""
        return by_task.repeat(self.sizes)

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.first[:-1])

    def maxima(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self.first[:-1])

    def shares(self, amounts: np.ndarray, rest: np.ndarray | float = 0.0) -> np.ndarray:
        """Each amount's part of its task's total, in which the classes that are no candidates have `rest`."""
        totals = self.spread(self.sums(amounts) + rest)
        return np.divide(amounts, totals, out=totals)

    def value_of(self, labels: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each task, the value of that label, or 0 if it is no candidate."""
        return self.sums(values * (self.label == self.spread(labels)))

    def places(self, task: np.ndarray, label: np.ndarray) -> np.ndarray:
        """Where each of those pairs is among the candidates, or just past their end if it is none."""
        wanted = task.astype(np.int64) * self.classes + label
        if len(self.label) == len(self.sizes) * self.classes:
            return wanted
        keys = self.task * self.classes + self.label
        found = np.searchsorted(keys, wanted)
        return np.where(keys.take(found, mode="clip") == wanted, found, len(keys))

    def tally(self, places: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """For each candidate, the number of votes at its place, or the sum of their weights."""
        return np.bincount(places, weights, len(self.label) + 1)[:-1]

    def decide(self, votes: Votes, scores: np.ndarray, passes: int = 1, settled: bool = True) -> Decisions:
        leaders = np.flatnonzero(scores >= self.spread(self.maxima(scores) * (1 - kernels.tally.TIE_TOLERANCE)))
        return votes.among(np.searchsorted(self.first, leaders, "right") - 1, self.label[leaders], passes, settled)

    def completed(self, classes: int) -> "Candidates":
        """So that any truth is one: all of a few classes, or else these and a last, `classes`, for every other."""
        if classes <= MOST_CANDIDATES:
            return every_class(len(self.sizes), classes)
        return Candidates(self.sizes + 1, np.insert(self.label, self.first[1:], classes), classes + 1)


def every_class(tasks: int, classes: int) -> Candidates:
    return Candidates(np.full(tasks, classes), np.tile(np.arange(classes, dtype=np.int32), tasks), classes)


def voted_classes(task: np.ndarray, label: np.ndarray, classes: int) -> tuple[Candidates, np.ndarray]:
    """With the votes that each got."""
    keys, counts = np.unique(task.astype(np.int64) * classes + label, return_counts=True)
    return Candidates(np.bincount(keys // classes), (keys % classes).astype(np.int32), classes), counts


def likely_classes(votes: Votes) -> Candidates:
    """All of a few, or else each task's most voted.

    Classes level with the first one left out go with it, unless they lead: a name must not decide.
    """
    if votes.classes <= MOST_CANDIDATES:
        return every_class(votes.tasks, votes.classes)
    voted, counts = voted_classes(votes.task, votes.label, votes.classes)
    ranked = np.append(counts[np.lexsort((-counts, voted.task))], 0)
    left_out = ranked[np.where(voted.sizes > MOST_CANDIDATES, voted.first[:-1] + MOST_CANDIDATES, -1)]
    kept = (counts > voted.spread(left_out)) | (counts == voted.spread(voted.maxima(counts)))
    return Candidates(np.bincount(voted.task[kept]), voted.label[kept], votes.classes)
