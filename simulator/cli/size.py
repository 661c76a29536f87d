"""The command `size`. The theory is imported late, so that help and errors come at once."""

import json
from typing import Annotated

import typer

from simulator.api import goal_of, load_for_sizing
from simulator.cli.options import AsJson, Assignments, Plugins, ScenarioName, Workers, app, prepare
from simulator.errors import InputError


@app.command("size")
def size(
    scenario: ScenarioName,
    error: Annotated[float, typer.Option(metavar="E", help="The error to stay at or under, such as 1e-9.")],
    rule: Annotated[str | None, typer.Option(metavar="NAME", help="Also size this rule, by its final error.")] = None,
    vary: Annotated[str | None, typer.Option(metavar="KEY", help="voter_count, or committee.size.")] = None,
    assignments: Assignments = None,
    plugins: Plugins = None,
    workers: Workers = None,
    as_json: AsJson = False,
    worst_class: Annotated[bool, typer.Option("--worst-class", help="With --json: for the worst class.")] = False,
) -> None:
    """Find the voters, or the committee, that a target error needs."""
    if rule and worst_class:
        raise InputError("--rule sizes the overall error, not that of the --worst-class. Give one of them.")
    loaded = load_for_sizing(scenario, prepare(assignments, plugins), error, rule, vary)
    goal = goal_of(loaded, error, rule, vary, workers)
    from simulator.cli.show_size import SizeReport

    report = SizeReport(loaded, goal)
    if as_json:
        print(json.dumps(report.as_json(worst_class), indent=1))
    else:
        report.show()
