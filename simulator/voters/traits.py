"""The values that describe a group's members: how well they perceive, their stakes, and a schedule of attack."""

from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    TypeAdapter,
    model_validator,
)

from simulator.settings import (
    AS_IT_IS,
    KeyProblem,
    Matrix,
    Probability,
    Real,
    Settings,
    Whole,
    one_or_list,
    transition_matrix,
)

SCHEDULE_DIGITS = 12  # so that a strength is the same number on the way up and on the way back

Amount = Annotated[Real, Field(ge=0, le=1e30)]
as_probability = TypeAdapter(Probability).validate_python
as_amount = TypeAdapter(Amount).validate_python
as_amounts = TypeAdapter(list[Amount]).validate_python


class Spread(Settings):
    """A level that runs evenly from the group's first voter to its last."""

    first: Probability = Field(alias="from")
    last: Probability = Field(alias="to")

    def levels(self, count: int) -> np.ndarray:
        return np.linspace(self.first, self.last, count) if count > 1 else np.array([(self.first + self.last) / 2])


def _two_shapes(shapes: list[float]) -> list[float]:
    if len(shapes) != 2:
        raise ValueError("must be two numbers, [a, b], for a mean of a / (a + b).")
    return shapes


class Beta(Settings):
    """A level that is drawn for each voter and replication, and anew for a newcomer."""

    beta: Annotated[list[Annotated[Real, Field(ge=1e-3, le=1e9)]], AfterValidator(_two_shapes)]

    def levels(self, count: int) -> np.ndarray:
        """The mean. A matrix is linear in the level, so on any one task the voters are alike and independent."""
        return np.array([self.beta[0] / sum(self.beta)])


class Zipf(Settings):
    """Voter i of the group, from 1, has the stake i^-zipf."""

    zipf: Annotated[Real, Field(ge=0, le=20)]


class Schedule(Settings):
    """A value that runs in straight lines between those given for some rounds, and is level before and after."""

    rounds: list[Annotated[Whole, Field(ge=1, le=10**9)]]
    values: list[Probability]

    @model_validator(mode="after")
    def _a_value_for_each_round(self) -> Self:
        if not self.rounds or any(later <= earlier for earlier, later in pairwise(self.rounds)):
            raise KeyProblem("rounds", "must list rounds in rising order, such as [1, 200, 400].")
        if len(self.values) != len(self.rounds):
            raise KeyProblem("values", f"must have {len(self.rounds)} entries, one for each of the rounds.")
        return self

    def at(self, round_number: int) -> float:
        return round(float(np.interp(round_number, self.rounds, self.values)), SCHEDULE_DIGITS)


def _level(value: Any) -> float | Spread | Beta:
    if not isinstance(value, dict):
        return as_probability(value)
    return Beta.model_validate(value) if "beta" in value else Spread.model_validate(value)


def _stake(value: Any) -> float | list[float] | Zipf:
    if isinstance(value, dict):
        return Zipf.model_validate(value)
    return as_amounts(value) if isinstance(value, list) else as_amount(value)


def _strength(value: Any) -> float | Schedule:
    return Schedule.model_validate(value) if isinstance(value, dict) else as_probability(value)


Level = Annotated[
    float | Spread | Beta, PlainValidator(_level, json_schema_input_type=Probability | Spread | Beta), AS_IT_IS
]
Stake = Annotated[
    float | list[float] | Zipf, PlainValidator(_stake, json_schema_input_type=Amount | list[Amount] | Zipf), AS_IT_IS
]
Strength = Annotated[
    float | Schedule, PlainValidator(_strength, json_schema_input_type=Probability | Schedule), AS_IT_IS
]
Transition = Annotated[Matrix, BeforeValidator(transition_matrix, json_schema_input_type=str | Matrix)]


def lists_matrices(value: Any) -> bool:
    """Whether it is a list of matrices, each as rows or as a path, and not the rows of one."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, str) or (isinstance(first, list) and any(isinstance(row, list) for row in first))


Levels = Annotated[float | Spread | list[float | Spread], one_or_list(Level), AS_IT_IS]
Transitions = Annotated[Matrix | list[Matrix], one_or_list(Transition, lists_matrices), AS_IT_IS]


def perception(key: str, value: Any, classes: int, count: int) -> np.ndarray:
    """The matrices that a gamma, accuracy or matrix stands for: one for all, or one each when spread."""
    if key.endswith("matrix"):
        return np.array([value])
    levels = (value.levels(count) if isinstance(value, Spread | Beta) else np.array([value]))[:, None, None]
    right = np.eye(classes)
    if key.endswith("gamma"):
        return levels * right + (1 - levels) / classes
    return levels * right + (1 - levels) / (classes - 1) * (1 - right)


def stakes(value: float | list[float] | Zipf | None, count: int) -> np.ndarray:
    """Each member's stake. Equal ones take no memory, as the theory takes groups of 10^9."""
    if isinstance(value, Zipf):
        return np.arange(1.0, count + 1) ** -value.zipf
    return np.broadcast_to(np.array(1.0 if value is None else value, float), (count,))


def held_once(stakes: np.ndarray) -> np.ndarray:
    """Those stakes, or just the first where they are one number in memory, so that 10^9 of them are never read."""
    return stakes if stakes.strides[0] else stakes[:1]
