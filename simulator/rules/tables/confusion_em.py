"""Confusion models of independent voters, fitted to a table by EM from the vote shares."""

from collections.abc import Callable
from typing import Any

import numpy as np

from simulator import kernels
from simulator.rules.tables.candidates import SETTLED, Candidates, Estimate
from simulator.rules.tables.fingerprints import fingerprints
from simulator.votes import Decisions, Votes

FLOOR = 1e-10  # under an unsmoothed count, so that no vote is impossible
MOST_PASSES = 100
ACCURACY_START = (4, 1)  # made-up votes, right and wrong, in the record of the whole crowd
CONCENTRATIONS = 2.0 ** np.arange(1, 11)  # in votes
PASSES_THAT_SET_CONCENTRATIONS = 10
ENTRIES_THAT_SET_CONCENTRATIONS = 30_000

# From the soft counts by cell and by block to the log-probabilities of the votes and of the classes.
# It may overwrite the counts.
MStep = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def expectation_maximisation(
    candidates: Candidates,
    m_step: MStep,
    iterations: int | None = None,
    powers: np.ndarray | None = None,
    most: int = MOST_PASSES,
) -> Estimate:
    """Given `iterations`, it makes exactly that many passes, and else no more than `most`."""
    posteriors = candidates.shares(candidates.tally(powers))
    counts, sizes = candidates.counts(posteriors), candidates.block_sums(posteriors)
    passes, change, scratch = 0, np.inf, np.empty_like(counts)
    while passes < (iterations or most) and (iterations or change > SETTLED):
        np.copyto(scratch, counts)
        sizes, _, change = candidates.em_pass(*m_step(scratch, sizes), powers, posteriors, counts)
        passes += 1
    return Estimate(posteriors, passes, change <= SETTLED)


def dawid_skene(votes: Votes, settings: Any) -> Decisions:
    """Its counts lie on top of the same ones as in a simulation."""
    smoothing, candidates = settings.smoothing, _candidates(votes, settings.smoothing)
    row_start = smoothing * (kernels.confusion.DIAGONAL + votes.classes - 1)
    cell_start = np.where(candidates.diagonal, kernels.confusion.DIAGONAL * smoothing, smoothing)

    def m_step(counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities = np.maximum(counts, FLOOR, out=counts)
        totals = candidates.row_sums(probabilities) + row_start
        probabilities += cell_start
        probabilities /= totals[candidates.cell_row]
        prior = sizes + row_start
        return np.log(probabilities, out=probabilities), np.log(np.maximum(prior / prior.sum(), FLOOR))

    return candidates.decide(*expectation_maximisation(candidates, m_step, settings.iterations))


def dawid_skene_bytes(votes: Votes, settings: Any) -> int:
    candidates = _candidates(votes, settings.smoothing)
    return (40 * candidates.cells + 24 * candidates.slots) * candidates.width


def _candidates(votes: Votes, smoothing: float) -> Candidates:
    """Without smoothing it is the textbook's model, with no class left out."""
    candidates = votes.derived(Candidates)
    return Candidates(votes, all_classes=True) if smoothing == 0 and candidates.blocks > 1 else candidates


class OneCoin:
    """The M step where a voter has one accuracy, its errors are even, and so are the classes.

    Accuracies are drawn towards the crowd's, with a Beta prior whose concentration is estimated from the table. So
    short records count for little, and equal voters stay equal.
    """

    def __init__(self, candidates: Candidates) -> None:
        self.candidates, self.steps = candidates, 0
        votes = candidates.votes
        keys = votes.derived(fingerprints).voters
        share = min(ENTRIES_THAT_SET_CONCENTRATIONS / (candidates.cells * candidates.width), 1)
        self.sampled = keys <= np.quantile(keys, share, method="higher")

    def __call__(self, counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        candidates, right = self.candidates, self.renew_accuracy(counts)
        wrong = (1 - right) / (candidates.votes.classes - 1)
        hit, miss = (np.log(each)[candidates.cell_voter, None] for each in (right, wrong))
        return np.where(candidates.diagonal, hit, miss), np.zeros_like(sizes)

    @property
    def is_early(self) -> bool:
        return self.steps <= PASSES_THAT_SET_CONCENTRATIONS

    def renew_accuracy(self, counts: np.ndarray) -> np.ndarray:
        candidates, votes = self.candidates, self.candidates.votes
        if self.steps == 0:  # a task's only vote is no test of its voter, but the shares would count it as right
            counts -= candidates.counts(candidates.tally((votes.per_task == 1)[votes.task] * 1.0))
        self.steps += 1
        hits, tries = (
            np.bincount(candidates.cell_voter, np.einsum("ck->c", amounts), votes.voters)
            for amounts in (counts * candidates.diagonal, counts)
        )
        usual = (hits.sum() + ACCURACY_START[0]) / (tries.sum() + sum(ACCURACY_START))
        if self.is_early:
            records = np.c_[hits, tries - hits][self.sampled]
            self.concentration = _concentration(records, np.array([[usual, 1 - usual]]), tries[self.sampled])
        self.accuracy = (hits + self.concentration * usual) / (tries + self.concentration)
        return self.accuracy


class Hierarchical(OneCoin):
    """Dawid and Skene's M step, with each confusion row drawn towards its voter's accuracy and the crowd's slips."""

    def __init__(self, candidates: Candidates) -> None:
        super().__init__(candidates)
        # Cells with the same label and block of truths are pooled over the voters.
        pools, pool = np.unique(candidates.cell_label * candidates.blocks + candidates.cell_block, return_inverse=True)
        self.pool, self.pool_block = pool.astype(np.int32), (pools % candidates.blocks).astype(np.int32)
        self.cells = np.flatnonzero(self.sampled[candidates.cell_voter])
        self.rows = np.unique(candidates.cell_row[self.cells])

    def __call__(self, counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        candidates, sum_rows = self.candidates, kernels.sparse_votes.sum_rows
        classes, right = candidates.votes.classes, self.renew_accuracy(counts)[candidates.cell_voter, None]
        slips = sum_rows(self.pool, counts * ~candidates.diagonal, len(self.pool_block))
        slips = (slips + 1) / (sum_rows(self.pool_block, slips, candidates.blocks) + classes - 1)[self.pool_block]
        expected, totals = (
            np.where(candidates.diagonal, right, (1 - right) * slips[self.pool]),
            candidates.row_sums(counts),
        )
        if self.is_early:
            self.row_concentration = _concentration(counts[self.cells], expected[self.cells], totals[self.rows])
        counts += self.row_concentration * expected
        counts /= (totals + self.row_concentration)[candidates.cell_row]
        return np.log(counts, out=counts), np.log(sizes + kernels.confusion.DIAGONAL + classes - 1)


def _concentration(counts: np.ndarray, expected: np.ndarray, totals: np.ndarray) -> float:
    """Of the Dirichlet around `expected` that these counts came from: its posterior mean, in logarithms."""
    from scipy.special import gammaln, softmax

    evidence = [
        (gammaln(counts + each * expected) - gammaln(each * expected)).sum()
        + (gammaln(each) - gammaln(totals + each)).sum()
        for each in CONCENTRATIONS
    ]
    return float(np.exp(softmax(evidence) @ np.log(CONCENTRATIONS)))
