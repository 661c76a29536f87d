"""From a table of numbers to the tables of results."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.fusion import numeric_scores
from analysis.fusion.scores import with_interval
from analysis.fusion.tables import RECOMMENDED, Fusion
from analysis.statistics import Interval
from simulator.errors import InputError
from simulator.real_votes.describing import agreement, describe
from simulator.real_votes.fusing import fit_rules
from simulator.real_votes.gold_question import check_scores_differ_little
from simulator.real_votes.numeric.calibration import calibrated, intervals
from simulator.real_votes.numeric.consensus import Consensus, recommend
from simulator.real_votes.numeric.votes import NumericVotes
from simulator.real_votes.review import CHOSEN, Review
from simulator.real_votes.table import VoteTable
from simulator.rules import FixedSettings
from simulator.votes import NONE

REVIEW_DIGITS = 3  # after the first of a vote's typical deviation
COPIED = 0.1  # of the gold, from which it is no coincidence


def fuse_numbers(table: VoteTable, rules: Mapping[str, FixedSettings], name: str, gold_sample: str | None) -> Fusion:
    votes, review, known = NumericVotes.of(table), Review(table, gold_sample), table.has_gold
    truths, sample = np.full(len(known), np.nan), review.in_sample
    if table.gold is not None:
        truths[known] = table.values[table.gold[known]]
    consensus = recommend(votes)
    decimals = max(REVIEW_DIGITS - int(np.log10(consensus.typical or 1e-9)), 0)
    _check_not_our_own(truths[known], consensus.labels[known], decimals)
    scores = calibrated(consensus, votes, truths, review.among(sample))
    if review.is_assumed.any():
        without = calibrated(consensus, votes, truths, review.among(Review(table, CHOSEN).in_sample))
        check_scores_differ_little(review, truths, scores, without, consensus.doubt)
    decisions = votes.baselines() | ({} if table.anonymous else fit_rules(votes, rules))
    decisions[RECOMMENDED] = replace(consensus, labels=scores)

    label = np.where(known, truths, scores)
    labels = {"task": table.tasks, **{rule: each.labels for rule, each in decisions.items()}, "label": label}
    voters = {"voter": table.voters, "votes": votes.per_voter, **_records(table, votes, consensus, label)}
    run: dict[str, Any] = {"wild_votes": int(np.sum(voters["wild_votes"])), "median_share": consensus.median_share}
    run["stray_tasks"] = int(np.sum(consensus.is_stray & ~known))
    tables = {"agreement": agreement(table)}
    if table.gold is not None:
        low, high = np.where(known, truths, intervals(scores, consensus.doubt, votes, truths, sample))
        labels |= {"label_low": low, "label_high": high}
    if sample.any():
        answers = np.array([each.labels[sample] for each in decisions.values()])
        tables["summary"] = numeric_scores.summary(list(decisions), answers, truths[sample])
        mean = with_interval("mean", mean_score(consensus, scores, sample, truths))
        tables["mean_score"] = pd.DataFrame([{**mean, "label_mean": label.mean(), "vote_mean": votes.value.mean()}])
        on_gold = sample[votes.task]
        misses = votes.value[on_gold] - truths[votes.task[on_gold]]
        voters |= numeric_scores.voters_on_gold(votes.voter[on_gold], misses, votes.voters)
        run["error_without_gold"] = float(abs(truths - consensus.labels)[sample].mean())

    labels |= {"doubt": np.where(known, 0, consensus.doubt), "source": np.array(["votes", "gold"], object)[known * 1]}
    voters |= {f"weight_{rule}": each.weights for rule, each in decisions.items() if each.weights is not None}
    to_read = {"label": scores.round(decimals), "doubt": consensus.doubt.round(decimals)}
    rows = review.rows(to_read, truths, -consensus.doubt)
    run = describe(name, votes, rules, decisions, review, rows) | run
    return Fusion(run, pd.DataFrame(labels), pd.DataFrame(voters)[: run["voters"]], review=rows, **tables)


def mean_score(consensus: Consensus, scores: np.ndarray, sample: np.ndarray, truths: np.ndarray) -> Interval:
    """The gold may be in other units than the votes, so their typical deviation changes as the scores' spread did."""
    before, after = (abs(each - np.median(each)).mean() for each in (consensus.labels, scores))
    return numeric_scores.true_mean(
        scores, sample, truths[sample], consensus.typical * (after / before if before else 1)
    )


def _records(table: VoteTable, votes: NumericVotes, consensus: Consensus, label: np.ndarray) -> dict[str, Any]:
    """Columns of voters.csv. A task's only vote says nothing of its voter, unless the task has gold."""
    counts = votes.spread(table.has_gold | (votes.per_task > 1)) & votes.is_usual(consensus.is_wild)
    compared, name = votes.by_voter(counts), consensus.name
    bias = votes.by_voter((votes.value - votes.spread(label)) * counts) / np.where(compared > 0, compared, np.nan)
    copies = np.flatnonzero((name != NONE) & (name != np.arange(votes.voters)))
    twin = np.full(votes.voters, NONE)
    twin[copies], twin[name[copies]] = name[copies], copies
    return {
        "bias": bias,
        "slope": consensus.slope,
        "spread": consensus.spread,
        "wild_votes": votes.by_voter(consensus.is_wild).astype(int),
        "counts_as": (name != NONE) / np.bincount(name + 1)[name + 1],
        "overlaps_with": np.array([*table.voters, ""], object)[twin],
    }


def _check_not_our_own(truths: np.ndarray, scores: np.ndarray, decimals: int) -> None:
    """A truth that was found by itself hardly ever equals a score that review.csv had to round."""
    rounded = scores.round(decimals)
    copied = np.sum((truths == rounded) & (abs(rounded - scores) > 10.0 ** -(decimals + REVIEW_DIGITS)))
    if copied > max(2, COPIED * len(truths)):
        raise InputError(
            f"{copied:,} of the {len(truths):,} gold values are the label of review.csv, to its last digit. A copy of "
            "the label would make the error look too small. Write the true number for each task, or leave it empty."
        )
