"""What the theory of the feedback loop says of a cell's rules: their predicted errors, what tips them, and a bound."""

import math
from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from itertools import groupby
from typing import Any

from analysis import theory
from analysis.statistics import Row
from analysis.theory import Answer, Formula, LoopPrediction, Stretch, UrnFunction
from analysis.theory.cases import Cases
from analysis.theory.learning import Withheld
from analysis.theory.quantities import NEEDS_ALL_VOTES
from analysis.theory.saddlepoint import by_head
from analysis.theory.urn import CHANGING_VOTERS, LOG_NONE, MOST_STEPS
from simulator.registry import PluginFaults
from simulator.scenario import Cell
from simulator.scenario.assumptions import PREDICTION
from simulator.scenario.population import Phase, strength_of
from simulator.store.theory import TheoryCache
from simulator.study import sensors
from simulator.study.formulas import cache_key, formula_of, learning_of

STRENGTH_STEP = 0.02  # of a schedule, within which its rounds make one stretch
MOST_EXACT_STRETCHES = 64  # up to which every strength on a schedule has its own
LEAST_GAIN = 0.01  # on plurality's exponent, as a part of it, of which a rule's share can be told


class LoopTheory:
    """Each answer is worked out when it is first asked for."""

    def __init__(self, cell: Cell, cache: TheoryCache) -> None:
        self.cell, self._cache = cell, cache
        self._predictions: dict[str, LoopPrediction] = {}
        self._by_phase: dict[Phase, theory.Parts] = {}

    def of(self, rule: str) -> LoopPrediction:
        """For any rule of the cell. Where there is none, it has the reason."""
        if rule not in self._predictions:
            try:
                self._predictions[rule] = LoopPrediction(**self._worked_out("prediction", rule, self._prediction))
            except Withheld as reason:
                self._predictions[rule] = LoopPrediction.withheld(str(reason))
        return self._predictions[rule]

    def urn(self, rule: str) -> UrnFunction:
        """Of the voters of the final rounds."""
        if (final := self.of(rule).final_error).value is None:
            return UrnFunction.withheld(final.method)
        if len(self.cell.final_phases) > 1:
            return UrnFunction.withheld(CHANGING_VOTERS)
        return UrnFunction(**self._worked_out("urn", rule, self._urn_function))

    def bound(self, rule: str) -> Answer:
        try:
            return Answer(**self._worked_out("bound", rule, self._bound))
        except Withheld as reason:
            return Answer(str(reason))

    def rows(self, rule: str) -> list[Row]:
        """Those of theory.csv."""
        if not self.cell.rules[rule].learns:
            return []
        found = self.of(rule)
        answers = {
            "predicted_error": found.final_error,
            "predicted_amplification": found.amplification,
            "predicted_lock_in": found.lock_in,
            "predicted_exponent": self._exponent(found.amplification),
            "errors_to_tip": self.urn(rule).errors_to_tip,
            "first_error_bound": self.bound(rule),
        }
        return [{"quantity": name, **answer.row(), "rule": rule} for name, answer in answers.items()]

    def state_rows(self, rule: str) -> list[Row]:
        """The stable states by the urn function, for panels too large to be followed voter by voter."""
        rows = []
        for error, from_equal in self.urn(rule).stable_states():
            origin = "equal weights" if from_equal else "other starts"
            method = f"predicted: where the urn function meets the diagonal; reached from {origin}"
            row = {"quantity": "stable_state", "rule": rule, "reached_from": origin, "from_equal": int(from_equal)}
            rows.append(row | Answer.from_value(error, method).row())
        return rows

    def best_weights_rows(self) -> list[Row]:
        """Where some rule has a prediction to set beside it."""
        is_wanted = any(self.of(rule).final_error.value is not None for rule in self.cell.rules)
        return [{"quantity": "best_exponent", **self._exponents[1].row()}] if is_wanted else []

    def _exponent(self, amplification: Answer) -> Answer:
        """Plurality's, and what the rule gains on it. The factors in front of the two errors nearly cancel."""
        if amplification.log is None:
            return amplification
        if amplification.log == -math.inf or self._exponents[0] * self.cell.voters > -LOG_NONE:
            return Answer("infinite: the rule or plurality never errs")
        equal, best = self._exponents
        gain, words = -amplification.log / self.cell.voters, f"predicted: plurality's is {equal:.3g}"
        if gain > -equal and best.value is not None and equal * (1 + LEAST_GAIN) < best.value:
            words += f", so this is {gain / (best.value - equal):z.0%} of the gain of the best fixed weights"
        return Answer.from_value(max(equal + gain, 0), words)

    @cached_property
    def _exponents(self) -> tuple[float, Answer]:
        """Of equal weights and of the best, against all the voters of the final rounds."""
        phases = list(self.cell.final_phases)
        ends = [
            self._parts(phase) for phase in dict.fromkeys([*phases[:1], *phases[-1:], max(phases, key=self._force)])
        ]
        parts = [(share / len(ends), crowd) for each in ends for share, crowd in each]
        best = theory.best_exponent(parts)
        if best.value == math.inf:  # which JSON cannot hold
            best = Answer(f"infinite: {best.method}")
        return float(by_head(Cases.of(parts)).exponents[0]), best

    def _worked_out(self, question: str, rule: str, work: Callable[[str], Any]) -> dict[str, Any]:
        """The fields of what `work` gives, by way of the cache."""
        cell, choice = self.cell, self.cell.rules[rule]
        if reason := self._obstacle(rule):
            raise Withheld(reason)

        def work_out() -> dict[str, Any]:
            with PluginFaults(f"rules.{rule}", choice.kind):
                try:
                    return asdict(work(rule))
                except Withheld as reason:  # no fault of the plug-in's
                    return {"withheld": str(reason)}

        rounds = [(stretch.rounds, stretch.blends) for stretch in self._stretches]
        parts = [part for stretch in self._stretches for part in stretch.parts]
        found = self._cache.get(parts, (question, cache_key(cell, choice), rounds, cell.tasks_per_round), work_out)
        if "withheld" in found:
            raise Withheld(found["withheld"])
        return {name: Answer(**value) if isinstance(value, dict) else value for name, value in found.items()}

    def _obstacle(self, rule: str) -> str | None:
        cell, choice = self.cell, self.cell.rules[rule]
        if not choice.learns:
            return "needs a rule that learns"
        if reason := choice.kind.why_no_formula() or PREDICTION.declines(cell, choice):
            return reason
        if not choice.by_weight:
            return "needs the 0/1 distance"
        if not cell.all_vote:
            return NEEDS_ALL_VOTES
        if sensors.uncertain(cell):
            return f"needs known matrices, and these rest on {sensors.source_of_uncertainty(cell)}"
        return "too costly: the voters change too often" if len(self._runs) > MOST_STEPS else None

    def _prediction(self, rule: str) -> LoopPrediction:
        choice = self.cell.rules[rule]
        return theory.predict_loop(self._stretches, formula_of(self.cell, choice), learning_of(self.cell, choice))

    def _urn_function(self, rule: str) -> UrnFunction:
        cell, choice = self.cell, self.cell.rules[rule]
        return theory.urn_function(
            self._stretches[-1].parts, formula_of(cell, choice), cell.rounds, learning_of(cell, choice)
        )

    def _bound(self, rule: str) -> Answer:
        choice = self.cell.rules[rule]
        formula = formula_of(self.cell, choice)
        if not isinstance(formula, Formula):
            return Answer("needs a built-in formula, as nothing is proved of a plug-in's")
        return theory.first_error_bound(self._stretches, formula, learning_of(self.cell, choice))

    @cached_property
    def _stretches(self) -> list[Stretch]:
        return [Stretch(rounds, self._parts(phase), blends) for phase, rounds, blends in self._runs]

    @cached_property
    def _runs(self) -> list[tuple[Phase, int, bool]]:
        """The phase, rounds and `blends` of each stretch."""
        cell = self.cell
        if len(cell.phases) == 1:
            return [(next(iter(cell.phases)), cell.rounds, False)]
        phases = list(map(cell.population.phase_in, range(1, cell.rounds + 1)))
        alike = self._roughly if len(cell.phases) > MOST_EXACT_STRETCHES else None
        runs = []
        for _, run in groupby(phases, alike):
            first, *others = run
            if others and others[-1] != first:  # its last round stands alone, as a jump may follow
                runs += [(first, len(others), True), (others[-1], 1, False)]
            else:
                runs.append((first, 1 + len(others), False))
        return runs

    def _roughly(self, phase: Phase) -> tuple[int, ...]:
        return tuple(round(strength_of(name, phase) / STRENGTH_STEP) for name in self.cell.population.present)

    def _force(self, phase: Phase) -> float:
        return sum(count * strength_of(name, phase) for name, count in self.cell.counts.items())

    def _parts(self, phase: Phase) -> theory.Parts:
        if phase not in self._by_phase:
            self._by_phase[phase] = self.cell.population.parts(phase)
        return self._by_phase[phase]
