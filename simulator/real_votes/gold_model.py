"""The recommended answer once there is gold: a Bayesian softmax regression that starts from the answer without it.

A candidate class scores a × its log-probability without gold + b × its share of the votes + a bias for the class + a
weight for each voter who chose it. Gaussian priors hold a near 0.8 and the rest near 0. How wide they should be is not
known, so several widths are averaged by their evidence, in Laplace's approximation. Little gold therefore changes
little, unless it clearly contradicts the consensus.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array, hstack
from scipy.special import expit, softmax

from simulator.real_votes.table import VoteTable
from simulator.rules.tables.candidates import MOST_CANDIDATES, Candidates
from simulator.rules.tables.copies import without_repeats
from simulator.rules.tables.recommended import Recommendation
from simulator.votes import NONE, Votes, ranges

WIDTHS = (0.05, 0.12, 0.25, 0.5, 1, 2)  # the prior's standard deviation of a bias or a weight
SLOPE, FLOOR = 0.8, 0.01  # consensus is overconfident, and is never certain
MOST_VOTERS = 100  # with a weight of their own
MOST_ROWS = 12_000  # candidates of the tasks that it learns from; more gold only scores it
FOLDS = 10
MOST_STEPS, CONVERGED = 50, 1e-5  # Newton's, and the gain in log-probability that they would still bring

# From the tasks whose gold it may learn from, in a random order and perhaps none, to the recommended answer.
Learner = Callable[[np.ndarray], Recommendation]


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
    classes = len(table.classes)
    outcomes = consensus.candidates.completed(classes)
    posteriors = _posteriors(distinct, consensus, outcomes, table.gold, order)
    candidates = outcomes if classes <= MOST_CANDIDATES else consensus.candidates
    posteriors = posteriors[outcomes.label < classes]
    chosen = candidates.decide(votes, posteriors)
    return replace(consensus, labels=chosen.labels, ties=chosen.ties, candidates=candidates, posteriors=posteriors)


def _with_camps_weighed(consensus: Recommendation, gold: np.ndarray, learnt_from: np.ndarray) -> Recommendation:
    """By how well each foretells the gold, of other tasks only. Camp 0 stays the one that is followed."""
    candidates, (first, second) = consensus.candidates, consensus.by_camp
    ratios = (candidates.value_of(gold, first) + FLOOR) / (candidates.value_of(gold, second) + FLOOR)
    evidence = np.zeros(len(gold))
    evidence[learnt_from] = np.log(ratios)[learnt_from]
    weight = candidates.spread(expit(evidence.sum() - evidence))
    posteriors = weight * first + (1 - weight) * second
    weighed = replace(consensus, posteriors=posteriors, camp_probability=float(expit(abs(evidence.sum()))))
    if evidence.sum() >= 0:
        return weighed
    return replace(weighed, camp=np.where(consensus.camp == NONE, NONE, 1 - consensus.camp), by_camp=(second, first))


def _posteriors(
    votes: Votes, consensus: Recommendation, outcomes: Candidates, gold: np.ndarray, order: np.ndarray
) -> np.ndarray:
    """Of the `outcomes`, from each task's votes and the gold of other tasks: a gold task's are out of fold."""
    learnt_from = order[: max(np.count_nonzero(np.cumsum(outcomes.sizes[order]) <= MOST_ROWS), 1)]
    features = _features(votes, consensus, outcomes, learnt_from)
    is_truth = outcomes.label == outcomes.spread(gold)
    is_truth[outcomes.first[1:] - 1] |= ~outcomes.maxima(is_truth)  # a task's last stands for every other class

    def of_tasks(tasks: np.ndarray) -> tuple[Candidates, np.ndarray, np.ndarray]:
        rows = ranges(outcomes.first, tasks)
        return Candidates(outcomes.sizes[tasks], outcomes.label[rows], outcomes.classes), features[rows].toarray(), rows

    def learn(tasks: np.ndarray, starts: Sequence[Mode | None]) -> list[Mode]:
        part, known, rows = of_tasks(tasks)
        return [_mode(part, known, is_truth[rows], width, near) for width, near in zip(WIDTHS, starts, strict=True)]

    modes = learn(learnt_from, [None] * len(WIDTHS))
    posteriors = _predict(outcomes, features, modes)
    fold = np.arange(len(learnt_from)) % FOLDS
    for held_out in np.unique(fold):
        part, known, rows = of_tasks(learnt_from[fold == held_out])
        posteriors[rows] = _predict(part, known, learn(learnt_from[fold != held_out], modes))
    return posteriors


def _features(votes: Votes, consensus: Recommendation, outcomes: Candidates, learnt_from: np.ndarray) -> csr_array:
    """A row for each outcome: the columns of a and b, then those of the biases, then those of the voters' weights."""
    listed, size = consensus.candidates, len(outcomes.label)
    before = outcomes.spread(np.maximum(1 - np.bincount(listed.task, consensus.posteriors), 0))
    before[outcomes.places(listed.task, listed.label)] = consensus.posteriors
    row = outcomes.places(votes.task, votes.label)
    shares = outcomes.tally(row, 1 / votes.per_task[votes.task])
    row, task, voter = (column[row < size] for column in (row, votes.task, votes.voter))
    bias = outcomes.label + 1
    if outcomes.classes > MOST_CANDIDATES:
        bias[outcomes.first[1:] - 1] = 0  # "every other class" is the first to get one
    columns = [
        csr_array(np.c_[np.log(before + FLOOR), shares]),
        indicators(np.arange(size), bias, np.isin(outcomes.task, learnt_from), MOST_CANDIDATES + 1, size),
        indicators(row, voter, np.isin(task, learnt_from), MOST_VOTERS, size),
    ]
    return hstack(columns, format="csr")


def indicators(row: np.ndarray, value: np.ndarray, on_gold: np.ndarray, most: int, rows: int) -> csr_array:
    """A column for each of the values that are commonest on the gold tasks."""
    counts = np.bincount(value, on_gold)
    chosen = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]
    column = np.full(len(counts), NONE)
    column[chosen] = np.arange(len(chosen))
    kept = column[value] != NONE
    return csr_array((np.ones(kept.sum()), (row[kept], column[value[kept]])), shape=(rows, len(chosen)))


def _mode(outcomes: Candidates, features: np.ndarray, is_truth: np.ndarray, width: float, near: Mode | None) -> Mode:
    """By Newton's method, with steps halved until they gain."""
    mean, precision = np.zeros(features.shape[1]), np.full(features.shape[1], width**-2)
    mean[0], precision[:2] = SLOPE, np.array([0.25 + width / 2, 0.5 + width]) ** -2
    if len(is_truth) == 0:
        return Mode(mean, 0.0)

    def log_joint(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logs = _log_softmax(outcomes, features @ coefficients)
        return logs @ is_truth - precision @ (coefficients - mean) ** 2 / 2, np.exp(logs)

    coefficients = mean if near is None else near.coefficients
    height, probability = log_joint(coefficients)
    for _ in range(MOST_STEPS):
        expected = csr_array((probability, np.arange(len(probability)), outcomes.first)) @ features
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


def _predict(outcomes: Candidates, features: np.ndarray | csr_array, modes: list[Mode]) -> np.ndarray:
    """The mean of the modes' probabilities, weighted by their evidence."""
    probability = np.zeros(len(outcomes.label))
    for weight, mode in zip(softmax([mode.evidence for mode in modes]), modes, strict=True):
        probability += weight * np.exp(_log_softmax(outcomes, features @ mode.coefficients))
    return probability


def _log_softmax(outcomes: Candidates, scores: np.ndarray) -> np.ndarray:
    scores = scores - outcomes.maxima(scores)[outcomes.task]
    return scores - np.log(np.bincount(outcomes.task, np.exp(scores)))[outcomes.task]
