"""Labels the training examples through each ballot, trains on the answers, and tests on ordinary labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis import statistics
from analysis.figures import save_figure
from analysis.figures.learning import ORDINARY, error_by_question_items
from analysis.text import write_csv
from simulator.learning import Plan, network
from simulator.learning.data import Examples, load_examples, name_of
from simulator.memory import check_memory
from simulator.randomness import Stream, key_of, task_addresses
from simulator.store.folder import ResultsFolder, versions
from simulator.study.progress import progress_bar
from simulator.voters.questions import Question

FIGURE = "test-error"
FILES = ["summary.csv", "runs.csv", f"{FIGURE}.png", f"{FIGURE}.svg"]
LIBRARIES = ("jax", "optax", "scikit-learn", "numpy")
MEASURES = {"test_error": 1, "test_mae": 2}  # and the most that each can be


@dataclass(frozen=True)
class Learned:
    """
    Attributes:
        summary: A row for each `ballot` and `ballot_size`, with means and 95% intervals over the seeds,
            and the `bound_ratio`.
        runs: A row for each of those and each `seed`.
    """

    summary: pd.DataFrame
    runs: pd.DataFrame
    folder: Path


def run_experiment(data: str, plan: Plan, out: Path | None) -> Learned:
    folder = ResultsFolder(out or Path("results", f"learn-{name_of(data)}"), "learn")
    folder.claim(FILES)
    examples = load_examples(data)
    questions = [None, *plan.questions(examples.classes)]
    _check_memory(examples, plan)
    rows = []
    with progress_bar("Training", plan.seeds * len(questions)) as advance:
        for seed in range(plan.seed, plan.seed + plan.seeds):
            for row in _runs(examples, questions, plan, seed):
                rows.append(row)
                advance(1)
    runs = pd.DataFrame(rows).astype({"ballot_size": "Int64"})
    learned = Learned(summarise(runs), runs, folder.path)
    settings = {"data": name_of(data), **plan.as_table(), "weight_decay": plan.decay(examples.classes)}
    with folder.publishing({"learn": settings, "versions": versions(*LIBRARIES)}) as staging:
        write_csv(learned.summary, staging / "summary.csv")
        write_csv(runs, staging / "runs.csv")
        save_figure(error_by_question_items(learned.summary, name_of(data)), staging / FIGURE)
    return learned


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    groups = runs.groupby(["ballot", "ballot_size"], sort=False, dropna=False)
    summary = groups.agg(beta=("beta", "first"), seeds=("seed", "size")).reset_index()
    for name, most in MEASURES.items():
        values = np.array([group[name] for _, group in groups])
        interval = statistics.mean(values.sum(axis=1), (values**2).sum(axis=1), values.shape[1])
        summary[[name, f"{name}_low", f"{name}_high"]] = np.clip(interval, 0, most).T
    return summary.assign(bound_ratio=groups["bound_ratio"].first().to_numpy())


def bound_ratio(question: Question | None) -> float:
    """The bound on the excess risk of learning from these answers, over that for ordinary labels.

    But for a term that no network can change, the loss of an answer S is 2 (1 + c) (1 − Σ f_y over S). So its
    Lipschitz constant and its range, which scale the bound's two terms, are both 1 + c times an ordinary label's.
    """
    return 1 + question.correction if question else 1.0


def _runs(examples: Examples, questions: list[Question | None], plan: Plan, seed: int) -> Iterator[dict[str, Any]]:
    """All ballots of a seed share the split, the first weights and the order of batches."""
    addresses = task_addresses(seed, range(1), len(examples.labels), range(1)).ravel()
    train, test = examples.rows(plan.per_class, Stream("split").uniform(addresses))
    features, test_features = examples.scaled(train, test)
    own, truths, one_hot = examples.labels[train], examples.labels[test], np.eye(examples.classes)
    for question in questions:
        weights = question.loss_weights(question.in_full(own, addresses[train])[1]) if question else one_hot[own]
        layers = network.train(features, weights, plan, int(key_of("network", seed)))
        fitted, probabilities = (np.asarray(network.predict(layers, x), float) for x in (features, test_features))
        ballot, size, beta = (question.ballot, question.size, question.beta) if question else (ORDINARY, None, 1.0)
        yield {
            **{"ballot": ballot, "ballot_size": size, "beta": beta, "seed": seed},
            **{"train_examples": len(train), "test_examples": len(test)},
            "train_risk": network.risk(fitted, weights),
            "unused_classes": examples.classes - len(np.unique(fitted.argmax(axis=1))),
            "test_error": np.mean(probabilities.argmax(axis=1) != truths),
            "test_mae": network.risk(probabilities, one_hot[truths]),
            "bound_ratio": bound_ratio(question),
        }


def _check_memory(examples: Examples, plan: Plan) -> None:
    rows = sum(map(len, examples.rows(plan.per_class, np.zeros(len(examples.labels)))))
    columns = examples.features.shape[1]
    for_examples = 16 * rows * (columns + plan.hidden + 4 * examples.classes)
    for_network = 40 * plan.hidden * (columns + examples.classes)  # with its gradient and Adam's moments
    check_memory(for_examples + for_network, "training", "Lower --hidden or --per-class.")
