"""Answers and votes that are numbers or grades, against gold. The task is the unit of every interval."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from analysis import statistics
from analysis.fusion.scores import paired_from_sums, with_interval
from analysis.fusion.tables import BASELINES
from analysis.results import BASELINE
from analysis.statistics import Interval

UNCHECKED = 3  # widths of the gold's range, beyond it


def summary(rules: list[str], answers: np.ndarray, truths: np.ndarray) -> pd.DataFrame:
    """summary.csv, from the answers of (rules, gold tasks)."""
    errors = abs(answers - truths)
    columns = {"rule": rules, **with_interval("error", _mean_error(errors))}
    for baseline in BASELINES:
        differences = errors - errors[rules.index(baseline)]
        paired = statistics.mean(differences.sum(axis=1), (differences**2).sum(axis=1), len(truths))
        columns |= with_interval(f"{baseline}_difference", np.where(np.equal(rules, baseline), np.nan, paired))
    return pd.DataFrame({**columns, "rms_error": np.sqrt((errors**2).mean(axis=1)), "tasks": len(truths)})


def in_grades(rules: list[str], errors: np.ndarray, widest: float) -> dict[str, Any]:
    """Columns of summary.csv, from the grades by which (rules, gold tasks) are off, which are `widest` at most."""
    differences = errors - errors[rules.index(BASELINE)]
    paired = paired_from_sums(differences.sum(axis=1), (differences**2).sum(axis=1), errors.shape[1], widest=widest)
    columns = with_interval("grade_error", _mean_error(errors))
    return columns | with_interval("grade_difference", np.where(np.equal(rules, BASELINE), np.nan, paired))


def _mean_error(errors: np.ndarray) -> Interval:
    """Errors are skewed, so it is the gamma interval at their scatter. One task, or no error at all, gives none."""
    value, tasks = errors.mean(axis=-1), errors.shape[-1]
    if tasks == 1:
        return Interval(value, value * np.nan, value * np.nan)
    unit = tasks * 100 * np.where(value > 0, value, 1)  # in which no interval reaches 1, where those of rates end
    return Interval(value, *(end * unit for end in statistics.mean_rate(errors / unit[:, None])[1:]))


def true_mean(scores: np.ndarray, sample: np.ndarray, truths: np.ndarray, typical: float) -> Interval:
    """Prediction-powered inference: the mean of all scores, plus their mean error on the `sample` with those `truths`.

    A small sample often holds none of the rare errors, so one of a vote's `typical` size is added to their scatter. Nor
    can it vouch for scores far beyond its own range, so the interval holds if their excess is up to 100% off.
    """
    size, margin = len(truths), UNCHECKED * np.ptp(truths)
    excess = scores - (checked := np.clip(scores, truths.min() - margin, truths.max() + margin))
    versions = np.array([scores, checked, scores + excess])
    errors = truths - versions[:, sample]
    values = versions.mean(axis=1) + errors.mean(axis=1)
    if size == 1:
        return Interval(values[0], np.nan, np.nan)
    variances = versions.var(axis=1, ddof=1) / len(scores) + (errors.var(axis=1, ddof=1) + typical**2 / size) / size
    quantile, deviations = stdtrit(size - 1, 1 - statistics.TAIL), errors - errors.mean(axis=1, keepdims=True)
    reach = quantile * np.sqrt(variances)
    # Skewed errors lengthen one side, by the first term of Cornish and Fisher's expansion.
    lean = (
        (2 * quantile**2 + 1)
        / (6 * size**2)
        * (deviations**2 / np.fmax(variances, 1e-300)[:, None] * deviations).mean(axis=1)
    )
    return Interval(values[0], min(values - reach + lean.clip(max=0)), max(values + reach + lean.clip(min=0)))


def voters_on_gold(voter: np.ndarray, misses: np.ndarray, voters: int) -> dict[str, Any]:
    """Columns of voters.csv, from each vote on a gold task less its truth."""
    votes = np.bincount(voter, minlength=voters)
    with np.errstate(divide="ignore", invalid="ignore"):
        bias, error = (np.bincount(voter, amounts, voters) / votes for amounts in (misses, abs(misses)))
        spread = np.sqrt(np.bincount(voter, (misses - bias[voter]) ** 2, voters) / np.maximum(votes - 1, 0))
        reach = stdtrit(votes - 1, 1 - statistics.TAIL) * spread / np.sqrt(votes)
    interval = Interval(bias, bias - reach, bias + reach)
    return {"gold_votes": votes, **with_interval("gold_bias", interval), "gold_spread": spread, "gold_error": error}
