"""Which voters to keep. Each smaller panel is fused as the user would fuse it, so that they can get its error."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.fusion import panels
from simulator.real_votes.gold_model import FOLDS, with_gold
from simulator.real_votes.review import Review
from simulator.real_votes.table import VoteTable
from simulator.rules.tables.recommended import Recommendation, recommend
from simulator.votes import NONE, Votes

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
        sizes = len(table.voters), len(table.classes)
        scored = tasks[self.review.in_sample[tasks]]
        dropping = panels.dropping(self._votes_on(scored, table.gold), *sizes)
        # Ranked on the gold, a panel would be those who were lucky there, and would then be scored on the same luck.
        every_vote = self._votes_on(self.review.order, self.answer.labels)
        rank = panels.rank_voters(every_vote, self.is_bad, len(table.classes))
        return {**dropping, "rank": rank}, self._panels(rank, tasks)

    def _tasks(self) -> np.ndarray:
        """As many as `MOST_VOTES` allow: those that teach, and then others at random."""
        review = self.review
        kinds = review.in_sample, review.teaches & ~review.in_sample, ~review.teaches
        tasks = np.concatenate([review.among(kind) for kind in kinds])
        return tasks[: np.searchsorted(np.cumsum(np.bincount(self.table.task)[tasks]), MOST_VOTES) + 1]

    def _votes_on(self, tasks: np.ndarray, truths: np.ndarray) -> panels.KnownVotes:
        table, number = self.table, np.full(len(truths), NONE)
        number[tasks] = np.arange(len(tasks))
        kept = number[table.task] != NONE
        cast = number[table.task[kept]], table.voter[kept], table.label[kept]
        return panels.KnownVotes(*cast, truths[tasks], number[tasks] % FOLDS)

    def _panels(self, rank: np.ndarray, tasks: np.ndarray) -> pd.DataFrame:
        """A row for each size that is tried. The smallest that loses little is advised, if a full run confirms it."""
        everyone, sound = len(self.table.voters), int(np.count_nonzero(~self.is_bad))
        rank_of_vote, is_sampled = rank[self.table.voter], np.isin(self.table.task, tasks)
        rows = {everyone: self._scores(self.answer.labels, self.review.order)}

        def loses_little(size: int, is_quick: bool = True) -> bool:
            if not (is_quick and size in rows):
                kept, scope = (is_sampled, tasks) if is_quick else (True, self.review.order)
                rows[size] = self._scores(self._fused(kept & (rank_of_vote <= size), is_quick), scope)
            return size <= sound and panels.loses_little(rows[size])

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
        before, posteriors = self.answer.labels, self.answer.posteriors
        scored, differs = tasks[self.review.in_sample[tasks]], labels != before
        wrong, wrong_before = ((each != self.table.gold)[scored] for each in (labels, before))
        scores = panels.panel_scores(wrong, wrong_before, differs[scored], differs[tasks].mean())
        sizes, changes = np.bincount(before[tasks]), np.bincount(before[tasks], differs[tasks])
        scores["class_changed"] = (changes / np.maximum(sizes, SMALL_CLASS)).max()
        return scores | {"expected_loss": (posteriors.of(before) - posteriors.of(labels))[tasks].mean()}

    def _fused(self, kept: np.ndarray, is_quick: bool) -> np.ndarray:
        """The recommended answer from those votes, and -1 for a task that has none of them."""
        if not kept.any():
            return np.full(len(self.table.tasks), NONE)
        table, part = self.table, self.table.with_votes(kept)
        votes, tasks = Votes.of(part), np.unique(table.task[kept])
        teaching = self.review.among(self.review.teaches)
        teaching = np.searchsorted(tasks, teaching[np.isin(teaching, tasks)])
        consensus = recommend(votes, QUICK_STARTS if is_quick else None)
        answer = with_gold(consensus, part, votes, teaching[:QUICK_GOLD] if is_quick else teaching)
        labels = np.full(len(table.tasks), NONE)
        labels[tasks] = pd.Index(table.classes).get_indexer(part.classes)[answer.labels]
        return labels
