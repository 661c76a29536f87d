"""A whole run: simulate what is missing, sample rare errors, write the tables, draw the report."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib import import_module
from operator import attrgetter
from pathlib import Path

from analysis.columns import COLUMNS
from analysis.results import Results
from analysis.statistics import Interval
from analysis.text import csv_text
from simulator.errors import InputError
from simulator.memory import gigabytes, shared_memory
from simulator.runner.cluster import cluster_pool
from simulator.runner.jobs import missing_votes, simulate_missing
from simulator.runner.pools import Pool, local_pool
from simulator.runner.survey import Survey, survey
from simulator.scenario import Scenario
from simulator.store.folder import ResultsFolder, wording_disk_faults
from simulator.study.progress import progress_bar
from simulator.study.publishing import basis, claim_folder, describe, draw_report, table_names
from simulator.study.rare_errors import Sampling, stored_numbers
from simulator.study.summary import Outcome, outcomes_of
from simulator.study.tables import tabulate
from simulator.study.theory import Prediction

VOTES_WORTH_A_POOL = 10**9  # less is done before the workers would have started
VOTES_PER_CELL_OF_TABLES = 10**7


def run_scenario(
    scenario: Scenario,
    size: Survey,
    out: Path,
    workers: int | None,
    cluster: str | None,
    report: bool,
    on_tables: Callable[[Results], object],
) -> Results:
    run = describe(scenario)
    folder = ResultsFolder(out, "run", basis(run))
    with ExitStack() as publishing:
        with simulated(scenario, size, out, workers, cluster) as pool:
            publishing.enter_context(folder.locked())
            with folder.publishing(run) as staging, progress_bar("Tables", size.cells) as advance:
                _write_tables(scenario, out, staging, pool, advance, None if cluster else out)
        results = Results(out)
        on_tables(results)
        if report:
            draw_report(folder, results)
        return results


@contextmanager
def simulated(scenario: Scenario, size: Survey, out: Path, workers: int | None, cluster: str | None) -> Iterator[Pool]:
    """Stores the replications and ensembles that `out` lacks, and then lends the workers."""
    claim_folder(scenario, out)
    with wording_disk_faults(out):
        votes = missing_votes(scenario, out)
    with ExitStack() as stack:
        pool = stack.enter_context(_pool(size, votes, workers, cluster))
        with wording_disk_faults(out):
            with progress_bar("Simulating", votes) as advance:
                simulate_missing(scenario, out, pool, advance)
            sampling = Sampling(scenario, out)
        while sampling.waiting:
            if cluster is None and pool.workers == 1:  # only now is it known whether more would pay
                pool = stack.enter_context(_pool(size, sampling.votes, workers, cluster))
            with wording_disk_faults(out), progress_bar("Sampling rare errors", sampling.votes) as advance:
                sampling.run(pool, advance)
        with wording_disk_faults(out):
            yield pool


def prepare(scenario: Scenario, out: Path, report: bool) -> None:
    """Does ahead what a run will need and can do without counts: it works out the theory, and loads the figures."""
    with wording_disk_faults(out):
        for _, cell in scenario.cells():
            Prediction(cell, out if out.is_dir() else None).rows()  # a run that fails at once leaves no folder
    if report:
        import_module("analysis.report")


def final_errors(
    scenario: Scenario,
    out: Path,
    workers: int | None,
    cluster: str | None,
    measure: Callable[[Outcome], Interval] = attrgetter("final"),
) -> list[dict[str, Interval]]:
    """For each cell, each rule's final error, by default as summary.csv would give it. The work is kept in `out`."""
    with simulated(scenario, survey(scenario), out, workers, cluster):
        cells = (outcomes_of(cell, *stored_numbers(out, cell), Prediction(cell, out)) for _, cell in scenario.cells())
        return [{outcome.rule: measure(outcome) for outcome in outcomes} for outcomes in cells]


def _pool(size: Survey, votes: int, workers: int | None, cluster: str | None) -> AbstractContextManager[Pool]:
    if cluster is not None:
        return cluster_pool(cluster)
    fitting = shared_memory() // size.worker_bytes
    if workers is None:
        from loky import cpu_count

        worthwhile = votes + size.cells * VOTES_PER_CELL_OF_TABLES > VOTES_WORTH_A_POOL
        workers = min(cpu_count(), fitting) if worthwhile else 1
    if workers > fitting:
        need = gigabytes(size.worker_bytes)
        raise InputError(f"--workers {workers}: each needs about {need} of memory. Use {fitting} or fewer.")
    return local_pool(workers)


def _write_tables(
    scenario: Scenario, out: Path, staging: Path, pool: Pool, advance: Callable[[int], None], theory_folder: Path | None
) -> None:
    """Cell by cell, so that memory does not grow with the sweep. A cluster's workers cannot reach the folder."""
    jobs = ((point, cell, *stored_numbers(out, cell), theory_folder) for point, cell in scenario.cells())
    with ExitStack() as stack:
        files = {
            name: stack.enter_context((staging / f"{name}.csv").open("w", encoding="utf-8", newline=""))
            for name in table_names(scenario)
        }
        for name, file in files.items():
            file.write(csv_text([COLUMNS[name]], scenario.keys))
        for tables in pool.in_order(tabulate, jobs):
            for name, file in files.items():
                file.write(tables[name])
            advance(1)
