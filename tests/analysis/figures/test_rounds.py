import re

import numpy as np
import pytest

from analysis.figures import error_by_round, hysteresis, lock_in_by_round
from analysis.figures.rounds import legs
from tests.analysis.figures.drawn import group, legend, level, lines, points, rows_of, run, theory, words

NO_ERROR = "none seen: upper limit"


@pytest.fixture(scope="module")
def figure(two_regimes):
    return error_by_round(two_regimes)


@pytest.mark.parametrize("cell", [0, 1])
def test_lines_and_bands_are_the_tables_values(two_regimes, figure, cell):
    ax, rows = figure.axes[cell], rows_of(two_regimes.trajectory, "truth-discovery", cell)
    np.testing.assert_array_equal(points(ax, "truth discovery"), rows[["round", "error"]].T)
    band = {tuple(vertex) for vertex in ax.collections[1].get_paths()[0].vertices}
    assert band == {(row.round, end) for row in rows.itertuples() for end in (row.error_low, row.error_high)}


def test_each_subplot_has_its_own_cells_theory(two_regimes, figure):
    assert [level(ax, "plurality, exact") for ax in figure.axes] == list(theory(two_regimes, "exact"))
    assert [level(ax, "limit as M → ∞") for ax in figure.axes] == [0, 1]
    assert not lines(figure.axes[0], "lower bound")
    assert level(figure.axes[1], "lower bound") == theory(two_regimes, "lower_bound")[1] > 0


def test_a_vacuous_bound_is_said_and_not_drawn(two_regimes, figure):
    bound, ax = theory(two_regimes, "theorem4")[0], figure.axes[0]
    assert bound > 1
    assert f"Theorem 4 bound: {bound:.2f}, vacuous" in words(ax)
    assert not lines(ax, "Theorem 4 bound")
    assert ax.get_ylim()[1] < 1.05


def test_no_error_in_1000_trials_is_an_upper_limit(tmp_path_factory):
    results = run(
        tmp_path_factory, rounds=1, replications=1000, voters={"all": group(201, 0.9)}, rules={"plurality": {}}
    )
    (ax,) = error_by_round(results).axes
    assert ax.get_yscale() == "log"
    assert points(ax, NO_ERROR)[1] == pytest.approx([0.0037], rel=0.01)
    assert np.isnan(points(ax, "plurality")[1]).all()
    assert ax.get_ylim()[0] > 1e-7, "the exact error, far smaller, must not stretch the axis"
    assert "too small to draw" in words(ax)


def test_identical_voters_get_theorem_1(tmp_path_factory):
    results = run(tmp_path_factory, rounds=5, voters={"all": group(15, 0.5)})
    assert level(error_by_round(results).axes[0], "Theorem 1 bound") == theory(results, "theorem1")[0]


def test_a_thinned_record_is_drawn_at_its_true_rounds(tmp_path_factory):
    (ax,) = error_by_round(run(tmp_path_factory, rounds=45, record_every=20)).axes
    assert points(ax, "plurality")[0].tolist() == [1, 20, 40, 45]


def test_a_long_run_is_sampled_and_not_averaged(tmp_path_factory):
    results = run(tmp_path_factory, rounds=3000, replications=5, rules={"plurality": {}})
    figure = error_by_round(results)
    rounds, errors = points(figure.axes[0], "plurality")
    assert (rounds[0], rounds[-1]) == (1, 3000)
    assert len(rounds) <= 500
    np.testing.assert_array_equal(errors, results.trajectory.set_index("round").loc[rounds, "error"])
    assert "At most 500 of the recorded rounds" in words(figure)


def test_many_rules_are_dealt_out_beside_plurality(tmp_path_factory):
    rules = {f"r{i}": {"kind": "truth-discovery", "decay": 1 - i / 10} for i in range(7)}
    figure = error_by_round(run(tmp_path_factory, rounds=5, rules=rules))
    assert [sum(len(lines(ax, rule)) for rule in rules) for ax in figure.axes] == [4, 3]
    assert all(lines(ax, "plurality") for ax in figure.axes)
    assert set(rules) <= set(legend(figure))


def test_cells_can_be_chosen(two_regimes):
    figure = error_by_round(two_regimes, cells=[1])
    assert [ax.get_title("left") for ax in figure.axes] == ["liars.count = 14 · δ < 0 in 3 of 3 classes"]
    assert "Shows 1 of 2 cells" in words(figure)
    with pytest.raises(ValueError, match="from 0 to 1"):
        error_by_round(two_regimes, cells=[2])


def test_rare_errors_lie_on_a_log_axis_under_the_bounds(rare):
    figure = error_by_round(rare, cells=[0])
    (ax,), errors = figure.axes, points(figure.axes[0], "log-odds")[1]
    assert errors.tolist() == rows_of(rare.trajectory, "log-odds", 0)["error"].tolist()
    assert ax.get_yscale() == "log" and ax.get_ylim()[0] < errors.min() < 1e-12
    levels = [level(ax, name) for name in ("plurality, exact", "Chernoff bound", "Theorem 1 bound")]
    assert levels == sorted(levels) and levels[-1] < ax.get_ylim()[1]
    assert "By rare-event sampling: log-odds." in words(figure)


def test_the_survival_curve_starts_at_1_and_falls_at_the_turn(turned):
    (ax,) = lock_in_by_round(turned).axes
    rounds, free = points(ax, "log-odds")
    assert free[1:].tolist() == (1 - rows_of(turned.trajectory, "log-odds")["locked_in"]).tolist()
    assert (free[0], free[rounds == 20], free[-1]) == (1, 1, 0)
    assert not lines(ax, "plurality") and not lines(ax, "strong")


def test_hysteresis_draws_the_way_up_solid_and_the_way_back_dashed(tmp_path_factory):
    liars = group(6, 1, "malicious") | {"strength": {"rounds": [1, 5, 9], "values": [0, 1, 0]}}
    results = run(tmp_path_factory, rounds=9, voters={"good": group(8, 0.6), "liars": liars})
    up, back = lines(hysteresis(results).axes[0], "truth discovery")
    errors = rows_of(results.trajectory, "truth-discovery")["error"].tolist()
    assert up.get_xdata().tolist() == back.get_xdata().tolist()[::-1] == [0, 0.25, 0.5, 0.75, 1]
    assert (up.get_ydata().tolist(), back.get_ydata().tolist()) == (errors[:5], errors[4:])
    assert (up.is_dashed(), back.is_dashed()) == (False, True)


@pytest.mark.parametrize(
    ("strength", "expected"),
    [([1, 1], [(1, [1, 1])]), ([2, 2, 1, 1, 3, 3, 0], [(-1, [2, 2, 1, 1]), (1, [1, 3, 3]), (-1, [3, 0])])],
)
def test_a_pause_belongs_to_the_leg_before_it(strength, expected):
    assert [(way, strength[leg]) for way, leg in legs(np.array(strength))] == expected


def test_a_loose_bound_does_not_squeeze_the_curves_of_a_folder(tmp_path_factory):
    results = run(tmp_path_factory, rounds=5, replications=400, voters={"all": group(9, 0.4)})
    (ax,) = error_by_round(str(results.folder)).axes
    assert ax.get_yscale() == "linear" and ax.get_ylim()[1] < 0.5 < theory(results, "chernoff")[0] < 1
    assert re.search(r"Chernoff bound: [\d.]+, above the axis", words(ax))
