"""Fusing votes that are numbers."""

import numpy as np
import pandas as pd
import pytest

import simulator
from analysis.fusion.findings import findings
from analysis.fusion.tables import Fusion
from simulator.errors import InputError
from simulator.rules import RULE_KINDS
from tests.raters import NOISES, raters

FORMULAS = ["truth-discovery", "iwmv", "log-odds", "catd"]


def fuse(votes, gold=None, rules=(), **options):
    options = {"gold_sample": "random"} | options
    return simulator.fuse(votes, gold=gold, scale="interval", rules=rules, **options)


def by_task(fusion):
    return fusion.labels.set_index(fusion.labels["task"].astype(int)).sort_index()


def errors(fusion, truths):
    """On the tasks without gold."""
    labels = by_task(fusion).query("source == 'votes'")
    return abs(labels[[*fusion.run["rules"], "label"]].sub(truths[labels.index], axis=0)).mean()


def long(grid):
    """From a row for each task."""
    return pd.DataFrame(grid).rename_axis(index="task", columns="worker").stack().dropna().rename("label").reset_index()


def test_the_baselines_are_the_mean_and_the_median():
    votes = raters(0, "student", 100, 9, 5)[0].sample(frac=0.7, random_state=0)
    labels = by_task(fuse(votes))
    for baseline in ("mean", "median"):
        assert labels[baseline].to_numpy() == pytest.approx(votes.groupby("task")["label"].agg(baseline), rel=1e-12)


@pytest.mark.parametrize("distance", ["absolute", "squared"])
def test_truth_discovery_stops_where_weights_and_answers_give_each_other(distance):
    votes = raters(1, "uneven", 60)[0]
    fusion = fuse(votes, rules=["truth-discovery"], overrides={"rules.truth-discovery.distance": distance})
    grid = votes.pivot(index="task", columns="worker", values="label").to_numpy()
    answers, weights = by_task(fusion)["truth-discovery"].to_numpy(), fusion.voters["weight_truth-discovery"].to_numpy()
    power = 1 if distance == "absolute" else 2

    losses = (np.minimum(abs(grid - answers[:, None]) / (3 * grid.std(axis=1, keepdims=True)), 1) ** power).sum(axis=0)
    assert weights == pytest.approx(np.log((losses + 1).sum() / (losses + 1)), abs=1e-5)
    cost = [abs(grid - (answers + step)[:, None]) ** power @ weights for step in (0, -1e-3, 1e-3)]
    assert (cost[0] <= np.minimum(cost[1], cost[2])).all()


@pytest.mark.parametrize("distance", ["absolute", "squared"])
def test_every_formula_gives_the_spammers_least_weight(distance):
    overrides = {f"rules.{rule}.distance": distance for rule in FORMULAS}
    voters = fuse(raters(2, "spammers", 200, 10, 10)[0], rules=None, overrides=overrides).voters
    for rule in FORMULAS:
        assert set(voters.nsmallest(3, f"weight_{rule}")["voter"]) == {"7", "8", "9"}


def test_a_plug_in_s_formula_fuses_numbers(monkeypatch):
    class Dictator(simulator.Reweighting):
        def weigh(self, losses, counts):
            assert ((losses >= 0) & (losses <= counts)).all()
            return np.where(losses == losses.min(), 1.0, -1.0)

    monkeypatch.setitem(RULE_KINDS.kinds, "dictator", Dictator)
    votes = raters(3, "wild", 50)[0]
    for distance in ("absolute", "squared"):
        fusion = fuse(votes, rules=["dictator"], overrides={"rules.dictator.distance": distance})
        own = votes[votes["worker"] == fusion.voters["weight_dictator"].argmax()]
        assert by_task(fusion)["dictator"].to_numpy() == pytest.approx(own["label"])


def test_rules_and_keys_of_another_scale_are_refused():
    votes = raters(0, tasks=20)[0]
    with pytest.raises(InputError, match="dawid-skene: takes classes"):
        fuse(votes, rules=["dawid-skene"])
    with pytest.raises(InputError, match="dawid-skene takes classes"):
        fuse(votes, overrides={"rules.dawid-skene.smoothing": 0})
    with pytest.raises(InputError, match="median has no keys"):
        fuse(votes, overrides={"rules.median.distance": "squared"})
    with pytest.raises(InputError, match=r"distance.*absolute"):
        fuse(votes, rules=["catd"], overrides={"rules.catd.distance": "cubic"})
    with pytest.raises(InputError, match="--scale interval"):
        simulator.fuse("example", rules=["mean"])


@pytest.mark.parametrize("noise", NOISES)
def test_accuracy_and_coverage_under_each_noise(noise):
    votes, truths = raters(4, noise, 1000, 20, 5)
    unaided, fusion = errors(fuse(votes), truths), fuse(votes, truths[:200])
    baselines = unaided[["mean", "median"]]
    # Votes cannot show whether the truth is a whole number, so there it can only be between the baselines.
    assert unaided["label"] < (baselines.mean() if noise == "stars" else 1.1 * baselines.min())
    assert errors(fusion, truths)["label"] < 1.05 * abs(by_task(fuse(votes))["label"] - truths)[200:].mean()
    labels = by_task(fusion)
    covered = truths.between(labels["label_low"], labels["label_high"])[200:].mean()
    assert covered > 0.95 - 3 * np.sqrt(0.95 * 0.05 * (1 / 200 + 1 / 800))


@pytest.mark.parametrize("per_task", [2, 3, 6])
def test_one_wild_vote_a_task_moves_nothing_far(per_task):
    votes, truths = raters(5, "normal", 300, 30, per_task)
    votes.loc[:: 7 * per_task, "label"] = np.resize([1e15, -1e90, 4000], 43)
    fusion = fuse(votes, truths[:50])
    assert abs(by_task(fusion)["label"] - truths).max() < 40
    assert fusion.run["wild_votes"] >= 43
    assert fusion.mean_score["mean"].item() == pytest.approx(truths.mean(), abs=3)


def test_biases_and_spreads_are_those_of_the_voters():
    rng, tasks = np.random.default_rng(6), 2000
    biases, spreads, truths = np.array([-3, -1, 0, 1, 3]), np.array([2, 3, 4, 3, 5]), rng.normal(50, 15, tasks)
    votes = long(truths[:, None] + 10 + biases + spreads * rng.normal(size=(tasks, 5)))
    unaided, voters = fuse(votes).voters, fuse(votes, pd.Series(truths[:400]).rename_axis("task")).voters
    assert unaided["bias"].to_numpy() == pytest.approx(biases, abs=0.4)  # the shared 10 cannot be seen
    assert unaided["spread"].to_numpy() == pytest.approx(spreads, rel=0.08)
    assert voters["bias"].to_numpy() == pytest.approx(10 + biases, abs=0.4)
    assert voters["gold_spread"].to_numpy() == pytest.approx(spreads, rel=0.12)
    reach = (voters["gold_bias_high"] - voters["gold_bias"]).to_numpy()
    assert reach == pytest.approx(1.96 * spreads / 20, rel=0.12)


def panel(seed, tasks=600, voters=6):
    """Truths, and votes whose errors are independent with a standard deviation of 8."""
    rng = np.random.default_rng(seed)
    truths = pd.Series(rng.normal(50, 15, tasks)).rename_axis("task")
    return truths, truths.to_numpy()[:, None] + rng.normal(0, 8, (tasks, voters)), rng


def is_about_the_mean_of(voters, fusion, truths):
    """Whether the error is that of so many independent voters, within three standard errors."""
    expected = 8 / np.sqrt(voters) * np.sqrt(2 / np.pi)
    return errors(fusion, truths)["label"] < expected * (1 + 3 * np.sqrt((np.pi / 2 - 1) / len(truths)))


@pytest.mark.parametrize("copies", [2, 3, 4])
@pytest.mark.parametrize("own_noise", [0, 1])
def test_copies_vote_as_one(copies, own_noise):
    truths, grid, rng = panel(15)
    grid[:, :copies] = grid[:, :1] + rng.normal(0, own_noise, (len(grid), copies))
    fusion = fuse(long(grid))
    assert is_about_the_mean_of(7 - copies, fusion, truths)
    assert fusion.voters["counts_as"].tolist() == [1 / copies] * copies + [1] * (6 - copies)
    assert fusion.voters["spread"].to_numpy() == pytest.approx(8, rel=0.15)
    assert "more than skill explains count for less: 0" in " ".join(findings(fusion))


def test_experts_are_no_copies():
    truths, grid, rng = panel(16)
    grid[:, :2] = truths.to_numpy()[:, None] + rng.normal(0, 1, (len(grid), 2))
    fusion = fuse(long(grid))
    assert (fusion.voters["counts_as"] == 1).all() and errors(fusion, truths)["label"] < 1


@pytest.mark.parametrize("experts", [3, 4])
def test_half_of_the_voters_are_no_copies_if_the_rest_share_an_error(experts):
    truths, grid, rng = panel(23)
    grid += rng.normal(0, 9, (len(grid), 1))
    grid[:, :experts] = truths.to_numpy()[:, None] + rng.normal(0, 3, (len(grid), experts))
    fusion = fuse(long(grid))
    assert (fusion.voters["counts_as"] == 1).all()
    assert errors(fusion, truths)["label"] < errors(fusion, truths)[["mean", "median"]].min()


@pytest.mark.parametrize("timid", [2, 3])
def test_judges_who_keep_to_the_middle_do_not_pass_for_precise(timid):
    truths, grid, _ = panel(24, 2000)
    slopes = np.where(np.arange(6) < timid, 0.4, 1)
    fusion = fuse(long(50 + slopes * (grid - 50)))
    assert errors(fusion, truths)["label"] < 1.1 * errors(fusion, truths)[["mean", "median"]].min()
    assert fusion.voters["slope"].to_numpy() == pytest.approx(slopes / slopes.mean(), rel=0.05)
    assert fusion.voters["spread"].to_numpy() == pytest.approx(8 * slopes, rel=0.08)


@pytest.mark.parametrize("blind", [2, 4])
@pytest.mark.parametrize("noise", [0, 1])
def test_voters_who_stick_to_one_number_are_left_out(blind, noise):
    truths, grid, rng = panel(17)
    grid[:, :blind] = rng.normal(60, noise, (len(grid), blind))
    fusion = fuse(long(grid))
    assert fusion.voters["counts_as"].tolist() == [0] * blind + [1] * (6 - blind)
    assert is_about_the_mean_of(6 - blind, fusion, truths) and "are left out: 0" in " ".join(findings(fusion))


@pytest.mark.parametrize("seed", range(17, 27))
def test_two_sound_voters_among_four_random_ones_are_no_copies(seed):
    truths, grid, rng = panel(seed)
    grid[:, :4] = rng.normal(60, 15, (len(grid), 4))
    fusion = fuse(long(grid))
    assert fusion.voters["counts_as"][4:].tolist() == [1, 1]
    assert errors(fusion, truths)["label"] < errors(fusion, truths)[["mean", "median"]].min()


def test_a_few_wild_votes_are_no_bias_and_two_voters_show_no_spread():
    truths, grid, _ = panel(18)
    grid[::50, 0] = 1e6
    voters = fuse(long(grid)).voters
    assert voters["wild_votes"][0] == 12 and abs(voters["bias"]).max() < 1
    assert voters["spread"].to_numpy() == pytest.approx(8, rel=0.12)
    pair = fuse(long(grid[:, 1:3]), truths)
    assert pair.voters["spread"].isna().all() and "spreads" not in " ".join(findings(pair))
    assert pair.voters["gold_spread"].to_numpy() == pytest.approx(8, rel=0.12)


def test_a_lone_wild_vote_is_the_first_to_review():
    grid = panel(19)[1]
    grid[77], grid[78, 1:] = [5000, *[np.nan] * 5], np.nan
    fusion = fuse(long(grid))
    assert by_task(fusion)["doubt"].idxmax() == 77 and by_task(fusion)["doubt"].max() > 4900
    assert "Check 1 task whose only vote" in " ".join(findings(fusion))


def test_gold_does_not_erase_scores_of_a_kind_that_it_lacks():
    truths, grid, rng = panel(20)
    is_rare = truths.index >= 580
    grid[~is_rare] = abs(rng.normal(0, 2, (580, 6)))
    fusion = fuse(long(grid), (truths * is_rare)[:50])
    assert abs(by_task(fusion)["label"] - truths)[is_rare].mean() < 5
    assert fusion.mean_score["mean_low"].item() < (truths * is_rare).mean() < fusion.mean_score["mean_high"].item()


@pytest.mark.parametrize("with_gold", [0, 1, 2])
def test_rare_scores_that_the_judges_underrate_outlast_the_gold(with_gold):
    rng = np.random.default_rng(25)
    truths = pd.Series(np.append(np.zeros(950), rng.uniform(50, 100, 50))).rename_axis("task")
    votes = long((0.6 * truths.to_numpy()[:, None] + abs(rng.normal(0, 3, (1000, 4)))).round())
    fusion = fuse(votes, truths[900 + with_gold : 950 + with_gold])
    labels = by_task(fusion)[950:]
    assert (labels["label"] > 0.7 * labels["mean"]).all()
    assert fusion.mean_score["mean_low"].item() < truths.mean() < fusion.mean_score["mean_high"].item()


def test_a_slip_in_the_gold_is_named_and_the_mean_has_enough_digits():
    truths, grid, _ = panel(26)
    assert "Check the gold" not in " ".join(findings(fuse(long(grid), truths[:30])))
    assert (
        "gold of task 3. It is 5,000" in findings(fuse(long(grid), truths[:30].mask(truths.index[:30] == 3, 5000)))[1]
    )
    fusion = fuse(long(1013 + grid / 100), 1013 + truths[:50] / 100)
    mean, low, high = fusion.mean_score.loc[0, ["mean", "mean_low", "mean_high"]]
    assert f"The true mean score is {mean:.3f} ({low:.3f} to {high:.3f})." in " ".join(findings(fusion))


def test_gold_in_other_units_corrects_the_largest_scores_too():
    rng = np.random.default_rng(21)
    truths = pd.Series(rng.lognormal(3, 1, 600)).rename_axis("task")
    fusion = fuse(long(1000 * truths.to_numpy()[:, None] * rng.lognormal(0, 0.02, (600, 5))), truths[:50])
    assert by_task(fusion)["label"][truths.idxmax()] == pytest.approx(truths.max(), rel=0.05)
    width = (fusion.mean_score["mean_high"] - fusion.mean_score["mean_low"]).item()
    assert width == pytest.approx(2 * 2.01 * truths.sem(), rel=0.1)


def test_labels_that_were_copied_into_the_review_are_refused():
    votes = raters(22, "lenient", 200)[0]
    review = fuse(votes).review[:50]
    with pytest.raises(InputError, match="of the 50 gold values are the label of review"):
        fuse(votes, review.assign(truth=review["label"]))


def test_gold_finds_the_line_and_the_one_good_judge():
    rng, tasks = np.random.default_rng(7), 400
    truths = pd.Series(rng.normal(50, 15, tasks)).rename_axis("task")
    shared = truths.to_numpy()[:, None] + rng.normal(0, 12, (tasks, 1)) + rng.normal(0, 3, (tasks, 4))
    fusion = fuse(long(np.c_[shared, truths + rng.normal(0, 2, tasks)] / 20 + 1), truths[:50])
    assert errors(fusion, truths)["label"] < 4  # the best line through the mean is off by 6.5
    assert findings(fusion)[0].startswith("Learning from the gold beats")


def test_a_gold_task_is_scored_without_its_own_gold():
    votes, truths = raters(8, "lenient", 200)
    changed = truths[:50].mask(truths.index[:50] == 7, 90)
    before, after = (by_task(fuse(votes, gold)) for gold in (truths[:50], changed))
    assert after.loc[7, "recommended"] == before.loc[7, "recommended"]
    assert after.loc[7, ["label", "label_low", "label_high", "doubt"]].tolist() == [90, 90, 90, 0]
    assert (after["recommended"] != before["recommended"]).sum() > 150


def test_the_summary_can_be_checked_from_the_labels():
    votes, truths = raters(9, "biased", 100)
    fusion = fuse(votes, truths[:40], rules=["catd"])
    off = abs(by_task(fusion)[["mean", "median", "catd", "recommended"]].sub(truths, axis=0))[:40]
    summary = fusion.summary.set_index("rule")
    assert summary["error"].to_dict() == pytest.approx(off.mean().to_dict())
    paired = off["recommended"] - off["median"]
    assert summary.loc["recommended", "median_difference_high"] == pytest.approx(
        paired.mean() + 2.0227 * paired.sem(), abs=1e-3
    )


@pytest.mark.parametrize("noise", ["lenient", "often exact", "relative"])
def test_the_mean_score_s_interval_covers(noise):
    (votes, truths), draws = raters(10, noise, 1500, 3, 3), 40
    rows = pd.concat(fuse(votes, truths.sample(30, random_state=draw)).mean_score for draw in range(draws))
    covered = (rows["mean_low"] <= truths.mean()) & (truths.mean() <= rows["mean_high"])
    assert covered.mean() > 0.95 - 3 * np.sqrt(0.95 * 0.05 / draws)
    assert (rows["mean_high"] - rows["mean_low"]).mean() < 2 * 2.05 * truths.std() / np.sqrt(30)  # gold's alone


def test_intervals_need_nineteen_tasks_and_keep_to_the_scale():
    votes, truths = raters(11, "ratings", 200)
    few = fuse(votes, truths[:18])
    assert by_task(few)["label_low"][18:].isna().all() and "need 19 random gold tasks" in " ".join(findings(few))
    labels = fuse(votes, truths[:19]).labels
    assert labels["label_low"].min() == 1 and labels["label_high"].max() == 5


def test_units_and_the_order_of_rows_change_nothing():
    votes, truths = raters(12, "biased", 200, 15, 4)
    other = votes.assign(label=1e6 + votes["label"] / 1000).sample(frac=1, random_state=0)
    plain, moved = by_task(fuse(votes, truths[:50])), by_task(fuse(other, 1e6 + truths[:50] / 1000))
    for column in ("label", "label_low"):
        assert (1000 * (moved[column] - 1e6)).to_numpy() == pytest.approx(plain[column], abs=1e-3)


def test_gold_that_may_have_been_picked_is_asked_about():
    votes, truths = raters(13, "normal", 600)
    unaided = by_task(fuse(votes))["label"]
    misses = truths - unaided
    for picked in (misses.nlargest(40), misses.abs().nlargest(40), misses.abs().nsmallest(40), unaided.nlargest(40)):
        with pytest.raises(InputError, match="--gold-sample"):
            fuse(votes, truths[picked.index], gold_sample=None)
        chosen = fuse(votes, truths[picked.index], gold_sample="chosen")
        assert by_task(chosen)["label"].equals(unaided.mask(unaided.index.isin(picked.index), truths))
        assert chosen.summary is None and chosen.mean_score is None
    assert fuse(votes, truths, gold_sample=None).run["sample_tasks"] == 600


@pytest.mark.parametrize(
    "grid",
    [
        [[3.5]],
        [[1.5], [2.5], [7]],
        [[2, 2], [2, 2], [2, 2]],
        [[1, 1], [2, 2], [4, 4]] * 9,
        [[1, 2]],
        [[0, 1e99, -1e99]] * 30,
    ],
)
@pytest.mark.parametrize("gold", [0, 1, 25])
def test_tables_with_little_to_go_by(grid, gold):
    truths = pd.Series(np.median(grid, axis=1)).rename_axis("task")
    fusion = fuse(long(grid), truths[:gold] if gold else None, rules=None)
    assert by_task(fusion)["label"].to_numpy() == pytest.approx(truths)
    assert "nan" not in " ".join(findings(fusion))


def test_counts_of_each_rating():
    counts = pd.DataFrame({"task": ["a", "b", "c"], "1": [3, 0, 1], "2": [1, 0, 1], "5": [0, 4, 1]})
    fusion = fuse(counts, rules=None, layout=simulator.Layout(count=["1", "2", "5"]))
    assert fusion.labels["mean"].tolist() == pytest.approx([5 / 4, 5, 8 / 3])
    assert list(fusion.run["rules"]) == ["mean", "median", "recommended"] and fusion.voters.empty


def test_the_review_loop_the_folder_and_the_report(tmp_path):
    votes, truths = raters(14, "lenient", 200)
    votes["worker"] = votes["worker"].replace({0: "=<b>$x^$"})
    first = simulator.fuse(votes, out=tmp_path, report=False)
    assert first.run["scale"] == "interval" and "label_low" not in first.labels
    review = pd.read_csv(tmp_path / "review.csv")
    review.assign(truth=review["task"].map(truths).where(review.index < 60)).to_csv(
        tmp_path / "review.csv", index=False
    )

    fusion = simulator.fuse(votes, gold=tmp_path / "review.csv", out=tmp_path)
    assert (fusion.run["sample_tasks"], fusion.run["gold_tasks"]) == (50, 60)
    assert errors(fusion, truths)["label"] < errors(first, truths)["label"] / 3
    stored = Fusion.read(tmp_path)
    assert set(stored.tables) == {"labels", "voters", "agreement", "summary", "mean_score"}
    for name, table in stored.tables.items():
        pd.testing.assert_frame_equal(table, fusion.tables[name])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert findings(stored) == findings(fusion) and "The true mean score is" in page and "<b>$x" not in page
    assert {path.stem for path in tmp_path.glob("figures/*.svg")} == {
        "rule_errors",
        "scores_against_gold",
        "voter_biases",
    }
    with pytest.raises(InputError, match=r"labels\.csv"):
        simulator.fuse(votes, gold=tmp_path / "labels.csv")
