"""One replication: when each rule was wrong, above the weights that it gave."""

from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from analysis.figures.chart import Chart, UsersAxes
from analysis.figures.estimates import round_axis
from analysis.figures.style import FAINT, INK, MUTED, Pen, group_pens, house_style
from analysis.figures.view import MOST_SUBPLOTS
from analysis.labels import WIDE_LABEL, short_labels
from analysis.wording import counted, rule_name

MOST_VOTER_LINES = 40
MOST_BARS, POOLED_BARS = 400, 100
STRIP, GAP = 0.17, 0.09  # of a subplot's height
UNDECIDED = "#a8a8a8"
OTHER_GROUPS = Pen("groups that move less", FAINT)


def replay(
    decisions: pd.DataFrame, votes: pd.DataFrame, replication: int, *, ax: UsersAxes = None, width: float | None = None
) -> Figure:
    """A subplot for each rule: the share of each round's tasks that it got wrong, and each voter's weight.

    Args:
        decisions, votes: The tables of a replay.
        ax, width: As for every figure. With one `ax`, give the tables' rows of one rule.
    """
    rules = decisions["rule"].unique().tolist()
    shown, labels = rules[:MOST_SUBPLOTS], short_labels(rules, WIDE_LABEL)
    with house_style(ax is not None):
        chart = Chart(len(shown), ax, width)
        for subplot in chart.axes:
            picked = round_axis(chart, subplot, decisions[["round"]].drop_duplicates())
        weights = _relative_weights(votes, picked["round"])
        means = weights.T.groupby("group", observed=True, sort=False).mean()
        pens = group_pens(means.max(axis=1) - means.min(axis=1), pd.Categorical(votes["group"]).categories)
        for subplot, rule in zip(chart.axes, shown, strict=True):
            own = decisions[decisions["rule"] == rule]
            chart.titles[subplot] = rule_name(labels[rule])
            chart.note(subplot, f"{counted(int((~own['correct']).sum()), 'error')} in {counted(len(own), 'task')}")
            _draw_weights(chart, subplot, weights.loc[rule], pens)
            _draw_errors(chart, subplot, own)
        chart.footnote(f"Replication {replication}. Weights are those with which a round begins, over their mean size.")
        if rules != shown:
            chart.footnote(f"Leaves out the last {counted(len(rules) - len(shown), 'rule')}.")
        return chart.finish()


def _relative_weights(votes: pd.DataFrame, rounds: pd.Series) -> pd.DataFrame:
    """A row for each rule and round, and a column for each voter. Weights that are all 0 count as equal."""
    first = votes[(votes["task"] == 1) & votes["round"].isin(rounds)]
    weights = first.pivot(index=["rule", "round"], columns=["group", "voter"], values="weight")
    return weights.div(weights.abs().mean(axis=1), axis=0).fillna(1)


def _draw_weights(chart: Chart, ax: Axes, weights: pd.DataFrame, pens: dict[str, Pen]) -> None:
    """Each group's mean, over a line for each of its voters or, if there are many, a band."""
    x, few = weights.index.to_numpy(float), weights.shape[1] <= MOST_VOTER_LINES
    groups, dot = weights.columns.get_level_values("group"), "o" if len(x) == 1 else ""
    if (weights == 1).all(axis=None):
        ax.plot(x, np.ones(len(x)), color=MUTED, linewidth=1.8, marker=dot, label="all voters")
        ax.text(0.5, 1.05, "all voters count equally", color=MUTED, ha="center", transform=ax.get_yaxis_transform())
        _fit_weights(ax, 0, 2)
        return
    for group in groups.unique():
        own, pen = weights.loc[:, groups == group].to_numpy(), pens.get(group, OTHER_GROUPS)
        if few:
            ax.plot(x, own, color=pen.colour, linewidth=0.5, alpha=0.55)
            ax.plot(x, own[:, own[-1].argmax()], color=pen.colour, linewidth=0.9)  # a dictator must not be missed
        elif group in pens:
            ax.fill_between(x, own.min(axis=1), own.max(axis=1), color=pen.colour, alpha=0.22, linewidth=0)
        above = 3 if group in pens else 1
        (line,) = ax.plot(x, own.mean(axis=1), color=pen.colour, linewidth=1.8, marker=dot, label=group, zorder=above)
        chart.key(pen.label, line, rank=group not in pens)
    if few:
        chart.key("one voter (bold: group mean)", Line2D([], [], color=MUTED, linewidth=0.5), rank=2)
    else:
        chart.key("lightest to heaviest voter", Patch(color=MUTED, alpha=0.22, linewidth=0), rank=2)
    _fit_weights(ax, min(weights.min(axis=None), 0), max(weights.max(axis=None), 1))


def _fit_weights(ax: Axes, low: float, high: float) -> None:
    """Leaves the top of the subplot to the strip of errors."""
    room, part = 0.04 * (high - low), 1 - STRIP - GAP
    bottom, top = low - room, high + room
    ax.set_yticks([tick for tick in MaxNLocator(5, steps=[1, 2, 5]).tick_values(low, high) if bottom <= tick <= top])
    ax.set_ylim(bottom, bottom + (top - bottom) / part)
    if not ax.spines["top"].get_visible():
        ax.spines["left"].set_bounds(bottom, top)
    ax.set_ylabel("Weight (equal = 1)", y=part / 2)


def _draw_errors(chart: Chart, ax: Axes, decisions: pd.DataFrame) -> None:
    """A strip of bars, for the shares of tasks that were wrong and undecided."""
    strip = ax.inset_axes((0, 1 - STRIP, 1, STRIP), xscale=ax.get_xscale(), xlim=ax.get_xlim(), ylim=(0, 1))
    edges = _bar_edges(decisions["round"].max(), ax.get_xscale() == "log")
    bars = np.searchsorted(edges, decisions["round"]) - 1
    errors, undecided = (
        np.bincount(bars, happened) / np.bincount(bars)
        for happened in (~decisions["correct"], decisions["decision"].isna())
    )
    wrong = errors - undecided
    chart.key("wrong", strip.stairs(wrong, edges, fill=True, color=INK, linewidth=0, label="wrong"), rank=3)
    if undecided.any():
        look = {"fill": True, "color": UNDECIDED, "linewidth": 0, "label": "undecided"}
        chart.key("undecided", strip.stairs(errors, edges, baseline=wrong, **look), rank=3)  # type: ignore[arg-type]
    strip.set(yticks=[0, 1], ylabel="Error", facecolor="#f4f4f4")
    strip.tick_params(axis="x", which="both", bottom=False, labelbottom=False)
    if len(errors) < decisions["round"].max():
        chart.footnote("Each bar of errors pools the rounds under it.")


def _bar_edges(rounds: int, logarithmic: bool) -> np.ndarray:
    """A bar for each round or, where those would be thinner than a pixel, for each run of rounds."""
    if logarithmic:
        ends = np.geomspace(1, rounds, POOLED_BARS).round().astype(int)
    else:
        ends = np.arange(0, rounds, 1 if rounds <= MOST_BARS else ceil(rounds / POOLED_BARS))
    return np.union1d([0, rounds], ends) + 0.5
