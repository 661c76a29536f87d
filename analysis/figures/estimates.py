"""Estimates with their intervals, and what stands behind them: the shading where δ < 0, and the axis of rounds."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from analysis.cells import THEORY, sources
from analysis.columns import with_intervals
from analysis.figures.chart import Chart
from analysis.figures.scales import whole_ticks
from analysis.figures.style import MUTED, Pen, scaled
from analysis.results import Results

FINAL, REPLICATED = with_intervals("final_error"), with_intervals("replicated_error")
MOST_MARKERS, MOST_LARGE_MARKERS, MOST_LIMITS = 30, 16, 20  # more in a row would merge into a bar
MOST_ROUNDS, ROUNDS_ON_A_LINEAR_AXIS = 500, 1000  # in longer runs the learning is over in the first few hundred
NEGATIVE_SHADE: dict[str, Any] = {"color": "#a06060", "alpha": 0.16, "linewidth": 0, "zorder": 0}


def draw_estimates(
    chart: Chart, ax: Axes, x: Any, estimates: pd.DataFrame, pen: Pen, joined: bool = True, steps: bool = False
) -> None:
    """`estimates` has three columns: value, low and high. On a log axis a 0 becomes a marker at its upper limit.

    Many points, or a pen without a marker, get a band in place of bars.
    """
    x = np.asarray(x, float)
    value, low, high = estimates.to_numpy(float).T
    if ax.get_yscale() == "log":
        unseen = value == 0
        draw_limits(chart, ax, x[unseen & (high > 0)], high[unseen & (high > 0)], pen, "v", "none seen: upper limit")
        value, low, high = (np.where(unseen, np.nan, column) for column in (value, low, high))
    look = pen.line
    look.update(linestyle=pen.dashes if joined else "none", drawstyle="steps-post" if steps else "default")
    banded = joined and (not pen.marker or len(x) > MOST_MARKERS)
    if banded:
        ax.fill_between(x, low, high, color=pen.colour, alpha=0.3, linewidth=0, step="post" if steps else None)
        dotted, size, alpha = isolated(value), 2.0, 0.25
    else:
        dotted, size, alpha = np.isfinite(value), 4.5 if len(x) <= MOST_LARGE_MARKERS else 3, 1
    look["markersize"] = scaled(size, "lines.markersize")
    if dotted.any():
        ax.vlines(x[dotted], low[dotted], high[dotted], pen.colour, linewidth=scaled(1, "lines.linewidth"), alpha=alpha)
    ax.plot(x, value, marker=(pen.marker or "o") if dotted.any() else "", markevery=dotted.tolist(), **look)
    chart.key(pen.label, Line2D([], [], marker="" if banded else pen.marker, **look))


def draw_final_errors(
    chart: Chart, ax: Axes, x: Any, results: Results, rows: pd.DataFrame, pen: Pen, joined: bool
) -> None:
    """A marker passes for a simulation. So the theory's values get dashes, and markers show what replications saw."""
    is_copied = sources(results, rows) == THEORY
    if not is_copied.any():
        draw_estimates(chart, ax, x, rows[FINAL], pen, joined)
        return
    seen = np.where(rows[["replicated_error"]] > 0, rows[REPLICATED], np.nan)
    simulated = pd.DataFrame(np.where(is_copied[:, None], seen, rows[FINAL]))
    draw_estimates(chart, ax, x, simulated, pen, joined=False)
    draw_estimates(chart, ax, x, rows[FINAL], pen._replace(marker="_"), joined)
    chart.footnote("Those are drawn as short dashes, and every marker is simulated.")


def isolated(values: np.ndarray) -> np.ndarray:
    """The points that a line alone would not show."""
    there = np.pad(np.isfinite(values), 1)
    return there[1:-1] & ~there[:-2] & ~there[2:]


def draw_limits(chart: Chart, ax: Axes, x: np.ndarray, limits: np.ndarray, pen: Pen, marker: str, label: str) -> None:
    """Hollow triangles that point to where the value lies. Each rule's are smaller, so that equal limits all show."""
    if not len(x):
        return
    earlier = sum(line.get_label() == label for line in ax.lines)
    look: dict[str, Any] = {"marker": marker, "linestyle": "none", "markerfacecolor": "none", "markeredgewidth": 1}
    (line,) = ax.plot(x, limits, color=pen.colour, markersize=max(3.0, 7.5 - 3 * earlier), label=label, **look)
    chart.key(label, Line2D([], [], color=MUTED, markersize=7, **look), rank=1)
    if len(x) > MOST_LIMITS:
        line.set_markevery(1 / MOST_LIMITS)  # a distance, as a share of the subplot's diagonal
        chart.footnote("Where triangles crowd, only some are drawn.")


def dodge(place: int, count: int) -> float:
    """The shift that sets one of several markers beside the others, within a category of width 1."""
    return (place - (count - 1) / 2) * min(0.2, 0.7 / count)


def shade_margins(chart: Chart, ax: Axes, edges: np.ndarray, x: np.ndarray, delta: np.ndarray) -> None:
    """Shades the stretches where δ < 0, and draws a line where δ = 0. Point i reaches from edge i to i + 1."""
    changes = np.flatnonzero(np.diff(np.pad(delta < 0, 1)))
    for start, end in changes.reshape(-1, 2):
        chart.key("δ < 0", ax.axvspan(edges[start], edges[end], label="δ < 0", **NEGATIVE_SHADE), rank=3)
    for place in x[delta == 0]:
        chart.key("δ = 0", ax.axvline(place, color="#a77", linewidth=1, linestyle=":", zorder=1, label="δ = 0"), rank=3)


def round_axis(chart: Chart, ax: Axes, rows: pd.DataFrame) -> pd.DataFrame:
    """Puts the rounds along x, and gives the rows to draw. Of too many rounds some are picked, never averaged."""
    rounds = np.unique(rows["round"])
    last = rounds[-1]
    ax.set_xlabel("Round")
    if last <= ROUNDS_ON_A_LINEAR_AXIS:
        whole_ticks(ax.xaxis)
        ax.set_xlim((0.5, last + 0.5) if last <= MOST_MARKERS else (-0.015 * last, 1.015 * last))
        return rows
    ax.set(xscale="log", xlim=(0.85, 1.15 * last))
    if len(rounds) <= MOST_ROUNDS:
        return rows
    chart.footnote(f"At most {MOST_ROUNDS} of the recorded rounds are drawn.")
    wanted = np.geomspace(1, last, MOST_ROUNDS).round()
    return rows[rows["round"].isin(rounds[np.searchsorted(rounds, wanted)])]
