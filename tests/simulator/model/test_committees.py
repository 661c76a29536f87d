from itertools import permutations

import numpy as np
import pytest

from simulator import InputError
from simulator.model import VotingModel, simulate
from simulator.model.batch import fresh_tasks
from simulator.model.pool import VoterPool
from simulator.randomness import task_addresses
from tests.builders import MIXED, cell, play, standard_errors

VARIED = {
    "honest": {"count": 4, "gamma": {"from": 0.3, "to": 0.9}, "hard_gamma": 0.1, "participation": 0.7},
    "noisy": {"count": 3, "accuracy": {"beta": [2, 1]}, "churn": 0.2},
    "malicious": {"count": 3, "start": 3, "collude": True, "strength": {"rounds": [1, 10], "values": [0, 1]}},
}
COPIED = {**VARIED, "copier": {"count": 2, "copies": "honest"}}
RULES = {"log-odds": {}, "stake": {"slash": 0.2}}


def probability_of_being_drawn(weights, size):
    """By listing every order of drawing."""
    weights, drawn = np.array(weights, float), np.zeros(len(weights))
    for order in permutations(range(len(weights)), size):
        left = [np.delete(weights, order[:step]).sum() for step in range(size)]
        drawn[list(order)] += np.prod(weights[list(order)] / left)
    return drawn


@pytest.mark.parametrize("voters", [VARIED, COPIED])
@pytest.mark.parametrize("by", ["lot", "stake", "weight"])
def test_members_cast_the_votes_that_they_would_cast_anyway(voters, by):
    common = {"voters": voters, "hard_tasks": 0.3, "tasks_per_round": 2, "rules": RULES}
    everyone, heard = play(cell(**common)), play(cell(**common, committee={"size": 4, "by": by}))["heard"]
    assert ((heard == -1) | (heard == everyone["votes"][:, None])).all()
    assert (heard >= 0).sum(axis=2).max() == 4
    whole = play(cell(**common, committee={"size": everyone["votes"].shape[1], "by": by}))
    assert np.array_equal(whole["decisions"], everyone["decisions"])


@pytest.mark.parametrize("stakes", [[1, 1, 1, 1, 1], [5, 1, 0, 2, 3], [1e20, 1e10, 3, 2, 1], [50, 1, 2, 3, 4]])
def test_a_committee_is_drawn_without_replacement_in_proportion_to_stake(stakes):
    voters = {"honest": {"count": 5, "stake": stakes}}
    tested = cell(voters=voters, committee={"size": 3, "by": "stake"}, rounds=2, replications=20_000)
    asked = play(tested)["votes"] >= 0
    assert (asked.sum(axis=1) == 3).all()
    expected = probability_of_being_drawn(stakes, 3).clip(max=1)
    assert standard_errors(asked.mean(axis=(0, 2, 3)), expected, 40_000).max() < 4


@pytest.mark.parametrize(("by", "rule"), [("weight", "log-odds"), ("stake", "stake")])
def test_a_rule_draws_its_committee_by_what_it_holds_now(by, rule):
    voters = {"honest": {"count": 5}}
    model = VotingModel(cell(voters=voters, committee={"size": 2, "by": by}, rules={rule: RULES[rule]}), 20_000)
    held = model.nodes[1].rule.committee_weights(by)
    held[:] = np.array([4, 0, 1, 2, -3 if by == "weight" else 0])[:, None]
    model.step()
    shared, own = ((node.ballots.votes >= 0).mean(axis=(1, 2)) for node in model.nodes)
    assert standard_errors(shared, 0.4, 20_000).max() < 4
    assert standard_errors(own, probability_of_being_drawn([4, 0, 1, 2, 0], 2), 20_000).max() < 4


def test_a_committee_from_a_bribed_pool_errs_as_the_hypergeometric_mix_says():
    pool = {"honest": {"count": 800, "accuracy": 0.95}, "malicious": {"count": 200, "accuracy": 1}}
    tested = cell(classes=2, voters=pool, committee={"size": 21}, rounds=200, rules={"plurality": {}})
    errors = simulate(tested, range(2000)).errors[0, 0].sum()
    assert standard_errors(errors / 400_000, 0.004279152367, 400_000) < 4


def test_voters_who_react_vote_only_where_they_are_asked():
    seen = play(cell(voters={**MIXED, "disguised": {"count": 3}}, committee={"size": 5}))
    assert ((seen["heard"] >= 0) == (seen["votes"] >= 0)[:, None]).all()


def test_fresh_tasks_are_new_and_go_with_their_replications():
    pool = VoterPool(cell(voters=VARIED, hard_tasks=0.3, committee={"size": 4}))
    tasks, ballots = fresh_tasks(pool, np.array([3, 4, 5, 9]), 7, 50)
    assert np.array_equal(fresh_tasks(pool, np.array([9, 4]), 7, 50)[1].votes, ballots.votes[..., [3, 1]])
    assert not np.isin(fresh_tasks(pool, np.array([3]), 7, 50, draw=1)[0].addresses, tasks.addresses).any()
    assert not np.isin(task_addresses(pool.cell.seed, range(1, 11), 1, range(10)), tasks.addresses).any()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"committee": {"size": 10}}, "committee.size = 10: is larger than the pool of 9"),
        ({"committee": {"size": 3, "by": "age"}}, "committee.by"),
        ({"committee": 3}, "must be a table"),
        (
            {"committee": {"size": 2, "by": "stake"}, "voters": {"honest": {"count": 3, "stake": [1, 0, 0]}}},
            "only 1 voters have any",
        ),
        ({"voters": {"honest": {"count": 3, "stake": -1}}}, "stake = -1: must be 0 or more"),
        ({"voters": {"honest": {"count": 3, "stake": [1, 2]}}}, "has 2 entries, but the group has 3"),
        ({"voters": {"honest": {"count": 3, "stake": 0}}}, "nobody has any stake"),
        ({"voters": {"honest": {"count": 3, "accuracy": {"beta": [1]}}}}, "two numbers"),
        ({"voters": {"honest": {"count": 3, "hard_gamma": {"beta": [1, 1]}}}, "hard_tasks": 0.1}, "only gamma and"),
        ({"voters": {"noisy": VARIED["noisy"]}, "rules": {"bayes": {}}}, "not told accuracies"),
        ({"voters": {"malicious": {"count": 1, "strength": {"rounds": [5, 2], "values": [0, 1]}}}}, "rising order"),
        ({"voters": {"malicious": {"count": 1, "strength": {"rounds": [1, 2], "values": [0]}}}}, "2 entries"),
        ({"rules": {"plurality": {"stop": {"lead": 2}}}}, "the baseline takes no stop"),
        ({"rules": {"iwmv": {"stop": {"lead": 2, "confidence": 0.9}}}}, "not both"),
        ({"rules": {"iwmv": {"stop": {"confidence": 0.5}}}}, "more than 0.5"),
        ({"rules": {"dawid-skene": {"stop": {"lead": 2}}}}, "does not tell this rule's answer"),
    ],
)
def test_what_cannot_be_played_is_refused_with_its_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        cell(**changes)
