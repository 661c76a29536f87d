"""What is said of a fused table on every scale: its run.json, and how far its voters agree."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from analysis.columns import INTERVAL
from analysis.fusion.agreement import krippendorff_alpha
from analysis.wording import counted
from simulator.real_votes.review import Review
from simulator.real_votes.table import VoteTable
from simulator.rules import RULE_KINDS, FixedSettings
from simulator.store.folder import versions
from simulator.votes import Decisions, Votes

LIBRARIES = ("numba", "numpy", "scipy", "pandas")
UNANIMOUS_VOTES = 100  # fewer may all agree by luck


def agreement(table: VoteTable) -> pd.DataFrame:
    alpha = krippendorff_alpha(table.task, table.label, table.values, table.scale)
    return pd.DataFrame([{"measure": "krippendorff_alpha", **alpha._asdict()}])


def describe(
    name: str,
    votes: Votes,
    rules: Mapping[str, FixedSettings],
    decisions: Mapping[str, Decisions],
    review: Review,
    rows: pd.DataFrame,
) -> dict[str, Any]:
    """`rows` are those of review.csv."""
    table = review.table
    settings = {rule: each.model_dump(exclude_unset=True, exclude={"kind"}) for rule, each in rules.items()}
    ran = {
        rule: settings.get(rule, {}) | {"passes": own.passes, "settled": bool(own.settled), "ties": int(own.tied.sum())}
        for rule, own in decisions.items()
    }
    moving = [f"{rule} after {counted(each.passes, 'pass')}" for rule, each in decisions.items() if not each.settled]
    notes = list(table.notes)
    if moving:
        notes.append(f"Stopped before settling: {', '.join(moving)}.")
    is_shared = votes.per_task > 1
    if votes.per_task @ is_shared >= UNANIMOUS_VOTES and (votes.label == votes.label[votes.first[votes.task]]).all():
        measure = "doubt" if table.scale == INTERVAL else "confidence"
        notes.append(f"No two votes on a task differ. If the voters are copies of one, the {measure} means nothing.")
    return {
        "name": name,
        "command": "fuse",
        "scale": table.scale,
        "votes": len(votes.task),
        "tasks": votes.tasks,
        "voters": 0 if table.anonymous else votes.voters,
        "classes": len(table.classes),
        "shared_tasks": int(is_shared.sum()),
        "gold_tasks": int(table.has_gold.sum()),
        "rules": ran,
        "rule_traits": {rule: {"explanation": RULE_KINDS.kinds[rule].own_words()} for rule in rules},
        "notes": notes,
        "versions": versions(*LIBRARIES),
        "sample_tasks": int(review.in_sample.sum()),
        "assumed_tasks": int(review.is_assumed.sum()),
        "chosen_tasks": int((table.has_gold & ~review.teaches).sum()),
        "tasks_after_skips": int(review.follows_skips.sum()),
        "skipped_tasks": int(review.skipped.sum()),
        "review": rows["why"].head(len(rows) - table.has_gold.sum()).value_counts().to_dict(),
    }
