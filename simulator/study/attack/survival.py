"""The most attackers that a rule survives, whatever they do."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from simulator.runner.local import Runner
from simulator.scenario import Cell
from simulator.study.attack.ceilings import ceiling
from simulator.study.attack.plans import greedy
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
        """A search is dear, so it is made only at the most attackers with whom the last attack found does no harm."""
        attack = greedy(self.sees)
        while counts := counts[: bisect_left(counts, True, key=lambda count: not self._survives(count, attack))]:
            target = self.target_at(counts[-1])
            if self._is_proved(target):
                return counts[-1]
            attack = Search(target, runner, advance).strongest(THREATS[: THREATS.index(self.sees) + 1])[self.sees]
            if self._survives(counts[-1], attack):
                return counts[-1]
            counts = counts[:-1]
        return None

    def _survives(self, count: int, attack: Attack) -> bool:
        target = self.target_at(count)
        return self._is_proved(target) or self.judge(target.under(attack), target.rule) < self.limit

    def _is_proved(self, target: Target) -> bool:
        """Where all rounds are alike, a ceiling also holds for the final ones, and under any prior."""
        cell = target.under(greedy(self.sees))
        if not cell.counts[target.group]:
            return True  # the scenario's own attack, which is survived, is then the only one
        if target.choice.learns or len(cell.phases) > 1:
            return False
        occurs = np.array(cell.prior) > 0
        cells = cell, replace(cell, prior=(occurs / occurs.sum()).tolist())
        ceilings = (ceiling(each, target.group, target.rule) for each in cells)
        return all(each is not None and each < self.limit for each in ceilings)
