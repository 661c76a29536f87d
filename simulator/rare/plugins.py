"""What the sampler needs of a plug-in's state, which may be held in anything and mean anything."""

import numpy as np

from simulator.errors import InputError
from simulator.model.feedback import FeedbackLoop, Round
from simulator.randomness import Stream, task_addresses
from simulator.scenario import Cell
from simulator.votes import Ballots

TRIAL_ROUNDS = 30
LABELS, TIES = Stream("trial", "labels"), Stream("trial", "ties")


def bears_copying(cell: Cell, rule: str) -> bool:
    """Whether a copy of some of its replications goes on as they do, on random votes.

    `Rule.take` knows arrays, and lists, tuples and dicts of them.
    """
    loop, chosen, classes = FeedbackLoop(cell, rule, 7), np.array([5, 0, 0, 3, 6]), len(cell.classes)

    def play(loop: FeedbackLoop, number: int, replications: np.ndarray) -> np.ndarray:
        rows = range(number * (cell.voters + 1), (number + 1) * (cell.voters + 1))
        addresses = task_addresses(cell.seed, rows, cell.tasks_per_round, range(7)).take(replications, axis=-1)
        labels = (LABELS.uniform(addresses) * classes).astype(np.int16)
        ballots = Ballots(labels[1:], TIES.uniform(addresses[0]), classes)
        loop.learn(Round(number, labels[0], addresses[0]), ballots, loop.decide(ballots))
        return loop.weights

    if not loop.blame.suspects:
        return True
    half, copy = min(cell.rounds, TRIAL_ROUNDS), None
    try:
        for number in range(1, 2 * half + 1):
            weights = play(loop, number, np.arange(7))
            if copy is not None and not np.allclose(play(copy, number, chosen), weights[:, chosen]):
                return False
            copy = loop.take(chosen) if number == half else copy
    except InputError:  # as its faults are worded
        return False
    return True


def weights_show_state(cell: Cell, rule: str) -> bool:
    """Whether a dissent moves the weights at once, in whichever of the first rounds it comes.

    Walkers are told apart by their weights. A rule that counts strikes in silence can near a lock-in unnoticed.
    """
    rounds = min(cell.rounds, TRIAL_ROUNDS)
    loop, tasks = FeedbackLoop(cell, rule, rounds + 1), (cell.tasks_per_round, rounds + 1)
    if not (loop.blame.suspects and loop.learns):
        return True
    for number in range(1, rounds + 1):  # replication 0 has no dissent, and each other has one, in its own round
        votes = np.zeros((cell.voters, *tasks), np.int16)
        votes[number % cell.voters, 0, number] = 1
        ballots = Ballots(votes, np.zeros(tasks), len(cell.classes))
        with loop.blame:
            loop.decide(ballots)
            loop.rule.learn_from(ballots, np.zeros(tasks, np.int16), False)
        if np.array_equal(*loop.weights.T[[0, number]]):
            return False
    return True
