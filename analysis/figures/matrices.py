"""The margins δ and the pooled transition matrix, as heat maps whose rows are the truth."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from analysis.cells import labels, regime_of, regime_scope
from analysis.figures.chart import FIGURE_WIDTHS, Chart
from analysis.figures.scales import NAMES_IN_FULL_SIZE, name_ticks
from analysis.figures.style import colour_map, scaled
from analysis.figures.view import View, figure_call
from analysis.results import BASELINE
from analysis.wording import counted

MOST_CLASSES = 24  # among hundreds, one negative margin would be less than a pixel
CLOSEST_ONLY = f"Only {MOST_CLASSES} classes: those with the smallest δ, and their rivals"
MARGIN = "Margin δ: the truth's lead"
INCHES_FOR_A_NUMBER, INCHES_FOR_A_NAME = 0.27, 0.14
SHORT_NAME = 8  # in letters. Longer ones leave no room for three matrices side by side
Matrices = dict[tuple[int, ...], pd.DataFrame]  # by the cells that have each


@figure_call
def margin_matrix(view: View) -> Chart:
    """δ[k, l], the lead of the truth k (row) over the rival l (column). Cells with the same matrix share a subplot."""
    margins = _distinct_margins(view)
    reach = max(delta.abs().max(axis=None) for delta in margins.values()) or 1
    return _draw(view, margins, "Rival class", MARGIN, "RdBu", (-reach, reach))


@figure_call
def transition_matrix(view: View) -> Chart:
    """p[k, l], the probability that a voter picked at random votes l (column) when the truth is k (row)."""
    # Each row of p sums to 1, which fixes the diagonal. Rounding may leave a 0 just below 0.
    matrices = {
        cells: delta.fillna(0).rsub((1 + delta.sum(axis=1)) / len(delta), axis=0).round(12).abs()
        for cells, delta in _distinct_margins(view).items()
    }
    top = max(matrix.max(axis=None) for matrix in matrices.values())
    return _draw(view, matrices, "Vote", "Probability of the vote", "Purples", (0, top))


def _distinct_margins(view: View) -> Matrices:
    """Each has its classes in the scenario's order, and an empty diagonal."""
    table = view.table("margins").dropna(subset="delta")
    if table.empty:
        raise ValueError("this figure needs δ, and the run has none for these cells")
    found: list[tuple[list[int], pd.DataFrame]] = []
    for cell in (cell for cell in view.cells if cell in table.index):
        rows = table.loc[[cell]]
        names = rows["class"].unique()
        delta = rows.pivot(index="class", columns="rival", values="delta").reindex(index=names, columns=names)
        for cells, other in found:
            if delta.index.equals(other.index) and np.allclose(delta, other, rtol=1e-9, atol=0, equal_nan=True):
                cells.append(cell)
                break
        else:
            found.append(([cell], delta))
    return {tuple(cells): delta for cells, delta in found}


def _draw(view: View, matrices: Matrices, across: str, meaning: str, palette: str, ends: tuple[float, float]) -> Chart:
    results, label = view.results, labels(view.results)["class"]
    many, long = max(map(len, matrices.values())) > NAMES_IN_FULL_SIZE, max(map(len, label.values())) > SHORT_NAME
    if many and long:  # only the whole width has room to name every row and column
        chart = Chart(len(matrices), view.ax, view.width or FIGURE_WIDTHS[2], columns=1, has_colour_bar=True)
    else:
        columns = min(len(matrices), 2) if many or long else None
        chart = Chart(len(matrices), view.ax, view.width, columns=columns, has_colour_bar=True)
    for ax, (cells, matrix) in zip(chart.axes, matrices.items(), strict=True):
        chart.titles[ax] = _shared_title(view, cells, len(matrices) == 1)
        chart.note(ax, regime_of(results, cells[0]))
        if len(matrix) > MOST_CLASSES:
            rows = results.classes.loc[[cells[0]]]
            kept = matrix.index.isin(closest_classes(rows[rows["rule"] == BASELINE], "delta_min"))
            matrix = matrix.loc[kept, kept]
            chart.note(ax, CLOSEST_ONLY)
        draw_matrix(chart, ax, matrix, label, palette, ends)
        ax.set(xlabel=across, ylabel="True class")
    if all(ax.texts for ax in chart.axes):  # the tiles hold their numbers
        chart.footnote(f"{meaning}.")
    else:
        chart.colour_bar(chart.axes[0].collections[-1], meaning)
    shown = [cell for cells in matrices for cell in cells]
    if len(matrices) == 1 < len(shown):
        chart.footnote(f"The same in the {len(shown)} cells compared, of {len(results.cells):,}.")
    else:
        chart.footnote(view.cell_key(shown))
    if regime_scope(results, shown):
        chart.footnote("Each row is that of the tasks of the final rounds on which its class fares worst.")
    return chart


def _shared_title(view: View, cells: tuple[int, ...], alone: bool) -> str:
    """The only subplot need not be told from others, so it is headed by just what its cells have in common."""
    titles = [view.title(cell).splitlines() for cell in cells]
    if alone or len(cells) == 1:
        return "\n".join(line for line in titles[0] if all(line in title for title in titles))
    return "\n".join([*titles[0], f"and {counted(len(cells) - 1, 'more cell')}"])


def closest_classes(rows: pd.DataFrame, margin: str) -> np.ndarray:
    """As many as a matrix can show, from the pairs of `class` and `rival` in which that column is smallest."""
    pairs = rows.sort_values(margin, kind="stable")[["class", "rival"]]
    return pd.unique(pairs.to_numpy().ravel())[:MOST_CLASSES]


def draw_matrix(
    chart: Chart, ax: Axes, matrix: pd.DataFrame, label: dict[str, str], palette: str, ends: tuple[float, float]
) -> None:
    """A square matrix, with its numbers if they fit. `ends` are those of the palette, and empty tiles are grey."""
    import seaborn

    names = [label.get(name, name) for name in matrix.index]
    centres = (np.arange(len(names)) + 0.5).tolist()
    side = max(1.0, chart.width + 0.15 - name_ticks(ax.yaxis, centres, names, chart.width, every=True))
    if chart.on_users_axes:
        side = min(side, chart.height + 0.3)
        chart.height = side
    else:
        chart.height = max(side, min(chart.width, INCHES_FOR_A_NAME * len(names)))
    tile = side / len(names)
    # Hidden, since seaborn draws the whole figure to test tick labels: slowly, and reading users' names as formulas.
    for figure in (chart.figure, ax.figure):
        figure.set_visible(False)
    seaborn.heatmap(
        matrix.to_numpy(float),
        ax=ax,
        cmap=colour_map(palette).with_extremes(bad="#dddddd"),
        norm=Normalize(*ends),
        annot=matrix.map(_entry) if tile >= INCHES_FOR_A_NUMBER else False,
        fmt="",
        annot_kws={"size": min(scaled(9, "font.size"), 25 * tile), "in_layout": False, "usetex": False},
        linewidths=0.5,
        cbar=False,
        xticklabels=False,
        yticklabels=False,
    )
    for figure in (chart.figure, ax.figure):
        figure.set_visible(True)
    name_ticks(ax.xaxis, centres, names, side, every=True)
    name_ticks(ax.yaxis, centres, names, chart.height, every=True)
    ax.tick_params(length=0)
    ax.grid(False)


def _entry(value: float) -> str:
    """Two decimals. Only an exact 0 is "0", and a negative margin keeps its sign however small it is."""
    if value == 0:
        return "0"
    return f"{value:.2f}".replace("0.", ".").replace("-", "−")
