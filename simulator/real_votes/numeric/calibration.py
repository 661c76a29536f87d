"""The recommended score once there is gold, and an interval for each task.

A Bayesian linear regression corrects the score without gold: by a straight line in that score, by a move towards its
mean or its median, and by a share of each voter's deviation from it. Its priors are centred on no correction. How wide
they should be is not known, so several widths are averaged, by how well each foretells a gold task that is left out.
"""

from itertools import product
from math import ceil

import numpy as np
from scipy.sparse import csr_array

from analysis.statistics import TAIL
from simulator.real_votes.gold_model import FOLDS, MOST_VOTERS, indicators
from simulator.real_votes.numeric.consensus import Consensus, typical_size
from simulator.real_votes.numeric.voter_model import WILD
from simulator.real_votes.numeric.votes import NumericVotes

# The prior's standard deviations, in those of the noise.
LINE_WIDTHS, VOTER_WIDTHS = (0, 0.3, 1, 10, 1000), (0, 0.3, 1, 3)
FEWEST_TASKS, MOST_TASKS = 10, 2000  # to learn from; more gold only scores it
ROBUST_PASSES = 10
LEAST_SCALE, ROUNDING = 0.01, 1e-9  # of the noise, in typical errors, as most may be 0; and of a constant column


def calibrated(consensus: Consensus, votes: NumericVotes, truths: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each task's score, from the `truths` of other tasks in `order`, which is a random one."""
    scores, learnt_from = consensus.labels, order[:MOST_TASKS]
    if len(learnt_from) < FEWEST_TASKS:
        return scores
    line = np.c_[np.ones(len(scores)), scores - np.median(scores), consensus.gaps]
    deviations, units = _deviations(consensus, votes, learnt_from), _units(consensus.doubt)

    def corrected(known: np.ndarray, tasks: np.ndarray | slice) -> np.ndarray:
        errors = truths[known] - scores[known]
        of_line, of_voters = _correction(line[known], deviations[known].toarray(), errors, units[known])
        corrections, seen = (line[rows] @ of_line + deviations[rows] @ of_voters for rows in (tasks, known))
        # The fit passes over wild errors, and what it makes of their tasks is not borne out.
        borne_out = np.clip(seen, errors.clip(max=0), errors.clip(min=0))
        # Gold says little of tasks unlike its own. The better it is explained, the further a correction may reach.
        signal, noise = truths[known].std(), (errors - seen).std()
        margin = np.ptp(borne_out) / 2 * signal / max(noise, ROUNDING * signal) if signal else 0
        corrections = np.clip(corrections, borne_out.min() - margin, borne_out.max() + margin)
        return np.clip(scores[tasks] + corrections, *_ends_of_the_scale(votes, truths[known]))

    answers, fold = corrected(learnt_from, slice(None)), np.arange(len(learnt_from)) % FOLDS
    for held_out in np.unique(fold):
        answers[learnt_from[fold == held_out]] = corrected(learnt_from[fold != held_out], learnt_from[fold == held_out])
    return answers


def intervals(
    scores: np.ndarray, doubt: np.ndarray, votes: NumericVotes, truths: np.ndarray, sample: np.ndarray
) -> np.ndarray:
    """The ends of each task's 95% conformal interval, from errors out of fold. NaN if the sample is too small."""
    units, rank = _units(doubt), ceil(round((sample.sum() + 1) * (1 - 2 * TAIL), 9))
    reach = units * np.append(np.sort((abs(truths - scores) / units)[sample]), np.nan)[rank - 1]
    return np.clip([scores - reach, scores + reach], *_ends_of_the_scale(votes, np.append(truths[sample], scores)))


def _units(doubt: np.ndarray) -> np.ndarray:
    """How large each task's error is against the others'. The votes show only a part, so the usual doubt is added."""
    return 1 + doubt / (np.median(doubt) or 1)


def _deviations(consensus: Consensus, votes: NumericVotes, learnt_from: np.ndarray) -> csr_array:
    """(tasks, the voters with most gold): the votes less the score, scaled to a row's usual length of 1."""
    places, on_gold = np.arange(len(votes.task)), np.isin(votes.task, learnt_from)
    sizes = votes.value - votes.spread(consensus.labels)
    sizes[abs(sizes) > consensus.farthest] = 0
    length = np.sqrt(np.median(votes.sums(sizes**2))) or consensus.typical or 1
    by_task = csr_array((sizes / length, places, votes.first))
    return by_task @ indicators(places, votes.voter, on_gold, MOST_VOTERS, len(places))


def _ends_of_the_scale(votes: NumericVotes, others: np.ndarray) -> tuple[float, float]:
    """Those of the votes, but for any that the `others` pass."""
    low, high = votes.ends
    return low if low <= others.min() else -np.inf, high if high >= others.max() else np.inf


def _correction(
    line: np.ndarray, deviations: np.ndarray, errors: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The posterior means of the coefficients of both, by which `errors` are explained. The line starts with a 1."""
    sizes = line.shape[1], deviations.shape[1]
    if not errors.any():
        return np.zeros(sizes[0]), np.zeros(sizes[1])
    weights = _robust_weights(line, errors, units)
    standard = _standardising(line, weights)
    features = np.c_[line @ standard, deviations]
    gram, moments = features.T * weights @ features, features.T @ (weights * errors)
    means, losses = [], []
    for pair in product(LINE_WIDTHS, VOTER_WIDTHS):
        scaling = np.outer(*[np.repeat(pair, sizes)] * 2)
        covariance = scaling * np.linalg.inv(gram * scaling + np.eye(len(gram)))
        means.append(covariance @ moments)
        leverages = weights * np.sum(features @ covariance * features, axis=1)
        left_out = (errors - features @ means[-1]) / np.maximum(1 - leverages, ROUNDING)
        losses.append(np.sqrt(weights) @ abs(left_out))
    # As likelihoods under Laplace's distribution, whose scale is the mean absolute error.
    likelihoods = (min(losses) / np.array(losses)) ** len(errors) if min(losses) else np.equal(losses, 0)
    prior = np.append(len(means) - 1, np.ones(len(means) - 1))  # no correction is as likely as all the others
    of_line, of_voters = np.split(np.average(means, axis=0, weights=prior * likelihoods), sizes[:1])
    return standard @ of_line, of_voters


def _standardising(line: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The matrix that gives each column but the first a mean of 0, and a variance of 1 unless it is constant."""
    centres = np.average(line, axis=0, weights=weights)
    spreads = np.sqrt(np.average((line - centres) ** 2, axis=0, weights=weights))
    matrix = np.diag(1 / np.where(spreads > ROUNDING * abs(centres), spreads, np.inf))
    matrix[0] = np.append(1, (-centres @ matrix)[1:])
    return matrix


def _robust_weights(line: np.ndarray, errors: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Under which a wild residual counts as a large one, and cannot tilt the line. It starts from no correction."""
    residuals, least = errors, LEAST_SCALE * typical_size(errors / units)
    for _ in range(ROBUST_PASSES):
        sizes = abs(residuals) / units
        bar = WILD * max(np.median(sizes), least)
        roots = bar / np.maximum(sizes, bar) * np.median(units) / units
        features = line @ _standardising(line, roots**2)
        residuals = errors - features @ np.linalg.lstsq(features * roots[:, None], errors * roots)[0]
    return roots**2
