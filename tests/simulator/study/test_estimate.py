"""Results without a folder."""

import tempfile

import pandas as pd
import pytest

import simulator
from simulator.study import estimating
from tests.builders import MIXED, scenario

RARE = {"honest": {"count": 15, "gamma": 0.6}}
STAKED = {name: {**group, "stake": 1 + place} for place, (name, group) in enumerate(MIXED.items())}


@pytest.mark.parametrize(
    "changes",
    [
        {"voters": RARE},
        {"voters": STAKED, "rules": {"stake": {}, "early": {"kind": "plurality", "stop": {"lead": 2}}}},
        {"voters": {**MIXED, "disguised": {"count": 2}}, "replications": 1},
        {"sweep": {"voters.malicious.attack": ["flip", "shift"], "prior": [[0.2, 0.3, 0.5], [1, 0, 0]]}},
    ],
    ids=["rare errors", "fixed rules", "no theory", "a sweep of text and lists"],
)
def test_it_is_the_summary_of_a_run(run, changes):
    estimated = simulator.estimate(scenario(**changes))
    pd.testing.assert_frame_equal(estimated, run(scenario(**changes)).summary, rtol=1e-13, atol=0)


def test_a_sweep_that_is_held_a_few_cells_at_a_time_is_the_same(monkeypatch):
    swept = {"sweep.voters.noisy.count": [1, 2, 3, 4, 5]}
    at_once = simulator.estimate(scenario(), overrides=swept)
    monkeypatch.setattr(estimating, "MOST_CELLS_IN_MEMORY", 2)
    pd.testing.assert_frame_equal(simulator.estimate(scenario(), overrides=swept), at_once)
    assert at_once.index.tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


def test_no_call_that_needs_only_numbers_touches_the_disk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert "rare-event sampling" in simulator.estimate(scenario(voters=RARE))["method"].tolist()
    assert simulator.breakdown(scenario(), "malicious")["share"].notna().all()
    assert len(simulator.size(scenario(voters=RARE), 0.2, rule="truth-discovery").query("quantity == 'estimate'"))
    assert not any(tmp_path.iterdir())


def test_bad_input_is_named():
    with pytest.raises(simulator.InputError, match="rounds"):
        simulator.estimate(scenario(), overrides={"rounds": 0})
