"""The advice on which voters to keep, set against what a user gets by following it."""

import numpy as np
import pandas as pd
import pytest

from analysis.fusion.findings import findings
from simulator import fuse
from simulator.real_votes import smaller_panels
from simulator.real_votes.naive_bayes import NaiveBayes
from tests.crowds import as_table

AT_RANDOM = {"rules": [], "gold_sample": "random"}


def table(accuracies, seed, tasks=600, participation=1):
    """Three classes. An accuracy of 0 always votes for the class after the truth."""
    rng = np.random.default_rng(seed)
    truth = pd.Series(rng.integers(3, size=tasks), pd.Index([f"t{i:03}" for i in range(tasks)], name="task"))
    columns = {}
    for number, accuracy in enumerate(accuracies):
        slips = rng.integers(1, 3 if accuracy else 2, tasks) * (rng.random(tasks) >= accuracy)
        columns[f"v{number:02}"] = ((truth + slips) % 3).astype(str).where(rng.random(tasks) < participation)
    votes = pd.DataFrame(columns).reset_index().melt("task", var_name="voter", value_name="label").dropna()
    return votes, truth.astype(str)


def wrong(fusion, truth):
    return fusion.labels.set_index("task")["recommended"].reindex(truth.index).ne(truth)


@pytest.mark.parametrize(
    ("accuracies", "participation"), [([0.97] * 3 + [0.6] * 6, 1), ([0.9] * 20 + [0.34] * 10, 0.4)]
)
def test_the_advised_panel_gives_the_error_that_is_quoted_and_loses_little(accuracies, participation):
    votes, truth = table(accuracies, 1, participation=participation)
    first = fuse(votes, gold=truth[:60], **AT_RANDOM)
    advice = first.panels[first.panels["advised"]].squeeze()
    kept = votes[votes["voter"].isin(first.voters.nsmallest(advice["voters"], "rank")["voter"])]
    second = fuse(kept, gold=truth[:60], **AT_RANDOM)
    assert f"A panel of {advice['voters']} loses little" in " ".join(findings(first))
    assert advice["vote_share"] == pytest.approx(len(kept) / len(votes)) and advice["vote_share"] < 0.7
    assert advice["error"] == wrong(second, truth)[:60].mean()
    lost = int(wrong(second, truth).sum() - wrong(first, truth).sum()) / len(truth)
    assert lost <= advice["most_lost"] <= 0.03


@pytest.mark.parametrize("seed", range(3))
def test_no_panel_is_advised_where_every_voter_counts(seed):
    votes, truth = table([0.6] * 7, seed)
    fusion = fuse(votes, gold=truth[:50], **AT_RANDOM)
    assert not fusion.panels["advised"].any() and "no smaller panel" in " ".join(findings(fusion))


def test_a_voter_who_is_always_wrong_is_ranked_last_however_much_that_tells():
    votes, truth = table([0.7, 0.7, 0.7, 0, 0], 2)
    fusion = fuse(votes, gold=truth[:200], **AT_RANDOM)
    voters = fusion.voters.sort_values("rank")
    assert voters["verdict"].tolist() == ["fine"] * 3 + ["contrary"] * 2
    alone = votes[votes["voter"] == voters["voter"].iloc[0]]
    assert fusion.panels["error"][0] == wrong(fuse(alone, gold=truth[:200], **AT_RANDOM), truth)[:200].mean()


def test_the_advice_on_a_table_that_is_cut_for_the_search_holds_on_all_of_it(monkeypatch):
    monkeypatch.setattr(smaller_panels, "MOST_VOTES", 1500)
    votes, truth = table([0.95] * 300, 3, tasks=2000, participation=0.025)
    first = fuse(votes, gold=truth[truth.index.isin(votes["task"])][:50], **AT_RANDOM)
    advice = first.panels[first.panels["advised"]].squeeze()
    kept = votes[votes["voter"].isin(first.voters.nsmallest(advice["voters"], "rank")["voter"])]
    lost = wrong(fuse(kept, gold=truth[:50], **AT_RANDOM), truth).mean() - wrong(first, truth).mean()
    assert lost <= advice["most_lost"] and advice["vote_share"] == pytest.approx(len(kept) / len(votes))


def test_the_advised_panel_still_finds_a_rare_class():
    rng = np.random.default_rng(4)
    truth = pd.Series(rng.random(2000) < 0.02, name="truth").rename_axis("task")
    says_yes = np.where(truth, 0.75, 0.01)[:, None]
    sheet = pd.DataFrame(rng.random((2000, 7)) < says_yes, truth.index).add_prefix("judge")
    first = fuse(sheet, gold=truth[:100], **AT_RANDOM)
    size = first.panels.loc[first.panels["advised"], "voters"].min()
    second = fuse(sheet[first.voters.nsmallest(size, "rank")["voter"]], gold=truth[:100], **AT_RANDOM)
    found, still = (fusion.labels["label"] == "True" for fusion in (first, second))
    assert (found & still).sum() >= 0.8 * found.sum() > 20


def test_what_a_panel_can_lose_is_bounded_by_the_tasks_that_it_changes():
    """It changes a tenth of the tasks: 7 in 10 for the worse and the rest for the better, so it loses 0.04."""
    rng, covered = np.random.default_rng(8), []
    for _ in range(1000):
        differs, is_worse = rng.random(200) < 0.1, rng.random(200) < 0.7
        row = smaller_panels.panel_scores(differs & is_worse, differs & ~is_worse, differs, 0.1)
        covered.append(0.04 <= row["most_lost"] <= 0.1)
    assert np.mean(covered) > 0.975 - 4 * np.sqrt(0.975 * 0.025 / 1000)
    assert smaller_panels.panel_scores(*np.zeros((3, 50), bool), 0.2)["most_lost"] == 0.2


@pytest.mark.parametrize("classes", [3, 20])
def test_the_cost_of_dropping_a_voter_is_that_of_voting_again_without_it(classes):
    rng = np.random.default_rng(6)
    gold = rng.integers(classes, size=200)
    sheet = np.where(rng.random((200, 4)) < [0.5, 0.6, 0.7, 0.9], gold[:, None], rng.integers(classes, size=(200, 4)))
    vote = NaiveBayes(as_table(*np.indices(sheet.shape).reshape(2, -1), sheet.ravel(), gold), np.arange(200), gold)
    base, weights = vote.learn(np.ones(200, bool))
    with_all, *without = (base + np.bincount(vote.place, weights * (vote.voter != m), len(base)) for m in range(-1, 4))

    def wrong(scores):
        return vote.candidates.label[pd.Series(scores).groupby(vote.candidates.task).idxmax()] != gold

    changes = np.column_stack([wrong(each) * 1 - wrong(with_all) for each in without])
    assert vote.change_without_each(base, weights).tolist() == changes.ravel().tolist() and changes.any()
    assert vote.ranks(np.zeros(4, bool))[3] == 1
    assert vote.ranks(np.arange(4) == 3)[3] == 4
