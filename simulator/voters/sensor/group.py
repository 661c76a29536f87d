"""The voter kind `sensor`, which finds its matrix on first use."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import model_validator

from simulator.voters.group import VOTER_KINDS, VoterGroup
from simulator.voters.sensor.keys import SensorKeys

if TYPE_CHECKING:
    from simulator.voters.sensor.transition import Transition

HASH_KEY = "utility_mark"  # as stored runs have it


@VOTER_KINDS.register("sensor")
class Sensor(SensorKeys):
    """Takes `repeats` observations of Gaussian features, and reports a class by its `decision`.

    For a decision of your own, register a subclass that has a `utility`.
    """

    def perceives(self, classes: list[str], count: int, hard: int) -> np.ndarray:
        return self.transition.matrix[None]

    @cached_property
    def transition(self) -> "Transition":
        """Its matrix, how that was found, and how sure it is."""
        from simulator.voters.sensor.decisions import transition_of

        return transition_of(self, self.hash_of_utility)

    def at_limit(self, worse: bool) -> Self:
        """The same group with the worst or the best matrix that it may really have."""
        group = self.model_copy()
        vars(group)["transition"] = self.transition.at_limit(worse)
        return group

    @cached_property
    def hash_of_utility(self) -> str:
        from simulator.voters.sensor.decisions import utility_hash

        return utility_hash(self) if self.decision == "utility" else ""

    def as_table(self) -> dict[str, Any]:
        """A utility can change with its class unchanged, as in a notebook. Its hash keeps old counts out."""
        return super().as_table() | ({HASH_KEY: self.hash_of_utility} if self.decision == "utility" else {})

    def __getstate__(self) -> dict[Any, Any]:
        """The matrix travels with a job, so no worker computes it again, or rounds it differently."""
        _ = self.transition
        return super().__getstate__()

    @model_validator(mode="wrap")
    @classmethod
    def _own_utility_by_default(cls, table: Any, validate: Any) -> Any:
        if isinstance(table, dict) and cls.utility is not Sensor.utility:
            table = {"decision": "utility"} | {key: value for key, value in table.items() if key != HASH_KEY}
        return validate(table)

    def check_among(self, groups: Mapping[str, VoterGroup], counts: Mapping[str, int], count: int) -> None:
        if self.decision == "utility":
            _ = self.transition  # the only test of a function is to run it, and that must precede any writing
