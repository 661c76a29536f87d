"""The look of every figure, and its files. Colours are from the colour-blind-safe sets of Okabe and Ito, and of Tol."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib import rc_context, rcParams, rcParamsDefault
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from analysis.labels import WIDE_LABEL, short_labels
from analysis.results import BASELINE
from analysis.wording import rule_name

INK, MUTED, FAINT = "#1a1a1a", "#555555", "#c8c8c8"
FIXED_COLOURS = {  # by kind of rule
    BASELINE: "#E69F00",
    "truth-discovery": "#0072B2",
    "iwmv": "#CC79A7",
    "log-odds": "#009E73",
    "catd": "#56B4E9",
    "dawid-skene": "#D55E00",
    "bayes": "#777777",
    "ebcc": "#999933",
    "guarded": "#8856D0",
    "stake": "#8C6D31",
}
RULE_COLOURS = ("#AA3377", "#332288", "#44BB99", "#663300", "#EE8866", "#225522")  # for further rules
GROUP_COLOURS = ("#117733", "#88CCEE", "#AA4499", "#DDCC77", "#332288", "#CC6677", "#44AA99")
MARKERS = ("D", "P", "X", "*", "h", "p", "d")  # no triangles, which stand for limits
FIXED_MARKERS = dict(zip(FIXED_COLOURS, "osPXhp*d8H", strict=True))
DASHES = ("-", "--", ":", "-.")
FIXED_DASHES = dict.fromkeys(FIXED_COLOURS, "-") | {"ebcc": (0, (3, 3))}  # it often covers dawid-skene
WIDE_SCRIPT_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS")
MISSING_GLYPH = r"Glyph \d+ .*missing from|Matplotlib currently does not support .* natively"
DOTS_PER_INCH = 200
LETTER_WIDTH = 0.56 / 72  # on average, in inches for each point of font size
HOUSE_STYLE = {
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "axes.titleweight": "bold",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "pdf.fonttype": 42,  # many publishers refuse the default, Type 3
    "savefig.dpi": DOTS_PER_INCH,
    "svg.fonttype": "none",  # text stays text: editable, and shown in any script the viewer has a font for
    "svg.hashsalt": "votefusion",  # else the ids are random
}
SAVING: dict[str, dict[str, Any]] = {  # without dates, so that the bytes are the same every time
    "png": {"metadata": {"Software": None}, "pil_kwargs": {"compress_level": 1}},
    "svg": {"metadata": {"Date": None, "Creator": None}},
    "pdf": {"metadata": {"CreationDate": None, "Creator": None, "Producer": None}},
}


class Pen(NamedTuple):
    """How one series is drawn and named."""

    label: str
    colour: str
    marker: str = "o"
    dashes: Any = "-"
    width: float = 1.1

    @property
    def line(self) -> dict[str, Any]:
        """Arguments for a line. An empty `colour` is that of the text."""
        colour, width = self.colour or rcParams["text.color"], scaled(self.width, "lines.linewidth")
        return {"color": colour, "linestyle": self.dashes, "linewidth": width, "label": self.label}


def scaled(size: float, parameter: Any) -> float:
    """A size, changed by as much as the user has changed that one of the rcParams."""
    return size * rcParams[parameter] / rcParamsDefault[parameter]


def is_unset(parameter: Any) -> bool:
    """Whether the user has left that one of the rcParams at its default."""
    return bool(rcParams[parameter] == rcParamsDefault[parameter])


def pens_by_kind(kinds: Mapping[str, str | None]) -> dict[str, Pen]:
    """From each rule's kind. A built-in kind's colour goes to the rule named after it, or else to its first rule."""
    labels = short_labels(kinds, WIDE_LABEL)
    owners = {kind: rule for rule, kind in reversed(list(kinds.items()))}
    owners |= {rule: rule for rule, kind in kinds.items() if kind in (rule, None)}
    fixed = [kind for kind in FIXED_COLOURS if kind in owners]
    looks = {owners[kind]: (FIXED_COLOURS[kind], FIXED_MARKERS[kind], FIXED_DASHES[kind]) for kind in fixed}
    for i, rule in enumerate([rule for rule in kinds if rule not in looks]):
        lap, place = divmod(i, len(RULE_COLOURS))
        looks[rule] = RULE_COLOURS[place], MARKERS[i % len(MARKERS)], DASHES[lap % len(DASHES)]
    return _in_users_cycle({rule: Pen(rule_name(labels[rule]), *looks[rule]) for rule in kinds})


def group_pens(moved: pd.Series, groups: Collection[str]) -> dict[str, Pen]:
    """In the scenario's order. Where there are more groups than colours, those whose weight `moved` most get one."""
    named = groups if len(groups) <= len(GROUP_COLOURS) else moved.nlargest(len(GROUP_COLOURS)).index
    labels, ordered = short_labels(groups, WIDE_LABEL), [group for group in groups if group in named]
    pens = {group: Pen(labels[group], GROUP_COLOURS[i], MARKERS[i], width=1.8) for i, group in enumerate(ordered)}
    return _in_users_cycle(pens)


def _in_users_cycle(pens: dict[str, Pen]) -> dict[str, Pen]:
    if is_unset("axes.prop_cycle"):
        return pens
    return {
        name: pen._replace(colour=own.get("color", pen.colour), dashes=own.get("linestyle", pen.dashes))
        for (name, pen), own in zip(pens.items(), cycle(rcParams["axes.prop_cycle"]), strict=False)
    }


@cache
def _fallback_fonts() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *(font for font in WIDE_SCRIPT_FONTS if font in installed)]


@contextmanager
def house_style(on_users_axes: bool = False) -> Iterator[None]:
    """Holds for the block only, and fills in just those rcParams that the user has left at matplotlib's defaults."""
    size = rcParams["font.size"]
    ours: dict[Any, Any] = {"legend.fontsize": max((0.8 if on_users_axes else 0.9) * size, min(size, 7))}
    if not on_users_axes:
        ours |= HOUSE_STYLE | dict.fromkeys(("xtick.labelsize", "ytick.labelsize"), 0.9 * size)
    ours = {parameter: value for parameter, value in ours.items() if is_unset(parameter)}
    has_ours = is_unset("font.family") and is_unset("font.sans-serif")  # each further font slows every text
    ours["font.family"] = list(dict.fromkeys([*rcParams["font.family"], *_fallback_fonts()[has_ours:]]))
    ours["text.usetex"] = False  # δ and users' names are no LaTeX
    with rc_context(ours), warnings.catch_warnings():
        warnings.filterwarnings("ignore", MISSING_GLYPH)
        yield


def colour_map(name: str) -> Colormap:
    """One of seaborn's continuous palettes. Like every use of seaborn, this loads it only when a figure needs it."""
    import seaborn

    return seaborn.color_palette(name, as_cmap=True)


@house_style()
def save_figure(figure: Figure, stem: str | Path) -> None:
    """Writes STEM.png and STEM.svg or, where the name ends in .pdf, .png or .svg, that one file."""
    kind = Path(stem).suffix[1:].lower()
    files = {kind: stem} if kind in SAVING else {kind: f"{stem}.{kind}" for kind in ("png", "svg")}
    for kind, file in files.items():
        figure.savefig(file, **SAVING[kind])


def lacks_glyphs(text: str) -> bool:
    """Whether a PNG would show a box for some character, because no font installed here has it."""
    used = {ord(letter) for letter in set(text) if not letter.isspace()}
    for family in _fallback_fonts():
        font = get_font(findfont(FontProperties(family=[family])))
        used = {letter for letter in used if not font.get_char_index(letter)}
    return bool(used)
