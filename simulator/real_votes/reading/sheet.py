"""What every format is read into: columns of text, each distinct text held once."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simulator.errors import InputError
from simulator.real_votes.reading.wording import quoted
from simulator.votes import NONE

TEXT = pa.large_string()
INDEX = "(index)"  # in a header, for a DataFrame's index without a name
FILE = "(file)"  # likewise, for the file that a row came from
LOST = "\x00float "  # before a number whose last digits are lost, which only matters if its column is read
MOST_KEYS = 10_000
BATCH_ROWS = 10_000


@dataclass(frozen=True)
class Column:
    """`codes` has each cell's position in `texts`, or -1 where it is empty. Texts differ, and all occur."""

    texts: pa.Array
    codes: np.ndarray

    @classmethod
    def of(cls, texts: Any, codes: np.ndarray | None = None) -> "Column":
        """From a text for each cell, or for each code. They may repeat, be empty, or have spaces around them."""
        if codes is None:  # only the distinct texts are worth trimming
            texts, codes = encoded(texts)
        texts, places = encoded(pc.utf8_trim_whitespace(pa.array(texts, TEXT)))
        pa.default_memory_pool().release_unused()  # the hash tables
        places = np.append(places, np.int32(NONE))
        places[places == pc.index(texts, "").as_py()] = NONE
        return cls(texts, places).at(codes)

    @classmethod
    def stacked(cls, columns: Sequence["Column"]) -> "Column":
        if len(columns) == 1:
            return columns[0]
        starts = np.cumsum([0, *(len(column.texts) for column in columns[:-1])], dtype=np.int32)
        codes = [np.where(part.filled, part.codes + start, NONE) for part, start in zip(columns, starts, strict=True)]
        return cls.of(pa.concat_arrays([column.texts for column in columns]), np.concatenate(codes))

    @classmethod
    def repeating(cls, text: str, rows: int) -> "Column":
        return cls.of([text], np.zeros(rows, np.int32))

    @cached_property
    def names(self) -> list[str]:
        return self.texts.to_pylist()

    @property
    def filled(self) -> np.ndarray:
        return self.codes != NONE

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes[self.filled], minlength=len(self.texts))

    def cells(self, rows: Any = slice(None)) -> list[str]:
        codes = self.codes[rows]
        return self.texts.take(pa.array(codes, mask=codes == NONE)).fill_null("").to_pylist()

    def at(self, rows: Any) -> "Column":
        """Those rows, without the texts that only others use."""
        if isinstance(rows, np.ndarray) and rows.dtype == bool and rows.all():
            return self
        codes, used = self.codes[rows], np.zeros(len(self.texts) + 1, bool)
        used[codes] = True
        if used[:-1].all():
            return Column(self.texts, codes)
        return Column(self.texts.filter(used[:-1]), np.append(np.cumsum(used[:-1]) - 1, NONE).astype(np.int32)[codes])

    def where(self, test: Any) -> np.ndarray:
        """For each cell, the result of a test on `texts`. An empty cell fails it."""
        passed = np.append(np.asarray(test, bool), False)
        return passed[self.codes] if passed.any() else np.zeros(len(self.codes), bool)

    def matches(self, pattern: str) -> np.ndarray:
        return self.where(pc.match_substring_regex(self.texts, pattern, ignore_case=True))

    def renamed(self, rename: Callable[[str], str]) -> "Column":
        return Column.of([rename(name) for name in self.names], self.codes)

    def sorted(self) -> "Column":
        order = pc.sort_indices(self.texts).to_numpy()
        return Column(self.texts.take(order), np.append(np.argsort(order), NONE).astype(np.int32)[self.codes])


@dataclass(frozen=True)
class Sheet:
    """A table. One that is not `headed` has the numbers from 1 for its header.

    Attributes:
        numbers: Each row's number in its file.
        index: The position of a DataFrame's index.
        short: What to say of rows that lack cells, unless the table's maker is known to write such.
    """

    header: list[str]
    columns: list[Column]
    numbers: np.ndarray
    notes: list[str] = field(default_factory=list)
    headed: bool = True
    index: int | None = None
    short: str = ""

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.header.index(name)] if name in self.header else Column.repeating("", len(self.numbers))

    def at(self, rows: Any, note: str = "") -> "Sheet":
        columns, notes = [column.at(rows) for column in self.columns], [*self.notes, *filter(None, [note])]
        return replace(self, columns=columns, numbers=self.numbers[rows], notes=notes)

    def with_columns(self, new: dict[str, Column], *notes: str) -> "Sheet":
        """Each takes the place of any with its name, or else goes last."""
        header = [*self.header, *(name for name in new if name not in self.header)]
        columns = [new[name] if name in new else self.columns[place] for place, name in enumerate(header)]
        return replace(self, header=header, columns=columns, notes=[*self.notes, *notes])

    def place(self, row: int) -> str:
        return f"row {self.numbers[row]:,}" + (f" of {self[FILE].cells([row])[0]}" if FILE in self.header else "")

    def check_filled(self, places: Sequence[int], needed: np.ndarray, role: str) -> None:
        filled = np.logical_or.reduce([self.columns[place].filled for place in places])
        if (empty := np.flatnonzero(needed & ~filled)).size:
            more = f", nor have {empty.size - 1:,} more" if empty.size > 1 else ""
            raise InputError(
                f"{self.place(empty[0])} has no {role} in the column {quoted(self.header[places[0]])}{more}. "
                "Fill it in, or remove the row."
            )

    def refuse(self, place: int, rows: np.ndarray, fault: str, fix: str) -> None:
        """Raises an error that quotes the first of those `rows`, if there is any."""
        if rows.any():
            cell, name = self.columns[place].cells([rows.argmax()])[0].removeprefix(LOST), self.header[place]
            raise InputError(f"{self.place(int(rows.argmax()))} has {fault} in {quoted(name)}: {quoted(cell)}. {fix}")

    def read(self, *places: int) -> Column:
        """A column that matters, or the ids that several make together."""
        for place in places:
            lost = self.columns[place].matches(f"^{LOST}")
            self.refuse(place, lost, "a float whose last digits are lost", "Store the column as text or as integers.")
        return joined([self.columns[place] for place in places])


def joined(parts: Sequence[Column]) -> Column:
    """One column of ids, such as `doc1|query2`, from several."""
    if len(parts) == 1:
        return parts[0]
    _, firsts, codes = np.unique(combined(parts), return_index=True, return_inverse=True)
    cells = zip(*(part.cells(firsts) for part in parts), strict=True)
    return Column.of(["|".join(cell.replace("|", r"\|") for cell in row) if any(row) else "" for row in cells], codes)


def encoded(texts: Any) -> tuple[pa.Array, np.ndarray]:
    """The distinct texts in the order of their first use, and each cell's position among them."""
    chunks = texts if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([pa.array(texts, TEXT)])
    whole = chunks.dictionary_encode().combine_chunks() if len(chunks) else pa.array([], TEXT).dictionary_encode()
    return whole.dictionary.cast(TEXT), whole.indices.to_numpy()


def combined(columns: Iterable[Column]) -> np.ndarray:
    """A number for each row, which is the same where the cells of all the columns are."""
    keys = np.zeros(1, np.int64)
    for done, column in enumerate(columns):
        keys = np.unique(keys, return_inverse=True)[1] if done > 1 else keys
        keys = keys * (len(column.texts) + 1) + column.codes + 1
    return keys


def melted(columns: Sequence[Column], most: int | None = None) -> tuple[Column, np.ndarray, np.ndarray]:
    """The filled cells, or the first of each column, with the row and the column of each."""
    rows = [np.flatnonzero(column.filled)[:most] for column in columns]
    cells = Column.stacked([column.at(own) for column, own in zip(columns, rows, strict=True)])
    return cells, np.concatenate(rows), np.repeat(np.arange(len(rows), dtype=np.int32), list(map(len, rows)))


def count_distinct(keys: np.ndarray) -> int:
    ordered = np.sort(keys)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + min(len(keys), 1)


def cell_text(value: Any) -> str:
    """Any value as a cell's text. Lists and objects become JSON."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if value is None or isinstance(value, bytes):
        return (value or b"").decode(errors="backslashreplace")
    if isinstance(value, list | tuple | set | dict | np.ndarray):
        return json.dumps(value if isinstance(value, dict) else list(value), default=_plain_value)
    return _number(value) if isinstance(value, float | np.floating | Decimal) else str(value)


def _number(value: Any) -> str:
    """A whole one loses its point: one missing value turns a column of integers into floats, and 1.0 was 1."""
    if not math.isfinite(value) or value != int(value):
        return "" if value != value else str(value)
    return str(int(value)) if isinstance(value, Decimal) or np.spacing(abs(value)) <= 1 else f"{LOST}{value}"


def _plain_value(value: Any) -> Any:
    return list(value) if isinstance(value, np.ndarray | set) else cell_text(value)


def from_records(records: Iterable[dict[str, Any]]) -> Sheet:
    """A key that a record lacks is an empty cell, and a field within a field is named by both: `judge.name`."""
    parts: dict[str, list[tuple[np.ndarray, pa.Array]]] = defaultdict(list)
    numbered, rows = enumerate(records), 0
    while batch := list(islice(numbered, BATCH_ROWS)):
        cells: dict[str, dict[int, str]] = defaultdict(dict)
        for row, record in batch:
            for name, value in _fields(record):
                cells[name][row] = value
        for name, own in cells.items():
            parts[name].append((np.fromiter(own, np.int32), pa.array(own.values(), TEXT)))
        if len(parts) > MOST_KEYS:
            raise InputError(f"it has over {MOST_KEYS:,} different keys. Give each vote an object of its own.")
        rows += len(batch)
    header = list(parts)
    return Sheet(
        [cell_text(name).strip() for name in header],
        [_scattered(parts.pop(name), rows) for name in header],
        np.arange(1, rows + 1),
    )


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", cell_text(value)


def _scattered(parts: list[tuple[np.ndarray, pa.Array]], rows: int) -> Column:
    """A column from batches of rows and their texts. Other rows are empty."""
    places, texts = zip(*parts, strict=True)
    column, codes = Column.of(pa.chunked_array(texts)), np.full(rows, NONE, np.int32)
    codes[np.concatenate(places)] = column.codes
    return Column(column.texts, codes)


def lists_in(column: Column) -> list[list[Any]] | None:
    """For each of its texts the JSON list that it holds, if all do."""
    if not pc.all(pc.starts_with(column.texts, "[")).as_py():
        return None
    try:
        return [json.loads(name, parse_int=str) for name in column.names]
    except (ValueError, RecursionError):
        return None


def _with_fields(lists: list[list[Any]]) -> list[list[Any]]:
    """Entries such as ["ann", "cat"], whose first and last places share no value, are fields and no lists."""
    entries = list(chain(*lists))
    if not entries or not all(isinstance(entry, list) and len(entry) == len(entries[0]) > 1 for entry in entries):
        return lists
    if {str(entry[0]) for entry in entries} & {str(entry[-1]) for entry in entries}:
        return lists
    return [[dict(enumerate(entry, 1)) for entry in own] for own in lists]


def unnested(sheet: Sheet, name: str, along: Sequence[str] = ()) -> Sheet:
    """A row for each entry of that column's lists. Lists of the same lengths go with them, as voters beside labels."""
    lists = {
        other: [found[code] if code != NONE else [] for code in column.codes]
        for other, column in zip(sheet.header, sheet.columns, strict=True)
        if (found := _with_fields(lists_in(column) or []))
    }
    lengths = np.max([list(map(len, lists[other])) for other in (name, *along)], axis=0).tolist()
    lists = {other: own for other, own in lists.items() if other in along or list(map(len, own)) == lengths}
    depth = sum(other.startswith(f"{name}.position") for other in sheet.header)  # of lists within this one
    entries = from_records(
        {f"{name}.position{depth + 1 if depth else ''}": place + 1}
        | {other: own[row][place] for other, own in lists.items() if place < len(own[row])}
        for row, length in enumerate(lengths)
        for place in range(length)
    )
    outer = sheet.at(np.repeat(np.arange(len(lengths)), lengths))
    return outer.with_columns({other: entries[other] for other in (*lists, *entries.header)})
