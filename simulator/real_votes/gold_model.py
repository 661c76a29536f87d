"""The recommended answer once there is gold: a Bayesian softmax regression that starts from the answer without it.

A candidate class scores a × its log-probability without gold + b × its share of the votes + a bias for the class + a
weight for each voter who chose it. Gaussian priors hold a near 0.8 and the rest near 0. How wide they should be is not
known, so several widths are averaged by their evidence, in Laplace's approximation. Little gold therefore changes
little, unless it clearly contradicts the consensus.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array, hstack
from scipy.special import expit, softmax

from simulator.real_votes.table import VoteTable
from simulator.rules.tables.candidates import MOST_CANDIDATES
from simulator.rules.tables.copies import without_repeats
from simulator.rules.tables.recommended import Posteriors, Recommendation
from simulator.votes import NONE, Votes, starts

WIDTHS = (0.05, 0.12, 0.25, 0.5, 1, 2)  # the prior's standard deviation of a bias or a weight
SLOPE, FLOOR = 0.8, 0.01  # consensus is overconfident, and is never certain
MOST_VOTERS = 100  # with a weight of their own
MOST_ROWS = 12_000  # candidates of the tasks that it learns from; more gold only scores it
FOLDS = 10
MOST_STEPS, CONVERGED = 50, 1e-5  # Newton's, and the gain in log-probability that they would still bring


class Design(NamedTuple):
    """A row for each candidate of some tasks. `features` is a matrix, sparse or dense."""

    features: np.ndarray
    task: np.ndarray
    first: np.ndarray

    def of_tasks(self, tasks: np.ndarray) -> tuple["Design", np.ndarray]:
        """With the rows that it took."""
        sizes = np.diff(self.first)[tasks]
        first, task = starts(sizes), np.arange(len(tasks)).repeat(sizes)
        rows = np.arange(first[-1]) + (self.first[tasks] - first[:-1])[task]
        return Design(self.features[rows], task, first), rows

    def log_probabilities(self, coefficients: np.ndarray) -> np.ndarray:
        scores = self.features @ coefficients
        scores -= np.maximum.reduceat(scores, self.first[:-1])[self.task]
        return scores - np.log(np.bincount(self.task, np.exp(scores)))[self.task]


class Mode(NamedTuple):
    """The likeliest coefficients under one prior, and that prior's log-evidence."""

    coefficients: np.ndarray
    evidence: float


def with_gold(consensus: Recommendation, table: VoteTable, votes: Votes, order: np.ndarray) -> Recommendation:
    """The recommended answer once it has learnt from the gold of the tasks in `order`, which is a random one."""
    if table.gold is None or len(table.classes) == 1 or not order.size:
        return consensus
    if consensus.by_camp:
        consensus = _with_camps_weighed(consensus, table.gold, order)
    distinct = votes if table.anonymous else votes.derived(without_repeats)[0]
    posteriors = _posteriors(distinct, consensus.posteriors, table.gold, len(table.classes), order)
    chosen = posteriors.decide(votes)
    return replace(consensus, labels=chosen.labels, ties=chosen.ties, posteriors=posteriors)


def _with_camps_weighed(consensus: Recommendation, gold: np.ndarray, learnt_from: np.ndarray) -> Recommendation:
    """By how well each foretells the gold, of other tasks only. Camp 0 stays the one that is followed."""
    first, second = consensus.by_camp
    evidence = np.zeros(len(gold))
    evidence[learnt_from] = np.log((first.of(gold) + FLOOR) / (second.of(gold) + FLOOR))[learnt_from]
    posteriors = first.mixed_with(second, expit(evidence.sum() - evidence)[first.task])
    weighed = replace(consensus, posteriors=posteriors, camp_probability=float(expit(abs(evidence.sum()))))
    if evidence.sum() >= 0:
        return weighed
    return replace(weighed, camp=np.where(consensus.camp == NONE, NONE, 1 - consensus.camp), by_camp=(second, first))


def _posteriors(votes: Votes, consensus: Posteriors, gold: np.ndarray, classes: int, order: np.ndarray) -> Posteriors:
    """Each task's posterior from its votes and the gold of other tasks: a gold task's is out of fold.

    Args:
        gold: For each task, its class or -1.
        order: The gold tasks, at random.
    """
    candidates = _with_every_outcome(consensus, classes)
    first = starts(np.bincount(candidates.task))
    learnt_from = order[: max(np.count_nonzero(np.cumsum(np.diff(first)[order]) <= MOST_ROWS), 1)]
    design = Design(_features(votes, candidates, learnt_from), candidates.task, first)
    training, rows = design.of_tasks(learnt_from)
    training = training._replace(features=csr_array(training.features).toarray())
    is_truth = candidates.label[rows] == gold[learnt_from][training.task]
    is_truth[training.first[1:] - 1] |= np.bincount(training.task, is_truth) == 0  # the last row is "another class"

    modes = [_mode(training, is_truth, width, None) for width in WIDTHS]
    probability = _predict(design, modes)
    fold = np.arange(len(learnt_from)) % FOLDS
    for held_out in np.unique(fold):
        rest, kept = training.of_tasks(np.flatnonzero(fold != held_out))
        without = [_mode(rest, is_truth[kept], width, near) for width, near in zip(WIDTHS, modes, strict=True)]
        scored, places = training.of_tasks(np.flatnonzero(fold == held_out))
        probability[rows[places]] = _predict(scored, without)
    named = candidates.label != NONE
    return Posteriors(candidates.task[named], candidates.label[named], probability[named])


def _with_every_outcome(consensus: Posteriors, classes: int) -> Posteriors:
    """Each task gains a last candidate, -1, for all other classes. Of a few, those that only gold names are listed."""
    listed = consensus.label.max() + 1
    if classes == listed <= MOST_CANDIDATES:
        return consensus
    tasks, rest = np.arange(len(consensus.first)), consensus.rest
    added = np.arange(listed, classes) if classes <= MOST_CANDIDATES else np.array([NONE])
    at = np.append(consensus.first[1:], len(consensus.task)).repeat(len(added))
    return Posteriors(
        np.insert(consensus.task, at, tasks.repeat(len(added))),
        np.insert(consensus.label, at, np.tile(added, len(tasks))),
        np.insert(consensus.probability, at, rest.repeat(len(added))),
    )


def _features(votes: Votes, candidates: Posteriors, learnt_from: np.ndarray) -> csr_array:
    """The columns of a and b, then those of the biases, then those of the voters' weights."""
    size, stride = len(candidates.task), np.int64(max(candidates.label.max(), votes.classes) + 2)
    keys, cast = candidates.task * stride + candidates.label % stride, votes.task * stride + votes.label
    row = np.minimum(np.searchsorted(keys, cast), size - 1)
    listed = keys[row] == cast
    row, task, voter = row[listed], votes.task[listed], votes.voter[listed]
    shares = np.bincount(row, 1 / votes.per_task[task], size)
    kind = candidates.label + 1
    columns = [
        csr_array(np.c_[np.log(candidates.probability + FLOOR), shares]),
        _indicators(np.arange(size), kind, np.isin(candidates.task, learnt_from), MOST_CANDIDATES + 1, size),
        _indicators(row, voter, np.isin(task, learnt_from), MOST_VOTERS, size),
    ]
    return hstack(columns, format="csr")


def _indicators(row: np.ndarray, value: np.ndarray, on_gold: np.ndarray, most: int, rows: int) -> csr_array:
    """A column for each of the values that are commonest on the gold tasks."""
    counts = np.bincount(value, on_gold)
    chosen = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]
    column = np.full(len(counts), NONE)
    column[chosen] = np.arange(len(chosen))
    kept = column[value] != NONE
    return csr_array((np.ones(kept.sum()), (row[kept], column[value[kept]])), shape=(rows, len(chosen)))


def _mode(training: Design, is_truth: np.ndarray, width: float, near: Mode | None) -> Mode:
    """By Newton's method, with steps halved until they gain."""
    features = training.features
    mean, precision = np.zeros(features.shape[1]), np.full(features.shape[1], width**-2)
    mean[0], precision[:2] = SLOPE, np.array([0.25 + width / 2, 0.5 + width]) ** -2
    if len(is_truth) == 0:
        return Mode(mean, 0.0)

    def log_joint(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logs = training.log_probabilities(coefficients)
        return logs @ is_truth - precision @ (coefficients - mean) ** 2 / 2, np.exp(logs)

    coefficients = mean if near is None else near.coefficients
    height, probability = log_joint(coefficients)
    for _ in range(MOST_STEPS):
        expected = csr_array((probability, np.arange(len(probability)), training.first)) @ features
        weighted = features * np.sqrt(probability)[:, None]
        gradient = (is_truth - probability) @ features - precision * (coefficients - mean)
        curvature = cho_factor(weighted.T @ weighted - expected.T @ expected + np.diag(precision))
        step = cho_solve(curvature, gradient)
        if gradient @ step < CONVERGED:
            break
        while (trial := log_joint(coefficients + step))[0] < height:
            step /= 2
        coefficients, (height, probability) = coefficients + step, trial
    return Mode(coefficients, height + np.log(precision).sum() / 2 - np.log(curvature[0].diagonal()).sum())


def _predict(design: Design, modes: list[Mode]) -> np.ndarray:
    probability = np.zeros(len(design.task))
    for weight, mode in zip(softmax([mode.evidence for mode in modes]), modes, strict=True):
        probability += weight * np.exp(design.log_probabilities(mode.coefficients))
    return probability
