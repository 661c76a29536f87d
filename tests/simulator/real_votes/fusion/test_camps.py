"""Voters who collude or repeat each other, through `simulator.fuse` and the rule behind it."""

import numpy as np
import pandas as pd
import pytest

import simulator
from analysis.fusion.findings import findings
from simulator import Votes
from simulator.real_votes.reading import read_votes
from simulator.rules.tables.recommended import Recommended

TASKS = 400


def blurred(rng, labels, accuracy, classes):
    slips = (labels + rng.integers(1, classes, labels.shape)) % classes
    return np.where(rng.random(labels.shape) < accuracy, labels, slips)


def poisoned(*, honest=30, colluders=8, asked=(0.2, 0.8), classes=2, lie=0.05, loyalty=0.95, spammers=0, seed=1):
    """A sheet with the honest voters' columns first, and the truth. `lie` is the accuracy of the colluders' answer."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=(TASKS, 1))
    sheet = np.c_[
        blurred(rng, truth.repeat(honest, 1), np.linspace(0.7, 0.95, honest), classes),
        blurred(rng, blurred(rng, truth, lie, classes).repeat(colluders, 1), loyalty, classes),
        rng.integers(classes, size=(TASKS, spammers)),
    ]
    is_asked = rng.random(sheet.shape) < np.repeat([*asked, asked[0]], [honest, colluders, spammers])
    is_asked[np.arange(TASKS), np.arange(TASKS) % honest] = True
    return np.where(is_asked, sheet, -1), truth[:, 0]


def frame(sheet):
    task, voter = np.nonzero(sheet >= 0)
    columns = {"task": task, "voter": voter, "label": sheet[task, voter]}
    return pd.DataFrame({name: [f"{name}{each:04}" for each in column] for name, column in columns.items()})


def fit(sheet):
    return Recommended.fit(Votes.of(read_votes(frame(sheet))), None)


def confidence(answer):
    return answer.confidence


TWO_CAMPS = {
    "half the votes": {},
    "most of the votes": {"colluders": 16, "asked": (0.1, 0.9)},
    "four classes": {"classes": 4},
    "twenty classes, with colluders right by chance": {"classes": 20},
    "a panel": {"honest": 5, "colluders": 4, "asked": (1, 1)},
    "colluders who are exact copies": {"honest": 6, "colluders": 5, "asked": (1, 1), "loyalty": 1, "classes": 3},
    "short records": {"honest": 300, "asked": (0.015, 0.6)},
    "among spammers": {"spammers": 20},
}


@pytest.mark.parametrize("name", TWO_CAMPS)
def test_two_camps_leave_a_confidence_near_a_half(name):
    settings = {"honest": 30, "colluders": 8} | TWO_CAMPS[name]
    sheet, truth = poisoned(**settings)
    answer = fit(sheet)
    honest, colluders, _ = np.split(answer.camp, np.cumsum([settings["honest"], settings["colluders"]]))
    assert (colluders == 1).all() and np.mean(honest == 0) > 0.7
    assert np.mean(answer.labels == truth) > 0.9
    differ = answer.candidates.value_of(answer.labels, answer.by_camp[1]) < 0.5
    assert differ.mean() > 0.8 and confidence(answer)[differ].mean() == pytest.approx(0.5, abs=0.06)


def test_the_camp_of_more_voters_is_followed_even_if_it_is_wrong():
    sheet, truth = poisoned(honest=8, colluders=30, asked=(0.8, 0.2), lie=0, loyalty=0.85)
    labels = simulator.fuse(frame(sheet), rules=[]).labels
    assert np.mean(labels["label"] == [f"label{each:04}" for each in truth]) < 0.1
    assert labels["confidence"].mean() == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    "settings",
    [
        {"colluders": 6, "asked": (0.3, 0.3)},
        {"honest": 7, "colluders": 2, "asked": (1, 1), "classes": 3},
        {"colluders": 0, "spammers": 60},
        {"colluders": 0, "spammers": 30, "classes": 20},
        {"colluders": 0, "honest": 600, "asked": (0.007, 0)},
        {"lie": 0.7},  # a bloc that errs together, and contradicts nobody
    ],
)
def test_ordinary_crowds_and_outnumbered_colluders_make_no_camps(settings):
    for seed in range(3):
        answer = fit(poisoned(**settings, seed=seed)[0])
        assert (answer.camp == -1).all() and not answer.by_camp and confidence(answer).mean() > 0.7


def test_names_change_neither_camps_nor_confidence():
    sheet, rng = poisoned(classes=3, spammers=5)[0], np.random.default_rng(1)
    tasks, voters = (rng.permutation(size) for size in sheet.shape)
    first, second = fit(sheet), fit(np.array([2, 0, 1, -1])[sheet[tasks][:, voters]])
    assert first.camp[voters].tolist() == second.camp.tolist() and first.camp.max() == 1
    assert confidence(first)[tasks] == pytest.approx(confidence(second), abs=1e-9)


@pytest.mark.parametrize(("copies", "noise"), [(1, 0), (8, 0), (4, 0.05)])
@pytest.mark.parametrize("classes", [2, 5, 30])
def test_repeating_a_bad_judge_changes_nothing(classes, copies, noise):
    rng = np.random.default_rng(1)
    truth = rng.integers(classes, size=(1000, 1))
    sheet = blurred(rng, truth.repeat(5, 1), np.linspace(0.6, 0.85, 5), classes)
    added = blurred(rng, sheet[:, :1].repeat(copies, 1), 1 - noise, classes)
    before, after = fit(sheet), fit(np.c_[added, sheet])
    assert after.labels.tolist() == before.labels.tolist()
    assert confidence(after) == pytest.approx(confidence(before), abs=1e-9)
    assert after.counts_as[: copies + 1].sum() == pytest.approx(1)
    assert np.flatnonzero(after.twin >= 0).tolist() == list(range(copies + 1))


def test_a_repeats_votes_on_tasks_of_its_own_are_kept():
    sheet = poisoned(honest=5, colluders=0, asked=(1, 1), classes=3)[0]
    sheet = np.r_[np.c_[sheet, sheet[:, 0]], [[-1] * 5 + [2], [1] + [-1] * 5]]
    answer = fit(sheet)
    assert answer.twin[0] == 5 and answer.labels[-2:].tolist() == [2, 1]


def test_m_msr_sides_with_most_voters_in_each_part_of_a_table():
    """In one part, colluders have most of the votes and partners. The other could decide a sign for both."""
    first, truth = poisoned(honest=80, colluders=40, asked=(0.01, 0.5), lie=0)
    second, more = poisoned(honest=60, colluders=0, seed=2)
    sheet = np.block([[first, np.full_like(second, -1)], [np.full_like(first, -1), second]])
    labels = simulator.fuse(frame(sheet), rules=["m-msr"]).labels["m-msr"]
    assert np.mean(labels == [f"label{each:04}" for each in (*truth, *more)]) > 0.95


def test_an_empty_list_of_rules_means_none():
    votes = frame(poisoned()[0])
    assert list(simulator.fuse(votes, rules=[]).run["rules"]) == ["plurality", "recommended"]
    assert "dawid-skene" in simulator.fuse(votes).run["rules"]


@pytest.mark.parametrize(("honest", "colluders"), [(30, 8), (8, 12)])
def test_fuse_asks_for_gold_and_judges_nobody_until_it_has_some(honest, colluders):
    sheet, truth = poisoned(honest=honest, colluders=colluders, asked=(0.4, 0.8))
    votes, truth = frame(sheet), pd.Series({f"task{task:04}": f"label{own:04}" for task, own in enumerate(truth)})
    for gold in ({}, {"gold": truth[:20], "gold_sample": "chosen"}):
        blind = simulator.fuse(votes, rules=[], **gold)
        assert findings(blind)[0].startswith("Two camps") and "--gold" in findings(blind)[-1]
        assert set(blind.voters["verdict"]) == {"unclear"}
    review = blind.review.head(20)
    told = simulator.fuse(votes, gold=review.assign(truth=review["task"].map(truth)), rules=[])
    assert "The gold sides with the first" in " ".join(findings(told))
    assert told.voters["camp"].tolist() == [1] * honest + [2] * colluders
    is_fine = told.voters["verdict"] == "fine"
    assert is_fine[:honest].any() and not is_fine[honest:].any()
    assert (told.labels["label"] == truth.values).mean() > 0.9


def test_exact_copies_change_nothing_that_gold_teaches():
    sheet, truth = poisoned(honest=6, colluders=0, asked=(1, 1), classes=3)
    gold = pd.Series({f"task{task:04}": f"label{own:04}" for task, own in enumerate(truth[:60])})
    plain, copied = (
        simulator.fuse(frame(each), gold=gold, gold_sample="random", rules=[]).labels[["label", "confidence"]]
        for each in (sheet, sheet[:, [0, 1, 2, 3, 4, 5, 0, 0, 0, 0]])
    )
    pd.testing.assert_frame_equal(plain, copied, atol=1e-3)


@pytest.mark.parametrize("classes", [2, 6, 20])
def test_specialists_who_guess_outside_their_topic_are_no_camps(classes):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        truth, knows = rng.integers(classes, size=(800, 1)), np.arange(800)[:, None] % 2 == np.arange(8) % 2
        sheet = np.where(knows, blurred(rng, truth.repeat(8, 1), 0.95, classes), rng.integers(classes, size=(800, 8)))
        assert not fit(sheet).by_camp
