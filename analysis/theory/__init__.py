"""What voting comes to, without simulating it: margins, limits, exact errors, bounds, sizes and stable states."""

from analysis.population import Crowd, Panel

from .answer import Answer
from .best_weights import best_exponent
from .class_vote import ClassMargin, class_margins, margins
from .first_error import first_error_bound
from .learning import Formula, Learning, Stretch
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
from .tipping import UrnFunction, urn_function
from .urn import LoopPrediction, predict_loop

__all__ = [
    "QUANTITIES",
    "SIZED",
    "UPPER_BOUNDS",
    "Answer",
    "ClassMargin",
    "Crowd",
    "Evaluation",
    "Formula",
    "Learning",
    "LoopPrediction",
    "Need",
    "Obstacle",
    "Panel",
    "Parts",
    "Procedure",
    "Result",
    "Sizing",
    "StableState",
    "StableStates",
    "Stretch",
    "UrnFunction",
    "best_exponent",
    "class_margins",
    "evaluate",
    "evaluate_mixture",
    "exact_error",
    "first_error_bound",
    "limit_error",
    "margins",
    "mixed_error",
    "outcomes",
    "predict_loop",
    "quantity",
    "stable_states",
    "urn_function",
    "voters_needed",
]
