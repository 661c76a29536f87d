"""How many voters a scenario needs, with its groups kept in proportion, or how large a committee from its pool."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, partial
from itertools import cycle
from operator import attrgetter
from typing import Any

import numpy as np

from analysis.text import flat
from analysis.theory import SIZED, Answer, Crowd, Need, Parts, Procedure, Result, Sizing, mixed_error, outcomes
from analysis.theory.panel_errors import MOST_VOTERS
from analysis.theory.quantities import results
from analysis.theory.screening import NEXT_COUNTS, ROUNDING_PERIOD, RoughError, Screen
from analysis.theory.search import CostlySearch, GuidedSearch, Undecided
from analysis.theory.sizing import FIRST_GUESS, committee_needed, ideal_counts, voters_needed_in_mixture
from simulator.errors import InputError
from simulator.rare import effort
from simulator.scenario import Cell, Point, Scenario, load_scenario
from simulator.scenario.assumptions import BOUNDS
from simulator.scenario.cell import RuleChoice
from simulator.scenario.population import Committee
from simulator.study import procedures, sensors
from simulator.study.estimating import estimate_cells
from simulator.study.theory import Prediction

MOST_POPULATIONS = 100
MORE_VOTES = (0, 2, 5, 10, 20)  # a task, for the rows of the outlook
MOST_VOTERS_IN_OUTLOOK = 10**6
MOST_SIMULATED_VOTERS = 5000
RARE_TARGET = 0.01  # below it a rule's error is found by rare-event sampling, whatever that costs
REPLICATIONS_BESIDE_SAMPLING = 100
FIRST_VOTES = 20  # a task: a costly search starts no lower, as fewer votes say little of the trend
POINTS_ABOVE_A_FLOOR = 240  # on the grid of a `Screen`: 8 for each doubling
CLEAR_OF_FLOOR = 1e-9  # relative: a target nearer than this to the floor is the floor, but for rounding
SPREAD_STEPS = 16  # of a spread too large to take voter by voter; they keep all but 1/256 of its variance


@dataclass(frozen=True)
class Goal:
    """The `error` to reach, by a committee's size or else by the voters, under plurality and a `rule` if named."""

    error: float
    committee: bool = False
    rule: str | None = None
    workers: int | None = None


def sizings(scenario: Scenario, goal: Goal) -> Iterator[tuple[Point, Cell, Sizing]]:
    """One answer for each distinct population of the sweep, under the swept values that set it apart."""
    populations = _populations(scenario, goal)
    keys = [key for key in scenario.keys if len({flat(point[key]) for point, _ in populations}) > 1]
    for point, cell in populations:
        sizing = _safe_size(cell, goal)
        if goal.rule:
            sizing.overall["estimate"] = _rule_need(cell, goal, sizing.overall["exact"])
        yield {key: flat(point[key]) for key in keys}, cell, sizing


def sizing_rows(point: Point, sizing: Sizing) -> list[dict[str, Any]]:
    """Those of `simulator.size`."""
    scopes = {"overall": sizing.overall, "worst class": sizing.worst_class}
    return [
        {**point, "scope": scope, "quantity": name, **vars(need)}
        for scope, needs in scopes.items()
        for name, need in needs.items()
    ]


def participation(cell: Cell) -> float:
    """The mean votes a task that each voter adds."""
    return float(sum(share * Fraction(cell.groups[name].participation) for name, share in cell.shares.items()))


def outlook(cell: Cell) -> Iterator[tuple[int, Answer]]:
    """Plurality's error with the scenario's own voters, and with enough for some more votes a task.

    Like the counts, it takes a sensor's matrix at its worst.
    """
    cell = sensors.at_limit(cell, worse=True)
    for more in MORE_VOTES:
        voters = cell.voters + round(more / participation(cell))
        if voters <= MOST_VOTERS_IN_OUTLOOK:
            yield voters, mixed_error(parts_at(cell, voters))


def in_fixed_proportions(cell: Cell, error: float) -> Need:
    """What plurality would need if the groups kept their shares exactly, to set beside a committee."""
    return _safe_size(cell, Goal(error)).overall["exact"]


def kinds_of_task(cell: Cell) -> dict[int, float]:
    """The probability of each degree of difficulty, where it is above 0."""
    differs = any(group.has_hard_view for name, group in cell.groups.items() if cell.shares[name])
    return {degree: share for degree, share in enumerate(cell.difficulty if differs else [1.0]) if share}


def parts_at(cell: Cell, voters: int) -> Parts:
    """Groups that attack only at times are taken at the times when they do.

    Among a few voters there may be none who finds hard tasks harder: then all parts are alike.
    """
    crowds = [crowd for _, crowd in replace(cell, voters=voters).population.parts(frozenset())]
    return list(zip(kinds_of_task(cell).values(), cycle(crowds)))


def _safe_size(cell: Cell, goal: Goal) -> Sizing:
    """Where a sensor's matrix is uncertain, the counts are enough for the worst that it may be."""
    usual = _size(cell, goal)
    if not sensors.uncertain(cell):
        return usual
    worst = _size(sensors.at_limit(cell, worse=True), goal)
    note = f"at the worst limit of {sensors.source_of_uncertainty(cell)}"
    overall, worst_class = (
        {name: replace(need, method=f"{need.method}; {note}") for name, need in needs.items()}
        for needs in (worst.overall, worst.worst_class)
    )
    return replace(usual, overall=overall, worst_class=worst_class)


def _size(cell: Cell, goal: Goal) -> Sizing:
    if reason := _obstacle(cell, goal):
        needs = dict.fromkeys(SIZED, Need(None, reason))
        return Sizing(needs, dict(needs), None, None, [])
    if goal.committee:
        return committee_needed(*_first_vote(_resized(cell, goal, 1)), goal.error)
    counts = ideal_counts([float(share) for share in cell.shares.values()])
    sizing = voters_needed_in_mixture(partial(parts_at, cell), goal.error, ideal=_in_steps(cell, counts, 1))
    _estimate_where_costly(cell, goal.error, sizing)
    return sizing


def _estimate_where_costly(cell: Cell, error: float, sizing: Sizing) -> None:
    """Fills in a count that exists, but that the full search could not afford."""
    spread = any(group.is_spread for group in cell.groups.values())

    def in_steps(voters: int, steps: int) -> Parts:
        return _in_steps(cell, np.array(list(replace(cell, voters=voters).counts.values())), steps)

    @cache
    def result(voters: int) -> Result:
        coarse = spread and voters > 4 * SPREAD_STEPS
        return results(in_steps(voters, SPREAD_STEPS) if coarse else parts_at(cell, voters), ["exact"])["exact"]

    def error_at(worst_class: bool, voters: int) -> Answer:
        return result(voters).worst(np.flatnonzero(cell.prior)) if worst_class else result(voters).overall

    def rough(worst_class: bool, voters: int) -> float:
        return RoughError(in_steps(voters, 1), Procedure()).log(worst_class=worst_class)

    scopes = (sizing.overall, sizing.floor, False), (sizing.worst_class, sizing.worst_class_floor, True)
    for needs, floor, worst_class in scopes:
        if needs["exact"].voters is None and floor is not None and floor < error * (1 - CLEAR_OF_FLOOR):
            guess = max(cell.voters, round(FIRST_VOTES / participation(cell)))
            # Under equal weights, only a part of the tasks that leaves a floor can turn the trend upward.
            hints = Screen(partial(rough, worst_class), error, MOST_VOTERS, POINTS_ABOVE_A_FLOOR if floor else 0).hints
            needs["exact"] = CostlySearch(partial(error_at, worst_class), error, MOST_VOTERS, hints).need(guess)


def _in_steps(cell: Cell, counts: np.ndarray, steps: int) -> Parts:
    """Groups of those sizes, with each spread cut into so many equal runs at their mean matrices."""
    parts = []
    for degree, share in kinds_of_task(cell).items():
        columns = []
        for group, count in zip(cell.groups.values(), counts.tolist(), strict=True):
            runs = min(steps, max(count, 1)) if group.is_spread else 1
            # Of 2n + 1 even levels, the odd ones are the middles of n runs.
            levels = group.matrices(cell.classes, 2 * runs + 1, degree)
            matrices = levels[1::2] if group.is_spread else levels
            sizes = np.diff(np.round(np.linspace(0, count, runs + 1)))
            columns.append((matrices, sizes, np.full(runs, group.participation)))
        matrices, sizes, present = map(np.concatenate, zip(*columns, strict=True))
        parts.append((share, Crowd(matrices, sizes, present, cell.prior)))
    return parts


def _rule_need(cell: Cell, goal: Goal, plurality: Need) -> Need:
    """By the theory where it covers the rule, and else by the final error of a run, near the predicted count if any."""
    assert goal.rule
    name, rule = goal.rule, cell.rules[goal.rule]
    if name == next(iter(cell.rules)):
        return plurality

    @cache
    def error_at(count: int) -> Answer:
        sized = _resized(cell, goal, count)
        if _has_exact_error(sized, rule):
            return outcomes(*_first_vote(sized, rule))["exact"].overall
        return _final_error(sized, name, goal)

    def rough_by_voters(count: int) -> float:
        return RoughError(*_first_vote(_resized(cell, goal, count), rule)).log()

    # A committee of 1 stands for every size, and in the largest panel every group has members.
    typical = _resized(cell, goal, 1 if goal.committee else MOST_SIMULATED_VOTERS)
    is_fixed = _has_exact_error(typical, rule) and not rule.stop
    rough = RoughError(*_first_vote(typical, rule)).log if goal.committee else rough_by_voters
    most = typical.voters if is_fixed else min(typical.voters, MOST_SIMULATED_VOTERS)
    guess = min(plurality.voters or most, max(cell.asked, FIRST_GUESS))
    note = ""
    if rule.learns and not goal.committee:
        try:
            return _guided_search(cell, name, goal.error).need(error_at, plurality.voters or guess)
        except Undecided as reason:
            note = f", as {reason}"
    screen = Screen(rough, goal.error, most)
    if is_fixed:
        return CostlySearch(error_at, goal.error, most, screen.suspects, in_full=True).need(guess)
    need = CostlySearch(error_at, goal.error, most, screen.hints, may_level_off=not goal.committee).need(guess)
    return replace(need, method=need.method + note) if need.voters else need


def _guided_search(cell: Cell, rule: str, error: float) -> GuidedSearch:
    def predicted(voters: int) -> Answer:
        return Prediction(replace(cell, voters=voters)).loops.of(rule).final_error

    # Twice the counts within which even the smallest group gains a member.
    rounding = round(2 / min(share for share in cell.shares.values() if share))
    return GuidedSearch(predicted, error, MOST_SIMULATED_VOTERS, min(max(rounding, ROUNDING_PERIOD), NEXT_COUNTS))


def _first_vote(cell: Cell, rule: RuleChoice | None = None) -> tuple[Parts, Procedure]:
    """Who votes and how before anything is learnt: as under plurality, unless the theory knows the rule's way."""
    return parts_at(cell, cell.voters), procedures.procedure_of(cell, rule)


def _has_exact_error(cell: Cell, rule: RuleChoice) -> bool:
    return rule.has_exact_error and not (procedures.why_no_exact_error(cell, rule) or sensors.uncertain(cell))


def _final_error(cell: Cell, rule: str, goal: Goal) -> Answer:
    """By a run of that rule alone."""
    document = cell.resolved()
    document.pop("voter_count", None)
    for name, table in document["voters"].items():
        table.pop("share", None)
        table["count"] = cell.counts[name]
    if goal.error < RARE_TARGET and cell.rare_errors == "auto" and effort.applies(cell, rule):
        document |= {"rare_errors": "always", "replications": min(cell.replications, REPLICATIONS_BESIDE_SAMPLING)}
    scenario = load_scenario(document | {"rules": {rule: document["rules"][rule]}})
    (outcomes,) = estimate_cells(scenario, attrgetter("outcomes"), goal.workers, only=rule)
    return Answer.estimated(outcomes[-1].final, "simulated")


def _resized(cell: Cell, goal: Goal, count: int) -> Cell:
    """With `count` as the size of whatever the goal varies."""
    if goal.committee:
        return replace(cell, committee=Committee(size=count, by=cell.committee.by if cell.committee else "lot"))
    return replace(cell, voters=count)


def _obstacle(cell: Cell, goal: Goal) -> str | None:
    """Why the theory cannot size plurality."""
    if goal.committee:
        return procedures.why_no_exact_error(cell)
    for name, group in cell.groups.items():
        feature = BOUNDS.first_unsupported(group.special_features(MOST_VOTERS))
        if feature and cell.shares[name]:
            return feature._replace(cause=f"in {name}, {feature.cause}").reason
    return None


def _check_sizeable(scenario: Scenario, cell: Cell, goal: Goal) -> None:
    if not goal.rule and (reason := _obstacle(cell, goal)):
        raise InputError(f"{scenario.origin}: `size` {reason}. Sweep the size instead, or simulate one with --rule.")
    for name, group in cell.groups.items():
        if cell.shares[name] and not group.participation:
            raise InputError(
                f"{scenario.origin}: voters.{name}.participation: is 0, and `size` counts voters who vote. "
                "Raise it, or give the group a size of 0."
            )
        if goal.rule and not goal.committee and isinstance(group.stake, list):
            raise InputError(
                f"{scenario.origin}: voters.{name}.stake: a list fixes the size of the group, which `size` varies. "
                "Give one number or { zipf = s }, or use --vary committee.size."
            )


def _populations(scenario: Scenario, goal: Goal) -> list[tuple[Point, Cell]]:
    """Cells that differ only in what is varied, or in what has no bearing on the goal, have one answer."""
    distinct: dict[str, tuple[Point, Cell]] = {}
    for point, cell in scenario.cells():
        _check_sizeable(scenario, cell, goal)
        groups = [group.model_copy(update={"count": None}) for group in cell.groups.values()]
        pool = (cell.voters, _resized(cell, goal, 1).committee) if goal.committee else None
        run = (cell.rules[goal.rule].settings, cell.rounds, cell.tasks_per_round) if goal.rule else None
        key = repr((cell.classes, cell.prior, cell.hard_tasks, cell.shares, groups, pool, run))
        distinct.setdefault(key, (point, cell))
        if len(distinct) > MOST_POPULATIONS:
            raise InputError(
                f"{scenario.origin}: sweep: has over {MOST_POPULATIONS} different populations to size. "
                f"Pin its keys, as in --set {scenario.keys[0]}=VALUE, or drop it with --set 'sweep={{}}'."
            )
    return list(distinct.values())
