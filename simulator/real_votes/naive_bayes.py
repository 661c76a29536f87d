"""A naive Bayes vote, which is quick enough to try every voter: their order of worth, and what each one adds."""

import numpy as np
from scipy.special import expit, logit

from analysis.fusion.scores import paired_from_sums
from analysis.statistics import Interval
from simulator.real_votes.gold_model import FOLDS
from simulator.real_votes.table import VoteTable
from simulator.rules.tables.candidates import MOST_CANDIDATES, voted_classes
from simulator.votes import NONE

START_VOTES = 4  # made-up ones in each record, at the rate of the level above it
GROWTH = 4  # a panel grows by one part in so many, or by one voter
SCALES = (1, 0.5, 0.25, 0.125)
JITTER = 1e-9  # settles ties
LARGEST_SCORE = 300  # against overflow


class NaiveBayes:
    """On the votes of some tasks, which it numbers in the order given, against the `truths` of the table's tasks."""

    def __init__(self, table: VoteTable, tasks: np.ndarray, truths: np.ndarray) -> None:
        number = np.full(len(truths), NONE)
        number[tasks] = np.arange(len(tasks))
        kept = number[table.task] != NONE
        self.task, self.voter, self.label = number[table.task[kept]], table.voter[kept], table.label[kept]
        self.truth, self.voters, self.classes = truths[tasks], len(table.voters), max(len(table.classes), 2)
        self.candidates = voted_classes(self.task, self.label, self.classes)[0].completed(self.classes)
        self.place = self.candidates.places(self.task, self.label)
        self.is_truth = self.candidates.label == self.candidates.spread(self.truth)
        self.voter_and_label = np.unique(self.voter * np.int64(self.classes) + self.label, return_inverse=True)[1]
        self.has_votes = np.bincount(self.voter, minlength=self.voters) > 0

    def dropping(self) -> Interval:
        """The rise in error when one voter leaves the vote of all, with weights from the tasks of other folds."""
        fold, changes = np.arange(len(self.truth)) % FOLDS, np.zeros(len(self.task))
        for held_out in np.unique(fold):
            changes += self.change_without_each(*self.learn(fold != held_out)) * (fold == held_out)[self.task]
        total, squares = (np.bincount(self.voter, amounts, self.voters) for amounts in (changes, changes**2))
        return paired_from_sums(total, squares, len(self.truth) * self.has_votes)

    def learn(self, tasks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores before any vote, and the weight of each vote: how far it moves the log-odds of its label."""
        classes, label, seen = self.classes, self.candidates.label, tasks[self.task] * 1.0
        hit = seen * self.is_truth[self.place]

        def rate(group: np.ndarray, start: np.ndarray | float) -> np.ndarray:
            hits, tries = np.bincount(group, hit)[group], np.bincount(group, seen)[group]
            return (hits + START_VOTES * start) / (tries + START_VOTES)

        weights = logit(rate(self.voter, (hit.sum() + 2) / (seen.sum() + 3))) + np.log(classes - 1)
        jitter = JITTER * np.random.default_rng(0).random(len(label))
        if classes > MOST_CANDIDATES:  # "every other class" beats those that only absent voters gave
            return jitter + JITTER * (label == classes) - np.log(classes), weights
        counts = np.bincount(self.truth[tasks], minlength=classes) + START_VOTES
        prior = counts / counts.sum()
        odds = logit(prior)[self.label]
        return jitter + np.log(prior)[label], logit(rate(self.voter_and_label, expit(odds + weights))) - odds

    def ranks(self, is_last: np.ndarray) -> np.ndarray:
        """From 1, in the order in which the voters join a panel, as they most lower its log-loss.

        Naive Bayes is overconfident, so that every further voter would seem to do harm. Hence the best of `SCALES`.
        """
        base, weights = self.learn(np.ones(len(self.truth), bool))
        rank, tally, size = np.full(self.voters, np.nan), np.zeros(len(base)), 0
        while size < self.has_votes.sum():
            tempered = {scale: self._probabilities(base + scale * tally) for scale in SCALES}
            scale, probability = max(tempered.items(), key=lambda item: np.log(item[1][self.is_truth]).sum())
            moves = scale * weights
            gains = moves * self.is_truth[self.place] - np.log1p(probability[self.place] * np.expm1(moves))
            best_first = np.lexsort((-np.bincount(self.voter, gains, self.voters), is_last))
            added = best_first[(self.has_votes & np.isnan(rank))[best_first]][: max(size // GROWTH, 1)]
            rank[added] = size + 1 + np.arange(len(added))
            size += len(added)
            tally += self.candidates.tally(self.place, weights * np.isin(self.voter, added))
        return rank

    def change_without_each(self, base: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each vote, the change in its task's error if it is left out."""
        scores = base + self.candidates.tally(self.place, weights)
        winners = self._winners(scores)
        others = scores.copy()
        others[winners] = -np.inf
        winner, second = winners[self.task], self._winners(others)[self.task]
        rival = np.where(winner == self.place, second, winner)
        after = np.where(scores[self.place] - weights > scores[rival], self.place, rival)
        return self.is_truth[winner] * 1.0 - self.is_truth[after]

    def _winners(self, scores: np.ndarray) -> np.ndarray:
        leaders = np.flatnonzero(scores == self.candidates.spread(self.candidates.maxima(scores)))
        return leaders[np.searchsorted(leaders, self.candidates.first[:-1])]

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        unlisted = np.maximum(1 - self.candidates.sizes / self.classes, 0)
        return self.candidates.shares(np.exp(np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE)), unlisted)
