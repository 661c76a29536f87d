"""Votes as a rule sees them: one round's `Ballots`, or a whole table's `Votes`. The truth is among neither."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from simulator import kernels
from simulator.randomness import CommitteeSampler, Stream, task_addresses

Derived = TypeVar("Derived")

NONE = -1  # no vote, no decision, or nothing to learn from
ORDER, CAMPS = Stream("order"), Stream("camps")
EQUAL_WEIGHTS, OWN_CLASS_ONLY = np.empty((0, 0, 0)), np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class Ballots:
    """
    Attributes:
        votes: int16 (voters, tasks, replications), each the position of a class from 0, or -1 for none.
        tie_draws: (tasks, replications), uniform on [0, 1) and the same for every rule.
    """

    votes: np.ndarray
    tie_draws: np.ndarray
    classes: int

    @property
    def addresses(self) -> np.ndarray:
        """A random word for each task. The tie draws' bits serve, as a stream hashes them with its name."""
        return np.ascontiguousarray(self.tie_draws, np.float64).view(np.uint64)

    def uniform(self, purpose: str) -> np.ndarray:
        """A rule's own randomness: a draw on [0, 1) for each task, the same whenever that purpose is named."""
        return Stream("rule", purpose).uniform(self.addresses)

    def tally(self, weights: np.ndarray | None = None) -> np.ndarray:
        """Scores (classes, tasks, replications) under weights of (voters, replications), or equal ones.

        Where signed weights cancel, the scores come out equal, whatever the order of the voters.
        """
        return kernels.tally.count_votes(self.votes, self.classes) if weights is None else self.support(weights)

    def support(self, weights: np.ndarray, closeness: np.ndarray = OWN_CLASS_ONLY) -> np.ndarray:
        """`tally`, where a vote (row) gives each class (column) the part `closeness` of its weight."""
        weights = checked("weights", weights, self.votes.shape[::2])
        return kernels.tally.weigh_votes(self.votes, weights, self.classes, closeness)

    def winners(self, scores: np.ndarray) -> np.ndarray:
        """Decisions (tasks, replications). Scores within a relative 1e-9 tie, and the shared draw settles it."""
        shape = (self.classes, *self.tie_draws.shape)
        return kernels.tally.pick_winners(checked("scores", scores, shape), self.tie_draws)

    def best_other_than(self, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return self.winners(np.where(np.arange(self.classes)[:, None, None] == labels, -np.inf, scores))

    def heard(self) -> np.ndarray:
        """Whether anybody voted, (tasks, replications)."""
        return self.votes.max(axis=0) != NONE

    def with_votes(self, votes: np.ndarray) -> "Ballots":
        return Ballots(votes, self.tie_draws, self.classes)

    def with_draws(self, tie_draws: np.ndarray) -> "Ballots":
        return Ballots(self.votes, tie_draws, self.classes)

    def with_rows(self, indices: slice, rows: np.ndarray) -> "Ballots":
        """With other votes from those voters."""
        votes = self.votes.copy()
        votes[indices] = rows
        return self.with_votes(votes)

    def of_replications(self, chosen: np.ndarray) -> "Ballots":
        return Ballots(self.votes.take(chosen, axis=-1), self.tie_draws.take(chosen, axis=-1), self.classes)

    def of_tasks(self, chosen: slice) -> "Ballots":
        return Ballots(np.ascontiguousarray(self.votes[:, chosen]), self.tie_draws[chosen].copy(), self.classes)

    def votes_of(self, members: np.ndarray) -> np.ndarray:
        """The votes of the voters whom `members` (members, tasks, replications) names."""
        return np.take_along_axis(self.votes, members, axis=0)

    def until_clear(self, leads: np.ndarray, weights: np.ndarray | None, heaviest_first: bool) -> tuple["Ballots", int]:
        """The votes cast before the first class has a lead of `leads[votes of the second]`, and how many are asked."""
        held = EQUAL_WEIGHTS if weights is None else weights.reshape(len(weights), -1, weights.shape[-1])
        asking = np.ascontiguousarray(held, float), heaviest_first, leads, self.classes, self.addresses, ORDER.key
        votes, asked = kernels.committees.ask_until_clear(self.votes, *asking)
        return self.with_votes(votes), asked

    @cached_property
    def tables(self) -> list["RoundTable"]:
        """One for each replication in which anybody voted. Rules share them, and so what they derive from them."""
        voters, votes = self._voters_and_votes()
        replications = np.flatnonzero(self.heard().any(axis=0)).tolist()
        return [RoundTable(r, voters[..., r], votes[..., r], self.tie_draws[:, r]) for r in replications]

    def _voters_and_votes(self) -> tuple[np.ndarray, np.ndarray]:
        return np.broadcast_to(np.arange(len(self.votes))[:, None, None], self.votes.shape), self.votes


class Askable(Protocol):
    """A round's voters, any of whom can be asked."""

    def votes_of(self, members: np.ndarray) -> np.ndarray: ...

    def of_replications(self, chosen: np.ndarray) -> "Askable": ...

    def of_tasks(self, chosen: slice) -> "Askable": ...


class CommitteeBallots(Ballots):
    """Ballots that hold a committee's votes alone. Only reading `votes` costs time for each voter of the pool.

    Attributes:
        members: int32 (members, tasks, replications), each a voter's index.
        cast: Their ballots, with a row for each member.
        source: Where the votes of any other committee come from.
    """

    members: np.ndarray
    cast: Ballots
    source: Askable
    voters: int

    def __init__(self, members: np.ndarray, cast: Ballots, source: Askable, voters: int) -> None:
        vars(self).update(members=members, cast=cast, source=source, voters=voters)
        vars(self).update(tie_draws=cast.tie_draws, classes=cast.classes)

    @classmethod
    def drawn(cls, tasks: Ballots, source: Askable, sampler: CommitteeSampler) -> Self:
        """A committee for each of those tasks."""
        members = sampler.draw(tasks.addresses)
        return cls(members, Ballots(source.votes_of(members), tasks.tie_draws, tasks.classes), source, sampler.voters)

    @cached_property
    def votes(self) -> np.ndarray:  # type: ignore[override]
        votes = np.full((self.voters, *self.tie_draws.shape), NONE, np.int16)
        np.put_along_axis(votes, self.members, self.cast.votes, axis=0)
        votes.flags.writeable = False
        return votes

    def tally(self, weights: np.ndarray | None = None) -> np.ndarray:
        return self.cast.tally() if weights is None else self.support(weights)

    def support(self, weights: np.ndarray, closeness: np.ndarray = OWN_CLASS_ONLY) -> np.ndarray:
        size = len(self.members)  # each task has weights of its own, so it goes as a replication
        singly = Ballots(self.cast.votes.reshape(size, 1, -1), self.tie_draws.reshape(1, -1), self.classes)
        scores = singly.support(self._of_members(weights).reshape(size, -1), closeness)
        return scores.reshape(-1, *self.tie_draws.shape)

    def heard(self) -> np.ndarray:
        return self.cast.heard()

    def with_votes(self, votes: np.ndarray) -> Ballots:
        """Votes from outside the committee are dropped."""
        return self._with_cast(self.cast.with_votes(np.take_along_axis(votes, self.members, axis=0)))

    def with_draws(self, tie_draws: np.ndarray) -> Ballots:
        return self._with_cast(self.cast.with_draws(tie_draws))

    def of_replications(self, chosen: np.ndarray) -> Ballots:
        parts = self.members.take(chosen, axis=-1), self.cast.of_replications(chosen)
        return CommitteeBallots(*parts, self.source.of_replications(chosen), self.voters)

    def of_tasks(self, chosen: slice) -> Ballots:
        parts = self.members[:, chosen].copy(), self.cast.of_tasks(chosen)
        return CommitteeBallots(*parts, self.source.of_tasks(chosen), self.voters)

    def until_clear(self, leads: np.ndarray, weights: np.ndarray | None, heaviest_first: bool) -> tuple[Ballots, int]:
        cast, asked = self.cast.until_clear(
            leads, None if weights is None else self._of_members(weights), heaviest_first
        )
        return self._with_cast(cast), asked

    def _voters_and_votes(self) -> tuple[np.ndarray, np.ndarray]:
        order = self.members.argsort(axis=0)
        return np.take_along_axis(self.members, order, axis=0), np.take_along_axis(self.cast.votes, order, axis=0)

    def _with_cast(self, cast: Ballots) -> Ballots:
        return CommitteeBallots(self.members, cast, self.source, self.voters)

    def _of_members(self, weights: np.ndarray) -> np.ndarray:
        replications = self.members.shape[-1]
        return checked("weights", weights, (self.voters, replications))[self.members, np.arange(replications)]


def checked(name: str, array: np.ndarray, shape: tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """The array as kernels need it. They do not check their indices, so a wrong shape must stop here."""
    if not isinstance(array, np.ndarray) or array.shape != shape:
        raise ValueError(f"{name} must be an array of the shape {shape}, not {getattr(array, 'shape', type(array))}")
    return np.ascontiguousarray(array, dtype)


def checked_labels(name: str, labels: np.ndarray, shape: tuple[int, ...], classes: int) -> np.ndarray:
    given, labels = labels, checked(name, labels, shape, np.int16)
    if not (kernels.tally.are_labels(labels.ravel(), classes) and (labels is given or (labels == given).all())):
        raise ValueError(f"{name} name a class that does not exist: give whole numbers from -1 to {classes - 1}")
    return labels


@dataclass(frozen=True)
class Decisions:
    """What a rule made of a table of votes.

    Attributes:
        labels: For each task, the winner.
        ties: A row, (task, class), for each of the classes among which a draw picked a winner.
        settled: False if the rule was still moving at its last pass.
        weights: For each voter, if the rule is a weighted vote.
    """

    labels: np.ndarray
    ties: np.ndarray
    passes: int = 1
    settled: bool = True
    weights: np.ndarray | None = None

    @property
    def tied(self) -> np.ndarray:
        """For each task."""
        return np.bincount(self.ties[:, 0], minlength=len(self.labels)) > 0

    def probability_of(self, labels: np.ndarray) -> np.ndarray:
        """For each task, the probability over all draws that this label wins."""
        task, label = self.ties.T
        hits, level = (np.bincount(task, amounts, len(labels)) for amounts in (label == labels[task], None))
        return np.where(level > 0, hits / np.maximum(level, 1), self.labels == labels)


@dataclass(frozen=True)
class Votes:
    """A table of votes. It holds no gold, nor any class that only gold names.

    Attributes:
        task, voter, label: int32, an entry for each vote, in the order of the tasks.
        round_draws: The tasks' tie draws, if they are those of a simulated round.
    """

    task: np.ndarray
    voter: np.ndarray
    label: np.ndarray
    tasks: int
    voters: int
    classes: int
    round_draws: np.ndarray | None = None
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(cls, table: Any) -> Self:
        """From a table as the reader gives it."""
        task, voter, label = (np.ascontiguousarray(of, np.int32) for of in (table.task, table.voter, table.label))
        return cls(task, voter, label, len(table.tasks), len(table.voters), int(label.max()) + 1)

    @cached_property
    def first(self) -> np.ndarray:
        """Where each task's votes start, and where the last one's end."""
        return starts(np.bincount(self.task))

    @cached_property
    def per_task(self) -> np.ndarray:
        return np.diff(self.first)

    @cached_property
    def per_voter(self) -> np.ndarray:
        return np.bincount(self.voter, minlength=self.voters)

    @cached_property
    def tie_draws(self) -> np.ndarray:
        """One draw a task, shared by all rules."""
        if self.round_draws is not None:
            return self.round_draws
        return Stream("tie").uniform(task_addresses(0, range(1), self.tasks, range(1))).ravel()

    @property
    def swaps_equal_camps(self) -> bool:
        """A round tosses a coin between two camps of one size, or the order of a scenario's groups would decide."""
        return self.round_draws is not None and CAMPS.uniform(self.round_draws[:1].view(np.uint64))[0] < 0.5

    def derived(self, build: Callable[[Self], Derived]) -> Derived:
        """`build(self)`, worked out once for all the rules that need it."""
        if build not in self._derived:
            self._derived[build] = build(self)
        return self._derived[build]

    def for_rule(self, settings: Any) -> Self:
        """The votes as a rule with those settings weighs them."""
        return self

    def weighted_vote(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The winners, the ties as in `Decisions`, and each voter's loss against them."""
        cast = self.first, self.voter, self.label
        return kernels.sparse_votes.weighted_pass(*cast, weights, self.classes, self.tie_draws)

    def winners(self, scores: np.ndarray) -> Decisions:
        """From scores of (tasks, classes). Those within a relative 1e-9 tie, and the shared draw settles it."""
        top = checked("scores", scores, (self.tasks, self.classes)).max(axis=1, keepdims=True)
        if not np.isfinite(top).all():
            raise ValueError("the scores hold NaN or infinity")
        task, label = np.nonzero(scores >= top - kernels.tally.TIE_TOLERANCE * abs(top))
        return self.among(task, label)

    def among(self, task: np.ndarray, label: np.ndarray, passes: int = 1, settled: bool = True) -> Decisions:
        """Draws each task's winner from its leading classes, which are listed in the order of the tasks."""
        level = np.bincount(task)
        chosen = starts(level)[:-1] + (self.tie_draws * level).astype(int)
        return Decisions(label[chosen], np.c_[task, label][level[task] > 1], passes, settled)


class RoundTable:
    """One replication's round as `fuse` would read it: without the tasks, voters and classes that have no vote.

    Attributes:
        tasks, classes: Where those of the table are among the round's.
    """

    def __init__(self, replication: int, voters: np.ndarray, votes: np.ndarray, tie_draws: np.ndarray) -> None:
        """`voters` and their `votes` are (voters asked, tasks)."""
        task, row = np.nonzero(votes.T != NONE)
        columns = (np.unique(each, return_inverse=True) for each in (task, voters[row, task], votes[row, task]))
        (self.tasks, present, self.classes), places = zip(*columns, strict=True)
        cast = np.array(places, np.int32)
        cast.flags.writeable = False  # no rule can change what the others see
        sizes = len(self.tasks), len(present), len(self.classes)
        self.replication, self.votes = replication, Votes(cast[0], cast[1], cast[2], *sizes, tie_draws[self.tasks])


def starts(sizes: np.ndarray) -> np.ndarray:
    """Where each of consecutive runs of those sizes starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def ranges(first: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The indices from `first[i]` up to `first[i + 1]`, for each chosen i in turn."""
    sizes = np.diff(first)[chosen]
    return np.arange(sizes.sum()) + np.repeat(first[chosen] - starts(sizes)[:-1], sizes)


def sum_in_order(rows: np.ndarray) -> np.ndarray:
    """`sum` adds in pairs along memory's fastest axis, so a replication's last digits would depend on its block."""
    return np.ascontiguousarray(rows).sum(axis=0) if rows[0].size > 1 else rows.cumsum(axis=0)[-1]
