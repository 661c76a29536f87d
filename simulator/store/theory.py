"""Answers of the theory, kept under a hash of the population, the question and the release."""

import json
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from analysis.population import Crowd
from simulator.store.files import checksum, read_sealed, sealed, write_whole
from simulator.version import release

Plain = TypeVar("Plain")  # whatever JSON gives back unchanged

FOLDER = "theory-cache"
ANSWERS_IN_MEMORY = 256

_in_memory: dict[str, bytes] = {}


class TheoryCache:
    """Shared by the cells of one process, and by processes and reruns if it has a results folder."""

    def __init__(self, results_folder: Path | None) -> None:
        self.folder = results_folder / FOLDER if results_folder else None

    def get(self, parts: Sequence[tuple[float, Crowd]], question: Any, work_out: Callable[[], Plain]) -> Plain:
        """`question` holds all else that the answer depends on, as JSON or arrays."""
        key = _key(parts, question)
        stored = read_sealed(self.folder / key) if self.folder else None
        packed = stored or _in_memory.get(key) or zlib.compress(json.dumps(work_out()).encode(), 1)
        if len(_in_memory) >= ANSWERS_IN_MEMORY:
            _in_memory.clear()
        _in_memory[key] = packed
        if self.folder and not stored:
            write_whole(self.folder / key, sealed(packed))
        return json.loads(zlib.decompress(packed))


def _key(parts: Sequence[tuple[float, Crowd]], question: Any) -> str:
    crowds = [(share, c.matrices, c.counts, c.participation, c.prior, c.groups) for share, c in parts]
    return checksum(json.dumps([release(), crowds, question], default=_digest).encode())[:32]


def _digest(array: np.ndarray) -> str:
    return f"{array.shape} {checksum(array.tobytes())}"
