"""What the sampler needs of a plug-in's state, which may be held in anything and mean anything."""

from dataclasses import replace
from itertools import product

import numpy as np

from simulator.errors import InputError
from simulator.model.feedback import FeedbackLoop, Round
from simulator.randomness import Stream, task_addresses
from simulator.scenario import Cell
from simulator.votes import Ballots

TRIAL_ROUNDS = 30
REPLICATIONS, COPIED = 7, np.array([5, 0, 0, 3, 6])  # out of order, one twice, and some left out
PACES, MOST_TASKS = (1, 3, 5, 10), 1000  # a dissent in every so many tasks
LEAP, ROUNDING = 3, 1e-9  # a move is a leap if it is so many times the one before
LABELS, TIES = Stream("trial", "labels"), Stream("trial", "ties")


def bears_copying(cell: Cell, rule: str) -> bool:
    """Whether `Rule.take`, which knows arrays and lists, tuples and dicts of them, copies all of the rule's state.

    The rule plays some rounds of random votes, and some replications are copied. In as many more rounds, the copies
    must get the same weights as their originals.
    """
    loop, classes = FeedbackLoop(cell, rule, REPLICATIONS), len(cell.classes)

    def play(loop: FeedbackLoop, number: int, replications: np.ndarray) -> np.ndarray:
        """One round for those replications. Of its random labels, row 0 is the truth and each other row a voter's."""
        rows = range(number * (cell.voters + 1), (number + 1) * (cell.voters + 1))
        addresses = task_addresses(cell.seed, rows, cell.tasks_per_round, range(REPLICATIONS))
        addresses = addresses.take(replications, axis=-1)
        labels = (LABELS.uniform(addresses) * classes).astype(np.int16)
        ballots = Ballots(labels[1:], TIES.uniform(addresses[0]), classes)
        loop.learn(Round(number, labels[0], addresses[0]), ballots, loop.decide(ballots))
        return loop.weights

    if not loop.faults.plugins:
        return True
    half, copy = min(cell.rounds, TRIAL_ROUNDS), None
    try:
        for number in range(1, 2 * half + 1):
            weights = play(loop, number, np.arange(REPLICATIONS))
            if copy is not None and not np.allclose(play(copy, number, COPIED), weights[:, COPIED]):
                return False
            if number == half:
                copy = loop.take(COPIED)
    except InputError:  # what a fault in a plug-in becomes
        return False
    return True


def weights_show_state(cell: Cell, rule: str) -> bool:
    """Whether its weights move, and never leap, while one voter, half of them or all but one dissent at a steady pace.

    Walkers are told apart by their weights. A rule that waits for a threshold can near a lock-in unnoticed.
    """
    # A replication for each pace and number of dissenters. The truth is class 0, and a dissent is a vote for class 1.
    paces, dissenters = np.array(list(product(PACES, (1, cell.voters // 2, cell.voters - 1)))).T
    loop = FeedbackLoop(replace(cell, tasks_per_round=1), rule, len(paces))
    if not (loop.faults.plugins and loop.learns):
        return True
    truths, moves = np.zeros((1, len(paces)), np.int16), []
    for task in range(min(cell.rounds * cell.tasks_per_round, MOST_TASKS)):
        votes = (np.arange(cell.voters)[:, None] < dissenters) & (task % paces == 0)
        ballots = Ballots(votes[:, None].astype(np.int16), np.zeros(truths.shape), len(cell.classes))
        before = _shares(loop)
        loop.decide(ballots)
        with loop.faults:
            loop.rule.learn_from(ballots, truths, False)  # as from gold, and not from its own decisions
        moves.append(abs(_shares(loop) - before).sum(axis=0))
    for pace, own in zip(paces, np.transpose(moves), strict=True):
        largest = np.maximum.reduceat(own, range(0, len(own), pace))  # from one dissent to the next
        if (largest[1:] > LEAP * largest[:-1] + ROUNDING).any():
            return False
    return bool(np.max(moves) > ROUNDING)


def _shares(loop: FeedbackLoop) -> np.ndarray:
    weights = np.where(loop.weights.any(axis=0), loop.weights, 1.0)
    return weights / abs(weights).sum(axis=0)
