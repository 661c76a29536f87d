"""From a cell's stored numbers and its theory to its rows of the result tables, as `analysis.columns` lists them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, permutations, product
from pathlib import Path
from typing import Any

import numpy as np

from analysis import statistics
from analysis.columns import COLUMNS
from analysis.text import csv_pairs, csv_text, flat
from simulator.counts import SHARE_UNIT, Counts, Masses
from simulator.scenario import Cell
from simulator.scenario.assumptions import WEIGHTED_MARGIN
from simulator.study.summary import Outcome, outcomes_of
from simulator.study.theory import Prediction

Rows = Iterable[Sequence[Any]]


def tabulate(
    point: dict[str, Any], cell: Cell, counts: Counts, masses: Mapping[str, Masses], folder: Path | None
) -> dict[str, str]:
    """The cell's rows of every table, as CSV text led by the swept values. The theory is kept in `folder`."""
    prediction = Prediction(cell, folder)
    outcomes, theory = outcomes_of(cell, counts, masses, prediction), prediction.rows()
    phases = len(cell.phases)
    tables: dict[str, Rows] = {
        "summary": (
            [*each.summary(outcomes[0]), prediction.margin(each.rule), each.votes_per_task(), phases]
            for each in outcomes
        ),
        "trajectory": _trajectory(cell, counts, outcomes, prediction),
        "comparisons": ((a.rule, b.rule, *map(float, a.against(b)[0])) for a, b in permutations(outcomes, 2)),
        "classes": chain.from_iterable(_classes(each, prediction) for each in outcomes),
        "weights": _weights(cell, counts),
        "spread": chain.from_iterable(each.spread() for each in outcomes),
        "locked_in": chain.from_iterable(each.locked_in() for each in outcomes),
        "stable_states": chain.from_iterable(e.stable_states(prediction.stable_errors(e.rule)) for e in outcomes),
        "replications": chain.from_iterable(each.replications() for each in outcomes if cell.record_replications),
        "theory": _in_order("theory", theory),
        "theory_by_class": _in_order("theory_by_class", prediction.rows_by_class()),
    }
    lead = [str(flat(value)) for value in point.values()]
    texts = {name: csv_text(rows, lead) for name, rows in tables.items()}
    return texts | {"margins": csv_pairs(cell.classes, prediction.margins, lead)}


def _trajectory(cell: Cell, counts: Counts, outcomes: list[Outcome], prediction: Prediction) -> Rows:
    rounds, population = cell.recorded_rounds, cell.population
    phases = list(map(population.resting_in, rounds.tolist()))
    known = {phase: (population.margin(phase), prediction.exact(phase)[0]["value"]) for phase in set(phases)}
    usual, exact = np.array([known[phase] for phase in phases], float).T
    has_phases = bool(population.phased) and len(cell.phases) > 1
    about_rounds = (
        [prediction.phase_name(phase) if has_phases else "" for phase in phases],
        (rounds >= cell.final_window.start).astype(int),
        list(map(population.strength_in, rounds.tolist())),
    )
    for place, outcome in enumerate(outcomes):
        gains = _gains(cell, counts.weight_moments[place, :, -1])
        rule = cell.rules[outcome.rule]
        has_margin = rule.by_weight and not WEIGHTED_MARGIN.declines(cell, rule)
        margin = (usual + gain if has_margin else np.full(len(rounds), np.nan) for gain in gains)
        best, own_exact = outcome.best, exact if place == 0 else np.full(len(rounds), np.nan)
        columns = (*best.rounds, *margin, own_exact, best.round_methods, *best.locked, *about_rounds)
        yield from _beside(product([outcome.rule], rounds.tolist()), *columns)


def _classes(outcome: Outcome, prediction: Prediction) -> Rows:
    best, about_classes = outcome.best, zip(*prediction.closest_rivals, strict=True)
    columns: tuple[Any, ...] = (*best.classes.at(0), *best.classes.at(1), *about_classes, best.class_methods)
    return _beside(product([outcome.rule], outcome.cell.classes), *columns)


def _weights(cell: Cell, counts: Counts) -> Rows:
    shares = (np.clip(cell.head_shares + gain, 0, 1) for gain in _gains(cell, counts.weight_moments[:, :, :-1]))
    return _beside(product(cell.rules, cell.recorded_rounds.tolist(), cell.groups), *shares)


def _gains(cell: Cell, moments: np.ndarray) -> statistics.Interval:
    """How far a mean lies from its value under equal weights."""
    return statistics.mean(moments[..., 0] / SHARE_UNIT, moments[..., 1] / SHARE_UNIT, cell.replications)


def _beside(labels: Iterable[tuple[Any, ...]], *columns: np.ndarray | Sequence[Any]) -> Rows:
    values = (column.ravel().tolist() if isinstance(column, np.ndarray) else column for column in columns)
    return (label + row for label, row in zip(labels, zip(*values, strict=True), strict=True))


def _in_order(table: str, rows: list[dict[str, Any]]) -> Rows:
    return ([row[column] for column in COLUMNS[table]] for row in rows)
