"""A user's agent casts a voter's votes."""

import mesa
import networkx as nx
import numpy as np
import pytest
from mesa.discrete_space import CellAgent, Network

from simulator import InputError
from simulator.model import Voter, VotingModel
from tests.builders import cell, play

RULES = {"truth-discovery": {}, "dawid-skene": {}, "guarded": {}}


class Scripted(Voter):
    def __init__(self, model, group, index, script):
        super().__init__(model, group, index)
        self.script = script

    def vote(self, tasks, drawn):
        return self.script(tasks, drawn)

    def step(self):
        raise AssertionError("an agent's step is its author's to call")


def as_drawn(tasks, drawn):
    return drawn


def silent(tasks, drawn):
    return np.full(drawn.shape, -1)


def random_cell(seed):
    rng = np.random.default_rng(seed)
    honest = {"count": 4, "gamma": rng.uniform(), "hard_gamma": 0.1, "participation": rng.choice([0.6, 1])}
    voters = {"honest": honest, "malicious": {"count": 3, "start": 3}}
    if seed % 4 == 3:
        voters["copier"] = {"count": 2, "copies": "honest"}
    committee = [None, {"size": 3}, {"size": 3, "by": "weight"}][seed % 3]
    sizes = {"tasks_per_round": int(rng.integers(1, 4)), "classes": int(rng.integers(2, 5)), "rounds": 6}
    return cell(voters=voters, committee=committee, rules=RULES, hard_tasks=0.3, seed=seed, **sizes), rng


@pytest.mark.parametrize("seed", range(8))
def test_agents_that_vote_as_drawn_change_nothing_whenever_they_join(seed):
    tested, rng = random_cell(seed)
    usual, model = play(tested, range(3, 9)), VotingModel(tested, range(3, 9))
    for number in range(tested.rounds):
        if number >= seed % 2:
            voter = model.voters[rng.integers(tested.voters)]
            Scripted(model, voter.group, voter.index, as_drawn)
        model.step()
        assert np.array_equal([node.ballots.votes for node in model.nodes], usual["heard"][number])
        assert np.array_equal([node.decisions for node in model.nodes], usual["decisions"][number])
    assert len(model.agents) == tested.voters + len(tested.rules)


@pytest.mark.parametrize("seed", range(6))
def test_an_agent_that_abstains_is_a_voter_that_was_removed(seed):
    tested, rng = random_cell(seed)
    abstaining, removed, index = VotingModel(tested, range(6)), VotingModel(tested, range(6)), rng.integers(4)
    Scripted(abstaining, "honest", index, silent)
    removed.voters[index].remove()
    while removed.running:
        abstaining.step()
        removed.step()
        for ours, theirs in zip(abstaining.nodes, removed.nodes, strict=True):
            assert np.array_equal(ours.decisions, theirs.decisions) and np.array_equal(ours.weights, theirs.weights)


def test_a_rumour_moves_one_step_a_round_along_a_path():
    class Gossip(Voter, CellAgent):
        def vote(self, tasks, drawn):
            heard = np.max([neighbour.votes for neighbour in self.cell.neighborhood.agents], axis=0)
            return np.full_like(drawn, 1) if self.index == 0 else np.maximum(heard, 0)

    model = VotingModel(cell(voters={"honest": {"count": 5}}), range(2))
    network = Network(nx.path_graph(5), random=model.random)
    for gossip in Gossip.create_agents(model, 5, "honest", list(range(5))):
        gossip.cell = network[gossip.index]
    for reached in range(1, 6):
        model.step()
        assert [voter.votes[0, 1] for voter in model.voters] == [1] * reached + [0] * (5 - reached)
        assert (model.nodes[0].decisions == (reached >= 3)).all()


def test_it_knows_the_coming_tasks_and_the_last_decisions_and_is_copied():
    voters = {"copier": {"count": 1, "copies": "honest"}, "honest": {"count": 3}}
    model, known = VotingModel(cell(voters=voters, tasks_per_round=2), range(7)), []

    def lie(tasks, drawn):
        known.append(model.nodes[1].decisions)
        return (tasks.truths + 1) % 3

    liar, earlier = Scripted(model, "honest", 0, lie), np.full((2, 7), -1)
    while model.running:
        model.step()
        assert np.array_equal(liar.votes, (model.truths + 1) % 3) and np.array_equal(model.voters[0].votes, liar.votes)
        assert len(known) == model.round and np.array_equal(known[-1], earlier)
        earlier = model.nodes[1].decisions


def test_it_can_leave_as_it_votes_and_another_can_take_its_place():
    def last_word(tasks, drawn):
        model.voters[0].remove()
        return np.full_like(drawn, 2)

    model, cast = VotingModel(cell()), []
    Scripted(model, "honest", 0, last_word)
    for number in range(3):
        if number == 2:
            Scripted(model, "honest", 0, lambda tasks, drawn: np.ones_like(drawn))
        model.step()
        cast.append(model.voters[0].votes.item())
    assert cast == [2, -1, 1]


def test_batch_run_counts_their_votes():
    class Bribed(VotingModel):
        def __init__(self, bribed):
            super().__init__(cell(voters={"honest": {"count": 5, "gamma": 1}}))
            for index in range(bribed):
                Scripted(self, "honest", index, lambda tasks, drawn: (drawn + 1) % 3)

    rows = mesa.batch_run(Bribed, {"bribed": [2, 3]}, display_progress=False)
    assert [row["plurality.error"] for row in rows] == [0, 1]


@pytest.mark.parametrize("votes", [None, 1, np.zeros(2), np.full((1, 2), 3), np.full((1, 2), -2), np.full((1, 2), 0.5)])
def test_bad_votes_raise_and_the_round_can_be_played_again(votes):
    model = VotingModel(cell(), range(2))
    agent = Scripted(model, "noisy", 1, lambda tasks, drawn: votes)
    with pytest.raises(ValueError, match=r"Scripted\.vote, for voter 1 of noisy"):
        model.step()
    agent.script = as_drawn
    model.step()
    assert np.array_equal(model.ballots.votes, play(cell(), range(2))["votes"][0])


def test_what_cannot_work_raises():
    model = VotingModel(cell(voters={"honest": {"count": 2}, "disguised": {"count": 1}}))
    for group, index, words in [("honest", 2, "no voter 2"), ("nobody", 0, "no voter 0"), ("disguised", 0, "react")]:
        with pytest.raises(InputError, match=words):
            Scripted(model, group, index, silent)
    assert not model.agents.select(agent_type=Scripted)
    Scripted(model, "honest", 0, silent)
    with pytest.raises(RuntimeError, match="datacollector"):
        model.counts()
