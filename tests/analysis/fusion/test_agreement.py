"""Krippendorff's alpha, against his own example and against its definition."""

from itertools import permutations

import numpy as np
import pytest

from analysis.columns import SCALES
from analysis.fusion.agreement import krippendorff_alpha

# From Krippendorff, "Computing Krippendorff's Alpha-Reliability": four observers, twelve units, and 0 for no value.
PUBLISHED = np.array(
    [
        [1, 2, 3, 3, 2, 1, 4, 1, 2, 0, 0, 0],
        [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, 0, 3],
        [0, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, 0],
        [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, 0],
    ]
)


def alpha(grid, scale):
    """From (voters, tasks), with 0 for no vote."""
    task, voter = np.nonzero(np.transpose(grid))
    values, label = np.unique(np.asarray(grid)[voter, task], return_inverse=True)
    return krippendorff_alpha(task, label, values * 1.0, scale)


def graded(rng, tasks, voters=3, noise=0.7, shares=(0.2,) * 5):
    truths = rng.choice(len(shares), tasks, p=shares)
    return 1 + np.clip(np.round(truths + rng.normal(0, noise, (voters, tasks))), 0, len(shares) - 1)


@pytest.mark.parametrize(("scale", "published"), [("nominal", 0.743), ("ordinal", 0.815), ("interval", 0.849)])
def test_the_published_example(scale, published):
    assert alpha(PUBLISHED, scale).value == pytest.approx(published, abs=5e-4)


def test_numbers_far_from_zero_against_every_pair():
    rng = np.random.default_rng(0)
    grid = (1e9 + rng.normal(0, 1, 30) + rng.normal(0, 1, (4, 30))) * (rng.random((4, 30)) < 0.7)
    units = [own[own > 0] for own in grid.T if np.count_nonzero(own) > 1]
    observed = sum((a - b) ** 2 / (len(own) - 1) for own in units for a, b in permutations(own, 2))
    pooled = np.concatenate(units)
    expected = sum((a - b) ** 2 for a, b in permutations(pooled, 2)) / (len(pooled) - 1)
    assert alpha(grid, "interval").value == pytest.approx(1 - observed / expected, rel=1e-9)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("voters", [{}, {"noise": 0.25}, {"noise": 0.4, "shares": (0.9, 0.1)}, {"noise": 3}])
def test_the_interval_covers_the_alpha_of_endless_tasks(scale, voters):
    rng, draws = np.random.default_rng(1), 300
    true = alpha(graded(rng, 100_000, **voters), scale).value
    _, low, high = np.array([alpha(graded(rng, 40, **voters), scale) for _ in range(draws)]).T
    assert np.mean(~((true < low) | (true > high))) > 0.95 - 3 * np.sqrt(0.95 * 0.05 / draws)
    assert np.nanmean(high - low) < 0.7


@pytest.mark.parametrize("scale", SCALES)
def test_where_there_is_little_to_go_by(scale):
    value, low, high = alpha([[1, 2, 3] * 10] * 2, scale)
    assert value == high == 1 and 0.8 < low < 0.95
    assert np.isnan(alpha([[2, 2, 2]] * 2, scale)).all()  # no two votes differ
    assert np.isnan(alpha([[1, 2, 3]], scale)).all()  # no task has two
    assert np.isnan(alpha([[1, 2], [1, 3]], scale)[1:]).all()
