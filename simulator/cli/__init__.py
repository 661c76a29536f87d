"""The command line."""

import atexit
import gc
import inspect
import io
import sys
from difflib import get_close_matches
from typing import Annotated, NoReturn

import typer

from simulator.cli import check, commands, dashboard, learn, real_votes, size  # noqa: F401  (importing registers them)
from simulator.cli.options import app
from simulator.errors import InputError, RunError
from simulator.memory import memory_on_offer
from simulator.real_votes.reading import AmbiguousTable
from simulator.runner import forking
from simulator.version import __version__

FIRST_IN_HELP = (
    *("run", "list", "check", "size", "attack", "breakdown", "report", "replay"),
    *("fuse", "fit", "learn", "app"),
)
MOST_FORKS = 4
ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000  # loading the libraries makes many objects and no garbage
KEPT = "Finished work is kept: run the same command again to resume."


@app.callback(invoke_without_command=True)
def _version(version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False) -> None:
    if version:
        print(f"votefusion {__version__}")
        raise typer.Exit


def main(arguments: list[str] | None = None) -> None:
    """Anything that does not start with a command is a scenario to run."""
    words = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    names = [str(command.name) for command in app.registered_commands]
    is_mistyped = len(words) > 1 and not words[1].startswith("-") and get_close_matches(words[0], names)
    if words[0] not in {"-h", "--help", "--version", *names} and not is_mistyped:  # Typer then names the command
        words = ["run", *words]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows has no δ
    if arguments is None:
        _take_the_process()
    _arrange_help()
    try:
        app(words)
    except AmbiguousTable as error:
        _fail(2, f"Error: {error.with_offers(['votefusion', *words])}")
    except InputError as error:
        _fail(2, f"Error: {error}")
    except RunError as error:
        _fail(1, f"Stopped: {error} {KEPT}")
    except MemoryError:
        _fail(1, f"Stopped: out of memory; {memory_on_offer()}. Allow more, or make the job smaller. {KEPT}")


def _take_the_process() -> None:
    """What a program may do to start and end quickly, and a library may not."""
    forking.allow(MOST_FORKS)
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _arrange_help() -> None:
    """Lists the commands in the order of their use, and not in that of their import."""
    places = {name: place for place, name in enumerate(FIRST_IN_HELP)}
    app.registered_commands.sort(key=lambda command: places.get(str(command.name), len(places)))
    for command in app.registered_commands:  # a short help that is given is wrapped, where one that is derived is cut
        command.short_help = str(inspect.getdoc(command.callback)).partition("\n\n")[0]


def _fail(status: int, message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)
