"""Cuts what is missing into jobs of about a second, and stores each as it finishes."""

from collections.abc import Callable, Iterable, Iterator
from math import ceil
from typing import Any

from simulator.rare.effort import Effort
from simulator.runner.local import Runner
from simulator.scenario import Cell, Cells
from simulator.scenario.blocks import block_size, split
from simulator.store.counts import Masses
from simulator.store.work import Store, Work

VOTES_PER_JOB = 2 * 10**8

Job = tuple[tuple[Work[Any], range, int], tuple[Any, ...]]  # where it goes and its cost, and its arguments
Pack = Callable[[Any], Any]


def missing_votes(cells: Cells, store: Store) -> int:
    """The work that is left, in the votes that could be simulated in its time."""
    return sum(cell.cost_of_a_replication * len(gap) for _, cell in cells for gap in store.replications(cell).missing())


def simulate_missing(cells: Cells, store: Store, runner: Runner, advance: Callable[[int], None]) -> None:
    workers = ceil(runner.workers / len(cells))

    def jobs() -> Iterator[Job]:
        for _, cell in cells:
            yield from _jobs(store.replications(cell), cell.cost_of_a_replication, block_size(cell), workers, cell)

    _run(runner, _simulate, jobs(), advance)


def sample_missing(
    wanted: Iterable[tuple[Cell, str, Work[Masses]]], runner: Runner, cells: int, advance: Callable[[int], None]
) -> None:
    workers = ceil(runner.workers / cells)

    def jobs() -> Iterator[Job]:
        for cell, rule, work in wanted:
            effort = Effort(cell, rule)
            yield from _jobs(work, effort.cost, effort.ensembles_per_block, workers, cell, rule)

    _run(runner, _sample, jobs(), advance)


def _jobs(work: Work[Any], votes_each: int, fewest: int, workers: int, *arguments: Any) -> Iterator[Job]:
    """Jobs are of at least `fewest` units, unless that would leave some of the `workers` idle."""
    efficient = max(fewest, VOTES_PER_JOB // votes_each)
    for gap in work.missing():
        for part in split(gap, min(efficient, ceil(len(gap) / workers))):
            yield (work, part, votes_each * len(part)), (work.store.pack, *arguments, part)


def _run(runner: Runner, function: Callable[..., Any], jobs: Iterable[Job], advance: Callable[[int], None]) -> None:
    for (work, part, votes), packed in runner.as_finished(function, jobs):
        work.save(part, packed)
        advance(votes)


def _simulate(pack: Pack, cell: Cell, replications: range) -> Any:
    from simulator.model import simulate  # only the processes that simulate load Mesa and Numba

    return pack(simulate(cell, replications))


def _sample(pack: Pack, cell: Cell, rule: str, ensembles: range) -> Any:
    from simulator.rare.ensembles import sample

    return pack(sample(cell, rule, ensembles))
