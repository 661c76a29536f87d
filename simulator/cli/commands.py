"""The commands on scenarios. Output is imported late, so that help and errors come at once."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from simulator import api
from simulator.cli import options
from simulator.cli.options import app, prepare
from simulator.errors import RunError
from simulator.rules import RULE_KINDS
from simulator.runner import forking
from simulator.scenario import load_scenario
from simulator.scenario.files import shipped_scenarios
from simulator.scenario.json_schema import json_schema
from simulator.voters import VOTER_KINDS

if TYPE_CHECKING:
    from analysis.results import Results

SEES = "What the attackers see: the others' votes, or only the weights"


@app.command("run")
def run(
    scenario: options.ScenarioName,
    out: options.Out = None,
    assignments: options.Assignments = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    plugins: options.Plugins = None,
    report: options.Report = True,
) -> None:
    """Simulate a scenario and write tables, figures and a report. The word `run` is optional."""
    overrides = prepare(assignments, plugins)
    forking.restrict(workers)
    with _resumable():
        results = api.run(
            scenario, out=out, overrides=overrides, workers=workers, cluster=cluster, report=report, on_tables=_show
        )
    print(f"Report: {results.folder / 'report.html'}" if report else f"Tables: {results.folder}")


@contextmanager
def _resumable() -> Iterator[None]:
    """Ctrl-C ends such work with the message that says how to resume it."""
    try:
        yield
    except KeyboardInterrupt:
        raise RunError("Interrupted.") from None


def _show(results: "Results") -> None:
    from simulator.cli.show_results import show_results

    with suppress(BrokenPipeError, SystemExit):  # the figures are still wanted when `head` has read enough
        show_results(results)
        sys.stdout.flush()


@app.command("list")
def list_all(plugins: options.Plugins = None) -> None:
    """List the shipped scenarios, the kinds of voter and the rules."""
    prepare(None, plugins)
    sections = {
        "Scenarios": {name: load_scenario(path).description for name, path in shipped_scenarios().items()},
        "Voter kinds": VOTER_KINDS.summaries(),
        "Rules": {name: f"{_where_it_runs(name):15} {text}" for name, text in RULE_KINDS.summaries().items()},
    }
    width = max(len(name) for entries in sections.values() for name in entries)
    for title, entries in sections.items():
        print(title, *(f"  {name:{width}}  {summary}" for name, summary in entries.items()), sep="\n")


def _where_it_runs(rule: str) -> str:
    return "scenarios, fuse" if RULE_KINDS.kinds[rule].runs_on_tables() else "scenarios"


@app.command("schema")
def schema(plugins: options.Plugins = None) -> None:
    """Print a JSON Schema of scenario files, for editors."""
    prepare(None, plugins)
    print(json.dumps(json_schema(), indent=1))


@app.command("report")
def report(folder: options.Folder) -> None:
    """Redraw the figures and the report from stored results."""
    results = api.report(folder)
    from analysis.attacks import Attacks
    from analysis.fusion.tables import Fusion
    from simulator.cli.show_results import show_attacks, show_fusion, show_results

    if isinstance(results, Fusion):
        show_fusion(results, folder)
    elif isinstance(results, Attacks):
        show_attacks(results)
    else:
        show_results(results)
        print(f"Report: {folder / 'report.html'}")


@app.command("replay")
def replay(
    folder: options.Folder,
    replication: Annotated[int, typer.Option(metavar="N", help="Its number, from 0. The report names some.")],
    cell: Annotated[int | None, typer.Option(metavar="N", help="In a sweep: the cell's number, from 0.")] = None,
    rounds: Annotated[int | None, typer.Option(metavar="N", help="Only the first N rounds.")] = None,
    plugins: options.Plugins = None,
) -> None:
    """Show one replication of a stored run, vote by vote and weight by weight."""
    prepare(None, plugins)
    played = api.replay(folder, replication, cell=cell, rounds=rounds)
    from simulator.cli.show_replay import show_replay

    show_replay(played)


@app.command("attack")
def attack(
    scenario: Annotated[str, typer.Argument(metavar="SCENARIO", help="A TOML file, a shipped one, or a run's folder.")],
    group: Annotated[str, typer.Option(metavar="G", help="The group that attacks.")],
    sees: Annotated[str | None, typer.Option(metavar="WHAT", help=f"{SEES} [default: both].")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder [default: results/NAME-attack].")] = None,
    assignments: options.Assignments = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    plugins: options.Plugins = None,
    report: options.Report = True,
) -> None:
    """Find the strongest attack of one group on each rule, and the rule whose worst case is best."""
    overrides = prepare(assignments, plugins)
    forking.restrict(workers)
    with _resumable():
        found = api.attack_results(scenario, group, sees, out, overrides, workers, cluster, report)
    from simulator.cli.show_results import show_attacks

    show_attacks(found, report)


@app.command("breakdown")
def breakdown(
    scenario: options.ScenarioName,
    group: Annotated[str, typer.Option(metavar="G", help="The group whose share grows.")],
    limit: Annotated[float, typer.Option(metavar="E", help="For the final error, classes counted equally.")] = 0.5,
    sees: Annotated[str, typer.Option(metavar="WHAT", help=f"{SEES}.")] = "votes",
    search: Annotated[bool, typer.Option(help="Search for the strongest attack, which takes most of the time.")] = True,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the sweep there, with a report.")] = None,
    assignments: options.Assignments = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    plugins: options.Plugins = None,
    as_json: options.AsJson = False,
) -> None:
    """Find the largest share of one group that each rule survives, under the strongest attack and the scenario's."""
    overrides = prepare(assignments, plugins)
    with _resumable():
        where: dict[str, Any] = {"out": out, "workers": workers, "cluster": cluster}
        shares = api.breakdown(scenario, group, limit=limit, sees=sees, search=search, overrides=overrides, **where)
    from simulator.cli.show_breakdown import show_breakdown

    if as_json:
        print(shares.to_json(orient="records", indent=1, double_precision=15))
    else:
        show_breakdown(shares, group, limit)
