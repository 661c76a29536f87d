"""A rule's present state as sums over the voters: a score for each class, of which the highest wins.

Votes are tilted along these sums, and walkers are told apart by the risk that the sums give them.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, Protocol, Self

import numpy as np

from analysis.population import Crowd
from simulator import kernels
from simulator.rules import Reweighting, Rule
from simulator.rules.bayes import Bayes
from simulator.rules.dawid_skene import DawidSkene
from simulator.rules.guarded import Guarded
from simulator.rules.plurality import Plurality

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


class ClassScores(Protocol):
    """Walkers are the last axis. Scores that all walkers share have one.

    Attributes:
        columns: The classes, and after them any other way to lose, such as missing a quorum.
        is_plain: Whether each vote adds its weight to its own class alone.
    """

    @property
    def walkers(self) -> int: ...

    @property
    def columns(self) -> int: ...

    @property
    def is_plain(self) -> bool: ...

    def take(self, chosen: np.ndarray) -> Self: ...

    def outcomes(self, truth: np.ndarray, rival: np.ndarray) -> np.ndarray:
        """The votes that move the rival's score against the truth's, (outcomes, pairs)."""

    def gaps(self, truth: np.ndarray, rival: np.ndarray, walkers: np.ndarray | None = None) -> VoteGaps:
        """For one pair and all walkers, or a pair for each of those walkers."""

    def totals(self, votes: np.ndarray, walkers: np.ndarray) -> np.ndarray:
        """The scores (tasks, columns) for votes of (voters, tasks), each task being put to one of the walkers."""


@dataclass(frozen=True)
class WeightedScores:
    """`support[vote, column]` is the part of a vote's weight that goes to the column; None for a plain vote."""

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
        return np.array([rival, truth]) if self.support is None else _every_vote(self.classes, truth)

    def gaps(self, truth: np.ndarray, rival: np.ndarray, walkers: np.ndarray | None = None) -> VoteGaps:
        parts = np.array([[1.0], [-1.0]]) if self.support is None else self.support[:, rival] - self.support[:, truth]
        weights = self.weights if walkers is None else self.weights.take(walkers, axis=1)
        return VoteGaps(weights[:, None], parts, np.zeros(weights.shape[1]))

    def totals(self, votes: np.ndarray, walkers: np.ndarray) -> np.ndarray:
        sums = kernels.likelihood.summed_weights(votes, self.weights, walkers, self.classes)
        if self.support is None:
            return sums
        return reduce(np.add, (sums[:, [vote]] * parts for vote, parts in enumerate(self.support)))


@dataclass(frozen=True)
class PosteriorScores:
    """`logs` is (voters, vote, class, walkers), and `log_prior` (classes, walkers)."""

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


def head_count(crowd: Crowd) -> WeightedScores:
    return WeightedScores(np.ones((crowd.voters, 1)), crowd.classes)


def scores_of(rule: Rule, parts: list[tuple[float, Crowd]]) -> list[tuple[np.ndarray | float, ClassScores]]:
    """The sums by which the rule decides, each after the share of the tasks that it decides for each walker.

    Any share that is left goes to the head count.
    """
    crowd = parts[0][1]
    if isinstance(rule, Bayes):
        return [(share, _known(part)) for share, part in parts]
    if isinstance(rule, DawidSkene):
        return [(1.0, PosteriorScores(*map(np.ascontiguousarray, rule.log_likelihoods())))]
    if isinstance(rule, Guarded):
        followed = rule.wealth / (1 + rule.wealth.cumsum(axis=0)[-1])
        return [
            (times * share, scores)
            for times, candidate in zip(followed, rule.candidates, strict=True)
            for share, scores in scores_of(candidate, parts)
        ]
    if rule.weights is None:
        return [(1.0, replace(head_count(crowd), support=_support(rule, crowd)))]
    weights = np.ascontiguousarray(rule.weights, float)
    if not (has_weight := weights.any(axis=0)).all():  # as the tally does, count such votes equally
        weights = np.where(has_weight, weights, 1.0)
    return [(1.0, WeightedScores(weights, crowd.classes, _support(rule, crowd)))]


def _support(rule: Rule, crowd: Crowd) -> np.ndarray | None:
    if isinstance(rule, Plurality) and (quorum := rule.settings.quorum):  # unanimity passes any quorum
        return np.column_stack([np.eye(crowd.classes), np.full(crowd.classes, min(quorum, 1 - 0.5 / crowd.voters))])
    return 1 - rule.distance if isinstance(rule, Reweighting) and rule.distance is not None else None


def _known(crowd: Crowd) -> PosteriorScores:
    with np.errstate(divide="ignore"):
        logs, log_prior = (np.maximum(np.log(each), LEAST_LOGARITHM) for each in (crowd.matrices, crowd.prior))
    by_voter = logs.transpose(0, 2, 1).repeat(crowd.counts, axis=0)
    return PosteriorScores(by_voter[..., None], log_prior[:, None])


def _every_vote(classes: int, truth: np.ndarray) -> np.ndarray:
    return np.arange(classes)[:, None].repeat(len(truth), axis=1)
