import gc
import tracemalloc

import mesa
import numpy as np
import pytest

from simulator import Rule, VoterGroup, register_rule, register_voter
from simulator.model import FusionNode, Voter, VotingModel, simulate
from simulator.model.voting import VotingBlock
from simulator.store.counts import SHARE_UNIT
from tests.builders import MIXED, cell, play


def test_one_replication_is_an_ordinary_mesa_model():
    model = VotingModel(cell(rounds=3, classes=9, voters={"noisy": {"count": 9}}))
    collector = mesa.DataCollector(agenttype_reporters={FusionNode: {"weights": "weights"}, Voter: {"votes": "votes"}})
    while model.running:
        model.step()
        collector.collect(model)
    assert len(model.agents) == 9 + 2
    assert all(voter.matrix.shape == (9, 9) and voter.kind == "noisy" for voter in model.agents_by_type[Voter])
    assert len(collector.get_agenttype_vars_dataframe(Voter)) == 3 * 9
    learnt = collector.get_agenttype_vars_dataframe(FusionNode)["weights"].iloc[1::2]
    assert len({weights.tobytes() for weights in learnt}) == 3  # three rows, not three views of the last


def test_replications_of_a_coin_differ_and_repeat():
    coin = cell(classes=2, rounds=64, replications=8, voters={"noisy": {"count": 1, "gamma": 0}})
    sequences = play(coin)["votes"][:, 0, 0].T
    assert len(np.unique(sequences, axis=0)) == 8
    assert np.array_equal(play(coin)["votes"][:, 0, 0].T, sequences)


def test_a_voters_draws_do_not_depend_on_the_others():
    more = {"early": {"kind": "noisy", "count": 2}, **MIXED, "malicious": {"count": 5, "gamma": 0.9}}
    assert np.array_equal(play(cell(voters=more))["votes"][:, 2:11], play(cell())["votes"])


@pytest.mark.parametrize("block", [1, 7, 64, 149])
def test_block_size_changes_no_count(block):
    tested = cell(rounds=12, tasks_per_round=2, replications=150)
    whole, split = simulate(tested, range(150), 150), simulate(tested, range(150), block)
    assert all(np.array_equal(counts, vars(split)[name]) for name, counts in vars(whole).items())


def test_the_counts_are_those_of_what_happened():
    tested = cell(rounds=23, tasks_per_round=3, record_every=10)
    seen, counts, rows = play(tested), simulate(tested, range(20)), [0, 9, 19, 22]
    wrong = seen["decisions"] != seen["truths"][:, None]
    for window, rounds in enumerate([slice(None), slice(-5, None)]):
        assert np.array_equal(counts.errors[:, window], wrong[rounds].sum(axis=(0, 2)))
        for k in range(3):
            of_class = seen["truths"][rounds] == k
            e, n = (wrong[rounds, 1] & of_class).sum(axis=(0, 1)), of_class.sum(axis=(0, 1))
            assert counts.class_moments[1, window, k].tolist() == [e.sum(), n.sum(), e @ e, e @ n, n @ n]
    by_round = wrong[rows, 1].sum(axis=1)
    assert np.array_equal(counts.round_moments[1].T, [by_round.sum(axis=1), (by_round**2).sum(axis=1)])
    weights = seen["weights"][rows, 1]
    gain = weights[:, 7:].sum(axis=1) / weights.sum(axis=1) - 2 / 9
    assert np.allclose(counts.weight_moments[1, :, 2].T / SHARE_UNIT, [gain.sum(1), (gain**2).sum(1)], atol=1e-8)


def test_finished_models_are_freed():
    def alive():
        gc.collect()
        return sum(type(thing) is VotingBlock for thing in gc.get_objects())

    before = alive()
    simulate(cell(), range(20), block=1)
    assert alive() == before


def test_memory_does_not_grow_with_rounds_times_replications():
    def peak(rounds, replications):
        tracemalloc.start()
        simulate(cell(rounds=rounds, voters={"honest": {"count": 3}}), range(replications), block=500)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(1, 1)
    growth_together = peak(1000, 5000) - peak(1000, 500) - peak(100, 5000) + peak(100, 500)
    assert growth_together < 900 * 4500 / 8  # a bit for each round of each replication


@pytest.mark.parametrize(
    ("decide", "complaint"),
    [
        (lambda ballots: ballots.votes[0] + 3, "class that does not exist"),
        (lambda ballots: ballots.votes[0, 0], "shape"),
        (lambda ballots: ballots.winners(ballots.tally(np.ones(9))), "shape"),
        (lambda ballots: ballots.votes.fill(0), "read-only"),
    ],
)
def test_a_faulty_rule_is_stopped_before_it_spoils_a_number(decide, complaint):
    register_rule("faulty")(type("Faulty", (Rule,), {"decide": staticmethod(decide)}))
    with pytest.raises(ValueError, match=complaint):
        simulate(cell(rules={"faulty": {}}), range(5))


def test_a_vote_for_no_class_is_stopped():
    @register_voter("wild")
    class Wild(VoterGroup):
        def vote(self, voter, tasks, drawn):
            return tasks.truths + 1

    with pytest.raises(ValueError, match="class that does not exist"):
        simulate(cell(voters={"wild": {"count": 1}}), range(20))
