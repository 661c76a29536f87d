"""Voters answer task after task; each rule turns their votes into a decision and learns from it."""

from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import mesa
import numpy as np

from simulator.errors import InputError
from simulator.model import lock_in
from simulator.model.agents import FusionNode, Voter, VotingPlace
from simulator.model.batch import VoteBatch
from simulator.model.pool import VoterPool
from simulator.model.recorder import Recorder
from simulator.randomness import task_addresses
from simulator.scenario import Cell, Source, load_scenario
from simulator.scenario.blocks import block_size, rounds_per_batch, split
from simulator.store.counts import Counts, join

SEEDS = 2**53  # a table of floats holds these exactly


class VotingBlock(VotingPlace):
    """A block of a cell's replications, as a run plays them.

    Attributes:
        round: The number of rounds played.
    """

    def __init__(self, pool: VoterPool, replications: range) -> None:
        self._unique_ids = count(1)
        super().__init__(rng=pool.cell.seed)
        self.pool, self.cell, self.replications, self.round = pool, pool.cell, replications, 0
        self.absent: list[int] = []
        self.voters = self._make_voters()
        self.nodes = [FusionNode(self, name) for name in self.cell.rules]
        self.recorder = Recorder(self.cell, len(replications))
        self._collect_votes()

    @property
    def truths(self) -> np.ndarray:
        """The latest round's true classes, (tasks, replications)."""
        return self.tasks.truths

    def step(self) -> None:
        """One round."""
        if self.round + 1 not in self.batch.rounds:
            self._collect_votes()
        self.round += 1
        self.tasks, self.ballots = self.batch.round(self.round)
        self.recorder.record_weights(self.round, self.nodes)
        for node in self.nodes:
            node.step()
        self.recorder.record_decisions(self.round, self.nodes, self.truths)
        self.running = self.round < self.cell.rounds

    def counts(self) -> Counts:
        """Once all rounds are played."""
        counts, numbers = self.recorder.counts(), np.array(self.replications)
        suspected = lock_in.suspects(self.cell, counts.errors[:, 1], self.recorder.spells[:, 3])
        locked = [
            lock_in.locked_in(node.loop, self.pool, numbers, own)
            for node, own in zip(self.nodes, suspected, strict=True)
        ]
        return replace(counts, locked=np.array(locked), asked=np.array([node.all_votes_asked for node in self.nodes]))

    def register_agent(self, agent: mesa.Agent) -> None:
        """Mesa 3.3 counts ids in a table that keeps every model alive, so the model counts its own."""
        getattr(mesa.Agent, "_ids", {}).pop(self, None)
        agent.unique_id = next(self._unique_ids)
        super().register_agent(agent)

    def release(self) -> None:
        """Frees the arrays now: agents and model refer to each other, so the collector would be late."""
        for agent in (*self.voters, *self.nodes):
            agent.__dict__.clear()
        self.__dict__.clear()

    def _make_voters(self) -> list[Voter]:
        """A voter that is only ever asked on demand needs no agent, which would cost more than its votes."""
        return self._all_voters() if self.pool.voting_order else []

    def _all_voters(self) -> list[Voter]:
        return [Voter(self, name, index) for name, size in self.cell.counts.items() for index in range(size)]

    def _collect_votes(self) -> None:
        """Lets the voters vote on the next batch of rounds."""
        turns = self._turns()
        ahead = min(self._rounds_ahead(len(turns)), self.cell.rounds - self.round)
        if ahead == 0:
            raise RuntimeError(f"all {self.cell.rounds} rounds of the scenario have been played")
        rounds = range(self.round + 1, self.round + 1 + ahead)
        self.batch = VoteBatch(self.pool, rounds, *self._addresses(rounds, self.replications))
        self.batch.leave_out(self.absent)
        absent = set(self.absent)
        for turn in turns:
            if len(turn) > 1:
                self.batch.cast(turn.start, len(turn))
            elif turn.start not in absent:
                self.voters[turn.start].cast()

    def _rounds_ahead(self, turns: int) -> int:
        return rounds_per_batch(self.cell, len(self.replications), turns)

    def _turns(self) -> list[range]:
        return self.pool.turns

    def _addresses(self, rounds: range, replications: range) -> tuple[np.ndarray, np.ndarray]:
        """Those of the tasks, and of the replications."""
        addresses = task_addresses(self.cell.seed, rounds, self.cell.tasks_per_round, replications)
        return addresses, self.pool.replication_seeds(replications)


class VotingModel(VotingBlock):
    """An ordinary Mesa model of a scenario, with a `datacollector`.

    Args:
        cell: A cell, or a scenario as `load_scenario` takes it. The scenario's sweep is left out.
        replications: Those of a full run that it plays side by side, or how many; one by default.
        rng: The seed, or a generator to draw it from. Without it or a `seed`, a range of replications or a cell
            keeps the scenario's seed. Otherwise it is random, as in any Mesa model, and so it is for a subclass's cell.
        scenario: Another name for `cell`.
        keys: Keys of the scenario to set, such as `seed` or `"voters.liars.count"`.
    """

    def __init__(
        self,
        cell: Cell | Source | None = None,
        replications: range | int | None = None,
        *,
        rng: Any = None,
        scenario: Source | None = None,
        **keys: Any,
    ) -> None:
        seed = keys.pop("seed", None)
        if seed is not None and rng is not None:
            raise InputError("VotingModel takes a seed or an rng, not both.")
        keeps_seed = isinstance(replications, range) or (isinstance(cell, Cell) and type(self) is VotingModel)
        if seed is None and (rng is not None or not keeps_seed):
            seed = rng if isinstance(rng, int | np.integer) else np.random.default_rng(rng).integers(SEEDS)
        source = [given for given in (cell, scenario) if given is not None]
        if len(source) != 1:
            raise InputError('VotingModel takes one cell or scenario, such as scenario="near-the-edge".')
        block = replications if isinstance(replications, range) else range(1 if replications is None else replications)
        if not block or block.step != 1 or block.start < 0:
            raise InputError(f"replications = {replications}: give a number, or consecutive ones, like range(7, 9).")
        self._is_built = self._has_own_voters = False
        super().__init__(VoterPool(_cell_of(source[0], keys, seed)), block)
        self._is_built, self._lacks_a_node = True, False
        self._errors = {name: np.zeros(3) for name in self.cell.rules}  # the latest round, all, and the final ones
        reporters: dict[str, Any] = {"round": "round", "seed": _seed_of}
        for name in self.cell.rules:
            for window, measure in enumerate(("round_error", "error", "final_error")):
                reporters[f"{name}.{measure}"] = partial(_error_of, rule=name, window=window)
        self.datacollector = self._own_collector = mesa.DataCollector(reporters)

    def step(self) -> None:
        """One round. A subclass that puts its own `datacollector` in place collects when it sees fit."""
        if self._lacks_a_node:
            raise RuntimeError("a FusionNode was removed. To play without a rule, leave it out of the scenario")
        if self._has_own_voters:
            self.batch.rounds = range(0)  # nothing cast earlier stands, not even by a step that raised
        super().step()
        is_final = self.round > self.cell.rounds - self.cell.final_rounds
        for node in self.nodes:
            errors, error = self._errors[node.name], (node.decisions != self.truths).mean()
            errors[0] = error
            errors[1:] += error, error * is_final
        self._own_collector.collect(self)

    def counts(self) -> Counts:
        if self._has_own_voters:
            raise RuntimeError("counts rest on the scenario's voters. With your own, read the datacollector")
        return super().counts()

    def register_agent(self, agent: mesa.Agent) -> None:
        if isinstance(agent, Voter) and agent.has_own_vote:
            self._seat(agent)
        elif self._is_built and isinstance(agent, Voter | FusionNode):
            fix = "A subclass of Voter that overrides `vote` can take a voter's place"
            raise RuntimeError(f"voters and rules come from the scenario, and cannot be added to a model. {fix}")
        super().register_agent(agent)

    def deregister_agent(self, agent: mesa.Agent) -> None:
        """A voter that is removed casts no more votes. Rules keep its record, as they would an absentee's."""
        super().deregister_agent(agent)
        self._lacks_a_node |= isinstance(agent, FusionNode)
        if isinstance(agent, Voter):
            self.absent = [*self.absent, agent.voter_index]
            if not self._has_own_voters:  # who vote no round ahead, and may remove a voter as they vote
                self.batch.rounds = range(0)  # the votes cast ahead are void, copies of its own too
            for node in self.nodes:
                node.loop.expect_absences()

    def _seat(self, voter: Voter) -> None:
        """In the place of the voter who has its index, whose removal prepares the rules for abstentions."""
        if self.cell.groups[voter.group].reacts:
            raise InputError(f"voters.{voter.group} react to each rule, which would undo a `vote`. Use another kind.")
        if not self._has_own_voters:
            self._has_own_voters, self.pool = True, VoterPool(self.cell, everyone_votes=True)
        if voter.voter_index not in self.absent:
            self.voters[voter.voter_index].remove()
        self.voters[voter.voter_index] = voter
        self.absent = [index for index in self.absent if index != voter.voter_index]

    def _make_voters(self) -> list[Voter]:
        return self._all_voters()

    def _rounds_ahead(self, turns: int) -> int:
        return 1 if self._has_own_voters else super()._rounds_ahead(turns)

    def _turns(self) -> list[range]:
        """Every voter takes its own turn, as it may have been removed or changed."""
        return [range(index, index + 1) for index in self.pool.voting_order]


def _cell_of(source: Cell | Source, keys: dict[str, Any], seed: Any) -> Cell:
    """With those keys and that seed. A cell that needs no more than a valid seed is not validated again."""
    if isinstance(source, Cell) and not keys and (seed is None or (isinstance(seed, int | np.integer) and seed >= 0)):
        return source if seed is None else replace(source, seed=int(seed))
    overrides = {"sweep": {}, **keys} | ({} if seed is None else {"seed": seed})
    scenario = load_scenario(source.resolved() if isinstance(source, Cell) else source, overrides)
    if len(scenario) > 1:
        raise InputError("A model plays one cell, so it takes no sweep. Give the values to mesa.batch_run.")
    return next(scenario.cells())[1]


def _seed_of(model: VotingModel) -> int:
    return model.cell.seed


def _error_of(model: VotingModel, rule: str, window: int) -> float:
    rounds = (1, model.round, model.round - model.cell.rounds + model.cell.final_rounds)[window]
    return float(model._errors[rule][window] / rounds) if rounds > 0 else np.nan


def simulate(cell: Cell, replications: range, block: int | None = None) -> Counts:
    """Plays the replications to the end, a block at a time."""
    pool = VoterPool(cell)
    return join(_play(pool, part) for part in split(replications, block or block_size(cell)))


def _play(pool: VoterPool, replications: range) -> Counts:
    model = VotingBlock(pool, replications)
    try:
        while model.running:
            model.step()
        return model.counts()
    finally:
        model.release()
