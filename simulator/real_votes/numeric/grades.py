"""What the order of the classes adds to the recommended answer, where they are grades.

A bell around the recommended score is mixed into the probabilities of the classes, and the grade is their median. Gold
corrects the score, sets the bell's width, and weighs it against the classes.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import softmax

from analysis.columns import ORDINAL
from analysis.fusion.agreement import plain_alpha
from simulator import kernels
from simulator.real_votes.gold_model import FLOOR, Learner, with_gold
from simulator.real_votes.numeric.calibration import calibrated
from simulator.real_votes.numeric.consensus import recommend
from simulator.real_votes.numeric.votes import NumericVotes
from simulator.real_votes.table import VoteTable
from simulator.rules.tables.candidates import Candidates
from simulator.rules.tables.recommended import Recommendation
from simulator.votes import Votes, starts

LEAST_SHARE = 1 / 3  # too little to move the median where the models of classes are over three quarters sure
FEW_GRADES = 5  # up to which those models have enough votes for each pair of grades
OTHER_SHARES = (0, 1 / 3, 2 / 3, 1)  # that gold may show to be better
ROUNDING = 1 / 12  # the variance that rounding to a grade adds, in squared steps
START_TASKS = 5  # made-up gold, as far off as the votes suggest
REACH = 3  # standard deviations of a bell


def learner(consensus: Recommendation, table: VoteTable, votes: Votes) -> Learner:
    """For classes or grades."""
    of_classes = partial(with_gold, consensus, table, votes)
    return _GradeLearner(of_classes, table, votes) if table.scale == ORDINAL else of_classes


class _GradeLearner:
    def __init__(self, of_classes: Learner, table: VoteTable, votes: Votes) -> None:
        self.of_classes, self.votes, self.grades = of_classes, votes, table.values
        self.gold = np.zeros(votes.tasks, int) if table.gold is None else table.gold
        self.numeric = numeric = NumericVotes.of(table)
        self.consensus = recommend(numeric)
        squares = numeric.sums((numeric.value - numeric.spread(self.consensus.labels)) ** 2)
        usual = squares.sum() / max(len(numeric.value) - numeric.tasks, 1)
        step = np.median(np.diff(self.grades[: votes.classes])) if votes.classes > 1 else 1
        self.variances = (squares + usual) / numeric.per_task + ROUNDING * step**2

    def __call__(self, order: np.ndarray) -> Recommendation:
        answer = self.of_classes(order)
        if answer.by_camp and not order.size:  # a score between two camps means nothing
            return self._at_the_median(answer, answer.by_camp[0])
        candidates, bell = self._bells(answer.candidates, order)
        listed = candidates.places(answer.candidates.task, answer.candidates.label)
        posteriors = candidates.tally(listed, answer.posteriors)
        by_classes, by_bell = (candidates.value_of(self.gold, each) for each in (posteriors, bell))
        share = candidates.spread(self._shares(by_classes, by_bell, order))
        posteriors = (1 - share) * posteriors + share * bell
        return self._at_the_median(replace(answer, candidates=candidates, posteriors=posteriors), posteriors)

    def _bells(self, listed: Candidates, order: np.ndarray) -> tuple[Candidates, np.ndarray]:
        """The `listed` grades and those near each score, with their probabilities. No task's own gold has a part."""
        truths, teaches = self.grades[self.gold], np.isin(np.arange(len(self.gold)), order)
        scores = calibrated(self.consensus, self.numeric, truths, order)
        ratios = ((truths - scores) ** 2 / self.variances) * teaches
        variances = self.variances * (ratios.sum() - ratios + START_TASKS) / (len(order) - teaches + START_TASKS)

        rising = np.argsort(self.grades[: None if order.size else self.votes.classes])
        low, high = np.searchsorted(self.grades[rising], scores + REACH * np.sqrt(variances) * [[-1], [1]])
        task = np.arange(len(scores)).repeat(high - low)
        near = rising[np.arange(len(task)) + (low - starts(high - low)[:-1])[task]]
        classes = len(self.grades)
        keys = np.union1d(task * classes + near, listed.task * classes + listed.label)
        candidates = Candidates(np.bincount(keys // classes), (keys % classes).astype(np.int32), classes)
        logs = -((self.grades[candidates.label] - candidates.spread(scores)) ** 2) / candidates.spread(2 * variances)
        return candidates, candidates.shares(np.exp(logs - candidates.spread(candidates.maxima(logs))))

    def _shares(self, by_classes: np.ndarray, by_bell: np.ndarray, order: np.ndarray) -> np.ndarray:
        """The bell's, for each task, by the probability that either gave to the gold of the other tasks."""
        shares = np.array([self._share_without_gold(), *OTHER_SHARES])
        logs = np.log(np.outer(by_classes[order], 1 - shares) + np.outer(by_bell[order], shares) + FLOOR)
        evidence = logs.sum(axis=0) + np.log([len(OTHER_SHARES), *np.ones(len(OTHER_SHARES))])
        by_task = np.full(len(self.gold), softmax(evidence) @ shares if order.size else shares[0])
        by_task[order] = softmax(evidence - logs, axis=1) @ shares
        return by_task

    def _share_without_gold(self) -> float:
        """On a long scale it is the part of the voters' agreement that lies in near misses."""
        numeric, most = self.numeric, 1 - (1 - LEAST_SHARE) * FEW_GRADES / self.votes.classes
        exact, near = (plain_alpha(numeric.task, numeric.label, grades) for grades in (None, self.grades))
        return max(min(1 - exact / near, most), LEAST_SHARE) if near > 0 else LEAST_SHARE

    def _at_the_median(self, answer: Recommendation, posteriors: np.ndarray) -> Recommendation:
        """It is the grade that is expected to be least off."""
        candidates = answer.candidates
        grades = self.grades[candidates.label]
        order = np.lexsort((grades, candidates.task))
        medians = kernels.sparse_votes.weighted_medians(candidates.first, grades[order], posteriors[order])
        chosen = candidates.decide(self.votes, 1 / (1 + abs(grades - candidates.spread(medians))))
        return replace(answer, labels=chosen.labels, ties=chosen.ties)
