"""Figures of a fused table. Each function takes a `Fusion` and returns a matplotlib `Figure`."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis.columns import INTERVAL, NOMINAL, ORDINAL
from analysis.figures.chart import Chart
from analysis.figures.matrices import CLOSEST_ONLY, MARGIN, closest_classes, draw_matrix
from analysis.figures.scales import whole_ticks
from analysis.figures.style import FAINT, FIXED_COLOURS, INK, MUTED, house_style
from analysis.fusion.tables import RECOMMENDED, Fusion
from analysis.fusion.verdicts import BAD, worst_first
from analysis.results import BASELINE
from analysis.statistics import Interval
from analysis.wording import counted, listed, rule_name

BAD_COLOUR = "#882255"
MOST_VOTERS, MOST_IN_A_NARROW_MATRIX = 25, 10
ERRORS = {NOMINAL: "Share of gold tasks wrong", ORDINAL: "Grades off, on average", INTERVAL: "Mean absolute error"}
OFF_THE_SCALE = 10  # times the error of the recommended answer or the better baseline
MOST_POINTS = 300


@house_style()
def rule_errors(fusion: Fusion) -> Figure:
    """Each rule's error on the gold tasks, and its paired difference from the baseline's."""
    rows, baseline = fusion.summary, fusion.baseline
    error, difference, meaning = f"{fusion.measure}_error", f"{fusion.measure}_difference", ERRORS[fusion.scale]
    if fusion.scale == INTERVAL:
        error, difference = "error", f"{baseline}_difference"
        rows = rows[rows["error"] <= OFF_THE_SCALE * max(rows["error"].iloc[-1], rows["error"].head(2).min())]
    chart, name = Chart(2), baseline if baseline == BASELINE else f"the {baseline}"
    left, right = chart.axes
    chart.titles = {left: "Error", right: f"Against {name}"}
    chart.height = 0.4 + 0.26 * len(rows)
    for place, row in enumerate(rows.to_dict("records")):
        colour = FIXED_COLOURS.get(row["rule"], INK)
        _draw_interval(left, place, Interval.of(row, error), colour)
        if row["rule"] != baseline:
            _draw_interval(right, place, Interval.of(row, difference), colour)
    right.axvline(0, color=FIXED_COLOURS[BASELINE], linewidth=1, zorder=1)
    _name_rows(left, rows["rule"].map(rule_name).tolist())
    _name_rows(right, [""] * len(rows))
    left.set(xlabel=meaning, xlim=(0, None))
    right.set_xlabel(f"Error less {name}'s (below 0 is better)")
    if hidden := fusion.summary["rule"].drop(rows.index).map(rule_name).tolist():
        chart.footnote(f"Far off the scale: {listed(hidden)}.")
    chart.footnote(f"On {counted(rows['tasks'].iloc[0], 'gold task')}, with 95% intervals.")
    if fusion.scale == NOMINAL and rows["ties"].any():
        chart.footnote("Ties count at their expected value.")
    return chart.finish()


@house_style()
def voter_scores(fusion: Fusion) -> Figure:
    """The accuracy or agreement of the worst and the busiest voters, beside what chance would give them."""
    known = worst_first(fusion.voters).dropna(subset="score")
    rows = known.head(MOST_VOTERS).sort_values("score", kind="stable").reset_index()
    chart, ax = _single("Voters" if len(rows) == len(known) else f"{len(rows)} of {len(fusion.voters):,} voters")
    chart.height = 0.4 + 0.19 * len(rows)
    mixed = rows["by_gold"].nunique() > 1
    for place, row in rows.iterrows():
        colour, marker = (MUTED, "o") if row["sound"] else (BAD_COLOUR, "s")
        _draw_interval(ax, place, row[["score", "low", "high"]], colour, marker, row["by_gold"] or not mixed)
    (chance,) = ax.plot(rows["chance"], rows.index, "|", color=INK, markersize=8, clip_on=False)
    _name_rows(ax, rows["voter"].map(fusion.voter_labels).tolist())
    measure = "Accuracy on gold" if rows["by_gold"].any() else "Agreement with the recommended label"
    ax.set(xlabel="Accuracy (hollow: agreement)" if mixed else measure, xlim=(0, 1))
    if len(rows) < len(known):
        chart.footnote(voters_shown(fusion, rows))
    if not rows["sound"].all():
        chart.key("clearly bad", Line2D([], [], color=BAD_COLOUR, marker="s"))
    chart.key("by chance", chance)
    chart.footnote("Lines are 95% intervals.")
    return chart.finish()


def voters_shown(fusion: Fusion, shown: pd.DataFrame) -> str:
    """Which of the voters these first rows of `worst_first` are."""
    bad, all_bad = int((~shown["sound"]).sum()), fusion.voters["verdict"].isin(BAD).sum()
    if not bad:
        return f"Shown: the {len(shown):,} busiest voters."
    worst = f"the worst {bad:,} of {all_bad:,}" if bad < all_bad else f"all {bad:,}"
    others = f" and the {len(shown) - bad:,} busiest others" if bad < len(shown) else ""
    return f"Shown: {worst} clearly bad voters{others}."


@house_style()
def panel_errors(fusion: Fusion) -> Figure:
    """The error against the number of voters that are kept."""
    rows = fusion.panels
    chart, ax = _single("Smaller panels")
    ax.fill_between(rows["voters"], rows["error_low"], rows["error_high"], color=FAINT, alpha=0.5, linewidth=0)
    chart.key("answer from those kept", ax.plot(rows["voters"], rows["error"], "o-", color=INK, markersize=3)[0])
    of_all = (rows["error"] - rows["difference"]).iloc[0]
    chart.key("recommended answer from all", ax.axhline(of_all, color=BAD_COLOUR, linestyle="--"))
    ax.set_xscale("log" if rows["voters"].max() > MOST_VOTERS else "linear")
    whole_ticks(ax.xaxis)
    ax.set(xlabel="Voters kept", ylabel="Share of gold tasks wrong", ylim=(0, None))
    if rows["advised"].any():
        advised = rows[rows["advised"]]
        chart.key("advised", ax.plot(advised["voters"], advised["error"], "o", color=INK, ms=9, fillstyle="none")[0])
    chart.footnote("Out of fold, with 95% intervals.")
    return chart.finish()


@house_style()
def margin_matrix(fusion: Fusion) -> Figure:
    """δ on the gold tasks, with the truth in rows."""
    rows = fusion.margins
    names = sorted(closest_classes(rows, "delta"))
    matrix = rows.pivot(index="class", columns="rival", values="delta").reindex(index=names, columns=names)
    reach = matrix.abs().max(axis=None) or 1
    chart, ax = _heat_map("Margins on the gold tasks", matrix, fusion.class_labels, MARGIN, "RdBu", reach)
    ax.set(xlabel="Rival class", ylabel="True class")
    if len({*rows["class"], *rows["rival"]}) > len(names):
        chart.footnote(f"{CLOSEST_ONLY}.")
    return chart.finish()


@house_style()
def error_correlations(fusion: Fusion) -> Figure:
    """The correlation of each two voters' errors on the gold tasks."""
    rows = fusion.correlations
    names = sorted({*rows["voter"], *rows["other"]})
    half = rows.pivot(index="voter", columns="other", values="correlation").reindex(index=names, columns=names)
    matrix = half.fillna(half.T)
    chart, ax = _heat_map("Do voters err together?", matrix, fusion.voter_labels, "Correlation of errors", "PuOr_r", 1)
    ax.set(xlabel="Voter", ylabel="Voter")
    if len(names) < len(fusion.voters):
        chart.footnote(f"{len(names)} of {len(fusion.voters):,} voters, among those with most gold.")
    return chart.finish()


@house_style()
def confidence_spread(fusion: Fusion) -> Figure:
    """A histogram of the tasks by the confidence in their labels."""
    import seaborn

    chart, ax = _single("Confidence")
    labels = fusion.labels[fusion.labels["source"] != "gold"]
    seaborn.histplot(labels, x="confidence", bins=20, binrange=(0, 1), color=MUTED, edgecolor="white", ax=ax)
    ax.set(xlabel="Confidence in the recommended label", ylabel="Tasks", xlim=(0, 1))
    whole_ticks(ax.yaxis)
    if len(labels) < len(fusion.labels):
        chart.footnote("Gold tasks are left out.")
    if not fusion.run["gold_tasks"]:
        chart.footnote("From the votes alone, so it is no accuracy.")
    return chart.finish()


@house_style()
def confidence_against_gold(fusion: Fusion) -> Figure:
    """A calibration plot: the share of labels that are right, in each band of confidence."""
    bands: pd.DataFrame = fusion.calibration
    chart, ax = _single("Confidence against gold")
    chart.key("as often right as claimed", ax.plot([0, 1], [0, 1], "--", color=FAINT)[0])
    ax.vlines(bands["confidence"], bands["accuracy_low"], bands["accuracy_high"], color=INK, clip_on=False)
    ax.plot(bands["confidence"], bands["accuracy"], "o", color=INK, clip_on=False)
    ax.set(xlabel="Mean confidence", ylabel="Share of labels right", xlim=(0, 1.02), ylim=(0, 1))
    chart.footnote("A point for each band of confidence, with its 95% interval.")
    return chart.finish()


@house_style()
def voter_biases(fusion: Fusion) -> Figure:
    """The bias of the busiest voters whose votes are numbers, and their spread around it."""
    rows = fusion.voters.dropna(subset="spread").nlargest(MOST_VOTERS, "votes").sort_values("bias")
    chart, ax = _single(
        "Voters" if len(rows) == len(fusion.voters) else f"{len(rows)} of {len(fusion.voters):,} voters"
    )
    chart.height = 0.4 + 0.19 * len(rows)
    for place, (bias, spread) in enumerate(zip(rows["bias"], rows["spread"], strict=True)):
        _draw_interval(ax, place, (bias, bias - spread, bias + spread), MUTED)
    ax.axvline(0, color=INK, linewidth=1, zorder=1)
    _name_rows(ax, rows["voter"].map(fusion.voter_labels).tolist())
    ax.set_xlabel("Vote less label")
    _tame_scale(ax, "x", abs(rows["bias"]) + rows["spread"])
    chart.footnote("Points are biases, and lines reach one spread to each side.")
    return chart.finish()


@house_style()
def scores_against_gold(fusion: Fusion) -> Figure:
    """The truth of the gold tasks against their recommended score, and against the better baseline."""
    rows = fusion.labels[fusion.labels["source"] == "gold"]
    shown = rows.iloc[:: -(-len(rows) // MOST_POINTS)]
    chart, ax = _single("Scores against gold")
    for rule, colour, marker in ((fusion.baseline, FAINT, "x"), (RECOMMENDED, INK, ".")):
        chart.key(rule, ax.plot(shown[rule], shown["label"], marker, color=colour, markersize=5)[0])
    ends = np.linspace(shown["label"].min(), shown["label"].max(), 1000)
    chart.key("no error", ax.plot(ends, ends, "--", color=MUTED, linewidth=1, zorder=1)[0])
    ax.set(xlabel="Score", ylabel="Gold")
    for axis in "xy":
        _tame_scale(ax, axis, abs(shown[["label", fusion.baseline, RECOMMENDED]]).max(axis=1))
    some = f"{len(shown):,} of " if len(shown) < len(rows) else ""
    chart.footnote(f"{some}{counted(len(rows), 'gold task')}. No score has seen its own gold.")
    return chart.finish()


def _tame_scale(ax: Axes, axis: str, sizes: pd.Series) -> None:
    """Logarithmic away from 0, where a few sizes would leave no room for the rest."""
    if sizes.max() > 2 * OFF_THE_SCALE * (usual := sizes.quantile(0.25)) > 0:
        getattr(ax, f"set_{axis}scale")("symlog", linthresh=10 ** np.ceil(np.log10(usual)))
        getattr(ax, f"{axis}axis").get_major_locator().set_params(numticks=7)


def _single(title: str, width: float | None = None, has_colour_bar: bool = False) -> tuple[Chart, Axes]:
    """A chart of one subplot."""
    chart = Chart(width=width, has_colour_bar=has_colour_bar)
    chart.titles[chart.axes[0]] = title
    return chart, chart.axes[0]


def _heat_map(
    title: str, matrix: pd.DataFrame, labels: dict[str, str], meaning: str, palette: str, reach: float
) -> tuple[Chart, Axes]:
    """A chart of one matrix, whose colours run from -reach to reach."""
    chart, ax = _single(title, None if len(matrix) <= MOST_IN_A_NARROW_MATRIX else 6.4, has_colour_bar=True)
    draw_matrix(chart, ax, matrix, labels, palette, (-reach, reach))
    chart.colour_bar(ax.collections[0], meaning)
    return chart, ax


def _draw_interval(
    ax: Axes, row: int, estimate: Iterable[float], colour: str, marker: str = "o", filled: bool = True
) -> None:
    value, low, high = estimate
    ax.hlines(row, low, high, color=colour, linewidth=1.4)
    ax.plot(value, row, marker, color=colour, markerfacecolor=colour if filled else "white", clip_on=False)


def _name_rows(ax: Axes, names: list[str]) -> None:
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0, pad=6)
