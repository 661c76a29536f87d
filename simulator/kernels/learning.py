"""The loss and weight updates of truth discovery. Records and weights are (voters, replications).

A vote or a reference of -1 is none, and adds nothing to a record.
"""

import numpy as np
from numba import boolean, float64, int16, njit, uint16

from simulator.kernels.compiling import kernel, reads, vectorise, writes
from simulator.kernels.elementary import vector_log

LARGEST_WHOLE_LOSS = 2**16 - 1
ROUNDING_OF_A_WEIGHT = 1e-13  # what decay or an odd smoothing may leave of a weight of 0


@njit(inline="always")
def _disagrees(vote: int, reference: int) -> bool:
    return (vote != reference) & (vote | reference >= 0)


@kernel(reads(float64, 2), writes(float64, 2))
def logarithms(values: np.ndarray, logs: np.ndarray) -> None:
    vectorise()
    for m in range(values.shape[0]):
        for r in range(values.shape[1]):
            logs[m, r] = vector_log(values[m, r])


@kernel(writes(float64, 2), float64, reads(int16, 3), reads(int16, 2))
def add_votes(counts: np.ndarray, decay: float, votes: np.ndarray, reference: np.ndarray) -> None:
    """Counts for as many voters as there are rows: the first stands for all where they are alike."""
    vectorise()
    for m in range(counts.shape[0]):
        for t in range(votes.shape[1]):
            kept = decay if t == 0 else 1.0
            for r in range(counts.shape[1]):
                counts[m, r] = kept * counts[m, r] + (1.0 if votes[m, t, r] | reference[t, r] >= 0 else 0.0)


@kernel(writes(float64, 2), float64, reads(int16, 3), reads(int16, 2))
def add_disagreements(losses: np.ndarray, decay: float, votes: np.ndarray, reference: np.ndarray) -> None:
    vectorise()
    voters, tasks, replications = votes.shape
    for m in range(voters):
        for t in range(tasks):
            kept = decay if t == 0 else 1.0
            for r in range(replications):
                losses[m, r] = kept * losses[m, r] + (1.0 if _disagrees(votes[m, t, r], reference[t, r]) else 0.0)


@kernel(writes(float64, 2), float64, reads(int16, 3), reads(int16, 2), reads(float64, 2))
def add_distances(
    losses: np.ndarray, decay: float, votes: np.ndarray, reference: np.ndarray, distance: np.ndarray
) -> None:
    voters, tasks, replications = votes.shape
    for m in range(voters):
        for t in range(tasks):
            kept = decay if t == 0 else 1.0
            for r in range(replications):
                vote, answer = votes[m, t, r], reference[t, r]
                loss = distance[np.uint16(vote), np.uint16(answer)] if vote | answer >= 0 else 0.0
                losses[m, r] = kept * losses[m, r] + loss


@kernel(reads(float64, 2), reads(float64, 2), float64, float64, writes(float64, 2))
def log_odds_weights(
    losses: np.ndarray, counts: np.ndarray, smoothing: float, rivals: float, weights: np.ndarray
) -> None:
    vectorise()
    for m in range(losses.shape[0]):
        row = min(m, counts.shape[0] - 1)
        for r in range(losses.shape[1]):
            agreements = max(counts[np.uint64(row), r] - losses[m, r], 0.0)
            weights[m, r] = vector_log(rivals * (agreements + smoothing) / (losses[m, r] + smoothing))


@kernel(writes(float64, 2))
def clear_rounding(weights: np.ndarray) -> None:
    for m in range(weights.shape[0]):
        for r in range(weights.shape[1]):
            weights[m, r] = 0.0 if abs(weights[m, r]) < ROUNDING_OF_A_WEIGHT else weights[m, r]


@kernel(reads(float64, 2), float64, boolean, writes(float64, 2))
def log_ratio_weights(rates: np.ndarray, offset: float, by_sum: bool, weights: np.ndarray) -> None:
    """w = ln(Σ r / r) or ln(max r / r), with `offset` added to each r."""
    vectorise()
    voters, replications = rates.shape
    scale = np.zeros(replications)
    for m in range(voters):
        for r in range(replications):
            rate = rates[m, r] + offset
            scale[r] = scale[r] + rate if by_sum else max(scale[r], rate)
            weights[m, r] = vector_log(rate)
    for r in range(replications):
        scale[r] = vector_log(scale[r])
    for m in range(voters - 1, -1, -1):  # the rows written last are still in the cache
        for r in range(replications):
            weights[m, r] = max(scale[r] - weights[m, r], 0.0)


@kernel(
    writes(uint16, 2),
    writes(float64, 2),
    reads(int16, 3),
    reads(int16, 2),
    float64,
    boolean,
    reads(float64, 1),
    writes(float64, 2),
)
def disagree_and_look_up(
    losses: np.ndarray,
    counts: np.ndarray,
    votes: np.ndarray,
    reference: np.ndarray,
    offset: float,
    by_sum: bool,
    logs: np.ndarray,
    weights: np.ndarray,
) -> bool:
    """`add_votes`, `add_disagreements` and `log_ratio_weights` for whole losses, bit for bit.

    Their ln(loss + offset) stand in `logs`. Where a loss could outgrow its 16 bits, it changes nothing and says False.
    """
    too_long = False
    for r in range(counts.shape[1]):
        too_long |= counts[0, r] + votes.shape[1] > LARGEST_WHOLE_LOSS
    if too_long:
        return False
    for t in range(votes.shape[1]):
        for r in range(counts.shape[1]):
            counts[0, r] += votes[0, t, r] | reference[t, r] >= 0
    scale = _add_whole_losses(losses, votes, reference, offset, by_sum)
    for m in range(losses.shape[0]):
        for r in range(scale.size):
            weights[m, r] = logs[losses[m, r]]
        for r in range(scale.size):
            weights[m, r] = max(scale[r] - weights[m, r], 0.0)
    return True


@njit(error_model="numpy")
def _add_whole_losses(
    losses: np.ndarray, votes: np.ndarray, reference: np.ndarray, offset: float, by_sum: bool
) -> np.ndarray:
    """Gives the logarithm of the new sum or maximum. It stands apart so that the look-ups are not vectorised."""
    vectorise()
    scale = np.zeros(losses.shape[1])
    for m in range(losses.shape[0]):
        for t in range(votes.shape[1]):
            for r in range(scale.size):
                losses[m, r] += _disagrees(votes[m, t, r], reference[t, r])
        for r in range(scale.size):
            rate = np.int32(losses[m, r]) + offset
            scale[r] = scale[r] + rate if by_sum else max(scale[r], rate)
    for r in range(scale.size):
        scale[r] = vector_log(scale[r])
    return scale


@kernel(reads(float64, 2), reads(float64, 1), writes(float64, 2), writes(float64, 1))
def mix_weights(weights: np.ndarray, part: np.ndarray, mixed: np.ndarray, equal: np.ndarray) -> None:
    """Adds the weights to `mixed`, scaled to a mean absolute value of `part`; where all are 0, `part` to `equal`."""
    vectorise()
    voters, replications = weights.shape
    scale = np.zeros(replications)
    for m in range(voters):
        for r in range(replications):
            scale[r] += abs(weights[m, r])
    for r in range(replications):
        mean = scale[r] / voters
        equal[r] += 0.0 if mean > 0 else part[r]
        scale[r] = part[r] / mean if mean > 0 else 0.0
    for m in range(voters):
        for r in range(replications):
            mixed[m, r] += weights[m, r] * scale[r]
