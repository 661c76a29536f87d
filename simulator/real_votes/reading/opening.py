"""From files, folders and DataFrames to one sheet. A file's first bytes tell its format."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simulator import tabular
from simulator.errors import InputError
from simulator.real_votes.reading.grid import from_grid, from_text
from simulator.real_votes.reading.layout import Layout, rank
from simulator.real_votes.reading.sheet import FILE, INDEX, TEXT, Column, Sheet, cell_text, from_records
from simulator.real_votes.reading.sources import split_sheet
from simulator.real_votes.reading.wording import listed, quoted, within

# A file that starts as {"…, {'…, {}, [{, [[ or [], or has a line {"…} under a stray one, so that the error names that.
JSON = re.compile(r"""\s*(\{\s*["'}]|\[\s*[{\[\]])|.*\n\{".*\}\s*\n""")
JSON_LINES = re.compile(r"\s*(.*\n)?\{.*\}\s*\n\s*\{")  # a whole object on one line, and another on the next
ONE_LINE, WHOLE_FILE = 0, 1  # what a JSON value is; those nested in a file's have the levels 2, 3 and so on


def open_files(paths: Sequence[Path], layout: Layout) -> Sheet:
    """Several files are stacked by the names of their columns. Then folders named `key=value` add a column."""
    sheets = []
    for path in paths:
        with within(str(path)):
            sheets.append(_open_file(path, layout))
    return _stacked(paths, sheets) if sheets[1:] else sheets[0]


def _stacked(paths: Sequence[Path], sheets: list[Sheet]) -> Sheet:
    """One sheet, with each row's file in the column FILE."""
    root = os.path.commonpath([path.absolute().parent for path in paths])
    full = [path.absolute().relative_to(root).as_posix() for path in paths]
    stems = [re.sub(r"\.\w+(\.(gz|bz2|xz|zst))?$", "", name) for name in full]
    names = stems if len(set(stems)) == len(stems) else full
    for place, (sheet, name) in enumerate(zip(sheets, names, strict=True)):
        if rank(Path(stems[place]).name, "gold") is not None:
            raise InputError(f"{paths[place]} looks like gold, not votes. Give it as --gold, or rename it.")
        if twice := [other for other in sheet.header if sheet.header.count(other) > 1]:
            raise InputError(f"{paths[place]} has several columns named {quoted(twice[0])}. Give each its own name.")
        from_folders = dict(re.findall(r"([^/=]+)=([^/]*)/", name))
        cells = {**from_folders, FILE: cell_text(name)}
        new = {key: Column.repeating(cells[key], len(sheet.numbers)) for key in cells if key not in sheet.header}
        sheets[place] = sheet.with_columns(new)
    header = list(dict.fromkeys(name for sheet in sheets for name in sheet.header))
    header.sort(key=lambda name: name == FILE)  # it goes last
    return Sheet(
        header,
        [Column.stacked([sheet[name] for sheet in sheets]) for name in header],
        np.concatenate([sheet.numbers for sheet in sheets]),
        [f"{name}: {note}" for name, sheet in zip(full, sheets, strict=True) for note in sheet.notes],
        all(sheet.headed for sheet in sheets),
        short=next((f"in {name}, {sheet.short}" for name, sheet in zip(full, sheets, strict=True) if sheet.short), ""),
    )


def _open_file(path: Path, layout: Layout) -> Sheet:
    path, sheet_name = split_sheet(path)
    data = tabular.read_bytes(path)
    if data.startswith(b"PAR1"):
        try:
            return from_frame(pd.read_parquet(io.BytesIO(data), dtype_backend="pyarrow"), layout)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"it is not a whole Parquet file ({error}). Write it again.") from None
    if data.startswith(tabular.WORKBOOKS):
        return _from_workbook(tabular.read_workbook(data), path, sheet_name, layout)
    text = tabular.as_text(data)
    del data
    start = "".join(line.rstrip() + "\n" for line in islice(filter(str.strip, text), 3))
    text.seek(0)
    if not start:
        raise InputError("it is empty. Give a table with a header and rows.")
    encoding = text.encoding
    if JSON.match(start):
        by_line = bool(JSON_LINES.match(start))
        values, level = tabular.read_json(text, by_line), ONE_LINE if by_line else WHOLE_FILE
        sheet = from_records(record for value in values for record in _records(value, layout, level))
    else:
        sheet = from_text(text, layout)
    if encoding == "Windows-1252":
        sheet.notes.append("Read it as Windows-1252, as it is not UTF-8. If letters look wrong, save it as UTF-8.")
    return sheet


def _from_workbook(book: dict[str, list[list[Any]]], path: Path, name: str, layout: Layout) -> Sheet:
    tables = [title for title, rows in book.items() if len(rows) > 1 and len(rows[0]) > 1]
    tables = [name] if name else tables or list(book)
    if len(tables) != 1 or tables[0] not in book:
        example = quoted(f"{path.name}#{next(iter(book), 'NAME')}")
        raise InputError(f"its sheets with cells are {listed(list(book), 20) or 'none'}. Name one, as in {example}.")
    return from_grid([Column.of(list(map(cell_text, cells))) for cells in zip(*book[tables[0]], strict=True)], layout)


def _records(value: Any, layout: Layout, level: int) -> Iterator[dict[str, Any]]:
    """The rows in a JSON value. Keys that are ids become the columns `level1`, `level2` and so on."""
    if isinstance(value, list) and all(isinstance(entry, dict) for entry in value):
        yield from value
    elif level == WHOLE_FILE and isinstance(value, list) and all(isinstance(row, list) and row for row in value):
        yield from ({str(place): cell for place, cell in enumerate(row)} for row in value)  # a matrix
    elif not isinstance(value, dict):
        if level <= WHOLE_FILE:
            raise InputError(f'{quoted(cell_text(value))} is no JSON object, such as {{"task": "t1", "label": "cat"}}.')
        yield {"label": value}
    elif level == ONE_LINE:
        yield value
    elif not layout.roles_named(value) and len({isinstance(inner, dict | list) for inner in value.values()}) == 1:
        for key, inner in value.items():  # ids, as in {"t1": {"ann": "cat"}}
            yield from ({f"level{level}": key, **record} for record in _records(inner, layout, level + 1))
    elif level == WHOLE_FILE and all(isinstance(inner, dict) for inner in value.values()):
        # Columns, as pandas writes them: {"label": {"0": "cat"}}
        for key in dict.fromkeys(key for inner in value.values() for key in inner):
            yield {"level2": key} | {name: inner.get(key) for name, inner in value.items()}
    else:
        yield value


def from_frame(frame: object, layout: Layout) -> Sheet:
    """A Series is taken for gold. The index goes last, so that the columns keep their numbers.

    An index without a name is left out if a column names the tasks.
    """
    frame = frame.to_frame(layout.gold or frame.name or "gold") if isinstance(frame, pd.Series) else frame
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"it is a {type(frame).__name__}. Give a path or a DataFrame.")
    fields = [field for name, series in frame.items() for field in _fields(name, series)]
    width, taken = len(fields), dict(fields)
    for level, name in enumerate(frame.index.names):
        if name is None and "task" in layout.roles_named(taken):
            continue
        own = _fields(INDEX if name is None else name, pd.Series(frame.index.get_level_values(level)))
        fields += [field for field in own if field[0] not in taken]
    header, columns = [name for name, _ in fields], [column for _, column in fields]
    return Sheet(header, columns, np.arange(1, len(frame) + 1), index=width if len(fields) > width else None)


def _fields(name: Any, series: pd.Series) -> list[tuple[str, Column]]:
    """A DataFrame's column as text, or a column for each key if it holds dicts."""
    if isinstance(name, tuple):  # a pivot's ("label", "ann"), or ("task", "") once its index is reset
        name = name[0] if name[-1] in ("", None) else name[-1]
    name = cell_text(name).strip()
    if series.dtype.kind in "iuU" or isinstance(series.dtype, pd.StringDtype):
        return [(name, Column.of(pa.array(series).cast(TEXT).fill_null("")))]
    if series.dtype.kind in "OV":  # value by value: to a hash table True is 1, and a list is nothing at all
        is_arrow = isinstance(series.dtype, pd.ArrowDtype)
        values = pa.array(series).to_pylist() if is_arrow else series.astype(object).where(series.notna(), None)
        if not any(isinstance(value, dict) for value in values):
            return [(name, Column.of(list(map(cell_text, values))))]
        inner = from_records({name: value} for value in values)
        return list(zip(inner.header, inner.columns, strict=True))
    codes, distinct = pd.factorize(series)
    values = distinct.to_numpy() if distinct.dtype.kind == "f" else distinct  # which keeps a float32's digits
    return [(name, Column.of(_texts(values), codes))]


def _texts(values: Any) -> Any:
    """Arrow is far quicker than `cell_text`, and writes floats of a usual size the same way."""
    if values.dtype not in (np.float32, np.float64):
        return list(map(cell_text, values))
    odd = (abs(values) < 1e-4) | (abs(values) >= (1e9 if values.dtype == np.float64 else 1e6))
    return pc.replace_with_mask(pa.array(values).cast(TEXT), odd, pa.array(map(cell_text, values[odd]), TEXT))
