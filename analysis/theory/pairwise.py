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
    """`logs` is (3, R): ln P(losing to one rival of each kind), if ties are random, all lost or all won."""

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

    @property
    def are_seldom_lost(self) -> bool:
        """With random ties: each less than half the time, and all together at most once."""
        return bool(self.log_union[0] <= 0 and self.log_worst[0] < math.log(0.5))


def pairwise_cost(vote: ClassVote) -> float:
    """In steps, as a vote's budget is: two tails for each kind of rival, each with some overhead."""
    return 2 * WALK_COST * (vote.groups + 2) * len(vote.repeats)


def pairwise(vote: ClassVote) -> Pairwise | None:
    """A rival's lead over the truth is a walk, in which each vote steps up, down or not at all.

    None if probabilities below about 1e-12 leave too few digits.
    """
    truth = np.broadcast_to(vote.truth[:, None], vote.rivals.shape)
    walks = Walks(vote.counts, np.array([vote.rivals, vote.bystanders, truth]))
    level_or_ahead, ahead = walks.log_tail(0), walks.log_tail(1)
    if np.isnan(level_or_ahead + ahead).any():
        return None
    half_of_ties = np.logaddexp(level_or_ahead, ahead) - np.log(2)
    return Pairwise(walks, np.array([half_of_ties, level_or_ahead, ahead]), vote.repeats)


def draw_cost(vote: ClassVote) -> float:
    return DRAW_COST * (vote.groups + 1) * vote.classes


def usual_draws(affordable: float) -> int:
    """An eighth of the draws that the budget allows, within the fewest and the most."""
    return int(np.clip(affordable / 8, FEWEST_DRAWS, MOST_DRAWS))


def sampled_errors(vote: ClassVote, pairs: Pairwise | None, rng: np.random.Generator) -> list[Answer]:
    """The estimate under each tie rule. Without pairwise comparisons, tallies are drawn untilted."""
    draws = usual_draws(vote.budget / draw_cost(vote))
    if pairs and pairs.are_seldom_lost:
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
    """error = P(the hardest pair is lost) + P(it is not) × P(another is, given that). Only the last is sampled."""
    leads = _draw(vote, vote.table, draws, rng)
    losses, in_pair, known = _losses(leads)[0], np.zeros((3, draws)), np.zeros(3)
    if pairs:
        kind = int(pairs.logs[0].argmax())
        first_of_its_kind = vote.repeats[:kind].sum()
        in_pair = _losses(leads[:, [first_of_its_kind]])[0]
        known = np.exp(pairs.logs[:, kind])
    for loss, pair, floor in zip(losses, in_pair, known, strict=True):
        # A tally remains as far as the pair has not lost it, which is by half in a random tie.
        share = weighted_mean(1 - pair, (loss - pair) / np.where(pair < 1, 1 - pair, 1))
        yield estimate(log_of(floor + (1 - floor) * share), "estimated by sampling")


def _draw(vote: ClassVote, rows: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """(draws, K - 1) lead of each rival over the truth. `rows` is laid out as `vote.table` is, truth first."""
    rows = rows / rows.sum(axis=1, keepdims=True)
    chunk = max(1, ENTRIES_AT_ONCE // rows.size)
    sizes = [(min(chunk, draws - at), vote.groups) for at in range(0, draws, chunk)]
    tallies = np.vstack([rng.multinomial(vote.counts, rows, size).sum(axis=1) for size in sizes])
    return tallies[:, 1 : vote.classes] - tallies[:, :1]


def _losses(leads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability of losing the whole vote, and the sum of those of losing to each rival.

    Both are (3, draws), for ties that are random, all lost and all won.
    """
    ahead, level = (leads > 0).sum(axis=1), (leads == 0).sum(axis=1)
    return losing_probability(ahead > 0, level), np.array([ahead + level / 2, ahead + level, ahead])


def _tilted_draws(
    vote: ClassVote, pairs: Pairwise, draws: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(3, draws) importance weights with mean 1, and ratios of the loss to the sum over the pairs.

    Each draw picks a rival to favour, about as often as it wins, averaged over the tie rules so that one sample serves
    all three. Its weight is P(tally) / P(tally | tilt) × P(losing to that rival | tally) / (P(pick) × the pairs' sum).
    """
    unions = np.where(vote.possible, pairs.log_union, 0)[:, None]
    mixture = (np.exp(pairs.logs - unions) * vote.repeats).sum(axis=0)
    mixture /= mixture.sum()
    weights, ratios = [], []
    for kind, leads, favoured, log_weight in _draws_by_rival(vote, pairs, rng.multinomial(draws, mixture), rng):
        log_weight = log_weight + math.log(vote.repeats[kind] / mixture[kind]) - unions
        weights.append(np.exp(log_weight + log_of(losing_probability(favoured > 0, (favoured == 0).astype(int)))))
        loss, summed = _losses(leads)
        ratios.append(loss / np.where(summed > 0, summed, 1))
    return np.hstack(weights), np.hstack(ratios)


def _draws_by_rival(
    vote: ClassVote, pairs: Pairwise, picks: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """For each kind drawn: the leads of all rivals, the lead of the favoured one, the log likelihood ratio."""
    just_ahead = np.minimum(pairs.walks.highest, 1)  # or as near as the rival can come
    tilts = pairs.walks.saddle(just_ahead)
    probabilities, log_moments = pairs.walks.tilted(tilts)
    last_of_kind = np.cumsum(vote.repeats)  # that rival's column in `vote.table`
    for kind in np.flatnonzero(picks).tolist():
        for_rival, for_neither, for_truth = probabilities[..., kind]
        column, bystanders = last_of_kind[kind], vote.bystanders[:, kind, None]
        rows = vote.table.copy()
        rows[:, [0, column]] = 0
        rows = rows / np.where(bystanders > 0, bystanders, 1) * for_neither[:, None]  # the others keep their ratios
        rows[:, 0], rows[:, column] = for_truth, for_rival
        leads = _draw(vote, rows, picks[kind], rng)
        favoured = leads[:, column - 1]
        yield kind, leads, favoured, log_moments[kind] - tilts[kind] * favoured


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
