"""Figures of the strongest attacks. Each takes the `Attacks` of a folder."""

import re
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis.attacks import THREATS, Attacks
from analysis.cells import rule_traits
from analysis.columns import with_intervals
from analysis.figures.chart import Chart, wrap
from analysis.figures.estimates import draw_estimates
from analysis.figures.scales import fit_rates
from analysis.figures.style import INK, MUTED, Pen, house_style, pens_by_kind
from analysis.figures.sweep import facets, varying_axes

ERROR, WORST = with_intervals("error"), "Error under the strongest attack"
COSTS = {"votes_per_task": "Votes a task", "checks_per_task": "Share of the tasks checked"}
LOOKS = {"weights": ("#0072B2", "s"), "votes": ("#D55E00", "D")}  # the colour and marker of each threat
MOST_CHOICES, MOST_SLICES = 20, 3
ROW_HEIGHT, LABEL_WIDTH = 0.36, 2.6  # in inches; a row has room for two lines


@house_style()
def worst_cases(attacks: Attacks) -> Figure:
    """A row for each choice of a rule: its error under the scenario's attack and the strongest, and its ceiling."""
    strongest = attacks.worst_cases(attacks.threats[0])
    shown = strongest.head(MOST_CHOICES).set_index("choice")
    chart, places = Chart(width=7.4), np.arange(len(shown))
    (ax,) = chart.axes

    def mark(label: str, values: pd.Series, shift: float = 0, **look: Any) -> None:
        if values.notna().any():
            chart.key(label, ax.plot(values, places + shift, linestyle="none", clip_on=False, **look)[0])

    mark("the scenario's attack", shown["typed_error"], marker="o", color=MUTED, markerfacecolor="none", markersize=8)
    for sees, shift in zip(attacks.threats[::-1], (-0.14, 0.14) if len(attacks.threats) > 1 else (0,), strict=True):
        rows, (colour, marker) = attacks.worst_cases(sees).set_index("choice").loc[shown.index], LOOKS[sees]
        ax.hlines(places + shift, rows["error_low"], rows["error_high"], colour)
        mark(f"strongest, {THREATS[sees]}", rows["error"], shift, marker=marker, color=colour, markersize=5)
    mark("proved ceiling", shown["ceiling"], marker="|", color=INK, markersize=18, markeredgewidth=1.5)
    names = shown.index + np.where(shown["yardstick"], ", told who lies", "")
    lines = ["\n".join(wrap(part, LABEL_WIDTH, 9) for part in re.split(r" (?=\()", name, maxsplit=1)) for name in names]
    ax.set_yticks(places, lines, parse_math=False)
    chart.height = ROW_HEIGHT * max(len(shown), 3) * max(2, *(line.count("\n") + 1 for line in lines)) / 2
    ax.set(xlabel="Error over all rounds", xlim=(0, min(ax.get_xlim()[1], 1)), ylim=(len(shown) - 0.5, -0.5))
    if len(strongest) > len(shown):
        chart.footnote(f"Shows the best {len(shown)} of {len(strongest):,} choices.")
    return chart.finish()


def varying_costs(attacks: Attacks) -> list[str]:
    return [cost for cost in COSTS if attacks.summary[cost].nunique() > 1]


@house_style()
def worst_by_cost(attacks: Attacks) -> Figure:
    """Each choice's worst case against the votes and the checks that it spends, and the best that each budget buys."""
    panels = [(cost, sees) for cost in varying_costs(attacks) for sees in attacks.threats[::-1]]
    chart = Chart(len(panels), columns=len(attacks.threats))
    for ax, (cost, sees) in zip(chart.axes, panels, strict=True):
        rows, chart.titles[ax] = attacks.worst_cases(sees), THREATS[sees].capitalize()
        for _, alike in rows.sort_values(cost).groupby([other for other in COSTS if other != cost]):
            _draw_rules(chart, ax, attacks, alike, alike[cost], joined=not alike.duplicated(["rule", cost]).any())
        best = rows.query("not yardstick").groupby(cost)["error"].min().reindex(np.unique(rows[cost])).ffill().cummin()
        ax.step(best.index, best, where="post", color=MUTED, linewidth=1, linestyle=":", zorder=1)
        chart.key("the best for at most that cost", Line2D([], [], color=MUTED, linewidth=1, linestyle=":"), rank=1)
        ax.set(xlabel=COSTS[cost], ylabel=WORST)
    fit_rates(chart.axes)
    return chart.finish()


@house_style()
def worst_curve(attacks: Attacks) -> Figure:
    """Each rule's error under the strongest attack, along the sweep."""
    axis = varying_axes(attacks)[0]
    slices, left_out = facets(attacks, [axis], MOST_SLICES)
    panels = [(title, cells, sees) for title, cells in slices for sees in attacks.threats[::-1]]
    chart = Chart(len(panels), columns=len(attacks.threats))
    for ax, (title, cells, sees) in zip(chart.axes, panels, strict=True):
        rows = attacks.summary[attacks.summary["sees"] == sees].loc[cells]
        _draw_rules(chart, ax, attacks, rows, pd.Series(axis.places, cells)[rows.index], axis.scale != "names")
        chart.titles[ax] = f"{THREATS[sees].capitalize()}\n{title}"
        axis.apply(ax, "x", chart.width)
        ax.set_ylabel(WORST)
    chart.footnote(left_out)
    fit_rates(chart.axes)
    return chart.finish()


def _draw_rules(chart: Chart, ax: Axes, attacks: Attacks, rows: pd.DataFrame, x: pd.Series, joined: bool) -> None:
    pens: dict[str, Pen] = pens_by_kind({rule: traits.kind for rule, traits in rule_traits(attacks).items()})
    for rule, pen in pens.items():
        if (own := (rows["rule"] == rule).to_numpy()).any():
            draw_estimates(chart, ax, x[own], rows.loc[own, ERROR], pen, joined)
