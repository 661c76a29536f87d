"""How fast a decision on t repeated observations stops confusing two classes.

Each function gives exponents E, by truth (row) and rival (column), such that the rival is preferred with a probability
of at most exp(-t E). An exponent of 0 promises nothing. After "Repeated observations for classification".
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from .answer import Answer, average, log_of, log_sum

TINY, TINY_VARIANCE = 1e-300, 1e-150  # stand for 0 under a logarithm or a division
NO_EXPONENT = 1e-12  # one under this is only the rounding of a sum over the bins
CUTS = np.linspace(-8, 8, 129)  # in standard deviations


class Gaps(NamedTuple):
    """One observation's score for the truth less that for the rival, as a mixture of Gaussians.

    `weights` is (parts,) and positive. `means` and `variances` are (parts, truths, rivals).
    """

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray


def majority_exponents(matrix: np.ndarray, alike: np.ndarray) -> np.ndarray:
    """Of the most frequent answer, from the matrix of one. Classes that are `alike` count as one answer."""
    wrong = matrix @ alike
    right = np.diag(wrong)[:, None]
    others = np.maximum(np.where(alike, 0, matrix).sum(axis=1, keepdims=True) - wrong, 0)
    # 1 - (√p - √q)², in a form that keeps its digits where p rounds to 1
    level = others + 2 * np.sqrt(right * np.maximum(wrong, TINY))
    return np.where((right > wrong) & ~alike, np.maximum(-log_of(level), 0), 0)


def score_exponents(gaps: Gaps) -> np.ndarray:
    """Of the largest summed score: Chernoff's, which is m² / 2v for one Gaussian."""
    from scipy.optimize.elementwise import find_root  # slow to load

    ahead = np.einsum("p,pkl->kl", gaps.weights, gaps.means) > 0
    means, variances = gaps.means[:, ahead], np.maximum(gaps.variances[:, ahead], TINY_VARIANCE)

    def terms(tilt: np.ndarray, pair: np.ndarray) -> np.ndarray:
        return np.log(gaps.weights)[:, None] - tilt * means[:, pair] + tilt**2 * variances[:, pair] / 2

    def slope(tilt: np.ndarray, pair: np.ndarray) -> np.ndarray:
        return (special.softmax(terms(tilt, pair), axis=0) * (tilt * variances[:, pair] - means[:, pair])).sum(axis=0)

    pairs, exponents = np.arange(ahead.sum()), np.zeros(ahead.shape)
    if ahead.any():
        best = find_root(slope, (0, 2 * (means / variances).max(axis=0)), args=(pairs,)).x
        exponents[ahead] = np.fmax(-special.logsumexp(terms(best, pairs), axis=0), 0)
    return exponents


def bhattacharyya_exponents(gaps: Gaps) -> np.ndarray:
    """Of maximum likelihood between mixtures: the Bhattacharyya distance between the gap's laws, cut into bins.

    Whatever is made of an observation can only bring two laws closer, so this is at most the true distance.
    """
    exponents = np.zeros(gaps.means.shape[1:])
    for truth in range(len(exponents)):
        means = np.stack([gaps.means[:, truth], -gaps.means[:, :, truth]])[..., None]  # side, part, rival, cut
        spreads = np.sqrt(np.maximum(gaps.variances[:, truth], TINY_VARIANCE))[..., None]
        cuts = np.sort(np.hstack([*np.concatenate(means + spreads * CUTS), means[:, 0].mean(axis=0)]))
        z = (np.pad(cuts, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf)) - means) / spreads
        bins = np.where(z[..., :-1] > 0, -np.diff(special.ndtr(-z)), np.diff(special.ndtr(z)))
        own, other = np.einsum("p,sprb->srb", gaps.weights, np.maximum(bins, TINY))
        exponents[truth] = -np.log((np.sqrt(own) * np.sqrt(other)).sum(axis=1))
    return np.where(exponents > NO_EXPONENT, exponents, 0)


def hoeffding_exponents(utilities: np.ndarray, span: float, samples: int, alpha: float) -> np.ndarray:
    """Of a utility that lies within a `span`, from its means over `samples` observations of each truth (row).

    The mean gaps are lowered by as much as they could all be off, but for a probability of `alpha`.
    """
    gaps = (np.diag(utilities)[:, None] - utilities) / (2 * span)
    return 2 * np.maximum(gaps - math.sqrt(math.log(utilities.size / alpha) / (2 * samples)), 0) ** 2


def robust_exponents(nominal_means: np.ndarray, distortions: np.ndarray) -> np.ndarray:
    """Of the robust rule: ε²/2, the same for every rival, in a bound with K terms for each of them.

    Args:
        nominal_means: Of Gaussians with the identity as covariance.
        distortions: For each truth, the most by which its real and nominal laws differ on a set {f_i > f_j}.
    """
    distances = np.array([np.linalg.norm(nominal_means - mean, axis=1) for mean in nominal_means])
    np.fill_diagonal(distances, np.inf)
    room = special.erf(distances.min(axis=1) / math.sqrt(8)) - 2 * distortions
    return np.broadcast_to(np.maximum(room, 0)[:, None] ** 2 / 2, distances.shape)


def union_bound(exponents: np.ndarray, prior: np.ndarray, repeats: int, method: str, terms: int = 1) -> Answer:
    """The bound on the error that the exponents give."""
    truths = np.flatnonzero(prior)
    logs = (log_sum(-repeats * np.delete(exponents[k], k), terms) for k in truths)
    return average([Answer.from_log(log, method) for log in logs], prior[truths])


def weakest_pair(exponents: np.ndarray, prior: np.ndarray) -> tuple[int, int]:
    """The truth and rival with the smallest exponent, which is that of the whole bound."""
    counted = (prior > 0)[:, None] & ~np.eye(len(prior), dtype=bool)
    return divmod(int(np.where(counted, exponents, np.inf).argmin()), len(prior))
