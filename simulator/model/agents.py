"""Voters, who see the truth through their matrices, and fusion nodes, whose rules see only the votes."""

import mesa
import numpy as np

from simulator.model.batch import VoteBatch
from simulator.model.feedback import FeedbackLoop, Round
from simulator.model.pool import VoterPool
from simulator.rules import Rule
from simulator.scenario import Cell
from simulator.voters import VoterGroup
from simulator.votes import Ballots


class VotingPlace(mesa.Model):
    """What the agents see of their model. `tasks` and `ballots` are the latest round's."""

    cell: Cell
    pool: VoterPool
    replications: range
    batch: VoteBatch
    tasks: Round
    ballots: Ballots


class Voter(mesa.Agent):
    """One member of a group.

    Attributes:
        index: Its place in its group.
        voter_index: Its row among all the voters' votes and weights.
    """

    model: VotingPlace

    def __init__(self, model: VotingPlace, group: str, index: int) -> None:
        super().__init__(model)
        self.group, self.index = group, index
        self.voter_index = model.cell.voter_indices[group].start + index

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
        """Its votes in the latest round, (tasks, replications), before it reacts to any rule."""
        return self.model.ballots.votes[self.voter_index].copy()

    def step(self) -> None:
        """Votes on the whole batch."""
        self.model.batch.cast(self.voter_index)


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
        self.decisions, self.all_votes_asked = np.empty((0, 0), np.int16), 0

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
