"""A real Dask cluster on the loopback address: a scheduler, which lacks votefusion, and worker processes."""

import os
import shutil
import socket
import subprocess
import sys

import distributed
import pytest

import simulator
from simulator.runner import cluster
from tests.builders import ROOT, scenario, tables

ON_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
WORKER = ("worker", "--nthreads", "1", "--no-nanny")


@pytest.fixture
def dask(tmp_path):
    """Starts a Dask program in a folder of its own. It finds the votefusion in `source`, and else none."""
    started, home = [], tmp_path / "elsewhere"
    home.mkdir()

    def start(*words, source=None):
        if source is None:  # hides an installed one
            (source := tmp_path / "none").mkdir(exist_ok=True)
            (source / "simulator.py").write_text("raise ModuleNotFoundError(\"No module named 'simulator'\")")
        line = [sys.executable, "-m", "dask", *words, *ON_LOOPBACK, "--scheduler-file", "scheduler.json"]
        environment = {**os.environ, "PYTHONPATH": str(source)}
        started.append(subprocess.Popen(line, cwd=home, env=environment, stderr=subprocess.DEVNULL))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_a_cluster_gives_the_same_tables_even_when_a_worker_is_killed(dask, sweep, tmp_path):
    scheduler = dask("scheduler", "--port", "0")
    workers = [dask(*WORKER, source=ROOT) for _ in range(2)]
    with distributed.Client(scheduler_file=tmp_path / "elsewhere/scheduler.json", timeout=60) as client:
        client.wait_for_workers(2, timeout=60)
        on_the_cluster = ("--cluster", client.scheduler.address)

    run = sweep.start(tmp_path / "shaken", *on_the_cluster)
    sweep.wait_until_under_way(tmp_path / "shaken")
    workers[0].kill()
    assert len(sweep.stored(tmp_path / "shaken")) < sweep.cells
    assert (run.communicate(timeout=120)[1], run.returncode) == ("", 0)
    assert tables(tmp_path / "shaken") == sweep.expected

    run = sweep.start(tmp_path / "lost", *on_the_cluster)
    sweep.wait_until_under_way(tmp_path / "lost")
    scheduler.kill()
    message = run.communicate(timeout=120)[1]
    assert (run.returncode, message.count("\n")) == (1, 1), message
    assert "Lost the Dask scheduler" in message


def copy_of_the_source(folder, addition):
    for package in ("simulator", "analysis"):
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("*.nb?"))
    with (folder / "simulator/version.py").open("a") as file:
        file.write(addition)
    return folder


def test_no_job_runs_on_a_worker_with_other_code(dask, tmp_path, monkeypatch):
    causes = {
        None: "cannot import votefusion .No module named 'simulator'",
        copy_of_the_source(tmp_path / "older", "__version__ = '0.0.9'"): r"has votefusion 0\.0\.9",
        copy_of_the_source(tmp_path / "changed", "# changed"): r"has votefusion \S+ \(source",
    }
    simulator.run(scenario(), out=tmp_path / "out", report=False)  # so that only the tables are left to do
    dask("scheduler", "--port", "0")
    with distributed.Client(scheduler_file=tmp_path / "elsewhere/scheduler.json", timeout=60) as client:
        address = client.scheduler.address
        for source, cause in causes.items():
            refusal = {"expected_exception": simulator.RunError, "match": rf"The worker tcp://127\S+ {cause}"}
            with monkeypatch.context() as patch, pytest.raises(**refusal), cluster.cluster_runner(address) as runner:
                patch.setattr(runner, "watch", lambda: None)  # the job reaches the newcomer before any check does
                worker = dask(*WORKER, source=source)
                next(runner.in_order(abs, [(-1,)]))
            with pytest.raises(**refusal):
                simulator.run(scenario(), out=tmp_path / "out", cluster=address, report=False)
            assert worker.poll() is None
            client.retire_workers(list(client.nthreads()), close_workers=True)


def test_an_unreachable_cluster(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        ending = cli("amplification", "--cluster", f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert (ending.status, ending.err.count("\n")) == (1, 1)
    assert "Cannot reach a Dask scheduler" in ending.err
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setattr(cluster, "find_spec", lambda name: None)
    ending = cli("amplification", "--cluster", "tcp://127.0.0.1:8786")
    assert ending.status == 2
    assert ".[cluster]" in ending.err
