from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import simulator
from analysis.figures.learning import error_by_question_items
from simulator.voters.questions import Question
from tests.builders import tables

network = pytest.importorskip("simulator.learning.network", exc_type=ModuleNotFoundError)
experiment = pytest.importorskip("simulator.learning.experiment")

QUICK = {"epochs": 60, "hidden": 16, "seeds": 2}
CLASSES = np.arange(400) % 4


def save_blobs(path, test_labels=CLASSES):
    """Four classes so far apart that the best error is under 1e-4."""
    x, x_test = np.eye(4)[CLASSES] + np.random.default_rng(0).normal(0, 0.17, (2, 400, 4))
    np.savez(path, x=x, y=CLASSES, x_test=x_test, y_test=test_labels)
    return path


def drawn(axes, line):
    return [y for ax in axes for y in ax.lines[line].get_ydata()]


def answers(ballot, size, classes):
    """Every set that can be answered, as rows of a mask."""
    shown = np.array([np.isin(range(classes), items) for items in combinations(range(classes), size)])
    return np.vstack(
        {"which-one": [np.eye(classes, dtype=bool), ~shown], "is-in": [shown, ~shown]}.get(ballot, [shown])
    )


@pytest.mark.parametrize("ballot", ["which-one", "is-in", "candidates"])
def test_the_bounds_constants_are_those_of_every_answer(ballot):
    """The loss is linear in the output, so its range and its steepest slope lie between corners of the simplex."""
    rng = np.random.default_rng(1)
    for size, classes in combinations(range(1, 7), 2):
        question = Question(ballot, size, classes)
        ratio, weights = experiment.bound_ratio(question), question.loss_weights(answers(ballot, size, classes))
        corners = np.eye(classes)
        losses = np.array([[network.risk(corner[None], row[None]) for corner in corners] for row in weights])
        assert np.ptp(losses, axis=1) == pytest.approx(2 * ratio)  # two corners are 2 apart, so the slope is `ratio`
        # The Rademacher complexity of 30 classifiers on 8 examples, over all 256 signs.
        outputs, signs = rng.dirichlet(np.full(classes, 0.1), (30, 8)), np.array(list(product([-1, 1], repeat=8)))
        of_loss = (signs @ np.einsum("fik,ik->if", outputs, losses[rng.integers(len(losses), size=8)])).max(1).mean()
        assert of_loss <= 2 * ratio * np.einsum("si,fik->sfk", signs, outputs).max(1).mean(0).sum()


def test_the_bound_falls_for_which_one_and_is_least_in_the_middle_for_is_in():
    which, is_in = (
        [experiment.bound_ratio(Question(b, size, 10)) for size in range(1, 10)] for b in ("which-one", "is-in")
    )
    assert (np.diff(which) < 0).all() and (which[0], which[-1]) == (5, experiment.bound_ratio(None))
    assert np.argmin(is_in) + 1 == 5


def test_the_risk_is_the_weighted_absolute_error():
    probabilities, weights = np.array([[0.7, 0.2, 0.1], [0.1, 0.5, 0.4]]), np.array([[1, -0.5, 1], [0, 1, 0]])
    absolute = abs(probabilities[:, None] - np.eye(3)).sum(axis=2)
    assert network.risk(probabilities, weights) == pytest.approx((weights * absolute).sum() / 2)


def test_the_default_decay_lets_a_hundred_classes_be_learnt():
    features, plan = np.random.default_rng(0).uniform(-0.4, 0.4, (100, 20)), network.Plan(hidden=100)
    probabilities = network.predict(network.train(features, np.eye(100), plan, seed=1), features)
    assert np.mean(probabilities.argmax(axis=1) == np.arange(100)) > 0.5  # guessing gives 0.01
    assert [plan.decay(2), plan.decay(10), network.Plan(weight_decay=0).decay(10)] == [0.001, 0.001, 0]


def test_the_command_learns_from_every_ballot(cli, tmp_path):
    ballots = ["--ballot=which-one", "--ballot=Is-In", "--ballot=candidates"]
    options = [f"--{key}={value}" for key, value in QUICK.items()]
    done = cli("learn", "--data", save_blobs(tmp_path / "$x_.npz"), *ballots, *options)
    folder = tmp_path / "results" / "learn-$x_"
    assert (done.status, done.err) == (0, "")
    assert all((folder / name).stat().st_size for name in experiment.FILES)
    assert "$x_" in (folder / "test-error.svg").read_text(encoding="utf-8")
    summary, runs = pd.read_csv(folder / "summary.csv"), pd.read_csv(folder / "runs.csv")
    assert (len(summary), len(runs)) == (10, 20)
    assert summary["test_error"].max() < 0.25  # guessing gives 0.75
    # Ordinary labels, which-one of 3 and one candidate are the same labels. All others are not.
    for _, risks in runs.groupby("seed")["train_risk"]:
        assert np.flatnonzero(risks == risks.iloc[0]).tolist() == [0, 3, 7]
    axes = error_by_question_items(summary, "blobs").axes
    assert drawn(axes[::2], -1) == summary["test_error"][1:].tolist()
    assert drawn(axes[1::2], -1) == pytest.approx((summary["test_mae"][1:] / summary["test_mae"][0]).tolist())
    assert drawn(axes[1::2], -2) == pytest.approx([2, 1.2, 1, 2, 1.5, 2, 1, 1.5, 3])


def test_runs_repeat_and_test_labels_change_nothing_but_the_score(tmp_path, monkeypatch):
    monkeypatch.setattr(experiment, "save_figure", lambda *_: None)

    def learn(labels, **more):
        file = save_blobs(tmp_path / "blobs.npz", labels)
        return simulator.learn(file, out=tmp_path / "out", **{**QUICK, "ballots": ["is-in"], "sizes": [2], **more}).runs

    runs, written = learn(CLASSES), tables(tmp_path / "out")
    assert learn(CLASSES, seed=2, seeds=1).equals(runs[2:].reset_index(drop=True))
    mislabelled = learn((CLASSES + 1) % 4)
    assert mislabelled["train_risk"].equals(runs["train_risk"])
    assert mislabelled["test_error"].min() > 0.9
    assert tables(tmp_path / "out") != written


def test_intervals_are_students_over_the_seeds():
    errors = {"test_error": [0.2, 0.3, 0.4], "test_mae": [0.0, 0.1, 0.2]}
    runs = pd.DataFrame(
        {"ballot": "is-in", "ballot_size": 2, "beta": 0.5, "bound_ratio": 2, "seed": [1, 2, 3], **errors}
    )
    reach = 4.302653 * 0.1 / 3**0.5
    assert experiment.summarise(runs).iloc[0, 3:].tolist() == pytest.approx(
        [3, 0.3, 0.3 - reach, 0.3 + reach, 0.1, 0, 0.1 + reach, 2], abs=1e-6
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--size", 10], "size = 10: must lie from 1 to 9"),
        (["--size", 0], "size = 0: must lie from 1 to 9"),
        (["--ballot", "isin"], "Did you mean 'is-in'"),
        (["--epochs", 0], "epochs = 0: must be 1 or more"),
        (["--learning-rate", "nan"], "finite"),
        (["--hidden", 10**6], "Lower --hidden"),
    ],
)
def test_bad_settings_write_nothing(cli, tmp_path, monkeypatch, words, message):
    monkeypatch.setattr("simulator.memory.machine_memory", lambda: 2**33)
    done = cli("learn", *words)
    assert (done.status, list(tmp_path.iterdir())) == (2, [])
    assert message in done.err


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("summary.csv", "mine", "would be overwritten"),
        ("run.json", '{"format": 1, "command": "run", "versions": {"votefusion": "1"}, "files": ["a"]}', "of `run`"),
    ],
)
def test_other_files_and_results_are_left_alone(cli, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    done = cli("learn", "--out", tmp_path)
    assert (done.status, [path.read_text() for path in tmp_path.iterdir()]) == (2, [text])
    assert message in done.err
