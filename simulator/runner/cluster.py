"""A Dask cluster as a runner. Jobs carry their whole cell and return their counts, so no disk is shared."""

import logging
import pickle
import pkgutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from simulator.errors import InputError, RunError
from simulator.runner.local import POLL_SECONDS, ExecutorRunner, Result, Runner
from simulator.version import __version__, release

CONNECT_SECONDS = 10
SECONDS_WITHOUT_WORKERS = 120
SAME_EVERYWHERE = "Install the same release there and restart the worker, or stop it."


class ClusterRunner(ExecutorRunner):
    def __init__(self, client: Any, address: str) -> None:
        super().__init__(client.get_executor(pure=False), 1)
        self.client, self.address = client, address
        self.checked, self.staffed = float("-inf"), time.monotonic()
        self.known: set[str] = set()
        self.watch()

    def submit(self, function: Callable[..., Result], arguments: tuple[Any, ...]) -> Future[Result]:
        """Dask sees only bytes and the standard library: a worker that cannot unpickle a task would shut down."""
        return self.executor.submit(pickle.loads, pickle.dumps(_Job(function, arguments)))

    def watch(self) -> None:
        """Follows workers as they join and leave."""
        now = time.monotonic()
        if now - self.checked < POLL_SECONDS:
            return
        self.checked = now
        if threads := self.check_workers():
            self.workers, self.staffed = threads, now
        elif now - self.staffed > SECONDS_WITHOUT_WORKERS:
            raise RunError(f"The cluster has had no worker for two minutes. Start one: dask worker {self.address}")

    def check_workers(self) -> int:
        """Asks each new worker for its version, in a way that needs no code of ours. Gives the threads of all."""
        try:
            threads = self.client.nthreads()
            new = [worker for worker in threads if worker not in self.known]
            question = (pkgutil.resolve_name, "simulator.version:__version__")
            answers = self.client.run(*question, workers=new, on_error="return") if new else {}
        except Exception as error:  # Dask reports a lost scheduler under many types
            raise _lost(self.address) from error
        for worker, answer in answers.items():
            if isinstance(answer, ImportError):
                raise RunError(f"The worker {worker} cannot import votefusion ({answer}). {SAME_EVERYWHERE}")
            if answer == __version__:
                self.known.add(worker)
            elif isinstance(answer, str):  # else it has just left
                raise _another_release(worker, answer, __version__)
        return sum(threads.values())


class _Job:
    """Unpickling it runs it."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        import cloudpickle  # which sends a plug-in's classes whole

        self.call = cloudpickle.dumps((function, arguments))

    def __reduce__(self) -> tuple[Any, ...]:
        return _run_if_same_release, (release(), self.call)


def _run_if_same_release(expected: str, call: bytes) -> Any:
    """Runs on a worker, which may have joined since the last check. Other releases know it by this name."""
    from distributed import get_worker

    if release() != expected:
        raise _another_release(get_worker().address, release(), expected)
    try:
        function, arguments = pickle.loads(call)
        return function(*arguments)
    except ImportError as error:
        raise RunError(f"The worker {get_worker().address} lacks a library ({error}). Install it there.") from None


def _another_release(worker: str, theirs: str, ours: str) -> RunError:
    return RunError(f"The worker {worker} has votefusion {theirs}, and this is {ours}. {SAME_EVERYWHERE}")


def _lost(address: str) -> RunError:
    return RunError(f"Lost the Dask scheduler at {address}. Start it again.")


@contextmanager
def cluster_runner(address: str) -> Iterator[Runner]:
    if find_spec("distributed") is None:
        raise InputError('--cluster needs Dask. In the votefusion folder, run: pip install ".[cluster]"')
    import distributed

    for name in ("distributed.client", "distributed.batched"):  # their failures get messages of ours
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(f"--cluster {address}: {error}. Give an address such as tcp://HOST:8786.") from None
    except OSError as error:
        raise RunError(
            f"Cannot reach a Dask scheduler at {address}. Check the address, and that `dask scheduler` runs there."
        ) from error
    try:
        runner = ClusterRunner(client, address)
        try:
            yield runner
        except (ImportError, AttributeError):  # how a job fails on a new worker without this file, or with an old one
            runner.check_workers()
            raise
    except distributed.KilledWorker as error:
        raise RunError("One job killed several Dask workers, perhaps for lack of memory. See their logs.") from error
    except CancelledError as error:
        raise _lost(address) from error
    finally:
        client.close(timeout=CONNECT_SECONDS)
