"""The scenario's voters: the fitted groups as a pool or a panel, with their numbers rounded as the file has them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import binom

from analysis import theory
from simulator.real_votes.fit import PANEL, POOL
from simulator.real_votes.fit.difficulty import MOST_ROWS, Difficulty, find_difficulty
from simulator.real_votes.fit.evidence import Evidence
from simulator.real_votes.fit.groups import Groups, find_groups
from simulator.real_votes.table import VoteTable

DECIMALS = 4  # of a matrix; shares have two more
HARMLESS, HARMLESS_PART = 0.01, 0.1  # a difference between errors, and the same as a part of one
MOST_UNVOTED, NEARLY_ALL = 0.5, 0.9  # shares of the tasks: that a pool allows to get no vote, and that a voter takes
DRAWS = 100_000  # simulated tasks: a standard error of at most 0.0016
MOST_DRAWN_ENTRIES = 4 * 10**6  # tasks times classes


@dataclass(frozen=True)
class Assignment:
    """How a task gets its votes: from each voter of a pool by chance, or a fixed number from a panel.

    Attributes:
        blend: (scenario's groups, fitted groups) the part of each one's votes that comes from each fitted group.
    """

    model: str
    counts: np.ndarray
    participation: np.ndarray
    blend: np.ndarray

    @property
    def votes_a_task(self) -> float:
        return float(self.counts @ self.participation)

    @property
    def unvoted(self) -> float:
        """The probability that a task gets no vote."""
        return float(np.prod((1 - self.participation) ** self.counts))

    def distance(self, sizes: np.ndarray) -> float:
        """How far its number of votes on a task, given at least one, is from the real tasks' `sizes`.

        It is the earth mover's distance of the logarithms, as the first votes count most.
        """
        numbers = np.arange(2 * sizes.max() + 20)
        law = np.ones(1)
        for count, participation in zip(self.counts, self.participation, strict=True):
            law = np.convolve(law, binom.pmf(numbers, count, participation))[: len(numbers)]
        real = np.bincount(sizes, minlength=len(numbers)) / len(sizes)
        gaps = np.cumsum(law[1:] / (1 - law[0]) - real[1:])
        return float(np.abs(gaps) @ np.log1p(1 / numbers[1:]))


@dataclass(frozen=True)
class FittedVoters:
    """
    Attributes:
        groups, difficulty: Those of the real voters. A pool has the same groups, and a panel blends them into one.
    """

    prior: np.ndarray
    assignment: Assignment
    groups: Groups
    difficulty: Difficulty

    @cached_property
    def shares(self) -> np.ndarray:
        """Of the tasks at each degree of difficulty."""
        return _rounded(self.difficulty.shares, 10 ** (DECIMALS + 2))

    @cached_property
    def matrices(self) -> np.ndarray:
        """(degrees, scenario's groups, K, K)."""
        return _rounded(np.einsum("sg,zgkl->zskl", self.assignment.blend, self.difficulty.matrices), 10**DECIMALS)

    @property
    def names(self) -> list[str]:
        """Of the real voters' groups."""
        return [f"group{number + 1}" for number in range(len(self.groups.matrices))]

    @property
    def error(self) -> float:
        """Plurality's, where a task without a vote is an error."""
        return self.assignment.unvoted + (1 - self.assignment.unvoted) * self.voted_error

    @cached_property
    def voted_error(self) -> float:
        """On the tasks that get a vote, which are all that a table has: from the theory, or by draws if slow."""
        unvoted, is_quick = self.assignment.unvoted, len(self.shares) * len(self.prior) <= MOST_ROWS
        exact = theory.mixed_error(self.parts).value if is_quick else None
        if exact is not None:
            return max(exact - unvoted, 0) / (1 - unvoted)
        return float(plurality_errors(*self.simulated).mean())

    @property
    def draws(self) -> int:
        return min(DRAWS, MOST_DRAWN_ENTRIES // len(self.prior))

    @cached_property
    def simulated(self) -> tuple[np.ndarray, np.ndarray]:
        """Tallies and truths, both (tasks, classes), of those among `draws` tasks that get a vote."""
        rng, classes, tasks = np.random.default_rng(0), len(self.prior), self.draws
        joint = np.outer(self.shares, self.prior).ravel()
        quantiles = (np.arange(tasks) + 0.5) / tasks  # degrees and truths come in their proportions, and are not drawn
        degree, truth = np.divmod(np.searchsorted(np.cumsum(joint), quantiles), classes)
        tallies = np.zeros((tasks, classes), np.int64)
        for group, (count, rate) in enumerate(zip(self.assignment.counts, self.assignment.participation, strict=True)):
            tallies += rng.multinomial(rng.binomial(count, rate, tasks), self.matrices[degree, group, truth])
        voted = tallies.any(axis=1)
        return tallies[voted], np.arange(classes) == truth[voted, None]

    @cached_property
    def parts(self) -> list[tuple[float, theory.Crowd]]:
        """For each degree of difficulty, its share of the tasks and the voters there, as the theory takes them."""
        counts, participation = self.assignment.counts, self.assignment.participation
        degrees = zip(self.shares, self.matrices, strict=True)
        return [(share, theory.Crowd(matrices, counts, participation, self.prior)) for share, matrices in degrees]


def fit_voters(table: VoteTable, evidence: Evidence, model: str | None = None) -> tuple[FittedVoters, FittedVoters]:
    """The voters as the whole table assigns them, for the scenario; and as the evidence's tasks do, for the checks."""
    groups = find_groups(evidence.confusions(), evidence.classes)
    difficulty, prior = find_difficulty(evidence, groups), _rounded(evidence.prior, 10 ** (DECIMALS + 2))
    # A voter who is not in the evidence is at -1, and so gets the groups' shares for its probabilities.
    places = pd.Index(evidence.table.voters).get_indexer(table.voters)
    everyone = replace(groups, members=np.vstack([groups.members, groups.members.mean(axis=0)])[places])

    def assigned(model: str, votes: VoteTable, voters: Groups) -> FittedVoters:
        return FittedVoters(prior, {PANEL: _panel, POOL: _pool}[model](votes, voters.members), voters, difficulty)

    panel, pool = (assigned(each, table, everyone) for each in (PANEL, POOL))
    whole = {PANEL: panel, POOL: pool}[model] if model else _better(panel, pool, np.bincount(table.task))
    is_all = len(evidence.table.tasks) == len(table.tasks)
    return whole, whole if is_all else assigned(whole.assignment.model, evidence.table, groups)


def plurality_errors(tallies: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """Each task's probability of a wrong decision, with ties at their expected value."""
    top = tallies == tallies.max(axis=1, keepdims=True)
    return (1 - (top * truths).sum(axis=1) / top.sum(axis=1)).clip(0, 1)


def _better(panel: FittedVoters, pool: FittedVoters, sizes: np.ndarray) -> FittedVoters:
    """Of the panel and the pool. Only the pool keeps the groups apart, but chance in its size adds to its error.

    So it is chosen where the real numbers of votes vary as its own do, or where that makes little difference.
    """
    if pool.assignment.distance(sizes) <= panel.assignment.distance(sizes) + 1e-9:
        return pool
    if len(pool.assignment.counts) == 1:  # no groups to keep apart
        return panel
    harmless = abs(pool.error - panel.error) <= min(HARMLESS, HARMLESS_PART * panel.error)
    return pool if harmless else panel


def _panel(table: VoteTable, members: np.ndarray) -> Assignment:
    """As many votes as the median task has, each from a voter who is drawn as often as it votes."""
    votes = np.bincount(table.voter) @ members
    size = int(np.quantile(np.bincount(table.task), 0.5, method="lower"))
    return Assignment(PANEL, np.array([size]), np.ones(1), votes[None] / votes.sum())


def _pool(table: VoteTable, members: np.ndarray) -> Assignment:
    """Each group with a whole number of voters, who take a task by chance.

    A table lacks the tasks that nobody voted on, so the rates allow for them.
    """
    votes = np.bincount(table.voter) @ members
    voters = len(members)
    shares = _rounded(members.mean(axis=0), voters)
    counts = np.maximum(np.round(shares * voters), 1).astype(int)
    true_rates = votes / members.sum(axis=0).clip(1e-9) / len(table.tasks)
    # Participation makes up for the rounding of a count, but those who take nearly every task have no room for that.
    rates = np.where(true_rates > NEARLY_ALL, true_rates, votes / counts / len(table.tasks))
    unvoted = 0.0
    for _ in range(100):  # to the fixed point, as the rates and the unvoted tasks depend on each other
        taken = np.clip(rates * (1 - min(unvoted, MOST_UNVOTED)), 1e-12, 1)
        assignment = Assignment(POOL, counts, np.array([float(f"{rate:.4g}") for rate in taken]), np.eye(len(counts)))
        unvoted = assignment.unvoted
    return assignment


def _rounded(rows: np.ndarray, units: int) -> np.ndarray:
    """By largest remainder, to multiples of 1 / `units`, so that each row still sums to 1."""
    scaled = rows * units
    whole = np.floor(scaled)
    rank = np.argsort(np.argsort(whole - scaled, axis=-1, kind="stable"), axis=-1)
    return (whole + (rank < units - whole.sum(axis=-1, keepdims=True))) / units
