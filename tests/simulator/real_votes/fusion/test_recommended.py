"""The recommended answer without gold."""

import numpy as np
import pytest
from scipy.special import softmax

from simulator import Votes
from simulator.real_votes.fusing import choose_rules, fit_rules
from simulator.rules.tables.confusion_em import Hierarchical, OneCoin, expectation_maximisation
from simulator.rules.tables.confusions import Confusions
from simulator.rules.tables.copies import find_copies
from simulator.rules.tables.recommended import Recommended, error_correlation
from tests.crowds import CROWDS, as_table, crowd, without_gold
from tests.simulator.real_votes.fusion.posteriors import recommend

KNOWN_LOSSES = {  # in accuracy, against plurality
    "2 families, of 2 and 3": 0.041,  # with no third party, the votes cannot say which family is the better
    "5 graders, pass or fail": 0.007,  # graders of one scale are not independent given its class, and the bound drifts
    "9 judges, hard tasks, skewed": 0.040,  # the hard tasks of the common class are taken for the rare class
}


def lead(table):
    """Over plurality with its ties at their expected value, in standard errors of the difference; and the answer."""
    tally = np.zeros((len(table.tasks), len(table.classes)))
    np.add.at(tally, (table.task, table.label), 1)
    leads, answer = tally == tally.max(axis=1, keepdims=True), Recommended.fit(Votes.of(table), None)
    gains = (answer.labels == table.gold) - leads[np.arange(len(leads)), table.gold] / leads.sum(axis=1)
    return gains.sum() / max(np.sqrt(gains @ gains), 1), answer


@pytest.mark.parametrize("name", [name for name in CROWDS if name not in KNOWN_LOSSES])
def test_is_never_clearly_worse_than_plurality(name):
    assert sum(lead(CROWDS[name](seed))[0] for seed in (7, 8, 9)) / np.sqrt(3) > -3


@pytest.mark.parametrize(("name", "loss"), KNOWN_LOSSES.items())
def test_where_it_loses_to_plurality_the_loss_is_known(name, loss):
    losses = []
    for table in map(CROWDS[name], (7, 8, 9)):
        plurality, answer = fit_rules(Votes.of(table), choose_rules([], None)).values()
        losses.append(np.mean(plurality.probability_of(table.gold) - (answer.labels == table.gold)))
    assert np.mean(losses) == pytest.approx(loss, abs=0.003)


@pytest.mark.parametrize("name", ["crowd, half spammers", "crowd, a quarter liars", "300 classes, skewed"])
def test_beats_plurality_where_voters_differ(name):
    assert lead(CROWDS[name](8))[0] > 3


@pytest.mark.parametrize(("name", "clones"), [("5 judges, 2 exact clones", 2), ("5 judges, 3 weak clones", 3)])
def test_copies_count_about_once(name, clones):
    gain, answer = lead(CROWDS[name](8))
    assert gain > 3
    assert set(answer.twin[:clones]) <= set(range(clones)) and (answer.twin[clones:] == -1).all()
    assert 1 <= answer.counts_as[:clones].sum() < 1.4 and (answer.counts_as[clones:] == 1).all()


@pytest.mark.parametrize(
    ("name", "clones"), [("sparse crowd, 30% in a bloc", 30), ("sparse crowd, 35% in a loose bloc", 35)]
)
def test_a_bloc_is_found_where_pairs_share_few_tasks(name, clones):
    gain, answer = lead(CROWDS[name](8))
    assert gain > 3 and np.flatnonzero(answer.twin >= 0).tolist() == list(range(clones))


@pytest.mark.parametrize("name", ["12 judges, 3 experts, 4 loose clones", "sparse crowd, experts and a bloc"])
def test_copies_do_not_testify_against_experts(name):
    for seed in (7, 8, 9):
        gain, answer = lead(CROWDS[name](seed))
        assert gain > 3 and (answer.counts_as[-3:] == 1).all()


def test_voters_who_agree_only_by_seldom_giving_a_label_are_no_suspects():
    label = np.random.default_rng(1).random((2000, 5)) < [0.05, 0.05, 0.5, 0.5, 0.5]
    votes = Votes.of(as_table(*np.indices(label.shape).reshape(2, -1), label.ravel() * 1, np.zeros(2000, int)))
    assert (find_copies(votes)[0] == 1).all()


def test_short_records_are_not_taken_for_a_bloc():
    assert all((find_copies(Votes.of(CROWDS["3 votes a voter"](seed)))[0] == 1).all() for seed in range(5))


def test_each_family_counts_about_once_where_every_judge_has_one():
    answer = lead(CROWDS["3 families of 2 judges"](8))[1]
    assert answer.twin.tolist() == [1, 0, 3, 2, 5, 4] and answer.counts_as.max() < 0.75


@pytest.mark.parametrize("name", ["6 specialists in 2 topics", "5 graders, 5 grades"])
def test_it_drifts_to_no_camp_on_any_draw(name):
    assert min(lead(CROWDS[name](seed))[0] for seed in range(8)) > -3


@pytest.mark.parametrize("name", ["7 judges, 2 experts", "sparse crowd, 30% experts"])
def test_experts_are_not_taken_for_copies(name):
    gain, answer = lead(CROWDS[name](8))
    assert gain > 3 and (answer.counts_as == 1).all()


def test_confidence_is_near_the_true_posterior_of_independent_voters():
    table = crowd(4, tasks=5000, voters=5, classes=3, accuracy=(0.5, 0.9))
    skill = np.linspace(0.5, 0.9, 5)
    scores = np.zeros((5000, 3))
    np.add.at(scores, (table.task, table.label), np.log(2 * skill / (1 - skill))[table.voter])
    # An accuracy is known to 0.01, which moves a log-odds by 0.1 and so a posterior by at most 0.025.
    assert np.abs(recommend(without_gold(table)) - softmax(scores, axis=1)).mean() < 0.025


@pytest.mark.parametrize("model", [OneCoin, Hierarchical])
def test_a_pass_follows_its_formulas(model):
    table, even = crowd(5, tasks=40, voters=4, classes=3, accuracy=(0.4, 0.9), bias=0.3), np.eye(3)
    confusions, power = Confusions(Votes.of(table)), np.array([0.5, 0.5, 1, 1])
    m_step = model(confusions)
    posteriors = expectation_maximisation(confusions, m_step, power[table.voter], most=1).values.reshape(40, 3)
    cast = even[table.label.reshape(40, 4)]
    shares = np.einsum("iml,m->il", cast, power) / 3
    counts = np.einsum("ik,iml->mkl", shares, cast)
    hits = np.einsum("mkk->m", counts)
    right = (hits + m_step.concentration * (hits.sum() + 4) / 165)[:, None, None] / (40 + m_step.concentration)
    rows, prior = right * even + (1 - right) * (1 - even) / 2, 1
    if model is Hierarchical:
        slips, prior = (counts.sum(axis=0) + 1) * (1 - even), shares.sum(axis=0) + 6
        rows = counts + m_step.row_concentration * (right * even + (1 - right) * slips / slips.sum(axis=1)[:, None])
        rows /= rows.sum(axis=2, keepdims=True)
    assert posteriors == pytest.approx(
        softmax(np.log(prior) + np.einsum("iml,m,mkl->ik", cast, power, np.log(rows)), 1)
    )


@pytest.mark.parametrize("correlation", [0, 0.3])
def test_the_correlation_of_errors_is_right_where_the_truth_is_known(correlation):
    rng, tasks = np.random.default_rng(1), 4000
    truth = rng.integers(2, size=(tasks, 1))
    own, common = (rng.random((tasks, columns)) < 0.1 + 0.2 * truth for columns in (5, 1))  # one class is harder
    label = truth ^ np.where(rng.random((tasks, 5)) < correlation**0.5, common, own)
    confusions = Confusions(Votes.of(as_table(*np.indices(label.shape).reshape(2, -1), label.ravel(), truth[:, 0])))
    known = np.eye(2)[truth[:, 0]].ravel()
    assert error_correlation(confusions, known) == pytest.approx(correlation, abs=3 / np.sqrt(tasks))


def test_confidence_falls_where_voters_err_together():
    table = crowd(1, voters=15, hard=0.4, accuracy=(0.85, 0.85))
    answer = lead(table)[1]
    # Were they independent, 15 voters who are right 7 times in 10 would be right together 95 times in 100.
    assert answer.confidence.mean() < 0.9


@pytest.mark.parametrize("classes", [3, 40])
def test_a_lone_vote_stands_and_is_not_certain(classes):
    table = crowd(1, per_task=1, classes=classes, skew=20)
    answer = lead(table)[1]
    assert answer.labels.tolist() == table.label.tolist() and answer.confidence.max() < 0.95


@pytest.mark.parametrize("has_gold", [False, True])
def test_posteriors_leave_room_only_for_classes_that_are_no_candidates(has_gold):
    tables = (crowd(6, tasks=300, per_task=3, classes=classes) for classes in (3, 40))
    few, many = (recommend(table if has_gold else without_gold(table)).sum(axis=1) for table in tables)
    assert few == pytest.approx(1) and many.max() < 1 and many.mean() > 0.9


@pytest.mark.parametrize(
    "shape",
    [
        {"voters": 4, "classes": 3, "clones": 2},
        {"voters": 60, "per_task": 9, "clones": 20, "copying": 1},  # a bloc
        {"voters": 40, "per_task": 2, "classes": 4},
        {"voters": 20, "per_task": 4, "classes": 30, "accuracy": (0.2, 0.8)},
        {"voters": 210, "tasks": 60, "clones": 60, "accuracy": (0.4, 0.7)},  # more than are searched for copies
    ],
)
def test_names_change_nothing_but_ties(shape):
    table, rng = crowd(9, **{"tasks": 300, **shape}), np.random.default_rng(1)
    tasks, voters, classes = (rng.permutation(len(names)) for names in (table.tasks, table.voters, table.classes))
    renamed = as_table(tasks[table.task], voters[table.voter], classes[table.label], table.gold)
    first, second = (fit_rules(Votes.of(each), choose_rules(None, None)) for each in (table, renamed))
    for one, two in zip(first.values(), second.values(), strict=True):
        assert one.tied.tolist() == two.tied[tasks].tolist()
        assert (classes[one.labels] == two.labels[tasks])[~one.tied].all()
    one, two = (each.confidence for each in (first["recommended"], second["recommended"]))
    assert two[tasks] == pytest.approx(one, abs=1e-9)
