"""Random-looking keys for tasks, voters and classes that depend on how they voted, and not on their names."""

from typing import NamedTuple

import numpy as np

from simulator.randomness import Stream
from simulator.votes import Votes

ROUNDS = 3


class Fingerprints(NamedTuple):
    tasks: np.ndarray
    voters: np.ndarray
    classes: np.ndarray


def fingerprints(votes: Votes) -> Fingerprints:
    """Colour refinement: each key becomes the sum of hashes of its votes, and those hash their three keys."""
    sides = (votes.task, votes.voter, votes.label)
    hashes = np.ones(len(votes.task), np.uint64)
    for _ in range(ROUNDS):
        keys = [np.zeros(size, np.uint64) for size in (votes.tasks, votes.voters, votes.classes)]
        for side, owner in enumerate(sides):
            np.add.at(keys[side], owner, hashes)
            keys[side] = rehash(keys[side], side)
        hashes = rehash(keys[0][votes.task] + keys[1][votes.voter] + keys[2][votes.label], "vote")
    return Fingerprints(*keys)


def rehash(keys: np.ndarray, purpose: str | int) -> np.ndarray:
    return Stream("fingerprint", purpose).uniform(keys).view(np.uint64)
