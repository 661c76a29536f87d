"""Finished work, in memory or in a folder: parts of a cell's replications, of a rule's ensembles, and searches."""

import io
import json
import re
from bisect import bisect_right
from dataclasses import replace
from pathlib import Path
from typing import Any, Generic

import numpy as np

from simulator.errors import RunError
from simulator.rules import RULE_KINDS
from simulator.scenario import Cell
from simulator.store.counts import COUNTS_VERSION, ENGINE_VERSION, Counts, Masses, Part, Winners, join
from simulator.store.files import checksum, read_sealed, sealed, write_whole
from simulator.voters import VOTER_KINDS

PART_NAME = re.compile(r"(\d+)-(\d+)\.npz")


def fingerprint(cell: Cell) -> str:
    """A hash of everything that decides a replication's counts."""
    inputs = cell.resolved()
    del inputs["replications"], inputs["rare_errors"], inputs["record_replications"]
    sources = [VOTER_KINDS.sources[group.kind] for group in cell.groups.values()]
    sources += [RULE_KINDS.sources[rule.settings.kind] for rule in cell.all_rules]
    return checksum(json.dumps([ENGINE_VERSION, COUNTS_VERSION, inputs, sources]).encode())[:32]


class Store:
    """Keeps parts in memory, under the fingerprint of their cell.

    Attributes:
        predictions: By fingerprint and rule, those that the sampling is checked against. They stay in memory.
    """

    folder: Path | None = None

    def __init__(self) -> None:
        self._held: dict[str, dict[range, dict[str, np.ndarray]]] = {}
        self.predictions: dict[str, dict[str, Any]] = {}

    def replications(self, cell: Cell) -> "Work[Counts]":
        return Work(self, fingerprint(cell), cell.replications, Counts)

    def ensembles(self, cell: Cell, rule: str, ensembles: int) -> "Work[Masses]":
        alone = replace(cell, rules={"sampled": cell.rules[rule]})
        return Work(self, f"{fingerprint(alone)}-ensembles", ensembles, Masses)

    def winners(self, key: str) -> "Work[Winners]":
        return Work(self, f"{key}-attacks", 1, Winners)

    @staticmethod
    def pack(numbers: Counts | Masses | Winners) -> Any:
        """Into what `write` takes. The worker that made the numbers does it."""
        return vars(numbers)

    def parts(self, key: str) -> list[range]:
        return list(self._held.get(key, ()))

    def read(self, key: str, part: range) -> dict[str, np.ndarray]:
        return self._held[key][part]

    def write(self, key: str, part: range, packed: Any) -> None:
        self._held.setdefault(key, {})[part] = packed


class FolderStore(Store):
    """Keeps each part at counts/FINGERPRINT/FIRST-STOP.npz in a results folder.

    A file appears whole or not at all, and its contents follow from its name. So runs need no lock to share a
    store, and a changed scenario neither finds nor harms the counts of another.
    """

    folder: Path

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    @staticmethod
    def pack(numbers: Counts | Masses | Winners) -> bytes:
        archive = io.BytesIO()
        np.savez_compressed(archive, **vars(numbers))
        return sealed(archive.getvalue())

    def parts(self, key: str) -> list[range]:
        """Without those that a power cut, a bad disk or a bad copy has damaged, so that their work is done again."""
        names = (PART_NAME.fullmatch(path.name) for path in (self.folder / "counts" / key).glob("*.npz"))
        parts = [range(int(name[1]), int(name[2])) for name in names if name]
        return [part for part in parts if read_sealed(self._path(key, part))]

    def read(self, key: str, part: range) -> dict[str, np.ndarray]:
        with np.load(self._path(key, part), allow_pickle=False) as arrays:
            return dict(arrays)

    def write(self, key: str, part: range, packed: bytes) -> None:
        write_whole(self._path(key, part), packed)

    def _path(self, key: str, part: range) -> Path:
        return self.folder / "counts" / key / f"{part.start}-{part.stop}.npz"


class Work(Generic[Part]):
    """So many `units` of work, replications or ensembles, of which a store may hold some under the `key`."""

    def __init__(self, store: Store, key: str, units: int, kind: type[Part]) -> None:
        self.store, self.key, self.units = store, key, units
        self.kind: type[Part] = kind

    def missing(self) -> list[range]:
        return self._gaps(self._finished())

    def save(self, part: range, packed: Any) -> None:
        self.store.write(self.key, part, packed)

    def load(self) -> Part:
        parts = self._finished()
        if self._gaps(parts):
            raise RunError(f"Counts were removed from {self.store.folder} during the run. Run again to make them anew.")
        return join(self.kind(**self.store.read(self.key, part)) for part in parts)

    def _finished(self) -> list[range]:
        return _widest_cover([part for part in self.store.parts(self.key) if part.stop <= self.units])

    def _gaps(self, parts: list[range]) -> list[range]:
        starts, stops = ([0, *(part.stop for part in parts)], [*(part.start for part in parts), self.units])
        return [range(start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]


def _widest_cover(parts: list[range]) -> list[range]:
    """The parts that cover most without overlap. Runs that cut a cell differently leave overlapping ones."""
    parts = sorted(parts, key=lambda part: part.stop)
    stops = [part.stop for part in parts]
    covered = [0]  # by the first i parts, at best
    for part in parts:
        covered.append(max(covered[-1], covered[bisect_right(stops, part.start)] + len(part)))
    chosen, i = [], len(parts)
    while i > 0:
        if covered[i] == covered[i - 1]:
            i -= 1
        else:
            chosen.append(parts[i - 1])
            i = bisect_right(stops, parts[i - 1].start)
    return chosen[::-1]
