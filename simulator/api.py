"""The calls behind the commands. Each loads what it needs only once the input has proved valid."""

import os
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.stored import RUN, UnreadableResults, read_run
from simulator.errors import InputError, suggest
from simulator.rules import RULE_KINDS
from simulator.runner.supply import WorkerSupply
from simulator.runner.survey import survey
from simulator.scenario import Cell, Scenario, Source, load_scenario
from simulator.scenario.scenario import stored_scenario
from simulator.study.attack.target import THREATS, check_attack, check_group

if TYPE_CHECKING:
    import pandas as pd

    from analysis.attacks import Attacks
    from analysis.fusion.tables import Fusion
    from analysis.results import Results
    from simulator.study.replay import Replay
    from simulator.study.voters_needed import Goal

Overrides = Mapping[str, Any] | None
VARIED = ("voter_count", "committee.size")
WITHOUT_GOLD = "The scenario was fitted without gold, so its errors leave out those that the voters share."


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
    supply = WorkerSupply(survey(loaded), workers, cluster)
    from simulator.study.running import run_scenario

    return run_scenario(loaded, Path(out or Path("results", loaded.name)), supply, report, on_tables)


def estimate(scenario: Source, *, overrides: Overrides = None) -> "pd.DataFrame":
    """The `summary` of a run, rare errors included, worked out in memory. It writes no file."""
    loaded = load_scenario(scenario, overrides)
    from simulator.study.estimating import estimate_cells
    from simulator.study.tables import data_frame, table_rows

    return data_frame("summary", estimate_cells(loaded, partial(table_rows, "summary")))


def check(scenario: Source, *, overrides: Overrides = None, by_class: bool = False) -> "pd.DataFrame":
    """Validates a scenario, and gives the rows of theory.csv or theory_by_class.csv without simulating."""
    loaded = load_scenario(scenario, overrides)
    survey(loaded, simulating=False)
    from simulator.study.tables import theory_table

    return theory_table(loaded, by_class)


def size(
    scenario: Source,
    error: float,
    *,
    rule: str | None = None,
    vary: str | None = None,
    overrides: Overrides = None,
    workers: int | None = None,
) -> "pd.DataFrame":
    """The fewest voters from which on plurality's error stays at or under `error`: a row by scope and quantity.

    A fitted scenario's warnings are raised as `UserWarning`. If it was fitted without gold, `at_least` is true.

    Args:
        rule: A rule of the scenario, or a kind of rule. Its count, by its final error, is the quantity `estimate`.
        vary: "voter_count" or "committee.size". By default the committee, if the scenario has one.
        workers: Processes for simulating the rule.
    """
    loaded = load_for_sizing(scenario, overrides, error, rule, vary)
    goal = goal_of(loaded, error, rule, vary, workers)
    import pandas as pd

    from simulator.study.voters_needed import sizing_rows, sizings

    rows = [row for point, _, sizing in sizings(loaded, goal) for row in sizing_rows(point, sizing)]
    for caveat in caveats(loaded):
        warnings.warn(caveat, stacklevel=2)
    table = pd.DataFrame(rows).astype(dict.fromkeys(("voters", "low", "high"), "Int64"))
    return table.assign(at_least=loaded.against_consensus)


def report(folder: str | Path) -> "Results | Fusion":
    """Redraws the figures and report.html from the tables of a run, of `attack` or of `fuse`."""
    from simulator.study.drawing import redraw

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


def attack(
    scenario: Source,
    group: str,
    *,
    sees: str | None = None,
    out: str | Path | None = None,
    overrides: Overrides = None,
    workers: int | None = None,
    cluster: str | None = None,
    report: bool = True,
) -> "pd.DataFrame":
    """The rows of attacks.csv: for each cell, rule and threat, the strongest attack that a search finds for a group.

    Args:
        scenario: As for `run`, or the folder of a run.
        sees: "weights" keeps only the threat in which votes are sealed, and "votes" that in which they are seen.
        out: The folder for the table, the attacks' scenarios and the report; results/NAME-attack by default.
    """
    return attack_results(scenario, group, sees, out, overrides, workers, cluster, report).summary


def attack_results(
    scenario: Source,
    group: str,
    sees: str | None,
    out: str | Path | None,
    overrides: Overrides,
    workers: int | None,
    cluster: str | None,
    report: bool,
) -> "Attacks":
    _check_where(workers, cluster)
    threats = THREATS if sees is None else [_threat(sees)]
    loaded = _stored_or_loaded(scenario, overrides or {})
    check_attack(loaded, group)
    supply = WorkerSupply(survey(loaded), workers, cluster)
    from simulator.study.attack.command import attack_scenario

    folder = Path(out or Path("results", f"{loaded.name}-attack"))
    return attack_scenario(loaded, group, threats, folder, supply, report)


def breakdown(
    scenario: Source,
    group: str,
    *,
    limit: float = 0.5,
    sees: str = "votes",
    search: bool = True,
    out: str | Path | None = None,
    overrides: Overrides = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> "pd.DataFrame":
    """For each rule, the largest `share` of a group up to which its final error stays under `limit`.

    That error is the mean over the classes that can occur, whatever their prior. `worst_share` also keeps the error
    over all rounds under it, against the strongest attack found for a group that `sees` the "votes" or only the
    "weights". Without that `search`, there is no such column.
    With `out`, the sweep of the scenario's own attack is kept there, with its report.
    """
    _check_where(workers, cluster)
    cell, sees = _cell_for_breakdown(scenario, overrides or {}, group, limit), _threat(sees)
    from simulator.study.breakdown import Breakdown

    moving = Breakdown(cell, group, limit)
    shares, sweep = moving.typed_shares(None if out is None else Path(out), workers, cluster)
    if out is not None:
        run(sweep, out=out, workers=workers, cluster=cluster)
    return moving.with_worst_shares(shares, sees, workers, cluster) if search else shares


def caveats(scenario: Scenario) -> list[str]:
    """What whoever reads a fitted scenario's theory should know."""
    return ([WITHOUT_GOLD] if scenario.against_consensus else []) + scenario.warnings


def load_for_sizing(
    scenario: Source, overrides: Overrides, error: float, rule: str | None = None, vary: str | None = None
) -> Scenario:
    if not 0 < error < 1:
        raise InputError(f"--error {error:g}: must lie above 0 and below 1, such as 0.01 or 1e-9.")
    if vary not in (None, *VARIED):
        raise InputError(f"--vary {vary}: `size` varies {' or '.join(VARIED)}. For any other key, run a sweep.")
    changes = dict(overrides or {})
    loaded = load_scenario(scenario, changes)
    if _has_committee(loaded) and vary == "voter_count":
        raise InputError(f"--vary voter_count: {loaded.origin} asks only a committee. Use --vary committee.size.")
    if loaded.has_shares_of_nothing and not _has_committee(loaded) and vary != "committee.size":
        loaded = load_scenario(scenario, changes := changes | {"voter_count": 1})
    if rule is not None and rule not in (named := next(loaded.cells())[1].rules):
        if rule not in RULE_KINDS.kinds:
            known = suggest(rule, {**named, **RULE_KINDS.kinds})
            raise InputError(f"--rule {rule}: is neither a rule of {loaded.origin} nor a kind of rule. {known}")
        loaded = load_scenario(scenario, changes | {f"rules.{rule}": {}})
    survey(loaded, simulating=False)
    return loaded


def goal_of(scenario: Scenario, error: float, rule: str | None, vary: str | None, workers: int | None) -> "Goal":
    _check_where(workers, None)
    from simulator.study.voters_needed import Goal

    return Goal(error, _has_committee(scenario) or vary == "committee.size", rule, workers)


def _has_committee(scenario: Scenario) -> bool:
    return any(key.lower().split(".")[0] == "committee" for key in (*scenario.document, *scenario.keys))


def _cell_for_breakdown(scenario: Source, overrides: Mapping[str, Any], group: str, limit: float) -> Cell:
    if not 0 < limit <= 1:
        raise InputError(f"--limit {limit:g}: must be an error rate above 0, and at most 1.")
    loaded = load_scenario(scenario, overrides)
    _, cell = next(loaded.cells())
    check_group(loaded, cell, group)
    own_share = f"voters.{group}.share"  # sweeping it is what a breakdown does; a count changes the number of voters
    if others := [key for key in loaded.keys if len(loaded) > 1 and key != own_share]:
        raise InputError(f"{loaded.origin}: sweep: a breakdown needs one cell. Pin it, as in --set {others[0]}=VALUE.")
    survey(loaded)
    return cell


def _stored_or_loaded(source: Source, overrides: Mapping[str, Any]) -> Scenario:
    """The folder of a run stands for its scenario, with all that was set on the command line."""
    if isinstance(source, Mapping) or not os.path.isfile(Path(source, RUN)):  # noqa: PTH113  (it takes any name)
        return load_scenario(source, overrides)
    try:
        run = read_run(Path(source), "run", "attack")
    except UnreadableResults as error:
        raise InputError(str(error)) from None
    stored = stored_scenario(run, overrides)
    stored.name, stored.origin = Path(run["name"]).name, str(source)
    return stored


def _threat(sees: str) -> str:
    if (threat := str(sees).strip().lower()) not in THREATS:
        raise InputError(
            f"--sees {sees}: give weights, where the others' votes are sealed, or votes, where they are seen."
        )
    return threat


def _check_where(workers: int | None, cluster: str | None) -> None:
    if workers is not None and workers < 1:
        raise InputError(f"--workers {workers}: must be 1 or more.")
    if workers is not None and cluster is not None:
        raise InputError("--workers is for this machine, and --cluster for others. Give one of them.")
