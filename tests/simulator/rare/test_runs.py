"""What a run makes of rare errors: when it samples, what the tables hold, and how the work is stored."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import simulator
from simulator.rare import ensembles
from simulator.study import rare_errors
from tests.builders import CASES, first_cell, scenario, tables
from tests.simulator.rare.coverage import Case, judged

MAX = {"kind": "truth-discovery", "normaliser": "max"}
ONE_LIAR = {"honest": {"count": 9, "accuracy": 0.95}, "malicious": {"count": 1, "accuracy": 0.95}}
NINE = {"classes": 2, "voters": ONE_LIAR, "rules": {"log-odds": {}}}


def test_a_lock_in_that_comes_once_in_2000_is_found_by_default(run):
    """The truths are from 2,000,000 replications, with a standard error of 3%."""
    results = run(NINE, seed=2)
    plurality, rule = results.summary.itertuples()
    assert (plurality.method, plurality.final_error) == ("exact", pytest.approx(0.000322, rel=2e-3))
    assert rule.method == "rare-event sampling" and rule.difference_low > 0
    assert rule.amplification == pytest.approx(rule.final_error / plurality.final_error)
    for truth, value, high in ((0.000533, rule.final_error, rule.final_high), (5e-4, rule.lock_in, rule.lock_in_high)):
        assert abs(value - truth) < 4 * np.hypot((high - value) / 2, 0.03 * truth) < truth / 2
    by_round = results.trajectory.query("rule == 'log-odds'")["locked_in"]
    assert by_round.is_monotonic_increasing and by_round.iloc[-1] == rule.lock_in
    assert results.compare("plurality", "log-odds")["difference"].iloc[0] == -rule.difference


def test_intervals_cover_an_exact_error_of_a_large_panel():
    two_rounds = {"classes": 2, "rounds": 2, "voters": {"honest": {"count": 101, "accuracy": 0.8}}}
    runs = judged(Case("sum", two_rounds, (9.511574492e-12, 0), (8.422415435e-12, 0)), range(25))
    assert runs["covers"].sum() >= stats.binom.ppf(1e-3, 25, 0.95) and runs["reach"].mean() < 0.3
    assert runs["wrong_sign"].sum() <= stats.binom.isf(1e-3, 25, 0.025)


@pytest.mark.parametrize("fault", ["one ensemble holds all", "the replications err far more"])
def test_ensembles_that_cannot_be_trusted_keep_the_allowance(run, monkeypatch, fault):
    def faulty(cell, rule, part, sample=ensembles.sample):
        masses = sample(cell, rule, part)
        scale = np.where(np.array(part) == 0, 1, 1e-6) if fault == "one ensemble holds all" else 1e-6
        return replace(masses, class_errors=masses.class_errors * scale, locked=masses.locked * scale)

    monkeypatch.setattr(ensembles, "sample", faulty)
    monkeypatch.setattr(rare_errors, "MOST_ENSEMBLES", 16)
    rule = run(NINE, rounds=10, **{"voters.honest.accuracy": 0.99 if "one" in fault else 0.85}).summary.iloc[1]
    assert rule["method"] == "rare-event sampling" and rule["final_error"] < 1e-6
    assert min(rule["final_high"], rule["lock_in_high"]) > 0.0036 and rule["difference_high"] > 0


@pytest.mark.parametrize("case", ["slow-dawid-skene", "slow-1000-classes", "slow-schedule"])
def test_a_slow_case_says_what_the_wait_is_for(case):
    tested = first_cell(CASES / f"{case}.toml")
    (sentence,) = rare_errors.long_waits(tested)
    assert list(tested.rules)[1] in sentence and "never" in sentence


def test_check_and_the_run_say_what_a_long_wait_is_for(cli, run, monkeypatch, caplog):
    slow = CASES / "slow-dawid-skene.toml"
    assert "dawid-skene are too rare for the replications" in " ".join(cli("check", slow).out.split())
    assert "too rare" not in cli("check", slow, "--set", "rare_errors=never").out + cli("check", "amplification").out
    run(NINE, rounds=10)
    assert not caplog.text
    monkeypatch.setattr(rare_errors, "VOTES_PER_SECOND", 1000)
    run(NINE, rounds=11)
    assert "Sampling the rare errors of plurality and log-odds takes roughly" in caplog.text


def test_common_errors_are_left_to_the_replications_unless_asked(run):
    usual = run(scenario(replications=4000)).summary
    assert set(usual["method"]) == {"replications"}
    sampled = run(scenario(replications=4000), rare_errors="always").summary
    assert set(sampled["method"]) == {"rare-event sampling"}
    reach = np.hypot(*(each["final_high"] - each["final_error"] for each in (usual, sampled)))
    assert (abs(sampled["final_error"] - usual["final_error"]) < 2 * reach).all()


@pytest.mark.parametrize("change", [{"rare_errors": "never"}, {"voters.spy": {"kind": "disguised", "count": 1}}])
def test_without_sampling_the_interval_allows_for_a_lock_in_that_was_not_seen(run, change):
    rule = run(NINE, seed=2, **change).summary.iloc[1]
    assert rule["method"] == "replications" and rule["final_high"] >= 0.0036
    assert rule["lock_in"] > 0 or rule["difference_high"] > 0


def test_no_error_in_ten_million_independent_tasks_is_under_one_in_a_million(run):
    perfect = scenario(voters={"honest": {"count": 1, "gamma": 1}}, rules={"plurality": {}}, rare_errors="never")
    summary = run(perfect, replications=100, rounds=100, tasks_per_round=1000).summary
    assert summary["error_high"].iloc[0] == pytest.approx(3.69e-7, rel=1e-2)


@pytest.mark.parametrize(
    ("voters", "rounds"),
    [({"count": 1001, "accuracy": 0.95}, 1), ({"count": 20, "accuracy": 1, "participation": 0.5}, 10)],
)
def test_rules_that_cannot_differ_are_not_told_apart(run, voters, rounds):
    """The first error underflows, and the second is the same in every ensemble."""
    rule = run(scenario(classes=2, voters={"honest": voters}, rounds=rounds)).summary.iloc[1]
    assert rule["difference_low"] <= 0 <= rule["difference_high"]


def test_an_exact_error_is_split_into_wrong_and_undecided(run):
    voters, rules = {"honest": {"count": 14, "accuracy": 1, "participation": 0.5}}, {"plurality": {}}
    rules["early"] = {"kind": "plurality", "stop": {"lead": 2}}
    summary = run(scenario(classes=2, voters=voters, rules=rules)).summary
    assert summary["final_undecided"].tolist() == pytest.approx([2**-14] * 2) and summary["final_wrong"].max() < 1e-12


def test_forced_errors_leave_a_rule_no_exact_error(run):
    voters = {"honest": {"count": 15, "accuracy": 0.9, "stake": {"zipf": 0.3}}}
    stake = run(scenario(classes=2, voters=voters, rules={"stake": {"forced_errors": 5}})).summary.iloc[1]
    assert stake["error"] == pytest.approx(0.5, abs=0.01) and stake["final_error"] < 1e-3


def test_ensembles_are_resumed_and_shared_and_the_same_on_workers(tmp_path, monkeypatch):
    short = {**NINE, "rounds": 10}
    simulator.run(short, out=tmp_path / "two", workers=2, report=False)
    expected, calls, sample = tables(tmp_path / "two"), [], ensembles.sample
    monkeypatch.setattr(ensembles, "sample", lambda cell, *part: calls.append(part) or sample(cell, *part))
    lost = sorted(tmp_path.glob("two/counts/*-ensembles/0-*.npz"))[0]
    lost.unlink()
    for out in ("two", "one"):
        simulator.run(short, out=tmp_path / out, workers=1, report=False)
        assert tables(tmp_path / out) == expected
        assert out == "one" or [f"{part.start}-{part.stop}" for _, part in calls] == [lost.stem]
    calls.clear()
    simulator.run(short, out=tmp_path / "one", overrides={"rules.max": MAX}, workers=1, report=False)
    assert {rule for rule, _ in calls} == {"max"}
