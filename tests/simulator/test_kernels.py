from functools import reduce

import numpy as np
import pytest

from simulator import Ballots, kernels
from simulator.votes import sum_in_order


@pytest.mark.parametrize(
    ("voters", "tasks", "replications", "classes"), [(7, 1, 1, 2), (9, 3, 70, 5), (30, 2, 65, 300), (203, 2, 259, 24)]
)
def test_tallies_match_numpy(voters, tasks, replications, classes):
    generator = np.random.default_rng(voters)
    votes = generator.integers(-1 if voters > 20 else 0, classes, size=(voters, tasks, replications), dtype=np.int16)
    weights = generator.random((voters, replications))
    ballots = Ballots(votes, np.zeros((tasks, replications)), classes)
    assert np.array_equal(ballots.tally(), [(votes == k).sum(axis=0) for k in range(classes)])
    expected = [((votes == k) * weights[:, None]).sum(axis=0) for k in range(classes)]
    assert np.allclose(ballots.tally(weights), expected, rtol=1e-12, atol=0)


def test_voters_without_any_weight_count_equally():
    votes = np.array([[[0, 0]], [[1, 1]], [[1, 1]]], np.int16)
    scores = Ballots(votes, np.zeros((1, 2)), 2).tally(np.array([[0, 0.5], [0, 0], [0, 0]]))
    assert scores[:, 0].T.tolist() == [[1, 2], [0.5, 0]]


@pytest.mark.parametrize(
    ("scores", "winners"),
    [
        ([1, 5, 2], [1] * 6),
        ([3, 1, 3], [0, 0, 0, 2, 2, 2]),
        ([2, 2, 2], [0, 0, 1, 1, 2, 2]),
        ([1, 1 + 5e-10, 0], [0, 0, 0, 1, 1, 1]),
        ([1, 1 + 2e-9, 0], [1] * 6),
        ([-np.inf, -7, -7], [1, 1, 1, 2, 2, 2]),
    ],
)
def test_the_draw_splits_a_tie_evenly(scores, winners):
    draws = np.array([[0, 0.3, 0.4, 0.6, 0.7, 1 - 2**-53]])
    ballots = Ballots(np.zeros((1, 1, 6), np.int16), draws, 3)
    assert ballots.winners(np.tile(np.array(scores, float)[:, None, None], 6)).tolist() == [winners]


@pytest.mark.parametrize("score", [np.nan, np.inf])
def test_broken_scores_decide_nothing(score):
    with pytest.raises(FloatingPointError):
        Ballots(np.zeros((1, 1, 1), np.int16), np.zeros((1, 1)), 2).winners(np.array([[[1.0]], [[score]]]))


@pytest.mark.parametrize("by_sum", [True, False])
def test_weights_match_the_platforms_logarithm(by_sum):
    losses = 10 ** np.random.default_rng(0).uniform(-9, 9, (50, 999))
    weights = np.empty_like(losses)
    kernels.learning.log_ratio_weights(losses, 1e-12, by_sum, weights)
    rates = losses + 1e-12
    assert np.allclose(weights, np.log((rates.sum(0) if by_sum else rates.max(0)) / rates), rtol=0, atol=2e-14)


@pytest.mark.parametrize(("voters", "classes"), [(70_000, 2), (64, 10), (100, 12)])
def test_unanimous_votes_overflow_no_counter(voters, classes):
    for label in (0, classes - 1):
        scores = Ballots(np.full((voters, 1, 1), label, np.int16), np.zeros((1, 1)), classes).tally()
        assert np.array_equal(scores.ravel(), voters * np.eye(classes)[label])


@pytest.mark.parametrize("shape", [(300,), (300, 1), (300, 1, 1), (300, 2), (300, 2, 1), (20_000, 3), (20, 3, 70)])
@pytest.mark.parametrize("layout", ["C", "F"])
def test_rows_are_summed_in_order_whatever_their_shape_and_layout(shape, layout):
    rows = np.asarray(np.random.default_rng(1).normal(size=shape), order=layout)
    assert np.array_equal(sum_in_order(rows), reduce(np.add, rows))
