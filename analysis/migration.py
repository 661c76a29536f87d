"""Results of earlier formats: how they get today's shape, and what to say where they meant something else."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from analysis.columns import COLUMNS, NOMINAL, REPLICATIONS, TEXT_COLUMNS, with_intervals
from analysis.statistics import ROUNDING

Run = dict[str, Any]  # the contents of run.json

# By format and command, the first column that each table lacks. Those after it are newer too.
FIRST_MISSING = {
    (1, "run"): {"summary": "method", "trajectory": "method", "classes": "method", "theory": "reached_from"},
    (1, "fuse"): {"labels": "source", "voters": "plurality_difference", "summary": "recommended_difference"},
    (2, "run"): {"summary": "replicated_error", "classes": "replicated_error", "trajectory": "predicted"},
    (2, "fuse"): {"panels": "vote_share"},
}
FIRST_FORMATS = {"comparisons": 2, "stable_states": 2, "replications": 2, "urn": 3}  # of the tables that came later

# Formats 1 and 2 name only each rule's kind. These are the kinds whose traits were not the usual ones.
TRAITS_BY_KIND: dict[str | None, dict[str, Any]] = {
    "plurality": {"weighs_by": "head", "signed_weights": False},
    "stake": {"weighs_by": "stake", "signed_weights": False},
    "bayes": {"weighs_by": "truth", "votes_by_weight": False},
    **{kind: {"signed_weights": False} for kind in ("truth-discovery", "catd")},
    **{kind: {"votes_by_weight": False} for kind in ("dawid-skene", "guarded")},
}

OLD_RECOVERY = (
    "A bad spell is a stretch in which errors outnumber right decisions by five rounds' worth of tasks. In results of "
    "this format, a replication has recovered if its final error is under one half, even if it is locked in."
)
LOCK_IN_OF_FORMAT_1 = (
    "These results are of format 1, in which lock-in meant a final error of at least 1/2 and above plurality's. That "
    "counts stray errors in a short run, and misses lock-in where plurality is always wrong. Run them again to judge "
    "the state in which a rule ends."
)
LOCK_IN_OF_FORMAT_2 = (
    "These results are of format 2, in which lock-in meant ending in a state that errs on about half of all tasks or "
    "more. With this uneven prior, that misses a rule which always gives the commonest answer. Run them again to count "
    "the classes equally."
)
PICKED_IN_FORMAT_2 = (
    "These results are of format 2, and some of their gold seemed no random sample, so the scores and shares may hold "
    "for those tasks alone. Run fuse again with --gold-sample."
)
# By format, the texts that replace today's: each under its term in the definitions, or the name of its place.
OLD_TEXTS = {
    1: {
        "Bad spell and recovery": OLD_RECOVERY,
        "Recommended answer": "The likeliest of a task's labels under a confusion model of the voters, which saw no "
        "gold.",
        "Verdict": "Contrary, guessing and weak are clearly under chance, little over it, and more than 0.1 under the "
        "score of all votes. Any other voter who is clearly over chance is fine.",
        "no review": "These results are of format 1. There gold scored the labels and changed none, confidence was not "
        'tempered and tends to be too high, and "fine" meant only better than chance. Run fuse again for labels that '
        "learn from gold.",
        "until gold": "",
        "tasks to review": "The least certain tasks.",
        "confidence": "It ranks the tasks, and is no accuracy: it cannot see an error that most voters share.",
    },
    2: {
        "Bad spell and recovery": OLD_RECOVERY,
        "panels": "As format 2 scored them: by a vote weighted by the gold, which fusing those voters may not match.",
        "use of more gold": "To improve the labels and their scores",  # its number of labels to settle was too low
    },
}


def old_texts(run: Run) -> dict[str, str]:
    """The texts that replace today's in the findings and the report, for results of an earlier format.

    Format 2 noted gold that was picked, and not drawn at random. If that spoilt the sample, the warning "unfair sample"
    leads the findings. If not, it stands in for the finding "use of gold".
    """
    texts = OLD_TEXTS.get(run.get("format", 0), {})
    if not run.get("sample_is_fair", True):
        return texts | {"unfair sample": PICKED_IN_FORMAT_2}
    if run.get("gold_picked") or run.get("gold_looks_chosen"):
        return texts | {"use of gold": PICKED_IN_FORMAT_2}
    return texts


def old_lock_in(run: Run, priors: Iterable[Sequence[float]]) -> str:
    """What lock-in meant in the run's format, if under its cells' priors that is not what it means today."""
    if run["format"] == 2 and any(len(set(prior) - {0}) > 1 for prior in priors):
        return LOCK_IN_OF_FORMAT_2
    return LOCK_IN_OF_FORMAT_1 if run["format"] == 1 else ""


def old_rule_traits(run: Run, swept: Collection[str]) -> dict[str, dict[str, Any]]:
    """`rule_traits`, as far as the settings give them. A rule whose kind is swept has none."""
    values = {key.lower(): own for axis in run["scenario"]["sweep"].get("together", []) for key, own in axis.items()}
    traits = {}
    for rule, table in run["scenario"]["rules"].items():
        if not _kind_is_swept(swept, rule):
            gold = values.get(f"rules.{rule.lower()}.gold", [table.get("gold", 0)])
            traits[rule] = {"kind": table["kind"], "least_gold": min(gold), "most_gold": max(gold)}
            traits[rule] |= TRAITS_BY_KIND.get(table["kind"], {})
    return traits


def old_attackers(run: Run) -> list[str]:
    """`attackers`, as far as the first cell's kinds give them."""
    return [name for name, table in run["scenario"]["voters"].items() if table["kind"] in ("malicious", "disguised")]


def has_table(run: Run, name: str) -> bool:
    return run["format"] >= FIRST_FORMATS.get(name, 1)


def stored_columns(run: Run, name: str, columns: Sequence[str]) -> Sequence[str]:
    """Those of a table's columns of today that its file has."""
    first = FIRST_MISSING.get((run["format"], run["command"]), {}).get(name)
    return columns[: columns.index(first)] if first in columns else columns


def lacks_rows(run: Run, name: str, table: pd.DataFrame, cells: Collection[int]) -> bool:
    """Whether a table of format 1, which does not record how many rows it has, was cut short.

    Most tables have some rows for every cell, or for every rule of every cell.
    """
    if run["format"] > 1 or name in ("locked_in", *FIRST_FORMATS):
        return False
    if name in ("summary", "trajectory", "classes", "weights", "spread"):
        return not set(product(cells, run["scenario"]["rules"])) <= set(zip(table.index, table["rule"], strict=True))
    return not set(cells) <= set(table.index)


def upgrade_run_table(
    run: Run, swept: Collection[str], name: str, table: pd.DataFrame, read: Callable[[str], pd.DataFrame]
) -> pd.DataFrame:
    """With today's columns, which stay empty where the run's other tables, from `read`, do not give their values."""
    added = {column: "" if column in TEXT_COLUMNS else np.nan for column in COLUMNS[name] if column not in table}
    table = table.assign(**added)
    if "method" in added:
        table["method"] = REPLICATIONS
    if "replicated_error" in added:
        is_theirs = table["method"] == REPLICATIONS
        table[with_intervals("replicated_error")] = table[with_intervals("final_error")].where(is_theirs, axis=0)
        if name == "summary" and not is_theirs.all():
            table["replicated_error"] = np.where(is_theirs, table["final_error"], _mean_errors(table, read("spread")))
    if run["format"] == 2 and name == "summary":  # two exact sums for one error could differ by their rounding
        is_rounding = table[with_intervals("difference")].abs().max(axis=1) < ROUNDING * table["final_error"]
        table.loc[is_rounding, with_intervals("difference")] = 0.0
    if run["format"] > 1:
        return table
    if name == "summary":
        _complete_summary(table, read("theory"), run, swept)
    elif name == "trajectory":
        _complete_trajectory(table, read("theory"))
    elif name == "theory":
        _complete_theory(table)
    return table


def _mean_errors(summary: pd.DataFrame, spread: pd.DataFrame) -> np.ndarray:
    """For each row of the summary, the mean of its replications' final errors."""
    sums = spread.assign(errors=spread["final_error"] * spread["count"]).groupby(["cell", "rule"])[["errors", "count"]]
    errors, count = sums.sum().reindex(pd.MultiIndex.from_arrays([summary.index, summary["rule"]])).to_numpy().T
    return errors / count


def _complete_summary(table: pd.DataFrame, theory: pd.DataFrame, run: Run, swept: Collection[str]) -> None:
    phases = theory.query("phase != ''").groupby(level=0)["phase"].nunique()
    table["phases"] = phases.reindex(table.index, fill_value=1)
    table["delta_min"] = theory.query("quantity == 'delta_min' and phase == ''")["value"]
    fixed = [rule for rule in table["rule"].unique() if not _may_learn(run, swept, rule)]
    table.loc[table["rule"].isin(fixed), table.filter(like="lock_in").columns] = np.nan


def _complete_trajectory(table: pd.DataFrame, theory: pd.DataFrame) -> None:
    rounds = table.groupby(level=0)["round"].transform("max")
    final_rounds = np.ceil(rounds / 5)  # always the last fifth
    table["final"] = (table["round"] > rounds - final_rounds).astype(int)
    table["phase"] = np.where(table.index.isin(theory.query("phase != ''").index), "not recorded", "")


def _complete_theory(table: pd.DataFrame) -> None:
    """The starts that lead to a stable state stood in its method, as in "…; reached from equal weights, …"."""
    origins = table["method"].str.extract(r"; reached from ([^;]*)", expand=False)
    from_equal_weights = origins.str.match(r"(every start|equal weights)(,|$)")
    table["reached_from"] = origins.fillna("")
    table["from_equal"] = from_equal_weights.where(origins.notna()).astype(float)


def _may_learn(run: Run, swept: Collection[str], rule: str) -> bool:
    """Format 1 gave a lock-in to every rule. Those that learn had the key `feedback`, and a swept rule may be one."""
    return "feedback" in run["scenario"]["rules"].get(rule, {}) or _kind_is_swept(swept, rule)


def _kind_is_swept(swept: Collection[str], rule: str) -> bool:
    """`swept` holds the sweep's keys in lower case. Any of these three can change a rule's kind."""
    return rule != "plurality" and any(key.lower() in swept for key in ("rules", f"rules.{rule}", f"rules.{rule}.kind"))


def upgrade_fused_run(run: Run) -> Run:
    """With those of today's keys that it lacks."""
    run = {"scale": NOMINAL} | run
    if run["format"] > 2:
        return run
    counts = dict.fromkeys(("assumed_tasks", "chosen_tasks", "skipped_tasks", "tasks_after_skips"), 0)
    rows = {"labels.csv": run["tasks"], "voters.csv": run["voters"], "summary.csv": len(run["rules"])}
    defaults = {"sample_tasks": run["gold_tasks"], "review": {}, "camp_probability": None, "rows": rows}
    defaults["rule_traits"] = {rule: {"kind": rule} for rule in run["rules"]}
    return counts | defaults | {"error_without_gold": np.nan} | run


def upgrade_fused_table(table: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """With those of today's columns that it lacks. In format 1, every label was the recommended answer."""
    known = {"recommended": table.get("label"), "source": "votes", "advised": False}
    return table.assign(**{column: known.get(column, np.nan) for column in columns if column not in table})
