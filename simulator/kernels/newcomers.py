"""Who holds a voter's place in a round, and how good it is. Both are addressed, so no earlier round need be played.

A voter's stream and a replication's word make a life: the succession of those who hold that place.
"""

import numpy as np
from numba import float64, int32, int64, njit, uint64

from simulator.kernels.committees import nth_uniform
from simulator.kernels.compiling import kernel, reads
from simulator.kernels.draws import GOLDEN, _mix

LONGEST_SPAN = 2**40


@njit
def _arrival(life: np.uint64, hazard: float, round_number: int) -> int:
    """The last round, up to that one, in which a newcomer came; 1 for a founder. `hazard` is -ln(1 - churn).

    Rounds are cut into spans that hold about one arrival. The gaps are geometric and have no memory, so each span
    can be walked from its own start.
    """
    if hazard == 0:
        return 1
    length = int(min(1 / hazard + 1, LONGEST_SPAN))
    for span in range((round_number - 2) // length, -1, -1):
        word, before = _mix(life + GOLDEN * np.uint64(span)), 1 + span * length
        last, end = before, min(before + length, round_number)
        for n in range(length):
            gap = -np.log(1 - nth_uniform(word, n)) / hazard
            if gap >= end - last:
                break
            last += int(gap) + 1
        if last > before:
            return last
    return 1


@kernel(reads(uint64, 1), reads(float64, 1), reads(uint64, 1), int64, int64)
def replaced(streams: np.ndarray, hazards: np.ndarray, seeds: np.ndarray, first_round: int, rounds: int) -> np.ndarray:
    """(rounds, voters, replications): whether a newcomer takes the place after that round."""
    is_replaced = np.zeros((rounds, streams.size, seeds.size), np.bool_)
    for m in range(streams.size):
        for r in range(seeds.size):
            life, last = _mix(seeds[r] ^ streams[m]), first_round + rounds
            while last > first_round:
                last = _arrival(life, hazards[m], last) - 1
                if last >= first_round:
                    is_replaced[last - first_round, m, r] = True
    return is_replaced


@njit
def _log_gamma_draw(shape: float, word: np.uint64) -> float:
    """Marsaglia and Tsang's method. A shape under 1 is raised by 1, and the draw scaled by U^(1/shape)."""
    scaling = np.log(1 - nth_uniform(word, 0)) / shape if shape < 1 else 0.0
    d, n = (shape + 1 if shape < 1 else shape) - 1 / 3, 1
    while True:
        normal = np.sqrt(-2 * np.log(1 - nth_uniform(word, n))) * np.cos(2 * np.pi * nth_uniform(word, n + 1))
        cube = (1 + normal / np.sqrt(9 * d)) ** 3
        if cube > 0 and np.log(1 - nth_uniform(word, n + 2)) < normal * normal / 2 + d * (1 - cube + np.log(cube)):
            return np.log(d * cube) + scaling
        n += 3


@kernel(reads(int32, 3), reads(int64, 1), reads(uint64, 1), reads(uint64, 1), reads(float64, 1), reads(float64, 2))
def levels(
    voters: np.ndarray,
    rounds: np.ndarray,
    seeds: np.ndarray,
    streams: np.ndarray,
    hazards: np.ndarray,
    shapes: np.ndarray,
) -> np.ndarray:
    """The Beta draw of each of `voters` (rows, tasks, replications) in its row's round; 1 where its shapes are 0.

    Rounds must not fall from row to row. Walking back, a draw is kept for as long as the same voter holds the place.
    """
    drawn = np.ones(voters.shape)
    for r in range(voters.shape[2]):
        known, since, level = -1, 0, 1.0
        for row in range(voters.shape[0] - 1, -1, -1):
            for t in range(voters.shape[1]):
                m = voters[row, t, r]
                if shapes[m, 0] == 0:
                    continue
                if m != known or rounds[row] < since:
                    life = _mix(seeds[r] ^ streams[m])
                    known, since = m, _arrival(life, hazards[m], rounds[row])
                    word = _mix(~life + GOLDEN * np.uint64(since))
                    odds = _log_gamma_draw(shapes[m, 1], _mix(word)) - _log_gamma_draw(shapes[m, 0], _mix(~word))
                    level = 1 / (1 + np.exp(odds))
                drawn[row, t, r] = level
    return drawn
