"""Whether votes that are numbers name classes or measure something.

Voters who name a class agree exactly or not at all. Voters who measure come close, and are equal hardly more often
than they are neighbours.
"""

from dataclasses import dataclass

import numpy as np

from analysis.columns import INTERVAL, NOMINAL
from simulator.real_votes.reading.labels import FEWEST_AGREEING, MANY_LABELS
from simulator.real_votes.reading.numerals import Numerals
from simulator.real_votes.reading.sheet import Column
from simulator.real_votes.reading.wording import AmbiguousTable, listed

UNSURE = "unsure"
VOTES_COMPARED = 100_000
MOSTLY_NUMBERS = 0.75  # of the votes; the rest are then slips
FEW_VALUES = 5
LONGEST_SCALE = 11  # ratings from 0 to 10
CLOSE = 0.2
FIRM, FAIR = 0.25, 0.15  # exact agreement beyond chance
PEAKED = 2
STANDARD_ERRORS = 2.5


@dataclass(frozen=True)
class Pairs:
    """How two votes on one task compare with two votes at random.

    Attributes:
        exact: Agreement beyond chance. The ends are left out, as measurements pile up there too.
        peak: How much more sharing a task raises the chance to be equal than that to be neighbours.
        close: The part of the squared distance in ranks that it saves unequal votes; 0 if order means nothing.
        error: Roughly the standard error of `close`.
    """

    exact: float
    peak: float
    close: float
    error: float

    @classmethod
    def of(cls, value: np.ndarray, task: np.ndarray) -> "Pairs":
        """`value` is each vote's position among the distinct numbers."""
        uses = np.bincount(value)
        own, chance = (_pair_sums(value, group, np.cumsum(uses) - uses / 2) for group in (task, np.zeros_like(task)))
        with np.errstate(all="ignore"):
            equal, expected = (sums["equal"] / sums["inner"] for sums in (own, chance))
            lift = {key: own[key] / chance[key] for key in own}
            peak = max(own["equal"] - own["equal"] ** 0.5, 0) / chance["equal"] / lift["neighbours"]
            close = 1 - lift["distance"] / lift["unequal"]
            figures = (equal - expected) / (1 - expected), peak, close, own["free"] ** -0.5
        return cls(*np.nan_to_num(figures, posinf=VOTES_COMPARED))


def _pair_sums(value: np.ndarray, group: np.ndarray, rank: np.ndarray) -> dict[str, np.float64]:
    """Over the pairs of votes within each group."""
    keys, counts = np.unique(group.astype(np.int64) * (len(rank) + 1) + value, return_counts=True)
    group, value = np.divmod(keys, len(rank) + 1)
    inner = counts * ((value > 0) & (value < len(rank) - 1))
    size, inside, total, squares = (
        np.bincount(group, each) for each in (counts, inner, counts * rank[value], counts * rank[value] ** 2)
    )
    sums = {
        "inner": inside @ (inside - 1) / 2,
        "equal": inner @ (inner - 1) / 2,
        "neighbours": (counts[1:] * counts[:-1]) @ (np.diff(keys) == 1),
        "unequal": (size @ size - counts @ counts) / 2,
        "distance": size @ squares - total @ total,
        "free": len(keys) - np.count_nonzero(size),
    }
    return {key: np.float64(value) for key, value in sums.items()}


def numbers_in(column: Column) -> np.ndarray | None:
    """For each of its texts the number or NaN, if its cells are mostly numbers."""
    numbers, counts = Numerals.of(column.texts).likeliest, column.counts
    numbers[np.isinf(numbers)] = np.nan
    return numbers if counts @ ~np.isnan(numbers) > MOSTLY_NUMBERS * counts.sum() else None


def likely_scale(votes: np.ndarray, task: np.ndarray) -> str:
    """NOMINAL, INTERVAL or UNSURE, from each vote's number and task."""
    kept = ~np.isnan(votes) & (task % (1 + len(votes) // VOTES_COMPARED) == 0)
    values, value = np.unique(votes := votes[kept], return_inverse=True)
    if len(values) <= FEW_VALUES:
        return NOMINAL
    is_fractional = np.mean(values % 1 > 0) > 1 / 3
    is_numbering = not is_fractional and -1 <= values[0] <= 1 + values[-1] / 20 and 2 * len(values) > values[-1]
    if not is_fractional and values[-1] - values[0] <= LONGEST_SCALE:
        return NOMINAL
    pairs = Pairs.of(value, task[kept])
    is_close = pairs.close > max(CLOSE, min(STANDARD_ERRORS * pairs.error, 1 - 2 * CLOSE))
    is_exact = pairs.exact > FIRM or (pairs.peak > PEAKED and pairs.exact > FEWEST_AGREEING / 2)
    if not is_exact:
        if is_close:
            return UNSURE if is_numbering and pairs.exact > FAIR else INTERVAL
        if is_fractional:
            return INTERVAL if len(values) > MANY_LABELS or _is_rating(votes, values) else UNSURE
        return UNSURE if _is_rating(votes, values) or not (is_numbering or pairs.exact > 0.02) else NOMINAL
    if is_close and _is_rating(votes, values):
        return INTERVAL
    return NOMINAL


def _is_rating(votes: np.ndarray, values: np.ndarray) -> bool:
    """Whether they are round marks on a usual scale: fives up to 100, parts of a point up to 10, or probabilities."""
    top = abs(values).max()
    if top <= 1 or (top <= 10 and np.mean(np.isclose(votes * 12, np.round(votes * 12), atol=0.05)) > MOSTLY_NUMBERS):
        return True
    return bool(top <= 100 and np.mean(votes[votes != 0] % 5 == 0) > 1 / 2)


def choose_scale(label: Column, task: Column, truths: list[Column], notes: list[str]) -> str:
    """The scale of votes for which none is given, with a note where they are numbers."""
    if (numbers := numbers_in(label)) is None:
        return NOMINAL
    values = np.unique(numbers[~np.isnan(numbers)])
    is_few = len(values) <= FEW_VALUES
    scale = NOMINAL if is_few else likely_scale(numbers[label.codes], task.sorted().codes)
    if scale != INTERVAL and any(_are_means(truth, values) for truth in truths):
        scale = INTERVAL
    if scale == UNSURE:
        raise AmbiguousTable(
            f"the votes are {len(values):,} different numbers ({listed(label.names, 3)}), which may be scores or the "
            "codes of classes.",
            {"numbers": ["--scale", INTERVAL], "classes": ["--scale", NOMINAL]},
        )
    if scale == INTERVAL:
        notes.append("Read the votes as numbers, as they can hardly be classes. If they are, give --scale nominal.")
    elif len(values) > 2 and not np.isnan(numbers).any():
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
