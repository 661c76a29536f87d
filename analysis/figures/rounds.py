"""What becomes of each rule as the rounds pass: its error against the theory, its lock-in, and hysteresis."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from analysis.cells import THEORY, has_phases, predicted, sources
from analysis.columns import REPLICATIONS, with_intervals
from analysis.figures import references
from analysis.figures.chart import GAP, Chart
from analysis.figures.estimates import dodge, draw_estimates, round_axis
from analysis.figures.scales import Scale, fit_rates, scale_for
from analysis.figures.style import MUTED, Pen, scaled
from analysis.figures.view import RULES_IN_A_SUBPLOT, Subplot, View, figure_call
from analysis.results import BASELINE, Results
from analysis.wording import number

ERROR, LOCKED_IN = with_intervals("error"), with_intervals("locked_in")
RARE_LOCK_IN = 0.02  # less would not show on a survival curve
WAYS: dict[int, Any] = {1: ("as the strength rises", "-"), -1: ("as it falls again", (0, (3, 1.5)))}


@figure_call
def error_by_round(view: View) -> Chart:
    """Each rule's error in each round, with its prediction and its bound, and plurality's theory."""
    results, trajectory = view.results, view.table("trajectory")
    chart, subplots = view.by_cell(view.rules())
    view.explain(chart, view.summary([rule for subplot in subplots for rule in subplot.rules]))
    drawn = []
    for subplot in subplots:
        ax, own = subplot.ax, trajectory.loc[[subplot.cell]]
        ax.set(ylabel="Error rate", yscale=view.scale or _scale(results.summary.loc[[subplot.cell]], own))
        rows = round_axis(chart, ax, own)
        _draw_errors(chart, ax, subplot.rows(rows), view.pens)
        finals = subplot.rows(results.summary)
        for row in finals[(sources(results, finals) == THEORY) & (finals["replicated_error"] > 0)].to_dict("records"):
            chart.note(ax, f"{view.pens[row['rule']].label}: replications saw {number(row['replicated_error'])}")
        drawn.append(rows)
    reaches = [references.reach_of(ax, chart) for ax in chart.axes]  # before the theory moves them
    for subplot, rows, reach in zip(subplots, drawn, reaches, strict=True):
        _draw_theory(chart, subplot, results, rows[rows["rule"] == BASELINE], reach)
        _draw_rules_theory(chart, subplot, view, subplot.rows(rows), reach)
    fit_rates(chart.axes)
    if view.ax is None:
        for subplot in subplots:
            _label_final_errors(chart, subplot.ax, subplot.rows(results.summary), view.pens)
    return chart


def _draw_errors(chart: Chart, ax: Axes, rows: pd.DataFrame, pens: dict[str, Pen]) -> None:
    """A line for each rule in those rows of the trajectory or, for a single round, markers side by side."""
    single, by_rule = rows["round"].max() == 1, rows.groupby("rule", sort=False)
    for place, (rule, own) in enumerate(by_rule):
        pen, shift = pens[rule], dodge(place, len(by_rule)) if single else 0
        if rule == BASELINE and not single and (own["method"] != REPLICATIONS).all():
            pen = pen._replace(marker="", width=5)  # a smooth line would vanish under the theory's and the rules'
        draw_estimates(chart, ax, own["round"] + shift, own[ERROR], pen, joined=not single)


def _scale(summary: pd.DataFrame, trajectory: pd.DataFrame) -> Scale:
    """A rule that fails, in the end or under attack, is about the large errors, which a log axis would squeeze."""
    worst = trajectory["error"].max() if (summary["phases"] > 1).any() else summary["final_error"].max()
    return "linear" if worst >= 0.5 else scale_for(summary)


def _draw_theory(
    chart: Chart, subplot: Subplot, results: Results, baseline: pd.DataFrame, reach: tuple[float, float]
) -> None:
    """Plurality's exact error, its bounds and its limit. `baseline` has its rows of the trajectory."""
    ax, cell = subplot.ax, subplot.cell
    negative = results.summary.loc[[cell], "delta_min"].iloc[0] < 0
    quantities = "exact", "lower_bound" if negative else references.papers_bound(results, [cell]), "chernoff", "limit"
    levels = {quantity: predicted(results, quantity).loc[[cell]] for quantity in quantities}
    if all(rows["value"].isna().all() for rows in levels.values()):
        chart.note(ax, f"No exact error or bounds: {levels['exact'].at[cell, 'method']}")
        return
    chernoff = levels["chernoff"].at[cell, "value"]
    if np.isnan(chernoff) or references.is_vacuous("chernoff", chernoff):
        del levels["chernoff"]
    span: tuple[float, float] | None = ax.get_xlim()
    if has_phases(results, [cell]):
        final = baseline[baseline["final"] == 1]
        # A mean over several phases is no bound on any one round, so it gets no line.
        steady = np.allclose(final["exact"], levels["exact"]["value"], atol=0)
        span = (final["round"].min() - 0.5, ax.get_xlim()[1]) if steady else None
        chart.footnote("Where attacks change, plurality's bounds and limit are those of the last fifth.")
        if baseline["exact"].notna().all():
            pen = references.pen_of("exact", results.theory.loc[[cell]].query("quantity == 'exact' and rule == ''"))
            references.draw_phases(chart, ax, baseline, pen, reach[0])
            del levels["exact"]
    for quantity, rows in levels.items():
        references.draw_level(chart, ax, quantity, rows, reach, span)


def _draw_rules_theory(
    chart: Chart, subplot: Subplot, view: View, rows: pd.DataFrame, reach: tuple[float, float]
) -> None:
    """The prediction and the bound of each rule in those rows of the trajectory."""
    ax, single, by_rule = subplot.ax, rows["round"].max() == 1, rows.groupby("rule", sort=False)
    for place, (rule, own) in enumerate(by_rule):
        pen, shift = view.pens[rule], dodge(place, len(by_rule)) if single else 0
        references.draw_prediction(chart, ax, own["round"] + shift, own["predicted"], pen, reach[0], not single)
        bound = predicted(view.results, "first_error_bound", rule).at[subplot.cell, "value"]
        if reach[0] <= bound <= reach[1]:
            references.draw_rules_bound(chart, ax, ax.get_xlim(), np.full(2, bound), pen)
        elif bound < 1:
            chart.footnote("A rule's bound that lies far from the errors is not drawn.")


def _label_final_errors(chart: Chart, ax: Axes, summary: pd.DataFrame, pens: dict[str, Pen]) -> None:
    """Right of the subplot, each at its own height unless that would overprint another."""
    rows = summary[summary["final_error"] > 0].sort_values("final_error", kind="stable")
    if rows.empty:
        return
    size, scale = scaled(9, "font.size"), ax.yaxis.get_transform().transform
    heights = np.interp(scale(rows["final_error"].to_numpy()), scale(np.array(ax.get_ylim())), [0, 1])
    steps = size / 72 / chart.height * np.arange(len(rows))  # each lies at least a line above the one before
    heights = np.minimum(np.maximum.accumulate(heights - steps), 1 - steps[-1]) + steps
    beside = offset_copy(ax.transAxes, chart.figure, x=GAP / 2)
    for height, rule, error in zip(heights, rows["rule"], rows["final_error"], strict=True):
        ax.text(1, height, number(error, 2), c=pens[rule].colour, size=size, weight=700, va="center", transform=beside)
    chart.footnote("Coloured numbers: the error over the last fifth of the rounds.")


@figure_call
def lock_in_by_round(view: View) -> Chart:
    """The survival curve: the share of replications not yet locked in. On a log axis, the share that are."""
    trajectory = view.table("trajectory")
    rules = trajectory.dropna(subset="locked_in")["rule"].unique().tolist()
    rules = view.rules(rules, "a rule whose lock-in is recorded by round")
    chart, subplots = view.by_cell(rules)
    view.explain(chart, view.summary(rules))
    for subplot in subplots:
        ax, most = subplot.ax, trajectory.loc[trajectory.index == subplot.cell, "locked_in"].max()
        ax.set_yscale(view.scale or ("log" if 0 < most < RARE_LOCK_IN else "linear"))
        rare = ax.get_yscale() == "log"
        ax.set_ylabel("Share locked in" if rare else "Share not locked in")
        rows = round_axis(chart, ax, trajectory.loc[[subplot.cell]])
        for rule, own in subplot.rows(rows).dropna(subset="locked_in").groupby("rule", sort=False):
            shares = own.set_index("round")[LOCKED_IN]
            if not rare:  # from the left edge, where none has locked in yet
                shares = 1 - shares.reindex([ax.get_xlim()[0], *shares.index], fill_value=0).iloc[:, [0, 2, 1]]
            pen = view.pens[rule]._replace(marker="", width=1.6)
            draw_estimates(chart, ax, shares.index, shares, pen, steps=True)
    fit_rates(chart.axes, least_top=1)
    return chart


@figure_call
def hysteresis(view: View) -> Chart:
    """Each rule's error against the strength of a scheduled attack, on the way up and on the way back."""
    trajectory = view.table("trajectory").dropna(subset="strength")
    if trajectory.empty:
        raise ValueError("this figure needs an attack whose `strength` follows a schedule")
    rules, left_out = view.at_most(view.rules(), RULES_IN_A_SUBPLOT + 1)
    chart, subplots = view.grid([rules])
    chart.footnote(left_out)
    view.explain(chart, view.summary(rules))
    for subplot in subplots:
        subplot.ax.set(xlabel="Strength of the attack", ylabel="Error rate", yscale=view.scale or "linear")
        for rule, rows in subplot.rows(trajectory).groupby("rule", sort=False):
            strength = rows["strength"].to_numpy()
            for way, leg in legs(strength):
                pen = view.pens[rule]._replace(marker="", dashes=WAYS[way][1], width=1.4)
                draw_estimates(chart, subplot.ax, strength[leg], rows[ERROR].iloc[leg], pen)
                chart.key(WAYS[way][0], Line2D([], [], color=MUTED, linestyle=WAYS[way][1]), rank=1)
    fit_rates(chart.axes)
    return chart


def legs(strength: np.ndarray) -> list[tuple[int, slice]]:
    """The stretches over which it rises (1) or falls (-1). A pause belongs to the stretch before it."""
    steps = np.sign(np.diff(strength))
    moves = np.flatnonzero(steps)
    turns = moves[np.flatnonzero(np.diff(steps[moves])) + 1].tolist()
    first = int(steps[moves[0]]) if len(moves) else 1
    ends = zip([0, *turns], [*turns, len(strength)], strict=True)
    return [(first * (-1) ** i, slice(start, end + 1)) for i, (start, end) in enumerate(ends)]
