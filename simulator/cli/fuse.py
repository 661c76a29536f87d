"""The command that fuses a table of real votes."""

from pathlib import Path
from typing import Annotated

import typer

from simulator.cli import vote_options as options
from simulator.cli.options import Plugins, app, prepare
from simulator.real_votes.fuse import fuse as fuse_votes
from simulator.real_votes.reading import Layout

Rules = Annotated[
    list[str] | None,
    typer.Option("--rule", metavar="KIND", help="A rule that `list` marks for fuse. Repeatable."),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Such as rules.dawid-skene.smoothing=0. Repeatable."),
]


@app.command("fuse")
def fuse(
    votes: options.VoteFiles,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The results folder [default: results/NAME].")] = None,
    gold: options.GoldFiles = None,
    gold_sample: options.GoldSample = None,
    rules: Rules = None,
    assignments: Assignments = None,
    plugins: Plugins = None,
    report: Annotated[bool, typer.Option(help="Draw the figures and report.html.")] = True,
    task_column: options.TaskColumn = None,
    voter_column: options.VoterColumn = None,
    label_column: options.LabelColumn = None,
    gold_column: options.GoldColumn = None,
    wide: options.Wide = False,
    voter_rows: options.VoterRows = False,
    count_columns: options.CountColumns = None,
    skip_columns: options.SkipColumns = None,
    missing: options.Missing = None,
    exact_labels: options.ExactLabels = False,
) -> None:
    """Run the rules on real votes, recommend a label for each task, and judge the voters."""
    columns = (task_column, voter_column, label_column, gold_column)
    layout = Layout(*columns, wide, skip_columns or (), missing or (), exact_labels, voter_rows, count_columns or ())
    out, overrides = out or Path("results", votes[0].stem), prepare(assignments, plugins)
    fusion = fuse_votes(
        votes,
        gold=gold,
        gold_sample=gold_sample,
        rules=rules,
        overrides=overrides,
        layout=layout,
        out=out,
        report=report,
    )
    from simulator.cli.show_results import show_fusion

    show_fusion(fusion, out, report)
