"""Real processes, really interrupted. The tables must come out byte for byte the same."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import simulator
from simulator.kernels import compiling
from tests.builders import ROOT, scenario, tables


def test_two_workers_compile_into_an_empty_numba_cache(sweep, tmp_path):
    cold = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert sweep.finish(tmp_path / "out", "--workers", 2, env=cold) == sweep.expected


def test_kernels_compile_where_no_cache_can_be_written(monkeypatch):
    from numba import float64
    from numba.core import caching

    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])  # what Numba finds in a read-only install
    assert compiling.kernel(float64)(lambda x: 2 * x)(1.5) == 3


def test_one_cell_is_shared_between_workers(tmp_path):
    for workers in (1, 2):
        simulator.run(scenario(replications=301), out=tmp_path / str(workers), workers=workers, report=False)
    assert len(list(tmp_path.glob("2/counts/*/*.npz"))) == 2
    assert tables(tmp_path / "2") == tables(tmp_path / "1")


def test_killed_then_interrupted_then_resumed(sweep, tmp_path):
    run = sweep.start(tmp_path, "--workers", 2)
    sweep.wait_until_under_way(tmp_path)
    workers = psutil.Process(run.pid).children()
    run.kill()
    run.communicate(timeout=60)  # returns once the orphans, who share its pipes, have gone too
    finished = sweep.stored(tmp_path)
    assert workers and len(finished) < sweep.cells

    run = sweep.start(tmp_path, "--workers", 2)
    sweep.wait_until_under_way(tmp_path, len(finished) + 1)
    os.killpg(run.pid, signal.SIGINT)  # as Ctrl-C does
    message = run.communicate(timeout=60)[1]
    assert (run.returncode, message.count("\n")) == (1, 1), message
    assert "Interrupted. Finished work is kept" in message

    finished |= sweep.stored(tmp_path)
    assert sweep.finish(tmp_path, "--workers", 2) == sweep.expected
    assert finished.items() <= sweep.stored(tmp_path).items()


def test_a_worker_ends_with_its_parent_where_getppid_never_changes():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as parent:
        program = (
            f"import os, time; from simulator.runner import local; os.getppid = lambda: {parent.pid}; "
            f"local.POLL_SECONDS = 0.01; local.tie_to_parent({parent.pid}); "
            "time.sleep(0.1); print(flush=True); time.sleep(9)"
        )
        with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT, stdout=subprocess.PIPE) as worker:
            assert worker.stdout.readline()
            parent.kill()
            assert worker.wait() == 1


def test_two_runs_into_one_folder(sweep, tmp_path):
    runs = [sweep.start(tmp_path, "--workers", 1) for _ in range(2)]
    assert [(run.communicate(timeout=120)[1], run.returncode) for run in runs] == [("", 0)] * 2
    assert tables(tmp_path) == sweep.expected


def test_a_full_disk_loses_nothing(cli, tmp_path, monkeypatch):
    words = ["amplification", "--set", "rounds=5", "--no-report", "--out", "out"]
    cli(*words)
    earlier, write_bytes, room = tables("out"), Path.write_bytes, iter([True, False])

    def fill_up(path, data):
        if next(room):
            return write_bytes(path, data)
        write_bytes(path, data[:10])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        ending = cli(*words, "--set", "seed=2")
    assert (ending.status, ending.err.count("\n")) == (1, 1)
    assert "out: No space left on device. Finished work is kept" in ending.err
    assert tables("out") == earlier
    assert [path.suffix for path in tmp_path.glob("out/counts/*/*")] == [".npz"] * 3


def test_a_worker_that_dies_ends_the_run_with_a_message(tmp_path):
    simulator.register_rule("fatal")(type("Fatal", (simulator.Rule,), {"decide": lambda *_: os._exit(1)}))
    with pytest.raises(simulator.RunError, match="worker process died"):
        simulator.run(scenario(rules={"fatal": {}}), out=tmp_path, workers=2)
