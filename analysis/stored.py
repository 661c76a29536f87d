"""Reading what any command has stored: run.json, and the tables that it lists."""

import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.text import CHUNK_ROWS, unguard

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 3
RUN = "run.json"


class UnreadableResults(ValueError):
    """The folder does not hold whole results that this release can read."""


def read_run(folder: Path, *commands: str) -> dict[str, Any]:
    """The contents of run.json, which one of these commands must have written to the end."""
    path = folder / RUN
    try:
        run = json.loads(path.read_bytes())
    except OSError as error:
        raise UnreadableResults(f"{path}: {error.strerror}. Name a folder that a run has written.") from None
    except ValueError:
        run = None
    if not isinstance(run, dict) or not {"format", "command", "complete", "files", "versions"} <= run.keys():
        raise UnreadableResults(f"{path} was not written by votefusion, or is damaged. Name another folder.")
    if run["format"] not in range(1, FORMAT + 1):
        raise UnreadableResults(f"{path} has format {run['format']!r}, not {FORMAT}. Upgrade votefusion.")
    if run["command"] not in commands:
        wanted = " or ".join(f"`{command}`" for command in commands)
        raise UnreadableResults(f"{folder} holds results of `{run['command']}`, not of {wanted}. Name another.")
    if not run["complete"]:
        raise UnreadableResults(f"{folder}: `{run['command']}` was cut short. Run it again.")
    return run


def read_chunks(
    folder: Path, run: dict[str, Any], name: str, text: Collection[str], needed: Collection[str]
) -> Iterator["pd.DataFrame"]:
    """NAME.csv, a part at a time. A table that has lost rows is found out only after its last part.

    Args:
        text: The columns that stay text, such as NA and 007. In these an empty field is "", and elsewhere NaN.
        needed: The columns that must be there. Those that are not text must hold numbers.
    """
    import pandas as pd

    path, rows = folder / f"{name}.csv", 0
    try:
        columns = list(map(unguard, pd.read_csv(path, nrows=0).columns))
        if absent := [column for column in needed if column not in columns]:
            raise ValueError(f"{path.name} has no column {absent[0]!r}")
        if _stops_within_a_row(path):
            raise ValueError("its last row is cut off")
        texts = [column for column in columns if column in text]
        with pd.read_csv(
            path,
            header=0,
            names=columns,
            dtype=dict.fromkeys(texts, str),
            keep_default_na=False,
            na_values={column: [""] for column in columns if column not in text},
            chunksize=CHUNK_ROWS,
            low_memory=False,
        ) as chunks:
            for chunk in chunks:
                rows += len(chunk)
                yield _restored(chunk, texts, [column for column in needed if column not in text])
        written = run.get("rows", {}).get(path.name, rows)
        if rows != written:
            raise ValueError(f"it has {rows:,} rows, where {written:,} were written")
    except (OSError, ValueError) as error:
        raise unreadable(path, run, error) from None


def unreadable(path: Path, run: dict[str, Any], cause: object) -> UnreadableResults:
    return UnreadableResults(f"{path} cannot be read ({cause}). Move it away, and repeat `{run['command']}`.")


def count_rows(path: Path) -> int:
    """Of a table as we write it: the line ends outside quotes, less the header's."""
    lines = quotes = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            parts = block.split(b'"')
            lines += b"".join(parts[quotes % 2 :: 2]).count(b"\n")
            quotes += len(parts) - 1
    return lines - 1


def _stops_within_a_row(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() not in b"\r\n"


def _restored(chunk: "pd.DataFrame", texts: list[str], numbers: list[str]) -> "pd.DataFrame":
    """With its texts as they were before `guard`, and its numbers checked to be numbers."""
    for column in texts:
        if chunk[column].str.startswith("'").any():
            chunk[column] = chunk[column].map(unguard)
    for column in chunk[numbers].select_dtypes(exclude=["number", "bool"]):
        try:
            chunk[column] = chunk[column].astype(float)
        except ValueError as error:
            raise ValueError(f"column {column!r}: {error}") from None
    return chunk
