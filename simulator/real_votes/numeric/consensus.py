"""The recommended score from the votes alone: between a weighted median and a weighted mean of the tame votes.

1. Copies vote as one, and voters who ignore the task are left out.
2. The median has truth discovery's weights. A vote that lies several typical deviations from it is wild.
3. The mean is that of the model vote = truth + the voter's bias + noise, whose variance is the voter's times the
   task's. Biases and variances are shrunk by empirical Bayes, so short records change little.
4. The mean is the more precise where errors are light-tailed. The median gets the more of a say, the more votes are
   wild or agree exactly.
"""

from dataclasses import dataclass

import numpy as np

from analysis.fusion.agreement import plain_alpha
from simulator import kernels
from simulator.real_votes.numeric.votes import NO_TIES, NumericVotes
from simulator.real_votes.numeric.witnesses import witnesses
from simulator.rules.reweighting import TruthDiscovery
from simulator.votes import NONE, Decisions

WILD = 4  # typical deviations; a vote's say fades from there to none at twice as many
FENCE = 3  # widths of the table's usual range, beyond it
LEAST_OF_THE_MEDIAN = 0.1
MANY_WILD, MUCH_AGREEMENT = 0.1, 0.25  # a share of the votes, and a nominal alpha: either leaves only the median
START_VOTES = 2  # made-up ones of the usual variance, for each task and voter
PASSES, MEDIAN_PASSES = 8, 10
TINY = 1e-9


@dataclass(frozen=True, kw_only=True)
class Consensus(Decisions):
    """Its `labels` are numbers.

    Attributes:
        doubt: For each task, about how far off its score would be if the voters erred independently.
        typical: The typical deviation of a vote, or 0 if all agree.
        farthest: The largest deviation that may mean anything.
        is_wild: For each vote, whether it has no say, as it lies too far from the others.
        is_stray: For each task, whether it rests on one vote, which lies far outside the table's usual range.
        gaps: For each task, the mean less the median.
        spread: For each voter, the standard deviation of its noise. NaN if the votes cannot show it.
        name: For each voter, the first of its copies, or itself, or -1 if its votes ignore the task.
    """

    doubt: np.ndarray
    typical: float
    is_wild: np.ndarray
    is_stray: np.ndarray
    name: np.ndarray
    farthest: float
    spread: np.ndarray
    gaps: np.ndarray
    median_share: float


def recommend(all_votes: NumericVotes) -> Consensus:
    votes, name = witnesses(all_votes)
    settings = TruthDiscovery.Settings(kind="truth-discovery", iterations=MEDIAN_PASSES)
    by_voter = TruthDiscovery.fit(votes, settings).weights
    assert by_voter is not None
    low, high = _usual_range(votes)
    weights = (by_voter[votes.voter] + TINY) * np.where(_outliers(votes, low, high), TINY**2, 1)
    medians = votes.medians(weights)
    deviations = votes.value - votes.spread(medians)
    typical = typical_size(deviations)
    deviations /= typical or 1

    own_scales = np.maximum(_medians(votes.task, votes.first, abs(deviations), weights), 1)
    tame = _fading(deviations / votes.spread(own_scales))
    precision, bias = _fit_voters(votes, deviations * (tame > 0), tame) if typical else (by_voter * 0 + 1, by_voter * 0)
    say = _shares(votes, precision[votes.voter] * tame)
    gaps = typical * votes.sums(say * (deviations - bias[votes.voter]))
    median_share = _median_share(votes, tame, typical) if typical else 1.0
    scores = np.clip(medians + (1 - median_share) * gaps, votes.value.min(), votes.value.max())

    farthest = max(high - low, 2 * WILD * typical)
    distances = np.minimum(abs(votes.value - votes.spread(scores)), farthest)
    beyond = abs(scores - np.clip(scores, low, high))
    is_stray = (votes.per_task == 1) & (beyond > FENCE * (high - low)) & (high > low)
    bar = 2 * WILD * own_scales * (typical or np.inf)
    is_wild = abs(all_votes.value - all_votes.spread(medians)) >= all_votes.spread(bar)
    # Those who were left out had no say, so their plain scatter is their spread.
    scatter = _variances(all_votes, medians + gaps, all_votes.is_usual(is_wild))
    variances = _own_variances(votes, medians + gaps, say, votes.is_usual(tame == 0))
    return Consensus(
        scores,
        NO_TIES,
        PASSES,
        doubt=(votes.sums(distances) + typical) / votes.per_task**1.5 + beyond * is_stray,
        typical=typical,
        is_wild=is_wild,
        is_stray=is_stray,
        name=name,
        farthest=farthest,
        spread=np.sqrt(np.where(name == NONE, scatter, variances[name])),
        gaps=gaps,
        median_share=median_share,
    )


def typical_size(deviations: np.ndarray) -> float:
    """About their median size if they are normal. Neither exact agreement nor wild values, up to 3 in 4, move it."""
    sizes = abs(deviations[deviations != 0])
    return 2 * float(np.quantile(sizes, 0.25)) if sizes.size else 0.0


def _median_share(votes: NumericVotes, tame: np.ndarray, typical: float) -> float:
    judged = votes.spread(votes.per_task > 2)  # of two votes, neither can be called wild
    wild = (1 - tame) @ judged / max(judged.sum(), 1)
    # Where votes often agree by chance the scale is coarse, and rounding makes them agree further.
    by_chance = np.sum((np.bincount(votes.label) / len(votes.label)) ** 2)
    agreement = max(plain_alpha(votes.task, votes.label), 0) / (MUCH_AGREEMENT + by_chance)
    return float(min(LEAST_OF_THE_MEDIAN + wild / MANY_WILD + agreement**2, 1))


def _usual_range(votes: NumericVotes) -> tuple[float, float]:
    """Of nine tasks in ten. Each end goes by the middle vote that is further from it, which is hardly ever wild."""
    lower, upper = (votes.value[votes.first[:-1] + (votes.per_task - less) // 2] for less in (1, 0))
    low, high = sorted([np.quantile(upper, 0.05), np.quantile(lower, 0.95)])
    return low, high


def _outliers(votes: NumericVotes, low: float, high: float) -> np.ndarray:
    """Votes far beyond the range, unless most of their task's are. This decides between two votes."""
    margin = FENCE * (high - low)
    below, above = (
        is_out & votes.spread(votes.sums(is_out * 2) <= votes.per_task)
        for is_out in (votes.value < low - margin, votes.value > high + margin)
    )
    return (below | above) & (margin > 0)


def _fit_voters(votes: NumericVotes, deviations: np.ndarray, tame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each voter's precision and bias. A residual has as much freedom as its vote lacks of the say in its task."""
    precision, bias, records = np.ones(votes.voters), np.zeros(votes.voters), votes.by_voter(tame) + TINY
    for _ in range(PASSES):
        weights, debiased = precision[votes.voter] * tame, deviations - bias[votes.voter]
        say = _shares(votes, weights)
        means = votes.spread(votes.sums(say * debiased))
        squares, freedom = (debiased - means) ** 2, tame * (1 - say)
        scatter, of_task = votes.sums(weights * squares), votes.sums(freedom)
        usual = max(scatter.sum() / (of_task.sum() + TINY), TINY)
        per_variance = tame / votes.spread((scatter + START_VOTES * usual) / (of_task + START_VOTES))

        precision = 1 / _shrunk_variances(votes.by_voter(per_variance * squares), votes.by_voter(freedom) + TINY)
        seen = votes.by_voter(per_variance * (deviations - means)) / (votes.by_voter(per_variance) + TINY**9)
        information = precision * votes.by_voter(per_variance * (1 - say))
        between = max(information @ seen**2 - np.count_nonzero(information), 0) / (information.sum() + TINY**9)
        bias = _centred(seen * between * information / (1 + between * information), records)
    return precision, bias


def _variances(votes: NumericVotes, means: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Of each voter's `counted` votes around their tasks' means. NaN without two on shared tasks."""
    counted = counted & votes.spread(votes.per_task > 1)
    residuals, counts = (votes.value - votes.spread(means)) * counted, votes.by_voter(counted)
    centred = (residuals - (votes.by_voter(residuals) / np.maximum(counts, 1))[votes.voter]) * counted
    return votes.by_voter(centred**2) / np.where(counts > 1, counts - 1, np.nan)


def _own_variances(votes: NumericVotes, means: np.ndarray, say: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """A vote draws its task's mean towards itself, and the others' noise moves that too. Both are allowed for."""
    seen = _variances(votes, means, counted)
    variances, counts = np.nan_to_num(seen), np.maximum(votes.by_voter(counted & votes.spread(votes.per_task > 1)), 1)
    for _ in range(PASSES):
        own = variances[votes.voter]
        expected = votes.by_voter((own * (1 - 2 * say) + votes.spread(votes.sums(own * say**2))) * counted) / counts
        variances = variances * np.divide(
            seen, expected, out=np.ones(votes.voters), where=np.minimum(seen, expected) > 0
        )
    # Two voters show only the sum of their variances.
    return np.where(np.isnan(seen) | (np.count_nonzero(votes.per_voter) == 2), np.nan, variances)


def _shrunk_variances(squares: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """As ratios to the mean. Records are believed as far as they differ by more than χ² variables would."""
    ratios = (squares + TINY * freedom) / freedom / (squares.sum() / freedom.sum() + TINY)
    between = max(np.average((ratios - 1) ** 2 - 2 / freedom, weights=freedom), TINY)
    start = START_VOTES + 2 / between
    return (freedom * ratios + start) / (freedom + start)


def _centred(bias: np.ndarray, records: np.ndarray) -> np.ndarray:
    """Votes show only differences of bias. The usual voter is taken to have none, so that wild ones move nothing."""
    one_group, ends = np.zeros(len(bias), int), np.array([0, len(bias)])
    gaps = bias - _medians(one_group, ends, bias, records)
    scale = max(_medians(one_group, ends, abs(gaps), records)[0], 1 / 2)
    return bias - np.average(bias, weights=records * _fading(gaps / scale))


def _fading(deviations: np.ndarray) -> np.ndarray:
    return np.clip(2 - abs(deviations) / WILD, 0, 1)


def _shares(votes: NumericVotes, weights: np.ndarray) -> np.ndarray:
    return weights / votes.spread(votes.sums(weights))


def _medians(group: np.ndarray, first: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    order = np.lexsort((values, group))
    return kernels.sparse_votes.weighted_medians(first, values[order], weights[order])
