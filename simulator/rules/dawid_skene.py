"""Dawid and Skene's model, learnt as the votes come or fitted to a table by EM."""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from analysis.population import Crowd
from simulator import kernels
from simulator.rules.reweighting import LogOdds
from simulator.rules.rule import RULE_KINDS, Shape, limit_ratio
from simulator.rules.scores import Mixture, PosteriorScores
from simulator.rules.settings import FixedSettings, Passes
from simulator.rules.tables.confusion_em import dawid_skene
from simulator.settings import Real
from simulator.votes import NONE, Ballots, Decisions, Votes, checked

LEAST_MOVE = 0.01  # of a posterior, for another pass: decisions can pause while EM is still on its way


@RULE_KINDS.register("dawid-skene")
class DawidSkene(LogOdds):
    """Learns a confusion matrix for each voter and a class prior, and decides by the posterior.

    Its counts are soft: a task adds its posterior, or 1 for a reference that came from elsewhere. They lie on
    top of `smoothing` x (4 on the diagonal, else 1), the same for all voters, so it starts as plurality. Its
    weights are those of log-odds, and only describe the voters; what `max_weight_ratio` adds to one is added
    to the log-posterior of the class it votes for.

    Attributes:
        confusion: The counts, (replications, voters, vote, truth).
        totals: Their sums over the votes; as with `counts`, one voter's stand for all where all have the same.
    """

    plain_words = "It learns which classes each voter confuses, and picks the likeliest class."
    votes_by_weight = False
    state_axes: ClassVar[dict[str, int]] = {
        **LogOdds.state_axes,
        **dict.fromkeys(("unlimited_weights", "posterior"), -1),
        **dict.fromkeys(("confusion", "totals", "class_counts"), 0),
    }

    class TableSettings(FixedSettings):
        smoothing: Annotated[Real, Field(ge=0, le=1e6)] = 1.0
        iterations: Passes | None = None

    def __init__(self, settings: Any, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.confusion = np.zeros((shape.replications, shape.voters, shape.classes, shape.classes))
        self.totals = np.zeros((shape.replications, len(self.counts), shape.classes))
        self.class_counts = np.zeros((shape.replications, shape.classes))
        self.posterior = np.empty((shape.classes, 0, shape.replications))  # of the latest round's tasks
        self.unlimited_weights = self.weights.copy()

    @classmethod
    def state_size(cls, shape: Shape) -> int:
        copies = 1 if shape.tasks == 1 else 2  # a later pass learns on a copy
        return copies * shape.voters * (shape.classes * (shape.classes + 1) + 4)

    @classmethod
    def cost_of_a_round(cls, settings: Any, shape: Shape) -> int:
        return super().cost_of_a_round(settings, shape) * (shape.classes + 5)

    @classmethod
    def fit(cls, votes: Votes, settings: Any) -> Decisions:
        return dawid_skene(votes, settings)

    def decide(self, ballots: Ballots) -> np.ndarray:
        weights = checked("weights", self.weights, self.unlimited_weights.shape), self.unlimited_weights
        scores = kernels.confusion.learnt_scores(ballots.votes, *self._soft_counts, self.settings.smoothing, *weights)
        self.posterior = kernels.confusion.posterior(scores)
        return self._settled(ballots, ballots.winners(scores))

    def tilting_scores(self, parts: list[tuple[float, Crowd]]) -> Mixture:
        same, smoothing = np.eye(self.classes), self.settings.smoothing
        start = smoothing * np.where(same, kernels.confusion.DIAGONAL, 1)
        logs = np.log((self.confusion + start) / (self.totals[:, :, None] + start[0].sum()))
        raised = (self.weights - self.unlimited_weights)[:, None, None] * same[..., None]
        by_vote = np.ascontiguousarray(np.moveaxis(logs, 0, -1) + raised)
        log_prior = np.ascontiguousarray(np.log(self.class_counts.T + start[0].sum()))
        return [(1.0, PosteriorScores(by_vote, log_prior))]

    def learn(self, ballots: Ballots, reference: np.ndarray) -> None:
        super().learn(ballots, reference)
        self.unlimited_weights = self.weights.copy()

    def learn_from(self, ballots: Ballots, reference: np.ndarray, is_own: np.ndarray | bool) -> None:
        self.learn(ballots, reference)
        posterior = checked("the posterior", self.posterior, (self.classes, *reference.shape))
        self._add(self._soft_counts, ballots, posterior, reference, is_own)

    def forget(self, renewed: np.ndarray) -> None:
        super().forget(renewed)
        self.unlimited_weights = self.weights.copy()
        self.confusion[renewed.T] = self.totals[renewed.T] = 0

    def expect_absences(self) -> None:
        super().expect_absences()
        self.totals = np.broadcast_to(self.totals, self.confusion.shape[:3]).copy()

    @property
    def _soft_counts(self) -> list[np.ndarray]:
        return [self.confusion, self.totals, self.class_counts]

    def _revised(self, moving: np.ndarray, ballots: Ballots, earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One step of EM. The round is learnt by the posterior of its last step."""
        counts = [each.take(moving, axis=0) for each in self._soft_counts]
        before, heard = self.posterior.take(moving, axis=-1), ballots.heard()
        self._add(counts, ballots, before, np.where(heard, earlier, NONE), True)
        weights = unlimited = np.zeros((len(self.weights), len(moving)))
        if ratio := self.settings.max_weight_ratio:
            unlimited = self._trial_weights(moving, ballots, earlier)
            weights = limit_ratio(unlimited.copy(), ratio)
        scores = kernels.confusion.learnt_scores(ballots.votes, *counts, self.settings.smoothing, weights, unlimited)
        self.posterior[..., moving] = after = kernels.confusion.posterior(scores)
        revised = ballots.winners(scores)
        return revised, heard & ((revised != earlier) | (abs(after - before).max(axis=0) > LEAST_MOVE))

    def _add(
        self,
        counts: list[np.ndarray],
        ballots: Ballots,
        posterior: np.ndarray,
        reference: np.ndarray,
        is_own: np.ndarray | bool,
    ) -> None:
        if self.settings.decay < 1:
            for each in counts:
                each *= self.settings.decay
        is_own = np.full(reference.shape, is_own)
        kernels.confusion.add_responsibilities(*counts, ballots.votes, posterior, reference, is_own)
