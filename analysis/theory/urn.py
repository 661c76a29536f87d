"""The feedback loop as an urn: a learning rule's error in each round, and its lock-in, without simulating.

The paths of a run are gathered into histories of about equal risk, each with its probability and the voters' records.
A risk is the log-odds of a wrong decision.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from analysis.columns import PREDICTED_DECADES
from analysis.population import ABOUT_HALF, CLEARLY_MORE

from .answer import LOG_SMALLEST, Answer, log_complement, log_sum
from .cases import Cases
from .histories import LOG_NEGLIGIBLE, SURELY_WRONG, Histories
from .learning import Formula, Learning, Stretch, Withheld
from .lessons import Branches, kept, lessons_of
from .quantities import Parts, mixed_error
from .records import MOST_LEVELS, Records, Weighed, Weights, as_weights
from .saddlepoint import LOG_IMPOSSIBLE, Contest, by_head

METHOD = "predicted: the loop as an urn"
CHANGING_VOTERS = "needs voters who stay the same through the final rounds"
TOO_COSTLY = "too costly: too many unlike voters and classes for so many rounds"

# Where it holds, as benchmarks/prediction.py measures. Among few effective voters, single ones come to dictate, which
# no row's mean shows. That adds little to an error that is common anyway.
FEWEST_VOTERS, FEWEST_IF_COMMON, COMMON = 10, 5, 0.05
# A rule that revises its decisions is followed in its first pass. Revising could move the error as far as the round's
# lessons move it, but a decision is the more likely to stand, the more its own votes count among those lessons.
MOST_REVISION, MOST_REVISED = math.log(2), 0.01  # of a round's error; and the share of all the decisions so far
TASKS_TO_OVERTURN = 10
# The largest rate is drawn anew for each step, though a low one lasts. After the voters change, that understates a long
# run of errors, so the final error must be at least this part of the highest since then.
LEAST_OF_PEAK = 0.01
LEAST_LOCK_IN, CLEAR_LOCK_IN = 0.25, 2  # as a part of the final error; and the factor by which near cases may change it
LOG_NONE = LOG_IMPOSSIBLE / 100  # far under any error that can happen, even after a step away from an impossible one
FEW_CLASSES, MISFIT, MISFIT_OF_EXPONENT = 10, 0.1, 0.005  # with more, ln of the first error may be off by one of these
LOST = 2.0  # a risk: seven decisions in eight are wrong
NEARLY = 0.2  # of the error at which a state counts as locked in

PACE, MEMORY_PACE = 3, 8  # a step takes this part of the rounds since the voters changed, or of the rule's memory
LEAP, LEAP_OF_EXPONENT = math.log(2), 0.1  # of ln of the error, over a step
LOG_MARGIN = math.log(30)  # by which the final error may be under what was expected, before all is done again
LARGEST_RISK = 30.0
# Costs are counted from array sizes, so that no result depends on a clock.
MOST_STEPS, LARGEST_CONTEST, BUDGET = 3000, 1.5e7, 1.5e8
MOST_TASKS, COST_OF_A_COUNT = 10**6, 50  # in a step, whose cost grows with their square root
MOST_FINAL_ROUNDS = 20_000  # that stand for all


@dataclass(frozen=True)
class LoopPrediction:
    """Where the theory does not hold, the answers have no value, and their `method` says why.

    Attributes:
        final_error: the mean over the last fifth of the rounds.
        amplification: that over plurality's.
        lock_in: the probability that the run ends locked in.
        rounds, log_errors: the rounds that were worked out, and ln of their errors; NaN where it does not hold.
    """

    final_error: Answer
    amplification: Answer
    lock_in: Answer
    rounds: Sequence[int] = ()
    log_errors: Sequence[float] = ()

    @classmethod
    def withheld(cls, reason: str) -> "LoopPrediction":
        return cls(Answer(reason), Answer(reason), Answer(reason))

    def errors_in(self, rounds: ArrayLike) -> np.ndarray:
        """In any rounds, counted from 1."""
        if not self.rounds:
            return np.full(np.shape(rounds), np.nan)
        return np.exp(np.interp(np.asarray(rounds, float), self.rounds, self.log_errors))


def predict_loop(
    stretches: Sequence[Stretch], formula: Formula | Weights, learning: Learning | None = None
) -> LoopPrediction:
    """Deterministic, and bounded in time and memory. Its cost does not grow with the voters, who must all vote."""
    weights, learning = as_weights(formula), learning or Learning()
    try:
        found = _Urn(stretches, weights, learning, PACE).predict()
        if not isinstance(formula, Formula) and _leaps(found):  # a plug-in may change its ways at any round
            found = _Urn(stretches, weights, learning, math.inf).predict()
    except Withheld as reason:
        return LoopPrediction.withheld(str(reason))
    return found


def _leaps(found: LoopPrediction) -> bool:
    """Whether the error changes too much over a step of several rounds to tell when it does."""
    change, size = np.abs(np.diff(found.log_errors)), np.abs(found.log_errors[1:])
    return bool(((np.diff(found.rounds) > 1) & (change > np.maximum(LEAP, LEAP_OF_EXPONENT * size))).any())


class _Step(NamedTuple):
    """So many `rounds` that are played with the weights of the first, after those that are `done`."""

    done: int
    rounds: int
    cases: Cases


class _Urn:
    def __init__(self, stretches: Sequence[Stretch], weights: Weights, learning: Learning, pace: float) -> None:
        self.stretches, self.weights, self.learning = [each for each in stretches if each.rounds], weights, learning
        self.rounds, self.spent = sum(stretch.rounds for stretch in stretches), 0.0
        self.heeds_largest = False
        if not self.rounds:
            raise ValueError("there must be at least one round")
        if len(stretches) > MOST_STEPS:
            raise Withheld("too costly: the voters change too often")
        distinct = {id(stretch.parts): stretch.parts for stretch in self.stretches}
        cases = {key: Cases.of(parts) for key, parts in distinct.items()}
        self.cases = [cases[id(stretch.parts)] for stretch in self.stretches]
        if any(not np.array_equal(each.counts, self.cases[0].counts) for each in cases.values()):
            raise ValueError("all stretches must have the same counts")
        _check_voters(self.cases[0].counts.sum(), 0)
        self.steps = list(self._steps(pace))
        if sum(_cost(step.cases) * len(step.cases.shares) for step in self.steps) > BUDGET:  # a history for each case
            raise Withheld(TOO_COSTLY)
        for each in {id(stretch.parts): stretch.parts for stretch in (stretches[0], stretches[-1])}.values():
            _check_classes(each)
        first = self.rounds * 4 // 5 + 1
        self.final_rounds = np.linspace(first, self.rounds, min(self.rounds + 1 - first, MOST_FINAL_ROUNDS))

    def _steps(self, pace: float) -> Iterator[_Step]:
        """Errors feed on each other most just after a change, so steps start short. A stretch ends on one round."""
        done, steps, decay = 0, 0, self.learning.decay
        longest = min(math.inf if decay == 1 else 1 / (1 - decay) / MEMORY_PACE, MOST_TASKS / self.learning.tasks)
        for stretch, cases in zip(self.stretches, self.cases, strict=True):
            start, end = done, done + stretch.rounds
            while done < end:
                wanted = min(done / pace, end - done) if stretch.blends else min((done - start) / pace, end - done - 1)
                rounds, steps = max(1, int(min(wanted, longest))), steps + 1
                if steps > MOST_STEPS or self.learning.tasks > MOST_TASKS:
                    raise Withheld("too costly: too many tasks, or too many rounds for so short a memory")
                yield _Step(done, rounds, cases)
                done += rounds

    def log_taught_error(self) -> float:
        """Roughly the least of the run, were the rule told every truth: a first guess at what is negligible."""
        learning, mean, variance = self.learning, 0.0, 0.0
        for stretch, cases in zip(self.stretches, self.cases, strict=True):
            miss, (votes, squares) = cases.miss_rates, kept(learning.decay, stretch.rounds)
            mean = mean * learning.decay**stretch.rounds + votes * miss
            variance = variance * learning.decay ** (2 * stretch.rounds) + squares * miss * (1 - miss)
        tasks = learning.tasks * (learning.gold if learning.feedback == "none" else 1)
        moments = tasks * np.hstack([mean, variance, 0 * miss, kept(learning.decay, self.rounds)])
        taught = Histories.single(Records.from_moments(cases.counts, moments[:, None]))
        return min(self._contest(cases, taught, 0)[1].log_error[0] for cases in set(self.cases[-2:]))

    def predict(self) -> LoopPrediction:
        found, lower = self.follow(self.log_taught_error(), may_rise=len(self.stretches) == 1)
        return found if lower is None else self.follow(lower, may_rise=False)[0]

    def follow(self, expected: float, may_rise: bool) -> tuple[LoopPrediction, float | None]:
        """Drops what is negligible beside the `expected` error, and gives a lower one if that was too high.

        If it `may_rise`, the error is taken to stay at least the probability of being surely wrong by now.
        """
        floor, errors, revised, levels = expected + LOG_NEGLIGIBLE, [], [], []
        now, contest = self._contest(self.cases[0], Histories.single(Records.empty(self.cases[0].counts)), floor)
        for step, following in zip(self.steps, [*self.steps[1:], self.steps[-1]], strict=True):
            errors.append(log_sum(now.logs + contest.log_error))
            _check_voters(_effective_voters(now, contest), errors[-1])
            lost = np.logaddexp.reduce(now.logs[now.risks > SURELY_WRONG]) if may_rise else -math.inf
            levels.append(min(max(expected, lost), errors[-1]))
            floor = levels[-1] + LOG_NEGLIGIBLE
            after = self._after(step, now, contest, floor)
            if following.cases is step.cases or self.learning.revises:
                now, contest = self._contest(step.cases, after, floor)
                revised.append(log_sum(now.logs + contest.log_error))
            if following.cases is not step.cases:
                now, contest = self._contest(following.cases, after._replace(risks=0 * after.risks), floor)
        dropped_too_much = (np.maximum.accumulate(levels)[:-1] > np.add(errors[1:], LOG_MARGIN)).any()
        lower = min(errors) if dropped_too_much else None
        if self.learning.revises:
            errors = np.where(self._revision_matters(np.array(errors), np.array(revised)), np.nan, errors).tolist()
        return self._prediction(errors, contest, now.logs), lower

    def _contest(self, cases: Cases, now: Histories, floor: float) -> tuple[Histories, Contest]:
        """The histories with their risks, and the next task in each. The weights may split them further."""
        found = Weighed.whole(now.records, np.ones_like(now.records.losses))
        if now.records.votes.any():
            least = np.where(now.risks > SURELY_WRONG, 0, -now.room_above(floor))
            found = self.weights(now.records, np.minimum(least, 0))
            self.heeds_largest |= len(found.parents) > len(now.logs)
        cost = _cost(cases) * len(found.parents)
        self.spent += cost
        if cost > LARGEST_CONTEST or self.spent > BUDGET:
            raise Withheld(TOO_COSTLY)
        contest = Contest(cases, found.records, found.weights) if now.records.votes.any() else by_head(cases)
        risks = contest.log_error - np.maximum(log_complement(contest.log_error), -LARGEST_RISK)
        logs = now.logs[found.parents] + found.log_shares
        return Histories(found.records, logs, risks, now.counts[found.parents]), contest

    def _after(self, step: _Step, now: Histories, contest: Contest, floor: float) -> Histories:
        learning, done, decay = self.learning, step.done + step.rounds, self.learning.decay**step.rounds
        self.spent += COST_OF_A_COUNT * len(now.logs) * math.sqrt(step.rounds * learning.tasks)
        lessons = lessons_of(contest, learning, step.rounds)
        branches = Branches.of(now.records.faded(decay), *lessons, step.rounds * learning.tasks)
        lasting = learning.decay ** (self.rounds - done) * kept(learning.decay, done)[0]
        will_change = done <= self.rounds - self.stretches[-1].rounds or learning.feedback == "none"
        return now.after(branches, floor, decay, lasting / kept(learning.decay, self.rounds)[0], will_change)

    def _revision_matters(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """For each step, from ln of the error under the weights with which it began and ended."""
        rounds = np.array([step.rounds for step in self.steps])
        part = -math.expm1((1 - self.learning.tasks) / TASKS_TO_OVERTURN)
        changed = np.abs(np.exp(after) - np.exp(before)).cumsum() / rounds.cumsum()
        return (part * np.abs(after - before) / rounds > MOST_REVISION) | (part * changed > MOST_REVISED)

    def _prediction(self, errors: list[float], last: Contest, logs: np.ndarray) -> LoopPrediction:
        rounds = [step.done + 1 for step in self.steps]
        final = self._log_final(rounds, errors)
        if math.isnan(final):
            raise Withheld("needs `iterations = 1` here, as deciding again within a round would change too much")
        final = min(final, 0)
        changed = [error for number, error in zip(rounds, errors, strict=True) if number > self.stretches[0].rounds]
        if self.heeds_largest and final < np.nanmax([-math.inf, *changed]) + math.log(LEAST_OF_PEAK):
            raise Withheld("cannot rule out a lock-in after the voters change, as the weights go by the worst voter")
        late = [step for step in self.steps if step.done + step.rounds >= self.final_rounds[0]]
        plurality = self._log_final(rounds[-len(late) :], [by_head(step.cases).log_error[0] for step in late])
        lock_in = Answer(CHANGING_VOTERS)
        if all(step.cases is last.cases for step in late):
            lock_in = _lock_in(last, logs, final)
        amplification = _answer(final - plurality) if plurality > LOG_NONE else Answer("plurality never errs")
        return LoopPrediction(_answer(final), amplification, lock_in, rounds, errors)

    def _log_final(self, rounds: Sequence[int], errors: Sequence[float]) -> float:
        return log_sum(np.interp(self.final_rounds, rounds, errors), 1 / len(self.final_rounds))


def _answer(log: float) -> Answer:
    if log < LOG_NONE:
        return Answer.from_value(0, METHOD)
    method = METHOD if abs(log) < PREDICTED_DECADES * math.log(10) else f"{METHOD}; only its exponent holds"
    return Answer.from_log(log, method) if log < -LOG_SMALLEST else Answer(f"over 1e308; {METHOD}")


def _cost(cases: Cases) -> float:
    """Of one task in one history: each level of loss against each rival, and each rival against the others."""
    return cases.votes.size * (MOST_LEVELS + 4 * cases.votes.shape[2])


def _effective_voters(now: Histories, contest: Contest) -> float:
    """Their mean over all the errors, or over those of the histories that are not lost, whichever is more.

    Who holds the weight matters little in a history that is lost, and in one that adds little to the error.
    """
    logs = now.logs + contest.log_error
    in_doubt = np.where(now.risks < LOST, logs, -np.inf) if (now.risks < LOST).any() else logs
    return float((softmax([logs, in_doubt], axis=1) @ contest.effective_voters).max())


def _check_classes(parts: Parts) -> None:
    """Among many classes each gets few votes, which are then far from normal. Plurality's exact error shows that."""
    if parts[0][1].classes > FEW_CLASSES:
        exact, found = mixed_error(parts).log, by_head(Cases.of(parts)).log_error[0]
        if exact is None or abs(max(exact, LOG_NONE) - max(found, LOG_NONE)) > max(MISFIT, MISFIT_OF_EXPONENT * -found):
            raise Withheld("needs more votes for each class, as it does not match plurality's exact error here")


def _check_voters(effective: float, log_error: float) -> None:
    voters, fewest = int(round(effective, 6)), FEWEST_IF_COMMON if log_error >= math.log(COMMON) else FEWEST_VOTERS
    if voters < fewest:
        raise Withheld(f"needs the weight to be spread over {fewest} voters or more, and it rests on about {voters}")


def _lock_in(last: Contest, logs: np.ndarray, log_final: float) -> Answer:
    """As a run judges it. A history's paths differ, so there is no number where much lies near the line."""
    errors, plurality = (np.exp(each.log_errors) @ last.cases.even_shares for each in (last, by_head(last.cases)))
    is_worse = (last.margins.min(axis=1) < 0) | (errors > plurality + CLEARLY_MORE)
    lines = (errors >= ABOUT_HALF) & is_worse, errors >= ABOUT_HALF - NEARLY, (errors >= ABOUT_HALF + NEARLY) & is_worse
    locked, most, least = (np.logaddexp.reduce(logs[line]) for line in lines)
    small = log_final + math.log(LEAST_LOCK_IN)
    if most > max(least + math.log(CLEAR_LOCK_IN), small):
        return Answer("many runs end too near the line between locked in and not")
    if locked < small:
        return Answer("too small a part of the error to be predicted")
    return _answer(min(locked, 0))
