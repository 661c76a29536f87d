import shutil

import numpy as np
import pandas as pd
import pytest

import simulator
from analysis.columns import COLUMNS
from analysis.migration import FIRST_FORMATS
from analysis.results import Results
from simulator import model
from simulator.store import work
from simulator.store.counts import ENGINE_VERSION
from simulator.store.work import FolderStore
from tests.builders import MIXED, ROOT, cell, scenario, tables

FORMAT_1 = ROOT / "tests/fixtures/format-1"
PLUGIN = """
from simulator import Rule, register_rule

@register_rule("dictator")
class Dictator(Rule):
    def decide(self, ballots):
        return ballots.votes[{}]
"""


@pytest.fixture
def simulated(monkeypatch):
    """The (seed, replications) of everything that gets simulated."""
    calls, simulate = [], model.simulate
    monkeypatch.setattr(model, "simulate", lambda cell, part: calls.append((cell.seed, part)) or simulate(cell, part))
    return calls


@pytest.fixture
def run(tmp_path):
    return lambda out="out", **changes: simulator.run(scenario(**changes), out=tmp_path / out, report=False)


def test_only_what_is_new_is_simulated(run, simulated, tmp_path):
    run()
    run()
    run(replications=30, sweep={"seed": [1, 2]})
    assert simulated == [(1, range(20)), (1, range(20, 30)), (2, range(30))]
    run("fresh", replications=30, sweep={"seed": [1, 2]})
    assert tables(tmp_path / "out") == tables(tmp_path / "fresh")


def test_fewer_replications_than_are_stored_give_just_those(run, tmp_path):
    run(replications=50)
    run()
    run("fresh")
    assert tables(tmp_path / "out") == tables(tmp_path / "fresh")


def test_an_added_cell_or_rule_changes_no_number(run, tmp_path):
    run(sweep={"voters.noisy.count": [2, 4]})
    rules = {"max": {"kind": "truth-discovery", "normaliser": "max"}, "truth-discovery": {}}
    run("more", sweep={"voters.noisy.count": [1, 2, 3, 4]}, rules=rules)
    for name, before in tables(tmp_path / "out").items():
        assert set(before.splitlines()) < set(tables(tmp_path / "more")[name].splitlines())


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 2},
        {"rounds": 11},
        {"tasks_per_round": 2},
        {"record_every": 2},
        {"prior": [0.2, 0.3, 0.5]},
        {"rules": {"truth-discovery": {"decay": 0.99}}},
        {"voters": {**MIXED, "malicious": {**MIXED["malicious"], "strength": 0.9}}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_scenario_neither_reuses_nor_destroys_counts(run, simulated, change):
    for changes in ({}, change, {}, change):
        run(**changes)
    assert len(simulated) == 2


def test_an_edited_matrix_file_is_simulated_anew(run, tmp_path):
    voters = {"honest": {"count": 1, "matrix": tmp_path / "m.csv"}}
    for text, error in (("1,0\n0,1", 0), ("0,1\n1,0", 1)):
        (tmp_path / "m.csv").write_text(text)
        assert run(classes=2, voters=voters).summary["error"].iloc[0] == error


def test_an_edited_plugin_or_a_new_engine_is_simulated_anew(run, simulated, tmp_path, monkeypatch):
    for seat in (0, 0, 1):
        (tmp_path / "plugin.py").write_text(PLUGIN.format(seat))
        simulator.load_plugin(tmp_path / "plugin.py")
        run(rules={"dictator": {}})
    assert len(simulated) == 2
    monkeypatch.setattr(work, "ENGINE_VERSION", ENGINE_VERSION + 1)
    run(rules={"dictator": {}})
    assert len(simulated) == 3


def test_a_class_from_a_notebook_is_never_trusted_to_be_the_same(run, simulated):
    for _ in range(2):
        simulator.register_rule("mine")(type("Mine", (simulator.Rule,), {}))
        run(rules={"mine": {}})
    assert len(simulated) == 2


def test_a_torn_file_is_simulated_again(run, simulated, tmp_path):
    run()
    before, (part,) = tables(tmp_path / "out"), tmp_path.glob("out/counts/*/*")
    part.write_bytes(part.read_bytes()[:300])
    run()
    assert (len(simulated), tables(tmp_path / "out")) == (2, before)


def test_any_flipped_bit_leaves_its_replications_missing(tmp_path):
    store, packed = FolderStore(tmp_path).replications(cell()), FolderStore.pack(model.simulate(cell(), range(20)))
    for place in range(0, len(packed), 7):
        store.save(range(20), packed[:place] + bytes([packed[place] ^ 4]) + packed[place + 1 :])
        assert store.missing() == [range(20)]


def test_overlapping_parts_count_each_replication_once(tmp_path):
    tested = cell()
    store = FolderStore(tmp_path).replications(tested)
    for part in (range(14), range(8), range(8, 17), range(5, 12), range(17, 25)):
        store.save(part, FolderStore.pack(model.simulate(tested, part)))
    assert store.missing() == [range(17, 20)]
    store.save(range(17, 20), FolderStore.pack(model.simulate(tested, range(17, 20))))
    whole = model.simulate(tested, range(20))
    assert all(np.array_equal(loaded, vars(whole)[name]) for name, loaded in vars(store.load()).items())


@pytest.mark.parametrize(("name", "lacking"), [("format-1", FIRST_FORMATS), ("format-2", ("urn",))])
def test_a_folder_of_an_earlier_format_opens_whole_and_draws(tmp_path, name, lacking):
    stored = ROOT / "tests/fixtures" / name
    results = simulator.report(shutil.copytree(stored, tmp_path / "old"))
    for table in COLUMNS.keys() - set(lacking):
        assert len(results.table(table)) == len(pd.read_csv(stored / f"{table}.csv"))
    assert tables(results.folder) == tables(stored)
    assert "<figure" in (results.folder / "report.html").read_text(encoding="utf-8")


def test_a_format_1_folder_replays_and_takes_a_new_run(tmp_path):
    old = shutil.copytree(FORMAT_1, tmp_path / "old")
    assert len(simulator.replay(old, 3, cell=1, figure=False).decisions)
    assert simulator.run(Results(old).run["source"], out=old, report=False).run["format"] == 3


@pytest.mark.parametrize(("name", "rules"), [("format-1", ["strict"]), ("format-2", [])])
def test_counts_change_only_with_the_engine_version(tmp_path, name, rules):
    """If this fails, either undo the change to the counts or raise ENGINE_VERSION."""
    assert ENGINE_VERSION == 3, "List the stored rules that the new engine leaves alone, here and in rules/history.py."
    stored, rules = Results(ROOT / "tests/fixtures" / name), ["plurality", "truth-discovery", *rules]
    fresh = simulator.run({**stored.scenario, "rare_errors": "never"}, out=tmp_path, report=False)
    for table, column in (("trajectory", "error"), ("weights", "share"), ("classes", "final_error")):
        now, then = (rows[rows["rule"].isin(rules)][column] for rows in (fresh.table(table), stored.table(table)))
        assert now.tolist() == then.tolist()
