"""Confusion models of independent voters, fitted to a table by EM from the vote shares."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from simulator import kernels
from simulator.rules.tables.confusions import Confusions
from simulator.rules.tables.fingerprints import fingerprints
from simulator.votes import Decisions, Votes

FLOOR = 1e-10  # under an unsmoothed count, so that no vote is impossible
MOST_PASSES = 100
SETTLED = 1e-3  # the largest change of a posterior in one pass
ACCURACY_START = (4, 1)  # made-up votes, right and wrong, in the record of the whole crowd
CONCENTRATIONS = 2.0 ** np.arange(1, 11)  # in votes
PASSES_THAT_SET_CONCENTRATIONS = 10
ENTRIES_THAT_SET_CONCENTRATIONS = 30_000

# From the soft counts and the sizes of the classes to the log-probabilities of the votes and of the classes.
# It may overwrite the counts.
MStep = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class Estimate(NamedTuple):
    """Where a model's passes ended."""

    values: np.ndarray
    passes: int
    settled: bool


def iterate(
    one_pass: Callable[[np.ndarray], tuple[np.ndarray, float]],
    values: np.ndarray,
    most: int,
    tolerance: float = SETTLED,
    fewest: int = 1,
) -> Estimate:
    """Repeats a pass, which gives new values and their largest change, until that is within the tolerance."""
    for passes in range(1, most + 1):
        values, change = one_pass(values)
        if change <= tolerance and passes >= fewest:
            break
    return Estimate(values, passes, change <= tolerance)


def expectation_maximisation(
    confusions: Confusions,
    m_step: MStep,
    powers: np.ndarray | None = None,
    most: int = MOST_PASSES,
    fewest: int = 1,
    start: np.ndarray | None = None,
) -> Estimate:
    """The posteriors, from those of `start` or else from the vote shares."""
    if start is None:
        start = confusions.candidates.shares(confusions.tally(powers))
    counts, sizes = confusions.counts(start), confusions.class_sums(start)
    scratch = np.empty_like(counts)

    def one_pass(posteriors: np.ndarray) -> tuple[np.ndarray, float]:
        np.copyto(scratch, counts)
        _, change = confusions.em_pass(*m_step(scratch, sizes), powers, posteriors, counts, sizes)
        return posteriors, change

    return iterate(one_pass, start, most, fewest=fewest)


def dawid_skene(votes: Votes, settings: Any) -> Decisions:
    """Its counts lie on top of the same ones as in a simulation."""
    smoothing, confusions = settings.smoothing, votes.derived(Confusions)
    if smoothing == 0 and confusions.blocks > 1:  # the textbook's model, with no class left out
        confusions = Confusions(votes, all_classes=True)
    row_start = smoothing * (kernels.confusion.DIAGONAL + votes.classes - 1)
    entry_start = np.where(confusions.diagonal, kernels.confusion.DIAGONAL * smoothing, smoothing)

    def m_step(counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities = np.maximum(counts, FLOOR, out=counts)
        totals = confusions.row_sums(probabilities) + row_start
        probabilities += entry_start
        probabilities /= totals[confusions.entry_row]
        prior = sizes + row_start
        return np.log(probabilities, out=probabilities), np.log(np.maximum(prior / prior.sum(), FLOOR))

    most, fewest = settings.iterations or MOST_PASSES, settings.iterations or 1
    return confusions.candidates.decide(votes, *expectation_maximisation(confusions, m_step, None, most, fewest))


class OneCoin:
    """The M step where a voter has one accuracy, its errors are even, and so are the classes.

    Accuracies are drawn towards the crowd's, with a Beta prior whose concentration is estimated from the table. So
    short records count for little, and equal voters stay equal.
    """

    def __init__(self, confusions: Confusions) -> None:
        self.confusions, self.steps = confusions, 0
        keys = confusions.votes.derived(fingerprints).voters
        share = min(ENTRIES_THAT_SET_CONCENTRATIONS / (confusions.entries * confusions.width), 1)
        self.sampled = keys <= np.quantile(keys, share, method="higher")

    def __call__(self, counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        confusions, right = self.confusions, self.renew_accuracy(counts)
        wrong = (1 - right) / (confusions.votes.classes - 1)
        hit, miss = (np.log(each)[confusions.entry_voter, None] for each in (right, wrong))
        return np.where(confusions.diagonal, hit, miss), np.zeros_like(sizes)

    @property
    def is_early(self) -> bool:
        """Whether the concentrations are still estimated, which is costly, and so done on a sample of voters."""
        return self.steps <= PASSES_THAT_SET_CONCENTRATIONS

    def renew_accuracy(self, counts: np.ndarray) -> np.ndarray:
        confusions, votes = self.confusions, self.confusions.votes
        if self.steps == 0:  # a task's only vote is no test of its voter, but the shares would count it as right
            counts -= confusions.counts(confusions.tally((votes.per_task == 1)[votes.task] * 1.0))
        self.steps += 1
        hits, tries = (
            np.bincount(confusions.entry_voter, np.einsum("ck->c", amounts), votes.voters)
            for amounts in (counts * confusions.diagonal, counts)
        )
        usual = (hits.sum() + ACCURACY_START[0]) / (tries.sum() + sum(ACCURACY_START))
        if self.is_early:
            records = np.c_[hits, tries - hits][self.sampled]
            self.concentration = _concentration(records, np.array([[usual, 1 - usual]]), tries[self.sampled])
        self.accuracy = (hits + self.concentration * usual) / (tries + self.concentration)
        return self.accuracy


class Hierarchical(OneCoin):
    """Dawid and Skene's M step, with each confusion row drawn towards its voter's accuracy and the crowd's slips."""

    def __init__(self, confusions: Confusions) -> None:
        super().__init__(confusions)
        # Entries with the same label and block of truths are pooled over the voters.
        keys = confusions.entry_label * confusions.blocks + confusions.entry_block
        pools, pool = np.unique(keys, return_inverse=True)
        self.pool, self.pool_block = pool.astype(np.int32), (pools % confusions.blocks).astype(np.int32)
        self.sampled_entries = np.flatnonzero(self.sampled[confusions.entry_voter])
        self.sampled_rows = np.unique(confusions.entry_row[self.sampled_entries])

    def __call__(self, counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        confusions, sum_rows = self.confusions, kernels.sparse_votes.sum_rows
        classes, right = confusions.votes.classes, self.renew_accuracy(counts)[confusions.entry_voter, None]
        slips = sum_rows(self.pool, counts * ~confusions.diagonal, len(self.pool_block))
        slips = (slips + 1) / (sum_rows(self.pool_block, slips, confusions.blocks) + classes - 1)[self.pool_block]
        expected = np.where(confusions.diagonal, right, (1 - right) * slips[self.pool])
        totals = confusions.row_sums(counts)
        if self.is_early:
            entries, rows = self.sampled_entries, self.sampled_rows
            self.row_concentration = _concentration(counts[entries], expected[entries], totals[rows])
        counts += self.row_concentration * expected
        counts /= (totals + self.row_concentration)[confusions.entry_row]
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
