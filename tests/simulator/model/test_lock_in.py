import numpy as np
import pytest

from simulator.model import VotingModel, lock_in, simulate
from tests.builders import CASES, cell, first_cell, scenario

MAX = {"kind": "truth-discovery", "normaliser": "max"}


def locked_share(tested, replications=400):
    return simulate(tested, range(replications)).locked[1].mean()


def test_a_capture_is_a_lock_in_even_where_plurality_is_always_wrong_too():
    voters = {"honest": {"count": 32, "accuracy": 0.75}, "malicious": {"count": 48, "accuracy": 0.9}}
    counts = simulate(cell(classes=2, voters=voters, rules={"max": MAX}, rounds=200), range(400))
    assert counts.locked[1].tolist() == (counts.errors[1, 1] == 40).tolist() and counts.locked[1].mean() > 0.98


def test_poor_but_honest_voters_are_no_lock_in():
    poor = first_cell("phase-diagram", {"voters.liars.share": 0, "voters.honest.gamma": 0.05})
    counts = simulate(poor, range(400))
    assert counts.errors[1, 1].mean() / poor.final_rounds > 0.55 and counts.locked[1].mean() < 0.02


@pytest.mark.parametrize(
    ("classes", "attack"), [(5, {}), (5, {"attack": "target", "target": 0}), (2, {"attack": "target", "target": 0})]
)
def test_more_liars_never_lower_it(classes, attack):
    def voters(liars):
        return {"honest": {"count": 20 - liars, "gamma": 0.5}, "malicious": {"count": liars, **attack}}

    shares = [locked_share(cell(classes=classes, rounds=100, voters=voters(n)), 200) for n in (0, 4, 8, 12, 16, 20)]
    assert shares[0] == 0 and shares[-1] > 0.95
    assert (np.diff(shares) > -4 * np.sqrt(2 * 0.02 / 200)).all()  # a state that errs half the time is missed by 2%


def test_a_short_run_is_judged_by_its_state_and_not_by_its_last_task():
    good = cell(rounds=5, voters={"honest": {"count": 5, "accuracy": 0.6}})
    counts = simulate(good, range(1000))
    assert counts.errors[1, 1].mean() > 0.15 and counts.locked[1].mean() < 0.005


def test_a_rule_that_always_gives_the_commonest_answer_is_locked_in_and_has_not_recovered(run):
    results = run(CASES / "captured-not-locked.toml")
    row = results.summary.set_index("rule").loc["log-odds"]
    assert results.classes.query("rule == 'log-odds'")["final_error"].tolist() == pytest.approx([0, 1, 1], abs=0.02)
    assert row["lock_in"] > 0.98 and row["bad_spell"] > 0.5 and row["recovered"] < 0.02
    assert row["lock_in_round"] < 50  # and not the last round, though most of its decisions are right


@pytest.mark.parametrize(("tasks", "missed"), [(1, 0), (20, 0.02)])  # only single tasks are shared out exactly
def test_a_capture_is_found_where_the_rare_class_never_came_up(tasks, missed):
    """The liars are the majority, so every state answers "0" always, and errs 1/2 exactly."""
    voters = {"honest": {"count": 2}, "malicious": {"count": 5, "attack": "target", "target": 0}}
    counts = simulate(cell(classes=2, prior=[0.99, 0.01], voters=voters, tasks_per_round=tasks), range(300))
    assert (counts.errors[1, 1] == 0).mean() > 0.5 and counts.locked[1].mean() >= 1 - missed


@pytest.mark.parametrize("prior", [[0.5, 0.5], [0.7, 0.2, 0.1]])
def test_a_rule_with_one_answer_is_locked_in_where_the_margin_is_unknown_and_plurality_is_no_better(prior):
    liars = {"count": 7, "attack": "target", "target": 0, "stake": 2}
    voters, committee = {"honest": {"count": 2}, "malicious": liars}, {"size": 7, "by": "stake"}
    assert locked_share(cell(classes=len(prior), prior=prior, voters=voters, committee=committee)) > 0.97


@pytest.mark.parametrize(
    ("committee", "plainly"),
    [
        ({"size": 11, "by": "weight"}, {}),
        ({"size": 8, "by": "stake"}, {"committee": {"size": 8, "by": "lot"}}),
    ],
)
def test_two_ways_to_ask_the_same_voters_give_the_same_lock_ins(committee, plainly):
    matrix = [[0.25, 0.25, 0.5], [0.5, 0.3, 0.2], [0.1, 0.05, 0.85]]
    shared = {"voters": {"honest": {"count": 11, "matrix": matrix}}, "rules": {"truth-discovery": {}}}
    first, second = (simulate(cell(**shared, **each), range(100)) for each in ({"committee": committee}, plainly))
    assert np.array_equal(first.errors, second.errors)
    assert np.array_equal(first.locked, second.locked) and second.locked[1].mean() > 0.5


def test_an_uneven_prior_alone_locks_nothing_in():
    assert locked_share(cell(classes=3, prior=[0.99, 0.01, 0], voters={"honest": {"count": 7}}, rounds=100)) == 0


def test_the_trial_counts_the_classes_equally_in_rounds_of_several_tasks():
    matrix = [[0.9, 0.1, 0], [0.5, 0.5, 0], [0.9, 0, 0.1]]
    alone = cell(prior=[0.9, 0.09, 0.01], tasks_per_round=7, voters={"honest": {"count": 1, "matrix": matrix}})
    model = VotingModel(alone, range(2000))
    own, _, weights, _ = lock_in._play(model.nodes[1].loop, model.pool, np.arange(2000), 1, 2, 0)
    errors = (own * weights).mean(axis=0)
    assert abs(errors.mean() - (0.1 + 0.5 + 0.9) / 3) < 4 * errors.std() / np.sqrt(2000)


def test_a_state_that_errs_half_the_time_has_not_recovered_by_luck(run):
    voters = {"honest": {"count": 2}, "malicious": {"count": 5, "attack": "target", "target": 0}}
    results = run(scenario(classes=2, voters=voters, rounds=100, replications=200))
    row, spread = results.summary.iloc[1], results.spread.query("rule != 'plurality' and final_error < 0.5")
    assert spread["count"].sum() > 50 and row["lock_in"] > 0.95
    assert row["recovered"] * row["bad_spell"] <= 1 - row["lock_in"] + 1e-12


def test_plurality_has_not_recovered_where_it_always_gives_the_commonest_answer(run):
    voters = {"malicious": {"count": 1, "attack": "target", "target": 0}}
    row = run(scenario(prior=[0.6, 0.2, 0.2], voters=voters, rounds=300)).summary.iloc[0]
    assert row["final_error"] < 0.45 and row["bad_spell"] > 0.5 and row["recovered"] == 0


@pytest.mark.parametrize("changes", [{}, {"prior": [0.6, 0.2, 0.1, 0.07, 0.03], "tasks_per_round": 3}])
def test_a_replication_is_judged_the_same_in_any_block(changes):
    tested = first_cell("near-the-edge", {"rounds": 20, **changes})
    whole, parts = (simulate(tested, range(70), block).locked for block in (70, 3))
    assert 0 < whole[2].mean() < 1 and np.array_equal(whole, parts)


def test_a_rule_that_does_not_learn_has_none(run):
    rules = {
        "quorum": {"kind": "plurality", "quorum": 0.9},
        "idle": {**MAX, "feedback": "none"},
        "bayes": {},
        "max": MAX,
    }
    results = run(scenario(rules=rules, record_replications=True))
    assert results.summary["lock_in"].isna().tolist() == [True] * 4 + [False]
    outcomes = results.replications.query("rule == 'max'")
    assert outcomes[["final_error", "locked_in"]].mean().tolist() == pytest.approx(
        results.summary[["final_error", "lock_in"]].iloc[-1].tolist()
    )


def test_replications_are_shared_out_among_the_stable_states(run):
    results = run("near-the-edge", replications=1000, rules={"max": MAX})
    states, lock_in = results.stable_states, results.summary["lock_in"].iloc[1]
    assert states["probability"].sum() == pytest.approx(1) and states["error"].isna().sum() == 1
    assert states.query("error > 0.5")["probability"].sum() == pytest.approx(lock_in, abs=0.005)
    assert (states["probability_low"] <= states["probability"]).all()
    assert (states["probability"] <= states["probability_high"]).all()
