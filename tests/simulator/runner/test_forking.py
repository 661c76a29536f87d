import subprocess
import sys

import pytest
from loky import cpu_count

from simulator.runner import forking
from tests.builders import ROOT, tables

PROGRAM = """
import sys
from simulator.cli import main
from simulator.runner import forking

try:
    main()
finally:
    print(bool({"seaborn", "matplotlib", "scipy.stats"} & set(sys.modules)), forking.capacity() > 1)
"""


@pytest.mark.skipif(sys.platform != "linux" or cpu_count() == 1, reason="nothing is forked here")
def test_the_command_may_fork_and_loads_nothing_for_figures_that_it_does_not_draw(cli, tmp_path):
    words = ["amplification", "--set", "rounds=10", "--set", "rare_errors=never", "--no-report", "--out"]
    line = [sys.executable, "-c", PROGRAM, *words, tmp_path / "forked"]
    ending = subprocess.run(line, cwd=ROOT, capture_output=True)
    assert (ending.stdout.splitlines()[-1], ending.stderr) == (b"False True", b"")
    cli(*words, "plain")
    assert tables(tmp_path / "forked") == tables(tmp_path / "plain")


def test_a_callers_process_is_never_forked(cli):
    cli("list")
    assert forking.capacity() == 1
