"""How a cell's rules that do not learn come to their decisions, in the theory's terms, and what it then says."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from analysis.theory import Answer, Crowd, Evaluation, Parts, Procedure, Result, outcomes
from analysis.theory.procedure import NOT_INDEPENDENT, drawn_crowd, weighted_crowd
from analysis.theory.quantities import reasons, results, tabulate
from analysis.theory.sequential import Stop
from simulator.rules.rule import limit_ratio
from simulator.scenario.assumptions import BOUNDS, EXACT_ERROR, MARGINS
from simulator.scenario.cell import Cell, RuleChoice
from simulator.voters.traits import held_once

# Drawing without replacement only narrows a sum (Hoeffding), so what rests on its exponential moments still holds.
HOLD_BY_LOT = ("limit", "chernoff", "hoeffding", "lower_bound", "slope")
BY_STAKE = "smallest margin (24) of a unit of stake"
BY_COMMITTEE = "smallest margin (24) of a committee's vote, by Rosén's approximation of who is drawn"


def procedure_of(cell: Cell, rule: RuleChoice | None = None) -> Procedure:
    """That of a rule which `has_exact_error`, as its stakes are at first. Any other gets plurality's."""
    committee = cell.asked if cell.asked < cell.voters else None
    by = cell.committee.by if cell.committee and committee else "lot"
    odds = _unequal_stakes(cell) if by == "stake" else None
    procedure = Procedure(committee=committee, odds=odds, colluding=cell.population.colluding)
    if rule is None or not rule.has_exact_error:
        return procedure
    if rule.kind.weighs_by == "stake" and rule.controls:
        weights = _unequal_stakes(cell, rule.controls.max_weight_ratio)
        procedure = replace(procedure, weights=weights, odds=weights if by == "weight" else odds)
    return replace(procedure, stop=_stop(rule))


def why_no_exact_error(cell: Cell, rule: RuleChoice | None = None) -> str | None:
    """For plurality, or for a rule that `has_exact_error`."""
    if reason := EXACT_ERROR.declines(cell, rule):
        return reason
    procedure = procedure_of(cell, rule)
    if procedure.stop and (procedure.weights or procedure.odds):
        return "needs equal stakes to follow a vote that stops early"
    return None


def plurality_evaluation(cell: Cell, parts: Parts, names: Sequence[str], others: str) -> Evaluation:
    """Those of the quantities `names` whose assumptions hold. The ones not named say `others`."""
    procedure, classes = procedure_of(cell), len(cell.classes)
    if reason := MARGINS.declines(cell):
        return tabulate(reasons(classes, reason))
    if reason := EXACT_ERROR.declines(cell):
        return tabulate(reasons(classes, reason) | results(parts, ["delta_min"]))
    found, why_no_bounds = reasons(classes, others), BOUNDS.declines(cell)
    if not why_no_bounds and not procedure.committee:
        return tabulate(found | results(parts, names))
    drawn = [(share, drawn_crowd(crowd, cell.asked)) for share, crowd in parts]
    if not why_no_bounds and all(_are_alike(crowd) for _, crowd in parts):
        return tabulate(found | results(drawn, names))
    declined = reasons(classes, why_no_bounds or NOT_INDEPENDENT)
    found |= {name: declined[name] for name in names}
    if not why_no_bounds and not procedure.odds:
        found |= results(drawn, [name for name in names if name in HOLD_BY_LOT])
    if "exact" in names:
        found |= outcomes(parts, procedure)
    return tabulate(found | {"delta_min": _margin(parts, procedure)})


def fixed_rule_rows(cell: Cell, rule: RuleChoice, parts: Parts) -> list[dict[str, Any]]:
    """The margin of a vote by stake, the error, and the votes that stopping asks for."""
    procedure, reason = procedure_of(cell, rule), why_no_exact_error(cell, rule)
    names = ["exact", "votes_per_task"] if rule.stop else ["exact"]
    if reason:
        answers = dict.fromkeys(names, Answer(reason))
    else:
        found = outcomes(parts, procedure)
        answers = {name: found[name].overall for name in names}
    if rule.kind.weighs_by == "stake":
        why_no_margin = MARGINS.declines(cell)
        margin = Answer(why_no_margin) if why_no_margin else _margin(parts, procedure).overall
        answers = {"delta_min": margin, **answers}
    return [{"quantity": name, **answer.row()} for name, answer in answers.items()]


def cast_crowd(crowd: Crowd, procedure: Procedure) -> Crowd:
    """A panel with the margins of the vote as it is counted."""
    return weighted_crowd(crowd, procedure) if procedure.weights or procedure.odds else crowd.panel


def cache_key(cell: Cell, rule: RuleChoice | None = None) -> list[Any]:
    """All that decides these answers, besides the crowds."""
    settings = rule.settings.as_table() if rule else None
    declined = [MARGINS.declines(cell), BOUNDS.declines(cell), EXACT_ERROR.declines(cell, rule)]
    return [vars(replace(procedure_of(cell, rule), stop=None)), settings, declined]


def _margin(parts: Parts, procedure: Procedure) -> Result:
    if not procedure.weights and not procedure.odds:
        return results(parts, ["delta_min"])["delta_min"]
    found = results([(share, cast_crowd(crowd, procedure)) for share, crowd in parts], ["delta_min"])["delta_min"]
    method = BY_COMMITTEE if procedure.odds else BY_STAKE
    overall, *by_class = (replace(answer, method=method) for answer in (found.overall, *found.by_class))
    return replace(found, overall=overall, by_class=tuple(by_class))


def _unequal_stakes(cell: Cell, max_ratio: float | None = None) -> list[np.ndarray] | None:
    """For each row of the cell's crowds, one stake for all its voters or one for each."""
    rows, layout = [], cell.population.layout
    for name, stakes in cell.population.group_stakes.items():
        alike = not np.ptp(held_once(stakes))
        blocs = np.count_nonzero(layout.groups == name)
        rows += [stakes[:1]] * blocs if alike else np.split(stakes, blocs)
    held = limit_ratio(np.concatenate(rows)[:, None], max_ratio)[:, 0]
    return np.split(held, np.cumsum([len(row) for row in rows[:-1]], dtype=int)) if np.ptp(held) else None


def _stop(rule: RuleChoice) -> Stop | None:
    if rule.stop is None:
        return None
    leads_needed = lru_cache(rule.stop.leads_needed)

    def stops(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        room = 2 ** int(first.max(initial=1)).bit_length()
        return first - second >= leads_needed(room)[second.astype(int)]

    return stops


def _are_alike(crowd: Crowd) -> bool:
    return not np.ptp(crowd.matrices, axis=0).any() and not np.ptp(crowd.participation)
