"""What a column's values say of its role: votes repeat, use each other's labels, and agree on a task."""

from itertools import combinations, product

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from simulator.real_votes.reading.labels import FEWEST_AGREEING, MANY_LABELS, OFTEN_MISSING, agreement, essence
from simulator.real_votes.reading.sheet import Column, lists_in, melted

MOSTLY = 2 / 3
NEARLY_ALL = 0.9
CELLS_COMPARED = 3000
COMPARISONS = 10**8  # of two cells, at most
CLEAR_LIFT = 0.1  # in the share of pairs of votes that agree
ROUNDING = 0.015  # by which printed shares may miss their total
FEW_VALUES = 5
LONGEST_SCALE = 11  # ratings from 0 to 10
WEAK_CORRELATION = 0.15
TRIMS = sorted(product(range(3), repeat=2), key=sum)  # how many columns at each end may be no classes
ADD_UP_TO_A_CONSTANT, ADD_UP_TO_A_COLUMN = 2, 3  # signs that columns are counts; 1 is that they are opposed
AMOUNT = r"^[0-9]{1,12}(\.[0-9]+)?([eE][+-][0-9]{1,2})?$"


def is_prose(column: Column) -> bool:
    """Whether most of its cells differ, as with prose or ids."""
    return len(column.texts) > max(2, column.filled.sum() / 2)


def is_aside(column: Column, voters: list[Column]) -> bool:
    """Ids or prose, unlike a voter whose few votes happen to differ."""
    if not is_prose(column):
        return False
    labels = {name for voter in voters for name in voter.names}
    cells = column.cells(np.flatnonzero(column.filled)[:CELLS_COMPARED])
    wordy = max(map(len, cells)) > 2 * max(map(len, labels), default=0)
    return sum(cell in labels for cell in cells) < (1 - MOSTLY) * len(cells) and (
        wordy or column.filled.mean() > MOSTLY
    )


def is_free(column: Column, tasks: np.ndarray) -> bool:
    """Whether it is free text. Open answers differ as prose does, but they agree on a task."""
    return is_prose(column) and not agreement(column, tasks) >= FEWEST_AGREEING


def are_samples(column: Column) -> bool:
    """Lists of samples repeat a label, which sets of labels never do."""
    lists = [own for own in lists_in(column) or () if all(isinstance(entry, str | bool | float) for entry in own)]
    return any(len(set(own)) < len(own) for own in lists)


def varies(column: Column, tasks: np.ndarray) -> bool:
    return agreement(column, tasks) < 1


def may_be_votes(column: Column, tasks: np.ndarray, voters: np.ndarray) -> bool:
    """Unlike a truth, prose, and what describes a voter, such as a score of trust, however its numbers are spelt."""
    if not varies(column, tasks) or is_free(column, tasks):
        return False
    meanings = {essence(name): name for name in column.names}
    return agreement(column.renamed(lambda name: meanings[essence(name)]), voters) != 1


def is_often(truth: Column, label: Column) -> bool:
    """Whether the votes equal that column often, and more often than by chance."""
    both = truth.filled & label.filled
    truths, labels = np.split(Column.stacked([truth.at(both), label.at(both)]).codes, 2)
    by_chance = (truths == np.random.default_rng(0).permutation(labels)).sum() + CLEAR_LIFT * len(labels)
    return bool((truths == labels).sum() > max((1 - MOSTLY) * len(labels), by_chance))


def lift(label: Column, tasks: np.ndarray, voters: np.ndarray) -> float:
    """How much more two votes agree if they share their task than if they share their voter."""
    return float(np.nan_to_num(agreement(label, tasks) - agreement(label, voters)))


def panels(columns: dict[int, Column]) -> list[tuple[int, ...]]:
    """The groups of two or more columns that use each other's labels, as voters do. The largest comes first."""
    if len(columns) < 2:
        return []
    cells, row, owner = melted(list(columns.values()), CELLS_COMPARED)
    meanings: dict[object, int] = {}
    label = np.array([meanings.setdefault(essence(name), len(meanings)) for name in cells.names])[cells.codes]
    # A very wide table is compared with some of its columns only.
    step = 1 + len(columns) * (len(row) + 10 * len(columns)) // COMPARISONS

    def shared(keys: np.ndarray) -> np.ndarray:
        """For each two columns, how many cells of the first have a key that the second has too."""
        uses = sparse.csr_array((np.ones(len(keys), np.float32), (owner, np.unique(keys, return_inverse=True)[1])))
        return (uses @ (uses[::step] > 0).T).toarray()

    varied = np.array([is_prose(column) or len(column.texts) > MANY_LABELS for column in columns.values()])
    borrows = shared(label) >= (np.bincount(owner) * np.where(varied, MOSTLY, 1 - MOSTLY))[:, None]
    # Sharing the values of a varied column, such as ids or lengths, proves nothing: they must meet in a row.
    agrees = shared(row * len(label) + label) > shared(row) * np.where(varied, 2 * FEWEST_AGREEING, 0.5)[:, None]
    first, second = np.nonzero(np.where(varied[::step], agrees, borrows))
    links = sparse.coo_array((np.ones(len(first)), (first, second * step)), shape=(len(columns),) * 2)
    count, group = sparse.csgraph.connected_components(links, directed=False)
    groups = [tuple(np.array(list(columns))[group == number].tolist()) for number in range(count)]
    return sorted((places for places in groups if len(places) > 1), key=len, reverse=True)


def never_outvoted(columns: dict[int, Column]) -> dict[int, float]:
    """Those that always side with most of three or more others, each with the chance that a usual voter would."""
    cells, row, owner = melted([column.at(slice(CELLS_COMPARED)) for column in columns.values()])
    _, label, sizes = np.unique(row * len(cells.texts) + cells.codes, return_inverse=True, return_counts=True)
    allies, most = sizes[label], np.zeros(CELLS_COMPARED, int)
    np.maximum.at(most, row, allies)
    counts = (np.bincount(row)[row] > 3) & (most[row] > 1)
    leads = allies == most[row]
    wins = leads & (np.bincount(row, leads)[row] == allies)  # and no other label is level
    tries, losses = (np.bincount(owner, each, len(columns)) for each in (counts, counts & ~wins))
    chances = (1 - losses.sum() / max(tries.sum(), 1)) ** tries
    return {place: chances[number] for number, place in enumerate(columns) if not losses[number]}


def counts_among(columns: dict[int, Column]) -> tuple[int, ...]:
    """The run of columns that is likeliest to hold the classes' counts or shares, if any is likely."""
    amounts = [place for place, column in columns.items() if _holds_amounts(column)]
    cells = {place: numbers(columns[place], slice(CELLS_COMPARED)) for place in amounts}
    places = [place for place in amounts if columns[place].names == ["0"] or np.ptp(columns[place].codes)]
    whole = [place for place in places if not (cells[place] % 1 > 0).any()]
    places = whole if len(whole) > 1 else places
    signs = {}
    for left, right in TRIMS:
        if len(run := tuple(places[left:][: -right or None])) > 1:
            signs[run] = _sign_of_counts(np.array([cells[p] for p in run]), [cells[p] for p in cells.keys() - run])
    if len(places) <= MANY_LABELS:  # among the counts of other questions, only a total shows where one's end
        for start, end in combinations(range(len(places) + 1), 2):
            run = tuple(places[start:end])
            sums = np.sum([cells[place] for place in run], axis=0)
            if run[1:] and any(np.array_equal(sums, cells[total]) for total in cells.keys() - run):
                signs[run] = ADD_UP_TO_A_COLUMN
    for run in sorted(filter(signs.get, signs), key=signs.__getitem__, reverse=True):
        label, row, _ = melted([columns[place] for place in run], CELLS_COMPARED)
        if lift(label, row, np.zeros_like(row)) < CLEAR_LIFT:  # else they agree, as voters do
            return run
    return ()


def _holds_amounts(column: Column) -> bool:
    """Whether nearly all its cells are numbers. A stray word must not hide a class, and is refused when it is read."""
    if not (amounts := column.matches(AMOUNT)).any():
        return False
    words = column.where([name.casefold() not in OFTEN_MISSING for name in column.names]) & ~amounts
    return words.sum() <= (1 - NEARLY_ALL) * amounts.sum()


def _sign_of_counts(cells: np.ndarray, others: list[np.ndarray]) -> int:
    """How strong a sign there is that these columns (rows of `cells`) are counts; 0 for none."""
    if np.isnan(cells).mean() > 1 - NEARLY_ALL and (cells == 0).any():  # gaps stand for 0 only if nothing else does
        return 0
    cells = np.nan_to_num(cells)
    sums = cells.sum(axis=0)
    if len(sums) < FEW_VALUES or np.mean(np.ptp(cells, axis=0) > 0) < MOSTLY:  # unanimous voters have equal sums too
        return 0
    is_share = np.median(sums) < 100 * (1 + ROUNDING)  # shares and percentages are rounded, and counts are not
    for sign, total in (*((ADD_UP_TO_A_COLUMN, other) for other in others), (ADD_UP_TO_A_CONSTANT, np.median(sums))):
        if np.isclose(sums, total, rtol=ROUNDING * is_share).mean() > NEARLY_ALL:
            return sign
    return int((cells % 1 == 0).all() and _are_opposed(cells))


def _are_opposed(cells: np.ndarray) -> bool:
    """Voters' numbers rise together. Counts do the opposite, unless their totals differ widely."""
    logs, (columns, rows) = np.log1p(cells), cells.shape
    spread = logs.sum(axis=0).var() / (logs.var(axis=1).sum() or np.nan)  # 1 for unrelated columns
    if len(np.unique(cells)) > FEW_VALUES and (cells.min(axis=1) == 0).all() and np.median(cells) < cells.mean():
        return len(np.unique(cells)) > LONGEST_SCALE or spread < 1 + WEAK_CORRELATION * (columns - 1)
    return spread < 1 - 3 / rows**0.5


def numbers(column: Column, rows: slice = slice(None)) -> np.ndarray:
    """NaN for an empty cell, and for one that is no amount."""
    texts = pc.if_else(pc.match_substring_regex(column.texts, AMOUNT), column.texts, "nan")
    return np.append(texts.cast("float64"), np.nan)[column.codes[rows]]
