"""What the commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from simulator.registry import load_plugin
from simulator.scenario.keys import parse_assignment

app = typer.Typer(
    help="Should you trust a majority vote, or weight your voters? Give a scenario to run it: try `amplification`.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

ScenarioName = Annotated[str, typer.Argument(metavar="SCENARIO", help="A TOML file, or the name of a shipped one.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key, such as voters.liars.count=4. Repeatable."),
]
Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", help="A Python file with your own voters or rules. Repeatable."),
]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Processes to use [default: all cores].")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The results folder [default: results/NAME].")]
Report = Annotated[bool, typer.Option(help="Draw the figures and report.html.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def prepare(assignments: list[str] | None, plugins: list[Path] | None) -> dict[str, Any]:
    """Loads the plug-ins, and gives the overrides."""
    for plugin in plugins or []:
        load_plugin(plugin)
    return dict(map(parse_assignment, assignments or []))
