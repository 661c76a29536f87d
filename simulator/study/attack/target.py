"""One rule of one cell under attack by one group, and the effort that a search spends on it."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Any, NamedTuple

from simulator.errors import InputError, suggest
from simulator.rules.rule import RuleChoice
from simulator.scenario import BASELINE, Cell, Scenario, load_scenario
from simulator.store.files import checksum
from simulator.store.work import fingerprint
from simulator.voters.strategic import SEALED, SEEN

Attack = dict[str, Any]  # the keys of a group that say how it behaves

THREATS = SEALED, SEEN
MEANS = ("count", "share", "stake", "participation", "churn")  # what a group keeps, whatever it does
MOST_VOTES = 10**12  # in all the searches of one command: about two hours of one core
VOTES_PER_SEARCH = 75 * 10**7  # a few seconds; searches from other seeds then differ by a few percent
VOTES_PER_TASK, VOTES_PER_CLASS = 15, 2  # the time that the attackers take to choose
VOTES_PER_ROUND = 5 * 10**4  # the time that Python takes for a round of a block
FEWEST_TASKS, ENOUGH_TASKS = 200, 8000  # on which a plan is first judged, ...
FEWEST_LEARNERS, ENOUGH_LEARNERS = 8, 400  # ... and replications of a rule that learns, where one round can decide all
HEAT, FINAL = 4, 16  # batches: for all the attacks in the race, and for the better half
RACE = 10 * HEAT + 10 * FINAL  # about as many batches in all, with those that simplify the winner


class Stage(NamedTuple):
    """Of the evolution: the best `plans` so far breed for so many `generations`, on new `batches` of replications.

    Several `lineages` breed apart, as one soon settles on one kind of plan and may miss a better.
    """

    plans: int
    generations: int
    batches: int
    lineages: int = 1


STAGES = Stage(128, 0, 1, lineages=2), Stage(32, 7, 1, lineages=2), Stage(24, 4, 3), Stage(12, 2, 6)
FEW_KEYS_STAGES = Stage(16, 2, 1), Stage(6, 1, 3)  # for a rule that does not learn, whose rounds are all alike


@dataclass(frozen=True)
class Target:
    cell: Cell
    group: str
    rule: str

    @property
    def choice(self) -> RuleChoice:
        return self.cell.rules[self.rule]

    @property
    def others_react(self) -> bool:
        return any(group.reacts for name, group in self.cell.population.present.items() if name != self.group)

    @property
    def is_plain_vote(self) -> bool:
        """Whether the weights and the votes as they stand tell an attacker who wins a task."""
        return self.choice.decides_by_prior_weights(self.cell.tasks_per_round) and not self.others_react

    @property
    def has_memory(self) -> bool:
        """Whether what the attackers do in one round may tell in another."""
        return self.choice.learns or self.others_react

    @property
    def stages(self) -> tuple[Stage, ...]:
        """None where a lie costs nothing, so that the best attack lies always, or where the rule knows the liars."""
        if not self.cell.counts[self.group] or self.choice.kind.weighs_by == "truth":
            return ()
        if self.has_memory:
            return STAGES
        return () if self.is_plain_vote else FEW_KEYS_STAGES

    @cached_property
    def rounds(self) -> int:
        """Of a replication in the search. Where all rounds are alike, one tells as much as many."""
        are_alike = not self.has_memory and len(self.cell.phases) == 1 and self.cell.population.has_matrices
        return 1 if are_alike else self.cell.rounds

    @cached_property
    def cost(self) -> int:
        """Of such a replication, in the time of so many votes."""
        (kind, settings), shape = self.choice, self.cell.shape(1)
        choosing = shape.tasks * (VOTES_PER_TASK + VOTES_PER_CLASS * shape.classes)
        return self.rounds * (kind.cost_of_a_round(settings, shape) + choosing)

    @cached_property
    def batch(self) -> int:
        """The replications on which a plan is first judged. A scenario that asks for few gets a rough search."""
        cell, tasks = self.cell, self.rounds * self.cell.tasks_per_round
        fewest = max(ceil(FEWEST_TASKS / tasks), FEWEST_LEARNERS if self.has_memory else 1)
        affordable = VOTES_PER_SEARCH // (self.cost * _batches(STAGES))
        enough = max(ceil(ENOUGH_TASKS / tasks), ENOUGH_LEARNERS if self.has_memory else 1)
        return min(max(affordable, fewest), enough, cell.replications * cell.rounds // self.rounds)

    @property
    def votes(self) -> int:
        """The time of its searches under both threats."""
        blocks = sum(stage.lineages * (stage.generations + 1) for stage in self.stages)
        return len(THREATS) * (_batches(self.stages) * self.batch * self.cost + blocks * self.rounds * VOTES_PER_ROUND)

    @cached_property
    def key(self) -> str:
        """Names all that its search depends on."""
        alone = replace(self.cell, rules={"attacked": self.choice})
        return checksum(f"{fingerprint(alone)} {self.batch} {self.group}".encode())[:32]

    @cached_property
    def typed(self) -> Attack:
        """What the scenario has the group do."""
        return {key: value for key, value in self.cell.groups[self.group].as_table().items() if key not in MEANS}

    def scenario(self, attack: Attack) -> dict[str, Any]:
        """The cell with this rule alone, and with the group doing that."""
        document = self.cell.resolved()
        others = [group for name, group in self.cell.groups.items() if name != self.group]
        means = {key: value for key, value in document["voters"][self.group].items() if key in MEANS}
        document["voters"][self.group] = {"kind": attack["kind"], **means, **attack}
        document["rules"] = {name: document["rules"][name] for name in (BASELINE, self.rule)}
        if self.cell.rare_errors == "auto":  # voters who react cannot be sampled, so all are judged alike
            document["rare_errors"] = "never"
        if attack != self.typed and not any(group.has_hard_view for group in others):
            del document["hard_tasks"]  # they were hard for this group alone
        return document

    def under(self, attack: Attack) -> Cell:
        return next(load_scenario(self.scenario(attack)).cells())[1]


def _batches(stages: tuple[Stage, ...]) -> int:
    return RACE + sum(stage.lineages * stage.plans * (stage.generations + 1) * stage.batches for stage in stages)


def why_no_attack(cell: Cell, group: str) -> str | None:
    """What keeps the group from choosing its votes."""
    if cell.groups[group].ballot:
        return "it answers a ballot, and so does not choose the vote that is counted. Remove its ballot."
    for name, other in cell.groups.items():
        if getattr(other, "copies", None) == group:
            return f"{name} copy it, and copiers cannot follow votes that depend on the rule. Add them to its count."
    return None


def check_group(scenario: Scenario, cell: Cell, group: str) -> None:
    if group not in cell.groups:
        raise InputError(f"--group {group}: {scenario.origin} has no such group. {suggest(group, cell.groups)}")


def check_attack(scenario: Scenario, group: str) -> None:
    """It stops at the first cell that cannot be attacked, or afforded."""
    votes, has_members = 0, False
    may_grow = any(key.lower().startswith("voter") for key in scenario.keys)
    for point, cell in scenario:
        check_group(scenario, cell, group)
        with scenario.placing_errors(point):
            if obstacle := why_no_attack(cell, group):
                raise InputError(f"--group {group}: {obstacle}")
        has_members |= cell.counts[group] > 0
        if not (has_members or may_grow):
            break
        playing = cell.replications * cell.cost_of_a_replication // len(cell.rules)
        votes += sum(Target(cell, group, rule).votes + len(THREATS) * playing for rule in cell.rules)
        if votes > MOST_VOTES:
            raise InputError(
                f"{scenario.origin}: the search is too large, as the limit is the time of {MOST_VOTES:.0e} votes. "
                "Use fewer cells, rules, rounds, voters or replications."
            )
    if not has_members:
        size = f"voters.{group}.{'count' if cell.groups[group].share is None else 'share'}"
        raise InputError(f"--group {group}: it has no voters. Give it some, with --set {size}=VALUE.")
