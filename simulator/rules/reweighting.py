"""The weighted votes: each keeps a voter's loss and number of votes, and has a formula that makes those a weight."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, ValidationInfo

from simulator import kernels
from simulator.registry import is_built_in
from simulator.rules.rule import RULE_KINDS, Rule, Shape, limit_ratio
from simulator.rules.settings import FixedSettings, Passes, RuleSettings
from simulator.settings import AnyCase, Matrix, Probability, Real, square_matrix, word_or_matrix
from simulator.votes import Ballots, Decisions, Votes, checked

PASSES_OVER_SEVERAL_TASKS = 50
PASSES_OVER_A_TABLE = 100
USUAL_PASSES = 7  # before a round of several tasks has settled
DISTANCES = ("zero-one", "absolute", "squared")
CATD_TAIL = 0.025
LONG_RECORD = 1e12  # votes, beside which any smoothing is lost


class ReweightingSettings(RuleSettings):
    rounds_only = RuleSettings.rounds_only | {"decay"}

    decay: Probability = 1.0
    smoothing: Annotated[Real, Field(ge=1e-12, le=1e6)] = 1.0
    iterations: Passes | None = None

    def in_words(self) -> Iterator[str]:
        if self.decay < 1:
            yield f"Each round it forgets {100 * (1 - self.decay):g}% of the records."
        yield from super().in_words()


class Reweighting(Rule):
    """A subclass gives the formula `weigh`, and then runs in rounds and on tables.

    Weights start equal, so with the 0/1 distance its first pass is plurality.

    Attributes:
        losses: (voters, replications), the decayed distances of votes from their references.
        counts: The decayed number of those votes; a single row where all voters have the same.
        distance: d[vote, decision], or None for the 0/1 distance.
        normaliser: Whether a weight goes by the voter's rate over the "sum" or the "max" of all rates.
    """

    normaliser: Literal["sum", "max"] | None = None
    Settings: ClassVar[type[FixedSettings]] = ReweightingSettings
    state_axes: ClassVar[dict[str, int]] = {"weights": -1, "losses": -1, "counts": -1}

    def __init__(self, settings: Any, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.classes, self.passes = shape.classes, self._passes(settings, shape.tasks)
        self.distance: np.ndarray | None = None
        self._is_built_in_formula = is_built_in(self._author("weigh"))
        self.losses = np.zeros((shape.voters, shape.replications))
        self.counts = np.zeros((1 if shape.even_records else shape.voters, shape.replications))
        self.weights: np.ndarray = np.ones_like(self.losses)

    def weigh(self, losses: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The weights that go with those records. All three are (voters, replications)."""
        raise NotImplementedError

    def rates(self, losses: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return (losses + self.settings.smoothing) / (counts + 2 * self.settings.smoothing)

    def weight_at(self, rates: np.ndarray) -> np.ndarray:
        """For the theory: a built-in formula, up to a common factor, as a function of the rate over any normaliser."""
        return self.weigh(LONG_RECORD * rates.reshape(-1, 1), np.full((1, 1), LONG_RECORD)).reshape(rates.shape)

    @classmethod
    def why_no_formula(cls) -> str | None:
        if not cls.votes_by_weight:
            return super().why_no_formula()
        if not all(is_built_in(cls._author(method)) for method in ("decide", "learn", "learn_from")):
            return "needs a rule that is all in its formula, and this one decides or learns in a way of its own"
        return None

    @classmethod
    def decides_by_prior_weights(cls, settings: Any, tasks_per_round: int) -> bool:
        return cls.votes_by_weight and cls._passes(settings, tasks_per_round) == 1

    @classmethod
    def cost_of_a_round(cls, settings: Any, shape: Shape) -> int:
        """Learning goes through every voter, whoever was asked."""
        return shape.voters * shape.tasks * min(cls._passes(settings, shape.tasks), USUAL_PASSES)

    @classmethod
    def fuses_numbers(cls) -> bool:
        return cls._author("fit") is Reweighting

    @classmethod
    def fit(cls, votes: Votes, settings: Any) -> Decisions:
        """Passes over the table until nothing moves, as over a simulated round that holds all the tasks."""
        rule = cls(settings, Shape(votes.voters, max(votes.classes, 2), votes.tasks, 1))
        counts, weights = votes.per_voter[:, None].astype(float), np.ones(votes.voters)
        labels, ties, losses = votes.weighted_vote(weights)
        passes, settled = 1, False
        while passes < (settings.iterations or PASSES_OVER_A_TABLE) and not settled:
            weights = limit_ratio(rule._weighed(losses[:, None], counts), settings.max_weight_ratio)[:, 0]
            if not np.isfinite(weights).all():
                raise ValueError("the weights hold NaN or infinity")
            earlier, (labels, ties, losses) = losses, votes.weighted_vote(weights)
            passes, settled = passes + 1, np.allclose(losses, earlier, rtol=0, atol=1e-6)
        return Decisions(labels, ties, passes, settled, weights)

    def decide(self, ballots: Ballots) -> np.ndarray:
        return self._settled(ballots, self._nearest(ballots, self.weights))

    def learn(self, ballots: Ballots, reference: np.ndarray) -> None:
        self._record(self.losses, self.counts, ballots, reference)
        self.weights = self._weighed(self.losses, self.counts)

    def forget(self, renewed: np.ndarray) -> None:
        self.losses[renewed] = self.counts[renewed] = 0
        self.weights = self._weighed(self.losses, self.counts)

    def expect_absences(self) -> None:
        self.counts = np.broadcast_to(self.counts, self.losses.shape).copy()

    def _vote_support(self) -> np.ndarray | None:
        return None if self.distance is None else 1 - self.distance

    def _weighed(self, losses: np.ndarray, counts: np.ndarray) -> np.ndarray:
        if len(counts) < len(losses) and not self._is_built_in_formula:  # ours let one row stand for all, for speed
            counts = counts.repeat(len(losses), axis=0)
        weights = checked("weights", self.weigh(losses, counts), losses.shape)
        return weights.copy() if weights is losses or weights is counts else weights

    @staticmethod
    def _passes(settings: Any, tasks_per_round: int) -> int:
        """A second pass learns from the first one's decisions, which is the rule's own feedback."""
        if settings.feedback != "own":
            return 1
        return settings.iterations or (1 if tasks_per_round == 1 else PASSES_OVER_SEVERAL_TASKS)

    def _settled(self, ballots: Ballots, decisions: np.ndarray) -> np.ndarray:
        """Learns on trial and decides again, each time from the records before the round, until nothing moves."""
        if self.passes == 1:
            return decisions
        moving = np.arange(decisions.shape[1])
        for _ in range(self.passes - 1):
            earlier = decisions.take(moving, axis=1)
            decisions[:, moving], moved = self._revised(moving, ballots.of_replications(moving), earlier)
            moving = moving[moved.any(axis=0)]
            if moving.size == 0:
                break
        return decisions

    def _revised(self, moving: np.ndarray, ballots: Ballots, earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The decisions in those replications, had it learnt from the `earlier` ones, and which tasks moved."""
        weights = self._trial_weights(moving, ballots, earlier)
        revised = self._nearest(ballots, limit_ratio(weights, self.settings.max_weight_ratio))
        return revised, revised != earlier

    def _trial_weights(self, moving: np.ndarray, ballots: Ballots, earlier: np.ndarray) -> np.ndarray:
        losses, counts = self.losses.take(moving, axis=1), self.counts.take(moving, axis=1)
        self._record(losses, counts, ballots, earlier)
        return self._weighed(losses, counts)

    def _nearest(self, ballots: Ballots, weights: np.ndarray) -> np.ndarray:
        scores = ballots.tally(weights) if self.distance is None else ballots.support(weights, 1 - self.distance)
        return ballots.winners(scores)

    def _record(self, losses: np.ndarray, counts: np.ndarray, ballots: Ballots, reference: np.ndarray) -> None:
        decay, learning = self.settings.decay, kernels.learning
        learning.add_votes(counts, decay, ballots.votes, reference)
        if self.distance is None:
            learning.add_disagreements(losses, decay, ballots.votes, reference)
        else:
            learning.add_distances(losses, decay, ballots.votes, reference, self.distance)


def _distance_matrix(value: Any, info: ValidationInfo) -> Matrix:
    matrix = square_matrix(value, info)
    if matrix.diagonal().any() or not matrix.any():
        raise ValueError("must have zeros on its diagonal and a positive entry elsewhere, as distances do.")
    return (matrix / matrix.max()).tolist()


def distance_matrix(distance: str | Matrix, classes: int) -> np.ndarray | None:
    """d[vote, decision] with a largest entry of 1, or None for the 0/1 distance."""
    if not isinstance(distance, str):
        return np.array(distance)
    if distance == "zero-one":
        return None
    gaps = abs(np.subtract.outer(np.arange(classes), np.arange(classes))) / (classes - 1)
    return gaps if distance == "absolute" else gaps * gaps


@RULE_KINDS.register("truth-discovery")
class TruthDiscovery(Reweighting):
    """Weights each voter by how often it agreed with the rule's own past decisions (CRH).

    It minimises Σ w d(vote, decision), cost (40) of Aeeneh, Zlatanov and Yu, under Σ exp(-w) = 1. A voter
    with loss L over n votes has the rate r = (L + s) / (n + 2s) and the weight ln(Σ r / r), or ln(max r / r).
    """

    class Settings(ReweightingSettings):
        rounds_only = ReweightingSettings.rounds_only | {"distance"}

        normaliser: Annotated[Literal["sum", "max"], AnyCase] = "sum"
        distance: Annotated[str | Matrix, word_or_matrix(DISTANCES, _distance_matrix)] = "zero-one"

        def in_words(self) -> Iterator[str]:
            if self.normaliser == "max":
                yield 'It uses the "max" weights, which set the voters far apart.'
            if self.distance != "zero-one":
                yield "A vote counts as less wrong the nearer its class lies."
            yield from super().in_words()

    plain_words = "A weighted vote, which gives more weight to voters with a better record."
    signed_weights = False

    def __init__(self, settings: Settings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.distance = distance_matrix(settings.distance, shape.classes)
        self.normaliser, self.by_sum = settings.normaliser, settings.normaliser == "sum"
        has_usual_formula = type(self) is TruthDiscovery and self.distance is None  # a subclass may have another
        if has_usual_formula and shape.even_records and settings.decay == 1 and self.passes == 1:
            self.losses = np.zeros(self.losses.shape, np.uint16)

    def learn(self, ballots: Ballots, reference: np.ndarray) -> None:
        """While the losses are whole numbers of 16 bits, their logarithms are looked up, which is quicker."""
        if self.losses.dtype == np.uint16:
            smoothing = self.settings.smoothing
            logs = _logarithms_of_whole_losses(smoothing)
            if kernels.learning.disagree_and_look_up(
                self.losses, self.counts, ballots.votes, reference, smoothing, self.by_sum, logs, self.weights
            ):
                return
            self.losses = self.losses.astype(float)
        super().learn(ballots, reference)

    def expect_absences(self) -> None:
        super().expect_absences()
        self.losses = self.losses.astype(float)

    def weigh(self, losses: np.ndarray, counts: np.ndarray) -> np.ndarray:
        # Where all have voted equally often, the rates' denominator cancels.
        rates, offset = (losses, self.settings.smoothing) if len(counts) == 1 else (self.rates(losses, counts), 0.0)
        weights = np.empty(losses.shape)
        kernels.learning.log_ratio_weights(np.asarray(rates, float), offset, self.by_sum, weights)
        return weights

    def weight_at(self, rates: np.ndarray) -> np.ndarray:
        return -np.log(rates)


@lru_cache(maxsize=8)
def _logarithms_of_whole_losses(smoothing: float) -> np.ndarray:
    logs = np.empty((1, kernels.learning.LARGEST_WHOLE_LOSS + 1))
    kernels.learning.logarithms(np.arange(logs.size)[None] + smoothing, logs)
    return logs[0]


def _zero_at_chance(weights: np.ndarray, settings: Any) -> np.ndarray:
    """Rounding must not decide a vote among voters at chance. Records in whole numbers leave none."""
    if settings.decay < 1 or settings.smoothing % 1:
        kernels.learning.clear_rounding(weights)
    return weights


@RULE_KINDS.register("iwmv")
class Iwmv(Reweighting):
    """Weights by K a - 1, for a voter who agrees at the rate a: negative below chance (iterative weighted majority)."""

    plain_words = "Iterative weighted majority voting: a weight grows in step with the voter's record of agreement."

    def weigh(self, losses: np.ndarray, counts: np.ndarray) -> np.ndarray:
        smoothing = self.settings.smoothing
        lead = (self.classes - 1) * counts + (self.classes - 2) * smoothing - self.classes * losses
        return _zero_at_chance(lead / (counts + 2 * smoothing), self.settings)


@RULE_KINDS.register("log-odds")
class LogOdds(Reweighting):
    """Weights by ln((K - 1) a / (1 - a)), the best weights if a were the accuracy and errors were even."""

    plain_words = "A weight is the log-odds of the voter's record of agreement, and negative for one worse than chance."

    def weigh(self, losses: np.ndarray, counts: np.ndarray) -> np.ndarray:
        weights = np.empty(losses.shape)
        kernels.learning.log_odds_weights(losses, counts, self.settings.smoothing, self.classes - 1.0, weights)
        return _zero_at_chance(weights, self.settings)


@RULE_KINDS.register("catd")
class Catd(Reweighting):
    """Weights by the lower 2.5% point of χ²(votes) over the loss, which distrusts short records (CATD)."""

    plain_words = "Confidence-aware truth discovery: it is slow to trust a voter whose record is short."
    signed_weights = False

    def weigh(self, losses: np.ndarray, counts: np.ndarray) -> np.ndarray:
        from scipy.special import gammaincinv

        distinct, places = np.unique(counts, return_inverse=True)  # the quantile is slow, and counts repeat
        quantiles = np.where(distinct > 0, 2 * gammaincinv(distinct / 2, CATD_TAIL), 0.0)
        return quantiles[places].reshape(counts.shape) / (losses + self.settings.smoothing)
