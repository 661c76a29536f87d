"""Where jobs run: in this process, or in others on this machine."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psutil

from simulator.errors import RunError

Result = TypeVar("Result")
Tag = TypeVar("Tag")
JOBS_PER_WORKER = 3  # in flight: enough that no worker waits, few enough that memory stays flat
POLL_SECONDS = 1.0
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Runner:
    """Runs jobs one after another in this process."""

    workers = 1

    def as_finished(
        self, function: Callable[..., Result], jobs: Iterable[tuple[Tag, tuple[Any, ...]]]
    ) -> Iterator[tuple[Tag, Result]]:
        """A job is a tag, which stays here, and the function's arguments."""
        return ((tag, function(*arguments)) for tag, arguments in jobs)

    def in_order(self, function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        return (function(*arguments) for arguments in jobs)


class ExecutorRunner(Runner):
    def __init__(self, executor: Executor, workers: int) -> None:
        self.executor, self.workers = executor, workers

    def as_finished(
        self, function: Callable[..., Result], jobs: Iterable[tuple[Tag, tuple[Any, ...]]]
    ) -> Iterator[tuple[Tag, Result]]:
        running: dict[Future[Result], Tag] = {}

        def drain(down_to: int) -> Iterator[tuple[Tag, Result]]:
            while len(running) > down_to:
                # Successes first: they are to be saved even if a failure beside them ends the run.
                for future in sorted(self._wait(running), key=_failed):
                    yield running.pop(future), future.result()

        for tag, arguments in jobs:
            running[self.submit(function, arguments)] = tag
            yield from drain(JOBS_PER_WORKER * self.workers)
        yield from drain(0)

    def in_order(self, function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        running: deque[Future[Result]] = deque()

        def drain(down_to: int) -> Iterator[Result]:
            while len(running) > down_to:
                yield self._wait([running.popleft()]).pop().result()

        for arguments in jobs:
            running.append(self.submit(function, arguments))
            yield from drain(JOBS_PER_WORKER * self.workers)
        yield from drain(0)

    def submit(self, function: Callable[..., Result], arguments: tuple[Any, ...]) -> Future[Result]:
        return self.executor.submit(function, *arguments)

    def watch(self) -> None:
        """Called now and then while waiting, to end a wait that cannot end well."""

    def _wait(self, futures: Iterable[Future[Result]]) -> set[Future[Result]]:
        while True:
            self.watch()
            if finished := wait(futures, POLL_SECONDS, FIRST_COMPLETED).done:
                return finished


def _failed(future: Future[Any]) -> bool:
    return future.cancelled() or future.exception() is not None


def tie_to_parent(parent: int) -> None:
    """Makes a worker leave Ctrl-C to its parent, and end when the parent is killed."""

    def end_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)  # os.getppid() never changes on Windows, and numbers get reused
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(POLL_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


@contextmanager
def local_runner(workers: int) -> Iterator[Runner]:
    import loky

    executor = loky.ProcessPoolExecutor(workers, initializer=tie_to_parent, initargs=(os.getpid(),), env=ONE_THREAD)
    try:
        yield ExecutorRunner(executor, workers)
    except BrokenExecutor as error:
        raise RunError("A worker process died, perhaps for lack of memory. Try fewer --workers.") from error
    finally:
        executor.shutdown(kill_workers=True)
