"""How a weighted vote learns, as the theory of the feedback loop needs to know it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from .quantities import Parts

FEEDBACK = ("own", "plurality", "none")


class Withheld(Exception):
    """The theory has no number for this loop; the message says why."""


class Stretch(NamedTuple):
    """So many rounds in a row with the same voters. All stretches of a run have the same rows and counts.

    If it `blends`, its voters are those of its first round, and turn by small steps into those of the next stretch.
    """

    rounds: int
    parts: Parts
    blends: bool = False


@dataclass(frozen=True)
class Formula:
    """A weight as a function of the voter's rate r = (loss + smoothing) / (votes + 2 smoothing).

    Attributes:
        weight: from rates to weights, entry by entry. It must not rise with the rate.
        normaliser: if given, `weight` gets each rate divided by the "sum" or the "max" of all voters' rates.
        max_ratio: if given, each weight is raised to the largest over this.
    """

    weight: Callable[[np.ndarray], np.ndarray]
    normaliser: Literal["sum", "max"] | None = None
    smoothing: float = 1.0
    max_ratio: float | None = None


@dataclass(frozen=True)
class Learning:
    """What a rule learns from, and how often. Its weights start equal.

    Attributes:
        gold: the share of tasks on which the reference is the truth.
        feedback: the reference on the other tasks: the rule's "own" decision, that of "plurality", or "none".
        decay: the part of its records that each round keeps.
        tasks: in a round.
        revises: whether it learns from a round's decisions on trial and decides again, until nothing moves.
    """

    gold: float = 0.0
    feedback: str = "own"
    decay: float = 1.0
    tasks: int = 1
    revises: bool = False

    def __post_init__(self) -> None:
        for name in ("gold", "decay"):
            if not 0 <= getattr(self, name) <= 1:
                raise ValueError(f"{name} must be from 0 to 1, not {getattr(self, name)!r}")
        if self.feedback not in FEEDBACK:
            raise ValueError(f"feedback must be one of {', '.join(FEEDBACK)}, not {self.feedback!r}")
        if self.tasks < 1:
            raise ValueError(f"tasks must be at least 1, not {self.tasks!r}")
