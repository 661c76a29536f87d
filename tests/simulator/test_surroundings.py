"""Limits on memory, and other people's files on the path."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

import simulator
from simulator import memory
from tests.builders import COMMAND, ROOT, scenario

SPREAD = scenario(classes=1000, voters={"honest": {"count": 100, "accuracy": {"from": 0.4, "to": 0.9}}})


@pytest.mark.skipif(find_spec("resource") is None, reason="needs ulimit")
def test_a_scenario_too_large_for_ulimit_is_refused(tmp_path):
    (tmp_path / "s.toml").write_text("classes = 1000\n[voters.honest]\ncount = 100\naccuracy = {from = 0.4, to = 0.9}")
    limited = ["sh", "-c", f'ulimit -v {3 * 10**9 // 1024} && exec "$@"', "sh", *COMMAND, "s.toml"]
    ending = subprocess.run(limited, cwd=tmp_path, capture_output=True, text=True, timeout=170)
    assert (ending.returncode, ending.stderr.count("\n")) == (2, 1)
    assert "`ulimit -v` of 3.0 GB leaves 2.2 GB" in ending.stderr


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"memory.max": 10**9}),
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": 10**9}),
        ("3:cpu:/\n4:memory:/docker/1f\n0::/", {"memory/memory.limit_in_bytes": 10**9}),
    ],
)
def test_a_containers_limit_counts(tmp_path, monkeypatch, own, files):
    for name, contents in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{contents}\n")
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    with pytest.raises(simulator.InputError, match=r"container or job is limited to 1\.0 GB"):
        simulator.run(SPREAD, out=tmp_path / "out")


@pytest.mark.parametrize("granted", [{"MEM_PER_NODE": 1000}, {"MEM_PER_CPU": 250, "CPUS_ON_NODE": 4}])
def test_slurms_grant_is_shared_by_the_workers(tmp_path, monkeypatch, granted):
    for name, value in granted.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    with pytest.raises(simulator.InputError, match=r"SLURM grants the job 1\.0 GB"):
        simulator.run(SPREAD, out=tmp_path)
    with pytest.raises(simulator.InputError, match="Use 3 or fewer"):
        simulator.run(scenario(), out=tmp_path, workers=4)


def test_running_out_of_memory_ends_with_a_message(cli, monkeypatch):
    monkeypatch.setattr(simulator.api, "survey", lambda _: bytearray(2**62))
    ending = cli("amplification")
    assert (ending.status, ending.err.count("\n"), "out of memory" in ending.err) == (1, 1, True)


@pytest.mark.parametrize("name", ["analysis.py", "analysis/__init__.py"])
def test_a_users_own_analysis_is_named_and_not_run(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("print('ran')")
    program = f"import sys; sys.path.append({str(ROOT)!r}); import simulator"
    ending = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert ending.stdout == ""
    assert f"ImportError: {tmp_path / name} hides votefusion's own package" in ending.stderr
