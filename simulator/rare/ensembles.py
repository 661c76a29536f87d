"""Weighted ensembles of walkers, each of which carries a rule's state and a probability mass.

In a round a walker has two children, who share its mass, decide and learn. Then half of the children are kept, with
some at each level of risk, so that states which come once in 10^12 are followed as closely as the usual ones.
"""

from dataclasses import replace

import numpy as np

from simulator import kernels
from simulator.model.feedback import FeedbackLoop, Round
from simulator.model.lock_in import locked_in
from simulator.model.pool import VoterPool
from simulator.randomness import Stream, task_addresses
from simulator.rare.children import children
from simulator.rare.effort import Effort
from simulator.rare.outlook import Outlook
from simulator.rare.plugins import bears_copying, weights_show_state
from simulator.scenario import Cell
from simulator.scenario.blocks import split
from simulator.store.counts import Masses, join
from simulator.votes import NONE, Ballots, sum_in_order

FIRST_WALKER = 2**40  # as a replication's number: no run has so many
RISK_POWER = 0.1  # small, so that a class which is lost anyway does not hide that the others are slipping
ERROR_LEVELS = 10  # of the share of wrong decisions so far, which can rise for a while before the risk does
LEAST_BOUND_OF_LOCK_IN = 0.14  # on the error, with the classes counted equally: safer walkers are spared the trial
RESAMPLING = Stream("resampling")


def sample(cell: Cell, rule: str, ensembles: range) -> Masses:
    effort = Effort(cell, rule)
    cell = replace(cell, tasks_per_round=effort.tasks)
    if not bears_copying(cell, rule):
        rows, classes = len(cell.recorded_rounds), len(cell.classes)
        unknown = (np.full((*shape, len(ensembles)), np.nan) for shape in ((rows,), (2, classes), (2,), (rows,)))
        return Masses(*unknown)
    outlook, parts = Outlook(cell), split(ensembles, effort.ensembles_per_block)
    masses = join(Ensembles(rule, effort, outlook, part).play() for part in parts)
    return replace(masses, saw_state=np.full(len(ensembles), weights_show_state(cell, rule)))


class Ensembles:
    """A block of independent ensembles. The children are all the walkers in order, and then all of them again.

    Attributes:
        history: (3, walkers): the errors so far; the excess of wrong over right decisions, with the classes counted
            equally and never below 0; and the last round with none.
    """

    def __init__(self, rule: str, effort: Effort, outlook: Outlook, ensembles: range) -> None:
        self.cell, self.effort, self.outlook, self.ensembles = outlook.cell, effort, outlook, len(ensembles)
        each = effort.walkers_in(1)
        self.numbers = range(FIRST_WALKER + 2 * each * ensembles.start, FIRST_WALKER + 2 * each * ensembles.stop)
        self.loop = FeedbackLoop(self.cell, rule, len(self.numbers))
        self.mass = np.full(each * self.ensembles, 1 / each)
        self.history = np.zeros((3, self.walkers))
        self.prospects = self.outlook.before(1, self.loop.take(np.arange(1)))

    @property
    def walkers(self) -> int:
        return len(self.mass)

    def play(self) -> Masses:
        cell, rows, rounds = self.cell, self.cell.recorded_rounds, self.effort.rounds
        errors = np.zeros((rounds, self.ensembles))
        by_window = np.zeros((2, len(cell.classes) + 1, self.ensembles))  # by class, and last the undecided
        for number in range(1, rounds + 1):
            lost = self._round(number)
            errors[number - 1] = sum_in_order(lost[:-1])
            by_window[: 2 if number in cell.final_window else 1] += lost
        if rounds < cell.rounds:  # the rounds are alike, and those sampled stand for all
            by_window[:] = by_window[0] / rounds
            errors = np.tile(sum_in_order(errors) / rounds, (len(rows), 1))
        else:
            by_window /= np.array([cell.rounds, cell.final_rounds])[:, None, None]
            errors = errors[rows - 1]
        return Masses(errors, by_window[:, :-1], by_window[:, -1], self._locked_in(rows))

    def _round(self, number: int) -> np.ndarray:
        """Gives the mass of the errors in each class and of the undecided tasks, (classes + 1, ensembles)."""
        cell, tasks, pairing = self.cell, self.cell.tasks_per_round, self.outlook.pairing(self.prospects)
        addresses = self._as_children(task_addresses(cell.seed, range(number, number + 1), tasks, self.numbers)[0])
        teacher = pairing.tilts[-1 if self.loop.controls and self.loop.controls.feedback == "plurality" else 0]
        pairs = self.effort.pairs_in(number)
        truths, votes, tie_draws, share = children(pairing, teacher, addresses[:, : self.walkers], pairs)
        ballots = Ballots(votes, tie_draws, len(cell.classes))
        decisions = self.loop.learn(Round(number, truths, addresses), ballots, self.loop.decide(ballots))
        wrong, mass = decisions != truths, _twice(self.mass) * share
        lost = np.zeros((len(cell.classes) + 1, self.ensembles))
        for row, where in ((truths, wrong), (np.full_like(truths, NONE), decisions == NONE)):
            child = np.nonzero(where)[1]
            np.add.at(lost, (row[where], self._ensemble_of(child)), mass[child] / tasks)
        if self.loop.learns:
            self._resample(number, mass, self._history_after(number, truths, wrong), addresses[0])
        elif len(cell.phases) > 1:
            self.prospects = self.outlook.before(number + 1, self.loop.take(np.arange(1)))
        return lost

    def _history_after(self, number: int, truths: np.ndarray, wrong: np.ndarray) -> np.ndarray:
        (errors, excess, calm), weights = _twice(self.history), self.cell.class_weights[truths]
        excess = np.maximum(excess + np.where(wrong, weights, -weights).sum(axis=0), 0)
        return np.array([errors + wrong.sum(axis=0), excess, np.where(excess == 0, number, calm)])

    def _resample(self, number: int, mass: np.ndarray, history: np.ndarray, addresses: np.ndarray) -> None:
        prospects = self.outlook.before(number + 1, self.loop, self.prospects)
        share_wrong = history[0] / (number * self.cell.tasks_per_round)
        places = np.column_stack([*prospects.log_risks(RISK_POWER), ERROR_LEVELS * share_wrong])
        by_ensemble = np.arange(len(mass)).reshape(2, self.ensembles, -1).swapaxes(0, 1).reshape(self.ensembles, -1)
        walkers = self.effort.walkers_in(number + 1)
        draws = RESAMPLING.uniform(addresses[by_ensemble[:, :walkers]])
        chosen, kept = kernels.resampling.resample(places[by_ensemble], mass[by_ensemble], draws)
        chosen = np.take_along_axis(by_ensemble, chosen, axis=1).ravel()
        self.loop, self.prospects = self.loop.take(_twice(chosen)), prospects.take(chosen)
        self.mass, self.history = kept.ravel(), history[:, chosen]

    def _locked_in(self, rounds: np.ndarray) -> np.ndarray:
        """The mass that is locked in by each of those rounds, (rounds, ensembles)."""
        masses = np.zeros((len(rounds), self.ensembles))
        if self.loop.learns:
            numbers, suspected = self._as_children(np.array(self.numbers)), np.zeros(2 * self.walkers, bool)
            least_risk = np.log(LEAST_BOUND_OF_LOCK_IN * self.cell.evenness)
            suspected[: self.walkers] = self.prospects.log_risks(1).max(axis=0) > least_risk
            who = np.flatnonzero(locked_in(self.loop, VoterPool(self.cell), numbers, suspected))
            since = np.searchsorted(rounds, np.minimum(self.history[2, who] + 1, self.cell.rounds))
            np.add.at(masses, (since, self._ensemble_of(who)), self.mass[who])
        return masses.cumsum(axis=0)

    def _ensemble_of(self, children: np.ndarray) -> np.ndarray:
        return children % self.walkers // (self.walkers // self.ensembles)

    def _as_children(self, by_ensemble: np.ndarray) -> np.ndarray:
        """From an entry for each of `numbers`, on the last axis, to one for each of the present children."""
        lead = by_ensemble.shape[:-1]
        halves = by_ensemble.reshape(*lead, self.ensembles, 2, -1)[..., : self.walkers // self.ensembles]
        return halves.swapaxes(-3, -2).reshape(*lead, -1)


def _twice(by_walker: np.ndarray) -> np.ndarray:
    """For both children of each."""
    return np.concatenate([by_walker, by_walker], axis=-1)
