"""What a cell has beyond independent voters who stay as they are, and which methods hold with it.

A method lists the features that it supports and declines all others, so a new feature is safe until it is looked into.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from simulator.rules.rule import RuleChoice
from simulator.scenario.cell import Cell
from simulator.voters.group import Feature

FEATURES = (  # of several that a method lacks, the first is given as the reason
    "voters without a matrix",
    "copiers",
    "colluders",
    "colluders with a ballot",
    "whitewashers",
    "churn",
    "drawn accuracies",
    "a rule that stops early",
    "a committee",
    "a committee with uneven odds",
    "attacks that change in the final rounds",
    "a rule that learns",
    "a rule that learns from drawn accuracies",
    "decay",
    "forced errors",
    "a plug-in's own decisions",
    "a rule fitted to each round",
)


class Method(NamedTuple):
    """A way to a number that rests on assumptions. `supports` names the features with which it still holds."""

    supports: frozenset[str]

    def declines(self, cell: Cell, rule: RuleChoice | None = None) -> str | None:
        """Why it does not hold for that rule, or else for plurality; None if it does."""
        feature = self.first_unsupported(features(cell, rule or cell.baseline))
        return feature.reason if feature else None

    def first_unsupported(self, found: Iterable[Feature]) -> Feature | None:
        unsupported = (feature for feature in found if feature.name not in self.supports)
        return min(
            unsupported, key=lambda each: FEATURES.index(each.name) if each.name in FEATURES else -1, default=None
        )


_RENEWAL = frozenset({"whitewashers", "churn"})
_COMMITTEES = frozenset({"a committee", "a committee with uneven odds"})
_SHARED_VOTES = frozenset({"copiers", "colluders", "colluders with a ballot"})
_PHASES = frozenset({"attacks that change in the final rounds"})
_LEARNING = frozenset({"a rule that learns", "decay", "forced errors"})
_OTHER_WAYS_TO_DECIDE = frozenset({"a rule that stops early", "a plug-in's own decisions"})

BOUNDS = Method(_RENEWAL | _COMMITTEES | _PHASES | {"drawn accuracies"})
EXACT_ERROR = Method(BOUNDS.supports | {"colluders", "a rule that stops early"})
MARGINS = Method(BOUNDS.supports | _SHARED_VOTES)
STABLE_STATES = Method(frozenset({"a rule that learns", "forced errors"}))
PREDICTION = Method(_PHASES | {"a rule that learns", "decay"})
RARE_SAMPLING = Method(_COMMITTEES | _PHASES | _LEARNING | {"colluders", "whitewashers"})
# Asked about the voters outside the coalition.
CEILINGS = Method(BOUNDS.supports | _LEARNING | {"colluders", "a rule that learns from drawn accuracies"})
# The margin of all the voters under a rule's weights, as the one that its vote goes by.
WEIGHTED_MARGIN = Method(
    _RENEWAL | _SHARED_VOTES | _PHASES | _LEARNING | _OTHER_WAYS_TO_DECIDE | {"a committee", "drawn accuracies"}
)
# Intervals that count every task as a trial of its own. The others count replications.
BINOMIAL_INTERVALS = Method(
    _RENEWAL | _COMMITTEES | _SHARED_VOTES | _PHASES | _OTHER_WAYS_TO_DECIDE | {"decay", "forced errors"}
)


def features(cell: Cell, rule: RuleChoice) -> Iterator[Feature]:
    """All that the cell uses, as that rule meets it."""
    for name, group in cell.population.present.items():
        yield from group.special_features(cell.counts[name])
    if cell.asked < cell.voters:
        yield Feature("a committee", "every voter to be asked", "a committee is drawn")
        if not _has_even_odds(cell, rule):
            yield Feature("a committee with uneven odds", "voters who are asked equally often", "some are asked more")
    if len(cell.final_phases) > 1:
        yield Feature("attacks that change in the final rounds", "voters who stay the same through the final rounds")
    yield from _rule_features(rule)
    if rule.learns and cell.population.is_drawn:
        yield Feature("a rule that learns from drawn accuracies", "weights that owe nothing to the accuracies drawn")


def _rule_features(rule: RuleChoice) -> Iterator[Feature]:
    if rule.stop:
        yield Feature("a rule that stops early", "every voter to be asked", "this rule stops early")
    if rule.learns and rule.kind.weighs_by == "stake":
        yield Feature("a rule that learns", "fixed stakes", "slashing moves them")
    elif rule.learns:
        yield Feature("a rule that learns", "fixed weights", "this rule learns")
    if rule.decays:
        yield Feature("decay", "decay = 1, as weights that forget never settle")
    if rule.forces_errors:
        yield Feature("forced errors", "the same rule in every round", "some have forced errors")
    if rule.fits_each_round:
        yield Feature(
            "a rule fitted to each round", "tasks that are decided one by one", "this rule fits a whole round"
        )
    elif rule.decides_in_its_own_way:
        yield Feature(
            "a plug-in's own decisions", "a rule that decides by its weights", "this one has its own `decide`"
        )


def _has_even_odds(cell: Cell, rule: RuleChoice) -> bool:
    """Whether all voters are, and stay, equally likely to be on that rule's committee."""
    assert cell.committee is not None
    by, weighs_by = cell.committee.by, rule.kind.weighs_by
    if by == "lot" or (by == "weight" and weighs_by == "head"):
        return True
    if weighs_by == "stake":
        return cell.population.has_even_stakes and not rule.learns
    return by == "stake" and cell.population.has_even_stakes
