"""One list of assumptions: what a method does not know, it declines."""

import numpy as np
import pytest

import simulator
from simulator.rules import FixedSettings
from simulator.scenario import assumptions
from simulator.voters.group import Feature
from tests.builders import ROOT, cell, scenario

MOODS = "needs steady voters, and these have moods"
RULES = {"truth-discovery": {}, "stake": {}, "early": {"kind": "plurality", "stop": {"lead": 2}}}
METHODS = {
    "δ": assumptions.MARGINS,
    "exact error": assumptions.EXACT_ERROR,
    "bounds": assumptions.BOUNDS,
    "ceilings": assumptions.CEILINGS,
    "stable states": assumptions.STABLE_STATES,
    "prediction": assumptions.PREDICTION,
    "rare errors": assumptions.RARE_SAMPLING,
    "δ by round": assumptions.WEIGHTED_MARGIN,
    "intervals by task": assumptions.BINOMIAL_INTERVALS,
}


@pytest.fixture(autouse=True)
def moody_voters():
    @simulator.register_voter("moody")
    class Moody(simulator.VoterGroup):
        has_moods: bool = True

        def special_features(self, count):
            if self.has_moods:
                yield Feature("moods", "steady voters", "these have moods")


def panel(has_moods):
    return scenario(voters={"moody": {"count": 15, "gamma": 0.6, "has_moods": has_moods}}, rules=RULES)


def test_a_made_up_feature_is_declined_by_every_exact_and_sampled_method(run):
    known = run(panel(has_moods=False))
    theory, summary, margins = known.theory, known.summary, known.trajectory["delta"]
    assert {"exact", "chernoff", "delta_min", "stable_state"} <= set(theory.dropna(subset="value")["quantity"])
    assert set(summary["method"]) == {"exact", "rare-event sampling"} and margins.notna().all()

    unknown = run(panel(has_moods=True))
    for table in (unknown.theory, unknown.theory_by_class):
        assert table["value"].isna().all() and set(table["method"]) == {MOODS}
    assert set(unknown.summary["method"]) == {"replications"}
    assert unknown.summary["delta_min"].isna().all() and unknown.margins["delta"].isna().all()
    assert unknown.trajectory[["delta", "exact"]].isna().all(axis=None) and unknown.stable_states.empty


def test_its_tasks_do_not_count_as_independent():
    def highest_error(has_moods):
        perfect = {"voters.moody.gamma": 1, "rare_errors": "never"}
        return simulator.estimate(panel(has_moods), overrides=perfect)["error_high"].iloc[0]

    trials = np.array([20 * 10, 20])  # all the tasks, and the replications
    assert [highest_error(False), highest_error(True)] == pytest.approx(1 - 0.025 ** (1 / trials))


@pytest.mark.parametrize("vary", ["voter_count", "committee.size"])
def test_it_is_not_sized(vary):
    with pytest.raises(simulator.InputError, match=r"needs steady voters, and .*these have moods"):
        simulator.size(panel(has_moods=True), 0.01, vary=vary)


def test_the_list_has_just_the_features_that_cells_can_have():
    @simulator.register_rule("dictator")
    class Dictator(simulator.Rule):
        Settings = FixedSettings

        def decide(self, ballots):
            return ballots.votes[0]

    voters = {
        "honest": {"count": 3, "accuracy": {"beta": [4, 2]}, "churn": 0.1},
        "malicious": {"count": 2, "collude": True, "whitewash": 0.5, "start": 10, "ballot": "is-in", "ballot_size": 1},
        "copier": {"count": 1, "copies": "honest"},
        "disguised": {"count": 1},
    }
    rules = {"iwmv": {"decay": 0.9, "forced_errors": 1, "stop": {"lead": 2}}, "dictator": {}, "bwa": {}}
    tested = cell(voters=voters, rules=rules, tasks_per_round=2, committee={"size": 3, "by": "weight"})
    found = {feature.name for rule in tested.rules.values() for feature in assumptions.features(tested, rule)}
    assert found == set(assumptions.FEATURES) >= set().union(*(method.supports for method in METHODS.values()))


def test_the_manual_says_what_holds_where():
    assert set(METHODS.values()) == {each for each in vars(assumptions).values() if type(each) is assumptions.Method}
    lines = (ROOT / "docs/theory.md").read_text(encoding="utf-8").splitlines()
    start = lines.index(f"| with | {' | '.join(METHODS)} |") + 2
    rows = [[entry.strip() for entry in line.split("|")[1:-1]] for line in lines[start : lines.index("", start)]]
    assert [feature for feature, *_ in rows] == list(assumptions.FEATURES)
    for feature, *entries in rows:
        assert [bool(entry) for entry in entries] == [feature in method.supports for method in METHODS.values()]
