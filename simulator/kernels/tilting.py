"""Exponential tilting, for `simulator.rare`. Walkers are the last axis, and never affect each other.

A vote adds a *gap* to S, the rival's score less the truth's. The *outcomes* are the votes whose gap is not 0.
Their gaps are `sizes` (voters, outcomes or 1, walkers) times `factors` (outcomes). The cumulant is Λ(θ) = ln E exp(θS).
"""

import numpy as np
from numba import float64, int64, njit, uint64

from simulator.kernels.committees import nth_uniform
from simulator.kernels.compiling import kernel, reads, vectorise, writes
from simulator.kernels.elementary import exponential, vector_log

LANES = 64  # walkers that are solved side by side
CLOSE_ENOUGH = 0.05  # to the least Λ; any θ is valid, and this one costs a tenth more variance
STEEPEST = 30.0  # θ times a gap
FACTORS_PER_LOGARITHM = 16  # each lies within e^±STEEPEST
DEEPEST = 4.5  # a rival's lead counts up to three standard deviations, as z²/2


@njit(inline="always")
def _cumulant(
    sizes: np.ndarray,
    factors: np.ndarray,
    probabilities: np.ndarray,
    odds: np.ndarray,
    committee: int,
    first: int,
    lanes: int,
    work: np.ndarray,
) -> None:
    """From θ in row 0 of `work`, fills rows 1 to 3 with Λ and its two derivatives, leaving out S's offset.

    A committee's members are taken to be drawn with replacement here, which serves to choose θ.
    """
    theta, value, slope, curvature = work[0], work[1], work[2], work[3]
    total, mean, square, product, boost = work[4], work[5], work[6], work[7], work[8]
    work[1:4], product[:] = 0.0, 0.0 if committee else 1.0
    for m in range(sizes.shape[0]):
        rest = max(1.0 - probabilities[m].sum(), 0.0)
        for i in range(LANES):
            total[i], mean[i], square[i] = rest, 0.0, 0.0
        for j in range(factors.size):
            probability, factor = probabilities[m, j], factors[j]
            own = sizes[m, j % sizes.shape[1], first : first + lanes]
            if j and sizes.shape[1] == 1 and factor == -factors[j - 1]:  # as in a plain vote, and far cheaper
                for i in range(own.size):
                    boost[i] = 1.0 / boost[i]
            else:
                for i in range(own.size):
                    boost[i] = exponential(theta[i] * factor * own[i])
            for i in range(own.size):
                gap, term = factor * own[i], probability * boost[i]
                total[i] += term
                mean[i] += term * gap
                square[i] += term * gap * gap
        if committee:
            share = odds[m, first : first + lanes]
            for i in range(share.size):
                product[i] += share[i] * total[i]
                slope[i] += share[i] * mean[i]
                curvature[i] += share[i] * square[i]
            continue
        for i in range(LANES):
            inverse = 1.0 / total[i]
            product[i] *= total[i]
            slope[i] += mean[i] * inverse
            curvature[i] += (square[i] - mean[i] * mean[i] * inverse) * inverse
        if (m + 1) % FACTORS_PER_LOGARITHM == 0 or m + 1 == sizes.shape[0]:
            for i in range(LANES):
                value[i] += vector_log(product[i])
                product[i] = 1.0
    if committee:
        for i in range(lanes):
            each = slope[i] / product[i]
            value[i], slope[i] = committee * vector_log(product[i]), committee * each
            curvature[i] = committee * (curvature[i] / product[i] - each * each)


@kernel(
    reads(float64, 3),
    reads(float64, 1),
    reads(float64, 1),
    reads(float64, 2),
    reads(float64, 2),
    int64,
    int64,
    writes(float64, 2),
)
def solve(
    sizes: np.ndarray,
    factors: np.ndarray,
    offset: np.ndarray,
    probabilities: np.ndarray,
    odds: np.ndarray,
    committee: int,
    most_steps: int,
    found: np.ndarray,
) -> None:
    """Newton's method for the θ ≥ 0 with the least Λ, kept in a bracket, and with θ × gap at most STEEPEST.

    `found` is (4, walkers): a guess at θ, which is renewed; θ; Λ(θ); and, where the rival leads, by how far (z²/2).
    With one step, θ is the guess.
    """
    vectorise()
    work, low, high, moving = np.zeros((9, LANES)), np.empty(LANES), np.empty(LANES), np.empty(LANES, np.bool_)
    largest_factor = max(np.abs(factors).max(), 1e-6)
    for first in range(0, offset.size, LANES):
        lanes, theta = min(LANES, offset.size - first), work[0]
        high[:] = 1e-200
        for m in range(sizes.shape[0]):
            for j in range(sizes.shape[1]):
                own = sizes[m, j, first : first + lanes]
                for i in range(own.size):
                    high[i] = max(high[i], abs(own[i]))
        for i in range(lanes):
            low[i], high[i], moving[i] = -1.0, STEEPEST / (high[i] * largest_factor), True
            theta[i] = min(found[0, first + i], high[i])
        for step in range(most_steps):
            _cumulant(sizes, factors, probabilities, odds, committee, first, lanes, work)
            for i in range(lanes):
                if not moving[i]:
                    continue
                slope, curvature = work[2, i] + offset[first + i], max(work[3, i], 1e-300)
                low[i], high[i] = (theta[i], high[i]) if slope < 0 else (low[i], theta[i])
                guess, shortfall = max(theta[i] - slope / curvature, 0.0), slope * slope / (2 * curvature)
                if not low[i] < guess <= high[i]:
                    guess = (max(low[i], 0.0) + high[i]) / 2
                to_gain = min(shortfall, abs(slope) * (high[i] - max(low[i], 0.0)))
                moving[i] = to_gain > CLOSE_ENOUGH and step + 1 < most_steps
                found[0, first + i], found[1, first + i] = guess, theta[i]
                found[2, first + i] = work[1, i] + theta[i] * offset[first + i]
                found[3, first + i] = min(shortfall, DEEPEST) if theta[i] == 0 and slope > 0 else 0.0
                theta[i] = guess
            if not moving[:lanes].any():
                break


@kernel(reads(uint64, 1), reads(int64, 1), reads(float64, 3), reads(int64, 1))
def draw(addresses: np.ndarray, situations: np.ndarray, rows: np.ndarray, blocs: np.ndarray) -> np.ndarray:
    """Votes (voters, tasks) from `rows` (blocs, situations, classes and last no vote)."""
    votes, classes = np.empty((blocs.size, addresses.size), np.int16), rows.shape[2] - 1
    limits, left = np.empty((classes, addresses.size)), np.empty(addresses.size)
    for m in range(blocs.size):
        if m == 0 or blocs[m] != blocs[m - 1]:
            for i in range(addresses.size):
                row, below = rows[blocs[m], situations[i]], 0.0
                for vote in range(classes):
                    below += row[vote]
                    limits[vote, i] = below if row[classes] > 0 or vote + 1 < classes else 1.0
        drawn = votes[m]
        for i in range(addresses.size):
            left[i], drawn[i] = nth_uniform(addresses[i], m), 0
        for vote in range(classes):
            for i in range(addresses.size):
                drawn[i] += left[i] >= limits[vote, i]
        for i in range(addresses.size):
            drawn[i] = drawn[i] if drawn[i] < classes else -1
    return votes


@kernel(
    *(reads(uint64, 1), reads(int64, 1), reads(float64, 3), reads(int64, 1)),
    *(reads(int64, 2), reads(float64, 3), reads(float64, 2)),
)
def draw_tilted(
    addresses: np.ndarray,
    situations: np.ndarray,
    rows: np.ndarray,
    blocs: np.ndarray,
    outcomes: np.ndarray,
    sizes: np.ndarray,
    slopes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """As `draw`, with the probability of each of the `outcomes` times exp(θ gap). Also gives each voter's new total.

    `slopes` is θ times the factors, (outcomes, walkers).
    """
    vectorise()
    walkers, classes = addresses.size, rows.shape[2] - 1
    votes, totals = np.zeros((blocs.size, walkers), np.int16), np.empty((blocs.size, walkers))
    others, own, tilted = np.empty((classes + 1, walkers)), np.empty(outcomes.shape), np.empty(outcomes.shape)
    rest, left = np.empty(walkers), np.empty(walkers)
    for m in range(blocs.size):
        if m == 0 or blocs[m] != blocs[m - 1]:
            for i in range(walkers):
                others[:, i] = rows[blocs[m], situations[i]]
                for j in range(outcomes.shape[0]):
                    own[j, i], others[outcomes[j, i], i] = others[outcomes[j, i], i], 0.0
                rest[i] = others[:, i].sum()
        total, vote = totals[m], votes[m]
        for i in range(walkers):
            total[i] = rest[i]
        for j in range(outcomes.shape[0]):
            size = sizes[m, j % sizes.shape[1]]
            for i in range(walkers):
                tilted[j, i] = own[j, i] * exponential(slopes[j, i] * size[i])
                total[i] += tilted[j, i]
        for i in range(walkers):
            left[i] = nth_uniform(addresses[i], m) * total[i]
        # The last possible vote that the draw reaches is cast. By arithmetic, as LLVM would branch on a condition.
        for j in range(outcomes.shape[0]):
            for i in range(walkers):
                vote[i] += (outcomes[j, i] - vote[i]) * ((left[i] >= 0) & (tilted[j, i] > 0))
                left[i] -= tilted[j, i]
        for other in range(classes + 1):
            label = np.int16(other if other < classes else -1)
            for i in range(walkers):
                vote[i] += (label - vote[i]) * ((left[i] >= 0) & (others[other, i] > 0))
                left[i] -= others[other, i]
    return votes, totals
