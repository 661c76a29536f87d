"""A cell's theory: that simulation agrees with it, that it says why where it cannot, and that it is found once."""

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator.model import VotingModel
from simulator.store import theory as stored
from simulator.study import procedures
from simulator.study.theory import Prediction
from tests.builders import cell, scenario

HONEST = {"count": 6, "accuracy": 0.7}
LIARS = {"kind": "malicious", "count": 3, "accuracy": 0.8}
STAKED = {"honest": {**HONEST, "stake": {"zipf": 1}}, "liars": {**LIARS, "stake": [0.3, 0, 0.1]}}
POOL = {"honest": {**HONEST, "participation": 0.7}, "liars": LIARS}
HARD = {"voters": {**POOL, "honest": {**POOL["honest"], "hard_accuracy": 0.4}}, "hard_tasks": 0.3}
STAKE = {"tested": {"kind": "stake"}}


def stopping(**stop):
    return {"tested": {"kind": "plurality", "stop": stop}}


def theory_of(**changes):
    return (
        simulator.check(scenario(**{"rules": {"plurality": {}}} | changes)).set_index(["rule", "quantity"]).sort_index()
    )


CASES = {
    "stakes": {"voters": STAKED, "rules": STAKE},
    "capped stakes": {"voters": STAKED, "rules": {"tested": {"kind": "stake", "max_weight_ratio": 2}}},
    "a committee by lot": {**HARD, "committee": {"size": 4}},
    "stakes in a committee by lot": {"voters": STAKED, "rules": STAKE, "committee": {"size": 4}},
    "a committee by stake": {"voters": STAKED, "rules": STAKE, "committee": {"size": 3, "by": "stake"}},
    "a committee by weight": {"voters": STAKED, "rules": STAKE, "committee": {"size": 3, "by": "weight"}},
    "colluders": {"voters": {"honest": HONEST, "liars": {**LIARS, "collude": True, "participation": 0.8}}},
    "colluders in a committee": {"voters": {**POOL, "liars": {**LIARS, "collude": True}}, "committee": {"size": 5}},
    "drawn accuracies": {"voters": {"honest": {"count": 5, "accuracy": {"beta": [2, 1]}}, "liars": LIARS}},
    "a lead in a finite pool": {**HARD, "rules": stopping(lead=3)},
    "a lead by equal weights": {"voters": POOL, "rules": stopping(lead=2, order="weight")},
    "confidence in a committee": {"voters": POOL, "committee": {"size": 7}, "rules": stopping(confidence=0.85)},
}


@pytest.mark.parametrize("changes", CASES.values(), ids=CASES)
def test_simulation_agrees(changes):
    """One task a replication, so that the trials are independent even where accuracies are drawn."""
    trials = 40_000
    simulated, rows = (
        cell(**{"rules": {"plurality": {}}} | changes, rounds=1, replications=trials),
        theory_of(**changes),
    )
    model = VotingModel(simulated, range(trials))
    model.step()
    for node, rule in zip(model.nodes, ("", "tested"), strict=False):
        exact = rows.loc[rule, "exact"]
        own = np.nan_to_num(exact["high"] - exact["low"]) / 3.92
        spread = np.hypot(own, np.sqrt(exact["value"] * (1 - exact["value"]) / trials))
        assert abs(np.mean(node.decisions != model.truths) - exact["value"]) < 4 * spread
    if simulated.rules[model.nodes[-1].name].stop:  # a number up to 9 has a standard deviation of at most 4
        asked = model.nodes[-1].votes_asked / trials
        assert asked == pytest.approx(rows.loc["tested", "votes_per_task"]["value"], abs=4 * 4 / np.sqrt(trials))


def test_reference_values_from_a_scenario():
    pool = {"honest": {"count": 800, "accuracy": 0.95}, "malicious": {"count": 200, "accuracy": 1}}
    zipf = {"honest": {"count": 15, "accuracy": 0.8, "stake": {"zipf": 1}}}
    endless = theory_of(classes=2, voters={"honest": {"count": 10**9, "accuracy": 0.7}}, rules=stopping(lead=4))
    found = [
        theory_of(classes=2, voters=pool, committee={"size": 55}).loc["", "exact"],
        theory_of(classes=2, voters=zipf, rules=STAKE).loc["tested", "exact"],
        *(endless.loc["tested", name] for name in ("exact", "votes_per_task")),
    ]
    values = [8.838954646e-6, 0.05048487055, 0.03263497180, 9.347300564]
    assert [row["value"] for row in found] == pytest.approx(values, rel=1e-8, abs=0)


def test_the_margin_of_a_vote_by_stake_is_that_of_the_stake():
    voters = {"honest": {"count": 9, "accuracy": 0.9}, "malicious": {"count": 1, "accuracy": 1, "stake": 11}}
    rows = theory_of(classes=2, voters=voters, rules={"tested": {"kind": "stake", "slash": 0.1}})
    assert rows.loc["", "delta_min"]["value"] == pytest.approx((9 * 0.8 - 1) / 10)
    assert rows.loc["tested", "delta_min"]["value"] == pytest.approx((9 * 0.8 - 11) / 20)
    assert "slashing" in rows.loc["tested", "exact"]["method"]


def test_a_committee_keeps_only_the_bounds_that_hold_for_it():
    rows = theory_of(voters={"honest": {**HONEST, "count": 60}, "liars": LIARS}, committee={"size": 21}).loc[""]
    assert rows.loc["exact_worst_ties", "value"] < rows.loc["chernoff", "value"] < rows.loc["hoeffding", "value"]
    assert "without replacement" in rows.loc["theorem4", "method"] and np.isnan(rows.loc["theorem4", "value"])
    alike = theory_of(voters={"honest": {**HONEST, "count": 60}}, committee={"size": 6})
    pd.testing.assert_frame_equal(alike, theory_of(voters={"honest": HONEST}))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"committee": {"size": 3}}, "committee"),
        ({"rules": {"iwmv": {"stop": {"lead": 2}}}}, "stops early"),
        ({"voters": {"honest": {**HONEST, "churn": 0.1}}}, "churn"),
        ({"voters": {"honest": {"count": 5, "accuracy": {"beta": [2, 1]}}}}, "drawn"),
        ({"voters": {"honest": HONEST, "liars": {**LIARS, "collude": True}}}, "colluders"),
    ],
)
def test_stable_states_are_withheld_with_the_reason(changes, cause):
    row = theory_of(**{"rules": {"iwmv": {}}} | changes).loc["iwmv", "stable_state"]
    assert np.isnan(row["value"]) and cause in row["method"]


def test_one_stable_state_is_marked_as_reached_from_equal_weights():
    rows = simulator.check(scenario(rules={"truth-discovery": {"normaliser": "max"}}))
    rows = rows[rows["quantity"] == "stable_state"]
    assert len(rows) > 1 and rows["from_equal"].sum() == 1
    assert rows["from_equal"].tolist() == [int("equal weights" in origins) for origins in rows["reached_from"]]


def test_a_rare_stable_state_is_a_number():
    voters = {"honest": {"count": 101, "accuracy": 0.8}}
    row = theory_of(classes=2, voters=voters, rules={"log-odds": {"gold": 1}}).loc["log-odds", "stable_state"]
    assert abs(row["value"] - 8.422415435e-12) < row["high"] - row["low"] < 0.5 * row["value"]


def test_a_schedule_has_an_exact_error_at_every_strength_and_their_mean_at_the_end():
    ramp = {**LIARS, "strength": {"rounds": [1, 100], "values": [0, 1]}}
    scheduled = cell(voters={"honest": HONEST, "liars": ramp}, rounds=100)
    prediction = Prediction(scheduled)
    errors = [prediction.exact(scheduled.population.phase_in(number))[0]["value"] for number in range(81, 101)]
    assert errors[-1] == pytest.approx(theory_of(voters={"honest": HONEST, "liars": LIARS}).loc["", "exact"]["value"])
    assert prediction.exact()[0]["value"] == pytest.approx(np.mean(errors)) and (np.diff(errors) > 0).all()
    assert not any(row["phase"] for row in prediction.rows())


def test_a_population_is_worked_out_once_across_cells_and_reruns(monkeypatch, tmp_path):
    calls, work = [], procedures.plurality_evaluation
    monkeypatch.setattr(procedures, "plurality_evaluation", lambda *given: calls.append(given) or work(*given))

    def rows_in_a_new_process(**changes):
        monkeypatch.setattr(stored, "_in_memory", {})
        return Prediction(cell(rules={"plurality": {}}, **changes), tmp_path).rows()

    first = rows_in_a_new_process()
    simulator.check(scenario(rules={"iwmv": {}}, sweep={"rules.iwmv.decay": [0.8, 0.9]}))
    assert rows_in_a_new_process(seed=5) == first and len(calls) == 1
    (file,) = (tmp_path / stored.FOLDER).iterdir()
    file.write_bytes(file.read_bytes()[:50] + b"?" + file.read_bytes()[51:])
    assert rows_in_a_new_process() == first and len(calls) == 2
    assert rows_in_a_new_process(committee={"size": 3}) != first and len(calls) == 3
    monkeypatch.setattr(stored, "release", lambda: "another")
    assert rows_in_a_new_process() == first and len(calls) == 4


def test_check_gives_the_table_that_a_run_stores(run):
    source = scenario(rules={"iwmv": {}}, rare_errors="never")
    pd.testing.assert_frame_equal(simulator.check(source), run(source).theory.reset_index(drop=True))


def test_check_prints_the_guards_guarantee(cli):
    assert "at most 13.9 more errors" in cli("check", "positive-margin", "--set", "rules.guarded={}").out
