"""The call and the command, as users meet them."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simulator
from analysis.fusion.findings import findings, rules_table
from analysis.fusion.tables import Fusion
from simulator import RULE_KINDS, InputError, Rule, memory
from simulator.real_votes.fuse import fuse
from tests.builders import ROOT
from tests.crowds import crowd

BRIEFLY = ("--rule", "iwmv", "--no-report")
AWKWARD = ["NA", "007", "<b>", "$x_", "=1+1"]


def frames(names="abcdefghi", **shape):
    table, names = crowd(1, **{"tasks": 120, "voters": 5, "classes": 3, **shape}), pd.Series(list(names))
    votes = {"task": table.task, "voter": names[table.voter].array, "label": names[table.label].array}
    return pd.DataFrame(votes), names[table.gold].reset_index(drop=True).rename_axis("task")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def votes(cli):
    frames()[0].to_csv("votes.csv", index=False)
    return "votes.csv"


def test_row_order_changes_nothing_and_gold_only_the_recommended_answer():
    votes, gold = frames(voters=4)
    plain = fuse(votes)
    rules = ["plurality", "truth-discovery", "iwmv", "log-odds", "catd", "dawid-skene", "ebcc"]
    assert list(plain.labels) == ["task", *rules, "recommended", "label", "confidence", "source"]
    assert plain.summary is None and (plain.labels["source"] == "votes").all()
    strange = pd.concat([gold[::-1].set_axis(gold.index).mask(gold.index < 3, "0 unvoted"), pd.Series({-5: "a"})])
    for truths in (gold, strange.rename_axis("task")):
        scored, shuffled = (fuse(each, gold=truths) for each in (votes, votes.sample(frac=1, random_state=1)))
        for name, table in scored.tables.items():
            pd.testing.assert_frame_equal(table, shuffled.tables[name], check_exact=True)
        assert scored.labels[rules].equals(plain.labels[rules])
        assert scored.voters.filter(like="weight").equals(plain.voters.filter(like="weight"))
    for other in (fuse(votes, rules=["catd"]), fuse(votes, overrides={"ebcc.subtypes": 2})):
        assert other.labels["confidence"].equals(plain.labels["confidence"])


def test_the_summary_scores_the_labels_as_written_on_the_gold_tasks():
    votes, gold = frames(voters=4)
    fusion = fuse(votes, gold=gold[:70])
    labels = fusion.labels.set_index(fusion.labels["task"].astype(int))
    wrong = labels.loc[range(70), fusion.summary["rule"]].ne(gold[:70].tolist(), axis=0).mean()
    assert fusion.summary["error"].tolist() == pytest.approx(wrong.tolist())
    assert fusion.summary["difference"][1:].tolist() == pytest.approx((wrong - wrong["plurality"])[1:].tolist())


def test_expected_errors_do_not_depend_on_how_ties_fall():
    votes, gold = frames(voters=4)
    names = (gold.index, gold.index[::-1])
    first, second = (fuse(votes.assign(task=new[votes["task"]]), gold=gold.set_axis(new)) for new in names)
    assert first.summary["error"][0] != second.summary["error"][0]
    # The last row is the recommended answer's, whose folds go by the tasks' names.
    pd.testing.assert_frame_equal(*(each.summary.filter(like="expected")[:-1] for each in (first, second)))
    tally = pd.crosstab(votes["task"], votes["label"])
    leads = tally.eq(tally.max(axis=1), axis=0)
    right = sum(leads.loc[task, truth] / leads.loc[task].sum() for task, truth in gold.items())
    assert first.summary["expected_error"][0] == pytest.approx(1 - right / len(gold))
    assert f"plurality on {100 * (1 - right / len(gold)):.3}%" in findings(first)[0]
    assert rules_table(first).rows[0][1].startswith(f"{1 - right / len(gold):.3}")


@pytest.mark.parametrize(
    "rows",
    [
        [("t", "a", "x")],
        [(task, voter, "x") for task in "stu" for voter in "ab"],
        [("t", "a", "x"), ("t", "a", "y")],
        [("s", "a", "x"), ("t", "a", "y")],
        [("s", "a", "x"), ("s", "b", "y"), ("t", "a", "y"), ("t", "b", "x")],
    ],
)
def test_tiny_tables_get_one_of_their_votes(rows):
    votes = pd.DataFrame(rows, columns=["task", "voter", "label"])
    for gold in (None, pd.Series({"t": "x"}).rename_axis("task")):
        fusion = fuse(votes, gold=gold, gold_sample="random")
        decided = fusion.labels.query("source == 'votes'")
        assert set(zip(decided["task"], decided["label"], strict=True)) <= {row[::2] for row in rows}
        assert fusion.labels["confidence"].between(0.49, 1).all()
        assert "nan" not in " ".join(findings(fusion))


def test_findings_name_the_gain_the_bad_voters_and_what_needs_gold():
    votes, gold = frames(tasks=600, voters=5, accuracy=(0.33, 0.97))
    scored, blind = (findings(fuse(votes, gold=truths, rules="iwmv")) for truths in (gold, None))
    assert scored[0].startswith("Weighting beats the majority here") and "guessing: a (" in " ".join(scored)
    assert "independent ones" in " ".join(scored)
    assert blind[0].startswith("Without gold it cannot be known") and "is no accuracy" in blind[1]
    assert blind[2].startswith("If the recommended answers are right") and "guessing: a (" in blind[2]
    assert not re.search(r"% (right|wrong)|(right|wrong) on", " ".join(blind))


def test_findings_say_where_a_rule_backfires_and_where_another_is_better():
    votes, gold = frames(tasks=600, classes=2, accuracy=(0.45, 0.01))
    fusion = fuse(votes, gold=gold, rules="iwmv")
    said = " ".join(findings(fusion))
    assert "Clearly worse than plurality: iwmv" in said and "would not help the majority" in said
    assert fusion.summary["error"].iloc[-1] < 0.1  # gold shows that they are all contrary

    @RULE_KINDS.register("oracle")
    class Oracle(Rule):
        @classmethod
        def fit(cls, votes, settings):
            return votes.winners(np.eye(2)[(gold[sorted(gold.index, key=str)] == "b") * 1])

    votes, gold = frames(tasks=600, classes=2, accuracy=(0.6, 0.6))
    assert "Clearly better than the recommended answer: oracle." in findings(fuse(votes, gold=gold, rules="oracle"))[1]


def test_the_page_names_its_set_its_tasks_and_every_bad_voter_under_one_label(tmp_path):
    votes = frames([f"a-long-name-that-all-share-{i}-and-more-of-it" for i in range(90)], voters=90, spammers=0.5)[0]
    (tmp_path / "dogs").mkdir()
    votes.to_csv(tmp_path / "dogs/label.csv", index=False)
    fusion = fuse(tmp_path / "dogs/label.csv", rules="plurality", out=tmp_path / "out")
    page, bad = (tmp_path / "out/report.html").read_text(encoding="utf-8"), fusion.voters.query("verdict == 'guessing'")
    assert "<title>dogs/label.csv" in page and len(bad) > 30
    assert all(f">{fusion.voter_labels[name]}<" in page and name in page for name in bad["voter"])
    assert f">{fusion.labels.nsmallest(1, 'confidence')['task'].item()}<" in page.split('id="tasks-to-review"')[-1]


def test_text_stays_text_in_the_tables_and_the_redrawn_page(tmp_path):
    votes, gold = frames(AWKWARD, classes=5)
    fusion = fuse(votes, gold=gold, rules="iwmv", out=tmp_path, report=False)
    assert sorted(set(fusion.labels["label"])) == fusion.voters["voter"].tolist() == sorted(AWKWARD)
    for name, table in Fusion.read(tmp_path).tables.items():
        pd.testing.assert_frame_equal(table, fusion.tables[name], check_dtype=False)
        assert "=1+1" not in (tmp_path / f"{name}.csv").read_text().replace("'=1+1", "")
    tables = (tmp_path / "labels.csv").read_bytes()
    assert findings(simulator.report(tmp_path)) == findings(fusion)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page and "<b>" not in page and page.count("<figure") == 6
    assert (tmp_path / "labels.csv").read_bytes() == tables
    assert all(f"<dt>{rule}:</dt>" in page for rule in fusion.summary["rule"])
    assert "label column of labels.csv" in page.split("<p>")[2], "right under the headline"


def test_a_second_run_leaves_no_stale_table(cli):
    done = cli("fuse", "example", "--gold", "example-gold", "--out", "out", *BRIEFLY)
    assert done.status == 0 and done.out.startswith("Weighting") and Path("out/summary.csv").exists()
    settings = ("--set", "rules.dawid-skene.smoothing=0", "--set", "dawid-skene.iterations=3")
    done = cli("fuse", "example", "--out", "out", "--rule", "Dawid-Skene", "--no-report", *settings)
    assert done.status == 0 and "dawid-skene after 3 passes" in done.out
    left = {path.stem for path in Path("out").glob("*.csv")}
    assert left == {"agreement", "labels", "probabilities", "review", "voters"}
    assert json.loads(Path("out/run.json").read_text())["rules"]["dawid-skene"]["smoothing"] == 0


def test_an_input_is_never_replaced(cli, votes):
    original = Path(votes).read_bytes()
    Path("labels.csv").write_bytes(original)
    assert cli("fuse", votes, "--out", "out", *BRIEFLY).status == 0
    Path("out/voters.csv").write_bytes(original)
    before = contents(".")
    for source, out in (("labels.csv", "."), ("out/voters.csv", "out"), (votes, ".")):
        refused = cli("fuse", source, "--out", out, *BRIEFLY)
        assert refused.status == 2 and "Choose another --out".lower() in refused.err.lower()
    assert contents(".") == before


def test_a_simulation_and_a_fusion_keep_out_of_each_others_folders(cli, votes):
    simulate = ("amplification", "--set", "replications=2", "--set", "rounds=5", "--no-report", "--out")
    assert cli(*simulate, "simulated").status == cli("fuse", votes, "--out", "fused", *BRIEFLY).status == 0
    before = contents(".")
    assert "results of `run`" in cli("fuse", votes, "--out", "simulated").err
    assert cli(*simulate, "fused").status == 2
    assert contents(".") == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--rule", "dawid-skeen"), "Did you mean 'dawid-skene'?"),
        (("--rule", "bayes"), "not a rule for real votes"),
        (("--set", "smoothing=0"), "name a rule and its key"),
        (("--set", "rules.iwmv.decay=0.9"), "not a key of iwmv"),
        (("--set", "rules.dawid-skene.smoothing=-1"), "must be 0 or more"),
        (("--rule", "iwmv", "--set", "rules.ebcc.starts=2"), "Add --rule ebcc"),
    ],
)
def test_bad_options_write_nothing(cli, votes, words, message):
    refused = cli("fuse", votes, "--out", "out", *words)
    assert refused.status == 2 and message in refused.err and not Path("out").exists()


@pytest.mark.parametrize(
    ("shape", "overrides"),
    [({"tasks": 2000}, {}), ({"tasks": 200, "classes": 400}, {"dawid-skene.smoothing": 0})],
)
def test_a_table_that_cannot_fit_is_refused(monkeypatch, tmp_path, shape, overrides):
    small, large = (crowd(1, voters=5, **each) for each in (shape | {"tasks": 200}, shape))
    small, large = (pd.DataFrame({"task": t.task, "voter": t.voter, "label": t.label}) for t in (small, large))
    monkeypatch.setattr(memory, "machine_memory", lambda: memory.PROCESS_BYTES + 700_000)
    assert len(fuse(small).labels) == 200
    with pytest.raises(InputError, match=r"fusing these votes needs about .* Split"):
        fuse(large, overrides=overrides, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("rule", "overrides", "job"), [("ebcc", {"ebcc.subtypes": 100}, "100 subtypes"), ("m-msr", {}, "the rule m-msr")]
)
def test_a_rule_that_needs_more_than_the_recommended_answer_is_refused(monkeypatch, rule, overrides, job):
    table = crowd(1, tasks=20, voters=100, classes=3)
    votes = pd.DataFrame({"task": table.task, "voter": table.voter, "label": table.label})
    monkeypatch.setattr(memory, "machine_memory", lambda: memory.PROCESS_BYTES + 700_000)
    assert len(fuse(votes, rules=[]).labels) == 20
    with pytest.raises(InputError, match=f"{job} needs about"):
        fuse(votes, rules=[rule], overrides=overrides)


@pytest.mark.parametrize(("number", "figures"), [(1, 6), (2, 7)])
def test_a_folder_of_an_earlier_format_opens_whole_and_draws(tmp_path, number, figures):
    stored = ROOT / f"tests/fixtures/format-{number}-fuse"
    fusion = simulator.report(shutil.copytree(stored, tmp_path / "old"))
    assert set(fusion.tables) == {path.stem for path in stored.glob("*.csv")} - {"review"}
    for name, table in fusion.tables.items():
        written = pd.read_csv(stored / f"{name}.csv")
        assert table[list(written)].shape == written.shape
    page = (tmp_path / "old/report.html").read_text(encoding="utf-8")
    assert ("There gold scored the labels and changed none" in page) == (number == 1)
    assert page.count("<figure") == figures
