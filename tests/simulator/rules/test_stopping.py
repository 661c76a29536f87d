import numpy as np
import pytest
from scipy.stats import beta

from simulator import Ballots
from simulator.model import VotingModel
from simulator.rules.settings import Stop
from tests.builders import cell, play, standard_errors


def test_stopping_at_a_lead_is_the_gamblers_ruin():
    voters, rules = {"honest": {"count": 150, "accuracy": 0.7}}, {"early": {"kind": "plurality", "stop": {"lead": 4}}}
    model = VotingModel(cell(classes=2, voters=voters, rules=rules, rounds=1), range(30_000))
    model.step()
    node = model.nodes[1]
    asked = (node.ballots.votes >= 0).sum(axis=0)
    assert standard_errors((node.decisions != model.truths).mean(), 0.03263497180, 30_000) < 4
    assert abs(asked.mean() - 9.347300564) < 4 * asked.std() / np.sqrt(30_000)
    assert (node.votes_asked, model.nodes[0].votes_asked) == (asked.sum(), 150 * 30_000)
    assert standard_errors((node.ballots.votes >= 0).mean(axis=(1, 2)), asked.mean() / 150, 30_000).max() < 4.5


@pytest.mark.parametrize("confidence", [0.6, 0.875, 0.95, 0.999])
def test_confidence_is_the_beta_rule(confidence):
    first, second = np.array([(a, b) for a in range(1, 61) for b in range(min(a, 60 - a) + 1)]).T
    leads = Stop.model_validate({"confidence": confidence}).leads_needed(60)
    assert np.array_equal(first - second >= leads[second], beta.sf(0.5, first + 1, second + 1) >= confidence - 1e-13)


@pytest.mark.parametrize("kind", ["plurality", "log-odds"])
@pytest.mark.parametrize("stop", [{"lead": 10}, {"confidence": 1, "order": "weight"}])
@pytest.mark.parametrize("committee", [None, {"size": 6}])
def test_a_stop_that_never_comes_changes_no_decision(kind, stop, committee):
    rules = {"all": {"kind": kind}, "stopping": {"kind": kind, "stop": stop}}
    decisions = play(cell(rules=rules, committee=committee, replications=200))["decisions"]
    assert np.array_equal(decisions[:, 1], decisions[:, 2])


@pytest.mark.parametrize(
    ("votes", "lead", "heard"),
    [
        ([0, 0, 0, 0, 0], 2, [-1, -1, 0, -1, -1]),  # the heaviest is worth two votes of mean weight
        ([0, 0, 0, 0, 0], 3, [0, 0, 0, 0, 0]),
        ([1, 1, 0, 1, 1], 3, [-1, -1, 0, -1, 1]),
        ([0, 0, -1, 0, 1], 2, [0, -1, -1, -1, 1]),  # an abstention is asked for too, and a negative weight counts
    ],
)
def test_the_heaviest_are_asked_first(votes, lead, heard):
    weights = np.array([[5.0], [2], [10], [1], [-7]])
    cast = Ballots(np.array(votes, np.int16).reshape(5, 1, 1), np.zeros((1, 1)), 2)
    early, _ = cast.until_clear(np.full(6, lead), weights, heaviest_first=True)
    assert early.votes.ravel().tolist() == heard


def test_a_rule_learns_only_of_those_whom_it_asked():
    model = VotingModel(cell(rules={"log-odds": {"stop": {"lead": 2}}}), range(50))
    model.step()
    node = model.nodes[1]
    assert np.array_equal(node.rule.counts, node.ballots.votes[:, 0] >= 0) and node.rule.counts.mean() < 0.8
