"""The error of a vote with fixed weights, given one true class, among all voters or a committee drawn by lot.

Scores are in the order of `ClassVote.table`: the truth, then the rivals kind by kind.
"""

import math
from collections.abc import Iterator

import numpy as np
import scipy
from scipy.special import expit

from analysis.population import merge_equal

from .answer import SMALLEST_SAFE, Answer, log_of, log_sum
from .class_vote import TIE_TOLERANCE, ClassVote, losing_probability
from .exact import exact_answers, log_choose
from .pairwise import CANNOT_LOSE, FEWEST_DRAWS, draw_cost, estimate, usual_draws, weighted_mean

MERGE_COST, STEP_COST = 80, 2e5  # steps to merge one score, and for any merge at all
TILT_COST, COMMITTEE_TILT_COST = 2e3, 2e4  # steps to find a tilt, for each row; SciPy's calls cost as 100 rows
SURELY = 50  # e-folds that stand for certainty, at the ends of a search for a root
TOO_COSTLY = Answer("too costly: too many unlike voters, weights and classes to enumerate or to sample")


def weighted_errors(vote: ClassVote, weights: np.ndarray, committee: int | None = None) -> list[Answer]:
    """The error under each tie rule, where `weights` (G,) are not 0."""
    may_be_empty = vote.counts @ (vote.absences > 0) >= (committee or vote.voters)
    possible = vote.can_lose(weights, committee) | may_be_empty
    if not possible.any():
        return [CANNOT_LOSE] * 3
    errors = None if committee else convolved(vote, weights)
    if errors is not None and (errors[possible] > SMALLEST_SAFE).all():
        return exact_answers(log_of(errors), "exact: convolved")
    sampler = _Sampler(vote, weights, committee)
    if sampler.draws < FEWEST_DRAWS:
        return [TOO_COSTLY] * 3
    return [answer if can else CANNOT_LOSE for answer, can in zip(sampler.errors(), possible, strict=True)]


def losses(scores: np.ndarray) -> np.ndarray:
    """(3, n) probability of an error at these scores (n, K). A task without votes is an error."""
    leads = _leads(scores)
    beaten = np.logical_or((leads > 0).any(axis=1), ~scores.any(axis=1))
    return losing_probability(beaten, (leads == 0).sum(axis=1))


def merged(states: np.ndarray, probabilities: np.ndarray, repeats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct states, which start with the scores. It makes no difference which rival of a kind has which."""
    for end, size in zip(1 + np.cumsum(repeats), repeats, strict=True):
        states[:, end - size : end].sort(axis=1)
    return merge_equal(states, probabilities)


def _scored(weight: float, tallies: np.ndarray) -> np.ndarray:
    """A negative weight goes to all other classes, which leaves the leads as they are.

    So no score is negative: weights that cancel look neither like an empty vote, nor like a top score of rounding.
    """
    return weight * tallies if weight > 0 else -weight * (tallies.sum(axis=1, keepdims=True) - tallies)


def _leads(scores: np.ndarray) -> np.ndarray:
    """Of each rival over the truth, and exactly 0 for a tie."""
    leads = scores[:, 1:] - scores[:, :1]
    return np.where(np.abs(leads) <= TIE_TOLERANCE * np.abs(scores.max(axis=1, keepdims=True)), 0, leads)


def convolved(vote: ClassVote, weights: np.ndarray) -> np.ndarray | None:
    """Follows the scores from the heaviest voter down, dropping those that the rest cannot turn. None if too costly."""
    scores, probabilities, errors = np.zeros((1, vote.classes)), np.ones(1), np.zeros(3)
    left = float(np.abs(weights) @ vote.counts)
    slack, work = 2 * TIE_TOLERANCE * left, vote.budget / 8
    for weight, voters, tallies, shares in _blocks(vote, weights):
        work -= STEP_COST + MERGE_COST * scores.size * len(shares)
        if work < 0:
            return None
        scores = (scores[:, None] + _scored(weight, tallies)).reshape(-1, vote.classes)
        scores, probabilities = merged(scores, np.outer(probabilities, shares).ravel(), vote.repeats)
        left -= abs(weight) * voters
        lead = scores[:, 1:].max(axis=1) - scores[:, 0]
        errors += probabilities[lead > left + slack].sum()
        undecided = np.abs(lead) <= left + slack
        scores, probabilities = scores[undecided], probabilities[undecided]
        if not undecided.any():
            return errors
    return errors + losses(scores) @ probabilities


def _blocks(vote: ClassVote, weights: np.ndarray) -> Iterator[tuple[float, int, np.ndarray, np.ndarray]]:
    """A weight, how many voters have it, and their tallies with probabilities: a whole row if that is a binomial."""
    single = np.eye(vote.table.shape[1], vote.classes)
    for row in np.argsort(-np.abs(weights), kind="stable"):
        count, outcomes = int(vote.counts[row]), np.flatnonzero(vote.table[row])
        shares, tallies = vote.table[row, outcomes], single[outcomes]
        if len(outcomes) == 1:
            yield weights[row], count, count * tallies, shares
        elif len(outcomes) == 2 and count * MERGE_COST < vote.budget:
            hits = np.arange(count + 1)
            both = np.column_stack([hits, count - hits])
            yield weights[row], count, both @ tallies, np.exp(log_choose(count, count) + both @ np.log(shares))
        else:
            yield from ((weights[row], 1, tallies, shares) for _ in range(count))


class _Sampler:
    """Importance sampling from a mixture of tilts, each of which brings one rival level with the truth.

    A tilt changes who is drawn for the committee, as well as how they vote. A draw counts only if its rival is
    level or ahead, and for one over the number of such rivals: so for at most 1, in units of Chernoff's bound.
    """

    def __init__(self, vote: ClassVote, weights: np.ndarray, committee: int | None) -> None:
        self.vote, self.weights, self.committee = vote, weights, committee
        self.rng = vote.generator(weights)
        tilts = len(vote.repeats) * (vote.groups + 100) * (COMMITTEE_TILT_COST if committee else TILT_COST)
        affordable = (vote.budget - tilts) / draw_cost(vote)
        self.draws = min(int(affordable), usual_draws(affordable))

    def errors(self) -> list[Answer]:
        columns = np.cumsum(self.vote.repeats)
        tilts = np.array([self._tilt(column) for column in columns])
        heights = np.array([self._height(*pair) for pair in zip(columns, tilts, strict=True)])
        log_union = log_sum(heights, self.vote.repeats)
        if log_union >= 0:
            values, log_union, method = losses(self._scores(1, 0.0, self.draws)), 0.0, "estimated by sampling"
        else:
            mixture = np.exp(heights - log_union) * self.vote.repeats
            shares = zip(columns, tilts, self.rng.multinomial(self.draws, mixture / mixture.sum()), strict=True)
            values = np.hstack([self._values(column, tilt, draws) for column, tilt, draws in shares if draws])
            method = "estimated by importance sampling"
        return [estimate(log_union + log_of(weighted_mean(np.ones(self.draws), row)), method) for row in values]

    def _values(self, column: int, tilt: float, draws: int) -> np.ndarray:
        """(3, draws) what each draw under that tilt counts for."""
        scores = self._scores(column, tilt, draws)
        level = _leads(scores) >= 0
        ratio = np.exp(-tilt * np.where(level[:, column - 1], scores[:, column] - scores[:, 0], 0))
        return losses(scores) * level[:, column - 1] * ratio / np.maximum(level.sum(axis=1), 1)

    def _tilted(self, column: int, tilt: float) -> tuple[np.ndarray, np.ndarray]:
        """The table of votes under the tilt, and (G,) ln E exp(tilt · step) of one voter."""
        logs = log_of(self.vote.table)
        logs[:, 0] -= tilt * self.weights
        logs[:, column] += tilt * self.weights
        total = np.logaddexp.reduce(logs, axis=1)
        return np.exp(logs - total[:, None]), total

    def _tilt(self, column: int) -> float:
        """The one that makes the rival's expected lead 0, or the nearest to that."""

        def mean_lead(log_tilt: float) -> float:
            table, logs = self._tilted(column, math.exp(log_tilt))
            members = self.vote.counts * (expit(logs + self._offset(logs)) if self.committee else 1)
            return float(members * self.weights @ (table[:, column] - table[:, 0]))

        sizes = np.abs(self.weights)
        low, high = math.log(1e-9 / sizes.max()), math.log(SURELY / max(sizes.min(), 1e-6 * sizes.max()))
        if mean_lead(low) >= 0:
            return 0.0
        return math.exp(high if mean_lead(high) <= 0 else scipy.optimize.brentq(mean_lead, low, high, xtol=1e-3))

    def _offset(self, logs: np.ndarray) -> float:
        """The log-odds, beside `logs`, at which voters who join independently fill the committee on average."""
        counts, ends = self.vote.counts, (-logs.max() - SURELY, -logs.min() + SURELY)
        return scipy.optimize.brentq(lambda x: counts @ expit(logs + x) - self.committee, *ends, xtol=1e-6)

    def _height(self, column: int, tilt: float) -> float:
        """ln E exp(tilt · lead)."""
        logs, counts = self._tilted(column, tilt)[1], self.vote.counts
        if not self.committee:
            return float(counts @ logs)
        offset = self._offset(logs)
        filled = self._joining(logs + offset)[1][0][self.committee]
        ways = log_choose(self.vote.voters, self.committee)[-1]
        return math.log(filled) + counts @ np.logaddexp(0, logs + offset) - self.committee * offset - ways

    def _joining(self, log_odds: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """If voters join independently: the law of how many do from each row, and from that row on."""
        assert self.committee
        own, onward = [], [np.eye(1, self.committee + 1)[0]]
        for count, odds in zip(self.vote.counts[::-1].tolist(), log_odds[::-1].tolist(), strict=True):
            logs = log_choose(count, min(count, self.committee))
            own.append(np.exp(logs + odds * np.arange(len(logs)) - count * np.logaddexp(0, odds)))
            onward.append(np.convolve(onward[-1], own[-1])[: self.committee + 1])
        return own[::-1], onward[::-1]

    def _members(self, logs: np.ndarray, draws: int) -> Iterator[np.ndarray | int]:
        """For each row, how many of it vote in each draw."""
        if not self.committee:
            yield from self.vote.counts.tolist()
            return
        own, onward = self._joining(logs + self._offset(logs))
        left = np.full(draws, self.committee)
        for law, later in zip(own, onward[1:], strict=True):
            places, which = np.unique(left, return_inverse=True)
            rest = places[:, None] - np.arange(len(law))
            sums = np.cumsum(np.where(rest >= 0, law * later[rest], 0), axis=1)
            ladder = (sums / sums[:, -1:] + np.arange(len(places))[:, None]).ravel()  # one search serves all places
            taken = np.searchsorted(ladder, which + self.rng.random(draws), "right") - which * len(law)
            left -= taken
            yield taken

    def _scores(self, column: int, tilt: float, draws: int) -> np.ndarray:
        """(draws, K) scores drawn under the tilt that favours the rival in `column`."""
        table, logs = self._tilted(column, tilt)
        scores = np.zeros((draws, self.vote.classes))
        for members, weight, row in zip(self._members(logs, draws), self.weights, table, strict=True):
            scores += _scored(weight, self.rng.multinomial(members, row / row.sum(), draws)[:, : self.vote.classes])
        return scores
