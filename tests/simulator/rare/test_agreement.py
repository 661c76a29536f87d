"""The prediction checks the sampler, and guides `size`."""

import math
from dataclasses import replace

import pandas as pd
import pytest

import simulator
from analysis.findings import findings
from analysis.statistics import Interval
from analysis.theory import Answer
from analysis.theory.search import GuidedSearch, Undecided
from simulator.rare import ensembles
from simulator.study import rare_errors
from simulator.study.loop_theory import LoopTheory
from tests.builders import CASES

LOCKS_IN, TRUTH = CASES / "tasks-lock-in-5.toml", 1.5e-4  # both its final error and its lock-in
SHORT = {"rounds": 5, "replications": 100}
LIARS = {"honest": {"count": 30, "accuracy": 0.75}, "malicious": {"count": 10, "accuracy": 0.9}}
SIZED = {"classes": 2, "rounds": 5, "voters": LIARS, "rules": {"truth-discovery": {}}}


def blind(monkeypatch, *fields):
    """Makes the sampler miss nearly all of those masses, and gives a list that fills with the ensembles drawn."""
    drawn = []

    def sample(cell, rule, part, sample=ensembles.sample):
        drawn.extend(part if cell.rules[rule].learns else [])
        masses = sample(cell, rule, part)
        return replace(masses, **{name: getattr(masses, name) * 1e-6 for name in fields})

    monkeypatch.setattr(ensembles, "sample", sample)
    return drawn


def test_a_blind_sampler_samples_on_and_is_widened(run, monkeypatch):
    monkeypatch.setattr(rare_errors, "MOST_ENSEMBLES", 16)
    monkeypatch.setattr(rare_errors, "PRECISION", 100)  # so that only the disagreement doubles them
    drawn = blind(monkeypatch, "round_errors", "class_errors", "locked")
    results = run(LOCKS_IN, **SHORT)
    rule = results.summary.iloc[1]
    assert len(drawn) == 16 and rule["method"] == "rare-event sampling, widened to the predicted error"
    assert rule["final_error"] < 1e-9 and min(rule["final_high"], rule["lock_in_high"], rule["error_high"]) > TRUTH
    assert rule["difference_high"] > rule["final_high"] / 2 - results.summary.iloc[0]["final_error"]
    by_round = results.trajectory.query("rule == 'log-odds'")
    assert (by_round["error_high"] > TRUTH).all()
    assert (results.classes.query("rule == 'log-odds'")["final_high"] > TRUTH).all()
    (said,) = (each for each in findings(results) if each.startswith("Two methods disagree on log-odds"))
    assert "e-10 by rare-event sampling and 0.0001" in said
    pd.testing.assert_frame_equal(simulator.estimate(LOCKS_IN, overrides=SHORT), results.summary, check_dtype=False)


@pytest.mark.parametrize(("field", "subject"), [("final_error", "error"), ("lock_in", "lock-in")])
def test_replications_are_checked_too_and_the_cells_are_named(run, monkeypatch, field, subject):
    def too_high(self, rule, of=LoopTheory.of):
        changes = {field: Answer.from_value(0.25, "predicted")} if rule == "log-odds" else {}
        return replace(of(self, rule), **changes)

    monkeypatch.setattr(LoopTheory, "of", too_high)
    results = run(LOCKS_IN, **SHORT, rare_errors="never", sweep={"seed": [1, 2]})
    rows = results.summary.query("rule == 'log-odds'")
    assert (rows["method"] == f"replications, widened to the predicted {subject}").all()
    assert (rows["final_high" if subject == "error" else "lock_in_high"] > 0.25).all()
    assert f"with seed = 2, its {subject} is 0 by replications and 0.25 by the prediction" in " ".join(
        findings(results)
    )


def test_a_common_error_costs_no_prediction(monkeypatch):
    monkeypatch.delattr(LoopTheory, "of")
    assert simulator.estimate(SIZED, overrides={"voters.honest.accuracy": 0.6})["final_error"].min() > 0.05


def sawtooth(voters):
    """Every tenth voter sets it back, and it is withheld for few."""
    return Answer.from_log(-0.1 * voters + (voters % 10 == 0), "") if voters > 12 else Answer("too few")


def guided(target, ratio):
    def sampled(voters):
        value = ratio * sawtooth(voters).value
        return Answer.estimated(Interval(value, value / 1.2, value * 1.2), "")

    return GuidedSearch(sawtooth, target, 5000, 20).need(sampled, 7)


@pytest.mark.parametrize(("target", "ratio"), [(1e-9, 1), (1e-9, 2), (1e-9, 0.5), (0.02, 2.4)])
def test_the_sampled_error_corrects_the_predicted_count(target, ratio):
    truth = 1 + max(n for n in range(13, 500) if ratio * sawtooth(n).value > target)
    found = guided(target, ratio)
    assert found.low <= found.voters == truth <= (found.high or math.inf)


@pytest.mark.parametrize(("target", "ratio"), [(1e-9, 3), (1e-9, 0.3), (1e-9, 0), (0.4, 1)])
def test_a_prediction_that_is_off_or_withheld_gives_no_count(target, ratio):
    with pytest.raises(Undecided):
        guided(target, ratio)


def test_size_says_whether_its_count_was_sampled(monkeypatch):
    def need(error, **overrides):
        table = simulator.size(SIZED, error, rule="truth-discovery", overrides=overrides)
        return table.set_index("quantity").loc["estimate"]

    drawn = blind(monkeypatch)
    beyond = need(1e-12, **{"voters.honest.accuracy": 0.66})
    assert 5000 < beyond["low"] < beyond["voters"] < beyond["high"] and "not confirmed" in beyond["method"]
    assert not drawn
    assert "corrected by simulating" in need(1e-4)["method"] and drawn
