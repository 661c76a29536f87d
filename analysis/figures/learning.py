"""The test error of networks that were trained on answers to questions, and the bound on their excess risk."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from analysis.columns import with_intervals
from analysis.figures.chart import Chart
from analysis.figures.estimates import draw_estimates
from analysis.figures.scales import whole_ticks
from analysis.figures.style import GROUP_COLOURS, MUTED, Pen, house_style
from analysis.labels import short_labels

ORDINARY = "ordinary"
ERROR, MAE = with_intervals("test_error"), with_intervals("test_mae")
COLOURS = {"which-one": GROUP_COLOURS[0], "is-in": GROUP_COLOURS[2], "candidates": GROUP_COLOURS[4]}
BOUND = Pen("bound on the excess risk", "", "x", ":")


@house_style()
def error_by_question_items(summary: pd.DataFrame, name: str) -> Figure:
    """From the summary.csv of `learn`, two subplots for each ballot: the test error, and the MAE beside its bound."""
    ordinary = summary[summary["ballot"] == ORDINARY].iloc[0]
    ballots = summary[summary["ballot"] != ORDINARY].groupby("ballot", sort=False)
    chart = Chart(2 * len(ballots), columns=2, height=2)
    relative = summary[MAE] / ordinary["test_mae"]
    most_error = max(summary[ERROR].max(axis=None), 0.01)
    most_ratio = max(summary["bound_ratio"].max(), relative.where(np.isfinite(relative), 1).max(axis=None))
    for errors, ratios, (ballot, rows) in zip(chart.axes[::2], chart.axes[1::2], ballots, strict=True):
        sizes, pen = rows["ballot_size"].to_numpy(float), Pen(str(ballot), COLOURS[ballot])
        title, size = str(ballot).capitalize(), "Candidates, N" if ballot == "candidates" else "Question items, I"
        errors.axhspan(*ordinary[ERROR[1:]], color=MUTED, alpha=0.2, linewidth=0)
        _frame(chart, errors, sizes, ordinary["test_error"], most_error)
        chart.titles |= {errors: f"{title}: error", ratios: f"{title}: test MAE and bound"}
        errors.set(xlabel=size, ylabel="Test error")
        errors.yaxis.set_major_formatter(PercentFormatter(1))
        draw_estimates(chart, errors, sizes, rows[ERROR], pen)
        _frame(chart, ratios, sizes, 1, most_ratio)
        ratios.set(xlabel=size, ylabel="Relative to ordinary labels")
        ratios.yaxis.set_major_formatter("{x:g} ×")
        (bound,) = ratios.plot(sizes, rows["bound_ratio"], marker=BOUND.marker, markersize=4, **BOUND.line)
        chart.key(BOUND.label, bound, rank=2)
        draw_estimates(chart, ratios, sizes, relative.loc[rows.index], pen)
    spread = f"Means of {ordinary['seeds']} seeds, with 95% intervals." if ordinary["seeds"] > 1 else "One seed."
    chart.footnote(f"Data: {short_labels([name], 40)[name]}. {spread}")
    chart.footnote("The bound is our derivation, after Kawamoto and Uchida. It shows a scaling, and predicts no value.")
    return chart.finish()


def _frame(chart: Chart, ax: Axes, sizes: np.ndarray, ordinary: float, top: float) -> None:
    """Sets the ranges and ticks, and draws the level that ordinary labels reach."""
    chart.key("ordinary labels", ax.axhline(ordinary, color=MUTED, linestyle="--", linewidth=1), rank=1)
    margin = max(0.5, 0.04 * (sizes.max() - sizes.min()))
    ax.set(xlim=(sizes.min() - margin, sizes.max() + margin), ylim=(-0.02 * top, 1.05 * top))
    whole_ticks(ax.xaxis)
