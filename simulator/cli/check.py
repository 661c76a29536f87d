"""The command `check`. The theory is imported late, so that help and errors come at once."""

import json
from itertools import groupby, islice
from math import ceil
from typing import Any

from analysis.table import Table
from analysis.text import flat
from analysis.wording import cell_name, from_log, interval, number, regime_phrase
from simulator.api import caveats
from simulator.cli.options import AsJson, Assignments, Plugins, ScenarioName, app, prepare
from simulator.cli.terminal import say, show
from simulator.runner.survey import MAX_SIMULATED_VOTERS, Survey, gigabytes, survey
from simulator.scenario import Cell, Scenario, load_scenario

CELLS_SHOWN = 4
PREDICTED, BOUND = "predicted_error", "first_error_bound"


@app.command("check")
def check(
    scenario: ScenarioName, assignments: Assignments = None, plugins: Plugins = None, as_json: AsJson = False
) -> None:
    """Validate a scenario, and print its size and the theory without simulating."""
    loaded = load_scenario(scenario, prepare(assignments, plugins))
    extent = survey(loaded, simulating=False)
    if as_json:
        show_theory_json(loaded)
    else:
        show_theory(loaded, extent)


def show_theory_json(scenario: Scenario) -> None:
    from simulator.study.theory import Prediction

    rows = []
    for point, cell in scenario.cells():
        swept = {key: flat(value) for key, value in point.items()}
        rows += [swept | row for row in Prediction(cell).rows()]
    print(json.dumps(rows, indent=1))


def show_theory(scenario: Scenario, extent: Survey) -> None:
    say(f"{scenario.origin} is valid: {_extent(extent)}.")
    for caveat in caveats(scenario):
        say(caveat, "yellow")
    stride = max(1, ceil((extent.cells - 1) / (CELLS_SHOWN - 1)))
    for point, cell in islice(scenario.cells(), 0, None, stride):
        say()
        _show_cell(f"With {cell_name(point)}, " if point else "", cell)
    if stride > 1:
        say(f"\nThese are {ceil(extent.cells / stride)} of the {extent.cells:,} cells. --json gives them all.")


def _extent(extent: Survey) -> str:
    cells = f"{extent.cells:,} cell{'s' if extent.cells > 1 else ''}"
    if extent.most_voters > MAX_SIMULATED_VOTERS:
        return f"{cells}, for the theory alone, as a simulation takes up to {MAX_SIMULATED_VOTERS:,} voters"
    return f"{cells}, {extent.votes:,} votes, up to {gigabytes(extent.worker_bytes)} of memory for each worker"


def _show_cell(lead: str, cell: Cell) -> None:
    from simulator.study.rare_errors import long_waits
    from simulator.study.theory import Prediction

    prediction = Prediction(cell)
    classes = zip(cell.classes, cell.prior, prediction.closest_rivals, strict=True)
    occurring = [(*closest, name) for name, share, closest in classes if share > 0]
    say(f"{lead}{regime_phrase(regime for _, _, regime, _ in occurring)}.", "bold")
    if prediction.has_margins:
        margin, rival, _, name = min(occurring, key=lambda closest: closest[0])
        say(f"Among {cell.voters:,} voters the smallest margin is {number(margin)}, for class {name} against {rival}.")
    for phase, rows in groupby(_without_repeated_reasons(prediction.rows()), key=lambda row: row["phase"]):
        show(Table([phase or "quantity", "value", "method"], list(map(_row, rows))))
    for name, (kind, settings) in cell.rules.items():
        if promise := kind.proved_of_it(settings, name, cell.tasks_per_round):
            say(promise)
    if cell.voters <= MAX_SIMULATED_VOTERS:
        for sentence in long_waits(cell):
            say(sentence, "yellow")


def _without_repeated_reasons(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Where a rule has no predicted error, one row says why for all that would follow from it."""
    reasons = {(row["rule"], row["method"]) for row in rows if row["quantity"] == PREDICTED and row["value"] is None}
    return [row for row in rows if row["quantity"] == PREDICTED or (row["rule"], row["method"]) not in reasons]


def _row(row: dict[str, Any]) -> list[str]:
    from analysis.entries import probability
    from analysis.theory import UPPER_BOUNDS

    name = " of ".join(filter(None, (row["quantity"], row["rule"], row["group"])))
    is_estimate = row["value"] and row["low"] is not None
    value = interval(row["value"], row["low"], row["high"]) if is_estimate else from_log(row["value"], row["log10"], 4)
    if row["quantity"] == "errors_to_tip" and row["value"] is not None:
        value = f"{row['value']:,.0f}"
    elif (
        row["quantity"] in (PREDICTED, "predicted_amplification", "predicted_lock_in", BOUND)
        and row["value"] is not None
    ):
        value = probability(row)
    is_vacuous = row["quantity"] in (*UPPER_BOUNDS, BOUND) and (row["value"] or 0) >= 1
    return [name, f"{value} (vacuous)" if is_vacuous else value, row["method"]]
