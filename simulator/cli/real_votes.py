"""The commands on a table of real votes, `fuse` and `fit`, and the options that say how to read it."""

import shlex
from collections.abc import Callable
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from analysis.table import Table
from simulator.cli.options import Out, Plugins, Report, app, prepare
from simulator.cli.terminal import say, show
from simulator.real_votes.fit import fit
from simulator.real_votes.fuse import fuse
from simulator.real_votes.reading import Layout

VOTES = "CSV, Excel, JSON or Parquet files, a folder of them, or the word `example`."
GOLD = "True labels of some tasks, or the word `example-gold`. Repeatable."
TASK = "Its name or number; repeat it for an id of several columns."
VOTER = "Likewise; or repeat it to name the voters of a wide sheet."
COUNT = "How many votes a class got. Repeat it for each class."
MISSING = "A label that means no vote, or no gold. Repeatable."
SCALE = "Unordered classes, grades or numbers [default: classes, unless they can hardly be]."
GRADE = "A grade that is a word. Repeat it for each, the lowest first."
RULE = "A rule that `list` marks for fuse. Repeatable."
SET = "Such as rules.dawid-skene.smoothing=0. Repeatable."
MODEL = "A fixed number of votes a task, or voters who take tasks by chance [default: as suits the table]."

Texts = list[str] | None
VoteFiles = Annotated[list[Path], typer.Argument(metavar="VOTES...", help=VOTES)]
GoldFiles = Annotated[list[Path] | None, typer.Option(metavar="FILE", help=GOLD)]
GoldSample = Annotated[str | None, typer.Option(metavar="random|chosen", help="How the gold tasks were picked.")]


def _layout(
    task_column: Annotated[Texts, typer.Option(metavar="NAME", help=TASK)] = None,
    voter_column: Annotated[Texts, typer.Option(metavar="NAME", help=VOTER)] = None,
    label_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column of the votes.")] = None,
    gold_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column of the true labels.")] = None,
    wide: Annotated[bool, typer.Option("--wide", help="A row for each task, and a column for each voter.")] = False,
    voter_rows: Annotated[
        bool, typer.Option("--voter-rows", help="A row for each voter, and a column for each task.")
    ] = False,
    count_column: Annotated[Texts, typer.Option(metavar="NAME", help=COUNT)] = None,
    skip_column: Annotated[Texts, typer.Option(metavar="NAME", help="A column not to read. Repeatable.")] = None,
    missing: Annotated[Texts, typer.Option(metavar="TEXT", help=MISSING)] = None,
    exact_labels: Annotated[
        bool, typer.Option("--exact-labels", help="Take each spelling for a class of its own.")
    ] = False,
    scale: Annotated[str | None, typer.Option(metavar="nominal|ordinal|interval", help=SCALE)] = None,
    grade: Annotated[Texts, typer.Option(metavar="TEXT", help=GRADE)] = None,
) -> Layout:
    columns = (task_column, voter_column, label_column, gold_column)
    labels = (missing or (), exact_labels)
    return Layout(*columns, wide, skip_column or (), *labels, voter_rows, count_column or (), grade or (), scale)


def _with_layout_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer makes options of a signature. In it, this replaces a command's first parameter by those of `_layout`."""
    _, *own = signature(command).parameters.values()
    options = signature(_layout).parameters

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        layout = _layout(**{name: arguments.pop(name) for name in options})
        command(layout, **arguments)

    with_options.__signature__ = Signature([*own, *options.values()])  # type: ignore[attr-defined]
    return with_options


@app.command("fuse")
@_with_layout_options
def fuse_command(
    layout: Layout,
    votes: VoteFiles,
    out: Out = None,
    gold: GoldFiles = None,
    gold_sample: GoldSample = None,
    rules: Annotated[Texts, typer.Option("--rule", metavar="KIND", help=RULE)] = None,
    assignments: Annotated[Texts, typer.Option("--set", metavar="KEY=VALUE", help=SET)] = None,
    plugins: Plugins = None,
    report: Report = True,
) -> None:
    """Run the rules on real votes, recommend a label for each task, and judge the voters."""
    out = out or Path("results", votes[0].stem)
    reading: dict[str, Any] = {"gold": gold, "gold_sample": gold_sample, "layout": layout, "scale": layout.scale}
    fusion = fuse(votes, **reading, rules=rules, overrides=prepare(assignments, plugins), out=out, report=report)
    from simulator.cli.show_results import show_fusion

    show_fusion(fusion, out, report)


@app.command("fit")
@_with_layout_options
def fit_command(
    layout: Layout,
    votes: VoteFiles,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The scenario to write, such as fitted.toml.")],
    gold: GoldFiles = None,
    gold_sample: GoldSample = None,
    model: Annotated[str | None, typer.Option(metavar="panel|pool", help=MODEL)] = None,
) -> None:
    """Write a scenario that imitates real voters, and show how well it predicts their errors."""
    fitted = fit(votes, out=out, gold=gold, gold_sample=gold_sample, layout=layout, model=model)
    for sentence in (*fitted.notes, *fitted.findings):
        say(sentence)
    for heading, (header, *rows) in fitted.tables.items():
        say()
        show(Table(header, rows, heading))
    say()
    command = f"votefusion size {shlex.quote(str(out))} --error 0.05"
    say(f"Wrote {out}. Run it, or see what more votes would buy: {command}", "bold")
