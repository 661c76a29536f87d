"""A table of real votes, with its text replaced by positions."""

from dataclasses import dataclass, field, replace

import numpy as np

from analysis.columns import NOMINAL
from simulator.votes import NONE


@dataclass(frozen=True)
class VoteTable:
    """Names are sorted, and votes by task, voter and label, so that the order of a file's rows leaves no trace.

    Attributes:
        classes: Those that got a vote, and after them any that only the gold has. Grades that got a vote are in their
            order. Numbers on the interval scale have no names, and only `values`.
        task, voter, label: int32, an entry for each vote: its position in `tasks`, `voters` and `classes`.
        gold: int32, an entry for each task: its true class, or -1 if unknown. None without gold.
        notes: Sentences on what reading dropped, merged or kept, for the terminal and the report.
        open_answers: The classes belong to a task, as the answers to sums do, so there may be as many as votes.
        gold_why: For each task, why it has gold, as a review file says in lower case: "random", "uncertain" and so
            on. It is "given" for other gold, and "" without gold. None without a review file.
        gold_is_called_label: As in our own labels.csv, which is no truth.
        anonymous: The table had only counts by class. `voters` then just number each task's votes and are nobody, so
            no rule may weigh them, and nothing may be said of them.
        values: On the ordinal and interval scales, the number of each class. They rise among those that got a vote.
    """

    tasks: list[str]
    voters: list[str]
    classes: list[str]
    task: np.ndarray
    voter: np.ndarray
    label: np.ndarray
    gold: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    open_answers: bool = False
    gold_why: np.ndarray | None = None
    gold_is_called_label: bool = False
    anonymous: bool = False
    scale: str = NOMINAL
    values: np.ndarray = field(default_factory=lambda: np.empty(0))

    @property
    def has_gold(self) -> np.ndarray:
        """For each task, whether its true class is known."""
        return np.zeros(len(self.tasks), bool) if self.gold is None else self.gold != NONE

    def with_votes(self, kept: np.ndarray) -> "VoteTable":
        """The table as it would read with only those votes, so without the names that they do not use."""
        tasks, task = np.unique(self.task[kept], return_inverse=True)
        voters, voter = np.unique(self.voter[kept], return_inverse=True)
        classes, label = np.unique(self.label[kept], return_inverse=True)
        gold = None
        if self.gold is not None:
            classes = np.append(classes, np.setdiff1d(self.gold[tasks], [NONE, *classes]))
            places = np.full(max(len(self.classes), len(self.values)) + 1, NONE, np.int32)
            places[classes] = np.arange(len(classes))
            gold = places[self.gold[tasks]]
        return replace(
            self,
            tasks=[self.tasks[place] for place in tasks],
            voters=[self.voters[place] for place in voters],
            classes=[self.classes[place] for place in classes if self.classes],
            values=self.values[classes] if self.values.size else self.values,
            task=task.astype(np.int32),
            voter=voter.astype(np.int32),
            label=label.astype(np.int32),
            gold=gold,
            gold_why=None if self.gold_why is None else self.gold_why[tasks],
        )
