"""The error of a vote that is not plurality over independent voters: weights, committees, stopping and colluders."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import scipy
from numpy.typing import ArrayLike

from analysis.population import Crowd, fingerprint, merge_equal, normalised, pool

from .answer import Answer, average
from .class_vote import PANEL_BUDGET, ClassVote, rivals_by_class
from .exact import committee_errors, vote_errors
from .quantities import TIE_RULES, Parts, Result, checked_parts
from .sequential import Poll, Stop
from .weighted import TOO_COSTLY, weighted_errors

OUTCOMES = (*TIE_RULES.values(), "votes_per_task")
NOT_INDEPENDENT = "needs independent voters, and a committee is drawn without replacement"
FAINT = 1e-15  # stands for 0, beside a largest value of 1: it counts only where nobody else votes, or is left
SPLIT_COST, ENTRY_COST = 1e5, 100  # steps to find the rivals of one class, and for each of its probabilities


@dataclass(frozen=True, eq=False)
class Procedure:
    """Who is asked, and how their votes count. By default, everyone and equally.

    Attributes:
        weights: for each row of the crowd, one weight for all its voters or one for each.
        committee: how many distinct voters are drawn for each task.
        odds: written like `weights`. Each draw takes a remaining voter in proportion to these; by default by lot.
        stop: from the two highest scores, whether to ask no further. Voters are asked in the order of the draw.
        colluding: the groups whose members all cast the same vote, where they take part.
    """

    weights: Sequence[ArrayLike] | None = None
    committee: int | None = None
    odds: Sequence[ArrayLike] | None = None
    stop: Stop | None = None
    colluding: tuple[str, ...] = ()


def outcomes(parts: Crowd | Parts, procedure: Procedure, budget: float = PANEL_BUDGET) -> dict[str, Result]:
    """Each of `OUTCOMES`: exact where that is affordable, else an estimate with a 95% interval, else the reason.

    Raises:
        ValueError: if the procedure does not fit the crowd.
    """
    parts = [(1.0, parts)] if isinstance(parts, Crowd) else parts
    polls, given = polls_of(parts, procedure, budget)
    if not polls:
        return dict.fromkeys(OUTCOMES, Result(TOO_COSTLY, (TOO_COSTLY,) * len(given)))
    each = [_answers(replace(poll, vote=replace(poll.vote, budget=budget / len(polls)))) for poll in polls]
    overall = normalised(parts[0][1].prior) @ given
    return {
        name: Result(_mean(answers, overall), tuple(_mean(answers, row) for row in given))
        for name, answers in zip(OUTCOMES, zip(*each, strict=True), strict=True)
    }


def polls_of(parts: Parts, procedure: Procedure, budget: float = PANEL_BUDGET) -> tuple[list[Poll], np.ndarray]:
    """The distinct cases, or none if they cost too much, and (K, cases) their probabilities given each true class."""
    shares, crowds = checked_parts(parts)
    classes = crowds[0].classes
    cases: dict[bytes, Poll] = {}
    shares_of: dict[bytes, np.ndarray] = {}
    for share, crowd in zip(shares, crowds, strict=True):
        blocs = blocs_of(crowd, procedure)
        splits = len(crowds) * classes ** (1 + len(procedure.colluding))
        if splits * (SPLIT_COST + ENTRY_COST * len(blocs[0]) * classes) > budget:
            return [], np.zeros((classes, 0))
        for probabilities, matrices in given_shared_votes(crowd, procedure.colluding):
            for k, (key, case) in enumerate(_cases(crowd, matrices, blocs, procedure)):
                if probabilities[k]:
                    cases.setdefault(key, case)
                    shares_of.setdefault(key, np.zeros(classes))[k] += share * probabilities[k]
    return list(cases.values()), np.array(list(shares_of.values())).T


def weighted_crowd(crowd: Crowd, procedure: Procedure) -> Crowd:
    """One voter whose vote is a unit of the weight cast, picked at random: its margins are the weighted ones."""
    rows, counts, values = blocs_of(crowd, procedure)
    weights, odds = values.T
    held = counts * weights * crowd.participation[rows]
    if procedure.committee and procedure.committee < crowd.voters:
        held *= -np.expm1(-filling_time(counts, odds, procedure.committee) * odds)
    return Crowd([pool(crowd.matrices, np.bincount(rows, held, len(crowd.counts)))], [1], prior=crowd.prior)


def filling_time(counts: np.ndarray, odds: np.ndarray, committee: int) -> float:
    """The t at which a committee holds each voter with a probability of about 1 - exp(-t · odds) (Rosén)."""

    def places_left(log_time: float) -> float:
        return committee + counts @ np.expm1(-np.exp(log_time) * odds)

    return math.exp(scipy.optimize.brentq(places_left, -np.log(odds.max()) - 50, -np.log(odds.min()) + 5))


def drawn_crowd(crowd: Crowd, size: int) -> Crowd:
    """So many voters drawn by lot with replacement, who are therefore identical."""
    present = 1.0 if crowd.all_vote else np.average(crowd.participation, weights=crowd.counts)
    return Crowd([crowd.pooled], [size], [present], crowd.prior)


def _mean(answers: Sequence[Answer], weights: np.ndarray) -> Answer:
    """Over the answers whose weight is above 0."""
    return average([answers[index] for index in np.flatnonzero(weights).tolist()], weights[weights > 0])


def blocs_of(crowd: Crowd, procedure: Procedure) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The runs of voters with one row, weight and odds: their rows, their counts, and (n, 2) those two values."""
    if procedure.committee is not None and not 1 <= procedure.committee <= crowd.voters:
        raise ValueError(f"committee must be from 1 to the {crowd.voters} voters, not {procedure.committee}")
    if unknown := set(procedure.colluding) - set(crowd.groups):
        raise ValueError(f"colluding names {min(unknown)!r}, which is no group of the crowd")
    if procedure.weights is None and procedure.odds is None:  # a spread may have a million rows
        return np.arange(len(crowd.counts)), crowd.counts, np.ones((len(crowd.counts), 2))
    given = (np.ones(len(crowd.counts)) if each is None else each for each in (procedure.weights, procedure.odds))
    values = [np.column_stack(np.broadcast_arrays(*pair)).astype(float) for pair in zip(*given, strict=True)]
    lengths = np.array([len(each) for each in values])
    if len(values) != len(crowd.counts) or not ((lengths == 1) | (lengths == crowd.counts)).all():
        raise ValueError("weights and odds must hold, for each row of the crowd, one number or one for each voter")
    table = np.concatenate(values)
    if not np.isfinite(table).all() or table[:, 1].min() < 0:
        raise ValueError("weights and odds must be finite, and odds 0 or more")
    rows, largest = np.repeat(np.arange(len(values)), lengths), np.abs(table).max(axis=0)
    return rows, crowd.counts[rows] // lengths[rows], np.where(table == 0, np.where(largest, FAINT * largest, 1), table)


def given_shared_votes(crowd: Crowd, colluding: Sequence[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Given what they vote, colluders are independent voters who leave nothing to chance.

    Yields (K,) the probability, for each truth, that each group votes so many classes further on, and the matrices.
    """
    own, members = normalised(crowd.matrices), [crowd.groups == name for name in colluding]
    for shifts in product(range(crowd.classes), repeat=len(colluding)):
        probabilities, matrices = np.ones(crowd.classes), own.copy()
        for rows, shift in zip(members, shifts, strict=True):
            matrices[rows] = certain = np.roll(np.eye(crowd.classes), shift, axis=1)
            probabilities *= (own[rows][0] * certain).sum(axis=1)
        if probabilities.any():
            yield probabilities, matrices


def _cases(
    crowd: Crowd, matrices: np.ndarray, blocs: tuple[np.ndarray, ...], procedure: Procedure
) -> Iterator[tuple[bytes, Poll]]:
    """For each true class: a key that equal cases share, and the case, with these matrices for the crowd's."""
    (rows, counts, values), present = blocs, crowd.participation
    cast = (matrices * present[:, None, None]).reshape(len(matrices), -1)
    table, counts = merge_equal(np.column_stack([1 - present[rows], values, cast[rows]]), counts)
    absent, weights, odds = table[:, :3].T
    shared = fingerprint(table[:, :3]).tobytes() + counts.tobytes()
    for key, part in rivals_by_class(table[:, 3:].reshape(-1, *matrices.shape[1:])):
        vote = ClassVote(counts, *part, absent=absent if absent.any() else None)
        yield key + shared, Poll(vote, weights, odds, procedure.committee or crowd.voters, procedure.stop)


def _answers(poll: Poll) -> list[Answer]:
    """Unless the order of asking matters, the votes can be counted at once."""
    vote, weights = poll.vote, poll.weights
    committee = poll.most if poll.most < vote.voters else None
    if poll.stop or (committee and np.ptp(poll.odds)):
        return poll.answers()
    errors = None
    if weights[0] > 0 and not np.ptp(weights):
        errors = committee_errors(vote, committee) if committee else vote_errors(vote)
    asked = Answer.from_value(poll.most, "exact: all are asked")
    return [*(errors or weighted_errors(vote, weights, committee)), asked]
