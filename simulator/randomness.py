"""Addressed randomness: a draw is a function of what it is for, not of how many came before it.

Each task has an address made from the seed, replication, round and task number. A stream, named after a
purpose and a voter, turns addresses into draws. So block size, workers, added rules and added cells change
no number, and every rule sees the same votes.
"""

import hashlib
from functools import lru_cache

import numpy as np

from simulator import kernels

GUIDE_STEPS = 4  # for each voter, in a table that is built once: a draw then seldom has to search


def key_of(*name: str | int) -> np.uint64:
    return np.uint64(int.from_bytes(hashlib.blake2b(repr(name).encode(), digest_size=8).digest()))


@lru_cache(maxsize=16)
def keys_of(purpose: str, group: str, count: int) -> np.ndarray:
    """The key of each member of a group. A large pool's take longer to hash than a job's committees to draw."""
    return np.fromiter((key_of(purpose, group, index) for index in range(count)), np.uint64)


def task_addresses(seed: int, rounds: range, tasks: int, replications: range) -> np.ndarray:
    """The addresses of (rounds, tasks, replications)."""
    return kernels.draws.task_addresses(
        key_of("seed", seed), rounds.start, len(rounds), tasks, replications.start, len(replications)
    )


def uniform_by_key(addresses: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """`Stream.uniform`, with a stream's key for each address."""
    keyed = addresses ^ keys
    return kernels.draws.uniform(keyed.ravel(), np.uint64(0)).reshape(keyed.shape)


class AliasSampler:
    """A matrix whose rows are distributions, made ready to draw from."""

    __slots__ = ("common_entry", "matrix", "table")

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = np.ascontiguousarray(matrix, float)
        self.table = kernels.draws.alias_table(self.matrix)
        self.common_entry = kernels.draws.common_entry(self.table)

    def fill(self, votes: np.ndarray, first: int, keys: np.ndarray, addresses: np.ndarray, rows: np.ndarray) -> None:
        """Fills votes[:, first] and onwards, a voter for each key. Each is shaped like the addresses and their rows."""
        if self.common_entry < 0:
            kernels.draws.sample(addresses, keys, self.table, rows, votes, first)
        else:
            kernels.draws.sample_evenly(addresses, keys, self.common_entry, self.table.shape[1], rows, votes, first)


class CommitteeSampler:
    """Draws `size` distinct voters for a task, by weights of (replications, voters) or one row for all."""

    def __init__(self, weights: np.ndarray, size: int) -> None:
        self.voters, self.size, self._weights = weights.shape[1], size, np.ascontiguousarray(weights, float)
        steps = self.voters * (GUIDE_STEPS if len(weights) == 1 else 1)
        self._tables = np.zeros(2 << (self.voters - 1).bit_length()), np.empty(self.voters), np.empty(steps, np.int32)

    def draw(self, addresses: np.ndarray) -> np.ndarray:
        """Their indices, (members, tasks, replications)."""
        members = kernels.committees.draw_members(
            addresses, key_of("committee"), self._weights, *self._tables, self.size
        )
        if len(self._weights) == 1:
            self._weights = self._weights[:0]  # the tables hold them now
        return members


class Stream:
    """One named source of draws. Different names are independent; the same address repeats its draw."""

    __slots__ = ("key",)

    def __init__(self, *name: str | int) -> None:
        self.key = key_of(*name)

    def uniform(self, addresses: np.ndarray) -> np.ndarray:
        return kernels.draws.uniform(addresses.ravel(), self.key).reshape(addresses.shape)

    def pick(self, addresses: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """As `sample` for a single row, but right for probabilities under 2^-32, and with no table to build."""
        return np.searchsorted(probabilities.cumsum()[:-1], self.uniform(addresses), side="right")

    def sample(self, addresses: np.ndarray, matrix: np.ndarray, rows: np.ndarray | int = 0) -> np.ndarray:
        """For each address, a column drawn by the probabilities in that address's row of the matrix."""
        flat_rows = np.full(addresses.shape, rows, np.int16).reshape(1, -1)
        if flat_rows.view(np.uint16).max() >= len(matrix):
            raise IndexError("a row lies outside the matrix")
        drawn = np.empty((1, *flat_rows.shape), np.int16)
        AliasSampler(matrix).fill(drawn, 0, np.array([self.key]), addresses.ravel()[None], flat_rows)
        return drawn.reshape(addresses.shape)
