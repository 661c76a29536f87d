"""How near walkers are to erring: in the coming round, and when the attackers have changed their ways.

A walker is one followed state of a rule. The rule decides each task by one of its `tilting_scores`, which are sums
over the votes, or else by the head count. A state that is safe while a sleeper rests may be lost once it wakes, so such
states must be followed before it does.
"""

from collections.abc import Sequence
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
from simulator.rules.scores import ClassScores, head_count
from simulator.scenario import Cell
from simulator.scenario.population import Phase, strength_of
from simulator.votes import sum_in_order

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
        """Those of the chosen walkers."""
        bounds = [[bound.take(chosen) for bound in in_phase] for in_phase in self.bounds]
        return replace(self, bounds=bounds, shares=self.shares[:, chosen])

    def log_risks(self, power: float) -> np.ndarray:
        """(2, walkers): about ln P(error), in the coming round and in the later phase, which may be the same.

        Under a `power` below 1, the likeliest rival hides the others less: see `Bound.risk`.
        """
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
        self.cell = cell
        self.situations = lru_cache(KEPT_PHASES)(partial(Situations, cell))
        self.phases = [cell.population.phase_in(number) for number in range(1, cell.rounds + 1)]
        self.later_phases = _most_unlike(cell, self.phases)
        # These depend on the phase and not on the walkers, so the latest few are cached.
        self._head_count = lru_cache(KEPT_PHASES)(partial(self._solve_head_count, committees=None))
        self._shared_tilt = lru_cache(KEPT_PHASES)(Tilt)
        self._slips = lru_cache(KEPT_PHASES)(partial(Slips, asked=cell.asked))

    def before(self, number: int, loop: FeedbackLoop, parents: Prospects | None = None) -> Prospects:
        """The prospects before the round of that number. Past the last round, its phase is used.

        If the loop holds the two children of each of the `parents`, their bounds start the search for the new ones.
        """
        row, committees = min(number, self.cell.rounds) - 1, self._committees(loop)
        now, later = self.phases[row], self.later_phases[row]
        shares, sums = zip(*loop.rule.tilting_scores(self.situations(now).parts), strict=True)
        bounds = [self._bounds(now, sums, committees, parents.bounds[0] if parents else None)]
        if later != now:
            bounds.append(self._bounds(later, sums, committees, parents.bounds[-1] if parents else None))
        decided = np.array([np.broadcast_to(share, loop.replications) for share in shares])
        return Prospects(bounds, np.vstack([decided, np.maximum(1 - sum_in_order(decided), 0)]))

    def pairing(self, prospects: Prospects) -> Pairing:
        """How to draw the tasks of each walker's two children, one usual and one tilted towards an error."""
        tilts = [Tilt(bound) if bound.scores.walkers > 1 else self._shared_tilt(bound) for bound in prospects.bounds[0]]
        return Pairing(tilts, self._slips(tilts[0].situations))

    def _bounds(
        self, phase: Phase, sums: Sequence[ClassScores], committees: Committees | None, starts: list[Bound] | None
    ) -> list[Bound]:
        """One for each of the rule's sums, and last the head count's."""
        solve = partial(Bound.solve, self.situations(phase), committees=committees)
        own = [solve(scores, parents=starts[place] if starts else None) for place, scores in enumerate(sums)]
        return [*own, self._solve_head_count(phase, committees) if committees else self._head_count(phase)]

    def _solve_head_count(self, phase: Phase, committees: Committees | None) -> Bound:
        """Plurality's bound, for the tasks that none of the rule's sums decides."""
        return Bound.solve(self.situations(phase), head_count(self.cell.voters, len(self.cell.classes)), committees)

    def _committees(self, loop: FeedbackLoop) -> Committees | None:
        """The size of the committee, with each voter's odds of being drawn for it. None if all vote."""
        if self.cell.committee is None:
            return None
        weights, even_odds = loop.committee_weights(), np.ones((self.cell.voters, 1))
        odds = even_odds if weights is None else np.maximum(weights, LAST_IN_LINE)
        return Committees(self.cell.committee.size, odds / sum_in_order(odds))


def _most_unlike(cell: Cell, phases: list[Phase]) -> list[Phase]:
    """For each round, the phase in which most voters act otherwise than in its own, of those that still matter.

    Those are the phases to come, and all of the final rounds, by which a lock-in is judged. An attack that stops counts
    as one that starts, since a liar's negative weight does harm once it is honest.
    """
    last_rounds = {phase: number for number, phase in enumerate(phases, 1)}
    distinct = sorted(last_rounds, key=last_rounds.__getitem__)
    ends = [last_rounds[phase] for phase in distinct]
    attackers = {phase: [count * strength_of(name, phase) for name, count in cell.counts.items()] for phase in distinct}
    attackers_by_phase, found = np.array(list(attackers.values())), []
    for number, phase in enumerate(phases, 1):
        past = np.searchsorted(ends, min(number, cell.final_window.start))  # how many phases no longer matter
        changed_voters = abs(attackers_by_phase[past:] - attackers[phase]).sum(axis=1)
        found.append(distinct[past + changed_voters.argmax()])
    return found
