"""Writing CSV. Users' text must come back unchanged, and never be a formula to a spreadsheet."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

FORMULA = re.compile(r"'*\s*[=+\-@]")
PLAIN_NUMBER = re.compile(r"[+-]?[0-9.]+(e[+-]?[0-9]+)?")
NEEDS_QUOTES = re.compile(r'[,"\r\n]')
CHUNK_ROWS = 100_000


def guard(text: str) -> str:
    """Puts an apostrophe before what a spreadsheet would compute. Names like -1 need none."""
    return f"'{text}" if FORMULA.match(text) and not PLAIN_NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def flat(value: Any) -> Any:
    """A swept value as a table holds it: lists and tables become JSON."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def csv_text(rows: Iterable[Iterable[Any]], lead: Sequence[Any] = ()) -> str:
    """The rows, each led by the same values. Numbers have full precision, and None and NaN are empty."""
    first = list(map(_field, lead))
    return _lines([*first, *map(_field, row)] for row in rows)


def csv_pairs(names: Sequence[str], values: np.ndarray, lead: Sequence[Any] = ()) -> str:
    """`csv_text` of (row, column, value) off a square's diagonal. There may be a million, so each name is done once."""
    starts = [csv_text([[name, ""]], lead).removesuffix("\n") for name in names]  # each ends in a comma
    columns = [csv_text([[name, ""]]).removesuffix("\n") for name in names]
    distinct, places = np.unique(values, return_inverse=True)
    ends = np.array([f"{_field(value)}\n" for value in distinct.tolist()], object)[places.reshape(values.shape)]
    lines = np.array(starts, object)[:, None] + np.array(columns, object) + ends
    return "".join(lines[~np.eye(len(names), dtype=bool)])


def write_csv(table: "pd.DataFrame", path: Path) -> None:
    """A header and the rows, as `csv_text` gives them, without the index."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(csv_text([table.columns]))
        for start in range(0, len(table), CHUNK_ROWS):
            columns = (_fields(column) for _, column in table.iloc[start : start + CHUNK_ROWS].items())
            file.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")


def _field(value: Any) -> str:
    if isinstance(value, str):
        return guard(value)
    return "" if value is None or value != value else str(value)


def _fields(column: "pd.Series") -> list[str]:
    """A whole column as it is written, with each distinct value formatted once."""
    codes, distinct = column.factorize()  # a missing value has the code -1
    if distinct.dtype.kind in "fiu":
        texts = list(map(str, distinct.tolist()))
    else:
        texts = [_quoted(_field(value)) for value in distinct.tolist()]
    return np.array([*texts, ""], object)[codes].tolist()


def _quoted(text: str) -> str:
    return _lines([[text]])[:-1] if NEEDS_QUOTES.search(text) else text


def _lines(rows: Iterable[Sequence[str]]) -> str:
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(rows)  # with \r\n, as it quotes only its own line end
    return "".join(f"{line[:-2]}\n" for line in lines)
