"""From votes to decisions.

Votes are (voters, tasks, replications) and scores (classes, tasks, replications). A vote of -1 is none.
"""

import numpy as np
from numba import float64, int16, int64, njit

from simulator.kernels.compiling import kernel, reads, vectorise

TIE_TOLERANCE = 1e-9
FEW_CLASSES = 24  # up to here, comparing vectors of votes with every class beats counting votes one by one
VOTERS_AT_ONCE = 10  # added to a counter while it is in a register
VOTERS_PER_COUNTER = 3000 * VOTERS_AT_ONCE  # it has 16 bits
TILE = 256  # replications whose scores stay in the first-level cache
ALL_BUT_THE_SIGN = 2**63 - 1


@njit(inline="always")
def _count_few(votes: np.ndarray, t: int, voters: range, counts: np.ndarray) -> None:
    counters = np.zeros((counts.shape[0], counts.shape[2]), np.int16)
    for first in range(voters.start, voters.stop, VOTERS_AT_ONCE):
        for k in range(counters.shape[0]):
            for r in range(counters.shape[1]):
                count = counters[k, r]
                for step in range(VOTERS_AT_ONCE):  # past the last voter, it looks for a vote that nobody casts
                    wanted = np.int16(k if first + step < voters.stop else -2)
                    count = np.int16(count + (votes[np.uint64(min(first + step, voters.stop - 1)), t, r] == wanted))
                counters[k, r] = count
    for k in range(counters.shape[0]):
        for r in range(counters.shape[1]):
            counts[k, t, r] += counters[k, r]


@kernel(reads(int16, 3), int64)
def count_votes(votes: np.ndarray, classes: int) -> np.ndarray:
    vectorise()
    voters, tasks, replications = votes.shape
    with_spare = np.zeros((classes + 1, tasks, replications))  # a row for -1 costs less than a branch
    for t in range(tasks):
        if classes <= FEW_CLASSES:
            for first in range(0, voters, VOTERS_PER_COUNTER):
                _count_few(votes, t, range(first, min(first + VOTERS_PER_COUNTER, voters)), with_spare[1:])
        else:
            for m in range(voters):
                for r in range(replications):
                    with_spare[np.uint16(votes[m, t, r] + 1), t, r] += 1.0
    return with_spare[1:]


@kernel(reads(int16, 3), reads(float64, 2), int64, reads(float64, 2))
def weigh_votes(votes: np.ndarray, weights: np.ndarray, classes: int, closeness: np.ndarray) -> np.ndarray:
    """Each class's summed weight. Unless `closeness` is empty, a vote (row) supports every class (column) by it."""
    scores, largest = _summed_weights(votes, weights, classes)
    if closeness.size:
        scores = _spread_scores(scores, closeness)
    if largest > 0:
        _level_ties(scores, votes, weights, TIE_TOLERANCE * len(weights) * largest)
    return scores


@njit(error_model="numpy")
def _summed_weights(votes: np.ndarray, weights: np.ndarray, classes: int) -> tuple[np.ndarray, float]:
    """The sums, and the largest absolute weight if any is negative. Where all who voted have 0, they count equally."""
    vectorise()
    voters, tasks, replications = votes.shape
    scores, tile = np.empty((classes, tasks, replications)), np.empty((classes + 1) * TILE)
    bits, signs, largest = weights.view(np.int64), 0, 0
    for t in range(tasks):
        weighed = np.zeros(replications, np.bool_)
        for first in range(0, replications, TILE):
            width = min(TILE, replications - first)
            tile.fill(0.0)
            for m in range(voters):
                for r in range(width):
                    place = np.uint64(first + r)
                    tile[np.uint64((votes[m, t, place] + 1) * TILE + r)] += weights[m, place]
                for r in range(width if t == 0 else 0):  # while they are in the cache; as integers, this vectorises
                    word = bits[m, np.uint64(first + r)]
                    signs, largest = signs | word, max(largest, word & ALL_BUT_THE_SIGN)
            for k in range(classes):
                for r in range(width):
                    scores[k, t, np.uint64(first + r)] = score = tile[np.uint64((k + 1) * TILE + r)]
                    weighed[np.uint64(first + r)] |= score != 0.0
        for r in range(replications):
            if not weighed[r] and _signed_size(votes, weights, t, r) == 0:
                for m in range(voters):
                    if votes[m, t, r] >= 0:
                        scores[votes[m, t, r], t, r] += 1.0
    return scores, np.int64(largest).view(np.float64) if signs < 0 else 0.0


@njit
def _spread_scores(scores: np.ndarray, closeness: np.ndarray) -> np.ndarray:
    vectorise()
    classes, tasks, replications = scores.shape
    support = np.zeros(scores.shape)
    for decision in range(classes):
        for vote in range(classes):
            for t in range(tasks):
                for r in range(replications):
                    support[decision, t, r] += closeness[vote, decision] * scores[vote, t, r]
    return support


@njit(inline="always")
def _signed_size(votes: np.ndarray, weights: np.ndarray, t: int, r: int) -> float:
    """The sum of the absolute weights of those who voted, or 0 if none of these is negative."""
    size, signed = 0.0, False
    for m in range(len(votes)):
        if votes[m, t, r] >= 0:
            size, signed = size + abs(weights[m, r]), signed or weights[m, r] < 0
    return size if signed else 0.0


@njit
def _level_ties(scores: np.ndarray, votes: np.ndarray, weights: np.ndarray, widest: float) -> None:
    """Under signed weights, a score near the top one or near 0 becomes just that.

    Weights that cancel leave a trace of rounding, which depends on the voters' order and may be all of the top score.
    So nearness goes by the sum of absolute weights, which is worked out only where the `widest` slack would matter.
    """
    vectorise()
    classes, tasks, replications = scores.shape
    for t in range(tasks):
        top, near = np.full(replications, -np.inf), np.zeros(replications, np.bool_)
        for k in range(classes):
            for r in range(replications):
                top[r] = max(top[r], scores[k, t, r])
        for k in range(classes):
            for r in range(replications):
                gap, height = top[r] - scores[k, t, r], abs(scores[k, t, r])
                near[r] |= (gap > 0) & (gap <= widest) | (height > 0) & (height <= widest)
        for r in range(replications):
            slack = TIE_TOLERANCE * _signed_size(votes, weights, t, r) if near[r] else 0.0
            if 0 < slack < np.inf:
                for k in range(classes):
                    score = top[r] if top[r] - scores[k, t, r] <= slack else scores[k, t, r]
                    scores[k, t, r] = 0.0 if abs(score) <= slack else score


@kernel(reads(float64, 3), reads(float64, 2))
def pick_winners(scores: np.ndarray, tie_draws: np.ndarray) -> np.ndarray:
    """The class with the top score; among tied classes, the one that the task's draw points at."""
    vectorise()
    classes, tasks, replications = scores.shape
    winners = np.zeros((tasks, replications), np.int16)
    tied_before, broken = np.zeros((classes + 1, replications), np.int16), False
    for t in range(tasks):
        bar, to_skip = np.full(replications, -np.inf), np.empty(replications, np.int16)
        for k in range(classes):
            for r in range(replications):
                score = scores[k, t, r]
                bar[r] = score if (score > bar[r]) | np.isnan(score) else bar[r]
        for r in range(replications):
            broken |= not bar[r] < np.inf
            bar[r] -= TIE_TOLERANCE * abs(bar[r])
        for k in range(classes):
            for r in range(replications):
                tied_before[k + 1, r] = tied_before[k, r] + (scores[k, t, r] >= bar[r])
        for r in range(replications):
            to_skip[r] = np.int32(tie_draws[t, r] * tied_before[classes, r])
        for k in range(1, classes):
            for r in range(replications):
                winners[t, r] += tied_before[k, r] <= to_skip[r]
    if broken:
        raise FloatingPointError("a rule's scores or weights hold NaN or infinity")
    return winners


@kernel(reads(int16, 1), int64)
def are_labels(labels: np.ndarray, classes: int) -> bool:
    """Whether all lie from -1 to the last class."""
    highest = np.uint16(0)
    for i in range(labels.size):
        highest = max(highest, np.uint16(labels[i] + 1))
    return bool(highest <= classes)
