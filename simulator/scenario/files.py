"""Finding, reading and writing the files that a scenario is made of."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from simulator.errors import InputError, suggest

MAX_FILE_BYTES = 10 * 2**20
COLUMN_OF_NUMBERS = re.compile(r"\[\n((?: +[-+.e\d]+,\n)+) *\]")
_PACKAGE = Path(__file__).resolve().parents[1]
# An installed package holds them, and a checkout has them beside it.
SHIPPED = _PACKAGE / "scenarios" if (_PACKAGE / "scenarios").is_dir() else _PACKAGE.parent / "scenarios"


def shipped_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}


def find_scenario(name: str | Path) -> Path:
    """The file of that path or, failing that, the shipped scenario of that name."""
    path, shipped = Path(name), shipped_scenarios()
    try:
        if path.exists() and not path.is_dir():
            return path
    except OSError as error:
        raise InputError(f"{name}: cannot read it ({error.strerror}). Check the path.") from None
    if str(name) in shipped:
        return shipped[str(name)]
    problem = "this is a folder, not a scenario file" if path.is_dir() else "no such file or shipped scenario"
    nearby = [str(other) for other in path.parent.glob("*.toml")]
    raise InputError(f"{name}: {problem}. {suggest(name, [*nearby, *shipped])}")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path} ({error.strerror}). Check the path.") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of 10 MB. Check that it is the right file.")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: not valid TOML: {error}. Fix that place: a setting is key = value, text goes in "
            '"straight quotes", decimals take a point, and paths take / rather than \\.'
        ) from None


def as_toml(document: dict[str, Any]) -> str:
    """With each row of a matrix on one line."""
    return COLUMN_OF_NUMBERS.sub(lambda rows: f"[{' '.join(rows[1].split()).rstrip(',')}]", tomli_w.dumps(document))
