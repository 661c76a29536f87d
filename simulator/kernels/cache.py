"""Where Numba keeps compiled kernels, and the two checks that its cache lacks.

It looks only at the file that defines a kernel, and would miss a change to code that is inlined from another. So the
folder is named by a hash of all the kernels' source. The processor is part of the name too, as unlike machines that
share a home would race for one index. And it runs whatever it reads back, where one flipped bit can give a wrong
number. So each kernel has a folder of its own, with a checksum.
"""

import hashlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_name
from platformdirs import user_cache_dir

SOURCE = Path(__file__).parent
config: Any = numba.config  # Numba sets its attributes at run time


@contextmanager
def cached(kernel: Any) -> Iterator[None]:
    """Compile the kernel within this. Where the folder cannot be written, it is compiled in every process."""
    users_choice, name = config.CACHE_DIR, f"{kernel.__module__}.{kernel.__name__}"
    folder = Path(users_choice or user_cache_dir("votefusion"), _folder_name(), name)
    checksum = folder / "checksum"
    with suppress(OSError, RuntimeError):
        if folder.exists() and not (checksum.exists() and checksum.read_bytes() == _checksum_of(folder)):
            shutil.rmtree(folder)
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()  # if it cannot write here, Numba turns to an unchecked folder
        config.CACHE_DIR = str(folder)
        kernel.enable_caching()
    config.CACHE_DIR = users_choice
    yield
    if kernel.stats.cache_path and kernel.stats.cache_misses:
        with suppress(OSError):
            checksum.write_bytes(_checksum_of(folder))


def _checksum_of(folder: Path) -> bytes:
    return _digest(folder.glob("*/*.nb[ic]")).encode()


@cache
def _folder_name() -> str:
    return f"kernels-{_digest(SOURCE.glob('*.py'))[:16]}-{get_host_cpu_name()}"


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()
