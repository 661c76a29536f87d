"""What the pages need to know of a run's cells and rules: their names, settings and regimes, and which to show."""

import json
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.columns import RARE, REPLICATIONS
from analysis.labels import WIDE_LABEL, short_labels
from analysis.results import BASELINE, Results
from analysis.statistics import BETTER, WORSE, Interval, verdict
from analysis.table import Fields, Table
from analysis.text import flat
from analysis.wording import key_name, listed, regime_phrase, rule_name

FEW_CELLS = 6  # up to so many, each is shown
FINAL_PART = 5  # a final error is taken over the last fifth of the rounds
FEWER_VOTES = 0.99  # a rule saves votes if it asks under this share of them
THEORY = "the theory"
WIDEST_TRUSTED = 3  # the ratio of an interval's ends, past which the estimate alone would mislead


@lru_cache(maxsize=1)
def labels(results: Results) -> dict[str, dict[str, str]]:
    """For each kind of name, the label that each has throughout the run's pages."""
    values = (value_text(value) for axis in results.axes for own in axis.values() for value in own)
    return {
        "class": short_labels(results.classes["class"].unique()),
        "group": short_labels(results.scenario["voters"], WIDE_LABEL),
        "rule": short_labels(results.summary["rule"].unique(), WIDE_LABEL),
        "swept value": short_labels(values, WIDE_LABEL),
    }


def value_text(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(flat(value))


def key_label(results: Results, key: str) -> str:
    """With the group or rule in it under its label."""
    name, dot, rest = key_name(key).partition(".")
    return labels(results)["group" if key.startswith("voters.") else "rule"].get(name, name) + dot + rest


def swept_labels(results: Results, cell: int) -> dict[str, str]:
    """From each swept key, to the label of its value in that cell."""
    places = np.unravel_index(cell, sweep_shape(results) or 1)
    return {
        key: labels(results)["swept value"][value_text(values[place])]
        for axis, place in zip(results.axes, places, strict=False)
        for key, values in axis.items()
    }


def cell_label(results: Results, cell: int, keys: Collection[str] | None = None, joint: str = ", ") -> str:
    """For example "liars.count = 8", of all the swept keys or of some."""
    own = swept_labels(results, cell)
    return joint.join(f"{key_label(results, key)} = {own[key]}" for key in own if keys is None or key in keys)


def sweep_shape(results: Results) -> list[int]:
    """The number of values along each axis."""
    return [len(next(iter(axis.values()))) for axis in results.axes]


def setting(results: Results, cell: int, name: str) -> Any:
    """A top-level key of the scenario, such as "rounds", as that cell has it."""
    if name not in results.plain_keys:
        return results.scenario[name]
    value = results.cells[results.plain_keys[name]].iloc[cell]
    return json.loads(value) if isinstance(value, str) else value


def final_tasks(results: Results, cell: int) -> int:
    """The tasks of one replication over which its final error is taken."""
    return ceil(setting(results, cell, "rounds") / FINAL_PART) * int(setting(results, cell, "tasks_per_round"))


@lru_cache(maxsize=8)
def predicted(results: Results, quantity: str, rule: str = "") -> pd.DataFrame:
    """One quantity of plurality's theory in the final rounds, or of another rule's, with a row for every cell."""
    theory = results.theory
    chosen = (theory["quantity"] == quantity) & (theory["phase"] == "") & (theory["rule"] == rule)
    return theory[chosen].reindex(results.cells.index)


def rule_rows(results: Results, rule: str, cells: Any = None) -> pd.DataFrame:
    """A row of the summary for each cell, in that order, which is empty where the cell has no such rule."""
    rows = results.summary[results.summary["rule"] == rule]
    return rows if cells is None else rows.reindex(np.ravel(cells))


def exact_errors(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    """For each of those rows, the theory's row with its rule's exact final error. It is empty where there is none."""
    keys = pd.MultiIndex.from_arrays([rows.index, rows["rule"].replace(BASELINE, "")])
    return _exact_by_rule(results).reindex(keys).set_axis(rows.index)


@lru_cache(maxsize=1)
def _exact_by_rule(results: Results) -> pd.DataFrame:
    theory = results.theory
    return theory[(theory["quantity"] == "exact") & (theory["phase"] == "")].set_index("rule", append=True)


def sources(results: Results, rows: pd.DataFrame) -> np.ndarray:
    """Where each row's errors come from: REPLICATIONS, THEORY or RARE. The rows are of any table with a `method`.

    The theory may sample too, so the method alone does not tell.
    """
    finals = results.summary.set_index("rule", append=True)["final_error"]
    final = finals.reindex(pd.MultiIndex.from_arrays([rows.index, rows["rule"]])).to_numpy()
    is_copied = final == exact_errors(results, rows)["value"].to_numpy()
    is_replicated = rows["method"].str.startswith(REPLICATIONS, na=True)
    return np.select([is_replicated, is_copied], [REPLICATIONS, THEORY], RARE)


@lru_cache(maxsize=1)
def sourced_summary(results: Results) -> pd.DataFrame:
    """The summary, with each row's `source`."""
    return results.summary.assign(source=sources(results, results.summary))


def has_phases(results: Results, cells: Collection[int]) -> bool:
    """Whether attacks change in any of them, so that the main rows of the theory hold for the final rounds only."""
    return bool((results.summary.loc[list(cells), "phases"] > 1).any())


@lru_cache(maxsize=8)
def class_regimes(results: Results, cell: int) -> dict[str, str]:
    """The sign of δ in each class. One with prior 0 is never the truth, so it is left out."""
    rows = results.classes.loc[[cell]]
    rows = rows[rows["rule"] == BASELINE]
    occurs = np.resize(setting(results, cell, "prior"), len(rows)) > 0  # where K is swept, the prior is uniform
    return dict(zip(rows["class"][occurs], rows["regime"][occurs], strict=True))


def regime_of(results: Results, cell: int) -> str:
    """For example "δ > 0 in both classes that can occur"."""
    regimes = class_regimes(results, cell)
    some_never_occur = not np.all(setting(results, cell, "prior")) and "unknown" not in regimes.values()
    return regime_phrase(regimes.values()) + (" that can occur" if some_never_occur and len(regimes) > 1 else "")


def regime_scope(results: Results, cells: Collection[int]) -> str:
    """The words that qualify a regime where voters change with the round or the task, as δ is then the worst one."""
    delta = rule_rows(results, BASELINE, list(cells))["delta_min"]
    fails = (delta <= 0).any()
    scope = ""
    if has_phases(results, cells):
        scope = " in the worst phase of the final rounds" if fails else " in the final rounds"
    if fails and any(0 < np.max(setting(results, cell, "hard_tasks")) < 1 for cell in cells):
        scope += " on the worst kind of task"
    return scope if delta.notna().any() else ""


class RuleTraits(NamedTuple):
    """What a rule says of itself, as `simulator.Rule` explains. What differs between cells has its default.

    Attributes:
        least_gold, most_gold: The share of tasks whose truth it is told, over the cells.
    """

    kind: str | None = None
    explanation: str = ""
    weighs_by: str = "record"
    votes_by_weight: bool = True
    signed_weights: bool = True
    least_gold: float = 0.0
    most_gold: float = 0.0

    @property
    def gold(self) -> str:
        """For example "10%" or "up to 20%", and empty for a rule that gets none."""
        return f"{'up to ' * (self.least_gold < self.most_gold)}{100 * self.most_gold:g}%" if self.most_gold else ""


def rule_traits(results: Results) -> dict[str, RuleTraits]:
    stored = results.run["rule_traits"]
    return {rule: RuleTraits(**stored.get(rule, {})) for rule in results.summary["rule"].unique()}


def rules_explained(results: Results) -> dict[str, str]:
    """What each rule does under its settings. Those of which the same is said share an entry."""
    alike: dict[str, list[str]] = {}
    for rule, traits in rule_traits(results).items():
        gold = f" Its gold is the truth of {traits.gold} of the tasks." if traits.gold else ""
        kind = f" ({rule_name(traits.kind)})" if traits.kind not in (None, rule) else ""
        if meaning := (traits.explanation + gold).strip():
            alike.setdefault(meaning, []).append(rule_name(rule) + kind)
    return {listed(named): meaning for meaning, named in alike.items()}


def ranked_rules(summary: pd.DataFrame, traits: Mapping[str, RuleTraits]) -> list[str]:
    """The rules besides plurality by their mean final error, without any that knows what no real rule can."""
    baseline = summary.loc[summary["rule"] == BASELINE, "final_error"]
    excess = summary["final_error"] - baseline.reindex(summary.index)  # a sweep may run a rule in only some cells
    order = excess.groupby(summary["rule"].to_numpy(), sort=False).mean().sort_values(kind="stable").index
    return [rule for rule in order if rule != BASELINE and traits[rule].weighs_by != "truth"]


class Reason(NamedTuple):
    """Why a cell is shown, and the rule that a figure of it must then draw."""

    text: str = ""
    rule: str = BASELINE


@lru_cache(maxsize=1)
def shown_cells(results: Results) -> dict[int, Reason]:
    """Every cell of a small sweep, or up to three of a large one."""
    if len(results.cells) <= FEW_CELLS:
        return dict.fromkeys(results.cells.index, Reason())
    summary, baseline = results.summary, rule_rows(results, BASELINE)
    choices = summary[summary["rule"].isin(ranked_rules(summary, rule_traits(results)))]
    delta, errors = baseline["delta_min"], baseline["final_error"]
    by_error = errors[errors > 0].sort_values(kind="stable").index

    def largest(outcome: str, verb: str) -> tuple[int | None, Reason]:
        rows = choices[verdict(choices) == outcome]
        if rows.empty:
            return None, Reason()
        row = rows.iloc[rows["difference"].abs().argmax()]
        return row.name, Reason(f"a rule {verb} the error most ({rule_name(row['rule'])})", row["rule"])

    candidates = [
        largest(BETTER, "lowers"),
        (delta.abs().idxmin() if delta.min() <= 0 < delta.max() else None, Reason("δ is nearest 0")),
        largest(WORSE, "raises"),
        (errors.idxmax(), Reason("plurality errs most")),
        (by_error[len(by_error) // 2] if len(by_error) else None, Reason("plurality's error is middling")),
        (results.cells.index[-1], Reason("the sweep ends")),
    ]
    chosen: dict[int, Reason] = {}
    for cell, reason in candidates:
        if cell is not None and len(chosen) < 3:
            chosen.setdefault(int(cell), reason)
    return chosen


def by_cell(
    results: Results, headers: list[str], rows: Mapping[int, Sequence[Fields]], title: str, note: str, file: str = ""
) -> Table:
    """A table in which each cell's rows stand under its swept values. `file` is the one that has all cells."""
    headed: list[Fields | str] = []
    for cell, own in rows.items():
        if len(results.cells) > 1:
            headed.append(f"Cell {cell}: {cell_label(results, cell)}")
        headed += own
    if file and len(rows) < len(results.cells):
        note += f" These are {len(rows)} of the {len(results.cells):,} cells, and {file} has them all."
    return Table(headers, headed, title, note)


@lru_cache(maxsize=8)
def table_of(results: Results, name: str, cells: tuple[int, ...]) -> pd.DataFrame:
    """Some cells of a large table, read once although several figures show them."""
    return results.table(name, cells)


def judged_amplification(summary: pd.DataFrame) -> pd.DataFrame:
    """Columns value, low and high where the interval is narrow, and `limit` where it is wide yet clear of 1.

    `limit` is the end nearest 1, so it understates the effect. A row with neither rests on too few errors.
    """
    value, low, high = (column.to_numpy(float) for column in Interval.of(summary, "amplification"))
    narrow = (value > 0) & (high <= WIDEST_TRUSTED * low)
    estimates = np.where(narrow[:, None], np.column_stack([value, low, high]), np.nan)
    limit = np.select([narrow, high < 1, low > 1], [np.nan, high, low], np.nan)
    return pd.DataFrame(estimates, summary.index, ["value", "low", "high"]).assign(limit=limit)
