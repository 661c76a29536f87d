"""The exponent of the best fixed weights, against closed forms and a search of all directions."""

import numpy as np
import pytest

from analysis.theory import Crowd
from analysis.theory.best_weights import best_exponent


def even(accuracies, classes=2):
    right = np.array(accuracies, float)[:, None, None]
    return np.where(np.eye(classes), right, (1 - right) / (classes - 1))


def closed_form(accuracies, counts, classes=2):
    right = np.array(accuracies)
    wrong = (1 - right) / (classes - 1)
    return np.average(-np.log(2 * np.sqrt(right * wrong) + 1 - right - wrong), weights=counts)


@pytest.mark.parametrize("classes", [2, 5, 100])
@pytest.mark.parametrize("seed", range(5))
def test_even_errors_give_the_exponent_of_log_odds(classes, seed):
    rng = np.random.default_rng(seed)
    accuracies, counts = rng.uniform(0.001, 0.999, 3), (10 ** rng.uniform(0, 8, 3)).astype(int)
    found = best_exponent([(1.0, Crowd(even(accuracies, classes), counts))])
    assert found.value == pytest.approx(closed_form(accuracies, counts, classes), rel=1e-6)


def exponents(parts, angles):
    """Of two rows, whose weights are the cosine and the sine of each angle."""
    weights, least = np.array([np.cos(angles), np.sin(angles)]).T, np.inf
    for _, crowd in parts:
        truth, rival = np.nonzero((crowd.prior > 0)[:, None] * (1 - np.eye(crowd.classes)))
        wrong, right = (crowd.matrices[:, truth, each].T[:, None] for each in (rival, truth))
        tilts, shares = np.zeros((len(truth), len(angles), 1)), crowd.counts / crowd.voters
        for step in 32 / 2 ** np.arange(28):
            up, down = wrong * np.exp((tilts + step) * weights), right * np.exp(-(tilts + step) * weights)
            factors = up + down + 1 - wrong - right
            tilts += step * (((up - down) / factors * weights) @ shares < 0)[..., None]
        least = np.minimum(least, (-np.log(factors) @ shares).min(axis=0))
    return least


@pytest.mark.parametrize("seed", range(20))
def test_agrees_with_a_search_of_all_directions(seed):
    rng = np.random.default_rng(seed)
    classes, counts = int(rng.integers(2, 5)), rng.integers(1, 50, 2)
    prior = np.r_[seed % 3 > 0, np.ones(classes - 1)]
    skill = rng.uniform(0, 0.6, (2, 1, 1))
    matrices = skill * np.eye(classes) + (1 - skill) * rng.dirichlet(np.ones(classes), (2, 2, classes))
    parts = [(0.5, Crowd(each, counts, prior=prior / prior.sum())) for each in matrices]
    best = 0.0
    for width in np.pi / 30.0 ** np.arange(5):
        angles = best + np.linspace(-width, width, 121)
        values = exponents(parts, angles)
        best = angles[values.argmax()]
    assert best_exponent(parts).value == pytest.approx(max(values.max(), 0), rel=1e-5, abs=1e-12)


def test_is_zero_without_a_lead_and_infinite_with_a_sure_one():
    assert best_exponent([(1.0, Crowd(even([0.5]), [9]))]).value == 0
    assert best_exponent([(0.5, Crowd(even([right]), [9])) for right in (0.9, 0.2)]).value == 0
    for sure in (0, 1):
        assert best_exponent([(1.0, Crowd(even([sure, 0.7]), [1, 9]))]).value == np.inf
    assert best_exponent([(1.0, Crowd(even([0], 3), [9]))]).value == pytest.approx(np.log(2), rel=1e-6)


def test_a_long_spread_falls_just_short_and_says_so():
    accuracies, counts = np.linspace(0.3, 0.9, 10_000), np.ones(10_000, int)
    found, exact = best_exponent([(1.0, Crowd(even(accuracies), counts))]), closed_form(accuracies, counts)
    assert 0.995 * exact < found.value <= exact and "steps" in found.method


def test_gives_a_reason_where_it_does_not_apply():
    unstructured = np.random.default_rng(0).dirichlet(np.ones(100), (2, 100))
    assert "too costly" in best_exponent([(1.0, Crowd(unstructured, [5, 5]))]).method
    assert best_exponent([(1.0, Crowd(even([0.8]), [5], [0.5]))]).value is None
