"""What gold does: labels that learn from it, honest scores, class shares, small panels and the loop of review."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import dblquad
from scipy.special import expit
from scipy.stats import norm

from analysis.fusion.findings import findings
from simulator import InputError, fuse
from simulator.real_votes import gold_model
from simulator.real_votes.review import random_order
from simulator.rules.tables.candidates import every_class
from tests.crowds import as_table, crowd, without_gold
from tests.simulator.real_votes.fusion.posteriors import recommend

BRIEFLY = ("--rule", "plurality", "--no-report")


def misled_panel(tasks=600, seed=1):
    """Five judges share an answer that is right 55 times in 100. A sixth is right 85 times, on its own."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=tasks)
    shared = truth ^ (rng.random(tasks) > 0.55)
    judges = {f"weak{i}": shared ^ (rng.random(tasks) > 0.85) for i in range(5)}
    return long(judges | {"strong": truth ^ (rng.random(tasks) > 0.85)}, truth)


def long(judges, truth):
    names, tasks = np.array(["fail", "pass"]), pd.Index([f"t{i}" for i in range(len(truth))], name="task")
    sheet = pd.DataFrame({name: names[votes * 1] for name, votes in judges.items()}, tasks)
    return sheet.reset_index().melt("task", var_name="voter", value_name="label"), pd.Series(names[truth * 1], tasks)


def right(fusion, truth, source):
    labels = fusion.labels.set_index("task").query("source == @source")
    return labels["label"] == truth[labels.index], labels["confidence"]


def test_gold_finds_the_one_good_judge_and_confidence_is_a_probability():
    votes, truth = misled_panel(2000)
    assert right(fuse(votes, rules="plurality"), truth, "votes")[0].mean() < 0.7
    fusion = fuse(votes, gold=truth[:200], gold_sample="random", rules="plurality")
    hits, confidence = right(fusion, truth, "votes")
    assert hits.mean() > 0.85 - 3 * np.sqrt(0.85 * 0.15 / 1800)
    assert abs(confidence.mean() - hits.mean()) < 3 * np.sqrt(0.85 * 0.15 / 200)
    hits, confidence = right(fusion, truth, "gold")
    assert len(hits) == 200 and hits.all() and (confidence == 1).all()
    said = " ".join(findings(fusion))
    assert "clearly better than plurality: strong is right on" in said and "comes mostly from the gold" in said
    assert said.startswith("Learning from the gold beats the majority")
    voters = fusion.voters.set_index("voter")
    assert voters.loc["strong", "rank"] == 1 and voters.loc["strong", "dropping_low"] > 0
    assert voters["dropping_low"].drop("strong").max() < 0


def test_a_handful_of_gold_moves_few_labels():
    table = crowd(1, tasks=500, voters=7)
    before = recommend(without_gold(table)).argmax(axis=1)
    for size in (1, 5):
        after = recommend(replace(table, gold=np.where(np.arange(500) < size, table.gold, -1))).argmax(axis=1)
        assert np.mean(after != before) < 0.03


@pytest.mark.parametrize(("classes", "most_rows"), [(3, 12_000), (30, 12_000), (3, 60)])
def test_no_task_sees_its_own_gold(classes, most_rows, monkeypatch):
    monkeypatch.setattr(gold_model, "MOST_ROWS", most_rows)
    table = crowd(2, tasks=60, voters=4, classes=classes)
    task = random_order(table)[0]
    changed = table.gold.copy()
    changed[task] = (changed[task] + 1) % classes
    first, second = recommend(table), recommend(replace(table, gold=changed))
    assert first[task] == pytest.approx(second[task], abs=2e-3) and np.abs(first - second).max() > 0.02


def test_noise_is_not_scored_as_skill():
    rng = np.random.default_rng(3)
    votes, truth = long({f"v{i}": rng.random(100) < 0.5 for i in range(60)}, rng.random(100) < 0.5)
    fusion = fuse(votes, gold=truth, rules="plurality")
    errors = [fusion.summary["error"].iloc[-1], *fusion.panels["error"]]
    assert min(errors) > 0.5 - 3.5 * 0.05 and "alone" not in " ".join(findings(fusion))


def test_the_evidence_is_near_the_integral_that_it_approximates():
    rng, width = np.random.default_rng(4), 0.5
    features = rng.normal(size=(80, 2))
    is_first = rng.random(80) < expit(features @ [1, -0.5])
    rows = np.stack([features, 0 * features], axis=1).reshape(160, 2)
    mode = gold_model._mode(every_class(80, 2), rows, np.c_[is_first, ~is_first].ravel(), width, None)

    def joint(b, a):
        likelihood = np.prod(2 * expit(np.where(is_first, 1, -1) * (features @ [a, b])))
        return likelihood * np.exp(-(((a - 0.8) / 0.5) ** 2 + b**2) / 2) / (2 * np.pi * 0.5)

    # Laplace's error is of the order of 1/n.
    assert mode.evidence == pytest.approx(np.log(dblquad(joint, -2, 4, -3, 3, epsrel=1e-3)[0] / 2**80), abs=2 / 80)


def test_gold_can_overrule_judges_who_are_all_too_lenient():
    rng = np.random.default_rng(5)
    quality = rng.normal(size=1000)
    votes, truth = long({f"j{i}": rng.normal(quality, 0.4) > -0.6 for i in range(5)}, quality > 0.2)
    fusion = fuse(votes, gold=truth[:100], gold_sample="random", rules="plurality")
    share = fusion.classes.set_index("class").loc["pass"]
    assert share["share_low"] < norm.sf(0.2) < share["share_high"] < share["plurality_share"]
    assert right(fusion, truth, "votes")[0].mean() > 0.8 and "The true share of" in " ".join(findings(fusion))


def test_a_class_that_nobody_votes_for_can_be_learnt():
    truth = np.arange(300) % 3
    table = as_table(np.arange(300).repeat(3), np.tile(range(3), 300), (truth > 0).repeat(3) * 1, 2 * (truth > 0))
    posteriors = recommend(replace(table, gold=np.where(np.arange(300) < 30, table.gold, -1)))
    assert posteriors.argmax(axis=1).tolist() == table.gold.tolist()


def test_open_answers_follow_the_best_voter_and_allow_for_an_answer_that_nobody_gave():
    rng, tasks, skills = np.random.default_rng(6), 1500, np.array([0.15, 0.3, 0.3, 0.6])
    is_right = rng.random((tasks, 4)) < skills
    answers = 10 * np.arange(tasks)[:, None] + np.where(is_right, 0, np.arange(1, 5))
    votes = pd.DataFrame({"task": np.arange(tasks).repeat(4), "voter": np.tile(list("abcd"), tasks)})
    votes, truth = votes.assign(label=answers.ravel()), pd.Series(10 * np.arange(tasks)).rename(str).astype(str)
    best = 0.6 + 0.4 * (0.3 * 0.3 + 2 * 0.3 * 0.7 * 0.15)  # d, unless two others agree
    for gold in (None, truth[:150].rename_axis("task")):
        fusion = fuse(votes, gold=gold, gold_sample="random", rules="plurality")
        hits, confidence = right(fusion, truth, "votes")
        assert hits.mean() > best - 3 * np.sqrt(0.25 / len(hits))
    assert abs(confidence.mean() - hits.mean()) < 3 * np.sqrt(0.25 / 150)
    assert fusion.classes is fusion.margins is None and fusion.voters["verdict"].tolist()[::3] == ["weak", "fine"]


def test_the_loop_in_one_folder_keeps_what_was_typed_and_scores_only_random_tasks(cli):
    votes, truth = misled_panel()
    votes.to_csv("votes.csv", index=False)
    again = ("fuse", "votes.csv", "--out", "out", *BRIEFLY)
    assert "random sample of 50 tasks" in cli(*again).out
    review = pd.read_csv("out/review.csv")
    assert review["why"].tolist() == ["random"] * 50 + ["uncertain"] * 100 and review["task"].is_unique
    others = pd.read_csv("out/labels.csv").set_index("task").drop(review["task"])
    assert review["confidence"][50:].max() <= others["confidence"].min() + 5e-4

    review.assign(truth=review["task"].map(truth)[:120], note="mine").to_csv("out/review.csv", index=False)
    typed = Path("out/review.csv").read_bytes()
    assert cli(*again).status == 2 and Path("out/review.csv").read_bytes() == typed
    done = cli(*again, "--gold", "out/review.csv")
    assert done.status == 0 and "of which 70 were chosen" in done.out and "no random sample" not in done.out
    assert typed in {path.read_bytes() for path in Path("out").rglob("review.csv")}
    assert pd.read_csv("out/summary.csv")["tasks"].tolist() == [50, 50]
    assert (pd.read_csv("out/labels.csv")["source"] == "gold").sum() == 120
    renewed = pd.read_csv("out/review.csv").dropna().set_index("task")
    assert renewed["truth"].to_dict() == truth[review["task"][:120]].to_dict()
    assert renewed["why"].value_counts().to_dict() == {"uncertain": 70, "random": 50}


def test_the_sample_stays_a_start_of_one_random_order():
    votes, truth = misled_panel()
    review = fuse(votes, rules="plurality").review
    review = fuse(votes, gold=review.assign(truth=review["task"].map(truth)), rules="plurality").review
    fusion = fuse(votes, gold=review.assign(truth=review["task"].map(truth)), rules="plurality")
    asked, size = fusion.review.query("truth != '' and why == 'random'")["task"], fusion.run["sample_tasks"]
    order = truth.index[np.argsort(pd.util.hash_array(truth.index.to_numpy(object)))]
    assert len(asked) < size and set(asked) < set(order[:size]) and order[size - 1] in set(asked)


def test_chosen_gold_alone_gives_no_scores_and_is_asked_about_without_its_reason():
    votes, truth = misled_panel()
    chosen = fuse(votes, rules="plurality").review.query("why == 'uncertain'")
    fusion = fuse(votes, gold=chosen.assign(truth=chosen["task"].map(truth)), rules="plurality")
    assert fusion.summary is None and findings(fusion)[0].startswith("Without gold for a random sample")
    with pytest.raises(InputError, match="--gold-sample chosen"):
        fuse(votes, gold=truth[chosen["task"]], rules="plurality")
