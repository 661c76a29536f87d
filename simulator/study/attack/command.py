"""A whole `attack`: search every rule of every cell, score the winners, and write the table and their scenarios."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from analysis.attacks import Attacks
from analysis.columns import ATTACK_COLUMNS
from analysis.statistics import Interval
from analysis.text import csv_text
from simulator.runner.supply import WorkerSupply
from simulator.scenario import BASELINE, Cell, Point, Scenario
from simulator.scenario.files import as_toml
from simulator.store.counts import Winners
from simulator.store.folder import SCENARIOS, ResultsFolder, reporting_disk_faults
from simulator.store.work import FolderStore, Store, fingerprint
from simulator.study.attack.ceilings import ceiling
from simulator.study.attack.search import Search, side_by_side
from simulator.study.attack.target import THREATS, Attack, Target
from simulator.study.attack.words import in_words
from simulator.study.drawing import REPORT, draw_report
from simulator.study.estimating import complete, read_cells
from simulator.study.progress import progress_bar
from simulator.study.running import basis, describe
from simulator.study.summary import CellResult
from simulator.study.tables import swept_fields
from simulator.voters.strategic import SEEN

TABLE = "attacks.csv"
LONGEST_STEM = 40  # of a rule's name, in a file's name


class Score(NamedTuple):
    error: Interval
    final_error: Interval
    votes_per_task: float


def attack_scenario(
    scenario: Scenario, group: str, threats: Sequence[str], out: Path, supply: WorkerSupply, report: bool
) -> Attacks:
    run, store, cells = describe(scenario) | {"group": group}, FolderStore(out), list(scenario)
    folder = ResultsFolder(out, "attack", basis(run))
    folder.claim([TABLE, REPORT])
    targets = [[Target(cell, group, rule) for rule in cell.rules] for _, cell in cells]
    every = [target for own in targets for target in own]
    with reporting_disk_faults(out), supply:
        winners = _winners(every, threats, store, supply)
        scores = _scores([cell for target in every for cell in _scored(target, threats, winners)], store, supply)
    with folder.locked():
        with folder.publishing(run) as staging:
            lines = [csv_text([ATTACK_COLUMNS], scenario.keys)]
            for number, ((point, _), own) in enumerate(zip(cells, targets, strict=True)):
                stem = f"cell{number}-" if len(cells) > 1 else ""
                rows = (_rows(target, threats, winners[target.key], scores, staging, stem) for target in own)
                lines += [csv_text(each, swept_fields(point)) for each in rows]
            (staging / TABLE).write_text("".join(lines), encoding="utf-8", newline="")
        found = Attacks(out)
        if report:
            draw_report(folder, found)
        return found


def _winners(
    targets: list[Target], threats: Sequence[str], store: Store, supply: WorkerSupply
) -> dict[str, dict[str, Attack]]:
    """For each target's key. A sweep over one rule's keys leaves the other rules' targets the same."""
    works = {target.key: store.winners(target.key) for target in targets}
    searched: Sequence[str] = THREATS  # the search with votes seen builds on that with votes sealed
    if SEEN not in threats:
        searched = threats
        works |= {key: store.winners(f"{key}-sealed") for key, work in works.items() if work.missing()}
    waiting = list({target.key: target for target in targets if works[target.key].missing()}.values())
    votes = sum(target.votes for target in waiting) * len(searched) // len(THREATS)
    runner = supply.runner_for(votes)

    def search(target: Target) -> None:
        found = Search(target, runner, advance).strongest(searched)
        works[target.key].save(range(1), store.pack(Winners(np.array([json.dumps(found)]))))

    with progress_bar("Searching", votes) as advance:
        side_by_side(search, sorted(waiting, key=lambda target: -target.votes), runner)
    return {key: json.loads(work.load().attacks.item()) for key, work in works.items()}


def _scored(target: Target, threats: Sequence[str], winners: dict[str, dict[str, Attack]]) -> list[Cell]:
    return [target.under(attack) for attack in (target.typed, *(winners[target.key][sees] for sees in threats))]


def _scores(cells: list[Cell], store: Store, supply: WorkerSupply) -> dict[tuple[str, int], dict[str, Score]]:
    """Each rule's in each cell, just as a run of that cell gives it."""
    distinct = {_identity(cell): cell for cell in cells}
    listed: list[tuple[Point, Cell]] = [({}, cell) for cell in distinct.values()]
    complete(listed, store, supply)
    return dict(zip(distinct, read_cells(listed, store, supply, _read_scores), strict=True))


def _identity(cell: Cell) -> tuple[str, int]:
    return fingerprint(cell) + cell.rare_errors, cell.replications


def _read_scores(result: CellResult) -> dict[str, Score]:
    return {each.rule: Score(each.best.windows.at(0), each.final, each.votes_per_task()) for each in result.outcomes}


def _rows(
    target: Target,
    threats: Sequence[str],
    winners: dict[str, Attack],
    scores: dict[tuple[str, int], dict[str, Score]],
    staging: Path,
    stem: str,
) -> Iterator[list[Any]]:
    """It writes the scenario that each row names."""
    cell, rule, controls = target.cell, target.rule, target.choice.controls
    proved, typed = ceiling(cell, target.group, rule), scores[_identity(target.under(target.typed))][rule].error
    name = re.sub(r"[^a-z0-9]+", "-", rule.lower())[:LONGEST_STEM].strip("-")
    for sees in threats:
        attack, words = winners[sees], in_words(target, winners[sees])
        file = f"{SCENARIOS}/{stem}{list(cell.rules).index(rule)}-{name}-sees-{sees}.toml"
        document: dict[str, Any] = {"description": f"The strongest attack found on {rule}, by {target.group}. {words}"}
        if rule != BASELINE:
            document["warnings"] = [f"This attack was made for {rule}, and need not be plurality's worst."]
        (staging / SCENARIOS).mkdir(exist_ok=True)
        (staging / file).write_text(as_toml(document | target.scenario(attack)), encoding="utf-8", newline="\n")
        score = scores[_identity(target.under(attack))][rule]
        error, own = np.minimum([score.error, typed], 1 if proved is None else proved)  # a proof outranks a sample
        costs = score.votes_per_task, controls.gold if controls else 0.0
        yield [rule, sees, *error.tolist(), proved, words, file, *map(float, (*score.final_error, *own, *costs))]
