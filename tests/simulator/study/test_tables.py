import csv
import json

import numpy as np
import pytest

import simulator
from analysis.results import COLUMNS
from tests.builders import MIXED, cell, play, scenario, tables

AWKWARD = ["NA", "007", "<b>", "$x_", "=1+1", "'=2", "-1", '@a,"b"', "猫"]


@pytest.fixture
def run(tmp_path):
    return lambda **changes: simulator.run(scenario(**changes), out=tmp_path, report=False)


def test_the_summary_says_what_happened(run):
    changes = {"rounds": 20, "replications": 200, "rules": {"truth-discovery": {"normaliser": "max"}}}
    seen, results = play(cell(**changes)), run(**changes)
    wrong = (seen["decisions"] != seen["truths"][:, None])[:, :, 0]
    base, own = wrong[-4:].mean(axis=0)
    row = results.summary.iloc[1]
    assert [row["error"], row["final_error"]] == pytest.approx([wrong[:, 1].mean(), own.mean()])
    assert [row["difference"], row["amplification"]] == pytest.approx([(own - base).mean(), own.mean() / base.mean()])
    assert results.trajectory["error"].tolist() == pytest.approx(wrong.mean(axis=2).T.ravel())
    spread = results.spread.query("rule == 'truth-discovery'")
    assert np.repeat(spread["final_error"], spread["count"]).tolist() == sorted(own)


def test_weight_shares_start_at_the_head_count_and_sum_to_one(run):
    weights = run(voters={**MIXED, "nobody": {"kind": "honest", "count": 0}}).weights
    assert weights.query("round == 1")["share"].tolist() == [3 / 9, 4 / 9, 2 / 9, 0] * 2
    assert weights.groupby(["rule", "round"])["share"].sum().tolist() == pytest.approx([1] * 20, abs=1e-9)
    assert weights.query("rule == 'truth-discovery' and group == 'noisy'")["share"].nunique() == 10


@pytest.mark.parametrize(("every", "rounds"), [(4, [1, 4, 8, 10]), (5, [1, 5, 10]), (99, [1, 10])])
def test_a_thinned_record_keeps_the_last_round_under_its_true_number(run, every, rounds):
    full = run().trajectory
    thinned = run(record_every=every).trajectory
    assert thinned.equals(full[full["round"].isin(rounds)])


def test_a_class_that_never_comes_up_keeps_its_row_and_has_no_error(run):
    classes = run(prior=[0.5, 0.5, 0]).classes
    assert classes["class"].tolist() == ["0", "1", "2"] * 2
    assert classes["error"].isna().tolist() == [False, False, True] * 2


def test_with_no_errors_the_upper_limit_is_above_zero(run):
    row = run(voters={"honest": {"count": 3, "gamma": 1}}, rounds=1, replications=1000).summary.iloc[1]
    assert (row["error"], row["error_low"], row["error_high"]) == (0, 0, pytest.approx(0.003682, abs=1e-6))
    assert row["difference_low"] == 0 < row["difference_high"]  # plurality's error is known to be 0
    assert np.isnan(row["amplification"])


def test_names_stay_text_and_never_become_formulas(run, tmp_path):
    liars = {"kind": "malicious", "count": 2, "attack": "target"}
    results = run(
        classes=AWKWARD,
        voters={"=SUM(A1)": liars},
        rules={"+cmd": {"kind": "truth-discovery"}},
        sweep={"voters.=SUM(A1).target": AWKWARD},
    )
    assert results.classes["class"].unique().tolist() == AWKWARD
    assert results.summary["voters.=SUM(A1).target"].unique().tolist() == AWKWARD
    assert set(results.weights["group"]) | set(results.weights["rule"]) == {"=SUM(A1)", "+cmd", "plurality"}
    for contents in tables(tmp_path).values():
        for row in csv.reader(contents.decode().splitlines()):
            assert all(float(field) <= 0 for field in row if field.startswith(("=", "+", "@", "-")))


def test_every_table_is_led_by_the_swept_keys(run, tmp_path):
    sweep = {"seed": [1, 2], "prior": [[0.2, 0.3, 0.5], [1, 0, 0]]}
    results = run(
        sweep=sweep,
        record_replications=True,
        voters={"honest": {"count": 8}, "malicious": {"count": 20}},
        rules={"log-odds": {}},
    )
    for name, columns in COLUMNS.items():
        assert list(results.table(name)) == [*sweep, *columns]
        assert results.table(name, cells=[2])[["seed", "prior"]].iloc[0].tolist() == [2, "[0.2, 0.3, 0.5]"]


def test_the_resolved_scenario_runs_the_same_cells(run, tmp_path):
    run(voters={"honest": {"count": 5, "gamma": {"from": 0.1, "to": 0.6}}}, sweep={"tasks_per_round": [1, 2]})
    stored = json.loads((tmp_path / "run.json").read_text())
    assert stored["format"] == 3
    assert stored["scenario"]["rules"]["truth-discovery"]["normaliser"] == "sum"
    for form in ("scenario", "source"):
        simulator.run(stored[form], out=tmp_path / form, report=False)
        assert tables(tmp_path / form) == tables(tmp_path)
