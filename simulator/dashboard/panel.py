"""What can be changed in the page. The settings are a scenario document, so they validate and save like any other."""

from functools import reduce
from operator import getitem
from typing import Any, NamedTuple, TypedDict

from analysis.wording import cell_name
from simulator.dashboard.runs import affordable_replications
from simulator.rules import BASELINE, RULE_KINDS
from simulator.scenario import Cell, Scenario
from simulator.scenario.keys import Document, KeyPath, assign
from simulator.settings import Settings

REPLICATION_CHOICES = (1, 10, 100, 500, 2000, 10_000)
SHORTEST_COUNT_SLIDER = 20
PROBABILITY = (0, 1, 0.01)


class Slider(NamedTuple):
    heading: str
    label: str
    path: KeyPath
    least: float
    most: float
    step: float


class Choice(TypedDict):
    """The position of every control. The page sends all of it with each request, so none depends on an earlier one."""

    sliders: list[float]
    rules: list[str]
    replications: int


class ControlPanel:
    """
    Attributes:
        document: The scenario's first cell, with counts for shares and with its matrix files read.
        rules: The tables on offer: the scenario's own, then every other kind that can run, with its defaults.
    """

    def __init__(self, scenario: Scenario, keep_replications: bool = False) -> None:
        point, cell = next(scenario.cells())
        self.name, self.description = scenario.name, scenario.description
        self.first_cell = cell_name(point) if len(scenario) > 1 else ""
        self.document = _first_cell(scenario, cell)
        self.sliders = _sliders(self.document, cell)
        own = self.document["rules"]
        usable = [
            name for name, kind in RULE_KINDS.kinds.items() if cell.tasks_per_round > 1 or not kind.fits_each_round()
        ]
        self.rules = own | {kind: {"kind": kind} for kind in usable if kind not in own}
        replications = cell.replications if keep_replications else min(cell.replications, affordable_replications(cell))
        self.replications = sorted({*REPLICATION_CHOICES, replications, cell.replications})
        values: list[Any] = [reduce(getitem, slider.path, self.document) for slider in self.sliders]
        self.start = Choice(sliders=values, rules=list(own), replications=replications)

    def document_of(self, choice: Choice) -> Document:
        rules = {name: table for name, table in self.rules.items() if name in choice["rules"]}
        document = {**self.document, "rules": rules, "replications": choice["replications"]}
        for slider, value in zip(self.sliders, choice["sliders"], strict=True):
            document = assign(document, slider.path, value)
        return document

    def for_page(self) -> dict[str, Any]:
        sliders = [
            slider._asdict() | {"path": ".".join(slider.path), "place": place}
            for place, slider in enumerate(self.sliders)
        ]
        headings = dict.fromkeys(slider.heading for slider in self.sliders)
        return {
            "name": self.name,
            "description": self.description,
            "first_cell": self.first_cell,
            "sections": [[each for each in sliders if each["heading"] == heading] for heading in headings],
            "rules": list(self.rules),
            "baseline": BASELINE,
            "replications": self.replications,
            "start": self.start,
        }


def _first_cell(scenario: Scenario, cell: Cell) -> Document:
    stated = scenario.document
    for axis in scenario.axes:
        for path, value in zip(axis.paths, axis.points[0], strict=True):
            stated = assign(stated, path, value)
    return {
        **{key: value for key, value in stated.items() if key != "voter_count"},
        "description": f"Saved from the dashboard, starting from {scenario.name}",  # its own may no longer be true
        "rounds": cell.rounds,
        "seed": cell.seed,
        "voters": {
            name: {"kind": group.kind, "count": cell.counts[name], **_stated(group)}
            for name, group in cell.groups.items()
        },
        "rules": {name: _stated(rule.settings) for name, rule in cell.rules.items()},
    }


def _stated(table: Settings) -> dict[str, Any]:
    """The keys that the scenario gave, but for `share`, which a count replaces."""
    return table.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True, exclude={"share"})


def _sliders(document: Document, cell: Cell) -> list[Slider]:
    """One for each of these keys that the scenario states as a plain number."""
    sliders = []
    for name, table in document["voters"].items():
        most = max(SHORTEST_COUNT_SLIDER, cell.voters, 2 * table["count"])
        stake = table["stake"] if isinstance(table.get("stake"), int | float) else 0
        ranges = {
            "count": (0, most, 1),
            **dict.fromkeys(("gamma", "accuracy", "strength", "churn"), PROBABILITY),
            "stake": (0, max(4, 2 * stake), 0.05),
            "start": (1, cell.rounds, 1),
        }
        sliders += [
            Slider(f"{name} ({table['kind']})", "γ" if key == "gamma" else key, ("voters", name, key), *ends)
            for key, ends in ranges.items()
            if isinstance(table.get(key), int | float)
        ]
    if isinstance(document.get("hard_tasks"), int | float):
        sliders.append(Slider("Tasks", "hard", ("hard_tasks",), *PROBABILITY))
    if cell.committee:
        sliders.append(Slider("Committee", "size", ("committee", "size"), 1, min(cell.voters, 5 * cell.asked), 1))
    return sliders
