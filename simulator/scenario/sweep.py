"""The `[sweep]` table: axes of values, whose product is the cells."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from simulator.rules import RULE_KINDS
from simulator.rules.settings import Stop
from simulator.scenario.keys import Document, KeyPath, fold_case, key_path
from simulator.scenario.population import Committee
from simulator.scenario.schema import TopLevel, kind_of
from simulator.settings import AnyCase, Real, Settings, Whole, problem, validate
from simulator.voters import VOTER_KINDS

MAX_CELLS = 10**6
TOGETHER = "together"
UNSWEEPABLE = {("voters",), ("rules",), ("sweep",), ("description",), ("fitted_to",), ("warnings",)}


class Range(Settings):
    first: Real = Field(alias="from")
    last: Real = Field(alias="to")
    steps: Annotated[Whole, Field(ge=2, le=MAX_CELLS)]
    scale: Annotated[Literal["linear", "log"], AnyCase] = "linear"

    @model_validator(mode="after")
    def _can_be_spaced(self) -> Self:
        if self.scale == "log" and min(self.first, self.last) <= 0:
            raise ValueError("a log range must lie above 0. Raise its ends, or list the values.")
        return self

    def values(self, whole: bool) -> list[Any]:
        points = (np.geomspace if self.scale == "log" else np.linspace)(self.first, self.last, self.steps)
        # Rounded so that 0.3 is the 0.3 that someone would type, and finds the same stored counts.
        typed = [float(f"{point:.12g}") for point in points]
        return [round(point) for point in typed] if whole else typed


@dataclass(frozen=True)
class Axis:
    """Keys that move together, and their values at each position."""

    keys: list[str]
    paths: list[KeyPath]
    points: list[tuple[Any, ...]]


def build_axes(table: Any, document: Document, pinned: set[KeyPath]) -> list[Axis]:
    """A key that `--set` has pinned is left out of the sweep."""
    axes = []
    for group in _key_groups(table):
        free = {key: spec for key, spec in group.items() if not _within(key_path(key, document), pinned)}
        if free:
            axes.append(_axis(free, document))
    paths = [(key, path) for axis in axes for key, path in zip(axis.keys, axis.paths, strict=True)]
    for i, (key, path) in enumerate(paths):
        if _within(path, {other for _, other in paths[:i] + paths[i + 1 :]}):
            raise problem(f"sweep.{key}", None, "is swept twice. Keep one.")
    cells = prod(len(axis.points) for axis in axes)
    if cells > MAX_CELLS:
        raise problem("sweep", None, f"has {cells:,} cells, over the limit of {MAX_CELLS:,}. Use fewer values.")
    return axes


def flatten(table: Any, prefix: str = "") -> dict[str, Any]:
    """Without its quotes, "voters.liars.count" is three nested tables to TOML. This joins them again."""
    if not isinstance(table, dict):
        raise problem("sweep", table, "must be a table, under the heading [sweep].")
    flat = {}
    for key, spec in table.items():
        if prefix == "" and key.lower() == TOGETHER:
            flat[TOGETHER] = spec
        elif isinstance(spec, dict) and any(isinstance(inner, dict | list) for inner in spec.values()):
            flat.update(flatten(spec, f"{prefix}{key}."))
        else:
            flat[prefix + key] = spec
    return flat


def _within(path: KeyPath, others: set[KeyPath]) -> bool:
    return any(path[: len(other)] == other for other in others)


def _key_groups(table: Any) -> Iterator[dict[str, Any]]:
    for key, spec in flatten(table).items():
        if key == TOGETHER:
            yield from map(flatten, spec if isinstance(spec, list) else [spec])
        else:
            yield {key: spec}


def _axis(group: dict[str, Any], document: Document) -> Axis:
    keys = list(group)
    paths = [key_path(key, document) for key in keys]
    columns = [_values(key, path, group[key], document) for key, path in zip(keys, paths, strict=True)]
    for key, column in zip(keys, columns, strict=True):
        if len(column) != len(columns[0]):
            lengths = f"has {len(column)} values but {keys[0]} has {len(columns[0])}"
            raise problem(f"sweep.{key}", None, f"{lengths}. Keys that move together need equally many.")
    points = list(zip(*columns, strict=True))
    if all(isinstance(spec, dict) for spec in group.values()):
        points = list(dict.fromkeys(points))  # a range of whole numbers can round two steps to one
    repeated, times = Counter(map(_identity, points)).most_common(1)[0]
    if times > 1:
        raise problem(f"sweep.{keys[0]}", None, f"has {', '.join(repeated)} {times} times. List it once.")
    return Axis(keys, paths, points)


def _identity(point: tuple[Any, ...]) -> tuple[str, ...]:
    """Values that the result tables could not tell apart, such as 1, 1.0 and "1", are the same."""
    return tuple(str(int(value) if isinstance(value, float) and value.is_integer() else value) for value in point)


def _values(key: str, path: KeyPath, spec: Any, document: Document) -> list[Any]:
    if path in UNSWEEPABLE:
        raise problem(f"sweep.{key}", None, "cannot be swept. Sweep single keys, such as voters.NAME.count.")
    if isinstance(spec, dict):
        return validate(Range, fold_case(spec), ("sweep", key)).values(_takes_whole_numbers(path, document))
    if not isinstance(spec, list) or not spec:
        raise problem(f"sweep.{key}", spec, "must be a list of values, or { from = A, to = B, steps = N }.")
    return spec


def _takes_whole_numbers(path: KeyPath, document: Document) -> bool:
    model: type[Settings] = TopLevel
    if len(path) >= 3 and isinstance(document.get(path[0]), dict):
        table = document[path[0]].get(path[1], {})
        if path[0] == "voters":
            model = kind_of("voters", path[1], table, VOTER_KINDS)[0]
        elif path[0] == "rules":
            model = kind_of("rules", path[1], table, RULE_KINDS)[0].Settings
    if path[0] == "committee":
        model = Committee
    elif path[2:-1] == ("stop",):
        model = Stop
    field = model.model_fields.get(path[-1])
    return path == ("classes",) or (field is not None and _holds_int(field.annotation))


def _holds_int(annotation: Any) -> bool:
    return annotation is int or any(map(_holds_int, get_args(annotation)))
