"""Every figure: its file name, when a run gets it, and how to read it. A new figure is one more entry."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from matplotlib.figure import Figure

from analysis import figures
from analysis.cells import FEW_CELLS, final_tasks, predicted, ranked_rules, rule_rows
from analysis.figures.sweep import cost_axis, varying_axes, voter_axis
from analysis.figures.view import MOST_FACETS, View
from analysis.figures.weights import rules_with_margins, weighting_rules
from analysis.loops import learners
from analysis.results import BASELINE, Results

SWEEP, CELLS = "Across the sweep", "In detail"
MOST_FACETS_OF_CURVES = 4


class Exhibit(NamedTuple):
    name: str
    section: str
    title: str
    draw: Callable[[Results], Figure]
    needs: set[str]
    caption: str


def _properties(results: Results) -> set[str]:
    """What a run has that a figure may need."""
    view, summary, cells = View(results), results.summary, len(results.cells)
    axes, growth, trajectory = varying_axes(results), voter_axis(results), view.table("trajectory")
    by_cell, has_rounds = summary.groupby("cell")["votes_per_task"], trajectory["round"].max() > 1
    swept_cost, delta = cost_axis(results), rule_rows(results, BASELINE)["delta_min"]
    curves = cells > 2 and cells <= MOST_FACETS_OF_CURVES * len(axes[0].places)  # two are better seen side by side
    has_urn, locking = not view.table("urn").empty, view.summary(learners(results)).query("lock_in > 0")
    lost_at_once = (locking[["lock_in", "lock_in_round"]] == 1).all(axis=None)
    holds = {
        "a rival rule": len(view.pens) > 1,
        "rival rules": len(ranked_rules(summary, view.traits)) > 1,
        "a learner": bool(learners(results)),
        "an urn function": has_urn,
        # Where every run is lost from the start the survival curve is a cliff, and the urn function shows why.
        "lock-in": (trajectory["locked_in"] > 0).any() and not (has_urn and lost_at_once),
        "growth": growth is not None,
        "more than growth": growth is None or cells > MOST_FACETS * len(growth.places),
        "a slope": predicted(results, "slope")["value"].notna().any(),
        "curves": curves,
        "a changing δ": curves and delta.round(12).nunique() > 2,
        "maps": len(axes) > 1,
        "costs": (by_cell.min() < 0.99 * by_cell.max()).any()
        or (swept_cost is not None and (growth is None or swept_cost.number != growth.number)),
        "rounds": has_rounds,
        "rounds or few cells": has_rounds or cells <= FEW_CELLS,
        "a schedule": trajectory["strength"].nunique() > 1,
        "δ": delta[view.cells].notna().any(),
        "a weighted δ": bool(rules_with_margins(view)),
        "unequal groups": bool(weighting_rules(view)),
        "a spread": view.table("spread").groupby(["cell", "rule"]).size().max() > 1
        and any(final_tasks(results, cell) > 1 for cell in view.cells),
    }
    return {name for name, has in holds.items() if has}


LIMITS = "On a log axis, a hollow triangle stands for none seen, and sits at the upper end of the interval."
PREDICTIONS = (
    "Dark dashes are the predicted error of a rule that learns, where that theory holds: an approximation, found "
    "without simulating."
)
RULES_BOUNDS = (
    "A line with ticks is a proved bound on the probability that the rule of its colour errs at all in a run, and so "
    "on its error in every round."
)
SHADING = "The background is shaded where δ < 0 in some class."
BOUNDARY = "The black line, where the smallest δ passes 0, comes from the theory and not from the colours."

CATALOGUE = (
    Exhibit(
        "error-by-voters", SWEEP, "Error against the number of voters", figures.error_by_voters, {"growth"},
        "Markers are each rule's simulated error. Plurality has its exact error in black, and the named bounds, which "
        f"are proved, and the better the nearer they lie to it. {PREDICTIONS} {RULES_BOUNDS} {LIMITS} Each panel has "
        "its own vertical range.",
    ),
    Exhibit(
        "decay-slope", SWEEP, "How fast the error decays", figures.decay_slope, {"growth", "a slope"},
        "As M grows, plurality's error comes to fall at least as steeply as the line exp(slope × M), whose slope is "
        "set by the closest pair of truth and rival. A rule whose curve is steeper gains more from each further voter. "
        f"Markers are simulated. {PREDICTIONS} {RULES_BOUNDS}",
    ),
    Exhibit(
        "error-by-cost", SWEEP, "Error against cost", figures.error_by_cost, {"costs"},
        f"The final error against the mean number of votes asked for a task. Lower left is better. Each panel has "
        f"its own vertical range. {LIMITS}",
    ),
    Exhibit(
        "best-rule-map", SWEEP, "The best rule in each cell", figures.best_rule_map, {"maps", "rival rules"},
        f"Each tile is a cell of the sweep, in the colour of the rule that errs least there. {BOUNDARY}",
    ),
    Exhibit(
        "error-map", SWEEP, "Map of the final error", figures.error_map, {"maps", "more than growth"},
        f"Each tile is a cell of the sweep, and darker is worse. All panels share one scale. {BOUNDARY}",
    ),
    Exhibit(
        "amplification-map", SWEEP, "Map of amplification", figures.amplification_map, {"maps", "a rival rule"},
        "Blue where the rule errs less than plurality, red where it errs more, and white where there is no clear "
        "difference. Grey tiles had too few errors to tell. A dotted tile has a clear effect of uncertain size, and "
        "is coloured by the end of its interval nearest 1. Where plurality is nearly always wrong no rule can be much "
        f"worse, so pale does not mean safe. {BOUNDARY}",
    ),
    Exhibit(
        "lock-in-map", SWEEP, "Map of lock-in", figures.lock_in_map, {"maps", "a learner"},
        f"Darker where more replications end locked in on wrong answers. {BOUNDARY}",
    ),
    Exhibit(
        "error-curve", SWEEP, "Final error along the sweep", figures.error_curve, {"curves", "more than growth"},
        f"Each rule's simulated final error, with plurality's exact error in black. {PREDICTIONS} {SHADING} {LIMITS}",
    ),
    Exhibit(
        "amplification-curve", SWEEP, "Amplification along the sweep", figures.amplification_curve,
        {"curves", "a rival rule"},
        "Below 1 the rule helps, and above 1 it harms. A hollow triangle is a clear effect of uncertain size, drawn at "
        f"the end of its interval nearest 1. Cells with too few errors to tell are left out. {SHADING}",
    ),
    Exhibit(
        "lock-in-curve", SWEEP, "Lock-in along the sweep", figures.lock_in_curve, {"curves", "a learner"},
        f"The share of replications that end locked in on wrong answers. {SHADING} {LIMITS}",
    ),
    Exhibit(
        "lock-in-by-margin", SWEEP, "Lock-in against δ", partial(figures.lock_in_curve, x="delta_min"),
        {"a changing δ", "more than growth", "a learner"},
        "The same shares, against each cell's smallest margin under equal weights.",
    ),
    Exhibit(
        "hysteresis", CELLS, "Hysteresis", figures.hysteresis, {"a schedule"},
        "The error in each round against the attack's strength in that round. Plurality has no memory, so it comes "
        "back the way it went. Where a rule's dashed line stays above its solid one, the harm outlasts the attack.",
    ),
    Exhibit(
        "error-by-round", CELLS, "Error by round", figures.error_by_round, {"rounds or few cells"},
        "Plurality has no memory, so its error is the exact one for that round's voters. A rule that learns moves away "
        f"from it: down if it helps, up if it harms. Coloured lines are simulated, unless the footnote says "
        f"otherwise. {PREDICTIONS} The named "
        "bounds, and the limit for ever more voters in the same proportions, are proved for plurality alone. "
        f"{RULES_BOUNDS} A bound that says nothing is called vacuous and is not drawn. {LIMITS}",
    ),
    Exhibit(
        "urn-function", CELLS, "How errors feed on each other", figures.urn_function, {"an urn function"},
        "A rule that learns trusts the voters who agreed with its past decisions, so the more of those were wrong "
        "(across), the likelier the next is to be (up). Each curve is that relation, the rule's urn function, as "
        "predicted without simulating. Under the diagonal the rule errs less often than it has so far, and errors die "
        "out. Over it they feed on themselves. So a run drifts along the arrows to a stable state. Early on, a few "
        "errors are a large share, and can carry it past a tipping point to a worse one. Plurality learns nothing, so "
        "its line is level: a rule helps in runs that settle under that line, and harms in those that settle over it. "
        "The rule's mean error mixes them.",
    ),
    Exhibit(
        "lock-in-by-round", CELLS, "Lock-in by round", figures.lock_in_by_round, {"lock-in", "rounds"},
        "A survival curve: it steps down in the rounds in which replications lock in for good. Where that is rare, "
        f"the panel shows the share that have locked in. {LIMITS}",
    ),
    Exhibit(
        "margin-by-round", CELLS, "Margin δ under the current weights", figures.margin_by_round,
        {"rounds", "a weighted δ"},
        "How far the truth leads its closest rival in expected share of the weighted vote, as a round begins. "
        "Plurality's line is δ under equal weights. A rule that helps tends to lift δ above that line, and one that "
        "pushes it below 0 has handed the vote to a rival.",
    ),
    Exhibit(
        "weight-shares", CELLS, "Who holds the weight", figures.weight_shares, {"rounds", "unequal groups"},
        "Each group's share of the weight, or under a rule of stakes its share of the stake, as a round begins. A "
        "group above its dotted line has more say than under plurality. Groups with no voters are left out.",
    ),
    Exhibit(
        "error-spread", CELLS, "Spread of the final error", figures.error_spread, {"a spread"},
        "How many replications ended at each error. Lock-in shows as a hump right of one half. Where a rule has two "
        "humps, its mean error describes neither. On a log axis, low humps are much rarer than they look. Diamonds, "
        "where the theory gives them, are the errors at which one replication can settle. None predicts the mean.",
    ),
    Exhibit(
        "error-by-class", CELLS, "Error by class", figures.error_by_class, set(),
        "The final error among the tasks of each true class. Black dashes are plurality's exact error, and classes "
        f"with δ < 0 are shaded. {LIMITS}",
    ),
    Exhibit(
        "margins", CELLS, "Margins δ", figures.margin_matrix, {"δ"},
        "How far the true class (row) leads each rival (column) in expected share of the votes. One red tile in a row "
        "is enough: with ever more voters, plurality always gets that class wrong.",
    ),
    Exhibit(
        "transition-matrix", CELLS, "Pooled transition matrix", figures.transition_matrix, {"δ"},
        "The probability that a voter picked at random casts each vote (column), given the true class (row), after any "
        "attack. A margin δ is a row's diagonal entry less another of its entries.",
    ),
)  # fmt: skip


def exhibits(results: Results) -> list[Exhibit]:
    """The figures that this run gets, in the report's order."""
    properties = _properties(results)
    return [_captioned(exhibit, properties) for exhibit in CATALOGUE if exhibit.needs <= properties]


def _captioned(exhibit: Exhibit, properties: set[str]) -> Exhibit:
    """Without the sentences on lines that the run cannot have."""
    if "a learner" in properties:
        return exhibit
    return exhibit._replace(caption=exhibit.caption.replace(f" {PREDICTIONS}", "").replace(f" {RULES_BOUNDS}", ""))
