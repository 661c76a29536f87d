"""The truth against one rival at a time, and from that an estimate of the whole error with a 95% interval.

Pairwise comparisons are exact at any size, and bracket the error. Their sum only counts twice the tallies that are
lost to several rivals, so only the ratio of the error to that sum is estimated. It is never small, however rare
errors are. Tallies come from a mixture of tilts, each of which brings one rival level with the truth.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .answer import Answer, log_of, log_sum
from .class_vote import ClassVote, losing_probability
from .tails import WALK_COST, Walks

FEWEST_DRAWS, MOST_DRAWS = 2000, 40_000  # the fewest give intervals that still cover, and the most about ±1%
DRAW_COST = 70  # steps for one group's count of one class
ENTRIES_AT_ONCE = 2**20
Z_95 = 1.959963984540054
UNSEEN_DRAWS = 2.5  # added to the variance, so that no overlap seen in n draws still allows 3/n
CANNOT_LOSE = Answer.from_value(0, "exact: the truth cannot lose")


@dataclass(frozen=True, eq=False)
class Pairwise:
    """`logs` is (3, R): ln of the probability of losing to one rival of each kind, under each tie rule."""

    walks: Walks
    logs: np.ndarray
    repeats: np.ndarray

    @property
    def log_worst(self) -> np.ndarray:
        """(3,) the hardest comparison, a lower bound on the error."""
        return self.logs.max(axis=1)

    @property
    def log_union(self) -> np.ndarray:
        """(3,) the sum over all comparisons, an upper bound on the error."""
        return np.array([log_sum(row, self.repeats) for row in self.logs])


def pairwise_cost(vote: ClassVote) -> float:
    return 2 * WALK_COST * (vote.groups + 2) * len(vote.repeats)


def pairwise(vote: ClassVote) -> Pairwise | None:
    """None if probabilities below about 1e-12 leave too few digits."""
    truth = np.broadcast_to(vote.truth[:, None], vote.rivals.shape)
    walks = Walks(vote.counts, np.array([vote.rivals, vote.bystanders, truth]))
    level, ahead = walks.log_tail(0), walks.log_tail(1)
    if np.isnan(level + ahead).any():
        return None
    return Pairwise(walks, np.array([np.logaddexp(level, ahead) - np.log(2), level, ahead]), vote.repeats)


def draw_cost(vote: ClassVote) -> float:
    return DRAW_COST * (vote.groups + 1) * vote.classes


def usual_draws(affordable: float) -> int:
    """An eighth of what the budget allows, so that the whole is spent only to reach the fewest."""
    return int(np.clip(affordable / 8, FEWEST_DRAWS, MOST_DRAWS))


def sampled_errors(vote: ClassVote, pairs: Pairwise | None, rng: np.random.Generator) -> list[Answer]:
    """The estimate under each tie rule. Without pairwise comparisons, tallies are drawn untilted."""
    draws = usual_draws(vote.budget / draw_cost(vote))
    if pairs and pairs.log_union[0] <= 0 and pairs.log_worst[0] < math.log(0.5):
        answers = _rare_errors(vote, pairs, draws, rng)
    else:
        answers = _common_errors(vote, pairs, draws, rng)
    return [answer if possible else CANNOT_LOSE for answer, possible in zip(answers, vote.possible, strict=True)]


def _rare_errors(vote: ClassVote, pairs: Pairwise, draws: int, rng: np.random.Generator) -> Iterator[Answer]:
    """The sum over the pairs, which is known, times the estimated share of it that is not counted twice."""
    weights, ratios = _tilted_draws(vote, pairs, draws, rng)
    for rule, (floor, union) in enumerate(zip(pairs.log_worst, pairs.log_union, strict=True)):
        logs = np.clip(union + log_of(weighted_mean(weights[rule], ratios[rule])), floor, min(union, 0))
        yield estimate(logs, "estimated by importance sampling")


def _common_errors(vote: ClassVote, pairs: Pairwise | None, draws: int, rng: np.random.Generator) -> Iterator[Answer]:
    """The hardest comparison, which is known, plus the share of the remaining tallies that is lost as well."""
    leads = _draw(vote, vote.table, draws, rng)
    losses, in_pair, known = _losses(leads)[0], np.zeros((3, draws)), np.zeros(3)
    if pairs:
        kind = int(pairs.logs[0].argmax())
        in_pair = _losses(leads[:, vote.repeats[:kind].sum(), None])[0]
        known = np.exp(pairs.logs[:, kind])
    for loss, pair, floor in zip(losses, in_pair, known, strict=True):
        share = weighted_mean(1 - pair, (loss - pair) / np.where(pair < 1, 1 - pair, 1))
        yield estimate(log_of(floor + (1 - floor) * share), "estimated by sampling")


def _draw(vote: ClassVote, rows: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """(draws, K - 1) lead of each rival over the truth."""
    rows = rows / rows.sum(axis=1, keepdims=True)
    chunk = max(1, ENTRIES_AT_ONCE // rows.size)
    sizes = [(min(chunk, draws - at), vote.groups) for at in range(0, draws, chunk)]
    tallies = np.vstack([rng.multinomial(vote.counts, rows, size).sum(axis=1) for size in sizes])
    return tallies[:, 1 : vote.classes] - tallies[:, :1]


def _losses(leads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(3, n) loss in the whole vote, and (3, n) losses summed over the pairs."""
    ahead, level = (leads > 0).sum(axis=1), (leads == 0).sum(axis=1)
    return losing_probability(ahead > 0, level), np.array([ahead + level / 2, ahead + level, ahead])


def _tilted_draws(
    vote: ClassVote, pairs: Pairwise, draws: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(3, n) importance weights with mean 1, and (3, n) ratios of the loss to the sum over the pairs."""
    unions = np.where(vote.possible, pairs.log_union, 0)[:, None]
    mixture = (np.exp(pairs.logs - unions) * vote.repeats).sum(axis=0)
    mixture /= mixture.sum()
    weights, ratios = [], []
    for kind, leads, lead, log_weight in _tilts(vote, pairs, rng.multinomial(draws, mixture), rng):
        log_weight = log_weight + math.log(vote.repeats[kind] / mixture[kind]) - unions
        weights.append(np.exp(log_weight + log_of(losing_probability(lead > 0, (lead == 0).astype(int)))))
        loss, summed = _losses(leads)
        ratios.append(loss / np.where(summed > 0, summed, 1))
    return np.hstack(weights), np.hstack(ratios)


def _tilts(
    vote: ClassVote, pairs: Pairwise, draws: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """For each kind drawn: the leads of all rivals, the lead of the favoured one, the log likelihood ratio."""
    tilts = pairs.walks.saddle(np.minimum(pairs.walks.highest, 1))
    probabilities, heights = pairs.walks.tilted(tilts)
    columns, plain = np.cumsum(vote.repeats), vote.table
    for kind in np.flatnonzero(draws).tolist():
        up, stay, down = probabilities[..., kind]
        others = vote.bystanders[:, kind, None]
        rows = plain.copy()
        rows[:, [0, columns[kind]]] = 0
        rows = rows / np.where(others > 0, others, 1) * stay[:, None]
        rows[:, 0], rows[:, columns[kind]] = down, up
        leads = _draw(vote, rows, draws[kind], rng)
        lead = leads[:, columns[kind] - 1]
        yield kind, leads, lead, heights[kind] - tilts[kind] * lead


def weighted_mean(weights: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """The mean of ratios between 0 and 1, then the low and high end of its delta-method interval."""
    total = weights.sum()
    if total == 0:
        return np.array([0.0, 0.0, 1.0])
    mean = (weights * ratios).sum() / total
    variance = ((weights * (ratios - mean)) ** 2).sum() + UNSEEN_DRAWS * weights.max() ** 2
    return np.clip(mean + Z_95 * math.sqrt(variance) / total * np.array([0, -1, 1]), 0, 1)


def estimate(logs: np.ndarray, method: str) -> Answer:
    """From the logarithms of a value and of the ends of its interval."""
    if logs[0] == -math.inf:
        return Answer("too rare to estimate: no error was seen in the draws that this panel allows")
    return Answer.from_logs(logs, method)
