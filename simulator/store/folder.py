"""The published files of a results folder, for every command.

run.json lists our files with their checksums. `claim` refuses, before any work, a folder where somebody's file or edit
would be lost. `publishing` then deletes only what matches its checksum: anything else of ours moves to kept-N/.
"""

import hashlib
import json
import logging
import os
import platform
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from analysis.stored import FORMAT, RUN, count_rows
from simulator.errors import InputError, RunError
from simulator.store.files import checksum, write_whole
from simulator.version import __version__

FIGURES, SCENARIOS, WORKSPACE = "figures", "attacks", ".votefusion"

Listing = dict[str, list[str]]  # each of our files, and the checksums that it may have: none if they are not known


class ResultsFolder:
    """It belongs to the `command` that first wrote there, since publishing replaces all of our files.

    Args:
        basis: Names what the results follow from. A subfolder of ours whose `derived_from` differs is out of date.
    """

    def __init__(self, path: Path, command: str, basis: str | None = None) -> None:
        self.path, self.command, self.basis = path, command, basis
        self._lock: Any = None

    def claim(self, names: Iterable[str], inputs: Iterable[Path] = (), filled_in: Collection[str] = ()) -> None:
        """Refuses a folder in which publishing these files would lose something.

        Args:
            inputs: The files that the command reads.
            filled_in: Those of `names` that users fill in. As an input, such a file is kept and is no obstacle.
        """
        with reporting_disk_faults(self.path):
            names, sources = list(names), list(filter(Path.is_file, inputs))
            listing = self._listing() | self._outdated()
            read = {name for name in (*names, *listing) if _is_among(self.path / name, sources)}
            if at_risk := sorted(read.difference(filled_in)):
                raise InputError(
                    f"{self.path / at_risk[0]} is an input, and the results would replace it. Choose another --out."
                )
            self._check_free(names)
            for name in sorted(listing.keys() - read):
                self._check_unedited(name, listing, "Give it as --gold, move" if name in filled_in else "Move")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held while publishing, so that two runs cannot leave a mixture of their files. It may be nested."""
        with reporting_disk_faults(self.path):
            (self.path / WORKSPACE).mkdir(parents=True, exist_ok=True)
            self._lock = self._lock or FileLock(self.path / WORKSPACE / "lock")
            with self._lock:
                yield

    @contextmanager
    def publishing(self, run: dict[str, Any]) -> Iterator[Path]:
        """Gives an empty folder. What is written there then replaces all our files, and `run` goes into run.json."""
        with self._staging() as staging:
            yield staging
            rows = {path.name: count_rows(path) for path in sorted(staging.glob("*.csv"))}
            described = {"format": FORMAT, "command": self.command, **run, "rows": rows}
            self._move_in(staging, described, self._listing() | self._outdated(), {})

    @contextmanager
    def redrawing(self) -> Iterator[Path]:
        """Like `publishing`, but tables and scenarios stay, edited or not, and so does what run.json says."""
        with self._staging() as staging:
            listing = self._listing()
            kept = {name: listing[name] for name in listing if name == RUN or name.endswith((".csv", ".toml"))}
            replaced = {name: listing[name] for name in listing if name not in kept}
            for name in replaced:
                self._check_unedited(name, listing, "Move")
            yield staging
            self._move_in(staging, _read(self.path), replaced, kept)

    @contextmanager
    def _staging(self) -> Iterator[Path]:
        with self.locked():
            staging = self.path / WORKSPACE / "staging"
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            try:
                yield staging
            finally:
                shutil.rmtree(staging, ignore_errors=True)

    def _check_free(self, names: Iterable[str]) -> None:
        """Refuses a place that cannot be written to, or where a file that is not ours has one of these names."""
        nearest = next(folder for folder in (self.path, *self.path.parents) if os.path.lexists(folder))
        subfolders = FIGURES, "counts", *([SCENARIOS] if self.command == "attack" else [])
        for folder in (nearest, *(self.path / name for name in subfolders)):
            if os.path.lexists(folder) and not folder.is_dir():
                raise InputError(f"{folder} is a file, where a folder is needed. Choose another --out.")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"{nearest} cannot be written to. Choose another --out.")
        there = [name for name in (RUN, *names) if os.path.lexists(self.path / name)]
        ours = self._listing()  # read second: another run lists its files before it moves them in
        if foreign := [name for name in there if name not in ours]:
            raise InputError(
                f"{self.path / foreign[0]} was not written by this release of votefusion, and would be "
                "overwritten. Move it, or choose another --out."
            )

    def _check_unedited(self, name: str, listing: Listing, remedy: str) -> None:
        path = self.path / name
        # An edited run.json cannot be moved away without disowning the rest, and without a checksum no edit can be
        # told. Publishing keeps such files.
        if path.name == RUN or not listing[name] or self._is_disposable(name, listing[name]):
            return
        latest = self._listing() | self._outdated()  # another run may have published meanwhile
        if not self._is_disposable(name, latest.get(name, [])):
            raise InputError(
                f"{path} has been edited since votefusion wrote it, and would be lost. "
                f"{remedy} it, or choose another --out."
            )

    def _is_disposable(self, name: str, checksums: list[str]) -> bool:
        """Whether it is absent, or just as we wrote it."""
        path = self.path / name
        return not os.path.lexists(path) or (path.is_file() and _checksum(path) in checksums)

    def _move_in(self, staging: Path, run: dict[str, Any], replaced: Listing, kept: Listing) -> None:
        """Puts the staged files in place of those `replaced`, beside those `kept`.

        run.json first lists both the old and the new checksums, so that all files are ours whenever this is cut short.
        """
        files = (path for path in staging.rglob("*") if path.is_file())
        staged = {path.relative_to(staging).as_posix(): [_checksum(path)] for path in files}
        self._check_free(staged)
        self.set_aside([name for name, checksums in replaced.items() if not self._is_disposable(name, checksums)])
        sealed = self._is_disposable(RUN, kept[RUN]) if kept else True
        earlier = {name: checksums for name, checksums in replaced.items() if _is_inside(name) and name != RUN}
        either = earlier | {name: earlier.get(name, []) + checksums for name, checksums in staged.items()}
        self._write_run(run, kept | either, bool(kept), sealed)
        for name in staged:
            (self.path / name).parent.mkdir(exist_ok=True)
            (staging / name).replace(self.path / name)
        self._remove(replaced.keys() - {RUN, *staged})
        self._write_run(run, kept | staged, True, sealed)

    def set_aside(self, names: list[str]) -> None:
        """Moves files that may hold a user's work to a folder that is never replaced."""
        if not names:
            return
        kept = next(folder for number in count(1) if not os.path.lexists(folder := self.path / f"kept-{number}"))
        for name in names:
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copy2 if name == RUN else os.replace)(self.path / name, kept / name)
        what = names[0] if len(names) == 1 else f"files ({len(names)})"
        logging.getLogger("votefusion").warning("Kept the earlier %s, which may hold your edits, in %s", what, kept)

    def _remove(self, names: set[str]) -> None:
        for name in sorted(names, key=lambda name: name.endswith(RUN)):  # a list outlives what it lists
            (self.path / name).unlink(missing_ok=True)
        for folder in {(self.path / name).parent for name in names if name.endswith(RUN)}:
            shutil.rmtree(folder / WORKSPACE, ignore_errors=True)
            with suppress(OSError):  # it holds files of the user's
                folder.rmdir()

    def _write_run(self, run: dict[str, Any], files: Listing, complete: bool, sealed: bool) -> None:
        """A run.json that somebody has edited is not `sealed` anew, or the edit would pass for ours."""
        checksums = {name: files[name] for name in sorted(files) if files[name] and name != RUN}
        contents = {**run, "complete": complete, "files": sorted({RUN, *files}), "checksums": checksums}
        if sealed:
            checksums[RUN] = [_seal(contents)]
        write_whole(self.path / RUN, f"{json.dumps(contents, indent=1, ensure_ascii=False)}\n".encode())

    def _listing(self) -> Listing:
        """Our files there now. A folder of another command is refused."""
        run = _read(self.path)
        if (listing := _listed(run)) and run["command"] != self.command:
            raise InputError(
                f"{self.path} holds results of `{run['command']}`, which would be lost. Choose another --out."
            )
        return listing

    def _outdated(self) -> Listing:
        """The files of replays of other results than those to come."""
        folders = sorted(self.path.glob("replay-*")) if self.basis else []
        runs = ((folder.name, _read(folder)) for folder in folders if not folder.is_symlink())
        return {
            f"{folder}/{name}": checksums
            for folder, run in runs
            if run.get("command") == "replay" and run.get("derived_from") != self.basis
            for name, checksums in _listed(run).items()
        }


@cache
def versions(*libraries: str) -> dict[str, Any]:
    """What run.json says of the software. Looking it up takes longer than a small simulation."""
    ours = {"votefusion": __version__, "python": platform.python_version()}
    return ours | {name: metadata.version(name) for name in libraries}


@contextmanager
def reporting_disk_faults(out: Path) -> Iterator[None]:
    """Turns a full or failing disk into a message."""
    try:
        yield
    except OSError as error:
        if error.strerror is None:
            raise
        raise RunError(f"{error.filename or out}: {error.strerror}.") from error


def _read(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / RUN).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _listed(run: dict[str, Any]) -> Listing:
    """Nothing, unless this or an earlier release wrote the run.json."""
    with suppress(LookupError, TypeError, AttributeError):
        if run["format"] <= FORMAT and "votefusion" in run["versions"] and run["command"]:
            return {name: list(run.get("checksums", {}).get(name, [])) for name in run["files"] if _is_inside(name)}
    return {}


def _is_inside(name: str) -> bool:
    """Folders get passed around, and a listed name is deleted once it is stale."""
    is_file = Path(name).name not in ("", "..", FIGURES, SCENARIOS)
    return is_file and Path(name).parent in (Path(), Path(FIGURES), Path(SCENARIOS))


def _is_among(path: Path, files: list[Path]) -> bool:
    return path.is_file() and any(map(path.samefile, files))


def _checksum(path: Path) -> str:
    if path.name == RUN:
        return _seal(_read(path.parent))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _seal(run: dict[str, Any]) -> str:
    """The checksum of run.json, which leaves out the checksums, as it is one of them."""
    return checksum(json.dumps({**run, "checksums": None}).encode())
