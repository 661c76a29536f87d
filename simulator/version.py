"""Which release this is, and that the packages on the path are its own."""

import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

__version__ = "0.3.0"

HOME = Path(__file__).resolve().parents[1]
PACKAGES = ("simulator", "analysis")


@cache
def release() -> str:
    """The version, and a hash of the source: checkouts differ under one version."""
    digest = hashlib.sha256()
    files = (path.relative_to(HOME) for package in PACKAGES for path in (HOME / package).rglob("*.py"))
    for name in sorted(path.as_posix() for path in files if not any(part.startswith(".") for part in path.parts)):
        digest.update((HOME / name).read_bytes().replace(b"\r\n", b"\n"))
    return f"{__version__} (source {digest.hexdigest()[:8]})"


def _refuse_another_analysis() -> None:
    """Finding a module does not run it."""
    spec = find_spec("analysis")
    if spec and spec.origin and Path(spec.origin).resolve() != (HOME / "analysis/__init__.py").resolve():
        raise ImportError(
            f"{spec.origin} hides votefusion's own package `analysis`. Rename it, for example to my_analysis, "
            "or work from another folder. The command `votefusion` works anywhere."
        )


_refuse_another_analysis()
