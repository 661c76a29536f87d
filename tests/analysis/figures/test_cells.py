"""The figures of weights, spread, classes and matrices."""

import numpy as np
import pytest

from analysis import figures
from analysis.figures.spread import lattice_edges
from tests.analysis.figures.drawn import group, legend, level, lines, points, rows_of, run, tiles, words

LOPSIDED = np.array([[0.3, 0.6, 0.1], [0.0, 0.8, 0.2], [0.25, 0.05, 0.7]])


@pytest.fixture(scope="module")
def lopsided(tmp_path_factory):
    voters = {"all": {"kind": "honest", "count": 5, "matrix": LOPSIDED}}
    return run(tmp_path_factory, classes=["z", "a", "m"], prior=[0.5, 0.5, 0], voters=voters)


def test_weights_are_drawn_against_the_head_count(two_regimes):
    ax = figures.weight_shares(two_regimes).axes[1]
    rows = rows_of(two_regimes.weights, "truth-discovery", 1)
    np.testing.assert_array_equal(points(ax, "liars")[1], rows.loc[rows["group"] == "liars", "share"])
    assert [line.get_ydata()[0] for line in lines(ax, "share of the voters")] == pytest.approx([8 / 22, 14 / 22])


def test_of_dozens_of_groups_the_one_that_moves_is_named_and_an_empty_one_is_not(tmp_path_factory):
    voters = {f"g{i}": group(1, 0.7) for i in range(24)} | {"nobody": group(0, 0.5), "liars": group(4, 1, "malicious")}
    figure = figures.weight_shares(run(tmp_path_factory, rounds=10, voters=voters))
    assert "liars" in legend(figure)
    assert "nobody" not in legend(figure)
    assert sum(len(line.get_xdata()) == 10 for line in figure.axes[0].lines) == 25


@pytest.mark.parametrize("tasks", [1, 7, 60, 64, 100, 469, 20_000])
def test_bins_hold_equally_many_possible_errors(tasks):
    held, _ = np.histogram(np.arange(tasks + 1) / tasks, lattice_edges(tasks, 1))
    assert held.sum() == tasks + 1
    assert len(set(held[:-1])) == 1
    assert 0 < held[-1] <= held[0]


def test_the_histogram_counts_replications(two_regimes):
    ax = figures.error_spread(two_regimes).axes[1]
    (outline,) = (shape.get_paths()[0] for shape in ax.collections if shape.get_label() == "plurality")
    for row in rows_of(two_regimes.spread, "plurality", 1).itertuples():
        assert outline.contains_point((row.final_error, row.count - 0.1))
        assert not outline.contains_point((row.final_error, row.count + 0.1))


def test_margins_have_the_truth_in_rows_and_zero_in_the_middle(lopsided):
    ax = figures.margin_matrix(lopsided).axes[0]
    expected = np.where(np.eye(3), np.nan, np.diag(LOPSIDED)[:, None] - LOPSIDED)
    np.testing.assert_allclose(tiles(ax), expected)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["z", "a", "m"]
    assert (ax.get_ylabel(), ax.yaxis_inverted()) == ("True class", True)
    assert ax.collections[0].norm(0) == 0.5


def test_the_transition_matrix_is_recovered_from_the_margins(lopsided):
    np.testing.assert_allclose(tiles(figures.transition_matrix(lopsided).axes[0]), LOPSIDED, atol=1e-12)


def test_the_one_negative_margin_among_many_classes_is_shown(tmp_path_factory):
    matrix = np.eye(60)
    matrix[57, [57, 41]] = 0.4, 0.6
    results = run(
        tmp_path_factory, classes=60, rounds=5, voters={"all": {"kind": "honest", "count": 3, "matrix": matrix}}
    )
    ax = figures.margin_matrix(results).axes[0]
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert [(names[i], names[j]) for i, j in np.argwhere(tiles(ax) < 0)] == [("57", "41")]
    assert "Only 24 classes" in words(ax)


def test_error_by_class_shades_the_negative_class_and_skips_one_that_never_comes(lopsided):
    (ax,) = figures.error_by_class(lopsided).axes
    errors = points(ax, "plurality")[1]
    np.testing.assert_array_equal(errors, rows_of(lopsided.classes, "plurality")["final_error"])
    assert np.isnan(errors[2])
    assert "1 class did not come up" in words(ax)
    assert [(patch.get_x(), patch.get_width()) for patch in ax.patches] == [(-0.5, 1)]
    assert level(ax, "plurality, exact") == pytest.approx(errors[0], abs=0.06)


def test_a_rule_of_stakes_is_drawn_by_stake(tmp_path_factory):
    voters = {"rich": group(1, 0.9) | {"stake": 6}, "poor": group(2, 0.5)}
    (ax,) = figures.weight_shares(run(tmp_path_factory, rounds=2, voters=voters, rules={"stake": {}})).axes
    assert (ax.get_ylabel(), points(ax, "rich")[1].tolist()) == ("Share of the stake", pytest.approx([0.75, 0.75]))
