import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import multinomial

from analysis.fusion import dependence, scores, verdicts
from analysis.statistics import binomial


def long(sheet):
    """From (tasks, voters) to the task, voter and entry of each vote."""
    return *(side.ravel() for side in np.indices(sheet.shape)), sheet.ravel()


def shared_errors(rng, tasks, voters, correlation):
    """Two voters both copy the task's one draw with the probability `correlation`."""
    own, common = rng.random((tasks, voters)) < 0.25, rng.random((tasks, 1)) < 0.25
    return np.where(rng.random((tasks, voters)) < correlation**0.5, common, own)


@pytest.mark.parametrize(("fixing", "breaking"), [(0.1, 0.1), (0.2, 0.05), (0.05, 0.0)])
def test_the_paired_interval_covers(fixing, breaking):
    outcomes = [(fixed, broken, 40 - fixed - broken) for fixed in range(25) for broken in range(16)]
    probabilities = multinomial.pmf(outcomes, 40, [fixing, breaking, 1 - fixing - breaking])
    intervals = (scores.paired(np.repeat([-1, 1, 0], counts)) for counts in outcomes)
    assert probabilities @ [each.low <= breaking - fixing <= each.high for each in intervals] > 0.94


def test_the_paired_interval_of_many_tasks_is_the_normal_one():
    reach = 1.96 * np.sqrt((0.3 - 0.1**2) / 100_000)
    assert np.ravel(scores.paired(np.repeat([-1, 1, 0], [20_000, 10_000, 70_000]))) == pytest.approx(
        (-0.1, -0.1 - reach, -0.1 + reach), abs=1e-5
    )


def test_margins_count_each_task_once_and_leave_out_classes_without_gold():
    task, label = np.array([0, 0, 0, 0, 1, 2, 2]), np.array([0, 0, 0, 1, 2, 0, 1])
    rows = scores.margins(task, label, np.array([0, 0, 1, -1]), ["a", "b", "c"])
    assert rows[["class", "rival", "delta", "tasks"]].to_numpy().tolist() == [
        ["a", "b", 0.25, 2],
        ["a", "c", -0.125, 2],
        ["b", "a", 0, 1],
        ["b", "c", 0.5, 1],
    ]
    assert (rows["delta_low"] < 0).all() and (rows["delta_high"] > 0).all()


def test_a_margins_interval_has_the_width_of_its_closed_form():
    task, _, label = long(np.random.default_rng(1).choice(3, (4000, 5), p=[0.5, 0.3, 0.2]))
    row = scores.margins(task, label, np.zeros(4000, int), "abc").iloc[0]
    error = np.sqrt((0.5 + 0.3 - 0.2**2) / 20_000)
    assert abs(row["delta"] - 0.2) < 4 * error
    assert row["delta_high"] - row["delta_low"] == pytest.approx(2 * 1.96 * error, rel=4 / 8000**0.5)


def test_calibration_bands():
    bands = scores.calibration(np.array([0.2, 0.5, 0.58, 1.0]), np.array([False, True, False, True]))
    expected = [[0, 1, 0.2, 0], [0.5, 2, 0.54, 0.5], [0.99, 1, 1, 1]]
    assert bands[["from", "tasks", "confidence", "accuracy"]].to_numpy() == pytest.approx(np.array(expected))


def test_a_panels_worth_follows_from_the_mean_correlation_of_its_pairs():
    sheet = shared_errors(np.random.default_rng(2), 200, 5, 0.3)
    pairs = np.corrcoef(sheet.T)[np.triu_indices(5, 1)]
    assert dependence.correlations(*long(sheet), "abcde")["correlation"].tolist() == pytest.approx(pairs)
    assert dependence.panel_worth(*long(sheet))["effective"] == pytest.approx(5 / (1 + 4 * pairs.mean()))
    assert dependence.panel_worth(*long(sheet[:, [0, 0, 0]]))["effective"] == pytest.approx(1)
    assert dependence.panel_worth(*long(sheet[:, :1])) is dependence.panel_worth(*long(sheet & False)) is None


@pytest.mark.parametrize(("correlation", "voters"), [(0, 5), (0.3, 5), (0.3, 1000)])
def test_the_correlations_interval_covers(correlation, voters):
    rng, covered = np.random.default_rng(3), []
    for _ in range(200):
        task, place, wrong = long(shared_errors(rng, 300, 5, correlation))
        panel = dependence.panel_worth(task, (5 * task + place) % voters, wrong)
        covered.append(panel["correlation_low"] <= correlation <= panel["correlation_high"])
    assert np.mean(covered) > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 200)


def test_voters_who_never_err_count_as_independent():
    sheet = np.c_[np.zeros((60, 3)), np.tile(np.arange(60)[:, None] % 5 == 0, 2)]
    assert dependence.panel_worth(*long(sheet))["effective"] == pytest.approx(5 / (1 + 4 * 0.1))  # one pair in ten


@pytest.mark.parametrize(("slope", "lean"), [(4, 0), (4, 2), (0, 1)])
def test_class_shares_cover_whatever_the_model_and_gain_from_a_good_one(slope, lean):
    rng, tasks, found = np.random.default_rng(4), 2000, []
    for _ in range(300):
        score = rng.normal(-0.5, 1, tasks)
        truth, claimed = (rng.random(tasks) < expit(4 * score)) * 1, expit(slope * score + lean)
        gold = np.where(np.arange(tasks) < 50, truth, -1)
        _, low, high = scores.class_shares(*long(np.c_[1 - claimed, claimed]), gold, 2)
        alone = binomial(truth[:50].sum(), 50)
        found.append([low[1] <= truth.mean() <= high[1], (high[1] - low[1]) / (alone.high - alone.low)])
    covered, width = np.mean(found, axis=0)
    assert covered > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 300) and (width < 0.8 or (slope, lean) != (4, 0))


def test_class_shares_from_gold_on_all_tasks_are_binomial():
    gold, probabilities = np.arange(40) // 30, np.full((40, 2), 0.5)
    assert np.array(scores.class_shares(*long(probabilities), gold, 2)) == pytest.approx(
        np.array(binomial([30, 10], 40))
    )


@pytest.mark.parametrize("lead", [0, 0.02, 0.1])
def test_the_labels_asked_for_measure_the_difference_whatever_it_is(lead):
    size = 50 + scores.labels_to_settle(0.2, 50, 10_000)
    differences = np.random.default_rng(5).choice([-1, 1, 0], (200, size), p=[0.1 + lead / 2, 0.1 - lead / 2, 0.8])
    _, low, high = scores.paired(differences)
    assert ((high - low) / 2).min() > 0.015 and ((high - low) / 2).max() <= 0.02
    assert scores.labels_to_settle(0.2, 50, 300) == 250


def judged(truth, **labels):
    task, voter, label = long(pd.DataFrame(labels).to_numpy())
    return dict(zip(labels, verdicts.record(voter, label, truth[task], len(labels)).verdict, strict=True))


def right_on(truth, percent):
    return np.where(np.arange(len(truth)) // 100 % 20 < percent // 5, truth, 1 - truth)


def test_verdicts():
    truth = np.arange(2000) % 2
    good = {name: right_on(truth, 95) for name in "abcdefghijklmnop"}
    labels = {"weak": right_on(truth, 70), "guessing": right_on(truth, 50), "contrary": right_on(truth, 10)}
    assert judged(truth, **good, **labels) == dict.fromkeys(good, "fine") | {name: name for name in labels}
    assert judged(truth[:4], liar=1 - truth[:4]) == {"liar": "unclear"}


def test_a_rare_class_neither_hides_a_lazy_voter_nor_condemns_a_good_one():
    truth = (np.arange(10_000) % 100 == 0) * 1
    assert judged(truth, lazy=0 * truth, good=right_on(truth, 90)) == {"lazy": "guessing", "good": "fine"}
    assert judged(0 * truth, good=right_on(0 * truth, 90)) == {"good": "unclear"}


def test_a_voter_who_gives_one_class_or_abstains_is_judged_by_how_often_it_is_right():
    truth = np.repeat([1, 0, 0, 1, 0, 1], [80, 20, 80, 20, 100, 100])
    voter, label = np.repeat([0, 1, 2], [100, 100, 200]), np.repeat([1, 0, 1], [100, 100, 200])
    assert verdicts.record(voter, label, truth, 3).verdict.tolist() == ["fine", "fine", "guessing"]


def test_no_fine_voter_scores_less_than_a_weak_one():
    rng = np.random.default_rng(7)
    voter = np.arange(200).repeat(rng.integers(5, 300, 200))
    truth = rng.integers(4, size=len(voter))
    label = np.where(rng.random(len(voter)) < rng.uniform(0.3, 0.95, 200)[voter], truth, (truth + 1) % 4)
    record = verdicts.record(voter, label, truth, 200)
    assert record.score.value[record.verdict == "fine"].min() > record.score.value[record.verdict == "weak"].max()


@pytest.mark.parametrize(
    ("hits", "verdict"), [(16, ("weak", "agreement")), (18, ("unclear", "")), (20, ("fine", "gold"))]
)
def test_a_little_gold_clears_a_bad_voter_only_if_it_refutes_the_agreement(hits, verdict):
    def record(tasks, right):
        truth = np.arange(tasks) % 4
        _, voter, label = long(np.c_[np.tile(truth[:, None], 5), (truth + (np.arange(tasks) >= right)) % 4])
        return verdicts.record(voter, label, truth.repeat(6), 6)

    columns = verdicts.voter_columns(record(1000, 700), record(20, hits))
    assert (columns["verdict"][-1], columns["judged_by"][-1]) == verdict
