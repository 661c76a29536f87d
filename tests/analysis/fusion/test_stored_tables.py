import csv
import re
import shutil

import pandas as pd
import pytest

from analysis.fusion.findings import findings
from analysis.fusion.tables import Fusion
from analysis.results import UnreadableResults
from simulator import fuse, report
from tests.builders import ROOT

TASKS = sorted(["a\rb", "@x", "'=1", "'plain", "-1", "NA"])


@pytest.fixture
def folder(tmp_path):
    votes = pd.DataFrame({"task": TASKS, "ann": list("xyxyxy"), "bob": list("xyxyyy"), "truth": list("xyxyxx")})
    fuse(votes, rules=["plurality"], out=tmp_path, report=False)
    return tmp_path


def test_ids_come_back_as_they_were(folder):
    assert Fusion.read(folder).labels["task"].tolist() == TASKS
    with (folder / "labels.csv").open(newline="") as file:
        written = [row["task"] for row in csv.DictReader(file)]
    assert [task[1:] if re.match(r"'+\s*[-=+@]", task) else task for task in written] == TASKS


def test_any_renamed_column_is_named(folder):
    for path in set(folder.glob("*.csv")) - {folder / "review.csv"}:
        content = path.read_bytes()
        for column in pd.read_csv(path, nrows=0):
            path.write_bytes(re.sub(rf"\b{column}\b".encode(), b"renamed", content, count=1))
            with pytest.raises(UnreadableResults, match=f"{path.name} has no column '{column}'"):
                Fusion.read(folder)
        path.write_bytes(content)


def test_format_2_promises_no_number_of_labels_even_after_a_redraw(tmp_path, monkeypatch):
    monkeypatch.setattr("analysis.report.fusion.Picture", lambda *_: "")
    redrawn = report(shutil.copytree(ROOT / "tests/fixtures/format-2-fuse", tmp_path / "old"))
    assert findings(redrawn)[-1].startswith("To improve the labels and their scores")
