"""What voting comes to, without simulating it: margins, limits, exact errors, bounds, sizes and stable states."""

from analysis.population import Crowd, Panel

from .answer import Answer
from .class_vote import ClassMargin, class_margins, margins
from .procedure import Procedure, outcomes
from .quantities import (
    QUANTITIES,
    UPPER_BOUNDS,
    Evaluation,
    Parts,
    Result,
    evaluate,
    evaluate_mixture,
    exact_error,
    limit_error,
    mixed_error,
    quantity,
)
from .search import Need
from .sizing import SIZED, Obstacle, Sizing, voters_needed
from .states import StableState, StableStates, stable_states

__all__ = [
    "QUANTITIES",
    "SIZED",
    "UPPER_BOUNDS",
    "Answer",
    "ClassMargin",
    "Crowd",
    "Evaluation",
    "Need",
    "Obstacle",
    "Panel",
    "Parts",
    "Procedure",
    "Result",
    "Sizing",
    "StableState",
    "StableStates",
    "class_margins",
    "evaluate",
    "evaluate_mixture",
    "exact_error",
    "limit_error",
    "margins",
    "mixed_error",
    "outcomes",
    "quantity",
    "stable_states",
    "voters_needed",
]
