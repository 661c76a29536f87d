"""The true classes of some tasks, matched to the votes."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analysis.columns import INTERVAL, NOMINAL
from analysis.text import unguard
from analysis.wording import counted
from simulator.errors import InputError
from simulator.real_votes.reading.labels import OFTEN_MISSING, folded, label_key, single_labels, whole
from simulator.real_votes.reading.layout import Layout, best_named, namesakes, plain
from simulator.real_votes.reading.numerals import written
from simulator.real_votes.reading.opening import from_frame, open_files
from simulator.real_votes.reading.ruler import Cells, Ruler
from simulator.real_votes.reading.sheet import INDEX, TEXT, Column, Sheet
from simulator.real_votes.reading.sources import GoldSource, files_of, name_of
from simulator.real_votes.reading.wording import AmbiguousTable, listed, quoted, within
from simulator.real_votes.review import CHOSEN, GIVEN, RANDOM, UNCERTAIN, rows_from_the_top
from simulator.real_votes.table import VoteTable
from simulator.votes import NONE

FRAME = name_of(None, "gold")
MISSED = " For a class that every voter missed, give --exact-labels."
MOST_UNVOTED = 0.1  # of the gold, before its labels are taken for another coding than the votes'
OFTEN_UNKNOWN = OFTEN_MISSING | {"-1", "-9", "-99", "-100", "-999", "99", "999", "unknown", "unlabeled", "unlabelled"}
OUR_RULES = {"plurality", "truthdiscovery", "iwmv", "logodds", "catd", "dawidskene", "ebcc", "recommended"}
OUR_CELLS = {"source": "^votes$", "confidence": r"^0[.,]\d{6}"}  # nobody types so many digits
FEWEST_CONFIRMED = 0.1
FEWEST_TO_JUDGE = 20
LEAST_LIFT = 1.5  # how much more often a real class is voted where it is the gold than where another is


@dataclass(frozen=True)
class Gold:
    """A task and its truth in each row. Only a review file says `why`. `name` is that of the truth's column."""

    task: Column
    truth: Column
    why: Column | None = None
    name: str = ""

    def on(self, ruler: Ruler | None, sheet: Sheet, place: int) -> "Gold":
        """As the votes' scale reads it. That column of the sheet holds the truths."""
        if not ruler:
            sheet.read(place)  # a class needs all its digits
            return self
        return replace(self, truth=ruler.truths(Cells(single_labels(self.truth, ruler.layout), sheet, [place])))


def is_review(header: list[str]) -> bool:
    names = set(map(plain, header))
    return {"task", "why"} <= names and not names.isdisjoint({"truth", "confidence"})


def _by_plain_name(sheet: Sheet) -> dict[str, Column]:
    return dict(zip(map(plain, sheet.header), sheet.columns, strict=True))


def _is_fused(origin: str, sheet: Sheet) -> bool:
    """Whether it is what is left of our own labels.csv."""
    columns = _by_plain_name(sheet)
    signs = [name for name in columns if name == "task" or name in OUR_RULES]
    signs += [name for name in OUR_CELLS if name in columns and columns[name].matches(OUR_CELLS[name]).any()]
    return len(signs) > 1 or (Path(origin).stem == "labels" and Path(origin).with_name(".votefusion").is_dir())


def _is_our_answer(sheet: Sheet, place: int) -> bool:
    """Of labels.csv's columns: by its name, or as `label` under another."""
    is_renamed = "label" not in sheet.header and sheet.columns[place].cells() == sheet["recommended"].cells()
    return is_renamed or plain(sheet.header[place]) in {"label", *OUR_RULES}


def gold_places(sheet: Sheet, layout: Layout, is_fused: bool) -> tuple[list[int], int]:
    """The columns of the ids and of the truth. Names that were given for the votes count here too."""
    header = sheet.header
    if is_review(header):  # whose `label` is only our own suggestion
        if not namesakes(header, "truth"):
            raise InputError("it is a review file, but has no column 'truth'. Put your labels in one of that name.")
        return namesakes(header, "task")[:1], namesakes(header, "truth")[0]
    truth = layout.places("gold", header)
    free = {place: name for place, name in enumerate(header) if place not in truth}

    def take(role: str) -> list[int]:
        given = [namesakes(header, name)[:1] for name in layout.given(role) if not name.isdigit()]
        if given and all(given):
            return [place for (place,) in given if free.pop(place, None) is not None]
        places = best_named(free, role)
        return places if len(places) == 1 and free.pop(places[0]) else []

    truth, task = truth or take("gold"), take("task")
    if is_fused and (not truth or _is_our_answer(sheet, truth[0])):
        raise InputError(
            "it looks like the labels.csv that fuse writes, and scoring labels against themselves hides their errors. "
            "Fill in review.csv and give that, or add a column 'truth' with the tasks that you checked."
        )
    truth = truth or ([] if best_named(free, "gold") else take("label"))
    unnamed = (not task) + (not truth)
    rest = sorted((p for p in free if header[p] != INDEX or len(free) == unnamed), key=lambda p: p != sheet.index)
    if len(rest) == unnamed:
        task, truth = task or rest[:1], truth or rest[-1:]
    if not (task and truth):
        raise InputError(
            f"no one column is plainly the {'truth' if task else 'task'} among {listed(header, 12)}. Name them task "
            "and truth, or give --task-column and --gold-column."
        )
    return task, truth[0]


@dataclass(frozen=True)
class GoldSheet:
    """Gold that is given apart from the votes."""

    origin: str
    sheet: Sheet
    task: list[int]
    truth: int
    is_fused: bool

    def read(self, tasks: list[str]) -> Gold:
        """Its filled rows. `tasks` are the votes' ids, by which a first row that is no header is known."""
        filled = self.sheet.columns[self.truth].filled
        sheet = self.sheet.at(filled)
        sheet.check_filled(self.task, np.ones(len(sheet.numbers), bool), "task")
        ids, truths = sheet.read(*self.task), sheet.columns[self.truth]
        if is_review(sheet.header) or self.is_fused:
            if not truths.texts:
                raise InputError(f"no label is given yet. Fill in its column {quoted(sheet.header[self.truth])}.")
            why = _reasons_in_review(self.sheet, filled).at(filled) if is_review(sheet.header) else None
            return Gold(ids.renamed(_as_written(tasks)), truths.renamed(unguard), why)
        first = [sheet.header[place] for place in (self.task[0], self.truth)]
        if sheet.headed and first[0] in tasks and self.origin != FRAME:  # it has no header after all
            return Gold(Column.stacked([Column.of(first[:1]), ids]), Column.stacked([Column.of(first[1:]), truths]))
        return Gold(ids, truths, name=first[1])


def _reasons_in_review(sheet: Sheet, filled: np.ndarray) -> Column:
    """Uncertain rows are corrections if they are filled here and there, or hardly one confirms its `label`.

    Those at the very end of the file are earlier gold.
    """
    columns = _by_plain_name(sheet)
    why = np.array(columns["why"].renamed(str.lower).cells(), object)
    is_earlier = np.logical_and.accumulate(filled[::-1])[::-1]
    asked = np.flatnonzero((why == UNCERTAIN) & ~is_earlier)
    why[asked[rows_from_the_top(filled[asked], ~filled[asked]) :]] = CHOSEN
    answered = filled & (why == UNCERTAIN)
    labels, truths = (columns.get(name, sheet[name]).cells(answered) for name in ("label", "truth"))
    confirms = [folded(label) == folded(truth) for label, truth in zip(labels, truths, strict=True)]
    if any(labels) and sum(confirms) < round(FEWEST_CONFIRMED * len(confirms)):
        why[answered] = CHOSEN
    return Column.of(why.tolist())


def _as_written(tasks: list[str]) -> Callable[[str], str]:
    """Undoes our guard against formulas, and a spreadsheet's dropping of leading zeros where one task fits."""
    known, padded = set(tasks), Counter(task.lstrip("0") or "0" for task in tasks if task.isdecimal())
    by_number = {number: task for task in tasks if task.isdecimal() and padded[number := task.lstrip("0") or "0"] == 1}
    return lambda name: unguard(name) if unguard(name) in known else by_number.get(name, unguard(name))


def open_gold(source: GoldSource, layout: Layout) -> list[GoldSheet]:
    """Each file of gold, or the DataFrame, with its columns found."""
    sheets = {str(path): open_files([path], layout) for path in files_of(source)}
    if not (sheets or source is None or isinstance(source, list | tuple)):
        with within(FRAME):
            sheets[FRAME] = from_frame(source, layout)
    golds = []
    for origin, sheet in sheets.items():
        with within(origin):
            if sheet.short:
                raise InputError(sheet.short)
            is_fused = _is_fused(origin, sheet)
            golds.append(GoldSheet(origin, sheet, *gold_places(sheet, layout, is_fused), is_fused))
    return golds


def with_gold(table: VoteTable, parts: list[Gold], layout: Layout) -> VoteTable:
    """The table with each task's truth. Gold may add a class, and is refused where it clashes or matches nothing."""
    truth = Column.stacked([single_labels(p.truth, layout) if table.scale == NOMINAL else p.truth for p in parts])
    task = Column.stacked([part.task for part in parts])
    given = truth.filled & task.filled
    if not given.any():
        raise InputError("the gold has no labels. Fill some in, or leave the gold out.")
    task = task.at(given)
    places = pc.index_in(task.texts, pa.array(table.tasks, TEXT)).fill_null(NONE).to_numpy().copy()
    if (unknown := np.flatnonzero(places == NONE)).size:
        places[unknown] = _places(task.texts.take(unknown).to_pylist(), table.tasks, str)
    if (places == NONE).all():
        raise InputError(
            f"no task of the gold ({listed(task.names, 3)}) is among those of the votes ({listed(table.tasks, 3)}). "
            "Ids are text, so spell them alike, or name the votes' column of such ids with --task-column."
        )
    strays = sorted(task.texts.filter(places == NONE).to_pylist())
    notes = [f"Left out the gold of {counted(len(strays), 'task')} with no votes: {listed(strays)}."] if strays else []
    rows = places[task.codes]
    kept, rows = np.flatnonzero(given)[rows != NONE], rows[rows != NONE]
    classes, values, labels = _among_votes(truth.at(kept), table, layout)
    truths = np.full(len(table.tasks), NONE, np.int32)
    truths[rows] = labels
    if (clashes := np.flatnonzero(truths[rows] != labels)).size:
        row = clashes[0]
        both = listed(sorted(classes[n] if classes else written(values[n]) for n in (labels[row], truths[rows[row]])))
        raise InputError(f"the task {quoted(table.tasks[rows[row]])} has two gold labels, {both}. Keep one.")
    if classes and not layout.grades:
        notes += _judge_unvoted(truths[truths != NONE], classes, table, layout)
    why = _reasons(parts, kept, rows, len(truths)) if any(part.why for part in parts) else None
    table = replace(table, gold_is_called_label=any(plain(part.name) == "label" for part in parts))
    return replace(table, classes=classes, values=values, gold=truths, gold_why=why, notes=(*table.notes, *notes))


def _among_votes(truth: Column, table: VoteTable, layout: Layout) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The table's classes and values, with those that only the gold has, and each truth's position among them."""
    if table.scale == INTERVAL:
        numbers = truth.texts.cast(pa.float64()).to_numpy()
        values = np.append(table.values, np.setdiff1d(numbers, table.values))
        order = np.argsort(values, kind="stable")
        return [], values, order[np.searchsorted(values, numbers, sorter=order)][truth.codes]
    key = label_key(layout, table.open_answers)
    new = [
        name for name, place in zip(truth.names, _places(truth.names, table.classes, key), strict=True) if place == NONE
    ]
    classes = table.classes + sorted({key(name): name for name in sorted(new)}.values())
    return classes, table.values, _places(truth.names, classes, key)[truth.codes]


def _reasons(parts: list[Gold], kept: np.ndarray, rows: np.ndarray, tasks: int) -> np.ndarray:
    """Why each task has gold. One that any file has at random is random, and a review knows more than other gold."""
    said = np.array(
        Column.stacked([part.why or Column.repeating("", len(part.task.codes)) for part in parts]).cells(kept), object
    )
    why = np.full(tasks, "", object)
    why[rows] = GIVEN
    for prevails in (said != "", said == RANDOM):
        why[rows[prevails]] = said[prevails]
    return why


def _places(names: list[str], known: list[str], key: Callable[[str], object]) -> np.ndarray:
    """Where each name is among the known. Failing its own spelling, 1.0 is 1."""
    places = {spelling(name): place for spelling in (whole, key) for place, name in enumerate(known)}
    return np.array([places.get(key(name), places.get(whole(name), NONE)) for name in names], np.int32)


def _judge_unvoted(truths: np.ndarray, classes: list[str], table: VoteTable, layout: Layout) -> list[str]:
    """Notes or refuses gold that nobody voted. A rare class may be missed, but much else is another coding."""
    voted = len(table.classes)
    if not (unvoted := int(np.count_nonzero(truths >= voted))):
        return []
    codes = [
        name for name in classes[voted:] if folded(name) in (OFTEN_MISSING if table.open_answers else OFTEN_UNKNOWN)
    ]
    counts = {frozenset(str(start + n) for n in range(voted)) for start in (0, 1)}
    shifted = {frozenset(classes[truth] for truth in np.unique(truths)), frozenset(table.classes)} == counts
    may_be_new = table.open_answers or table.scale != NOMINAL  # voters may shun a grade
    is_frequent = unvoted > max(1, MOST_UNVOTED * len(truths)) and not may_be_new
    doubtful = codes or (not table.open_answers and (shifted or is_frequent))
    hopeless = unvoted == len(truths) and not (may_be_new and unvoted < FEWEST_TO_JUDGE)
    if hopeless or (doubtful and not layout.exact_labels):
        raise InputError(
            f"the gold of {counted(unvoted, 'task')} is {listed(classes[voted:])}, but the votes are "
            f"{listed(table.classes, 10)}. Spell the classes alike, or for a label that means unknown give "
            f"--missing {quoted(codes[0]) if codes else 'TEXT'}."
            + (" For a column that is no gold, give --skip-column." if hopeless else MISSED)
        )
    if table.open_answers:
        return []
    return [
        f"Nobody ever voted {listed(classes[voted:])}, the gold of {counted(unvoted, 'task')}, so every rule is wrong "
        "there. If that is a slip, fix it; if it means unknown, give --missing."
    ]


def check_missing_codes(table: VoteTable) -> None:
    """Asks about a class that may mean no vote: Snorkel writes -1 for that, and R writes NA. Gold can show a class."""
    if len(table.classes) <= 2 or table.open_answers or table.scale != NOMINAL:  # such as -1 and 1
        return
    truths = np.full(len(table.tasks), NONE) if table.gold is None else table.gold
    negatives = [whole(name) for name in table.classes if name.startswith("-")]
    for place, name in enumerate(table.classes):
        if folded(name) not in OFTEN_UNKNOWN:
            continue
        ambiguity, in_gold = "", np.count_nonzero(truths == place)
        if not in_gold and negatives == [whole(name)] == ["-1"]:
            ambiguity = f"{name} often means no vote, and no gold shows it to be a class"
        elif in_gold >= FEWEST_TO_JUDGE:
            gold, said = truths[table.task], table.label == place
            elsewhere = said[(gold != place) & (gold >= 0)]
            if elsewhere.size and said[gold == place].mean() < LEAST_LIFT * elsewhere.mean():
                ambiguity = (
                    f"the gold of {counted(int(in_gold), 'task')} is {quoted(name)}, which is voted as often elsewhere"
                )
        if ambiguity:
            raise AmbiguousTable(
                f"{ambiguity}.",
                {
                    f"{quoted(name)} as an empty cell": ["--missing", name],
                    f"{quoted(name)} as a class": ["--exact-labels"],
                },
            )
