"""All that the voters share on a task. Given it they are independent, so that each can be tilted alone."""

from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from analysis.population import fingerprint
from simulator.scenario import Cell
from simulator.scenario.population import Phase


class Tasks(NamedTuple):
    """
    Attributes:
        votes: (voters, tasks).
        members: (members, tasks), of the committee in the order drawn; None without one.
    """

    situation: np.ndarray
    votes: np.ndarray
    members: np.ndarray | None


class Pairs(NamedTuple):
    """The pairs of a situation and a rival, in families whose members have one law of the rival's lead.

    Attributes:
        family: (situations, columns), and -1 where the column is the truth.
        situation, rival: The pairs, family by family.
        first: Where each family starts among them, and where the last ends.
        cumulative: The situations' probability, summed over the pairs before each, and over all.
        probability: That sum over each family.
    """

    family: np.ndarray
    situation: np.ndarray
    rival: np.ndarray
    first: np.ndarray
    cumulative: np.ndarray
    probability: np.ndarray


class Situations:
    """A situation is a kind of task, its truth, and the vote of each group of colluders.

    Attributes:
        rows: (blocs, situations, votes): the probability of each class, and last of no vote.
        blocs: Each voter's bloc.
    """

    def __init__(self, cell: Cell, phase: Phase) -> None:
        self.parts, classes = cell.population.parts(phase), len(cell.classes)
        layout = self.parts[0][1]
        colluding = [bloc for bloc, name in enumerate(layout.groups) if name in cell.population.colluding]
        truths, probabilities, rows = [], [], []
        for (share, crowd), truth in product(self.parts, range(classes)):
            for shared in product(range(classes), repeat=len(colluding)):
                if probability := share * crowd.prior[truth] * prod(crowd.matrices[colluding, truth, shared]):
                    votes = crowd.matrices[:, truth].copy()
                    votes[colluding] = np.arange(classes) == np.array(shared)[:, None]
                    truths.append(truth)
                    probabilities.append(probability)
                    rows.append(np.column_stack([votes * crowd.participation[:, None], 1 - crowd.participation]))
        self.truths, self.probabilities = np.array(truths), np.array(probabilities)
        self.rows = np.ascontiguousarray(np.stack(rows, axis=1))
        self.blocs = np.arange(len(layout.counts)).repeat(layout.counts)
        self._pairs: dict[tuple[int, bool], Pairs] = {}

    def pairs(self, columns: int, is_plain: bool) -> Pairs:
        """In a plain weighted vote, pairs are alike where each bloc has the same odds of the truth and the rival."""
        if (columns, is_plain) not in self._pairs:
            situation, rival = np.nonzero(self.truths[:, None] != np.arange(columns))
            numbers = np.arange(len(rival))
            if is_plain:
                odds = np.concatenate([self.rows[:, situation, rival], self.rows[:, situation, self.truths[situation]]])
                rounded = fingerprint(odds.T)
                numbers = np.unique(rounded.view(f"V{rounded[0].nbytes}").ravel(), return_inverse=True)[1]
            family, order = np.full((len(self.truths), columns), -1), np.argsort(numbers, kind="stable")
            family[situation, rival] = numbers
            first = np.append(0, np.bincount(numbers).cumsum())
            cumulative = np.append(0, self.probabilities[situation[order]].cumsum())
            probability = np.bincount(numbers, self.probabilities[situation])
            self._pairs[columns, is_plain] = Pairs(
                family, situation[order], rival[order], first, cumulative, probability
            )
        return self._pairs[columns, is_plain]
