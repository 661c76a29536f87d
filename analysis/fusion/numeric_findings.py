"""What a fused table of numbers shows, in plain words, the same in the terminal and the report."""

import numpy as np
import pandas as pd

from analysis import entries
from analysis.fusion.remarks import HOW_TO_REVIEW, NAMED, agreement, copies, sentences, some_voters, use_of_gold
from analysis.fusion.tables import BASELINES, RECOMMENDED, Fusion
from analysis.labels import WIDE_LABEL, short_labels
from analysis.statistics import BETTER, NOT_CLEAR, WORSE, verdict
from analysis.table import Table
from analysis.wording import counted, digits_apart, listed, number, rule_name

OUTCOMES = {BETTER: "beats", WORSE: "does worse than", NOT_CLEAR: "is not clearly better or worse than"}
LONG_RECORD = 10  # votes, from which a voter may be named
ROUNDING = 1e-12
FEWEST_FOR_INTERVALS = 19  # gold tasks: a further one is the worst of 20 with a probability of 5%


def findings(fusion: Fusion) -> list[str]:
    scores = [_odd_gold, _source_of_gain, _other_rules, _mean_score, _intervals] if fusion.is_scored else []
    faults = _wild_votes, _strays, copies, _left_out
    return sentences(fusion, _headline, *scores, *faults, _voters, agreement, use_of_gold, _next_step)


def rules_table(fusion: Fusion) -> Table:
    if fusion.is_scored:
        rows = [
            [row["rule"], entries.plain(row, "error"), entries.plain(row, f"{fusion.baseline}_difference")]
            for row in fusion.summary.to_dict("records")
        ]
        return Table(["rule", "mean absolute error (95%)", f"less the {fusion.baseline}'s (95%)"], rows)
    scores = fusion.labels[list(fusion.run["rules"])]
    gaps = abs(scores.sub(scores[RECOMMENDED], axis=0)).mean()
    rows = [[rule, number(scores[rule].mean(), 4), number(gaps[rule])] for rule in scores]
    return Table(["rule", "mean score", "mean distance from the recommended"], rows)


def named_voters(fusion: Fusion) -> set[str]:
    discounted = fusion.voters.loc[fusion.voters["counts_as"] < 1, "voter"].head(4 * NAMED)
    return {*discounted, *(row["voter"] for column in ("bias", "spread") for row in _extremes(fusion, column))}


def _headline(fusion: Fusion) -> str:
    if not fusion.is_scored:
        if fusion.run["shared_tasks"] == 0:
            return "No task has more than one vote, so there is nothing to weigh."
        lack = "gold for a random sample" if fusion.run["gold_tasks"] else "gold"
        return (
            f"Without {lack} it cannot be known whether weighting beats the mean here, or if all voters share a bias."
        )
    rows = fusion.summary.set_index("rule")
    own, errors = rows.loc[RECOMMENDED], rows["error"]
    method = "Learning from the gold" if fusion.is_anonymous or _gains_by_gold(fusion) else "Weighting"
    ours, mean, median = (
        number(errors[rule], digits_apart(own["error"], errors[fusion.baseline], 3))
        for rule in (RECOMMENDED, *BASELINES)
    )
    return (
        f"{method} {OUTCOMES[verdict(own, f'{fusion.baseline}_difference')]} the {fusion.baseline} here: on "
        f"{counted(int(own['tasks']), 'gold task')} the recommended answer is off by {ours} on average, the mean by "
        f"{mean} and the median by {median}."
    )


def _gains_by_gold(fusion: Fusion) -> bool:
    """Whether most of a clear lead over the baseline came only once the gold had corrected the scores."""
    rows, unaided = fusion.summary.set_index("rule"), fusion.run["error_without_gold"]
    own, base = rows.loc[[RECOMMENDED, fusion.baseline], "error"]
    return verdict(rows.loc[RECOMMENDED], f"{fusion.baseline}_difference") == BETTER and unaided - own > base - unaided


def _source_of_gain(fusion: Fusion) -> str:
    unaided = number(fusion.run["error_without_gold"])
    return f"Without gold, the recommended answer is off by {unaided}." if _gains_by_gold(fusion) else ""


def _other_rules(fusion: Fusion) -> str:
    others = fusion.summary.set_index("rule").drop([*BASELINES, RECOMMENDED])
    worse = others.index[verdict(others, f"{fusion.baseline}_difference") == WORSE].map(rule_name).tolist()
    return f"Clearly worse than the {fusion.baseline}: {listed(worse)}." if worse else ""


def _mean_score(fusion: Fusion) -> str:
    row = fusion.mean_score.iloc[0]
    width = row["mean_high"] - row["mean_low"]
    digits = 3 + int(np.log10(max(abs(row["mean"]) / width / 3, 1))) if width > 0 else 3  # to a tenth of the width
    mean, low, high, votes = (number(row[key], digits) for key in ("mean", "mean_low", "mean_high", "vote_mean"))
    return f"The true mean score is {mean}{f' ({low} to {high})' if width > 0 else ''}. The votes average {votes}."


def _odd_gold(fusion: Fusion) -> str:
    """A slip in one truth widens the intervals, and shifts the mean score and every voter's bias."""
    gold = fusion.labels[fusion.labels["source"] == "gold"]
    errors = abs(gold["label"] - gold[RECOMMENDED])
    if np.count_nonzero(errors) < LONG_RECORD or errors.max() <= errors.sum() / 2:
        return ""
    row = gold.loc[errors.idxmax()]
    return (
        f"Check the gold of task {short_labels([row['task']], WIDE_LABEL)[row['task']]}. It is {number(row['label'])} "
        f"where the votes give {number(row[RECOMMENDED])}, which is over half of the error on all gold."
    )


def _intervals(fusion: Fusion) -> str:
    labels, sample = fusion.labels[fusion.labels["source"] != "gold"], fusion.run["sample_tasks"]
    if labels.empty:
        return ""
    if sample < FEWEST_FOR_INTERVALS:
        return f"The labels have no intervals yet: those need {FEWEST_FOR_INTERVALS} random gold tasks, not {sample}."
    reach = (labels["label_high"] - labels["label_low"]).median() / 2
    return f"Each label has a 95% interval, label_low to label_high, which typically reaches {number(reach)} each way."


def _wild_votes(fusion: Fusion) -> str:
    if not (wild := fusion.run["wild_votes"]):
        return ""
    return f"The recommended answer sets aside {counted(wild, 'wild vote')}, far from the others on the same task."


def _strays(fusion: Fusion) -> str:
    if not (strays := fusion.run["stray_tasks"]):
        return ""
    return (
        f"Check {counted(strays, 'task')} whose only vote lies far outside the usual range, as such a vote sways the "
        "mean score. Look for the largest doubt in labels.csv."
    )


def _left_out(fusion: Fusion) -> str:
    names = some_voters(fusion, fusion.voters["counts_as"] == 0)
    return f"Voters whose numbers do not rise and fall with the others' are left out: {names}." if names else ""


def _extremes(fusion: Fusion, column: str) -> list[pd.Series]:
    """The voters with the lowest and the highest value, unless rounding is all that parts them."""
    voters = fusion.voters[fusion.voters["votes"] >= LONG_RECORD].dropna(subset=column)
    if len(voters) < 2 or np.ptp(voters[column]) <= ROUNDING * abs(fusion.labels["label"]).median():
        return []
    return [voters.sort_values(column, kind="stable").iloc[end] for end in (0, -1)]


def _voters(fusion: Fusion) -> str:
    said: list[str] = []
    for column, plural in (("bias", "biases"), ("spread", "spreads")):
        ends = [
            f"{number(row[column])} (voter {fusion.voter_labels[row['voter']]})" for row in _extremes(fusion, column)
        ]
        said += [f"{plural} {'' if said else 'run '}from {ends[0]} to {ends[1]}"] if ends else []
    if not said:
        return ""
    whose = "The voters'" if fusion.voters["votes"].min() >= LONG_RECORD else "Of the busier voters, the"
    return f"{whose} {', and the '.join(said)}."


def _next_step(fusion: Fusion) -> str:
    if not fusion.run["review"]:
        return ""
    if fusion.is_scored:
        return f"To sharpen the scores and their intervals, {HOW_TO_REVIEW}."
    sample = counted(fusion.run["review"].get("random", 0), "task")
    return (
        f"To correct the scores and give each an interval, {HOW_TO_REVIEW}. It starts with a random sample of {sample}."
    )
