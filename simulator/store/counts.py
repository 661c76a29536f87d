"""What a simulation leaves behind: numbers that add or join, so that the work can be split anywhere."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

import numpy as np

ENGINE_VERSION = 3  # raise it with any change to a vote or a decision, and tell rules/history.py which rules it touches
COUNTS_VERSION = 3  # raise it with any other change to what is stored here, so that it is not reused
SHARE_UNIT = 2.0**32


@dataclass(frozen=True)
class Counts:
    """Counts over a run of replications. Axis 0 is the rule; a window is all rounds (0) or the final ones (1).

    Attributes:
        errors: (rules, windows, replications), the tasks not decided rightly.
        undecided: Likewise, those of them that were not decided at all.
        spells: (rules, 3, replications). Of the excess of wrong over right decisions, kept from falling below
            0: the last round at 0 with the classes counted equally, the peak, and the round of the peak.
        round_moments: (rules, recorded rounds, 2), Σe and Σe² of a replication's errors e in the round.
        class_moments: (rules, windows, classes, 5), Σe, Σn, Σe², Σen and Σn², n being tasks of the class.
        weight_moments: (rules, recorded rounds, groups + 1, 2), Σd and Σd² in 1/SHARE_UNIT. d is a group's share
            of the weight, or last the smallest margin, less what it would be under equal weights.
        locked: (rules, replications), whether each ended locked in.
        mostly_right: Likewise, whether the mean of its final errors in the classes that came up is under 1/2.
        asked: (rules,), the votes asked for.
    """

    added: ClassVar[tuple[str, ...]] = ("round_moments", "class_moments", "weight_moments", "asked")

    errors: np.ndarray
    undecided: np.ndarray
    spells: np.ndarray
    round_moments: np.ndarray
    class_moments: np.ndarray
    weight_moments: np.ndarray
    locked: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    mostly_right: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    asked: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))


@dataclass(frozen=True)
class Masses:
    """One rule's probabilities by rare-event sampling. The last axis is the ensembles: each is an estimate of its own.

    They are NaN where a plug-in's state turned out not to bear copying.

    Attributes:
        round_errors: (recorded rounds, ensembles).
        class_errors: (windows, classes, ensembles), that a task is of the class and not decided rightly.
        undecided: (windows, ensembles).
        locked: (recorded rounds, ensembles), of having locked in by that round.
        saw_state: (ensembles,), whether the rule's weights showed its state, so that walkers could be told apart.
    """

    added: ClassVar[tuple[str, ...]] = ()

    round_errors: np.ndarray
    class_errors: np.ndarray
    undecided: np.ndarray
    locked: np.ndarray
    saw_state: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))


@dataclass(frozen=True)
class Winners:
    """What a search for the strongest attack found: one text, the JSON of the attack under each threat."""

    added: ClassVar[tuple[str, ...]] = ()

    attacks: np.ndarray


Part = TypeVar("Part", Counts, Masses, Winners)


def join(parts: Iterable[Part]) -> Part:
    """Consecutive runs of replications or ensembles, as if they had been one."""
    rows: dict[str, list[np.ndarray]] = {}
    sums: dict[str, np.ndarray] = {}
    for part in parts:
        for name, numbers in vars(part).items():
            if name in part.added:
                sums[name] = sums.get(name, 0) + numbers
            else:
                rows.setdefault(name, []).append(numbers)
    return type(part)(**{name: np.concatenate(pieces, axis=-1) for name, pieces in rows.items()}, **sums)
