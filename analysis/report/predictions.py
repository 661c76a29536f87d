"""The report's tables of what the theory predicts."""

import math

from analysis.cells import cell_label, table_of, telling_cells
from analysis.figures.references import is_vacuous
from analysis.loops import stable_states
from analysis.report.outcomes import Row, by_cell, predicted_value, share
from analysis.report.page import Entry, Table
from analysis.results import Results
from analysis.wording import number, rule_name

BY_PHASE = ("delta_min", "limit", "exact")
OF_A_SENSOR = {"sensor_error": "Error", "sensor_bound": "Bound", "sensor_exponent": "Exponent"}
BOUNDS = {
    "theorem1": "Theorem 1",
    "theorem2": "Theorem 2",
    "theorem4": "Theorem 4",
    "theorem5": "Theorem 5",
    "theorem6": "Theorem 6",
    "chernoff": "Chernoff bound",
    "hoeffding": "Hoeffding bound",
    "strong_majority": "Strong-majority bound",
    "lower_bound": "Lower bound",
}
QUANTITIES = BOUNDS | {
    "delta_min": "Smallest margin δ",
    "limit": "Limit as M → ∞",
    "exact": "Error, random ties",
    "exact_worst_ties": "Error, ties lost",
    "exact_best_ties": "Error, ties won",
    "theorem3": "Theorem 3",
    "slope": "Slope of decay",
    "epsilon_star": "Rate ε*",
}


def states_table(results: Results) -> Table:
    cells = tuple(telling_cells(results))
    states, reached = stable_states(results, cells), table_of(results, "stable_states", cells)
    rows: dict[int, list[list[Entry | str]]] = {}
    for (cell, rule), own in states.groupby(["cell", "rule"], sort=False):
        ended = reached[(reached.index == cell) & (reached["rule"] == rule)]
        at_states = ended.dropna(subset="error").drop_duplicates("error").to_dict("records")
        shares = {row["error"]: share(row, "probability") for row in at_states}
        for row in own.to_dict("records"):
            error = _prediction(row["quantity"], row | {"method": row["method"].partition(";")[0]})
            probability = shares.pop(row["value"], "counted above" if len(ended) else "–")  # states of one error
            rows.setdefault(cell, []).append([rule_name(rule), error, probability, row["reached_from"]])
        for row in ended[ended["error"].isna()].to_dict("records"):
            rows[cell].append([rule_name(rule), "near none of these", share(row, "probability"), ""])
    near = "near there" if reached["error"].isna().any() else "nearest there, however far off"
    note = (
        "Where each rule's weights are predicted to settle, among the voters of the final rounds, and the share of "
        f"replications that ended {near}. Chance, a bad start or a sleeper's good record can lead to another "
        "state than that of equal weights."
    )
    headers = ["Rule", "Error", "Probability", "Reached from"]
    return by_cell(results, "Stable states", note, headers, rows, "stable_states.csv")


def theory_table(results: Results) -> Table:
    cells = list(telling_cells(results))
    main = results.theory.loc[cells].query("phase == '' and rule == '' and group == ''")
    rows = []
    for name, own in main.groupby("quantity", sort=False):
        values = own.to_dict("index")
        entries = [_prediction(name, values[cell]) if cell in values else Entry("") for cell in cells]
        rows.append([Entry(QUANTITIES.get(name, name), name), *entries])
    headers = ["Quantity", *(cell_label(results, cell) or "Value" for cell in cells)]
    note = (
        "In the final rounds. A vacuous bound is true but says nothing, as every error lies between 0 and 1. A "
        "withheld value has its reason under it. theory.csv has every cell."
    )
    return Table("Plurality in theory", note, headers, rows)


def rules_table(results: Results) -> Table:
    """Of the rules that do not learn, and so have an exact error of their own."""
    shown = {"exact": "Error", "delta_min": "Smallest margin δ", "votes_per_task": "Votes a task"}
    return _theory_by(
        "rule", results, "Other rules in theory", "Under a rule of stakes, δ is a share of the stake.", shown
    )


def phases_table(results: Results) -> Table:
    note = "Plurality in each phase of the attack. theory.csv has the bounds too."
    return _theory_by("phase", results, "Theory by phase", note, {name: QUANTITIES[name] for name in BY_PHASE})


def sensors_table(results: Results) -> Table:
    note = "One sensor's own decision, before any ballot or fusion. The bound falls as exp(-exponent × repeats)."
    return _theory_by("group", results, "Sensors", note, OF_A_SENSOR)


def _theory_by(column: str, results: Results, title: str, note: str, shown: dict[str, str]) -> Table:
    theory = results.theory.loc[list(telling_cells(results))]
    rows: dict[int, list[list[Entry | str]]] = {}
    for (cell, name), own in theory[(theory[column] != "") & theory["quantity"].isin(list(shown))].groupby(
        ["cell", column], sort=False
    ):
        values = own.set_index("quantity").to_dict("index")
        rows.setdefault(cell, []).append(
            [name, *(_prediction(each, values[each]) if each in values else "" for each in shown)]
        )
    return by_cell(results, title, note, [column.capitalize(), *shown.values()], rows, "theory.csv")


def _prediction(quantity: str, row: Row) -> Entry:
    if math.isnan(row["value"]):
        return Entry("withheld", row["method"])
    vacuous = quantity in (*BOUNDS, "sensor_bound") and is_vacuous(quantity, row["value"])
    reach = f"{number(row['low'], 4)} to {number(row['high'], 4)}, " if row["low"] < row["high"] else ""
    return Entry(predicted_value(row) + (", vacuous" if vacuous else ""), reach + row["method"])
