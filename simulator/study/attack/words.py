"""What an attack does, for the reader of a report."""

from collections.abc import Iterator
from statistics import NormalDist

from analysis.wording import counted, percent
from simulator.study.attack.target import Attack, Target
from simulator.voters.strategic import Strategic

MOST_LISTED = 10


def in_words(target: Target, attack: Attack) -> str:
    if not target.cell.counts[target.group]:
        return "The group is empty."
    if attack == target.typed:
        return "They do as the scenario says."
    if target.choice.kind.weighs_by == "truth":
        return "Nothing that they do matters: the rule is told who they are, and ignores them."
    if attack["kind"] == "strategic":
        return " ".join(_sentences(Strategic.model_construct(**attack), len(target.cell.classes)))
    if attack["kind"] == "disguised":
        return "They vote with the others, except where they can turn a right decision."
    if "target" in attack:
        return f"They always vote for “{attack['target']}”."
    if attack.get("attack") == "flip":
        return "Each always votes for a wrong class by lot."
    return "They always vote for the class after the truth."


def _sentences(plan: Strategic, classes: int) -> Iterator[str]:
    lie = "lie" if classes == 2 else f"back {_rival(plan)}"
    wait = f"wait until round {plan.start:,}, and then " if plan.start > 1 else ""
    is_unbroken = plan.strength == plan.joining == 1 and not (plan.off_rounds or plan.lie_low or plan.rehearse)
    always = "on every task" if is_unbroken else "whatever their chances"
    yield f"They {wait}{lie} {always if plan.threshold is None else _where(plan, plan.threshold)}."
    if plan.threshold is not None and plan.drift:
        yield f"That changes by degrees, until in the last round they lie {_where(plan, plan.threshold + plan.drift)}."
    if plan.hopeless is not None:
        yield f"Having nothing to lose, they also lie on any task but those {_where(plan, plan.hopeless)}."
    if plan.tie_share:
        yield f"They risk a tie only while they hold {percent(plan.tie_share)} of the weight."
    if plan.liars != "all":
        yield f"Only as many lie as are needed, the {plan.liars} first."
    if plan.rehearse:
        yield "They try each lie on a copy of the rule, and drop those that fail."
    if plan.majority:
        yield "All lie where that turns the plain majority."
    if plan.strength < 1:
        yield f"They attack on only {percent(plan.strength)} of the tasks, by lot."
    if plan.joining < 1:
        yield f"Each joins in only {percent(plan.joining)} of the lies, by lot."
    if plan.off_rounds:
        yield f"They attack for {counted(plan.on_rounds, 'round')} and rest for {plan.off_rounds:,}, in turn."
    if plan.lie_low:
        yield f"When a lie has failed, they rest for {counted(plan.lie_low, 'round')}."
    if plan.last_rounds:
        yield f"In the last {counted(plan.last_rounds, 'round')} all lie on every task."
    if plan.whitewashes:
        yield "Those who have lost weight take new identities."


def _rival(plan: Strategic) -> str:
    if isinstance(plan.rival, list):
        more = ["…"] if len(plan.rival) > MOST_LISTED else []
        return f"a set class for each truth (in order: {', '.join([*plan.rival[:MOST_LISTED], *more])})"
    if plan.rival == "likeliest":
        return "the runner-up" if plan.sees_votes else "the likeliest wrong class"
    which = "the least popular wrong class" if plan.rival == "loneliest" else "a random wrong class"
    return which if plan.threshold is None else f"{which} that will do,"


def _where(plan: Strategic, prospects: float) -> str:
    if not plan.sees_votes:
        return f"where they reckon their chance at {percent(NormalDist().cdf(prospects))} or more"
    if prospects >= 1:
        return "where the others err by themselves"
    if prospects > 0:
        return f"where {percent(1 - prospects)} of their weight turns the decision"
    return (
        f"where {1 - prospects:.3g} times their weight would turn the decision"
        if prospects
        else "where that turns the decision"
    )
