"""Files of tables, as library readers give them. Each library is loaded on use, so that workers stay light."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simulator.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Among all code pages, a few accents in a small table are mostly taken for the wrong one.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "ascii")
SAMPLE_LINES = 200
SAMPLE_CHARACTERS = 100_000
# A quoted cell, or one that the end of a sample cuts off. It may hold a table of its own, with another separator.
QUOTED_CELL = re.compile(r'(?<![^,\t;|\r\n])"(?:[^"]|"")*+(?:"(?![^,\t;|\r\n])|\Z)')
BLOCK_BYTES = 2**21  # no row may be longer
NO_TABLE = "it is not a table ({}). Look for a quote that is never closed, or a row of over 2 MB."


def read_bytes(path: Path, most: int = -1) -> bytes:
    """The contents, unpacked if they are compressed. xopen is not shown the name, which it would trust."""
    from xopen import xopen

    try:
        with path.open("rb") as raw, xopen(io.BytesIO(raw.read(most)), "rb", threads=0) as file:
            return file.read(most)
    except Exception as error:  # each of its unpackers has errors of its own
        raise InputError(f"cannot read it ({getattr(error, 'strerror', None) or error}). Check the file.") from None


def as_text(data: bytes) -> io.TextIOWrapper:
    import chardet

    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    return io.TextIOWrapper(io.BytesIO(data), encoding, newline="")


def find_separator(sample: str) -> str:
    import clevercsv

    dialect = clevercsv.Detector().detect(sample[:SAMPLE_CHARACTERS].replace("\0", ""), delimiters=list(",\t;|"))
    return (dialect and dialect.delimiter) or " "


def split_lines(lines: list[str], separator: str) -> list[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), BLOCK_BYTES))
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(NO_TABLE.format(error)) from None


def read_delimited(text: io.TextIOWrapper) -> tuple["pa.Table", dict[int, list[str]], str]:
    """The rows of the usual width, with every cell as text; the others, by their number from 1; and the separator.

    It uses up `text`, so that the file's bytes are freed.
    """
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    sample = list(islice(text, SAMPLE_LINES))
    without_quoted_text = QUOTED_CELL.sub('"text"', "".join(sample))
    separator = find_separator(without_quoted_text)
    widths = Counter(len(row) for row in split_lines(sample, separator) if len(row) > 1)
    usual_width = max(widths, key=lambda width: (widths[width], width), default=1)  # the wider, in a tie
    names = [str(place) for place in range(usual_width)]  # the header is read as a row
    encoding = text.encoding
    odd: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        odd[row.number] = row.text
        return "skip"

    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(text.detach().getvalue()),  # type: ignore[attr-defined]
            arrow_csv.ReadOptions(column_names=names, encoding=encoding, block_size=BLOCK_BYTES, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string()))),
        )
    except pa.ArrowInvalid as error:
        raise InputError(NO_TABLE.format(error)) from None
    return table, {number: split_lines([line], separator)[0] for number, line in odd.items()}, separator


def read_workbook(data: bytes) -> dict[str, list[list[Any]]]:
    """The rows of each visible sheet that has any. Cells that are merged downwards all get the value."""
    from python_calamine import CalamineError, SheetVisibleEnum, load_workbook

    try:
        book = load_workbook(io.BytesIO(data))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        lists_merges = b"content.xml" not in data  # the library cannot list those of .ods
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=lists_merges) for name in names}
    except CalamineError as error:
        raise InputError(f"it is no whole workbook ({error}). If it is an archive, unpack it.") from None
    tables = {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items() if sheet.height}
    for name, rows in tables.items():
        merged = sheets[name].merged_cell_ranges if lists_merges else []
        for (top, left), (bottom, _) in merged:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    return tables


def read_json(text: io.TextIOWrapper, by_line: bool) -> Iterator[Any]:
    """The file's one value, or that of each line. Integers stay text."""
    decode = json.JSONDecoder(parse_int=str).decode
    for number, part in enumerate(text if by_line else [text.read()]):
        try:
            if part.strip():
                yield decode(part.lstrip("\ufeff"))
        except (json.JSONDecodeError, RecursionError) as error:
            line = number + (1 if by_line else getattr(error, "lineno", 1))
            raise InputError(f"line {line:,} is not JSON ({getattr(error, 'msg', 'too deep')}). Fix it.") from None
