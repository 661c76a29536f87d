import numpy as np
import pytest
from scipy import stats

from simulator.model import VotingModel
from simulator.model.batch import fresh_tasks
from simulator.model.pool import VoterPool
from tests.builders import cell, play, standard_errors

ALONE = {"plurality": {}}


def drawn(shapes, count=2, **keys):
    return {"honest": {"count": count, "accuracy": {"beta": shapes}, **keys}}


def rightness(tested):
    seen = play(tested)
    return seen["votes"] == seen["truths"][:, None]


@pytest.mark.parametrize("shapes", [[4, 2], [0.3, 0.5]])
def test_a_voters_right_votes_in_a_replication_are_beta_binomial(shapes):
    right = rightness(cell(voters=drawn(shapes), rounds=4, tasks_per_round=2, replications=20_000, rules=ALONE))
    first, second = right.sum(axis=(0, 2))
    assert standard_errors(np.bincount(first) / 20_000, stats.betabinom.pmf(range(9), 8, *shapes), 20_000).max() < 4
    assert abs(np.corrcoef(first, second)[0, 1]) < 4 / np.sqrt(20_000)


def test_a_newcomer_has_an_accuracy_of_its_own():
    tested = cell(voters=drawn([1, 1], 1, churn=0.15), rounds=20, replications=20_000, rules=ALONE)
    right = rightness(tested)[:, 0, 0]
    both = 1 / 4 + 0.85 ** np.arange(1, 17) / 12  # the mean squared, and the variance if it is still the same voter
    assert standard_errors((right[3] & right[4:]).mean(axis=1), both, 20_000).max() < 4


@pytest.mark.parametrize("churn", [0.03, 0.4, 1.0])
def test_voters_are_replaced_independently_each_round_and_their_records_go(churn):
    voters = {"honest": {"count": 2, "churn": churn}, "noisy": {"count": 1}}
    model, marks, counted = VotingModel(cell(voters=voters, rounds=40), range(4000)), [], np.zeros((3, 4000))
    while model.running:
        model.step()
        marks.append(model.tasks.newcomers)
        counted = np.where(marks[-1], 0, counted + 1)
        assert np.array_equal(model.nodes[1].rule.counts, counted)
    churned = np.array(marks)[:, :2]
    assert not np.array(marks)[:, 2].any()
    assert standard_errors(churned.mean(axis=(1, 2)), churn, 8000).max() < 4.5
    assert standard_errors((churned[::2] & churned[1::2]).mean(), churn**2, churned.size / 2) < 4


def test_the_record_goes_when_the_accuracy_does_and_fresh_tasks_meet_that_voter():
    tested = cell(voters=drawn([0.001, 0.001], 1, churn=0.2), rounds=12)  # nearly all are always or never right
    model, right, replaced = VotingModel(tested, range(500)), [], []
    while model.running:
        model.step()
        right.append(model.ballots.votes[0, 0] == model.truths[0])
        replaced.append(model.tasks.newcomers[0])
    changed, replaced = np.diff(right, axis=0), np.array(replaced[:-1])
    assert changed[~replaced].mean() < 0.005 and standard_errors(changed[replaced].mean(), 0.5, replaced.sum()) < 4
    tasks, ballots = fresh_tasks(VoterPool(tested), np.arange(500), 7, 1)
    assert ((ballots.votes[0, 0] == tasks.truths[0]) == right[6]).mean() > 0.99


def test_an_attack_follows_its_schedule_and_its_rests():
    schedule = {"rounds": [2, 6, 8], "values": [0, 1, 0.5]}
    liar = {"count": 1, "gamma": 1, "strength": schedule, "on_rounds": 3, "off_rounds": 1}
    tested = cell(voters={"malicious": liar}, replications=10_000, rules=ALONE)
    strengths = np.array([0, 0, 0.25, 0, 0.75, 1, 0.75, 0, 0.5, 0.5])
    population = tested.population
    assert [population.strength_in(n) for n in range(1, 11)] == strengths.tolist()
    assert standard_errors(1 - rightness(tested).mean(axis=(1, 2, 3)), strengths, 10_000).max() < 4
    margins = [population.margin(population.phase_in(n)) for n in range(1, 11)]
    assert margins == pytest.approx(1 - 2 * strengths)
