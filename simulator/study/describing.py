"""What run.json tells the pages about a scenario's rules and attackers, as they cannot ask the classes."""

from collections import defaultdict
from typing import Any

from simulator.scenario import Scenario
from simulator.voters import VoterGroup

NO_CHOICE = "It is told how every voter really votes, at least in part, so it is no real choice."


def rules_and_attackers(scenario: Scenario) -> dict[str, Any]:
    """What holds of each rule in all its cells, and the groups that attack in some. One pass builds the cells."""
    traits: dict[str, dict[str, Any]] = {}
    wordings: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    gold: dict[str, set[float]] = defaultdict(set)
    yardsticks: set[str] = set()
    attackers: dict[str, VoterGroup] = {}
    for _, cell in scenario:
        for name, rule in cell.rules.items():
            traits[name] = dict(sorted(rule.traits.items() & traits.get(name, rule.traits).items()))
            wordings[name].add(tuple(rule.in_words))
            gold[name].add(rule.gold)
        yardsticks |= {name for name, rule in cell.rules.items() if rule.is_yardstick}
        attackers |= {name: group for name, group in cell.population.present.items() if group.is_attacker}
    for name, own in traits.items():
        own.update(explanation=_said_in_all(wordings[name]), least_gold=min(gold[name]), most_gold=max(gold[name]))
        if name in yardsticks and own.get("weighs_by") != "truth":  # in some cells, or through a rule within it
            own.update(weighs_by="truth", explanation=f"{own['explanation']} {NO_CHOICE}")
    return {"rule_traits": traits, "attackers": list(attackers)}


def _said_in_all(wordings: set[tuple[str, ...]]) -> str:
    common = [sentence for sentence in min(wordings) if all(sentence in other for other in wordings)]
    return " ".join([*common, "Its settings vary with the sweep."] if len(wordings) > 1 else common)
