from math import log

import numpy as np
import pytest

from tests.builders import rule, step

CHI_SQUARED = {2: -2 * log(0.975), 3: 0.215795282624}  # lower 2.5% points, from tables


@pytest.mark.parametrize(
    ("kind", "weights"),
    [
        ("iwmv", [3 * 4 / 5 - 1, 3 * 3 / 5 - 1, 3 * 1 / 5 - 1, 3 * 3 / 4 - 1]),
        ("log-odds", [log(2 * 4), log(2 * 3 / 2), log(2 / 4), log(2 * 3)]),
        ("catd", [CHI_SQUARED[3], CHI_SQUARED[3] / 2, CHI_SQUARED[3] / 4, CHI_SQUARED[2]]),
        ("truth-discovery", [log(1.65 / rate) for rate in (1 / 5, 2 / 5, 4 / 5, 1 / 4)]),
    ],
)
def test_weights_worked_by_hand(kind, weights):
    """The voters agree with 3, 2 and 0 of three decisions, and the last with both of its two."""
    learner = rule(kind, 4, 3, 3, iterations=1)
    assert step(learner, [[0, 1, 2], [0, 1, 0], [1, 0, 1], [0, -1, 2]], 3) == [0, 1, 2]
    assert learner.weights[:, 0] == pytest.approx(weights, rel=1e-9)


@pytest.mark.parametrize("kind", ["iwmv", "log-odds"])
def test_a_voter_who_always_dissents_is_read_backwards(kind):
    learner = rule(kind, 3, 2)
    step(learner, [0, 0, 1], 2)
    assert step(learner, [-1, -1, 0], 2) == [1]


@pytest.mark.parametrize("kind", ["iwmv", "log-odds"])
def test_voters_at_chance_count_equally(kind):
    learner = rule(kind, 3, 2)
    learner.weights = learner.weigh(learner.losses + 3, learner.counts + 6)
    assert learner.weights.tolist() == [[0]] * 3
    assert step(learner, [1, 0, 1], 2) == [1]


@pytest.mark.parametrize("kind", ["iwmv", "log-odds"])
@pytest.mark.parametrize("settings", [{"decay": 0.7}, {"smoothing": 0.1}])
def test_a_weight_of_0_but_for_rounding_is_0(kind, settings):
    """Of three classes, a voter is at chance where (agreements + s) / (losses + s) is a half."""
    learner = rule(kind, 200, 3, **settings)
    smoothing, agreements = learner.settings.smoothing, np.linspace(0.1, 50, 200)[:, None]
    losses = 2 * agreements + smoothing
    assert not learner.weigh(losses, losses + agreements).any()
    assert (learner.weigh(losses, losses + agreements + 1e-9) > 0).all()
