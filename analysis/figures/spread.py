"""How the final error varies: between replications, and between classes."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from analysis.cells import final_tasks, labels
from analysis.figures.chart import Chart
from analysis.figures.estimates import dodge, draw_final_errors, shade_margins
from analysis.figures.references import STABLE_STATE, draw_exact
from analysis.figures.scales import fit_rates, name_ticks, scale_for, whole_ticks
from analysis.figures.style import MUTED, Pen
from analysis.figures.view import UNDECIDED, View, figure_call
from analysis.loops import stable_states, strays
from analysis.results import BASELINE
from analysis.wording import counted, rarity

MOST_BINS, MOST_CLASSES = 64, 16
TALLEST_LINEAR_BIN = 50  # beside a taller peak, only a log axis shows the few replications that lock in
UNDER_ONE = 0.6  # where that log axis starts, so that a single replication shows
LANE_INCHES = 0.1  # for one rule's stable states
NEARLY_HALF = 0.4  # with larger errors the axis runs to 1, to show on which side of one half they lie


@figure_call
def error_spread(view: View) -> Chart:
    """Histograms of the replications' final errors, under the predicted stable states. Lock-in is a second hump."""
    results, spread = view.results, view.table("spread")
    chart, subplots = view.by_cell(view.rules())
    states, summary = stable_states(results, view.cells).dropna(subset="value"), view.summary(view.rules())
    reached_from_equal_weights = states.loc[states["from_equal"] == 1, "value"]
    largest = max([spread["final_error"].max(), *reached_from_equal_weights])
    for subplot in subplots:
        ax, tasks = subplot.ax, final_tasks(results, subplot.cell)
        edges = lattice_edges(tasks, 1.0 if largest > NEARLY_HALF else largest)
        _draw_histograms(chart, ax, subplot.rows(spread), edges, view.pens)
        ax.set(xlabel=f"Final error (last {counted(tasks, 'task')})", ylabel="Replications")
        # In numbers, since areas on a log axis cannot be compared by eye.
        for row in subplot.rows(summary[summary["lock_in"] > 0]).itertuples():
            chart.note(ax, f"{view.pens[row.rule].label}: {rarity(row.lock_in)} locked in")
        for row in subplot.rows(strays(results, view.cells)).itertuples():
            chart.note(ax, f"{view.pens[row.rule].label}: {rarity(row.probability)} near no stable state")
        own = subplot.rows(states)
        beyond = own["value"] > ax.get_xlim()[1]
        if beyond.any():
            chart.note(ax, f"{counted(int(beyond.sum()), 'stable state')} further right, where no replication ended")
        _draw_states(chart, ax, own[~beyond], view.pens)
    lanes = max(subplot.rows(states)["rule"].nunique() for subplot in subplots)
    _fit_counts(view, chart.axes, min(0.5, lanes * LANE_INCHES / chart.height))
    if summary["undecided"].any():
        chart.footnote(UNDECIDED)
    return chart


def lattice_edges(tasks: int, reach: float) -> np.ndarray:
    """Bins of equally many possible values, the multiples of 1 / tasks. Any others would show a false comb."""
    values = min(tasks, max(ceil(reach * tasks), 4)) + 1
    per_bin = ceil(values / MOST_BINS)
    return (np.arange(ceil(values / per_bin) + 1) * per_bin - 0.5) / tasks


def _draw_histograms(chart: Chart, ax: Axes, rows: pd.DataFrame, edges: np.ndarray, pens: dict[str, Pen]) -> None:
    import seaborn

    for rule, own in rows.groupby("rule", sort=False):
        look = pens[rule].line | {"element": "step", "alpha": 0.2}
        seaborn.histplot(own.reset_index(), x="final_error", weights="count", bins=list(edges), ax=ax, **look)
        chart.key(pens[rule].label, ax.collections[-1])
    if edges[-1] > 1:
        chart.key("wrong half the time", ax.axvline(0.5, color=MUTED, linestyle=":", linewidth=1), rank=1)
    if len(edges) <= 6:  # so few that each possible value is a tick
        ax.set_xticks(((edges[1:] + edges[:-1]) / 2).round(12))
    ax.set_xlim(edges[0] - 0.01 * edges[-1], 1.01 * edges[-1])
    ax.xaxis.set_major_formatter("{x:.3g}")


def _draw_states(chart: Chart, ax: Axes, states: pd.DataFrame, pens: dict[str, Pen]) -> None:
    """Diamonds along the top, in a lane for each rule. All look alike, as none is the rule's predicted error."""
    for lane, (rule, own) in enumerate(states.groupby("rule", sort=False)):
        top = offset_copy(ax.get_xaxis_transform(), chart.figure, y=-(lane + 0.6) * LANE_INCHES)
        look: dict[str, Any] = STABLE_STATE | {"color": pens[rule].colour, "label": f"{pens[rule].label}: stable state"}
        ax.add_artist(Line2D(own["value"], np.ones(len(own)), transform=top, **look))
        chart.key("stable state", Line2D([], [], color=MUTED, **STABLE_STATE), rank=4)
        chart.footnote("A stable state is where one replication can settle, not a rule's mean error.")


def _fit_counts(view: View, axes: list[Axes], free: float) -> None:
    """Gives all one range of y, of which the top share stays `free` for the stable states."""
    tallest = max(ax.dataLim.ymax for ax in axes)
    for ax in axes:
        if view.scale == "log" or (view.scale is None and tallest > TALLEST_LINEAR_BIN):
            span = 1.4 * tallest / UNDER_ONE  # with some headroom
            ax.set(yscale="log", ylim=(UNDER_ONE, UNDER_ONE * span ** (1 / (1 - free))))
        else:
            ax.set_ylim(0, 1.05 * tallest / (1 - free))
            whole_ticks(ax.yaxis)


@figure_call
def error_by_class(view: View) -> Chart:
    """Each rule's final error given the true class, with plurality's exact error and the sign of δ."""
    chart, subplots = view.by_cell(view.rules())
    classes, theory, label = view.results.classes, view.table("theory_by_class"), labels(view.results)["class"]
    summary, methods = view.summary(view.rules()), classes.groupby(["cell", "rule"])["method"].first()
    cells_and_rules = list(zip(summary.index, summary["rule"], strict=True))
    # The footnote gives the method of the errors by class, which may differ from that of the overall error.
    view.explain(chart, summary.assign(method=methods[cells_and_rules].to_numpy()))
    for subplot in subplots:
        ax, rows = subplot.ax, classes.loc[[subplot.cell]]
        baseline = _hardest(chart, ax, rows[rows["rule"] == BASELINE])
        names, x = baseline["class"].tolist(), np.arange(len(baseline), dtype=float)
        rows = rows[rows["class"].isin(names)]
        ax.set(xlabel="True class", ylabel="Final error", yscale=view.scale or scale_for(rows))
        by_rule = subplot.rows(rows).groupby("rule", sort=False)
        for place, (rule, own) in enumerate(by_rule):
            places = x + dodge(place, len(by_rule))
            draw_final_errors(chart, ax, places, view.results, own, view.pens[rule], joined=False)
        shade_margins(chart, ax, np.arange(len(x) + 1) - 0.5, x, baseline["delta_min"].to_numpy())
        if unseen := int(baseline["final_error"].isna().sum()):
            chart.note(ax, f"{counted(unseen, 'class')} did not come up in the final rounds")
        exact = theory[theory["quantity"] == "exact"].loc[[subplot.cell]].set_index("class").loc[names]
        draw_exact(chart, ax, x + dodge(0, len(by_rule)), exact, "class", joined=False)
        name_ticks(ax.xaxis, x.tolist(), [label[name] for name in names], chart.width)
        ax.set_xlim(-0.5, len(names) - 0.5)
    fit_rates(chart.axes)
    return chart


def _hardest(chart: Chart, ax: Axes, baseline: pd.DataFrame) -> pd.DataFrame:
    """The classes to show, picked by margin: the largest of many noisy errors would show mostly chance."""
    if len(baseline) <= MOST_CLASSES:
        return baseline
    known, unseen = baseline["delta_min"].notna().any(), baseline["final_error"].isna()
    shown = f"The {MOST_CLASSES} with the smallest δ" if known else f"The first {MOST_CLASSES} classes"
    chart.note(ax, f"{shown}; unseen classes rank last" if unseen.any() else shown)
    order = baseline.assign(unseen=unseen).sort_values(["unseen", "delta_min"], kind="stable")
    return baseline[baseline["class"].isin(order["class"].head(MOST_CLASSES))]
