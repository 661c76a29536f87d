import json
import os
import subprocess
import sys

import pandas as pd
import pytest

import simulator
from analysis.columns import COLUMNS, TEXT_COLUMNS
from analysis.results import Results
from tests.builders import COMMAND, command, tables

SHORT = ("--set", "rounds=40", "--set", "replications=300")
SLOW_TO_LOAD = {"mesa", "numba", "matplotlib", "pandas", "scipy"}


def test_the_first_run_and_its_report(cli, tmp_path):
    """The run has a process of its own, which it may fork. Redrawing here goes figure by figure."""
    ending, out = command("amplification", *SHORT, encoding="utf-8"), tmp_path / "results/amplification"
    _, first, second = ending.stdout.splitlines()[:3]
    assert (ending.returncode, ending.stderr) == (0, "")
    assert "δ > 0 in all 5 classes: truth discovery lowered the error" in first
    assert "δ < 0 in 5 of 5 classes: truth discovery raised the error" in second
    assert ending.stdout.endswith("report.html\n")
    written = tables(out)
    assert set(written) == {f"{name}.csv" for name in COLUMNS if name != "replications"}
    page = (out / "report.html").read_bytes()
    (out / "report.html").unlink()
    assert cli("report", "results/amplification").status == 0
    assert ((out / "report.html").read_bytes(), tables(out)) == (page, written)


def test_the_finding_comes_before_the_figures_which_a_closed_pipe_does_not_stop(cli, monkeypatch):
    events = []

    def show(_results):
        events.append("finding")
        raise BrokenPipeError

    monkeypatch.setattr("simulator.cli.show_results.show_results", show)
    monkeypatch.setattr("analysis.report.write_report", lambda *_: events.append("figures"))
    assert (cli("amplification", *SHORT).status, events) == (0, ["finding", "figures"])


def test_check_gives_the_rows_of_the_theory_table_and_writes_nothing(cli, tmp_path):
    rows = pd.DataFrame(json.loads(cli("check", "amplification", *SHORT, "--json").out))
    assert not list(tmp_path.iterdir())
    cli("amplification", *SHORT, "--no-report", "--out", "out")
    stored = Results("out").theory.reset_index(drop=True)
    pd.testing.assert_frame_equal(rows.fillna(dict.fromkeys(TEXT_COLUMNS, "")).astype(stored.dtypes), stored)
    rounds = {"rounds": Results("out").scenario["rounds"]}
    pd.testing.assert_frame_equal(simulator.check("amplification", overrides=rounds).astype(stored.dtypes), stored)


def test_check_tells_the_size_and_the_regime(cli):
    printed = cli("check", "amplification").out
    assert "2 cells, 27,600,000 votes, up to 0.3 GB" in printed
    assert "δ < 0 in 5 of 5 classes" in printed
    assert "0.2111" in printed


def test_check_takes_more_voters_than_a_simulation(cli):
    ending = cli("check", "harth-iid", "--set", "voters.classifiers.count=1e9")
    assert ending.status == 0
    assert "for the theory alone" in ending.out


def test_list_has_a_line_for_each_thing(cli):
    names = [line.split()[0] for line in cli("list").out.splitlines() if line.startswith(" ")]
    assert {"amplification", "harth-iid", "honest", "noisy", "malicious", "plurality", "truth-discovery"} <= set(names)


def test_help_gives_each_commands_line_whole(cli):
    printed = " ".join(cli("--help").out.partition("Commands:")[2].split())
    assert printed.startswith("run Simulate a scenario")
    assert "vote by vote and weight by weight." in printed
    assert "..." not in printed


def test_the_version(cli):
    ending = cli("--version")
    assert (ending.status, ending.out) == (0, f"votefusion {simulator.__version__}\n")


def test_names_are_not_markup_in_the_terminal(cli):
    rule = 'rules={"[bold]:smile:" = {kind = "truth-discovery"}}'
    assert cli("positive-margin", *SHORT, "--no-report", "--set", rule).out.count("[bold]:smile:") == 3


@pytest.mark.parametrize("words", [["--help"], ["list"], ["amplification", "--set", "rounds=0"]])
def test_quick_answers_load_nothing_slow(words):
    ending = command(*words, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.split("|")[-1].strip() for line in ending.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & SLOW_TO_LOAD


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar(tmp_path):
    ours, theirs = os.openpty()
    words = [*COMMAND, "amplification", *SHORT, "--no-report", "--out", tmp_path]
    with subprocess.Popen(words, stderr=theirs, stdout=subprocess.PIPE, env={**os.environ, "TERM": "xterm"}) as run:
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:  # how Linux ends a pseudo-terminal
            pass
        assert b"Simulating" not in run.stdout.read()
    assert b"Simulating" in shown
    assert b"left" in shown
