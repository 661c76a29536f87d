"""What the theory says of a cell: in its final rounds, in each phase of attack, and of each rule."""

from collections.abc import Hashable
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from analysis import theory
from analysis.columns import COLUMNS
from analysis.statistics import Row
from analysis.theory.quantities import TIE_RULES
from simulator.scenario import Cell
from simulator.scenario.assumptions import MARGINS
from simulator.scenario.population import Phase
from simulator.store.theory import TheoryCache
from simulator.study import procedures, schedules, sensors
from simulator.study.loop_theory import LoopTheory
from simulator.study.rule_theory import rule_rows

MOST_PHASES = 16
UNKNOWN = "unknown"
TOO_MANY_PHASES = f"there are over {MOST_PHASES} phases of attack"
MARGIN = ("delta_min",)
ERRORS = (*MARGIN, *TIE_RULES.values())  # all that is given for the many strengths on a schedule


class Prediction:
    """The main values are those of the final rounds, so that they compare with final errors.

    With a `results_folder`, what has been worked out is kept there for other processes and later runs.
    """

    def __init__(self, cell: Cell, results_folder: Path | None = None) -> None:
        self.cell, self.population, self.results_folder = cell, cell.population, results_folder
        self.final_phases, self.has_margins = cell.final_phases, not MARGINS.declines(cell)
        self._cache = TheoryCache(results_folder)
        self._evaluated: dict[Hashable, theory.Evaluation] = {}
        self.loops = LoopTheory(cell, self._cache)
        self._rule_rows: dict[str, list[Row]] = {}
        self._mixtures: dict[Phase, schedules.Errors | None] = {}

    @cached_property
    def final_parts(self) -> theory.Parts:
        return self._parts(self.final_phases)

    @cached_property
    def phases(self) -> list[Phase]:
        """All that occur, unless there are too many to tell apart."""
        phases = list(self.cell.phases)
        return phases if len(phases) <= MOST_PHASES else []

    def phase_name(self, phase: Phase) -> str:
        attacking = [name for name in self.population.phased if name not in phase]
        return f"attack by {' and '.join(attacking)}" if attacking else "at rest"

    def rows(self) -> list[Row]:
        """Those of theory.csv."""
        rows = list(self._evaluate(self.final_phases).overall)
        for rule in self.cell.rules:
            rows += self._rows_of(rule) + self.loops.rows(rule)
        rows += self.loops.best_weights_rows()
        rows += sensors.sensor_rows(self.cell)
        if len(self.phases) > 1 and not self.population.scheduled:
            for phase in self.phases:
                rows += [{**row, "phase": self.phase_name(phase)} for row in self._evaluate({phase: 1.0}).overall]
        return [{column: row.get(column) for column in COLUMNS["theory"]} for row in rows]

    def rows_by_class(self) -> list[Row]:
        return [{**row, "class": self.cell.classes[row["class"]]} for row in self._evaluate(self.final_phases).by_class]

    def exact(self, phase: Phase | None = None) -> tuple[Row, list[Row]]:
        """Plurality's `exact` row, overall and for each class, in one phase or else in the final rounds."""
        if phase is not None and (errors_in := self._mixture(phase)):
            overall, *by_class = ({"value": error, "low": None, "high": None} for error in errors_in(phase).tolist())
            return overall, by_class
        if phase is None:
            found = self._evaluate(self.final_phases)
        elif self.population.scheduled:
            found = self._evaluate({phase: 1.0}, ERRORS)
        else:
            found = self._evaluate({phase: 1.0}, theory.QUANTITIES if phase in self.phases else MARGIN)
        overall, *by_class = (row for row in found.overall + found.by_class if row["quantity"] == "exact")
        return overall, by_class

    def rule_row(self, rule: str, quantity: str) -> Row | None:
        """Of a rule that has an exact error of its own."""
        if not self.cell.rules[rule].has_exact_error:
            return None
        return next((row for row in self._rows_of(rule) if row["quantity"] == quantity), None)

    def margin(self, rule: str) -> float | None:
        """The smallest: the rule's own where it has one, as by stake, and else the head count's."""
        return (self.rule_row(rule, "delta_min") or self._evaluate(self.final_phases, MARGIN).overall[0])["value"]

    def stable_errors(self, rule: str) -> dict[float, tuple[float, float]]:
        """The distinct errors of a rule's stable states in rising order, with their limits; none if withheld."""
        rows = (row for row in self._rows_of(rule) if row["quantity"] == "stable_state")
        known = ((row["value"], row["low"], row["high"]) for row in rows if row["value"] is not None)
        return {error: (error, error) if low is None else (low, high) for error, low, high in known}

    @cached_property
    def margins(self) -> np.ndarray:
        """δ. Where tasks differ, each true class has the row of the tasks on which it fares worst."""
        size = len(self.cell.classes)
        if not self.has_margins:
            return np.full((size, size), np.nan)
        procedure = procedures.procedure_of(self.cell)
        each = np.array([theory.margins(procedures.cast_crowd(crowd, procedure)) for _, crowd in self.final_parts])
        return each[_against_rivals(each).min(axis=2).argmin(axis=0), np.arange(size)]

    @cached_property
    def closest_rivals(self) -> list[tuple[float, str, str]]:
        """For each class: its smallest margin, against which rival, and its regime."""
        if not self.has_margins:
            return [(np.nan, "", UNKNOWN)] * len(self.cell.classes)
        margins = _against_rivals(self.margins)
        regimes = {1: "positive", 0: "zero", -1: "negative"}
        return [(float(row.min()), self.cell.classes[row.argmin()], regimes[np.sign(row.min())]) for row in margins]

    def _rows_of(self, rule: str) -> list[Row]:
        if rule not in self._rule_rows:
            rows = rule_rows(self.cell, rule, self.final_parts, self._cache)
            if rows and rows[0]["quantity"] == "stable_state" and rows[0]["method"].startswith("too costly"):
                rows = self.loops.state_rows(rule) or rows
            self._rule_rows[rule] = [sensors.noted(row, self.cell) if self._limits else row for row in rows]
        return self._rule_rows[rule]

    @cached_property
    def _limits(self) -> list["Prediction"]:
        """Those for the best and the worst matrices, where a sensor's is uncertain."""
        sides = (False, True) if sensors.uncertain(self.cell) else ()
        return [Prediction(sensors.at_limit(self.cell, worse), self.results_folder) for worse in sides]

    def _mixture(self, phase: Phase) -> schedules.Errors | None:
        resting: Phase = frozenset(name for name in phase if isinstance(name, str))
        if self.population.scheduled and not self._limits and resting not in self._mixtures:
            self._mixtures[resting] = schedules.mixture(self.cell, resting, partial(self._of_parts, names=ERRORS))
        return self._mixtures.get(resting)

    def _parts(self, phases: dict[Phase, float]) -> theory.Parts:
        return [
            (share * kind, crowd) for phase, share in phases.items() for kind, crowd in self.population.parts(phase)
        ]

    def _evaluate(self, phases: dict[Phase, float], names: tuple[str, ...] = theory.QUANTITIES) -> theory.Evaluation:
        """The quantities `names`, for a mixture of phases with those shares. Many phases get fewer of them."""
        if len(phases) > MOST_PHASES and names != MARGIN:
            names = ERRORS if self.population.scheduled else MARGIN
        key = tuple(phases.items()), names
        if names == MARGIN and (key[0], theory.QUANTITIES) in self._evaluated:
            return self._evaluated[key[0], theory.QUANTITIES]
        if key not in self._evaluated:
            evaluation = self._of_parts(self._parts(phases), names)
            if self._limits:
                best, worst = (limit._of_parts(limit._parts(phases), names) for limit in self._limits)
                evaluation = sensors.widened(evaluation, best, worst, self.cell)
            self._evaluated[key] = evaluation
        return self._evaluated[key]

    def _of_parts(self, parts: theory.Parts, names: tuple[str, ...]) -> theory.Evaluation:
        question = "plurality", names, procedures.cache_key(self.cell)
        work = partial(procedures.plurality_evaluation, self.cell, parts, names, TOO_MANY_PHASES)
        found = theory.Evaluation(**self._cache.get(parts, question, lambda: vars(work())))
        if self.population.is_drawn:
            for row in found.overall + found.by_class:
                if row["value"] is not None:
                    row["method"] += "; over all draws of the accuracies"
        return found


def _against_rivals(margins: np.ndarray) -> np.ndarray:
    return np.where(np.eye(margins.shape[-1], dtype=bool), np.inf, margins)
