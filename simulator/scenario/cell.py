"""One fully stated experiment: a scenario without a sweep, or one point of a sweep."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from math import ceil, floor, fsum
from typing import Any, Literal

import numpy as np

from simulator.rules import BASELINE as BASELINE
from simulator.rules import Shape
from simulator.rules.rule import RuleChoice as RuleChoice
from simulator.scenario.population import Committee, Phase, Population
from simulator.voters import VoterGroup

RareErrors = Literal["auto", "always", "never"]


@dataclass(frozen=True)
class Cell:
    """Validated, and complete in itself: a worker needs no file to simulate it. The baseline is rule 0."""

    classes: list[str]
    prior: list[float]
    rounds: int
    replications: int
    tasks_per_round: int
    hard_tasks: float | list[float]
    record_every: int
    seed: int
    voters: int
    groups: dict[str, VoterGroup]
    shares: dict[str, Fraction]
    rules: dict[str, RuleChoice]
    rare_errors: RareErrors
    record_replications: bool
    committee: Committee | None = None

    @cached_property
    def counts(self) -> dict[str, int]:
        """Group sizes by largest remainder; equal remainders favour the group that comes first."""
        quotas = {name: share * self.voters for name, share in self.shares.items()}
        counts = {name: floor(quota) for name, quota in quotas.items()}
        by_remainder = sorted(counts, key=lambda name: counts[name] - quotas[name])
        for name in by_remainder[: self.voters - sum(counts.values())]:
            counts[name] += 1
        return counts

    @cached_property
    def voter_indices(self) -> dict[str, slice]:
        """Each group's rows among all the voters' votes and weights."""
        ends = accumulate(self.counts.values())
        return {name: slice(end - count, end) for (name, count), end in zip(self.counts.items(), ends, strict=True)}

    @cached_property
    def difficulty(self) -> list[float]:
        """The probability of each degree of difficulty. Degree 0 is easy, and the others follow `hard_tasks`."""
        hard = self.hard_tasks if isinstance(self.hard_tasks, list) else [self.hard_tasks]
        return [max(1 - fsum(hard), 0.0), *hard]

    @cached_property
    def class_weights(self) -> np.ndarray:
        """For an error in which the classes count equally: the rarest prior above 0, over each class's own."""
        prior = np.array(self.prior)
        return np.divide(prior[prior > 0].min(), prior, out=np.zeros(len(prior)), where=prior > 0)

    @cached_property
    def evenness(self) -> float:
        """The mean of `class_weights` over the tasks: 1 under an even prior, and less the rarer the rarest class is.

        A state's error is at least this times its error with the classes counted equally, by which lock-in is judged.
        """
        return float(np.average(self.class_weights, weights=self.prior))

    @cached_property
    def has_even_prior(self) -> bool:
        """Whether the classes that can occur are equally likely."""
        return len(set(self.prior) - {0}) == 1

    def with_even_prior(self) -> "Cell":
        """With the classes that can occur equally likely."""
        occurs = np.array(self.prior) > 0
        return replace(self, prior=(occurs / occurs.sum()).tolist())

    @cached_property
    def population(self) -> Population:
        return Population(self.classes, self.prior, self.groups, self.counts, self.difficulty)

    @cached_property
    def all_vote(self) -> bool:
        """Whether it is certain that every voter votes on every task."""
        return self.committee is None and all(group.always_votes for group in self.population.present.values())

    @property
    def asked(self) -> int:
        """The voters who are asked about a task, unless a rule stops early."""
        return self.committee.size if self.committee else self.voters

    @cached_property
    def draws_on_demand(self) -> bool:
        """Whether only the committee's votes are drawn. Not so if a kind has its own `vote`, or a ballot."""
        groups = self.population.present.values()
        return self.committee is not None and not any(group.overrides("vote") or group.ballot for group in groups)

    @cached_property
    def learns(self) -> bool:
        return any(rule.learns for rule in self.rules.values())

    @property
    def baseline(self) -> RuleChoice:
        return self.rules[BASELINE]

    @property
    def all_rules(self) -> list[RuleChoice]:
        """With those that run within others."""
        return [part for rule in self.rules.values() for part in rule.parts]

    @cached_property
    def renewing(self) -> list[str]:
        """The groups whose members can become newcomers."""
        return [name for name, group in self.population.present.items() if group.whitewashes or group.churn]

    @property
    def head_shares(self) -> np.ndarray:
        return np.array(list(self.counts.values())) / self.voters

    @cached_property
    def phases(self) -> dict[Phase, float]:
        """The share of all rounds that each phase of attack takes."""
        return self.population.phases(range(1, self.rounds + 1))

    @cached_property
    def final_phases(self) -> dict[Phase, float]:
        return self.population.phases(self.final_window)

    @property
    def final_rounds(self) -> int:
        """The last fifth, rounded up."""
        return ceil(self.rounds / 5)

    @property
    def final_window(self) -> range:
        """The numbers of the final rounds."""
        return range(self.rounds - self.final_rounds + 1, self.rounds + 1)

    @property
    def recorded_rounds(self) -> np.ndarray:
        """The first round, every multiple of `record_every`, and the last."""
        return np.union1d([1, self.rounds], np.arange(self.record_every, self.rounds, self.record_every))

    @property
    def votes(self) -> int:
        return self.asked * self.tasks_per_round * self.rounds * self.replications

    @cached_property
    def cost_of_a_replication(self) -> int:
        """In the unit of `Rule.cost_of_a_round`. The rules share the votes, so those count once."""
        shape = self.shape(1)
        costs = [kind.cost_of_a_round(settings, shape) for kind, settings in self.rules.values()]
        return self.rounds * (shape.votes_asked + sum(max(cost - shape.votes_asked, 0) for cost in costs))

    @cached_property
    def cost_of_fits(self) -> int:
        """In a round of one replication, by the rules that fit a table to it."""
        fitted = [rule for rule in self.all_rules if rule.kind.fits_each_round()]
        return sum(kind.cost_of_a_round(settings, self.shape(1)) for kind, settings in fitted)

    def shape(self, replications: int) -> Shape:
        sizes = self.voters, len(self.classes), self.tasks_per_round, replications
        even_records = self.all_vote and not self.renewing
        taking_part = sum(group.participation * self.counts[name] for name, group in self.groups.items())
        turnout = self.committee.size if self.committee else None, taking_part / self.voters
        return Shape(*sizes, even_records, self.voter_indices, self.population.group_stakes, *turnout)

    def matrices(self, group: str, hard: int = 0, resting: bool = False) -> np.ndarray:
        """A group's transition matrices on tasks of the degree of difficulty `hard`, while it attacks or rests."""
        return self.groups[group].matrices(self.classes, self.counts[group], hard, resting)

    def resolved(self) -> dict[str, Any]:
        """A scenario that says the same, with defaults filled in and matrix files read."""
        plain = ("classes", "prior", "rounds", "replications", "tasks_per_round", "hard_tasks", "record_every", "seed")
        by_shares = any(group.share is not None for group in self.groups.values())
        return {
            **{key: getattr(self, key) for key in (*plain, "rare_errors", "record_replications")},
            **({"voter_count": self.voters} if by_shares else {}),
            **({"committee": self.committee.as_table()} if self.committee else {}),
            "voters": {name: group.as_table() for name, group in self.groups.items()},
            "rules": {name: rule.settings.as_table() for name, rule in self.rules.items()},
        }
