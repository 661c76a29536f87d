"""What is known of a table's columns from the options, its maker and their names; and a way to read them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from simulator.errors import InputError
from simulator.real_votes.reading import evidence
from simulator.real_votes.reading.exports import Export
from simulator.real_votes.reading.layout import (
    RANKS,
    Layout,
    best_named,
    is_list_position,
    is_run,
    namesakes,
    sounds_like,
)
from simulator.real_votes.reading.sheet import INDEX, Sheet, combined, count_distinct
from simulator.real_votes.reading.wording import listed

Places = tuple[int, ...]
LONG, WIDE, VOTER_ROWS, COUNTS = "long", "wide", "voter rows", "counts"
PHRASES = {"task": "tasks in", "voter": "voters in", "label": "votes in", "gold": "the truth in"}
ACROSS = {
    WIDE: {"voter": "the voters"},
    VOTER_ROWS: {"task": "a row for each voter, and the tasks"},
    COUNTS: {"count": "counts of votes for the classes"},
}


class Columns:
    """`ids` and `truths` are what gold that is given apart calls its columns.

    Attributes:
        spare: The columns that have cells, and no role from an option or as gold.
        doubts: Why the table is not read without a question. Listing its readings adds to them.
    """

    def __init__(
        self, sheet: Sheet, layout: Layout, export: Export, ids: Sequence[str] = (), truths: Sequence[str] = ()
    ) -> None:
        self.sheet, self.layout, self.export, self.gold_names = sheet, layout, export, (ids, truths)
        self.header, self.columns, self.rows = sheet.header, sheet.columns, len(sheet.numbers)
        self.given = {role: tuple(layout.places(role, self.header)) for role in (*RANKS, "count")}
        taken = [place for places in self.given.values() for place in places]
        if len(set(taken)) < len(taken):
            raise InputError("one column is given for two purposes. Give each option a column of its own.")
        taken += layout.places("skip", self.header)
        self.free = {place: name for place, name in enumerate(self.header) if place not in taken}
        self.gold_ids, self.gold_truths, self.gold_is_apart = self.find(ids), self.find(truths), bool(truths)
        self.doubts: list[str] = []
        self._distinct: dict[Places, int] = {}
        self.golds = self.given["gold"] or self._named_golds()
        self.spare = [p for p in self.free if p not in self.golds and self.header[p] != INDEX and self.columns[p].texts]

    def _named_golds(self) -> Places:
        """What voters answer is no gold, even to a question named `correct_answer`."""
        tasks = [self.header.index(name) for name in self.export.task]
        answers = [p for p in self.find(self.export.labels) if self.distinct(p, *tasks) > self.distinct(*tasks)]
        names = {place: name for place, name in self.free.items() if self.columns[place].texts and place not in answers}
        return tuple(best_named(names, "gold"))

    def distinct(self, *places: int) -> int:
        """The number of different rows that those columns have together."""
        if places not in self._distinct:
            self._distinct[places] = count_distinct(self.keys(places))
        return self._distinct[places]

    def find(self, names: Iterable[str]) -> Places:
        """The free columns of those names."""
        places = (place for name in names if name for place in namesakes(self.header, name)[:1])
        return tuple(place for place in places if place in self.free)

    def keys(self, places: Places) -> np.ndarray:
        """A number for each row, shared where those columns agree. With no columns, every row has its own."""
        return combined(self.columns[place] for place in places) if places else np.arange(self.rows)

    def names(self, places: Iterable[int]) -> str:
        return listed([self.header[place] for place in places], 12)

    def named(self, role: str) -> list[int]:
        return best_named(self.free, role)

    def is_counter(self, place: int) -> bool:
        """Whether it numbers a judge's samples or a list's entries."""
        return is_run(self.header[place]) or is_list_position(self.header[place])

    def is_prose(self, place: int) -> bool:
        return evidence.is_prose(self.columns[place])

    def panels(self, places: Iterable[int]) -> list[Places]:
        places = (place for place in places if self.columns[place].texts and not self.is_counter(place))
        return evidence.panels({place: self.columns[place] for place in places})

    def are_voters(self, *places: int) -> bool:
        """By their names. A model or a user may as well be what is judged."""
        return all(sounds_like(self.header[place], "voter", tiers=2) for place in places)


@dataclass(frozen=True)
class Reading:
    """One way to read a table, by the positions of its columns, with the evidence on it.

    Attributes:
        ids: Together they name a row's task; or its voter, where each row is one.
        across: In a long table they name the voter together. Else each is a voter, a task or a class.
        support: How many of the task, the voter and the label the header or the shape bears out.
        lift: How much more the votes agree within a task than within a voter.
    """

    table: Columns = field(repr=False)
    shape: str
    ids: Places
    across: Places
    label: int | None = None
    gold: int | None = None
    support: float = 0
    lift: float = 0

    @property
    def roles(self) -> dict[str, Places]:
        """The columns under the names of their options."""
        names = {VOTER_ROWS: ("voter", "task"), COUNTS: ("task", "count")}.get(self.shape, ("task", "voter"))
        roles = dict(zip(names, (self.ids, self.across), strict=True))
        roles |= {role: (place,) for role, place in (("label", self.label), ("gold", self.gold)) if place is not None}
        return {role: places for role, places in roles.items() if places}

    @property
    def names(self) -> dict[str, list[str]]:
        return {role: [self.table.header[place] for place in places] for role, places in self.roles.items()}

    @property
    def description(self) -> str:
        named = {role: names for role, names in self.names.items() if role != "gold" or not self.table.gold_is_apart}
        phrases = PHRASES | ACROSS.get(self.shape, {})
        return "; ".join(f"{phrases[role]} {listed(names, 20)}" for role, names in named.items())

    @property
    def unread(self) -> list[int]:
        return sorted({*self.table.spare, *self.table.golds}.difference(*self.roles.values()))
