"""A table as it is shown. The terminal, a report and the dashboard take the same one, and only lay it out."""

from collections.abc import Sequence
from typing import NamedTuple, Self


class Entry(NamedTuple):
    """One field of a table, with a remark such as its interval, which a page sets in small print."""

    text: str
    remark: str = ""
    is_code: bool = False

    def __str__(self) -> str:
        return f"{self.text} ({self.remark})" if self.remark else self.text


Fields = Sequence[Entry | str]


class Table(NamedTuple):
    """A row that is one string heads the rows under it. A report leaves out a table that has no rows."""

    headers: Sequence[str]
    rows: Sequence[Fields | str]
    title: str = ""
    note: str = ""

    def without_empty_columns(self) -> Self:
        fields = [row for row in self.rows if not isinstance(row, str)]
        kept = [place for place in range(len(self.headers)) if any(row[place] for row in fields)]
        rows = [row if isinstance(row, str) else [row[place] for place in kept] for row in self.rows]
        return self._replace(headers=[self.headers[place] for place in kept], rows=rows)
