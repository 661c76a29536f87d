"""Voters, who see the truth through their matrices, and fusion nodes, whose rules see only the votes."""

import mesa
import numpy as np

from simulator.errors import InputError
from simulator.model.batch import VoteBatch
from simulator.model.feedback import FeedbackLoop, Round
from simulator.model.pool import VoterPool
from simulator.rules import Rule
from simulator.scenario import Cell
from simulator.voters import Tasks, VoterGroup
from simulator.votes import NONE, Ballots, checked_labels


class VotingPlace(mesa.Model):
    """What the agents see of their model. `tasks` and `ballots` are the latest round's."""

    cell: Cell
    pool: VoterPool
    replications: range
    round: int
    batch: VoteBatch
    tasks: Round
    ballots: Ballots


class Voter(mesa.Agent):
    """One member of a group. An agent of a subclass that overrides `vote` takes that member's place.

    Attributes:
        index: Its place in its group.
        voter_index: Its row among all the voters' votes and weights.
    """

    model: VotingPlace

    def __init__(self, model: VotingPlace, group: str, index: int) -> None:
        if index not in range(model.cell.counts.get(group, 0)):
            raise InputError(f"There is no voter {index!r} in {group!r}. Members count from 0 in {model.cell.counts}.")
        self.group, self.index = group, index
        self.voter_index = model.cell.voter_indices[group].start + int(index)
        super().__init__(model)

    @property
    def settings(self) -> VoterGroup:
        return self.model.cell.groups[self.group]

    @property
    def matrix(self) -> np.ndarray:
        """The probability of each vote (column) given the truth (row), on an easy task and not at rest.

        For a drawn accuracy it is the mean.
        """
        if self.settings.beta_shapes:
            return self.model.cell.matrices(self.group)[0]
        stacked = self.model.pool.places[self.voter_index].sampler.matrix
        return self.settings.received(stacked[: len(self.model.cell.classes)])

    @property
    def kind(self) -> str:
        return self.settings.kind

    @property
    def votes(self) -> np.ndarray:
        """Its votes in the latest round, (tasks, replications), before it reacts to any rule; -1 for none."""
        if not self.model.round:
            return _none_yet(self.model)
        return self.model.ballots.votes[self.voter_index].copy()

    @property
    def has_own_vote(self) -> bool:
        return type(self).vote is not Voter.vote

    def vote(self, tasks: Tasks, drawn: np.ndarray) -> np.ndarray:
        """Its votes in the coming round, where the scenario would have it vote `drawn`. -1 abstains.

        All arrays are (tasks, replications). The model and its agents still show the round before.
        """
        return drawn

    def cast(self) -> None:
        """Votes on the whole batch, which is one round if any voter has its own `vote`."""
        batch = self.model.batch
        batch.cast(self.voter_index)
        if self.has_own_vote:
            tasks = Tasks(batch.rounds, batch.tasks.truths[0], batch.tasks.hard[0], batch.tasks.addresses[0])
            votes = self.vote(tasks, batch.votes[0, self.voter_index].copy())
            name = f"the votes from {type(self).__name__}.vote, for voter {self.index} of {self.group},"
            batch.overrule(self.voter_index, checked_labels(name, votes, tasks.truths.shape, batch.classes))


class FusionNode(mesa.Agent):
    """Runs one rule, and hands it something to learn from: by default its own decisions.

    Attributes:
        ballots: The latest round's votes as this node got them, which depend on whom it asked and who reacted.
    """

    model: VotingPlace
    ballots: Ballots

    def __init__(self, model: VotingPlace, name: str) -> None:
        super().__init__(model)
        self.name, self.loop = name, FeedbackLoop(model.cell, name, len(model.replications))
        self.decisions, self.all_votes_asked = _none_yet(model), 0

    @property
    def rule(self) -> Rule:
        return self.loop.rule

    @property
    def weights(self) -> np.ndarray:
        return self.loop.weights

    @property
    def votes_asked(self) -> int:
        """In the latest round, over all tasks and replications."""
        return self.loop.votes_asked

    def step(self) -> None:
        self.ballots = ballots = self.loop.ask(self.model.tasks, self.model.ballots)
        self.all_votes_asked += self.loop.votes_asked
        self.decisions = self.loop.learn(self.model.tasks, ballots, self.loop.decide(ballots))


def _none_yet(model: VotingPlace) -> np.ndarray:
    return np.full((model.cell.tasks_per_round, len(model.replications)), NONE, np.int16)
