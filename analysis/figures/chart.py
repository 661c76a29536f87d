"""A grid of subplots with their headings, one legend and a footnote, which Matplotlib's constrained layout places."""

import textwrap
from collections.abc import Sequence
from io import BytesIO
from math import ceil
from typing import Any

import numpy as np
from matplotlib import rc_context, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.textpath import text_to_path
from matplotlib.ticker import AutoLocator, MaxNLocator
from matplotlib.transforms import Bbox, offset_copy

from analysis.figures.scales import log_ticks
from analysis.figures.style import DOTS_PER_INCH, LETTER_WIDTH, house_style, is_unset, scaled
from analysis.labels import printable, text_width

UsersAxes = Axes | Sequence[Axes] | np.ndarray | None
# Lengths are in inches.
FIGURE_WIDTHS = {1: 4.6, 2: 7.4}  # by the number of columns
WIDEST, NARROWEST_COLUMN, LOWEST_SUBPLOT = 8.4, 1.9, 1.1
Y_LABELS, COLOUR_BAR, LEGEND, GAP = 0.65, 0.85, 0.7, 0.08  # the room that each usually takes
LINE_HEIGHT = 1.25  # over the font size


class ChartFigure(Figure):
    """Wraps its text again when it is resized, and shows itself in a notebook although pyplot does not know it."""

    chart: "Chart | None" = None

    def set_size_inches(self, *args: Any, **kwargs: Any) -> None:
        before = self.get_size_inches()
        super().set_size_inches(*args, **kwargs)
        if self.chart and (self.get_size_inches() != before).any():  # saving sets the same size again
            with house_style(), rc_context(self.chart.fonts):
                self.chart.lay_out(keep_height=True)

    def tight_layout(self, **_: Any) -> None:
        """Does nothing: the chart is laid out already, and this would take the room of its headings and legend."""

    def _repr_png_(self) -> bytes:
        with house_style(), BytesIO() as image:
            self.savefig(image, format="png", dpi=120)
            return image.getvalue()


class Chart:
    """A figure in the making, on the user's `ax` or else new and `width` wide. Draw on `axes`, then call `finish`.

    Attributes:
        width, height: Roughly those of one subplot, without its labels.
    """

    def __init__(
        self,
        count: int = 1,
        ax: UsersAxes = None,
        width: float | None = None,
        *,
        columns: int | None = None,
        height: float = 2.3,
        has_colour_bar: bool = False,
    ) -> None:
        self.on_users_axes = ax is not None
        self._most_columns = columns or (2 if count == 4 else min(count, 3))
        self._beside = COLOUR_BAR if has_colour_bar else 0
        if ax is None:
            size = width or FIGURE_WIDTHS.get(self._most_columns, WIDEST), height
            self.figure: Figure = ChartFigure(size, DOTS_PER_INCH, layout="none")  # type: ignore[arg-type]
            FigureCanvasAgg(self.figure)
            # The legend goes under the subfigure, and the footnote under the figure: in one margin they would overlap.
            self._body = self.figure.add_subfigure(self.figure.add_gridspec()[0])
            self.axes: list[Axes] = [self._body.add_subplot() for _ in range(count)]
            self.width = (size[0] - self._beside) / self._columns - Y_LABELS
            self.height = min(height, self.width if has_colour_bar else 0.85 * self.width)  # a heat map is square
            if is_unset("axes.grid"):
                for subplot in self.axes:
                    subplot.grid(axis="y", alpha=0.28)
        else:
            self.axes = list(np.ravel(np.array(ax, object)))
            if len(self.axes) != count:
                raise ValueError(f"this figure has {count} panels: give `ax` as many, or choose `cells` and `rules`")
            self.figure = self.axes[0].figure.figure  # past a subfigure
            self.width = max(0.5, self.axes[0].bbox.width / self.figure.dpi - self._beside)
            self.height = max(0.5, self.axes[0].bbox.height / self.figure.dpi - LEGEND)
        self.fonts: Any = {key: rcParams[key] for key in rcParams if key.startswith(("font.", "text.", "legend."))}
        self.titles: dict[Axes, str] = dict.fromkeys(self.axes, "")  # lines are joined as far as they fit
        self._notes: dict[Axes, list[str]] = {ax: [] for ax in self.axes}
        self._entries: dict[str, tuple[float, Artist]] = {}
        self._footnotes: list[str] = []
        self._wrapped: list[Artist] = []  # what `lay_out` replaces

    def note(self, ax: Axes, text: str) -> None:
        """Adds a line under the subplot's title."""
        self._notes[ax].append(text)

    def key(self, label: str, handle: Artist, rank: float = 0) -> None:
        """Adds an entry to the legend, once. Lower ranks come first."""
        self._entries.setdefault(printable(label), (rank, handle))

    def footnote(self, text: str) -> None:
        """Adds a sentence, once. Figures are published without the report, so they say what they leave out."""
        if text and text not in self._footnotes:
            self._footnotes.append(text)

    def colour_bar(self, colours: ScalarMappable, meaning: str, extend: str = "neither") -> Colorbar:
        """Adds one beside the first row."""
        ax = self.axes[-1 if self.on_users_axes else self._columns - 1]
        strip = ax.inset_axes((1 + 0.1 / self.width, 0, 0.12 / self.width, 1))
        label = wrap(meaning, self.height + 0.5, rcParams["font.size"])
        return self.figure.colorbar(colours, cax=strip, extend=extend, label=label)

    def finish(self) -> Figure:
        """Gives each log axis its ticks, and says in its label that it is one. Then places all the text."""
        for ax in self.axes:
            for axis, room in ((ax.xaxis, self.width + 0.3), (ax.yaxis, self.height + 0.5)):
                label = axis.get_label_text()
                if axis.get_scale() == "log":
                    log_ticks(axis)
                    label += " (log scale)"
                elif isinstance(axis.get_major_locator(), AutoLocator):  # its ticks would change after the layout
                    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
                axis.label.set(**_literal(wrap(label, room, axis.label.get_fontproperties().get_size())))
        if self.on_users_axes:
            self._finish_users_axes()
        else:
            self.lay_out(keep_height=False)
            self.figure.chart = self  # type: ignore[attr-defined]
        return self.figure

    def lay_out(self, keep_height: bool) -> None:
        """Fits all to the figure's width. Its height follows or, if it is kept and too low, the small print goes."""
        columns = self._columns
        grid = self._body.add_gridspec(ceil(len(self.axes) / columns), columns)
        for place, ax in enumerate(self.axes):
            ax.set_subplotspec(grid[place])
            if len(self.axes) > 2:  # a label that a row or column shares stands at its end
                ax.yaxis.label.set_visible(place % columns == 0 or ax.get_ylabel() != self.axes[place - 1].get_ylabel())
                ax.xaxis.label.set_visible(ax.get_xlabel() not in map(Axes.get_xlabel, self.axes[place + columns :]))
        text_height = self._write_text(small_print=True)
        if not keep_height:
            Figure.set_size_inches(self.figure, self.figure.get_figwidth(), text_height + grid.nrows * self.height)
        elif self.figure.get_figheight() < text_height + grid.nrows * LOWEST_SUBPLOT:
            self._write_text(small_print=False)
        ConstrainedLayoutEngine().execute(self.figure)  # once: as the figure's engine it would run for each file saved

    @property
    def _columns(self) -> int:
        return max(1, min(self._most_columns, int(self.figure.get_figwidth() / NARROWEST_COLUMN)))

    def _write_text(self, small_print: bool) -> float:
        """Writes headings, legend and footnote. Returns the height that they and the labels of x take."""
        while self._wrapped:
            self._wrapped.pop().remove()
        width, columns, size = self.figure.get_figwidth(), self._columns, scaled(8.5, "font.size")
        room = (width - self._beside) / columns - max(_extent(ax.yaxis).width for ax in self.axes) - 2 * GAP
        quiet: dict[str, Any] = {"size": size, "alpha": 0.7, "parse_math": False}
        footnote = wrap(" ".join(self._footnotes), width - 2 * GAP, size) if small_print else ""
        height = _extent(self.figure.supxlabel(footnote, **quiet)).height + GAP
        if self._entries:
            self._wrapped.append(self._legend(self._body, width - GAP, loc="outside lower center"))
            height += _extent(self._wrapped[-1]).height + GAP
        for start in range(0, len(self.axes), columns):
            row = self.axes[start : start + columns]
            notes = [[wrap(note, room, size) for note in self._notes[ax] if small_print] for ax in row]
            pad = max(len("\n".join(own).splitlines()) for own in notes) * size * LINE_HEIGHT + 4  # in points
            titles = []
            for ax, own in zip(row, notes, strict=True):
                over = offset_copy(ax.transAxes, self.figure, y=pad - 1, units="points")
                self._wrapped.append(ax.text(0, 1, "\n".join(own), quiet, va="top", transform=over))
                titles.append(_set_title(ax, self._title_lines(ax), room, y=1, pad=pad + 3))
            height += max(_extent(title).height for title in titles) + pad / 72
            height += max(_extent(ax.xaxis).height for ax in row) + 2 * GAP
        return height

    def _title_lines(self, ax: Axes) -> list[str]:
        """A line that a whole column shares stands only at its top."""
        column = self.axes[self.axes.index(ax) % self._columns :: self._columns]
        titles = [self.titles[other].split("\n") for other in column]
        lines = self.titles[ax].split("\n")
        return [line for line in lines if ax is column[0] or not all(line in title for title in titles)]

    def _legend(self, owner: Any, room: float, **placing: Any) -> Legend:
        labels = sorted(self._entries, key=lambda label: self._entries[label][0])
        handles = [self._entries[label][1] for label in labels]
        blanks = ["-"] * len(labels)  # matplotlib would drop a label that starts with an underscore
        spacing = {"columnspacing": 1.2, "handlelength": 2, "handletextpad": 0.5, "labelspacing": 0.35}
        columns = _legend_columns(labels, room)
        legend = owner.legend(handles, blanks, ncols=columns, frameon=False, borderaxespad=0, **spacing, **placing)
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(**_literal(label))
        return legend

    def _finish_users_axes(self) -> None:
        """The notes and the footnote are left to the user's caption, as each axes' label."""
        for ax in self.axes:
            if self.titles[ax].strip():
                _set_title(ax, self.titles[ax].split("\n"), self.width + Y_LABELS / 2)
            ax.set_label(" ".join([*(f"{note}." for note in self._notes[ax]), *self._footnotes]))
        if self._entries:
            ax = self.axes[-1]
            inner, outer = ax.bbox.transformed(self.figure.dpi_scale_trans.inverted()), _extent(ax)
            corner = offset_copy(ax.transAxes, self.figure, outer.x1 - inner.x1, outer.y0 - inner.y0 - GAP / 2)
            room = inner.width + min(Y_LABELS, inner.x0 - max(outer.x0, 0))  # the labels may overhang the figure
            self._legend(ax, room, loc="upper right", bbox_to_anchor=(1, 0), bbox_transform=corner)
        if self.figure.get_layout_engine() is None:  # the legend would fall off the figure
            for ax in self.axes:
                _shrink_to_fit(ax)


def _shrink_to_fit(ax: Axes) -> None:
    """Keeps the user's axes and their text within their part of the grid. A layout engine would move the others too."""
    allowed = ax.figure.bbox
    if place := ax.get_subplotspec():
        rows, columns = place.get_gridspec().get_geometry()
        across, down = place.colspan, place.rowspan
        edges = across.start / columns, 1 - down.stop / rows, across.stop / columns, 1 - down.start / rows
        allowed = Bbox.from_extents(*edges).transformed(ax.figure.transSubfigure)
    outer = (ax.get_tightbbox() or ax.bbox).padded(GAP / 2 * ax.figure.dpi)
    low = ax.bbox.min + np.maximum(np.subtract(allowed.min, outer.min), 0)
    high = ax.bbox.max - np.maximum(np.subtract(outer.max, allowed.max), 0)
    if (low < high).all():
        ax.set_position(Bbox([low, high]).transformed(ax.figure.transSubfigure.inverted()))
        ax.set_in_layout(True)


def _literal(text: str) -> dict[str, Any]:
    """Properties of a `Text` under which users' names are no formulas, yet one that the user puts there later is."""
    return {"text": text, "parse_math": "$" not in text, "usetex": False}


def wrap(text: str, inches: float, size: float) -> str:
    """Breaks text into lines. Matplotlib's own wrapping knows only the figure's edges, and reads $x$ as a formula.

    A value stays with its equals sign, and a key that is too long for a line breaks at its last dot.
    """
    text = printable(text)
    room = max(4, int(inches / (size * LETTER_WIDTH) * len(text) / max(1, text_width(text))))
    words = (
        " .".join(word.rsplit(".", 1)) if len(word) > room and word[-1].isalpha() else word for word in text.split()
    )
    return textwrap.fill(" ".join(words).replace(" = ", " =\0"), room, break_on_hyphens=False).replace("\0", " ")


def _set_title(ax: Axes, parts: list[str], room: float, **placing: Any) -> Artist:
    """Puts as many parts on a line as fit into `room` inches."""
    title = ax.set_title("", **placing)
    size = 1.1 * title.get_fontproperties().get_size()  # it may be bold
    lines: list[str] = []
    for part in filter(None, parts):
        if lines and "\n" not in wrap(f"{lines[-1]} · {part}", room, size):
            lines[-1] += f" · {printable(part)}"
        else:
            lines.append(wrap(part, room, size))
    title.set(**_literal("\n".join(lines)))
    return title


def _extent(artist: Artist) -> Bbox:
    """The box around an artist, in inches."""
    box = artist.get_tightbbox()
    if box is None or not np.isfinite(box.size).all():  # it shows nothing
        return Bbox.from_bounds(0, 0, 0, 0)
    return box.transformed(artist.figure.dpi_scale_trans.inverted())


def _legend_columns(labels: list[str], inches: float) -> int:
    """The columns of the lowest legend that fits."""
    font = FontProperties(size=rcParams["legend.fontsize"])
    points = (text_to_path.get_text_width_height_descent(label, font, False)[0] for label in labels)
    widths = [(own + 3.7 * font.get_size()) / 72 for own in points]  # with the handle and the gaps
    for rows in range(1, len(labels)):
        columns = ceil(len(labels) / rows)
        if sum(own.max() for own in np.array_split(widths, columns)) <= inches:
            return columns
    return 1
