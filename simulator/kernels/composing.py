"""Choosing a walker's two rounds from candidate tasks, for `simulator.rare`.

Each place in the round has its own candidates, whose shares sum to 1; every second one was tilted. The unusual round
comes from a mixture. Half of its parts multiply the odds of the candidates that err. The others take any tilted
candidate, however small its share. Either kind comes at several odds, from one task in the round to nearly all.
"""

import numpy as np
from numba import boolean, float64, njit, uint64

from simulator.kernels.committees import nth_uniform
from simulator.kernels.compiling import kernel, reads

HIGHEST_ODDS = 8.0
ODDS_APART = 2.5
LOWEST_ODDS_SHARE = 0.3  # of the rounds, besides their even part: most errors come alone
ERRING_SHARE = 0.65
LARGEST_RATIO = 1e300
AS_USUAL = -1  # in place of a part

# By step, the odds and the factor on those of an error; which candidates err; each task's share that errs; and each
# candidate's lift: its even share of the tilted ones, over its own share.
Mixture = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@njit(inline="always")
def _gain(part: int, t: int, c: int, mixture: Mixture) -> float:
    """How much likelier a part makes candidate c of task t."""
    odds, boosts, errs, erring, lifts = mixture
    step = part // 2
    if part % 2:
        return (1 + odds[step] * lifts[t, c]) / (1 + odds[step])
    return (boosts[step] if errs[t, c] else 1.0) / (1 + (boosts[step] - 1) * erring[t])


@njit(inline="always")
def _choose(
    shares: np.ndarray, part: int, mixture: Mixture, address: np.uint64, attempt: int, into: np.ndarray
) -> None:
    """A candidate for each task, under that part of the mixture. Each `attempt` has draws of its own."""
    tasks, candidates = shares.shape
    for t in range(tasks):
        left = nth_uniform(address, 1 + attempt * tasks + t)
        for c in range(candidates):
            if left >= 0 and shares[t, c] > 0:
                into[t] = c
            left -= shares[t, c] * (1.0 if part == AS_USUAL else _gain(part, t, c, mixture))


@njit(inline="always")
def _ratio(chosen: np.ndarray, parts: np.ndarray, mixture: Mixture) -> float:
    """How much likelier the whole mixture makes that round."""
    ratio = 0.0
    for part in range(parts.size):
        product = parts[part]
        for t in range(chosen.size):
            product = min(product * _gain(part, t, chosen[t], mixture), LARGEST_RATIO)
        ratio += product
    return ratio


@kernel(reads(float64, 3), reads(boolean, 3), reads(uint64, 1), float64)
def compose(
    shares: np.ndarray, errs: np.ndarray, addresses: np.ndarray, unusual: float
) -> tuple[np.ndarray, np.ndarray]:
    """`shares` and `errs` are (walkers, tasks, candidates). Gives the chosen, (tasks, 2, walkers), and shares.

    The two rounds share a walker's mass as two tasks do in `rare.pairing`, with `unusual` for the threshold.
    """
    walkers, tasks, candidates = shares.shape
    steps = 1 + int(np.ceil(np.log(HIGHEST_ODDS * tasks) / np.log(ODDS_APART)))
    odds, boosts, parts = np.empty(steps), np.empty(steps), np.empty(2 * steps)
    for step in range(steps):
        odds[step] = ODDS_APART**step / tasks
        share = (1 - LOWEST_ODDS_SHARE) / steps + (LOWEST_ODDS_SHARE if step == 0 else 0.0)
        parts[2 * step], parts[2 * step + 1] = ERRING_SHARE * share, (1 - ERRING_SHARE) * share
    chosen, unusual_shares = np.empty((tasks, 2, walkers), np.int64), np.zeros(walkers)
    erring, lifts = np.empty(tasks), np.empty((tasks, candidates))

    for w in range(walkers):
        for t in range(tasks):
            erring[t], tilted = 0.0, 0
            for c in range(candidates):
                erring[t] += shares[w, t, c] if errs[w, t, c] else 0.0
                tilted += 1 if c % 2 and shares[w, t, c] > 0 else 0
            for c in range(candidates):
                lifts[t, c] = 0.0 if tilted else 1.0
                if c % 2 and shares[w, t, c] > 0:
                    lifts[t, c] = 1 / (tilted * shares[w, t, c])
        error = max(erring.sum() / tasks, 1 / LARGEST_RATIO)
        for step in range(steps):
            boosts[step] = max(odds[step] * (1 - error) / error, 1.0)

        part, left = 0, nth_uniform(addresses[w], 0) - parts[0]
        while left >= 0 and part + 1 < parts.size:
            part += 1
            left -= parts[part]
        mixture, attempt = (odds, boosts, errs[w], erring, lifts), 0
        _choose(shares[w], part, mixture, addresses[w], attempt, chosen[:, 1, w])
        ratio = _ratio(chosen[:, 1, w], parts, mixture)
        if ratio > unusual:
            unusual_shares[w] = 1 / ratio
        while attempt == 0 or _ratio(chosen[:, 0, w], parts, mixture) > unusual:
            attempt += 1
            _choose(shares[w], AS_USUAL, mixture, addresses[w], attempt, chosen[:, 0, w])
    return chosen, unusual_shares
