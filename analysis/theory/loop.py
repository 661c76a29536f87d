"""The mean of the feedback loop: weights give decisions, decisions give rates, and rates give weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.population import normalised

from .learning import Learning
from .quantities import Parts

TIE_TOLERANCE = 1e-6  # of the absolute weight that voted; scores are single precision
FAINT = 1e-15  # a weight that counts only where all who voted have weight 0
Weigh = Callable[[np.ndarray], np.ndarray]

# A dictator's rate falls like 1 / tasks. With no floor, its weight would outgrow any crowd, and dictators that no
# run of a feasible length can hold would count as stable. This is the floor after 10,000 tasks.
SMOOTHING = 1e-4
# No run keeps two voters' rates equal. A fixed relative nudge tips the fixed points that rest on such a balance.
NUDGE = 1e-3
AT_REST = 0.1  # standard errors of a rate, on the sample in use
AT_REST_EXACTLY = 1e-4  # the same without a sample, in standard deviations of one vote


@dataclass(frozen=True, eq=False)
class VoteSample:
    """N fixed tasks and their votes, on which any weights can be tried by two matrix products.

    Attributes:
        votes: (M, K, N) 1 where the voter votes for the class, else 0.
        truths: (N,) the true classes.
        probabilities: (N,) summing to 1.
        exact: whether these are all tasks that can occur, and not a sample.
    """

    votes: np.ndarray
    truths: np.ndarray
    probabilities: np.ndarray
    exact: bool

    @classmethod
    def drawn(cls, loop: "Loop", size: int, rng: np.random.Generator) -> "VoteSample":
        """A sample in which each case has its due number of tasks, give or take one."""
        places = (np.arange(size) + rng.random(size)) / size
        stops = np.append(np.searchsorted(places, np.cumsum(loop.probabilities)[:-1]), size)
        votes = np.empty((loop.voters, loop.classes, size), np.float32)
        for start, stop, probabilities in zip(np.append(0, stops[:-1]), stops, loop.votes, strict=True):
            draws = rng.random((loop.voters, 1, stop - start), np.float32)
            below = draws < np.cumsum(probabilities, axis=1).astype(np.float32)[..., None]
            below[:, 1:] ^= below[:, :-1].copy()
            votes[..., start:stop] = below
        return cls(votes, np.repeat(loop.truths, np.diff(stops, prepend=0)), np.full(size, 1 / size), False)

    @classmethod
    def enumerated(cls, loop: "Loop") -> "VoteSample":
        """Every way to vote, in every case."""
        voters, options = loop.voters, _options(loop)
        ballots = np.indices((options,) * voters).reshape(voters, -1)
        outcomes = np.concatenate([loop.votes, loop.absences[..., None]], axis=2)
        probabilities = loop.probabilities[:, None] * outcomes[:, np.arange(voters)[:, None], ballots].prod(axis=1)
        case, ballot = np.nonzero(probabilities)
        votes = ballots[:, None, ballot] == np.arange(loop.classes)[:, None]
        return cls(votes.astype(np.float32, order="C"), loop.truths[case], probabilities[case, ballot], True)

    @property
    def size(self) -> int:
        return len(self.truths)

    @cached_property
    def turnout(self) -> np.ndarray:
        """(M,) the share of these tasks that each voter takes part in."""
        return (self._present @ self._single_probabilities).astype(float)

    def decide(self, weights: np.ndarray, distance: np.ndarray | None) -> np.ndarray:
        """(S, K, N) probability of each decision under each of the weights (M, S); tied classes share it."""
        scaled = _scaled(weights).T
        scores = (scaled @ self._flat).reshape(-1, *self.votes.shape[1:])
        if distance is not None:
            scores = (1 - distance.T).astype(np.float32) @ scores
        bar = scores.max(axis=1) - TIE_TOLERANCE * (np.abs(scaled) @ self._present)
        np.greater_equal(scores, bar[:, None], out=scores)
        scores /= scores.sum(axis=1, keepdims=True)
        return scores

    def losses(self, decisions: np.ndarray, distance: np.ndarray | None) -> np.ndarray:
        """(M, S) each voter's mean distance from the decisions, where an absence counts 0."""
        costs = 1 - decisions if distance is None else distance.astype(np.float32) @ decisions
        costs *= self._single_probabilities
        return (self._flat @ costs.reshape(len(costs), -1).T).astype(float)

    def errors(self, decisions: np.ndarray) -> np.ndarray:
        """(S,) probability of a wrong decision, or of none because nobody voted."""
        share = decisions[:, self.truths, np.arange(self.size)].astype(float) * self._present.any(axis=0)
        right = (share > 0) / np.rint(1 / np.where(share > 0, share, 1))  # one in so many, in double precision
        return np.minimum((1 - right) @ self.probabilities, 1)

    @cached_property
    def _present(self) -> np.ndarray:
        return self.votes.sum(axis=1)

    @cached_property
    def _single_probabilities(self) -> np.ndarray:
        return self.probabilities.astype(np.float32)

    @property
    def _flat(self) -> np.ndarray:
        return self.votes.reshape(len(self.votes), -1)


def can_enumerate(loop: "Loop", most_tasks: int) -> bool:
    """Whether all ways to vote, in all cases, are no more than so many tasks."""
    return len(loop.probabilities) * _options(loop) ** min(loop.voters, 64) <= most_tasks


def _options(loop: "Loop") -> int:
    """What a voter can do: vote for a class, or perhaps be absent."""
    return loop.classes + bool(loop.absences.any())


def _scaled(weights: np.ndarray) -> np.ndarray:
    """The largest weight becomes 1, so that equal weights add up without rounding and tie."""
    scaled = weights / np.abs(weights).max(axis=0)
    return np.where(scaled == 0, FAINT, scaled).astype(np.float32)


class Loop:
    """A learning rule at work on M voters, whom it tells apart even within a group.

    Rates and weights are (M, S), a column for each start. A case is a kind of task together with a true class.

    Attributes:
        probabilities, truths: (C,) the probability of each case, above 0, and its true class.
        votes: (C, M, K) probability of each vote. What is missing to 1 is in `absences` (C, M).
        rows, groups: (M,) each voter's row of the crowd, and its index into `names`.
        turnout: (M,) the share of tasks that each voter takes part in.
    """

    def __init__(
        self, parts: Parts, labels: Sequence[str], weigh: Weigh, distance: np.ndarray | None, learning: Learning
    ) -> None:
        self.parts, self.weigh, self.distance = parts, weigh, distance
        self.gold, self.feedback = learning.gold, learning.feedback
        first = parts[0][1]
        self.voters, self.classes, prior = first.voters, first.classes, normalised(first.prior)
        self.rows = np.repeat(np.arange(len(labels)), first.counts)
        index = {name: at for at, name in enumerate(dict.fromkeys(labels))}
        self.names, self.groups = list(index), np.array([index[label] for label in labels])[self.rows]
        cases = [(share, crowd, truth) for share, crowd in parts for truth in np.flatnonzero(prior)]
        self.probabilities = np.array([share * prior[truth] for share, _, truth in cases])
        self.truths = np.array([truth for *_, truth in cases])
        present = np.array([crowd.participation[self.rows] for _, crowd, _ in cases])
        self.votes = normalised(np.array([crowd.matrices[self.rows, k] for _, crowd, k in cases])) * present[..., None]
        self.absences = 1 - present
        self.turnout = self.probabilities @ (1 - self.absences)

    @property
    def is_closed(self) -> bool:
        """Whether the weights have any say in what is learnt."""
        return self.feedback == "own" and self.gold < 1

    @property
    def learns_only_from_truth(self) -> bool:
        return self.feedback == "none" or self.gold == 1

    def weights(self, rates: np.ndarray, reverse_nudges: bool = False) -> np.ndarray:
        """The rule's weights. If it never learns, the rates stay at the 1/2 that they start with."""
        if self.feedback == "none" and self.gold == 0:
            return self.formula(np.full_like(rates, 0.5))
        nudged = rates * (1 - NUDGE * (1 - self._nudges if reverse_nudges else self._nudges))
        return self.formula((nudged + SMOOTHING) / (1 + 2 * SMOOTHING))

    def formula(self, rates: np.ndarray) -> np.ndarray:
        """The weights for exactly those rates, or equal ones where all are 0."""
        weights = np.asarray(self.weigh(rates), dtype=float)
        if weights.shape != rates.shape or not np.isfinite(weights).all():
            raise ValueError(f"weigh must return finite weights in the shape of its rates, {rates.shape}")
        return np.where(weights.any(axis=0), weights, 1.0)

    def rates(self, weights: np.ndarray, tasks: VoteSample) -> np.ndarray:
        """Each voter's mean distance from the reference, for each vote it casts, while these weights last."""
        if self.learns_only_from_truth:
            return np.broadcast_to(self._true_rates, weights.shape).copy()
        if self.feedback == "own":
            reference = tasks.decide(weights, self.distance)
        else:
            reference = tasks.decide(np.ones_like(weights), None)
        observed = _per_vote(tasks.losses(reference, self.distance), tasks.turnout)
        return self.gold * self._true_rates + (1 - self.gold) * observed

    def settle(self, rates: np.ndarray, tasks: VoteSample, most_steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The rates after following the loop, and (S,) whether each came to rest. Steps count over all starts."""
        rates, last = rates.copy(), np.zeros_like(rates)
        pace, moving = np.ones(rates.shape[1]), np.arange(rates.shape[1])
        tolerance = AT_REST_EXACTLY if tasks.exact else AT_REST / np.sqrt(tasks.size)
        while moving.size and most_steps > moving.size:
            most_steps -= moving.size + 1
            now = rates[:, moving]
            pull = self.rates(self.weights(now), tasks) - now
            # A run averages its past, so where whole steps swing to and fro it stays in between.
            pace[moving] *= np.where((pull * last[:, moving]).sum(axis=0) < -0.5 * (pull**2).sum(axis=0), 0.5, 1)
            step = pace[moving] * pull
            rates[:, moving], last[:, moving] = now + step, pull
            moving = moving[(np.abs(step) > tolerance * np.sqrt(now * (1 - now) + SMOOTHING)).any(axis=0)]
        return rates, ~np.isin(np.arange(rates.shape[1]), moving)

    def true_losses(self, distance: np.ndarray) -> np.ndarray:
        """(M,) each voter's mean distance from the truth, where an absence counts 0."""
        return np.einsum("c,cmk,kc->m", self.probabilities, self.votes, distance[:, self.truths])

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """Each group's summed weight, over the sum of all absolute weights."""
        return np.bincount(self.groups, weights, len(self.names)) / np.abs(weights).sum()

    @cached_property
    def _nudges(self) -> np.ndarray:
        return np.random.default_rng(0).random((self.voters, 1))

    @cached_property
    def _true_rates(self) -> np.ndarray:
        distance = 1 - np.eye(self.classes) if self.distance is None else self.distance
        return _per_vote(self.true_losses(distance)[:, None], self.turnout)


def _per_vote(losses: np.ndarray, turnout: np.ndarray) -> np.ndarray:
    """A voter who never votes keeps the rate of 1/2 that it starts with."""
    cast = turnout[:, None]
    return np.clip(np.divide(losses, cast, out=np.full_like(losses, 0.5), where=cast > 0), 0, 1)
