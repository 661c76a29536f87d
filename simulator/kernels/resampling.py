"""Splitting and merging the walkers of a weighted ensemble, for `simulator.rare`.

A child's *place* is its risk now, its risk later, and how often it has erred. Its bin is a box of a grid over those.
"""

import numpy as np
from numba import float64, njit

from simulator.kernels.compiling import kernel, reads

LIGHTEST_CHILD = 1e-15  # of the expected error: a lighter child could not add to it if it were always wrong
LEAST_MASS = 1e-250
NARROWEST, COARSER, WALKERS_PER_BIN = 1.0, 1.4, 4  # the grid is the finest that leaves so many for each bin
SHARES = (0.3, 0.1, 0.25, 0.35)  # of the walkers go to the bins evenly, by mass, and by expected errors now and later
FADING = 0.3  # a bin with less mass than the expected error has an even share that is smaller by this power of that


@njit
def _sort_into_bins(places: np.ndarray, order: np.ndarray, width: float, most: int, bins: np.ndarray) -> int:
    """Gives the number of bins, and stops at over `most`. `order` sorts the children by their risk now."""
    boxes = np.empty((most + 1, 3))
    count = first_alike = 0
    for child in order:
        box = boxes[count]
        for axis in range(3):
            box[axis] = np.floor(places[child, axis] / width)
        if box[0] != boxes[first_alike, 0]:
            first_alike = count
        found = first_alike
        while boxes[found, 1] != box[1] or boxes[found, 2] != box[2]:
            found += 1
        bins[child] = found
        if found == count:
            count += 1
        if count > most:
            break
    return count


@njit
def _ends(held: np.ndarray, walkers: int) -> np.ndarray:
    """Where each bin's walkers end. `held` is (bins, 3): the mass, and the expected errors now and later."""
    count, totals = len(held), held.sum(axis=0)
    even = np.minimum(held[:, 0] / min(totals[1], totals[2]), 1.0) ** FADING
    ends, claimed, all_even = np.empty(count, np.int64), 0.0, even.sum()
    for b in range(count):
        claimed += SHARES[0] * even[b] / all_even
        for kind in range(3):
            claimed += SHARES[kind + 1] * held[b, kind] / totals[kind]
        ends[b] = b + 1 + min(round(claimed * (walkers - count)), walkers - count)
    ends[-1] = walkers
    return ends


@kernel(reads(float64, 3), reads(float64, 2), reads(float64, 2))
def resample(places: np.ndarray, masses: np.ndarray, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keeps as many of each ensemble's (row's) children as there are `draws`, and gives them with their new masses.

    Each bin keeps its mass and at least one child. Within it they are drawn systematically, by mass.
    """
    ensembles, walkers = draws.shape
    chosen, kept = np.empty((ensembles, walkers), np.int64), np.empty((ensembles, walkers))
    bins, carried = np.empty(masses.shape[1], np.int64), np.empty((masses.shape[1], 3))
    for e in range(ensembles):
        place, mass = places[e], masses[e]
        for i in range(mass.size):
            carried[i, 0] = mass[i]
            for when in range(2):
                carried[i, 1 + when] = mass[i] * max(np.exp(min(place[i, when], 0.0)), LEAST_MASS)
        order = np.flatnonzero(mass > max(LIGHTEST_CHILD * min(carried[:, 1].max(), carried[:, 2].max()), LEAST_MASS))
        order = order[np.argsort(place[:, 0][order], kind="mergesort")]

        most = walkers // WALKERS_PER_BIN
        count, width = most + 1, NARROWEST
        while count > most:
            count = _sort_into_bins(place, order, width, most, bins)
            width *= COARSER
        held = np.zeros((count, 3))
        for child in order:
            for kind in range(3):
                held[bins[child], kind] += carried[child, kind]

        ends, free, ahead = _ends(held, walkers), np.empty(count, np.int64), np.empty(count)
        for b in range(count):
            free[b] = ends[b - 1] if b else 0
            kept[e, free[b] : ends[b]] = held[b, 0] / (ends[b] - free[b])
            ahead[b] = -draws[e, b] * kept[e, free[b]]
        for child in order:
            b = bins[child]
            ahead[b] += mass[child]
            while free[b] < ends[b]:
                chosen[e, free[b]] = child  # the bin's last child keeps a place that rounding leaves open
                if ahead[b] <= 0:
                    break
                ahead[b] -= kept[e, free[b]]
                free[b] += 1
    return chosen, kept
