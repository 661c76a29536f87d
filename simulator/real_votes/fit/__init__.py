"""Fitting a scenario to real votes: evidence → groups → difficulty → a pool or a panel → a commented file."""

from pathlib import Path
from typing import TYPE_CHECKING

from analysis.columns import NOMINAL
from simulator.errors import InputError, suggest
from simulator.real_votes.fusing import checked_gold_sample
from simulator.real_votes.reading import USUAL, GoldSource, Layout, VoteSource, files_of, name_of, quoted, read_votes
from simulator.scenario.schema import MAX_CLASSES

if TYPE_CHECKING:
    from simulator.real_votes.fit.result import Fit

MODELS = PANEL, POOL = "panel", "pool"


def fit(
    votes: VoteSource,
    *,
    out: str | Path | None = None,
    gold: GoldSource = None,
    gold_sample: str | None = None,
    layout: Layout = USUAL,
    model: str | None = None,
) -> "Fit":
    """Fits a scenario that imitates real voters.

    Args:
        votes: A CSV, TSV, JSON Lines or Parquet file, a DataFrame, or "example".
        out: The TOML file to write, if any. Only one that `fit` wrote, and nobody has edited, is replaced.
        gold: The same with tasks and their truths, or a Series indexed by task.
        gold_sample: How the gold tasks were picked: "random", or "chosen" for any other way. Without it, the call
            stops with that question where the answer matters.
        layout: Which column holds what, where the header does not say.
        model: "panel" for a fixed number of votes a task, or "pool" for voters who each take a task by chance.
            By default a pool, unless the real numbers of votes are steadier than a pool's, and that matters.

    Returns:
        The fit, whose `scenario` can be passed to `run`, `check` and `size`.
    """
    from simulator.real_votes.fit.result import fit_table
    from simulator.real_votes.fit.scenario_file import check_free, save

    if model is not None and model.lower() not in MODELS:
        raise InputError(f"--model {model}: no such model. {suggest(model, MODELS)}")
    gold_sample = checked_gold_sample(gold_sample)
    if out is not None:
        check_free(Path(out))
    table, origin = read_votes(votes, gold, layout), name_of(votes, "votes")
    if table.scale != NOMINAL:
        raise InputError(
            f"{origin}: the votes are numbers or grades, and a scenario needs classes. `fuse` takes such a table. For "
            "`fit`, group the values into a few classes; or, if each is a class already, give --scale nominal."
        )
    if len(table.classes) < 2:
        raise InputError(f"{origin}: every vote is {quoted(table.classes[0])}. A scenario needs two classes or more.")
    if table.anonymous:
        raise InputError(f"{origin}: counts do not say who voted, and a scenario needs voters. `fuse` takes counts.")
    if table.open_answers or len(table.classes) > MAX_CLASSES:
        raise InputError(
            f"{origin}: has {len(table.classes):,} different answers, and a scenario needs classes that all tasks "
            f"share, {MAX_CLASSES:,} at most. `fuse` takes such a table."
        )
    files = files_of(votes)  # of several, each may be named after a voter
    name = f"{len(files):,} files" if len(files) > 1 else Path(origin).name
    result = fit_table(table, name, model and model.lower(), gold_sample)
    if out is not None:
        save(result.text, Path(out))
    return result
