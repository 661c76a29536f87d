"""The cause of what the error does: who holds the weight, and the margin δ under those weights."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from analysis.cells import FEW_CELLS
from analysis.columns import with_intervals
from analysis.figures.chart import Chart
from analysis.figures.estimates import NEGATIVE_SHADE, draw_estimates, round_axis
from analysis.figures.scales import fit_rates
from analysis.figures.style import FAINT, MUTED, Pen, group_pens
from analysis.figures.view import MOST_SUBPLOTS, RULES_IN_A_SUBPLOT, View, figure_call
from analysis.results import BASELINE
from analysis.wording import listed

SHARE, DELTA = with_intervals("share"), with_intervals("delta")
HEAD_COUNT = "share of the voters"


def weighting_rules(view: View) -> list[str]:
    """Those under which some group's say differs from its share of the voters."""
    weights = view.table("weights")
    heads = weights[weights["rule"] == BASELINE].groupby(["cell", "group"])["share"].first()
    own = heads.reindex(pd.MultiIndex.from_arrays([weights.index, weights["group"]])).to_numpy()
    rules = weights.loc[abs(weights["share"] - own) > 1e-9, "rule"].unique()
    return [rule for rule, traits in view.traits.items() if rule in rules and traits.weighs_by != "truth"]


@figure_call
def weight_shares(view: View) -> Chart:
    """Each group's share of the weight, or of the stake, as a round begins, in a subplot for each cell and rule."""
    weights = view.table("weights")
    small = len(view.results.cells) <= FEW_CELLS
    most = max(1, MOST_SUBPLOTS // len(view.cells)) if small else RULES_IN_A_SUBPLOT // 2
    rules, left_out = view.at_most(list(view.asked_rules or weighting_rules(view) or [BASELINE]), most)
    chart, subplots = view.grid([[rule] for rule in rules], height=2.1 if len(rules) < 3 else 1.4)
    shares = weights[weights["rule"].isin(rules)].groupby(["cell", "rule", "group"], sort=False)["share"]
    moved = (shares.max() - shares.min())[shares.max() > 0].groupby("group", sort=False).max()
    pens = group_pens(moved, list(dict.fromkeys([*view.results.scenario["voters"], *weights["group"].unique()])))
    for ax, cell, (rule,) in subplots:
        chart.titles[ax] = f"{view.pens[rule].label}\n{view.title(cell)}"
        if not view.traits[rule].votes_by_weight:
            chart.note(ax, "Its weights only describe the voters")
        if view.traits[rule].signed_weights:
            chart.footnote("A negative weight counts by its size.")
        _draw_groups(chart, ax, weights.loc[[cell]], rule, pens)
        ax.set_ylabel("Share of the stake" if view.traits[rule].weighs_by == "stake" else "Share of the weight")
    fit_rates(chart.axes)
    chart.footnote(left_out)
    if weights["share_low"].notna().any():
        chart.footnote("Means over replications, with 95% intervals.")
    return chart


def _draw_groups(chart: Chart, ax: Axes, rows: pd.DataFrame, rule: str, pens: dict[str, Pen]) -> None:
    """Each group's share under one rule, against its share of the voters. A group without a pen is a faint line."""
    heads = rows[(rows["rule"] == BASELINE) & (rows["round"] == 1)].set_index("group")["share"]
    rows = round_axis(chart, ax, rows[rows["group"].isin(heads.index[heads > 0])])
    for group, own in rows[rows["rule"] == rule].groupby("group", sort=False):
        if group in pens:
            draw_estimates(chart, ax, own["round"], own[SHARE], pens[group])
            ax.axhline(heads[group], color=pens[group].colour, linestyle=":", linewidth=1.1, label=HEAD_COUNT)
        else:
            (line,) = ax.plot(own["round"], own["share"], color=FAINT, linewidth=0.7, zorder=1)
            chart.key("groups that move less", line, rank=1)
    chart.key(HEAD_COUNT, Line2D([], [], color=MUTED, linestyle=":"), rank=2)


def rules_with_margins(view: View) -> list[str]:
    """Those that have a δ of their own, under their weights."""
    known = view.table("trajectory").dropna(subset="delta")["rule"].unique()
    return [rule for rule in view.pens if rule in known and rule not in _without_own_margin(view)]


def _without_own_margin(view: View) -> list[str]:
    return [rule for rule, traits in view.traits.items() if traits.weighs_by in ("head", "truth")]


@figure_call
def margin_by_round(view: View) -> Chart:
    """The truth's smallest lead in expected share of the weighted vote, as each round begins."""
    trajectory = view.table("trajectory")
    if trajectory["delta"].isna().all():
        raise ValueError("this figure needs δ, and the run has none for these cells")
    rules = view.rules([BASELINE, *rules_with_margins(view)], "a rule with a δ")
    chart, subplots = view.by_cell(rules)
    shown = trajectory.loc[trajectory["rule"].isin(rules), DELTA]
    low, high = min(shown.min(axis=None), 0), max(shown.max(axis=None), 0)
    room = 0.06 * (high - low) or 0.1
    for subplot in subplots:
        ax = subplot.ax
        rows = round_axis(chart, ax, trajectory.loc[[subplot.cell]])
        for rule, own in subplot.rows(rows).dropna(subset="delta").groupby("rule", sort=False):
            pen = view.pens[rule]._replace(width=2.4 if rule == BASELINE else 1.4)
            draw_estimates(chart, ax, own["round"], own[DELTA], pen)
        ax.set(ylabel="Smallest δ under the weights", ylim=(low - room, high + room))
        chart.key("δ < 0: a rival leads", ax.axhspan(low - room, 0, **NEGATIVE_SHADE), rank=3)
    chart.footnote("Means over replications, with 95% intervals. Headings give δ under equal weights.")
    if view.summary(rules)["lock_in"].between(0.01, 0.99).any():
        chart.footnote("Where only some replications lock in, the mean describes neither them nor the rest.")
    if without := [view.pens[rule].label for rule in view.rules() if rule not in [*rules, *_without_own_margin(view)]]:
        chart.footnote(f"There is no δ for {listed(without)}.")
    return chart
