"""How voters turn a truth into a number: vote = bias + slope × truth + noise.

The noise's variance is the voter's times the task's. The slope matters because a judge who keeps to the middle of the
scale shrinks its noise too, and would pass for the most precise. Everything is shrunk by empirical Bayes, so short
records change little. Numbers are in typical deviations of a vote.
"""

from typing import NamedTuple

import numpy as np

from simulator import kernels
from simulator.real_votes.numeric.votes import NumericVotes
from simulator.real_votes.numeric.witnesses import LEAST_SLOPE, START_VOTES
from simulator.rules.tables.copies import TINY

WILD = 4  # typical deviations; a vote's say fades from there to none at twice as many
PASSES = 8


class VoterModel(NamedTuple):
    """
    Attributes:
        slope: For each voter, against the usual one's.
        say: For each vote, its share in the mean of its task.
        gaps: For each task, that mean less its level.
        residuals: For each vote, how far it lies from that mean, once it is on the scale of the usual voter.
    """

    slope: np.ndarray
    say: np.ndarray
    gaps: np.ndarray
    residuals: np.ndarray


def fit_voters(votes: NumericVotes, levels: np.ndarray, deviations: np.ndarray, tame: np.ndarray) -> VoterModel:
    """From each vote's deviation from the rough level of its task. A vote counts as far as it is `tame`."""
    precision, slope, records = np.ones(votes.voters), np.ones(votes.voters), votes.by_voter(tame) + TINY

    def averaged(equated: np.ndarray) -> VoterModel:
        weights = precision[votes.voter] * tame
        say = weights / votes.spread(votes.sums(weights))
        gaps = votes.sums(say * equated)
        return VoterModel(slope, say, gaps, equated - votes.spread(gaps))

    model = averaged(deviations)
    for _ in range(PASSES if deviations.any() else 0):
        # A residual has as much freedom as its vote lacks of the say in its task.
        squares, freedom = model.residuals**2, tame * (1 - model.say)
        scatter, of_task = votes.sums(precision[votes.voter] * tame * squares), votes.sums(freedom)
        usual = max(scatter.sum() / (of_task.sum() + TINY), TINY)
        weights = tame / votes.spread((scatter + START_VOTES * usual) / (of_task + START_VOTES))
        variances = _shrunk_variances(slope**2 * votes.by_voter(weights * squares), votes.by_voter(freedom) + TINY)
        precision = slope**2 / variances

        means, total, free = votes.spread(model.gaps), votes.by_voter(weights) + TINY**9, weights * (1 - model.say)
        misses, truths = deviations - means, levels + means
        above = truths - (votes.by_voter(weights * truths) / total)[votes.voter]
        tilt = votes.by_voter(weights * above * misses) / (votes.by_voter(weights * above**2) + TINY)
        slope = np.maximum(1 + _shrunk(tilt, votes.by_voter(free * above**2) / variances), LEAST_SLOPE)
        slope /= np.average(slope, weights=records * np.sqrt(precision))  # voters who guess should not set the scale
        tilts = slope[votes.voter] - 1
        bias = votes.by_voter(weights * (misses - tilts * truths)) / total
        bias = _centred(_shrunk(bias, votes.by_voter(free) / variances), records)
        model = averaged((deviations - bias[votes.voter] - tilts * levels) / (1 + tilts))
    return model


def plain_variances(votes: NumericVotes, residuals: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Of the residuals of each voter's `counted` votes. NaN without two on shared tasks."""
    counted = counted & votes.spread(votes.per_task > 1)
    residuals, counts = residuals * counted, votes.by_voter(counted)
    centred = (residuals - (votes.by_voter(residuals) / np.maximum(counts, 1))[votes.voter]) * counted
    return votes.by_voter(centred**2) / np.where(counts > 1, counts - 1, np.nan)


def own_variances(votes: NumericVotes, model: VoterModel, counted: np.ndarray) -> np.ndarray:
    """A vote draws its task's mean towards itself, and the others' noise moves that too. Both are allowed for."""
    seen, say = plain_variances(votes, model.residuals, counted), model.say
    variances, counts = np.nan_to_num(seen), np.maximum(votes.by_voter(counted & votes.spread(votes.per_task > 1)), 1)
    for _ in range(PASSES):
        own = variances[votes.voter]
        expected = votes.by_voter((own * (1 - 2 * say) + votes.spread(votes.sums(own * say**2))) * counted) / counts
        variances = variances * np.divide(
            seen, expected, out=np.ones(votes.voters), where=np.minimum(seen, expected) > 0
        )
    # Two voters show only the sum of their variances.
    return np.where(np.isnan(seen) | (np.count_nonzero(votes.per_voter) == 2), np.nan, variances * model.slope**2)


def fading(deviations: np.ndarray) -> np.ndarray:
    """How tame they are, from 1 to 0."""
    return np.clip(2 - abs(deviations) / WILD, 0, 1)


def group_medians(group: np.ndarray, first: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    order = np.lexsort((values, group))
    return kernels.sparse_votes.weighted_medians(first, values[order], weights[order])


def _shrunk(seen: np.ndarray, information: np.ndarray) -> np.ndarray:
    """Towards 0, as far as chance explains how they differ. `information` is the inverse of each one's variance."""
    between = max(information @ seen**2 - np.count_nonzero(information), 0) / (information.sum() + TINY**9)
    return seen * between * information / (1 + between * information)


def _shrunk_variances(squares: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """As ratios to the mean. Records are believed as far as they differ by more than χ² variables would."""
    ratios = (squares + TINY * freedom) / freedom / (squares.sum() / freedom.sum() + TINY)
    between = max(np.average((ratios - 1) ** 2 - 2 / freedom, weights=freedom), TINY)
    start = START_VOTES + 2 / between
    return (freedom * ratios + start) / (freedom + start)


def _centred(bias: np.ndarray, records: np.ndarray) -> np.ndarray:
    """Votes show only differences of bias. The usual voter is taken to have none, so that wild ones move nothing."""
    one_group, ends = np.zeros(len(bias), int), np.array([0, len(bias)])
    gaps = bias - group_medians(one_group, ends, bias, records)
    scale = max(group_medians(one_group, ends, abs(gaps), records)[0], 1 / 2)
    return bias - np.average(bias, weights=records * fading(gaps / scale))
