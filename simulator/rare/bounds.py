"""Chernoff's bound on each walker's error, which says how to tilt its votes and how near it is to locking in.

For a situation and a rival, S is the rival's score less the truth's, and Λ(θ) = ln E exp(θS). At the θ ≥ 0 with the
least Λ, exp(Λ) bounds the probability of losing to that rival, and under the tilt exp(θS - Λ) the two are about level.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from simulator import kernels
from simulator.rare.situations import Pairs, Situations
from simulator.rules.scores import ClassScores, VoteGaps

GUESS, THETA, CUMULANT, LEAD = range(4)
NEWTON_STEPS = 40


@dataclass(frozen=True)
class Committees:
    """`odds` is (voters, walkers or 1), and sums to 1 for each walker."""

    size: int
    odds: np.ndarray

    @cached_property
    def shares(self) -> np.ndarray:
        """About each voter's share of the members. Nobody is drawn twice, so those with large odds have less."""
        ranked = np.sort(self.odds, axis=0)
        largest, rest = (each[::-1][: self.size] for each in (ranked, ranked.cumsum(axis=0)))
        scales = (self.size - np.arange(self.size))[:, None] / rest  # if all who are larger are sure to be drawn
        sure = np.minimum((largest * scales > 1).sum(axis=0), self.size - 1)
        return np.minimum(self.odds * np.take_along_axis(scales, sure[None], axis=0), 1) / self.size

    def take(self, chosen: np.ndarray) -> Self:
        """Odds that all walkers share serve for any of them."""
        return replace(self, odds=self.odds.take(chosen, axis=1, mode="clip"))


@dataclass(frozen=True, eq=False)
class Bound:
    """For one of a rule's sums.

    Attributes:
        found: (families, 4, walkers), as `kernels.tilting.solve` fills it. It has one walker where all are alike.
    """

    situations: Situations
    scores: ClassScores
    committees: Committees | None
    found: np.ndarray

    @classmethod
    def solve(
        cls, situations: Situations, scores: ClassScores, committees: Committees | None, parents: Self | None = None
    ) -> Self:
        """The search starts from the θ of the `parents`, if the walkers are their two children each."""
        if committees and committees.odds.shape[1] != scores.walkers:
            everyone = np.zeros(max(committees.odds.shape[1], scores.walkers), int)
            if scores.walkers == 1:
                scores = scores.take(everyone)
            else:
                committees = committees.take(everyone)
        families = len(situations.pairs(scores.columns, scores.is_plain).probability)
        bound = cls(situations, scores, committees, np.zeros((families, 4, scores.walkers)))
        if parents and len(parents.found) == families:
            bound.found[:, GUESS] = parents.found[:, GUESS, np.arange(scores.walkers) % parents.scores.walkers]
        bound._improve(bound.found[None], NEWTON_STEPS)
        return bound

    def take(self, chosen: np.ndarray) -> Self:
        if self.scores.walkers == 1:
            return self
        committees = self.committees and self.committees.take(chosen)
        return replace(self, scores=self.scores.take(chosen), committees=committees, found=self.found.take(chosen, -1))

    def at_strengths(self, strengths: np.ndarray) -> np.ndarray:
        """As `found`, for each of those multiples of θ."""
        found = np.zeros((len(strengths), *self.found.shape))
        found[:, :, GUESS] = strengths[:, None, None] * self.found[:, THETA]
        self._improve(found, 1)
        return found

    @property
    def pairs(self) -> Pairs:
        return self.situations.pairs(self.scores.columns, self.scores.is_plain)

    def shares(self) -> np.ndarray:
        """Each family's share of the bound on a task's error, (families, walkers)."""
        logs = np.log(self.pairs.probability)[:, None] + self.found[:, CUMULANT]
        return np.exp(logs - np.logaddexp.reduce(logs))

    def risk(self, power: float) -> np.ndarray:
        """With a power of 1, the logarithm of that bound, continued past 0 by how far a rival leads.

        The families are summed as a mean of that power, so under a smaller one the worst hides the others less.
        """
        total, logs = self.pairs.probability.sum(), self.found[:, CUMULANT] + self.found[:, LEAD]
        terms = np.log(self.pairs.probability / total)[:, None] + power * logs
        return np.log(total) + np.logaddexp.reduce(terms) / power

    def laws(self) -> Iterator[tuple[VoteGaps, np.ndarray]]:
        """For each family: the gaps, and each voter's probability of each outcome."""
        situations, pairs = self.situations, self.pairs
        for pair in pairs.first[:-1, None]:
            truth, rival = situations.truths[pairs.situation[pair]], pairs.rival[pair]
            probabilities = situations.rows[:, pairs.situation[pair], self.scores.outcomes(truth, rival)[:, 0]]
            yield self.scores.gaps(truth, rival), probabilities.take(situations.blocs, axis=0)

    def _improve(self, founds: np.ndarray, steps: int) -> None:
        size, odds = (self.committees.size, self.committees.shares) if self.committees else (0, np.empty((0, 0)))
        for family, ((sizes, factors, offset), probabilities) in enumerate(self.laws()):
            for found in founds:
                kernels.tilting.solve(sizes, factors.ravel(), offset, probabilities, odds, size, steps, found[family])
