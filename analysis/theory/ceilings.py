"""The most error that one group of voters, the coalition, can cause if it knows the truth and all the other votes.

It can do no better than to back the truth's runner-up, which cuts the truth's lead by its whole weight. So here its
members vote for the truth with negative weights. That cuts the lead over every rival at once, and is no easier on it.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from analysis.population import Crowd, merge_equal, normalised

from .answer import SMALLEST_SAFE, log_of, log_sum
from .class_vote import PANEL_BUDGET, TIE_TOLERANCE, ClassVote, rivals_by_class
from .exact import handicapped_errors
from .procedure import ENTRY_COST, FAINT, SPLIT_COST, Procedure, blocs_of, given_shared_votes
from .sequential import Poll
from .tails import WALK_COST, Walks
from .weighted import convolved

CHERNOFF_COST = 500  # steps for each bloc of voters and kind of rival
LOG_TILTS = (-14.0, 7.0)  # searched, for a largest weight of 1. Any tilt gives a true bound


class Cap(NamedTuple):
    """Unknown weights, the largest at most `ratio` times the least.

    Attributes:
        follows_votes: whether they may depend on the very votes that they weigh.
        draws_committee: whether the committee is drawn by such weights, which then must owe nothing to those votes.
    """

    ratio: float = 1.0
    follows_votes: bool = False
    draws_committee: bool = False


KNOWN_WEIGHTS = Cap()


def error_ceiling(
    crowd: Crowd, procedure: Procedure, coalition: str, cap: Cap = KNOWN_WEIGHTS, budget: float = PANEL_BUDGET
) -> float | None:
    """An upper bound on the error of a vote that does not stop early, whatever that group does. None if too costly."""
    colluding = [name for name in procedure.colluding if name != coalition]
    if crowd.classes ** len(colluding) * (crowd.classes * SPLIT_COST + crowd.matrices.size * ENTRY_COST) > budget:
        return None
    cases, shares = _cases(crowd, coalition, colluding)
    above_zero = replace(procedure, weights=_above_zero(procedure.weights), odds=_above_zero(procedure.odds))
    rows, counts, values = blocs_of(crowd, above_zero)
    if CHERNOFF_COST * len(rows) * sum(len(repeats) for *_, repeats in cases) > budget:
        return None
    values[crowd.groups[rows] == coalition, 0] *= -1
    ceilings = []
    for truth, rivals, repeats in cases:
        table = np.column_stack([values, 1 - crowd.participation[rows], truth[rows], rivals[rows]])
        table, sizes = merge_equal(table, counts)
        weights, odds, absent, right = table[:, :4].T
        vote = ClassVote(sizes, right, table[:, 4:], repeats, budget / len(cases), absent if absent.any() else None)
        ceilings.append(_ceiling(Poll(vote, weights, odds, procedure.committee or crowd.voters, None), cap))
    return float(np.dot(shares, ceilings))


def _cases(crowd: Crowd, coalition: str, colluding: list[str]) -> tuple[list[tuple[np.ndarray, ...]], list[float]]:
    """The distinct `rivals_by_class`, given the truth and what other colluders vote, and their probabilities."""
    attacks, present = (crowd.groups == coalition)[:, None, None], crowd.participation[:, None, None]
    cases: dict[bytes, tuple[np.ndarray, ...]] = {}
    shares: dict[bytes, float] = defaultdict(float)
    for probabilities, matrices in given_shared_votes(crowd, colluding):
        cast = np.where(attacks, np.eye(crowd.classes), matrices) * present
        for share, (key, case) in zip(normalised(crowd.prior) * probabilities, rivals_by_class(cast), strict=True):
            if share:
                cases[key] = case
                shares[key] += share
    return list(cases.values()), list(shares.values())


def _above_zero(rows: Sequence[ArrayLike] | None) -> list[np.ndarray] | None:
    """A 0 counts only where nobody else votes, or is left, so it must stay far below even the least of the others."""
    if rows is None:
        return None
    values = np.hstack(rows)
    least = FAINT * values[values > 0].min(initial=1)
    return [np.maximum(row, least) for row in rows]


def _ceiling(poll: Poll, cap: Cap) -> float:
    """Given one true class. The methods are in the order of their bounds, the least first."""
    if cap.ratio == 1 and not poll.vote.can_lose(poll.weights, poll.most).any():
        return 0.0
    methods = (_by_head, _by_head_against_each_rival, _by_weight, _by_weight_against_each_rival)
    found = (method(poll) for method in methods if cap.ratio == 1)
    bound = next((each for each in found if each is not None), None)
    return min(max(_chernoff(poll, cap) if bound is None else bound, SMALLEST_SAFE), 1.0)


def _by_head(poll: Poll) -> float | None:
    """Exact. The attackers present turn any smaller lead, and tie an equal one with a single rival."""
    vote, attacks = poll.vote, poll.weights < 0
    if np.ptp(np.abs(poll.weights)) or np.ptp(poll.odds):
        return None
    if attacks.all():
        return 1.0
    attackers, absent = int(vote.counts[attacks].sum()), vote.absences[attacks].sum()  # they are one row, or none
    others = replace(vote, counts=np.where(attacks, 0, vote.counts)).simplified()
    seats = range(max(poll.most - others.voters, 0), min(attackers, poll.most) + 1)
    absences = others.absent if others.absences.any() else None  # they would cost a further kind of vote
    others, error = replace(others, absent=absences, budget=vote.budget / len(seats)), 0.0
    for seated in seats:
        present = range(0 if absent else seated, seated + 1)
        if (errors := handicapped_errors(others, poll.most - seated, present)) is None:
            return None
        turned = np.where(np.array(present) > 0, errors[:, 1:].mean(axis=1), errors[:, 0])
        share = scipy.stats.hypergeom.pmf(seated, vote.voters, attackers, poll.most) if len(seats) > 1 else 1
        error += share * scipy.stats.binom.pmf(present, seated, 1 - absent) @ turned
    return error


def _by_head_against_each_rival(poll: Poll) -> float | None:
    """The sum over the rivals of an exact tail, at any number of voters. A tie with j of them costs at most j / 2."""
    vote, attacks = poll.vote, poll.weights[:, None] < 0
    if np.ptp(np.abs(poll.weights)) or poll.most < vote.voters or 2 * WALK_COST * vote.rivals.size > vote.budget:
        return None
    steps = np.array(np.broadcast_arrays(vote.rivals, vote.bystanders, vote.truth[:, None]))
    walks = Walks(vote.counts, np.where(attacks, steps[::-1], steps))
    level_or_ahead, ahead = (np.exp(walks.log_tail(lead)) @ vote.repeats for lead in (0, 1))
    empty = math.exp(vote.counts @ log_of(vote.absences))  # a tie that is always lost
    bound = (level_or_ahead + ahead + empty) / 2
    return None if math.isnan(bound) else bound


def _by_weight(poll: Poll) -> float | None:
    """Exact, except that it lets the coalition tie the truth with several rivals at once."""
    if poll.most < poll.vote.voters:
        answers = poll.followed()
        return answers[0].value if answers else None
    errors = convolved(poll.vote, poll.weights)
    return None if errors is None else errors[0]


def _by_weight_against_each_rival(poll: Poll) -> float | None:
    """The sum over the rivals of the error with two classes, where a vote for any third is an absence."""
    vote, bound = replace(poll.vote, budget=poll.vote.budget / len(poll.vote.repeats)), 0.0
    if vote.classes == 2:
        return None
    for rival, bystanders, repeats in zip(vote.rivals.T, vote.bystanders.T, vote.repeats, strict=True):
        pair = replace(vote, rivals=rival[:, None], repeats=np.ones(1, int), absent=bystanders)
        if (error := _by_weight(replace(poll, vote=pair))) is None:
            return None
        bound += repeats * error
    return bound


def _chernoff(poll: Poll, cap: Cap) -> float:
    """The sum over the rivals of E exp(tilt · the rival's lead), with the worst weight for each voter.

    A voter's factor is convex in its weight, so the worst is at an end of the cap. Weights that follow the votes
    may take one end for a wrong vote and the other for a right one.
    """
    vote, light = poll.vote, 1 / cap.ratio
    weights = poll.weights[:, None] / np.abs(poll.weights).max()
    for_truth = weights - TIE_TOLERANCE * np.abs(weights)  # so narrow a win is a tie
    ends = {(1.0, 1.0), (1.0 if cap.follows_votes else light, light)}
    log_wrong, log_right, log_neither = map(log_of, (vote.rivals, vote.truth[:, None], vote.bystanders))

    def log_bound(log_tilt: float) -> float:
        tilt = math.exp(log_tilt)
        cast = [np.logaddexp(log_wrong + tilt * up * weights, log_right - tilt * down * for_truth) for up, down in ends]
        factors = np.logaddexp(np.max(cast, axis=0), log_neither)
        return log_sum(_log_product(poll, factors, cap.ratio if cap.draws_committee else 1), vote.repeats)

    least = scipy.optimize.minimize_scalar(log_bound, bounds=LOG_TILTS, options={"xatol": 1e-3}).fun
    return math.exp(min(least, 0))


def _log_product(poll: Poll, logs: np.ndarray, odds_ratio: float) -> np.ndarray:
    """(R,) at least ln E of the product over those asked of their factors, whose `logs` are (G, R).

    The odds of being asked are the poll's, each times an unknown number from 1 to `odds_ratio`.
    """
    counts, top = poll.vote.counts, logs.max(axis=0)
    if poll.most == poll.vote.voters:
        return counts @ logs
    factors = np.exp(logs - top)
    if odds_ratio == 1 and not np.ptp(poll.odds):  # drawing with replacement only raises it (Maclaurin)
        return poll.most * (top + np.log(counts @ factors / poll.vote.voters))
    # Before each draw at least so much of the odds is left, and at worst it is held by the largest factors.
    held, lightest = counts * poll.odds, np.argsort(poll.odds)
    left = _running_sum(poll.vote.voters - np.arange(poll.most), counts[lightest], held[lightest]) / odds_ratio
    means = (
        _running_sum(left, held[largest], (held * column)[largest]) / left
        for column, largest in zip(factors.T, np.argsort(-factors.T), strict=True)
    )
    return poll.most * top + [np.log(each).sum() for each in means]


def _running_sum(reach: np.ndarray, sizes: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """The amount within each `reach` along consecutive pieces of those sizes, which may be cut."""
    return np.interp(reach, np.append(0, sizes.cumsum()), np.append(0, amounts.cumsum()))
