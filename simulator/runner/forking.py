"""Other cores for drawing figures, which would be done before a fresh worker had loaded the libraries.

A fork has them already. It is safe only on Linux and in a process that is ours alone, so only the command line allows
it. Elsewhere the same work is done in turn.
"""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

import psutil

from simulator.memory import shared_memory
from simulator.runner.local import tie_to_parent

Tasks = Sequence[Callable[[], Any]]

_allowed = 1
_inherited: Tasks = ()


def allow(processes: int) -> None:
    global _allowed
    _allowed = processes


def restrict(processes: int | None) -> None:
    allow(min(_allowed, processes or _allowed))


def capacity() -> int:
    """How many processes may work at once. With 1, nothing may be forked."""
    if _allowed == 1 or sys.platform != "linux" or threading.active_count() > 1 or not os.access("/dev/shm", os.W_OK):
        return 1
    from loky import cpu_count

    fitting = shared_memory() // (4 * psutil.Process().memory_info().rss)  # each grows, and this one stays
    return max(1, min(_allowed, cpu_count(), fitting))


@contextmanager
def forked(tasks: Tasks, processes: int) -> Iterator[list[Future[Any]]]:
    """Starts the tasks, of which only the results are pickled. Leaving ends those that are still running."""
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(processes, context, _inherit, (os.getpid(), tasks)) as executor:
        try:
            yield [executor.submit(_run, number) for number in range(len(tasks))]
        finally:
            for child in set(multiprocessing.active_children()) - others:
                child.kill()


def _inherit(parent: int, tasks: Tasks) -> None:
    global _inherited
    _inherited = tasks
    tie_to_parent(parent)


def _run(number: int) -> Any:
    return _inherited[number]()
