"""How the final error varies: between replications, and between classes."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator

from analysis.cells import final_tasks, labels, summary_of
from analysis.figures.marks import (
    FINAL,
    dodge,
    draw_estimates,
    fit_rates,
    log_ticks,
    name_ticks,
    on_scale,
    scale_for,
    shade_margins,
    whole_ticks,
)
from analysis.figures.panels import Panels
from analysis.figures.references import draw_above_errors, draw_exact, lanes_height
from analysis.figures.style import MUTED, Pen
from analysis.figures.view import View, figure_call
from analysis.loops import stable_states, strays
from analysis.results import BASELINE
from analysis.wording import counted, rarity

MOST_BINS = 64
TALLEST_LINEAR_BIN = 50
MOST_CLASSES = 16


@figure_call
def error_spread(view: View) -> Panels:
    """Histograms of the replications' final errors, under the predicted stable states. Lock-in is a second hump."""
    results, spread = view.results, view.table("spread")
    panels, slots = view.cell_panels(view.rules())
    states = stable_states(results, view.cells).dropna(subset="value")
    largest = max([spread["final_error"].max(), *states.loc[states["from_equal"] == 1, "value"]])
    for slot in slots:
        edges = lattice_edges(final_tasks(results, slot.cell), 1.0 if largest > 0.4 else largest)
        for rule, rows in slot.rows(spread).groupby("rule", sort=False):
            _draw_histogram(panels, slot.ax, rows, edges, view.pens[rule])
        _fit_errors(panels, slot.ax, edges)
        summary = slot.rows(summary_of(results))
        for rule, share in zip(summary["rule"], summary["lock_in"], strict=True):
            # In numbers, since areas on a log axis cannot be compared by eye.
            panels.note(slot.ax, f"{view.pens[rule].label}: {rarity(share)} locked in" if share > 0 else "")
        for row in slot.rows(strays(results, view.cells)).itertuples():
            panels.note(slot.ax, f"{view.pens[str(row.rule)].label}: {rarity(row.probability)} near no stable state")
        draw_above_errors(panels, slot.ax, slot.rows(states), view.pens)
    _fit_counts(view, panels.axes, lanes_height(panels, max(slot.rows(states)["rule"].nunique() for slot in slots)))
    panels.footnote("An undecided task counts as an error." if view.summary(view.rules())["undecided"].any() else "")
    for ax, cell, _ in slots:
        window = counted(final_tasks(results, cell), "task")
        panels.label(ax, f"Final error (last {window})", on_scale(ax, "Replications"))
    return panels


def lattice_edges(tasks: int, reach: float) -> np.ndarray:
    """Bins of equally many possible values, the multiples of 1 / tasks. Any others would show a false comb."""
    values = min(tasks, max(ceil(reach * tasks), 4)) + 1
    per_bin = ceil(values / MOST_BINS)
    return (np.arange(ceil(values / per_bin) + 1) * per_bin - 0.5) / tasks


def _draw_histogram(panels: Panels, ax: Axes, rows: pd.DataFrame, edges: np.ndarray, pen: Pen) -> None:
    counts, _ = np.histogram(rows["final_error"], edges, weights=rows["count"])
    look: dict[str, Any] = pen.line | {"color": None, "facecolor": to_rgba(pen.colour, 0.2), "edgecolor": pen.colour}
    panels.key(pen.label, ax.stairs(counts, edges, fill=True, **look))


def _fit_errors(panels: Panels, ax: Axes, edges: np.ndarray) -> None:
    if edges[-1] > 1:
        panels.key("wrong half the time", ax.axvline(0.5, color=MUTED, linestyle=":", linewidth=1), rank=1)
    ax.set_xlim(edges[0] - 0.01 * edges[-1], 1.01 * edges[-1])
    ticks = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(0, min(edges[-1], 1))
    if len(edges) <= 6:  # so few that each possible value is a tick
        ticks = ((edges[1:] + edges[:-1]) / 2).round(12)
    ax.set_xticks([tick for tick in ticks if tick <= edges[-1]])
    ax.xaxis.set_major_formatter("{x:.3g}")


def _fit_counts(view: View, axes: list[Axes], free: float) -> None:
    """Beside a tall peak, only a log axis shows the few replications that lock in. The top share stays `free`."""
    tallest = max(ax.dataLim.ymax for ax in axes)
    for ax in axes:
        if view.scale == "log" or (view.scale is None and tallest > TALLEST_LINEAR_BIN):
            ax.set_yscale("log")
            ax.set_ylim(0.6, 0.6 * (1.4 * tallest / 0.6) ** (1 / (1 - free)))
            log_ticks(ax.yaxis, 1, 1.4 * tallest)
        else:
            ax.set_ylim(0, 1.05 * tallest / (1 - free))
            whole_ticks(ax.yaxis)


@figure_call
def error_by_class(view: View) -> Panels:
    """Each rule's final error given the true class, with plurality's exact error and the sign of δ."""
    panels, slots = view.cell_panels(view.rules())
    theory, label = view.table("theory_by_class"), labels(view.results)["class"]
    exact = theory[theory["quantity"] == "exact"]
    for slot in slots:
        ax, rows = slot.ax, view.results.classes.loc[[slot.cell]]
        baseline = _hardest(panels, ax, rows[rows["rule"] == BASELINE])
        names, x = baseline["class"].tolist(), np.arange(len(baseline), dtype=float)
        rows = rows[rows["class"].isin(names)]
        ax.set_yscale(view.scale or scale_for(rows[FINAL]))
        by_rule = slot.rows(rows).groupby("rule", sort=False)
        for place, (rule, own) in enumerate(by_rule):
            draw_estimates(panels, ax, x + dodge(place, len(by_rule)), own[FINAL], view.pens[rule], joined=False)
        shade_margins(panels, ax, np.arange(len(x) + 1) - 0.5, x, baseline["delta_min"].to_numpy())
        if unseen := int(baseline["final_error"].isna().sum()):
            panels.note(ax, f"{counted(unseen, 'class')} did not come up in the final rounds")
        own = exact.loc[[slot.cell]].set_index("class").loc[names]
        draw_exact(panels, ax, x + dodge(0, len(by_rule)), own, "class", joined=False)
        name_ticks(ax.xaxis, x.tolist(), [label[name] for name in names], panels.width)
        ax.set_xlim(-0.5, len(names) - 0.5)
        panels.label(ax, "True class", on_scale(ax, "Final error"))
    fit_rates(panels.axes)
    summary, classes = view.summary(view.rules()), view.results.classes
    methods = classes.groupby(["cell", "rule"])["method"].first()
    view.explain(panels, summary.assign(method=methods[list(summary["rule"].items())].to_numpy()))
    return panels


def _hardest(panels: Panels, ax: Axes, baseline: pd.DataFrame) -> pd.DataFrame:
    """By margin first: picking the largest of many noisy errors would show mostly chance."""
    if len(baseline) <= MOST_CLASSES:
        return baseline
    known = baseline["delta_min"].notna().any()
    panels.note(ax, f"The {MOST_CLASSES} with the smallest δ" if known else f"The first {MOST_CLASSES} classes")
    order = baseline.assign(unseen=baseline["final_error"].isna()).sort_values(["unseen", "delta_min"], kind="stable")
    return baseline[baseline["class"].isin(order["class"].head(MOST_CLASSES))]
