"""The readings of a table with a column for each voter, for each task or for each class."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np

from simulator.real_votes.reading import evidence
from simulator.real_votes.reading.columns import COUNTS, VOTER_ROWS, WIDE, Columns, Places, Reading
from simulator.real_votes.reading.layout import (
    MAKERS_OF_GOLD,
    RANKS,
    RESULTS,
    is_list_position,
    is_run,
    last_part,
    numbered_families,
    plain,
    rank,
    words,
)
from simulator.real_votes.reading.scale import numbers_in
from simulator.real_votes.reading.scores import find_scores
from simulator.real_votes.reading.sheet import FILE, Column, count_distinct, melted

PERSONS = ("email", "emailaddress", "username", "name", "respondent", "participant")
UNLIKELY = 0.1  # a chance under which a column is too often right to be a voter
TIME = "[0-9]:[0-9]{2}:[0-9]{2}"  # a form names that column in its own language


class WideTable:
    """What a table's columns would be if each of most of them were a voter, a task or a class.

    Attributes:
        ids: The columns that name the rows: by their names, or the first column, or the index.
        others: The other columns, but for the gold.
        panels: The groups of those that share their labels, the largest first.
        answers: Those that the options name, or else all but ids and prose.
    """

    def __init__(self, table: Columns) -> None:
        self.table, self.header, self.columns, self.given = table, table.header, table.columns, table.given
        of_rows, of_columns = ("voter", "task") if table.layout.voter_rows else ("task", "voter")
        listed = self.given[of_columns] + self.given["count"]
        named = sorted(table.named("task"), key=lambda place: (place not in table.gold_ids, -table.distinct(place)))
        ids = self.given[of_rows] or tuple(named[:1]) or table.gold_ids
        taken = (*ids, *table.gold_truths, table.sheet.index)
        others = [place for place in table.spare if place not in taken and self.header[place] != FILE]
        # pandas gives its index no name
        self.panels = table.panels(p for p in (*others, *listed) if self.header[p] or not table.is_prose(p))
        named_columns = tuple(place for place in (*others, *listed) if self.header[place] and not table.layout.count)
        self.scores = find_scores(table, named_columns, next(iter(self.panels), ()))
        if judges := self.scores.panel:
            self.panels = [judges, *(panel for panel in self.panels if set(panel).isdisjoint(judges))]
        self.panel = self.panels[0] if self.panels else ()
        leads = others and others[0] == min([*others, *listed]) and others[0] not in self.panel
        if not ids and leads and self._tell_rows_apart((others[0],), (*others[1:], *listed)):
            ids = (others.pop(0),)
        self.ids, self.others = ids or (() if table.sheet.index is None else (table.sheet.index,)), others
        grouped = set(self.scores.doubtful).union(*self.panels)
        self.answers = listed or tuple(place for place in others if place in grouped or not self._is_aside(place))

    def _is_aside(self, place: int) -> bool:
        voters = [self.columns[voter] for voter in self.panel if self.header[place]]
        return is_list_position(self.header[place]) or evidence.is_aside(self.columns[place], voters)

    def _tell_rows_apart(self, ids: Places, voters: Places = ()) -> bool:
        """Among the rows of the busiest voter, as stacked files may each have voters of their own."""
        keys = self.table.keys(ids)[max((self.columns[p].filled for p in voters), key=np.sum, default=slice(None))]
        return count_distinct(keys) >= evidence.MOSTLY * len(keys)

    def _lift(self, ids: Places, voters: Places) -> float:
        label, rows, voter = melted([self.columns[place] for place in voters], evidence.CELLS_COMPARED)
        if self.scores.panel and (numbers := numbers_in(label)) is not None:  # scores agree if both are high, or low
            cells = numbers[label.codes]
            label = Column.of(["low", "high"], (cells > np.nanmedian(cells)).astype(np.int32))
        return evidence.lift(label, self.table.keys(ids)[rows], voter)

    def _never_outvoted(self, panel: Places) -> dict[int, float]:
        return evidence.never_outvoted({place: self.columns[place] for place in panel})

    def readings(self) -> Iterator[Reading]:
        """The shape that the options name, or else every shape that the table may have, each with its doubt."""
        table, layout = self.table, self.table.layout
        if layout.count:
            yield self._counts(self.answers)
        elif layout.voter_rows:
            yield from self._voter_rows()
        elif len(self.given["voter"]) == 1 and not layout.wide:
            table.doubts.append("no column is named as the label")
            yield from self._voter_rows()
        elif layout.wide or layout.voter:
            yield from self._task_rows(self.answers)
        else:
            if classes := self._classes():
                table.doubts.append(f"{table.names(classes)} look like each class's count or share of the votes")
                yield self._counts(classes)
            elif doubt := self._why_voter_rows:
                table.doubts.append(doubt)
                yield from self._voter_rows()
            for panel in self.panels:
                if doubt := self._doubt_of_others(panel):
                    table.doubts.append(doubt)
                for own in (*self._questions(panel), panel):
                    yield from self._task_rows(own)
            if more := set(self.scores.doubtful).intersection(self.others).difference(self.panel):
                yield from self._task_rows(tuple(sorted({*self.panel, *more})))

    def _families(self, panel: Places) -> list[Places]:
        return numbered_families({place: self.header[place] for place in panel})

    def _questions(self, panel: Places) -> list[Places]:
        """The columns of each question, where voters answer several with like labels, as in `tone 1` and `style 1`."""
        families = self._families(panel)
        if len(families) < 2 or {len(own) for own in families} != {len(panel) / len(families)}:
            return []
        if min(self._lift((), own) for own in families) < self._lift((), panel) + evidence.CLEAR_LIFT / 2:
            return []  # they agree across the groups too, as experts and a crowd do
        self.table.doubts.append(f"{self.table.names(own[0] for own in families)} may answer different questions")
        return families

    def _classes(self) -> Places:
        """The columns that look like counts by class. Numbers that stand beside a plain panel of voters do not."""
        table = self.table
        places = [p for p in self.others if not (table.are_voters(p) or table.is_counter(p))]
        places = [p for p in places if self.header[p] and plain(self.header[p]) not in RANKS["label"]]
        classes = evidence.counts_among({place: self.columns[place] for place in places})
        if self.scores.may_be_counts and set(self.panel) <= set(places):
            classes = classes or self.panel
        is_beside = self.panel and set(classes).isdisjoint(self.panel) and not self._doubt_of_others(self.panel)
        are_numbered = all(self.header[place][:1].isdigit() for place in classes)  # as the counts of grades are
        return () if is_beside or self._is_long() or (self.scores.are_related and not are_numbered) else classes

    def _is_long(self) -> bool:
        """Whether a column names voters, and the rows are not plainly tasks."""
        table = self.table
        has_voters = any(table.are_voters(place) and table.distinct(place) > 1 for place in table.named("voter"))
        is_named = self.given["task"] or table.named("task")
        return has_voters and not (is_named and table.distinct(*self.ids) == table.rows)

    def _counts(self, classes: Places) -> Reading:
        """The reading as counts. A truth that is coded otherwise, as by the classes' numbers, is of no use."""
        names = {plain(last_part(self.header[place])) for place in classes}
        golds = [place for place in self.table.golds if not names.isdisjoint(map(plain, self.columns[place].names))]
        gold = next(iter(self.given["gold"] or golds), None)
        return Reading(self.table, COUNTS, self.ids, classes, gold=gold, support=3)

    @cached_property
    def _why_voter_rows(self) -> str:
        """A reason to think that each row is a voter and not a task, or none."""
        table, panel, first = self.table, self.panel, self.header[0]
        is_named = any(plain(self.header[place]) != "id" for place in table.named("task"))
        if self.given["task"] or is_named or (panel and table.are_voters(*panel)):
            return ""
        names_people = rank(first, "voter") is not None and table.distinct(0) == table.rows
        is_form = plain(first) == "timestamp" or (table.rows < len(panel) and self.columns[0].matches(TIME).any())
        if (names_people or is_form) and not table.named("task"):
            return "it looks like a form's export, with a row for each voter"
        if len(panel) < 3:
            return ""
        # Few cells prove little, and tasks mostly outnumber voters.
        tallness = np.clip(np.log2(table.rows / len(panel)), -1, 1)
        margin = (table.rows * len(panel)) ** -0.5 + evidence.CLEAR_LIFT * tallness
        if self._lift(self.ids, panel) < -margin:
            return "its cells agree more down the columns than along the rows, so each row may be a voter"
        return ""

    def _voter_rows(self) -> Iterator[Reading]:
        """The readings with a row for each voter. A form may ask about its voters too, so its panel is also offered."""
        table, is_guess = self.table, not self.table.layout.voter_rows
        people = [*table.named("voter"), *(place for place in table.spare if plain(self.header[place]) in PERSONS)]
        choices = [*((place,) for place in people if self.columns[place].filled.all()), self.ids]
        ids = self.given["voter"] or next((own for own in choices if table.distinct(*own) == table.rows), ())
        tasks = tuple(place for place in self.answers if place not in (*ids, *people))
        panel = tuple(place for place in self.panel if place not in (*ids, *people))
        if not tasks or (is_guess and (self.given["task"] or not self._tell_rows_apart(ids))):
            return
        reading = Reading(table, VOTER_ROWS, ids, tasks, support=2, lift=-self._lift(ids, panel or tasks))
        if is_guess and len(tasks) > len(panel) > len(tasks) / 2:
            yield replace(reading, across=panel)
        yield reading

    def _doubt_of_others(self, panel: Places) -> str:
        """A reason not to take that panel for all the voters, or none."""
        table = self.table
        if not table.sheet.headed:
            return "it has no header"
        if self._is_long():
            return "no column is named as the task or the label of those voters"
        likely = {place for place in self.answers if table.are_voters(place) or place in self.scores.doubtful}
        others = [place for place in sorted({*self.answers} - {*panel}) if table.distinct(place) > 1 or place in likely]
        are_suggestive = any(place in likely or words(self.header[place]) & RESULTS for place in others)
        if others and (self.panels[1:] or are_suggestive or not table.are_voters(*panel)):
            return f"{table.names(others)} may or may not hold votes, beside {table.names(panel)}"
        if panel == self.scores.doubtful:
            return f"{table.names(panel)} may hold scores, but their ranges differ"
        return ""

    def _task_ids(self, panel: Places) -> list[Places]:
        """Rows that share their id are samples of one task, or a second column tells their tasks apart."""
        rest = [place for place in self.others if place not in panel]
        more = max(rest, key=lambda p: (self.table.is_counter(p), self.table.distinct(*self.ids, p)), default=None)
        if more is None or is_run(self.header[more]) or not self._tell_rows_apart((*self.ids, more), panel):
            return [self.ids]
        return [self.ids, (*self.ids, more)] if self.table.is_counter(more) else [(*self.ids, more)]

    def _task_rows(self, panel: Places) -> Iterator[Reading]:
        """The readings with a row for each task and that panel's columns as voters."""
        table, choices = self.table, [self.ids]
        if not (self.given["task"] or table.layout.wide or self._tell_rows_apart(self.ids, panel)):
            table.doubts.append(f"{table.names(self.ids)} does not tell the rows apart")
            choices = self._task_ids(panel)
        results = () if self.given["voter"] else self._results_among(panel)
        if results:
            table.doubts.append(f"{table.names(results)} may be the truth or the majority or a summary, and no voter")
        has_named_voters = table.are_voters(*panel)
        has_named_tasks = any(rank(self.header[place], "task") is not None for place in self.ids)
        is_numbered = self._families(panel) == [panel] and not self._why_voter_rows  # tasks are numbered too
        support = (has_named_voters or is_numbered) + has_named_tasks + (1 if self.ids else 0.75)
        has_own_rows = self.ids not in ((), (table.sheet.index,)) and table.distinct(*self.ids) == table.rows
        is_possible = has_named_voters or has_own_rows or (not self._is_long() and (table.sheet.headed or 0 in panel))
        lift = self._lift(choices[-1], panel) if table.doubts else 0
        for ids, (voters, gold) in product(choices, self._voters_and_gold(panel, results)):
            if not table.doubts or (is_possible and voters[1:]):
                yield Reading(table, WIDE, ids, voters, None, gold, support, lift)

    def _voters_and_gold(self, panel: Places, results: Places) -> Iterator[tuple[Places, int | None]]:
        """Each way to split the panel. What only its values show to be the majority is not offered as the truth."""
        table, voters = self.table, tuple(place for place in panel if place not in results)
        golds: list[int | None] = [*(table.gold_truths or table.golds)]
        truths = [p for p in results if words(self.header[p]) & (RESULTS | MAKERS_OF_GOLD) and not table.gold_is_apart]
        chances = self._never_outvoted(panel) if truths else {}
        choices = sorted([*truths, None], key=lambda place: place is not None and chances.get(place, 1) < UNLIKELY)
        if voters:
            yield from ((voters, gold) for gold in golds or choices)
        if results and all(words(self.header[place]).isdisjoint(RESULTS) for place in results):
            yield panel, next(iter(golds), None)  # a human may be one voter among the others

    def _results_among(self, panel: Places) -> Places:
        """Those named as a truth or a result, in a word that the others' names lack; or a summary of the others."""
        table = self.table
        signs = RESULTS if table.golds or table.gold_is_apart or table.layout.wide else RESULTS | MAKERS_OF_GOLD
        own = {place: words(self.header[place]) & signs for place in panel}
        uses, plainly = Counter(word for found in own.values() for word in found), {*RESULTS, *RANKS["gold"]}
        named = [p for p in panel if plain(self.header[p]) in plainly or any(uses[word] == 1 for word in own[p])]
        found = tuple(p for p in panel if p in named or (p in self.scores.derived and not table.layout.wide))
        are_voters = table.layout.wide or table.are_voters(*panel) or self._families(panel) == [panel]
        if found or are_voters or panel == self.scores.panel:
            return found
        chances = self._never_outvoted(panel)
        unnumbered = [place for place in panel if not self.header[place][-1:].isdigit()]
        if len(unnumbered) == 1 and chances.get(unnumbered[0], 1) < 1:
            return tuple(unnumbered)
        if list(chances) == [panel[-1]] and chances[panel[-1]] < 1 / 2:  # a majority is mostly added at the end
            return panel[-1:]
        unlikely = tuple(place for place, chance in chances.items() if chance * len(panel) < UNLIKELY)
        return unlikely if len(unlikely) == 1 else ()  # several may simply be right


def wide_readings(table: Columns) -> list[Reading]:
    return [] if table.export.tool or table.given["label"] else list(WideTable(table).readings())
