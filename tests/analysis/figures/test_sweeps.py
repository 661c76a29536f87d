import numpy as np
import pandas as pd
import pytest

from analysis import figures
from analysis.cells import judged_amplification, shown_cells
from analysis.figures.catalogue import exhibits
from analysis.figures.sweep import varying_axes
from tests.analysis.figures.drawn import legend, points, rows_of, run, theory, tiles, words

LIARS, GAMMAS = [7, 0, 1, 2, 3, 4, 5, 6], [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
BRIEF = {"classes": 2, "rounds": 2, "replications": 5}


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    return run(tmp_path_factory, classes=2, rounds=25, sweep={"voters.liars.count": LIARS, "voters.good.gamma": GAMMAS})


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    return run(tmp_path_factory, sweep={"voters.liars.count": [8, 1, 4], "seed": [5]})


def as_map(results, column):
    rows = rows_of(results.summary, "truth-discovery")
    return rows.pivot(index="voters.good.gamma", columns="voters.liars.count", values=column).to_numpy()


def test_curves_are_sorted_and_carry_their_intervals(line):
    (ax,), rows = figures.error_curve(line).axes, rows_of(line.summary, "truth-discovery").loc[[1, 2, 0]]
    np.testing.assert_array_equal(points(ax, "truth discovery"), [[1, 4, 8], rows["final_error"]])
    np.testing.assert_array_equal(np.array(ax.collections[1].get_segments())[..., 1], rows[["final_low", "final_high"]])
    np.testing.assert_array_equal(points(ax, "plurality, exact")[1], theory(line, "exact")[[1, 2, 0]])
    for draw, column in ((figures.lock_in_curve, "lock_in"), (figures.amplification_curve, "amplification")):
        np.testing.assert_array_equal(points(draw(line).axes[0], "truth discovery")[1], rows[column])


def test_the_shading_starts_where_delta_turns_negative(line):
    (shade,) = figures.error_curve(line).axes[0].patches
    assert shade.get_x() == pytest.approx(0.6 * 8 / 0.9, abs=0.3)
    assert shade.get_x() + shade.get_width() > 8


def test_tiles_sit_at_their_cells_values(plane):
    ax = figures.error_map(plane).axes[1]
    assert (ax.get_title("left"), ax.get_xlabel(), ax.get_ylabel()) == ("truth discovery", "liars.count", "good.gamma")
    np.testing.assert_array_equal(tiles(ax), as_map(plane, "final_error"))
    np.testing.assert_allclose(ax.collections[0].get_coordinates()[0, :, 0], np.arange(9) - 0.5)
    np.testing.assert_array_equal(tiles(figures.lock_in_map(plane).axes[0]), as_map(plane, "lock_in"))


def test_the_line_on_a_map_is_where_delta_is_0(plane):
    ax = figures.lock_in_map(plane).axes[0]
    (contour,) = (shape for shape in ax.collections if shape.get_label() == "δ = 0")
    liars, gamma = contour.get_paths()[0].vertices.T
    assert len(liars) > 5
    np.testing.assert_allclose(8 * gamma, 0.9 * liars, atol=0.05)
    sides = {text.get_text(): 8 * text.get_position()[1] - 0.9 * text.get_position()[0] for text in ax.texts}
    assert sides["δ > 0"] > 0 > sides["δ < 0"]


def test_amplification_is_not_painted_where_nobody_erred(plane):
    figure = figures.amplification_map(plane)
    painted, value = tiles(figure.axes[0]), as_map(plane, "amplification")
    low, high = as_map(plane, "amplification_low"), as_map(plane, "amplification_high")
    assert np.isnan(value).any()
    assert np.isnan(painted[np.isnan(value) & (low <= 1)]).all()
    assert set(painted[(low <= 1) & (high >= 1) & ~np.isnan(painted)]) == {1}
    clear = (low > 1) & (high < 2)
    assert clear.any()
    np.testing.assert_array_equal(painted[clear], value[clear])
    assert "too few errors to tell" in legend(figure)


def test_a_noisy_ratio_is_a_limit_or_nothing():
    ratios = [(0.5, 0.4, 0.6), (0.2, 0.01, 4), (0, 0, 0.3), (np.nan, 0, np.inf), (np.nan, 5, np.inf)]
    judged = judged_amplification(
        pd.DataFrame(ratios, columns=["amplification", "amplification_low", "amplification_high"])
    )
    np.testing.assert_array_equal(judged["value"], [0.5, np.nan, np.nan, np.nan, np.nan])
    np.testing.assert_array_equal(judged["limit"], [np.nan, np.nan, 0.3, np.nan, 5])


def test_a_large_sweep_shows_its_extremes(plane):
    difference = rows_of(plane.summary, "truth-discovery")["difference"]
    chosen = list(shown_cells(plane))
    assert (len(chosen), chosen[0], chosen[-1]) == (3, difference.idxmin(), difference.idxmax())


def test_further_axes_make_facets_and_what_is_left_out_is_said(tmp_path_factory):
    sweep = {"seed": list(range(12)), "voters.liars.count": [1, 9], "voters.good.gamma": [0.5, 0.7]}
    results = run(tmp_path_factory, **BRIEF, sweep=sweep)
    figure = figures.error_map(results)
    assert "Shows 4 of 12 settings of seed." in words(figure)
    last = figure.axes[7]
    assert last.get_title("left") == "seed = 11"
    rows = rows_of(results.summary, "truth-discovery").query("seed == 11")
    np.testing.assert_array_equal(tiles(last), rows["final_error"].to_numpy().reshape(2, 2).T)
    (border,) = (shape for shape in last.collections if shape.get_label() == "δ changes sign")
    assert set(np.array(border.get_segments())[..., 0].ravel()) == {5}


@pytest.mark.parametrize(
    ("sweep", "scale", "label"),
    [
        ({"voters.good.gamma": [0.001, 0.01, 0.1, 1]}, "log", "good.gamma (log scale)"),
        ({"voters.good.gamma": [0, 0.001, 0.01, 1]}, "ranks", "good.gamma (not to scale)"),
        ({"voters.liars.attack": ["shift", "flip", [[0, 1], [0, 1]]]}, "names", "liars.attack"),
        ({"seed": [1, 2, 3]}, "names", "seed"),
        ({"together": {"voters.liars.count": [1, 1, 2], "rounds": [3, 2, 4]}}, "linear", "rounds (with liars.count)"),
    ],
)
def test_an_axis_gets_the_scale_that_suits_its_values(tmp_path_factory, sweep, scale, label):
    results = run(tmp_path_factory, **BRIEF, sweep=sweep)
    (ax,) = figures.error_curve(results).axes
    assert (varying_axes(results)[0].scale, ax.get_xlabel(), ax.get_xscale() == "log") == (scale, label, scale == "log")
    assert (ax.lines[0].get_linestyle() == "None") == (scale == "names")


def test_the_shape_of_the_sweep_chooses_the_figures(plane, line, two_regimes):
    def kinds(results):
        return {exhibit.name.rpartition("-")[2] for exhibit in exhibits(results)} & {"map", "curve", "voters"}

    assert [kinds(results) for results in (plane, line, two_regimes)] == [{"map"}, {"curve"}, set()]


def test_delta_can_be_the_axis(line):
    (ax,), rows = figures.lock_in_curve(line, x="delta_min").axes, rows_of(line.summary, "truth-discovery")
    delta, lock_in = points(ax, "truth discovery")
    assert delta == pytest.approx([(0.6 * 8 - 0.9 * liars) / (8 + liars) for liars in (8, 4, 1)])
    assert lock_in.tolist() == rows.loc[[0, 2, 1], "lock_in"].tolist()
    (shade,) = ax.patches
    assert (shade.get_x(), shade.get_x() + shade.get_width()) == (ax.get_xlim()[0], 0)


def test_another_key_can_be_the_axis_and_cells_choose_the_slice(plane):
    (ax,) = figures.error_curve(plane, cells=[0], x="voters.liars.count").axes
    rows = rows_of(plane.summary, "plurality").query("`voters.good.gamma` == 0.2").sort_values("voters.liars.count")
    np.testing.assert_array_equal(points(ax, "plurality"), rows[["voters.liars.count", "final_error"]].T)
    with pytest.raises(ValueError, match="not among the keys"):
        figures.error_curve(plane, x="rounds")


def test_the_worst_corner_of_a_lock_in_map_is_the_darkest(plane):
    (mesh, *_) = figures.lock_in_map(plane).axes[0].collections
    lightness = mesh.to_rgba(mesh.get_array())[..., :3].sum(axis=-1)
    assert lightness[0, -1] == lightness.min() < lightness[-1, 0] == lightness.max()


def test_the_best_rule_is_painted_only_where_it_clearly_beats_plurality(plane):
    np.testing.assert_array_equal(tiles(figures.best_rule_map(plane).axes[0]), as_map(plane, "difference_high") < 0)


def test_error_is_drawn_against_the_votes_asked_for(tmp_path_factory):
    rules = {"early": {"kind": "plurality", "stop": {"lead": 1}}}
    results = run(tmp_path_factory, **BRIEF, rules=rules, sweep={"rules.early.stop.lead": [3, 1]})
    (ax,), rows = figures.error_by_cost(results).axes, rows_of(results.summary, "early").loc[[1, 0]]
    assert points(ax, "early")[0].tolist() == [1, rows["votes_per_task"].iloc[1]]
    assert points(ax, "plurality")[0].tolist() == [11, 11]
    assert "error-by-cost" in [exhibit.name for exhibit in exhibits(results)]
