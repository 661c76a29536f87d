import numpy as np
import pytest

from analysis.figures import decay_slope, error_by_voters
from analysis.figures.sweep import voter_axis
from tests.analysis.figures.drawn import group, lines, points, run, theory, words

ALONE = {"rounds": 1, "rules": {"plurality": {}}}
SHARES = {"a": {"kind": "honest", "share": "rest"}, "b": {"kind": "malicious", "share": 0.25}}


@pytest.fixture(scope="module")
def growing(tmp_path_factory):
    sweep = {"voters.all.count": [30, 5, 15], "voters.all.gamma": [0.2, 0.4]}
    return run(tmp_path_factory, voters={"all": group(1, 0.5)}, replications=2000, sweep=sweep, **ALONE)


def test_each_facet_has_its_own_cells_by_rising_m(growing):
    ax, cells = error_by_voters(growing).axes[1], [3, 5, 1]
    assert ax.get_title("left") == "all.gamma = 0.4"
    assert (ax.get_yscale(), ax.get_ylim()[1] < 1.5) == ("log", True)
    np.testing.assert_array_equal(points(ax, "plurality"), growing.summary.loc[cells, ["voters", "error"]].T)
    drawn = {
        "exact": "plurality, exact",
        "theorem1": "Theorem 1 bound",
        "chernoff": "Chernoff bound",
        "hoeffding": "Hoeffding bound",
        "strong_majority": "strong-majority bound",
    }
    for quantity, label in drawn.items():
        np.testing.assert_array_equal(points(ax, label), [[5, 15, 30], theory(growing, quantity)[cells]])


def test_a_bound_above_1_at_every_m_is_only_mentioned(growing):
    ax = error_by_voters(growing).axes[0]
    assert "Hoeffding bound: vacuous throughout" in words(ax)
    assert not lines(ax, "Hoeffding bound")


def test_the_slopes_line_has_the_slope_of_equation_20(growing):
    voters, line = points(decay_slope(growing).axes[1], "exp(slope × M)")
    np.testing.assert_allclose(np.diff(np.log(line)) / np.diff(voters), -((0.6**0.5 - 0.2**0.5) ** 2))


def test_an_exact_error_that_underflows_is_drawn_from_its_logarithm(tmp_path_factory):
    sweep = {"voters.all.count": [3, 2000]}
    results = run(tmp_path_factory, classes=2, voters={"all": group(1, 0.9)}, sweep=sweep, **ALONE)
    exact = results.theory[results.theory["quantity"] == "exact"]
    assert exact["value"].iloc[1] == 0
    (ax,) = error_by_voters(results).axes
    voters, line = points(ax, "plurality, exact")
    on_axis = line > 1e-30
    assert on_axis.sum() > 10
    np.testing.assert_allclose(np.log10(line[on_axis]), np.interp(voters[on_axis], [3, 2000], exact["log10"]))
    assert f"e{int(np.floor(exact['log10'].iloc[1]))}" in words(ax)


@pytest.mark.parametrize(
    ("changes", "grows"),
    [
        ({"voters": SHARES, "voter_count": 4, "sweep": {"voter_count": [4, 9]}}, True),
        ({"voters": SHARES, "voter_count": 4, "sweep": {"voters.b.share": [0, 0.5]}}, False),
        ({"sweep": {"voters.good.count": [8, 16]}}, False),
        ({"sweep": {"voters.good.count": [8, 16], "voters.liars.count": [0]}}, True),
        ({"sweep": {"together": {"voters.good.count": [4, 8], "voters.liars.count": [1, 2]}}}, True),
        ({"sweep": {"together": {"voters.good.count": [4, 8], "voters.liars.count": [1, 3]}}}, False),
        (
            {"voters": {"a": group(1, 1)}, "sweep": {"together": {"voters.a.count": [4, 8], "voters.a.gamma": [0, 1]}}},
            False,
        ),
    ],
)
def test_only_a_population_that_keeps_its_make_up_is_drawn_against_m(tmp_path_factory, changes, grows):
    assert (voter_axis(run(tmp_path_factory, **changes, **ALONE)) is not None) == grows


def test_every_rules_decay_is_drawn_and_its_slope_stated(rare):
    (ax,) = decay_slope(rare).axes
    for rule in ("plurality", "log-odds"):
        voters, (few, many) = lines(ax, rule)[-1].get_data()  # plurality's first has what its replications saw
        assert voters.tolist() == [15, 33]
        assert f"{rule}: {np.log(many / few) / 18:.3f}" in words(ax)
