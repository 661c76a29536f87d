"""Two camps of voters, such as honest ones and colluders, of which only gold can tell the right one.

Voters of any skill agree at least as often as chance. Those of two camps agree more often than that within their camp,
and less often with the other. Swap the camps, and the truth with them, and the votes are as likely as before.
"""

import numpy as np

from simulator.rules.tables.copies import FEWEST_SHARED_TASKS, TINY, answers, blocs, others
from simulator.rules.tables.fingerprints import fingerprints
from simulator.votes import NONE, Votes

ROUNDS = 10
CLEAR, LIKELY = 5, 2  # standard errors. It takes many, as the sides are searched for
SELDOM = 1 / 4  # of the tasks: among many classes, to agree on fewer is to contradict, even if chance is lower
LEAST_LEAN = 1 / 3  # of that which is usual on a side: spammers are on neither
FEWEST_VOTES = 0.02  # the share of a side, under which the search ends
OUTNUMBERED = 2  # to one


def find_camps(votes: Votes, labels: np.ndarray, counts_as: np.ndarray, is_original: np.ndarray) -> np.ndarray:
    """For each voter 0 or 1, or -1 for neither, which all are without two camps. Camp 0 counts as more voters.

    A minority is no camp if it is outnumbered in both voters and votes, and the `labels` fitted to all go against it.
    """
    nobody, (first, second) = np.full(votes.voters, NONE), _search(votes)
    if not _contradict(votes, first, second, is_original[votes.voter]):
        return nobody
    lean = _excess_agreement(votes, first) - _excess_agreement(votes, second)
    lean = np.bincount(votes.voter, lean, votes.voters) / np.maximum(votes.per_voter, 1)
    lead = counts_as @ np.sign(lean.round(9))
    if (lead < 0) != (abs(lead) < TINY and votes.swaps_equal_camps):
        lean = -lean
    camp, of_votes = nobody.copy(), _sides(lean[votes.voter])
    camp[votes.voter] = of_votes
    voters, cast = (np.bincount(camp + 1, size, 3)[1:] for size in (counts_as, votes.per_voter))
    followed = np.bincount(of_votes + 1, votes.label == labels[votes.task], 3)[1:]
    is_outnumbered = voters[0] >= OUTNUMBERED * voters[1] and cast[0] >= OUTNUMBERED * cast[1]
    return nobody if is_outnumbered and followed[0] * cast[1] >= followed[1] * cast[0] else camp


def _search(votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """The votes of either side. Each round, a voter joins the side that it agrees with more."""
    # One voter is added to the start, as two sides that mirror each other leave no bloc.
    first = (votes.derived(blocs) == 1) | (votes.voter == votes.derived(fingerprints).voters.argmax())
    second = ~first
    for _ in range(ROUNDS):
        lean = _excess_agreement(votes, first) - _excess_agreement(votes, second)
        # A vote's side comes from its voter's other votes. Else short records would prove the sides that they chose.
        side = _sides(others(votes.voter, lean) / np.maximum(votes.per_voter - 1, 1)[votes.voter])
        first, second = side == 0, side == 1
        if min(first.mean(), second.mean()) < FEWEST_VOTES:
            break
    return first, second


def _contradict(votes: Votes, first: np.ndarray, second: np.ndarray, is_original: np.ndarray) -> bool:
    """Whether two sides agree within, and not with each other."""
    with_first, with_second = _excess_agreement(votes, first), _excess_agreement(votes, second)
    within, between = (with_first * first, with_second * second), (with_first * second + with_second * first) / 2
    if _standard_errors(votes, -between) > CLEAR:
        return max(_standard_errors(votes, own) for own in within) > CLEAR  # one side's votes may seldom meet
    # Else both must be united on the same tasks. Specialists are not, as each group guesses where the other knows.
    if _standard_errors(votes, within[0] * np.bincount(votes.task, within[1])[votes.task]) < CLEAR:
        return False
    # Noisy voters agree less, so what is seldom shrinks with their unity. Repeats show none.
    unity = np.sqrt(_unity(votes, first & is_original) * _unity(votes, second & is_original))
    allowed = max(SELDOM - 1 / votes.classes, 0) * unity * others(votes.task, first) * second
    return _standard_errors(votes, allowed - between) > LIKELY


def _unity(votes: Votes, inside: np.ndarray) -> float:
    """How much more often than by chance two of those votes agree."""
    return max(_excess_agreement(votes, inside) @ inside, 0) / max(others(votes.task, inside) @ inside, 1)


def _excess_agreement(votes: Votes, inside: np.ndarray) -> np.ndarray:
    """For each vote, how many of those other votes on its task agree with it, less as many as would by chance."""
    chance = np.bincount(votes.label, inside) / max(inside.sum(), 1)
    return others(votes.derived(answers), inside) - others(votes.task, inside) * chance[votes.label]


def _sides(lean: np.ndarray) -> np.ndarray:
    """0 for a positive lean, 1 for a negative one and -1 for a slight one."""
    side = np.full(len(lean), NONE)
    for number, towards in enumerate((lean, -lean)):
        leaning = towards > TINY
        if leaning.any():
            side[towards > LEAST_LEAN * towards[leaning].mean() + TINY] = number
    return side


def _standard_errors(votes: Votes, amounts: np.ndarray) -> float:
    """By how many standard errors the votes' amounts sum to more than 0, over the tasks that have any."""
    by_task = np.bincount(votes.task, amounts)
    by_task = by_task[abs(by_task) > TINY]
    if len(by_task) < FEWEST_SHARED_TASKS:
        return 0
    return float(by_task.sum() / np.sqrt(len(by_task) * by_task.var() + 1))  # one more pair might have agreed
