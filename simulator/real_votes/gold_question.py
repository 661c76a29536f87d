"""The question of how the gold was picked, asked wherever the answer would change the results.

No test can tell corrections of a shared error from a random sample that shows the voters to be wrong. So nothing here
guesses: it only sets what follows from a random sample against what follows without that gold.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from analysis import statistics
from analysis.fusion.scores import class_shares
from analysis.wording import counted, listed, number, percent
from simulator.real_votes.gold_model import Learner
from simulator.real_votes.reading import AmbiguousTable, quoted
from simulator.real_votes.review import CHOSEN, GIVEN, RANDOM, Review
from simulator.real_votes.table import VoteTable
from simulator.rules.tables.recommended import Recommendation
from simulator.votes import NONE

LITTLE = 0.03  # of the other labels, or in a score or a share
OTHER_ERROR = 1.5  # times more or less than a score's doubt
TOO_FEW_ERRORS = 10  # times fewer than the votes lead one to expect


class GoldQuestion(AmbiguousTable):
    def __init__(self, message: str) -> None:
        answers = {
            "gold that was drawn at random, without a look at the votes or the answers": RANDOM,
            "gold that was picked in any other way, such as corrections or examples of a class": CHOSEN,
        }
        super().__init__(message, {words: ["--gold-sample", word] for words, word in answers.items()})

    def __str__(self) -> str:
        return f'{super().__str__()}\nIn Python, give gold_sample="{RANDOM}" or gold_sample="{CHOSEN}".'


def learn_or_ask(review: Review, learn: Learner) -> Recommendation:
    """The recommended answer, once it has learnt from the gold that may teach."""
    table = review.table
    answer = learn(review.among(review.teaches))
    if table.gold_is_called_label:
        _check_not_our_own(table, review.why == GIVEN, learn(review.order[:0]))
    if review.is_assumed.any():
        _check_little_differs(review, learn, answer)
    return answer


def _check_little_differs(review: Review, learn: Learner, answer: Recommendation) -> None:
    table, assumed = review.table, review.is_assumed
    chosen = Review(table, CHOSEN)
    without = learn(chosen.among(chosen.teaches))
    differences = [_in_labels(table, answer, without)]
    if 1 - table.has_gold.mean() > LITTLE:  # else the tasks without gold are too few to move a score
        differences += [_in_error(table, assumed, answer, without), _in_shares(table, assumed, answer, without)]
    _ask_about(assumed, differences)


def check_scores_differ_little(
    review: Review, truths: np.ndarray, scores: np.ndarray, without: np.ndarray, doubt: np.ndarray
) -> None:
    """For numbers. `scores` have learnt from the gold that is assumed to be random, and those `without` have not."""
    assumed, others, differences = review.is_assumed, ~review.table.has_gold, []
    moved = abs(scores - without)[others].mean()
    if moved > LITTLE * abs(without - np.median(without)).mean():
        differences.append(f"move the other scores by {number(moved, 2)} on average")
    if others.mean() > LITTLE:
        error, expected = abs(truths - scores)[assumed].mean(), doubt[assumed].mean()
        if max(error, expected) > OTHER_ERROR * min(error, expected):
            differences.append(f"put the error at {number(error, 2)} where the votes suggest {number(expected, 2)}")
        traits = {"size": without, "distance from the middle": abs(without - np.median(without)), "doubt": doubt}
        if unusual := [name for name, trait in traits.items() if _is_unusual(trait, assumed, len(traits))]:
            differences.append(f"judge all scores by some that are unusual in their {listed(unusual)}")
    _ask_about(assumed, differences)


def _is_unusual(trait: np.ndarray, sample: np.ndarray, comparisons: int) -> bool:
    """By the mean rank of the sample's tasks."""
    ranks = pd.Series(trait).rank(pct=True).to_numpy()
    reach = ndtri(1 - statistics.TAIL / comparisons) * ranks.std() / np.sqrt(sample.sum())
    return bool(abs(ranks[sample].mean() - ranks.mean()) > max(reach, LITTLE))


def _ask_about(assumed: np.ndarray, differences: list[str]) -> None:
    if found := list(filter(None, differences)):
        raise GoldQuestion(
            f"say how the gold of {counted(int(assumed.sum()), 'task')} was picked, as it matters here. Taken for a "
            f"random sample, it would {listed(found)}."
        )


def _check_not_our_own(table: VoteTable, given: np.ndarray, consensus: Recommendation) -> None:
    """The labels of an earlier run, perhaps with a few corrected, and without the columns that give them away."""
    posteriors = consensus.by_camp[0] if consensus.by_camp else consensus.posteriors
    expected = (1 - consensus.candidates.value_of(consensus.labels, posteriors))[given].sum()
    found = (consensus.labels != table.gold)[given].sum()
    if expected >= TOO_FEW_ERRORS * max(found, 1):
        raise GoldQuestion(
            f"the gold differs from the recommended answer on {found:,} of its {given.sum():,} tasks, where the votes "
            f"suggest about {expected:,.0f}. If it comes from labels.csv, it is no truth: leave it out, and fill in "
            "review.csv. If every task was checked, say how they were picked."
        )


def _in_labels(table: VoteTable, answer: Recommendation, without: Recommendation) -> str:
    changed = (answer.labels != without.labels)[~table.has_gold]
    return f"change {changed.sum():,} of the other {counted(len(changed), 'label')}" if changed.mean() > LITTLE else ""


def _in_error(table: VoteTable, assumed: np.ndarray, answer: Recommendation, without: Recommendation) -> str:
    doubt, size = 1 - without.confidence, assumed.sum()
    error = statistics.binomial([(answer.labels != table.gold)[assumed].sum()], size)
    if _differs(error, doubt.mean()).any():
        return f"put the error at {percent(error.value[0])} where the votes suggest {percent(doubt.mean())}"
    own, reach = doubt[assumed].mean(), ndtri(1 - statistics.TAIL) * doubt.std() / np.sqrt(size)
    if abs(own - doubt.mean()) > max(reach, LITTLE):
        return (
            f"score the labels on tasks whose confidence is {percent(1 - own)} where the table's is "
            f"{percent(1 - doubt.mean())}"
        )
    return ""


def _in_shares(table: VoteTable, assumed: np.ndarray, answer: Recommendation, without: Recommendation) -> str:
    if table.open_answers or table.gold is None:
        return ""
    candidates, classes, gold = answer.candidates, len(table.classes), np.where(assumed, table.gold, NONE)
    shares = class_shares(candidates.task, candidates.label, answer.posteriors, gold, classes)
    expected = np.bincount(without.candidates.label, without.posteriors, classes) / len(table.tasks)
    differs = _differs(shares, expected)
    if not differs.any():
        return ""
    most = np.argmax(np.where(differs, shares.value - expected, -np.inf))
    return (
        f"put the share of {quoted(table.classes[most])} at {percent(shares.value[most])} where the votes suggest "
        f"{percent(expected[most])}"
    )


def _differs(estimate: statistics.Interval, expected: np.ndarray | float) -> np.ndarray:
    """Within its interval, the estimate says nothing that the votes contradict."""
    return (abs(estimate.value - expected) > LITTLE) & ((expected < estimate.low) | (expected > estimate.high))
