"""A whole run: complete the folder's store, write the tables, draw the report."""

import json
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from analysis.columns import COLUMNS
from analysis.results import Results
from analysis.text import csv_text
from simulator.registry import BUILT_IN
from simulator.rules import RULE_KINDS
from simulator.runner.supply import WorkerSupply
from simulator.runner.survey import Survey
from simulator.scenario import Scenario
from simulator.store.counts import ENGINE_VERSION
from simulator.store.files import checksum
from simulator.store.folder import ResultsFolder, reporting_disk_faults, versions
from simulator.store.work import FolderStore
from simulator.study.describing import rules_and_attackers
from simulator.study.drawing import REPORT, draw_report
from simulator.study.estimating import complete, read_cells
from simulator.study.progress import progress_bar
from simulator.study.tables import csv_tables
from simulator.voters import VOTER_KINDS

LIBRARIES = ("mesa", "numba", "numpy", "scipy", "pandas", "matplotlib", "seaborn")


def run_scenario(
    scenario: Scenario, out: Path, supply: WorkerSupply, report: bool, on_tables: Callable[[Results], object]
) -> Results:
    run, store = describe(scenario), FolderStore(out)
    folder = claim_folder(out, run, supply.size)
    with ExitStack() as publishing:
        with reporting_disk_faults(out), supply:
            complete(scenario, store, supply)
            publishing.enter_context(folder.locked())  # until the report is drawn, long after the workers have ended
            with folder.publishing(run) as staging:
                _write_tables(scenario, supply.size, read_cells(scenario, store, supply, csv_tables), staging)
        results = Results(out)
        on_tables(results)
        if report:
            draw_report(folder, results)
        return results


def claim_folder(out: Path, run: dict[str, Any], size: Survey) -> ResultsFolder:
    folder = ResultsFolder(out, "run", basis(run))
    folder.claim([*(f"{name}.csv" for name in _table_names(size)), REPORT])
    return folder


def describe(scenario: Scenario) -> dict[str, Any]:
    """What run.json says of a run. The scenario must have been surveyed, which reads all its matrix files."""
    return {
        "name": scenario.name,
        "scenario": scenario.resolved(),
        "source": scenario.source(),
        "matrix_files": scenario.matrix_files(),
        "plugins": plugin_sources(),
        **rules_and_attackers(scenario),
        "versions": versions(*LIBRARIES) | {"engine": ENGINE_VERSION},
    }


def plugin_sources() -> dict[str, str]:
    """The hash of the source of each loaded kind that is not built in."""
    sources = ((kinds.noun, *entry) for kinds in (VOTER_KINDS, RULE_KINDS) for entry in kinds.sources.items())
    return {f"the {noun} {name!r}": source for noun, name, source in sources if source != BUILT_IN}


def basis(run: dict[str, Any]) -> str:
    """A hash of all in run.json that decides how a replication goes."""
    source = {key: value for key, value in run["source"].items() if key not in ("description", "replications")}
    inputs = [source, run["matrix_files"], run["plugins"], run["versions"]["engine"]]
    return checksum(json.dumps(inputs).encode())[:32]


def _table_names(size: Survey) -> list[str]:
    return [name for name in COLUMNS if size.records_replications or name != "replications"]


def _write_tables(scenario: Scenario, size: Survey, by_cell: Iterable[dict[str, str]], staging: Path) -> None:
    """Cell by cell, so that memory does not grow with the sweep."""
    with ExitStack() as stack, progress_bar("Tables", size.cells) as advance:
        files = {}
        for name in _table_names(size):
            files[name] = stack.enter_context((staging / f"{name}.csv").open("w", encoding="utf-8", newline=""))
            files[name].write(csv_text([COLUMNS[name]], scenario.keys))
        for tables in by_cell:
            for name, file in files.items():
                file.write(tables[name])
            advance(1)
