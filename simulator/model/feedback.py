"""The feedback loop around a rule: decide, learn, and the controls that break the loop or set it off."""

import copy
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from simulator.randomness import CommitteeSampler, Stream
from simulator.registry import PluginFaults
from simulator.rules import RuleSettings
from simulator.rules.rule import limit_ratio, teach
from simulator.scenario import Cell
from simulator.votes import NONE, Ballots, CommitteeBallots, checked, checked_labels

GOLD = Stream("gold")  # shared, so that rules are shown the same tasks


class Round(NamedTuple):
    """One round's tasks. The arrays are (tasks, replications).

    Attributes:
        newcomers: (voters, replications), those who are replaced once the round is over; None without churn.
    """

    number: int
    truths: np.ndarray
    addresses: np.ndarray
    newcomers: np.ndarray | None = None


class FeedbackLoop:
    """One rule over a block of replications, whoever draws its votes.

    Besides the recorder, only the loop reads the truth: to reveal gold, or to force an error.

    Attributes:
        votes_asked: At the latest `ask`, over all tasks and replications.
    """

    def __init__(self, cell: Cell, name: str, replications: int) -> None:
        choice = cell.rules[name]
        present = [(group, cell.voter_indices[label]) for label, group in cell.population.present.items()]
        self.cell, self.name, self.replications = cell, name, replications
        self.reacting = [(group, indices) for group, indices in present if group.overrides("react")]
        self.whitewashing = [(group, indices) for group, indices in present if group.whitewashes]
        self.controls = choice.controls
        self.learns, self.stop, self.votes_asked = choice.learns, choice.stop, 0
        self.leads_needed = self.stop.leads_needed(cell.asked) if self.stop else None
        self.all_vote = cell.all_vote  # a rule that stops early has heard somebody, if anybody votes
        kinds = [part.kind for part in choice.parts] + [type(group) for group, _ in self.reacting]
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
        return taken

    def expect_absences(self) -> None:
        self.all_vote = False
        self.rule.expect_absences()

    def ask(self, ballots: Ballots) -> Ballots:
        """The votes that this rule gets, of all that would be cast."""
        self.votes_asked = self.cell.asked * ballots.tie_draws.size
        return self.stop_early(self.react(self.draw_committee(ballots)))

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

    def react(self, ballots: Ballots) -> Ballots:
        """Voters who react have seen the others' votes and the rule's weights."""
        for group, indices in self.reacting:
            with self.faults:
                votes = ballots.votes.copy()
                reaction = group.react(ballots, indices, self.weights)
                votes[indices] = checked_labels("votes", reaction, votes[indices].shape, ballots.classes)
            ballots = ballots.with_votes(votes)
        return ballots

    def decide(self, ballots: Ballots) -> np.ndarray:
        if self.faults.plugins:
            with self.faults:
                decisions = self.rule.checked_decisions(ballots)
        else:
            decisions = self.rule.decide(ballots)
        return decisions if self.all_vote else np.where(ballots.heard(), decisions, NONE)

    def learn(self, tasks: Round, ballots: Ballots, decisions: np.ndarray) -> np.ndarray:
        """Lets the rule learn from the round, and gives the decisions that stand."""
        if self.controls is None:
            return decisions
        if not self.faults.plugins:
            return self._learn(self.controls, tasks, ballots, decisions)
        with self.faults:
            decisions = self._learn(self.controls, tasks, ballots, decisions)
            self._check_weights()
        return decisions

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
