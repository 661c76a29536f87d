"""The fewest voters, or the smallest committee, from which on the error of plurality stays at or under a target."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from analysis.population import Crowd, Panel

from . import bounds
from .answer import Answer
from .class_vote import class_margins
from .panel_errors import PanelErrors
from .procedure import NOT_INDEPENDENT, Procedure, drawn_crowd, outcomes
from .quantities import HOLD_WITH_ABSENCES, NEEDS_ALL_VOTES, UPPER_BOUNDS, Analysis, Parts, Result, limit_error, results
from .rounding import Rounding
from .screening import RoughError, Screen
from .search import HIGH, LOW, SLACK, CostlySearch, Need, Search, Undecided

SIZED = ("exact", *UPPER_BOUNDS)
SIZED_ABOVE_A_FLOOR = ("exact", "theorem1", "theorem4", "strong_majority")  # the rest need δ > 0
SIZED_BY_LOT = ("chernoff", "hoeffding")  # the bounds that hold for a committee
FIRST_GUESS = 10  # of a costly search
# The counts after a passing one that are checked one by one. The longest is for a panel whose classes are all alike.
LONGEST_WINDOW, USUAL_WINDOW, SHORT_WINDOW = 1500, 200, 8


@dataclass(frozen=True)
class Obstacle:
    """A class that can occur and has δ <= 0 in one `part` of the tasks, its rival, and its limit error there."""

    true_class: int
    rival: int
    delta: float
    floor: float | None
    part: int = 0


@dataclass(frozen=True)
class Sizing:
    """Needs by quantity, and the limit error, both overall and in the worst class that can occur."""

    overall: dict[str, Need]
    worst_class: dict[str, Need]
    floor: float | None
    worst_class_floor: float | None
    obstacles: list[Obstacle]


def voters_needed(
    panel_at: Callable[[int], Crowd],
    error: float,
    *,
    proportions: tuple[ArrayLike, ArrayLike, ArrayLike | None],
) -> Sizing:
    """The fewest voters from which on the exact error, and each upper bound, stays at or under `error`.

    Args:
        panel_at: the panel of M voters, with groups rounded by largest remainder.
        error: the target, above 0 and below 1.
        proportions: (matrices, shares, prior) before rounding. Shares may have any positive sum, and a
            group whose voters differ is given as its mean matrix.
    """
    matrices, shares, prior = proportions
    ideal = Panel(matrices, ideal_counts(shares), prior)
    return voters_needed_in_mixture(lambda voters: [(1.0, panel_at(voters))], error, ideal=[(1.0, ideal)])


def voters_needed_in_mixture(parts_at: Callable[[int], Parts], error: float, *, ideal: Parts) -> Sizing:
    """The same where tasks differ or voters miss tasks. It counts the voters of a crowd, not the votes that they cast.

    Args:
        parts_at: the parts for M voters, as `evaluate_mixture` takes them.
        ideal: the parts with `ideal_counts`, and a group whose voters differ as its mean matrix.
    """
    if not 0 < error < 1:
        raise ValueError(f"error must lie between 0 and 1, not {error}")
    analysis = Analysis(ideal)
    errors, limit = PanelErrors(parts_at, error, analysis), analysis.quantity("limit")
    floors = limit.overall, limit.worst(analysis.possible_truths)
    overall, worst = (
        {name: _Sizer(errors, analysis, name, worst_class, floors[worst_class]).need() for name in SIZED}
        for worst_class in (False, True)
    )
    return Sizing(overall, worst, floors[0].value, floors[1].value, list(_obstacles(analysis)))


def committee_needed(parts: Parts, procedure: Procedure, error: float) -> Sizing:
    """The smallest committee from which on plurality's error, up to the whole pool, stays at or under `error`."""
    pool, analysis, rough = parts[0][1].voters, Analysis(parts), RoughError(parts, procedure)
    by_lot = not procedure.colluding and not procedure.odds

    @cache
    def result(name: str, size: int) -> Result:
        if name == "exact":
            return outcomes(parts, replace(procedure, committee=size))[name]
        return results([(share, drawn_crowd(crowd, size)) for share, crowd in parts], [name])[name]

    def answer(name: str, worst_class: bool, size: int) -> Answer:
        found = result(name, size)
        return found.worst(analysis.possible_truths) if worst_class else found.overall

    def need(name: str, worst_class: bool) -> Need:
        if name != "exact" and not (by_lot and name in SIZED_BY_LOT):
            return Need(None, NOT_INDEPENDENT)
        error_at = partial(answer, name, worst_class)
        search = Search(error_at, error, pool)
        try:
            if not search.surely_passes(pool):
                raise Undecided(f"impossible: it is {error_at(pool).value:.3g} with the whole pool of {pool:,}")
        except Undecided as reason:
            return Need(None, str(reason))
        if name != "exact":  # these bounds only fall
            return Need(search.count(pool), "from the bound")
        screen = Screen(partial(rough.log, worst_class=worst_class), error, pool)
        return CostlySearch(error_at, error, pool, screen.suspects, in_full=True).need(FIRST_GUESS)

    overall, worst = ({name: need(name, worst_class) for name in SIZED} for worst_class in (False, True))
    floor = None if overall["exact"].voters else answer("exact", False, pool).value
    worst_floor = None if worst["exact"].voters else answer("exact", True, pool).value
    return Sizing(overall, worst, floor, worst_floor, list(_obstacles(analysis)) if by_lot else [])


def ideal_counts(shares: ArrayLike) -> np.ndarray:
    """Groups so large that rounding is lost in the last digit of the shares."""
    parts = np.asarray(shares, dtype=float)
    if not (np.isfinite(parts).all() and (parts >= 0).all() and parts.any()):
        raise ValueError("shares must be finite, 0 or more, and not all 0")
    return np.round(parts / parts.sum() * 2.0**60)


def _obstacles(ideal: Analysis) -> Iterator[Obstacle]:
    for part, crowd in enumerate(ideal.crowds):
        closest = class_margins(crowd.panel)
        limits = limit_error(crowd).by_class
        for k in ideal.possible_truths:
            if closest[k].delta_min <= 0:
                yield Obstacle(k, closest[k].rival, closest[k].delta_min, limits[k].value, part)


@dataclass
class _Sizer:
    """Finds the voters that the quantity `name` needs, overall or in the worst class, where it tends to `floor`."""

    errors: PanelErrors
    ideal: Analysis
    name: str
    worst_class: bool
    floor: Answer

    def need(self) -> Need:
        rounding = Rounding(self.ideal, self.name)
        reach = rounding.reach()
        window = int(min(reach, max(USUAL_WINDOW, LONGEST_WINDOW // len(self.ideal.votes))))
        # Errors of mixtures, and with absences, cost more. They get the whole window only if none has to be sampled.
        is_costly = self.name == "exact" and not self.ideal.is_plain
        checked = min(window, SHORT_WINDOW) if is_costly else window
        try:
            self._check_possible()
            need = self._search(rounding, checked)
        except Undecided as reason:
            return Need(None, str(reason))
        if checked < window and not need.estimated:
            with suppress(Undecided):
                need = self._search(rounding, window)
                checked = window
        assert need.voters is not None
        high = need.high or need.voters
        if self.name == "exact" and len(self.ideal.crowds) > 1 and checked < reach:
            reach = min(reach, rounding.reach_in_mixture(high, self.worst_class))
        if checked >= reach:
            return need
        method = f"{need.method}; rounding was checked for only the next {checked:,} counts"
        return Need(need.voters, method, True, need.low or need.voters, None if np.isinf(reach) else high + int(reach))

    def _check_possible(self) -> None:
        floor, target = self.floor.interval, self.errors.target
        if not self.ideal.all_vote and self.name not in ("exact", *HOLD_WITH_ABSENCES):
            raise Undecided(NEEDS_ALL_VOTES)
        if self.floor.value is None:
            raise Undecided(f"the limit error is unknown ({self.floor.method})")
        if floor.low > target * (1 + SLACK):
            raise Undecided(f"impossible: with δ ≤ 0 the error tends to {floor.value:.6g}")
        if floor.high >= target * (1 - SLACK):
            raise Undecided(f"undecided: the error tends to {floor.value:.6g}, which is the target itself")
        if floor.value > 0 and self.name not in SIZED_ABOVE_A_FLOOR:
            raise Undecided(bounds.NOT_POSITIVE.method)

    def _search(self, rounding: Rounding, window: int) -> Need:
        errors = self.errors
        errors.start_search()
        suspects = rounding.suspects(window, errors.most, may_rise=self.floor.value != 0)
        error_at = partial(errors.at, self.name, self.worst_class)
        search = Search(error_at, errors.target, errors.most, suspects, rounding.period)
        voters = search.count(first_guess=rounding.period)
        if voters is None:
            raise Undecided(f"still above the target near {errors.most:,} voters, where the search ends")
        if self.name != "exact":
            return Need(voters, "from the bound")
        if all(count < voters - 1 for count in errors.sampled):
            return Need(voters, "enumerated")
        return Need(voters, "estimated by sampling", True, search.bracket(LOW)[0] + 1, search.bracket(HIGH)[1])
