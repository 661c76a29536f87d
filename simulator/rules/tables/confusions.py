"""Where the entries of the voters' confusion matrices lie, of which only those that some vote can meet are kept.

- A *block* is a run of `width` true classes: all of them where all are candidates, or else one alone.
- A *slot* is a task and a block of its candidates.
- An *entry* is a voter, a label that it gave and a block of truths; a *row* is a voter and a block.
- The *links* hold, for each vote and each slot of its task, the entry where they meet.

Soft counts are (entries, width), and the sizes of the classes (blocks, width).
"""

from functools import cached_property

import numpy as np

from simulator import kernels
from simulator.memory import SPLIT, check_memory
from simulator.rules.tables.candidates import MOST_CANDIDATES, every_class, likely_classes
from simulator.votes import Votes, ranges, starts

BYTES_PER_LINK = 64  # at the peak of building them
BYTES_PER_SCORE = 24  # of a candidate, or of an entry under one truth: any model holds at least three floats for it


class Confusions:
    """Making one refuses a table that is clearly too large for the memory."""

    def __init__(self, votes: Votes, *, all_classes: bool = False) -> None:
        self.votes = votes
        self.width = votes.classes if all_classes or votes.classes <= MOST_CANDIDATES else 1
        self.blocks = votes.classes // self.width
        slots = np.ones(votes.tasks, int) if self.blocks == 1 else votes.derived(likely_classes).sizes
        keys = votes.voter.astype(np.int64) * votes.classes + votes.label
        given = len(_numbered(keys)[1])  # pairs of a voter and a label: there are no fewer entries
        needed = BYTES_PER_LINK * (slots @ votes.per_task) + BYTES_PER_SCORE * (slots.sum() + given) * self.width
        check_memory(needed, "fusing these votes", SPLIT)

        self.candidates = every_class(votes.tasks, votes.classes) if all_classes else votes.derived(likely_classes)
        self.first_slot, self.slot_block = starts(slots), self.candidates.label[:: self.width].copy()
        if self.blocks > 1:
            keys = np.repeat(keys * self.blocks, slots[votes.task])
            keys += self.slot_block[ranges(self.first_slot, votes.task)]
        self.links, entries = _numbered(keys)
        pairs, self.entry_block = np.divmod(entries, self.blocks)
        self.entry_voter, self.entry_label = np.divmod(pairs, votes.classes)
        self.entry_row, rows = _numbered(self.entry_voter * self.blocks + self.entry_block)
        self.entries, self.rows, self.slots = len(entries), len(rows), len(self.slot_block)
        self._kernel_arguments = votes.first, self.first_slot, self.links

    @cached_property
    def diagonal(self) -> np.ndarray:
        """(entries, width): whether the label is the truth."""
        return (self.entry_label - self.entry_block)[:, None] == np.arange(self.width)

    @cached_property
    def vote_places(self) -> np.ndarray:
        return self.candidates.places(self.votes.task, self.votes.label)

    def of_votes(self, posteriors: np.ndarray) -> np.ndarray:
        """For each vote, the probability that it is right."""
        return np.append(posteriors, 0.0)[self.vote_places]

    def tally(self, weights: np.ndarray | None = None) -> np.ndarray:
        return self.candidates.tally(self.vote_places, weights)

    def counts(self, posteriors: np.ndarray) -> np.ndarray:
        """The soft confusion counts."""
        counts = np.zeros((self.entries, self.width))
        kernels.sparse_votes.add_posteriors(*self._kernel_arguments, posteriors.reshape(-1, self.width), counts)
        return counts

    def candidate_sums(self, by_entry: np.ndarray) -> np.ndarray:
        """For each candidate, the sum over its task's votes of their entries under that truth."""
        return kernels.sparse_votes.sum_entries(*self._kernel_arguments, by_entry).ravel()

    def row_sums(self, counts: np.ndarray) -> np.ndarray:
        return kernels.sparse_votes.sum_rows(self.entry_row, counts, self.rows)

    def class_sums(self, posteriors: np.ndarray) -> np.ndarray:
        return kernels.sparse_votes.sum_rows(self.slot_block, posteriors.reshape(-1, self.width), self.blocks)

    def em_pass(
        self,
        logs: np.ndarray,
        log_prior: np.ndarray,
        powers: np.ndarray | None,
        posteriors: np.ndarray,
        counts: np.ndarray,
        sizes: np.ndarray,
    ) -> tuple[float, float]:
        """Renews the last three in place, from the votes' log-probabilities by entry, each times its power.

        Gives the log-evidence, and the largest change of a posterior.
        """
        counts[:] = sizes[:] = 0
        given = (*self._kernel_arguments, self.slot_block, np.empty(0) if powers is None else powers, logs, log_prior)
        return kernels.sparse_confusion.em_pass(*given, counts, sizes, posteriors.reshape(-1, self.width))


def _numbered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each key's place among the distinct ones, and those, in the order in which they first appear."""
    import pandas as pd

    numbers, distinct = pd.factorize(keys, size_hint=1024)
    return numbers.astype(np.int32), distinct
