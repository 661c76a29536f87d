"""From cells to their estimates, rare errors included. It needs no folder: a run is this, with a store on disk."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

from simulator.runner.jobs import missing_votes, simulate_missing
from simulator.runner.supply import WorkerSupply
from simulator.runner.survey import survey
from simulator.scenario import Cells, Scenario
from simulator.store.work import Store
from simulator.study.progress import progress_bar
from simulator.study.rare_errors import Sampling, predictions, sampled_masses
from simulator.study.summary import CellResult

Reading = TypeVar("Reading")

MOST_CELLS_IN_MEMORY = 64


def estimate_cells(
    scenario: Scenario,
    read: Callable[[CellResult], Reading],
    workers: int | None = None,
    cluster: str | None = None,
    store: Store | None = None,
    only: str | None = None,
) -> list[Reading]:
    """What `read` takes from each cell's result. Without a `store`, memory holds a few cells' counts at a time.

    Where `only` one rule is wanted, the rare errors of the others are not sampled.
    """
    size, cells = survey(scenario), scenario.cells()
    readings: list[Reading] = []
    at_once = max(1, min(size.workers_fitting // 2, MOST_CELLS_IN_MEMORY))
    with WorkerSupply(size, workers, cluster) as supply:
        while some := list(islice(cells, at_once)):
            held = store or Store()
            complete(some, held, supply, only)
            readings += read_cells(some, held, supply, read, only)
    return readings


def complete(cells: Cells, store: Store, supply: WorkerSupply, only: str | None = None) -> None:
    """Simulates the replications, and then samples the rare errors, that the store lacks."""
    votes = missing_votes(cells, store)
    runner = supply.runner_for(votes)
    with progress_bar("Simulating", votes) as advance:
        simulate_missing(cells, store, runner, advance)
    sampling = Sampling(cells, store, runner, _theory_folder(store, supply), only)
    while sampling.waiting:
        runner = supply.runner_for(sampling.votes)
        with progress_bar("Sampling rare errors", sampling.votes) as advance:
            sampling.run(runner, advance)


def read_cells(
    cells: Cells, store: Store, supply: WorkerSupply, read: Callable[[CellResult], Reading], only: str | None = None
) -> Iterator[Reading]:
    """One cell after another, from a complete store. `read` runs on the workers, and with it the theory."""
    theory_folder = _theory_folder(store, supply)

    def results() -> Iterator[tuple[CellResult]]:
        for point, cell in cells:
            counts = store.replications(cell).load()
            masses = sampled_masses(store, cell, counts, only)
            yield (CellResult(point, cell, counts, masses, theory_folder, predictions(store, cell)),)

    return supply.runner_for(0).in_order(read, results())


def _theory_folder(store: Store, supply: WorkerSupply) -> Path | None:
    return None if supply.cluster else store.folder  # a cluster's workers cannot reach it
