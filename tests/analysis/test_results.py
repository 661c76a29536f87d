"""Stored tables, read back."""

import shutil

import numpy as np
import pandas as pd
import pytest

import simulator
from analysis.columns import COLUMNS
from analysis.results import Results
from analysis.stored import UnreadableResults, count_rows, read_chunks
from analysis.text import csv_text, write_csv
from tests.builders import ROOT, scenario

FORMAT_1 = ROOT / "tests/fixtures/format-1"
DAMAGE = {
    "a row lost": lambda lines: lines[:-1],
    "a row cut": lambda lines: [*lines[:-1], lines[-1][:-3]],
    "only a header": lambda lines: lines[:1],
    "empty": lambda lines: [],
    "a column renamed": lambda lines: [lines[0].replace(b",final_wrong", b",other"), *lines[1:]],
    "text for a number": lambda lines: [*lines[:-1], lines[-1].replace(b",0.", b",O.", 1)],
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    source = scenario(rules={"truth-discovery": {}, "iwmv": {}}, sweep={"voters.malicious.count": [1, 4]})
    return simulator.run(source, out=tmp_path_factory.mktemp("stored"), report=False)


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("old", [False, True], ids=["today's format", "format 1"])
def test_a_damaged_table_is_named_and_not_drawn(stored, tmp_path, old, damage):
    path = shutil.copytree(FORMAT_1 if old else stored.folder, tmp_path / "copy") / "summary.csv"
    path.write_bytes(b"".join(DAMAGE[damage](path.read_bytes().splitlines(keepends=True))))
    with pytest.raises(simulator.InputError, match=r"summary\.csv cannot be read"):
        simulator.report(path.parent)
    assert not (path.parent / "report.html").exists()


def test_a_table_that_a_spreadsheet_saved_with_a_new_column_reads_the_same(stored, tmp_path):
    path = shutil.copytree(stored.folder, tmp_path / "copy") / "summary.csv"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b",mine\r\n"))
    pd.testing.assert_frame_equal(Results(path.parent).summary, stored.summary)


def test_format_1_has_the_columns_of_today():
    old = Results(FORMAT_1)
    for name in COLUMNS.keys() - {"replications"}:
        assert list(old.table(name)) == [*old.keys, *COLUMNS[name]]
        assert set(old.table(name, cells=[1]).index) <= {1}


def test_in_format_1_too_only_a_rule_that_learns_has_a_lock_in():
    assert set(Results(FORMAT_1).summary.dropna(subset="lock_in")["rule"]) == {"truth-discovery", "strict"}


def test_any_two_rules_compare(stored):
    errors = stored.summary.pivot(columns="rule", values="final_error")
    compared = stored.compare("iwmv", "truth-discovery")
    assert compared["voters.malicious.count"].tolist() == [1, 4]
    assert compared["difference"].tolist() == pytest.approx((errors["iwmv"] - errors["truth-discovery"]).tolist())
    with pytest.raises(ValueError, match="Name two of: plurality, truth-discovery, iwmv"):
        stored.compare("iwvm")
    old = Results(FORMAT_1)
    assert old.compare("strict")["difference"].tolist() == old.summary.query("rule == 'strict'")["difference"].tolist()
    with pytest.raises(UnreadableResults, match="compares only with plurality"):
        old.compare("strict", "truth-discovery")


def test_replications_are_written_only_on_request(stored, run):
    assert not (stored.folder / "replications.csv").exists()
    with pytest.raises(UnreadableResults, match="record_replications = true"):
        _ = stored.replications
    assert list(run(scenario(record_replications=True)).replications) == list(COLUMNS["replications"])


def test_both_ways_to_write_give_the_same_text_and_it_reads_back(tmp_path):
    names = ["=1", "'=1", "'plain", "NA", "007", "", "a\rb", 'say "x",\nthen', "-1"]
    table = pd.DataFrame({"@name": names, "value": [np.nan, 1e-300, *np.arange(7) / 4]})
    write_csv(table, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes().decode() == csv_text([table.columns, *table.to_numpy().tolist()])
    assert (tmp_path / "t.csv").read_bytes().startswith(b"'@name,value\n'=1,\n''=1,1e-300\n'plain,0.0\n")
    assert count_rows(tmp_path / "t.csv") == len(names)
    pd.testing.assert_frame_equal(pd.concat(read_chunks(tmp_path, {}, "t", ["@name"], list(table))), table)
