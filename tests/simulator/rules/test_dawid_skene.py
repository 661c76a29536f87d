import numpy as np
import pytest

from simulator.rules.dawid_skene import DawidSkene
from simulator.votes import Votes
from tests.builders import CASES, ballots, cell, first_cell, play, rule, step


def test_two_rounds_worked_by_hand():
    learner = rule("dawid-skene", 2, 2)
    assert step(learner, [0, 0], 2) == [0]
    assert learner.posterior[:, 0, 0] == pytest.approx([16 / 17, 1 / 17])  # 0.8² against 0.2²
    learner.decide(ballots([0, -1], 2))
    joint = np.array([4 + 16 / 17, 1 + 1 / 17])  # the prior's count cancels the sum of the voter's row
    assert learner.posterior[:, 0, 0] == pytest.approx(joint / joint.sum())


def posterior(cast, counts, classes, start):
    matrices = (counts + start) / (counts + start).sum(axis=2, keepdims=True)
    joint = (classes + start.sum(axis=1)) * np.exp(np.einsum("mtl,mkl->tk", cast, np.log(matrices)))
    return joint / joint.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("decay", "smoothing", "iterations", "participation"), [(1, 1, 1, 0.8), (0.9, 0.25, 2, 0.8), (0.9, 0.25, 50, 0.15)]
)
def test_the_engine_follows_the_documented_update(decay, smoothing, iterations, participation):
    voters = {"honest": {"count": 7, "gamma": 0.5}, "malicious": {"count": 4}}
    voters = {name: group | {"participation": participation} for name, group in voters.items()}
    rules = {"dawid-skene": {"decay": decay, "smoothing": smoothing, "iterations": iterations}}
    seen = play(cell(voters=voters, rules=rules, rounds=25, replications=5, tasks_per_round=6))
    start = smoothing * (1 + 3 * np.eye(3))
    for r in range(5):
        totals = np.zeros((11, 3, 3)), np.zeros(3)
        for votes, draws, decisions in zip(
            *(seen[name][..., r] for name in ("votes", "tie_draws", "decisions")), strict=True
        ):
            heard = (votes >= 0).any(axis=0)
            cast, learnt, passes = votes[:, heard, None] == np.arange(3), totals, []
            while len(passes) < iterations and (len(passes) < 2 or abs(passes[-1] - passes[-2]).max() > 0.01):
                beliefs = posterior(cast, *learnt, start)
                leaders = [np.flatnonzero(row > row.max() * (1 - 1e-9)) for row in beliefs]
                labels = [tied[int(draw * len(tied))] for tied, draw in zip(leaders, draws[heard], strict=True)]
                passes.append(np.c_[beliefs, labels])
                added = np.einsum("mtl,tk->mkl", cast, beliefs), beliefs.sum(axis=0)
                learnt = [decay * before + more for before, more in zip(totals, added, strict=True)]
            assert decisions[1, heard].tolist() == labels
            totals = learnt


def test_one_round_of_many_tasks_is_fitted_as_a_table_is():
    seen = play(first_cell(CASES / "batch-dawid-skene.toml"))
    truths, (plurality, _, in_rounds), as_tables = seen["truths"][0].T, seen["decisions"][0].swapaxes(1, 2), []
    for votes in seen["votes"][0].T:
        task, voter = np.nonzero(votes >= 0)
        table = Votes(*(each.astype(np.int32) for each in (task, voter, votes[task, voter])), 1000, 1000, 2)
        as_tables.append(DawidSkene.fit(table, DawidSkene.TableSettings(kind="dawid-skene")).labels)
    assert np.mean(in_rounds != as_tables) < 0.001
    assert np.mean(in_rounds != truths) < np.mean(plurality != truths) / 8


def test_a_later_pass_keeps_to_the_weight_ratio():
    """The first two voters never meet dissent, and outvote three who often do, unless weights are held level."""
    steady = [task % 2 for task in range(60)]
    erratic = [[label ^ (task // 2 % 3 == voter) for task, label in enumerate(steady)] for voter in range(3)]
    votes = [[*steady, 1]] * 2 + [[*row, 0] for row in erratic]
    free, level = (rule("dawid-skene", 5, 2, 61, **limit) for limit in ({}, {"max_weight_ratio": 1}))
    assert (step(free, votes, 2)[-1], step(level, votes, 2)[-1]) == (1, 0)


def test_taught_by_gold_it_reads_the_truth_from_liars(run):
    voters = {"malicious": {"count": 3, "gamma": 1}, "noisy": {"count": 1}}
    source = {"classes": 3, "rounds": 100, "replications": 50, "voters": voters, "rare_errors": "never"}
    results = run(source, **{"rules.dawid-skene.gold": 1})
    assert results.summary.set_index("rule")["final_error"][["plurality", "dawid-skene"]].tolist() == [1, 0]


def test_thousands_of_voters_do_not_underflow():
    learner = rule("dawid-skene", 2001, 2)
    assert step(learner, [1] * 1001 + [0] * 1000, 2) == [1]
    assert learner.posterior[1, 0, 0] == pytest.approx(0.8)


def test_its_log_likelihoods_add_up_to_the_posterior():
    learner = rule("dawid-skene", 3, 3, smoothing=0.5)
    for votes in ([0, 0, 1], [2, 1, 2], [1, 1, 0]):
        step(learner, votes, 3)
    learner.weights[2] += 0.7  # as max_weight_ratio may
    ((_, scores),) = learner.tilting_scores([])
    learner.decide(ballots([1, 0, 2], 3))
    joint = np.exp(scores.log_prior + scores.logs[[0, 1, 2], [1, 0, 2]].sum(axis=0))
    assert learner.posterior[:, 0] == pytest.approx(joint / joint.sum())
