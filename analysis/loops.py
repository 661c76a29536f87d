"""Feedback loops: which rules can lock in, where they settle, and the commands that replay or attack them."""

import shlex
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from analysis.cells import setting, table_of
from analysis.migration import old_lock_in
from analysis.results import Results
from analysis.statistics import Row

MOST_REPLAYED_VOTES = 10**7
FEW_STRAYS = 0.01  # of the replications: no more than that near no stable state is left to the tables


def learners(results: Results) -> list[str]:
    """The rules that can lock in. The others, such as a quorum, may be bad but learn nothing from their decisions."""
    return results.summary.dropna(subset="lock_in")["rule"].unique().tolist()


def lock_in_caveat(results: Results) -> str:
    """What lock-in meant in an earlier format, where that differs."""
    priors = (setting(results, cell, "prior") for cell in results.cells.index)
    return old_lock_in(results.run, priors) if learners(results) else ""


def stable_states(results: Results, cells: Collection[int]) -> pd.DataFrame:
    """Those rows of the theory, withheld ones too."""
    theory = results.theory
    return theory[theory.index.isin(cells) & (theory["quantity"] == "stable_state")]


def strays(results: Results, cells: Collection[int]) -> pd.DataFrame:
    """The rows of stable_states.csv for the replications that ended near no state, where they are clearly not few."""
    rows = table_of(results, "stable_states", tuple(cells))
    return rows[rows["error"].isna() & (rows["probability_low"] > FEW_STRAYS)]


def has_more_spells(row: Row, baseline: Row) -> bool:
    """Whether a rule has clearly more bad spells than chance gives plurality. Both are rows of the summary."""
    return bool(row["bad_spell_low"] > baseline["bad_spell_high"])


def locked_in(results: Results, cells: Collection[int], each: int) -> pd.DataFrame:
    """Up to `each` rows of locked_in.csv for a cell and rule."""
    rows = results.table("locked_in", cells)
    return rows[rows["rule"].isin(learners(results))].groupby(["cell", "rule"], sort=False).head(each)


def shared_path(results: Results) -> Path:
    """The folder as a page names it. Pages get passed on, and a path from the root tells of their maker's machine."""
    return results.folder if not results.folder.anchor and ".." not in results.folder.parts else Path()


def _as_argument(folder: Path) -> str:
    return f"./{folder.as_posix()}" if str(folder).startswith("-") else folder.as_posix()


def attack_command(results: Results, folder: Path, group: str) -> str:
    option = [f"--group={group}"] if group.startswith("-") else ["--group", group]
    plugins = ["--plugin", "FILE"] if results.run["plugins"] else []
    return shlex.join(["votefusion", "attack", _as_argument(folder), *option, *plugins])


def replay_command(results: Results, folder: Path, cell: int, replication: int) -> str:
    """For a POSIX shell. It asks for no more rounds than a replay can hold."""
    words = ["votefusion", "replay", _as_argument(folder), "--replication", str(replication)]
    if len(results.cells) > 1:
        words += ["--cell", str(cell)]
    votes_a_round = results.summary.loc[[cell], "voters"].sum() * setting(results, cell, "tasks_per_round")
    most_rounds = MOST_REPLAYED_VOTES // votes_a_round
    if most_rounds < setting(results, cell, "rounds"):
        words += ["--rounds", str(max(most_rounds, 1))]
    return shlex.join(words)
