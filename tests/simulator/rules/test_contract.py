"""What every registered rule owes the engine. Those that fit each round are slow, and have test_fitted_rounds.py."""

import numpy as np
import pytest

from simulator import RULE_KINDS, RuleSettings
from simulator.model import VotingModel
from tests.builders import cell, play

IN_ROUNDS = {name: kind for name, kind in RULE_KINDS.kinds.items() if not kind.fits_each_round()}
LEARNERS = [name for name, kind in IN_ROUNDS.items() if issubclass(kind.Settings, RuleSettings)]
WITHOUT_GOLD = [name for name in IN_ROUNDS if name != "guarded"]  # gold can teach a rule to overrule every voter
CONTROLLED = [name for name in LEARNERS if name in WITHOUT_GOLD]
every_rule, every_learner = (pytest.mark.parametrize("kind", list(kinds)) for kinds in (IN_ROUNDS, LEARNERS))

UNRULY = {
    "honest": {"count": 4, "gamma": {"from": 0.3, "to": 0.9}, "hard_gamma": 0.1, "participation": 0.7},
    "malicious": {"count": 3, "start": 4, "on_rounds": 5, "off_rounds": 2, "whitewash": 0.8, "collude": True},
    "copier": {"count": 2, "copies": "honest", "fidelity": 0.8},
    "disguised": {"count": 2, "participation": 0.9},
}
CHANGING = {
    "honest": {"count": 6, "gamma": 0.6, "stake": {"zipf": 1}, "churn": 0.1, "participation": 0.9},
    "malicious": {"count": 3, "strength": {"rounds": [5, 25], "values": [0, 1]}},
}
COURT = {"voters": CHANGING, "committee": {"size": 4, "by": "weight"}, "tasks_per_round": 2}


def cell_with(kind, settings=(), **changes):
    learning = {"slash": 0.1} if kind == "stake" else {}
    return cell(rules={"tested": {"kind": kind, **learning, **dict(settings)}}, **changes)


@every_rule
@pytest.mark.parametrize("changes", [{}, {"tasks_per_round": 4}, {"voters": UNRULY, "hard_tasks": 0.3}, COURT])
def test_a_replication_is_the_same_in_any_block(kind, changes):
    controls = {"gold": 0.2, "forced_errors": 2, "max_weight_ratio": 5}
    settings = controls if kind in CONTROLLED and "voters" in changes else {}
    tested = cell_with(kind, settings, rounds=20, replications=300, **changes)
    whole = play(tested)
    for part in (range(1), range(171, 172), range(5, 12), range(130, 300)):
        for name, seen in play(tested, part).items():
            assert np.array_equal(seen, whole[name][..., part.start : part.stop]), name


@every_learner
def test_the_first_round_is_plurality_in_every_replication(kind):
    decisions = play(cell_with(kind, rounds=1, replications=5000))["decisions"]
    assert np.array_equal(decisions[0, 0], decisions[0, 1])


@pytest.mark.parametrize("kind", CONTROLLED)
@pytest.mark.parametrize("changes", [{}, {"tasks_per_round": 3}, {"voters": UNRULY, "hard_tasks": 0.3}])
def test_without_feedback_it_is_plurality_decision_for_decision(kind, changes):
    decisions = play(cell_with(kind, {"feedback": "none"}, replications=200, **changes))["decisions"]
    assert np.array_equal(decisions[:, 0], decisions[:, 1])


@pytest.mark.parametrize("kind", WITHOUT_GOLD)
def test_a_lone_voter_is_followed(kind):
    seen = play(cell_with(kind, voters={"noisy": {"count": 1}}))
    assert np.array_equal(seen["decisions"][:, 1], seen["votes"][:, 0])


@every_rule
def test_a_task_without_votes_is_left_undecided(kind):
    seen = play(cell_with(kind, voters={"honest": {"count": 3, "participation": 0.3}}))
    silent = (seen["votes"] == -1).all(axis=1)
    assert silent.any() and np.array_equal(seen["decisions"][:, 1] == -1, silent)


@every_rule
def test_a_voter_who_never_votes_has_a_finite_weight_and_no_say(kind):
    seen = play(cell_with(kind, voters={"honest": {"count": 1}, "noisy": {"count": 2, "participation": 0}}))
    assert np.isfinite(seen["weights"]).all()
    assert np.array_equal(seen["decisions"][:, 1], seen["votes"][:, 0])


@every_rule
def test_when_every_vote_is_one_class_the_weights_stay_finite(kind):
    seen = play(cell_with(kind, voters={"malicious": {"count": 4, "attack": "target", "target": 2}}))
    assert (seen["decisions"] == 2).all() or kind in ("bayes", "guarded")  # which find that such votes say nothing
    assert np.isfinite(seen["weights"]).all()


@every_rule
@pytest.mark.parametrize("replications", [1, 3, 9])  # as many as there are classes, and as there are voters
def test_a_copy_of_some_replications_goes_on_as_they_do(kind, replications):
    committee = {"size": 5, "by": "weight"} if replications == 3 else None
    model = VotingModel(cell_with(kind, tasks_per_round=3, committee=committee), range(replications))
    for _ in range(5):
        model.step()
    chosen = np.array([replications - 1, 0, 0, replications // 2])
    copy = model.nodes[1].loop.take(chosen).take(np.arange(4))
    while model.running:
        model.step()
        tasks = model.tasks._replace(truths=model.truths[:, chosen], addresses=model.tasks.addresses[:, chosen])
        ballots = copy.ask(tasks, model.ballots.of_replications(chosen))
        assert np.array_equal(copy.learn(tasks, ballots, copy.decide(ballots)), model.nodes[1].decisions[:, chosen])
        assert np.array_equal(copy.weights, model.nodes[1].weights[:, chosen])
