"""The report of `attack`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import matplotlib.style

from analysis.attacks import Attacks, attacks_table, errors_table, findings
from analysis.cells import rules_explained
from analysis.figures.attacks import varying_costs, worst_by_cost, worst_cases, worst_curve
from analysis.report.page import Part, Picture, Spread, in_turn, write_page
from analysis.report.simulation import what_was_run

THREAT = (
    "The voters of the group “{group}” act as one. They know the truth, the scenario, the rule and its weights, but "
    "not which tasks are checked. With votes sealed they vote before they learn the others' votes, and with votes "
    "seen, after. To lie is to help a wrong class, which a negative weight does by voting for the truth."
)
CASES = (
    "The best worst case is at the top. Bars are 95% intervals, from draws that the search did not see. A rule without "
    "a ceiling may do worse under an attack that the search did not find."
)
COSTS = "A marker is a rule with its settings, and a line joins those that differ in one cost. Lower left is better."
CURVE = "Each point has a search of its own, so the attack changes along a line."


def write_report(attacks: Attacks, folder: Path, spread: Spread = in_turn) -> None:
    cases = Picture("worst-cases", "Each rule's worst case", CASES, partial(worst_cases, attacks))
    across: list[Part] = []
    if varying_costs(attacks):
        across.append(Picture("worst-by-cost", "What votes and checks buy", COSTS, partial(worst_by_cost, attacks)))
    if len(attacks.cells) > 1:
        across.append(Picture("worst-curve", "Along the sweep", CURVE, partial(worst_curve, attacks)))
    sections: dict[str, Sequence[Part]] = {
        "": [THREAT.format(group=attacks.group), cases],
        "Costs and settings": across,
        "Tables": [errors_table(attacks), attacks_table(attacks)],
        "What was run": [rules_explained(attacks), *what_was_run(attacks)],
    }
    with matplotlib.style.context("default"):
        write_page(folder, f"{attacks.name}, attacked", findings(attacks), sections, attacks.run["versions"], spread)
