"""The shape of a sweep: its axes as scales, and the slices of it that subplots show."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.cells import cell_label, key_label, labels, rule_rows, sweep_shape, value_text
from analysis.figures.scales import name_ticks, whole_ticks
from analysis.results import BASELINE, Results
from analysis.wording import listed

Spacing = Literal["linear", "log", "ranks", "names"]
MOST_TICKED, MOST_RANKED = 6, 20  # values that each get a tick on a linear axis, and on one that is not to scale
LABEL_SHARE = {"x": 1 / 8, "y": 1 / 18}  # of a side of a subplot, that one tick label takes
MARKER_SHARE = 1 / 60  # likewise for a marker


@dataclass(frozen=True)
class SweepAxis:
    """One axis of the sweep, in drawing order.

    Attributes:
        number: Its place in `Results.axes`.
        order: The position in the sweep of each point drawn.
        places: The coordinate of each point drawn.
        scale: "ranks" are numbers too uneven to draw to scale, and "names" have no order.
    """

    number: int
    label: str
    order: np.ndarray
    places: np.ndarray
    names: list[str]
    scale: Spacing

    @property
    def to_scale(self) -> bool:
        return self.scale in ("linear", "log")

    @property
    def edges(self) -> np.ndarray:
        """Halfway between the points, and as far again beyond the ends."""
        along = np.log(self.places) if self.scale == "log" else self.places
        padded = np.pad(along, 1, mode="reflect", reflect_type="odd")
        middles = (padded[1:] + padded[:-1]) / 2
        return np.exp(middles) if self.scale == "log" else middles

    def edges_at_zero(self, delta: np.ndarray) -> np.ndarray:
        """On an axis to scale, an edge at which δ changes sign is moved to where δ, interpolated, passes 0."""
        edges, x = self.edges, self.places
        if self.to_scale:
            i = np.flatnonzero(np.diff(delta < 0) & np.isfinite(np.diff(delta)))
            edges[i + 1] = x[i] + (x[i + 1] - x[i]) * delta[i] / (delta[i] - delta[i + 1])
        return edges

    def apply(self, ax: Axes, side: Literal["x", "y"], inches: float) -> None:
        """Scales and labels that side of a subplot, which is so long. A few values that lie apart each get a tick."""
        axis = ax.xaxis if side == "x" else ax.yaxis
        low, high = self.edges[[0, -1]]
        scale = "log" if self.scale == "log" else "linear"
        ax.set(**{f"{side}scale": scale, f"{side}lim": (low, high), f"{side}label": self.label})
        apart = len(self.places) <= MOST_TICKED and np.diff(self.places).min() > LABEL_SHARE[side] * (high - low)
        if not self.to_scale or (apart and scale == "linear"):
            name_ticks(axis, self.places.tolist(), self.names, inches)
        elif (self.places % 1 == 0).all():
            whole_ticks(axis)


def varying_axes(results: Results) -> list[SweepAxis]:
    """The axes with more than one value, the best to draw along first: numbers before names, long before short."""
    axes = [_sweep_axis(results, number) for number, length in enumerate(sweep_shape(results)) if length > 1]
    return sorted(axes, key=lambda axis: (axis.scale == "names", -len(axis.places)))


def axis_of(results: Results, key: str | None) -> SweepAxis:
    """The axis that varies that key, and has its values as places. Without a key, the best to draw along."""
    for axis in varying_axes(results):
        if not key or key in results.axes[axis.number]:
            return _sweep_axis(results, axis.number, key)
    raise ValueError(f"{key!r} is not among the keys that the sweep varies: {results.keys}")


def margin_axis(results: Results) -> SweepAxis:
    """The axis along which δ changes most."""
    delta = np.ma.masked_invalid(rule_rows(results, BASELINE)["delta_min"].to_numpy()[cell_grid(results)])
    if not delta.count():
        raise ValueError("δ is unknown in every cell, so it cannot be an axis")
    return max(varying_axes(results), key=lambda axis: delta.ptp(axis.number).mean())


def cost_axis(results: Results) -> SweepAxis | None:
    """The axis along which the sweep sets how many voters are asked, if there is one."""
    for axis in varying_axes(results):
        if any({"stop", "committee"} & set(key.lower().split(".")) for key in results.axes[axis.number]):
            return axis
    return voter_axis(results)


def cell_grid(results: Results) -> np.ndarray:
    """The cells' numbers, with a dimension for each axis of the sweep."""
    return np.arange(len(results.cells)).reshape(sweep_shape(results))


def facets(
    results: Results, drawn: Sequence[SweepAxis], most: int, through: Sequence[int] | None = None
) -> tuple[list[tuple[str, np.ndarray]], str]:
    """A slice for each setting of the other axes, or an even choice of `most`, or those `through` some cells.

    Returns the title and cells of each, with a dimension for each axis `drawn`, and a note on what is left out.
    """
    numbers = [axis.number for axis in drawn]
    rest = sorted((axis for axis in varying_axes(results) if axis.number not in numbers), key=lambda axis: axis.number)
    grid = cell_grid(results)  # sorted along each axis, and then indexed [other axes..., drawn axes...]
    for axis in (*rest, *drawn):
        grid = grid.take(axis.order, axis.number)
    grid = np.moveaxis(grid, [axis.number for axis in (*rest, *drawn)], range(len(rest) + len(drawn)))
    sizes = list(grid.shape[: len(rest)])
    total = prod(sizes)
    if through is None:
        while prod(sizes) > most:
            sizes[int(np.argmax(sizes))] -= 1
        spread = [np.linspace(0, grid.shape[i] - 1, size).round().astype(int) for i, size in enumerate(sizes)]
        picks = list(product(*spread))
    else:
        picks = list(dict.fromkeys(tuple(np.argwhere(grid == cell)[0, : len(rest)]) for cell in through))
    keys = [key for axis in rest for key in results.axes[axis.number]]
    slices = [np.atleast_1d(grid[pick].squeeze()) for pick in picks]
    found = [(cell_label(results, cells.flat[0], keys, "\n"), cells) for cells in slices]
    named = listed([key_label(results, key) for key in keys])
    return found, f"Shows {len(found)} of {total:,} settings of {named}." if len(found) < total else ""


def _sweep_axis(results: Results, number: int, lead: str | None = None) -> SweepAxis:
    """Of keys that move together, `lead` or else the first that is a quantity gives the places."""
    keys, label = results.axes[number], labels(results)["swept value"]
    names = {key: key_label(results, key) for key in keys}
    ranks = np.arange(sweep_shape(results)[number])
    lead = next((key for key in ([lead] if lead else keys) if _is_quantity(key, keys[key])), None)
    if lead is None:
        points = [", ".join(label[value_text(value)] for value in point) for point in zip(*keys.values(), strict=True)]
        return SweepAxis(number, ", ".join(names.values()), ranks, ranks.astype(float), points, "names")
    order = np.argsort(keys[lead])
    values = np.array(keys[lead], float)[order]
    scale, name = spacing_of(values), names.pop(lead)
    if names:
        name += f" (with {', '.join(names.values())})"
    if scale == "ranks":
        name += " (not to scale)"
    points = [value_text(keys[lead][i]) for i in order]
    return SweepAxis(number, name, order, ranks.astype(float) if scale == "ranks" else values, points, scale)


def _is_quantity(key: str, values: list[Any]) -> bool:
    """Seeds and target classes may be numbers, but nothing lies between two of them."""
    numbers = all(type(value) in (int, float) for value in values)
    return numbers and len(set(values)) == len(values) and key.lower().rpartition(".")[2] not in ("seed", "target")


def spacing_of(values: np.ndarray) -> Spacing:
    """Log for sorted values that span a decade and are much more even that way. Ranks if two would nearly touch."""
    spans_a_decade = len(values) > 2 and 0 < 10 * values[0] <= values[-1]
    if spans_a_decade and _unevenness(np.log(values)) < _unevenness(values) / 2:
        return "log"
    crowded = len(values) <= MOST_RANKED and np.diff(values).min() < MARKER_SHARE * np.ptp(values)
    return "ranks" if crowded else "linear"


def _unevenness(values: np.ndarray) -> float:
    steps = np.diff(values)
    return float(steps.std() / steps.mean())


def voter_axis(results: Results) -> SweepAxis | None:
    """The axis along which the population grows and keeps its make-up, if there is one."""
    return next((axis for axis in varying_axes(results) if _only_grows(results, axis)), None)


def _only_grows(results: Results, axis: SweepAxis) -> bool:
    """Whether it sweeps `voter_count`, or else only groups' counts and leaves every group's share as it is."""
    keys = [key.lower() for key in results.axes[axis.number]]
    if keys == ["voter_count"]:
        return True
    if not all(key.startswith("voters.") and key.endswith(".count") for key in keys):
        return False
    swept = {key.lower(): results.cells[key] for key in results.keys}
    groups = results.scenario["voters"].items()
    columns = {name: swept.get(f"voters.{name}.count".lower(), group.get("count", 0)) for name, group in groups}
    counts = pd.DataFrame(columns, results.cells.index).to_numpy(float)
    totals = rule_rows(results, BASELINE)["voters"].to_numpy()
    shares = (counts / totals[:, None])[cell_grid(results)]
    return bool(np.ptp(shares, axis=axis.number).max() < 1e-12 and (counts.sum(axis=1) == totals).all())
