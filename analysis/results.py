"""The results folder of a run, read as tables."""

from collections.abc import Collection, Sequence
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from analysis import migration
from analysis.columns import COLUMNS, TEXT_COLUMNS, with_intervals
from analysis.stored import RUN, UnreadableResults, read_chunks, read_run, unreadable
from analysis.text import flat

BASELINE = "plurality"


class Results:
    """Tables are read when first asked for. Each is indexed by the number of its cell in the sweep.

    Attributes:
        scenario: The resolved scenario. Swept keys have the first cell's values.
        axes: For each axis of the sweep, its keys and their values.
        plain_keys: From each swept key in lower case and without quotes, to the key as it was typed.
    """

    def __init__(self, folder: str | Path) -> None:
        self._describe(Path(folder), read_run(Path(folder), "run"))

    def _describe(self, folder: Path, run: dict[str, Any]) -> None:
        self.folder, self.run = folder, run
        if not {"name", "scenario"} <= self.run.keys():
            raise UnreadableResults(f"{self.folder / RUN} is damaged. Run the scenario again.")
        self.name: str = self.run["name"]
        self.scenario: dict[str, Any] = self.run["scenario"]
        self.axes: list[dict[str, list[Any]]] = self.scenario["sweep"].get("together", [])
        self.keys = [key for axis in self.axes for key in axis]
        self.plain_keys = {key.lower().replace('"', ""): key for key in self.keys}
        if "rule_traits" not in run:
            run["rule_traits"] = migration.old_rule_traits(run, self.plain_keys)
        if "attackers" not in run:
            run["attackers"] = migration.old_attackers(run)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.folder)!r})"

    @cached_property
    def _points(self) -> list[list[Any]]:
        """The swept values of each cell, in the order of `keys`."""
        positions = product(*(zip(*axis.values(), strict=True) for axis in self.axes))
        return [[flat(value) for values in position for value in values] for position in positions]

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The swept values of each cell. Without a sweep, one row of no columns."""
        return pd.DataFrame(self._points, columns=self.keys).rename_axis("cell")

    def table(self, name: str, cells: Collection[int] | None = None) -> pd.DataFrame:
        """One table, or only some cells of it, which is how to read a large sweep in little memory."""
        if name not in COLUMNS:
            raise KeyError(f"{name!r} is not a table. Use one of: {', '.join(COLUMNS)}.")
        if name == "replications" and "replications.csv" not in self.run["files"]:
            raise UnreadableResults(
                f"{self.folder} has no row for each replication. Run it again with `record_replications = true`, "
                "or --set record_replications=true."
            )
        table = self._read(name, cells, COLUMNS[name]) if migration.has_table(self.run, name) else self.cells.iloc[:0]
        expected = self.cells.index if cells is None else self.cells.index.intersection(list(cells))
        if migration.lacks_rows(self.run, name, table, expected):
            raise unreadable(self.folder / f"{name}.csv", self.run, "it lacks some of its rows")
        return migration.upgrade_run_table(self.run, self.plain_keys, name, table, partial(self.table, cells=cells))

    def compare(self, rule: str, other: str = BASELINE) -> pd.DataFrame:
        """For each cell, `rule`'s final error less `other`'s on the same votes, with its 95% interval.

        The columns are the swept keys, `difference`, `difference_low` and `difference_high`.
        """
        rules = self.summary["rule"].unique().tolist()
        if rule == other or not {rule, other} <= set(rules):
            raise ValueError(f"Cannot compare {rule!r} with {other!r}. Name two of: {', '.join(rules)}.")
        if migration.has_table(self.run, "comparisons"):
            rows = self.comparisons[self.comparisons["other"] == other]
        elif other == BASELINE:
            rows = self.summary
        else:
            raise UnreadableResults(f"{self.folder} is of format 1, which compares only with {BASELINE}. Run it again.")
        return rows.loc[rows["rule"] == rule, [*self.keys, *with_intervals("difference")]]

    def _read(self, name: str, cells: Collection[int] | None, columns: Sequence[str]) -> pd.DataFrame:
        wanted = [*self.keys, *migration.stored_columns(self.run, name, columns)]
        chunks = read_chunks(self.folder, self.run, name, {*self.keys, *TEXT_COLUMNS}, wanted)
        return pd.concat(self._by_cell(name, chunk[wanted], cells) for chunk in chunks)

    @cached_property
    def _points_as_text(self) -> pd.MultiIndex:
        return pd.MultiIndex.from_tuples([tuple(map(str, point)) for point in self._points])

    def _by_cell(self, name: str, rows: pd.DataFrame, cells: Collection[int] | None) -> pd.DataFrame:
        """The rows of those cells, indexed by the cell that their swept values name."""
        numbers = [0] * len(rows)
        if self.keys:
            numbers = self._points_as_text.get_indexer(pd.MultiIndex.from_frame(rows[self.keys]))
        rows.index = pd.Index(numbers, name="cell", dtype=int)
        if (rows.index < 0).any():
            raise unreadable(self.folder / f"{name}.csv", self.run, "it has swept values that run.json does not list")
        if cells is not None:
            rows = rows[rows.index.isin(list(cells))]
        return rows.assign(**{key: self.cells[key].to_numpy()[rows.index] for key in self.keys})

    summary = cached_property(lambda self: self.table("summary"))
    trajectory = cached_property(lambda self: self.table("trajectory"))
    comparisons = cached_property(lambda self: self.table("comparisons"))
    stable_states = cached_property(lambda self: self.table("stable_states"))
    urn = cached_property(lambda self: self.table("urn"))
    replications = cached_property(lambda self: self.table("replications"))
    classes = cached_property(lambda self: self.table("classes"))
    weights = cached_property(lambda self: self.table("weights"))
    spread = cached_property(lambda self: self.table("spread"))
    locked_in = cached_property(lambda self: self.table("locked_in"))
    margins = cached_property(lambda self: self.table("margins"))
    theory = cached_property(lambda self: self.table("theory"))
    theory_by_class = cached_property(lambda self: self.table("theory_by_class"))
