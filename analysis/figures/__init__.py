"""Figures of a results folder. Each call returns a matplotlib `Figure`, and all but `replay` take these arguments:

    results: A `Results`, or their folder.
    cells: Numbers from `results.cells`. A figure of single cells has a subplot for each, and a figure of the sweep one
        for each slice through them. By default it chooses a few itself.
    rules: The rules to draw. By default all or, of too many, the best and the worst.
    ax: Your own axes to draw on, or several, one for each subplot.
    width: Without `ax`, the figure's width in inches. Subplots stack as they must.
    scale: "linear" or "log" for errors, lock-in and counts. By default small ones get a log axis.

None changes the backend, rcParams or pyplot's state, and none averages: the tables hold the means and intervals.
"""

from analysis.figures.curves import amplification_curve, error_by_cost, error_curve, lock_in_curve
from analysis.figures.maps import amplification_map, best_rule_map, error_map, lock_in_map
from analysis.figures.matrices import margin_matrix, transition_matrix
from analysis.figures.replication import replay
from analysis.figures.rounds import error_by_round, hysteresis, lock_in_by_round
from analysis.figures.spread import error_by_class, error_spread
from analysis.figures.style import save_figure
from analysis.figures.urn import urn_function
from analysis.figures.voters import decay_slope, error_by_voters
from analysis.figures.weights import margin_by_round, weight_shares

__all__ = [
    "amplification_curve",
    "amplification_map",
    "best_rule_map",
    "decay_slope",
    "error_by_class",
    "error_by_cost",
    "error_by_round",
    "error_by_voters",
    "error_curve",
    "error_map",
    "error_spread",
    "hysteresis",
    "lock_in_by_round",
    "lock_in_curve",
    "lock_in_map",
    "margin_by_round",
    "margin_matrix",
    "replay",
    "save_figure",
    "transition_matrix",
    "urn_function",
    "weight_shares",
]
