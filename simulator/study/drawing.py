"""Draws the report of a run, of attacks or of a fused table into its folder."""

from concurrent.futures import BrokenExecutor
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.stored import UnreadableResults, read_run
from simulator.errors import InputError, RunError
from simulator.registry import BUILT_IN
from simulator.rules import RULE_KINDS
from simulator.runner import forking
from simulator.scenario.scenario import stored_scenario
from simulator.store.folder import ResultsFolder
from simulator.study.describing import rules_and_attackers
from simulator.study.progress import progress_bar

if TYPE_CHECKING:
    from analysis.fusion.tables import Fusion
    from analysis.results import Results

REPORT = "report.html"
PAGES = {"run": "analysis.report", "attack": "analysis.report.attacks", "fuse": "analysis.report.fusion"}  # by command


def draw_report(folder: ResultsFolder, results: Any) -> None:
    _explain_built_in_rules(results.run)
    page = import_module(PAGES[folder.command])
    import_module("seaborn")  # once, and not in each fork
    with folder.redrawing() as staging:
        page.write_report(results, staging, _on_all_cores)
    results.run.update(read_run(folder.path, folder.command))  # which now lists the figures too


def _explain_built_in_rules(run: dict[str, Any]) -> None:
    """Older results store no explanations. Without a scenario that loads, a rule gets the general one of its kind."""
    if run["command"] == "run" and run["format"] < 3:
        with suppress(InputError):  # a plug-in is not at hand
            run.update(rules_and_attackers(stored_scenario(run)))
    for traits in run.get("rule_traits", {}).values():
        if RULE_KINDS.sources.get(traits.get("kind")) == BUILT_IN:
            traits.setdefault("explanation", RULE_KINDS.kinds[traits["kind"]].plain_words)


def redraw(out: Path) -> "Results | Fusion":
    try:
        folder = ResultsFolder(out, read_run(out, *PAGES)["command"])  # before the lock creates the folder
        with folder.locked():
            results = _read(folder)
            draw_report(folder, results)
            return results
    except UnreadableResults as error:
        raise InputError(str(error)) from None


def _read(folder: ResultsFolder) -> "Results | Fusion":
    if folder.command == "fuse":
        from analysis.fusion.tables import Fusion

        return Fusion.read(folder.path)
    from analysis.attacks import Attacks
    from analysis.results import Results

    return (Attacks if folder.command == "attack" else Results)(folder.path)


def _on_all_cores(parts: forking.Tasks) -> list[Any]:
    if (processes := min(forking.capacity(), len(parts))) <= 1:
        return _with_progress(parts)
    try:
        with forking.forked(parts, processes) as futures:
            return _with_progress([future.result for future in futures])
    except BrokenExecutor as error:
        raise RunError("A process that drew figures died, perhaps for lack of memory.") from error


def _with_progress(parts: forking.Tasks) -> list[Any]:
    drawn = []
    with progress_bar("Figures", len(parts)) as advance:
        for part in parts:
            drawn.append(part())
            advance(1)
    return drawn
