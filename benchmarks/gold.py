"""What gold does to `fuse` on public sets. Run: python -m benchmarks.gold PART FOLDER...

Each subfolder of a FOLDER has a label.csv and a truth.csv. Labels are scored on the tasks that were not given as gold.

picked  gold that was not drawn at random, with no --gold-sample: how often it asks, and what is lost where it does not
panels  what is lost by keeping only the advised voters, and how far the error of that second run is off
settle  whether the advised number of further labels is enough
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

import simulator
from analysis.fusion.tables import Fusion
from benchmarks.fusion import fitted, public_sets
from benchmarks.workload import report
from simulator.real_votes.fusing import choose_rules
from simulator.real_votes.gold_question import GoldQuestion, learn_or_ask
from simulator.real_votes.numeric.grades import learner
from simulator.real_votes.review import RANDOM, Review
from simulator.real_votes.table import VoteTable
from simulator.real_votes.tabulating import fuse_table
from simulator.votes import NONE

GOLD_TASKS, DRAWS, RANDOM_DRAWS = 50, 5, 20
MOSTLY = 0.7


def shuffled_truths(table: VoteTable, draw: int) -> np.ndarray:
    return np.random.default_rng(draw).permutation(np.flatnonzero(table.has_gold))


def with_gold_on(table: VoteTable, tasks: np.ndarray) -> VoteTable:
    return replace(table, gold=np.where(np.isin(np.arange(len(table.tasks)), tasks), table.gold, NONE))


def picks(table: VoteTable, labels: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Up to 50 tasks of each kind of gold, in each draw."""
    assert table.gold is not None
    for draw in range(RANDOM_DRAWS):
        yield "random", shuffled_truths(table, draw)[:GOLD_TASKS]
    for draw in range(DRAWS):
        tasks = shuffled_truths(table, draw)
        truths, is_wrong = table.gold[tasks], (labels != table.gold)[tasks]
        turn = pd.Series(truths).groupby(truths).cumcount().to_numpy()
        corrections = tasks[is_wrong][: int(MOSTLY * GOLD_TASKS)]
        confirmed = tasks[~is_wrong][: round(len(corrections) * (1 - MOSTLY) / MOSTLY)]
        yield "one class", tasks[truths == pd.unique(truths)[draw % len(set(truths))]][:GOLD_TASKS]
        yield "balanced", tasks[np.argsort(turn, kind="stable")][:GOLD_TASKS]
        yield "all corrections", tasks[is_wrong][:GOLD_TASKS]
        yield "mostly corrections", np.append(corrections, confirmed)


def picked(sets: dict[str, VoteTable]) -> None:
    rows = []
    for table in sets.values():
        votes, rules = fitted(table, [])
        consensus = rules["recommended"]
        for kind, tasks in picks(table, consensus.labels):
            seen = with_gold_on(table, tasks)
            learn = learner(consensus, seen, votes)
            others, row = table.has_gold & ~seen.has_gold, {"kind": kind, "asks": False}

            def lost(labels: np.ndarray, before=consensus.labels, truth=table.gold, others=others) -> float:
                return np.mean((before == truth)[others]) - np.mean((labels == truth)[others])

            row["if called random"] = lost(learn_or_ask(Review(seen, RANDOM), learn).labels)
            try:
                row["by default"] = lost(learn_or_ask(Review(seen), learn).labels)
            except GoldQuestion:
                row["asks"] = True
            rows.append(row)
    kinds = pd.DataFrame(rows).groupby("kind", sort=False)
    worst = kinds[["by default", "if called random"]].max().add_prefix("worst loss ")
    print(kinds["asks"].agg(draws="size", asks="mean").join(worst).to_string(float_format="{:.3f}".format))
    report("worst loss without a question", 100 * worst.iloc[:, 0].max(), "points", at_most=3)


def fused(table: VoteTable, gold_tasks: np.ndarray) -> Fusion:
    return fuse_table(with_gold_on(table, gold_tasks), choose_rules([], None), "", RANDOM)


def followed_panel(table: VoteTable, gold_tasks: np.ndarray) -> dict[str, float]:
    """As a user would follow it: the panel's rows of the table, and the same gold. A task with no vote is wrong."""
    first = fused(table, gold_tasks)
    if not first.panels["advised"].any():
        return {"advised": 0}
    advice = first.panels[first.panels["advised"]].iloc[0]
    tasks, voters, classes = (np.array(names, object) for names in (table.tasks, table.voters, table.classes))
    votes = pd.DataFrame({"task": tasks[table.task], "voter": voters[table.voter], "label": classes[table.label]})
    truth = pd.Series(classes[table.gold], pd.Index(tasks, name="task"))
    kept = votes[votes["voter"].isin(first.voters.nsmallest(advice["voters"], "rank")["voter"])]
    exactly = simulator.Layout(exact_labels=True)
    second = simulator.fuse(kept, gold=truth.iloc[gold_tasks], gold_sample=RANDOM, rules=[], layout=exactly)
    others = truth[table.has_gold].drop(tasks[gold_tasks])
    before, after = (run.labels.set_index("task")["label"].reindex(others.index).ne(others) for run in (first, second))
    reported = second.summary.iloc[-1]
    return {
        "advised": 1,
        "votes kept": advice["vote_share"],
        "lost": after.mean() - before.mean(),
        "quoted less rerun": advice["error"] - reported["error"],
        "rerun less truth": reported["error"] - after.mean(),
    }


def panels(sets: dict[str, VoteTable]) -> None:
    for size in (GOLD_TASKS, 4 * GOLD_TASKS):
        rows = pd.DataFrame(
            {"set": name, **followed_panel(table, shuffled_truths(table, draw)[:size])}
            for name, table in sets.items()
            for draw in range(DRAWS if table.has_gold.sum() >= 1.5 * size else 0)
        )
        print(f"{size} gold tasks", rows.groupby("set").mean().to_string(float_format="{:.3f}".format), sep="\n")
        print(rows.mean(numeric_only=True).to_string(float_format="{:.3f}".format))
        report(f"mean loss in {rows['lost'].count()} of {len(rows)} draws", 100 * rows["lost"].mean(), "", at_most=1)
        report("  draws that lose at most 3 points", 100 * (rows["lost"].dropna() <= 0.03).mean(), "%", at_least=95)
        report("  worst loss", 100 * rows["lost"].max(), "points")


def settle(sets: dict[str, VoteTable]) -> None:
    again = []
    for table in sets.values():
        for draw in range(DRAWS):
            tasks = shuffled_truths(table, draw)
            wanted = fused(table, tasks[:GOLD_TASKS]).run["labels_to_settle"]
            if 0 < wanted < len(tasks) - GOLD_TASKS:
                again.append(fused(table, tasks[: GOLD_TASKS + wanted]).run["labels_to_settle"])
    report(f"of {len(again)} draws, those that then ask for no more", 100 * np.mean(np.equal(again, 0)), "%")


if __name__ == "__main__":
    parts: dict[str, Callable[..., None]] = {part.__name__: part for part in (picked, panels, settle)}
    if len(sys.argv) < 3 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]]({name: table for folder in sys.argv[2:] for name, table in public_sets(folder)})
