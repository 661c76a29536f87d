"""The feedback loop around a rule: decide, learn, and the controls that break the loop or set it off."""

import copy
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from simulator.randomness import CommitteeSampler, Stream
from simulator.registry import PluginFaults
from simulator.rules import RuleSettings
from simulator.rules.rule import limit_ratio, teach
from simulator.scenario import Cell
from simulator.voters import Turn
from simulator.votes import NONE, Ballots, CommitteeBallots, checked, checked_labels

GOLD = Stream("gold")  # shared, so that rules are shown the same tasks
GUESS = Stream("guess")
ALL_EASY = np.zeros((0, 0), np.int16)


class Round(NamedTuple):
    """One round's tasks. The arrays are (tasks, replications).

    Attributes:
        degrees: Of difficulty. Only voters who react need them.
        newcomers: (voters, replications), those who are replaced once the round is over; None without churn.
    """

    number: int
    truths: np.ndarray
    addresses: np.ndarray
    degrees: np.ndarray = ALL_EASY
    newcomers: np.ndarray | None = None

    def of_tasks(self, chosen: slice) -> "Round":
        return Round(self.number, self.truths[chosen], self.addresses[chosen], self.degrees[chosen], self.newcomers)


class FeedbackLoop:
    """One rule over a block of replications, whoever draws its votes.

    Besides the recorder, only the loop reads the truth: for gold, a forced error, or voters who react.

    Attributes:
        votes_asked: At the latest `ask`, over all tasks and replications.
        memories: The `Turn.memory` of each group that reacts.
    """

    def __init__(self, cell: Cell, name: str, replications: int) -> None:
        choice = cell.rules[name]
        present = [(group, cell.voter_indices[label]) for label, group in cell.population.present.items()]
        self.cell, self.name, self.replications = cell, name, replications
        self.reacting = {label: group for label, group in cell.population.present.items() if group.reacts}
        self.memories: dict[str, dict[str, np.ndarray]] = {label: {} for label in self.reacting}
        self.whitewashing = [(group, indices) for group, indices in present if group.whitewashes]
        self.controls = choice.controls
        self.learns, self.stop, self.votes_asked = choice.learns, choice.stop, 0
        self.leads_needed = self.stop.leads_needed(cell.asked) if self.stop else None
        self.all_vote = cell.all_vote  # a rule that stops early has heard somebody, if anybody votes
        kinds = [part.kind for part in choice.parts] + [type(group) for group in self.reacting.values()]
        self.faults = PluginFaults(f"rules.{name}", *kinds)
        shape = cell.shape(replications)
        if self.stop:
            shape = replace(shape, even_records=False)
        with self.faults:
            self.rule = choice.kind.start(choice.settings, shape, cell.population)
            self._check_weights()

    @property
    def weights(self) -> np.ndarray:
        """The weights for the coming round, (voters, replications): a copy, fit for a DataCollector."""
        return np.ones((self.cell.voters, self.replications)) if self.rule.weights is None else self.rule.weights.copy()

    def take(self, chosen: np.ndarray) -> Self:
        """A copy that holds those replications, as `Rule.take`."""
        taken = copy.copy(self)
        with self.faults:
            taken.rule, taken.replications = self.rule.take(chosen), len(chosen)
            taken.memories = {
                label: {key: array.take(chosen, axis=-1) for key, array in memory.items()}
                for label, memory in self.memories.items()
            }
        return taken

    def expect_absences(self) -> None:
        self.all_vote = False
        self.rule.expect_absences()

    def ask(self, tasks: Round, ballots: Ballots) -> Ballots:
        """The votes that this rule gets, of all that would be cast."""
        self.votes_asked = self.cell.asked * ballots.tie_draws.size
        return self.stop_early(self.react(tasks, self.draw_committee(ballots)))

    def committee_weights(self) -> np.ndarray | None:
        """What the rule's committee is drawn by, (voters, replications or 1); None for a lot."""
        by = self.cell.committee.by if self.cell.committee else "lot"
        own = self.rule.committee_weights(by)
        return self.cell.shape(1).stakes[:, None] if own is None and by == "stake" else own

    def draw_committee(self, ballots: Ballots) -> Ballots:
        """The rule's own committee, if it has one. Else the ballots are those of the one that rules share."""
        committee = self.cell.committee
        if committee is None or (weights := self.rule.committee_weights(committee.by)) is None:
            return ballots
        source = ballots.source if isinstance(ballots, CommitteeBallots) else ballots
        return CommitteeBallots.drawn(ballots, source, CommitteeSampler(weights.T, committee.size))

    def stop_early(self, ballots: Ballots) -> Ballots:
        if self.stop and self.leads_needed is not None:
            heaviest_first = self.stop.order == "weight"
            ballots, self.votes_asked = ballots.until_clear(self.leads_needed, self.rule.weights, heaviest_first)
        return ballots

    def react(self, tasks: Round, ballots: Ballots) -> Ballots:
        """Each group sees the votes of those before it as they then stand, but with other tie draws.

        So it foresees no tie, nor the order of asking or a rule's own draws, which all follow from those.
        """
        if not self.reacting:
            return ballots
        seen = ballots.with_draws(GUESS.uniform(ballots.addresses))
        for label, group in self.reacting.items():
            with self.faults:
                turn = self._turn(label, tasks, seen)
                seen = _with_response(seen, turn.indices, group.respond(turn))
        return seen.with_draws(ballots.tie_draws)

    def decide(self, ballots: Ballots) -> np.ndarray:
        if self.faults.plugins:
            with self.faults:
                decisions = self.rule.checked_decisions(ballots)
        else:
            decisions = self.rule.decide(ballots)
        return decisions if self.all_vote else np.where(ballots.heard(), decisions, NONE)

    def learn(self, tasks: Round, ballots: Ballots, decisions: np.ndarray) -> np.ndarray:
        """Lets the rule, and voters who remember, learn from the round. Gives the decisions that stand."""
        with self.faults:
            if self.controls is not None:
                decisions = self._learn(self.controls, tasks, ballots, decisions)
                if self.faults.plugins:
                    self._check_weights()
            for label, group in self.reacting.items():
                if group.overrides("remember"):
                    group.remember(self._turn(label, tasks, ballots), decisions.copy())
                    self._check_memory(label)
        return decisions

    def _turn(self, label: str, tasks: Round, ballots: Ballots) -> Turn:
        cell, indices = self.cell, self.cell.voter_indices[label]
        when = tasks.number, cell.rounds, cell.classes, tasks.truths, tasks.degrees, tasks.addresses
        crowds, rehearse = partial(cell.population.crowds_in, tasks.number), partial(self._rehearse, ballots, indices)
        return Turn(*when, ballots, label, indices, self.weights, self.memories[label], crowds, rehearse)

    def _rehearse(self, ballots: Ballots, indices: slice, votes: np.ndarray) -> np.ndarray:
        understudy = copy.copy(self)
        is_ours = not self.cell.rules[self.name].decides_in_its_own_way  # a plug-in's state may not bear `take`
        understudy.rule = self.rule.take(np.arange(self.replications)) if is_ours else copy.deepcopy(self.rule)
        return understudy.decide(understudy.stop_early(_with_response(ballots, indices, votes)))

    def _learn(self, controls: RuleSettings, tasks: Round, ballots: Ballots, decisions: np.ndarray) -> np.ndarray:
        rule, forced = self.rule, tasks.number <= controls.forced_errors
        if forced:  # a right decision gives way to the wrong class with the most weight
            runner_up = ballots.best_other_than(tasks.truths, ballots.tally(rule.weights))
            decisions = np.where(decisions == tasks.truths, runner_up, decisions)
        shown = GOLD.uniform(tasks.addresses) < controls.gold if controls.gold > 0 else None
        teach(rule, ballots, decisions, None if shown is None else np.where(shown, tasks.truths, NONE), forced)
        if self.learns and (renewed := self._renewed(tasks.newcomers)) is not None:
            rule.forget(renewed)
            if rule.weights is not None:
                limit_ratio(rule.weights, controls.max_weight_ratio)
        return decisions

    def _renewed(self, newcomers: np.ndarray | None) -> np.ndarray | None:
        """Those whom churn replaces, and the whitewashers who take a new identity."""
        if not self.whitewashing or self.rule.weights is None:
            return newcomers
        renewed = np.zeros(self.rule.weights.shape, bool) if newcomers is None else newcomers.copy()
        for group, indices in self.whitewashing:
            renewed[indices] |= group.renews(indices, self.rule.weights)
        return renewed

    def _check_weights(self) -> None:
        shape = (self.cell.voters, self.replications)
        if self.rule.weights is not None and not np.isfinite(checked("weights", self.rule.weights, shape)).all():
            raise ValueError("the weights hold NaN or infinity")

    def _check_memory(self, label: str) -> None:
        for key, array in self.memories[label].items():
            if not isinstance(array, np.ndarray) or array.shape[-1:] != (self.replications,):
                raise ValueError(f"memory[{key!r}] must be an array whose last axis is the replications")


def _with_response(ballots: Ballots, indices: slice, votes: np.ndarray) -> Ballots:
    return ballots.with_rows(indices, checked_labels("votes", votes, ballots.votes[indices].shape, ballots.classes))
