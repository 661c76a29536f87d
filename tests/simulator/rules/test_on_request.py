"""bwa, mace, glad and m-msr against their equations on dense arrays, and against voters of known skill."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import digamma, log_expit, logsumexp, softmax

from simulator import RULE_KINDS, Votes
from simulator.kernels.trimming import trimmed_means
from simulator.rules.tables import m_msr
from tests.crowds import as_table, crowd

RULES = ["bwa", "mace", "glad", "m-msr"]


def run(table, rule, **settings):
    kind = RULE_KINDS.kinds[rule]
    return kind.fit(Votes.of(table), kind.Settings(kind=rule, **settings))


def dense(table):
    """(tasks, voters, classes)."""
    cast = np.zeros((len(table.tasks), len(table.voters), table.label.max() + 1))
    np.add.at(cast, (table.task, table.voter, table.label), 1)
    return cast


def sheet(rows):
    task, voter = np.nonzero(np.array(rows) >= 0)
    return as_table(task, voter, np.array(rows)[task, voter], np.zeros(len(rows), int))


def assert_leaders(decided, scores, table):
    assert scores[np.arange(len(scores)), decided.labels] == pytest.approx(scores.max(axis=1), rel=1e-6)
    assert (decided.labels != run(table, "plurality").labels).any()


@pytest.fixture(scope="module", params=[2, 4, 20])
def table(request):
    return crowd(1, tasks=600, voters=12, per_task=4, classes=request.param, accuracy=(0.3, 0.95), bias=0.3)


def test_bwa_follows_its_equations(table):
    cast, decided = dense(table), run(table, "bwa")
    present, classes = cast.sum(axis=2, keepdims=True), cast.shape[2]
    candidate = (cast.sum(axis=1) > 0) | (classes <= 12)
    z = cast.sum(axis=1) / 4
    b = 15 * 4 * (1 - 1 / classes) * (z * (1 - z)).mean(axis=0)
    for _ in range(decided.passes):
        v = (15 + present.sum(axis=0)) / (b + (present * (z[:, None] - cast) ** 2).sum(axis=0))
        z = candidate * (z.mean(axis=0) + (cast * v).sum(axis=1)) / (1 + (present * v).sum(axis=1))
    assert_leaders(decided, z, table)


@pytest.mark.parametrize("passes", [1, 20])
def test_mace_follows_its_equations(table, passes):
    cast, decided = dense(table), run(table, "mace", iterations=passes)
    same = np.eye(cast.shape[2])
    knowing, spamming = np.full((12, 1, 1), 0.5), np.full((12, 1, len(same)), 0.5 / len(same))
    for _ in range(decided.passes + 1):
        law = knowing * same + spamming
        posteriors = softmax(np.einsum("iml,mkl->ik", cast, np.log(law)), axis=1)
        spam = np.einsum("ik,iml,mkl->ml", posteriors, cast, spamming / law)[:, None]
        all_spam, total = spam.sum(axis=2, keepdims=True), cast.sum(axis=(0, 2))[:, None, None]
        knowing = np.exp(digamma(total - all_spam + 0.5) - digamma(total + 1))
        spamming = np.exp(digamma(all_spam + 0.5) - digamma(total + 1))
        spamming = spamming * np.exp(digamma(spam + 10) - digamma(all_spam + 10 * len(same)))
    assert_leaders(decided, posteriors, table)


@pytest.mark.parametrize("classes", [3, 14])
def test_glad_finds_the_mode_that_numerical_gradients_find(classes):
    table = crowd(2, tasks=50, voters=6, per_task=4, classes=classes, accuracy=(0.2, 0.95))
    cast = dense(table)

    def log_joint(parameters):
        logits = (np.exp(parameters[6:, None]) * parameters[:6])[:, :, None]
        others = cast.sum(axis=2, keepdims=True) - cast
        return (cast * log_expit(logits) + others * (log_expit(-logits) - np.log(cast.shape[2] - 1))).sum(axis=1)

    mode = minimize(lambda at: ((at - 1) ** 2).sum() / 2 - logsumexp(log_joint(at), axis=1).sum(), np.ones(56)).x
    assert_leaders(run(table, "glad"), log_joint(mode), table)


def test_m_msr_recovers_accuracies_those_under_chance_too():
    accuracy, tasks = np.array([0.1, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9]), 20_000
    rng = np.random.default_rng(1)
    truth, is_wrong = rng.integers(3, size=(tasks, 1)), rng.random((tasks, 9)) > accuracy
    odds = np.exp(run(sheet((truth + is_wrong * rng.integers(1, 3, (tasks, 9))) % 3), "m-msr").weights) / 2
    # An agreement has a standard error of at most 0.5 / √tasks, and is divided by a skill of at least 0.32.
    assert np.abs(odds / (1 + odds) - accuracy).max() < 4 * 0.5 / tasks**0.5 / 0.32


def test_m_msr_trims_the_agreement_of_copies_away():
    table = crowd(3, tasks=5000, voters=12, accuracy=(0.6, 0.9), clones=3, copying=1)
    accuracy = [1 / (1 + np.exp(-run(table, "m-msr", trim=trim).weights[0])) for trim in (None, 0)]
    assert abs(accuracy[0] - 0.6) < 4 * 0.5 / 5000**0.5 < accuracy[1] - 0.6


def test_a_trimmed_mean_drops_only_values_beyond_the_voters_own():
    values = np.tile([9.0, 1, 4, 2, 3], 3)
    means = trimmed_means(np.array([0, 5, 10, 15, 15]), values, np.array([3, 1.5, 0, 7]), 2)
    assert means.tolist() == [3, 2.5, 2, 7]


def test_a_task_that_everyone_answers_is_paired_in_lots():
    voters = 1000
    rows = np.vstack([np.arange(voters) % 2, np.where(np.eye(voters), 0, -1)])
    agreement = m_msr.agreement(Votes.of(sheet(rows))).tocoo()
    assert agreement.nnz == voters * (m_msr.MOST_PAIRED - 1)
    assert (agreement.data == (agreement.row % 2 == agreement.col % 2)).all()


@pytest.mark.parametrize("rule", RULES)
def test_names_leave_no_trace(table, rule):
    rng = np.random.default_rng(1)
    tasks, voters, classes = (rng.permutation(len(names)) for names in (table.tasks, table.voters, table.classes))
    renamed = run(as_table(tasks[table.task], voters[table.voter], classes[table.label], table.gold), rule)
    assert run(table, rule).probability_of(classes.argsort()[renamed.labels[tasks]]).all()


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("rows", [[[0]], [[0, 0], [0, 0]], [[0], [1], [2]], [[0, 0, -1], [1, 1, -1], [-1, -1, 1]]])
def test_unanimous_votes_stand(rule, rows):
    assert run(sheet(rows), rule).labels.tolist() == np.max(rows, axis=1).tolist()
