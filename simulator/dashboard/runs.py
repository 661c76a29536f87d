"""Runs the page's settings as the command line would, in memory, and records the weights on the way."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.cells import rules_explained, sourced_summary
from analysis.findings import findings
from simulator.errors import InputError
from simulator.model.pool import VoterPool
from simulator.model.voting import VotingBlock
from simulator.runner.local import Runner
from simulator.runner.survey import survey
from simulator.scenario import Cell, load_scenario
from simulator.scenario.keys import Document
from simulator.store.counts import Counts
from simulator.store.files import checksum
from simulator.store.work import Store
from simulator.study.rare_errors import Sampling, sampled_masses
from simulator.study.running import describe
from simulator.study.summary import CellResult
from simulator.study.tables import ResultsInMemory

MOST_VOTERS = 10_000
MOST_ROUNDS = 20_000
MOST_VOTES = 10**9  # counted once for each rule, as a drag plays them all again
QUICK_VOTES = 5 * 10**7
MOST_NUMBERS = 10**8  # all replications are one block, which no sizing cuts to fit the memory
MOST_FRAMES = 400
MOST_BARS = 24  # in a group

Checkpoint = Callable[[], None]  # raises to abandon work that is no longer wanted


class Recording(NamedTuple):
    """Means over some replications. A frame is how things stand after one of `rounds`, of which the first is 0.

    Attributes:
        errors: (rules, all rounds).
        weights: (signs, rules, frames, bars), as multiples of an equal share: the positive weights, and then the sizes
            of the negative ones, which a mean would cancel. A bar is a voter, or several of a large group.
        shares: (signs, rules, frames, groups that have voters), of the absolute weight.
    """

    rounds: list[int]
    errors: np.ndarray
    weights: np.ndarray
    shares: np.ndarray
    counts: Counts


@dataclass(frozen=True, eq=False)
class Run:
    """
    Attributes:
        meanings: What each kind of rule does.
        is_final: False while rare errors are still to be sampled. The intervals are then wide enough to allow for them.
    """

    cell: Cell
    recording: Recording
    findings: list[str]
    meanings: dict[str, str]
    summary: pd.DataFrame
    trajectory: pd.DataFrame
    is_final: bool


def file_name(name: str, document: Document) -> str:
    """Other settings get another name, so a command that names the file cannot meet an earlier download."""
    plain = re.sub(r"\W+", "-", name).strip("-") or "scenario"
    return f"{plain}-{checksum(json.dumps(document).encode())[:6]}.toml"


def runs_of(name: str, document: Document, checkpoint: Checkpoint) -> Iterator[Run]:
    """The run by its replications alone if it needs rare-event sampling, which is slow, and then the whole run."""
    scenario = load_scenario(document)
    _, cell = next(scenario.cells())
    file = file_name(name, document)
    _check_size(cell)
    survey(scenario)
    recording, store = record(cell, range(cell.replications), checkpoint), Store()
    store.replications(cell).save(range(cell.replications), store.pack(recording.counts))

    def tabulated(cell: Cell, is_final: bool) -> Run:
        checkpoint()
        result = CellResult({}, cell, recording.counts, sampled_masses(store, cell, recording.counts))
        results = ResultsInMemory(describe(scenario), result)
        words = findings(results, Path(file))
        if any(file in sentence for sentence in words):
            words.append("“Save as a scenario” downloads that file.")
        tables = sourced_summary(results), results.trajectory
        return Run(cell, recording, words, rules_explained(results), *tables, is_final)

    sampling = Sampling(scenario, store)
    if sampling.waiting:
        yield tabulated(replace(cell, rare_errors="never"), False)
    while sampling.waiting:
        checkpoint()
        sampling.run(Runner(), lambda _votes: checkpoint())
    yield tabulated(cell, True)


def record(cell: Cell, replications: range, checkpoint: Checkpoint) -> Recording:
    recorded = cell.recorded_rounds.tolist()
    rounds = sorted({0, *recorded[:: ceil(len(recorded) / MOST_FRAMES)], cell.rounds})
    model, errors, frames = VotingBlock(VoterPool(cell), replications), [], []
    try:
        for number in rounds:
            while model.round < number:
                checkpoint()
                model.step()
                errors.append([np.count_nonzero(node.decisions != model.truths) for node in model.nodes])
            frames.append([_relative(node.weights) for node in model.nodes])
        counts = model.counts()
    finally:
        model.release()
    sizes = np.transpose(frames, (2, 1, 0, 3))
    bars = np.concatenate(list(bar_starts(cell).values()))
    weights = np.add.reduceat(sizes, bars, axis=-1) / np.diff(bars, append=cell.voters)
    shares = np.add.reduceat(sizes, [own[0] for own in bar_starts(cell).values()], axis=-1) / cell.voters
    tasks = cell.tasks_per_round * len(replications)
    return Recording(rounds, np.transpose(errors) / tasks, weights, shares, counts)


def bar_starts(cell: Cell) -> dict[str, range]:
    """For each group that has voters, the index of the first voter in each of its bars."""
    indices = {name: cell.voter_indices[name] for name in cell.population.present}
    return {name: range(own.start, own.stop, ceil(cell.counts[name] / MOST_BARS)) for name, own in indices.items()}


def _relative(weights: np.ndarray) -> np.ndarray:
    """Each voter's mean weight of each sign, over an equal share. No weight at all counts as equal."""
    usual = abs(weights).mean(axis=0)
    scale = np.divide(1, usual, out=np.zeros(len(usual)), where=usual > 0)
    positive = weights.clip(min=0) @ scale + np.count_nonzero(usual == 0)
    return np.array([positive, (-weights).clip(min=0) @ scale], np.float32) / len(usual)


def affordable_replications(cell: Cell) -> int:
    """As many as follow a drag at once, rounded down to one digit."""
    most = max(1, min(QUICK_VOTES // _votes(cell), MOST_NUMBERS // _numbers(cell)))
    return most - most % 10 ** (len(str(most)) - 1)


def _votes(cell: Cell) -> int:
    """Of one replication. Each rule holds a weight for those outside a committee too, and a fit counts by its time."""
    return (max(cell.asked * cell.tasks_per_round, cell.voters) * len(cell.rules) + cell.cost_of_fits) * cell.rounds


def _numbers(cell: Cell) -> int:
    """About how many one replication holds in memory."""
    each_rule = cell.tasks_per_round * (cell.voters + len(cell.classes)) + 4 * len(cell.classes)
    return sum(each_rule + rule.kind.state_size(cell.shape(1)) for rule in cell.all_rules)


def _check_size(cell: Cell) -> None:
    fewer = "Choose fewer replications, voters or rules"
    votes = "votes, or their time in fits," if cell.cost_of_fits else "votes, over all rules,"
    limits = [
        (cell.voters, MOST_VOTERS, "voters", "Lower the counts"),
        (cell.rounds, MOST_ROUNDS, "rounds", "Start it with --set rounds=300"),
        (cell.replications * _votes(cell), MOST_VOTES, votes, fewer),
        (cell.replications * _numbers(cell), MOST_NUMBERS, "numbers in memory", fewer),
    ]
    for size, limit, things, fix in limits:
        if size > limit:
            raise InputError(f"{size:,} {things} are over the dashboard's limit of {limit:,}. {fix}, or use `run`.")
