"""Bad input, the reuse of matrices, and utilities from Python."""

import pickle
import re
import tomllib

import numpy as np
import pytest

import simulator
from simulator import InputError
from simulator.store.work import fingerprint
from simulator.voters.sensor import decisions
from tests.builders import ROOT, first_cell, tables
from tests.simulator.sensors.plain import OUTLIERS, SPACE, TRIANGLE, scenario, theory, transition

MANUAL = (ROOT / "docs/sensors.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"covariance": [[1, 2], [2, 1]]}, "covariance.*not positive definite"),
        ({"covariance": [[1, 1], [1, 1]]}, "covariance.*not positive definite"),
        ({"covariance": [1, 0]}, "not positive definite: feature 2 has the variance 0"),
        ({"covariance": [[1, 0.5], [0, 1]]}, "not symmetric: row 1, column 2"),
        ({"covariance": np.eye(3)}, "covariance.*is 3 × 3, but the rows of means have length 2"),
        ({**OUTLIERS, "outlier_covariance": -1}, "outlier_covariance = -1: is not positive definite"),
        ({"means": TRIANGLE[:2]}, "means.*is 2 × 2, but there are 3 classes"),
        ({"means": [[0, 0], [1], [2, 2]]}, "means.*row 2 is not a list of 2"),
        ({"means": [0, float("nan"), 1]}, "means.*entry 2 is nan"),
        ({"means": "means.csv"}, "means.*must be a list"),
        ({"means": [0, 1, 1e9]}, "means.*rows 1 and 2.*too close"),
        ({"shift": [1, 2, 3]}, "shift.*is a list of 3, but means is 3 × 2"),
        ({"decision": "prototype", "prototypes": np.eye(3)}, "prototypes.*is 3 × 3, but means is 3 × 2"),
        ({"decision": "linear", "coefficients": TRIANGLE, "intercepts": [0]}, "intercepts.*must have 3 entries"),
        ({"coefficients": TRIANGLE}, 'ignores it. Add decision = "linear"'),
        ({"contamination": 0.1}, "Add outlier_mean or outlier_covariance"),
        ({"outlier_mean": 3}, "Add contamination"),
        ({"decision": "robsut"}, "Did you mean 'robust'"),
        ({"decision": "utility"}, "needs a subclass"),
        ({"gamma": 0.5}, "gamma.*Remove it"),
        ({"repeats": 0}, "repeats = 0: must be 1 or more"),
        ({"repeats": 10**6, **OUTLIERS}, "repeats.*over the limit of"),
        ({"means": np.zeros((3, 1001))}, "over a sensor's limit"),
    ],
)
def test_bad_input_is_named(keys, message):
    with pytest.raises(InputError, match=f"voters.s.*{message}"):
        first_cell({**scenario(**{"means": TRIANGLE, **keys}), "classes": 3})


def test_a_matrix_is_worked_out_once_and_travels_with_its_job(monkeypatch):
    first = transition(SPACE, count=2)
    assert transition(SPACE, count=5, participation=0.5) is first
    assert transition(SPACE, repeats=2) is not first
    monkeypatch.setattr(decisions, "_known", {})
    job = pickle.dumps(first_cell(scenario(SPACE)))
    monkeypatch.delattr(decisions, "transition_of")
    assert np.array_equal(pickle.loads(job).matrices("s")[0], first.matrix)


def test_a_ballot_applies_to_what_the_sensor_decided():
    matrix = first_cell(scenario(TRIANGLE, ballot="which-one", ballot_size=1)).matrices("s")[0]
    assert matrix == pytest.approx(transition(TRIANGLE).matrix / 2 + 1 / 6)


def register(function, within=None):
    @simulator.register_voter("mine")
    class Mine(simulator.Sensor):
        utility_range = within

        def utility(self, observations):
            return function(observations)


def test_a_utility_that_counts_answers_is_the_majority():
    register(lambda x: np.column_stack([x[:, 0] < 101, x[:, 0] >= 101]), (0, 1))
    keys = {"repeats": 10, "covariance": 2}
    rows, exact = theory([100, 102], kind="mine", **keys), theory([100, 102], decision="majority", **keys)
    error = exact.value["sensor_error"]
    assert abs(rows.value["sensor_error"] - error) < 4 * (error / 20_000) ** 0.5
    assert exact.value["sensor_bound"] < rows.value["sensor_bound"] < 0.4


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x[:, 0], "gave the shape"),
        (lambda x: x[:, 5], "failed. IndexError"),
        (lambda x: np.where(x > 4, np.nan, np.zeros(2)), "gave NaN"),  # only in the tail
        (lambda x: x * [1, -1], "outside its utility_range"),
    ],
)
def test_a_faulty_utility_is_bad_input(function, message, tmp_path):
    register(function, (0, 1))
    with pytest.raises(InputError, match=f"voters.s.kind.*{message}"):
        simulator.run(scenario([0, 1], kind="mine"), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_nothing_is_reused_once_a_utility_gives_other_values():
    signs = [-1, 1]
    register(lambda x: x * signs)
    before = first_cell(scenario([-1, 1], kind="mine"))
    assert fingerprint(first_cell(before.resolved())) == fingerprint(before)
    signs.reverse()
    after = first_cell(scenario([-1, 1], kind="mine"))
    assert fingerprint(after) != fingerprint(before)
    assert before.matrices("s")[0, 0, 0] > 0.5 > after.matrices("s")[0, 0, 0]


def test_the_manuals_utility_runs_as_a_plugin_and_on_workers(cli, tmp_path):
    (table,), (code,) = (re.findall(rf"```{kind}\n(.*?)```", MANUAL, re.DOTALL) for kind in ("toml", "python"))
    (tmp_path / "clipped.py").write_text(code)
    (tmp_path / "s.toml").write_text(
        'rare_errors = "never"\n' + table.replace('"sensor"', '"clipped"').replace("decision =", "# ")
    )
    words = ("s.toml", "--plugin", "clipped.py", "--set", "rounds=2", "--set", "rules={plurality={}}", "--no-report")
    assert first_cell(tomllib.loads(table)).voters == 5
    assert [cli(*words, "--workers", n, "--out", n).status for n in (1, 2)] == [0, 0]
    assert tables(tmp_path / "1") == tables(tmp_path / "2")
    assert b"Hoeffding bound, 99.9% sure" in tables(tmp_path / "2")["theory.csv"]
