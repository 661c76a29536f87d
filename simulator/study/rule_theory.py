"""Each rule's own rows of theory.csv: the error of one that is fixed, and where one that learns can settle."""

from functools import partial
from math import log10
from typing import cast

import numpy as np

from analysis import theory
from analysis.statistics import Interval, Row
from analysis.theory import Answer, Parts
from analysis.theory.states import too_costly
from simulator.registry import PluginFaults
from simulator.rules import RuleSettings
from simulator.rules.reweighting import LONG_RECORD
from simulator.scenario import Cell
from simulator.scenario.assumptions import STABLE_STATES
from simulator.store.theory import TheoryCache
from simulator.study import procedures
from simulator.study.formulas import cache_key, start, weighed


def rule_rows(cell: Cell, name: str, parts: Parts, cache: TheoryCache) -> list[Row]:
    """`parts` are the voters of the final rounds."""
    rule, rows = cell.rules[name], []
    if rule.has_exact_error:
        question = "fixed rule", procedures.cache_key(cell, rule)
        rows = cache.get(parts, question, partial(procedures.fixed_rule_rows, cell, rule, parts))
    elif rule.controls:
        rows = [{"quantity": "stable_state", **row} for row in _state_rows(cell, name, parts, cache)]
    return [{**row, "rule": name} for row in rows]


def _state_rows(cell: Cell, name: str, parts: Parts, cache: TheoryCache) -> list[Row]:
    rule = cell.rules[name]
    if reason := rule.kind.why_no_formula() or STABLE_STATES.declines(cell, rule):
        return [Answer(reason).row()]
    return cache.get(parts, ("stable states", cache_key(cell, rule)), partial(_stable_states, cell, name, parts))


def _stable_states(cell: Cell, name: str, parts: Parts) -> list[Row]:
    rule, blocs = cell.rules[name], cell.population.layout
    settings = cast(RuleSettings, rule.settings)
    tasks = LONG_RECORD if settings.feedback != "none" or settings.gold else 0.0

    def weigh(rates: np.ndarray) -> np.ndarray:
        counts = np.outer(np.repeat(tasks * blocs.participation, blocs.counts), np.ones(rates.shape[1]))
        return weighed(cell, rule, rates * counts, counts)

    if reason := too_costly(parts):  # before the rule is built, as the theory takes more voters than memory does
        return [Answer(reason).row()]
    with PluginFaults(f"rules.{name}", rule.kind):
        distance = start(cell, rule, 1).distance
        found = theory.stable_states(parts, weigh, distance=distance, gold=settings.gold, feedback=settings.feedback)
    if found.reason:
        return [Answer(found.reason).row()]
    return [_state_row(state, alone=len(found.states) == 1) for state in found.states]


def _state_row(state: theory.StableState, alone: bool) -> Row:
    origins = "every start" if alone else ", ".join(state.reached_from)
    row = {"value": state.error, "method": state.method, "low": state.low, "high": state.high}
    row["log10"] = log10(state.error) if state.error else None
    if state.high and not state.error:
        row = Answer.estimated(Interval(0, 0, state.high), state.method).row()
    method = f"{row['method']}; reached from {origins}"
    return row | {"method": method, "reached_from": origins, "from_equal": int(state.from_equal)}
