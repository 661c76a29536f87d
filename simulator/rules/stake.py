"""The vote of oracles and courts that run on deposits."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from simulator import kernels
from simulator.rules.rule import RULE_KINDS, Rule, Shape, limit_ratio
from simulator.rules.settings import RuleSettings
from simulator.settings import Probability
from simulator.votes import Ballots


@RULE_KINDS.register("stake")
class Stake(Rule):
    """Weights each voter by its stake; with `slash`, dissenters lose that part of it to those who agreed.

    They share it in proportion to their stakes, so the total stays. Where no stake agreed, none moves. A newcomer
    brings the stake that its place began with.

    Attributes:
        stakes: (voters, replications). The weights are these, up to `max_weight_ratio`.
    """

    class Settings(RuleSettings):
        slash: Probability = 0.0

        def in_words(self) -> Iterator[str]:
            if self.slash:
                yield f"A dissenter loses {100 * self.slash:g}% of its stake to those who agreed."
            yield from super().in_words()

    plain_words = "A vote weighted by stake."
    weighs_by = "stake"
    signed_weights = False
    state_axes: ClassVar[dict[str, int]] = {"weights": -1, "stakes": -1}

    def __init__(self, settings: Any, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.first_stakes = shape.stakes[:, None]
        self.stakes = self.first_stakes.repeat(shape.replications, axis=1)
        self.weights = limit_ratio(self.stakes.copy(), settings.max_weight_ratio)

    @classmethod
    def learns(cls, settings: Any) -> bool:
        return settings.slash > 0 and super().learns(settings)

    @classmethod
    def share_forgotten_a_round(cls, settings: Any) -> float:
        return settings.slash

    @classmethod
    def has_exact_error(cls, settings: Any) -> bool:
        return True

    def committee_weights(self, by: str) -> np.ndarray | None:
        return self.stakes if by == "stake" and self.settings.slash else super().committee_weights(by)

    def learn(self, ballots: Ballots, reference: np.ndarray) -> None:
        if self.settings.slash:
            kernels.committees.slash(self.stakes, self.settings.slash, ballots.votes, reference)
            self.weights = self.stakes.copy()

    def forget(self, renewed: np.ndarray) -> None:
        self.stakes = np.where(renewed, self.first_stakes, self.stakes)
        self.weights = self.stakes.copy()
