"""What is recorded of a round. Everything is summed as integers, so the order of summing cannot matter."""

import numpy as np
from numba import float64, int16, int64, njit

from simulator.kernels.compiling import kernel, reads, vectorise, writes

VOTERS_AT_ONCE = 4  # added to a sum while it is in a register
WHOLE_LAST_BIT = 1.5 * 2.0**52  # near this number, a float's last bit is worth 1


@kernel(reads(int16, 2), reads(int16, 2), int64, writes(int64, 3), writes(int64, 1), writes(int64, 2), writes(int64, 1))
def score_decisions(
    decisions: np.ndarray,
    truths: np.ndarray,
    round_number: int,
    by_class: np.ndarray,
    undecided: np.ndarray,
    spells: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Adds errors and tasks to `by_class` (classes, replications, 2), and sets `moments` to Σe and Σe².

    `spells` follows each replication's excess, its wrong less its right decisions, which never falls below 0.
    Its rows are the last round at 0, the highest excess, the round of that, and the excess now.
    """
    vectorise()
    tasks, replications = truths.shape
    errors, flat = np.zeros(replications, np.int32), by_class.reshape(by_class.size)
    for t in range(tasks):
        for r in range(replications):
            place = 2 * (truths[t, r] * replications + r)
            flat[np.uint64(place)] += decisions[t, r] != truths[t, r]
            flat[np.uint64(place + 1)] += 1
        any_undecided = False
        for r in range(replications):
            errors[r] += decisions[t, r] != truths[t, r]
            any_undecided |= decisions[t, r] < 0
        if any_undecided:
            for r in range(replications):
                undecided[r] += decisions[t, r] < 0
    last_at_0, peak, peak_round, excess = spells[0], spells[1], spells[2], spells[3]
    total = squares = 0
    for r in range(replications):  # as rounds only grow, a maximum stands in for a conditional store, which is slow
        total += errors[r]
        squares += np.int64(errors[r]) * errors[r]
        excess[r] = now = max(excess[r] + 2 * errors[r] - tasks, 0)
        last_at_0[r] = max(last_at_0[r], round_number if now == 0 else 0)
    for r in range(replications):
        now, highest = excess[r], peak[r]
        peak_round[r] = max(peak_round[r], round_number if now > highest else 0)
        peak[r] = max(highest, now)
    moments[0], moments[1] = total, squares


@njit(inline="always")
def _rounded(x: float) -> np.int64:
    """`rint` as an integer, for |x| under 2^51. AVX2 has no vector instruction for the conversion."""
    return np.float64(x + WHOLE_LAST_BIT).view(np.int64) - np.float64(WHOLE_LAST_BIT).view(np.int64)


@njit(inline="always")
def _set_moments(values: np.ndarray, totals: np.ndarray, usual: float, unit: float, moments: np.ndarray) -> None:
    """Σd and Σd² in 1/`unit`, d being value over total less the usual. With no weight at all, d is 0."""
    gains = squares = np.int64(0)
    for r in range(values.size):
        gain = values[r] / totals[r] - usual if totals[r] > 0.0 else 0.0
        gains += _rounded(gain * unit)
        squares += _rounded(gain * gain * unit)
    moments[0], moments[1] = gains, squares


@kernel(
    reads(float64, 2),
    reads(int64, 2),
    reads(float64, 1),
    reads(float64, 2),
    reads(float64, 1),
    float64,
    writes(int64, 2),
)
def weight_moments(
    weights: np.ndarray,
    blocs: np.ndarray,
    turnout: np.ndarray,
    leads: np.ndarray,
    usual: np.ndarray,
    unit: float,
    moments: np.ndarray,
) -> None:
    """Fills a row of `moments` for each group's share of the weight, and a last for the smallest weighted margin.

    A bloc is a run of like voters; `blocs` has its size and its group. `leads` is (pairs of truth and rival,
    blocs), and `usual` holds each row's value under equal weights.
    """
    vectorise()
    replications, groups = weights.shape[1], usual.size - 1
    held, margins = np.zeros((groups, replications)), np.zeros((leads.shape[0], replications))
    total, cast = np.zeros(replications), np.zeros(replications)
    signed, absolute = np.empty(replications), np.empty(replications)
    first = 0
    for bloc in range(blocs.shape[0]):
        for r in range(replications):
            signed[r] = absolute[r] = 0.0
        rest = first + blocs[bloc, 0] // VOTERS_AT_ONCE * VOTERS_AT_ONCE
        for m in range(first, rest, VOTERS_AT_ONCE):
            for r in range(replications):
                for step in range(VOTERS_AT_ONCE):
                    signed[r] += weights[m + step, r]
                    absolute[r] += abs(weights[m + step, r])
        first += blocs[bloc, 0]
        for m in range(rest, first):
            for r in range(replications):
                signed[r] += weights[m, r]
                absolute[r] += abs(weights[m, r])
        for r in range(replications):
            held[blocs[bloc, 1], r] += absolute[r]
            total[r] += absolute[r]
            cast[r] += absolute[r] * turnout[bloc]
        for pair in range(leads.shape[0]):
            for r in range(replications):
                margins[pair, r] += signed[r] * leads[pair, bloc]
    for group in range(groups):
        _set_moments(held[group], total, usual[group], unit, moments[group])
    for pair in range(1, leads.shape[0]):
        for r in range(replications):
            margins[0, r] = min(margins[0, r], margins[pair, r])
    if leads.shape[0]:
        _set_moments(margins[0], cast, usual[groups], unit, moments[groups])
