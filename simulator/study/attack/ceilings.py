"""What is proved of a rule's error against any behaviour of one group of voters, the coalition.

The coalition may know the truth, the task's difficulty, the weights, the committee and all the other votes. It foresees
neither the checks nor any draw that settles a decision.
"""

from dataclasses import replace

from analysis.theory.answer import EXACTNESS
from analysis.theory.ceilings import KNOWN_WEIGHTS, Cap, error_ceiling
from analysis.theory.class_vote import PANEL_BUDGET
from analysis.theory.procedure import Procedure
from simulator.registry import is_built_in
from simulator.scenario.assumptions import CEILINGS
from simulator.scenario.cell import BASELINE, Cell, RuleChoice
from simulator.study.procedures import procedure_of
from simulator.voters import VoterGroup


def ceiling(cell: Cell, group: str, rule: str) -> float | None:
    """An upper bound on the rule's expected error over all rounds; None where none under 1 is proved."""
    bound = _bound(_with_plain(cell, group), group, cell.rules[rule])
    return bound if bound < 1 - EXACTNESS else None


def _with_plain(cell: Cell, group: str) -> Cell:
    """The cell without what that group was typed to perceive and do. Every bound holds whoever is renewed."""
    kept = {key: getattr(cell.groups[group], key) for key in ("kind", "count", "share", "stake", "participation")}
    return replace(cell, groups={**cell.groups, group: VoterGroup.model_construct(accuracy=1.0, **kept)})


def _bound(cell: Cell, group: str, rule: RuleChoice) -> float:
    is_known = is_built_in(rule.kind)  # a plug-in may have changed anything in the rule that it extends
    excess = rule.kind.most_errors_beyond_plurality(rule.settings, cell.tasks_per_round)
    if is_known and excess is not None:
        return _bound(cell, group, cell.rules[BASELINE]) + excess / (cell.rounds * cell.tasks_per_round)
    if CEILINGS.declines(cell, rule):
        return 1.0
    lost = rule.controls.forced_errors if rule.controls else 0
    is_fixed = is_known and not rule.learns and rule.kind.weighs_by in ("head", "stake")
    if is_fixed and rule.decides_by_prior_weights(cell.tasks_per_round):
        return _over_rounds(cell, group, procedure_of(cell, rule), KNOWN_WEIGHTS, lost)
    if (cap := _cap(cell, rule)) is None:
        return 1.0
    if not is_known:  # its first weights are not capped yet
        lost = max(lost, 1)
    return _over_rounds(cell, group, procedure_of(cell), cap, lost)


def _cap(cell: Cell, rule: RuleChoice) -> Cap | None:
    """What `max_weight_ratio` ensures, where the rule votes by those weights and its committee has bounded odds."""
    if not (rule.by_weight and rule.controls and rule.controls.max_weight_ratio):
        return None
    by = cell.committee.by if cell.committee and cell.asked < cell.voters else None
    is_drawn = cell.population.is_drawn  # then a voter's record tells of its next vote
    if by and not is_built_in(rule.kind):  # it may draw a committee of its own
        return None
    if (by == "weight" and is_drawn) or (by == "stake" and rule.kind.weighs_by == "stake"):  # stakes are not capped
        return None
    follows_votes = is_drawn or not rule.decides_by_prior_weights(cell.tasks_per_round)
    return Cap(rule.controls.max_weight_ratio, follows_votes, draws_committee=by == "weight")


def _over_rounds(cell: Cell, group: str, procedure: Procedure, cap: Cap, lost: int) -> float:
    """The mean over all rounds, of which the first so many count as `lost`."""
    if lost >= cell.rounds:
        return 1.0
    phases, later = cell.population.phases(range(lost + 1, cell.rounds + 1)), 0.0
    for phase, share in phases.items():
        parts = cell.population.parts(phase)
        for probability, crowd in parts:
            if (bound := error_ceiling(crowd, procedure, group, cap, PANEL_BUDGET / len(phases) / len(parts))) is None:
                return 1.0
            later += share * probability * bound
    return (lost + (cell.rounds - lost) * later) / cell.rounds
