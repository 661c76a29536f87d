"""Which columns hold scores. Unlike classes, scores seldom repeat: judges share a range, and rise and fall together."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from analysis.columns import NOMINAL
from simulator.real_votes.reading.columns import Columns, Places
from simulator.real_votes.reading.evidence import CELLS_COMPARED, FEW_VALUES, MOSTLY
from simulator.real_votes.reading.layout import words
from simulator.real_votes.reading.scale import is_rating, likely_scale, numbers_in
from simulator.real_votes.reading.sheet import melted

NO_SCORES = "id time timestamp seconds secs ms duration latency length len tokens words word chars cost confidence conf"
SUMMARIES = {"avg", "min", "max", "best", "worst", "lowest", "highest", "total"}
MOST_ADDED = 5  # columns before and after the judges, among which their summaries are looked for
ROWS_COMPARED = 300
SLACKS = {"mean": 0.2, "median": 0.05, "sum": 0.01, "min": 0, "max": 0}  # for rounding, over the nearest judge's miss
RELATED, CLOSELY_RELATED = 0.3, 0.8  # correlations of ranks
SKEWED = 0.9  # the median over the mean
STANDARD_ERRORS = 1.5


@dataclass(frozen=True)
class Scores:
    """Of a wide sheet's columns of numbers, the `panel` of judges, those `doubtful`, and those `derived`."""

    panel: Places = ()
    doubtful: Places = ()
    are_related: bool = False
    may_be_counts: bool = False
    derived: Places = ()


def score_cells(table: Columns, place: int, is_named: bool = False) -> np.ndarray | None:
    """The number in each row, unless the column holds text, counts the rows, or is named as something else."""
    column = table.columns[place]
    if (numbers := numbers_in(column)) is None:
        return None
    cells = np.append(numbers, np.nan)[column.codes]
    counts_rows = (
        2 < len(cells) == len(numbers) and (np.diff(np.sort(cells) if cells[FEW_VALUES:].size else cells) == 1).all()
    )
    is_other = counts_rows or table.is_counter(place) or words(table.header[place]) & set(NO_SCORES.split())
    return None if is_other and not is_named else cells


def find_scores(table: Columns, places: Places, classes: Places) -> Scores:
    """`classes` are the columns that share their labels exactly. Numbers beside a panel of classes are no votes."""
    layout, given = table.layout, {*table.given["voter"], *table.given["task"]}
    is_asked = layout.scale not in (None, NOMINAL)
    if classes and not is_asked:
        labels = melted([table.columns[place] for place in classes], CELLS_COMPARED)[0]
        if len(labels.texts) <= 2 or numbers_in(labels) is None:
            return Scores()
    columns = ((place, score_cells(table, place, place in given)) for place in places)
    parts = {place: pd.Series(cells).dropna().head(CELLS_COMPARED) for place, cells in columns if cells is not None}
    if len(parts) < 2:
        return Scores()
    votes = pd.concat(parts, names=["place", "row"]).reset_index(name="score")
    if derived := _derived(table, votes):
        votes = votes[~votes["place"].isin(derived)]
        classes = next(iter(table.panels(place for place in places if place not in derived)), ())
    if votes["score"].nunique() <= FEW_VALUES and classes:
        return Scores(derived=derived)
    signs = _signs(votes)
    usual = signs["correlation"].median()
    lags = usual - signs["correlation"]
    is_odd = (usual > RELATED) & (lags > usual / 2) & (lags * signs["cells"] ** 0.5 > STANDARD_ERRORS)
    is_named = [place in classes or place in given or table.are_voters(place) for place in signs.index]
    is_judge = (signs["alike"] & ~is_odd) | np.array(is_named)
    is_told = layout.wide or layout.voter_rows
    panel = tuple(signs.index[is_judge] if is_judge.sum() > 1 else signs.index)
    own = votes[votes["place"].isin(panel)]
    are_classes = likely_scale(*(own[name].to_numpy() for name in ("score", "row", "place"))) == NOMINAL
    if not set(panel).isdisjoint(classes):  # with those whose few cells are mostly marks, such as NA
        panel = tuple(sorted({*panel, *classes}))
    if are_classes and not is_asked and (classes or not is_told):
        return Scores(derived=derived)
    panel = tuple(sorted({*panel, *derived}))
    if is_judge.sum() < 2 and not is_told:
        return Scores(panel, panel, derived=derived)
    doubtful = signs.index[~is_judge & (signs["inside"] | (signs["correlation"] > RELATED) | is_told)]
    # Counts by class rise together too, where their totals differ widely. They trail off from near 0.
    scores = own["score"].to_numpy()
    trail_off = 0 <= 8 * scores.min() <= scores.mean() > np.median(scores) / SKEWED
    are_marks = (scores % 1).any() or is_rating(scores) or np.sort(scores)[-2] == scores.max() == 100
    may_be_counts = trail_off and usual < CLOSELY_RELATED and not are_marks
    return Scores(panel, tuple(doubtful), usual > RELATED and not may_be_counts, may_be_counts and not classes, derived)


def _derived(table: Columns, votes: pd.DataFrame) -> Places:
    """The most columns that are each the mean, median, sum, least or greatest of one run of the others."""
    sheet = votes[votes["row"] < ROWS_COMPARED].pivot_table("score", "row", "place")
    cells, places, found = np.ma.masked_invalid(sheet), list(sheet), []
    for left, right in product(range(MOST_ADDED + 1), repeat=2):
        if 0 < left + right <= min(MOST_ADDED, len(places) - 2):
            run, rest = cells[:, left : -right or None], (*range(left), *range(-right, 0))
            found.append(tuple(places[n] for n in rest if _sums_up(table.header[places[n]], cells[:, n], run)))
    return max(found, key=len, default=())


def _sums_up(name: str, column: np.ma.MaskedArray, run: np.ma.MaskedArray) -> bool:
    """A good voter too may follow the others wherever most agree, so only the remaining rows prove anything."""
    gaps = abs(run - column[:, None])
    proofs = np.count_nonzero(((gaps > 0).mean(axis=1) > 1 / 2).filled(False))
    if proofs < (1 if words(name) & SUMMARIES else min(FEW_VALUES, len(run))) or not column.std():
        return False
    misses = {how: abs(getattr(np.ma, how)(run, axis=1) - column).mean() for how in SLACKS}
    return any(misses[how] <= slack * gaps.mean(axis=0).min() for how, slack in SLACKS.items())


def _signs(votes: pd.DataFrame) -> pd.DataFrame:
    """How each column goes with the others, whether it lies `inside` their range, and if the ranges are `alike`."""
    by_column, scores = votes.groupby("place")["score"], np.sort(votes["score"])
    rank = (by_column.rank() - 0.5) / by_column.transform("size") - 0.5
    others = rank.groupby(votes["row"]).transform("sum") - rank
    sums = pd.DataFrame({"both": rank * others, "own": rank**2, "others": others**2}).groupby(votes["place"]).sum()
    low, high, cells = by_column.min(), by_column.max(), by_column.size()
    # The range of the other columns, which differs from that of all only for the most extreme one.
    floor = np.where(votes["place"] == low.idxmin(), low.nsmallest(2).max(), low.min())
    top = np.where(votes["place"] == high.idxmax(), high.nlargest(2).min(), high.max())
    inside = votes["score"].between(floor, top).groupby(votes["place"]).mean() >= 1 - MOSTLY
    near = np.searchsorted(scores, 2 * high - low, "right") - np.searchsorted(scores, 2 * low - high) - cells
    alike = inside & ((near >= (1 - MOSTLY) * (len(scores) - cells)) | (cells <= FEW_VALUES))
    correlation = sums["both"] / (sums["own"] * sums["others"]) ** 0.5
    return pd.DataFrame({"correlation": correlation, "cells": cells, "inside": inside, "alike": alike})
