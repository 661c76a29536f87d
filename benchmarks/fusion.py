"""Accuracy and cost of fusing real votes. Run: python -m benchmarks.fusion PART

gold CROWDS PANELS [N] with gold on 50 or N random tasks. Each subfolder of the two has a label.csv and a truth.csv
no-gold CROWDS PANELS  without gold, also with the two constants of the recommended answer chosen on the other sets
crowds                 without gold, on generated crowds
mixtures               the lead over plurality on crowds with random settings
peer [FOLDER]          against crowd-kit's Dawid-Skene, which must be installed: labels, time and memory
default                the cost of a default fuse of a million votes
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import simulator
from analysis.fusion.scores import class_shares
from analysis.statistics import binomial
from benchmarks.workload import median_seconds, peak_megabytes, report
from simulator.real_votes.fusing import choose_rules, fit_rules
from simulator.real_votes.gold_question import learn_or_ask
from simulator.real_votes.numeric.grades import learner
from simulator.real_votes.reading import read_votes
from simulator.real_votes.review import RANDOM, Review
from simulator.real_votes.table import VoteTable
from simulator.rules import RULE_KINDS
from simulator.rules.tables import recommended
from simulator.votes import NONE, Decisions, Votes
from tests.crowds import CROWDS, any_crowd, crowd

PASSES = 20
GOLD_TASKS, DRAWS, BINS = 50, 20, 5
CONSTANTS = list(product((1 / 3, 1 / 2, 2 / 3), (0.025, 0.05, 0.1)))  # ebcc's share, and the usual correlation
SEEDS, MIXTURES = range(200, 203), range(6000, 6120)
MILLION = {"tasks": 200_000, "per_task": 5, "voters": 1000, "classes": 10, "accuracy": (0.3, 0.9)}
SHAPES = {
    "1,000 voters, 10 classes": {},
    "1,000 voters, 2 classes": {"classes": 2, "accuracy": (0.55, 0.9)},
    "1,000 voters, 300 classes": {"classes": 300},
    "100,000 voters, 10 classes": {"voters": 100_000},
    "5 judges, 2 of them copies, 10 classes": {"voters": 5, "clones": 2, "accuracy": (0.6, 0.9)},
}


def public_sets(folder: str) -> Iterator[tuple[str, VoteTable]]:
    for votes in sorted(Path(folder).glob("*/label.csv")):
        yield votes.parent.name, read_votes(votes, votes.with_name("truth.csv"))


def fitted(table: VoteTable, rules: list[str]) -> tuple[Votes, dict[str, Any]]:
    votes = Votes.of(table)
    return votes, fit_rules(votes, choose_rules(rules, None))


def accuracy(decisions: Decisions, table: VoteTable, scored: np.ndarray) -> float:
    """Ties count at their expected value."""
    assert table.gold is not None
    return decisions.probability_of(table.gold)[scored].mean()


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, in bins of equally many tasks."""
    bins = np.array_split(np.argsort(confidence, kind="stable"), BINS)
    return float(np.mean([abs((confidence - right)[each].mean()) for each in bins]))


def show(scores: dict[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame(scores).T
    print(pd.concat([table, table.mean().to_frame("mean").T]).to_string(float_format="{:.4f}".format))
    return table


def gold_draws(table: VoteTable, size: int) -> Iterator[dict[str, float]]:
    """Labels are scored on the other tasks. A class's true share is that among all the tasks with a known truth."""
    (votes, rules), truth, known = fitted(table, ["plurality"]), table.gold, np.flatnonzero(table.has_gold)
    assert truth is not None
    classes, number = len(table.classes), np.cumsum(table.has_gold) - 1
    true_shares = np.bincount(truth[known], minlength=classes) / len(known)
    for draw in range(DRAWS):
        given, scored = np.split(np.random.default_rng(draw).permutation(known), [size])
        some = np.full_like(truth, NONE)
        some[given] = truth[given]
        seen = replace(table, gold=some)
        consensus = rules["recommended"]
        answer = learn_or_ask(Review(seen, RANDOM), learner(consensus, seen, votes))
        candidates, kept = answer.candidates, table.has_gold[answer.candidates.task]
        row = {
            "plurality": accuracy(rules["plurality"], table, scored),
            "no gold": accuracy(rules["recommended"], table, scored),
            "recommended": accuracy(answer, table, scored),
            "calibration": calibration_error(answer.confidence[scored], (answer.labels == truth)[scored]),
        }
        if not table.open_answers:
            entries = number[candidates.task[kept]], candidates.label[kept], answer.posteriors[kept]
            _, low, high = class_shares(*entries, some[known], classes)
            alone = binomial(np.bincount(truth[given], minlength=classes), size)
            row["coverage"] = np.mean((low <= true_shares) & (true_shares <= high))
            row |= {"width": np.mean(high - low), "gold alone": np.mean(alone.high - alone.low)}
        yield row


def gold(crowds: str, panels: str, size: str = str(GOLD_TASKS)) -> None:
    """A set of open answers is shown, and left out of the targets."""
    tables = []
    for folder, least, most in ((crowds, 84, 0.05), (panels, 74, 0.07)):
        table = show({name: pd.DataFrame(gold_draws(each, int(size))).mean() for name, each in public_sets(folder)})
        closed = table.dropna()
        report(f"mean accuracy of {len(closed)} sets", 100 * closed["recommended"].mean(), "%", at_least=least)
        report("  calibration error", closed["calibration"].mean(), "", at_most=most)
        tables.append(table)
    table = pd.concat(tables)
    report("worst loss to plurality", 100 * (table["plurality"] - table["recommended"]).max(), "points", at_most=1)
    report("coverage of class shares", 100 * table["coverage"].mean(), "%", at_least=92)
    report("  width over that from gold alone", table["width"].mean() / table["gold alone"].mean(), "times", at_most=1)


def under_each_constant(table: VoteTable) -> pd.DataFrame:
    votes, rules = fitted(table, ["plurality"])
    rows = {}
    for constants in CONSTANTS:
        with patch.multiple(recommended, EBCC_SHARE=constants[0], USUAL_CORRELATION=constants[1]):
            answer = recommended.recommend(votes)
        rows[constants] = {
            "plurality": accuracy(rules["plurality"], table, table.has_gold),
            "recommended": accuracy(answer, table, table.has_gold),
            "confidence": answer.confidence[table.has_gold].mean(),
        }
    return pd.DataFrame(rows)


def no_gold(crowds: str, panels: str) -> None:
    groups = [dict(public_sets(folder)) for folder in (crowds, panels)]
    results = {name: under_each_constant(table) for group in groups for name, table in group.items()}

    def left_out(name: str) -> pd.Series:
        """With the constants that do best on the other sets, in accuracy less a tenth of the gap to confidence."""
        others = sum(each for other, each in results.items() if other != name) / (len(results) - 1)
        gap = sum(results[other].T.eval("confidence - recommended") for other in groups[0] if other != name)
        return results[name][(others.loc["recommended"] - abs(gap) / (len(groups[0]) - 1) / 10).idxmax()]

    shipped = recommended.EBCC_SHARE, recommended.USUAL_CORRELATION
    for title, pick in (("As shipped", lambda name: results[name][shipped]), ("Each set left out", left_out)):
        print(title)
        of_crowds, of_panels = (100 * show({name: pick(name) for name in group}) for group in groups)
        report("crowds", of_crowds["recommended"].mean(), "%", at_least=83)
        report("  gap to mean confidence", abs(of_crowds.eval("confidence - recommended").mean()), "points", at_most=3)
        leads = of_panels.eval("recommended - plurality")
        report("panels, over plurality", leads.mean(), "points", at_least=0)
        closed = [name for name, table in groups[1].items() if not table.open_answers]
        report("  without open answers", leads[closed].mean(), "points", at_least=0)


def scored(table: VoteTable) -> dict[str, float]:
    rules = fitted(table, ["dawid-skene"])[1]
    scores = {rule: accuracy(each, table, table.has_gold) for rule, each in rules.items()}
    return scores | {"confidence": rules["recommended"].confidence.mean()}


def crowds() -> None:
    table = show({name: pd.DataFrame(scored(make(seed)) for seed in SEEDS).mean() for name, make in CROWDS.items()})
    report("worst loss to plurality", 100 * table.eval("plurality - recommended").max(), "points", at_most=5)


def mixtures() -> None:
    rows = pd.DataFrame({"kind": kind, **scored(table)} for kind, table in map(any_crowd, MIXTURES))
    for rule in ("dawid-skene", "recommended"):
        leads = (rows[rule] - rows["plurality"]).groupby(rows["kind"])
        table = leads.agg(tables="size", mean="mean", worst="min", over_2_points_under=lambda lead: sum(lead < -0.02))
        print(f"{rule}, less plurality", table.to_string(float_format="{:+.3f}".format), sep="\n")


def as_frame(table: VoteTable) -> pd.DataFrame:
    """Rows in no order, with whole numbers for ids, which crowd-kit takes fastest."""
    rows = np.random.default_rng(1).permutation(len(table.task))
    return pd.DataFrame({"task": table.task[rows], "worker": table.voter[rows], "label": table.label[rows]})


def ours(table: VoteTable, passes: int = PASSES) -> pd.Series:
    settings = choose_rules("dawid-skene", {"dawid-skene.smoothing": 0, "dawid-skene.iterations": passes})
    return pd.Series(RULE_KINDS.kinds["dawid-skene"].fit(Votes.of(table), settings["dawid-skene"]).labels)


def theirs(frame: pd.DataFrame, passes: int = PASSES) -> pd.Series:
    from crowdkit.aggregation import DawidSkene

    with warnings.catch_warnings(action="ignore"):
        return DawidSkene(n_iter=passes, tol=-1e18).fit_predict(frame)  # that tolerance never stops it early


def agreement(table: VoteTable, passes: int) -> float:
    return 100 * (ours(table, passes) == theirs(as_frame(table), passes).sort_index()).mean()


def peer(folder: str | None = None) -> None:
    for name, table in public_sets(folder) if folder else ():
        least = min(agreement(table, passes) for passes in (1, 2, 5, PASSES))
        report(f"{name}: same label after 1, 2, 5 and {PASSES} passes", least, "%", at_least=99.9)
    small, large = (crowd(1, **MILLION | {"tasks": tasks}) for tasks in (200_000, 2_000_000))
    report(f"10^6 votes: same label after {PASSES} passes", agreement(small, PASSES), "%", at_least=99.9)
    frame, large_frame = as_frame(small), as_frame(large)
    work = {
        "crowd-kit": partial(theirs, frame),
        "the rule": partial(ours, small),
        "reading": partial(read_votes, frame),
        "the rule at 10^7": partial(ours, large),
        "reading at 10^7": partial(read_votes, large_frame),
    }
    seconds = median_seconds(work, 3)
    for name, each in seconds.items():
        report(name, each, "s")
    for parts in (["the rule"], ["reading", "the rule"]):
        cost, larger = (sum(seconds[part + size] for part in parts) for size in ("", " at 10^7"))
        report(f"crowd-kit over {' and '.join(parts)}", seconds["crowd-kit"] / cost, "times", at_least=20)
        report("  10^7 votes over 10^6", larger / cost, "times", at_most=12)
    memory = peak_megabytes(lambda: theirs(frame, 2))
    report("memory of crowd-kit", memory, "MB")
    report("  of reading and the rule", peak_megabytes(lambda: ours(read_votes(frame))), "MB", at_most=round(memory))


def default() -> None:
    """From a DataFrame to the tables, without and with gold. Against crowd-kit, where that is installed."""
    simulator.fuse("example")  # loads the kernels
    for place, (name, changes) in enumerate(SHAPES.items()):
        table = crowd(1, **MILLION | changes)
        frame, start = as_frame(table), time.process_time()
        memory = peak_megabytes(partial(simulator.fuse, frame))
        report(name, time.process_time() - start, f"s, {memory:,.0f} MB")
        if place == 0:
            first, quarter = frame, frame[frame["task"] < len(table.tasks) // 4]
            work = {"with all gold": partial(simulator.fuse, frame, gold=pd.Series(table.gold).rename_axis("task"))}
            report("  with gold on all tasks", median_seconds(work, 1)["with all gold"], "s")
            less = peak_megabytes(partial(simulator.fuse, quarter))
            report("  memory over that of a quarter of the votes", memory / less, "times", at_most=4.4)
    if find_spec("crowdkit"):
        seconds = median_seconds({"fuse": partial(simulator.fuse, first), "crowd-kit": partial(theirs, first)}, 3)
        report(f"fuse, against {seconds['crowd-kit']:.1f} s of crowd-kit", seconds["fuse"], "s")
        report("  their ratio", seconds["fuse"] / seconds["crowd-kit"], "times", at_most=0.5)


if __name__ == "__main__":
    known: list[Callable[..., None]] = [gold, no_gold, crowds, mixtures, peer, default]
    parts = {part.__name__.replace("_", "-"): part for part in known}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](*sys.argv[2:])
