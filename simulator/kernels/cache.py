"""Where Numba keeps compiled kernels.

Its cache looks only at the file that defines a kernel, and would miss a change to code that is inlined from another.
So the folder is named by a hash of all the kernels' source. The processor is part of it too, as unlike machines that
share a home would race for one index.
"""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_name
from platformdirs import user_cache_dir

SOURCE = Path(__file__).parent
config: Any = numba.config  # Numba sets its attributes at run time


def enable_caching(kernel: Any) -> None:
    """Where the folder cannot be written, the kernel is compiled in every process."""
    users_choice = config.CACHE_DIR
    folder = Path(users_choice or user_cache_dir("votefusion"), _folder_name())
    with suppress(OSError, RuntimeError):
        folder.mkdir(parents=True, exist_ok=True)
        config.CACHE_DIR = str(folder)
        kernel.enable_caching()
    config.CACHE_DIR = users_choice


@cache
def _folder_name() -> str:
    source = b"".join(path.read_bytes() for path in sorted(SOURCE.glob("*.py")))
    return f"kernels-{hashlib.sha256(source).hexdigest()[:16]}-{get_host_cpu_name()}"
