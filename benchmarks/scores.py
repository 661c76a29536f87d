"""Accuracy, coverage and cost of fusing numbers and grades. Run: python -m benchmarks.scores PART

numbers SET...    with gold on 50 random tasks, and without. Each folder has a label.csv and a truth.csv
grades SET...     ordinal against nominal, likewise
generated [SEED]  as `numbers`, on generated tables of random sizes
cost              a million numbers against a million votes for ten classes
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import simulator
from analysis.columns import INTERVAL, NOMINAL, ORDINAL
from analysis.fusion.tables import Fusion
from benchmarks.fusion import DRAWS, GOLD_TASKS, MILLION, as_frame, show
from benchmarks.workload import median_seconds, peak_megabytes, report
from simulator.real_votes.fusing import choose_rules
from simulator.real_votes.numeric.consensus import recommend
from simulator.real_votes.numeric.grades import learner
from simulator.real_votes.numeric.tabulating import mean_score
from simulator.real_votes.numeric.votes import NumericVotes
from simulator.real_votes.reading import Layout, read_votes
from simulator.real_votes.review import RANDOM, Review
from simulator.real_votes.table import VoteTable
from simulator.real_votes.tabulating import fuse_table
from simulator.rules.tables import recommended
from simulator.votes import NONE, Votes
from tests.crowds import crowd, without_gold
from tests.raters import NOISES, raters

TABLES_OF_A_NOISE = 12


def public_set(folder: str, scale: str) -> VoteTable:
    return read_votes(Path(folder, "label.csv"), Path(folder, "truth.csv"), Layout(scale=scale))


def fused(table: VoteTable) -> Fusion:
    return fuse_table(table, choose_rules([], None, table.scale), "", RANDOM)


def draws(table: VoteTable, count: int) -> Iterator[tuple[VoteTable, np.ndarray]]:
    """The table with some of its gold, and the other tasks whose truth is known."""
    assert table.gold is not None
    for draw in range(count):
        given, scored = np.split(np.random.default_rng(draw).permutation(np.flatnonzero(table.has_gold)), [GOLD_TASKS])
        some = np.full_like(table.gold, NONE)
        some[given] = table.gold[given]
        yield replace(table, gold=some), scored


def errors_of_numbers(table: VoteTable, count: int = DRAWS) -> pd.Series:
    """Mean absolute errors, and coverage. The mean score is that of the tasks whose truth is known."""
    truths, known, rows = table.values[table.gold], table.has_gold, []
    unaided, consensus = fused(without_gold(table)).labels, recommend(NumericVotes.of(table))
    of_known = replace(consensus, labels=consensus.labels[known])
    for seen, scored in draws(table, count):
        given, labels = seen.has_gold, {name: column.to_numpy() for name, column in fused(seen).labels.items()}
        answers = {"mean": labels["mean"], "median": labels["median"], "no gold": unaided["label"].to_numpy()}
        row = {name: abs(each - truths)[scored].mean() for name, each in (answers | {"gold": labels["label"]}).items()}
        row["covered"] = np.mean(((labels["label_low"] <= truths) & (truths <= labels["label_high"]))[scored])
        row["reach"] = np.median((labels["label_high"] - labels["label"])[scored])
        _, low, high = mean_score(of_known, labels["recommended"][known], given[known], truths[known])
        rows.append(row | {"mean covered": low <= truths[known].mean() <= high, "mean's reach": (high - low) / 2})
    return pd.DataFrame(rows).mean()


def judge_numbers(table: pd.DataFrame) -> None:
    over_baseline = table["no gold"] / table[["mean", "median"]].min(axis=1)
    report("without gold over the better baseline, at worst", over_baseline.max(), "times", at_most=1.05)
    report("with gold over without, at worst", (table["gold"] / table["no gold"]).max(), "times", at_most=1.05)
    report("truths in their intervals, at worst", 100 * table["covered"].min(), "%", at_least=92)
    report("mean scores in their intervals", 100 * table["mean covered"].mean(), "%", at_least=92)


def numbers(*folders: str) -> None:
    judge_numbers(show({Path(folder).name: errors_of_numbers(public_set(folder, INTERVAL)) for folder in folders}))


def generated(seed: str = "1") -> None:
    """Errors are given over that of the better baseline."""
    rng, rows = np.random.default_rng(int(seed)), {}
    for noise in NOISES:
        tables = []
        for _ in range(TABLES_OF_A_NOISE):
            per_task = int(rng.integers(3, 11))
            sizes = int(rng.integers(200, 2000)), per_task * int(rng.choice([1, 1, 4, 30])), per_task
            table = read_votes(*raters(int(rng.integers(10**9)), noise, *sizes), Layout(scale=INTERVAL))
            errors = errors_of_numbers(table, 5)
            tables.append(errors / np.where(errors.index.str.contains("covered"), 1, errors[["mean", "median"]].min()))
        rows[noise] = pd.DataFrame(tables).mean()
    judge_numbers(show(rows))


def grades(*folders: str) -> None:
    rows: dict[str, dict[str, float]] = {Path(folder).name: {} for folder in folders}
    for folder, row in zip(folders, rows.values(), strict=True):
        for scale in (NOMINAL, ORDINAL):
            table = public_set(folder, scale)
            votes, numbers = Votes.of(table), np.array(table.classes, float)
            learn, truths = learner(recommended.recommend(votes), table, votes), numbers[table.gold]
            row[scale] = abs(numbers[learn(np.empty(0, int)).labels] - truths)[table.has_gold].mean()
            answers = ((learn(Review(seen, RANDOM).among(seen.has_gold)), rest) for seen, rest in draws(table, DRAWS))
            row[f"{scale} with gold"] = float(
                np.mean([abs(numbers[own.labels] - truths)[rest].mean() for own, rest in answers])
            )
    results = show(rows)
    for gold in ("", " with gold"):
        ratios = results[f"{ORDINAL}{gold}"] / results[f"{NOMINAL}{gold}"]
        report(f"ordinal over nominal{gold}, at worst", ratios.max(), "times", at_most=1)


def cost() -> None:
    """From a DataFrame to the tables. Every number differs, which is the slowest to read."""
    simulator.fuse("example"), simulator.fuse(raters(0)[0])  # loads the kernels
    sizes = MILLION["tasks"], MILLION["voters"], MILLION["per_task"]
    frame, truths = raters(1, "uneven", *sizes)
    work: dict[str, Callable[[], object]] = {
        "ten classes": partial(simulator.fuse, as_frame(crowd(1, **MILLION))),
        "numbers": partial(simulator.fuse, frame.sample(frac=1, random_state=1)),
        "numbers with 1,000 gold": partial(simulator.fuse, frame, gold=truths[:1000], gold_sample=RANDOM),
    }
    seconds = median_seconds(work, 3)
    for name, each in seconds.items():
        report(name, each, "s")
    report("numbers over classes", seconds["numbers"] / seconds["ten classes"], "times", at_most=1)
    memory, less = peak_megabytes(work["numbers"]), peak_megabytes(partial(simulator.fuse, frame[: len(frame) // 4]))
    report("memory", memory, "MB")
    report("  over that of a quarter of the votes", memory / less, "times", at_most=4.4)


if __name__ == "__main__":
    parts: dict[str, Callable[..., None]] = {"numbers": numbers, "grades": grades, "generated": generated, "cost": cost}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](*sys.argv[2:])
