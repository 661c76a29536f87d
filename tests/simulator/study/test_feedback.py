"""The loop's measures, worked out again from the plain record of what happened."""

import numpy as np
import pytest

import simulator
from analysis.findings import findings
from tests.builders import first_cell, play, scenario, standard_errors
from tests.simulator.study.settling import RULES, settling


def test_the_margin_under_the_weights(run):
    overrides = {"rounds": 30, "replications": 50, "rules": {"log-odds": {}}, "voters.crowd.participation": 0.5}
    tested = first_cell("near-the-edge", overrides)
    weights, counts = play(tested)["weights"][:, 1], list(tested.counts.values())
    turnout = np.repeat([group.participation for group in tested.groups.values()], counts)
    matrices = np.repeat([tested.matrices(name)[0] for name in tested.groups], counts, axis=0)
    cast = weights * turnout[:, None]
    pooled = np.einsum("nmr,mkl->nrkl", cast / abs(cast).sum(axis=1, keepdims=True), matrices)
    margins = (np.einsum("nrkk->nrk", pooled)[..., None] - pooled)[..., ~np.eye(5, dtype=bool)]
    recorded = run("near-the-edge", **overrides).trajectory.query("rule == 'log-odds'")["delta"]
    assert recorded.to_numpy() == pytest.approx(margins.min(axis=2).mean(axis=1), abs=1e-9)


@pytest.mark.parametrize(
    ("forced", "spell", "recovery"), [(4, 0, np.nan), (8, 1, 9)], ids=["too short to count", "a bad spell"]
)
def test_recovery_is_the_first_round_after_the_worst(run, forced, spell, recovery):
    perfect = scenario(voters={"honest": {"count": 3, "gamma": 1}}, rounds=30)
    row = run(perfect, **{"rules.truth-discovery.forced_errors": forced}).summary.iloc[1]
    assert row[["bad_spell", "recovery_round"]].tolist() == pytest.approx([spell, recovery], nan_ok=True)


def test_lock_in_dates_from_the_round_in_which_sleepers_take_over(run):
    voters = {"honest": {"count": 9, "accuracy": 0.9}, "malicious": {"count": 3, "accuracy": 1, "start": 201}}
    row = run(scenario(classes=2, voters=voters, rounds=250, rules={"catd": {}})).summary.iloc[1]
    assert row[["lock_in", "lock_in_round", "recovered"]].tolist() == [1, 201, 0]


def test_sleepers_get_a_theory_for_each_phase(run):
    voters = {"honest": {"count": 2, "accuracy": 0.8}, "malicious": {"count": 1, "accuracy": 1, "start": 6}}
    results = run(scenario(classes=2, voters=voters, replications=5000))
    exact = results.theory.query("quantity == 'exact'").set_index("phase")["value"].to_dict()
    assert exact == pytest.approx({"": 0.36, "at rest": 0.04, "attack by malicious": 0.36})
    rounds = results.trajectory.query("rule == 'plurality'")
    assert rounds["exact"].tolist() == pytest.approx([0.04] * 5 + [0.36] * 5)
    assert standard_errors(rounds["error"], rounds["exact"].to_numpy(), 5000).max() < 4


def test_the_exact_error_counts_a_task_without_votes(run):
    results = run(scenario(voters={"honest": {"count": 2, "gamma": 1, "participation": 0.6}}, replications=5000))
    assert results.theory.query("quantity == 'exact'")["value"].item() == pytest.approx(0.16)
    assert standard_errors(results.summary["undecided"], 0.16, 50_000).max() < 4


@pytest.mark.parametrize(
    ("group", "reason", "margin"),
    [
        ({"kind": "honest", "collude": True}, "colluders", 0.8),
        ({"kind": "copier", "copies": "honest"}, "copiers", 0.8),
        ({"kind": "disguised"}, "disguised", np.nan),
    ],
)
def test_theory_for_dependent_voters_is_withheld_with_its_reason(group, reason, margin):
    rows = simulator.check(scenario(voters={"honest": {"count": 3}, "others": {"count": 2, **group}}))
    rows = rows.set_index("quantity")
    withheld = rows.loc[
        [*([] if reason == "colluders" else ["exact"]), "limit", "theorem4", "chernoff", "stable_state"]
    ]
    assert withheld["value"].isna().all() and withheld["method"].str.contains(reason).all()
    assert rows["value"]["delta_min"] == pytest.approx(margin, nan_ok=True)


@pytest.mark.parametrize("name", ["positive-margin", "near-the-edge"])
def test_long_runs_settle_at_the_predicted_states(run, name):
    results = run(name, rounds=10_000, record_every=10_000, replications=100, rules=RULES)
    assert settling(results, "max")[0] >= 0.95
    assert settling(results, "sum")[1] <= 0.03


def test_no_state_is_given_where_chance_picks_the_dictator():
    voters = {"honest": {"count": 2}, "malicious": {"count": 2}}
    rules = {"truth-discovery": {"normaliser": "max", "feedback": "plurality"}}
    state = simulator.check(scenario(classes=2, voters=voters, rules=rules)).query("quantity == 'stable_state'")
    assert state["value"].isna().all() and "chance sets the weights" in state["method"].item()


def test_a_rule_with_another_distance_gets_no_margin(run):
    margins = run(scenario(rules={"truth-discovery": {"distance": "squared"}})).trajectory.groupby("rule")["delta"]
    assert margins.count().to_dict() == {"plurality": 10, "truth-discovery": 0}


def test_schedules_that_outlast_the_run_are_pointed_out(run):
    sleepers = {"honest": {"count": 3}, "malicious": {"count": 1, "start": 11}}
    results = run(scenario(voters=sleepers, rules={"iwmv": {}}, sweep={"rules.iwmv.forced_errors": [8, 9]}))
    assert findings(results)[-2:] == [
        "The run ends before the attack by malicious starts.",
        "The final error of iwmv includes errors that were forced in 1 cell.",
    ]
