"""Reads the settings that the page keeps in its address. Anyone can write one, so it only picks what controls offer."""

from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import parse_qs

from analysis.wording import some, swept_value
from simulator.dashboard.panel import Choice, ControlPanel
from simulator.rules import BASELINE

MOST_QUOTED = 4


def opening(panel: ControlPanel, query: str) -> dict[str, Any]:
    """How the page starts: the choice, the replication and the rule on show, and a notice of all that was ignored."""
    unused = parse_qs(query, keep_blank_values=True)
    unused.pop("token", None)
    if others := set(unused.pop("scenario", [])) - {panel.name}:
        notice = f"The address is for another scenario, “{swept_value(min(others))}”, so its settings were ignored."
        return opening(panel, "") | {"notice": notice}

    def take(key: str, offered: Sequence[Any], read: Callable[[str], Any] = _number) -> list[Any]:
        texts = unused.get(key, [])
        unused[key] = [text for text in texts if read(text) not in offered]
        return [value for value in map(read, texts) if value in offered]

    rules = take("rule", list(panel.rules), str) or panel.start["rules"]
    choice = Choice(
        sliders=[[slider.start, *take(slider.key, slider.stops)][-1] for slider in panel.sliders],
        rules=list(dict.fromkeys([BASELINE, *rules])),
        replications=[panel.start["replications"], *take("replications", panel.replications)][-1],
    )
    replication = [None, *take("replication", range(choice["replications"]))][-1]
    shown = [None, *take("show", choice["rules"], str)][-1]
    return {"choice": choice, "replication": replication, "shown": shown, "notice": _ignored(unused)}


def _number(text: str) -> float:
    """What is no number becomes one that no control offers."""
    try:
        value = float(text)
    except ValueError:
        return -1
    return int(value) if value.is_integer() else value


def _ignored(unused: dict[str, list[str]]) -> str:
    quoted = [f"“{swept_value(key)}={swept_value(text)}”" for key, texts in unused.items() for text in texts]
    named = some(quoted[:MOST_QUOTED], len(quoted))
    return f"No control offers {named}, so that part of the address was ignored." if quoted else ""
