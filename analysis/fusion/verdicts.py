"""Which voters are bad. Verdicts go by 95% intervals, so a short record earns none."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from analysis import statistics
from analysis.fusion.scores import with_interval

CONTRARY, GUESSING, WEAK, FINE, UNCLEAR = "contrary", "guessing", "weak", "fine", "unclear"
BAD = (CONTRARY, GUESSING, WEAK)
LEAST_SKILL = 0.25  # of the way from chance to perfect
WEAK_BY = 0.1  # in accuracy, under that of all votes
FEWEST_VOTES = 5
SURE_OF_A_CAMP = 0.99  # the probability from which one of two camps is taken to be right


class Record(NamedTuple):
    """By voter.

    Attributes:
        chance: What it would score by giving its labels to random tasks.
        looks_bad: Whether its score would earn a bad verdict, were the record long enough.
    """

    votes: np.ndarray
    score: statistics.Interval
    chance: np.ndarray
    looks_bad: np.ndarray
    verdict: np.ndarray


def record(voter: np.ndarray, label: np.ndarray, reference: np.ndarray, voters: int) -> Record:
    """From some votes, and the reference label of each."""
    votes, hits = np.bincount(voter, minlength=voters), np.bincount(voter, label == reference, voters)
    score, size = statistics.binomial(hits, votes), np.where(votes > 0, votes, np.nan)
    # Chance is over all tasks, not the voter's own: choosing where to vote is a skill.
    class_share = np.bincount(reference, minlength=label.max(initial=0) + 1) / max(len(reference), 1)
    chance = np.bincount(voter, class_share[label], voters) / size
    best, is_varied = _best_possible(voter, label, reference, votes)
    # Where one class is nearly all, a good voter is little over chance, but close to the best that its labels allow.
    may_guess = is_varied & (score.value < _towards(chance, best / size))
    guessing_bar = np.where(may_guess, np.minimum(_towards(chance, 1), 2 * chance), 0)
    weak_bar = hits.sum() / max(votes.sum(), 1) - WEAK_BY
    looks_bad = score.value < np.maximum(guessing_bar, weak_bar)
    tests = {
        UNCLEAR: votes < FEWEST_VOTES,
        CONTRARY: is_varied & (score.high < _towards(chance, 0)),
        GUESSING: score.high < guessing_bar,
        WEAK: score.high < weak_bar,
        FINE: (score.low > chance) & ~looks_bad,
    }
    return Record(votes, score, chance, looks_bad, np.select(list(tests.values()), list(tests), UNCLEAR))


def voter_columns(agreement: Record, accuracy: Record | None) -> dict[str, np.ndarray]:
    """Those of voters.csv that come from a voter's agreement with the labels, and from its accuracy on gold."""
    verdict, by_gold = agreement.verdict, np.zeros(len(agreement.votes), bool)
    columns = {**with_interval("agreement", agreement.score), "agreement_by_chance": agreement.chance}
    if accuracy is not None:
        verdict, by_gold = _reconciled(agreement, accuracy)
        columns |= {"gold_votes": accuracy.votes, **with_interval("accuracy", accuracy.score)}
        columns["accuracy_by_chance"] = accuracy.chance
    judged_by = np.select([verdict == UNCLEAR, by_gold], ["", "gold"], "agreement")
    return {"verdict": verdict, "judged_by": judged_by, **columns}


def worst_first(voters: pd.DataFrame) -> pd.DataFrame:
    """From voters.csv: the clearly bad, then the rest by their votes.

    With `score`, `low`, `high` and `chance` from the measure that gave the verdict, or else from gold.
    """
    by_gold = (voters["judged_by"] != "agreement") & (voters.get("gold_votes", 0) > 0)
    ends = {"score": "", "low": "_low", "high": "_high", "chance": "_by_chance"}
    scores = {name: voters[f"agreement{end}"].mask(by_gold, voters.get(f"accuracy{end}")) for name, end in ends.items()}
    ranked = voters.assign(**scores, by_gold=by_gold, sound=~voters["verdict"].isin(BAD))
    order = ranked["high"].mask(ranked["sound"], -ranked["votes"])
    return ranked.assign(order=order).sort_values(["sound", "order"], kind="stable")


def _reconciled(agreement: Record, accuracy: Record) -> tuple[np.ndarray, np.ndarray]:
    """The verdict, and whether it is gold's. Where a little gold and much agreement point two ways, there is none."""
    is_ample = 2 * accuracy.votes >= agreement.votes  # half of the voter's record has gold
    disagrees = np.isin(agreement.verdict, BAD)
    clears = (accuracy.verdict == FINE) & (~disagrees | (accuracy.score.low > agreement.score.high))
    by_gold = is_ample | np.isin(accuracy.verdict, BAD) | clears
    contradicts = (accuracy.votes >= FEWEST_VOTES) & (accuracy.looks_bad != disagrees)
    return np.select([by_gold, contradicts], [accuracy.verdict, UNCLEAR], agreement.verdict), by_gold


def _towards(chance: np.ndarray, end: np.ndarray | float) -> np.ndarray:
    """The score that lies `LEAST_SKILL` of the way from chance to that end."""
    return chance + LEAST_SKILL * (end - chance)


def _best_possible(
    voter: np.ndarray, label: np.ndarray, reference: np.ndarray, votes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The most hits that each voter's labels allow, and whether its tasks span enough classes to tell skill from luck.

    A voter with one label could have kept it for the tasks of that class, and so have been always right.
    """
    shape = len(votes), max(label.max(initial=0), reference.max(initial=0)) + 1
    given, due = (csr_array((np.ones(len(voter)), (voter, classes)), shape) for classes in (label, reference))
    best = np.where(given.count_nonzero(axis=1) == 1, votes, given.minimum(due).sum(axis=1))
    return best, votes - due.max(axis=1).toarray() >= FEWEST_VOTES
