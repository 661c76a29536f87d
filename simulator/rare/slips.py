"""Tasks on which a voter or two cast a vote that they seldom cast, whether or not it favours an error.

A liar who happens to be right gains weight, and no tilt towards an error would show that.
"""

import numpy as np

from simulator import kernels
from simulator.randomness import Stream
from simulator.rare.situations import Situations, Tasks

SLIPPING = 2  # of the voters asked, on average, pick any of their possible votes alike
EVEN_SHARE = 0.3  # of the tasks are in any situation alike, as colluders slip together
WORTHWHILE = 3  # a slip must come so many times more often, or usual tasks show it well enough
SITUATION, VOTES = Stream("slip", "situation"), Stream("slip", "votes")


class Slips:
    """Drawn and undone as a `Tilt` is, and the same for all walkers."""

    def __init__(self, situations: Situations, asked: int) -> None:
        usual, possible, part = situations.rows, situations.rows > 0, min(SLIPPING / asked, 0.5)
        self.blocs, self.rows = situations.blocs, (1 - part) * usual + part * possible / possible.sum(-1, keepdims=True)
        self.probabilities = (1 - EVEN_SHARE) * situations.probabilities + EVEN_SHARE / len(situations.truths)
        self.by_vote = np.log(np.divide(self.rows, usual, out=np.ones(usual.shape), where=possible))
        self.by_situation = np.log(self.probabilities / situations.probabilities)
        self.are_worthwhile = max(self.by_vote.max(), self.by_situation.max()) > np.log(WORTHWHILE)

    def draw(self, addresses: np.ndarray, _walkers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        situation = SITUATION.pick(addresses, self.probabilities)
        votes = kernels.tilting.draw(addresses ^ VOTES.key, situation, self.rows, self.blocs)
        return situation, votes, np.broadcast_to(1.0, votes.shape)

    def ratios(self, tasks: Tasks, _walkers: np.ndarray) -> np.ndarray:
        blocs, votes = self.blocs[:, None], tasks.votes
        if tasks.members is not None:
            blocs, votes = self.blocs[tasks.members], np.take_along_axis(votes, tasks.members, axis=0)
        logs = kernels.likelihood.summed_terms(votes, blocs, tasks.situation, self.by_vote)
        return np.exp(np.minimum(logs + self.by_situation[tasks.situation], kernels.likelihood.LARGEST_EXPONENT))
