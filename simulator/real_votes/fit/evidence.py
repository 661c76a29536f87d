"""The votes that a fit rests on, each set against a truth: the gold, or else a consensus."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from simulator.real_votes.gold_question import learn_or_ask
from simulator.real_votes.numeric.grades import learner
from simulator.real_votes.review import Review
from simulator.real_votes.table import VoteTable
from simulator.rules.tables.confusion_em import Hierarchical, expectation_maximisation
from simulator.rules.tables.confusions import Confusions
from simulator.rules.tables.copies import find_copies
from simulator.rules.tables.recommended import recommend
from simulator.votes import Votes, ranges, starts

FEWEST_GOLD = 30  # tasks; fewer say less about the voters than a consensus on the rest does
CASES_AT_ONCE = 200_000  # to spare memory
LEAST_POSTERIOR = 0.01  # of a task's largest; smaller ones would multiply the work and change little


@dataclass(frozen=True)
class Evidence:
    """A case is a task under one truth. A task with gold has one case, and any other has one for each likely class.

    Attributes:
        task, truth, weight: An entry for each case. The weights of a task's cases sum to 1.
        on_gold: Whether all truths are gold. If not, errors are only disagreements with a consensus.
    """

    table: VoteTable
    task: np.ndarray
    truth: np.ndarray
    weight: np.ndarray
    on_gold: bool

    @property
    def classes(self) -> int:
        return len(self.table.classes)

    @cached_property
    def prior(self) -> np.ndarray:
        return np.bincount(self.truth, self.weight, self.classes) / self.weight.sum()

    @cached_property
    def sizes(self) -> np.ndarray:
        """The votes of each task."""
        return np.bincount(self.table.task)

    def votes_of(self, cases: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each vote of those cases: its case's position among them, its voter, and its entry, truth × K + label."""
        case = np.repeat(np.arange(len(cases)), self.sizes[self.task[cases]])
        vote = ranges(starts(self.sizes), self.task[cases])
        return case, self.table.voter[vote], self.truth[cases][case] * self.classes + self.table.label[vote]

    def confusions(self) -> sparse.csr_array:
        """(voters, K × K) counts."""
        shape = (len(self.table.voters), self.classes**2)
        counts = sparse.csr_array(shape)
        for cases in np.array_split(np.arange(len(self.task)), len(self.task) // CASES_AT_ONCE + 1):
            case, voter, entry = self.votes_of(cases)
            counts += sparse.csr_array((self.weight[cases][case], (voter, entry)), shape)
        return counts


def gather(table: VoteTable, gold_sample: str | None = None) -> Evidence:
    """With enough gold on random tasks, only these are evidence: a consensus would hide a wrong majority."""
    known, votes, review = table.has_gold, Votes.of(table), Review(table, gold_sample)
    if table.gold is not None and review.in_sample.sum() >= min(FEWEST_GOLD, len(table.tasks)):
        if review.is_assumed.any() or table.gold_is_called_label:  # only for its questions
            learn_or_ask(review, learner(recommend(votes), review.table, votes))
        kept, truth = review.in_sample[table.task], table.gold[review.in_sample]
        sample = replace(table.with_votes(kept), classes=table.classes, label=table.label[kept], gold=truth)
        return Evidence(sample, np.arange(len(truth)), truth, np.ones(len(truth)), True)
    task, truth, weight = _consensus(replace(votes, classes=len(table.classes)))
    if table.gold is not None:
        kept = ~known[task] | (np.diff(task, prepend=-1) > 0)
        task, truth, weight = task[kept], np.where(known[task], table.gold[task], truth)[kept], weight[kept]
    return Evidence(table, task, truth, weight / np.bincount(task, weight)[task], False)


def _consensus(votes: Votes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each task's likely classes and their posteriors, if voters who are no copies were independent.

    So the fit is right for independent voters, and too hopeful for others. The posteriors that `fuse` recommends are
    softened for dependence, and would make voters look worse than they are.
    """
    confusions = votes.derived(Confusions)
    candidates, (powers, _) = confusions.candidates, find_copies(votes)
    posteriors = expectation_maximisation(confusions, Hierarchical(confusions), powers).values
    likely = posteriors >= LEAST_POSTERIOR * candidates.spread(candidates.maxima(posteriors))
    return candidates.task[likely], candidates.label[likely], posteriors[likely]
