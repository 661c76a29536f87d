"""The `fit` command."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from analysis.table import Table
from simulator.cli import vote_options as option
from simulator.cli.options import app
from simulator.cli.terminal import say, show
from simulator.real_votes.fit import fit as fit_scenario
from simulator.real_votes.reading import Layout

if TYPE_CHECKING:
    from simulator.real_votes.fit.result import Fit

Model = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="panel|pool",
        help="A fixed number of votes a task, or voters who take tasks by chance [default: as suits the table].",
    ),
]


@app.command("fit")
def fit(
    votes: option.VoteFiles,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The scenario to write, such as fitted.toml.")],
    gold: option.GoldFiles = None,
    gold_sample: option.GoldSample = None,
    model: Model = None,
    task_column: option.TaskColumn = None,
    voter_column: option.VoterColumn = None,
    label_column: option.LabelColumn = None,
    gold_column: option.GoldColumn = None,
    wide: option.Wide = False,
    voter_rows: option.VoterRows = False,
    count_columns: option.CountColumns = None,
    skip_columns: option.SkipColumns = None,
    missing: option.Missing = None,
    exact_labels: option.ExactLabels = False,
) -> None:
    """Write a scenario that imitates real voters, and show how well it predicts their errors."""
    columns = (task_column, voter_column, label_column, gold_column)
    layout = Layout(*columns, wide, skip_columns or (), missing or (), exact_labels, voter_rows, count_columns or ())
    _show(fit_scenario(votes, out=out, gold=gold, gold_sample=gold_sample, layout=layout, model=model), out)


def _show(fitted: "Fit", out: Path) -> None:
    for sentence in (*fitted.notes, *fitted.findings):
        say(sentence)
    for heading, (header, *rows) in fitted.tables.items():
        say()
        show(Table(header, rows, heading))
    say()
    say(
        f"Wrote {out}. Run it, or see what more votes would buy: votefusion size {shlex.quote(str(out))} --error 0.05",
        "bold",
    )
