from itertools import permutations
from math import log

import numpy as np
import pytest
from scipy.stats import binom

from analysis.theory import Crowd, stable_states
from analysis.theory.loop import VoteSample
from tests.analysis.theory.runs import by_max, by_sum, capped, iwmv, log_odds, simulate


def accurate(accuracy, classes=2):
    return np.where(np.eye(classes), accuracy, (1 - accuracy) / (classes - 1))


UNEQUAL = Crowd([accurate(0.9), accurate(0.7), accurate(0.6)], [1, 1, 1])
FIVE = Crowd([accurate(0.65)], [5], groups=["five"])


def test_without_feedback_the_only_state_is_plurality():
    (state,) = stable_states(UNEQUAL, by_max, feedback="none").states
    assert state.error == pytest.approx(0.1 * 0.3 + 0.1 * 0.4 + 0.3 * 0.4 - 2 * 0.1 * 0.3 * 0.4)


def test_taught_by_the_truth_log_odds_finds_the_true_ones():
    (state,) = stable_states(UNEQUAL, log_odds(2), gold=1).states
    assert state.weights == pytest.approx([log(9), log(7 / 3), log(3 / 2)], abs=0.005)
    assert state.error == pytest.approx(0.1)  # the best outweighs the other two


def test_under_max_any_voter_can_hold_power_as_a_dictator():
    states = stable_states(UNEQUAL, by_max, groups=["good", "fair", "poor"]).states
    assert [state.error for state in states] == pytest.approx([0.1, 0.3, 0.4])
    assert states[2].reached_from == ("poor dominating",) and states[2].shares["poor"] > 0.9


def test_where_weights_can_be_negative_a_reversed_voter_can_hold_power():
    errors = {state.reached_from: state.error for state in stable_states(FIVE, log_odds(2)).states}
    plurality = binom.cdf(2, 5, 0.65)
    assert errors == {
        ("equal weights",): pytest.approx(plurality),
        ("one of five dominating",): pytest.approx(0.35),
        ("one of five reversed",): pytest.approx(0.65),
        ("all reversed",): pytest.approx(1 - plurality),
    }


@pytest.mark.parametrize("weights", list(permutations([0.1, 0.2, -0.3, 0.0])))
def test_weights_that_cancel_tie_and_only_voters_without_any_count_equally(weights):
    weights = np.array(weights)[:, None]
    voting = np.hstack([np.ones_like(weights), weights == 0])  # for class 0: all, and then the weightless one alone
    votes = np.stack([voting, 0 * voting], axis=1).astype(np.float32)
    decisions = VoteSample(votes, np.zeros(2, int), np.full(2, 0.5), True).decide(weights, None)
    assert decisions[0, 0].tolist() == [0.5, 1]


LIAR = np.roll(accurate(0.8, 3), 1, axis=1)
PANEL = [accurate(0.8, 3), accurate(0.45, 3), LIAR]
EASY, PATCHY = Crowd(PANEL, [4, 6, 2]), Crowd(PANEL, [4, 6, 2], [0.6, 1, 0.9], [0.5, 0.3, 0.2])
HARD = Crowd([accurate(0.4, 3), accurate(0.4, 3), LIAR], [4, 6, 2])
STEPS = np.abs(np.subtract.outer(range(3), range(3))) / 2


@pytest.mark.parametrize(
    ("parts", "weigh", "loop"),
    [
        ([(1, EASY)], iwmv(3), {}),
        ([(1, PATCHY)], log_odds(3), {}),
        ([(0.7, EASY), (0.3, HARD)], by_sum, {"gold": 0.3}),
        ([(1, EASY)], capped(by_max, 2), {"feedback": "plurality"}),
        ([(1, EASY)], by_max, {"distance": STEPS}),
    ],
)
def test_a_plain_simulation_ends_at_the_state_reached_from_equal_weights(parts, weigh, loop):
    (state,) = [s for s in stable_states(parts, weigh, **loop).states if "equal weights" in s.reached_from]
    seen = simulate(parts, weigh, [1000] * 10 + [4000] * 5 + [20_000], np.random.default_rng(1), **loop)
    spread = np.hypot(np.sqrt(seen * (1 - seen) / 20_000), (state.high - state.low) / 3.92)
    assert abs(seen - state.error) < 4 * spread


def test_a_huge_crowd_gets_a_reason_at_once():
    prediction = stable_states(Crowd([accurate(0.6)], [10**9]), by_sum)
    assert (prediction.states, prediction.reason[:10]) == ((), "too costly")
