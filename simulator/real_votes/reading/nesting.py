"""Votes that are nested in lists get a row each."""

import re
from itertools import chain

import numpy as np

from analysis.wording import counted
from simulator.real_votes.reading.layout import Layout, best_named, namesakes
from simulator.real_votes.reading.sheet import Sheet, lists_in, unnested

KEY = re.compile(r'"([^"]+)": ')
CELLS_SEARCHED = 100


def asks_for(sheet: Sheet, name: str, roles: dict[str, list[str]]) -> bool:
    """Whether options name that list's entries. As the label alone, it is a choice that a tool wrote as a list."""
    inner = [own for names in roles.values() for own in names if own.startswith(f"{name}.") and own not in sheet.header]
    return bool(inner) or name in roles.get("voter", [])


def opened(sheet: Sheet, layout: Layout, parent: str = "") -> Sheet:
    """With the lists that the options ask for, or else that name voters at any depth, and the lists within those."""
    roles = {role: layout.given(role) for role in ("task", "voter", "label")}
    is_told = (
        layout.wide or layout.count or any(namesakes(sheet.header, name) for name in roles["voter"] or roles["label"])
    )
    lists = [name for name, column in zip(sheet.header, sheet.columns, strict=True) if lists_in(column)]
    lists = [name for name in lists if name.startswith(parent) and name not in layout.given("skip")]
    wanted = [name for name in lists if asks_for(sheet, name, roles)]
    wanted.sort(key=lambda name: not any(own.startswith(f"{name}.") for own in chain(*roles.values())))
    if not (wanted or is_told):
        wanted = [name for name in lists if _names_voters(sheet, name)]
    if not wanted:
        return sheet
    inner = unnested(sheet, wanted[0], along=[name for name in wanted if name in roles["voter"]])
    if empty := len(np.setdiff1d(sheet.numbers, inner.numbers)):
        inner.notes.append(f"Dropped {counted(empty, 'row')} with an empty list.")
    return opened(inner, layout, wanted[0])


def _names_voters(sheet: Sheet, name: str) -> bool:
    """Whether that column of lists, or a key within them, is named as voters are."""
    keys = KEY.findall(" ".join(sheet[name].names[:CELLS_SEARCHED]))
    return bool(best_named(dict(enumerate({name, *keys})), "voter"))
