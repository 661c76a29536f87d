"""Fusing grades, and the probabilities of classes."""

import numpy as np
import pandas as pd
import pytest

import simulator
from analysis.fusion.findings import findings
from analysis.fusion.tables import Fusion
from tests.raters import raters


def fuse(votes, gold=None, scale="ordinal", rules=(), **options):
    return simulator.fuse(votes, gold=gold, gold_sample="random", scale=scale, rules=rules, **options)


def graded(seed, tasks=600, grades=11):
    """From 0 to 10, so that their names sort otherwise than they do."""
    votes, truths = raters(seed, "uneven", tasks, 20, 5)
    votes["label"], truths = (((each - 50) / 6 + 5).round().clip(0, grades - 1) for each in (votes["label"], truths))
    return votes, truths


def grades_off(fusion, truths, column="label"):
    return abs(fusion.labels[column].astype(int) - fusion.labels["task"].astype(int).map(truths))


@pytest.mark.parametrize("gold", [0, 50])
@pytest.mark.parametrize("grades", [11, 15])
def test_grades_are_nearer_to_the_truth_than_classes(gold, grades):
    votes, truths = graded(0, grades=grades)
    nominal, ordinal = (fuse(votes, truths[:gold] if gold else None, scale) for scale in ("nominal", "ordinal"))
    gains = grades_off(nominal, truths) - grades_off(ordinal, truths)
    assert gains.mean() > 2 * gains.sem()


def rated(seed, grades, shift=0):
    rng = np.random.default_rng(seed)
    truths = pd.Series(rng.integers(1, grades + 1, 600)).rename_axis("task")
    labels = (truths.to_numpy().repeat(5) + shift + rng.normal(0, grades / 9, 3000)).round().clip(1, grades)
    return pd.DataFrame({"task": np.arange(600).repeat(5), "worker": [*"abcde"] * 600, "label": labels}), truths


@pytest.mark.parametrize("grades", [5, 10, 20])
def test_long_scales_do_not_lose_to_the_median(grades):
    votes, truths = rated(3, grades)
    fusion = fuse(votes)
    losses = grades_off(fusion, truths) - grades_off(fusion, truths, "median")
    assert losses.mean() <= 2 * losses.sem()


@pytest.mark.parametrize("grades", [5, 10, 20])
def test_gold_shows_that_all_judges_are_too_kind(grades):
    votes, truths = rated(4, grades, shift=grades // 5)
    fusion = fuse(votes, truths[:50])
    assert grades_off(fusion, truths, "recommended").mean() < grades_off(fuse(votes), truths).mean() / 2
    on_gold = grades_off(fusion, truths, "recommended").groupby(fusion.labels["source"])
    assert abs(on_gold.mean().diff().iloc[1]) < 3 * on_gold.sem()["gold"]


def test_the_size_of_a_step_changes_no_grade():
    votes, truths = rated(5, 10)
    whole, tenths = (fuse(votes.assign(label=votes["label"] / part), truths[:50] / part).labels for part in (1, 10))
    assert (10 * tenths["label"].astype(float)).tolist() == pytest.approx(whole["label"].astype(float).tolist())


def test_the_median_and_the_formulas_go_by_the_distance():
    rows = [[1, 1, 3, 4, 5], [2, 2, 2, 5, 5], [1, 2, 4, 5, 5]]
    votes = pd.DataFrame(rows, columns=[f"judge{n}" for n in range(5)]).rename_axis("task").reset_index()
    squared = {"rules.iwmv.distance": "squared", "rules.iwmv.iterations": 1}
    labels = fuse(
        votes, rules=["truth-discovery", "iwmv"], overrides=squared, layout=simulator.Layout(wide=True)
    ).labels
    assert labels["plurality"].tolist() == ["1", "2", "5"]
    assert labels["median"].tolist() == labels["truth-discovery"].tolist() == ["3", "2", "4"]
    assert labels["iwmv"].tolist() == ["3", "3", "3"]  # the means are 2.8, 3.2 and 3.4


def test_a_median_between_two_grades_is_a_tie():
    votes = pd.DataFrame({"task": np.arange(400).repeat(2), "worker": ["a", "b"] * 400, "label": [1, 2] * 400})
    fusion = fuse(votes)
    assert fusion.run["rules"]["median"]["ties"] == 400
    assert (fusion.labels["median"] == "1").mean() == pytest.approx(0.5, abs=3 * 0.025)


def test_the_grade_is_the_median_of_the_probabilities_and_errors_are_given_in_grades(tmp_path):
    votes, truths = graded(1, 200)
    votes["label"] = votes["label"].clip(lower=2)  # so that only the gold has the lowest grades
    fusion = fuse(votes, truths[:100], out=tmp_path)
    grid = fusion.probabilities.astype({"class": int}).pivot(index="task", columns="class", values="probability")
    medians = (grid.fillna(0).cumsum(axis=1) >= 0.5).idxmax(axis=1)
    assert medians.tolist() == fusion.labels["label"].astype(int).tolist()

    summary, on_gold = fusion.summary.set_index("rule"), fusion.labels["source"] == "gold"
    off = {rule: grades_off(fusion, truths, rule)[on_gold].mean() for rule in ("plurality", "median", "recommended")}
    assert summary["grade_error"].to_dict() == pytest.approx(off)
    assert summary.loc["median", "grade_difference"] == pytest.approx(off["median"] - off["plurality"])
    assert f"off by {off['recommended']:.2f} grades" in findings(Fusion.read(tmp_path))[0]
    assert "Grades off" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_probabilities_agree_with_the_labels():
    fusion = simulator.fuse("example", gold="example-gold", rules=[])
    grid = fusion.probabilities.pivot(index="task", columns="class", values="probability").fillna(0)
    labels = fusion.labels.set_index("task").loc[grid.index]
    assert grid.sum(axis=1).to_numpy() == pytest.approx(1)
    assert grid.idxmax(axis=1).tolist() == labels["label"].tolist()
    assert grid.max(axis=1).to_numpy() == pytest.approx(labels["confidence"])


def test_of_many_classes_those_without_a_vote_share_one_row():
    rng, tasks = np.random.default_rng(2), 300
    truths = rng.integers(40, size=tasks).repeat(3)
    labels = np.where(rng.random(3 * tasks) < 0.6, truths, rng.integers(40, size=3 * tasks))
    votes = pd.DataFrame({"task": np.arange(tasks).repeat(3), "worker": [*"abc"] * tasks, "label": labels})
    rows = fuse(votes, scale="nominal").probabilities
    assert rows.groupby("task")["probability"].sum().to_numpy() == pytest.approx(1)
    assert (rows["class"] != "").sum() == len(votes.drop_duplicates(["task", "label"]))
