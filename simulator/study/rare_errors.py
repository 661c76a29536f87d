"""Which rules of a cell need rare-event sampling, and how much. It follows from stored numbers alone."""

import logging
from collections.abc import Callable, Iterator

import numpy as np

from analysis import statistics
from analysis.wording import listed
from simulator.rare.effort import Effort, applies
from simulator.runner.jobs import sample_missing
from simulator.runner.local import Runner
from simulator.scenario import Cell, Cells
from simulator.store.counts import Counts, Masses
from simulator.store.work import Store, Work
from simulator.study.estimates import FAIRLY_KNOWN, is_rare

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

    Attributes:
        waiting: By the number of each cell, the rules that lack ensembles, with the work that they need.
        votes: The cost of that wave, in simulated votes.
    """

    def __init__(self, cells: Cells, store: Store) -> None:
        self.cells, self.store = cells, store
        self._plan(lambda _number, cell: _rare_rules(cell, store.replications(cell).load))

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


def sampled_masses(store: Store, cell: Cell, counts: Counts) -> dict[str, Masses]:
    """For each rule that needed sampling, once that is done."""
    return {rule: _wanted(store, cell, rule).load() for rule in _rare_rules(cell, lambda: counts)}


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


def _rare_rules(cell: Cell, load_counts: Callable[[], Counts]) -> list[str]:
    rules = list(cell.rules)
    if cell.rare_errors == "auto":
        counts = load_counts()
        rules = [rule for place, rule in enumerate(rules) if is_rare(cell, counts, place)]
    return [rule for rule in rules if _may_sample(cell, rule)]


def _wanted(store: Store, cell: Cell, rule: str) -> Work[Masses]:
    """The first number of ensembles, doubling from the fewest, that is either enough or not all there."""
    ensembles, most = _fewest_and_most(cell, rule)
    while True:
        work = store.ensembles(cell, rule, ensembles)
        if 2 * ensembles > most or work.missing() or _is_enough(work.load()):
            return work
        ensembles *= 2


def _fewest_and_most(cell: Cell, rule: str) -> tuple[int, int]:
    most = max(min(_affordable(cell, rule), MOST_ENSEMBLES), FEWEST_ENSEMBLES)
    return min(max(cell.replications // REPLICATIONS_PER_ENSEMBLE, FEWEST_ENSEMBLES), most), most


def _affordable(cell: Cell, rule: str) -> int:
    return max(AFFORDABLE_VOTES, AFFORDABLE_RUNS * cell.votes) // Effort(cell, rule).cost


def _is_enough(masses: Masses) -> bool:
    final = statistics.mean_rate(masses.class_errors[1].sum(axis=0))
    reach = 1 + PRECISION if final.high > SMALLEST_PRECISE else FAIRLY_KNOWN
    return bool(np.isnan(final.high) or final.high <= reach * final.value)
