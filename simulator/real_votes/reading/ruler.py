"""From the labels as they are spelt to numbers or grades, alike in the votes and in the gold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analysis.columns import INTERVAL
from simulator.errors import InputError
from simulator.real_votes.reading.evidence import LONGEST_SCALE
from simulator.real_votes.reading.labels import folded, single_labels
from simulator.real_votes.reading.layout import Layout
from simulator.real_votes.reading.numerals import LARGEST, Numerals, may_mean_no_vote, written
from simulator.real_votes.reading.sheet import TEXT, Column, Sheet
from simulator.real_votes.reading.wording import AmbiguousTable, listed, quoted
from simulator.real_votes.table import VoteTable
from simulator.votes import NONE

MOST_GRADES = 101
WIDEST_STEPS = 20  # grades that span more, such as 0, 50 and 100, count by rank
REVIEWED = ("label", "doubt", "confidence")
NUMBERED = re.compile(r"([+−-]?\d+(?:[.,]\d+)?)(?![.,]?\d)(.*)")  # 4 stars


@dataclass(frozen=True)
class Cells:
    """Labels, and the columns that they came from, so that a message can name the row."""

    label: Column
    sheet: Sheet
    places: Sequence[int]

    def refuse(self, wrong: np.ndarray, fault: str, fix: str) -> None:
        """Raises an error at the first text that is `wrong`, if any is. It takes the place of {} in `fix`."""
        if wrong.any():
            text = self.label.texts[int(wrong.argmax())].as_py()
            fix = fix.replace("{}", quoted(text))
            for place in self.places:
                column = single_labels(self.sheet.columns[place], Layout())
                self.sheet.refuse(place, column.where(pc.equal(column.texts, text)), fault, fix)
            raise InputError(f"the first row has {fault}: {quoted(text)}. {fix}")


class Ruler:
    """The numbers that got a vote, in rising order, and `codes`, each vote's position among them."""

    def __init__(self, votes: Cells, layout: Layout, is_guess: bool) -> None:
        self.layout, self.is_interval = layout, layout.scale == INTERVAL
        self.way_out = " If the votes are classes, give --scale nominal." if is_guess else ""
        self.voted = np.empty(0)
        self.marks: dict[str, bool] = {}
        self.names: dict[float, str] = dict(enumerate(layout.given("grades")))
        self.voted, places = np.unique(self._read(votes), return_inverse=True)
        self.codes = places.astype(np.int32)[votes.label.codes]

    def truths(self, gold: Cells) -> Column:
        """Respelt as the votes' grades are, or as numbers that Arrow reads back exactly."""
        numbers = self._read(gold)
        if self.is_interval:
            return Column.of(pa.array(numbers).cast(TEXT), gold.label.codes)
        return Column.of([self.names[number] for number in numbers], gold.label.codes)

    @property
    def classes(self) -> list[str]:
        return [] if self.is_interval else [self.names[number] for number in self.voted]

    def placed(self, table: VoteTable) -> VoteTable:
        """With the position of each grade, which those that only the gold has may shift."""
        if self.is_interval:
            return table
        by_name = {name: number for number, name in self.names.items()}
        numbers = np.array([by_name[name] for name in table.classes], float)
        are_steps = np.ptp(numbers) <= WIDEST_STEPS or self.layout.grades
        return replace(table, values=numbers if are_steps else numbers.argsort().argsort() + 0.0)

    def _read(self, cells: Cells) -> np.ndarray:
        """The number of each text."""
        if self.layout.grades:
            order = {folded(name): number for number, name in self.names.items()}
            numbers = np.array([order.get(folded(name), NONE) for name in cells.label.names], float)
            fix = "Add --grade {} in its place, or give --missing {} if it means no vote."
            cells.refuse(numbers == NONE, "a label that is not among those of --grade", fix)
            return numbers
        if self.is_interval:
            fix = "Write the number alone, without a unit. If it means no vote, give --missing {}."
            return self._numbers(cells, Numerals.of(cells.label.texts), fix)
        return self._grades(cells)

    def _numbers(self, cells: Cells, numerals: Numerals, fix: str) -> np.ndarray:
        # Gold that shows no decimal mark has that of the numbers beside it in a review file, or else that of the votes.
        beside = (Numerals.of(cells.sheet[name].texts).marks() for name in REVIEWED if "why" in cells.sheet.header)
        marks = numerals.marks() or next(filter(None, beside), self.marks)
        self.marks = self.marks if self.voted.size else marks
        numbers, doubtful = numerals.settled(marks, self.voted)
        cells.refuse(np.isnan(numbers), "no number", fix + self.way_out)
        cells.refuse(abs(numbers) > LARGEST, f"a number beyond {LARGEST:g}", "Correct or remove it." + self.way_out)
        fix = "Write thousands without a separator, and decimals with a point and a fourth digit, as in 1.2500."
        cells.refuse(doubtful, "a mark that may part decimals or thousands", fix + self.way_out)
        codes = cells.label.texts.filter(may_mean_no_vote(np.append(numbers, self.voted))[: len(numbers)]).to_pylist()
        if codes and not self.layout.exact_labels:
            raise AmbiguousTable(
                f"{listed(codes)} often means no vote, and lies apart from the other numbers.{self.way_out}",
                {
                    f"{listed(codes)} as an empty cell": [word for code in codes for word in ("--missing", code)],
                    f"{listed(codes)} as a number": ["--scale", str(self.layout.scale), "--exact-labels"],
                },
            )
        return numbers

    def _grades(self, cells: Cells) -> np.ndarray:
        names, is_bare = cells.label.names, ~np.isnan(Numerals.of(cells.label.texts).likeliest)
        found = [None if bare else NUMBERED.fullmatch(name) for name, bare in zip(names, is_bare, strict=True)]
        starts = [match[1] if match else name for name, match in zip(names, found, strict=True)]
        order = "Give each grade with --grade, the lowest first"
        fix = order + ". If it means no vote, give --missing {}."
        numbers = self._numbers(cells, Numerals.of(pa.array(starts, TEXT)), fix)
        if self.voted.size and not (self.voted % 1).any():
            cells.refuse(numbers % 1 > 0, "a fraction, among whole grades,", "For such gold give --scale interval.")
        if (count := len(np.union1d(numbers, self.voted))) > MOST_GRADES:
            raise InputError(f"{count:,} different numbers are too many for grades. Give --scale interval.")
        # 2a and 2b are two grades, and 3/5 is above 4/10, so the numbers alone would mislead.
        ends: dict[object, str] = {}
        for key in (numbers, ["/" if match and "/" in match[2][:2] else None for match in found]):
            pairs = zip(key, (folded(match[2]) if match else "" for match in found), strict=True)
            clashes = [bool(end) and own is not None and ends.setdefault(own, end) != end for own, end in pairs]
            cells.refuse(np.array(clashes), "a grade that its number does not place", order + ", or spell them alike.")
        units = [folded(match[2]).removesuffix("s") if match else "" for match in found]
        cells.refuse(_lack_an_order(numbers, units, self.voted), "a grade in another unit than others", f"{order}.")
        for place in np.lexsort((np.array(names), -cells.label.counts)):
            self.names.setdefault(numbers[place], names[place] if found[place] else written(numbers[place]))
        return numbers


def _lack_an_order(numbers: np.ndarray, ends: list[str], voted: np.ndarray) -> np.ndarray:
    """For each grade. `30 min` and `2 hours` do, unlike `1 poor` and `2 fair`, whose numbers only count up."""
    places = {(number, end) for number, end in zip(numbers, ends, strict=True) if end}
    words, steps = {end for _, end in places}, np.diff(np.union1d(numbers, voted))
    count_up = len(set(steps)) < 2 or (steps.sum() < LONGEST_SCALE and len(places) == len(words))
    return np.array(ends, bool) & (len(words) > 1 and not count_up)
