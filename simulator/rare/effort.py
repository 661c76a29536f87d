"""Where rare-event sampling applies, how it spreads its work over the rounds, and what that costs.

Costs are rough, and in the time of so many simulated votes.
"""

from functools import cached_property

import numpy as np

from simulator.rare.situations import Situations
from simulator.scenario import Cell
from simulator.scenario.assumptions import RARE_SAMPLING

FEWEST_WALKERS, USUAL_WALKERS, MOST_WALKERS = 32, 48, 1000  # in an ensemble's late rounds
CHEAP_ENSEMBLE = 7 * 10**6  # up to this cost it gets more walkers: a small panel has few states, and each may matter
COSTLY_ENSEMBLE = 2 * 10**8  # and from this cost on, fewer
EARLY_ROUNDS, MOST_FACTOR = 32, 8  # round t has 32 / t times the walkers, as it is 1 / t of what the rule has learnt
MOST_PAIRS, MOST_PAIRS_IN_A_ROUND = 16, 1000  # a thousand hold hundreds of errors
UNLIKE_ROUNDS = 128  # by then neither the walkers nor the pairs change any more
ALIKE_ROUNDS = 16  # stand for all, where nothing changes from round to round
TASK_COST, WALKER_COST, COMMITTEE_FACTOR = 60, 100, 5  # beside what grows with the voters
LEARNING_COST, OUTCOME_COST = 4, 2  # for each voter: of its record, and of each term in the search for the tilt
DRAWING_COST, CLASSES_PER_VOTE = 3, 5  # of a pair of votes, and one more for so many classes
MOST_RIVALS = 2 * 10**7  # summed over the situations, times the blocs
FEWEST_IN_A_BLOCK = 128  # walkers, to outweigh Python's share of a round
CACHED_NUMBERS, NUMBERS_IN_A_BLOCK, MOST_NUMBERS = 2**19, 2**24, 2**27


def applies(cell: Cell, rule: str) -> bool:
    """Whether its assumptions hold, and its tables fit in memory."""
    if RARE_SAMPLING.declines(cell, cell.rules[rule]):
        return False
    population, classes, colluding = cell.population, len(cell.classes), cell.population.colluding
    parts = population.parts(population.phase_in(1))
    rivals = len(parts) * classes ** (2 + len(colluding)) * len(population.layout.counts)
    return rivals <= MOST_RIVALS and Effort(cell, rule).numbers.max() * USUAL_WALKERS <= MOST_NUMBERS


class Effort:
    """Of one ensemble. Arrays have an entry for each of the first rounds, and the last stands for all later ones.

    Attributes:
        tasks: In a round. Those of a rule that does not learn are independent, so one stands for all.
    """

    def __init__(self, cell: Cell, rule: str) -> None:
        self.cell, self.choice = cell, cell.rules[rule]
        learns = self.choice.learns
        changes = learns or self.choice.forces_errors or len(cell.phases) > 1
        self.rounds = cell.rounds if changes else min(cell.rounds, ALIKE_ROUNDS)
        self.tasks = cell.tasks_per_round if learns else 1
        numbers = np.arange(1, min(self.rounds, UNLIKE_ROUNDS) + 1)
        # Of a late round's walkers.
        self._multiples = np.rint(EARLY_ROUNDS / numbers).clip(1, MOST_FACTOR if learns else 1).astype(int)
        # The more a round counts in the rule's record, the more of its tasks can err together to overturn it.
        forgotten = self.choice.kind.share_forgotten_a_round(self.choice.settings) if learns else 0
        part_of_record = np.maximum(1 / numbers, forgotten)
        most_pairs = np.clip(MOST_PAIRS_IN_A_ROUND // self.tasks, 1, MOST_PAIRS)
        self._pairs = np.clip(self.tasks * part_of_record // 2, 1, most_pairs).astype(int)

    def walkers_in(self, round_number: int) -> int:
        return int(self._walkers[:round_number][-1])

    def pairs_in(self, round_number: int) -> int:
        """Of a usual and a tilted task, for each task of the round."""
        return int(self._pairs[:round_number][-1])

    @cached_property
    def _walkers(self) -> np.ndarray:
        """In each of the first rounds."""
        usual = np.clip(COSTLY_ENSEMBLE // self._cost_of_a_walker, FEWEST_WALKERS, USUAL_WALKERS)
        cheap = CHEAP_ENSEMBLE // self._cost_of_a_walker if self.choice.learns else 0
        return self._multiples * np.clip(cheap, usual, MOST_WALKERS)

    @property
    def cost(self) -> int:
        return int(self._walkers[0] // self._multiples[0]) * self._cost_of_a_walker

    @property
    def ensembles_per_block(self) -> int:
        """By the last round, as most rounds are like it, unless the first would then take too much memory."""
        held = self.numbers * (self._walkers // self._multiples)
        efficient = max(CACHED_NUMBERS // held[-1], FEWEST_IN_A_BLOCK // self._walkers[-1])
        return int(max(1, min(efficient, NUMBERS_IN_A_BLOCK // held.max())))

    @cached_property
    def numbers(self) -> np.ndarray:
        """About how many numbers each round holds in memory, for each walker that a late round has."""
        kind, shape = self.choice.kind, self.cell.shape(1)
        state = kind.state_size(shape) if kind.votes_by_weight else 2 * shape.voters * shape.classes**2
        votes = self.tasks * (shape.voters * (2 + self._pairs) + shape.classes)
        return self._multiples * (2 * max(state, shape.voters) + votes)

    @cached_property
    def _cost_of_a_walker(self) -> int:
        """Over all rounds, with its extra ones in the first."""
        cell, outcomes = self.cell, 0
        if self.choice.learns:
            situations = Situations(cell, cell.population.phase_in(cell.rounds))
            played = self.choice.kind.start(self.choice.settings, cell.shape(1), cell.population)
            for _, scores in played.tilting_scores(situations.parts):
                families = len(situations.pairs(scores.columns, scores.is_plain).probability)
                outcomes += families * (2 if scores.is_plain else len(cell.classes))
        phases_solved = min(len(cell.phases), 2)  # the present one, and the most unlike to come
        solving = cell.voters * (LEARNING_COST + OUTCOME_COST * outcomes * phases_solved) + WALKER_COST
        vote_cost = DRAWING_COST + len(cell.classes) // CLASSES_PER_VOTE
        drawing = self.tasks * self._pairs * (cell.voters * vote_cost + TASK_COST)
        by_round = self._multiples * (solving + drawing)
        total = int(by_round.sum()) + (self.rounds - len(by_round)) * int(by_round[-1])
        return total * (COMMITTEE_FACTOR if cell.committee else 1)
