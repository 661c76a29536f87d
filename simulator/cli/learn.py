"""The command `learn`."""

from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from analysis.table import Table
from simulator import learning
from simulator.cli.options import app
from simulator.cli.terminal import say, show

if TYPE_CHECKING:
    from simulator.learning.experiment import Learned

USUAL = learning.Plan()
DATA = "digits, an .npz file, or from OpenML: mnist, kuzushiji-mnist, fashion-mnist."
BALLOT = "which-one, is-in or candidates. Repeatable [default: the first two]."
SIZE = "A number of question items. Repeatable [default: up to 9, from 1 to K - 1]."
DECAY = "Adam's L2 penalty [default: 0.001, or 0.1 / K² with over 10 classes]."


@app.command("learn")
def learn(
    data: Annotated[str, typer.Option(metavar="NAME|FILE", help=DATA)] = "digits",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder [default: results/learn-NAME].")] = None,
    ballots: Annotated[list[str] | None, typer.Option("--ballot", metavar="B", help=BALLOT)] = None,
    sizes: Annotated[list[int] | None, typer.Option("--size", metavar="I", help=SIZE)] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Repeats of the whole experiment.")] = USUAL.seeds,
    seed: Annotated[int, typer.Option(metavar="N", help="The first seed.")] = USUAL.seed,
    per_class: Annotated[int, typer.Option(metavar="N", help="Most training examples a class.")] = USUAL.per_class,
    epochs: Annotated[int, typer.Option(metavar="N", help="Passes over them; the paper has 800.")] = USUAL.epochs,
    hidden: Annotated[int, typer.Option(metavar="N", help="Units in the hidden layer.")] = USUAL.hidden,
    batch: Annotated[int, typer.Option(metavar="N", help="Most examples in a step.")] = USUAL.batch,
    learning_rate: Annotated[float, typer.Option(metavar="R", help="Adam's step size.")] = USUAL.learning_rate,
    weight_decay: Annotated[float | None, typer.Option(metavar="R", help=DECAY)] = None,
) -> None:
    """Train a network on answers to questions, and plot its test error. Needs the extra `learn`."""
    runs = {"ballots": ballots or USUAL.ballots, "sizes": sizes or None, "seeds": seeds, "seed": seed}
    training = {"per_class": per_class, "epochs": epochs, "hidden": hidden, "batch": batch}
    _show(learning.learn(data, out=out, **runs, **training, learning_rate=learning_rate, weight_decay=weight_decay))


def _show(learned: "Learned") -> None:
    rows = [
        [
            row["ballot"],
            str(row["ballot_size"] or "–"),
            f"{row['beta']:.3g}",
            f"{row['test_error']:.1%}",
            "–" if isnan(row["test_error_low"]) else f"{row['test_error_low']:.1%} to {row['test_error_high']:.1%}",
            f"{row['test_mae']:.3f}",
            f"{row['bound_ratio']:.3g} ×",
        ]
        for row in learned.summary.to_dict("records")
    ]
    show(Table(["ballot", "size", "β", "test error", "95% interval", "test MAE", "risk bound"], rows))
    if stuck := (learned.runs["unused_classes"] > 0).sum():
        say(
            f"\n{stuck} of {len(learned.runs)} networks never predict some class, even on their training examples. "
            "Try more --epochs, or a lower --learning-rate or --weight-decay."
        )
    say(f"\nTables and figure: {learned.folder}")
