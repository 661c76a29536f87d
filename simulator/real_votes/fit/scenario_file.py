"""The fitted scenario as TOML that a person can read, edit and share: it holds no id of a voter or a task.

Its last line is a checksum of the rest, which shows that nobody has edited it.
"""

import json
import os
import textwrap
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from simulator.errors import InputError
from simulator.real_votes.fit import PANEL
from simulator.real_votes.fit.findings import Findings
from simulator.real_votes.fit.voters import DECIMALS, FittedVoters
from simulator.real_votes.table import VoteTable
from simulator.scenario.files import MAX_FILE_BYTES
from simulator.store.files import read_sealed, sealed, write_whole

WIDTH = 118
FEWEST_ROUNDS, MOST_ROUNDS = 100, 1000
VOTES_IN_A_RUN = 3 * 10**8
LONGEST_PADDED_ROW = 30
SEAL = b"# Edit freely: `fit` replaces this file only while it matches the checksum "


def scenario_text(origin: str, table: VoteTable, fitted: FittedVoters, findings: Findings) -> str:
    lines = [line for finding in findings.facts for line in _comment(finding)]
    for heading, rows in findings.tables.items():
        lines += ["#", *_comment(heading), *("#   " + "".join(f"{text:15}" for text in row).rstrip() for row in rows)]
    lines += ["", f"description = {_string(f'Fitted to {origin}')}"]
    lines += [f"fitted_to = {_string('gold' if findings.on_gold else 'consensus')}"]
    lines += ["warnings = [", *(f"    {_string(warning)}," for warning in findings.warnings), "]"]
    lines += _top_level(table, fitted)
    lines += ["", "# In each matrix, rows are the truth and columns the vote, in the order of `classes`."]
    if fitted.assignment.model == PANEL:
        lines += ["# This one is the mean over the groups above, by their votes.", *_group("panel", table, fitted, 0)]
        lines += ["", "[rules.plurality]  # alone, as no rule can tell these voters apart"]
    else:
        lines += [line for group, name in enumerate(fitted.names) for line in _group(name, table, fitted, group)]
    lines += ["", "# [sweep]", f"# voter_count = {[_voters_for(fitted, more) for more in (0, 2, 5, 10)]}"]
    return "\n".join(lines) + "  # 0, 2, 5 and 10 more votes a task\n"


def _top_level(table: VoteTable, fitted: FittedVoters) -> Iterator[str]:
    voters = int(fitted.assignment.counts.sum())
    rounds = int(np.clip(len(table.tasks), FEWEST_ROUNDS, MOST_ROUNDS))
    yield f"classes = [{', '.join(map(_string, _class_names(table.classes)))}]"
    yield f"prior = [{', '.join(map(_decimal, fitted.prior))}]"
    yield f"voter_count = {voters}  # {'votes a task' if fitted.assignment.model == PANEL else 'voters in the pool'}"
    yield f"rounds = {rounds}  # a task each; the table has {len(table.tasks):,}"
    yield f"replications = {int(np.clip(round(VOTES_IN_A_RUN / voters / rounds, -1), 20, 1000))}"
    if len(fitted.shares) > 1:
        yield "# The share of each degree of difficulty, which has a line in hard_matrix. The rest follow matrix."
        yield f"hard_tasks = [{', '.join(map(_decimal, fitted.shares[1:]))}]"


def _group(name: str, table: VoteTable, fitted: FittedVoters, group: int) -> Iterator[str]:
    counts, participation = fitted.assignment.counts, fitted.assignment.participation[group]
    yield from ("", f"[voters.{name}]", 'kind = "honest"')
    # Enough digits for the count to come back, and for the shares to sum to 1 as closely as a scenario asks.
    yield f"share = {_decimal(round(counts[group] / counts.sum(), 8))}  # {counts[group]:,} of {counts.sum():,}"
    if participation < 1:
        yield f"participation = {_decimal(participation)}"
    easy, *hard = fitted.matrices[:, group]
    rows = zip(table.classes, easy, strict=True)
    yield from ("matrix = [", *(f"    {_row(row)},  # {_string(truth[:60])}" for truth, row in rows), "]")
    if hard:
        yield from ("hard_matrix = [", *(f"    [{', '.join(map(_row, matrix))}]," for matrix in hard), "]")


def _row(row: np.ndarray) -> str:
    return f"[{', '.join(f'{x:.{DECIMALS}f}' if x or len(row) <= LONGEST_PADDED_ROW else '0' for x in row)}]"


def _voters_for(fitted: FittedVoters, more_votes: int) -> int:
    return round(fitted.assignment.counts.sum() * (1 + more_votes / fitted.assignment.votes_a_task))


def _decimal(value: float) -> str:
    return np.format_float_positional(value, trim="0")


def _printable(text: str) -> str:
    """A scenario takes no control character in a name, and TOML none in a comment."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _class_names(classes: list[str]) -> list[str]:
    names = [_printable(name) for name in classes]
    return names if len(set(names)) == len(names) else [ascii(name) for name in classes]


def _string(text: str) -> str:
    return json.dumps(_printable(text), ensure_ascii=False)


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(_printable(text), WIDTH, break_on_hyphens=False)]


def check_free(path: Path) -> None:
    try:
        if os.path.lexists(path):
            _check_ours(path)
        nearest = next(folder for folder in path.absolute().parents if os.path.lexists(folder))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"{nearest} is not a folder that can be written to. Choose another --out.")
    except OSError as error:
        raise InputError(f"{path}: cannot read it ({error.strerror}). Choose another --out.") from None


def save(text: str, path: Path) -> None:
    check_free(path)  # again, as a fit takes a while
    try:
        write_whole(path.resolve(), sealed(text.encode() + b"\n", SEAL))
    except OSError as error:
        raise InputError(f"{path}: cannot write it ({error.strerror}). Choose another --out.") from None


def _check_ours(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give --out a file, such as {path / 'fitted.toml'}.")
    data = path.read_bytes() if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES else b""
    if SEAL not in data or read_sealed(path, SEAL) is None:
        problem = "has been edited since `fit` wrote it" if SEAL in data else "was not written by `fit`"
        raise InputError(f"{path} {problem}, and would be overwritten. Move it, or choose another --out.")
