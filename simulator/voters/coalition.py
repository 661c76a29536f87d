"""The votes of a coalition that knows the truth, in one round."""

from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from analysis.population import Crowd
from simulator import kernels
from simulator.voters.turn import Turn
from simulator.votes import NONE, CommitteeBallots, sum_in_order

REHEARSED_RIVALS = 6  # all those of a scale of seven grades
MOST_WAYS = 400  # in which the others can vote on a task, for a lie's chance to be summed exactly
EXACT_SHARE = 0.7  # against optimal attackers, anything from there to 1 did about as well
SURE = 1e-5  # keeps the normal quantile of a chance finite
ALL_ASKED, NO_VARIANCE, ANY_ORDER = np.empty((0, 0, 0), bool), np.empty((0, 0, 0)), np.empty((0, 0), np.int64)


def cover_votes(turn: Turn, weights: np.ndarray) -> np.ndarray:
    """The members' votes where they do not lie. Between two classes, a negative weight helps by voting against."""
    votes = turn.truths ^ (weights[turn.indices, None] < 0) if turn.ballots.classes == 2 else turn.truths
    return votes | np.minimum(turn.ballots.votes[turn.indices], 0)  # absentees keep their -1, which is all ones


@lru_cache(maxsize=1)
def _cast(*crowds: Crowd) -> np.ndarray:
    """Each bloc's probability of each vote. Round after round, the crowds are the same objects."""
    return np.array([crowd.matrices * crowd.participation[:, None, None] for crowd in crowds])


class Coalition:
    """The members in one round, and the truth's leads under some weights, as `kernels.attacking` explains them."""

    def __init__(self, turn: Turn, weights: np.ndarray, sees_votes: bool) -> None:
        self.turn, self.weights, self.cover = turn, weights[turn.indices], cover_votes(turn, weights)
        if sees_votes:
            scores = turn.ballots.with_rows(turn.indices, self.cover).tally(weights)
            self.leads, self.variances = np.take_along_axis(scores, turn.truths[None], axis=0) - scores, NO_VARIANCE
        else:
            self.leads, self.variances = self._leads_of_others(weights)
            support = abs(self.weights) if turn.ballots.classes == 2 else self.weights
            self.leads += self._of_those_present(support)

    def lies(self, plan: SimpleNamespace, thresholds: np.ndarray) -> np.ndarray:
        """Each call takes the best rival that is left."""
        turn, steps, order = self.turn, np.zeros(thresholds.shape, np.int16), ANY_ORDER
        if np.count_nonzero(plan.by_lot):
            steps = (plan.by_lot * (1 + turn.uniform("rival") * (turn.ballots.classes - 1))).astype(np.int16)
        if np.count_nonzero(plan.sparing):
            order = np.argsort(abs(self.weights) * np.where(plan.lightest_first, 1, -1), axis=0, kind="stable")
        by_replication = plan.hopeless, plan.isolating, plan.sparing
        hopeless, isolating, sparing = (np.full(thresholds.shape[1], each) for each in by_replication)
        facts = self.cover, self.weights, turn.truths, self.leads, self.variances
        return kernels.attacking.choose_lies(*facts, thresholds, hopeless, steps, isolating, sparing, order)

    def as_listed(self, listed: np.ndarray, votes: np.ndarray) -> np.ndarray:
        """With each lie replaced by the class `listed` for the truth, (classes, replications), unless that is -1."""
        if listed.max() == NONE:
            return votes
        truths = self.turn.truths
        instead = np.take_along_axis(listed.reshape(len(listed), -1), truths, axis=0)
        return np.where((votes != self.cover) & (votes != truths) & (instead != NONE), instead, votes)

    def rehearsed(self, plan: SimpleNamespace, thresholds: np.ndarray, votes: np.ndarray, untried: Any) -> np.ndarray:
        """Without the lies that a copy of the rule withstands, in place of which the next rivals are tried."""
        turn, stands = self.turn, untried | (thresholds == np.inf)
        for attempt in range(min(turn.ballots.classes - 1, REHEARSED_RIVALS)):
            if attempt:
                votes = np.where(stands, votes, self.lies(plan, thresholds))
            stands |= turn.rehearse(votes) != turn.truths
        return np.where(stands, votes, self.cover)

    def _of_those_present(self, amounts: np.ndarray) -> np.ndarray:
        """For each task, the sum of an amount for each member."""
        return sum_in_order((self.cover != NONE) * amounts[:, None])

    def _leads_of_others(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From their matrices. Of the ballots it reads only who is on the committee.

        The votes of a few are far from normal, so their mean is moved towards one that gives a lie's exact chance. It
        is not moved all the way, as that chance rises in steps, and does not show how near the next step is.
        """
        turn, crowds, asked = self.turn, self.turn.crowds(), ALL_ASKED
        if isinstance(turn.ballots, CommitteeBallots):
            asked = np.zeros((len(weights), *turn.truths.shape), bool)
            np.put_along_axis(asked, turn.ballots.members, True, axis=0)
        blocs = np.arange(len(crowds[0].counts)).repeat(crowds[0].counts)
        blocs[turn.indices] = -1
        panel = weights, asked, blocs, _cast(*crowds), turn.truths, turn.degrees
        means, variances = kernels.attacking.expected_leads(*panel)
        if 3.0 ** min(len(weights) - len(self.weights), MOST_WAYS) * (turn.ballots.classes - 1) > MOST_WAYS:
            return means, variances
        from scipy.special import ndtri

        power = self._of_those_present(abs(self.weights))
        chances = np.clip(kernels.attacking.chances_to_turn(*panel, power), SURE, 1 - SURE)
        return (1 - EXACT_SHARE) * means + EXACT_SHARE * (power - ndtri(chances) * np.sqrt(variances)), variances
