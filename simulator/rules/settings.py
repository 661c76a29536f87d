"""The keys that the `[rules.NAME]` tables share: stopping early, and the controls on the feedback loop."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from simulator.settings import AnyCase, Probability, Real, Settings, Whole

Passes = Annotated[Whole, Field(ge=1, le=10_000)]


class Stop(Settings):
    """Voters are asked one by one until the first class has that `lead` over the second, or that `confidence`."""

    lead: Annotated[Whole, Field(ge=1, le=10**9)] | None = None
    confidence: Annotated[Real, Field(gt=0.5, le=1)] | None = None
    order: Annotated[Literal["random", "weight"], AnyCase] = "random"

    @model_validator(mode="after")
    def _one_criterion(self) -> Self:
        if (self.lead is None) == (self.confidence is None):
            raise ValueError("needs a lead or a confidence, and not both: { lead = 3 } or { confidence = 0.95 }.")
        return self

    def in_words(self) -> str:
        enough = f"leads by {self.lead:,}" if self.lead else f"leads with a confidence of {self.confidence}"
        order = ", the weightiest first," if self.order == "weight" else ""
        return f"It asks voters one by one{order} until a class {enough}."

    def leads_needed(self, votes: int) -> np.ndarray:
        """For each count of the second class, up to `votes`, the lead at which the asking stops.

        Confidence is P(x > 1/2) for x ~ Beta(first + 1, second + 1). Where no lead will do, it is over `votes`.
        """
        if self.confidence is None:
            return np.full(votes + 1, self.lead, np.int64)
        from scipy.stats import binom

        # P(x <= 1/2) = P(Binomial(n + 1, 1/2) <= second) after n votes, so each n allows a largest second.
        cast, risk = np.arange(2 * votes + 2), (1 - self.confidence) * (1 + 1e-9)
        largest = binom.ppf(risk, cast + 1, 0.5)
        largest -= binom.cdf(largest, cast + 1, 0.5) > risk
        second = np.arange(votes + 1)
        enough = np.searchsorted(largest, second)
        return np.where(enough < len(cast), enough - 2 * second, votes + 1)


class FixedSettings(Settings):
    """The `[rules.NAME]` table of a rule that does not learn. A rule adds its own keys as fields."""

    rounds_only: ClassVar[frozenset[str]] = frozenset({"stop"})  # the keys that mean nothing on a table of real votes

    kind: str

    def in_words(self) -> Iterator[str]:
        """For a report, a sentence on each setting that makes the rule unlike others of its kind."""
        yield from ()


class RuleSettings(FixedSettings):
    """The table of a rule that learns, with the controls on its feedback loop."""

    rounds_only = FixedSettings.rounds_only | {"feedback", "gold", "forced_errors"}

    feedback: Annotated[Literal["own", "plurality", "none"], AnyCase] = "own"
    gold: Probability = 0.0
    forced_errors: Annotated[Whole, Field(ge=0)] = 0
    max_weight_ratio: Annotated[Real, Field(ge=1)] | None = None
    stop: Stop | None = None

    def in_words(self) -> Iterator[str]:
        if self.max_weight_ratio:
            yield f"No voter outweighs another more than {self.max_weight_ratio:g} times."
        if self.forced_errors:
            yield f"It is made to err up to round {self.forced_errors:,}."
        if self.stop:
            yield self.stop.in_words()

    def teacher(self) -> str:
        """What the rule is given to learn from."""
        if self.feedback == "none":
            return "It learns only from gold." if self.gold else "It is given nothing to learn from."
        decisions = "its own decisions" if self.feedback == "own" else "plurality's decisions"
        if self.gold:
            return f"It learns from gold, and on the other tasks from {decisions}."
        return f"It never sees the truth, and learns from {decisions}."
