"""How near walkers are to erring: in the coming round, and when the attackers have changed their ways.

A state that is safe while a sleeper rests may be lost once it wakes, so such states must be followed before it does.
"""

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Self

import numpy as np

from simulator.model.feedback import FeedbackLoop
from simulator.rare.bounds import Bound, Committees
from simulator.rare.pairing import Pairing
from simulator.rare.situations import Situations
from simulator.rare.slips import Slips
from simulator.rare.tilts import Tilt
from simulator.rules.scores import head_count
from simulator.scenario import Cell
from simulator.scenario.population import Phase, strength_of

LAST_IN_LINE = 1e-100  # the odds of being drawn for a voter without weight
KEPT_PHASES = 8


@dataclass(frozen=True)
class Prospects:
    """
    Attributes:
        bounds: For the coming round's phase, and for a later one if that differs: one for each of the rule's sums,
            and last the head count's.
        shares: (those sums, walkers), of the tasks that each decides.
    """

    bounds: list[list[Bound]]
    shares: np.ndarray

    def take(self, chosen: np.ndarray) -> Self:
        bounds = [[bound.take(chosen) for bound in in_phase] for in_phase in self.bounds]
        return replace(self, bounds=bounds, shares=self.shares[:, chosen])

    def risks(self, power: float) -> np.ndarray:
        """`Bound.risk` over all the sums, now and later: (2, walkers)."""
        risks = np.full((len(self.bounds), self.shares.shape[1]), -np.inf)
        with np.errstate(divide="ignore"):
            log_shares = np.log(self.shares)
        for risk, in_phase in zip(risks, self.bounds, strict=True):
            for log_share, bound in zip(log_shares, in_phase, strict=True):
                np.logaddexp(risk, log_share + bound.risk(power), out=risk)
        return risks[[0, -1]]


class Outlook:
    """Works out a cell's `Prospects`, and keeps what all walkers share."""

    def __init__(self, cell: Cell) -> None:
        self.cell, self.situations = cell, lru_cache(KEPT_PHASES)(partial(Situations, cell))
        self.phases = [cell.population.resting_in(number) for number in range(1, cell.rounds + 1)]
        self.later_phases = _most_unlike(cell, self.phases)
        self._head_count = lru_cache(KEPT_PHASES)(partial(self._solve_head_count, committees=None))
        self._shared_tilt = lru_cache(KEPT_PHASES)(Tilt)
        self._slips = lru_cache(KEPT_PHASES)(partial(Slips, asked=cell.asked))

    def before(self, number: int, loop: FeedbackLoop, parents: Prospects | None = None) -> Prospects:
        """Before that round, or the last. The loop may hold the two children of each of the `parents`."""
        row, committees, bounds = min(number, self.cell.rounds) - 1, self._committees(loop), []
        shares, sums = zip(*loop.rule.tilting_scores(self.situations(self.phases[row]).parts), strict=True)
        for place, phase in enumerate(dict.fromkeys([self.phases[row], self.later_phases[row]])):
            earlier = parents.bounds[-place] if parents else [None] * len(sums)
            solve = partial(Bound.solve, self.situations(phase), committees=committees)
            own = [solve(scores, parents=each) for scores, each in zip(sums, earlier, strict=False)]
            bounds.append([*own, self._solve_head_count(phase, committees) if committees else self._head_count(phase)])
        decided = np.array([np.broadcast_to(share, loop.replications) for share in shares])
        return Prospects(bounds, np.vstack([decided, np.maximum(1 - decided.cumsum(axis=0)[-1], 0)]))

    def pairing(self, prospects: Prospects) -> Pairing:
        tilts = [Tilt(bound) if bound.scores.walkers > 1 else self._shared_tilt(bound) for bound in prospects.bounds[0]]
        return Pairing(tilts, self._slips(tilts[0].situations))

    def _solve_head_count(self, phase: Phase, committees: Committees | None) -> Bound:
        return Bound.solve(self.situations(phase), head_count(self.cell.voters, len(self.cell.classes)), committees)

    def _committees(self, loop: FeedbackLoop) -> Committees | None:
        if self.cell.committee is None:
            return None
        odds = loop.committee_weights()
        odds = np.ones((self.cell.voters, 1)) if odds is None else np.maximum(odds, LAST_IN_LINE)
        return Committees(self.cell.committee.size, odds / odds.cumsum(axis=0)[-1])


def _most_unlike(cell: Cell, phases: list[Phase]) -> list[Phase]:
    """For each round's phase, the one in which most voters act otherwise, of those to come or in the final rounds.

    An attack that stops counts as one that starts, since a liar's negative weight does harm once it is honest.
    """
    last_rounds = {phase: number for number, phase in enumerate(phases, 1)}
    distinct = sorted(last_rounds, key=last_rounds.__getitem__)
    ends = [last_rounds[phase] for phase in distinct]
    attackers = {phase: [count * strength_of(name, phase) for name, count in cell.counts.items()] for phase in distinct}
    table, found = np.array(list(attackers.values())), []
    for number, phase in enumerate(phases, 1):
        first = np.searchsorted(ends, min(number, cell.final_window.start))
        found.append(distinct[first + abs(table[first:] - attackers[phase]).sum(axis=1).argmax()])
    return found
