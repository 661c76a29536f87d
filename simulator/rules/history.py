"""Which rules may decide otherwise than they did under engine 1, for replays of its runs."""

from simulator.registry import is_built_in
from simulator.rules.dawid_skene import DawidSkene
from simulator.rules.guarded import Guarded
from simulator.rules.rule import RuleChoice


def change_since_engine_1(rule: RuleChoice, tasks: int, meets_reactions: bool, weights_are_read: bool) -> str | None:
    """Votes are drawn as they were, and weights that are never negative decide as they did.

    Args:
        tasks: In a round.
        meets_reactions: Whether any voters react to the rule.
        weights_are_read: Whether something besides the rule's vote acts on its weights.
    """
    if meets_reactions:
        return "voters who react no longer foresee how a tie will fall"
    kinds = {part.kind for part in rule.parts} - {Guarded}
    if not all(map(is_built_in, kinds)):
        return "weights that cancel are now a tie and `weigh` gets every voter's count, which a plug-in may depend on"
    tables = [part.settings.as_table() for part in rule.parts if part.kind is DawidSkene]
    if tasks > 1 and any(table["feedback"] == "own" for table in tables):
        return "dawid-skene now iterates within a round of several tasks"
    is_limited = any(table.get("max_weight_ratio") for table in tables)
    if is_limited or any(kind.signed_weights and (kind.votes_by_weight or weights_are_read) for kind in kinds):
        return "signed weights that cancel are now a tie"
    return None
