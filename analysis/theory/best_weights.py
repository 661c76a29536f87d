"""The error exponent of the best fixed weights: one for each row, whatever the class and the kind of task."""

import math

import numpy as np
import scipy

from analysis.population import SUM_ROUNDING, merge_equal, normalised

from .answer import Answer
from .first_error import alike_rows
from .quantities import NEEDS_ALL_VOTES, Parts, checked_parts

MOST_UNKNOWNS = 200  # weights and tilts; the search takes their cube
LEAST_LEAD = 1e-7  # of weights with a mean square of 1. Its square, about the exponent, is lost in rounding
LARGEST_POWER, LOG_TILTS = 100.0, (-25.0, 10.0)  # keep the search from overflowing
MOST_GAIN, ROUNDING = 100.0, 1e-8  # of the exponent in one search, as a ratio
NNLS_STEPS = 30  # for each row
SEARCH, SEARCHES = {"ftol": 1e-9, "maxiter": 200}, 4  # each but the first goes on from where the last got stuck


def best_exponent(parts: Parts) -> Answer:
    """The largest, over weights, of the least Chernoff exponent per voter over kinds of task, truths and rivals."""
    crowds = checked_parts(parts)[1]
    if not all(crowd.all_vote for crowd in crowds):
        return Answer(NEEDS_ALL_VOTES)
    first, (order, starts) = crowds[0], alike_rows(crowds[0])
    sizes = first.counts[order] / first.voters
    shares = np.add.reduceat(sizes, starts)
    sums = [np.add.reduceat(normalised(crowd.matrices[order]) * sizes[:, None, None], starts) for crowd in crowds]
    matrices = np.moveaxis(np.array(sums), 1, -1) / shares
    truth, rival = np.nonzero((first.prior > 0)[:, None] & ~np.eye(first.classes, dtype=bool))
    cases = np.stack([matrices[:, truth, rival], matrices[:, truth, truth]], axis=2).reshape(-1, 2, len(shares))
    wrong, right = merge_equal(cases, np.ones(len(cases)))[0].swapaxes(0, 1)
    if sum(wrong.shape) > MOST_UNKNOWNS:
        return Answer("too costly: too many unlike voters and classes")
    start = _leading((right - wrong) * np.sqrt(shares))
    if start is None:
        return Answer.from_value(0.0, "no weights give the truth a lead over every rival")
    # The least that a vote can add to the truth's lead, under a weight of 1 and of -1.
    surest = [np.where(bad > 0, -1, good > 1 - SUM_ROUNDING) for bad, good in ((wrong, right), (right, wrong))]
    if _leading(np.vstack([np.hstack(surest), np.eye(2 * len(shares))])) is not None:
        return Answer.from_value(math.inf, "some weights never err")
    method = "Chernoff's exponent, at the best weights"
    if len(starts) < len(order):  # pooling can only lower it, as the logarithm is concave
        method += " that are equal within small steps of accuracy"
    return _climbed(wrong, right, shares, start, method)


def _leading(leads: np.ndarray) -> np.ndarray | None:
    """The unit vector whose least product with a row is greatest, if that is positive (least-distance programming)."""
    system = np.vstack([leads.T, np.ones(len(leads))])
    nearest = scipy.optimize.nnls(system, np.eye(len(system))[-1], maxiter=NNLS_STEPS * len(leads))[0] @ leads
    length = np.linalg.norm(nearest)
    return nearest / length if length > LEAST_LEAD else None


def _climbed(wrong: np.ndarray, right: np.ndarray, shares: np.ndarray, start: np.ndarray, method: str) -> Answer:
    """Raises the least exponent over (weights times √shares, each case's log tilt, that exponent over the one reached).

    Where it stops is the global optimum. A case's exponent is concave in tilt · weights, so better weights would
    have a positive product with the gradient of every case that binds; but at a stop, a mixture of those is 0.
    """
    rows, roots = len(shares), np.sqrt(shares)

    def exponents(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """And their derivatives."""
        tilts = np.exp(point[rows:-1, None])
        tilted = np.clip(tilts * point[:rows] / roots, -LARGEST_POWER, LARGEST_POWER)
        excess = np.maximum(wrong * np.expm1(tilted) + right * np.expm1(-tilted), SUM_ROUNDING - 1)
        slopes = shares * (right * np.exp(-tilted) - wrong * np.exp(tilted)) / (1 + excess)
        return -np.log1p(excess) @ shares, np.hstack([slopes * tilts / roots, np.diag((slopes * tilted).sum(axis=1))])

    normal_tilts = (right - wrong) @ (start * roots) / ((right + wrong) @ start**2)
    point = np.concatenate([start, np.log(np.minimum(normal_tilts, 1 / np.abs(start / roots).max())), [1]])
    last, bounds = np.eye(len(point))[-1], [(-1, 1)] * rows + [LOG_TILTS] * len(wrong) + [(0, MOST_GAIN)]
    reached = exponents(point)[0].min()
    under_all = {
        "type": "ineq",
        "fun": lambda point: exponents(point)[0] / reached - point[-1],
        "jac": lambda point: np.hstack([exponents(point)[1] / reached, -np.ones((len(wrong), 1))]),
    }
    for _ in range(SEARCHES):
        found = scipy.optimize.minimize(
            lambda point: (-point[-1], -last), point, jac=True, bounds=bounds, constraints=under_all, options=SEARCH
        )
        exponent = exponents(found.x)[0].min()
        if found.success and 1 - ROUNDING < exponent / reached < MOST_GAIN / 2:
            return Answer.from_value(exponent, method)
        if exponent > reached:
            point, reached = np.append(found.x[:-1], 1), exponent
    return Answer("the search for the best weights did not settle")
