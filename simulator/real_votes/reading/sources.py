"""Which files a source names. This loads no library, as the command line imports it."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from simulator.errors import InputError
from simulator.scenario.files import SHIPPED

if TYPE_CHECKING:
    import pandas as pd

VoteSource: TypeAlias = "str | Path | Sequence[str | Path] | pd.DataFrame"
GoldSource: TypeAlias = "VoteSource | pd.Series | None"

EXAMPLE_NAMES = ("example", "example-gold", "example-scores", "example-scores-gold")
EXAMPLES = {name: SHIPPED / "votes" / f"{name}.csv" for name in EXAMPLE_NAMES}
TABLES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".txt"}
TABLES |= {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


def _named(source: GoldSource) -> list[Path]:
    if not isinstance(source, list | tuple):
        return [Path(source)] if isinstance(source, str | PathLike) else []
    if not all(isinstance(one, str | PathLike) for one in source):
        raise InputError("a list of sources may hold only paths. Join DataFrames with pandas.concat.")
    return list(map(Path, source))


def name_of(source: GoldSource, what: str) -> str:
    return ", ".join(map(str, _named(source))) or f"the table of {what}"


def files_of(source: GoldSource) -> list[Path]:
    """With the tables in any folder. A DataFrame has none."""
    files = []
    for path in _named(source):
        if not path.is_dir():
            files.append(EXAMPLES[str(path)] if str(path) in EXAMPLES and not path.is_file() else path)
        elif inside := [file for file in _files_in(path) if _is_table(file, path)]:
            files += inside
        elif str(path) in EXAMPLES:
            files.append(EXAMPLES[str(path)])
        else:
            raise InputError(f"{path}: the folder has no file that ends in {', '.join(sorted(TABLES))}.")
    return files


def unread_in(source: GoldSource, gold: GoldSource) -> list[str]:
    """The files of its folders that have contents, but are read neither as votes nor as gold."""
    read = {file.resolve() for file in files_of(source) + files_of(gold)}
    inside = {file: folder for folder in _named(source) + _named(gold) for file in _files_in(folder)}
    return [
        str(file.relative_to(inside[file])) for file in inside if file.resolve() not in read and file.stat().st_size
    ]


def _files_in(folder: Path) -> Iterator[Path]:
    """But for hidden files, Excel's locks and our results."""
    for file in sorted(filter(Path.is_file, folder.rglob("*"))):
        name = file.relative_to(folder)
        is_result = any((folder / inner / ".votefusion").is_dir() for inner in name.parents[:-1])
        if not (is_result or any(part.startswith((".", "~$")) for part in name.parts)):
            yield file


def _is_table(file: Path, folder: Path) -> bool:
    aside = any(part.lower().startswith(("_", "readme")) for part in file.relative_to(folder).parts)
    return not aside and not TABLES.isdisjoint(map(str.lower, file.suffixes))


def split_sheet(path: Path) -> tuple[Path, str]:
    """`book.xlsx#March` is a sheet of a workbook."""
    book, _, sheet = path.name.rpartition("#")
    return (path.with_name(book), sheet) if book and not path.exists() else (path, "")
