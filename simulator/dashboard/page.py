"""The server's side of the page. The browser holds the controls and the round on show, and asks for views and files."""

import json
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import solara
from solara.util import CancelledError

from simulator.dashboard.link import opening
from simulator.dashboard.panel import Choice, ControlPanel
from simulator.dashboard.runs import Run, file_name, runs_of
from simulator.dashboard.view import view_of
from simulator.errors import InputError, RunError
from simulator.scenario import load_scenario
from simulator.scenario.files import as_toml

STYLE = Path(__file__).with_name("page.css").read_text(encoding="utf-8")

served = SimpleNamespace()  # for the panel: Solara finds a page by its module, and passes it nothing


class Reply(NamedTuple):
    """A run of a choice, or why there is none."""

    choice: Choice
    run: Run | str


@solara.component_vue("page.vue")
def Dashboard(panel: dict, opening: dict, answer: str, file: dict, event_ask: Callable, event_save: Callable) -> None:
    """`answer` is JSON text, which spares the browser from watching each of its many numbers."""


@solara.component
def Layout(children: list[solara.Element]) -> solara.Element:
    """In place of Solara's own, with its bar and its drawer."""
    return solara.Div(children=children)


@solara.component
def Page() -> None:
    panel: ControlPanel = served.panel
    query = solara.use_router().search or ""
    start = solara.use_memo(lambda: opening(panel, query), [])
    request, ask = solara.use_state(start)
    file, offer = solara.use_state(dict[str, Any]())
    choice, replication = request["choice"], request["replication"]
    reply: Any = solara.use_thread(partial(_replies, panel, choice), [choice], intrusive_cancel=False).value
    shown = solara.use_thread(partial(_as_json, reply, replication), [reply, replication], intrusive_cancel=False).value
    solara.Title(f"votefusion: {panel.name}")
    solara.Style(STYLE)
    Dashboard(
        panel=solara.use_memo(panel.for_page, []),
        opening=start,
        answer=shown or "null",
        file=file,
        event_ask=ask,
        event_save=lambda wanted: offer(wanted | _file(panel, wanted["choice"])),
    )


def _replies(panel: ControlPanel, choice: Choice, outdated: threading.Event) -> Iterator[Reply]:
    """Solara runs these in turn, so a drag's backlog is skipped."""
    try:
        for run in runs_of(panel.name, panel.document_of(choice), partial(_stop_if, outdated)):
            yield Reply(choice, run)
    except Exception as error:
        yield Reply(choice, _message(error))


def _as_json(reply: Reply | None, replication: int | None, outdated: threading.Event) -> str:
    """What was asked, with its view or its problem, so that the browser can tell whether it is up to date."""
    if reply is None:
        return ""
    asked = {"choice": reply.choice, "replication": replication}
    if isinstance(reply.run, str):
        return json.dumps({**asked, "problem": reply.run})
    try:
        view = view_of(reply.run, replication, partial(_stop_if, outdated))
        return json.dumps({**asked, "view": view}, allow_nan=False)
    except Exception as error:
        return json.dumps({**asked, "problem": _message(error)})


def _file(panel: ControlPanel, choice: Choice) -> dict[str, str]:
    """It waits for no run, and settings too large for the page can still be saved."""
    document = panel.document_of(choice)
    try:
        next(load_scenario(document).cells())
    except InputError as error:
        return {"problem": _message(error)}
    return {"name": file_name(panel.name, document), "text": as_toml(document)}


def _stop_if(outdated: threading.Event) -> None:
    if outdated.is_set():
        raise CancelledError


def _message(error: Exception) -> str:
    if isinstance(error, InputError | RunError):
        return str(error).removeprefix("scenario: ")
    return f"These settings cannot be played. {type(error).__name__}: {error}"
