"""The tasks and votes of the next few rounds.

A voter's draws do not depend on any decision, so it can vote some rounds ahead without changing a number.
Python's cost per agent is then paid once a batch, and blocks can stay small enough for the processor's cache.
For the same reason, a committee's votes can be drawn when it is asked, and are those that it would cast anyway.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from simulator import kernels
from simulator.model.feedback import Round
from simulator.model.pool import VoterPool
from simulator.randomness import Stream, task_addresses, uniform_by_key
from simulator.registry import PluginFaults
from simulator.voters import Member, Tasks, VoterGroup
from simulator.votes import NONE, Ballots, CommitteeBallots, checked_labels

NO_SHIFTS = np.empty((0, 0, 0), np.int16)
TRUTH, HARD, TIES, RESTS, PERCEIVES = map(Stream, ("truth", "hard", "ties", "rests", "perceives"))


class VoteBatch:
    """Some rounds' tasks, and the votes on them.

    If it is `balanced`, the first task of every `tasks_per_round` is of any class alike, whatever the prior.

    Attributes:
        seeds: An address for each replication.
        absent: The indices of voters who have left.
        votes: (rounds, voters, tasks, replications), with no voters where votes are drawn on demand.
    """

    def __init__(
        self, pool: VoterPool, rounds: range, addresses: np.ndarray, seeds: np.ndarray, balanced: bool = False
    ) -> None:
        cell = pool.cell
        self.pool, self.cell, self.rounds, self.seeds, self.classes = pool, cell, rounds, seeds, len(cell.classes)
        self.absent: list[int] = []
        self.degrees = _degrees(cell.difficulty, addresses)
        truths = TRUTH.sample(addresses, np.array([cell.prior]))
        if balanced and not cell.has_even_prior:
            _spread_over_classes(truths[0, :: cell.tasks_per_round], addresses[0, 0], np.flatnonzero(cell.prior))
        self.tasks = Tasks(rounds, truths, self.degrees > 0, addresses)
        self.tie_draws = TIES.uniform(addresses)
        self._flat_votes = np.empty((len(rounds), len(pool.voting_order), addresses[0].size), np.int16)
        self.votes = self._flat_votes.reshape(*self._flat_votes.shape[:2], *addresses.shape[1:])
        for shared in (addresses, self.tasks.hard, truths, self.tie_draws, self.votes):
            shared.flags.writeable = False  # no voter or rule can change what the others see
        self._flat_addresses = addresses.reshape(len(rounds), -1)
        self._rows = {name: self._rows_of(name).reshape(len(rounds), -1) for name in pool.groups}

    def cast(self, voter_index: int, count: int = 1) -> None:
        """One voter's votes: by its matrix, as its kind sees fit, through its ballot, where it takes part.

        A `count` of voters vote together, if they make one of the pool's `turns`.
        """
        name, index, sampler = self.pool.places[voter_index]
        pool, voters, rows = self.pool, slice(voter_index, voter_index + count), self._rows[name]
        group, addresses = pool.groups[name], self._flat_addresses
        if name not in pool.plain and (group.beta_shapes or group.is_scheduled):
            voter = np.full((1, 1, 1), voter_index, np.int32)
            shifts = self.shifts(voter, np.array(self.rounds), self.tasks.addresses, self.seeds)
            rows = rows + shifts.reshape(rows.shape)
        sampler.fill(self._flat_votes, voter_index, pool.vote_keys[voters], addresses, rows)
        if name not in pool.plain:
            self._alter(voter_index, name, index)
        if group.participation < 1:
            keys = pool.presence_keys[voters]
            kernels.draws.drop_absent(addresses, keys, group.participation, self._flat_votes, voter_index)

    def _alter(self, voter_index: int, name: str, index: int) -> None:
        group, addresses = self.pool.groups[name], self.tasks.addresses
        member = Member(name, index, 0 if group.collude else index, self._votes_of)
        with PluginFaults(f"voters.{name}", type(group)):
            votes = group.vote(member, self.tasks, self.votes[:, voter_index])
            votes = checked_labels("votes", votes, addresses.shape, self.classes)
        if question := group.question(self.classes):  # colluders agree on a class, but each has its own question
            votes = np.where(votes == NONE, NONE, question.ask(votes, addresses, name, index).vote)
        self.overrule(voter_index, votes)

    def overrule(self, voter_index: int, votes: np.ndarray) -> None:
        self._flat_votes[:, voter_index] = votes.reshape(len(self.rounds), -1)

    def leave_out(self, voter_indices: list[int]) -> None:
        self.absent = voter_indices
        if self.pool.voting_order:
            self._flat_votes[:, voter_indices] = NONE

    def round(self, number: int) -> tuple[Round, Ballots]:
        """With a committee, the ballots are those of the one that rules share."""
        row = number - self.rounds.start
        newcomers = None if self._newcomers is None else self._newcomers[row]
        tasks = Round(number, self.tasks.truths[row], self.tasks.addresses[row], self.degrees[row], newcomers)
        ballots = Ballots(self.votes[row], self.tie_draws[row], self.classes)
        if self.cell.committee is None:
            return tasks, ballots
        rows = np.stack([each[row] for each in self._rows.values()]).reshape(-1, *tasks.truths.shape)
        source = ballots if self.pool.voting_order else OnDemand(self, number, tasks.addresses, rows, self.seeds)
        return tasks, CommitteeBallots.drawn(ballots, source, self.pool.committee_sampler)

    def shifts(self, voters: np.ndarray, rounds: np.ndarray, addresses: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        """How far each vote's row of its sampler lies past its group's. The first axis is of rounds or of members.

        A matrix is linear in an attack's strength and in a level of perception. So a vote at any value of those
        is drawn from the matrix at 1, with that probability, and else from the matrix at 0.
        """
        pool, population = self.pool, self.cell.population
        shape, stride = np.broadcast_shapes(voters.shape, addresses.shape), self.classes * len(self.cell.difficulty)
        shifts, keyed = np.zeros(shape, np.int16), addresses ^ pool.vote_keys[voters]
        if population.scheduled:
            strengths = self._strengths[rounds[:, None, None] - self.rounds.start, pool.group_numbers[voters]]
            shifts += np.int16(stride) * (RESTS.uniform(keyed) >= strengths)
        if population.is_drawn:
            who, when = np.broadcast_to(voters, shape).copy(), np.broadcast_to(rounds, shape[0]).copy()
            levels = kernels.newcomers.levels(who, when, seeds, pool.life_keys, pool.hazards, pool.beta_shapes)
            shifts += np.int16(2 * stride) * (PERCEIVES.uniform(keyed) >= levels)
        return shifts

    def where_present(self, votes: np.ndarray, voters: np.ndarray, addresses: np.ndarray) -> np.ndarray:
        draws = uniform_by_key(addresses, self.pool.presence_keys[voters])
        return np.where(draws < self.pool.participation[voters], votes, NONE)

    @cached_property
    def _strengths(self) -> np.ndarray:
        """(rounds, groups). It is 1 for a group at rest, whose rows say so already."""
        groups = self.pool.groups.values()
        return np.array([[1.0 if _rests(group, n) else group.strength_in(n) for group in groups] for n in self.rounds])

    @cached_property
    def _newcomers(self) -> np.ndarray | None:
        pool = self.pool
        if not (any(group.churn for group in pool.groups.values()) and self.cell.learns):
            return None
        return kernels.newcomers.replaced(pool.life_keys, pool.hazards, self.seeds, self.rounds.start, len(self.rounds))

    def _votes_of(self, group: str) -> np.ndarray:
        return self.votes[:, self.cell.voter_indices[group]]

    def _rows_of(self, name: str) -> np.ndarray:
        """Each task's row of the group's samplers."""
        if name not in self.pool.varying:
            return self.tasks.truths
        resting = np.array([_rests(self.pool.groups[name], number) for number in self.rounds])[:, None, None]
        situations = self.degrees + len(self.cell.difficulty) * resting
        return (self.tasks.truths + self.classes * situations).astype(np.int16)


@dataclass(frozen=True)
class OnDemand:
    """The votes of one round, drawn only for those who are asked. `rows` is (groups, tasks, replications)."""

    batch: VoteBatch
    number: int
    addresses: np.ndarray
    rows: np.ndarray
    seeds: np.ndarray

    def votes_of(self, members: np.ndarray) -> np.ndarray:
        batch, population, shifts = self.batch, self.batch.cell.population, NO_SHIFTS
        if population.scheduled or population.is_drawn:
            shifts = batch.shifts(members, np.array([self.number]), self.addresses, self.seeds)
        votes = kernels.committees.sample_members(members, self.addresses, *batch.pool.stacked, self.rows, shifts)
        if any(group.participation < 1 for group in population.present.values()):
            votes = batch.where_present(votes, members, self.addresses)
        return np.where(np.isin(members, batch.absent), NONE, votes) if batch.absent else votes

    def of_replications(self, chosen: np.ndarray) -> Self:
        addresses, rows = self.addresses.take(chosen, axis=-1), self.rows.take(chosen, axis=-1)
        return replace(self, addresses=addresses, rows=rows, seeds=self.seeds[chosen])

    def of_tasks(self, chosen: slice) -> Self:
        return replace(self, addresses=self.addresses[chosen].copy(), rows=self.rows[:, chosen].copy())


def fresh_tasks(
    pool: VoterPool, replications: np.ndarray, as_in: int, tasks: int, draw: int = 0
) -> tuple[Round, Ballots]:
    """Tasks of no round, put to the voters of those replications as they are in round `as_in`.

    Another `draw` has other tasks. They are `balanced`, so that even the rarest class comes up.
    """
    span = range(replications.min(), replications.max() + 1)
    chosen = replications - span.start
    addresses = task_addresses(pool.cell.seed, range(-1 - draw, -draw), tasks, span).take(chosen, axis=-1)
    batch = VoteBatch(pool, range(as_in, as_in + 1), addresses, pool.replication_seeds(span)[chosen], balanced=True)
    for turn in pool.turns:
        batch.cast(turn.start, len(turn))
    return batch.round(as_in)


def _spread_over_classes(truths: np.ndarray, addresses: np.ndarray, classes: np.ndarray) -> None:
    """Gives each class an equal part of the rows of `truths`, give or take one, with a draw for each replication."""
    places = np.arange(len(truths))[:, None] * len(classes) + (TRUTH.uniform(addresses) * len(classes)).astype(int)
    truths[:] = classes[places // len(truths)]


def _rests(group: VoterGroup, round_number: int) -> bool:
    return group.has_phases and group.rests_in(round_number)


def _degrees(difficulty: list[float], addresses: np.ndarray) -> np.ndarray:
    """The lowest draws go to degree 1, the next to degree 2 and so on, and the rest to easy tasks."""
    if not any(difficulty[1:]):
        return np.zeros(addresses.shape, np.int16)
    passed = np.searchsorted(np.cumsum(difficulty[1:]), HARD.uniform(addresses), side="right")
    return ((passed + 1) % len(difficulty)).astype(np.int16)
