"""The stable states of a cell's rules, set against where its replications end."""

import numpy as np
import pandas as pd
import pytest

import simulator
from analysis import figures
from analysis.findings import findings
from analysis.report.predictions import states_table
from simulator import InputError, Reweighting, register_rule
from tests.analysis.figures.drawn import texts
from tests.builders import CASES, scenario, standard_errors
from tests.simulator.study.settling import RULES, near_none


def states(**changes):
    return simulator.check(scenario(classes=2, **changes)).query("quantity == 'stable_state'")


def from_equal(**changes):
    return states(**changes).query("from_equal == 1")["value"].item()


def test_runs_under_a_reversed_dictator_have_a_state_of_their_own(run):
    ended = run(CASES / "negative-dictator.toml").stable_states
    shares = dict(zip(ended["error"].round(2), ended["probability"], strict=True))
    assert standard_errors([shares[0.35], shares[0.65]], np.array([0.73, 0.21]), 2000).max() < 3


def test_runs_that_end_far_from_every_state_are_shown_as_such(run):
    """Under "max" one of 13 like voters ends as the dictator, but most runs take far longer to get there."""
    voters = {"honest": {"count": 13, "accuracy": 0.62}}
    results = run(scenario(classes=4, voters=voters, rules={"max": RULES["max"]}, rounds=2000, replications=100))
    spread, (state, strays) = results.spread.query("rule == 'max'"), results.stable_states.to_dict("records")
    far, near = (spread.query(f"final_error < {error}")["count"].sum() / 100 for error in (0.26, 0.3))
    assert state["error"] == pytest.approx(0.38) and np.isnan(strays["error"])
    assert 0.2 < far <= strays["probability"] <= near and state["probability"] + strays["probability"] == 1
    share = f"{strays['probability']:.0%}"
    assert f"{share} of replications ended near none" in findings(results)[-1]
    assert texts(states_table(results))[-1][1:3] == ["near none of these", share]
    drawn = figures.error_spread(results).findobj(lambda artist: hasattr(artist, "get_text"))
    assert any(f"{share} near no stable state" in text.get_text() for text in drawn)


def test_long_runs_of_random_scenarios_end_near_a_state():
    assert pd.DataFrame(near_none(seed, 2000) for seed in range(6)).mean(axis=None) < 0.01


@pytest.fixture
def staked():
    @register_rule("staked")
    class Staked(Reweighting):
        def __init__(self, settings, shape):
            super().__init__(settings, shape)
            self.stakes = np.tile(shape.stakes[:, None], shape.replications)

        def weigh(self, losses, counts):
            weights = self.stakes.copy()
            weights *= 1 - self.rates(losses, counts)
            return weights


@pytest.mark.parametrize("feedback", ["own", "none"])
def test_a_formula_gets_the_stakes_and_each_set_of_them_its_own_answer(staked, feedback):
    def error(stake):
        voters = {"honest": {"count": 3, "accuracy": 1}, "malicious": {"count": 1, "accuracy": 0.95, "stake": stake}}
        return from_equal(voters=voters, rules={"staked": {"feedback": feedback}})

    assert [error(1), error(100)] == pytest.approx([0, 0.95])


def test_each_stake_within_a_group_is_tried_as_a_dictator():
    @register_rule("whale")
    class Whale(Reweighting):
        """Only a rich voter can outweigh the others, and only with a clean record."""

        def __init__(self, settings, shape):
            super().__init__(settings, shape)
            self.is_rich = shape.stakes[:, None] > 1

        def weigh(self, losses, counts):
            rates = self.rates(losses, counts)
            return np.where(self.is_rich, np.where(rates < 0.01, 100, 0.5), 1 - rates)

    voters = {"honest": {"count": 5, "accuracy": 0.7, "stake": [1, 1, 5, 1, 1]}}
    assert states(voters=voters, rules={"whale": {}})["value"].max() == pytest.approx(0.3)


def test_a_formula_gets_the_groups_and_a_count_for_each_voter():
    @register_rule("regulars")
    class Regulars(Reweighting):
        def __init__(self, settings, shape):
            super().__init__(settings, shape)
            self.banned = shape.groups["malicious"]

        def weigh(self, losses, counts):
            weights = (counts / counts.sum(axis=0)) ** 10
            weights[self.banned] = 0
            return weights

    voters = {
        "malicious": {"count": 2},
        "noisy": {"count": 3, "accuracy": 0.6, "participation": 0.5},
        "honest": {"count": 1, "accuracy": 0.9},
    }
    assert from_equal(voters=voters, rules={"regulars": {}}) == pytest.approx(0.1)


def test_a_plug_in_that_learns_in_its_own_way_gets_no_states():
    @register_rule("contrary")
    class Contrary(Reweighting):
        def weigh(self, losses, counts):
            return 1 - self.rates(losses, counts)

        def learn(self, ballots, reference):
            super().learn(ballots, 1 - reference)

    (row,) = states(rules={"contrary": {}}).to_dict("records")
    assert np.isnan(row["value"]) and "a way of its own" in row["method"]


def test_a_faulty_formula_is_bad_input():
    @register_rule("faulty")
    class Faulty(Reweighting):
        def weigh(self, losses, counts):
            return {}["missing"]

    with pytest.raises(InputError, match=r"rules\.faulty: KeyError"):
        states(rules={"faulty": {}})
