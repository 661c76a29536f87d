"""What can be changed in the page. The settings are a scenario document, so they validate and save like any other."""

from math import ceil, log10
from typing import Any, NamedTuple, TypedDict

from analysis.figures.style import pens_by_kind
from analysis.wording import cell_name
from simulator.dashboard.runs import affordable_replications
from simulator.rules import BASELINE, RULE_KINDS
from simulator.scenario import Cell, Scenario
from simulator.scenario.keys import Document, KeyPath, assign
from simulator.settings import Settings

REPLICATION_CHOICES = (1, 10, 100, 500, 2000, 10_000)
SHORTEST_COUNT_SLIDER = 20
MOST_STOPS = 2000
PROBABILITY = (0, 1, 0.01)
DASHES = ("none", "8 3", "4 2", "10 3 2 3", "14 4", "2 2")  # so that a line shows through another that covers it


class Slider(NamedTuple):
    heading: str
    label: str
    path: KeyPath
    start: float
    stops: list[float]

    @property
    def key(self) -> str:
        return ".".join(self.path)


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
        values = [slider.start for slider in self.sliders]
        self.start = Choice(sliders=values, rules=list(own), replications=replications)

    def document_of(self, choice: Choice) -> Document:
        rules = {name: table for name, table in self.rules.items() if name in choice["rules"]}
        document = {**self.document, "rules": rules, "replications": choice["replications"]}
        for slider, value in zip(self.sliders, choice["sliders"], strict=True):
            stop = slider.stops[slider.stops.index(value)]  # a browser makes 1 of 1.0, which would rename the file
            document = assign(document, slider.path, stop)
        return document

    def for_page(self) -> dict[str, Any]:
        sliders = [slider._asdict() | {"key": slider.key, "place": place} for place, slider in enumerate(self.sliders)]
        headings = dict.fromkeys(slider.heading for slider in self.sliders)
        return {
            "name": self.name,
            "description": self.description,
            "first_cell": self.first_cell,
            "sections": [[each for each in sliders if each["heading"] == heading] for heading in headings],
            "rules": list(self.rules),
            "looks": self._looks(),
            "baseline": BASELINE,
            "replications": self.replications,
            "start": self.start,
        }

    def _looks(self) -> list[dict[str, str]]:
        """Of all the rules on offer, so that none depends on which are ticked. The scenario's own choose first."""
        own = {name: self.rules[name].get("kind", name) for name in self.start["rules"]}
        spare = {kind: "" if kind in own.values() else kind for kind in self.rules if kind not in own}
        return [
            {"--own": "var(--ink)" if name == BASELINE else pen.colour, "--dashes": DASHES[max(i - 1, 0) % len(DASHES)]}
            for i, (name, pen) in enumerate(pens_by_kind(own | spare).items())
        ]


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
            _slider(f"{name} ({table['kind']})", ("voters", name, key), table[key], *ends)
            for key, ends in ranges.items()
            if isinstance(table.get(key), int | float)
        ]
    if isinstance(document.get("hard_tasks"), int | float):
        sliders.append(_slider("Tasks", ("hard_tasks",), document["hard_tasks"], *PROBABILITY))
    if cell.committee:
        size = document["committee"]["size"]
        sliders.append(_slider("Committee", ("committee", "size"), size, 1, min(cell.voters, 5 * cell.asked), 1))
    return sliders


def _slider(heading: str, path: KeyPath, start: float, least: float, most: float, step: float) -> Slider:
    """It stops at round steps, and at the scenario's own value wherever that lies."""
    step *= 10 ** ceil(log10(max(1, most / step / MOST_STOPS)))
    steps = [round(step * place, 2) for place in range(ceil(least / step), int(most / step) + 1)]
    label = {"gamma": "γ", "hard_tasks": "hard"}.get(path[-1], path[-1])
    return Slider(heading, label, path, start, sorted({start, least, most, *steps}))
