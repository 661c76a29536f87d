"""A scenario's predictions: against its own replications, for plug-ins, and in the tables and in `check`."""

import numpy as np
import pytest

import simulator
from simulator.model import simulate
from simulator.study.estimates import from_replications
from simulator.study.theory import Prediction
from tests.builders import scenario

VOTERS = {
    "honest": {"count": 12, "gamma": 0.6},
    "noisy": {"count": 30, "gamma": 0.15},
    "malicious": {"count": 8, "gamma": 0.7},
}
SUM, MAX = {"kind": "truth-discovery"}, {"kind": "truth-discovery", "normaliser": "max"}
UNEVEN = [[0.5, 0.4, 0.1], [0.2, 0.4, 0.4], [0.2, 0.2, 0.6]]


def document(rule, changes=None, **top):
    voters = {name: table | (changes or {}).get(name, {}) for name, table in VOTERS.items()}
    voters = {name: {key: value for key, value in table.items() if value is not None} for name, table in voters.items()}
    return scenario(**{"classes": 3, "rounds": 20, "replications": 4000, "voters": voters, "rules": {"r": rule}} | top)


def only_cell(source):
    return next(simulator.load_scenario(source).cells())[1]


def loops(source):
    return Prediction(only_cell(source)).loops


CASES = {
    "sum": document(SUM),
    "max": document(MAX),
    "log-odds": document({"kind": "log-odds"}),
    "iwmv": document({"kind": "iwmv"}),
    "catd": document({"kind": "catd"}),
    "negative margin": document(SUM, {"malicious": {"count": 20}}),
    "matrix and prior": document(MAX, {"noisy": {"gamma": None, "matrix": UNEVEN}}, prior=[0.6, 0.3, 0.1]),
    "spread": document(SUM, {"noisy": {"gamma": {"from": 0, "to": 0.3}}}),
    "hard tasks": document(SUM, {"honest": {"hard_gamma": 0.1}}, hard_tasks=0.2),
    "sleeper": document(MAX, {"malicious": {"start": 9}}),
    "on and off": document({"kind": "log-odds"}, {"malicious": {"on_rounds": 3, "off_rounds": 2}}),
    "schedule": document(SUM, {"malicious": {"strength": {"rounds": [1, 80], "values": [0, 1]}}}, rounds=80),
    "gold": document(MAX | {"gold": 0.3}),
    "gold alone": document({"kind": "iwmv", "gold": 0.2, "feedback": "none"}),
    "no gold yet": document(MAX | {"gold": 0.02, "feedback": "none"}, {"malicious": {"count": 25}}, rounds=40),
    "plurality's feedback": document(MAX | {"feedback": "plurality"}),
    "decay": document(MAX | {"decay": 0.85}),
    "cap": document(MAX | {"max_weight_ratio": 2}),
    "several tasks": document({"kind": "log-odds", "iterations": 1}, tasks_per_round=4),
}


@pytest.mark.parametrize("name", CASES)
def test_every_round_is_predicted_to_a_quarter_of_what_replications_find(name):
    only = only_cell(CASES[name])
    found, predicted = from_replications(only, simulate(only, range(4000)), 1), Prediction(only).loops.of("r")
    errors, slack = predicted.errors_in(only.recorded_rounds), found.rounds.high - found.rounds.low
    assert (abs(errors - found.rounds.value) < 0.25 * found.rounds.value + slack).all()
    assert 0.8 * found.windows.low[1] < predicted.final_error.value < 1.25 * found.windows.high[1]
    if predicted.lock_in.value is not None:
        assert found.locked.low[-1] / 2 < predicted.lock_in.value < 2 * found.locked.high[-1]


def test_runs_that_drift_slowly_into_a_lock_in_are_not_merged_away():
    voters = {"honest": {"count": 67, "accuracy": 0.72}, "malicious": {"count": 14, "accuracy": 0.955, "start": 78}}
    only = only_cell(scenario(classes=2, rounds=200, replications=2000, voters=voters, rules={"iwmv": {}}))
    found = from_replications(only, simulate(only, range(2000)), 1).locked.at(-1)
    assert 0.7 * found.low < Prediction(only).loops.of("iwmv").lock_in.value < found.high / 0.7


@pytest.fixture
def plug_ins():
    def register(name, formula):
        class Formula(simulator.Reweighting):
            def weigh(self, losses, counts):
                return formula(self.rates(losses, counts), self)

        simulator.register_rule(name)(Formula)

    register("own-sum", lambda rates, _: np.log(rates.sum(axis=0) / rates))
    register("own-max", lambda rates, _: np.log(rates.max(axis=0) / rates))
    register("own-catd", lambda rates, _: rates.min(axis=0) / rates)
    register("staked", lambda rates, rule: rule._shape.stakes[:, None] * (1 - rates))


@pytest.mark.parametrize("kind, built_in", [("own-sum", SUM), ("own-max", MAX), ("own-catd", {"kind": "catd"})])
def test_a_plug_in_is_predicted_like_the_rule_that_it_copies(plug_ins, kind, built_in):
    own, usual = (loops(document(rule, {"noisy": {"count": 200}})) for rule in ({"kind": kind}, built_in))
    assert own.of("r").final_error.value == pytest.approx(usual.of("r").final_error.value, rel=0.05)
    assert own.bound("r").value is None


def test_a_plug_in_that_changes_its_ways_late_is_followed_round_by_round():
    @simulator.register_rule("warm")
    class Warm(simulator.Reweighting):
        def weigh(self, losses, counts):
            return np.where(counts < 35, 1.0, 1 - 2 * self.rates(losses, counts))

    voters = {"honest": {"count": 40, "accuracy": 0.8}, "malicious": {"count": 22, "accuracy": 0.8}}
    found = loops(scenario(classes=2, rounds=40, voters=voters, rules={"warm": {}})).of("warm")
    assert found.errors_in(35) == pytest.approx(found.errors_in(1), rel=0.02)
    assert found.errors_in(36) < found.errors_in(1) / 100


def test_runs_that_have_learnt_nothing_lock_in_where_plurality_is_wrong():
    voters = {"honest": {"count": 35, "accuracy": 0.9}, "malicious": {"count": 40, "accuracy": 0.9}}
    rules = {"r": {"kind": "log-odds", "feedback": "none", "gold": 0.05}}
    only = only_cell(scenario(classes=2, rounds=40, replications=1000, voters=voters, rules=rules))
    found = from_replications(only, simulate(only, range(1000)), 1).locked.at(-1)
    assert abs(found.value - 0.95**40) < 4 * 0.011  # the runs without any gold, and four standard errors
    assert Prediction(only).loops.of("r").lock_in.value == pytest.approx(0.95**40, rel=0.05)


def test_a_plug_in_gets_no_number_where_stand_ins_would_misrepresent_it(plug_ins):
    many, staked = {"noisy": {"count": 10**8}}, {"noisy": {"stake": {"zipf": 1}}}
    assert loops(document({"kind": "own-catd"}, many)).of("r").final_error.log < -1e5
    assert "depends on their number" in loops(document({"kind": "own-sum"}, many)).of("r").final_error.method
    assert "same weight for the same record" in loops(document({"kind": "staked"}, staked)).of("r").final_error.method


@pytest.mark.parametrize(
    "source, reason",
    [
        (document(SUM, {"noisy": {"participation": 0.5}}), "every voter"),
        (document(SUM | {"distance": "absolute"}), "0/1 distance"),
        (document(SUM | {"forced_errors": 2}), "forced errors"),
        (document(SUM, committee={"size": 20}), "committee"),
        (document({"kind": "dawid-skene"}), "weighted vote"),
    ],
)
def test_what_the_theory_does_not_know_has_a_reason_in_every_row(source, reason):
    rows = simulator.check(source).set_index("quantity").loc[["predicted_error", "errors_to_tip", "first_error_bound"]]
    assert rows["value"].isna().all() and rows["method"].str.contains(reason).all()


def test_a_run_stores_what_check_gives(run):
    source = document(MAX, replications=20)
    results, checked = run(source), simulator.check(source).query("rule == 'r'").groupby("quantity")["value"].first()
    by_round = results.trajectory.query("rule == 'r' and final == 1")["predicted"]
    assert by_round.mean() == pytest.approx(checked["predicted_error"])
    assert results.trajectory.query("rule == 'plurality'")["predicted"].isna().all()
    assert results.urn["crossing"].sum() == "stable" + "tipping" + "stable" and checked["errors_to_tip"] == 1


def test_the_exponent_lies_between_pluralitys_and_the_best_weights():
    rows = simulator.check(document(SUM, {name: {"count": 50 * table["count"]} for name, table in VOTERS.items()}))
    value = rows.groupby("quantity")[["value", "log10"]].first()
    plurality = -value.at["exact", "log10"] * np.log(10) / 2500
    assert plurality < value.at["predicted_exponent", "value"] < value.at["best_exponent", "value"]
    assert value.at["predicted_error", "log10"] < value.at["first_error_bound", "log10"] < 0
    assert "urn function" in rows.query("quantity == 'stable_state'")["method"].item()


def test_check_prints_the_predictions_and_a_reason_only_once(cli):
    lines = cli("check", "positive-margin").out.splitlines()
    (error,) = (line.split()[3] for line in lines if line.startswith("predicted_error of truth-discovery "))
    assert float(error) == pytest.approx(0.111, rel=0.1)
    assert sum("spread over" in line for line in lines) == 1
