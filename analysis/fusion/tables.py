"""The tables of a fused table of votes, in memory and in a folder."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from analysis import migration
from analysis.columns import INTERVAL, NOMINAL, ORDINAL, with_intervals
from analysis.labels import WIDE_LABEL, short_labels
from analysis.results import BASELINE
from analysis.stored import read_chunks, read_run
from analysis.text import write_csv

RECOMMENDED = "recommended"
BASELINES = ("mean", "median")  # of numbers
TEXT_COLUMNS = (
    *("task", "source", "rule", "class", "rival", "measure"),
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
    "agreement": ("measure", "value", "low", "high"),
    "probabilities": ("task", "class", "probability"),
    "mean_score": (*with_intervals("mean"), "label_mean", "vote_mean"),
}
NUMERIC_COLUMNS = {  # in their place, on the interval scale
    "labels": ("task", "label", "doubt", "source", RECOMMENDED),
    "voters": ("voter", "votes", "bias", "spread", "wild_votes", "counts_as", "overlaps_with"),
    "summary": ("rule", *with_intervals("error", "mean_difference", "median_difference"), "rms_error", "tasks"),
}
VOTERS_WITH_GOLD = (
    *("gold_votes", *with_intervals("accuracy"), "accuracy_by_chance"),
    *(*with_intervals("plurality_difference", "recommended_difference", "dropping"), "rank"),
)
WITH_GOLD: dict[str, dict[str, Sequence[str]]] = {  # by scale, the columns that a random sample adds
    NOMINAL: {"voters": VOTERS_WITH_GOLD},
    ORDINAL: {"voters": VOTERS_WITH_GOLD, "summary": with_intervals("grade_error", "grade_difference")},
    INTERVAL: {
        "labels": ("label_low", "label_high"),
        "voters": ("gold_votes", *with_intervals("gold_bias"), "gold_spread", "gold_error"),
    },
}


@dataclass(frozen=True, repr=False)
class Fusion:
    """Each table is the CSV file of that name. Those from `summary` on need gold on random tasks.

    A table that the scale or the gold does not allow is None.

    Attributes:
        run: What run.json holds: the counts, each rule's settings and passes, the `notes` and the `panel`.
        review: The tasks to label next. It is not read back from a folder, as the file there is the user's to edit.
    """

    run: dict[str, Any]
    labels: pd.DataFrame
    voters: pd.DataFrame
    review: Any = field(default=None, kw_only=True)
    agreement: Any = field(default=None, kw_only=True)
    probabilities: Any = field(default=None, kw_only=True)
    summary: Any = None
    margins: Any = None
    correlations: Any = None
    calibration: Any = None
    classes: Any = None
    panels: Any = None
    mean_score: Any = None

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
    def scale(self) -> str:
        return self.run["scale"]

    @property
    def baseline(self) -> str:
        """The rule to beat. For numbers it is the mean or the median, whichever is nearer to the random gold."""
        if self.scale != INTERVAL:
            return BASELINE
        return self.summary.set_index("rule").loc[list(BASELINES), "error"].idxmin() if self.is_scored else BASELINES[0]

    @property
    def measure(self) -> str:
        """For classes and grades, the start of the names of the error and the difference by which rules are judged."""
        return "grade" if self.scale == ORDINAL else "expected"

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
    is_numeric = run["scale"] == INTERVAL
    columns = (COLUMNS | NUMERIC_COLUMNS if is_numeric else COLUMNS)[name]
    if "summary.csv" in run["files"] and (name != "voters" or run["voters"]):
        columns = (*columns, *WITH_GOLD[run["scale"]].get(name, ()))
    if name == "labels":
        columns = (*(rule for rule in run["rules"] if rule != RECOMMENDED), *columns)
    stored = migration.stored_columns(run, name, columns)
    texts = TEXT_COLUMNS if is_numeric else (*TEXT_COLUMNS, "label", *run["rules"])
    table = pd.concat(read_chunks(folder, run, name, texts, stored))
    return migration.upgrade_fused_table(table, columns)
