"""The candidate classes of each task, and where a confusion model keeps what it learns about them.

With few classes all are candidates for every task. With many, only those that got its votes are, so that time and
memory follow the votes and not the square of the classes. One set of arrays describes both cases:

- A *block* is a run of `width` classes: all of them, or one alone.
- A *slot* is a task and a block of its candidates. Posteriors are (slots, width).
- A *cell* is a voter, a label that it gave and a block of truths; a *row* is a voter and a block.
- The *links* hold, for each vote and each slot of its task, the cell where they meet.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from simulator import kernels
from simulator.memory import SPLIT, check_memory
from simulator.votes import Decisions, Votes, starts

MOST_CANDIDATES = 12
BYTES_PER_LINK = 64  # at the peak of building them
SETTLED = 1e-3  # the largest change of a posterior in one pass


class Pass(NamedTuple):
    """What a pass of EM leaves: the soft counts by block, the log-evidence, and the largest change."""

    sizes: np.ndarray
    evidence: float
    change: float


class Estimate(NamedTuple):
    """Where a model's passes ended. The posteriors are by slot."""

    posteriors: np.ndarray
    passes: int
    settled: bool


class Candidates:
    def __init__(self, votes: Votes, *, all_classes: bool = False) -> None:
        self.votes = votes
        self.width = votes.classes if all_classes or votes.classes <= MOST_CANDIDATES else 1
        self.blocks = votes.classes // self.width
        pairs = votes.voter.astype(np.int64) * votes.classes + votes.label
        if self.blocks == 1:
            self.slot_task, self.slot_block = np.arange(votes.tasks), np.zeros(votes.tasks, np.int32)
            self.first_slot, keys = np.arange(votes.tasks + 1), pairs
        else:
            self.slot_task, self.slot_block = _most_voted(votes)
            self.first_slot = starts(np.bincount(self.slot_task))
            keys = self._meetings(pairs)
        self.links, cells = _numbered(keys)
        pairs, self.cell_block = np.divmod(cells, self.blocks)
        self.cell_voter, self.cell_label = np.divmod(pairs, votes.classes)
        self.cell_row, rows = _numbered(self.cell_voter * self.blocks + self.cell_block)
        self.cells, self.rows, self.slots = len(cells), len(rows), len(self.slot_task)

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What every kernel takes first."""
        return self.votes.first, self.first_slot, self.links

    @cached_property
    def diagonal(self) -> np.ndarray:
        """(cells, width): whether the label is the truth."""
        return (self.cell_label - self.cell_block)[:, None] == np.arange(self.width)

    @cached_property
    def vote_place(self) -> np.ndarray:
        """Where each vote's own class is in the flattened posteriors. Past their end if it is no candidate."""
        keys = self.votes.task.astype(np.int64) * self.votes.classes + self.votes.label
        if self.blocks == 1:
            return keys
        import pandas as pd

        places = pd.Index(self.slot_task * self.blocks + self.slot_block).get_indexer(keys)
        return np.where(places < 0, self.slots, places)

    def of_votes(self, posteriors: np.ndarray) -> np.ndarray:
        """For each vote, the probability that it is right."""
        return np.append(posteriors, 0.0)[self.vote_place]

    def tally(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The votes for each candidate, or the sum of their weights."""
        size = self.slots * self.width
        return np.bincount(self.vote_place, weights, size + 1)[:size].reshape(-1, self.width)

    def shares(self, amounts: np.ndarray) -> np.ndarray:
        """Divided so that they sum to 1 for each task."""
        return amounts / self.over_task(np.add, amounts)

    def over_task(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """The sum or the largest of each task's values, as (slots, 1)."""
        return operation.reduceat(values.ravel(), self.first_slot[:-1] * self.width)[self.slot_task, None]

    def counts(self, posteriors: np.ndarray) -> np.ndarray:
        """The soft confusion counts, by cell."""
        counts = np.zeros((self.cells, posteriors.shape[1]))
        kernels.sparse_votes.add_posteriors(*self.arrays, posteriors, counts)
        return counts

    def slot_sums(self, by_cell: np.ndarray) -> np.ndarray:
        """For each candidate, the sum over its task's votes of their entries under that truth."""
        return kernels.sparse_votes.sum_cells(*self.arrays, by_cell)

    def em_pass(
        self,
        logs: np.ndarray,
        log_prior: np.ndarray,
        powers: np.ndarray | None,
        posteriors: np.ndarray,
        counts: np.ndarray,
    ) -> Pass:
        """Renews the posteriors and the counts, from the votes' log-probabilities by cell, each times its power."""
        counts[:], sizes = 0, np.zeros_like(log_prior)
        given = (self.slot_block, np.empty(0) if powers is None else powers, logs, log_prior)
        return Pass(sizes, *kernels.sparse_confusion.em_pass(*self.arrays, *given, counts, sizes, posteriors))

    def row_sums(self, counts: np.ndarray) -> np.ndarray:
        return kernels.sparse_votes.sum_rows(self.cell_row, counts, self.rows)

    def block_sums(self, posteriors: np.ndarray) -> np.ndarray:
        return kernels.sparse_votes.sum_rows(self.slot_block, posteriors, self.blocks)

    def leaders(self, posteriors: np.ndarray) -> np.ndarray:
        return posteriors >= self.over_task(np.maximum, posteriors) * (1 - kernels.tally.TIE_TOLERANCE)

    def decide(self, posteriors: np.ndarray, passes: int, settled: bool) -> Decisions:
        slot, column = np.nonzero(self.leaders(posteriors))
        return self.votes.among(self.slot_task[slot], self.slot_block[slot] + column, passes, settled)

    def _meetings(self, pairs: np.ndarray) -> np.ndarray:
        slots = np.diff(self.first_slot)[self.votes.task]
        first_link = starts(slots)
        check_memory(BYTES_PER_LINK * first_link[-1], "fusing these votes", SPLIT)
        slot = np.arange(first_link[-1]) + np.repeat(self.first_slot[self.votes.task] - first_link[:-1], slots)
        return np.repeat(pairs * self.blocks, slots) + self.slot_block[slot]


def _numbered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    import pandas as pd

    numbers, distinct = pd.factorize(keys, size_hint=1024)
    return numbers.astype(np.int32), distinct


def _most_voted(votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """Classes level with the first one left out go with it, unless they lead: a name must not decide."""
    keys, counts = np.unique(votes.task.astype(np.int64) * votes.classes + votes.label, return_counts=True)
    task, label = np.divmod(keys, votes.classes)
    first = starts(np.bincount(task))
    ranked = np.append(counts[np.lexsort((-counts, task))], 0)
    left_out = ranked[np.where(np.diff(first) > MOST_CANDIDATES, first[:-1] + MOST_CANDIDATES, -1)]
    kept = (counts > left_out[task]) | (counts == ranked[first[task]])
    return task[kept], label[kept].astype(np.int32)
