"""A matrix as a spreadsheet saves it: any common separator, decimal commas, a title, labels."""

import re
from pathlib import Path

from simulator import tabular
from simulator.errors import InputError
from simulator.scenario.files import MAX_FILE_BYTES
from simulator.settings import Matrix

SPACED_NUMBERS = re.compile(r"(?:^| )\d+(?:[.,]\d+)?%? +\d+(?:[.,]\d+)?%?$", re.MULTILINE)  # commas there are decimal
NUMBER = re.compile(r"([+-]?(?:(?:\d+(?:[.,]\d+|\.)?|[.,]\d+)(?:e[+-]?\d+)?|nan|inf))\s?(%?)", re.IGNORECASE)

Row = list[str]


def read_matrix_text(path: Path) -> str:
    """The text of a file, or the cells of a workbook with tabs between them."""
    try:
        if len(data := tabular.read_bytes(path, MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
            raise InputError("it is over the limit of 10 MB. Check that it is the right file.")
        if not data.startswith(tabular.WORKBOOKS):
            return tabular.as_text(data).read()
        if len(sheets := list(tabular.read_workbook(data).values())) != 1:
            raise InputError(f"it has {len(sheets)} sheets with cells. Save the matrix alone.")
        return "\n".join("\t".join(str(cell).removesuffix(".0") for cell in row) for row in sheets[0])
    except (InputError, UnicodeError) as error:
        raise InputError(f"{path}: {error}") from None


def parse_matrix(text: str, classes: list[str]) -> Matrix:
    """The numbers, with labelled rows and columns put in the order of `classes`."""
    header, body = _header_and_body(_rows(text), classes)
    row_labels, body = _split_off_labels(body, classes)
    matrix = [[_number(cell, i, j) for j, cell in enumerate(row, 1)] for i, row in enumerate(body, 1)]
    if {len(matrix), *map(len, matrix)} != {len(classes)}:
        return matrix  # the caller reports every fault of shape
    names = _ordering_names(classes, row_labels or header)
    columns = _order(header, names, "columns") if header else _order(row_labels, names, "rows")
    rows = _order(row_labels, names, "rows") if row_labels else columns
    return [[matrix[i][j] for j in columns] for i in rows]


def _rows(text: str) -> list[Row]:
    lines = [line.strip(" ") for line in text.splitlines() if line.strip()]
    sample = "\n".join([line for line in lines if any(map(str.isdigit, line))][-20:])
    separator = " " if SPACED_NUMBERS.findall(sample)[1:] else tabular.find_separator(sample)
    rows = ([cell.strip() for cell in row] for row in tabular.split_lines(lines, separator))
    return [row for row in rows if any(row)]


def _count_numbers(row: Row) -> int:
    return sum(NUMBER.fullmatch(cell) is not None for cell in row)


def _header_and_body(rows: list[Row], classes: list[str]) -> tuple[Row, list[Row]]:
    """Titles above and notes below are dropped, and so are columns that the body leaves empty."""
    numeric = [i for i, row in enumerate(rows) if _count_numbers(row) >= 2]
    if not numeric:
        raise ValueError("holds no rows of numbers. Save the matrix as CSV, a row for each class.")
    first, last, size = numeric[0], numeric[-1], len(classes)
    if last - first == size and _are_labels(_filled(rows[first])[-size:], classes):
        first += 1
    body = rows[first : last + 1]
    used = sorted({j for row in body for j, cell in enumerate(row) if cell})
    body = [[row[j] for j in used if j < len(row)] for row in body]
    above = _filled(rows[first - 1]) if first else []
    is_header = len(above) in (size, size + 1) and (_are_labels(above[-size:], classes) or len(used) > size)
    return above[-size:] if is_header else [], body


def _filled(row: Row) -> Row:
    return [cell for cell in row if cell]


def _split_off_labels(body: list[Row], classes: list[str]) -> tuple[Row, list[Row]]:
    first = [row[0] for row in body]
    numbered = len(body[0]) == len(classes) + 1 and _are_labels(first, classes)
    return (first, [row[1:] for row in body]) if numbered or not _count_numbers(first) else ([], body)


def _folded(labels: Row) -> Row:
    return [label.strip().casefold() for label in labels]


def _counts_up(labels: Row) -> bool:
    return any(labels == [str(start + i) for i in range(len(labels))] for start in (0, 1))


def _are_labels(cells: Row, classes: list[str]) -> bool:
    """Whether they name all the classes, count up from 0 or 1, or are words of which one names a class."""
    named = set(_folded(cells)) & set(_folded(classes))
    return len(named) == len(classes) or _counts_up(cells) or (bool(named) and not _count_numbers(cells))


def _ordering_names(classes: list[str], labels: Row) -> Row:
    """Classes that are merely numbered take the order of the file's own labels."""
    return labels if _counts_up(classes) and labels and set(labels) != set(classes) else classes


def _order(labels: Row, names: Row, side: str) -> list[int]:
    """Where each name stands among the labels. Letter case counts only if all match as they are."""
    found, wanted = (labels, names) if set(labels) == set(names) else (_folded(labels), _folded(names))
    if sorted(found) == sorted(wanted) and len(set(found)) == len(names):
        return [found.index(name) for name in wanted]
    if not labels or _counts_up(labels):
        return list(range(len(names)))
    stray = next((label for label, folded in zip(labels, found, strict=True) if folded not in wanted), None)
    problem = f"the label {stray!r}, which is not a class," if stray is not None else "a repeated label"
    raise ValueError(f"has {problem} on its {side}. Use the labels {', '.join(names[:20])}, or none.")


def _number(cell: str, row: int, column: int) -> float:
    match = NUMBER.fullmatch(cell)
    if match is None:
        raise ValueError(f"row {row}, column {column} is {repr(cell) if cell else 'empty'}. Give a number.")
    digits = match[1].replace(",", ".")
    return float(f"{float(digits) / 100:.15g}") if match[2] else float(digits)
