import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import simulator
from analysis import figures
from tests.analysis.figures.drawn import ODD_NAMES, legend, points, words


def tables(outcomes, weights, groups):
    """Of one rule. `outcomes` is (rounds, tasks): 1 right, 0 wrong, -1 undecided. `weights` is (rounds, voters)."""
    outcomes, weights = np.array(outcomes), np.array(weights, float)
    rounds, tasks = np.indices(outcomes.shape).reshape(2, -1) + 1
    decided = np.where(outcomes.ravel() < 0, None, "a")
    decisions = pd.DataFrame({"rule": "r", "round": rounds, "task": tasks, "decision": decided})
    voters = pd.DataFrame({"group": pd.Categorical(groups, pd.unique(np.array(groups))), "voter": range(len(groups))})
    votes = decisions[["rule", "round", "task"]].merge(voters, how="cross")
    votes["weight"] = weights[votes["round"] - 1, votes["voter"]]
    return decisions.assign(correct=outcomes.ravel() > 0), votes


def bars(ax):
    return {patch.get_label(): patch.get_data() for patch in ax.child_axes[0].patches}


def test_a_hand_worked_replication():
    outcomes, weights = [[1, 1], [0, -1], [0, 0]], [[0, 0, 0], [1, 2, 3], [-3, -1, 2]]
    (ax,) = figures.replay(*tables(outcomes, weights, ["good", "good", "bad"]), 7).axes
    assert points(ax, "good")[1].tolist() == [1, 0.75, -1]
    assert points(ax, "bad")[1].tolist() == [1, 1.5, 1]
    assert bars(ax)["wrong"].values.tolist() == [0, 0.5, 1]
    assert bars(ax)["undecided"].values.tolist() == [0, 1, 1]
    assert "4 errors in 6 tasks" in words(ax)
    assert "Replication 7." in words(ax.figure.figure)


@pytest.mark.parametrize("rounds", [1, 999, 10_000])
def test_pooled_bars_lose_no_error(rounds):
    outcomes = np.arange(rounds)[:, None] % 3 > 0
    (ax,) = figures.replay(*tables(outcomes.astype(int), np.tile([1, 3], (rounds, 1)), ["a", "b"]), 0).axes
    shares, edges, _ = bars(ax)["wrong"]
    assert shares @ np.diff(edges) == pytest.approx((~outcomes).sum())
    assert len(shares) <= 100
    drawn = len(points(ax, "a")[0])
    assert drawn == rounds if rounds <= 1000 else drawn <= 500
    assert ("pools the rounds" in words(ax.figure.figure)) == (rounds > 1)


def test_many_voters_are_a_band_that_shows_a_dictator():
    weights = np.ones((2, 1000))
    weights[1, 0] = 1001
    (ax,) = figures.replay(*tables([[1], [0]], weights, ["crowd"] * 1000), 0).axes
    assert len(ax.lines) == 1
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == 500.5 < ax.get_ylim()[1]


def test_of_many_groups_those_that_move_most_are_named():
    weights = [[1] * 9, [4, 4, 0, 0, 0, 9, 9, 9, 1]]
    figure = figures.replay(*tables([[1], [1]], weights, ODD_NAMES), 0)
    assert legend(figure)[:8] == [*ODD_NAMES[2:], "groups that move less"]


def test_a_real_replay_has_a_subplot_for_each_rule(turned):
    played = simulator.replay(turned.folder, 0, figure=False)
    axes = figures.replay(played.decisions, played.votes, 0).axes
    assert [ax.get_title("left") for ax in axes] == turned.summary["rule"].tolist()
    assert "all voters count equally" in words(axes[0])
    wrong = ~played.decisions.query("rule == 'log-odds'")["correct"]
    assert bars(axes[1])["wrong"].values.tolist() == wrong.tolist()
    assert points(axes[1], "liars")[1][-1] > 1 > points(axes[1], "good")[1][-1]


def test_a_replay_draws_onto_the_users_axes():
    ax = Figure((3.4, 2.6)).subplots()
    assert figures.replay(*tables([[1], [0]], [[1, 1], [1, 3]], ["a", "b"]), 0, ax=ax) is ax.figure
    assert points(ax, "b")[1].tolist() == [1, 1.5]
