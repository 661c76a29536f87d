"""One round as it looks to voters who react to a rule."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from analysis.population import Crowd
from simulator.randomness import Stream, keys_of, uniform_by_key
from simulator.votes import Ballots


@dataclass(frozen=True)
class Turn:
    """What a group may know of one round under one rule. It does not tell which tasks are checked.

    Attributes:
        round, rounds: The round's number, from 1, and the last one's.
        classes: Their names. All arrays hold their positions.
        truths, degrees: (tasks, replications), each task's true class and its degree of difficulty, 0 if easy.
        ballots: All the votes, in which the group has the rows `indices`. Until the decision, the tie draws are others.
        weights: The rule's, (voters, replications).
        memory: The group's own, kept from round to round for this rule: arrays whose last axis is the replications.
        crowds: Gives the voters' matrices in this round, for each degree of difficulty.
        rehearse: From votes for the group, the decisions that a copy of the rule would make.
    """

    round: int
    rounds: int
    classes: list[str]
    truths: np.ndarray
    degrees: np.ndarray
    addresses: np.ndarray
    ballots: Ballots
    group: str
    indices: slice
    weights: np.ndarray
    memory: dict[str, np.ndarray]
    crowds: Callable[[], list[Crowd]]
    rehearse: Callable[[np.ndarray], np.ndarray]

    def uniform(self, purpose: str) -> np.ndarray:
        """A draw on [0, 1) for each task, which the group's members share."""
        return Stream("turn", purpose, self.group).uniform(self.addresses)

    def uniform_by_member(self, purpose: str) -> np.ndarray:
        """A draw for each of (members, tasks, replications)."""
        keys = keys_of(f"turn {purpose}", self.group, self.indices.stop - self.indices.start)
        return uniform_by_key(self.addresses, keys[:, None, None])
