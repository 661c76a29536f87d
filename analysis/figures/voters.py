"""Error against the number of voters M: Figures 2, 3, 4 and 6 of the paper."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.cells import WIDEST_TRUSTED, predicted, rule_rows, setting
from analysis.figures import references
from analysis.figures.chart import Chart
from analysis.figures.estimates import FINAL, draw_final_errors
from analysis.figures.references import SMALLEST_DRAWN, papers_bound
from analysis.figures.scales import fit_log, whole_ticks
from analysis.figures.style import MUTED, Pen
from analysis.figures.sweep import voter_axis
from analysis.figures.view import View, figure_call
from analysis.results import BASELINE, Results
from analysis.wording import capitalised, from_log, number

LOWEST_SHOWN = 1e-30  # a longer axis would flatten the errors that can be simulated
STEPS = 150  # of a smooth line
OTHER_BOUNDS = ("chernoff", "hoeffding", "strong_majority", "lower_bound")
SLOPE = Pen("exp(slope × M)", MUTED, "", (0, (7, 2, 1, 2)), 1.2)


@figure_call
def error_by_voters(view: View) -> Chart:
    """Simulated, predicted and exact error against M, with the bounds on plurality and on each rule that learns."""
    chart, slices = _along_voters(view)
    for ax, cells in slices.items():
        voters = _voters(view.results, cells)
        # On a linear axis exponential decay is straight, but there these points would be heaped at its start.
        ax.set_xscale("log" if np.median(voters) < voters[-1] / 12 else "linear")
        _draw_errors(chart, ax, view, cells)
        for quantity in OTHER_BOUNDS:
            _draw_theory(chart, ax, view.results, cells, quantity)
    return chart


@figure_call
def decay_slope(view: View) -> Chart:
    """Each rule's error against M, beside a line with the slope (20) that plurality's must at last match or beat."""
    results = view.results
    chart, slices = _along_voters(view)
    for ax, cells in slices.items():
        _draw_errors(chart, ax, view, cells)
        # The largest M is the least bent by rounding.
        slope, reason = predicted(results, "slope").loc[cells[-1], ["value", "method"]]
        chart.note(ax, f"No slope: {reason}" if np.isnan(slope) else f"Slope (20): {number(slope)} per voter")
        for rule in view.rules():
            if seen := measured_slope(rule_rows(results, rule, cells)):
                chart.note(ax, f"{view.pens[rule].label}: {seen}")
        if np.isfinite(slope):
            voters = _voters(results, cells)
            x = np.geomspace(voters[0], voters[-1], STEPS)
            (line,) = ax.plot(x, np.maximum(np.exp(slope * x), SMALLEST_DRAWN), **SLOPE.line)
            chart.key(SLOPE.label, line, rank=3)
    chart.footnote("Of the slope's line, only the steepness counts.")
    return chart


def measured_slope(rows: pd.DataFrame) -> str:
    """States the slope of the error's logarithm, over the upper half of the sizes at which that is known well."""
    rows = rows[(rows["final_low"] > 0) & (rows["final_high"] <= WIDEST_TRUSTED * rows["final_low"])]
    if len(rows) < 2:
        return ""
    ends = rows.iloc[[(len(rows) - 1) // 2, -1]]
    (first, last), (value, low, high) = ends["voters"], np.log(ends[FINAL].to_numpy()).T
    slope, reach = np.diff(value)[0] / (last - first), np.hypot(*(high - low) / 2) / (last - first)
    stated = number(slope) + (f" ± {reach:.1g}" if reach > abs(slope) / 1000 else "")
    return f"{stated} from M = {first:,.0f} to {last:,.0f}"


def _along_voters(view: View) -> tuple[Chart, dict[Axes, np.ndarray]]:
    """The chart, and the cells of each subplot by rising M."""
    axis = voter_axis(view.results)
    if axis is None:
        raise ValueError("this figure needs a sweep over the number of voters that keeps the groups' proportions")
    chart, slices = view.along(axis, view.rules(), height=2.8)
    if view.rules() != [BASELINE]:
        chart.footnote(references.WHOSE_BOUNDS)
    return chart, slices


def _voters(results: Results, cells: np.ndarray) -> np.ndarray:
    return rule_rows(results, BASELINE, cells)["voters"].to_numpy(float)


def _draw_errors(chart: Chart, ax: Axes, view: View, cells: np.ndarray) -> None:
    """The errors, then their bounds. The errors set the range, which ends at 1: a vacuous bound runs off it."""
    results, voters = view.results, _voters(view.results, cells)
    one_round = all(setting(results, cell, "rounds") == 1 for cell in cells)
    ax.set(xlabel="Voters, M", ylabel="Error rate" if one_round else "Final error", yscale="log")
    whole_ticks(ax.xaxis)
    for rule in view.rules():
        own = rule_rows(results, rule, cells)
        draw_final_errors(chart, ax, voters, results, own, view.pens[rule], joined=rule != BASELINE)
        x, rows = _smoothed(ax, voters, predicted(results, "predicted_error", rule).loc[cells])
        references.draw_prediction(chart, ax, x, rows["value"], view.pens[rule], floor=0, joined=True)
    _draw_theory(chart, ax, results, cells, "exact")
    fit_log([ax], max(min(ax.dataLim.minposy, 0.5), LOWEST_SHOWN), 1)
    exact = predicted(results, "exact").loc[cells].dropna(subset="value")
    if exact.empty:
        chart.note(ax, f"No exact error: {predicted(results, 'exact').at[cells[-1], 'method']}")
    if exact["value"].min() < LOWEST_SHOWN:
        least = exact.sort_values("log10", na_position="first").iloc[0]
        chart.note(ax, f"Exact error falls off the axis, to {from_log(least['value'], least['log10'], 2)}")
    _draw_theory(chart, ax, results, cells, papers_bound(results, cells.tolist()))
    for rule in view.rules():
        bounds = predicted(results, "first_error_bound", rule).loc[cells]
        # A vacuous one is stored as 1, and a line from there would lie under the true bound.
        x, rows = _smoothed(ax, voters, bounds.assign(log10=bounds["log10"].where(bounds["value"] < 1)))
        references.draw_rules_bound(chart, ax, x, rows["value"].to_numpy(float), view.pens[rule])


def _draw_theory(chart: Chart, ax: Axes, results: Results, cells: np.ndarray, quantity: str) -> None:
    """Draws one quantity against M or, if it is a bound that is vacuous throughout, says so."""
    voters, rows = _voters(results, cells), predicted(results, quantity).loc[cells]
    vacuous = references.is_vacuous(quantity, rows["value"].dropna())
    if len(vacuous) and vacuous.all():
        chart.note(ax, f"{capitalised(references.PENS[quantity].label)}: vacuous throughout")
        return
    voters, rows = _smoothed(ax, voters, rows)
    references.draw_curve(chart, ax, voters, quantity, rows)
    if vacuous.any() and quantity != "lower_bound":
        chart.footnote("A bound above 1 is vacuous.")


def _smoothed(ax: Axes, voters: np.ndarray, rows: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Joins the points by exponential decay in M, from `log10`, so that a line also leads to one that underflows."""
    if ax.get_xscale() != "log" and not (rows["log10"] < np.log10(SMALLEST_DRAWN)).any():
        return voters, rows
    x = np.union1d(voters, np.geomspace(voters[0], voters[-1], STEPS))
    logs = np.interp(x, voters, rows["log10"])
    return x, rows.set_axis(voters).reindex(x).assign(value=np.maximum(10**logs, SMALLEST_DRAWN))
