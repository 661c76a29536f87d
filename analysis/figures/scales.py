"""The scale, range and ticks of an axis."""

import math
from collections.abc import Sequence
from typing import Literal

import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import FixedLocator, LogFormatterSciNotation, MaxNLocator, NullLocator

from analysis.figures.style import LETTER_WIDTH
from analysis.labels import text_width

Scale = Literal["linear", "log"]
NAMES_IN_FULL_SIZE = 12  # along one axis
SMALLEST_LEGIBLE = 6  # in points
SMALL_RATE = 0.01  # less cannot be told from 0 on an axis that reaches 1
LARGE_RATE = 0.1  # a log axis would squeeze such rates together
# The ticks in each decade, on a log axis of up to so many decades.
MULTIPLES: dict[float, list[float]] = {0.8: [1, 1.5, 2, 3, 5, 7], 2.2: [1, 2, 5], math.inf: [1]}


def scale_for(rows: pd.DataFrame) -> Scale:
    """Log where the final errors would be lost against 0. Seeing none in a few trials does not make one small."""
    rates = rows["final_error"].where(rows["final_error"] != 0, rows["final_high"] / 10)
    rates = rates[rates > 0]
    return "log" if rates.min() < SMALL_RATE or rates.max() < LARGE_RATE else "linear"


def fit_rates(axes: list[Axes], least_top: float = 0) -> None:
    """Gives the linear subplots one range from 0, and the logarithmic ones another. Neither goes far above 1."""
    linear = [ax for ax in axes if ax.get_yscale() == "linear"]
    top = min(1.0, 1.05 * max((ax.dataLim.ymax for ax in linear), default=1))
    top = max(top, least_top) if top > 0 else 1
    for ax in linear:
        ax.set_ylim(-0.03 * top, 1.03 * top)
    logarithmic = [ax for ax in axes if ax not in linear]
    if logarithmic:
        high = max(ax.dataLim.ymax for ax in logarithmic)
        high = high if 0 < high < 1 else 1.0
        fit_log(logarithmic, min(high / 5, *(ax.dataLim.minposy for ax in logarithmic)), high)


def fit_log(axes: list[Axes], low: float, high: float) -> None:
    """Gives log axes of y that range, with a margin."""
    margin = max(1.25, (high / low) ** 0.03)
    for ax in axes:
        ax.set_ylim(low / margin, high * margin)


def log_label(value: float, _position: float = 0) -> str:
    """A plain number while that is short, and else a power of ten."""
    if 1e-3 <= value < 1e5 or not rcParams["text.parse_math"]:
        return f"{value:,.6g}"
    return LogFormatterSciNotation()(value)


def log_ticks(axis: Axis) -> None:
    """Up to about six round ticks, whether the axis spans a fraction of a decade or hundreds."""
    low, high = map(math.log10, axis.get_view_interval())
    decades = high - low
    most = 5.5 if isinstance(axis, XAxis) else 7
    stride = next(step for step in (1, 2, 3, 5, 10, 20, 50, 100) if decades / step <= most)
    multiples = next(own for widest, own in MULTIPLES.items() if decades <= widest)
    powers = [power for power in range(math.floor(low), math.floor(high) + 1) if power % stride == 0]
    axis.set_major_locator(FixedLocator([multiple * 10.0**power for power in powers for multiple in multiples]))
    axis.set_major_formatter(log_label)
    axis.set_minor_locator(NullLocator())


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axis.set_major_formatter("{x:,.0f}")


def name_ticks(axis: Axis, places: Sequence[float], labels: Sequence[str], inches: float, every: bool = False) -> float:
    """Short labels along an axis of that length, upright and smaller if they must be. Returns the longest's length.

    They are thinned only where they would be illegible, and not even then if `every` one must show.
    """
    size = axis.get_major_ticks(1)[0].label1.get_fontproperties().get_size()
    size *= 1 if len(labels) <= NAMES_IN_FULL_SIZE else 0.85
    room = 72 * inches / len(labels)
    if every or room >= SMALLEST_LEGIBLE:
        size = min(size, room)
    stride = math.ceil(size / room)
    shown = list(labels)[::stride]
    longest = max(map(text_width, shown)) * size * LETTER_WIDTH
    upright = isinstance(axis, XAxis) and (1.1 * longest + 0.04) * len(shown) > inches
    axis.set_ticks(places[::stride], shown, size=size, rotation=90 if upright else 0, parse_math=False, usetex=False)
    return longest
