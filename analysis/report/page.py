"""A report as one self-contained page: the finding, the contents, and sections of prose, tables and figures.

All text is plain, and the template escapes it.
"""

import base64
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from analysis.figures.style import lacks_glyphs, save_figure
from analysis.table import Table

TEMPLATE = Path(__file__).with_name("page.html.jinja")


class Picture(NamedTuple):
    """A figure, which is drawn when the page is written, and saved beside it as figures/NAME.png and .svg."""

    name: str
    title: str
    caption: str
    draw: Callable[[], Figure]


Part = str | dict[str, str] | Table | Picture  # a string is a paragraph, and a dict has terms and their meanings
Spread = Callable[[Sequence[Callable[[], Any]]], list[Any]]


def key_table(labels: Mapping[str, Mapping[str, str]]) -> Table:
    """The key to the labels that are not their names. `labels` has the `short_labels` of each kind, such as "class"."""
    rows = [[label, kind, name] for kind, own in labels.items() for name, label in own.items() if label != name]
    return Table(["Label", "Of the", "Name in full"], rows, "Key to short labels")


def in_turn(tasks: Sequence[Callable[[], Any]]) -> list[Any]:
    return [task() for task in tasks]


def write_page(
    folder: Path,
    title: str,
    findings: Sequence[str],
    sections: Mapping[str, Sequence[Part]],
    versions: Mapping[str, str],
    spread: Spread = in_turn,
) -> None:
    """Writes report.html and its figures.

    Args:
        findings: The first leads the page, so it should be one plain sentence.
        sections: From each heading to its parts. Empty ones are left out. Those under the heading "" come before the
            contents.
        spread: Runs the tasks that make the parts, perhaps in other processes, and gives their results in order.
    """
    rendered = iter(spread([partial(_rendered, part, folder) for parts in sections.values() for part in parts]))
    shown = {heading: list(filter(None, islice(rendered, len(parts)))) for heading, parts in sections.items()}
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    page = jinja.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        title=title,
        findings=findings,
        sections={heading: parts for heading, parts in shown.items() if parts},
        versions=versions,
        anchor=_anchor,
    )
    (folder / "report.html").write_text(page, encoding="utf-8", newline="\n")


def _rendered(part: Part, folder: Path) -> dict[str, Any] | None:
    """What the template needs of a part, or None if it is empty."""
    if isinstance(part, str):
        return {"kind": "paragraph", "text": part} if part else None
    if isinstance(part, dict):
        return {"kind": "terms", "meanings": part}
    if isinstance(part, Table):
        return {"kind": "table", **part._asdict(), "name": _anchor(part.title)} if part.rows else None
    figure, stem = part.draw(), folder / "figures" / part.name
    stem.parent.mkdir(parents=True, exist_ok=True)
    save_figure(figure, stem)
    svg = Path(f"{stem}.svg").read_bytes()
    # As an image rather than inline, so that one figure's ids and styles cannot reach another.
    image = {"source": f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}", "inches": figure.get_figwidth()}
    words = {"name": part.name, "title": part.title, "caption": part.caption}
    return {"kind": "picture", **words, **image, "lacks_glyphs": lacks_glyphs(svg.decode())}


def _anchor(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower()).strip("-")
