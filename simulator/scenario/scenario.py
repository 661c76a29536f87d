"""A scenario: its document, its sweep, and the cells that they make."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from simulator.errors import InputError
from simulator.scenario.cell import Cell
from simulator.scenario.files import find_scenario, read_toml
from simulator.scenario.keys import Document, KeyPath, assign, fold_case, key_path, with_baseline
from simulator.scenario.matrix_file import parse_matrix, read_matrix_text
from simulator.scenario.schema import build_cell
from simulator.scenario.sweep import TOGETHER, Axis, build_axes, flatten
from simulator.settings import Matrix

Source = str | Path | Mapping[str, Any]
Point = dict[str, Any]


class Scenario:
    """Cells are made as they are asked for, so that a large sweep takes no memory."""

    def __init__(
        self,
        document: Mapping[str, Any],
        path: Path | None,
        overrides: Mapping[str, Any],
        stored_matrices: Mapping[str, Matrix] | None = None,
    ) -> None:
        self._stored_matrices = stored_matrices or {}
        self.name = path.stem if path else "scenario"
        self.origin = str(path or "scenario")
        self.folder = path.parent if path else Path()
        self._texts: dict[str, str] = {}
        self._matrices: dict[tuple[str, ...], Matrix] = {}
        with self.placing_errors():
            self.document, sweep, pinned = _overridden(dict(document), overrides)
            self.axes: list[Axis] = build_axes(sweep, self.document, pinned)
        self.keys = [key for axis in self.axes for key in axis.keys]

    def __len__(self) -> int:
        return prod(len(axis.points) for axis in self.axes)

    def __iter__(self) -> Iterator[tuple[Point, Cell]]:
        return self.cells()

    @property
    def description(self) -> str:
        return self.document.get("description", "")

    @property
    def against_consensus(self) -> bool:
        """Whether it was fitted without gold, so that its errors leave out any that the voters share."""
        return str(self.document.get("fitted_to")).strip().lower() == "consensus"

    @property
    def warnings(self) -> list[str]:
        return self.document.get("warnings", [])

    @property
    def has_shares_of_nothing(self) -> bool:
        """Whether groups have shares and there is no `voter_count`, which is fine where that is the question."""
        groups = self.document.get("voters")
        shared = isinstance(groups, dict) and any(isinstance(g, dict) and "share" in g for g in groups.values())
        return shared and "voter_count" not in (*self.document, *map(str.lower, self.keys))

    def cells(self) -> Iterator[tuple[Point, Cell]]:
        """Each cell with its swept values. The last key moves fastest."""
        paths = [path for axis in self.axes for path in axis.paths]
        for positions in product(*(axis.points for axis in self.axes)):
            values = [value for position in positions for value in position]
            point, document = dict(zip(self.keys, values, strict=True)), self.document
            for path, value in zip(paths, values, strict=True):
                document = assign(document, path, value)
            with self.placing_errors(point):
                cell = build_cell(document, self._read_matrix)
            yield point, cell

    def source(self) -> Document:
        """A document that, with `matrix_files`, gives the same cells again."""
        return {**self.document, "sweep": self._sweep()}

    def resolved(self) -> Document:
        """The first cell, with its defaults and matrices written out, and the sweep."""
        _, first = next(self.cells())
        fitted: Document = {key: self.document[key] for key in ("fitted_to", "warnings") if key in self.document}
        return {"description": self.description, **fitted, **first.resolved(), "sweep": self._sweep()}

    def matrix_files(self) -> dict[str, Matrix]:
        return {key[0]: matrix for key, matrix in self._matrices.items()}

    @contextmanager
    def placing_errors(self, point: Point | None = None) -> Iterator[None]:
        """Adds the file and the cell to a message about a key."""
        try:
            yield
        except InputError as error:
            swept = ", ".join(f"{key} = {json.dumps(value, default=str)[:60]}" for key, value in (point or {}).items())
            where = f" (In the sweep's cell {swept}.)" if swept else ""
            raise InputError(f"{self.origin}: {error}{where}") from None

    def _sweep(self) -> Document:
        axes = [{key: [point[i] for point in axis.points] for i, key in enumerate(axis.keys)} for axis in self.axes]
        return {TOGETHER: axes} if axes else {}

    def _read_matrix(self, name: str, classes: list[str]) -> Matrix:
        """A file is read once, so that saving it during a run cannot change the run."""
        if name in self._stored_matrices:
            return self._stored_matrices[name]
        if name not in self._texts:
            self._texts[name] = read_matrix_text(self.folder / name.replace("\\", "/"))
        key = (name, *classes)
        if key not in self._matrices:
            self._matrices[key] = parse_matrix(self._texts[name], classes)
        return self._matrices[key]


Cells = Scenario | list[tuple[Point, Cell]]  # all of a sweep or some of it, to be gone through more than once


def _overridden(document: Document, overrides: Mapping[str, Any]) -> tuple[Document, Any, set[KeyPath]]:
    """The document without its sweep, the sweep, and the keys that the overrides fix."""
    document = with_baseline(fold_case(document))
    sweep, pinned = flatten(document.pop("sweep", {})), set()
    for key, value in overrides.items():
        section, _, swept = key.partition(".")
        if section.lower() == "sweep":
            sweep = {**sweep, swept.replace('"', ""): value} if swept else flatten(value)
        else:
            path = key_path(key, document)
            document = with_baseline(assign(document, path, value))
            pinned.add(path)
    return document, sweep, pinned


def load_scenario(source: Source, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """Reads a file, a shipped scenario by name, or a dict laid out like a file. Cells validate as they come."""
    if isinstance(source, Mapping):
        return Scenario(_plain(source), None, _plain(overrides or {}))
    path = find_scenario(source)
    return Scenario(read_toml(path), path, _plain(overrides or {}))


def stored_scenario(run: Mapping[str, Any], overrides: Mapping[str, Any] | None = None) -> Scenario:
    """The one that a run.json describes."""
    return Scenario(run["source"], None, _plain(overrides or {}), run["matrix_files"])


def _plain(value: Any) -> Any:
    """Python callers pass arrays, tuples and paths where a file has lists and text."""
    if isinstance(value, Mapping):
        return {str(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(inner) for inner in value]
    if isinstance(value, Path):
        return str(value)
    return value.tolist() if hasattr(value, "tolist") else value
