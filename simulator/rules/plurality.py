"""The baseline, and its stricter forms."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from simulator.rules.rule import RULE_KINDS, Rule, Shape
from simulator.rules.settings import FixedSettings, Stop
from simulator.settings import Probability
from simulator.votes import NONE, Ballots, Decisions, Votes

EXACTLY = 1e-9  # 0.29 of 100 votes is 29, not a hair under


@RULE_KINDS.register("plurality")
class Plurality(Rule):
    """The class with the most votes wins, if it has more than a `quorum` of them."""

    class Settings(FixedSettings):
        rounds_only = FixedSettings.rounds_only | {"quorum"}

        quorum: Probability = 0.0
        stop: Stop | None = None

        def in_words(self) -> Iterator[str]:
            if self.quorum:
                needed = "all" if self.quorum == 1 else f"over {100 * self.quorum:g}%"
                yield f"It leaves a task undecided unless that class has {needed} of the votes."
            if self.stop:
                yield self.stop.in_words()

    plain_words = "The majority vote: every voter counts the same, and the class with most votes wins."
    weighs_by = "head"
    signed_weights = False

    @classmethod
    def has_exact_error(cls, settings: Any) -> bool:
        """Without a `stop` it is the baseline, whose error the theory gives anyway."""
        return settings.stop is not None and not settings.quorum

    @classmethod
    def decides_by_prior_weights(cls, settings: Any, tasks_per_round: int) -> bool:
        return not settings.quorum

    @classmethod
    def fit(cls, votes: Votes, settings: Any) -> Decisions:
        return Decisions(*votes.weighted_vote(np.ones(votes.voters))[:2])

    @classmethod
    def state_size(cls, shape: Shape) -> int:
        return 0

    def decide(self, ballots: Ballots) -> np.ndarray:
        counts = ballots.tally()
        winners = ballots.winners(counts)
        if self.settings.quorum == 0:
            return winners
        most, cast = counts.max(axis=0), counts.sum(axis=0)
        return np.where((most > self.settings.quorum * cast + EXACTLY) | (most == cast), winners, NONE)

    def _vote_support(self) -> np.ndarray | None:
        """The quorum is one more rival, which gets that part of every vote. Unanimity passes any quorum."""
        if not self.settings.quorum:
            return None
        classes, quorum = self._shape.classes, min(self.settings.quorum, 1 - 0.5 / self._shape.voters)
        return np.column_stack([np.eye(classes), np.full(classes, quorum)])
