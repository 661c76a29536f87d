"""Which rules of a cell need rare-event sampling, and how much. Stored numbers and the prediction decide it."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from analysis import statistics
from analysis.theory import LoopPrediction
from analysis.wording import listed
from simulator.rare.effort import Effort, applies
from simulator.runner.jobs import sample_missing
from simulator.runner.local import Runner
from simulator.scenario import Cell, Cells
from simulator.store.counts import Counts, Masses
from simulator.store.work import Store, Work, fingerprint
from simulator.study.estimates import FAIRLY_KNOWN, ensembles_fall_short, is_rare
from simulator.study.theory import Prediction

FEWEST_ENSEMBLES, MOST_ENSEMBLES = 8, 512
REPLICATIONS_PER_ENSEMBLE = 250
PRECISION = 0.25  # the ensembles double until the final error's interval reaches no further above it, ...
SMALLEST_PRECISE = 1e-15  # ... or under this error, until it is fairly known, ...
AFFORDABLE_VOTES = 4 * 10**9  # ... while they cost no more than simulating so many votes, ...
AFFORDABLE_RUNS = 20  # ... or so many times the replications
VOTES_PER_SECOND = 25 * 10**7  # on one core, roughly
LONG_WAIT = 3  # seconds, from which the user is told what they are for
FEWEST_AFFORDABLE = 2  # where not even these are, only rare_errors = "always" samples


class Sampling:
    """The sampling that cells still need once their replications are stored. It comes in waves.

    First the `runner` works out the predictions that the ensembles must agree with, and the store keeps them.

    Attributes:
        waiting: By the number of each cell, the rules that lack ensembles, with the work that they need.
        votes: The cost of that wave, in simulated votes.
    """

    def __init__(
        self,
        cells: Cells,
        store: Store,
        runner: Runner | None = None,
        theory_folder: Path | None = None,
        only: str | None = None,
    ) -> None:
        self.cells, self.store = cells, store
        rare: list[list[str]] = []

        def jobs() -> Iterator[tuple[str, tuple[Cell, list[str], Path | None]]]:
            for _, cell in cells:
                rare.append(_rare_rules(cell, store.replications(cell).load, only))
                if learners := [rule for rule in rare[-1] if cell.rules[rule].learns]:
                    yield fingerprint(cell), (cell, learners, theory_folder)

        for key, by_rule in (runner or Runner()).as_finished(_predict, jobs()):
            store.predictions.setdefault(key, {}).update(by_rule)
        self._plan(lambda number, _cell: rare[number])

    def run(self, runner: Runner, advance: Callable[[int], None]) -> None:
        """Runs one wave, and plans the next."""
        if wait := _wait(self.votes // runner.workers):
            rules = listed(list(dict.fromkeys(rule for by_rule in self.waiting.values() for rule in by_rule)))
            logging.getLogger("votefusion").warning("Sampling the rare errors of %s takes %s", rules, wait)
        sample_missing(self._wave(), runner, len(self.waiting), advance)
        done = self.waiting
        self._plan(lambda number, _cell: list(done.get(number, ())))

    def _wave(self) -> Iterator[tuple[Cell, str, Work[Masses]]]:
        for number, (_, cell) in enumerate(self.cells):
            yield from ((cell, rule, work) for rule, work in self.waiting.get(number, {}).items())

    def _plan(self, rules_of: Callable[[int, Cell], list[str]]) -> None:
        self.waiting: dict[int, dict[str, Work[Masses]]] = {}
        self.votes = 0
        for number, (_, cell) in enumerate(self.cells):
            for rule in rules_of(number, cell):
                work = _wanted(self.store, cell, rule)
                if missing := sum(map(len, work.missing())):
                    self.waiting.setdefault(number, {})[rule] = work
                    self.votes += missing * Effort(cell, rule).cost


def sampled_masses(store: Store, cell: Cell, counts: Counts, only: str | None = None) -> dict[str, Masses]:
    """For each rule that needed sampling, once that is done."""
    return {rule: _wanted(store, cell, rule).load() for rule in _rare_rules(cell, lambda: counts, only)}


def predictions(store: Store, cell: Cell) -> dict[str, LoopPrediction]:
    """For each rule that learns and needed sampling."""
    return store.predictions.get(fingerprint(cell), {})


def _predict(cell: Cell, rules: list[str], theory_folder: Path | None) -> dict[str, LoopPrediction]:
    loops = Prediction(cell, theory_folder).loops
    return {rule: loops.of(rule) for rule in rules}


def long_waits(cell: Cell) -> Iterator[str]:
    """Before a run, a sentence for each rule whose sampling would be slow."""
    for rule in cell.rules:
        if _may_sample(cell, rule) and (wait := _wait(_fewest_and_most(cell, rule)[0] * Effort(cell, rule).cost)):
            yield f"If the errors of {rule} are too rare for the replications, sampling them on one core takes {wait}"


def _wait(votes: int) -> str:
    seconds = votes / VOTES_PER_SECOND
    return f'roughly {seconds:,.0f} s or more. rare_errors = "never" skips that.' if seconds >= LONG_WAIT else ""


def _may_sample(cell: Cell, rule: str) -> bool:
    if cell.rare_errors == "never" or not applies(cell, rule):
        return False
    return cell.rare_errors == "always" or _affordable(cell, rule) >= FEWEST_AFFORDABLE


def _rare_rules(cell: Cell, load_counts: Callable[[], Counts], only: str | None) -> list[str]:
    rules = list(cell.rules)
    if cell.rare_errors == "auto":
        counts = load_counts()
        rules = [rule for place, rule in enumerate(rules) if is_rare(cell, counts, place)]
    return [rule for rule in rules if only in (None, rule) and _may_sample(cell, rule)]


def _wanted(store: Store, cell: Cell, rule: str) -> Work[Masses]:
    """The first number of ensembles, doubling from the fewest, that is either enough or not all there."""
    ensembles, most = _fewest_and_most(cell, rule)
    predicted = predictions(store, cell).get(rule)
    while True:
        work = store.ensembles(cell, rule, ensembles)
        if 2 * ensembles > most or work.missing() or _is_enough(work.load(), predicted):
            return work
        ensembles *= 2


def _fewest_and_most(cell: Cell, rule: str) -> tuple[int, int]:
    most = max(min(_affordable(cell, rule), MOST_ENSEMBLES), FEWEST_ENSEMBLES)
    return min(max(cell.replications // REPLICATIONS_PER_ENSEMBLE, FEWEST_ENSEMBLES), most), most


def _affordable(cell: Cell, rule: str) -> int:
    return max(AFFORDABLE_VOTES, AFFORDABLE_RUNS * cell.votes) // Effort(cell, rule).cost


def _is_enough(masses: Masses, predicted: LoopPrediction | None) -> bool:
    if predicted and ensembles_fall_short(masses, predicted):
        return False
    final = statistics.mean_rate(masses.class_errors[1].sum(axis=0))
    reach = 1 + PRECISION if final.high > SMALLEST_PRECISE else FAIRLY_KNOWN
    return bool(np.isnan(final.high) or final.high <= reach * final.value)
