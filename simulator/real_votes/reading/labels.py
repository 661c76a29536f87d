"""From the labels as they are spelt to classes."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simulator.errors import InputError
from simulator.real_votes.reading.layout import Layout
from simulator.real_votes.reading.sheet import TEXT, Column, cell_text, combined, lists_in
from simulator.real_votes.reading.wording import listed, quoted
from simulator.scenario.schema import MAX_CLASSES

SPACES = re.compile(r"[\s\x00\u200b\u2060\ufeff]")
MARKUP = re.compile(r"""\x1b\[[0-9;]*m|</?[a-z]+>|&nbsp;|[*_`"'“”‘’]|(?<=\w)-(?=\w)|[.,;!]+$""")
NUMBER = re.compile(r"[+-]?[0-9]+([.,][0-9]+)?(e[+-][0-9]{1,2})?")
AMOUNT = re.compile(r"-?([1-9][0-9]{0,2}(,[0-9]{3})+|[0-9]+)(\.[0-9]+)?")
FRACTION = r"^-?[0-9]+[.,]0*[1-9][0-9]*$"
JOINS = re.compile(r"[|;,]")
BRACKETS = "[](){}'\" "
WHOLE = re.compile(r"^(-?[0-9]+)\.0+$")
NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # as typed on East Asian keyboards
WRAPPED = re.compile(r'\[?\{"(choices|rating|number|text|taxonomy|selected|datetime)": ?.*\}\]?$')  # by Label Studio
OFTEN_MISSING = {"na", "n/a", "#n/a", "#div/0!", "#value!", "nan", "<na>", "null", "none", "-", "–", "—", "?", "\\n"}
MANY_LABELS = 20  # so few are taken for classes, and never for open answers
FEWEST_AGREEING = 0.05  # of the pairs of votes on a task, below which answers are free text
WORDS_OF_PROSE = 3
GROUPS_SHOWN = 5


def folded(label: str) -> str:
    """Without case, spaces, wide letters or the point of a whole number."""
    return whole(SPACES.sub("", unicodedata.normalize("NFC", label)).translate(NARROW).casefold())


def whole(text: str) -> str:
    """1.0 is 1: a gap makes pandas write a column of integers as floats."""
    return WHOLE.sub(r"\1", text)


def label_key(layout: Layout, open_answers: bool) -> Callable[[str], object]:
    """What the spellings of one class share. As open answers, 1,000 and 1000.0 are one amount."""

    def answer(label: str) -> object:
        return Decimal(label.replace(",", "")) if AMOUNT.fullmatch(label) else folded(label)

    return str if layout.exact_labels else answer if open_answers else folded


def essence(label: str) -> object:
    """What a reader would take the label for. Too bold to merge by, but worth a note."""
    bare = MARKUP.sub("", folded(unicodedata.normalize("NFKC", label)))
    return Decimal(bare.replace(",", ".")) if NUMBER.fullmatch(bare) else bare or label


def alike(names: Collection[str], key: Callable[[str], object]) -> list[list[str]]:
    """The groups of two or more names with one key."""
    if len(set(map(key, names))) == len(names):  # as a rule, and far quicker for millions of ids
        return []
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return [group for group in groups.values() if len(group) > 1]


def shown(groups: list[list[str]]) -> str:
    return "; ".join(map(listed, groups[:GROUPS_SHOWN])) + ("; and more" if len(groups) > GROUPS_SHOWN else "")


def agreement(column: Column, tasks: np.ndarray) -> float:
    """The part of the pairs of cells on one task that are the same. NaN if no task has two."""

    def pairs(keys: np.ndarray) -> int:
        counts = np.unique(keys, return_counts=True)[1]
        return int(counts @ (counts - 1))

    tasks, codes = tasks[column.filled].astype(np.int64), column.codes[column.filled]
    return pairs(tasks * len(column.texts) + codes) / every if (every := pairs(tasks)) else np.nan


def single_labels(label: Column, layout: Layout) -> Column:
    """Without the codes for a missing one. Tools write a choice as a list, which must have one entry at most."""
    missing, are_lists = set(map(folded, layout.given("missing"))), bool(lists_in(label))

    def single(name: str) -> str:
        if are_lists or WRAPPED.match(name):
            choices = _choices(name)
            if choices[1:] or any(choice.startswith('{"') for choice in choices):
                raise _sets_of_labels([name], "")
            name = "".join(choices)
        return "" if folded(name) in missing else name

    if not (missing or are_lists or label.matches(WRAPPED.pattern).any()):
        return label
    # Fractions may run to millions, and have no other spelling, so Arrow alone deals with them.
    is_fraction, is_missing = (
        pc.match_substring_regex(label.texts, FRACTION),
        pc.is_in(label.texts, pa.array(missing, TEXT)),
    )
    rest = pc.or_(pc.invert(is_fraction), is_missing)
    singles = pa.array(map(single, label.texts.filter(rest).to_pylist()), TEXT)
    return Column.of(pc.replace_with_mask(label.texts, rest, singles), label.codes)


def _choices(text: str) -> list[str]:
    """Of `["cat"]`, `[{"rating": 3}]` and so on. Regions, such as spans and boxes, stay whole."""

    def unwrapped(value: Any) -> list[Any]:
        is_wrapper = isinstance(value, dict) and len(value) == 1 and WRAPPED.match(cell_text(value))
        inner = next(iter(value.values())) if is_wrapper else value
        return inner if is_wrapper and isinstance(inner, list) else [inner]

    try:
        value = json.loads(text, parse_int=str)
    except ValueError:
        return [text]
    entries = value if isinstance(value, list) else [value]
    return [cell_text(choice) for entry in entries for choice in unwrapped(entry)]


def _sets_of_labels(examples: list[str], fix: str) -> InputError:
    return InputError(
        f"the cells look like sets of labels or regions, such as {listed(examples, 2)}, but a vote is for one class. "
        f"Make a table for each label, with yes or no as the votes.{fix}"
    )


def are_open_answers(label: Column, task: Column) -> bool:
    """Whether classes belong to a task: there are many, none is common, and most are voted on one task only."""
    if len(label.texts) <= MANY_LABELS:
        return False
    label = label.renamed(folded)
    if len(label.texts) > MAX_CLASSES:
        return True
    if 2 * len(label.texts) <= max(len(task.texts), 2 * MANY_LABELS) or 4 * label.counts.max() > len(label.codes):
        return False
    return bool(np.median(np.bincount(np.unique(combined([label, task])) // (len(task.texts) + 1))[1:]) == 1)


def _check_not_prose(label: Column, task: Column) -> None:
    """Votes repeat each other. A handful of short labels may all differ by chance."""
    lone = label.texts.filter(label.counts == 1)
    wordy = sum(len(name.split()) >= WORDS_OF_PROSE for name in lone[:MANY_LABELS].to_pylist())
    scattered = 2 * len(lone) > len(label.codes) and (len(lone) >= MANY_LABELS or 2 * wordy > len(lone) > 2)
    if (scattered or len(label.texts) > MAX_CLASSES) and not agreement(label, task.codes) >= FEWEST_AGREEING:
        raise InputError(
            f"the labels look like free text or measurements: {len(label.texts):,} differ, and votes on a task hardly "
            f"ever agree ({listed(label.cells([0, 1]))}). Choose the column of classes with --label-column. For "
            "numbers, give --scale interval."
        )


def as_classes(
    label: Column, task: Column, voter: Column, layout: Layout, open_answers: bool
) -> tuple[Column, list[str]]:
    """Spellings of one label all become the most frequent of them, and those of a number its plain digits."""
    uses = dict(zip(label.names, label.counts.tolist(), strict=True))
    groups = alike(label.names, label_key(layout, open_answers))
    merit = {name: (name.isascii() and name.removeprefix("-").isdecimal(), uses[name]) for name in uses}
    usual = {name: max(group, key=merit.__getitem__) for group in groups for name in group}
    classes = label.renamed(lambda name: usual.get(name, name)).sorted() if groups else label
    _check_not_prose(classes, task)
    notes = []
    if groups:
        changed = sum(uses[name] for name, spelling in usual.items() if name != spelling)
        notes.append(
            f"Merged spellings of one label, which respelt {changed:,} of the votes: {shown(groups)}. "
            "--exact-labels keeps them apart."
        )
    if similar := alike(classes.names, essence):
        notes.append(f"Labels are text, so these are different classes: {shown(similar)}. Respell any that are one.")
    if blanks := [name for name in classes.names if name.casefold() in OFTEN_MISSING]:
        notes.append(f"Counted {listed(blanks)} as a class. If that means no vote, give --missing {quoted(blanks[0])}.")
    if open_answers:
        notes.append(f"Read the {len(classes.texts):,} different labels as open answers, which belong to a task.")
    elif not layout.exact_labels:
        _check_not_sets(classes.names)
        _check_spellings(similar, classes, voter)
    return classes, notes


def _check_not_sets(names: list[str]) -> None:
    """The parts of a set turn up in other sets, and some turn up alone."""
    split = {name: JOINS.split(name) for name in names if not NUMBER.fullmatch(name)}
    parts = {name: {folded(part.strip(BRACKETS)) for part in own} for name, own in split.items()}
    alone = {folded(name.strip(BRACKETS)) for name in names}
    sets = [
        name
        for name, own in parts.items()
        if len(own) > 1 and own & alone and own <= alone.union(*(parts[other] for other in parts if other != name))
    ]
    if sets:
        raise _sets_of_labels(sets, " If each set is a class, give --exact-labels.")


def _check_spellings(groups: list[list[str]], label: Column, voter: Column) -> None:
    """Labels that look alike are one class if each voter keeps to one spelling."""
    uses = dict(zip(label.names, label.counts.tolist(), strict=True))
    habits, rarer = [], {True: 0, False: 0}  # the votes in a rarer spelling, by whether it is a habit
    for group in groups:
        rows = label.where([name in group for name in label.names])
        is_habit = not agreement(label.at(rows), voter.codes[rows]) < 1
        rarer[is_habit] += int(rows.sum()) - max(map(uses.__getitem__, group))
        habits += [group] if is_habit else []
    if rarer[True] > max(1, rarer[False]):  # one odd vote shows no habit
        odd = min(habits[0], key=uses.__getitem__)
        who = min(voter.at(label.codes == label.names.index(odd)).names)
        raise InputError(
            f"each voter keeps to one spelling of {shown(habits)} ({quoted(who)} writes {quoted(odd)}), so one class "
            "would count as two. Spell each class one way. If they are different classes, give --exact-labels."
        )
