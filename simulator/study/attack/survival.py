"""The most attackers that a rule survives, whatever they do."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

from simulator.runner.local import Runner
from simulator.scenario import Cell
from simulator.study.attack.ceilings import ceiling
from simulator.study.attack.plans import greedy, strategic
from simulator.study.attack.search import Search
from simulator.study.attack.target import THREATS, Attack, Target

Judge = Callable[[Cell, str], float]  # from a cell and a rule, to the most that the error which is limited may be


@dataclass(frozen=True)
class Survival:
    """One rule's, under one threat. It takes it that more attackers never do less harm.

    Attributes:
        target_at: The rule's cell with so many attackers, or so many parts of the stake.
    """

    target_at: Callable[[int], Target]
    sees: str
    limit: float
    judge: Judge

    def most(self, counts: range, runner: Runner, advance: Callable[[int], None]) -> int | None:
        """A search is dear, so it is made only at the most attackers with whom the attacks last found do no harm."""
        threats = THREATS[: THREATS.index(self.sees) + 1]
        attacks = [greedy(self.sees), strategic(self.sees, threshold=0.0, liars="heaviest")]
        while counts := counts[: bisect_left(counts, True, key=lambda count: not self._survives(count, attacks))]:
            target = self.target_at(counts[-1])
            if self._is_proved(target):
                return counts[-1]
            attacks = [Search(target, runner, advance).strongest(threats)[self.sees]]
            if self._survives(counts[-1], attacks):
                return counts[-1]
            counts = counts[:-1]
        return None

    def _survives(self, count: int, attacks: list[Attack]) -> bool:
        target = self.target_at(count)
        errors = (self.judge(target.under(attack), target.rule) for attack in attacks)
        return self._is_proved(target) or all(error < self.limit for error in errors)

    def _is_proved(self, target: Target) -> bool:
        """A rule that does not learn ignores the prior, so its ceiling under an even one counts the classes equally."""
        cell = target.under(greedy(self.sees))
        if not cell.counts[target.group]:
            return True  # the scenario's own attack, which is survived, is then the only one
        if target.choice.learns:
            return False
        ceilings = (ceiling(each, target.group, target.rule) for each in (cell, cell.with_even_prior()))
        return all(each is not None and each < self.limit for each in ceilings)
