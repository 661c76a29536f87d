"""The Python call behind `fuse`. It loads the rules and the figures only once the input has proved valid."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simulator.real_votes.fusing import checked_gold_sample, choose_rules
from simulator.real_votes.reading import GoldSource, Layout, VoteSource, files_of, read_votes

if TYPE_CHECKING:
    from analysis.fusion.tables import Fusion


def fuse(
    votes: VoteSource,
    *,
    gold: GoldSource = None,
    gold_sample: str | None = None,
    scale: str | None = None,
    rules: Iterable[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    layout: Layout | None = None,
    out: str | Path | None = None,
    report: bool = True,
) -> "Fusion":
    """Runs the rules on a table of real votes, and recommends a label for each task.

    Args:
        votes: A file, a folder, a list of those, or a DataFrame.
        gold: The true labels of some tasks, in the same forms or as a Series. The recommended labels learn from it.
        gold_sample: How the gold tasks were picked: "random", or "chosen" for any other way. Without it, the call
            stops with that question where the answer matters.
        scale: What the labels are: "nominal" classes, "ordinal" grades, or numbers on an "interval" scale. Without it,
            they are classes, unless they are numbers that can hardly be.
        rules: The kinds to run beside the baselines and the recommended answer; by default all but those on request.
        overrides: Their settings, such as {"rules.dawid-skene.smoothing": 0}.
        layout: Which column holds what, where the header does not say.
        out: A folder for the tables. Without it nothing is written.
        report: Whether to draw the figures and report.html there.

    Returns:
        The results, whose attributes `labels`, `voters`, `review` and, with gold, `summary` and so on are DataFrames.
    """
    gold_sample, layout = checked_gold_sample(gold_sample), layout or Layout()
    table = read_votes(votes, gold, replace(layout, scale=scale or layout.scale))
    settings = choose_rules(rules, overrides, table.scale)
    from analysis.fusion.tables import Fusion
    from simulator.real_votes.tabulating import fuse_table
    from simulator.store.folder import ResultsFolder
    from simulator.study.drawing import REPORT, draw_report

    files = files_of(votes)
    if out is None:
        return fuse_table(table, settings, _title(files), gold_sample)
    folder = ResultsFolder(Path(out), "fuse")
    names = [f"{name}.csv" for name in Fusion.table_names(has_gold=table.gold is not None)]
    folder.claim([*names, REPORT] if report else names, files + files_of(gold), filled_in=["review.csv"])
    fusion = fuse_table(table, settings, _title(files), gold_sample)
    with folder.locked():
        if _has_other_labels(Path(out, "review.csv"), fusion):
            folder.set_aside(["review.csv"])
        with folder.publishing(fusion.run) as staging:
            fusion.write_tables(staging)
        if report:
            draw_report(folder, fusion)
    return fusion


def _has_other_labels(earlier: Path, fusion: "Fusion") -> bool:
    """Whether an earlier review holds labels, typed into one before it, that this run was not given."""
    import pandas as pd

    from analysis.text import unguard

    try:
        rows = pd.read_csv(earlier, usecols=["task", "why", "truth"], dtype=str, keep_default_na=False)
    except (OSError, ValueError):  # there is none, or it was edited and so is kept anyway
        return False
    typed = rows.query("truth != '' and why != 'given'")["task"].map(unguard)
    return not typed.isin(fusion.labels.query("source == 'gold'")["task"]).all()


def _title(files: list[Path]) -> str:
    """With the folder's name, as data sets often differ by that alone."""
    if not files:
        return "Votes"
    first = "/".join([files[0].absolute().parent.name, files[0].name]).lstrip("/")
    return first if len(files) == 1 else f"{first} and {len(files) - 1:,} more"
