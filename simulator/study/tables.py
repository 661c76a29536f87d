"""From a cell's result to its rows of the tables, as `analysis.columns` lists them: as CSV, or as DataFrames."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, permutations, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis import statistics
from analysis.columns import COLUMNS, TEXT_COLUMNS
from analysis.results import Results
from analysis.stored import FORMAT
from analysis.text import csv_pairs, csv_text, flat
from simulator.scenario import Cell, Point, Scenario
from simulator.scenario.assumptions import WEIGHTED_MARGIN
from simulator.store.counts import SHARE_UNIT
from simulator.study.summary import CellResult, Outcome
from simulator.study.theory import Prediction

Rows = Iterable[Sequence[Any]]


class ResultsInMemory(Results):
    """The tables of one cell, for whatever reads `Results`. `run` is as in run.json."""

    def __init__(self, run: dict[str, Any], result: CellResult) -> None:
        self._describe(Path(), {"format": FORMAT, **run})
        self._result = result

    def table(self, name: str, cells: Collection[int] | None = None) -> pd.DataFrame:
        return data_frame(name, [table_rows(name, self._result)])


def csv_tables(result: CellResult) -> dict[str, str]:
    """The cell's rows of every table, as CSV text led by the swept values."""
    lead = swept_fields(result.point)
    texts = {name: csv_text(rows_of(result), lead) for name, rows_of in ROWS.items()}
    return texts | {"margins": csv_pairs(result.cell.classes, result.prediction.margins, lead)}


def swept_fields(point: Point) -> list[str]:
    return [str(flat(value)) for value in point.values()]


def table_rows(name: str, result: CellResult) -> tuple[Point, Rows]:
    return result.point, list(ROWS[name](result))


def data_frame(name: str, by_cell: Sequence[tuple[Point, Rows]]) -> pd.DataFrame:
    """The table as `Results` reads it from its file: empty text is "", and an empty number NaN."""
    rows = [(number, *row) for number, (_, own) in enumerate(by_cell) for row in own]
    numbers, *values = zip(*rows, strict=True) if rows else [()] * (1 + len(COLUMNS[name]))
    columns = {key: [flat(by_cell[number][0][key]) for number in numbers] for key in by_cell[0][0]}
    for column, own in zip(COLUMNS[name], values, strict=True):
        empty = "" if column in TEXT_COLUMNS else np.nan
        columns[column] = [empty if value is None else value for value in own]
    return pd.DataFrame(columns, index=pd.Index(numbers, name="cell", dtype=int))


def theory_table(scenario: Scenario, by_class: bool) -> pd.DataFrame:
    """theory.csv or theory_by_class.csv, without simulating."""
    name = "theory_by_class" if by_class else "theory"
    by_cell = [(point, _theory(name, Prediction(cell))) for point, cell in scenario]
    return data_frame(name, by_cell).reset_index(drop=True)


def _theory(name: str, prediction: Prediction) -> Rows:
    rows = prediction.rows() if name == "theory" else prediction.rows_by_class()
    return [[row[column] for column in COLUMNS[name]] for row in rows]


def _summary(result: CellResult) -> Rows:
    for outcome in result.outcomes:
        margin, phases = result.prediction.margin(outcome.rule), len(result.cell.phases)
        replicated = map(float, outcome.replicated.windows.at(1))
        yield [*outcome.summary(result.outcomes[0]), margin, outcome.votes_per_task(), phases, *replicated]


def _comparisons(result: CellResult) -> Rows:
    for outcome, other in permutations(result.outcomes, 2):
        difference, _ratio = outcome.against(other)
        yield outcome.rule, other.rule, *map(float, difference)


def _trajectory(result: CellResult) -> Rows:
    cell, prediction = result.cell, result.prediction
    rounds, population = cell.recorded_rounds, cell.population
    phases = list(map(population.phase_in, rounds.tolist()))
    known = {phase: (population.margin(phase), prediction.exact(phase)[0]["value"]) for phase in set(phases)}
    usual, exact = np.array([known[phase] for phase in phases], float).T
    has_phases = bool(population.phased) and len(cell.phases) > 1
    about_rounds = (
        [prediction.phase_name(phase) if has_phases else "" for phase in phases],
        (rounds >= cell.final_window.start).astype(int),
        list(map(population.strength_in, rounds.tolist())),
    )
    for place, outcome in enumerate(result.outcomes):
        gains = _gains(cell, result.counts.weight_moments[place, :, -1])
        rule = cell.rules[outcome.rule]
        has_margin = rule.by_weight and not WEIGHTED_MARGIN.declines(cell, rule)
        margin = (usual + gain if has_margin else np.full(len(rounds), np.nan) for gain in gains)
        best, own_exact = outcome.best, exact if place == 0 else np.full(len(rounds), np.nan)
        columns = (*best.rounds, *margin, own_exact, best.round_methods, *best.locked, *about_rounds)
        predicted = prediction.loops.of(outcome.rule).errors_in(rounds)
        yield from _beside(product([outcome.rule], rounds.tolist()), *columns, predicted)


def _classes(result: CellResult) -> Rows:
    about_classes = list(zip(*result.prediction.closest_rivals, strict=True))
    for outcome in result.outcomes:
        best = outcome.best
        columns: tuple[Any, ...] = (*best.classes.at(0), *best.classes.at(1), *about_classes, best.class_methods)
        yield from _beside(product([outcome.rule], result.cell.classes), *columns, *outcome.replicated.classes.at(1))


def _weights(result: CellResult) -> Rows:
    cell, moments = result.cell, result.counts.weight_moments[:, :, :-1]
    shares = (np.clip(cell.head_shares + gain, 0, 1) for gain in _gains(cell, moments))
    return _beside(product(cell.rules, cell.recorded_rounds.tolist(), cell.groups), *shares)


def _stable_states(result: CellResult) -> Rows:
    for outcome in result.outcomes:
        yield from outcome.stable_states(result.prediction.stable_errors(outcome.rule))


def _urn(result: CellResult) -> Rows:
    for rule in result.cell.rules:
        urn = result.prediction.loops.urn(rule)
        yield from zip([rule] * len(urn.shares), urn.shares, urn.errors, urn.crossings, strict=True)


def _of_each_rule(rows_of: Callable[[Outcome], Rows]) -> Callable[[CellResult], Rows]:
    return lambda result: chain.from_iterable(map(rows_of, result.outcomes))


def _gains(cell: Cell, moments: np.ndarray) -> statistics.Interval:
    """How far a mean lies from its value under equal weights."""
    return statistics.mean(moments[..., 0] / SHARE_UNIT, moments[..., 1] / SHARE_UNIT, cell.replications)


def _beside(labels: Iterable[tuple[Any, ...]], *columns: np.ndarray | Sequence[Any]) -> Rows:
    """Each of the labels, followed by its entry of each column."""
    values = (column.ravel().tolist() if isinstance(column, np.ndarray) else column for column in columns)
    return (label + row for label, row in zip(labels, zip(*values, strict=True), strict=True))


# The theory comes first, as the summary's margin is then already worked out. margins.csv is written in its own way.
ROWS: dict[str, Callable[[CellResult], Rows]] = {
    "theory": lambda result: _theory("theory", result.prediction),
    "theory_by_class": lambda result: _theory("theory_by_class", result.prediction),
    "summary": _summary,
    "trajectory": _trajectory,
    "comparisons": _comparisons,
    "classes": _classes,
    "weights": _weights,
    "stable_states": _stable_states,
    "urn": _urn,
    "spread": _of_each_rule(Outcome.spread),
    "locked_in": _of_each_rule(Outcome.locked_in),
    "replications": _of_each_rule(Outcome.replications),
}
