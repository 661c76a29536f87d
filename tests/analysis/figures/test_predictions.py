"""The theory of the rules that learn, as the figures and the report show it."""

import numpy as np
import pytest

from analysis import entries, figures
from analysis.cells import predicted
from analysis.figures.catalogue import exhibits
from analysis.report.predictions import learners_table, theory_table
from analysis.wording import number
from tests.analysis.figures.drawn import legend, lines, points, rows_of, run, texts, words

TOO_FEW, MANY = 0, 2  # cells


@pytest.fixture(scope="module")
def growing(tmp_path_factory):
    voters = {
        "good": {"kind": "honest", "share": 0.75, "gamma": 0.6},
        "liars": {"kind": "malicious", "share": 0.25, "gamma": 0.9},
    }
    changes = {"rules": {"log-odds": {}}, "voter_count": 4, "sweep": {"voter_count": [4, 60, 120]}}
    return run(tmp_path_factory, rounds=10, voters=voters, **changes)


def stored(results, quantity):
    return predicted(results, quantity, "log-odds")["value"].to_numpy()


def test_each_round_has_its_prediction_and_a_bound_that_says_something(growing):
    figure = figures.error_by_round(growing)
    ax, rows = figure.axes[MANY], rows_of(growing.trajectory, "log-odds", MANY)
    np.testing.assert_array_equal(points(ax, "log-odds, predicted"), rows[["round", "predicted"]].T)
    bounds = stored(growing, "first_error_bound")
    assert points(ax, "log-odds, bound")[1].tolist() == [bounds[MANY]] * 2
    assert bounds[MANY] < ax.get_ylim()[1]
    assert bounds[TOO_FEW] == 1 and not lines(figure.axes[TOO_FEW], "log-odds, bound")
    assert not lines(figure.axes[TOO_FEW], "log-odds, predicted")
    assert {"predicted", "rule's proved bound"} <= set(legend(figure))


def test_sweeps_have_the_prediction_where_it_holds(growing):
    errors, bounds = stored(growing, "predicted_error"), stored(growing, "first_error_bound")
    assert np.isnan(errors).tolist() == [True, False, False]
    (by_voters,), (by_key,) = figures.error_by_voters(growing).axes, figures.error_curve(growing).axes
    for ax in by_voters, by_key:
        np.testing.assert_array_equal(points(ax, "log-odds, predicted"), [[4, 60, 120], errors])
    assert points(by_voters, "log-odds, bound")[1].tolist() == bounds[bounds < 1].tolist()


def test_the_urn_function_passes_through_its_points_and_its_arrows_leave_the_tipping_point(growing):
    figure = figures.urn_function(growing)
    assert len(figure.axes) == 2, "a cell without a curve gets no subplot"
    ax, rows = figure.axes[-1], growing.urn.loc[[MANY]]
    assert np.interp(rows["wrong_share"], *points(ax, "log-odds")) == pytest.approx(rows["error"], abs=0.01)
    (tipping,), (height,) = points(ax, "log-odds: tipping point")
    low, high = points(ax, "log-odds: stable state")[0]
    assert low < tipping == height < high
    arrows = [text for text in ax.texts if hasattr(text, "xyann")]
    assert [(arrow.xy[0] > tipping, arrow.xy[0] > arrow.xyann[0]) for arrow in arrows] == [(False, False), (True, True)]
    assert points(ax, "plurality")[1].tolist() == [predicted(growing, "exact").at[MANY, "value"]] * 2
    places = {words(text): text.get_position() for text in ax.texts}
    assert np.diff(places["errors die out"]) < 0 < np.diff(places["errors feed on themselves"])
    assert f"log-odds: a wrong answer leads after {stored(growing, 'errors_to_tip')[MANY]:.0f} early error" in words(ax)


def test_only_a_run_with_an_urn_function_gets_its_figure(growing, disguised):
    assert "urn-function" in [exhibit.name for exhibit in exhibits(growing)]
    assert "urn-function" not in [exhibit.name for exhibit in exhibits(disguised)]
    with pytest.raises(ValueError, match="needs a rule with an urn function"):
        figures.urn_function(growing, cells=[TOO_FEW])


def test_the_urn_function_replaces_a_survival_curve_that_is_only_a_cliff(two_regimes, turned):
    assert "lock-in-by-round" not in [exhibit.name for exhibit in exhibits(two_regimes)]
    assert "lock-in-by-round" in [exhibit.name for exhibit in exhibits(turned)]


def test_the_table_has_the_prediction_beside_the_simulation_and_a_reason_once(growing):
    table = learners_table(growing)
    few, _, many = (dict(zip(table.headers, row, strict=True)) for row in table.rows[1::2])
    assert many["Predicted error"].text == number(stored(growing, "predicted_error")[MANY])
    assert many["Proved bound"].text == number(stored(growing, "first_error_bound")[MANY])
    assert float(many["Predicted exponent"].text) < float(many["Best exponent"].text)
    simulated = rows_of(growing.summary, "log-odds", TOO_FEW)["final_error"].item()
    assert float(few["Simulated error"].text) == pytest.approx(simulated, abs=1e-3)
    assert str(few["Predicted error"]).startswith("withheld (needs the weight to be spread over")
    assert (few["Errors to tip"].text, few["Proved bound"].text) == ("–", "vacuous")
    assert "best_exponent" not in [row[0] for row in texts(theory_table(growing))]


@pytest.mark.parametrize(
    ("quantity", "log10", "shown"),
    [
        ("predicted_error", -20.7, "2.00e-21"),
        ("predicted_error", -400.7, "≈ 1e-401"),
        ("first_error_bound", -40.7, "1e-40"),
    ],
)
def test_a_tiny_probability_is_a_power_of_ten_and_a_bound_stays_one(quantity, log10, shown):
    assert entries.probability({"quantity": quantity, "value": 10**log10, "log10": log10}) == shown
