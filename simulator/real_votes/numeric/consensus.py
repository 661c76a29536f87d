"""The recommended score from the votes alone: between a weighted median and a weighted mean of the tame votes.

1. Copies vote as one, and voters who ignore the task are left out.
2. The median has truth discovery's weights. A vote that lies several typical deviations from it is wild.
3. The mean takes out each voter's bias and slope, and weighs it by its precision.
4. The mean is the more precise where errors are light-tailed. The median gets the more of a say, the more votes are
   wild or agree exactly.
"""

from dataclasses import dataclass

import numpy as np

from analysis.fusion.agreement import plain_alpha
from simulator.real_votes.numeric import voter_model
from simulator.real_votes.numeric.voter_model import WILD, fading
from simulator.real_votes.numeric.votes import NO_TIES, NumericVotes
from simulator.real_votes.numeric.witnesses import witnesses
from simulator.rules.reweighting import TruthDiscovery
from simulator.rules.tables.copies import TINY
from simulator.votes import NONE, Decisions

FENCE = 3  # widths of the table's usual range, beyond it
LEAST_OF_THE_MEDIAN = 0.1
MANY_WILD, MUCH_AGREEMENT = 0.1, 0.25  # a share of the votes, and a nominal alpha: either leaves only the median
MEDIAN_PASSES = 10
HUGE = 1e50  # keeps squares finite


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
        slope: For each voter, how far its votes rise with the truth, against the usual voter's. NaN if it is left out.
        name: For each voter, the first of its copies, or itself, or -1 if its votes ignore the task.
    """

    doubt: np.ndarray
    typical: float
    is_wild: np.ndarray
    is_stray: np.ndarray
    name: np.ndarray
    farthest: float
    spread: np.ndarray
    slope: np.ndarray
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
    deviations = np.clip(deviations / (typical or 1), -HUGE, HUGE)

    own_scales = np.maximum(voter_model.group_medians(votes.task, votes.first, abs(deviations), weights), 1)
    tame, fence = fading(deviations / votes.spread(own_scales)), (1 / 2 + FENCE) * (high - low)
    levels = np.clip(medians - (low + high) / 2, -fence, fence) / (typical or np.inf)
    model = voter_model.fit_voters(votes, votes.spread(np.clip(levels, -HUGE, HUGE)), deviations, tame)
    # A far vote that its voter's bias and slope explain is no sign of heavy tails.
    explained = np.maximum(tame, fading(model.residuals / votes.spread(own_scales)))
    gaps, median_share = typical * model.gaps, _median_share(votes, explained, typical) if typical else 1.0
    scores = np.clip(medians + (1 - median_share) * gaps, votes.value.min(), votes.value.max())

    farthest = max(high - low, 2 * WILD * typical)
    distances = np.minimum(abs(votes.value - votes.spread(scores)), farthest)
    beyond = abs(scores - np.clip(scores, low, high))
    is_stray = (votes.per_task == 1) & (beyond > FENCE * (high - low)) & (high > low)
    bar = 2 * WILD * own_scales * (typical or np.inf)
    is_wild = abs(all_votes.value - all_votes.spread(medians)) >= all_votes.spread(bar)
    # Those who were left out had no say, so their plain scatter is their spread.
    misses = all_votes.value - all_votes.spread(medians + gaps)
    scatter = voter_model.plain_variances(all_votes, misses, all_votes.is_usual(is_wild))
    variances = typical**2 * voter_model.own_variances(votes, model, votes.is_usual(tame == 0))
    return Consensus(
        scores,
        NO_TIES,
        voter_model.PASSES,
        doubt=(votes.sums(distances) + typical) / votes.per_task**1.5 + beyond * is_stray,
        typical=typical,
        is_wild=is_wild,
        is_stray=is_stray,
        name=name,
        farthest=farthest,
        spread=np.sqrt(np.where(name == NONE, scatter, variances[name])),
        slope=np.where(name == NONE, np.nan, model.slope[name]),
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
