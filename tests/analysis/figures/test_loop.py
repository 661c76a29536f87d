"""Stable states, δ under the weights, phases of attack, and voters for whom the theory is withheld."""

import numpy as np
import pytest

from analysis import figures
from analysis.figures.catalogue import exhibits
from analysis.figures.style import FIXED_COLOURS, RULE_COLOURS, pens_by_kind
from simulator import RULE_KINDS, Rule
from tests.analysis.figures.drawn import group, legend, lines, points, rows_of, run, sleepers, words


def in_data(line):
    """Where its points are drawn, as a reader takes them from the axes."""
    return line.axes.transData.inverted().transform(line.get_transform().transform(line.get_xydata())).T


def test_no_stable_state_is_offered_as_a_rules_error(turned):
    assert "stable state" not in words(figures.error_by_round(turned))
    spread = figures.error_spread(turned)
    assert len(points(spread.axes[0], "log-odds: stable state")[0]) > 1, "all are drawn alike"
    assert "not a rule's mean error" in words(spread)


def test_a_stable_state_stands_above_the_spread(two_regimes):
    (ax,) = figures.error_spread(two_regimes, cells=[0]).axes
    (error,) = rows_of(two_regimes.theory, "truth-discovery", 0).query("quantity == 'stable_state'")["value"]
    (x,), (height,) = in_data(*lines(ax, "truth discovery: stable state"))
    assert x == pytest.approx(error, abs=1e-12)
    assert ax.dataLim.ymax < height < ax.get_ylim()[1]


def test_the_exact_line_follows_the_phases_and_the_limit_keeps_to_the_last_fifth(turned):
    (ax,) = figures.error_by_round(turned).axes
    rounds, exact = points(ax, "plurality, exact")
    by_phase = turned.theory.query("quantity == 'exact'").set_index("phase")["value"]
    assert exact.tolist() == np.where(rounds < 30, by_phase["at rest"], by_phase["attack by liars"]).tolist()
    assert points(ax, "limit as M → ∞")[0][0] == 48.5


def test_a_mean_over_phases_is_stated_and_not_drawn(tmp_path_factory):
    results = run(tmp_path_factory, voters=sleepers(start=1, on_rounds=2, off_rounds=3), rules={"plurality": {}})
    (ax,) = figures.error_by_round(results).axes
    exact = points(ax, "plurality, exact")[1]
    assert (exact == exact.max()).tolist() == [True, True, False, False, False] * 10
    assert not lines(ax, "Theorem 4 bound")
    assert "Theorem 4 bound, last fifth:" in words(ax)


def test_margins_start_at_that_of_equal_weights_and_are_the_tables(turned):
    figure = figures.margin_by_round(turned)
    (ax,) = figure.axes
    assert points(ax, "plurality")[1] == pytest.approx([(8 * 0.7 + 5) / 13] * 29 + [(8 * 0.7 - 5) / 13] * 31)
    margins = points(ax, "log-odds")[1]
    assert margins.tolist() == rows_of(turned.trajectory, "log-odds")["delta"].tolist()
    assert ax.get_ylim()[0] < margins[-1] < 0
    assert legend(figure) == ["plurality", "log-odds", "δ < 0: a rival leads"]
    assert "There is no δ for dawid-skene." in words(figure)


def test_a_quorum_has_no_weights_to_show_and_does_not_lock_in(turned):
    assert [ax.get_title("left") for ax in figures.weight_shares(turned).axes] == ["log-odds", "dawid-skene"]
    said = words(figures.error_spread(turned))
    assert "log-odds: 100% locked in" in said
    assert "strong:" not in said
    assert "An undecided task counts as an error." in said


def test_an_unknown_margin_is_not_taken_for_a_negative_one(disguised):
    said = words(figures.error_map(disguised).axes[0])
    assert "δ is unknown in 4 cells δ > 0 elsewhere" in said
    assert "δ is unknown in 2 cells" in words(figures.error_curve(disguised))
    assert len(figures.margin_matrix(disguised).axes) == 2, "the known cells"
    with pytest.raises(ValueError, match="needs δ"):
        figures.margin_by_round(disguised, cells=[5])


def test_withheld_theory_gives_its_reason_and_loses_its_figures(tmp_path_factory):
    results = run(tmp_path_factory, rounds=10, voters={"good": group(8, 0.6), "spies": group(2, 0.9, "disguised")})
    names = [exhibit.name for exhibit in exhibits(results)]
    assert names == ["error-by-round", "weight-shares", "error-spread", "error-by-class"]
    said = words(figures.error_by_round(results))
    assert "δ is unknown" in said
    assert "No exact error or bounds: needs independent voters" in said


def test_each_built_in_kind_has_a_colour_and_an_explanation():
    in_rounds = {name for name, kind in RULE_KINDS.kinds.items() if kind.decide is not Rule.decide}
    assert in_rounds <= FIXED_COLOURS.keys() and all(RULE_KINDS.kinds[name].plain_words for name in in_rounds)
    assert len({*FIXED_COLOURS.values(), *RULE_COLOURS}) == len(FIXED_COLOURS) + len(RULE_COLOURS)
    pens = pens_by_kind({"capped": "catd", "catd": "catd", "mine": "iwmv", "more": "iwmv", "plugged": "own"})
    first, second, third = RULE_COLOURS[:3]
    assert [pen.colour for pen in pens.values()] == [first, FIXED_COLOURS["catd"], FIXED_COLOURS["iwmv"], second, third]
