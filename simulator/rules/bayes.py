"""The yardstick: the best decision for someone who knows the voters."""

from functools import reduce
from typing import Any, ClassVar, Self

import numpy as np

from analysis.population import Crowd
from simulator import kernels
from simulator.rules.rule import RULE_KINDS, Phase, Rule, Shape, TrueVoters
from simulator.rules.scores import Mixture, known_scores
from simulator.rules.settings import FixedSettings
from simulator.votes import Ballots

SURE = 1e-9  # keeps the weight of a perfect voter finite
KEPT_PHASES = 16


@RULE_KINDS.register("bayes")
class Bayes(Rule):
    """Is given the true matrices and prior: no rule does better on independent voters.

    It knows in which rounds a group attacks, and how many tasks are hard but not which. Voters who depend on
    each other it takes for independent, so there it is no floor. Its weights only describe the voters: they
    are the log-odds of their accuracy in the first round.
    """

    Settings: ClassVar[type[FixedSettings]] = FixedSettings
    plain_words = (
        "It is told how every voter really votes. No real rule can do better, so it is the floor and no choice."
    )
    votes_by_weight = False
    weighs_by = "truth"

    true_voters: TrueVoters

    def __init__(self, settings: Any, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.round = 0
        self.tables: dict[Phase, list[tuple[np.ndarray, np.ndarray, np.ndarray]]] = {}

    @classmethod
    def start(cls, settings: Any, shape: Shape, true_voters: TrueVoters) -> Self:
        rule = cls(settings, shape)
        rule.true_voters = true_voters
        parts = true_voters.parts(true_voters.phase_in(1))
        accuracies = (np.einsum("ukk,k->u", part.matrices, part.prior).repeat(part.counts) for _, part in parts)
        accuracy = sum(probability * each for (probability, _), each in zip(parts, accuracies, strict=True))
        accuracy = np.clip(accuracy, SURE, 1 - SURE)
        rule.weights = np.log((shape.classes - 1) * accuracy / (1 - accuracy))[:, None].repeat(shape.replications, 1)
        return rule

    def decide(self, ballots: Ballots) -> np.ndarray:
        self.round += 1
        return ballots.winners(self.log_joint(ballots))

    def tilting_scores(self, parts: list[tuple[float, Crowd]]) -> Mixture:
        return [(share, known_scores(crowd)) for share, crowd in parts]

    def log_joint(self, ballots: Ballots) -> np.ndarray:
        """ln P(class, votes), as (classes, tasks, replications)."""
        resting = self.true_voters.phase_in(self.round)
        if resting not in self.tables:
            kept = dict(list(self.tables.items())[-KEPT_PHASES:])  # a schedule can have a phase for every round
            self.tables = kept | {resting: [self._table(*part) for part in self.true_voters.parts(resting)]}
        scores = (kernels.confusion.known_scores(ballots.votes, *table) for table in self.tables[resting])
        return reduce(np.logaddexp, scores)

    def _table(self, probability: float, part: Crowd) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        with np.errstate(divide="ignore"):
            by_vote = np.ascontiguousarray(np.log(part.matrices).transpose(0, 2, 1))
            return by_vote, np.arange(len(by_vote)).repeat(part.counts), np.log(probability * part.prior)
