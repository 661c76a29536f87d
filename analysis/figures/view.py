"""The arguments that every figure of a run takes, and the cells and rules that it shows when it cannot show all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.cells import (
    FEW_CELLS,
    THEORY,
    cell_label,
    ranked_rules,
    regime_of,
    regime_scope,
    rule_traits,
    setting,
    shown_cells,
    sources,
    table_of,
)
from analysis.columns import RARE, REPLICATIONS
from analysis.figures.chart import Chart, UsersAxes
from analysis.figures.scales import Scale
from analysis.figures.style import Pen, house_style, pens_by_kind
from analysis.figures.sweep import SweepAxis, facets
from analysis.results import BASELINE, Results
from analysis.wording import counted, listed

RULES_IN_A_SUBPLOT, MOST_SUBPLOTS, MOST_FACETS = 4, 15, 6
LONGEST_TITLE = 48  # in letters
VOTERS_TO_MEET_A_SHARE = 200  # with as many, rounding moves a share by less than half a percent
UNDECIDED = "An undecided task counts as an error."


class Subplot(NamedTuple):
    """Shows some rules in one cell."""

    ax: Axes
    cell: int
    rules: list[str]

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[(table.index == self.cell) & table["rule"].isin(self.rules)]


@dataclass
class View:
    """A run, and what the caller has asked to see of it."""

    results: Results
    asked_cells: Sequence[int] | None = None
    asked_rules: Sequence[str] | None = None
    ax: UsersAxes = None
    width: float | None = None
    scale: Scale | None = None

    def __post_init__(self) -> None:
        self.traits = rule_traits(self.results)
        cells, rules, known = self.asked_cells, self.asked_rules, self.results.cells.index
        if cells is not None and not (len(cells) and set(cells) <= set(known)):
            raise ValueError(f"cells must be one or more numbers from 0 to {len(known) - 1}, not {cells!r}")
        if rules is not None and not (len(rules) and set(rules) <= self.pens.keys()):
            raise ValueError(f"rules must be a list of one or more of {list(self.pens)}, not {rules!r}")
        if self.scale not in (None, "linear", "log"):
            raise ValueError(f'scale must be "linear" or "log", not {self.scale!r}')
        self.cells = list(dict.fromkeys(shown_cells(self.results) if cells is None else cells))

    @cached_property
    def pens(self) -> dict[str, Pen]:
        """One for each rule of the run, whichever are shown."""
        return pens_by_kind({rule: traits.kind for rule, traits in self.traits.items()})

    def table(self, name: str) -> pd.DataFrame:
        """The rows of the cells that are shown."""
        return table_of(self.results, name, tuple(self.cells))

    def summary(self, rules: Sequence[str], cells: Any = None) -> pd.DataFrame:
        """The rows of those rules, by default in the cells that are shown."""
        rows = self.results.summary
        return rows[rows["rule"].isin(rules) & rows.index.isin(self.cells if cells is None else cells)]

    def rules(self, among: Sequence[str] | None = None, needs: str = "") -> list[str]:
        """Those asked for, if they are `among` those that the figure suits. `needs` names those, for the error."""
        rules = [rule for rule in self.asked_rules or self.pens if among is None or rule in among]
        if not rules:
            raise ValueError(f"this figure needs {needs}, and has none")
        return rules

    def at_most(self, rules: list[str], most: int) -> tuple[list[str], str]:
        """Plurality, those that cells were picked for, the best, the worst and the next best, with a note on the rest.

        Those asked for all stay.
        """
        if len(rules) <= most or self.asked_rules:
            return rules, ""
        ranked = [rule for rule in ranked_rules(self.results.summary, self.traits) if rule in rules]
        picked = [reason.rule for reason in shown_cells(self.results).values()]
        wanted = BASELINE, *picked, *ranked[:1], *ranked[-1:], *ranked, *rules
        order = dict.fromkeys(rule for rule in wanted if rule in rules)
        kept = list(order)[:most]
        rest = listed([self.pens[rule].label for rule in rules if rule not in kept])
        return [rule for rule in rules if rule in kept], f"Leaves out {rest}."

    def along(self, axis: SweepAxis | None, rules: list[str], **shape: Any) -> tuple[Chart, dict[Axes, np.ndarray]]:
        """A chart with `axis` as its x, and each subplot's cells in their order along it.

        There is a subplot for each setting of the sweep's other axes, which are all of them if `axis` is None.
        `shape` goes to `Chart`.
        """
        slices, left_out = facets(self.results, [axis] if axis else [], MOST_FACETS, self.asked_cells)
        titles, cells = zip(*slices, strict=True)
        chart = Chart(len(slices), self.ax, self.width, **shape)
        chart.titles = dict(zip(chart.axes, titles, strict=True))
        chart.footnote(left_out)
        self.explain(chart, self.summary(rules, np.concatenate(cells)))
        return chart, dict(zip(chart.axes, cells, strict=True))

    def by_cell(self, rules: list[str]) -> tuple[Chart, list[Subplot]]:
        """A subplot for each cell. Rules too many to tell apart are spread over several rows, each with plurality."""
        rule_sets, left_out = self._in_rows(rules)
        chart, subplots = self.grid(rule_sets)
        for ax, cell, _ in subplots:
            if self.ax is None:
                chart.titles[ax] += f"\n{regime_of(self.results, cell)}"
            else:
                chart.note(ax, regime_of(self.results, cell))
        if scope := regime_scope(self.results, self.cells):
            chart.footnote(f"A heading's δ is that{scope}.")
        chart.footnote(left_out)
        return chart, subplots

    def _in_rows(self, rules: list[str]) -> tuple[list[list[str]], str]:
        """The rules of each row of subplots, and a note on those that find no room."""
        baseline = [BASELINE] if BASELINE in rules else []
        may_add_rows = len(self.results.cells) <= FEW_CELLS and self.ax is None
        most_rows = max(1, MOST_SUBPLOTS // len(self.cells)) if may_add_rows else 1
        rules, left_out = self.at_most(rules, len(baseline) + RULES_IN_A_SUBPLOT * most_rows)
        others = [rule for rule in rules if rule != BASELINE]
        rows = 1 if self.asked_rules else max(1, ceil(len(others) / RULES_IN_A_SUBPLOT))
        return [baseline + own.tolist() for own in np.array_split(others, rows)], left_out

    def grid(self, rule_sets: list[list[str]], height: float = 2.5) -> tuple[Chart, list[Subplot]]:
        """A row of cells for each set of rules."""
        pairs = list(product(rule_sets, self.cells))
        columns = len(self.cells) if len(self.cells) in (2, 3) else None
        chart = Chart(len(pairs), self.ax, self.width, columns=columns, height=height)
        subplots = [Subplot(ax, cell, rules) for ax, (rules, cell) in zip(chart.axes, pairs, strict=True)]
        chart.titles = {ax: self.title(cell) for ax, cell, _ in subplots}
        chart.footnote(self.cell_key(self.cells))
        return chart, subplots

    def title(self, cell: int) -> str:
        """Its swept values or, where those would take many lines, its number, which `cell_key` explains."""
        return f"Cell {cell}" if self._numbered else cell_label(self.results, cell, joint="\n")

    @cached_property
    def _numbered(self) -> bool:
        return len(self.cells) > 1 and max(len(cell_label(self.results, cell)) for cell in self.cells) > LONGEST_TITLE

    def cell_key(self, shown: Sequence[int]) -> str:
        """A footnote on the cells that titles give by number, and on those left out."""
        total = len(self.results.cells)
        sentences = [f"Cell {cell}: {cell_label(self.results, cell)}." for cell in shown if self._numbered]
        return " ".join([*sentences, f"Shows {len(shown)} of {total:,} cells."] if len(shown) < total else sentences)

    def explain(self, chart: Chart, rows: pd.DataFrame, intervals: bool = True) -> None:
        """Says in the footnote how the errors in those rows of the summary were found, and what they include."""
        source = sources(self.results, rows)
        if intervals:
            is_swept = "replications" in self.results.plain_keys
            cells = rows.index.unique() if is_swept else rows.index[:1]
            sizes = {int(setting(self.results, cell, "replications")) for cell in cells}
            are_theirs = len(sizes) == 1 and (source == REPLICATIONS).all()
            over = f" over {counted(sizes.pop(), 'replication')}" if are_theirs else ""
            chart.footnote(f"95% intervals{over}.")
        for name, words in {RARE: f"By {RARE}", THEORY: f"Taken from {THEORY}"}.items():
            if len(own := rows[source == name]):
                where = "" if own.index.nunique() == rows.index.nunique() else ", where errors are rare"
                chart.footnote(f"{words}{where}: {listed([self.pens[rule].label for rule in own['rule'].unique()])}.")
        if rows["undecided"].any():
            chart.footnote(UNDECIDED)
        fewest, most = rows["voters"].min(), rows["voters"].max()
        if fewest < VOTERS_TO_MEET_A_SHARE and any(key.endswith(".share") for key in self.results.plain_keys):
            chart.footnote(f"Shares are rounded to whole voters{f', of {fewest}' if fewest == most else ''}.")


def figure_call(draw: Callable[..., Chart]) -> Callable[..., Figure]:
    """Turns a function from a `View` to the `Chart` that it drew into a public call."""

    def call(
        results: Results | str | Path,
        cells: Sequence[int] | None = None,
        *,
        rules: Sequence[str] | None = None,
        ax: UsersAxes = None,
        width: float | None = None,
        scale: Scale | None = None,
        **own: Any,
    ) -> Figure:
        results = results if isinstance(results, Results) else Results(results)
        with house_style(ax is not None):
            return draw(View(results, cells, rules, ax, width, scale), **own).finish()

    call.__name__, call.__qualname__, call.__module__ = draw.__name__, draw.__qualname__, draw.__module__
    call.__doc__ = f"{draw.__doc__}\n\nSee `analysis.figures` for the arguments that all figures take."
    return call
