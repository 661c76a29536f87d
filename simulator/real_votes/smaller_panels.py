"""Which voters to keep. Each smaller panel is fused as the user would fuse it, so that they can get its error."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis import statistics
from analysis.fusion.scores import paired, with_interval
from simulator.real_votes.naive_bayes import NaiveBayes
from simulator.real_votes.numeric.grades import learner
from simulator.real_votes.review import Review
from simulator.real_votes.table import VoteTable
from simulator.rules.tables.recommended import Recommendation, recommend
from simulator.votes import NONE, Votes

LITTLE_LOST, MOST_LOST = 0.01, 0.03  # in error, by a panel that is advised: as expected, and at the top of the interval
MOST_OF_A_CLASS = 0.2  # that such a panel labels otherwise
MOST_VOTES = 50_000  # of a quick run
SMALL_CLASS = 20  # tasks; under so many, the share of them that changes says little
SMALL_SIZES = 3  # are all tried
SHARES_OF_THE_VOTES = np.arange(1, 8) / 8  # give the larger sizes, which are bisected
QUICK_STARTS, QUICK_GOLD = 1, 200  # of ebcc, and tasks that teach: more take most of the time and change few labels
MOST_CONFIRMED = 2  # panels that are fused in full


@dataclass(frozen=True)
class PanelSearch:
    """
    Attributes:
        answer: The recommended answer from all voters, which on a gold task has not seen that gold.
        is_bad: For each voter, whether its verdict is that it is clearly bad.
    """

    table: VoteTable
    review: Review
    answer: Recommendation
    is_bad: np.ndarray

    def tables(self) -> tuple[dict[str, np.ndarray], pd.DataFrame]:
        """The columns `dropping` and `rank` of voters.csv, and panels.csv."""
        table, tasks = self.table, self._tasks()
        assert table.gold is not None
        dropping = NaiveBayes(table, tasks[self.review.in_sample[tasks]], table.gold).dropping()
        # Ranked on the gold, a panel would be those who were lucky there, and would then be scored on the same luck.
        rank = NaiveBayes(table, self.review.order, self.answer.labels).ranks(is_last=self.is_bad)
        return {**with_interval("dropping", dropping), "rank": rank}, self._panels(rank, tasks)

    def _tasks(self) -> np.ndarray:
        """As many as `MOST_VOTES` allow: those that teach, and then others at random."""
        review = self.review
        kinds = review.in_sample, review.teaches & ~review.in_sample, ~review.teaches
        tasks = np.concatenate([review.among(kind) for kind in kinds])
        return tasks[: np.searchsorted(np.cumsum(np.bincount(self.table.task)[tasks]), MOST_VOTES) + 1]

    def _panels(self, rank: np.ndarray, tasks: np.ndarray) -> pd.DataFrame:
        """A row for each size that is tried. The smallest that loses little is advised, if a full run confirms it."""
        everyone, sound = len(self.table.voters), int(np.count_nonzero(~self.is_bad))
        rank_of_vote, is_sampled = rank[self.table.voter], np.isin(self.table.task, tasks)
        rows = {everyone: self._scores(self.answer.labels, self.review.order)}

        def loses_little(size: int, is_quick: bool = True) -> bool:
            if not (is_quick and size in rows):
                kept, scope = (is_sampled, tasks) if is_quick else (True, self.review.order)
                rows[size] = self._scores(self._fused(kept & (rank_of_vote <= size), is_quick), scope)
            return size <= sound and _is_little_loss(rows[size])

        for size in range(1, min(SMALL_SIZES + 1, everyone)):
            loses_little(size)
        sizes = {*np.quantile(rank_of_vote, SHARES_OF_THE_VOTES, method="lower").astype(int).tolist(), sound}
        bisect_left(sorted(size for size in sizes if SMALL_SIZES < size <= sound), True, key=loses_little)
        hopeful = [size for size in sorted(rows) if size < everyone and loses_little(size)]
        advised = next((size for size in hopeful[:MOST_CONFIRMED] if loses_little(size, is_quick=False)), None)
        return pd.DataFrame(
            {"voters": size, "vote_share": np.mean(rank_of_vote <= size), **rows[size], "advised": size == advised}
            for size in sorted(rows)
        )

    def _scores(self, labels: np.ndarray, tasks: np.ndarray) -> dict[str, float]:
        """A panel's labels against those from all voters, on those tasks."""
        answer, before = self.answer, self.answer.labels
        scored, differs = tasks[self.review.in_sample[tasks]], labels != before
        wrong, wrong_before = ((each != self.table.gold)[scored] for each in (labels, before))
        scores = panel_scores(wrong, wrong_before, differs[scored], differs[tasks].mean())
        sizes, changes = np.bincount(before[tasks]), np.bincount(before[tasks], differs[tasks])
        scores["class_changed"] = (changes / np.maximum(sizes, SMALL_CLASS)).max()
        return scores | {"expected_loss": (answer.confidence - answer.confidence_in(labels))[tasks].mean()}

    def _fused(self, kept: np.ndarray, is_quick: bool) -> np.ndarray:
        """The recommended answer from those votes, and -1 for a task that has none of them."""
        if not kept.any():
            return np.full(len(self.table.tasks), NONE)
        table, part = self.table, self.table.with_votes(kept)
        votes, tasks = Votes.of(part), np.unique(table.task[kept])
        teaching = self.review.among(self.review.teaches)
        teaching = np.searchsorted(tasks, teaching[np.isin(teaching, tasks)])
        learn = learner(recommend(votes, QUICK_STARTS if is_quick else None), part, votes)
        answer = learn(teaching[:QUICK_GOLD] if is_quick else teaching)
        labels = np.full(len(table.tasks), NONE)
        labels[tasks] = pd.Index(table.classes).get_indexer(part.classes)[answer.labels]
        return labels


def panel_scores(wrong: np.ndarray, wrong_before: np.ndarray, differs: np.ndarray, changed: float) -> dict[str, float]:
    """From the errors of a panel and of all voters on the gold tasks, and where they differ.

    `changed` is the share of all tasks on which they differ. That takes no gold, and only there can anything be lost,
    so `most_lost` is far sharper than the gold alone would allow.
    """
    losses = wrong * 1.0 - wrong_before
    error = with_interval("error", statistics.binomial([wrong.sum()], len(wrong)).at(0))
    most_lost = changed * paired(losses[differs]).high if differs.any() else changed
    return error | with_interval("difference", paired(losses)) | {"changed": changed, "most_lost": most_lost}


def _is_little_loss(scores: dict[str, float]) -> bool:
    """Or none. To lose much of a rare class costs little in error, but that class may be the one that matters."""
    is_little = min(scores["expected_loss"], scores["most_lost"]) <= LITTLE_LOST and scores["most_lost"] <= MOST_LOST
    return bool(scores["most_lost"] <= 0 or (is_little and scores["class_changed"] <= MOST_OF_A_CLASS))
