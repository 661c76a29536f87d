"""Small real runs, and ways to read what a figure shows."""

import numpy as np
from matplotlib.legend import Legend
from matplotlib.text import Text

import simulator

ODD_NAMES = ["NA", "007", "<b>", "$x_", "$x$", "=1+1", "_hidden", "歩く", "ходьба"]


def group(count, gamma, kind="honest"):
    return {"kind": kind, "count": count, "gamma": gamma}


def sleepers(**timing):
    return {"good": group(8, 0.7), "liars": group(5, 1, "malicious") | {"start": 30} | timing}


def run(folders, **changes):
    """Eight honest voters against three liars, among whom δ = (0.6 × 8 - 0.9 × liars) / M."""
    voters = {"good": group(8, 0.6), "liars": group(3, 0.9, "malicious")}
    scenario = {"classes": 3, "rounds": 50, "replications": 100, "voters": voters, "rare_errors": "never"} | changes
    return simulator.run(scenario, out=folders.mktemp("run"), report=False, workers=1)


def lines(ax, label):
    return [line for line in ax.lines if line.get_label() == label]


def points(ax, label):
    (line,) = lines(ax, label)
    return np.asarray(line.get_xdata(), float), np.asarray(line.get_ydata(), float)


def level(ax, label):
    return points(ax, label)[1][0]


def tiles(ax):
    return np.ma.filled(ax.collections[0].get_array().astype(float), np.nan)


def words(artist):
    """All its text, as if no line had been wrapped."""
    return " ".join(" ".join(text.get_text() for text in artist.findobj(Text) if text.get_visible()).split())


def legend(figure):
    return [text.get_text() for text in figure.findobj(Legend)[0].get_texts()]


def rows_of(table, rule, cell=None):
    rows = table[table["rule"] == rule]
    return rows if cell is None else rows.loc[[cell]]


def theory(results, quantity):
    return results.theory.loc[results.theory["quantity"] == quantity, "value"].to_numpy()


def texts(table):
    return [[getattr(entry, "text", entry) for entry in row] for row in table.rows if not isinstance(row, str)]
