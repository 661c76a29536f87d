"""A table of numbers as the weight formulas see it, with cost (40) under absolute or squared loss."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from analysis.columns import ORDINAL
from simulator import kernels
from simulator.real_votes.table import VoteTable
from simulator.votes import Decisions, Votes

ABSOLUTE = "absolute"
FAR = 3  # standard deviations of a task's votes, from which a vote has the full loss of 1
NO_TIES = np.empty((0, 2), int)


@dataclass(frozen=True, kw_only=True)
class NumericVotes(Votes):
    """A task's votes are in rising order. To a formula there are two classes, as a vote is near or far.

    Attributes:
        value: For each vote, its number.
        grades: On the ordinal scale, the number of each class, in rising order.
    """

    value: np.ndarray
    grades: np.ndarray | None = None
    distance: str = ABSOLUTE

    @classmethod
    def of(cls, table: VoteTable) -> Self:
        """Votes that were only counted all come from one voter."""
        order = np.argsort(table.task * np.int64(len(table.values)) + table.label, kind="stable")
        voter, label = table.voter[order] * np.int32(not table.anonymous), table.label[order]
        grades = table.values[: label.max() + 1] if table.scale == ORDINAL else None
        sizes = len(table.tasks), len(table.voters), 2
        return cls(table.task, voter, label, *sizes, value=table.values[label], grades=grades)

    def spread(self, by_task: np.ndarray) -> np.ndarray:
        """For each vote, the value of its task."""
        return by_task.repeat(self.per_task)

    def sums(self, by_vote: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_vote, self.first[:-1])

    def by_voter(self, by_vote: np.ndarray) -> np.ndarray:
        return np.bincount(self.voter, by_vote, self.voters)

    def is_usual(self, is_wild: np.ndarray) -> np.ndarray:
        """For each vote, whether it describes its voter. A wild one does not, unless most of that voter's are."""
        return ~is_wild | (2 * self.by_voter(is_wild) > self.per_voter)[self.voter]

    def medians(self, weights: np.ndarray) -> np.ndarray:
        """With a weight for each vote."""
        return kernels.sparse_votes.weighted_medians(self.first, self.value, weights)

    def means(self, weights: np.ndarray) -> np.ndarray:
        """With a weight for each vote. Votes that agree give their own number, without rounding."""
        weights = weights + self.spread(self.sums(weights) == 0)
        lowest = self.value[self.first[:-1]]
        return lowest + self.sums(weights * (self.value - self.spread(lowest))) / self.sums(weights)

    def baselines(self) -> dict[str, Decisions]:
        equal = np.ones(len(self.value))
        return {"mean": Decisions(self.means(equal), NO_TIES), "median": Decisions(self.medians(equal), NO_TIES)}

    def for_rule(self, settings: Any) -> Self:
        return self if settings.distance == self.distance else replace(self, distance=settings.distance)

    @cached_property
    def ends(self) -> list[float]:
        """The lowest and the highest vote, each only if several tasks got it. Measurements have no such ends."""
        ends = {-np.inf: self.value.min(), np.inf: self.value.max()}
        return [end if np.ptp(self.task[self.value == end]) else endless for endless, end in ends.items()]

    @cached_property
    def _units(self) -> np.ndarray:
        """For each vote, the distance that costs 1. For grades it is the whole scale, as in a scenario."""
        if self.grades is not None:
            return np.array(np.ptp(self.grades) or 1.0)
        deviations = self.value - self.spread(self.means(np.ones(len(self.value))))
        units = FAR * np.sqrt(self.sums(deviations**2) / self.per_task)
        return self.spread(np.where(units > 0, units, 1))

    def weighted_vote(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The numbers of least weighted loss, and each voter's loss. A negative weight counts as 0."""
        of_votes = np.maximum(weights, 0)[self.voter]
        centres = self.medians(of_votes) if self.distance == ABSOLUTE else self.means(of_votes)
        losses = np.minimum(abs(self.value - self.spread(centres)) / self._units, 1)
        return centres, NO_TIES, self.by_voter(losses if self.distance == ABSOLUTE else losses**2)

    def graded(self, decisions: Decisions) -> Decisions:
        """With the nearest grade for each number. The shared draw settles a tie."""
        assert self.grades is not None
        halfway = (self.grades[1:] + self.grades[:-1]) / 2
        lower, upper = (np.searchsorted(halfway, decisions.labels, side) for side in ("left", "right"))
        task, is_upper = np.nonzero(np.c_[lower >= 0, upper > lower])
        chosen = self.among(task, lower[task] + is_upper)
        return replace(decisions, labels=chosen.labels, ties=chosen.ties)
