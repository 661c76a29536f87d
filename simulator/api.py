"""The calls behind the commands. Each loads what it needs only once the input has proved valid."""

from collections.abc import Callable, Mapping
from concurrent.futures import wait
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from simulator.errors import InputError, suggest
from simulator.runner import forking
from simulator.runner.pools import Pool
from simulator.runner.survey import Survey, survey
from simulator.scenario import Cell, Scenario, Source, load_scenario

if TYPE_CHECKING:
    import pandas as pd

    from analysis.fusion.tables import Fusion
    from analysis.results import Results
    from simulator.study.replay import Replay

Overrides = Mapping[str, Any] | None
VOTES_OF_A_SHORT_RUN, CELLS_OF_A_SHORT_RUN = 2 * 10**8, 30


def run(
    scenario: Source,
    *,
    out: str | Path | None = None,
    overrides: Overrides = None,
    workers: int | None = None,
    cluster: str | None = None,
    report: bool = True,
    on_tables: Callable[["Results"], object] = lambda _results: None,
) -> "Results":
    """Simulates what `out` does not hold yet, and writes the tables, figures and report there.

    Args:
        scenario: A TOML file, the name of a shipped scenario, or a dict laid out like a file.
        out: The results folder; results/NAME by default.
        overrides: Dotted keys and their new values, such as {"voters.liars.count": 4}.
        workers: Processes on this machine; by default all cores, where the run is long enough to gain.
        cluster: The address of a Dask scheduler, to use its workers instead.
        report: Whether to draw the figures and report.html.
        on_tables: Is given the results as soon as the tables are written, before the figures are drawn.

    Returns:
        The results, whose attributes `summary`, `trajectory`, `theory` and so on are DataFrames.
    """
    _check_where(workers, cluster)
    loaded = load_scenario(scenario, overrides)
    extent, folder = survey(loaded), Path(out or Path("results", loaded.name))
    if workers is None and cluster is None:
        _head_start(loaded, extent, folder, report)
    from simulator.study.running import run_scenario

    return run_scenario(loaded, extent, folder, workers, cluster, report, on_tables)


def _head_start(scenario: Scenario, extent: Survey, out: Path, report: bool) -> None:
    """A short run is mostly the loading of libraries, so a fork loads the engine and simulates while we load the rest.

    The run then resumes from the stored counts. If the fork has failed, the run meets the same fault and words it.
    """
    if extent.votes > VOTES_OF_A_SHORT_RUN or extent.cells > CELLS_OF_A_SHORT_RUN or forking.capacity() == 1:
        return
    from simulator.runner.jobs import simulate_missing
    from simulator.study.progress import progress_bar
    from simulator.study.publishing import claim_folder

    claim_folder(scenario, out)
    simulate = partial(simulate_missing, scenario, out, Pool(), lambda _votes: None)
    with forking.forked([simulate], 1) as simulating, progress_bar("Simulating", None):
        from simulator.study.running import prepare

        prepare(scenario, out, report)
        wait(simulating)


def report(folder: str | Path) -> "Results | Fusion":
    """Redraws the figures and report.html from the tables of a run, or of `fuse`."""
    from simulator.study.publishing import redraw

    return redraw(Path(folder))


def replay(
    folder: str | Path, replication: int, *, cell: int | None = None, rounds: int | None = None, figure: bool = True
) -> "Replay":
    """Plays one replication of a stored run alone, and writes its `decisions` and `votes` to a subfolder.

    Args:
        replication: Its number, from 0.
        cell: In a sweep, the cell's number, from 0.
        rounds: Only so many first rounds.
    """
    from simulator.study.replay import replay_stored

    return replay_stored(Path(folder), replication, cell, rounds, figure)


def breakdown(
    scenario: Source,
    group: str,
    *,
    limit: float = 0.5,
    out: str | Path | None = None,
    overrides: Overrides = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> "pd.DataFrame":
    """For each rule, the largest `share` of a group up to which its final error stays under `limit`.

    That error is the mean over the classes that can occur, whatever their prior.
    With `out`, the sweep that found it is kept there, with its report.
    """
    _check_where(workers, cluster)
    cell = _cell_for_breakdown(scenario, overrides or {}, group, limit)
    from simulator.study.breakdown import Breakdown

    with TemporaryDirectory() as scratch:
        shares, sweep = Breakdown(cell, group, limit).search(Path(out or scratch), workers, cluster)
    if out is not None:
        run(sweep, out=out, workers=workers, cluster=cluster)
    return shares


def _cell_for_breakdown(scenario: Source, overrides: Mapping[str, Any], group: str, limit: float) -> Cell:
    if not 0 < limit <= 1:
        raise InputError(f"--limit {limit:g}: must be an error rate above 0, and at most 1.")
    loaded = load_scenario(scenario, overrides)
    _, cell = next(loaded.cells())
    if group not in cell.groups:
        raise InputError(f"--group {group}: {loaded.origin} has no such group. {suggest(group, cell.groups)}")
    own_share = f"voters.{group}.share"  # sweeping it is what a breakdown does; a count changes the number of voters
    if others := [key for key in loaded.keys if len(loaded) > 1 and key != own_share]:
        raise InputError(f"{loaded.origin}: sweep: a breakdown needs one cell. Pin it, as in --set {others[0]}=VALUE.")
    survey(loaded)
    return cell


def _check_where(workers: int | None, cluster: str | None) -> None:
    if workers is not None and workers < 1:
        raise InputError(f"--workers {workers}: must be 1 or more.")
    if workers is not None and cluster is not None:
        raise InputError("--workers is for this machine, and --cluster for others. Give one of them.")
