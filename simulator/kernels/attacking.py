"""How a coalition that knows the truth picks its votes.

A lead is the truth's score less a rival's, (classes, tasks, replications), while no member lies. The swing is how far
the members can cut it, and a lie's prospects are how far the lead would then lie below 0.
"""

import numpy as np
from numba import boolean, float64, int16, int64, njit

from simulator.kernels.compiling import kernel, reads, writes

TIE = 1e-9  # of the swing
TINY = 1e-200  # in place of a swing of 0, to divide by
PANEL = reads(float64, 2), reads(boolean, 3), reads(int64, 1), reads(float64, 4), reads(int16, 2), reads(int16, 2)


@kernel(*PANEL)
def expected_leads(
    weights: np.ndarray, asked: np.ndarray, blocs: np.ndarray, cast: np.ndarray, truths: np.ndarray, degrees: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of each lead, among independent voters whose votes are sealed.

    Voter m is of the bloc `blocs[m]`, or left out by -1. A bloc's probability of each vote is in `cast`, (degrees,
    blocs, truth, vote). `asked` is shaped like the votes, or empty if all are asked.
    """
    (tasks, replications), classes = truths.shape, cast.shape[2]
    means, variances = np.zeros((classes, tasks, replications)), np.zeros((classes, tasks, replications))
    sums, squares = np.empty((cast.shape[1], replications)), np.empty((cast.shape[1], replications))
    for t in range(tasks):
        if t == 0 or asked.size:
            _sum_by_bloc(weights, asked, t, blocs, sums, squares)
        for bloc in range(len(sums)):
            if not squares[bloc].any():
                continue
            for r in range(replications):
                degree, truth = np.uint16(min(degrees[t, r], len(cast) - 1)), np.uint16(truths[t, r])
                for rival in range(classes):
                    right, wrong = cast[degree, bloc, truth, truth], cast[degree, bloc, truth, rival]
                    means[rival, t, r] += sums[bloc, r] * (right - wrong)
                    variances[rival, t, r] += squares[bloc, r] * max(right + wrong - (right - wrong) ** 2, 0.0)
    return means, variances


@njit
def _sum_by_bloc(
    weights: np.ndarray, asked: np.ndarray, t: int, blocs: np.ndarray, sums: np.ndarray, squares: np.ndarray
) -> None:
    """Of the weights of those who are asked about task t, and of their squares."""
    sums[:], squares[:] = 0.0, 0.0
    for m in np.flatnonzero(blocs >= 0):
        own = weights[m] * asked[m, t] if asked.size else weights[m]
        bloc_sums, bloc_squares = sums[blocs[m]], squares[blocs[m]]
        for r in range(own.size):
            bloc_sums[r] += own[r]
            bloc_squares[r] += own[r] * own[r]


@kernel(*PANEL, reads(float64, 2))
def chances_to_turn(
    weights: np.ndarray,
    asked: np.ndarray,
    blocs: np.ndarray,
    cast: np.ndarray,
    truths: np.ndarray,
    degrees: np.ndarray,
    power: np.ndarray,
) -> np.ndarray:
    """For a few voters, as in `expected_leads`: the exact chance that their lead is under the coalition's `power`."""
    (tasks, replications), classes, voters = truths.shape, cast.shape[2], np.flatnonzero(blocs >= 0)
    chances = np.zeros((classes, tasks, replications))
    leads, probabilities = np.empty(3**voters.size), np.empty(3**voters.size)
    for t, r, rival in np.ndindex(tasks, replications, classes):
        degree, truth = min(int(degrees[t, r]), len(cast) - 1), int(truths[t, r])
        if rival == truth:
            continue
        ways, leads[0], probabilities[0] = 1, -power[t, r], 1.0
        for m in voters:
            weight = weights[m, r] if asked.size == 0 or asked[m, t, r] else 0.0
            right, wrong = cast[degree, blocs[m], truth, truth], cast[degree, blocs[m], truth, rival]
            neither = 1 - right - wrong
            for way in range(ways):
                leads[2 * ways + way], probabilities[2 * ways + way] = leads[way], probabilities[way] * neither
                leads[ways + way], probabilities[ways + way] = leads[way] - weight, probabilities[way] * wrong
                leads[way], probabilities[way] = leads[way] + weight, probabilities[way] * right
            ways *= 3 if neither > TIE else 2
        for way in range(ways):
            is_tie = abs(leads[way]) <= TIE * power[t, r]
            chances[rival, t, r] += probabilities[way] * (0.5 if is_tie else leads[way] < 0)
    return chances


@njit(inline="always")
def _swing(cover: int, weight: float, classes: int) -> float:
    """One member's. Among more than two classes, a negative weight already cuts every lead by voting for the truth."""
    return 0.0 if cover < 0 or (weight < 0 and classes > 2) else 2 * abs(weight)


@kernel(
    *(reads(int16, 3), reads(float64, 2), reads(int16, 2), writes(float64, 3), reads(float64, 3)),
    *(reads(float64, 2), reads(float64, 1), reads(int16, 2), reads(boolean, 1), reads(boolean, 1), reads(int64, 2)),
)
def choose_lies(
    cover: np.ndarray,
    weights: np.ndarray,
    truths: np.ndarray,
    leads: np.ndarray,
    variances: np.ndarray,
    thresholds: np.ndarray,
    hopeless: np.ndarray,
    steps: np.ndarray,
    isolating: np.ndarray,
    sparing: np.ndarray,
    order: np.ndarray,
) -> np.ndarray:
    """The members' votes: for the rival with the best prospects, where these reach the threshold or are `hopeless`.

    Args:
        cover, weights: The members' votes where they do not lie, and their weights.
        leads: That of the rival chosen becomes infinite, so that another call takes the next best.
        variances: Prospects are in standard deviations. If it is empty, the votes are seen, and they are in swings.
        steps: If above 0, the first rival that will do is taken, from so many classes after the truth on.
        isolating: Whether to take, of the rivals that pass the threshold, the one with the least prospects.
        sparing: Whether members lie in their `order` only until the threshold is reached, or a seen lead is gone.
    """
    (members, tasks, replications), classes = cover.shape, len(leads)
    votes = cover.copy()
    for t in range(tasks):
        for r in range(replications):
            threshold, truth, swing = thresholds[t, r], truths[t, r], 0.0
            if threshold == np.inf:
                continue
            for m in range(members):
                swing += _swing(cover[m, t, r], weights[m, r], classes)
            slack = TIE * swing + TINY
            chosen, best, unit, rival = -1, -np.inf, 0.0, truth + steps[t, r]
            for _ in range(classes):
                rival -= classes if rival >= classes else 0
                if rival != truth:
                    scale = max(np.sqrt(variances[rival, t, r]) if variances.size else swing, slack)
                    prospects = (swing - leads[rival, t, r]) / scale
                    prefers_less = isolating[r] and min(prospects, best) > threshold + TIE
                    if chosen < 0 or (prospects < best - TIE if prefers_less else prospects > best + TIE):
                        chosen, best, unit = rival, prospects, scale
                    if steps[t, r] and best > threshold - TIE:
                        break
                rival += 1
            left = leads[chosen, t, r] + (threshold * unit if variances.size else 0.0)
            leads[chosen, t, r] = np.inf
            if hopeless[r] <= best < threshold - TIE:
                continue
            spares = sparing[r] and threshold > -np.inf
            for place in range(members):
                if spares and left < -slack:
                    break
                m = order[place, r] if spares else place
                if cover[m, t, r] >= 0:
                    votes[m, t, r] = chosen if weights[m, r] >= 0 else truth
                    left -= _swing(cover[m, t, r], weights[m, r], classes)
    return votes
