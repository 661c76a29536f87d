"""Printing to the terminal. Users' text is never read as markup."""

import rich.box
import rich.table
from rich.console import Console

from analysis.table import Table

WIDTH_OF_A_PIPE = 160


def _console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = WIDTH_OF_A_PIPE
    return console


def say(text: str = "", style: str | None = None) -> None:
    _console().print(text, style=style, soft_wrap=True)


def show(table: Table) -> None:
    """With its title above it, and its note below."""
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in table.headers:
        grid.add_column(header, overflow="fold")
    for row in table.rows:  # a heading cannot span the columns, so it takes a line for each of its parts
        grid.add_row(*([row.replace(", ", ",\n")] if isinstance(row, str) else map(str, row)))
    if table.title:
        say(table.title)
    _console().print(grid)
    if table.note:
        say(table.note)
