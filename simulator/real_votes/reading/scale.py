"""Whether votes that are numbers name classes or measure something.

Voters who name a class agree exactly or not at all. Voters who measure come close, and are equal hardly more often
than they are neighbours.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from analysis.columns import INTERVAL, NOMINAL
from simulator.real_votes.reading.evidence import FEW_VALUES, LONGEST_SCALE
from simulator.real_votes.reading.labels import FEWEST_AGREEING, MANY_LABELS, agreement
from simulator.real_votes.reading.numerals import LARGEST, Numerals, may_mean_no_vote
from simulator.real_votes.reading.sheet import Column
from simulator.real_votes.reading.wording import AmbiguousTable, listed

UNSURE = "unsure"
VOTES_COMPARED = 100_000
UNIT = r"^[$€£]|\s*(%|/10+|[a-zA-Z]{1,5})$"
PADDED, LETTERED = "^0[0-9]+$", "[0-9] ?[a-z]+$"
CLOSE, PLAINLY_CLOSE = 0.1, 0.6
CARRIED = 2.5  # up to so many times the exact agreement, closeness comes from errors to a like class
FIRM, FAIR = 0.25, 0.15  # exact agreement beyond chance
PEAKED = 2
OWN_ANSWERS = 50  # times the agreement by chance, from which answers belong to their task, however near the misses
STANDARD_ERRORS = 2.5


@dataclass(frozen=True)
class Pairs:
    """How two votes on one task compare with two votes at random.

    Attributes:
        exact: Agreement beyond chance. The ends are left out, as measurements pile up there too.
        is_peaked: Whether sharing a task makes votes equal far more than it makes them neighbours.
        close: The part of the squared distance in ranks that it saves unequal votes; 0 if order means nothing.
        error: Roughly the standard error of `close`; 0 without unequal pairs.
    """

    exact: float
    is_peaked: bool
    close: float
    error: float

    @classmethod
    def of(cls, values: np.ndarray, value: np.ndarray, task: np.ndarray) -> "Pairs":
        """`value` is each vote's position among the distinct `values`."""
        uses = np.bincount(value)
        rank = np.cumsum(uses) - uses / 2
        own, chance = (_pair_sums(values, value, group, rank) for group in (task, np.zeros_like(task)))
        surely = {key: own[key] - own[key] ** 0.5 for key in ("equal", "equal unround")}
        with np.errstate(all="ignore"):
            equal, expected = (sums["equal"] / sums["inner"] for sums in (own, chance))
            lift = {key: own[key] / chance[key] for key in own}
            # Where few numbers of the range occur, neighbours in rank are far apart, so steps of 1 are counted too.
            is_peaked = surely["equal"] / chance["equal"] > PEAKED * max(lift["neighbours"], lift["unequal"])
            is_peaked |= surely["equal unround"] > own["one apart"] + PEAKED
            is_peaked |= equal > max(FEWEST_AGREEING, OWN_ANSWERS * expected) and surely["equal"] > PEAKED
            close = 1 - lift["distance"] / lift["unequal"]
            exact, close, error = np.nan_to_num(
                [(equal - expected) / (1 - expected), close, own["free"] ** -0.5], posinf=0
            )
        return cls(exact, bool(is_peaked and exact > FEWEST_AGREEING / 2), close, error)


def _pair_sums(values: np.ndarray, value: np.ndarray, group: np.ndarray, rank: np.ndarray) -> dict[str, np.float64]:
    """Over the pairs of votes within each group."""
    keys, counts = np.unique(group.astype(np.int64) * (len(rank) + 1) + value, return_counts=True)
    group, value = np.divmod(keys, len(rank) + 1)
    inner = counts * ((value > 0) & (value < len(rank) - 1))
    size, inside, total, squares = (
        np.bincount(group, each) for each in (counts, inner, counts * rank[value], counts * rank[value] ** 2)
    )
    neighbours = counts[1:] * counts[:-1] * (np.diff(keys) == 1)
    sums = {
        "inner": inside @ (inside - 1) / 2,
        "equal": inner @ (inner - 1) / 2,
        "equal unround": (counts * (counts - 1)) @ np.isin(values[value] % 5, (1, 2, 3, 4)) / 2,
        "neighbours": neighbours.sum(),
        "one apart": neighbours @ (np.diff(values[value]) <= 1),
        "unequal": (size @ size - counts @ counts) / 2,
        "distance": size @ squares - total @ total,
        "free": len(keys) - np.count_nonzero(size),
    }
    return {key: np.float64(value) for key, value in sums.items()}


def numbers_in(column: Column) -> np.ndarray | None:
    """For each of its texts the number or NaN, if most cells or most texts are numbers: gaps may be spelt NA."""
    numbers, counts = Numerals.of(column.texts).likeliest, column.counts
    if np.isnan(numbers).any():  # scores with a unit are no classes either, and reading them as numbers names the row
        numbers = Numerals.of(pc.replace_substring_regex(column.texts, UNIT, "")).likeliest
    are_numbers = abs(numbers) <= LARGEST
    is_usual = 2 * counts @ are_numbers > counts.sum() or 2 * are_numbers.sum() > len(numbers)
    return np.where(are_numbers, numbers, np.nan) if is_usual else None


def _are_telling(votes: np.ndarray, task: np.ndarray, voter: np.ndarray) -> np.ndarray:
    """Not those of a voter who copies another or keeps to one number, if that leaves most tasks with a pair."""
    own = pd.DataFrame({"vote": votes, "print": pd.util.hash_array(votes + np.pi * task)}).groupby(voter)
    is_idle = (own["vote"].nunique() == 1) | own["print"].sum().duplicated()
    telling = ~(is_idle & (own.size() > FEW_VALUES)).loc[voter].to_numpy()
    return telling | (np.mean(np.bincount(task, telling)[task] > 1) < 1 / 2)


def likely_scale(votes: np.ndarray, task: np.ndarray, voter: np.ndarray | None = None) -> str:
    """NOMINAL, INTERVAL or UNSURE, from each vote's number, task and voter."""
    kept = ~np.isnan(votes) & (task % (1 + len(votes) // VOTES_COMPARED) == 0)
    kept[kept] = ~may_mean_no_vote(votes[kept])
    if voter is not None and 0 < abs(votes[kept]).max(initial=0) <= 100:  # on sums, two voters may be always right
        kept[kept] = _are_telling(votes[kept], task[kept], voter[kept])
    values, value = np.unique(votes := votes[kept], return_inverse=True)
    if len(values) <= FEW_VALUES:
        return NOMINAL
    is_whole, is_many = np.mean(values % 1 > 0) < 1 / 5, len(values) > MANY_LABELS
    if is_whole and np.ptp(values) <= LONGEST_SCALE:
        return NOMINAL
    is_whole |= np.mean(votes % 1 > 0) < 1 / 5  # wrong answers to sums are many, and often fractions
    is_numbering = is_whole and -1 <= values[0] <= 1 + values[-1] / 20 and 2 * len(values) > values[-1]
    are_marks, pairs = is_rating(votes), Pairs.of(values, value, task[kept])
    is_close = pairs.close > max(CLOSE, min(STANDARD_ERRORS * pairs.error, PLAINLY_CLOSE))
    # Errors to a near code look like those of measuring, so votes that are often equal may always be classes.
    may_be_classes = pairs.exact > (FAIR if is_many or len(votes) < 2 * len(values) else FAIR / 2)
    if are_marks and (is_close or pairs.close > pairs.exact + CLOSE):  # judges do repeat round marks
        are_quarters = not (is_whole or (values * 4 % 1).any())
        are_no_codes = values[-1] <= 1 or (values[0], values[-1]) == (0, 100) or are_quarters
        return INTERVAL if not may_be_classes or (are_no_codes and (is_close or pairs.exact < FAIR)) else UNSURE
    if pairs.exact > FIRM or pairs.is_peaked or (pairs.exact > FAIR and pairs.close < CARRIED * pairs.exact):
        return UNSURE if is_close and is_many and not is_whole and pairs.exact < 2 * FIRM else NOMINAL
    if is_close or (is_many and not is_whole):
        return UNSURE if may_be_classes else INTERVAL
    # The votes show nothing, as in a small table, so only the look of the numbers is left.
    may_be_slider = 90 <= values[-1] <= 100 and pairs.close > CLOSE
    are_codes = is_whole and ((is_numbering and not may_be_slider) or len(values) <= LONGEST_SCALE or not pairs.error)
    return NOMINAL if are_codes and not are_marks else UNSURE


def is_rating(votes: np.ndarray) -> bool:
    """Whether they are marks on a usual scale: probabilities, parts of a point up to 10, or fives up to 100."""
    top, values = abs(votes).max(), np.unique(votes)
    if top <= 10:
        return bool(top <= 1 or len(values) > MANY_LABELS or not (values * 4 % 1).any())
    return bool(top <= 100 and np.mean(votes[votes != 0] % 5 == 0) > 1 / 2)


def choose_scale(task: Column, voter: Column, label: Column, truths: list[Column], notes: list[str]) -> str:
    """The scale of votes for which none is given, with a note where they are numbers."""
    if (numbers := numbers_in(label)) is None:
        return NOMINAL
    values = np.unique(numbers[~np.isnan(numbers)])
    is_padded = label.matches(PADDED).sum() > 1  # one may be a slip
    look_coded = is_padded or label.matches(LETTERED).mean() > 1 / 2
    are_classes = len(values) <= FEW_VALUES or (look_coded and agreement(label, task.codes) > FAIR)
    scale = NOMINAL if are_classes else likely_scale(numbers[label.codes], task.sorted().codes, voter.codes)
    if scale != INTERVAL and any(_are_means(truth, values) for truth in truths if truth.texts):
        scale = INTERVAL
    if scale == UNSURE or (scale == INTERVAL and is_padded):
        raise AmbiguousTable(
            f"the votes are {len(values):,} different numbers ({listed(label.names, 3)}), which may be scores or the "
            "codes of classes.",
            {"numbers": ["--scale", INTERVAL], "classes": ["--scale", NOMINAL]},
        )
    if scale == INTERVAL:
        notes.append("Read the votes as numbers, as they can hardly be classes. If they are, give --scale nominal.")
    elif len(values) > 2 and not np.isnan(Numerals.of(label.texts).likeliest).any():
        notes.append(
            "Read the numbers as unordered classes. For grades give --scale ordinal, or else --scale interval."
        )
    return scale


def _are_means(truth: Column, values: np.ndarray) -> bool:
    """Whether gold often lies between the few numbers that got votes. One such truth may be a slip."""
    if (numbers := numbers_in(truth)) is None or len(values) > 5 * MANY_LABELS + 1:
        return False
    between = (numbers % 1 > 0) & (values[0] < numbers) & (numbers < values[-1]) & ~np.isin(numbers, values)
    return bool(truth.counts @ between > max(1, truth.counts.sum() / 10))
