"""The readings of a table with a row for each vote."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from analysis.columns import NOMINAL
from simulator.real_votes.reading import evidence
from simulator.real_votes.reading.columns import LONG, Columns, Places, Reading
from simulator.real_votes.reading.evidence import CLEAR_LIFT, MOSTLY, NEARLY_ALL, lift, may_be_votes, varies
from simulator.real_votes.reading.layout import is_list_position, is_run, rank, sounds_like, words
from simulator.real_votes.reading.scale import likely_scale
from simulator.real_votes.reading.scores import score_cells
from simulator.real_votes.reading.sheet import FILE, lists_in

IDS_TRIED = 10
LABELS_TRIED = 60
MOST_TRUTHS = 2  # more columns that look like one are something else
MISFIT = 1.25  # of support, so that the values outweigh one name
FURTHER_ID = 1 / 8  # of support, for each further column of an id, as any two columns may fit by chance


def claims(table: Columns, role: str) -> list[Places]:
    """The columns that an option, the table's maker or else the best names give to a role."""
    export = table.export
    if table.given[role]:
        return [table.given[role]]
    if role == "label":
        return [(place,) for place in _named_labels(table)]
    places = table.named(role)
    if places[1:] and all(table.distinct(place) == table.distinct(*places) for place in places):
        places = places[:1]  # they say the same, as an id and a name do
    found: list[Places] = [(place,) for place in places]
    if export.tool:
        own = (table.gold_ids or table.find(export.task)) if role == "task" else table.find([export.voter])
        found = [own] if own else []
    if role == "voter" and FILE in table.header and all(len(table.columns[own[0]].texts) < 2 for own in found):
        return [(table.header.index(FILE),)]
    return found


def _named_labels(table: Columns) -> list[int]:
    """The columns named as labels. Ids, comments and an export's rare answers and inputs give way to others."""
    places, tasks = table.named("label"), claims(table, "task")
    if table.export.tool:
        places = [place for place in table.find(table.export.labels) if place in table.spare]
    if len(places) < 2 or not tasks:
        return places
    keys, columns = table.keys(tasks[0]), table.columns
    if table.export.tool:
        most = max(columns[place].filled.sum() for place in places)
        places = [place for place in places if 2 * columns[place].filled.sum() > most]
        places = [place for place in places if varies(columns[place], keys)] or places
    free = [place for place in places if varies(columns[place], keys) and evidence.is_free(columns[place], keys)]
    return [place for place in places if place not in free or _are_scores(table, place, keys)] or places


def _may_be_long(table: Columns) -> bool:
    """Unless the options say otherwise. Several voters' columns make one id only beside a label."""
    voters, layout = table.given["voter"], table.layout
    is_panel = voters[1:] and not layout.label and (not claims(table, "label") or table.panels(voters))
    return not (layout.wide or layout.voter_rows or layout.count or is_panel)


def is_named_long(table: Columns) -> bool:
    return _may_be_long(table) and all(claims(table, role) for role in ("task", "voter", "label"))


def long_readings(table: Columns) -> list[Reading]:
    """Options are trusted. A name is too, until the values cast a doubt: then other columns are tried as well."""
    if not _may_be_long(table):
        return []
    named = list(product([*_uploaded_ids(table), *claims(table, "task")], claims(table, "voter")))[:IDS_TRIED]
    readings = [reading for ids in named for reading in _with_labels(table, *ids)]
    if len(readings) == 1 and readings[0].unread and not table.export.tool:
        _doubt_names(readings[0])
    if not (table.doubts or readings[1:]):
        return readings
    found = [
        _weighed(reading) for ids in _fitting_ids(table) if ids not in named for reading in _with_labels(table, *ids)
    ]
    best = max((reading.support for reading in found), default=0)
    return [*map(_weighed, readings), *(reading for reading in found if reading.support == best)]


def _uploaded_ids(table: Columns) -> list[Places]:
    """The user's own column of ids, where it names the tasks better than the tool's.

    A tool numbers each upload afresh, so one item may have several ids, and the gold's id may be another item's.
    """
    own, inputs = table.find(table.export.task), table.find(table.export.inputs)
    if table.given["task"] or not (own and inputs) or set(table.gold_ids) & set(inputs):
        return []
    ids, files, voter = table.distinct(*own), table.sheet[FILE].codes, table.find([table.export.voter, FILE])
    inputs = tuple(p for p in inputs if table.distinct(p, *own) == ids and varies(table.columns[p], files))
    items = table.distinct(*inputs)
    if inputs and items < ids and table.distinct(*inputs, *voter) > MOSTLY * table.rows:
        key = next(((place,) for place in inputs if table.distinct(place) == items), inputs)
        doubt = f"{ids:,} ids in {table.names(own)} stand for {items:,} different inputs"
        if items <= MOSTLY * ids:
            table.doubts.append(doubt)
            return [key]
        table.sheet.notes.append(f"{doubt}. If your tasks are in {table.names(key)}, give --task-column.")
    if not table.gold_is_apart:
        return []
    for place in inputs:
        tools, users = table.columns[own[0]].cells(), table.columns[place].cells()
        if table.distinct(place) > MOSTLY * ids and tools != users and set(tools) & set(users):
            table.doubts.append(f"{table.names([own[0], place])} give one id to different tasks")
            return [(place,)]
    return []


def _with_labels(table: Columns, task: Places, voter: Places) -> Iterator[Reading]:
    """With that task and voter, a reading for each column that may hold the votes, with any truth.

    Votes differ within a task and within a voter. A truth has their labels, and is `steady` within a task.
    """
    columns, steady = table.columns, []
    labels = [place for (place,) in claims(table, "label") if place not in (*task, *voter)]
    rest = [place for place in table.spare if place not in (*task, *voter) and not table.is_counter(place)]
    rest = sorted(rest, key=lambda place: not sounds_like(table.header[place], "label"))
    rest = rest[:LABELS_TRIED] if table.doubts else rest
    is_trusted = table.export.tool or (table.given["label"] and not table.doubts)
    if set(rest) - set(labels) and not is_trusted:
        tasks, voters = table.keys(task), table.keys(voter)
        steady = [place for place in rest if not varies(columns[place], tasks)]
        rivals = [place for place in rest if place not in (*steady, *labels)]
        if table.distinct(*task) == table.rows:  # nothing can vary, but a row may hold several votes
            rivals = [p for p in rest if p not in labels and (lists_in(columns[p]) or table.panels([p, *labels[:1]]))]
        if rivals and not table.given["label"] and not any(may_be_votes(columns[p], tasks, voters) for p in labels):
            fault = "never varies within a task, as a truth" if set(labels) <= set(steady) else "is unlike votes"
            classes = [place for place in rivals[:LABELS_TRIED] if may_be_votes(columns[place], tasks, voters)]
            scores = [p for p in labels or rivals[:LABELS_TRIED] if p not in classes and _are_scores(table, p, tasks)]
            if classes or not (labels and scores):
                table.doubts.append(
                    f"{table.names(labels)} {fault}, so the votes may be in {table.names(rivals)}. If it does hold "
                    "them, name it with --label-column"
                )
            labels = scores + classes
    for label in labels:
        own = table.find([table.export.labels.get(table.header[label], "")])
        golds = table.given["gold"] or tuple(place for place in own if columns[place].texts) or table.golds
        if table.doubts and not (golds or table.gold_is_apart or label in steady):
            truths = tuple(place for place in steady if evidence.is_often(columns[place], columns[label]))
            golds = truths if len(truths) <= MOST_TRUTHS else ()
        yield from (Reading(table, LONG, task, voter, label, gold) for gold in golds or (None,))


def _are_scores(table: Columns, place: int, tasks: np.ndarray) -> bool:
    """Scores differ as prose does, and so are unlike the votes for classes."""
    column, cells = table.columns[place], score_cells(table, place)
    if cells is None or not evidence.is_free(column, tasks):
        return False
    return table.layout.scale not in (None, NOMINAL) or likely_scale(cells, tasks) != NOMINAL


def _doubt_names(reading: Reading) -> None:
    """Adds a doubt if the unread columns may be a wide sheet's voters, or may tell the tasks apart."""
    table, task, voter = reading.table, reading.ids, reading.across
    is_single = table.distinct(*task) == table.rows
    is_sure = all(rank(reading.names[role][0], role) == 0 for role in ("voter", "label"))
    for panel in table.panels(p for p in reading.unread if not (table.given["label"] or table.is_prose(p))):
        second, widest = sorted(len(table.columns[place].texts) for place in panel)[-2:]
        differs = is_single or any(varies(table.columns[place], table.keys(task)) for place in panel)
        if table.are_voters(*panel) or (differs and 2 * second > widest and not is_sure):
            table.doubts.append(f"{table.names(panel)} look like votes too")
    if table.given["task"]:
        return
    name, repeats = table.names(task), table.distinct(*task, *voter) < MOSTLY * table.rows
    if repeats and any(_fits(table, (*task, place), voter) for place in reading.unread):
        table.doubts.append(f"voters keep coming back to one {name}, so it may be several tasks, or they give samples")
    if is_single and rank(table.header[task[0]], "task") != 0 and table.distinct(*voter) > 1:
        table.doubts.append(f"no two rows share their {name}, so the tasks may be in another column")


def _fits(table: Columns, task: Places, voter: Places) -> bool:
    """A task has several votes, but hardly ever two by one voter."""
    return table.distinct(*task) <= NEARLY_ALL * table.rows <= table.distinct(*task, *voter)


def _fitting_ids(table: Columns) -> Iterator[tuple[Places, Places]]:
    """Each likely voter, with the column or two that make tasks beside it."""
    if table.export.tool:
        return
    header, tasks = table.header, claims(table, "task")
    ids = [p for p in table.spare if table.columns[p].filled.mean() > NEARLY_ALL and 1 < table.distinct(p) < table.rows]
    ids = [p for p in ids if rank(header[p], "label") is None or "id" in words(header[p])]
    ids.sort(key=lambda place: ((place,) not in tasks, not sounds_like(header[place], "task")))
    named = [(place,) for place in ids if sounds_like(header[place], "voter")]
    named = [own for own in named if not header[own[0]][-1].isdigit()]  # judge1 is a voter, and names none
    unnamed = [(place,) for place in ids if table.rows > len(table.spare)]  # among many columns, some fit by chance
    positions = [(place,) for place in ids if is_list_position(header[place])]
    others = [] if table.given["voter"] else (named or unnamed) + positions
    voters = list(dict.fromkeys([*claims(table, "voter"), *others]))[:IDS_TRIED]
    runs = [place for place in ids if is_run(header[place]) and not table.given["voter"]]
    for voter in [*voters, *((*own, run) for own in voters[:1] for run in runs[:1] if run not in own)]:
        rest = [place for place in ids if place not in voter and rank(header[place], "voter") != 0][:IDS_TRIED]
        keys = [] if table.given["task"] else [*combinations(rest, 1), *combinations(rest, 2)]
        keys.sort(key=lambda key: any(map(table.is_prose, key)))  # comments that recur may fit by chance
        task = next((key for key in keys if _fits(table, key, voter) and table.distinct(*voter) < table.rows), ())
        # The task's second column may number the samples of a judge instead.
        may_be_samples = task[1:] and not (voter[1:] or table.given["voter"])
        if task and not (may_be_samples and is_run(header[task[1]])):
            yield task, voter
        if may_be_samples and (table.is_counter(task[1]) or sounds_like(header[task[0]], "task")):
            yield task[:1], (*voter, task[1])


def _weighed(reading: Reading) -> Reading:
    """With its `support` and `lift`, by which readings are ranked."""
    table, voter = reading.table, reading.across
    task = claims(table, "task")[0] if table.export.tool else reading.ids  # so that the user's own ids stay first
    places = {"task": task[0], "voter": voter[0], "label": reading.roles["label"][0]}
    support: float = sum(bool(table.given[role]) or sounds_like(table.header[p], role) for role, p in places.items())
    support += reading.gold is not None and reading.gold not in table.golds
    support -= FURTHER_ID * (len(task) + len(voter) - 2) + (0 if _fits(table, task, voter) else MISFIT)
    gain = lift(table.columns[places["label"]], table.keys(task), table.keys(voter)) - (len(task) - 1) * CLEAR_LIFT / 2
    return replace(reading, support=support, lift=gain)
