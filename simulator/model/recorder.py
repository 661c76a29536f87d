"""Scores each round against the truth, in memory that grows with rounds plus replications."""

import numpy as np

from simulator import kernels
from simulator.model.agents import FusionNode
from simulator.scenario import Cell
from simulator.scenario.population import Phase
from simulator.store.counts import SHARE_UNIT, Counts
from simulator.votes import checked

WEIGHT_UNIT = 2**30  # of a class's weight, so that sums are of integers
ROUNDING = 1e-9  # a sum of rates that is this near 0 is 0


class Recorder:
    """Adds up what becomes `Counts`, which explains the arrays. `row` is the place of the next recorded round."""

    def __init__(self, cell: Cell, replications: int) -> None:
        self.cell, self.weights_shape = cell, (cell.voters, replications)
        self.recorded_rounds, self.row = cell.recorded_rounds.tolist(), 0
        self.last_early_round = cell.rounds - cell.final_rounds
        self._voters_by_phase: dict[Phase, tuple[np.ndarray, ...]] = {}
        rules, rows = len(cell.rules), len(self.recorded_rounds)
        # rules, (early, final) rounds, classes, replications, (errors, tasks)
        self.by_class = np.zeros((rules, 2, len(cell.classes), replications, 2), np.int64)
        self.undecided = np.zeros((rules, 2, replications), np.int64)
        self.spells = np.zeros((rules, 4, replications), np.int64)
        self.balanced_spells = np.zeros((rules, 2, replications), np.int64)  # the last round at 0, and the excess now
        self._class_weights = np.ceil(cell.class_weights * WEIGHT_UNIT).astype(np.int64)
        self._tallies = [
            [(self.by_class[i, window], self.undecided[i, window], self.spells[i]) for i in range(rules)]
            for window in (0, 1)
        ]
        self.round_moments = np.zeros((rules, rows, 2), np.int64)
        self.weight_moments = np.zeros((rules, rows, len(cell.groups) + 1, 2), np.int64)

    def record_weights(self, round_number: int, nodes: list[FusionNode]) -> None:
        """The weights with which the round begins."""
        if round_number != self.recorded_rounds[self.row]:
            return
        for i, node in enumerate(nodes):
            if node.rule.weights is not None:
                weights = checked("weights", node.rule.weights, self.weights_shape)
                voters = self._voters_in(round_number)
                kernels.scoring.weight_moments(weights, *voters, SHARE_UNIT, self.weight_moments[i, self.row])

    def record_decisions(self, round_number: int, nodes: list[FusionNode], truths: np.ndarray) -> None:
        """Every round writes the next recorded round's row; that round itself writes it last."""
        tallies = self._tallies[round_number > self.last_early_round]
        for i, node in enumerate(nodes):
            moments = self.round_moments[i, self.row]
            kernels.scoring.score_decisions(node.decisions, truths, round_number, *tallies[i], moments)
            if node.loop.learns and not self.cell.has_even_prior:
                self._follow_balanced_spell(self.balanced_spells[i], round_number, node.decisions, truths)
        self.row += int(round_number == self.recorded_rounds[self.row])

    def counts(self) -> Counts:
        windows = _all_and_final(self.by_class)
        errors, tasks = windows[..., 0], windows[..., 1]
        terms = (errors, tasks, errors * errors, errors * tasks, tasks * tasks)
        spells = self.spells[:, :3].copy()
        if not self.cell.has_even_prior:
            spells[:, 0] = self.balanced_spells[:, 0]
        leads = (tasks[:, 1] - 2 * errors[:, 1]) / np.maximum(tasks[:, 1], 1)  # of right over wrong, in each class
        return Counts(
            errors=errors.sum(axis=2),
            undecided=_all_and_final(self.undecided),
            spells=spells,
            round_moments=self.round_moments,
            class_moments=np.stack([term.sum(axis=-1) for term in terms], axis=-1),
            weight_moments=self.weight_moments,
            mostly_right=leads.sum(axis=1) > ROUNDING,
        )

    def _follow_balanced_spell(self, spell: np.ndarray, number: int, decisions: np.ndarray, truths: np.ndarray) -> None:
        """Lock-in is dated by it: a rule that always gives the commonest answer is right on most tasks."""
        (last_at_0, excess), weights = spell, self._class_weights[truths]
        np.maximum(excess + np.where(decisions == truths, -weights, weights).sum(axis=0), 0, out=excess)
        last_at_0[excess == 0] = number

    def _voters_in(self, round_number: int) -> tuple[np.ndarray, ...]:
        """As `kernels.scoring.weight_moments` takes them."""
        population = self.cell.population
        phase = population.phase_in(round_number)
        if phase not in self._voters_by_phase:
            blocs = population.layout
            usual = np.append(self.cell.head_shares, population.margin(phase))
            sizes_and_groups = np.column_stack(
                [blocs.counts, [list(self.cell.groups).index(name) for name in blocs.groups]]
            ).astype(np.int64)
            self._voters_by_phase[phase] = (sizes_and_groups, blocs.participation, population.leads(phase), usual)
        return self._voters_by_phase[phase]


def _all_and_final(early_and_final: np.ndarray) -> np.ndarray:
    return np.stack([early_and_final.sum(axis=1), early_and_final[:, 1]], axis=1)
