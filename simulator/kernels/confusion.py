"""Decisions by confusion matrices, known or learnt. Scores are logarithms, (classes, tasks, replications)."""

from math import exp

import numpy as np
from numba import boolean, float64, int16, int64, njit

from simulator.kernels.compiling import add_row, kernel, prefetch, reads, scale_row, vectorise, writes

DIAGONAL = 4.0  # of the counts that learning starts from; the other entries are 1
FACTORS_PER_LOGARITHM = 8  # few enough that their product cannot underflow


@kernel(reads(int16, 3), reads(float64, 3), reads(int64, 1), reads(float64, 1))
def known_scores(votes: np.ndarray, logs: np.ndarray, matrix_of: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    """`logs` is (matrices, vote, truth), and `matrix_of` says which is each voter's."""
    voters, tasks, replications = votes.shape
    scores = np.empty((log_prior.size, tasks, replications))
    total = np.empty(log_prior.size)
    for t in range(tasks):
        for r in range(replications):
            for k in range(total.size):
                total[k] = log_prior[k]
            for m in range(voters):
                if votes[m, t, r] >= 0:
                    add_row(total, 0, logs, (matrix_of[m] * logs.shape[1] + votes[m, t, r]) * total.size, total.size)
            for k in range(total.size):
                scores[k, t, r] = total[k]
    return scores


@njit(inline="always")
def _prefetch_row(confusion: np.ndarray, row: int) -> None:
    """The counts outgrow the cache, so a row is sent for one replication ahead."""
    prefetch(confusion, row)
    prefetch(confusion, row + confusion.shape[3] - 1)


@kernel(reads(int16, 3), reads(float64, 4), reads(float64, 3), reads(float64, 2), float64, *[reads(float64, 2)] * 2)
def learnt_scores(
    votes: np.ndarray,
    confusion: np.ndarray,
    totals: np.ndarray,
    class_counts: np.ndarray,
    smoothing: float,
    weights: np.ndarray,
    unlimited_weights: np.ndarray,
) -> np.ndarray:
    """The counts are laid out as in `DawidSkene`. What a weight was raised by goes to the class its voter chose.

    Logarithms are slow, so the likelihoods of each group of voters are multiplied first, into a row of `products`.
    """
    vectorise()
    voters, tasks, replications = votes.shape
    classes, row_start = class_counts.shape[1], smoothing * (DIAGONAL + class_counts.shape[1] - 1)
    start = np.full(2 * classes, smoothing)  # the counts that a vote starts from are a window on this
    start[classes] = DIAGONAL * smoothing
    scores, score = np.empty((classes, tasks, replications)), np.empty(classes)
    groups = (voters - 1) // FACTORS_PER_LOGARITHM + 1
    products, divisors, all_totals = np.empty(groups * classes), np.empty(totals[0].size), totals.reshape(totals.size)
    stride, any_raised = classes if totals.shape[1] > 1 else 0, np.zeros(replications, np.bool_)
    for m in range(voters):
        for r in range(replications):
            any_raised[r] |= weights[m, r] != unlimited_weights[m, r]
    for r in range(replications):
        following = np.uint64(min(r + 1, replications - 1))
        for i in range(divisors.size):
            divisors[i] = all_totals[np.uint64(r * divisors.size + i)] + row_start
        for t in range(tasks):
            products.fill(1.0)
            for k in range(classes):
                products[k], score[k] = class_counts[r, k] + row_start, 0.0
            logged = 0
            for m in range(voters):
                vote = votes[m, t, r]
                if vote >= 0:
                    product, row = m // FACTORS_PER_LOGARITHM * classes, ((r * voters + m) * classes + vote) * classes
                    scale_row(products, product, confusion, row, start, classes - vote, divisors, m * stride, classes)
                    _prefetch_row(confusion, row + (voters * classes + votes[m, t, following] - vote) * classes)
                while logged < (m + 1) * classes // FACTORS_PER_LOGARITHM - classes:  # free beside the divisions
                    products[np.uint64(logged)] = np.log(products[np.uint64(logged)])
                    logged += 1
            for i in range(logged, products.size):
                products[i] = np.log(products[i])
            for group in range(groups):
                first = group * FACTORS_PER_LOGARITHM
                for m in range(first, min(first + FACTORS_PER_LOGARITHM, voters if any_raised[r] else 0)):
                    if votes[m, t, r] >= 0:
                        score[votes[m, t, r]] += weights[m, r] - unlimited_weights[m, r]
                add_row(score, 0, products, group * classes, classes)
            for k in range(classes):
                scores[k, t, r] = score[k]
    return scores


@kernel(reads(float64, 3))
def posterior(scores: np.ndarray) -> np.ndarray:
    classes, tasks, replications = scores.shape
    posteriors = np.empty(scores.shape)
    for t in range(tasks):
        for r in range(replications):
            top, total = -np.inf, 0.0
            for k in range(classes):
                top = max(top, scores[k, t, r])
            for k in range(classes):
                posteriors[k, t, r] = exp(scores[k, t, r] - top)
                total += posteriors[k, t, r]
            for k in range(classes):
                posteriors[k, t, r] /= total
    return posteriors


@kernel(
    writes(float64, 4),
    writes(float64, 3),
    writes(float64, 2),
    reads(int16, 3),
    reads(float64, 3),
    reads(int16, 2),
    reads(boolean, 2),
)
def add_responsibilities(
    confusion: np.ndarray,
    totals: np.ndarray,
    class_counts: np.ndarray,
    votes: np.ndarray,
    posteriors: np.ndarray,
    reference: np.ndarray,
    is_own: np.ndarray,
) -> None:
    """A task adds its posterior where the reference is the rule's own decision, and else 1 for the reference."""
    vectorise()
    voters, tasks, replications = votes.shape
    classes = class_counts.shape[1]
    share = np.empty(classes)
    for r in range(replications - 1, -1, -1):  # the rows that were scored last are still in the cache
        following = np.uint64(max(r - 1, 0))
        for t in range(tasks):
            if reference[t, r] < 0:
                continue
            for k in range(classes):
                share[k] = posteriors[k, t, r] if is_own[t, r] else np.float64(k == reference[t, r])
                class_counts[r, k] += share[k]
            for m in range(voters):
                vote = votes[m, t, r]
                if vote >= 0:
                    row = ((r * voters + m) * classes + vote) * classes
                    add_row(confusion, row, share, 0, classes)
                    _prefetch_row(confusion, row + (votes[m, t, following] - vote - voters * classes) * classes)
                    if m < totals.shape[1]:
                        add_row(totals, (r * totals.shape[1] + m) * classes, share, 0, classes)
