"""Curves along one axis of a sweep, in a subplot for each setting of the others."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.cells import judged_amplification, predicted, rule_rows
from analysis.columns import with_intervals
from analysis.figures.chart import Chart
from analysis.figures.estimates import FINAL, dodge, draw_estimates, draw_final_errors, draw_limits, shade_margins
from analysis.figures.references import draw_exact, draw_prediction, floor_of
from analysis.figures.scales import LARGE_RATE, fit_log, fit_rates, scale_for
from analysis.figures.style import MUTED, Pen
from analysis.figures.sweep import axis_of, cost_axis, margin_axis, varying_axes
from analysis.figures.view import View, figure_call
from analysis.loops import learners, lock_in_caveat
from analysis.results import BASELINE
from analysis.wording import counted

COSTS_ON_A_LINEAR_AXIS = 30  # the largest over the smallest


class Curves:
    """The subplots of a figure along the swept key `x` or δ, by default along the sweep's longest numeric axis.

    Attributes:
        along: For each subplot, its cells in drawing order and their places on the x axis.
        rows: Those of the summary that are shown.
        joined: Whether anything lies between two points, so that a line may join them.
    """

    def __init__(self, view: View, x: str | None, rules: list[str]) -> None:
        if not varying_axes(view.results):
            raise ValueError("curves need a sweep, and this run has one cell")
        self.view, self.rules = view, rules
        by_margin = x == "delta_min"
        axis = margin_axis(view.results) if by_margin else axis_of(view.results, x)
        self.joined = by_margin or axis.scale != "names"
        self.chart, slices = view.along(axis, rules)
        self.along: dict[Axes, tuple[np.ndarray, np.ndarray]] = {}
        for ax, cells in slices.items():
            delta = rule_rows(view.results, BASELINE, cells)["delta_min"]
            if unknown := int(delta.isna().sum()):
                self.chart.note(ax, f"δ is unknown in {counted(unknown, 'cell')}")
            if by_margin:
                known = delta.dropna().sort_values(kind="stable")
                self.along[ax] = known.index.to_numpy(), known.to_numpy()
                _margin_along_x(self.chart, ax, known.to_numpy())
            else:
                self.along[ax] = cells, axis.places
                axis.apply(ax, "x", self.chart.width)
                shade_margins(self.chart, ax, axis.edges_at_zero(delta.to_numpy()), axis.places, delta.to_numpy())
        self.rows = view.summary(rules, np.concatenate([cells for cells, _ in self.along.values()]))

    def series(self, ax: Axes) -> Iterator[tuple[np.ndarray, pd.DataFrame, Pen]]:
        """For each rule in a subplot: its places on the x axis, its rows of the summary and its pen."""
        cells, x = self.along[ax]
        for place, rule in enumerate(self.rules):
            shift = 0 if self.joined else dodge(place, len(self.rules))
            yield x + shift, rule_rows(self.view.results, rule, cells), self.view.pens[rule]


def _margin_along_x(chart: Chart, ax: Axes, delta: np.ndarray) -> None:
    """Fits the x axis to those margins, which are sorted, and shades it left of 0."""
    ax.update_datalim(np.column_stack([delta, delta]), updatey=False)
    ax.autoscale_view()
    ax.set(xlabel="Smallest margin δ", xlim=ax.get_xlim())
    if (delta < 0).any():
        shade_margins(chart, ax, np.array([ax.get_xlim()[0], 0]), delta[:1], delta[:1])


@figure_call
def error_curve(view: View, x: str | None = None) -> Chart:
    """Each rule's final error along a sweep, simulated and in theory. `x` is a swept key, or "delta_min"."""
    curves = Curves(view, x, view.rules())
    fails = curves.rows["final_error"].median() > LARGE_RATE
    for ax, (cells, _) in curves.along.items():
        ax.set(ylabel="Final error", yscale=view.scale or ("linear" if fails else scale_for(curves.rows)))
        series = list(curves.series(ax))
        for places, rows, pen in series:
            draw_final_errors(curves.chart, ax, places, view.results, rows, pen, curves.joined)
        exact, floor = predicted(view.results, "exact").loc[cells], floor_of(ax)
        draw_exact(curves.chart, ax, series[0][0], exact, "cell", curves.joined)
        for rule, (places, _, pen) in zip(curves.rules, series, strict=True):
            errors = predicted(view.results, "predicted_error", rule).loc[cells, "value"]
            draw_prediction(curves.chart, ax, places, errors, pen, floor, curves.joined)
    fit_rates(curves.chart.axes)
    return curves.chart


@figure_call
def lock_in_curve(view: View, x: str | None = None) -> Chart:
    """The share of replications in which each rule locks in, along a sweep. `x` is as for `error_curve`."""
    curves = Curves(view, x, view.rules(learners(view.results), "a rule that can lock in"))
    rare = 0 < curves.rows["lock_in"].max() < LARGE_RATE
    for ax in curves.along:
        ax.set(ylabel="Share locked in", yscale=view.scale or ("log" if rare else "linear"))
        for places, rows, pen in curves.series(ax):
            draw_estimates(curves.chart, ax, places, rows[with_intervals("lock_in")], pen, curves.joined)
    fit_rates(curves.chart.axes, least_top=LARGE_RATE)
    curves.chart.footnote(lock_in_caveat(view.results))
    return curves.chart


@figure_call
def amplification_curve(view: View, x: str | None = None) -> Chart:
    """Each rule's final error over plurality's along a sweep, where it can be told. `x` is as for `error_curve`."""
    curves = Curves(view, x, view.rules(list(view.pens)[1:], "a rule besides plurality"))
    chart = curves.chart
    for ax in chart.axes:
        ax.set(ylabel="Amplification", yscale=view.scale or "log")
        chart.key("same as plurality", ax.axhline(1, color=MUTED, linewidth=0.8), rank=2)
        left_out = 0
        for places, rows, pen in curves.series(ax):
            judged = judged_amplification(rows)
            draw_estimates(chart, ax, places, judged[["value", "low", "high"]], pen, curves.joined)
            limit = judged["limit"].to_numpy()
            draw_limits(chart, ax, places[limit < 1], limit[limit < 1], pen, "v", "at most this")
            draw_limits(chart, ax, places[limit > 1], limit[limit > 1], pen, "^", "at least this")
            left_out += int((judged.isna().all(axis=1) & rows["rule"].notna()).sum())
        if left_out:
            chart.note(ax, f"{counted(left_out, 'point')} left out: too few errors to tell")
    if view.scale != "linear":
        low, high = min(ax.dataLim.minposy for ax in chart.axes), max(ax.dataLim.ymax for ax in chart.axes)
        fit_log(chart.axes, min(low, 0.75), max(high, 1.3))
    return chart


@figure_call
def error_by_cost(view: View) -> Chart:
    """Each rule's final error against the votes that it asks for. A line follows a swept `stop` or `committee`."""
    results, rules = view.results, view.rules()
    if results.summary["votes_per_task"].isna().all():
        raise ValueError("this figure needs `votes_per_task`, which these results lack")
    chart, slices = view.along(cost_axis(results), rules)
    fewest, most = view.summary(rules, np.concatenate(list(slices.values())))["votes_per_task"].agg(["min", "max"])
    for ax, cells in slices.items():
        ax.set(xlabel="Votes asked for a task", ylabel="Final error", xlim=(0, 1.05 * most))
        ax.set_yscale(view.scale or scale_for(view.summary(rules, cells)))
        if most > COSTS_ON_A_LINEAR_AXIS * fewest > 0:
            ax.set(xlim=(fewest / 1.2, most * 1.2), xscale="log")
        for rule in rules:
            rows = rule_rows(results, rule, cells).sort_values("votes_per_task", kind="stable")
            draw_estimates(chart, ax, rows["votes_per_task"], rows[FINAL], view.pens[rule], joined=len(cells) > 1)
        fit_rates([ax])
    return chart
