"""`size` with hard tasks and absent voters, against binomial sums."""

import numpy as np
import pytest
from scipy.stats import binom

import simulator
from tests.builders import scenario

MOST = 300


def majority_error(voters, accuracy, participation=1.0):
    cast = np.arange(voters + 1)
    wrong = binom.cdf((cast - 1) // 2, cast, accuracy) + binom.pmf(cast / 2, cast, accuracy) / 2
    return binom.pmf(cast, voters, participation) @ np.where(cast == 0, 1, wrong)


def first_lasting(error_at, target):
    return 1 + max(voters for voters in range(1, MOST) if error_at(voters) > target)


def needs(source, target):
    return simulator.size(source, target).set_index(["scope", "quantity"])["voters"]


@pytest.mark.parametrize(("accuracy", "participation"), [(0.8, 0.3), (0.999, 0.1)])
def test_a_pool_is_counted_in_voters_and_an_empty_vote_is_an_error(accuracy, participation):
    voters = {"honest": {"count": 5, "accuracy": accuracy, "participation": participation}}
    found = needs(scenario(classes=2, voters=voters), 0.01)["overall"]
    assert found["exact"] == first_lasting(lambda size: majority_error(size, accuracy, participation), 0.01)
    assert found["exact"] <= found["chernoff"] <= found["hoeffding"] and found.isna()["theorem1"]


def test_hard_tasks_are_averaged_within_a_class_before_the_worst_is_taken():
    easy, hard = [[0.7, 0.3], [0.1, 0.9]], [[0.9, 0.1], [0.35, 0.65]]
    voters = {"honest": {"count": 5, "matrix": easy, "hard_matrix": hard}}
    found = needs(scenario(classes=2, hard_tasks=0.25, voters=voters), 0.005)

    def by_class(size):
        return [0.75 * majority_error(size, easy[k][k]) + 0.25 * majority_error(size, hard[k][k]) for k in (0, 1)]

    assert found["overall", "exact"] == first_lasting(lambda size: np.mean(by_class(size)), 0.005)
    assert found["worst class", "exact"] == first_lasting(lambda size: max(by_class(size)), 0.005)


def test_a_bound_with_hard_tasks_is_sized_as_check_gives_it():
    group = {"accuracy": 0.9, "hard_accuracy": 0.7}
    count = needs(scenario(classes=2, hard_tasks=0.1, voters={"honest": group | {"count": 5}}), 0.01)
    sweep = {"voters.honest.count": [int(count["overall", "theorem6"]) + step for step in (-1, 0)]}
    rows = simulator.check(scenario(classes=2, hard_tasks=0.1, voters={"honest": group}, sweep=sweep))
    before, at = rows.query("quantity == 'theorem6'")["value"]
    assert before > 0.01 >= at


def test_a_floor_is_put_down_to_the_hard_tasks(cli, tmp_path):
    group = "count = 5\naccuracy = 0.8\nhard_matrix = [[0.4, 0.6], [0.2, 0.8]]"
    (tmp_path / "a.toml").write_text(f'classes = ["cat", "dog"]\nhard_tasks = 0.2\n[voters.honest]\n{group}')
    printed = cli("size", "a.toml", "--error", "0.05").out
    assert "floor of 0.100" in printed and "Class cat has δ = -0.200 against its rival dog on hard tasks" in printed
    assert "also votes a task" in printed

    def error_at(size):
        return 0.9 * majority_error(size, 0.8) + 0.1 * majority_error(size, 0.4)

    assert ["10", "10", f"{error_at(10):#.3g}"] in [line.split() for line in printed.splitlines()]
    assert needs(tmp_path / "a.toml", 0.101)["overall", "exact"] == first_lasting(error_at, 0.101)


@pytest.mark.parametrize(("key", "cause"), [({"collude": True}, "independent"), ({"participation": 0}, "is 0")])
def test_what_cannot_be_sized(key, cause):
    with pytest.raises(simulator.InputError, match=cause):
        simulator.size(scenario(voters={"honest": {"count": 3}, "noisy": {"count": 2, **key}}), 0.01)
