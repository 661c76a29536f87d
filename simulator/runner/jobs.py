"""Cuts what is missing into jobs of about a second, and stores each as it finishes."""

from collections.abc import Callable, Iterable, Iterator
from math import ceil
from pathlib import Path
from typing import Any

from simulator.blocks import block_size, split
from simulator.rare.effort import Effort
from simulator.runner.pools import Pool
from simulator.scenario import Cell, Scenario
from simulator.store.counts import CountStore, EnsembleStore, Store, pack

VOTES_PER_JOB = 2 * 10**8

Job = tuple[tuple[Store[Any], range, int], tuple[Any, ...]]  # where it goes and its cost, and its arguments


def missing_votes(scenario: Scenario, folder: Path) -> int:
    return sum(_votes(cell) * len(gap) for _, cell in scenario.cells() for gap in CountStore(folder, cell).missing())


def simulate_missing(scenario: Scenario, folder: Path, pool: Pool, advance: Callable[[int], None]) -> None:
    workers = ceil(pool.workers / len(scenario))
    jobs = (
        job
        for _, cell in scenario.cells()
        for job in _jobs(CountStore(folder, cell), _votes(cell), block_size(cell), workers, cell)
    )
    _run(pool, _simulate, jobs, advance)


def sample_missing(
    stores: Iterable[tuple[Cell, str, EnsembleStore]], pool: Pool, cells: int, advance: Callable[[int], None]
) -> None:
    def jobs() -> Iterator[Job]:
        for cell, rule, store in stores:
            effort = Effort(cell, rule)
            yield from _jobs(store, effort.cost, effort.ensembles_per_block, ceil(pool.workers / cells), cell, rule)

    _run(pool, _sample, jobs(), advance)


def _votes(cell: Cell) -> int:
    return cell.votes // cell.replications


def _jobs(store: Store[Any], votes_each: int, fewest: int, workers: int, *arguments: Any) -> Iterator[Job]:
    efficient = max(fewest, VOTES_PER_JOB // votes_each)
    for gap in store.missing():
        for part in split(gap, min(efficient, ceil(len(gap) / workers))):
            yield (store, part, votes_each * len(part)), (*arguments, part)


def _run(pool: Pool, function: Callable[..., bytes], jobs: Iterable[Job], advance: Callable[[int], None]) -> None:
    for (store, part, votes), packed in pool.as_finished(function, jobs):
        store.save(part, packed)
        advance(votes)


def _simulate(cell: Cell, replications: range) -> bytes:
    from simulator.model import simulate  # only the processes that simulate load Mesa and Numba

    return pack(simulate(cell, replications))


def _sample(cell: Cell, rule: str, ensembles: range) -> bytes:
    from simulator.rare.ensembles import sample

    return pack(sample(cell, rule, ensembles))
