"""Figures for a paper: on the user's axes, in their style, and one column wide."""

import re
from itertools import combinations

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from analysis import figures
from tests.analysis.figures.drawn import group, lines, points, rows_of, run
from tests.builders import ROOT

COLUMN = 3.4, 2.6
ONE_SUBPLOT = {"cells": [0], "rules": ["truth-discovery"]}
OF_RESULTS = [name for name in figures.__all__ if name not in ("replay", "save_figure")]


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """A run that every figure suits."""
    ramp = {"strength": {"rounds": [1, 5, 8], "values": [0.5, 1, 0.5]}}
    voters = {"good": {"kind": "honest", "share": 0.6, "gamma": 0.6}, "$x_": {"kind": "malicious", "share": 0.4} | ramp}
    sweep = {"voter_count": [15, 20, 25], "voters.good.gamma": [0.5, 0.7]}
    return run(tmp_path_factory, rounds=10, replications=30, voters=voters, voter_count=5, sweep=sweep)


def assert_legible(figure, axes):
    """Nothing leaves the page, the legend covers no subplot, and each has room."""
    if figure.get_layout_engine():
        figure.draw_without_rendering()
    legends = figure.findobj(Legend)
    page = figure.bbox.padded(1)
    assert all(page.contains(*corner) for part in [*axes, *legends] for corner in part.get_tightbbox().corners())
    assert not any(first.overlaps(second) for first, second in combinations([ax.bbox for ax in axes], 2))
    for ax in axes:
        covered = [ax.bbox, ax.xaxis.get_tightbbox()]
        assert not any(legend.get_window_extent().padded(-1).overlaps(box) for legend in legends for box in covered)
        assert ax.bbox.width > 1.5 * figure.dpi and ax.bbox.height > 0.75 * figure.dpi


@pytest.mark.parametrize("name", OF_RESULTS)
def test_every_figure_fits_one_of_the_users_axes(everything, name):
    figure = Figure(COLUMN)
    ax = figure.subplots()
    assert getattr(figures, name)(everything, ax=ax, **ONE_SUBPLOT) is figure
    assert ax.has_data() and ax.get_xlabel() and ax.get_ylabel()
    assert_legible(figure, [ax])


def test_the_users_other_axes_stay_where_they_are(two_regimes):
    figure = Figure((7, 2.6))
    theirs, ours = figure.subplots(1, 2)
    figure.colorbar(theirs.pcolormesh([[0, 1]]))
    place = theirs.get_position().bounds
    figures.error_by_round(two_regimes, cells=[0], ax=ours)
    assert theirs.get_position().bounds == place
    assert_legible(figure, [ours])


def test_several_axes_get_a_cell_each_and_the_caption_is_kept(two_regimes):
    figure = Figure((7, 2.6), layout="constrained")
    axes = figure.subplots(1, 2)
    figures.error_by_round(two_regimes, ax=axes)
    for cell, ax in enumerate(axes):
        errors = rows_of(two_regimes.trajectory, "truth-discovery", cell)["error"]
        assert points(ax, "truth discovery")[1].tolist() == errors.tolist()
    assert re.search("δ < 0 in 3 of 3 classes.*95% intervals over 100 replications", axes[1].get_label())
    assert_legible(figure, axes)


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "has 2 panels"), ({"rules": ["none"]}, "one or more of"), ({"scale": "logit"}, "linear")],
)
def test_a_wrong_choice_names_its_cause(two_regimes, options, message):
    with pytest.raises(ValueError, match=message):
        figures.error_by_round(two_regimes, ax=Figure().subplots(), **options)


def test_a_new_figure_is_legible_one_column_wide_whether_made_or_resized_so(two_regimes):
    made, resized = figures.error_by_round(two_regimes, width=3.4), figures.error_by_round(two_regimes, cells=[0])
    resized.set_size_inches(COLUMN)
    assert (made.get_figwidth(), tuple(resized.get_size_inches())) == (3.4, COLUMN)
    assert_legible(made, made.axes)
    assert_legible(resized, resized.axes)


def test_tight_layout_out_of_habit_leaves_a_figure_legible(two_regimes):
    figure = figures.error_by_round(two_regimes)
    places = [ax.get_position().bounds for ax in figure.axes]
    figure.tight_layout()
    assert [ax.get_position().bounds for ax in figure.axes] == places
    assert_legible(figure, figure.axes)


def test_the_users_settings_are_followed_and_left_alone(two_regimes):
    style = {"font.size": 8, "font.family": "serif", "lines.linewidth": 3, "axes.prop_cycle": plt.cycler(color="kr")}
    with matplotlib.rc_context(style):
        before = dict(matplotlib.rcParams.copy()), plt.get_fignums()
        (ax,) = figures.error_by_round(two_regimes, cells=[0]).axes
        assert (dict(matplotlib.rcParams.copy()), plt.get_fignums()) == before
    (line,) = lines(ax, "truth discovery")
    assert (line.get_color(), line.get_linewidth()) == ("r", pytest.approx(2.2))
    assert (ax.xaxis.label.get_fontsize(), ax.xaxis.label.get_fontfamily()[0]) == (8, "serif")


def test_names_are_no_formulas_on_the_users_axes_but_a_later_label_is(tmp_path_factory):
    results = run(tmp_path_factory, classes=["$a_$", "b"], rounds=2, voters={"$x_$": group(3, 0.5), "y": group(2, 0.9)})
    figure = Figure()
    left, right = figure.subplots(1, 2)
    figures.weight_shares(results, ax=left)
    figures.error_by_class(results, ax=right)
    figure.draw_without_rendering()  # which fails on a formula that ends in an underscore
    assert left.set_xlabel(r"$\delta$").get_parse_math()


def test_names_stay_editable_text_in_an_svg(tmp_path_factory, tmp_path):
    results = run(tmp_path_factory, classes=["$a_$", "b"], rounds=2, rules={"$x_$": {"kind": "dawid-skene"}})
    for draw, text in ((figures.margin_matrix, ">$a_$<"), (figures.margin_by_round, "There is no δ for $x_$.")):
        figures.save_figure(draw(results, width=9), tmp_path / "names.svg")
        assert text in (tmp_path / "names.svg").read_text("utf-8")


def test_a_pdf_embeds_its_fonts_and_is_the_same_every_time(two_regimes, tmp_path):
    figure = figures.error_by_class(two_regimes, cells=[0], width=3.4)
    for name in ("first.pdf", "second.pdf"):
        figures.save_figure(figure, tmp_path / name)
    first, second = (path.read_bytes() for path in tmp_path.iterdir())
    assert first == second
    assert b"/MediaBox [ 0 0 244.8 " in first and b"/FontFile2" in first and b"/Type3" not in first


def test_the_manuals_script_draws_one_column_and_states_a_paired_difference(tmp_path, monkeypatch, capsys):
    script = re.search("```python\n(.*?)```", (ROOT / "docs/figures.md").read_text("utf-8"), re.DOTALL)[1]
    assert len(script.splitlines()) < 30
    monkeypatch.chdir(tmp_path)
    exec(script, made := {})
    plt.close(made["figure"])
    summary = made["results"].summary
    for rule in ("sum", "max", "log-odds"):
        expected = rows_of(summary, rule).sort_values("delta_min")[["delta_min", "lock_in"]]
        assert np.array_equal(points(made["ax"], rule), expected.T)
    assert_legible(made["figure"], [made["ax"]])
    assert b"/MediaBox [ 0 0 244.8 " in (tmp_path / "lock-in.pdf").read_bytes()
    value, low, high = map(float, re.findall(r"[+-][\d.]+", capsys.readouterr().out))
    errors = summary.loc[1].set_index("rule")["final_error"]
    assert low < value == pytest.approx(errors["max"] - errors["sum"], abs=5e-4) and value < high
