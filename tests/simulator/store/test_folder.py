import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import simulator
from analysis.results import Results
from simulator.store.folder import ResultsFolder
from tests.builders import ROOT, scenario, tables

RUN = {"command": "run", "versions": {"votefusion": "0"}}
VOTES = pd.DataFrame({"task": list("abcdef"), "ann": list("xyxyxy"), "bob": list("xyxyyy"), "cy": list("xxxyxy")})


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def add_a_column(path):
    pd.read_csv(path, dtype=str, keep_default_na=False).assign(mine="note").to_csv(path, index=False)
    return path.read_bytes()


def publish(folder, *names):
    results = ResultsFolder(folder, "run")
    with results.publishing(RUN) as staging:
        for name in names:
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text("ours")


@pytest.mark.parametrize("name", ["summary.csv", "run.json", "report.html", "figures", "counts"])
def test_a_folder_with_somebodys_file_of_one_of_our_names_is_refused(tmp_path, name):
    (tmp_path / name).write_text('{"format": 1, "files": ["run.json"]}')
    before = contents(tmp_path)
    with pytest.raises(simulator.InputError, match=f"{name}.*--out"):
        simulator.run(scenario(), out=tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["summary.csv", "labels.csv", "replay-0/votes.csv"])
def test_an_edited_table_stops_its_command_before_any_work(tmp_path, name):
    def command(seed):
        if name == "summary.csv":
            simulator.run(scenario(seed=seed), out=tmp_path, report=False)
        elif name == "labels.csv":
            simulator.fuse(VOTES, rules=["plurality"], out=tmp_path, report=False)
        else:
            simulator.replay(tmp_path, 0, figure=False)

    if name.startswith("replay"):
        simulator.run(scenario(), out=tmp_path, report=False)
    command(1)
    command(1)
    add_a_column(tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(simulator.InputError, match=f"{Path(name).name} has been edited"):
        command(2)
    assert contents(tmp_path) == before
    (tmp_path / name).rename(tmp_path / "mine.csv")
    command(2)
    assert not list(tmp_path.rglob("kept-*"))


def test_redrawing_guards_the_figures_and_leaves_an_edited_table_guarded(tmp_path):
    publish(tmp_path, "a.csv", "figures/a.svg")
    folder = ResultsFolder(tmp_path, "run")
    (tmp_path / "a.csv").write_text("theirs")
    with folder.redrawing() as staging:
        (staging / "report.html").write_text("ours")
    assert ((tmp_path / "a.csv").read_text(), (tmp_path / "figures/a.svg").exists()) == ("theirs", False)
    with pytest.raises(simulator.InputError, match=r"a\.csv has been edited"):
        folder.claim([])  # also where it would be deleted, not replaced
    (tmp_path / "report.html").write_text("theirs")
    with pytest.raises(simulator.InputError, match=r"report\.html has been edited"), folder.redrawing():
        pytest.fail("drew before refusing")


def test_an_edit_made_during_the_work_is_kept_and_so_is_one_of_run_json(tmp_path, caplog):
    publish(tmp_path, "a.csv")
    described = (tmp_path / "run.json").read_text().replace("{", '{"note": "mine",', 1)
    (tmp_path / "run.json").write_text(described)
    ResultsFolder(tmp_path, "run").claim(["a.csv"])
    (tmp_path / "a.csv").write_text("theirs")
    publish(tmp_path, "a.csv")
    assert [(tmp_path / name).read_text() for name in ("a.csv", "kept-1/a.csv")] == ["ours", "theirs"]
    assert (tmp_path / "kept-1/run.json").read_text() == described
    assert "kept-1" in caplog.text


def test_a_file_to_fill_in_is_kept_each_time_that_it_comes_back(tmp_path):
    review, folder = tmp_path / "review.csv", ResultsFolder(tmp_path, "run")
    publish(tmp_path, "review.csv")
    for answers in ("first", "second"):
        review.write_text(answers)
        with pytest.raises(simulator.InputError, match="Give it as --gold"):
            folder.claim(["review.csv"], filled_in=["review.csv"])
        folder.claim(["review.csv"], [review], filled_in=["review.csv"])
        publish(tmp_path, "review.csv")
    assert [path.read_text() for path in sorted(tmp_path.glob("**/review.csv"))] == ["first", "second", "ours"]


def test_an_edit_in_a_folder_without_checksums_is_kept(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "old")
    stored, edited = Results(folder), add_a_column(folder / "summary.csv")
    assert simulator.run(stored.scenario, out=folder, report=False).run["format"] == 3
    assert (folder / "kept-1/summary.csv").read_bytes() == edited
    assert len(Results(folder / "kept-1").summary) == 6


def test_replays_go_with_their_scenario(run, tmp_path):
    run(scenario())
    for replication in (0, 1):
        simulator.replay(tmp_path, replication, figure=False)
    (tmp_path / "replay-1/notes.txt").write_text("theirs")
    run(scenario(replications=30))
    assert (tmp_path / "replay-0/votes.csv").exists()
    add_a_column(tmp_path / "replay-0/votes.csv")
    with pytest.raises(simulator.InputError, match=r"replay-0.votes\.csv has been edited"):
        run(scenario(seed=2))
    (tmp_path / "replay-0/votes.csv").unlink()
    run(scenario(seed=2))
    assert sorted(tmp_path.glob("replay-*")) + sorted(tmp_path.glob("replay-*/*")) == [
        tmp_path / "replay-1",
        tmp_path / "replay-1/notes.txt",
    ]


def test_other_files_survive_while_our_stale_ones_go(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/mine.png").write_text("theirs")
    publish(tmp_path, "a.csv", "figures/old.png")
    (tmp_path / "notes.txt").write_text("theirs")
    publish(tmp_path, "a.csv", "figures/new.png")
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {"mine.png", "new.png"}
    with pytest.raises(simulator.InputError, match=r"mine\.png"):
        publish(tmp_path, "figures/mine.png")
    assert (tmp_path / "figures/mine.png").read_text() == (tmp_path / "notes.txt").read_text() == "theirs"


def test_a_list_of_files_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "precious").write_text("theirs")
    publish(tmp_path / "out")
    (tmp_path / "out/run.json").write_text(json.dumps({"format": 1, **RUN, "files": ["run.json", "../precious"]}))
    publish(tmp_path / "out")
    assert (tmp_path / "precious").exists()


def test_half_published_tables_are_not_read_and_a_rerun_fixes_them(tmp_path, monkeypatch):
    replace = Path.replace

    def interrupted(path, target):
        if path.name == "summary.csv":
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        simulator.run(scenario(), out=tmp_path, report=False)
    with pytest.raises(simulator.InputError, match="cut short"):
        simulator.report(tmp_path)
    assert len(simulator.run(scenario(), out=tmp_path, report=False).summary) == 2


def test_a_later_format_is_neither_misread_nor_overwritten(tmp_path):
    simulator.run(scenario(), out=tmp_path, report=False)
    (tmp_path / "run.json").write_text((tmp_path / "run.json").read_text().replace('"format": 3', '"format": 4'))
    with pytest.raises(simulator.InputError, match="Upgrade votefusion"):
        simulator.report(tmp_path)
    with pytest.raises(simulator.InputError, match="would be overwritten"):
        simulator.run(scenario(), out=tmp_path)


def test_a_command_never_replaces_the_results_of_another(cli, run, tmp_path):
    simulator.replay(run(scenario()).folder, 0, figure=False)
    before = tables(tmp_path / "replay-0")
    for words in (["amplification", "--out", "replay-0"], ["report", "replay-0"]):
        ending = cli(*words)
        assert (ending.status, "holds results of `replay`" in ending.err) == (2, True)
    assert tables(tmp_path / "replay-0") == before
