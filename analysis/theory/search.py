"""The search for the count of voters from which on an error stays at or under a target.

Errors need not fall steadily. So the search closes in on a failing count that is followed by a passing one, tries the
later counts that are suspected of failing, and starts again from any that does. An estimate gives three such counts:
by its value, and by each end of its interval.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from analysis.statistics import Interval
from analysis.wording import listed

from .answer import Answer

Suspects = Callable[[int, bool], list[int]]  # from a passing count, and whether its error is exact

VALUE, LOW, HIGH = range(3)  # the places in an `Interval`
SLACK = 1e-10  # relative: an error that equals the target but for rounding meets it

# For costly errors:
MOST_ESTIMATES, MOST_EVALUATIONS = 24, 200  # the second includes the exact errors, which are quicker
RESOLUTION = 0.025  # the relative gap between a failing and a passing estimate at which the search ends
GROWTH = 4  # the most by which one step multiplies the count
SLOPE_BASE = 1.3  # the least ratio of two counts whose errors are extrapolated, lest noise set the slope
FLAT = 16  # an error that has not halved over so many times the count is taken to have levelled off

# For predicted errors:
DISAGREEMENT = 2.5  # the factor within which a prediction is meant to hold
MOST_PREDICTED = 10**6  # voters
LATER = (1.25, 2, 8)  # multiples of a passing count, at which the error must not have risen again
FAR = 0.1  # of the count: a correction that moves it further is sampled again, ...
MOST_CORRECTIONS = 3  # ... up to so many times in all
DRIFT = 0.05  # by which the ratio of the true to the predicted error may differ between nearby counts


class Undecided(Exception):
    """The search has no answer. The message says why."""


@dataclass(frozen=True)
class Need:
    """The voters that one quantity asks for.

    Attributes:
        voters: None if there is no such count; `method` then says why.
        estimated: whether the count rests on sampling, or on a check of rounding that was cut short.
        low, high: the range of an estimated count; `high` is None where no end is known.
    """

    voters: int | None
    method: str
    estimated: bool = False
    low: int | None = None
    high: int | None = None


@dataclass
class Search:
    """Doubles the count until one passes, and then bisects.

    Attributes:
        most: the largest count to try.
        suspects: the counts above a passing one that may fail again, in the order in which to try them.
        period: with which rounding repeats. The bisection moves by whole periods, and then count by count from
            above, as a pass is usually cheaper to show than a failure.
        seen: the logarithms of the error at each count tried.
    """

    error_at: Callable[[int], Answer]
    target: float
    most: int
    suspects: Suspects = lambda passed, is_exact: []
    period: int = 1
    seen: dict[int, Interval] = field(default_factory=dict, init=False)

    def count(self, first_guess: int) -> int | None:
        """The count by the errors' values, or None if `most` still fails. A good guess saves work."""
        counts = [min(first_guess, self.most)]
        while counts:
            for count in counts:
                if not self.surely_passes(count):
                    break
            counts = self._next_counts()
        return self.bracket(VALUE)[1]

    def surely_passes(self, count: int) -> bool:
        """Works out the error at that count, and keeps it."""
        answer = self.error_at(count)
        if answer.log is None:
            raise Undecided(answer.method)
        logs = answer.logs
        if answer.log == -math.inf and logs.high > self._log_target:
            reason = f"no error was seen, which shows only that it is under {answer.high:.2g}"
            raise Undecided(f"too rare to estimate: {reason}")
        self.seen[count] = logs
        return bool(logs.high <= self._log_target)

    def bracket(self, end: int) -> tuple[int, int | None]:
        """The last count that fails by that `end` of its error, or 0, and the next one seen."""
        log_target = self._log_target
        failed = max((count for count, logs in self.seen.items() if logs[end] > log_target), default=0)
        return failed, min((count for count in self.seen if count > failed), default=None)

    @property
    def _log_target(self) -> float:
        return math.log(self.target) + SLACK

    def _next_counts(self) -> list[int]:
        for end in (VALUE, HIGH, LOW):
            failed, passed = self.bracket(end)
            if count := self._closer_count(end, failed, passed):
                return [count]
            if passed and (suspects := self._suspects_to_try(end, passed)):
                return suspects
        return []

    def _closer_count(self, end: int, failed: int, passed: int | None) -> int | None:
        """A count that narrows the bracket, or None if that is done."""
        if passed is None:
            return min(2 * failed, self.most) if failed < self.most else None
        if passed - failed > self.period:
            return failed + max(1, (passed - failed) // self.period // 2) * self.period
        return passed - 1 if passed - failed > 1 else None

    def _suspects_to_try(self, end: int, passed: int) -> list[int]:
        return [count for count in self.suspects(passed, self._is_exact(passed)) if count not in self.seen]

    def _is_exact(self, *counts: int) -> bool:
        return all(self.seen[count].low == self.seen[count].high for count in counts if count)


@dataclass
class CostlySearch(Search):
    """Needs few errors, as it interpolates: an error's logarithm is about linear in the count.

    Attributes:
        in_full: whether the suspects are all that may fail, and errors without an interval are exact. Such errors
            are followed to the very count, and estimates ten times as closely as otherwise.
        may_level_off: whether to give up on an error that has stopped falling.
        unknown: the counts whose errors could not be found.
    """

    in_full: bool = False
    may_level_off: bool = False
    unknown: set[int] = field(default_factory=set, init=False)

    def need(self, first_guess: int) -> Need:
        """The count is one that was seen to pass, as rounding can fail one between two others.

        The range runs from past the last count seen to fail surely, to the first from which on all that were seen or
        suspected surely pass.
        """
        try:
            passed = self.count(first_guess)
        except Undecided as reason:
            return Need(None, str(reason))
        failed = self.bracket(VALUE)[0]
        if passed is None:
            return Need(None, f"still above the target at {failed:,} voters, where the search ends")
        low, high = self.bracket(LOW)[0] + 1, self.bracket(HIGH)[1]
        unseen = super()._suspects_to_try(VALUE, passed)
        if high and unseen:
            beyond = min((count for count in self.seen if count > max(unseen)), default=max(unseen) + 1)
            high = max(high, beyond) if beyond <= self.most else None
        if low == high and self._is_exact(failed, passed):
            return Need(passed, "enumerated", False, low, high)
        return Need(passed, f"estimated from the errors at {len(self.seen)} counts", True, low, high)

    def surely_passes(self, count: int) -> bool:
        """Once some count has passed, an error that cannot be found only widens the range."""
        try:
            return super().surely_passes(count)
        except Undecided:
            if self.bracket(VALUE)[1] is None:
                raise
            self.unknown.add(count)
            return False

    def _next_counts(self) -> list[int]:
        """One at a time, for as long as they are affordable."""
        if self.may_level_off:
            self._check_falling()
        estimates = len(self.unknown) + sum(not self._is_exact(count) for count in self.seen)
        if estimates >= MOST_ESTIMATES or len(self.seen) >= MOST_EVALUATIONS:
            return []
        return [count for count in super()._next_counts()[:1] if count not in self.unknown]

    def _closer_count(self, end: int, failed: int, passed: int | None) -> int | None:
        guess = self._crossing(end)
        if passed is None:
            if failed >= self.most or (end != VALUE and failed >= GROWTH * self._crossing(VALUE)):
                return None
            aim = max(guess, failed) * (1 + RESOLUTION / 2)
            return math.ceil(min(aim, GROWTH * failed, self.most))
        resolution = RESOLUTION / 10 if self.in_full else RESOLUTION
        if self._is_exact(failed, passed):
            resolution = 0
        coarseness = 1 if end == VALUE else 4  # the range need not be known as well as the count
        if passed - failed <= max(1, resolution * passed * coarseness):
            return None
        # Just past the guess, towards the far end, so that the bracket closes from both sides.
        aim = guess * (1 + math.copysign(resolution / 3, (failed + passed) / 2 - guess))
        least_step = max(1, (passed - failed) // 8)  # so that a poor guess still makes headway
        return min(max(round(aim), failed + least_step), passed - least_step)

    def _crossing(self, end: int) -> float:
        """Where the line through the bracket meets the target; without a pass, that through two late failures."""
        first, second = self.bracket(end)
        if second is None:
            second = first
            first = max((count for count in self.seen if count <= second / SLOPE_BASE), default=0)
        before, after = (float(self.seen[count][end]) if count else 0.0 for count in (first, second))
        if math.isinf(after):
            return (first + second) / 2
        return first + (second - first) * (before - self._log_target) / (before - after) if before > after else math.inf

    def _suspects_to_try(self, end: int, passed: int) -> list[int]:
        if end != VALUE:
            return []
        return [count for count in super()._suspects_to_try(end, passed) if count not in self.unknown]

    def _is_exact(self, *counts: int) -> bool:
        return self.in_full and super()._is_exact(*counts)

    def _check_falling(self) -> None:
        count, passed = self.bracket(VALUE)
        earlier = max((other for other in self.seen if other * FLAT <= count), default=None)
        if earlier and not passed and self.seen[count].value > self.seen[earlier].value - math.log(2):
            before, now = (math.exp(self.seen[each].value) for each in (earlier, count))
            raise Undecided(f"the error levels off: {before:.2g} with {earlier:,} voters, and {now:.2g} with {count:,}")


class GuidedSearch:
    """Searches on the predicted error, which is cheap, and scales that by its ratio to a sampled one.

    Args:
        most_sampled: the largest count at which to sample.
        nearby: how many counts after a passing one may fail again, by parity or the rounding of groups.
    """

    def __init__(self, predicted: Callable[[int], Answer], target: float, most_sampled: int, nearby: int) -> None:
        self.predicted, self.target, self.most_sampled, self.nearby = cache(predicted), target, most_sampled, nearby

    def need(self, sampled_at: Callable[[int], Answer], first_guess: int) -> Need:
        """Raises `Undecided` where there is no prediction to go by, or sampling does not bear it out."""
        count, widest = self._count(0, first_guess), math.log(DISAGREEMENT)
        if count > self.most_sampled:
            method = f"only predicted, and not confirmed, as over {self.most_sampled:,} voters are not simulated"
            return Need(count, method, True, self._count(-widest, count), self._count(widest, count))
        tried: list[int] = []
        while len(tried) < MOST_CORRECTIONS:
            tried.append(count := min(count, self.most_sampled))
            ratio, low, high = (end - self.predicted(count).logs.value for end in sampled_at(count).logs)
            if not abs(ratio) <= widest:
                break
            count = self._count(ratio, count)
            if abs(count - tried[-1]) <= FAR * count:
                most = self._count(high + DRIFT, count) if high <= widest else None
                method = f"predicted, and corrected by simulating {listed([f'{each:,}' for each in tried])} voters"
                return Need(count, method, True, self._count(low - DRIFT, count), most)
        raise Undecided(f"simulating {tried[-1]:,} voters did not confirm the prediction")

    def _count(self, log_ratio: float, guess: int) -> int:
        """If the true error is so many times the predicted one. A count without a prediction is taken to fail."""
        target = self.target / math.exp(log_ratio)

        def error_at(count: int) -> Answer:
            answer = self.predicted(count)
            return Answer.from_value(1, answer.method) if answer.log is None else answer

        def failing_again(passed: int, _is_exact: bool) -> list[int]:
            near = range(passed + self.nearby, passed, -1)
            later = [min(round(passed * factor), MOST_PREDICTED) for factor in reversed(LATER)]
            risen = [count for count in later if self.predicted(count).interval.value > target]
            return risen or [count for count in near if error_at(count).interval.value > target]

        count = None
        with suppress(Undecided):  # that the error levels off is for sampling to say
            search = CostlySearch(error_at, target, MOST_PREDICTED, failing_again, in_full=True, may_level_off=True)
            count = search.count(guess)
        if count is None or count == 1 or self.predicted(count - 1).log is None:
            raise Undecided("the prediction gives no count")
        return count
