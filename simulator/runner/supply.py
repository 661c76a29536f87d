"""Starts workers once there is enough work for them."""

from contextlib import ExitStack

from simulator.errors import InputError
from simulator.memory import gigabytes
from simulator.runner.cluster import cluster_runner
from simulator.runner.local import Runner, local_runner
from simulator.runner.survey import Survey

VOTES_WORTH_WORKERS = 10**9  # less is done before they would have started
VOTES_PER_CELL_OF_TABLES = 10**7  # what a cell's theory and tables cost, in the time of so many votes


class WorkerSupply(ExitStack):
    """Leaving it ends the workers.

    Args:
        workers: How many to start here; by default all that fit, where that pays.
        cluster: The address of a Dask scheduler, whose workers are used instead.
    """

    def __init__(self, size: Survey, workers: int | None, cluster: str | None) -> None:
        super().__init__()
        self.size, self.workers, self.cluster = size, workers, cluster
        self._started: Runner | None = None
        if workers is not None and workers > size.workers_fitting:
            need, fewer = gigabytes(size.worker_bytes), size.workers_fitting
            raise InputError(f"--workers {workers}: each needs about {need} of memory. Use {fewer} or fewer.")

    def runner_for(self, votes: int) -> Runner:
        """For work that costs as much as simulating so many votes. Workers that have started are kept."""
        if self._started is None and self.cluster is not None:
            self._started = self.enter_context(cluster_runner(self.cluster))
        if self._started is None and (workers := self.workers or self._worth_starting(votes)) > 1:
            self._started = self.enter_context(local_runner(workers))
        return self._started or Runner()

    def _worth_starting(self, votes: int) -> int:
        if votes + self.size.cells * VOTES_PER_CELL_OF_TABLES <= VOTES_WORTH_WORKERS:
            return 1
        from loky import cpu_count

        return min(cpu_count(), self.size.workers_fitting)
