"""One replication of a stored run, played alone: vote by vote and weight by weight."""

import logging
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.results import Results
from analysis.stored import UnreadableResults
from analysis.text import write_csv
from simulator.errors import InputError
from simulator.rules.history import change_since_engine_1
from simulator.scenario import Cell
from simulator.scenario.scenario import stored_scenario
from simulator.store.counts import ENGINE_VERSION
from simulator.store.folder import ResultsFolder
from simulator.study.running import basis, plugin_sources

MOST_ROWS = 10**7
FILES = ["decisions.csv", "votes.csv", "replay.png", "replay.svg"]


@dataclass(frozen=True)
class Replay:
    """
    Attributes:
        decisions: A row for each rule, round and task: `truth`, `decision` (missing if none) and `correct`.
        votes: A row for each of those and each voter: `group`, `voter`, `vote` (missing if none) and the `weight`
            with which the round began.
        doubts: For each rule that an earlier release may have decided otherwise in the run, why, and what to do.
    """

    replication: int
    decisions: pd.DataFrame
    votes: pd.DataFrame
    folder: Path
    doubts: dict[str, str] = field(default_factory=dict)


def replay_stored(out: Path, replication: int, cell_number: int | None, rounds: int | None, draw: bool) -> Replay:
    try:
        results = Results(out)
    except UnreadableResults as error:
        raise InputError(str(error)) from None
    cell = _shortened(_stored_cell(results, cell_number), rounds)
    if not 0 <= replication < cell.replications:
        raise InputError(f"--replication {replication}: the run has those from 0 to {cell.replications - 1:,}.")
    name = f"replay-cell{cell_number}-{replication}" if len(results.cells) > 1 else f"replay-{replication}"
    folder = ResultsFolder(out / name, "replay")
    folder.claim(FILES)
    replay = Replay(replication, *_play(cell, replication), folder.path, _doubts(results, cell))
    with folder.publishing(_describe(results) | {"doubts": replay.doubts}) as staging:
        _write(replay, staging, draw)
    for doubt in replay.doubts.values():
        logging.getLogger("votefusion").warning(doubt)
    return replay


def _stored_cell(results: Results, number: int | None) -> Cell:
    if results.run["versions"]["engine"] not in (1, ENGINE_VERSION):
        raise InputError(f"{results.folder} was made by another release's engine. Run the scenario again first.")
    cells = len(results.cells)
    if not (cells == 1 if number is None else 0 <= number < cells):
        raise InputError(f"{results.folder}: give --cell from 0 to {cells - 1:,}, in the order of summary.csv.")
    loaded = plugin_sources()
    if changed := [kind for kind, source in results.run["plugins"].items() if loaded.get(kind) != source]:
        raise InputError(f"{results.folder} was made with {changed[0]}. Give the same file, unchanged, as --plugin.")
    return next(islice(stored_scenario(results.run).cells(), number or 0, None))[1]


def _doubts(results: Results, cell: Cell) -> dict[str, str]:
    versions = results.run["versions"]
    if versions["engine"] == ENGINE_VERSION:
        return {}
    reacting = any(group.reacts for group in cell.population.present.values())
    weights_are_read = bool(cell.renewing or (cell.committee and cell.committee.by == "weight"))
    doubts = {}
    for name, rule in cell.rules.items():
        if change := change_since_engine_1(
            rule, cell.tasks_per_round, reacting, weights_are_read or rule.forces_errors
        ):
            doubts[name] = (
                f"{name} may not decide here as it did in the run, made by votefusion {versions['votefusion']}: "
                f"{change}. Run the scenario again, or replay it with that release."
            )
    return doubts


def _shortened(cell: Cell, rounds: int | None) -> Cell:
    if rounds is not None and not 1 <= rounds <= cell.rounds:
        raise InputError(f"--rounds {rounds}: the run has from 1 to {cell.rounds:,}.")
    cell = replace(cell, rounds=rounds or cell.rounds)
    rows = len(cell.rules) * cell.rounds * cell.tasks_per_round * cell.voters
    if rows > MOST_ROWS:
        raise InputError(f"A replay of {rows:,} votes is over the limit of {MOST_ROWS:,}. Give fewer --rounds.")
    return cell


def _play(cell: Cell, replication: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    from simulator.model.pool import VoterPool
    from simulator.model.voting import VotingBlock

    model = VotingBlock(VoterPool(cell), range(replication, replication + 1))
    shape = (len(cell.rules), cell.rounds, cell.tasks_per_round)
    truths, decisions = np.empty((2, *shape), np.int16)
    votes, weights = np.empty((*shape, cell.voters), np.int16), np.empty((*shape, cell.voters))
    for n in range(cell.rounds):
        weights[:, n] = [node.weights.T for node in model.nodes]
        model.step()
        truths[:, n] = model.truths[:, 0]
        decisions[:, n] = [node.decisions[:, 0] for node in model.nodes]
        votes[:, n] = [node.ballots.votes[:, :, 0].T for node in model.nodes]
    model.release()
    return _decision_table(cell, truths, decisions), _vote_table(cell, votes, weights)


def _places(cell: Cell, shape: tuple[int, ...]) -> dict[str, Any]:
    rule, round_index, task = np.indices(shape, np.int32)[:3].reshape(3, -1)
    return {"rule": _named(rule, list(cell.rules)), "round": round_index + 1, "task": task + 1}


def _named(codes: np.ndarray, names: list[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes.ravel(), names)


def _decision_table(cell: Cell, truths: np.ndarray, decisions: np.ndarray) -> pd.DataFrame:
    labels = {"truth": _named(truths, cell.classes), "decision": _named(decisions, cell.classes)}
    return pd.DataFrame({**_places(cell, truths.shape), **labels, "correct": (truths == decisions).ravel()})


def _vote_table(cell: Cell, votes: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    counts = list(cell.counts.values())
    groups = np.broadcast_to(np.repeat(np.arange(len(counts)), counts), votes.shape)
    members = np.broadcast_to(np.concatenate([np.arange(count) for count in counts]), votes.shape)
    who = {"group": _named(groups, list(cell.groups)), "voter": members.ravel()}
    cast = {"vote": _named(votes, cell.classes), "weight": weights.ravel()}
    return pd.DataFrame({**_places(cell, votes.shape), **who, **cast})


def _describe(results: Results) -> dict[str, Any]:
    return {"replay_of": results.name, "derived_from": basis(results.run), "versions": results.run["versions"]}


def _write(replay: Replay, staging: Path, draw: bool) -> None:
    write_csv(replay.decisions, staging / "decisions.csv")
    write_csv(replay.votes, staging / "votes.csv")
    if draw:
        from analysis import figures

        figures.save_figure(figures.replay(replay.decisions, replay.votes, replay.replication), staging / "replay")
