"""The bounds on the error given one true class, and its limit.

Theorem and equation numbers are those of Aeeneh, Zlatanov and Yu, "New Bounds on the Accuracy of Majority
Voting for Multi-Class Classification". Every upper bound also covers worst-case ties.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from weakref import WeakKeyDictionary

import numpy as np

from analysis.statistics import Interval

from .answer import Answer, log_complement, log_of, log_sum
from .class_vote import ClassVote
from .pairwise import FEWEST_DRAWS, Z_95
from .tails import SKELLAM_COST, WALK_COST, Walks, log_skellam_tail

Formula = Callable[[ClassVote], Answer]

NOT_IDENTICAL = Answer("needs identical voters")
NOT_POSITIVE = Answer("needs δ > 0 against every rival")
NOT_NEGATIVE = Answer("needs δ < 0 against some rival")
UNCONTESTED = Answer("needs a rival that can get a vote: (62) divides by its probability")
TOO_COSTLY = Answer("too costly: too many unlike voters and classes")
FROM_SIGNS = "Corollaries 1 to 4"
FROM_TIES = "normal limit of the ties at δ = 0"
TOO_MANY_TIES = Answer("too costly: δ = 0 against very many unlike rivals, which puts it between 1/2 and 1")
LIMIT_DRAWS = 100_000
NORMAL_COST = 30  # steps to draw one normal number
LOG_SMALL_UNION = -40  # below this, 1 - Π(1 - x) equals Σx to the last digit


def _for_identical_voters(formula: Formula) -> Formula:
    return wraps(formula)(lambda vote: formula(vote) if vote.groups == 1 else NOT_IDENTICAL)


def _for_positive_margins(formula: Formula) -> Formula:
    return wraps(formula)(lambda vote: formula(vote) if vote.margins.min() > 0 else NOT_POSITIVE)


def _remembered(formula: Formula) -> Formula:
    """Keeps each answer for as long as its `ClassVote` lives."""
    known: WeakKeyDictionary[ClassVote, Answer] = WeakKeyDictionary()
    return wraps(formula)(lambda vote: known.get(vote) or known.setdefault(vote, formula(vote)))


@_for_identical_voters
def theorem1(vote: ClassVote) -> Answer:
    """Equation (9): Theorem 4 with one group."""
    answer = theorem4(vote)
    return answer if answer.value is None else replace(answer, method="upper bound (9)")


@_for_identical_voters
@_for_positive_margins
def theorem2(vote: ClassVote) -> Answer:
    """Equation (11), summed over the rivals."""
    log = math.log(2) + log_sum(-vote.voters * vote.gaps, vote.repeats)
    return Answer.from_log(log, "upper bound (11), summed over rivals")


@_for_identical_voters
@_for_positive_margins
def theorem3(vote: ClassVote) -> Answer:
    """Equation (62) without its unknown error term."""
    closest = vote.gaps.argmin()
    rival, exponent = vote.pooled_rivals[closest], vote.voters * vote.gaps[closest]
    if rival == 0:
        return UNCONTESTED
    odds = math.log(vote.pooled_truth) - math.log(rival)
    log = math.log(2 * (vote.classes - 1)) - exponent - math.log(4 * math.pi * exponent) / 2 + odds / 4
    return Answer.from_log(log, "approximation (62), not a proven bound")


@_remembered
def theorem4(vote: ClassVote) -> Answer:
    """Equation (26): twice the probability that, in some group, some rival's Poisson lead reaches α0."""
    if SKELLAM_COST * vote.rivals.size > 2 * vote.budget:
        return TOO_COSTLY
    counts = vote.counts[:, None]
    up, down = counts * vote.rivals, counts * vote.truth[:, None]
    # α0 is often a whole number, and noise must not lift its ceiling to the next.
    noise = 1e-14 * (up + down + counts * (vote.pooled_truth + vote.pooled_rivals))
    start = np.ceil(up - down + counts * vote.margins - noise) if vote.groups > 1 else 0 * up
    tails = log_skellam_tail(up, np.broadcast_to(down, up.shape), start)
    union = log_sum(tails, vote.repeats)
    if union > LOG_SMALL_UNION:
        union = float(log_complement((log_complement(tails) * vote.repeats).sum()))
    return Answer.from_log(math.log(2) + union, "upper bound (26)")


@_for_positive_margins
def theorem5(vote: ClassVote) -> Answer:
    """The sum (65) in the proof of Theorem 5, with Chebyshev's inequality for its law of large numbers."""
    truth, rivals = vote.truth[:, None], vote.rivals
    variance = vote.bystanders * (truth + rivals) + 4 * truth * rivals
    terms = log_of(variance / vote.counts[:, None]) - 2 * np.log(vote.margins)
    return Answer.from_log(log_sum(terms, vote.repeats), "upper bound (65), by Chebyshev's inequality")


@_for_positive_margins
def theorem6(vote: ClassVote) -> Answer:
    """Equation (37)."""
    log = math.log(2 * vote.classes * vote.groups) - vote.voters * _epsilon_star(vote)
    return Answer.from_log(log, "upper bound (37)")


@_for_positive_margins
def chernoff(vote: ClassVote) -> Answer:
    """Σ (1 - (√p[k,k] - √p[k,l])²)^M on the pooled matrix."""
    overlap = _pooled_overlap(vote)
    logs = np.where(vote.gaps < 0.5, np.log1p(-np.minimum(vote.gaps, 0.5)), log_of(overlap))
    return Answer.from_log(log_sum(vote.voters * logs, vote.repeats), "upper bound, Chernoff")


@_for_positive_margins
def hoeffding(vote: ClassVote) -> Answer:
    """Σ exp(-M δ² / 2)."""
    log = log_sum(-vote.voters * vote.margins**2 / 2, vote.repeats)
    return Answer.from_log(log, "upper bound, Hoeffding")


def strong_majority(vote: ClassVote) -> Answer:
    """The probability that the truth gets no more than half of the votes."""
    if WALK_COST * vote.groups > vote.budget:
        return TOO_COSTLY
    probabilities = np.array([vote.rivals @ vote.repeats, vote.absences, vote.truth])
    log = float(Walks(vote.counts, probabilities[..., None]).log_tail(0)[0])
    if math.isnan(log):
        return Answer("cannot be computed accurately for probabilities this extreme")
    return Answer.from_log(log, "upper bound, the truth gets at most half of the votes")


def lower_bound(vote: ClassVote) -> Answer:
    """Equation (11) turned round, for the rival furthest ahead; 0 until that says something."""
    if vote.margins.min() >= 0:
        return NOT_NEGATIVE
    value = 1 - 2 * math.exp(-vote.voters * vote.gaps[vote.margins < 0].max())
    return Answer.from_value(max(value, 0), "lower bound, (11) turned round")


@_for_positive_margins
def slope(vote: ClassVote) -> Answer:
    """Equation (20), on the pooled matrix."""
    return Answer.from_value(-vote.gaps.min(), "upper bound (20) on the slope of ln(error) against M")


@_for_positive_margins
def epsilon_star(vote: ClassVote) -> Answer:
    """Equation (36)."""
    return Answer.from_value(_epsilon_star(vote), "rate (36) of Theorem 6")


def _pooled_overlap(vote: ClassVote) -> np.ndarray:
    """(R,) 1 - gaps, from positive terms so that it stays accurate for nearly perfect voters."""
    others = vote.counts @ vote.bystanders / vote.voters
    return others + 2 * np.sqrt(vote.pooled_truth * vote.pooled_rivals)


def _epsilon_star(vote: ClassVote) -> float:
    shares = vote.counts[:, None] / vote.voters
    return float((shares * vote.margins**2 / (8 * (vote.rivals + vote.margins / 6))).min())


def limit(vote: ClassVote) -> Answer:
    """The error as the number of voters grows without end.

    At δ = 0 the leads of the tied rivals over the truth become jointly normal with mean 0, and the truth
    wins when all are negative: an orthant probability, 1/(j+1) for j rivals only if they are exchangeable.
    """
    if vote.margins.min() != 0:
        return Answer.from_value(float(vote.margins.min() < 0), FROM_SIGNS)
    tied = vote.margins == 0
    rivals, repeats = vote.rivals[:, tied], vote.repeats[tied]
    size = int(repeats.sum())
    if size == 1 or np.allclose(rivals, vote.truth[:, None], rtol=1e-12, atol=0):
        return Answer.from_value(size / (size + 1), FROM_TIES)
    covariance_cost = size**2 * (vote.groups + size + 20)  # for each entry: its sum, the eigenvectors, and copies
    if covariance_cost > vote.budget:
        return TOO_MANY_TIES
    return _from_covariance(_lead_covariance(vote, np.repeat(rivals, repeats, axis=1)), vote.budget)


def _lead_covariance(vote: ClassVote, rivals: np.ndarray) -> np.ndarray:
    """Covariance of the rivals' leads over the truth, summed over the voters."""
    truth = vote.truth[:, None]
    weighted = vote.counts[:, None] * rivals
    cross = (weighted * truth).sum(axis=0)
    covariance = vote.counts @ (vote.truth * (1 - vote.truth)) + cross + cross[:, None]
    covariance -= weighted.T @ rivals
    # The diagonal again, from terms that are exactly 0 for voters who leave nothing to chance.
    variance = vote.counts @ (rivals * (1 - rivals) + truth * (1 - truth) + 2 * rivals * truth)
    np.fill_diagonal(covariance, variance)
    return covariance


def _from_covariance(covariance: np.ndarray, budget: float) -> Answer:
    """One less the probability that all these normal leads are negative."""
    varies = np.diag(covariance) > 0
    sharers = 1 + int((~varies).sum())  # a lead that never varies is a tie in every vote
    spread = np.sqrt(np.diag(covariance)[varies])
    correlation = np.clip(covariance[np.ix_(varies, varies)] / spread / spread[:, None], -1, 1)
    size, pairs = len(spread), correlation[np.triu_indices(len(spread), 1)]
    if np.allclose(pairs, 0.5, rtol=0, atol=1e-12):
        return Answer.from_value(1 - 1 / ((size + 1) * sharers), FROM_TIES)
    if size <= 3:  # Sheppard's formula, and its extension to three dimensions
        orthant = (1 + 2 / math.pi * np.arcsin(pairs).sum()) / 2**size
        return Answer.from_value(1 - max(orthant, 0) / sharers, FROM_TIES)
    draw_cost = size * (NORMAL_COST + size / 10)  # a matrix product does about ten terms a step
    draws = min(LIMIT_DRAWS, int(budget / 4 / draw_cost))
    return _sampled(correlation, sharers, draws) if draws >= FEWEST_DRAWS else TOO_MANY_TIES


def _sampled(correlation: np.ndarray, sharers: int, draws: int) -> Answer:
    """The same by drawing the leads. `sharers` classes, the truth among them, always tie."""
    values, vectors = np.linalg.eigh(correlation)
    rng = np.random.default_rng([0, *correlation[0].view(np.uint64).tolist()])
    leads = rng.standard_normal((draws, len(values))) @ (vectors * np.sqrt(np.maximum(values, 0))).T
    wins = int((leads.max(axis=1) < 0).sum())
    half = Z_95 * math.sqrt(wins * (1 - wins / draws) + Z_95**2 / 4)  # Wilson's interval
    low, high = (1 - (wins + Z_95**2 / 2 + end) / (draws + Z_95**2) / sharers for end in (half, -half))
    error = Interval(1 - wins / draws / sharers, low, min(high, 1))
    return Answer.estimated(error, f"estimated by sampling the {FROM_TIES}")
