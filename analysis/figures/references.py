"""The theory on a figure: plurality's exact error and bounds, and each learning rule's prediction and bound."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D
from matplotlib.patheffects import withTickedStroke

from analysis.cells import predicted
from analysis.figures.chart import Chart
from analysis.figures.estimates import isolated
from analysis.figures.style import MUTED, Pen
from analysis.results import Results
from analysis.wording import capitalised, counted, from_log, number

PAPER = "#882255"
PENS = {
    "exact": Pen("plurality, exact", "", "", "-", 1),
    "theorem1": Pen("Theorem 1 bound", PAPER, "", (0, (4, 1.5)), 1.4),
    "theorem4": Pen("Theorem 4 bound", PAPER, "", (0, (2, 1)), 1.4),
    "lower_bound": Pen("lower bound", PAPER, "", (0, (5, 1.5, 1, 1.5, 1, 1.5)), 1.2),
    "limit": Pen("limit as M → ∞", MUTED, "", (0, (1, 2)), 1.4),
    "chernoff": Pen("Chernoff bound", MUTED, "", (0, (5, 1.5, 1, 1.5)), 1.1),
    "hoeffding": Pen("Hoeffding bound", MUTED, "", (0, (1, 1.2)), 1.4),
    "strong_majority": Pen("strong-majority bound", "#a8a8a8", "", "-", 1.8),
}
ESTIMATED = PENS["exact"]._replace(label="plurality, computed", dashes=(0, (9, 1.5)))
NOT_BOUNDS = ("exact", "limit")
WHOSE_BOUNDS = "Named bounds are proved for plurality only."
RULES_BOUND = Pen("rule's proved bound", MUTED, "", "-", 0.8)
STABLE_STATE: dict[str, Any] = {"marker": "D", "markersize": 5, "linestyle": "none", "clip_on": False}
PREDICTION_SHADE = 0.6  # of a rule's colour, so that the dashes show on top of its simulated line
DEPTH_BELOW_DATA, HEIGHT_OVER_DATA = 1e-3, 1.8  # factors by which the theory may stretch an axis
MOST_STEPS_IN_FRONT = 20  # more would hide the simulated errors
SMALLEST_DRAWN = 1e-300  # just above where floats end


def papers_bound(results: Results, cells: Sequence[int]) -> str:
    """Theorem 1 is for identical voters, and Theorem 4 for any."""
    return "theorem1" if predicted(results, "theorem1").loc[cells, "value"].notna().all() else "theorem4"


def pen_of(quantity: str, rows: pd.DataFrame) -> Pen:
    """An estimate is not passed off as exact."""
    return ESTIMATED if quantity == "exact" and (rows["low"] < rows["high"]).any() else PENS[quantity]


def is_vacuous(quantity: str, value: Any) -> Any:
    """Whether a bound says no more than that an error lies between 0 and 1."""
    if quantity == "lower_bound":
        return value <= 0
    return (value >= 1) & (quantity not in NOT_BOUNDS)


def _rank(quantity: str) -> float:
    """In the legend the theory follows the rules, in the order of `PENS`."""
    return 2 + list(PENS).index(quantity) / len(PENS)


def floor_of(ax: Axes) -> float:
    """How far the theory may take an axis below the simulated values that are on it."""
    return ax.dataLim.minposy * DEPTH_BELOW_DATA if ax.get_yscale() == "log" else 0


def reach_of(ax: Axes, chart: Chart) -> tuple[float, float]:
    """The values that the theory may draw without squeezing the simulated ones. Linear subplots share a range."""
    tallest = max((other.dataLim.ymax for other in chart.axes if other.get_yscale() == "linear"), default=0)
    return floor_of(ax), HEIGHT_OVER_DATA * tallest if ax.get_yscale() == "linear" and tallest > 0 else np.inf


def draw_level(
    chart: Chart,
    ax: Axes,
    quantity: str,
    rows: pd.DataFrame,
    reach: tuple[float, float],
    span: tuple[float, float] | None,
) -> None:
    """One cell's value as a level line over `span`. Without one, or out of `reach`, it is only stated."""
    pen, value, log10 = pen_of(quantity, rows), rows["value"].iloc[0], rows["log10"].iloc[0]
    name, stated = capitalised(pen.label), ("≈ " if pen is ESTIMATED else "") + from_log(value, log10)
    if np.isnan(value):
        return
    if is_vacuous(quantity, value):
        chart.note(ax, f"{name}: {stated}, vacuous")
    elif span is None:
        chart.note(ax, f"{name}, last fifth: {stated}")
    elif value > reach[1]:
        chart.note(ax, f"{name}: {stated}, above the axis")
    elif value < reach[0]:
        chart.note(ax, f"{name}: {stated}" + ("" if stated == "0" else ", too small to draw"))
    else:
        chart.key(pen.label, ax.plot(span, [value, value], zorder=3, **pen.line)[0], _rank(quantity))
        if quantity not in NOT_BOUNDS:
            chart.footnote(WHOSE_BOUNDS)


def draw_curve(chart: Chart, ax: Axes, x: np.ndarray, quantity: str, rows: pd.DataFrame, joined: bool = True) -> None:
    """A quantity of plurality's along a sweep."""
    pen = pen_of(quantity, rows)
    if look := _draw_line(chart, ax, x, rows["value"], pen, joined):
        chart.key(pen.label, Line2D([], [], **look), _rank(quantity))


def draw_prediction(chart: Chart, ax: Axes, x: Any, errors: pd.Series, rule: Pen, floor: float, joined: bool) -> None:
    """A rule's predicted errors, as far down as `floor`."""
    if (errors < floor).any():
        chart.footnote("Predictions far under the simulated errors are not drawn.")
    shade = to_hex(tuple(PREDICTION_SHADE * np.array(to_rgb(rule.colour))))
    pen = Pen(f"{rule.label}, predicted", shade, "", (0, (4, 2.5)), 1.3)
    if look := _draw_line(chart, ax, x, errors.where(errors >= floor), pen, joined):
        chart.key("predicted", Line2D([], [], **look), rank=0.5)  # one key for all, as a long legend takes the room
        chart.footnote("Dark dashes on a rule's line are its predicted error.")


def draw_rules_bound(chart: Chart, ax: Axes, x: Any, bounds: np.ndarray, rule: Pen) -> None:
    """A rule's `first_error_bound`, where it is not vacuous. Its ticks point to where the errors must lie."""
    pen = RULES_BOUND._replace(label=f"{rule.label}, bound", colour=rule.colour)
    ticks = [withTickedStroke(angle=-90, spacing=7, length=0.4)]
    for stretch in np.ma.clump_unmasked(np.ma.masked_where(~(bounds < 1), bounds)):  # ticks cannot cross a gap
        marker = "_" if stretch.stop - stretch.start == 1 else ""
        ax.plot(x[stretch], bounds[stretch], marker=marker, markersize=12, path_effects=ticks, **pen.line)
        chart.key(RULES_BOUND.label, Line2D([], [], path_effects=ticks, **RULES_BOUND.line), rank=2.9)


def _draw_line(chart: Chart, ax: Axes, x: Any, column: pd.Series, pen: Pen, joined: bool) -> dict[str, Any]:
    """Where `joined` is false, each value is a dash. Returns the look for a legend, unless nothing was drawn."""
    values = column.to_numpy(float)
    if ax.get_yscale() == "log":
        values = np.where(values >= SMALLEST_DRAWN, values, np.nan)
    there = np.isfinite(values)
    if not there.any():
        return {}
    look: dict[str, Any] = pen.line | ({} if joined else {"linestyle": "none"})
    alone = isolated(values) if joined else there
    dash: dict[str, Any] = {"marker": "_", "markersize": min(12, 40 * chart.width / len(x)), "markeredgewidth": 1.1}
    ax.plot(x, values, markevery=alone.tolist(), zorder=3, **dash, **look)
    return look if joined else look | dash


def draw_phases(chart: Chart, ax: Axes, rows: pd.DataFrame, pen: Pen, floor: float) -> None:
    """Plurality's exact error in each round's phase, from its rows of the trajectory."""
    exact = rows["exact"]
    if (exact < floor).any():
        chart.note(ax, f"{capitalised(pen.label)}: down to {number(exact.min())}, too small to draw")
    flickers = np.count_nonzero(np.diff(exact)) > MOST_STEPS_IN_FRONT
    look: dict[str, Any] = pen.line | ({"zorder": 1.5, "linewidth": 0.5} if flickers else {"zorder": 3})
    (line,) = ax.plot(rows["round"], exact.where(exact >= floor), drawstyle="steps-mid", **look)
    chart.key(pen.label, line, _rank("exact"))


def draw_exact(chart: Chart, ax: Axes, x: np.ndarray, rows: pd.DataFrame, unit: str, joined: bool) -> None:
    """Plurality's exact error for each cell or class, as `unit` says, as far down as `floor_of`."""
    hidden = rows["value"] < floor_of(ax)
    if hidden.any():
        chart.note(ax, f"Exact error too small to draw in {counted(int(hidden.sum()), unit)}")
    draw_curve(chart, ax, x, "exact", rows.assign(value=rows["value"].mask(hidden)), joined)
