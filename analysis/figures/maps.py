"""Heat maps over two axes of a sweep, with the line δ = 0, in a subplot for each rule and setting of the other axes.

Tiles lie at their swept values, which may be uneven or on a log scale. `seaborn.heatmap` could only number them.
"""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import scipy  # loads a submodule when it is first used
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, ListedColormap, LogNorm, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from analysis.cells import judged_amplification, ranked_rules, rule_rows
from analysis.figures.chart import Chart
from analysis.figures.scales import LARGE_RATE, log_ticks
from analysis.figures.style import INK, colour_map, scaled
from analysis.figures.sweep import facets, varying_axes
from analysis.figures.view import View, figure_call
from analysis.loops import learners, lock_in_caveat
from analysis.results import BASELINE
from analysis.statistics import BETTER, verdict
from analysis.wording import counted

MOST_MAPS, FACETS_ALWAYS_ALLOWED = 9, 3
MOST_VECTOR_TILES = 100  # more make an SVG large, and show seams
MOST_DECADES = 13  # of a colour scale, so that one vanishing error does not make all the others alike
BLANK = "#bdbdbd"
RATIO_REACHES = (1.25, 1.5, 2, 3)  # the ends that a colour scale of amplification may have
POINTS_TO_INTERPOLATE = 8  # on a coarser grid the line would cut through tiles as if it were known there
MOST_NAMED_REGIONS = 3
JUST_ABOVE_ZERO = 1e-15  # so that a plateau of δ = 0 lies on one side of the line


class Maps:
    """The subplots of a figure over the sweep's two longest axes. `rows` has each one's rows of the summary."""

    def __init__(self, view: View, rules: list[str], one_per_rule: bool = True) -> None:
        axes = varying_axes(view.results)
        if len(axes) < 2:
            raise ValueError("heat maps need a sweep with two axes of several values each")
        self.view = view
        self.x, self.y = sorted(axes[:2], key=lambda axis: axis.number)
        most = max(FACETS_ALWAYS_ALLOWED, MOST_MAPS // len(rules))
        slices, left_out = facets(view.results, [self.y, self.x], most, view.asked_cells)
        rules, rules_left_out = view.at_most(rules, max(1, MOST_MAPS // len(slices)))
        count, columns = len(slices) * len(rules), len(rules) if len(rules) in (2, 3) else None
        self.chart = Chart(count, view.ax, view.width, columns=columns, height=2.8, has_colour_bar=one_per_rule)
        self.rows: dict[Axes, pd.DataFrame] = {}
        for ax, ((title, cells), rule) in zip(self.chart.axes, product(slices, rules), strict=True):
            self.chart.titles[ax] = f"{view.pens[rule].label}\n{title}" if one_per_rule else title
            self.rows[ax] = rule_rows(view.results, rule, cells)
        self.shown = pd.concat(self.rows.values()).dropna(subset="rule")
        self.chart.footnote(left_out)
        self.chart.footnote(rules_left_out)

    def grid(self, values: Any) -> np.ndarray:
        """A subplot's values, indexed [y, x]."""
        return np.asarray(values).reshape(len(self.y.places), len(self.x.places))

    def paint(self, ax: Axes, values: pd.Series, colours: Colormap, norm: Normalize, blank: str = "not run") -> None:
        """A missing value is grey, and `blank` says what that means."""
        look: dict[str, Any] = {"cmap": colours.with_extremes(bad=BLANK), "rasterized": len(values) > MOST_VECTOR_TILES}
        self.mesh = ax.pcolormesh(self.x.edges, self.y.edges, self.grid(values), norm=norm, **look)
        if values.isna().any():
            self.chart.key(blank, Patch(color=BLANK), rank=1)
        self._draw_boundary(ax, self.grid(rule_rows(self.view.results, BASELINE, values.index)["delta_min"]))
        self.x.apply(ax, "x", self.chart.width)
        self.y.apply(ax, "y", self.chart.height)
        ax.grid(False)

    def paint_rates(self, column: str, meaning: str, palette: str, top: float | None = None) -> Chart:
        """Paints every subplot on one scale, on which darker is worse. It is logarithmic if most rates are small."""
        rates = self.shown[column]
        seen = rates[rates > 0]
        small = rates.quantile(0.75) < LARGE_RATE and seen.max() > 10 * seen.min()
        self.view.explain(self.chart, self.shown, intervals=False)
        colours = colour_map(palette)
        if len(seen) and (self.view.scale == "log" if self.view.scale else small):
            low = max(seen.min(), seen.max() / 10**MOST_DECADES)
            for ax, rows in self.rows.items():
                self.paint(ax, rows[column].replace(0, np.nan), colours, LogNorm(low, seen.max()), "none seen")
            bar = self.chart.colour_bar(self.mesh, f"{meaning} (log scale)", "min" if low > seen.min() else "neither")
            log_ticks(bar.ax.yaxis)
        else:
            for ax, rows in self.rows.items():
                self.paint(ax, rows[column], colours, Normalize(0, top or rates.max() or 1), "no value")
            self.chart.colour_bar(self.mesh, meaning)
        return self.chart

    def _draw_boundary(self, ax: Axes, delta: np.ndarray) -> None:
        """Parts the cells where δ > 0 from the others, and names the sides."""
        positive, rest, known = delta > 0, delta <= 0, np.isfinite(delta)
        if not known.all():
            self.chart.note(ax, f"δ is unknown in {counted(int((~known).sum()), 'cell')}")
        if not (positive.any() and rest.any()):
            if known.any():
                self.chart.note(ax, f"{_sign(delta[known])} {'throughout' if known.all() else 'elsewhere'}")
            return
        if self.x.to_scale and self.y.to_scale and min(delta.shape) >= POINTS_TO_INTERPOLATE:
            line: Any = ax.contour(self.x.places, self.y.places, delta, levels=[JUST_ABOVE_ZERO])
            line.set_label("δ = 0")
            on_the_line = scipy.ndimage.binary_dilation(positive) & (delta == 0)
        else:
            borders = _borders(self.x.edges, self.y.edges, np.where(known, positive, np.nan))
            line = ax.add_collection(LineCollection(borders, label="δ changes sign"))
            on_the_line = np.zeros_like(known)
        halo = withStroke(linewidth=3, foreground="white")  # shows on dark and light tiles alike
        line.set(edgecolor=INK, linewidth=1.3, path_effects=[halo])
        self.chart.key(line.get_label(), Line2D([], [], color=INK, linewidth=1.3))
        for region in [*_regions(positive), *_regions(rest)]:
            self._name_region(ax, region, _sign(delta[region & ~on_the_line]))

    def _name_region(self, ax: Axes, region: np.ndarray, name: str) -> None:
        """Writes as far from the line as can be, where there is least to hide, and towards the subplot's middle."""
        depth = scipy.ndimage.distance_transform_edt(region)
        deepest = np.argwhere(depth == depth.max())
        i, j = deepest[len(deepest) // 2]
        plate = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1}
        text = ax.text(self.x.places[j], self.y.places[i], name, size=scaled(9, "font.size"), color=INK, bbox=plate)
        text.set_horizontalalignment(("left", "center", "right")[3 * j // region.shape[1]])
        text.set_verticalalignment(("bottom", "center", "top")[3 * i // region.shape[0]])
        text.set_in_layout(False)


@figure_call
def error_map(view: View) -> Chart:
    """Each rule's final error over two axes of a sweep, with the line δ = 0."""
    return Maps(view, view.rules()).paint_rates("final_error", "Final error", "rocket_r")


@figure_call
def lock_in_map(view: View) -> Chart:
    """The share of replications in which each rule locks in on wrong answers, over two axes of a sweep."""
    maps = Maps(view, view.rules(learners(view.results), "a rule that can lock in"))
    maps.chart.footnote(lock_in_caveat(view.results))
    return maps.paint_rates("lock_in", "Share locked in", "OrRd", top=1)


@figure_call
def best_rule_map(view: View) -> Chart:
    """The rule that errs least in each cell, of those that clearly beat plurality there, or else plurality."""
    maps, summary = Maps(view, [BASELINE], one_per_rule=False), view.results.summary
    rules = [BASELINE, *view.rules(ranked_rules(summary, view.traits), "a rule besides plurality")]
    winners = summary[summary["rule"].isin(rules) & (verdict(summary) == BETTER)]
    best = winners.sort_values("final_error", kind="stable").groupby("cell")["rule"].first()
    palette = ListedColormap([view.pens[rule].colour for rule in rules])
    for ax, rows in maps.rows.items():
        places = best.reindex(rows.index, fill_value=BASELINE).map(rules.index)
        maps.paint(ax, places, palette, Normalize(-0.5, len(rules) - 0.5))
        for place in sorted(set(places)):
            pen = view.pens[rules[place]]
            maps.chart.key(pen.label if place else "none beats plurality", Patch(color=pen.colour), rank=-1)
    maps.chart.footnote("Another rule may be as good within the intervals.")
    return maps.chart


@figure_call
def amplification_map(view: View) -> Chart:
    """Each rule's final error over plurality's, coloured only as far as the simulation bears it out."""
    maps = Maps(view, view.rules(list(view.pens)[1:], "a rule besides plurality"))
    ratios = _supported_ratios(maps.shown)
    strongest = max(ratios.max(), 1 / ratios.min())
    reach = next((reach for reach in RATIO_REACHES if not strongest > reach), RATIO_REACHES[-1])
    colours, norm = colour_map("RdBu_r"), LogNorm(1 / reach, reach)
    for ax, rows in maps.rows.items():
        maps.paint(ax, _supported_ratios(rows), colours, norm, "too few errors to tell")
        i, j = np.nonzero(maps.grid(judged_amplification(rows)["limit"].notna()))
        if len(i):
            (dots,) = ax.plot(maps.x.places[j], maps.y.places[i], "o", color=INK, ms=3, mec="white", mew=0.4, zorder=4)
            maps.chart.key("at least this strong", dots, rank=2)
    view.explain(maps.chart, maps.shown, intervals=False)
    bar = maps.chart.colour_bar(maps.mesh, "← helps | harms →", "both" if strongest > reach else "neither")
    ticks = sorted({1.0, *(step**sign for step in RATIO_REACHES if reach / 2 < step <= reach for sign in (1, -1))})
    bar.set_ticks(ticks, labels=[f"{tick:.{2 if tick < 1 else 3}g}" for tick in ticks])
    bar.minorticks_off()
    maps.chart.footnote("Amplification is the final error over plurality's. White where its 95% interval includes 1.")
    return maps.chart


def _supported_ratios(rows: pd.DataFrame) -> pd.Series:
    """Amplification, but 1 where its interval includes 1, and the end nearest 1 where its interval is wide."""
    judged = judged_amplification(rows)
    includes_1 = (judged["low"] <= 1) & (judged["high"] >= 1)
    return judged["value"].mask(includes_1, 1).where(judged["limit"].isna(), judged["limit"].to_numpy())


def _sign(delta: np.ndarray) -> str:
    """What is true of all these margins, which lie on one side of the line."""
    if not delta.any():
        return "δ = 0"
    if (delta > 0).all():
        return "δ > 0"
    return "δ < 0" if (delta < 0).all() else "δ ≤ 0"


def _regions(side: np.ndarray) -> list[np.ndarray]:
    """The largest connected parts of one side."""
    numbers, count = scipy.ndimage.label(side, np.ones((3, 3)))
    return sorted((numbers == i + 1 for i in range(count)), key=np.count_nonzero, reverse=True)[:MOST_NAMED_REGIONS]


def _borders(x: np.ndarray, y: np.ndarray, inside: np.ndarray) -> list[list[tuple[float, float]]]:
    """The edges between tiles that are `inside` (1) and outside (0). NaN is unknown."""
    along_x, along_y = (np.argwhere(abs(np.diff(inside, axis=axis)) == 1) for axis in (1, 0))
    upright = [[(x[j + 1], y[i]), (x[j + 1], y[i + 1])] for i, j in along_x]
    return upright + [[(x[j], y[i + 1]), (x[j + 1], y[i + 1])] for i, j in along_y]
