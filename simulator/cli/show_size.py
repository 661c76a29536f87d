"""What the command `size` prints."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from analysis.table import Table
from analysis.theory import Need, Obstacle, Sizing
from analysis.wording import cell_name, from_log, key_name, number, swept_value
from simulator.api import caveats
from simulator.cli.terminal import say, show
from simulator.scenario import Cell, Scenario
from simulator.study.voters_needed import Goal, in_fixed_proportions, kinds_of_task, outlook, participation, sizings

OBSTACLES_SHOWN = 10
SHOWN_IN_FULL = 2  # populations; more get a line each
ROUNDING = 1e-9  # by which an error may lie under its floor and still be the floor


class SizeReport:
    """Sizes each population of a scenario, and gives the answers as text or as JSON."""

    def __init__(self, scenario: Scenario, goal: Goal) -> None:
        self.scenario, self.goal = scenario, goal
        self.answers = list(sizings(scenario, goal))
        self._unit = "committee" if goal.committee else "voters"

    def as_json(self, worst_class: bool) -> Any:
        notes = {
            "varies": "committee.size" if self.goal.committee else None,
            "at_least": self.scenario.against_consensus,
            "warnings": self.scenario.warnings,
        }
        entries = []
        for point, _, sizing in self.answers:
            needs = sizing.worst_class if worst_class else sizing.overall
            entry = {**point, **{name: need.voters for name, need in needs.items()}}
            for name, need in needs.items():
                if need.estimated or name == "estimate":
                    entry |= {f"{name}_low": need.low, f"{name}_high": need.high}
            if self.goal.rule:
                entry["estimate_method"] = needs["estimate"].method
            entries.append(entry | {key: note for key, note in notes.items() if note})
        return entries if len(entries) > 1 else entries[0]

    def show(self) -> None:
        if len(self.answers) > SHOWN_IN_FULL:
            self._show_comparison()
            self._show_caveats()
            return
        for point, cell, sizing in self.answers:
            exact = sizing.overall["exact"]
            say((f"With {cell_name(point)}: " if point else "") + self._verdict(sizing), "bold")
            if self.goal.rule:
                say(self._rule_verdict(cell, sizing.overall["estimate"]), "bold")
            self._show_caveats()
            if self.goal.committee:
                _show_pool(cell, self.goal)
            else:
                _show_counted(cell, exact)
            _show_obstacles(cell, sizing)
            pairs = ((name, sizing.overall[name], worst) for name, worst in sizing.worst_class.items())
            rows = ([name, _count(need), _count(worst), _methods(need, worst)] for name, need, worst in pairs)
            show(Table(["by", self._unit, "in the worst class", "method"], list(rows)))
            say()
            if len(self.scenario) == 1 and cell.voters > 1 and sizing.floor is not None and not self.goal.committee:
                self._show_outlook(cell, sizing.floor)

    def _count_in_words(self, need: Need) -> str:
        count = f"at least {need.low or need.voters:,}" if self.scenario.against_consensus else _count(need)
        return f"a committee of {count}" if self.goal.committee else f"{count} voter{'s' if need.voters != 1 else ''}"

    def _verdict(self, sizing: Sizing) -> str:
        need, error, at_least = sizing.overall["exact"], self.goal.error, self.scenario.against_consensus
        if need.voters and at_least:
            return (
                f"Plurality needs {self._count_in_words(need)} for an error of {error:g}, and no number may be enough."
            )
        if need.voters:
            return f"From {self._count_in_words(need)} on, plurality's error stays at or under {error:g}."
        if sizing.floor is None or sizing.floor <= error:
            return f"The exact error gives no count for {error:g} ({need.method})."
        floor = f"at least {number(sizing.floor)}" if at_least else number(sizing.floor)
        if self.goal.committee:
            return f"No committee keeps plurality's error at {error:g}: that of the whole pool is {floor}."
        return f"More voters cannot bring plurality's error to {error:g}: it tends to a floor of {floor}."

    def _rule_verdict(self, cell: Cell, need: Need) -> str:
        if need.voters is None:
            return f"No count was found for {self.goal.rule} ({need.method})."
        when = f", by its final error in {cell.rounds:,} rounds" if cell.rules[self.goal.rule or ""].learns else ""
        how = f" The count is {need.method}." if need.estimated else ""
        return f"{self.goal.rule} needs {self._count_in_words(need)}{when}.{how}"

    def _show_caveats(self) -> None:
        for caveat in caveats(self.scenario):
            say(caveat, "yellow")

    def _show_comparison(self) -> None:
        error, rule = self.goal.error, self.goal.rule
        if self.scenario.against_consensus:
            title = f"Plurality needs at least these counts for an error of {error:g}, and no number may be enough:"
        else:
            title = f"The {self._unit} from which on plurality's exact error stays at or under {error:g}:"
        say(title, "bold")
        needs = [sizing.overall["exact"] for _, _, sizing in self.answers]
        fewest = min((need.voters for need in needs if need.voters), default=1)
        rows = []
        for (point, _, sizing), need in zip(self.answers, needs, strict=True):
            times = f"{need.voters / fewest:,.1f}" if need.voters else "–"
            counts = [_count(need), times, _count(sizing.worst_class["exact"]), need.method]
            if rule:
                counts += [_count(sizing.overall["estimate"]), sizing.overall["estimate"].method]
            rows.append([*map(swept_value, point.values()), *counts])
        headers = [*map(key_name, self.answers[0][0]), self._unit, "over the fewest", "in the worst class", "method"]
        show(Table([*headers, f"under {rule}", "its method"] if rule else headers, rows))
        say("For the bounds, and the cause of a floor, pin the sweep's keys with --set.")

    def _show_outlook(self, cell: Cell, floor: float) -> None:
        """Plurality's error with the scenario's voters, and with a few more."""
        rows, errors = [], dict(outlook(cell))
        for voters, error in errors.items():
            value = ("about " if error.log_interval else "") + from_log(error.value, error.log10)
            votes = f"{voters * participation(cell):,.1f}".removesuffix(".0")
            rows.append([f"{voters:,}{' (now)' if voters == cell.voters else ''}", votes, value])
        if rows:
            at_least = ", at least" if self.scenario.against_consensus else ""
            show(Table(["voters", "votes a task", f"plurality's error{at_least}"], rows))
        if any(error.value is not None and error.value < floor - ROUNDING for error in errors.values()):
            say("A few voters can do better than the floor: where δ < 0 they may be right by luck, and many never are.")


def _show_pool(cell: Cell, goal: Goal) -> None:
    by = "stake" if cell.committee and cell.committee.by == "stake" else "lot"
    say(f"Plurality's committee is drawn for each task by {by}, from the pool of {cell.voters:,}.")
    if by == "lot" and (fixed := in_fixed_proportions(cell, goal.error)).voters:
        say(f"A panel that kept the pool's proportions exactly would need {_count(fixed)}.")


def _show_counted(cell: Cell, need: Need) -> None:
    """What the count is made of: its groups, and the votes that a task gets."""
    if need.voters and len(cell.groups) > 1:
        counts = replace(cell, voters=need.voters).counts
        say(f"Plurality's count is {', '.join(f'{count:,} {name}' for name, count in counts.items())}.")
    if (rate := participation(cell)) == 1:
        say("Every voter votes on every task, so the counts are also votes a task.")
    else:
        votes = f": {need.voters:,} voters give {number(need.voters * rate)}" if need.voters else ""
        say(f"The counts are voters in the pool. Each adds {number(rate)} votes a task on average{votes}.")


def _show_obstacles(cell: Cell, sizing: Sizing) -> None:
    in_order = sorted(sizing.obstacles, key=lambda obstacle: obstacle.true_class)
    by_class = [list(found) for _, found in groupby(in_order, lambda obstacle: obstacle.true_class)]
    for found in by_class[:OBSTACLES_SHOWN]:
        say(_obstacle(cell.classes, found, list(kinds_of_task(cell).values())))
    if len(by_class) > OBSTACLES_SHOWN:
        say(f"{len(by_class) - OBSTACLES_SHOWN:,} more classes have δ ≤ 0.")


def _obstacle(classes: list[str], found: list[Obstacle], shares: list[float]) -> str:
    """Of one class, from the kinds of task on which it has δ ≤ 0."""
    first = found[0]
    if len(found) > 1 or len(shares) > 2:
        tasks = sum(shares[each.part] for each in found)
        floors = [shares[each.part] * each.floor for each in found if each.floor is not None]
        limit = f", so its error tends to {number(sum(floors))}" if len(floors) == len(found) else ""
        return f"Class {classes[first.true_class]} has δ ≤ 0 on {100 * tasks:.3g}% of its tasks{limit}."
    where, there = ((" on easy tasks", " on hard tasks")[first.part], " there") if len(shares) > 1 else ("", "")
    return (
        f"Class {classes[first.true_class]} has δ = {number(first.delta)} against its rival "
        f"{classes[first.rival]}{where}, so its error{there} tends to {number(first.floor)}."
    )


def _count(need: Need) -> str:
    """With its range, if it has one."""
    if need.voters is None:
        return "–"
    if not need.estimated or need.low == need.high:
        return f"{need.voters:,}"
    return f"about {need.voters:,} ({need.low:,} {'or more' if need.high is None else f'to {need.high:,}'})"


def _methods(need: Need, worst: Need) -> str:
    return need.method if need.method == worst.method else f"{need.method}; worst class: {worst.method}"
