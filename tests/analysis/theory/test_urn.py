"""The loop as an urn, against exact sums. An approximation's tolerance is what the manual promises of it, or less."""

import math
from collections import defaultdict
from itertools import product

import numpy as np
import pytest
from scipy.stats import binom

from analysis.theory import Crowd, Formula, Learning, Stretch, exact_error, predict_loop, stable_states, urn_function
from analysis.theory.records import Records, split_by_largest

SUM, MAX = (Formula(lambda rates: -np.log(rates), normaliser) for normaliser in ("sum", "max"))
LOG_ODDS = Formula(lambda rates: np.log((1 - rates) / rates))


def even(accuracy, classes=2):
    return np.where(np.eye(classes), accuracy, (1 - accuracy) / (classes - 1))


def two_classes(*groups):
    counts, accuracies = zip(*groups, strict=True)
    return Crowd([even(accuracy) for accuracy in accuracies], counts)


def experts_crowd_and_liars(times, liars=2):
    return Crowd([even(0.84, 5), even(0.28, 5), np.roll(even(0.84, 5), 1, axis=1)], np.multiply([4, 14, liars], times))


def predicted(crowd, formula, rounds=30, **learning):
    return predict_loop([Stretch(rounds, [(1.0, crowd)])], formula, Learning(**learning))


@pytest.mark.parametrize("seed", range(24))
def test_the_first_round_is_plurality(seed):
    rng = np.random.default_rng(seed)
    classes, groups = rng.integers(2, 6), rng.integers(1, 4)
    gammas = rng.uniform(0, 0.7, (groups, 1, 1))
    matrices = gammas * np.eye(classes) + (1 - gammas) * rng.dirichlet(np.full(classes, 3), (groups, classes))
    crowd = Crowd(matrices, rng.integers(12, 30, groups), prior=rng.dirichlet(np.full(classes, 3)))
    assert predicted(crowd, SUM, 1).final_error.value == pytest.approx(exact_error(crowd).overall.value, rel=0.08)


@pytest.mark.parametrize("voters", [40, 41])
def test_parity_shows(voters):
    """A smooth tail is a quarter off here."""
    exact = binom.sf(voters // 2, voters, 0.1) + binom.pmf(voters / 2, voters, 0.1) / 2
    assert predicted(two_classes((voters, 0.9)), SUM, 1).final_error.value == pytest.approx(exact, rel=0.03)


def second_round(groups, weigh, gold=0.0):
    """Exactly, for two classes: a sum over the first round's votes, and a convolution over the second's."""
    counts, accuracies = map(np.array, zip(*groups, strict=True))
    error = 0.0
    for right in map(np.array, product(*(range(count + 1) for count in counts))):
        chance, lead = binom.pmf(right, counts, accuracies).prod(), 2 * right.sum() - counts.sum()
        is_right = gold + (1 - gold) * (np.sign(lead) + 1) / 2
        for share, agreeing in ((is_right, right), (1 - is_right, counts - right)):
            if not share:
                continue
            high, low = weigh(np.array([1, 2]) / 3, np.array([agreeing.sum(), (counts - agreeing).sum()]))
            sums = []
            for members in (agreeing, counts - agreeing):
                each = [binom.pmf(np.arange(n + 1), n, p) for n, p in zip(members, accuracies, strict=True)]
                sums.append(each[0] if len(each) == 1 else np.convolve(*each))
            leads = np.add.outer(
                *(w * (2 * np.arange(len(s)) + 1 - len(s)) for w, s in zip((high, low), sums, strict=True))
            )
            error += chance * share * (np.outer(*sums) * (1 - np.sign(leads.round(9))) / 2).sum()
    return error


EXACT_WEIGHTS = {
    "sum": (SUM, lambda rates, members: np.log(rates @ members / rates)),
    "max": (MAX, lambda rates, members: np.log(rates[1] / rates) if members.all() else (1, 1)),
    "log-odds": (LOG_ODDS, lambda rates, members: np.log((1 - rates) / rates)),
}


@pytest.mark.parametrize("rule", EXACT_WEIGHTS)
@pytest.mark.parametrize("groups, gold", [([(61, 0.75)], 0), ([(28, 0.8), (6, 0.1)], 0), ([(24, 0.8), (7, 0.1)], 0.5)])
def test_the_second_round_is_near_its_exact_sum(groups, gold, rule):
    formula, weigh = EXACT_WEIGHTS[rule]
    found = predicted(two_classes(*groups), formula, 2, gold=gold).final_error.value
    assert found == pytest.approx(second_round(groups, weigh, gold), rel=0.15)


def test_records_are_binomial_where_tasks_are_alike_and_exact_for_two_unlike_ones():
    def records(mean, variance, tasks):
        found = Records.from_moments(np.ones(1), np.array([[mean], [variance], [0], [tasks], [tasks]], float))
        return found.losses.ravel(), found.probabilities.ravel()

    assert np.allclose(records(6, 4.2, 20), [np.arange(21), binom.pmf(np.arange(21), 20, 0.3)])
    assert np.allclose(records(1, 0.18, 2), [[0, 1, 2], [0.09, 0.82, 0.09]])
    losses, probabilities = records(3000, 2100, 10_000)
    assert np.cov(losses, aweights=probabilities, bias=True) == pytest.approx(2100)


def test_splitting_by_the_largest_loss_keeps_each_voters_law_and_the_largest_ones_mean():
    records = Records.from_moments(np.array([3.0, 2.0]), np.array([[1.2], [2], [0.84], [1], [0], [0], [4], [4]]))
    (parts, _, _, log_shares), largest = split_by_largest(records, records.losses, np.array([-30.0]))
    chances = defaultdict(float)
    for losses in product(range(5), repeat=5):
        chances[max(losses)] += binom.pmf(losses, 4, [0.3] * 3 + [0.5] * 2).prod()
    assert len(log_shares) > 2
    assert np.allclose(np.exp(log_shares) @ parts.probabilities, records.probabilities[:, 0])
    assert np.exp(log_shares) @ largest == pytest.approx(sum(loss * chance for loss, chance in chances.items()))


def test_max_locks_in_whenever_its_first_round_errs_and_sum_recovers():
    crowd = experts_crowd_and_liars(30)
    plurality, by_max, by_sum = exact_error(crowd).overall.value, predicted(crowd, MAX), predicted(crowd, SUM)
    assert [by_max.final_error.value, by_max.lock_in.value] == pytest.approx([plurality] * 2, rel=0.02)
    assert by_sum.final_error.value == pytest.approx(5.7e-13, rel=0.15) and by_sum.lock_in.value is None
    assert by_sum.amplification.value == pytest.approx(by_sum.final_error.value / plurality, rel=0.02)
    tipping = [urn_function([(1.0, crowd)], formula, 30).errors_to_tip for formula in (MAX, SUM)]
    assert tipping[0].value == 1 and tipping[1].method.startswith("never")


def test_a_lock_in_that_needs_three_errors_in_a_round_is_foreseen():
    crowd = two_classes((30, 0.85), (13, 0.01))
    three_of_five = binom.sf(2, 5, exact_error(crowd).overall.value)
    found = predicted(crowd, LOG_ODDS, 300, tasks=5, revises=True)
    assert found.lock_in.value == pytest.approx(three_of_five, rel=0.25)
    assert urn_function([(1.0, crowd)], LOG_ODDS, 300, Learning(tasks=5)).errors_to_tip.value == 3
    assert np.isnan(found.errors_in(1)), "revising mends most errors of the first round"


@pytest.mark.parametrize("liars, formula", [(2, SUM), (8, SUM), (4, MAX)])
def test_the_urn_function_crosses_the_diagonal_at_stable_states(liars, formula):
    crowd = experts_crowd_and_liars(2, liars)

    def weigh(rates):
        return formula.weight(rates / getattr(rates, formula.normaliser)(axis=0))

    states = stable_states(crowd, weigh).states
    crossings = urn_function([(1.0, crowd)], formula, 10_000).stable_states()
    assert len(crossings) == (2 if formula is MAX else 1)
    for error, from_equal in crossings:
        nearest = min(states, key=lambda state: abs(state.error - error))
        assert abs(nearest.error - error) < 0.02 and nearest.from_equal == from_equal


def test_a_history_that_is_lost_today_keeps_its_record_for_other_voters():
    """Liars lose round 1 once in 10^7 runs. Then they keep negative weights, and tell the truth at rest."""
    attack, rest = two_classes((145, 0.685), (160, 0.105)), two_classes((145, 0.685), (160, 0.895))
    found = predict_loop([Stretch(7, [(1.0, attack)]), Stretch(8, [(1.0, rest)])], LOG_ODDS)
    assert found.final_error.value == pytest.approx(1 - exact_error(attack).overall.value, rel=0.1)


def test_max_gets_no_number_where_it_seems_to_shrug_off_sleepers():
    """Sampling finds a lock-in in such panels, in runs whose worst voter happens to be good."""
    rest, attack = (two_classes((128, 0.88), (21, accuracy)) for accuracy in (0.965, 0.035))
    stretches = [Stretch(10, [(1.0, rest)]), Stretch(20, [(1.0, attack)])]
    assert "cannot rule out a lock-in" in predict_loop(stretches, MAX).final_error.method
    assert predict_loop(stretches, SUM).final_error.value < 1e-10


def test_voters_at_chance_do_not_lock_in_by_rounding():
    crowd = Crowd([even(1 / 3, 3)], [60])
    assert predicted(crowd, SUM).lock_in.value is None


def test_a_billion_voters_err_at_chernoffs_exponent_or_not_at_all():
    found = predicted(two_classes((10**9, 0.6)), SUM, 1).final_error
    assert found.log == pytest.approx(10**9 * math.log(2 * math.sqrt(0.24)), rel=1e-6)
    assert "only its exponent" in found.method
    assert predicted(two_classes((60, 1), (40, 0.2)), SUM).final_error.log == -math.inf


@pytest.mark.parametrize(
    "crowd, formula, learning, reason",
    [
        (two_classes((8, 0.9)), SUM, {}, "spread over"),
        (experts_crowd_and_liars(1), MAX, {}, "spread over"),
        (experts_crowd_and_liars(5, 4), LOG_ODDS, {"rounds": 1, "tasks": 100, "revises": True}, "iterations = 1"),
        (Crowd([even(0.2, 100)], [40]), SUM, {}, "exact error"),
        (Crowd([even(0.8)], [50], participation=[0.5]), SUM, {}, "every voter"),
        (two_classes((50, 0.8)), SUM, {"rounds": 10**6, "decay": 0.5}, "too costly"),
        (Crowd([np.random.default_rng(0).dirichlet(np.ones(200), 200)], [500]), SUM, {}, "too costly"),
    ],
)
def test_no_number_is_given_where_it_does_not_hold(crowd, formula, learning, reason):
    found = predicted(crowd, formula, **learning)
    assert found.final_error.value is None and found.lock_in.value is None and np.isnan(found.errors_in(1))
    assert reason in found.final_error.method
