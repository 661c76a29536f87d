"""The likelihood ratios that undo `tilting`, and the sums of votes that they need. Votes are (voters, tasks)."""

import numpy as np
from numba import float64, int16, int64

from simulator.kernels.compiling import kernel, reads, writes
from simulator.kernels.elementary import exponential, vector_log
from simulator.kernels.tilting import FACTORS_PER_LOGARITHM

LARGEST_EXPONENT = 680.0


@kernel(reads(int16, 2), reads(float64, 2), reads(int64, 1), int64)
def summed_weights(votes: np.ndarray, weights: np.ndarray, walkers: np.ndarray, classes: int) -> np.ndarray:
    """Each class's weight, (tasks, classes), by the weights of each task's walker."""
    sums = np.zeros((walkers.size, 1 + classes))  # the first column takes the absent, which spares a branch
    for m in range(votes.shape[0]):
        for i in range(walkers.size):
            sums[i, np.uint16(votes[m, i] + 1)] += weights[m, np.uint64(walkers[i])]
    return sums[:, 1:].copy()


@kernel(reads(int16, 2), reads(float64, 4), reads(int64, 1), writes(float64, 2))
def add_likelihoods(votes: np.ndarray, logs: np.ndarray, walkers: np.ndarray, totals: np.ndarray) -> None:
    """Adds the votes' log-likelihoods to `totals`, (tasks, classes), for a rule that decides by a posterior.

    `logs` is (voters, vote, class, walkers).
    """
    for m in range(votes.shape[0]):
        for i, walker in enumerate(walkers):
            if votes[m, i] >= 0:
                for k in range(totals.shape[1]):
                    totals[i, k] += logs[m, votes[m, i], k, walker]


@kernel(reads(int16, 2), reads(int64, 2), reads(int64, 1), reads(float64, 3))
def summed_terms(votes: np.ndarray, blocs: np.ndarray, situations: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """For each task, the sum of a number looked up for each vote: for `Slips`, the log of its likelihood ratio.

    `terms` is (blocs of alike voters, situations, votes), where no vote, -1, takes the last column. `blocs` gives each
    vote's bloc, in one column if that is the same in every task.
    """
    sums = np.zeros(situations.size)
    for m in range(votes.shape[0]):
        for i in range(situations.size):
            sums[i] += terms[blocs[m, min(i, blocs.shape[1] - 1)], situations[i], votes[m, i]]
    return sums


@kernel(reads(int64, 2), reads(int64, 1), reads(int64, 1), reads(float64, 2), reads(float64, 2))
def committee_cumulants(
    members: np.ndarray, tasks: np.ndarray, walkers: np.ndarray, odds: np.ndarray, boosts: np.ndarray
) -> np.ndarray:
    """For those tasks, the log of the tilt's normaliser, as Λ is where all vote.

    The tilt multiplies a voter's odds by its boost, and each member is drawn from those who are left. So it is the sum,
    over the draws, of ln(Σ odds × boost / Σ odds) among those left. The last draw comes first, so that the sums only
    grow and nothing cancels.
    """
    cumulants, is_member = np.zeros(tasks.size), np.zeros(odds.shape[0], np.bool_)
    for i, task in enumerate(tasks):
        walker, usual, tilted, product = walkers[task], 0.0, 0.0, 1.0
        for m in members[:, task]:
            is_member[m] = True
        for m in range(odds.shape[0]):
            usual += 0.0 if is_member[m] else odds[m, walker]
            tilted += 0.0 if is_member[m] else odds[m, walker] * boosts[m, walker]
        for n in range(members.shape[0] - 1, -1, -1):
            m = members[n, task]
            is_member[m] = False
            usual += odds[m, walker]
            tilted += odds[m, walker] * boosts[m, walker]
            product *= tilted / usual
            if n % FACTORS_PER_LOGARITHM == 0:
                cumulants[i] += vector_log(product)
                product = 1.0
    return cumulants


@kernel(
    *(reads(float64, 2), reads(int64, 1), reads(int64, 1), reads(int64, 2), reads(int64, 1)),
    *(reads(float64, 3), reads(float64, 3), reads(float64, 3), reads(int64, 1)),
)
def likelihood_ratios(
    totals: np.ndarray,
    situation: np.ndarray,
    truths: np.ndarray,
    families: np.ndarray,
    walkers: np.ndarray,
    picks: np.ndarray,
    theta: np.ndarray,
    cumulants: np.ndarray,
    places: np.ndarray,
) -> np.ndarray:
    """How much likelier the tilts make each task: Σ pick × exp(θS - Λ) over the rivals and strengths.

    Args:
        totals: (tasks, classes) scores. S is a rival's less the truth's.
        situation, walkers: Each task's.
        truths: Each situation's.
        families: (situations, classes): the family of rivals that share a tilt, or -1 where there is no tilt.
        picks, theta: (strengths, families, walkers): how often each tilt is picked, and its θ.
        cumulants: Λ, likewise, but with each task's at its entry of `places`.
    """
    ratios = np.zeros(walkers.size)
    for i, walker in enumerate(walkers):
        last_family, last_lead, term = -1, 0.0, 0.0
        for column in range(totals.shape[1]):
            family, lead = families[situation[i], column], totals[i, column] - totals[i, truths[situation[i]]]
            if family < 0:
                continue
            if family != last_family or lead != last_lead:  # of many classes, most have no vote
                last_family, last_lead, term = family, lead, 0.0
                for s in range(theta.shape[0]):
                    exponent = theta[s, family, walker] * lead - cumulants[s, family, places[i]]
                    term += picks[s, family, walker] * exponential(min(exponent, LARGEST_EXPONENT))
            ratios[i] += term
    return ratios
