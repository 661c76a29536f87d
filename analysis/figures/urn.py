"""Why a rule amplifies: the error of its next decision against the share of its past ones that were wrong."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.special import ndtr, ndtri

from analysis.cells import has_phases, predicted
from analysis.figures.chart import Chart
from analysis.figures.estimates import NEGATIVE_SHADE
from analysis.figures.references import SMALLEST_DRAWN, STABLE_STATE
from analysis.figures.style import MUTED, Pen, scaled
from analysis.figures.view import View, figure_call
from analysis.loops import learners
from analysis.results import BASELINE
from analysis.wording import counted, listed

SHARES = np.linspace(0, 1, 401)
ENDS = (-0.03, 1.03)
TIPPING_POINT = STABLE_STATE | {"marker": "o", "markersize": 7, "markerfacecolor": "white", "markeredgewidth": 1.5}
CROSSINGS = {"stable": ("stable state", STABLE_STATE), "tipping": ("tipping point", TIPPING_POINT)}
SHORTEST_WITH_AN_ARROW = 0.15  # of the stretches between crossings
WORDS_HEIGHT = 0.13  # of the text on a side of the diagonal, as a share of the axis


@figure_call
def urn_function(view: View) -> Chart:
    """Each rule's urn function against the diagonal, with its stable states and tipping points."""
    results, urn = view.results, view.table("urn")
    rules = view.rules(urn["rule"].unique().tolist(), "a rule with an urn function")
    if view.asked_cells is None:
        view.cells = [cell for cell in view.cells if cell in urn.index]
    chart, subplots = view.by_cell(rules)
    for subplot in subplots:
        ax, cell, curves = subplot.ax, subplot.cell, []
        ax.set(xlabel="Share of past decisions wrong", ylabel="Error of the next decision", xlim=ENDS, ylim=ENDS)
        if np.isfinite(level := predicted(results, "exact").at[cell, "value"]):
            pen = view.pens[BASELINE]._replace(width=3)  # curves often run along it
            chart.key(pen.label, ax.plot(ENDS, [level, level], **pen.line)[0])
            curves.append(np.full_like(SHARES, level))
        by_rule = subplot.rows(urn).groupby("rule", sort=False)
        for place, (rule, rows) in enumerate(by_rule, 1):
            curves.append(_draw_curve(chart, ax, rows, view.pens[rule], later=len(by_rule) - place))
            if (errors := predicted(results, "errors_to_tip", rule).at[cell, "value"]) > 0:
                early = counted(int(errors), "early error")
                chart.note(ax, f"{view.pens[rule].label}: a wrong answer leads after {early}")
        if without := [rule for rule in subplot.rules if rule not in by_rule.groups]:
            chart.note(ax, f"No curve for {listed([view.pens[rule].label for rule in without])}")
        _draw_sides(ax, np.reshape(curves, (-1, len(SHARES))))
    chart.footnote("Predicted, not simulated. Runs drift along the arrows.")
    if without := [rule for rule in learners(results) if rule in view.rules() and rule not in rules]:
        chart.footnote(f"The theory has no curve for {listed([view.pens[rule].label for rule in without])}.")
    if has_phases(results, view.cells):
        chart.footnote("Where attacks change, it is as if all rounds had the voters of the last.")
    return chart


def _draw_curve(chart: Chart, ax: Axes, rows: pd.DataFrame, pen: Pen, later: int) -> np.ndarray:
    """Returns its errors at `SHARES`. Its markers are larger than those of `later` curves, which may cover them."""
    from scipy.interpolate import PchipInterpolator  # slow to load

    points = rows.drop_duplicates("wrong_share")
    scores = ndtri(points["error"].clip(SMALLEST_DRAWN, 1 - 1e-15))  # in which it is nearly straight
    errors = ndtr(PchipInterpolator(points["wrong_share"], scores)(SHARES))
    chart.key(pen.label, ax.plot(SHARES, errors, **pen._replace(width=1.8).line)[0])
    for crossing, (label, look) in CROSSINGS.items():
        if len(shares := rows.loc[rows["crossing"] == crossing, "wrong_share"]):
            own: dict[str, Any] = look | {"color": pen.colour, "markersize": look["markersize"] + min(2 * later, 6)}
            ax.plot(shares, shares, label=f"{pen.label}: {label}", zorder=4, **own)
            chart.key(label, Line2D([], [], color=MUTED, **look), rank=1)
    arrow = {"arrowstyle": "-|>", "color": pen.colour, "linewidth": 0, "mutation_scale": 17, "shrinkA": 0, "shrinkB": 0}
    for start, end in pairwise([0, *rows.loc[rows["crossing"].isin(list(CROSSINGS)), "wrong_share"], 1]):
        if end - start > SHORTEST_WITH_AN_ARROW:
            tip = np.searchsorted(SHARES, (start + end) / 2)
            tail = tip - 1 if errors[tip] > SHARES[tip] else tip + 1
            ax.annotate("", (SHARES[tip], errors[tip]), (SHARES[tail], errors[tail]), arrowprops=arrow)
    return errors


def _draw_sides(ax: Axes, curves: np.ndarray) -> None:
    """The diagonal, and what happens on either side of it. `curves` has a row of errors for each line."""
    ax.grid(False)
    ax.plot(ENDS, ENDS, color=MUTED, linewidth=0.8, zorder=1, label="diagonal")
    ax.fill_between(ENDS, ENDS, ENDS[1], **NEGATIVE_SHADE).set_alpha(0.1)
    look: dict[str, Any] = {"size": scaled(8.5, "font.size"), "style": "italic", "va": "center", "in_layout": False}
    ax.text(0.01, _clearest_height(curves, 0.38), "errors feed\non themselves", **look)
    ax.text(0.99, 1 - _clearest_height(1 - curves[:, ::-1], 0.2), "errors\ndie out", ha="right", **look)


def _clearest_height(curves: np.ndarray, width: float) -> float:
    """For text of that width at the left, over the diagonal: the highest place that is clear, or else the clearest."""
    heights = np.linspace(0.9, width + WORDS_HEIGHT, 12)
    gaps = np.abs(curves[:, width > SHARES].ravel() - heights[:, None])
    return heights[gaps.min(axis=1, initial=WORDS_HEIGHT).argmax()]
