"""Finding the table among the cells of a text file or a worksheet: its header, and the rows that belong to it."""

import io
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analysis.wording import counted
from simulator import tabular
from simulator.errors import InputError
from simulator.real_votes.reading.labels import FRACTION
from simulator.real_votes.reading.layout import Layout, plain
from simulator.real_votes.reading.sheet import Column, Sheet, encoded
from simulator.real_votes.reading.wording import quoted

ROWS_SEARCHED = 200
REMARK = r"^(#+$|#.*\s|```)"  # but #12 is an id
MARKDOWN_RULE = re.compile(r"[|:-]*--[|:-]*")


def from_text(text: io.TextIOWrapper, layout: Layout) -> Sheet:
    """Rows of an unusual width, which Arrow sets aside, are padded and put back in their places."""
    table, odd, separator = tabular.read_delimited(text)
    usual, rows, places = table.num_columns, table.num_rows + len(odd), np.array(list(odd), np.intp) - 1
    widest = max([usual, *map(len, odd.values())])
    widths = np.full(rows, usual, np.min_scalar_type(widest))
    widths[places] = list(map(len, odd.values()))
    parts = table.columns
    del table  # so that each column is freed once it is encoded
    columns = [_column(parts.pop(0)) if parts else Column.repeating("", rows - len(odd)) for _ in range(widest)]
    if odd:
        order = np.argsort(np.append(np.delete(np.arange(rows), places), places), kind="stable")
        padded = zip(*(row + [""] * (widest - len(row)) for row in odd.values()), strict=True)
        columns = [Column.stacked([own, Column.of(more)]).at(order) for own, more in zip(columns, padded, strict=True)]
    for place in range(widest):
        _check_quotes(columns[place], separator, usual)
    return from_grid(columns, layout, widths)


def _column(cells: pa.ChunkedArray) -> Column:
    """Arrow leaves the quotes on a cell that begins with a space."""
    texts, codes = encoded(cells)
    return Column.of(pc.replace_substring_regex(texts, r'^ +"(.*)"\s*$', r"\1"), codes)


def _check_quotes(column: Column, separator: str, width: int) -> None:
    """Prose may run over several lines, but not mostly with a whole row's separators for each line break."""
    broken = np.flatnonzero(column.where(pc.match_substring(column.texts, "\n")))[:ROWS_SEARCHED]
    cuts = [[line.count(separator) for line in cell.split("\n")] for cell in column.cells(broken)]
    swallowing = broken[[width - 1 in (own[1], sum(own) / (len(own) - 1)) for own in cuts]]
    if 2 * len(swallowing) > len(broken):
        raise InputError(
            f"row {swallowing[0] + 1:,} is badly quoted: a cell takes in the rows below it. Put a quote at each end of "
            "the cell, and double any quote inside it."
        )


def from_grid(columns: list[Column], layout: Layout, widths: np.ndarray | None = None) -> Sheet:
    """The table without titles, repeated headers and comments. `widths` counts a text file's cells by row."""
    filled = np.logical_or.reduce([column.filled for column in columns])
    if not filled.any():
        raise InputError("it is empty. Give a table with a header and rows.")
    top = np.flatnonzero(filled)[:ROWS_SEARCHED]
    head = [list(row) for row in zip(*(column.cells(top) for column in columns), strict=True)]
    start, headed = _table_start(head, layout)
    notes = [f"Skipped {counted(start, 'line')} above the table."] if start else []
    filled[: top[start] + headed] = False
    filled[top[[bool(MARKDOWN_RULE.fullmatch("|".join(row))) for row in head]]] = False
    names = head[start] if headed else [str(place + 1) for place in range(len(columns))]
    asides = {"repeated header": _repeats(columns, names) & filled & headed}
    if widths is not None:
        usual = int(np.median(widths[filled][:ROWS_SEARCHED])) if filled.any() else 0
        asides["comment line"] = filled & (widths != usual) & columns[0].matches(REMARK)
    for what, rows in asides.items():
        notes += [f"Skipped {counted(int(rows.sum()), what)}."] if rows.any() else []
        filled &= ~rows
    for place in range(len(columns)):  # in place, to save memory
        columns[place] = columns[place].at(filled)
    sheet = Sheet(names, columns, np.arange(1, len(filled) + 1, dtype=np.int32)[filled], notes, headed)
    width = max(place + 1 for place, name in enumerate(names) if name)
    if widths is not None and filled.any():
        width = width if headed else usual
        sheet = _checked_widths(sheet, widths[filled], width, {width, max(width, usual), int(widths[top[start]])})
        return replace(sheet, header=names[:width], columns=sheet.columns[:width])
    return sheet


def _table_start(rows: list[list[str]], layout: Layout) -> tuple[int, bool]:
    """The table's first row, and whether it is a header. A row of data has a cell that recurs in its column."""
    seen = Counter(cell for row in set(map(tuple, rows)) for cell in enumerate(row))
    fills = [sum(map(bool, row)) for row in rows]
    full = [number for number, fill in enumerate(fills) if 2 * fill > max(fills)]
    named, data = [0] * len(rows), []
    for number, row in enumerate(rows):
        own = [cell for place, cell in enumerate(row) if cell and seen[place, cell] == 1]
        if len(own) == fills[number] or number == full[0]:  # a voter may be named as a label is
            named[number] = len(layout.roles_named(own))
        is_data = len(own) < fills[number] > 1 or _holds_scores(row)
        if is_data and not named[number] and not _numbers_columns(row):
            data.append(number)
    if named[surest := named.index(max(named))] > 1:
        if sum(number < surest and fills[number] >= fills[surest] for number in data) > 1:
            raise InputError("the header is below rows that look like data. Move it to the top.")
        return surest, True
    if data and data[0] <= full[0]:
        return data[0], False
    above = [number for number in full if not data or number < data[0]]
    return max(above, key=lambda n: (not re.match(REMARK, rows[n][0]), fills[n] + (not rows[n][0]))), True


def _holds_scores(row: list[str]) -> bool:
    """Scores need not recur. Fractions in a header, such as the half stars of counts, rise and are short."""
    cells = [cell.replace(",", ".") for cell in row if re.match(FRACTION, cell)]
    return len(cells) > 1 and (cells != sorted(cells, key=float) or max(map(len, cells)) > len("0.25"))


def _numbers_columns(row: list[str]) -> bool:
    """Whether it counts up from 0 or 1, as a header of numbered columns does."""
    numbers = list(filter(str.isdecimal, row[1:]))
    counts_up = any(numbers == [str(start + n) for n in range(len(numbers))] for start in (0, 1))
    return counts_up and len(numbers) >= (3 if row[0] else 2)


def _repeats(columns: list[Column], names: list[str]) -> np.ndarray:
    """The rows that repeat the header. Where files were joined, each brought one, perhaps behind a byte order mark."""
    rows = np.ones(len(columns[0].codes), bool)
    for column, name in zip(columns[1:], names[1:], strict=True):
        rows &= column.where(pc.equal(column.texts, name)) if name else True
    rows[rows] = [plain(cell) == plain(names[0]) for cell in columns[0].cells(rows)]
    return rows


def _checked_widths(sheet: Sheet, widths: np.ndarray, width: int, allowed: set[int]) -> Sheet:
    """Some programs end each row, or the header, with separators. Any other width may have shifted the cells."""

    def fault(rows: np.ndarray, fix: str) -> str:
        row = int(rows.argmax())
        cells = ",".join(column.cells([row])[0] for column in sheet.columns[: widths[row]])
        return f"{sheet.place(row)} ({quoted(cells)}) has {counted(int(widths[row]), 'cell')}, not {width}. {fix}"

    long = (widths > width) & ~np.isin(widths, list(allowed), kind="sort")
    for column in sheet.columns[width:]:
        long |= column.filled
    if long.any():
        raise InputError(fault(long, "Put quotes around any cell that holds the separator, and name each column."))
    fix = "Give it a cell for each column, empty if need be, or remove it."
    return replace(sheet, short=fault(widths < width, fix)) if widths.min() < width else sheet
