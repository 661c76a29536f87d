"""The bound on a first error, against every history of tiny panels, sums written out plainly, and the real rules."""

from itertools import groupby, product

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import binom, sem

from analysis.population import ABOUT_HALF
from analysis.theory import Crowd, first_error
from analysis.theory.first_error import first_error_bound
from analysis.theory.learning import Formula, Learning, Stretch
from tests import builders
from tests.builders import FORMULA_RULES as RULES

FEATURES = ("prior", "hard", "spread", "phases", "gold", "decay", "tasks", "plurality", "ratio", "certain")
TILTS = np.geomspace(1e-3, 30, 2000)


def formula_of(rule, classes, **settings):
    weight = {
        "log-odds": lambda rate: np.log((classes - 1) * (1 - rate) / rate),
        "iwmv": lambda rate: classes * (1 - rate) - 1,
        "catd": lambda rate: 1 / rate,
    }.get(rule, lambda share: -np.log(share))
    return Formula(weight, rule if rule in ("sum", "max") else None, **settings)


def even(accuracies, classes):
    right = np.array(accuracies, float)[:, None, None]
    return np.where(np.eye(classes), right, (1 - right) / (classes - 1))


def steady(rounds, accuracies, counts, classes=3):
    return [Stretch(rounds, [(1.0, Crowd(even(accuracies, classes), counts))])]


def weights_after(losses, count, formula):
    rates = (losses + formula.smoothing) / (count + 2 * formula.smoothing)
    if formula.normaliser:
        rates = rates / getattr(rates, formula.normaliser)(axis=-1, keepdims=True)
    weights = formula.weight(rates)
    if formula.max_ratio:
        weights = np.maximum(weights, weights.max(axis=-1, keepdims=True).clip(0) / formula.max_ratio)
    return np.where((abs(weights) > 1e-13).any(axis=-1, keepdims=True), weights, 1)


def any_error(crowd, rounds, formula, learning):
    """Over every history of hits and misses, with two classes. Ties are lost."""
    misses = np.array(list(product([0, 1], repeat=crowd.voters)))
    wrong = crowd.matrices[:, [0, 1], [1, 0]]
    chances = np.where(misses[..., None], wrong, 1 - wrong).prod(axis=1) @ crowd.prior
    drawn = np.array(list(product(range(len(misses)), repeat=learning.tasks)))
    misses, chances = misses[drawn], chances[drawn].prod(axis=1)
    losses, count, alive = np.zeros((1, crowd.voters)), 0, np.ones(1)
    for _ in range(rounds):
        passes = [weights_after(losses, count, formula)[:, None]]
        losses, count = learning.decay * losses[:, None] + misses.sum(axis=1), learning.decay * count + learning.tasks
        passes += [weights_after(losses, count, formula)] * learning.revises
        leads = [(weights[:, :, None] * (1 - 2 * misses)).sum(axis=-1).min(axis=-1) for weights in passes]
        is_right = np.min(leads, axis=0) > 1e-9
        losses, alive = losses[is_right], np.outer(alive, chances)[is_right]
    return 1 - alive.sum()


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(6))
def test_is_above_the_chance_of_any_error_in_a_tiny_panel(rule, seed):
    rng = np.random.default_rng(seed)
    wrong = 10 ** rng.uniform(-4, -2.3, (4, 2, 1))
    crowd = Crowd(np.where(np.eye(2), 1 - wrong, wrong), [1] * 4, prior=rng.dirichlet([2, 2]))
    learning = Learning(decay=rng.choice([1, 0.7]), tasks=1 + seed % 2, revises=seed % 2 == 1)
    formula, rounds = formula_of(rule, 2, max_ratio=2 if seed % 3 == 0 else None), 4 // learning.tasks
    bound = first_error_bound([Stretch(rounds, [(1.0, crowd)])], formula, learning, locked_error=1e9)
    assert 0 < any_error(crowd, rounds, formula, learning) <= bound.value < 1


def log_chernoff(accuracies, counts, weights, chances, classes=3):
    """Over all rivals, where each row's members draw from those weights with their row of `chances`."""
    right = np.array(accuracies)[:, None]
    wrong, powers = (1 - right) / (classes - 1), np.exp(np.outer(weights, TILTS) / np.abs(weights).max())
    factors = wrong * (chances @ powers) + right * (chances @ (1 / powers)) + 1 - right - wrong
    return np.log(classes - 1) + (counts @ np.log(factors)).min()


@pytest.mark.parametrize("rule", ["log-odds", "iwmv", "catd"])
@pytest.mark.parametrize(
    "learning",
    [
        Learning(),
        Learning(decay=0.6),
        Learning(decay=0),
        Learning(tasks=2),
        Learning(tasks=2, revises=True),
        Learning(feedback="plurality", gold=0.25),
    ],
)
def test_is_just_above_the_sum_of_chernoffs_bounds_where_weights_share_nothing(rule, learning):
    accuracies, counts, rounds, formula = [0.7, 0.4, 0.1], np.array([40, 30, 10]), 4, formula_of(rule, 3)

    def log_error(ages, sure_hits=0):
        worth = learning.decay ** np.array(ages, float)
        misses = np.array(list(product([0, 1], repeat=len(worth) - sure_hits)))
        chances = [np.where(misses, 1 - right, right).prod(axis=1) for right in accuracies]
        weights = formula.weight((misses @ worth[sure_hits:] + 1) / (worth.sum() + 2))
        return log_chernoff(accuracies, counts, weights, np.array(chances))

    ages = [np.repeat(range(past), learning.tasks) for past in range(rounds + 2)]
    errors = np.exp([log_error(each) for each in ages[:-1]])
    total = errors[0] * (rounds - 1) * (1 - learning.gold) if learning.feedback == "plurality" else 0
    errors += np.exp([log_error(each, sure_hits=1) for each in ages[1:]]) * learning.revises
    total += errors[:-1].sum() * learning.tasks + errors[-1] * (learning.tasks if learning.revises else 1) / ABOUT_HALF
    bound = first_error_bound(steady(rounds, accuracies, counts), formula, learning).value
    assert total * (1 - 1e-4) <= bound < 1.25 * total  # the reference has a grid of tilts too


def test_stays_above_that_sum_where_rates_go_on_a_grid():
    accuracies, counts, formula = [0.45, 0.3], np.array([900, 100]), formula_of("iwmv", 3)
    late = [0.41, 0.3]  # so that the last round makes up the sum
    stretches = steady(150, accuracies, counts) + steady(1, late, counts)
    chances = binom.pmf(np.arange(151), 150, 1 - np.array(accuracies)[:, None])
    log = log_chernoff(late, counts, formula.weight((np.arange(151) + 1) / 152), chances)
    assert log <= first_error_bound(stretches, formula, Learning(), locked_error=1e9).log < 0


def random_cell(rng, rule, feature, voters, replications, **controls):
    classes, counts = int(rng.integers(2, 5)), rng.integers(voters // 2, voters, 2).tolist()
    matrix = 0.6 * np.eye(classes) + 0.4 * rng.dirichlet(np.full(classes, 4), classes)
    groups = {
        "honest": {"count": counts[0], "matrix": matrix.tolist()},
        "noisy": {"count": counts[1], "gamma": rng.uniform(0.3, 0.7)},
        "malicious": {"count": int(rng.integers(1, voters // 4)), "gamma": rng.uniform(0.3, 1)},
    }
    table, document = dict(RULES[rule]), {"classes": classes, "rounds": int(rng.integers(2, 12)), "voters": groups}
    changed, changes = {
        "prior": (document, {"prior": rng.dirichlet(np.ones(classes)).tolist()}),
        "hard": (groups["noisy"], {"hard_gamma": 0.2}),
        "spread": (groups["noisy"], {"gamma": {"from": 0.2, "to": 0.8}}),
        "phases": (groups["malicious"], {"start": 2}),
        "gold": (table, {"gold": 0.3}),
        "decay": (table, {"decay": rng.uniform(0.3, 0.99)}),
        "tasks": (document, {"tasks_per_round": 3}),
        "plurality": (table, {"feedback": "plurality"}),
        "ratio": (table, {"max_weight_ratio": rng.uniform(1, 4)}),
        "certain": (groups["malicious"], {"gamma": 1.0}),
    }[feature]
    changed.update(changes)
    document |= {"hard_tasks": 0.3 * (feature == "hard"), "replications": replications}
    return builders.cell(**document, rules={"tested": table | controls})


def bound_of(cell, rule, **options):
    choice, population = cell.rules["tested"], cell.population
    settings, phases = choice.settings, groupby(map(population.phase_in, range(1, cell.rounds + 1)))
    revises = not choice.decides_by_prior_weights(cell.tasks_per_round)
    return first_error_bound(
        [Stretch(len(list(rounds)), population.parts(phase)) for phase, rounds in phases],
        formula_of(rule, len(cell.classes), smoothing=settings.smoothing, max_ratio=settings.max_weight_ratio),
        Learning(settings.gold, settings.feedback, settings.decay, cell.tasks_per_round, revises),
        **options,
    )


def chernoff_at_real_weights(cell):
    """For each replication, the sum over its tasks of Chernoff's bound at the weights that the rule then had."""
    total = 0.0
    for number, weights in enumerate(builders.play(cell)["weights"][:, -1], 1):
        weights = np.where(weights.any(axis=0), weights, 1)
        weights = weights / np.abs(weights).max(axis=0)
        for share, crowd in cell.population.parts(cell.population.phase_in(number)):
            truth, rival = np.nonzero(1 - np.eye(crowd.classes))
            matrices = crowd.matrices.repeat(crowd.counts, axis=0)
            wrong, right = (matrices[:, truth, each].T[..., None] for each in (rival, truth))
            tilts = np.zeros((len(truth), 1, cell.replications))
            for step in 32 / 2 ** np.arange(14):
                up, down = wrong * np.exp((tilts + step) * weights), right * np.exp(-(tilts + step) * weights)
                factors = up + down + (1 - wrong - right).clip(0)
                tilts += step * ((weights * (up - down) / factors).sum(axis=1, keepdims=True) < 0)
            total += share * cell.tasks_per_round * crowd.prior[truth] @ factors.prod(axis=1).clip(max=1)
    return total


@pytest.mark.parametrize(("seed", "case"), list(enumerate(product(RULES, FEATURES))))
def test_is_above_chernoffs_bound_at_the_weights_of_the_real_rule_when_it_is_taught(seed, case):
    """That is far nearer to the bound than the errors are, so it shows smaller faults."""
    cell = random_cell(np.random.default_rng(seed), *case, voters=60, replications=24, gold=1)
    sums, bound = chernoff_at_real_weights(cell), bound_of(cell, case[0], locked_error=1e9).value
    assert min(sums.mean() - 4 * sem(sums), 1) <= bound


def test_is_above_the_share_of_real_runs_that_err():
    shown = 0
    for seed, (rule, feature) in enumerate(product(RULES, FEATURES)):
        cell = random_cell(np.random.default_rng(seed), rule, feature, voters=24, replications=1000)
        if (bound := bound_of(cell, rule).value) < 1:
            played = builders.play(cell)
            erred = (played["decisions"][:, -1] != played["truths"]).any(axis=(0, 1)).sum()
            assert binom.sf(erred - 1, cell.replications, bound) > 1e-6, (rule, feature)
            shown += erred > 0
    assert shown >= 10


def test_lock_in_counts_the_classes_equally_under_the_voters_of_the_last_fifth():
    weak_on_a_rare_class = Crowd([[[0.9, 0.1], [0.4, 0.6]]], [400], prior=[1 - 1e-9, 1e-9])
    strong = Crowd(even([0.9], 2), [400], prior=weak_on_a_rare_class.prior)
    by_head, at_least = Formula(np.ones_like), (2 * np.sqrt(0.4 * 0.6)) ** 400 / 2 / ABOUT_HALF

    def bound(before, after):
        crowds = [(before, strong), (1, weak_on_a_rare_class), (after, strong)]
        return first_error_bound([Stretch(n, [(1.0, crowd)]) for n, crowd in crowds], by_head, Learning()).value

    assert at_least <= bound(8, 1) < 1.1 * at_least
    assert bound(7, 2) < 1e-6 * at_least


@pytest.mark.parametrize("rule", RULES)
def test_takes_a_billion_voters_and_a_hundred_classes(rule):
    accuracies, counts = [0.3, 0.05], np.array([6 * 10**8, 4 * 10**8])
    bound = first_error_bound(steady(30, accuracies, counts, 100), formula_of(rule, 100), Learning())
    first_round = log_chernoff(accuracies, counts, np.ones(1), np.ones((2, 1)), 100)
    assert 1.0001 * first_round < bound.log < first_round / 10


@pytest.mark.parametrize("rule", RULES)
def test_takes_voters_who_are_always_right_or_always_wrong(rule):
    formula = formula_of(rule, 2)
    assert first_error_bound(steady(30, [1], [5], 2), formula, Learning()).value < 1e-6
    assert first_error_bound(steady(30, [1, 0], [6, 2], 2), formula, Learning()).value < 1e-6
    assert first_error_bound(steady(30, [1, 0], [4, 4], 2), formula, Learning()).value == 1


def test_a_long_spread_and_many_stretches_cost_little_tightness():
    accuracies, counts = np.linspace(0.3, 0.8, 2000), np.ones(2000, int)
    logs = [log_chernoff(accuracies, counts, np.ones(1), np.ones((2000, 1)))] * 40
    bound = first_error_bound(steady(1, accuracies, counts) * 40, Formula(np.ones_like), Learning())
    assert logsumexp(logs) <= bound.log < 0.9 * logsumexp(logs)


def test_gives_a_reason_where_it_does_not_apply():
    formula, usual = formula_of("sum", 3), steady(30, [0.8], [100])
    absent = [Stretch(30, [(1.0, Crowd(even([0.8], 3), [100], [0.5]))])]
    skewed = [Stretch(30, [(1.0, Crowd(even([0.8], 3), [100], prior=[0.5, 0.3, 0.2]))])]
    refusals = {
        "learns from every task": (usual, formula, Learning(feedback="none", gold=0.5)),
        "smoothing": (usual, formula_of("sum", 3, smoothing=1e-12), Learning()),
        "every voter": (absent, formula, Learning()),
        "same prior": (usual + skewed, formula, Learning()),
        "too costly": (steady(100_000, [0.8], [100]), formula, Learning()),
    }
    for words, arguments in refusals.items():
        answer = first_error_bound(*arguments)
        assert answer.value is None and words in answer.method
    assert first_error_bound(steady(100_000, [0.4], [3]), formula, Learning()).value == 1


def test_votes_count_equally_while_nobody_has_missed():
    stretches = steady(5, [1], [30], 2) + steady(1, [0.8], [30], 2)
    bound = first_error_bound(stretches, formula_of("max", 2), Learning(), locked_error=1e30)
    assert binom.cdf(14, 30, 0.8) <= bound.value < 1


@pytest.fixture
def blocks(monkeypatch):
    """Each block's tails, ranges and bounds. The slack of the whole sum would hide a fault in one of them."""
    seen, real = [], first_error._log_chernoff

    def spy(formula, tails, scale, best, *rest):
        seen.append((tails, scale, best, logs := real(formula, tails, scale, best, *rest)))
        return logs - 1000  # so that no sum is cut short at 1

    monkeypatch.setattr(first_error, "_log_chernoff", spy)
    monkeypatch.setattr(first_error, "_log_plurality", lambda *_: -10.0)
    return seen


def test_tails_hold_for_every_round_that_shares_them(blocks):
    first_error_bound(steady(64, [0.7], [100]), formula_of("iwmv", 3), Learning())
    tails = blocks[-2][0]
    for count in range(32, 64):
        losses, look = np.arange(count + 1)[:, None], (count - 32) // 3
        rates, chances = (losses + 1) / (count + 2), binom.pmf(losses[:, 0], count, 0.3) * (1 - 1e-12)
        assert (chances @ (rates > tails.rates[:-1]) <= tails.above[0, look]).all()
        assert (chances @ (rates < tails.rates[1:]) <= tails.below[0, look]).all()


@pytest.mark.parametrize(("rule", "ratio"), [("sum", None), ("max", None), ("max", 3), ("catd", 3), ("iwmv", 2)])
@pytest.mark.parametrize("revises", [False, True])
@pytest.mark.parametrize("rounds", [2, 5, 60])
@pytest.mark.parametrize("unlike", [0, 0.1])
def test_each_range_of_the_shared_numbers_has_a_bound_of_its_own(blocks, rule, ratio, revises, rounds, unlike):
    """After any one series of truths, against Chernoff's bound at sampled weights."""
    accuracies, counts, formula = np.array([0.8, 0.35]), [12, 5], formula_of(rule, 2, max_ratio=ratio)
    crowd = Crowd(even(accuracies, 2) + unlike * np.array([[0, 0], [1, -1]]), counts)
    first_error_bound([Stretch(rounds, [(1.0, crowd)])], formula, Learning(revises=revises))
    _, scale, best, logs = blocks[-1]
    rng, right, count = np.random.default_rng(rounds), accuracies.repeat(counts), rounds + revises
    losses = rng.binomial(rounds, 1 - right, (400, len(right)))
    misses = rng.random(losses.shape) > right
    rates = (losses + revises * misses + 1) / (count + 2)
    weights = weights_after(losses + revises * misses, count, formula)
    if revises:
        values = 1.0 * ((weights * (2 * misses - 1)).sum(axis=1) >= 0)
    else:
        powers = np.exp(np.multiply.outer(TILTS[1000::25], weights / abs(weights).max(axis=1, keepdims=True)))
        values = ((1 - right) * powers + right / powers).prod(axis=-1).min(axis=0).clip(max=1)
    shared = getattr(rates, rule)(axis=1) if formula.normaliser else np.ones(len(rates))
    least = rates.min(axis=1) if ratio else np.ones(len(rates))
    places = [np.searchsorted(ranges.high, each) for ranges, each in ((scale, shared), (best, least))]
    bounds = np.exp(logs[-1].max(axis=0)).reshape(len(scale.low), -1)
    for first, second in set(zip(*places, strict=True)):
        is_inside = (places[0] == first) & (places[1] == second)
        assert scale.low[first] <= shared[is_inside].min() and best.low[second] <= least[is_inside].min()
        assert binom.sf(is_inside.sum() - 1, len(rates), np.exp(scale.logs[-1, first])) > 1e-6
        assert (values * is_inside).mean() - 4 * sem(values * is_inside) <= bounds[first, second]
        ends = first_error._weights(formula, rates[is_inside].ravel(), scale, best)
        low, high = ends[..., first * len(best.low) + second]
        np.testing.assert_allclose(weights[is_inside].ravel().clip(low, high), weights[is_inside].ravel(), atol=1e-12)


def test_a_second_pass_over_one_task_bears_the_rounding_of_any_decay():
    for decay in np.arange(100) / 100:
        learning = Learning(decay=decay, revises=True)
        assert 0 < first_error_bound(steady(1, [0.8], [100]), formula_of("max", 3), learning).value < 1
