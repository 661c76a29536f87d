"""The one step that lists the readings of a table. A sole one is taken; else the user is asked, the likeliest first."""

from collections.abc import Callable

from simulator.errors import InputError
from simulator.real_votes.reading.columns import LONG, VOTER_ROWS, WIDE, Columns, Reading
from simulator.real_votes.reading.evidence import CLEAR_LIFT, are_samples
from simulator.real_votes.reading.long import claims, is_named_long, long_readings
from simulator.real_votes.reading.nesting import asks_for
from simulator.real_votes.reading.sheet import lists_in, unnested
from simulator.real_votes.reading.wide import wide_readings
from simulator.real_votes.reading.wording import AmbiguousTable, listed, quoted

LISTS_TRIED = 5
DEEPEST = 3
COLUMNS_SHOWN = 50
READINGS_TRIED = 6
COLUMNS_NAMED = 4  # beyond which a flag says it shorter
HOW = (
    "Say which is which with --task-column, --voter-column and --label-column. With a column for each voter, repeat "
    "--voter-column or give --wide; with a row for each, give --voter-rows; with a file for each, give them all. For "
    "counts by class, repeat --count-column."
)


def list_readings(table: Columns, depth: int = DEEPEST, parent: str = "") -> list[Reading]:
    """A sole one in the shape that the header suggests ends the list. Else the table has a doubt, and gets them all.

    Those include the readings with a row for each entry of a list, whose name starts with `parent`.
    """
    first, second = (long_readings, wide_readings) if is_named_long(table) else (wide_readings, long_readings)
    readings = list(filter(_has_single_votes, first(table)))
    if len(readings) == 1 and not table.doubts:
        return readings
    table.doubts.insert(0, _reason(table))
    readings += filter(_has_single_votes, second(table))
    lists = [table.header[p] for p in table.spare if table.header[p].startswith(parent) and lists_in(table.columns[p])]
    if depth == 0 or table.export.tool:
        return readings
    nested = []
    for name in lists[:LISTS_TRIED]:
        inner = Columns(unnested(table.sheet, name), table.layout, table.export, *table.gold_names)
        inner.doubts.append("its votes may be in lists")
        found = list_readings(inner, depth - 1, name) if inner.rows else []
        nested += [own for own in found if own.shape in (LONG, WIDE) and asks_for(table.sheet, name, own.names)]
    return nested + readings


def question(table: Columns, readings: list[Reading], follow: Callable[[list[str]], str]) -> AmbiguousTable:
    """`follow` reads the table with more options, so that only what works, and reads what it says, is offered."""
    offers: dict[str, list[str]] = {}
    failure: list[str] = []
    for reading in _likeliest(readings):
        more = _options(reading, is_nested=reading.table is not table)
        try:
            if follow(more) == reading.description:
                offers[reading.description] = more
        except InputError as error:
            if not (offers or failure):
                failure = [f"With {reading.description}, it fails: {error}"]
    lines = [f"{table.doubts[0]}. Its columns, with some values:", *_preview(table), HOW, *failure]
    return AmbiguousTable("\n".join(lines), offers)


def _has_single_votes(reading: Reading) -> bool:
    """False, with a doubt, where the cells of its votes are lists of samples."""
    table, places = reading.table, reading.roles.get("label", reading.across)[:LISTS_TRIED]
    if lists := [place for place in places if not table.export.tool and are_samples(table.columns[place])]:
        table.doubts.append(f"the cells of {table.names(lists)} are lists")
    return not lists


def _likeliest(readings: list[Reading]) -> list[Reading]:
    """The best few, and the best of each shape in which votes agree on a task. Each is given once."""
    ranked = sorted(readings, key=lambda reading: (reading.support, reading.lift), reverse=True)
    best = {reading.shape: reading for reading in reversed(ranked)}
    likely: dict[object, Reading] = {}
    for reading in ranked:
        is_near = reading.support >= ranked[0].support - 1 and len(likely) < READINGS_TRIED
        if is_near or (reading is best[reading.shape] and reading.lift > CLEAR_LIFT):
            likely.setdefault((reading.table.rows, *reading.roles.items()), reading)
    return list(likely.values())


def _reason(table: Columns) -> str:
    """The doubt to lead the question with."""
    found = {role: [own[0] for own in claims(table, role)] for role in ("task", "voter", "label")}
    absent = [role for role, places in found.items() if not places]
    for role, places in {"truth": list(table.golds), **({} if absent else found)}.items():
        if places[1:]:
            return f"{table.names(places)} could each hold the {role}"
    lack = f"no column is named as the {' or the '.join(absent)}" if absent else "no column holds labels"
    return next(iter(table.doubts), lack if table.sheet.headed else "it has no header")


def _preview(table: Columns) -> list[str]:
    """A line for each column, with its number and a few values."""
    shown = [place for place, column in enumerate(table.columns) if column.texts][:COLUMNS_SHOWN]
    width = max((len(quoted(table.header[place])) for place in shown), default=1)
    return [f"{p + 1:4}  {quoted(table.header[p]):{width}}  {listed(table.columns[p].names, 3)}" for p in shown]


def _options(reading: Reading, is_nested: bool) -> list[str]:
    """The further options that choose it. With gold apart, --gold-column would name a column of that."""
    table, options = reading.table, []
    roles = {role: places for role, places in reading.roles.items() if not table.given[role]}
    if table.gold_is_apart:
        roles.pop("gold", None)
    flags = ["--voter-rows"] if reading.shape == VOTER_ROWS else []
    is_many = len(reading.across) > max(COLUMNS_NAMED, len(reading.unread)) and not is_nested
    across = "task" if flags else "voter"
    if is_many and reading.shape in (WIDE, VOTER_ROWS) and across in roles:
        del roles[across]
        flags, roles["skip"] = flags or ["--wide"], tuple(reading.unread)
    for role, places in roles.items():
        for place in places:
            name = table.header[place]
            options += [f"--{role}-column", name if name and table.header.count(name) == 1 else str(place + 1)]
    return [*options, *flags]
