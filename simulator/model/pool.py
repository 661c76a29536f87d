"""A cell's voters, ready to vote: their samplers and streams, which every block of replications shares."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from simulator.randomness import AliasSampler, CommitteeSampler, keys_of, task_addresses
from simulator.scenario import Cell


class Place(NamedTuple):
    """One voter's place in the pool, which a newcomer may take over."""

    group: str
    index_in_group: int
    sampler: AliasSampler


class VoterPool:
    """Arrays have an entry for each voter. Each is built on first use.

    Args:
        everyone_votes: Even where it would do to draw a committee's votes on demand.
    """

    def __init__(self, cell: Cell, everyone_votes: bool = False) -> None:
        self._draws_on_demand = cell.draws_on_demand and not everyone_votes
        self.cell, self.groups = cell, cell.population.present
        self.plain = {name for name, group in self.groups.items() if group.is_plain}
        self.varying = {name for name, group in self.groups.items() if group.varies}

    def replication_seeds(self, replications: range) -> np.ndarray:
        """For draws that last a whole replication, such as a voter's accuracy from a Beta: an address for each.

        It is that of the replication's round 0, which is never played.
        """
        return task_addresses(self.cell.seed, range(1), 1, replications).ravel()

    @cached_property
    def voting_order(self) -> list[int]:
        """The voters, with the groups that look at others' votes last. Empty where votes are drawn on demand."""
        groups = [] if self._draws_on_demand else sorted(self.groups, key=lambda name: self.groups[name].votes_last)
        return [index for name in groups for index in range(self.cell.voters)[self.cell.voter_indices[name]]]

    @cached_property
    def turns(self) -> list[range]:
        """`voting_order` in runs that one kernel call can draw: plain voters with one sampler, or else one voter."""
        turns: list[range] = []
        alike = {name for name in self.plain if len(self.samplers[name]) == 1}
        for index in self.voting_order:
            place = self.places[index]
            joins = place.group in alike and place.index_in_group > 0
            turns.append(range(turns.pop().start if joins else index, index + 1))
        return turns

    @cached_property
    def samplers(self) -> dict[str, list[AliasSampler]]:
        """What each group draws from: one for all, or one each. Its rows hold a matrix for each situation in turn."""
        return {name: list(map(AliasSampler, self._stacked_matrices(name))) for name in self.groups}

    @cached_property
    def places(self) -> list[Place]:
        return [
            Place(name, index, samplers[index % len(samplers)])
            for name, samplers in self.samplers.items()
            for index in range(self.cell.counts[name])
        ]

    @cached_property
    def vote_keys(self) -> np.ndarray:
        return self._keys("vote", shared=True)

    @cached_property
    def presence_keys(self) -> np.ndarray:
        return self._keys("presence", shared=False)

    @cached_property
    def life_keys(self) -> np.ndarray:
        """For the draws of when a voter is replaced. Colluders perceive as one, so they also come and go as one."""
        return self._keys("life", shared=True)

    @cached_property
    def group_numbers(self) -> np.ndarray:
        return self._by_voter(list(range(len(self.groups))))

    @cached_property
    def participation(self) -> np.ndarray:
        return self._by_voter([group.participation for group in self.groups.values()])

    @cached_property
    def hazards(self) -> np.ndarray:
        """Each voter's `churn`, a probability a round, as the rate of an exponential lifetime."""
        with np.errstate(divide="ignore"):
            return -np.log1p(-self._by_voter([group.churn or 0.0 for group in self.groups.values()]))

    @cached_property
    def beta_shapes(self) -> np.ndarray:
        return self._by_voter([group.beta_shapes or [0.0, 0.0] for group in self.groups.values()])

    @cached_property
    def stacked(self) -> tuple[np.ndarray, np.ndarray]:
        """For `kernels.committees.sample_members`, which draws for any voter: all the alias tables joined in one.

        Before it comes a row for each voter, with its key, its group's number and the first row of its table.
        """
        tables = [sampler.table for samplers in self.samplers.values() for sampler in samplers]
        starts = np.cumsum([0, *map(len, tables[:-1])])
        by_group = np.split(starts, np.cumsum(list(map(len, self.samplers.values())))[:-1])
        first_rows = [
            np.broadcast_to(rows, self.cell.counts[name]) for name, rows in zip(self.groups, by_group, strict=True)
        ]
        columns = self.vote_keys, self.group_numbers, np.concatenate(first_rows)
        return np.column_stack([column.astype(np.uint64) for column in columns]), np.concatenate(tables)

    @cached_property
    def committee_sampler(self) -> CommitteeSampler:
        """For the committee of a rule that has none of its own."""
        by_stake = self.cell.committee is not None and self.cell.committee.by == "stake"
        return CommitteeSampler(
            (self.cell.shape(1).stakes if by_stake else np.ones(self.cell.voters))[None], self.cell.asked
        )

    def _stacked_matrices(self, name: str) -> np.ndarray:
        """(1 or the group's voters, situations × K, K).

        Situations run through the degrees of difficulty, then attack and rest, then accuracies of 1 and 0: a voter
        whose accuracy comes from a Beta is a mixture of those two.
        """
        group, cell = self.groups[name], self.cell
        situations = [(degree, resting) for resting in (0, 1) for degree in range(len(cell.difficulty))]
        ends = [group.at_level(1.0), group.at_level(0.0)] if group.beta_shapes else [group]
        needed = situations if group.varies else situations[:1]
        return np.hstack([end.intentions(cell.classes, cell.counts[name], *each) for end in ends for each in needed])

    def _keys(self, purpose: str, shared: bool) -> np.ndarray:
        keys = []
        for name, group in self.groups.items():
            count = self.cell.counts[name]
            keys.append(np.broadcast_to(keys_of(purpose, name, 1 if shared and group.collude else count), count))
        return np.concatenate(keys)

    def _by_voter(self, by_group: list) -> np.ndarray:
        return np.repeat(by_group, [self.cell.counts[name] for name in self.groups], axis=0)
