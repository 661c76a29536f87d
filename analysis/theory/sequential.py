"""Voters asked one by one, given one true class: the error, and the mean number asked.

The next voter is drawn from those not yet asked, in proportion to its odds. One who does not vote was still asked.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from analysis.statistics import binomial, mean

from .answer import SMALLEST_SAFE, Answer, log_of
from .class_vote import ClassVote
from .exact import exact_answers
from .pairwise import FEWEST_DRAWS
from .weighted import MERGE_COST, STEP_COST, TOO_COSTLY, losses, merged

Stop = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from the two highest scores, whether to ask no further

LEFT_UNDECIDED = 1e-13  # the share of the tasks, beside the error, that is not followed to its end
MOST_DRAWS = 400_000
ENTRY_COST = 30  # steps in a draw: for a voter's place in the order, or for a class's score at one turn
ENTRIES_AT_ONCE = 2**21
FOLLOWED, SAMPLED = "exact: followed vote by vote", "estimated by sampling"


@dataclass(frozen=True, eq=False)
class Poll:
    """Up to `most` voters are asked. `weights` and `odds` have an entry for each row of `vote`."""

    vote: ClassVote
    weights: np.ndarray
    odds: np.ndarray
    most: int
    stop: Stop | None

    def answers(self) -> list[Answer]:
        """The error under each tie rule, and then the voters asked."""
        return self.followed() or self._sampled()

    def _ends(self, scores: np.ndarray, asked: int) -> np.ndarray:
        """Whether no further voter is asked at each of these scores."""
        if asked == self.most or self.stop is None:
            return np.full(len(scores), asked == self.most)
        second, first = np.partition(scores, -2, axis=1)[:, -2:].T
        return self.stop(first, second)

    def followed(self) -> list[Answer] | None:
        """A state is the scores, how many of each row have been asked, and the negative weight cast.

        None if there are too many.
        """
        vote, classes = self.vote, self.vote.classes
        rows, outcomes = np.nonzero(vote.table)
        width, work = classes + vote.groups + 1, vote.budget / 4
        if MERGE_COST * len(rows) ** 2 * width > work:
            return None
        cast = np.eye(classes + 1, classes)[outcomes] * self.weights[rows, None]
        moves = np.column_stack([cast, np.eye(vote.groups)[rows], np.minimum(cast.sum(axis=1), 0)])
        states, probabilities, errors, votes = np.zeros((1, width)), np.ones(1), np.zeros(3), 0.0
        for asked in range(1, self.most + 1):
            work -= STEP_COST + MERGE_COST * states.size * len(moves)
            if work < 0:
                return None
            votes += probabilities.sum()
            odds = (vote.counts - states[:, classes:-1]) * self.odds
            shares = (probabilities / odds.sum(axis=1))[:, None] * odds[:, rows] * vote.table[rows, outcomes]
            states, probabilities = merged((states[:, None] + moves).reshape(-1, width), shares.ravel(), vote.repeats)
            ends = self._ends(states[:, :classes], asked)
            # Less the negative weight, scores that cancel do not look like an empty vote.
            errors += losses(states[ends, :classes] - states[ends, -1:]) @ probabilities[ends]
            states, probabilities = states[~ends], probabilities[~ends]
            if probabilities.sum() <= LEFT_UNDECIDED * max(errors[0], SMALLEST_SAFE):
                break
        return [*exact_answers(log_of(errors), FOLLOWED), Answer.from_value(votes, FOLLOWED)]

    def _sampled(self) -> list[Answer]:
        vote = self.vote
        draws = min(MOST_DRAWS, int(vote.budget / (ENTRY_COST * (vote.voters + self.most * vote.classes))))
        if draws < FEWEST_DRAWS:
            return [TOO_COSTLY] * 4
        rng, at_once = vote.generator(self.weights), max(1, ENTRIES_AT_ONCE // max(vote.voters, vote.classes))
        sums = sum(self._play(min(at_once, draws - start), rng) for start in range(0, draws, at_once))
        *errors, asked, squares = np.asarray(sums)
        intervals = *(binomial(wrong, draws) for wrong in errors), mean(asked, squares, draws)
        return [Answer.estimated(interval, SAMPLED) for interval in intervals]

    def _play(self, draws: int, rng: np.random.Generator) -> np.ndarray:
        """The summed losses under each tie rule, voters asked, and their squares."""
        vote = self.vote
        rows = np.repeat(np.arange(vote.groups), vote.counts)
        # The order in which exponential clocks ring is that of successive draws by their rates.
        order = np.argsort(rng.standard_exponential((draws, vote.voters)) / self.odds[rows], axis=1)
        ladders = np.cumsum(vote.table, axis=1)[:, :-1]
        scores, going, asked = np.zeros((draws, vote.classes + 1)), np.arange(draws), np.zeros(draws)
        negative = np.zeros((draws, 1))
        for turn in range(self.most):
            row = rows[order[going, turn]]
            cast = (rng.random((len(going), 1)) >= ladders[row]).sum(axis=1)
            scores[going, cast] += self.weights[row]
            negative[going, 0] += np.minimum(self.weights[row], 0) * (cast < vote.classes)
            asked[going] += 1
            going = going[~self._ends(scores[going, :-1], turn + 1)]
            if not len(going):
                break
        return np.array([*losses(scores[:, :-1] - negative).sum(axis=1), asked.sum(), asked @ asked])
