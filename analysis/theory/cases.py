"""The kinds of task and true classes that a weighted vote can meet, with all that are alike taken together."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from analysis.population import Crowd, fingerprint, normalised

from .learning import Withheld
from .quantities import NEEDS_ALL_VOTES, Parts, checked_parts

SPREAD_STEPS = 8  # they keep all but 1/64 of a spread's variance


@dataclass(frozen=True, eq=False)
class Cases:
    """A case is a kind of task with a true class. Cases that are alike are merged, and so are a case's classes.

    Attributes:
        counts: (rows,) of voters.
        votes: (rows, cases, columns) the probability of a vote for one class of a column. Column 0 is the truth.
        repeats: (cases, columns) the classes in each column; 0 pads.
        shares, even_shares: (cases,) the probability of each, and that with the classes counted equally.
    """

    counts: np.ndarray
    votes: np.ndarray
    repeats: np.ndarray
    shares: np.ndarray
    even_shares: np.ndarray

    @property
    def miss_rates(self) -> np.ndarray:
        """(rows,) the probability that a vote is not for the truth."""
        return (1 - self.votes[..., 0]) @ self.shares

    @classmethod
    def of(cls, parts: Parts) -> "Cases":
        return cls._of(tuple(map(tuple, parts)))

    @classmethod
    @lru_cache(maxsize=4)  # the questions about a cell's rules come one after another
    def _of(cls, parts: Parts) -> "Cases":
        probabilities, crowds = checked_parts(parts)
        first = crowds[0]
        if not all(crowd.all_vote for crowd in crowds):
            raise Withheld(NEEDS_ALL_VOTES)
        occurring, starts = np.flatnonzero(first.prior), _steps(first)
        counts = np.add.reduceat(first.counts, starts).astype(float)
        tables: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}
        shares: dict[bytes, np.ndarray] = {}
        for share, crowd in zip(probabilities, crowds, strict=True):
            matrices = normalised(np.add.reduceat(crowd.matrices * crowd.counts[:, None, None], starts)[counts > 0])
            for truth in occurring.tolist():
                table = _columns(matrices[:, truth].T, truth)
                key = fingerprint(table[0]).tobytes() + table[1].tobytes()
                tables[key] = table
                shares[key] = shares.get(key, 0) + share * np.array([first.prior[truth], 1 / len(occurring)])
        width = max(len(times) for _, times in tables.values())
        votes, repeats = np.zeros((np.count_nonzero(counts), len(tables), width)), np.zeros((len(tables), width))
        for at, (columns, times) in enumerate(tables.values()):
            votes[:, at, : len(times)], repeats[at, : len(times)] = columns.T, times
        return cls(counts[counts > 0], votes, repeats, *np.transpose(list(shares.values())))


def _steps(crowd: Crowd) -> np.ndarray:
    """The first rows of runs that are taken together: the rows of one group are a spread, in order."""
    firsts = np.flatnonzero(np.append(True, crowd.groups[1:] != crowd.groups[:-1]))
    sizes = np.diff(firsts, append=len(crowd.groups))
    return np.unique(firsts[:, None] + sizes[:, None] * np.arange(SPREAD_STEPS) // SPREAD_STEPS)


def _columns(by_class: np.ndarray, truth: int) -> tuple[np.ndarray, np.ndarray]:
    """The truth's and the distinct rivals'. Of alike rivals, one gets a column to itself, as it may be the leader."""
    rivals = np.delete(by_class, truth, axis=0)
    keys = fingerprint(rivals).view(f"V{8 * rivals.shape[1]}").ravel()
    _, at, repeats = np.unique(keys, return_index=True, return_counts=True)
    columns = np.vstack([by_class[truth], rivals[at], rivals[at[repeats > 1]]])
    return columns, np.append(np.ones(1 + len(at)), repeats[repeats > 1] - 1)
