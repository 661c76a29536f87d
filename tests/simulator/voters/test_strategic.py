"""Voters who know the truth, and voters who remember."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import simulator
from simulator import InputError, VoterGroup, kernels, register_voter
from simulator.model import VotingModel, simulate
from simulator.model.trials import errors_by_plan
from simulator.study.attack.ceilings import ceiling
from simulator.study.attack.plans import Space
from simulator.study.attack.target import Target
from simulator.voters.strategic import Strategic
from tests.builders import ballots, cell, play, scenario, standard_errors

RULES = {"log-odds": {"gold": 0.3}, "dawid-skene": {"feedback": "plurality"}, "guarded": {}}


def votes_against(others, weights, classes=3, **keys):
    """The truth is class 0, and three members follow the others."""
    voters = {"honest": {"count": len(others)}, "strategic": {"count": 3, "sees": "votes", **keys}}
    model = VotingModel(cell(classes=classes, voters=voters, rules={"iwmv": {}}))
    model.step()
    loop = model.nodes[1].loop
    loop.rule.weights, loop.memories = np.array(weights, float)[:, None], {"strategic": {}}
    tasks = model.tasks._replace(truths=np.zeros((1, 1), np.int16))
    return loop.ask(tasks, ballots([*others, 0, 0, 0], classes)).votes[-3:, 0, 0].tolist()


@pytest.mark.parametrize(
    ("others", "weights", "keys", "votes"),
    [
        ([0, 0, 0, 2], [1, 1, 1, 1, 1, 1, 1], {"threshold": 0}, [2, 2, 2]),  # 4 beat 3
        ([0, 0, 0, 0], [1, 1, 1, 1, 1, 1, 1], {"threshold": 0}, [0, 0, 0]),  # 3 cannot beat 4
        ([0, 0, 0, 0], [1, 1, 1, 1, 1, 1, 1], {}, [1, 1, 1]),
        ([0, 0, 0], [1, 1, 1, 1, 1, 1], {"threshold": 0, "tie_share": 0.4}, [1, 1, 1]),
        ([0, 0, 0], [1, 1, 1, 1, 1, 1], {"threshold": 0, "tie_share": 0.6}, [0, 0, 0]),
        ([0, 0, 0, 0], [1, 1, 1, 1, 1, 1, 1], {"threshold": 0, "last_rounds": 10}, [1, 1, 1]),
        ([0, 0, 0, 2], [1, 1, 1, 1, 1, 1, 1], {"threshold": 0, "start": 2}, [0, 0, 0]),
        ([0, 0, 0, 2], [1, 1, 1, 1, 1, 1, 1], {"threshold": 0.2}, [0, 0, 0]),  # it takes 5/6 of their swing
        ([0, 2], [1, 1, 1, 4, 2], {"threshold": 0, "liars": "heaviest"}, [0, 2, 0]),  # 5 beat 4
        ([0, 2], [1, 2, 1, 4, 2.5], {"threshold": 0, "liars": "lightest"}, [2, 0, 2]),  # 5.5 beat 5
        ([2, 2], [5, 5, 1, 1, 1], {"threshold": 0, "liars": "heaviest"}, [0, 0, 0]),  # the others err unaided
        ([0, 1], [1, 1, 1, 1, 1], {"threshold": 0, "rival": "loneliest"}, [2, 2, 2]),
        ([0, 1], [1, 1, 1, 1, -1], {"threshold": 0}, [1, 1, 0]),  # a negative weight opposes the truth by naming it
        ([0, 1], [1, 1, 1, 1, 1], {"threshold": 0, "rival": [2, 0, 0]}, [2, 2, 2]),
        ([0, 0], [9, 9, 1, 1, 1], {"threshold": 0, "majority": True}, [1, 1, 1]),
    ],
)
def test_strategic_votes_worked_by_hand(others, weights, keys, votes):
    assert votes_against(others, weights, **keys) == votes


def test_a_random_rival_is_any_wrong_class_alike_whatever_the_others_favour():
    honest = {"count": 3, "matrix": [[0.6, 0.4, 0, 0], [0.4, 0.6, 0, 0], [0, 0, 0.6, 0.4], [0, 0, 0.4, 0.6]]}
    seen = play(cell(classes=4, voters={"honest": honest, "strategic": {"count": 1, "rival": "random"}}), range(300))
    shifts = np.bincount(((seen["heard"][:, 0, -1] - seen["truths"]) % 4).ravel()) / 3000
    assert standard_errors(shifts, [0, 1 / 3, 1 / 3, 1 / 3], 3000).max() < 4


def test_between_two_classes_a_negative_weight_keeps_its_record_by_naming_the_wrong_one():
    assert votes_against([0, 0], [9, 9, 1, 1, -1], classes=2, threshold=0) == [0, 0, 1]


@pytest.mark.parametrize("seed", range(4))
def test_the_leads_of_sealed_votes_are_those_of_every_way_to_vote(seed):
    rng, classes = np.random.default_rng(seed), 2 + seed % 2
    blocs, weights, asked = np.array([1, -1, 0, 1]), rng.normal(size=(4, 1)), rng.random((4, 1, 1)) < 0.8
    cast = rng.dirichlet(np.ones(classes + 1), (2, 2, classes))[..., :classes].copy()
    truth, power = np.array([[1]], np.int16), rng.random((1, 1))
    panel = weights, asked, blocs, cast, truth, truth
    means, variances = kernels.attacking.expected_leads(*panel)
    chances = kernels.attacking.chances_to_turn(*panel, power)
    laws = [np.append(cast[1, bloc, 1], 1 - cast[1, bloc, 1].sum()) for bloc in blocs[blocs >= 0]]
    ways = np.array(list(product(range(classes + 1), repeat=3)))
    probabilities = np.prod([law[votes] for law, votes in zip(laws, ways.T, strict=True)], axis=0)
    leads = ((ways == 1) * 1 - (ways == 0)) @ (weights[:, 0] * asked[:, 0, 0])[blocs >= 0]
    mean = probabilities @ leads
    expected = mean, probabilities @ (leads - mean) ** 2, probabilities @ (leads < power.item())
    assert [each[0].item() for each in (means, variances, chances)] == pytest.approx(expected)


def random_case(seed, sees):
    """A cell, and attacks with any of the keys that a search can reach."""
    rng, name = np.random.default_rng(seed), list(RULES)[seed % 3]
    honest = {"count": int(rng.integers(3, 8)), "gamma": {"from": 0.3, "to": 0.8}, "hard_gamma": 0.1}
    voters = {"honest": honest, "strategic": {"count": 3, "participation": rng.choice([0.7, 1])}}
    sizes = {"classes": int(rng.integers(2, 5)), "tasks_per_round": int(rng.integers(1, 3)), "replications": 5}
    committee = {"size": 5, "by": "weight"} if seed % 2 else None
    tested = cell(voters=voters, rules={name: RULES[name]}, hard_tasks=0.3, committee=committee, **sizes)
    target = Target(tested, "strategic", name)
    space = Space(target, sees, [tested.classes[::-1]])
    return target, [space.attack(point) for point in rng.random((6, 1 + len(space.axes)))]


@pytest.mark.parametrize("sees", ["weights", "votes"])
@pytest.mark.parametrize("seed", range(6))
def test_plans_played_side_by_side_err_as_each_does_alone_in_any_blocks(seed, sees):
    target, attacks = random_case(seed, sees)
    shared = target.under({"kind": "strategic", "sees": sees})
    plans = [Strategic.model_construct(**attack).plan(shared.classes) for attack in attacks]
    together = errors_by_plan(replace(shared, rules={target.rule: target.choice}), "strategic", plans, range(5))
    assert together.sum(axis=1).tolist() == [
        simulate(target.under(each), range(5), 3).errors[1, 0].sum() for each in attacks
    ]


@pytest.mark.parametrize("seed", range(0, 12, 2))
def test_sealed_votes_owe_nothing_to_the_other_votes_or_to_the_tie_draws(seed):
    target, attacks = random_case(seed, "weights")
    rng = np.random.default_rng(seed)
    model = VotingModel(target.under(attacks[0] | {"start": 1}), range(50))
    while model.running:
        model.step()
        votes = model.ballots.votes.copy()
        votes[:-3] = rng.integers(-1, model.ballots.classes, votes[:-3].shape)
        other = simulator.Ballots(votes, rng.random(model.truths.shape), model.ballots.classes)
        usual, changed = (model.nodes[1].loop.ask(model.tasks, each).votes[-3:] for each in (model.ballots, other))
        assert np.array_equal(usual, changed)


@pytest.mark.parametrize(
    "liars",
    [
        {"kind": "strategic", "sees": "votes", "threshold": 0},
        {"kind": "strategic", "sees": "votes", "threshold": 0, "rival": "loneliest"},
        {"kind": "disguised", "gamma": 1},
    ],
)
def test_liars_who_see_the_votes_reach_plurality_s_ceiling_and_foresee_no_tie(liars):
    """One in three tasks ends in a tie, in which foresight would give them the choice among several rivals."""
    voters = {"honest": {"count": 4, "gamma": 0.5}, "liars": {"count": 1, **liars}}
    tested = cell(classes=6, voters=voters, rounds=4, replications=20_000, rules={"plurality": {}})
    seen = play(tested)
    error = (seen["decisions"][:, 0] != seen["truths"]).mean()
    assert standard_errors(error, ceiling(tested, "liars", "plurality"), 80_000) < 4


def test_a_rehearsal_finds_what_turns_a_rule_that_hides_its_weights_and_leaves_the_rule_alone():
    @simulator.register_rule("first-voter")
    class FirstVoter(simulator.Rule):
        def __init__(self, settings, shape):
            super().__init__(settings, shape)
            self.calls = [0]

        def decide(self, ballots):
            self.calls[0] += 1
            return np.where(ballots.votes[0] == 2, 2, ballots.votes[1])

    liar = {"count": 1, "sees": "votes", "rehearse": True}
    tested = cell(voters={"strategic": liar, "honest": {"count": 4, "gamma": 1}}, rules={"first-voter": {}})
    model = VotingModel(tested, range(30))
    model.step()
    node = model.nodes[1]
    assert (node.ballots.votes[0] == 2).all() and (node.decisions == 2).all() and node.rule.calls == [1]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"rehearse": True}, 'rehearse.*Add sees = "votes"'),
        ({"liars": "heaviest"}, "liars.*goes with a threshold"),
        ({"gamma": 0.5}, "gamma.*Remove it"),
        ({"sees": "all"}, "sees"),
        ({"rival": [1, 2]}, "rival.*a list with the class to vote for under each truth"),
    ],
)
def test_keys_that_would_do_nothing_are_refused(keys, words):
    with pytest.raises(InputError, match=words):
        cell(voters={"strategic": {"count": 2, **keys}})


class Counter(VoterGroup):
    """Votes the number of errors so far, up to the last class."""

    def respond(self, turn):
        errors = np.minimum(turn.memory.get("errors", 0), turn.ballots.classes - 1)
        return np.broadcast_to(errors, turn.ballots.votes[turn.indices].shape)

    def remember(self, turn, decisions):
        turn.memory["errors"] = turn.memory.get("errors", 0) + (decisions != turn.truths).sum(axis=0)


def test_a_plug_in_remembers_for_each_rule_and_replication(run):
    register_voter("counter")(Counter)
    voters = {"noisy": {"count": 5, "gamma": 0.5}, "counter": {"count": 1}}
    source = scenario(classes=6, voters=voters, rules={"log-odds": {}}, record_replications=True)
    seen = play(next(simulator.load_scenario(source).cells())[1])
    errors = (seen["decisions"] != seen["truths"][:, None]).cumsum(axis=0)
    assert np.array_equal(seen["heard"][1:, :, -1], np.minimum(errors[:-1], 5)) and not seen["heard"][0, :, -1].any()
    assert (errors[:, 0] != errors[:, 1]).any()
    assert run(source).replications["error"].tolist() == (errors[-1].ravel() / 10).tolist()


def test_a_plug_in_that_tallies_for_itself_foresees_no_tie():
    @register_voter("peeking")
    class Peeking(VoterGroup):
        def respond(self, turn):
            lies = [(turn.truths[None] + step) % 3 for step in (1, 2)]
            tried = turn.ballots.with_rows(turn.indices, lies[0])
            return np.where(tried.winners(tried.tally()) != turn.truths, *lies)

    seen = play(cell(voters={"honest": {"count": 1, "gamma": 1}, "peeking": {"count": 1}}, replications=500))
    assert standard_errors((seen["decisions"][:, 0] != seen["truths"]).mean(), 0.5, 5000) < 4


def test_a_memory_without_replications_is_a_fault_of_the_plug_in():
    register_voter("mine")(type("Mine", (Counter,), {"remember": lambda _, turn, __: turn.memory.update(errors=0)}))
    with pytest.raises(InputError, match=r"memory\['errors'\] must be an array.*class Mine"):
        play(cell(voters={"mine": {"count": 1}}))
