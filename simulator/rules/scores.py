"""A rule's present state as sums over the voters: a score for each class, of which the highest wins.

Rare-event sampling tilts the votes along these sums. Its walkers, each with a state of the rule, take the place of
replications.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from analysis.population import Crowd
from simulator import kernels

LEAST_LOGARITHM = -30.0  # stands for that of an impossible vote


class VoteGaps(NamedTuple):
    """How far each outcome moves the rival's score against the truth's: `sizes` times `factors`, from an `offset`.

    Attributes:
        sizes: (voters, outcomes or 1, walkers).
        factors: (outcomes, walkers or 1).
    """

    sizes: np.ndarray
    factors: np.ndarray
    offset: np.ndarray


@dataclass(frozen=True)
class WeightedScores:
    """Those of a weighted vote. Walkers are the last axis, and scores that all walkers share have one.

    Attributes:
        support: [vote, column], the part of a vote's weight that goes to the column. Columns are the classes, and then
            any other way to lose, such as missing a quorum. None `is_plain`: a vote counts for its own class alone.
    """

    weights: np.ndarray
    classes: int
    support: np.ndarray | None = None

    @property
    def walkers(self) -> int:
        return self.weights.shape[1]

    @property
    def columns(self) -> int:
        return self.classes if self.support is None else self.support.shape[1]

    @property
    def is_plain(self) -> bool:
        return self.support is None

    def take(self, chosen: np.ndarray) -> Self:
        return replace(self, weights=self.weights.take(chosen, axis=1))

    def outcomes(self, truth: np.ndarray, rival: np.ndarray) -> np.ndarray:
        """The votes that move the rival's score against the truth's, (outcomes, pairs)."""
        return np.array([rival, truth]) if self.support is None else _every_vote(self.classes, truth)

    def gaps(self, truth: np.ndarray, rival: np.ndarray, walkers: np.ndarray | None = None) -> VoteGaps:
        """For one pair and all walkers, or a pair for each of those walkers."""
        parts = np.array([[1.0], [-1.0]]) if self.support is None else self.support[:, rival] - self.support[:, truth]
        weights = self.weights if walkers is None else self.weights.take(walkers, axis=1)
        return VoteGaps(weights[:, None], parts, np.zeros(weights.shape[1]))

    def totals(self, votes: np.ndarray, walkers: np.ndarray) -> np.ndarray:
        """The scores (tasks, columns) for votes of (voters, tasks), each task being put to one of the walkers."""
        sums = kernels.likelihood.summed_weights(votes, self.weights, walkers, self.classes)
        if self.support is None:
            return sums
        return reduce(np.add, (sums[:, [vote]] * parts for vote, parts in enumerate(self.support)))


@dataclass(frozen=True)
class PosteriorScores:
    """As `WeightedScores`, for a posterior. `logs` is (voters, vote, class, walkers); `log_prior` has the last two."""

    logs: np.ndarray
    log_prior: np.ndarray

    @property
    def walkers(self) -> int:
        return self.logs.shape[-1]

    @property
    def columns(self) -> int:
        return len(self.log_prior)

    @property
    def is_plain(self) -> bool:
        return False

    def take(self, chosen: np.ndarray) -> Self:
        return replace(self, logs=self.logs.take(chosen, axis=-1), log_prior=self.log_prior.take(chosen, axis=-1))

    def outcomes(self, truth: np.ndarray, rival: np.ndarray) -> np.ndarray:
        return _every_vote(self.columns, truth)

    def gaps(self, truth: np.ndarray, rival: np.ndarray, walkers: np.ndarray | None = None) -> VoteGaps:
        own, other = ((k[0], slice(None)) if walkers is None else (k, walkers) for k in (truth, rival))
        gaps = np.subtract(self.logs[:, :, *other], self.logs[:, :, *own], order="C")
        return VoteGaps(gaps, np.ones((self.columns, 1)), self.log_prior[other] - self.log_prior[own])

    def totals(self, votes: np.ndarray, walkers: np.ndarray) -> np.ndarray:
        totals = np.ascontiguousarray(self.log_prior.T[walkers])
        kernels.likelihood.add_likelihoods(votes, self.logs, walkers, totals)
        return totals


ClassScores = WeightedScores | PosteriorScores
Mixture = list[tuple[np.ndarray | float, ClassScores]]  # sums, each after the share of the tasks that it decides


def head_count(voters: int, classes: int, support: np.ndarray | None = None) -> WeightedScores:
    return WeightedScores(np.ones((voters, 1)), classes, support)


def known_scores(crowd: Crowd) -> PosteriorScores:
    """Those of someone who knows the crowd's matrices and prior."""
    with np.errstate(divide="ignore"):
        logs, log_prior = (np.maximum(np.log(each), LEAST_LOGARITHM) for each in (crowd.matrices, crowd.prior))
    by_voter = logs.transpose(0, 2, 1).repeat(crowd.counts, axis=0)
    return PosteriorScores(by_voter[..., None], log_prior[:, None])


def _every_vote(classes: int, truth: np.ndarray) -> np.ndarray:
    return np.arange(classes)[:, None].repeat(len(truth), axis=1)
