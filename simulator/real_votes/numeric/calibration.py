"""The recommended score once there is gold, and an interval for each task.

A Bayesian linear regression corrects the score without gold: by a straight line in that score, and by a share of each
voter's deviation from it. Its priors are centred on no correction. How wide they should be is not known, so several
widths are averaged by their evidence, and gold that agrees with the votes changes next to nothing.
"""

from itertools import product
from math import ceil

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from analysis.statistics import TAIL
from simulator.real_votes.gold_model import FOLDS, MOST_VOTERS, indicators
from simulator.real_votes.numeric.consensus import Consensus, typical_size
from simulator.real_votes.numeric.votes import NumericVotes

# The prior's standard deviations, in those of the noise.
LINE_WIDTHS, VOTER_WIDTHS = (0, 0.3, 1, 10, 1000), (0, 0.3, 1, 3)
FEWEST_TASKS, MOST_TASKS = 5, 5000  # to learn from; more gold only scores it
FREEDOM, ROBUST_PASSES = 4, 10  # of the noise, which is Student's, so that a wild score or truth cannot tilt the line
NORMAL_MEDIAN = 0.6745  # the median size of a standard normal variable


def calibrated(consensus: Consensus, votes: NumericVotes, truths: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each task's score, from the `truths` of other tasks in `order`, which is a random one."""
    scores, learnt_from = consensus.labels, order[:MOST_TASKS]
    if len(learnt_from) < FEWEST_TASKS:
        return scores
    deviations = _deviations(consensus, votes, learnt_from)
    ends = _ends_of_the_scale(votes)

    def corrected(known: np.ndarray, tasks: np.ndarray | slice) -> np.ndarray:
        shift, slope, shares = _correction(scores[known], deviations[known].toarray(), truths[known] - scores[known])
        low, high = np.where([truths[known].min() < ends[0], truths[known].max() > ends[1]], [-np.inf, np.inf], ends)
        return np.clip(scores[tasks] + (shift + slope * scores[tasks] + deviations[tasks] @ shares), low, high)

    answers, fold = corrected(learnt_from, slice(None)), np.arange(len(learnt_from)) % FOLDS
    for held_out in np.unique(fold):
        answers[learnt_from[fold == held_out]] = corrected(learnt_from[fold != held_out], learnt_from[fold == held_out])
    return answers


def reach(errors: np.ndarray, doubt: np.ndarray, in_sample: np.ndarray) -> np.ndarray:
    """Half the width of each task's 95% conformal interval. NaN where the sample is too small for one.

    `errors` are the sample's, out of fold. They count in units of a task's doubt plus the usual doubt, as the votes
    show only a part of the error.
    """
    units = doubt + (np.median(doubt) or 1)
    rank = ceil(round((len(errors) + 1) * (1 - 2 * TAIL), 9))
    return units * np.append(np.sort(abs(errors) / units[in_sample]), np.nan)[rank - 1]


def _deviations(consensus: Consensus, votes: NumericVotes, learnt_from: np.ndarray) -> csr_array:
    """(tasks, the voters with most gold): the tame votes less the score, scaled to a row's usual length of 1."""
    places, on_gold = np.arange(len(votes.task)), np.isin(votes.task, learnt_from)
    sizes = consensus.tame * (votes.value - votes.spread(consensus.labels))
    length = np.sqrt(np.median(votes.sums(sizes**2))) or consensus.typical or 1
    by_task = csr_array((sizes / length, places, votes.first))
    return by_task @ indicators(places, votes.voter, on_gold, MOST_VOTERS, len(places))


def _ends_of_the_scale(votes: NumericVotes) -> list[float]:
    """The lowest and the highest vote, each only if several tasks got it. Measurements have no such ends."""
    ends = {-np.inf: votes.value.min(), np.inf: votes.value.max()}
    return [end if np.ptp(votes.task[votes.value == end]) else endless for endless, end in ends.items()]


def _correction(scores: np.ndarray, deviations: np.ndarray, errors: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The posterior means of the shift, the slope and each voter's share, by which `errors` are explained."""
    weights, voters = _robust_weights(scores, errors), deviations.shape[1]
    centre = np.average(scores, weights=weights)
    unit = np.sqrt(np.average((scores - centre) ** 2, weights=weights)) or np.inf
    features = np.c_[np.ones(len(scores)), (scores - centre) / unit, deviations]
    gram, moments, total = features.T * weights @ features, features.T @ (weights * errors), weights @ errors**2
    if total == 0:
        return 0, 0, np.zeros(voters)
    means, evidence = [], []
    for line, voter in product(LINE_WIDTHS, VOTER_WIDTHS):
        widths = np.repeat([line, voter], [2, voters])
        precision = gram * np.outer(widths, widths) + np.eye(len(widths))
        solution = np.linalg.solve(precision, widths * moments)
        means.append(widths * solution)
        unexplained = weights @ (errors - features @ means[-1]) ** 2 + solution @ solution
        evidence.append(-(len(errors) * np.log(unexplained) + np.linalg.slogdet(precision)[1]) / 2)
    mean = softmax(evidence) @ np.array(means)
    return mean[0] - mean[1] * centre / unit, mean[1] / unit, mean[2:]


def _robust_weights(scores: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Those of Student's regression on a line, by reweighted least squares from no correction at all."""
    line, residuals = np.c_[np.ones(len(scores)), scores - np.median(scores)], errors
    for _ in range(ROBUST_PASSES):
        scale = (np.median(abs(residuals)) or typical_size(residuals) or 1) / NORMAL_MEDIAN
        roots = np.sqrt(FREEDOM + 1) / np.hypot(np.sqrt(FREEDOM), residuals / scale)
        lengths = np.linalg.norm(line * roots[:, None], axis=0)
        scaled = line / np.where(lengths > 0, lengths, 1)
        residuals = errors - scaled @ np.linalg.lstsq(scaled * roots[:, None], errors * roots)[0]
    return roots**2
