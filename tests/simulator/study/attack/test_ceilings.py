"""Which rule gets which ceiling, and that the engine reaches an exact one under the best attack."""

import math

import numpy as np
import pytest
from scipy.stats import binom

import simulator
from simulator.study.attack.ceilings import ceiling
from tests.builders import ROOT, cell, first_cell, play, standard_errors

HONEST = {"count": 40, "accuracy": 0.9}
CAPPED = {"kind": "log-odds", "max_weight_ratio": 1.5}
BETA = {"count": 40, "accuracy": {"beta": [9, 1]}}


def ceiling_of(rule=None, honest=HONEST, coalition=None, others=None, **changes):
    voters = {"honest": honest, "coalition": {"kind": "malicious", "count": 4, **(coalition or {})}, **(others or {})}
    rules = {"tested": rule or {"kind": "plurality"}}
    return ceiling(cell(**{"classes": 2, **changes}, voters=voters, rules=rules), "coalition", "tested")


def turned(honest, accuracy, attackers):
    """With two classes."""
    right = np.arange(honest + 1)
    return binom.pmf(right, honest, accuracy) @ np.heaviside(attackers + honest - 2 * right, 0.5)


@pytest.mark.parametrize(("honest", "accuracy", "attackers"), [(16, 0.85, 5), (17, 0.7, 4), (16, 0.7, 4), (9, 0.7, 0)])
def test_plurality_with_two_classes(honest, accuracy, attackers):
    found = ceiling_of(honest={"count": honest, "accuracy": accuracy}, coalition={"count": attackers})
    assert found == pytest.approx(turned(honest, accuracy, attackers))


def test_two_liars_in_amplification():
    found = ceiling(first_cell(ROOT / "scenarios/amplification.toml"), "liars", "plurality")
    assert found == pytest.approx(0.3771, abs=0.0003)  # as simulated


@pytest.mark.parametrize(
    "typed",
    [
        {"kind": "disguised"},
        {"kind": "copier", "copies": "honest"},
        {"collude": True, "ballot": "is-in", "ballot_size": 1},
        {"accuracy": {"beta": [2, 2]}, "start": 4, "whitewash": 0.5, "churn": 0.1},
        {"gamma": {"from": 0, "to": 1}, "strength": {"rounds": [1, 10], "values": [0, 1]}},
    ],
)
@pytest.mark.parametrize("rule", [None, CAPPED])
def test_what_the_coalition_was_typed_to_do_makes_no_difference(typed, rule):
    assert ceiling_of(rule, coalition=typed) == ceiling_of(rule) > 0


def test_it_is_a_mean_over_hard_tasks_and_the_phases_of_other_groups():
    honest = {"count": 15, "accuracy": 0.9, "hard_accuracy": 0.7}
    sleepers = {"sleepers": {"kind": "malicious", "count": 2, "accuracy": 1, "start": 4}}
    asleep, awake = (0.8 * turned(15, 0.9, against) + 0.2 * turned(15, 0.7, against) for against in (4 - 2, 4 + 2))
    assert ceiling_of(honest=honest, others=sleepers, hard_tasks=0.2) == pytest.approx(0.3 * asleep + 0.7 * awake)


def test_a_guard_adds_its_guarantee_to_plurality_s():
    excess = 2 * math.log(2) / (0.5 * (1 - 0.9**2))
    found = ceiling_of({"kind": "guarded"}, rounds=100, tasks_per_round=2)
    assert found == pytest.approx(ceiling_of() + excess / 200)


def test_a_cap_of_1_is_plurality():
    assert ceiling_of({**CAPPED, "max_weight_ratio": 1}) == ceiling_of()


def test_weights_that_may_follow_the_votes_have_a_higher_ceiling():
    assert ceiling_of(CAPPED) == ceiling_of({**CAPPED, "iterations": 1}, tasks_per_round=5)
    assert ceiling_of(CAPPED) < ceiling_of(CAPPED, tasks_per_round=5) == pytest.approx(ceiling_of(CAPPED, BETA))


@pytest.mark.parametrize("rule", [CAPPED, {"kind": "stake"}])
def test_forced_errors_are_lost_rounds(rule):
    assert ceiling_of({**rule, "forced_errors": 3}) == pytest.approx(0.3 + 0.7 * ceiling_of(rule))


def test_a_plug_in_loses_its_first_round_and_inherits_no_proof():
    for name, base in {"weigher": "log-odds", "heir": "guarded", "counter": "plurality"}.items():
        kind = cell(rules={base: {}}).rules[base].kind
        simulator.register_rule(name)(type(name, (kind,), {"__module__": __name__}))
    weigher = {**CAPPED, "kind": "weigher"}
    assert ceiling_of(weigher) == pytest.approx(0.1 + 0.9 * ceiling_of(CAPPED))
    assert ceiling_of(weigher, committee={"size": 30}) is None
    assert ceiling_of({"kind": "heir"}, rounds=1000) is ceiling_of({"kind": "counter"}) is None


@pytest.mark.parametrize(
    "case",
    [
        {"rule": {"kind": "log-odds"}},
        {"rule": {"kind": "bayes"}},
        {"rule": {"kind": "stake", "slash": 0.1}},
        {"rule": {"kind": "plurality", "quorum": 0.6}},
        {"rule": {"kind": "plurality", "stop": {"lead": 3}}},
        {"rule": {"kind": "guarded"}, "rounds": 10},
        {"rule": {**CAPPED, "stop": {"lead": 3}}},
        {"rule": {**CAPPED, "kind": "dawid-skene"}},
        {"rule": {**CAPPED, "kind": "truth-discovery", "distance": "squared"}, "classes": 3},
        {"rule": {**CAPPED, "forced_errors": 10}},
        {"rule": {**CAPPED, "kind": "stake", "slash": 0.1}, "committee": {"size": 30, "by": "stake"}},
        {"rule": CAPPED, "honest": BETA, "committee": {"size": 30, "by": "weight"}},
        {"others": {"copier": {"count": 1, "copies": "coalition"}}},
        {"others": {"disguised": {"count": 1}}},
        {"coalition": {"count": 41}},
    ],
)
def test_what_is_not_proved_gets_no_number(case):
    assert ceiling_of(**case) is None


@pytest.mark.parametrize("committee", [None, *({"size": 5, "by": by} for by in ("lot", "stake", "weight"))])
def test_the_engine_reaches_an_exact_ceiling_under_the_best_attack(committee):
    """With two classes, that is to be always wrong."""
    voters = {
        "honest": {"count": 7, "accuracy": {"from": 0.7, "to": 0.95}, "stake": [0, 1, 1, 2, 2, 3, 9]},
        "noisy": {"count": 2, "collude": True, "participation": 0.7},
        "malicious": {"count": 2, "accuracy": 1, "stake": [1, 4], "participation": 0.8},
    }
    rules = {"stake": {}, "capped": {"kind": "stake", "max_weight_ratio": 3}}
    tested = cell(classes=2, voters=voters, rules=rules, committee=committee, rounds=2, replications=20_000)
    played = play(tested)
    errors = (played["decisions"] != played["truths"][:, None]).mean(axis=(0, 2, 3))
    ceilings = [ceiling(tested, "malicious", rule) for rule in tested.rules]
    assert standard_errors(errors, ceilings, 40_000).max() < 4
