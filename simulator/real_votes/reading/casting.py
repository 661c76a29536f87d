"""From the cells of each shape of table to the task, the voter and the label of each vote."""

from collections import Counter

import numpy as np
import pandas as pd

from analysis.wording import counted
from simulator.errors import InputError
from simulator.memory import check_memory
from simulator.real_votes.reading.columns import COUNTS, LONG, VOTER_ROWS, Reading
from simulator.real_votes.reading.evidence import CELLS_COMPARED, MOSTLY, numbers
from simulator.real_votes.reading.labels import single_labels
from simulator.real_votes.reading.layout import RANKS, RESULTS, Layout, best_named, last_part, plain, rank, words
from simulator.real_votes.reading.sheet import FILE, Column, Sheet, combined, count_distinct, joined, melted
from simulator.real_votes.reading.wording import listed, quoted

FEWEST_SAMPLED = 5  # tasks on which repeats differ
CORRECTED = 0.1  # of the tasks, at most, by a voter who hands them all in a second time
BYTES_OF_A_VOTE = 100


def with_files_as_voters(sheet: Sheet, layout: Layout) -> Sheet:
    """Beside files that name their voters, one that names none is a voter."""
    names = dict(enumerate(sheet.header))
    places = layout.places("voter", sheet.header) or best_named(names, "voter")
    is_long = layout.label or (len(places) == 1 and best_named(names, "label"))
    if not (FILE in sheet.header and places and is_long):
        return sheet
    name, file, voter = sheet.header[places[0]], sheet[FILE], sheet.columns[places[0]]
    bare = ~np.isin(file.codes, file.codes[voter.filled])
    files, others = file.at(bare).names, [own for own in sheet.header if rank(own, "voter") is not None]
    are_named_otherwise = any(len(sheet[own].at(bare).texts) > len(files) for own in others)
    tasks = [
        sheet.columns[place].at(bare) for place in layout.places("task", sheet.header) or best_named(names, "task")
    ]
    repeats = tasks and count_distinct(combined([file.at(bare), *tasks])) < MOSTLY * bare.sum()
    if not files or set(files) & set(voter.names) or are_named_otherwise or repeats:
        return sheet
    for own in files:
        if words(own) & (RESULTS - set(RANKS["label"])) or plain(own).removesuffix("s") in RANKS["label"]:
            raise InputError(f"the file {quoted(own)} looks like gold or a result. Give it as --gold, or rename it.")
    voter = Column.stacked([voter, file]).at(np.arange(len(bare)) + bare * len(bare))
    return sheet.with_columns({name: voter}, f"Took each file with no {quoted(name)} for one voter: {listed(files)}.")


def cast_votes(sheet: Sheet, reading: Reading, ids: Column, notes: list[str]) -> list[Column]:
    """`ids` names each row's task, or its voter where each row is one."""
    layout = reading.table.layout
    for place in (*reading.across, *reading.roles.get("label", ())):
        sheet.refuse(
            place,
            sheet.columns[place].matches(r"[\n\r]"),
            "a line break",
            "Fix a stray quote, or choose a column that is not free text.",
        )
    if reading.label is not None:
        label = single_labels(sheet.columns[reading.label], layout)
        rows = cast = label.filled
        sheet.check_filled(reading.across, cast, "voter")
        across, label = sheet.read(*reading.across).at(cast), label.at(cast)
    else:
        names = _names(sheet, reading)
        if reading.shape == COUNTS:
            label, rows = _counted(sheet, reading, names)
            across = _turns(ids.codes[rows])
        else:
            label, rows, places = melted([single_labels(sheet.columns[place], layout) for place in reading.across])
            across = Column.of(names, places)
        cast = np.bincount(rows, minlength=len(sheet.numbers)) > 0
    if reading.ids:
        sheet.check_filled(reading.ids, cast, "voter" if reading.shape == VOTER_ROWS else "task")
    is_gold = reading.gold is not None and reading.shape == LONG and sheet.columns[reading.gold].filled
    if (blank := ~(cast | is_gold)).any():
        notes.append(f"Dropped {counted(int(blank.sum()), 'row')} with no label.")
        if lost := sorted(set(sheet[FILE].names) - set(sheet[FILE].at(~blank).names)):
            notes.append(f"No vote came from {listed(lost)}. Name the columns of each file alike.")
    task, voter = (across, ids.at(rows)) if reading.shape == VOTER_ROWS else (ids.at(rows), across)
    if reading.shape == VOTER_ROWS and (truths := [name for name in voter.names if rank(name, "gold") is not None]):
        raise InputError(f"the row {listed(truths)} looks like gold, not votes. Move it to a file for --gold.")
    if _are_samples(task, voter, label):
        voter = joined([voter, _turns(combined([task, voter]))])
        notes.append(f"Voters answer a task several times, so each sample is a voter: {listed(voter.names, 3)}.")
    return [task, voter, label]


def _names(sheet: Sheet, reading: Reading) -> list[str]:
    """Of the columns that are each a voter, a task or a class. Classes lose what nesting put before them all."""
    names = [sheet.header[place] for place in reading.across]
    times = Counter(names)
    for place, name in zip(reading.across, names, strict=True):
        if not name or times[name] > 1:
            problem = f"shares the name {quoted(name)} with another" if name else "has no name"
            raise InputError(f"column {place + 1} {problem}. Name each, or give --skip-column {place + 1}.")
    is_nested = reading.shape == COUNTS and len({name.removesuffix(last_part(name)) for name in names}) == 1
    return list(map(last_part, names)) if is_nested else names


def _counted(sheet: Sheet, reading: Reading, classes: list[str]) -> tuple[Column, np.ndarray]:
    """The label and the row of each vote that was counted."""
    columns = [single_labels(sheet.read(place), reading.table.layout) for place in reading.across]
    for place, column in zip(reading.across, columns, strict=True):
        wrong = column.filled & ~column.matches(r"^[0-9]{1,12}(\.0+)?$")
        sheet.refuse(place, wrong, "no count", "Give whole numbers of votes, or --missing for a mark that means none.")
    counts = np.nan_to_num([numbers(column) for column in columns]).astype(np.int64)
    check_memory(BYTES_OF_A_VOTE * int(counts.sum()), f"reading {counts.sum():,} votes", "Check the counts' columns.")
    label, rows = (np.repeat(each, counts[counts > 0]) for each in np.nonzero(counts))
    return Column.of(classes, label), rows


def _turns(keys: np.ndarray) -> Column:
    """For each key, how often it has come up so far."""
    turns = pd.Series(keys).groupby(keys).cumcount().to_numpy()
    return Column.of([str(turn + 1) for turn in range(turns.max(initial=0) + 1)], turns)


def _are_samples(task: Column, voter: Column, label: Column) -> bool:
    """Whether some voters answer tasks again as a rule, and not always alike. Else a repeat is a slip."""
    first = np.flatnonzero(task.codes < CELLS_COMPARED)
    votes = pd.DataFrame({"task": task.codes[first], "voter": voter.codes[first], "label": label.codes[first]})
    votes = votes[votes.duplicated(["task", "voter"], keep=False)]
    repeats = votes.groupby(["voter", "task"])["label"].agg(["size", "nunique"])
    differing, repeated = (each.groupby("voter").sum() for each in (repeats["nunique"] > 1, repeats["size"]))
    is_habit = (repeated > MOSTLY * np.bincount(voter.codes[first])[repeated.index]) & (repeated >= 2 * FEWEST_SAMPLED)
    is_resubmitted = (repeated < 3 * repeats.groupby("voter").size()) & (differing < CORRECTED * repeated / 2)
    return differing[is_habit & ~is_resubmitted].sum() >= FEWEST_SAMPLED
