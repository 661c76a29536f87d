"""Sizes whose errors are costly to find: that of a committee, and any count whose error can only be estimated."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from .answer import Answer
from .procedure import NOT_INDEPENDENT, Procedure, drawn_crowd, outcomes
from .quantities import Analysis, Parts, Result, results
from .screening import RoughError, Screen
from .search import HIGH, LOW, SLACK, VALUE, Undecided
from .sizing import SIZED, Need, Sizing, obstacles

Suspects = Callable[[int, bool], list[int]]  # from a passing count, and whether its error is exact

BOUNDS_BY_LOT = ("chernoff", "hoeffding")
FIRST_COUNT = 10
MOST_ESTIMATES, MOST_EVALUATIONS = 24, 200  # the second includes the exact errors, which are quicker
RESOLUTION = 0.025  # the relative gap between a failing and a passing estimate at which the search ends
GROWTH = 4  # the most by which one step multiplies the count
FLAT = 16  # an error that has not halved over so many times the count is taken to have levelled off


def committee_needed(parts: Parts, procedure: Procedure, error: float) -> Sizing:
    """The smallest committee from which on plurality's error, up to the whole pool, stays at or under `error`."""
    pool, analysis, rough = parts[0][1].voters, Analysis(parts), RoughError(parts, procedure)
    bounded = not procedure.colluding and not procedure.odds

    @cache
    def result(name: str, size: int) -> Result:
        if name == "exact":
            return outcomes(parts, replace(procedure, committee=size))[name]
        return results([(share, drawn_crowd(crowd, size)) for share, crowd in parts], [name])[name]

    def judged(name: str, worst_class: bool, size: int) -> Answer:
        found = result(name, size)
        return found.worst(analysis.possible_truths) if worst_class else found.overall

    def need(name: str, worst_class: bool) -> Need:
        def passes(size: int) -> bool:
            return _logs(judged(name, worst_class, size), error)[HIGH] <= math.log(error) + SLACK

        if name != "exact" and not (bounded and name in BOUNDS_BY_LOT):
            return Need(None, NOT_INDEPENDENT)
        try:
            if not passes(pool):
                whole = judged(name, worst_class, pool).value
                raise Undecided(f"impossible: it is {whole:.3g} with the whole pool of {pool:,}")
        except Undecided as reason:
            return Need(None, str(reason))
        if name != "exact":  # these bounds only fall
            return Need(1 + bisect_left(range(1, pool), True, key=passes), "from the bound")
        screen = Screen(partial(rough.log, worst_class=worst_class), error, pool)
        return estimated_need(
            partial(judged, name, worst_class), error, FIRST_COUNT, pool, screen.suspects, in_full=True
        )

    overall, worst = ({name: need(name, worst_class) for name in SIZED} for worst_class in (False, True))
    floor, worst_floor = (
        None if needs["exact"].voters else judged("exact", needs is worst, pool).value for needs in (overall, worst)
    )
    return Sizing(overall, worst, floor, worst_floor, list(obstacles(analysis)) if bounded else [])


def estimated_need(
    error_at: Callable[[int], Answer],
    error: float,
    start: int,
    most: int,
    suspects: Suspects,
    may_level_off: bool = False,
    in_full: bool = False,
) -> Need:
    """The count from which on an error meets the target, from few evaluations: its logarithm is about linear.

    The count is one that was seen to pass, as rounding can fail one between two others. The range runs from past
    the last count seen to fail surely, to the first from which on all that were seen or suspected surely pass.

    Args:
        start, most: the first count to try, and the largest.
        suspects: the counts above a passing one that may fail again. One that does starts the search anew.
        may_level_off: whether to give up on an error that has stopped falling.
        in_full: whether the suspects are all that may fail, and errors without an interval are exact. Such errors
            are followed to the very count, and estimates ten times as closely as otherwise.
    """
    curve = _Curve(math.log(error), suspects, in_full)
    count: int | None = min(start, most)
    while count and count not in curve.unknown and curve.is_affordable:
        try:
            curve.seen[count] = _logs(error_at(count), error)
            if may_level_off:
                curve.check_falling()
        except Undecided as reason:
            if not curve.bracket(VALUE)[1]:
                return Need(None, str(reason))
            curve.unknown.add(count)
        count = curve.next_count(most)
    failed, passed = curve.bracket(VALUE)
    if passed is None:
        return Need(None, f"still above the target at {failed:,} voters, where the search ends")
    low, high = curve.bracket(LOW)[0] + 1, curve.bracket(HIGH)[1]
    if high and (unseen := curve.unseen_suspects(passed)):
        beyond = min((count for count in curve.seen if count > max(unseen)), default=max(unseen) + 1)
        high = max(high, beyond) if beyond <= most else None
    if low == high and curve.is_exact(failed, passed):
        return Need(passed, "enumerated", False, low, high)
    return Need(passed, f"estimated from the errors at {len(curve.seen)} counts", True, low, high)


class _Curve:
    """The logarithms (low, value, high) of the error at the counts seen so far, and those where it is `unknown`."""

    def __init__(self, target: float, suspects: Suspects, in_full: bool) -> None:
        self.target, self.suspects, self.in_full = target + SLACK, suspects, in_full
        self.resolution = RESOLUTION / 10 if in_full else RESOLUTION
        self.unknown: set[int] = set()
        self.seen: dict[int, tuple[float, float, float]] = {}

    @property
    def is_affordable(self) -> bool:
        estimates = len(self.unknown) + sum(not self.is_exact(count) for count in self.seen)
        return estimates < MOST_ESTIMATES and len(self.seen) < MOST_EVALUATIONS

    def is_exact(self, *counts: int) -> bool:
        return self.in_full and all(self.seen[count][LOW] == self.seen[count][HIGH] for count in counts if count)

    def unseen_suspects(self, passed: int) -> list[int]:
        return [count for count in self.suspects(passed, self.is_exact(passed)) if count not in self.seen]

    def bracket(self, end: int) -> tuple[int, int | None]:
        """The last count that fails, or 0, and the next one seen."""
        failed = max((count for count, logs in self.seen.items() if logs[end] > self.target), default=0)
        return failed, min((count for count in self.seen if count > failed), default=None)

    def crossing(self, end: int) -> float:
        """Where the line through the bracket meets the target; without a pass, that through the last two counts."""
        first, second = self.bracket(end)
        if second is None:
            first, second = max((count for count in self.seen if count <= first / 1.3), default=0), first
        before, after = (self.seen[count][end] if count else 0.0 for count in (first, second))
        if math.isinf(after):
            return (first + second) / 2
        return first + (second - first) * (before - self.target) / (before - after) if before > after else math.inf

    def next_count(self, most: int) -> int | None:
        for end in (VALUE, HIGH, LOW):
            failed, passed = self.bracket(end)
            guess = self.crossing(end)
            resolution = 0 if passed and self.is_exact(failed, passed) else self.resolution
            if passed is None:
                if failed < most and (end == VALUE or failed < GROWTH * self.crossing(VALUE)):
                    return min(math.ceil(min(max(guess, failed) * (1 + RESOLUTION / 2), GROWTH * failed)), most)
            elif passed - failed > max(1, resolution * passed * (1 if end == VALUE else 4)):
                # Just past the guess, towards the far end, so that the bracket closes from both sides.
                aim = guess * (1 + math.copysign(resolution / 3, (failed + passed) / 2 - guess))
                room = max(1, (passed - failed) // 8)
                return min(max(round(aim), failed + room), passed - room)
            elif end == VALUE and (left := [n for n in self.unseen_suspects(passed) if n not in self.unknown]):
                return left[0]
        return None

    def check_falling(self) -> None:
        count, passed = self.bracket(VALUE)
        earlier = max((other for other in self.seen if other * FLAT <= count), default=None)
        if earlier and not passed and self.seen[count][VALUE] > self.seen[earlier][VALUE] - math.log(2):
            before, now = (math.exp(self.seen[each][VALUE]) for each in (earlier, count))
            raise Undecided(f"the error levels off: {before:.2g} with {earlier:,} voters, and {now:.2g} with {count:,}")


def _logs(answer: Answer, error: float) -> tuple[float, float, float]:
    if answer.log is None:
        raise Undecided(answer.method)
    low, high = answer.log_interval or (answer.log, answer.log)
    if answer.value == 0 and high > math.log(error):
        raise Undecided(f"too rare to estimate: no error was seen, which shows only that it is under {answer.high:.2g}")
    return low, answer.log, high
