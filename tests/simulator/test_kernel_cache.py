import importlib
import sys
import tempfile

import numpy as np
import pytest
from numba.core import caching, config

from simulator.kernels import cache

SOURCES = {
    "inlined": """
from numba import njit
from constants import STEP

@njit(inline="always")
def shifted(x):
    return x + STEP
""",
    "constants": "STEP = 1\nSCALE = 10\n",
    "outer": """
import constants
from numba import int64
from inlined import shifted
from simulator.kernels.compiling import kernel

@kernel(int64)
def answer(x):
    return shifted(x) * constants.SCALE
""",
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Installs the sources with a change, and calls the kernel as a new process would: (answer, was it compiled)."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "SOURCE", tmp_path)
    monkeypatch.setattr(cache, "_folder_name", cache._folder_name.__wrapped__)

    def call(old="", new=""):
        for name, source in SOURCES.items():
            file, changed = tmp_path / f"{name}.py", source.replace(old, new)
            if not file.exists() or file.read_text() != changed:
                file.write_text(changed)
        importlib.invalidate_caches()
        answer = importlib.import_module("outer").answer
        outcome = answer(np.int16(2)), bool(answer.stats.cache_misses)
        for name in SOURCES:
            del sys.modules[name]
        return outcome

    return call


def test_a_kernel_is_compiled_again_when_what_it_uses_changes(start):
    assert start() == (30, True)
    assert start() == (30, False)
    assert start("x + STEP", "x - STEP") == (10, True)
    assert start("STEP = 1", "STEP = 2") == (40, True)
    assert start("SCALE = 10", "SCALE = 100") == (300, True)
    assert start() == (30, False)


def with_one_bit_flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize("name", ["*.nbi", "*.nbc", "checksum"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-10], with_one_bit_flipped])
def test_a_damaged_file_is_replaced(start, tmp_path, name, damage):
    start()
    (file,) = tmp_path.rglob(name)
    file.write_bytes(damage(file.read_bytes()))
    assert start() == (30, True)
    assert start() == (30, False)


def test_kernels_run_where_no_cache_can_be_written(start, tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "outer.py"))
    assert start() == start() == (30, True)


def test_a_read_only_folder_does_not_send_numba_to_one_that_is_unchecked(start, tmp_path, monkeypatch):
    start()
    usual = tempfile.TemporaryFile

    def refused_in_the_cache(dir):  # as permissions do not bind root
        if str(dir).startswith(str(tmp_path / "cache")):
            raise PermissionError(13, "Permission denied")
        return usual(dir=dir)

    monkeypatch.setattr(tempfile, "TemporaryFile", refused_in_the_cache)
    assert start()[0] == 30
    assert not list(tmp_path.glob("__pycache__/*.nb[ic]"))


def test_kernels_run_where_the_disk_is_full(start, monkeypatch):
    def save(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "save", save)
    assert start() == start() == (30, True)
