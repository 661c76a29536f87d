"""How well fitted scenarios predict real errors, and how the cost of a fit grows.

Run: python -m benchmarks.fitting FOLDER..., where each subfolder has label.csv and truth.csv;
or:  python -m benchmarks.fitting --growth
"""

import sys
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.theory import mixed_error
from simulator import load_scenario
from simulator.real_votes.fit.evidence import gather
from simulator.real_votes.fit.result import Fit, fit_table
from simulator.real_votes.reading import read_votes
from simulator.real_votes.table import VoteTable
from simulator.study.voters_needed import participation, parts_at
from tests.crowds import crowd, without_gold

HALVINGS = 3


def error_with(fitted: Fit, votes_a_task: float) -> float:
    """What the scenario says once its voter_count is changed, with tasks that get no vote as errors."""
    _, cell = next(load_scenario(fitted.scenario).cells())
    return mixed_error(parts_at(cell, round(votes_a_task / participation(cell)))).value


def halved(table: VoteTable, rng: np.random.Generator) -> VoteTable:
    """Half of each task's votes, rounded up."""
    sizes = np.bincount(table.task)
    shuffled = np.lexsort((rng.random(len(table.task)), table.task))
    rank = np.arange(len(shuffled)) - (np.cumsum(sizes) - sizes)[table.task]
    kept = np.sort(shuffled[2 * rank < sizes[table.task]])
    left, voter = np.unique(table.voter[kept], return_inverse=True)
    names = [table.voters[place] for place in left]
    return replace(table, voters=names, task=table.task[kept], voter=np.int32(voter), label=table.label[kept])


def measure(name: str, table: VoteTable) -> dict[str, object]:
    fitted, rng = fit_table(table, name, gold_sample="random"), np.random.default_rng(1)
    last, usual = fitted.thinning.iloc[-1], np.median(gather(table, "random").sizes)
    halves = [fit_table(halved(table, rng), name, gold_sample="random") for _ in range(HALVINGS)]
    return {
        "set": name,
        "model": fitted.model,
        "votes": last.votes,
        "degrees": 1 + len(fitted.scenario.get("hard_tasks", [])),
        **last[["observed", "observed_low", "observed_high", "predicted"]],
        "from half": np.mean([error_with(half, usual if half.model == "panel" else last.votes) for half in halves]),
        "no gold": fit_table(without_gold(table), name).thinning.predicted.iloc[-1],
    }


def prediction(folders: list[str]) -> None:
    for folder in map(Path, folders):
        paths = sorted(folder.glob("*/label.csv"))
        tables = ((path.parent.name, read_votes(path, path.with_name("truth.csv"))) for path in paths)
        rows = pd.DataFrame(measure(name, table) for name, table in tables if not table.open_answers)
        print(rows.to_string(index=False, float_format="{:.3f}".format))
        misses = rows[["predicted", "from half", "no gold"]].sub(rows["observed"], axis=0)
        print("Mean miss:", misses.abs().mean().round(3).to_dict(), flush=True)


def growth() -> None:
    """Ten votes a task from 1,000 voters, with hard tasks and gold. The first size also pays for imports."""
    for votes, classes in ((10**4, 10), (10**5, 10), (10**6, 10), (10**7, 10), (10**6, 100)):
        table = crowd(1, tasks=votes // 10, per_task=10, voters=1000, classes=classes, hard=0.2)
        tracemalloc.start()
        start = time.process_time()
        fit_table(table, "votes")
        seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        print(f"{votes:>10,} votes {classes:4} classes {seconds:5.1f} s {peak:6,.0f} MB", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    growth() if sys.argv[1] == "--growth" else prediction(sys.argv[1:])
