"""Passes over a table of real votes. Task i has the votes from `first[i]` up to `first[i + 1]`.

Slots, entries and links are those of `simulator.rules.tables.confusions`.
"""

from typing import Any

import numpy as np
from numba import float64, int32, int64

from simulator.kernels.compiling import add_row, kernel, reads, writes
from simulator.kernels.tally import TIE_TOLERANCE

Starts, Indices = reads(int64, 1), reads(int32, 1)
Place: Any = np.uint64  # an unsigned index spares Numba the test for counting from the end


@kernel(Starts, Indices, Indices, reads(float64, 1), int64, reads(float64, 1))
def weighted_pass(
    first: np.ndarray, voter: np.ndarray, label: np.ndarray, weights: np.ndarray, classes: int, tie_draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The winners, the ties as (task, class), and each voter's loss. Where all weights are 0, voters count equally.

    The loss is the mean over the tied classes, so that how a tie falls never reaches another task.
    """
    winners, ties, last_seen = np.empty(tie_draws.size, np.int32), [], np.full(classes, -1)
    losses, scores, leaders = np.zeros(weights.size), np.zeros(classes), np.empty(classes + 1, np.int32)
    for i in range(tie_draws.size):
        votes, scale = range(Place(first[i]), Place(first[i + 1])), 0.0
        for v in votes:
            scale += abs(weights[Place(voter[v])])
        for v in votes:
            scores[Place(label[v])] += weights[Place(voter[v])] / scale if scale > 0 else 1.0
        bar = 0.0
        for v in votes:
            bar = max(bar, scores[Place(label[v])])
        count = 0
        if bar > TIE_TOLERANCE:  # only classes with votes can lead, and there may be as many classes as votes
            bar -= TIE_TOLERANCE
            for v in votes:
                k = Place(label[v])
                leaders[count] = k
                count += (scores[k] >= bar) & (last_seen[k] != i)
                last_seen[k] = i
            if count > 1:
                leaders[:count].sort()
        else:
            bar = scores.max() - TIE_TOLERANCE
            for k in range(classes):
                if scores[k] >= bar:
                    leaders[count] = k
                    count += 1
        winners[i] = leaders[int(tie_draws[i] * count)]
        for k in range(count if count > 1 else 0):
            ties.append(i)
            ties.append(leaders[k])
        for v in votes:
            losses[Place(voter[v])] += 1 - (scores[Place(label[v])] >= bar) / count
        for v in votes:
            scores[Place(label[v])] = 0.0
    return winners, np.array(ties).reshape(-1, 2), losses


@kernel(Starts, reads(float64, 1), reads(float64, 1))
def weighted_medians(first: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of values that rise within each task. An even split gives the midpoint, and no weight at all equal ones."""
    medians = np.empty(first.size - 1)
    for i in range(medians.size):
        start, end, total = first[i], first[i + 1], 0.0
        for v in range(start, end):
            total += weights[Place(v)]
        lower, upper, below = start, start, 0.0
        for v in range(start, end - 1):
            below += weights[Place(v)] / total if total > 0 else 1 / (end - start)
            lower += below < 0.5 - TIE_TOLERANCE
            upper += below < 0.5 + TIE_TOLERANCE
        medians[i] = (values[Place(lower)] + values[Place(upper)]) / 2
    return medians


@kernel(Starts, Starts, Indices, reads(float64, 2), writes(float64, 2))
def add_posteriors(
    first: np.ndarray, first_slot: np.ndarray, links: np.ndarray, posteriors: np.ndarray, counts: np.ndarray
) -> None:
    """Adds each slot's posteriors to the entries that its task's votes link it to."""
    link, width = 0, posteriors.shape[1]
    for i in range(first.size - 1):
        for _ in range(first[i], first[i + 1]):
            for slot in range(first_slot[i], first_slot[i + 1]):
                add_row(counts, links[link] * width, posteriors, slot * width, width)
                link += 1


@kernel(Starts, Starts, Indices, reads(float64, 2))
def sum_entries(first: np.ndarray, first_slot: np.ndarray, links: np.ndarray, by_entry: np.ndarray) -> np.ndarray:
    """For each slot, the sum of the entries that its task's votes link it to."""
    link, width = 0, by_entry.shape[1]
    sums = np.zeros((first_slot[-1], width))
    for i in range(first.size - 1):
        for _ in range(first[i], first[i + 1]):
            for slot in range(first_slot[i], first_slot[i + 1]):
                add_row(sums, slot * width, by_entry, links[link] * width, width)
                link += 1
    return sums


@kernel(Indices, reads(float64, 2), int64)
def sum_rows(group: np.ndarray, values: np.ndarray, groups: int) -> np.ndarray:
    sums = np.zeros((groups, values.shape[1]))
    for row in range(group.size):
        add_row(sums, group[row] * values.shape[1], values, row * values.shape[1], values.shape[1])
    return sums


@kernel(Indices, reads(float64, 2), writes(float64, 2))
def subtract_rows(group: np.ndarray, by_group: np.ndarray, values: np.ndarray) -> None:
    for row in range(group.size):
        for w in range(values.shape[1]):
            values[row, w] -= by_group[group[row], w]
