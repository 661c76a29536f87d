"""The report's tables of what the theory predicts."""

import math
from collections import defaultdict

from analysis import entries
from analysis.cells import by_cell, cell_label, predicted, shown_cells, sourced_summary, table_of
from analysis.figures.references import is_vacuous
from analysis.loops import stable_states
from analysis.results import Results
from analysis.statistics import Row
from analysis.table import Entry, Fields, Table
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
OF_A_LEARNER = {
    "predicted_error": "Predicted error",
    "predicted_lock_in": "Predicted lock-in",
    "errors_to_tip": "Errors to tip",
    "first_error_bound": "Proved bound",
    "predicted_exponent": "Predicted exponent",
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


def learners_table(results: Results) -> Table:
    """Each learning rule's prediction and bound, beside what was simulated."""
    rows: dict[int, list[Fields]] = defaultdict(list)
    theory, best = results.theory, predicted(results, "best_exponent").dropna(subset="method")
    theory = theory[theory.index.isin(list(shown_cells(results))) & theory["quantity"].isin(list(OF_A_LEARNER))]
    simulated = sourced_summary(results).set_index("rule", append=True)
    for (cell, rule), own in theory.groupby(["cell", "rule"], sort=False):
        values = {row["quantity"]: row for row in own.to_dict("records")}
        error, *others = (_of_a_learner(values[quantity]) for quantity in OF_A_LEARNER)
        others = [Entry("–") if entry == error and error.remark else entry for entry in others]  # a reason is told once
        ceiling = _of_a_learner(best.loc[cell]) if cell in best.index else ""
        final = entries.final_error(simulated.loc[cell, rule])
        rows[cell].append([rule_name(rule), final, error, *others, ceiling])
    note = (
        "Errors are final ones. Predictions are approximate, and use no simulation. Errors to tip are the fewest wrong "
        "decisions at the start after which a wrong answer leads. The bound is on the probability of any wrong "
        "decision or lock-in in a run. Each further voter divides the error by about exp(exponent), and the best "
        "exponent is that of the best fixed weights. A dash is withheld for the same reason as the predicted error."
    )
    headers = ["Rule", "Simulated error", *OF_A_LEARNER.values(), "Best exponent"]
    return by_cell(results, headers, rows, "Rules that learn", note, "theory.csv").without_empty_columns()


def _of_a_learner(row: Row) -> Entry:
    """The header gives the method, so the remark is only what is particular to this value."""
    quantity, value, method = row["quantity"], row["value"], row["method"]
    if math.isnan(value):
        word, _, reason = method.partition(": ")
        return Entry(word, reason) if word in ("never", "infinite") else Entry("withheld", method)
    if quantity == "errors_to_tip":
        return Entry(f"{value:,.0f}", "" if value else method)
    if quantity.endswith("exponent"):
        return Entry(number(value), method.partition("predicted: ")[2] if value else "")
    return Entry("vacuous" if quantity == "first_error_bound" and value >= 1 else entries.probability(row))


def states_table(results: Results) -> Table:
    """Each predicted stable state, with the share of replications that ended there."""
    cells = tuple(shown_cells(results))
    states, endings = stable_states(results, cells), table_of(results, "stable_states", cells)
    rows: dict[int, list[Fields]] = defaultdict(list)
    for (cell, rule), found in states.groupby(["cell", "rule"], sort=False):
        own = endings[(endings.index == cell) & (endings["rule"] == rule)]
        near_none = own["error"].isna()
        by_state = own[~near_none].drop_duplicates("error").to_dict("records")
        shares = {row["error"]: entries.share(row, "probability") for row in by_state}
        for row in found.to_dict("records"):
            error = _prediction(row | {"method": row["method"].partition(";")[0]})
            # States with the same error have one share between them, which the first takes.
            probability = shares.pop(row["value"], "counted above" if len(own) else "–")
            rows[cell].append([rule_name(rule), error, probability, row["reached_from"]])
        for row in own[near_none].to_dict("records"):
            rows[cell].append([rule_name(rule), "near none of these", entries.share(row, "probability"), ""])
    near = "near there" if endings["error"].isna().any() else "nearest there, however far off"
    note = (
        "Where the weights of one replication can settle, among the voters of the final rounds, and the share of "
        f"replications that ended {near}. No state predicts a rule's mean error: chance, a bad start or a sleeper's "
        "good record can lead to another state than equal weights do."
    )
    headers = ["Rule", "Error in that state", "Probability", "Reached from"]
    return by_cell(results, headers, rows, "Stable states", note, "stable_states.csv")


def theory_table(results: Results) -> Table:
    cells = list(shown_cells(results))
    main = results.theory.loc[cells].query("phase == '' and rule == '' and group == '' and quantity != 'best_exponent'")
    rows = []
    for name, own in main.groupby("quantity", sort=False):
        values = own.to_dict("index")
        rows.append([Entry(QUANTITIES.get(name, name), name), *(_prediction(values.get(cell)) for cell in cells)])
    headers = ["Quantity", *(cell_label(results, cell) or "Value" for cell in cells)]
    note = (
        "In the final rounds. A vacuous bound is true but says nothing, as every error lies between 0 and 1. A "
        "withheld value has its reason under it. theory.csv has every cell."
    )
    return Table(headers, rows, "Plurality in theory", note)


def rules_table(results: Results) -> Table:
    """Of the rules that do not learn, and so have an exact error of their own."""
    shown = {"exact": "Error", "delta_min": "Smallest margin δ", "votes_per_task": "Votes a task"}
    note = "Under a rule of stakes, δ is a share of the stake."
    return _theory_by("rule", results, "Other rules in theory", note, shown)


def phases_table(results: Results) -> Table:
    note = "Plurality in each phase of the attack. theory.csv has the bounds too."
    return _theory_by("phase", results, "Theory by phase", note, {name: QUANTITIES[name] for name in BY_PHASE})


def sensors_table(results: Results) -> Table:
    note = "One sensor's own decision, before any ballot or fusion. The bound falls as exp(-exponent × repeats)."
    return _theory_by("group", results, "Sensors", note, OF_A_SENSOR)


def _theory_by(column: str, results: Results, title: str, note: str, shown: dict[str, str]) -> Table:
    """A row for each rule, phase or group, as `column` says. `shown` has the quantities, and the header of each."""
    theory = results.theory.loc[list(shown_cells(results))]
    theory = theory[(theory[column] != "") & theory["quantity"].isin(list(shown))]
    rows = defaultdict(list)
    for (cell, name), own in theory.groupby(["cell", column], sort=False):
        values = {row["quantity"]: row for row in own.to_dict("records")}
        rows[cell].append([name, *(_prediction(values.get(quantity)) for quantity in shown)])
    return by_cell(results, [column.capitalize(), *shown.values()], rows, title, note, "theory.csv")


def _prediction(row: Row | None) -> Entry:
    """A row of theory.csv, with its method or the reason why it has no value."""
    if row is None:
        return Entry("")
    if math.isnan(row["value"]):
        return Entry("withheld", row["method"])
    vacuous = row["quantity"] in (*BOUNDS, "sensor_bound") and is_vacuous(row["quantity"], row["value"])
    reach = f"{number(row['low'], 4)} to {number(row['high'], 4)}, " if row["low"] < row["high"] else ""
    return Entry(entries.prediction(row) + (", vacuous" if vacuous else ""), reach + row["method"])
