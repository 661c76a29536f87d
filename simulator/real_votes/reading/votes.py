"""From a sheet and its reading to a `VoteTable`."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analysis.columns import NOMINAL
from analysis.wording import counted
from simulator.errors import InputError
from simulator.real_votes.reading.casting import cast_votes, with_files_as_voters
from simulator.real_votes.reading.columns import COUNTS, LONG, Columns, Reading
from simulator.real_votes.reading.exports import recognise
from simulator.real_votes.reading.gold import Gold, GoldSheet, check_missing_codes, is_review, open_gold, with_gold
from simulator.real_votes.reading.grid import REMARK
from simulator.real_votes.reading.labels import MANY_LABELS, alike, are_open_answers, as_classes, shown
from simulator.real_votes.reading.layout import Layout, rank
from simulator.real_votes.reading.nesting import opened
from simulator.real_votes.reading.opening import from_frame, open_files
from simulator.real_votes.reading.questions import list_readings, question
from simulator.real_votes.reading.ruler import Cells, Ruler
from simulator.real_votes.reading.scale import choose_scale, numbers_in
from simulator.real_votes.reading.sheet import FILE, INDEX, Column, Sheet
from simulator.real_votes.reading.sources import GoldSource, VoteSource, files_of, name_of, unread_in
from simulator.real_votes.reading.wording import AmbiguousTable, listed, quoted, within
from simulator.real_votes.table import VoteTable

TOTAL = r"^((grand |sub)?totals?|sum|mean|average|count):?$"
LAST_ROWS = 5
FEWEST_UNDER_A_TITLE = 10


def read_table(source: VoteSource, gold: GoldSource, layout: Layout) -> VoteTable:
    files, gold_files = list(dict.fromkeys(files_of(source))), {path.resolve() for path in files_of(gold)}
    sheet = open_files([path for path in files if path.resolve() not in gold_files] or files, layout) if files else None
    golds = open_gold(gold, layout)  # after the votes, whose parsing is the peak of memory
    with within(name_of(source, "votes")):
        sheet = sheet or from_frame(source, layout)
        readings = list_readings(columns := _columns(sheet, golds, layout))
        if columns.doubts:
            raise question(columns, readings, partial(_follow, sheet, golds, layout))
        (votes, ruler, parts, notes), anonymous = _cells(readings[0], golds), readings[0].shape == COUNTS
        notes += [f"Gold: {note[0].lower()}{note[1:]}" for own in golds for note in own.sheet.notes]
        if unread := unread_in(source, gold):
            notes.append(f"Did not read {listed(unread)}. If any is a table, give it by name beside the folder.")
        del sheet, columns, readings  # to save memory
        table = replace(_tabulate(votes, ruler, layout, notes), anonymous=anonymous)
    for own in golds:
        with within(own.origin):
            parts.append(own.read(table.tasks).on(ruler, own.sheet, own.truth))
    with within(name_of(gold, "gold") if golds else name_of(source, "votes")):
        table = with_gold(table, parts, layout) if parts else table
    with within(name_of(source, "votes")):
        if not layout.exact_labels:
            check_missing_codes(table)
    return ruler.placed(table) if ruler else table


def _follow(sheet: Sheet, golds: list[GoldSheet], layout: Layout, options: list[str]) -> str:
    """What is read with those options too, in words. It raises whatever reading would."""
    readings = list_readings(columns := _columns(sheet, golds, layout := layout.adding(options)))
    if columns.doubts:
        return ""
    with suppress(AmbiguousTable):  # a question on the votes themselves comes next
        votes, ruler, parts, notes = _cells(readings[0], golds)
        table = _tabulate(votes, ruler, layout, notes)
        if parts := parts + [own.read(table.tasks).on(ruler, own.sheet, own.truth) for own in golds]:
            with_gold(table, parts, layout)
    return readings[0].description


def _columns(sheet: Sheet, golds: list[GoldSheet], layout: Layout) -> Columns:
    """The gold's names for its columns help. A number means nothing here, unless the headers are the same."""
    sheet, export = recognise(sheet, layout)
    if not export.tool:
        sheet = with_files_as_voters(opened(sheet, layout), layout)
    if sheet.short or not len(sheet.numbers):
        raise InputError(sheet.short or "it has a header, but no votes. Give it rows.")
    if not (gold := next((own for own in golds if not is_review(own.sheet.header)), None)):
        return Columns(sheet, layout, export)
    header = gold.sheet.header
    names = [name if name != INDEX and (header == sheet.header or not name.isdigit()) else "" for name in header]
    return Columns(sheet, replace(layout, gold=None), export, [names[p] for p in gold.task], [names[gold.truth]])


def _cells(reading: Reading, apart: list[GoldSheet]) -> tuple[list[Column], Ruler | None, list[Gold], list[str]]:
    """The task, the voter and the label of each vote; their numbers, unless they are classes; own gold; and notes."""
    table, layout, golds = reading.table, reading.table.layout, []
    if table.gold_is_apart and "task" not in reading.roles:
        raise InputError(
            "no column names the tasks, so gold that is given apart cannot be matched to them. Add a column of the "
            "gold's ids, named task; or keep the gold among the votes, and give --gold-column without --gold."
        )
    sheet = _without_asides(table.sheet, reading)
    notes = [*sheet.notes, *_note_columns(reading)]
    ids = sheet.read(*reading.ids) if reading.ids else Column.of(list(map(str, sheet.numbers)))
    if reading.gold is not None and table.gold_is_apart:
        notes.append("Left out the votes' own gold column, as gold was given apart.")
    elif reading.gold is not None and (sheet.columns[reading.gold].texts or layout.gold):
        golds.append(reading.gold)
    task, voter, label = votes = cast_votes(sheet, reading, ids, notes)
    truths = [*(sheet.columns[place] for place in golds), *(own.sheet.columns[own.truth] for own in apart)]
    places = () if reading.shape == COUNTS else reading.roles.get("label", reading.across)
    if not label.texts:
        raise InputError("it has no votes. Give it rows with a task, a voter and a label.")
    if is_guess := not (layout.scale or layout.exact_labels):
        layout = replace(layout, scale=choose_scale(task, voter, label, truths, notes))
    ruler = None if layout.scale in (None, NOMINAL) else Ruler(Cells(label, sheet, places), layout, is_guess)
    for place in () if ruler else places:
        sheet.read(place)  # a class needs all its digits
    return votes, ruler, [Gold(ids, sheet.columns[place]).on(ruler, sheet, place) for place in golds], notes


def _without_asides(sheet: Sheet, reading: Reading) -> Sheet:
    """A task may be named "total" or "# of legs", so such a row goes only if its votes occur in no other."""
    rows, wide = len(sheet.numbers), reading.label is None
    totals = np.zeros(rows, bool)
    for place in reading.ids[:1]:
        totals[-LAST_ROWS:] = sheet.columns[place].at(slice(-LAST_ROWS, None)).matches(TOTAL)
    columns = [sheet.columns[place] for place in (*reading.across, reading.label) if place is not None]
    repeat = all(len(column.texts) <= MANY_LABELS for column in columns)  # open answers are new in every row
    remarks = sheet.columns[0].matches(REMARK) & (sheet.index is None and (repeat or not wide))

    def unseen(suspects: np.ndarray) -> np.ndarray:
        """For each, the part of its votes that no other row has."""
        cells = [(column.codes[suspects], np.delete(column.codes, suspects)) for column in columns]
        filled = sum(own >= 0 for own, _ in cells)
        return 1 - sum((own >= 0) & np.isin(own, others) for own, others in cells) / np.maximum(filled, 1)

    if wide and repeat and rows >= FEWEST_UNDER_A_TITLE and not remarks[0]:
        titles = {column.cells([0])[0] for column in columns}
        are_scores = all(numbers_in(own) is not None for own in (Column.of(list(titles)), *columns))  # new in any row
        if len(titles) == len(columns) > 1 and all(titles) and not are_scores and unseen(np.array([0])) == 1:
            raise InputError(f"{sheet.place(0)} ({listed(sorted(titles), 2)}) looks like a second header. Remove it.")
    if not 0 < 2 * len(suspects := np.flatnonzero(totals | remarks)) < rows:
        return sheet
    parts = unseen(suspects)
    for row in suspects[(parts >= 0.5) & (parts < 1) & totals[suspects]]:
        name = sheet.columns[reading.ids[0]].cells([row])[0]
        raise InputError(f"{sheet.place(row)} ({quoted(name)}) looks like a total. Remove it, or rename the task.")
    if not (asides := suspects[parts == 1]).size:
        return sheet
    note = f"Skipped {counted(len(asides), 'row')} of comments or totals, first at {sheet.place(asides[0])}."
    return sheet.at(np.delete(np.arange(rows), asides), note)


def _note_columns(reading: Reading) -> list[str]:
    """None for a plain long table."""
    table, tool = reading.table, reading.table.export.tool
    unread = [table.header[place] for place in reading.unread if table.header[place] not in ("", FILE)]
    names = ((name, role) for role, own in reading.names.items() for name in own)
    if reading.shape == LONG and not unread and all(rank(name, role) == 0 or name.isdigit() for name, role in names):
        return []
    left = f"; left out {listed(unread)}" if unread and not tool else ""
    note = f"Read {f'an export of {tool}' if tool else 'the table'} with {reading.description}{left}."
    return [note] if reading.ids else [note, "No column names the rows, so each has its number."]


def _tabulate(votes: list[Column], ruler: Ruler | None, layout: Layout, notes: list[str]) -> VoteTable:
    """Sorts the votes by one key. It empties `votes` and works in place, to save memory."""
    label, voter, task = votes.pop(), votes.pop().sorted(), votes.pop().sorted()
    if ruler:
        codes, classes, labels, open_answers = ruler.codes, ruler.classes, len(ruler.voted), False
    else:
        open_answers = are_open_answers(label := label.sorted(), task)
        label, label_notes = as_classes(label, task, voter, layout, open_answers)
        codes, classes, labels, notes = label.codes, label.names, len(label.texts), [*notes, *label_notes]
    tasks, voters, rows = task.texts, voter.texts, len(codes)
    keys = np.ravel_multi_index((task.codes, voter.codes, codes), (len(tasks), len(voters), labels))
    del task, voter, label, codes
    keys.sort()
    keys = keys[np.concatenate([[True], keys[1:] != keys[:-1]])]
    of_task, of_voter, of_label = (np.empty(len(keys), np.int32) for _ in range(3))
    np.divmod(keys, labels, out=(keys, of_label), casting="unsafe")
    np.divmod(keys, len(voters), out=(of_task, of_voter), casting="unsafe")
    notes = [*notes, *_note_repeats(rows, keys)]
    del keys
    pa.default_memory_pool().release_unused()
    for what, ids in (("tasks", tasks), ("voters", voters)):
        if not (lower := pc.utf8_lower(ids)).equals(ids) and len(lower.unique()) < len(lower):
            notes.append(f"Kept apart {what} that differ only by case: {shown(alike(ids.to_pylist(), str.lower))}.")
    names = tasks.to_pylist(), voters.to_pylist(), classes
    table = VoteTable(*names, of_task, of_voter, of_label, None, tuple(notes), open_answers)
    return replace(table, scale=str(ruler.layout.scale), values=ruler.voted) if ruler else table


def _note_repeats(rows: int, pairs: np.ndarray) -> list[str]:
    notes = [f"Dropped {counted(rows - len(pairs), 'exact repeat')} of a vote."] if rows > len(pairs) else []
    if (again := pairs[1:][pairs[1:] == pairs[:-1]]).size:
        cases = len(np.unique(again))
        notes.append(
            f"Kept {again.size + cases:,} conflicting votes: in {counted(cases, 'case')}, a voter gave one task "
            "different labels."
        )
    return notes
