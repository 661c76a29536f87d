"""Each rule against hand-worked cases, the simulator, or its formulas written out on dense arrays."""

import numpy as np
import pytest
from scipy.special import digamma, gammaln, softmax

from simulator import RULE_KINDS, Ballots, Shape, Votes
from simulator.kernels import sparse_confusion
from simulator.kernels.elementary import exponential
from simulator.real_votes.fusing import choose_rules
from simulator.rules.tables.candidates import likely_classes
from simulator.rules.tables.confusions import Confusions
from simulator.rules.tables.ebcc import Subtypes
from tests.crowds import as_table, crowd


def run(table, kind, **settings):
    chosen = choose_rules(kind, {f"{kind}.{key}": value for key, value in settings.items()})
    return RULE_KINDS.kinds[kind].fit(Votes.of(table), chosen[kind])


def table_of(*tasks):
    rows = [(i, m, label) for i, task in enumerate(tasks) for m, label in enumerate(task) if label is not None]
    return as_table(*np.array(rows).T, np.zeros(len(tasks), int))


def dense(table):
    cast = np.zeros((len(table.tasks), len(table.voters), table.label.max() + 1))
    np.add.at(cast, (table.task, table.voter, table.label), 1)
    return cast


def test_plurality_breaks_ties_evenly_among_the_leaders():
    decided = run(table_of(*[(0, 0, 2, 2, 1)] * 2000, (1, 1, 0)), "plurality")
    assert decided.tied.tolist() == [True] * 2000 + [False]
    assert set(decided.labels[:-1]) == {0, 2} and decided.labels[-1] == 1
    assert abs(np.mean(decided.labels[:-1] == 0) - 0.5) < 4 * 0.5 / 2000**0.5


def test_a_tie_costs_each_side_half_a_loss():
    decided = run(table_of((0, 0, 1), (1, 1, 1), (0, None, 1)), "log-odds", iterations=2)
    losses, votes = np.array([0.5, 0, 1.5]), np.array([3, 2, 3])
    assert decided.weights == pytest.approx(np.log((votes - losses + 1) / (losses + 1)))
    assert decided.labels.tolist() == [0, 1, 0]


@pytest.mark.parametrize("kind", ["truth-discovery", "iwmv", "log-odds", "catd"])
def test_weighted_rules_decide_as_a_simulated_round_of_all_tasks(kind):
    table = crowd(1, tasks=300, voters=6, per_task=5, accuracy=(0.2, 1))  # five votes on two classes cannot tie
    sheet = np.full((6, 300, 1), -1, np.int16)
    sheet[table.voter, table.task, 0] = table.label
    rule = RULE_KINDS.kinds[kind](choose_rules(kind, None)[kind], Shape(6, 2, 300, 1, even_records=False))
    decided, ballots = run(table, kind), Ballots(sheet, np.zeros((300, 1)), 2)
    simulated = rule.decide(ballots)
    rule.learn(ballots, simulated)
    assert decided.settled and decided.labels.tolist() == simulated[:, 0].tolist()
    assert decided.weights == pytest.approx(rule.weights[:, 0])


@pytest.mark.parametrize(("classes", "smoothing"), [(3, 0), (7, 0), (20, 0), (4, 0.5), (20, 1)])
@pytest.mark.parametrize("passes", [1, 6])
def test_dawid_skene_follows_its_formulas(classes, smoothing, passes):
    table = crowd(2, tasks=500, voters=9, per_task=4, classes=classes, accuracy=(0.3, 0.9), bias=0.4)
    cast, start = dense(table), smoothing * (1 + 3 * np.eye(classes))
    is_candidate = (cast.sum(axis=1) > 0) | (classes <= 12 or smoothing == 0)
    posteriors = cast.sum(axis=1) / 4
    for _ in range(passes):
        counts = np.maximum(np.einsum("ik,iml->mkl", posteriors, cast), 1e-10 * cast.any(axis=0)[:, None]) + start
        logs = np.log(np.maximum(counts / counts.sum(axis=2, keepdims=True), 1e-300))
        scores = np.log(posteriors.sum(axis=0) + start.sum(axis=1)) + np.einsum("iml,mkl->ik", cast, logs)
        posteriors = softmax(np.where(is_candidate, scores, -np.inf), axis=1)
    decided = run(table, "dawid-skene", smoothing=smoothing, iterations=passes)
    assert decided.passes == passes
    assert posteriors[np.arange(500), decided.labels] == pytest.approx(posteriors.max(axis=1), rel=1e-6)


def expected_logs(counts):
    return digamma(counts) - digamma(counts.sum(axis=-1, keepdims=True))


def log_beta(counts):
    return (gammaln(counts).sum(axis=-1) - gammaln(counts.sum(axis=-1))).sum()


@pytest.mark.parametrize("classes", [3, 14])
def test_ebcc_follows_its_formulas_and_ranks_starts_by_the_bound(classes):
    table = crowd(3, tasks=150, voters=5, classes=classes, clones=2)
    cast, confusions = dense(table), Confusions(Votes.of(table))
    shares, model = cast.mean(axis=1), Subtypes(confusions, 4)
    is_candidate = (shares > 0) | (classes <= 12)

    def posteriors(r):
        votes = np.einsum("ikg,iml->mkgl", r, cast) + (1 + 3 * np.eye(classes))[:, None]
        return shares.sum(axis=0) + r.sum(axis=(0, 2)), 0.1 / 4 + r.sum(axis=0), votes

    gaps = []
    for start in range(2):
        r = np.zeros((150, classes, 4))
        r[is_candidate] = np.stack([*model.first_posteriors(start)], axis=1)
        assert r.sum(axis=2) == pytest.approx(shares)
        bound, fit = model.fit(start, 8)
        for _ in range(fit.passes):
            nu, eta, mu = map(expected_logs, posteriors(r))
            scores = nu[:, None] + eta + np.einsum("iml,mkgl->ikg", cast, mu)
            r = softmax(np.where(is_candidate[:, :, None], scores, -np.inf), axis=(1, 2))
        assert fit.values == pytest.approx(r.sum(axis=2)[is_candidate], abs=1e-6)
        gaps.append(bound - sum(map(log_beta, posteriors(r))) + (r * np.log(r + 1e-300)).sum())
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-4)


def test_of_many_classes_only_the_most_voted_are_candidates():
    votes = [label for label in range(11) for _ in range(3)] + [11, 11, 12, 12, 13]
    candidates = likely_classes(Votes.of(table_of(votes, list(range(14)), [5])))
    kept = [candidates.label[candidates.task == task].tolist() for task in range(3)]
    assert kept == [list(range(11)), list(range(14)), [5]]


def test_the_kernels_own_functions_are_accurate():
    x = np.geomspace(1e-6, 299, 200)
    assert [exponential(-each) for each in x] == pytest.approx(np.exp(-x), rel=1e-12, abs=0)
    assert exponential(0.0) == 1 and exponential(-np.inf) == 0
    values = np.empty((200, 1))
    sparse_confusion.digammas(x[:, None], np.ones((200, 1)), values)
    assert values[:, 0] == pytest.approx(digamma(x + 1), abs=1e-9)
