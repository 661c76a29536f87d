"""The names under which voter kinds and rules are known to scenario files."""

import hashlib
import inspect
import runpy
import traceback
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Generic, Self, TypeVar

from simulator.errors import InputError, suggest

Kind = TypeVar("Kind", bound=type)

BUILT_IN = "built-in"
SOURCE = "__source_hash__"
_plugin_digests: list[str] = []  # of the plug-in files being loaded, innermost last


class Registry(Generic[Kind]):
    """Classes by name, each with a hash of its source, so that stored counts never outlive their code."""

    def __init__(self, noun: str, base: Kind) -> None:
        self.noun, self.base = noun, base
        self.kinds: dict[str, Kind] = {}
        self.sources: dict[str, str] = {}

    def register(self, name: str) -> Callable[[Kind], Kind]:
        """A class decorator that makes the class available as `kind = NAME`."""
        name = name.lower()

        def add(kind: Kind) -> Kind:
            if not (isinstance(kind, type) and issubclass(kind, self.base)):
                raise InputError(f"The {self.noun} {name!r} must be a subclass of simulator.{self.base.__name__}.")
            if self.sources.get(name) == BUILT_IN:
                raise InputError(f"The {self.noun} {name!r} is built in. Register yours under another name.")
            self.kinds[name], self.sources[name] = kind, _source_hash(kind)
            setattr(kind, SOURCE, self.sources[name])
            return kind

        return add

    def find(self, name: object) -> Kind:
        if not isinstance(name, str) or name not in self.kinds:
            raise ValueError(f"{name!r} is not a known {self.noun}. {suggest(name, self.kinds)}")
        return self.kinds[name]

    def summaries(self) -> dict[str, str]:
        return {name: (inspect.getdoc(kind) or "").partition("\n")[0] for name, kind in self.kinds.items()}


class PluginFaults:
    """Within it, a fault in a user's class is bad input at that place. Ours stay the bugs that they are."""

    def __init__(self, place: str, *kinds: type) -> None:
        self.place, self.plugins = place, [kind for kind in kinds if not is_built_in(kind)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if self.plugins and isinstance(error, Exception) and not isinstance(error, InputError):
            modules = {kind.__module__ for kind in self.plugins}
            steps = traceback.walk_tb(error.__traceback__)
            lines = [
                f", at line {line} of {frame.f_code.co_filename}"
                for frame, line in steps
                if frame.f_globals.get("__name__") in modules
            ]
            names = " or ".join(kind.__name__ for kind in self.plugins)
            cause = f"{type(error).__name__}: {error}{''.join(lines[-1:])}"
            raise InputError(f"{self.place}: {cause}. Fix the class {names}, or its settings.") from error


def is_built_in(kind: type) -> bool:
    return kind.__module__.startswith("simulator.")


def source_of(kind: type) -> str:
    """The hash that a class was registered with. It travels with the class, as a worker's registry lacks plug-ins."""
    return getattr(kind, SOURCE)


def _source_hash(kind: type) -> str:
    if is_built_in(kind):
        return BUILT_IN
    # A class from a script or notebook can depend on anything around it, so its counts are never reused.
    return _plugin_digests[-1] if _plugin_digests else uuid.uuid4().hex


def load_plugin(path: str | Path) -> None:
    """Runs a Python file that registers voter kinds or rules."""
    try:
        _plugin_digests.append(hashlib.sha256(Path(path).read_bytes()).hexdigest())
    except OSError as error:
        raise InputError(f"{path}: cannot read the plug-in ({error.strerror}). Check the path.") from None
    try:
        runpy.run_path(str(path), run_name="votefusion_plugin")
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"{place}: the plug-in failed to load. {type(error).__name__}: {error}") from error
    finally:
        _plugin_digests.pop()
