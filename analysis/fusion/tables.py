"""The tables of a fused table of votes, in memory and in a folder."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from analysis import migration
from analysis.columns import with_intervals
from analysis.labels import WIDE_LABEL, short_labels
from analysis.stored import read_chunks, read_run
from analysis.text import write_csv

RECOMMENDED = "recommended"
TEXT_COLUMNS = (
    *("task", "label", "source", "rule", "class", "rival"),
    *("voter", "other", "verdict", "judged_by", "overlaps_with"),
)
COLUMNS = {  # those that a stored table must have, the newest last
    "labels": ("task", "label", "confidence", "source", RECOMMENDED),
    "voters": (
        *("voter", "votes", "verdict", "judged_by", *with_intervals("agreement"), "agreement_by_chance"),
        *("counts_as", "overlaps_with"),
    ),
    "summary": (
        *("rule", *with_intervals("error", "difference", "expected_error", "expected_difference")),
        *("fixed", "broken", "ties", "tasks", *with_intervals("recommended_difference")),
    ),
    "margins": ("class", "rival", *with_intervals("delta"), "tasks"),
    "correlations": ("voter", "other", "tasks", "correlation"),
    "calibration": ("from", "to", "tasks", "confidence", *with_intervals("accuracy")),
    "classes": ("class", *with_intervals("share"), "label_share", "plurality_share"),
    "panels": (
        *("voters", *with_intervals("error", "difference")),
        *("vote_share", "changed", "most_lost", "class_changed", "expected_loss", "advised"),
    ),
}
VOTERS_WITH_GOLD = (
    *("gold_votes", *with_intervals("accuracy"), "accuracy_by_chance"),
    *(*with_intervals("plurality_difference", "recommended_difference", "dropping"), "rank"),
)


@dataclass(frozen=True, repr=False)
class Fusion:
    """Each table is the CSV file of that name. Those after `review` need gold on random tasks, and are else None.

    Attributes:
        run: What run.json holds: the counts, each rule's settings and passes, the `notes` and the `panel`.
        review: The tasks to label next. It is not read back from a folder, as the file there is the user's to edit.
    """

    run: dict[str, Any]
    labels: pd.DataFrame
    voters: pd.DataFrame
    review: Any = field(default=None, kw_only=True)
    summary: Any = None
    margins: Any = None
    correlations: Any = None
    calibration: Any = None
    classes: Any = None
    panels: Any = None

    @classmethod
    def table_names(cls, has_gold: bool = True) -> list[str]:
        names = [each.name for each in fields(cls)[1:]]
        return names if has_gold else names[: names.index("summary")]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for name in self.table_names() if (table := getattr(self, name)) is not None}

    @property
    def is_scored(self) -> bool:
        return self.summary is not None

    @property
    def is_anonymous(self) -> bool:
        """Then the table had only counts by class, and nothing is known of its voters."""
        return self.run["voters"] == 0

    @cached_property
    def voter_labels(self) -> dict[str, str]:
        """From each voter's id to the one short label that it has in findings, figures and the report."""
        return short_labels(self.voters["voter"], WIDE_LABEL)

    @cached_property
    def class_labels(self) -> dict[str, str]:
        names = {*self.labels["label"].unique(), *self.labels["plurality"].unique()}
        if self.margins is not None:
            names.update(self.margins["class"].unique(), self.margins["rival"].unique())
        if self.classes is not None:
            names.update(self.classes["class"])
        return short_labels(sorted(names), WIDE_LABEL)

    def write_tables(self, folder: Path) -> None:
        for name, table in self.tables.items():
            write_csv(table, folder / f"{name}.csv")

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        """From a folder that `fuse` has written."""
        run = migration.upgrade_fused_run(read_run(Path(folder), "fuse"))
        return cls(run, **{name: _read(Path(folder), run, name) for name in COLUMNS if f"{name}.csv" in run["files"]})


def _read(folder: Path, run: dict[str, Any], name: str) -> pd.DataFrame:
    columns = COLUMNS[name]
    if name == "voters" and "summary.csv" in run["files"] and run["voters"]:
        columns = (*columns, *VOTERS_WITH_GOLD)
    if name == "labels":
        columns = (*(rule for rule in run["rules"] if rule != RECOMMENDED), *columns)
    stored = migration.stored_columns(run, name, columns)
    table = pd.concat(read_chunks(folder, run, name, [*TEXT_COLUMNS, *run["rules"]], stored))
    return migration.upgrade_fused_table(table, columns)
