"""Answers and votes against gold. The task is the unit of every interval."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from analysis import statistics
from analysis.columns import with_intervals
from analysis.fusion.tables import RECOMMENDED
from analysis.results import BASELINE

CONFIDENCE_EDGES = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99, 1)
NEGLIGIBLE_DIFFERENCE = 0.02  # in error: too small to be worth more gold
ALLOWANCE = 1.5  # the more gold the recommended answer learns from, the further it may move from plurality


def with_interval(name: str, interval: statistics.Interval | np.ndarray) -> dict[str, Any]:
    return dict(zip(with_intervals(name), interval, strict=True))


def summary(rules: list[str], wrong: np.ndarray, expected: np.ndarray, tied: np.ndarray) -> pd.DataFrame:
    """summary.csv, from arrays of (rules, gold tasks). `expected` is the probability of an error, however ties fall."""
    columns, tasks, base = {"rule": rules}, wrong.shape[1], wrong[rules.index(BASELINE)]

    def less(rule: str, errors: np.ndarray) -> np.ndarray:
        return np.where(np.equal(rules, rule), np.nan, paired(errors - errors[rules.index(rule)]))

    for prefix, errors in (("", wrong * 1), ("expected_", expected)):
        columns |= with_interval(f"{prefix}error", statistics.binomial(errors.sum(axis=1), tasks))
        columns |= with_interval(f"{prefix}difference", less(BASELINE, errors))
    counts = {"fixed": (base & ~wrong).sum(axis=1), "broken": (wrong & ~base).sum(axis=1), "ties": tied.sum(axis=1)}
    behind = with_interval("recommended_difference", less(RECOMMENDED, expected))
    return pd.DataFrame({**columns, **counts, "tasks": tasks, **behind})


def paired(differences: np.ndarray) -> statistics.Interval:
    """The mean difference in error, with the tasks along the last axis."""
    return paired_from_sums(differences.sum(axis=-1), (differences**2).sum(axis=-1), differences.shape[-1])


def paired_from_sums(
    total: np.ndarray, squares: np.ndarray, tasks: np.ndarray | int, comparisons: int = 1, widest: float = 1
) -> statistics.Interval:
    """Bonett and Price's interval, which adds one task that only the first rule gets wrong, and one the other way.

    It is widened to hold for that many `comparisons` at once. No difference is over `widest`. No tasks give no value.
    """
    size = np.where(np.asarray(tasks) > 0, tasks, np.nan)
    centre = total / (size + 2)
    variance = ((squares + 2) / (size + 2) - centre**2) / (size + 2)
    reach = ndtri(1 - statistics.TAIL / comparisons) * np.sqrt(variance)
    return statistics.Interval(*np.clip([total / size, centre - reach, centre + reach], -widest, widest))


def voters_against(voter: np.ndarray, differences: np.ndarray, voters: int) -> statistics.Interval:
    """Each voter's error less a rule's, on its own tasks. The intervals hold together, so the best may be picked."""
    votes, total, squares = (np.bincount(voter, amounts, voters) for amounts in (None, differences, differences**2))
    return paired_from_sums(total, squares, votes, int(np.count_nonzero(votes)))


def labels_to_settle(unlike: float, labelled: int, tasks: int) -> int:
    """How many more random labels would measure any difference of two rules to within `NEGLIGIBLE_DIFFERENCE`.

    The difference seen so far is too rough to plan on: one that was large by luck would promise too few labels.

    Args:
        unlike: The share of all tasks on which the two rules differ, which bounds the variance of a task's difference.
    """
    sizes = np.arange(max(labelled, 1), tasks + 1)
    reach = ndtri(1 - statistics.TAIL) * np.sqrt(ALLOWANCE * unlike * sizes + 2) / (sizes + 2)
    return int(sizes[reach <= NEGLIGIBLE_DIFFERENCE].min(initial=tasks) - labelled)


def class_shares(
    task: np.ndarray, label: np.ndarray, probability: np.ndarray, gold: np.ndarray, classes: int
) -> statistics.Interval:
    """Prediction-powered inference: the mean probability over all tasks, plus its mean error on the gold ones.

    The first three arrays have an entry for each task and candidate class, out of fold. `gold` is -1 outside the
    random sample. The interval is the binomial one, for the number of gold tasks that would be as precise alone.
    """
    known, tasks = gold[task] >= 0, len(gold)
    counts = np.bincount(gold[gold >= 0], minlength=classes)
    size = counts.sum()
    predicted, on_gold, on_truths, squares, model_variance = (
        np.bincount(label, probability * amounts, classes)
        for amounts in (1 / tasks, known, label == gold[task], probability * known, (1 - probability) / tasks)
    )
    correction = (counts - on_gold) / size
    share = np.clip(predicted + correction, 0, 1)
    # A small sample often holds none of a class's rare errors, so one is added, and the model's estimate is a floor.
    residual = np.maximum((counts - 2 * on_truths + squares - size * correction**2 + 1) / size, model_variance)
    smoothed = (share * size + 1) / (size + 2)
    spread = smoothed * (1 - smoothed)
    effective = np.maximum(1 / (1 / tasks + (1 / size - 1 / tasks) * residual / spread), 1)
    return statistics.binomial(share * effective, effective)


def calibration(confidence: np.ndarray, right: np.ndarray) -> pd.DataFrame:
    """calibration.csv: in each band of confidence that has tasks, the mean confidence and the accuracy."""
    edges = np.array(CONFIDENCE_EDGES, float)
    band = np.searchsorted(edges[1:-1], confidence, side="right")
    tasks, claimed, hits = (np.bincount(band, amounts, len(edges) - 1) for amounts in (None, confidence, right))
    table = {"from": edges[:-1], "to": edges[1:], "tasks": tasks, "confidence": claimed / np.maximum(tasks, 1)}
    table |= with_interval("accuracy", statistics.binomial(hits, tasks))
    return pd.DataFrame(table)[tasks > 0].reset_index(drop=True)


def margins(task: np.ndarray, label: np.ndarray, gold: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    """δ: over the gold tasks of a class, the mean of its share of the votes less a rival's. Votes are on gold tasks."""
    size = len(classes)
    answers, votes = np.unique(task.astype(np.int64) * size + label, return_counts=True)
    of_task, voted = np.divmod(answers, size)
    share, truth = votes / np.bincount(task)[of_task], gold[of_task]
    own = np.bincount(of_task, share * (voted == truth))[of_task]
    total, squares, products = (
        np.bincount(truth * size + voted, amounts, size**2).reshape(size, size)
        for amounts in (share, share**2, share * own)
    )
    lead, lead_squares = total.diagonal()[:, None] - total, squares.diagonal()[:, None] - 2 * products + squares
    tasks = np.bincount(gold[gold >= 0], minlength=size)
    rows, rivals = np.nonzero((tasks > 0)[:, None] & ~np.eye(size, dtype=bool))
    n, names = tasks[rows], np.array(list(classes), object)
    delta = lead[rows, rivals] / n
    # One made-up task at each end of [-1, 1] keeps a few tasks that agree from looking certain.
    centre = lead[rows, rivals] / (n + 2)
    variance = ((lead_squares[rows, rivals] + 2) / (n + 2) - centre**2) / (n + 1)
    reach = stdtrit(n + 1, 1 - statistics.TAIL) * np.sqrt(variance)
    interval = statistics.Interval(delta.round(14), np.maximum(centre - reach, -1), np.minimum(centre + reach, 1))
    return pd.DataFrame({"class": names[rows], "rival": names[rivals], **with_interval("delta", interval), "tasks": n})
