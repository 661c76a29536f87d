"""Plurality's error and its bounds at any count of voters, worked out only as far as a target makes necessary."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from . import bounds
from .answer import Answer, log_of
from .class_vote import PANEL_BUDGET, ClassVote
from .exact import vote_errors
from .pairwise import pairwise, pairwise_cost
from .quantities import Analysis, Parts
from .search import HIGH, LOW, SLACK, Undecided
from .tails import SKELLAM_COST, WALK_COST

MOST_VOTERS = 10**9
MOST_SPREAD_ENTRIES = 200_000  # matrix entries, where every voter brings a matrix of its own
KEPT_PANELS, KEPT_ENTRIES = 4096, 10**7  # the most to remember; the entries are 80 MB
CHERNOFF, PAIRWISE, FULL = range(3)  # ever closer and costlier ways to a class's error

# In the steps of `PANEL_BUDGET`:
SEARCH_BUDGET = 1.5e10
VOTE_BUDGET = 1e9  # few classes of a panel get past Chernoff's bound, so each has this to itself
PANEL_COST, ENTRY_COST = 2e5, 30  # to build and split a panel, and for each entry of its matrices
FORMULA_COST, EXACT_COST = 1e5, 1e7  # of a bound in closed form, and of a typical exact error
SAMPLING_SHARE = 1 / 16  # of its budget, that an estimate typically takes


class PanelErrors:
    """Of one family of panels. It remembers its work, and gives up where one search needs too much of it.

    Attributes:
        most: the most voters to try.
        sampled: the counts at which this search needed an estimate.
    """

    def __init__(self, parts_at: Callable[[int], Parts], target: float, ideal: Analysis) -> None:
        self._parts_at, self.target, self._log_target = parts_at, target, math.log(target) + SLACK
        self.most, entries = _largest_panel(parts_at, ideal)
        self._analysis = lru_cache(maxsize=max(1, min(KEPT_PANELS, KEPT_ENTRIES // entries)))(self._analyse)
        self._bounds, self._limits = cache(self._find_bounds), cache(self._find_limits)
        self._latest = ideal
        self.start_search()

    def start_search(self) -> None:
        self._spent = 0.0
        self.sampled: set[int] = set()

    def at(self, name: str, worst_class: bool, voters: int) -> Answer:
        """The quantity `name`. For "exact", its value and ends may be limits on the same side of the target."""
        if name != "exact":
            bound = self._bounds(name, voters)[worst_class]
            # Rounding may take the margin away at this count only, which then fails.
            return Answer.from_log(math.inf, name) if bound is bounds.NOT_POSITIVE else bound
        analysis = self._analysis(voters)
        if not worst_class or len(analysis.crowds) == 1:
            return Answer.from_logs(self._log_error(voters, analysis.weights, worst_class), name)
        # A class's error is a mean over the parts, so each class is taken as if it were the only one.
        logs = np.full(3, -np.inf)
        distinct = {analysis.vote_of_class[:, truth].tobytes(): truth for truth in analysis.possible_truths}
        for truth in distinct.values():
            shares = analysis.weights_under(np.arange(len(analysis.prior)) == truth)
            logs = np.maximum(logs, self._log_error(voters, shares, worst=False))
            if logs[LOW] > self._log_target:
                break
        return Answer.from_logs(logs, name)

    def _log_error(self, voters: int, shares: np.ndarray, worst: bool) -> np.ndarray:
        """The mean error of the class votes, or the `worst`. Tightens the largest until the target falls outside."""
        votes = np.flatnonzero(shares).tolist()
        log_shares = np.zeros(len(votes)) if worst else np.log(shares[votes])
        stages = np.full(len(votes), CHERNOFF)
        limits = np.array([self._limits(voters, vote, CHERNOFF) for vote in votes]) + log_shares[:, None, None]
        while True:
            lower, upper = limits.max(axis=0) if worst else np.logaddexp.reduce(limits, axis=0)
            if ((upper <= self._log_target) | (lower > self._log_target)).all():
                return upper
            at = int(np.where(stages < FULL, limits[:, 1, HIGH], -np.inf).argmax())
            stages[at] += 1
            limits[at] = self._limits(voters, votes[at], stages[at]) + log_shares[at]
            if limits[at, 1, LOW] < limits[at, 1, HIGH]:
                self.sampled.add(voters)

    def _find_limits(self, voters: int, index: int, stage: int) -> np.ndarray:
        """(2, 3) a lower and an upper limit on the `logs` of one class vote's error."""
        analysis = self._analysis(voters)
        vote = replace(analysis.votes[index], budget=VOTE_BUDGET)
        if stage == CHERNOFF:
            self._spend(FORMULA_COST)
            low, high = bounds.lower_bound(vote).log, bounds.chernoff(vote).log
            limits = [[-np.inf if low is None else low], [high or 0.0]]
        elif stage == PAIRWISE:
            self._spend(10 * FORMULA_COST + pairwise_cost(vote))
            pairs = pairwise(vote.simplified())
            low, high = (pairs.log_worst[0], pairs.log_union[0]) if pairs else (-np.inf, 0.0)
            # Pairwise comparisons take an empty vote for a tie, but it is an error.
            limits = [[low], [np.logaddexp(high, vote.counts @ log_of(vote.absences))]]
        else:
            return np.minimum([self._in_full(vote, analysis).logs] * 2, 0)
        return np.minimum(limits, np.zeros(3))

    def _in_full(self, vote: ClassVote, analysis: Analysis) -> Answer:
        """Where there are several parts or absences, bounds settle few classes, so they share one budget."""
        if not analysis.is_plain:
            vote = replace(vote, budget=min(vote.budget, PANEL_BUDGET / len(analysis.votes)))
        answer = vote_errors(vote)[0]
        self._spend(SAMPLING_SHARE * vote.budget if answer.log_interval else EXACT_COST)
        if answer.log is None:
            raise Undecided(answer.method)
        return answer

    def _find_bounds(self, name: str, voters: int) -> tuple[Answer, Answer]:
        """Overall, and in the worst class."""
        analysis = self._analysis(voters)
        self._spend(sum(_bound_cost(name, vote) for vote in analysis.votes))
        result = analysis.quantity(name)
        return result.overall, result.worst(analysis.possible_truths)

    def _analyse(self, voters: int) -> Analysis:
        parts = self._parts_at(voters)
        self._spend(sum(PANEL_COST + ENTRY_COST * panel.matrices.size for _, panel in parts))
        self._latest = Analysis(parts, like=self._latest)
        return self._latest

    def _spend(self, steps: float) -> None:
        self._spent += steps
        if self._spent > SEARCH_BUDGET:
            raise Undecided("too costly: the search needs too many evaluations of a panel this large")


def _largest_panel(parts_at: Callable[[int], Parts], ideal: Analysis) -> tuple[int, int]:
    """The most voters to try, and the matrix entries of such a panel."""
    for voters in (*(4**power for power in range(1, 15)), MOST_VOTERS):
        entries = sum(panel.matrices.size for _, panel in parts_at(voters))
        if entries > max(sum(panel.matrices.size for panel in ideal.crowds), MOST_SPREAD_ENTRIES):
            break
    return voters, entries


def _bound_cost(name: str, vote: ClassVote) -> float:
    if name in ("theorem1", "theorem4"):
        return 3 * FORMULA_COST + SKELLAM_COST * vote.rivals.size
    if name == "strong_majority":
        return 5 * FORMULA_COST + WALK_COST * vote.groups
    return FORMULA_COST
