"""The report's tables of what was simulated."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from analysis.cells import (
    cell_label,
    judged_amplification,
    predicted,
    rule_rows,
    table_of,
    telling_cells,
)
from analysis.columns import REPLICATIONS
from analysis.loops import has_more_spells, learners, locked_in, replay_command
from analysis.report.page import Entry, Table
from analysis.results import BASELINE, Results
from analysis.wording import digits_apart, from_log, interval, number, percent, rarity, ratio, round_number, rule_name

MOST_ROWS, MOST_REPLAYS = 36, 9
Row = dict[str, Any]


def by_cell(
    results: Results,
    title: str,
    note: str,
    headers: list[str],
    rows: Mapping[int, Sequence[Sequence[Entry | str]]],
    more: str = "",
) -> Table:
    """A table in which each cell's rows stand under its swept values. `more` is the file that has all cells."""
    led: list[Any] = []
    for cell, own in rows.items():
        led += [f"Cell {cell}: {cell_label(results, cell)}"] if len(results.cells) > 1 else []
        led += own
    if more and len(rows) < len(results.cells):
        note += f" These are {len(rows)} of the {len(results.cells):,} cells, and {more} has them all."
    return Table(title, note, headers, led)


def _listed_rows(results: Results) -> dict[int, list[Row]]:
    """The summary of every cell or, where that is too long, of the telling ones."""
    cells = results.cells.index if len(results.summary) <= MOST_ROWS else telling_cells(results)
    return {cell: results.summary.loc[[cell]].to_dict("records") for cell in cells}


def scoreboard(results: Results) -> Table:
    """A row for each rule, over all the cells of a sweep, the best first."""
    rows, learning = [], learners(results)
    for rule in results.summary.groupby("rule", sort=False)["final_error"].mean().sort_values(kind="stable").index:
        own = rule_rows(results, rule)
        wins, losses = (own["difference_high"] < 0).sum(), (own["difference_low"] > 0).sum()
        record = ["", ""] if rule == BASELINE else [f"{wins:,} of {len(own):,}", f"{losses:,}"]
        errors = [number(error) if error else "none seen" for error in own["final_error"].agg(["mean", "max"])]
        rows.append([rule_name(rule), *record, *errors, rarity(own["lock_in"].max()) if rule in learning else "–"])
    headers = ["Rule", "Beats plurality in", "Loses in", "Mean final error", "Worst final error", "Worst lock-in"]
    note = "Over the cells of the sweep. A win or a loss counts where its 95% interval leaves out 0."
    return Table("The rules over all cells", note, headers, rows if len(rows) > 1 else [])


def summary_table(results: Results) -> Table:
    summary, exact, rows = results.summary, predicted(results, "exact"), {}
    shown = {"Voters": summary["voters"].nunique() > 1, "Rule": True, "Final error": True}
    shown["Exact error"] = exact["value"].notna().any()
    shown["Votes a task"] = (summary["votes_per_task"] < 0.99 * summary["voters"]).any()
    shown |= {"Amplification": summary["rule"].nunique() > 1, "Lock-in": bool(learners(results))}
    headers = [header for header, is_shown in shown.items() if is_shown]
    for cell, listed in _listed_rows(results).items():
        ratios = judged_amplification(summary.loc[[cell]]).to_dict("records")
        fields: list[Row] = [
            {
                "Rule": rule_name(row["rule"]),
                "Final error": _final_error(row),
                "Votes a task": number(row["votes_per_task"]),
            }
            | ({"Amplification": _amplification(judged), "Lock-in": share(row, "lock_in")} if place else {})
            for place, (row, judged) in enumerate(zip(listed, ratios, strict=True))
        ]
        fields[0] |= {"Voters": f"{listed[0]['voters']:,}", "Exact error": predicted_value(exact.loc[cell])}
        rows[cell] = [[own.get(header, "") for header in headers] for own in fields]
    return by_cell(results, "Summary", "Beside each estimate is its 95% interval.", headers, rows, "summary.csv")


def comparisons_table(results: Results) -> Table:
    """With one rule beside plurality it says no more than the summary, but gives the difference."""
    rows: dict[int, list[list[Entry | str]]] = {}
    for cell in telling_cells(results):
        pairs = table_of(results, "comparisons", tuple(telling_cells(results))).query("cell == @cell")
        paired = pairs.set_index(["rule", "other"]).to_dict("index")
        order = results.summary.loc[[cell]].sort_values("final_error", kind="stable")["rule"].tolist()
        for rule, above in zip(order, ["", *order], strict=False) if paired else []:
            rivals = (BASELINE, order[0], above) if len(order) > 2 else (BASELINE,)
            rows.setdefault(cell, []).append([rule_name(rule), *(_difference(paired.get((rule, r))) for r in rivals)])
    headers = ["Rule", "Less plurality's", "Less the best rule's", "Less that of the rule above"]
    note = "Differences of final errors on the same votes, with the rules from best to worst."
    width = max((len(own[0]) for own in rows.values()), default=0)
    return by_cell(results, "Paired comparisons", note, headers[:width], rows, "comparisons.csv")


def undecided_table(results: Results) -> Table:
    def parts(row: Row) -> list[Entry | str]:
        wrong, decided = row["final_wrong"], 1 - row["final_undecided"]
        return [
            *(rule_name(row["rule"]), _final_error(row), number(wrong) if wrong else "none seen"),
            _estimate(row["final_undecided"], row["final_undecided_low"], row["final_undecided_high"]),
            "–" if not decided else number(wrong / decided) if wrong else "none seen",
        ]

    listed = _listed_rows(results).items()
    rows = {cell: list(map(parts, own)) for cell, own in listed if any(row["undecided"] > 0 for row in own)}
    note = "The two parts of the final error. A task is undecided if no class reaches the quorum, or nobody votes."
    headers = ["Rule", "Final error", "Wrong", "Undecided", "Wrong among the decided"]
    return by_cell(results, "Wrong or undecided", note, headers, rows, "summary.csv")


def timing_table(results: Results) -> Table:
    def recovery(row: Row) -> list[Entry]:
        return [share(row, "bad_spell"), share(row, "recovered"), _round(row, "recovery_round")]

    rows: dict[int, list[list[Entry | str]]] = {}
    for cell, (baseline, *others) in _listed_rows(results).items():
        if troubled := [
            row for row in others if row["lock_in"] > 0 or (row["lock_in"] == 0 and has_more_spells(row, baseline))
        ]:
            rows[cell] = [[BASELINE, "", "", *recovery(baseline)]]
            for row in troubled:
                rows[cell].append(
                    [rule_name(row["rule"]), share(row, "lock_in"), _round(row, "lock_in_round"), *recovery(row)]
                )
    note = (
        "Rounds are medians, over the replications that locked in or recovered. Recovered is a share of those that had "
        "a bad spell. Plurality's spells are chance, or the attack itself, and are there to compare with."
    )
    headers = ["Rule", "Lock-in", "Round of lock-in", "Bad spell", "Recovered", "Round of recovery"]
    return by_cell(results, "Lock-in and recovery", note, headers, rows, "summary.csv")


def replay_table(results: Results) -> Table:
    pairs = locked_in(results, list(telling_cells(results)), each=3).groupby(["cell", "rule"], sort=False)
    named = pairs.head(max(1, MOST_REPLAYS // max(1, pairs.ngroups)))
    # The page is made to be passed on, and a path from the root would tell of its maker's machine.
    inside = not results.folder.anchor and ".." not in results.folder.parts
    rows: dict[int, list[list[Entry | str]]] = {}
    for cell, row in zip(named.index, named.to_dict("records"), strict=True):
        command = replay_command(results, results.folder if inside else Path(), cell, row["replication"])
        facts = [rule_name(row["rule"]), round_number(row["lock_in_round"]), number(row["final_error"], 2)]
        rows.setdefault(cell, []).append([*facts, Entry(command, is_code=True)])
    where = "from where the run was made" if inside else "in this report's folder"
    note = f"Each command shows one of them alone, vote by vote. Run it {where}"
    note += ", and add the run's --plugin." if results.run["plugins"] else "."
    headers = ["Rule", "Round of lock-in", "Final error", "Command"]
    return by_cell(results, "Locked-in replications", f"{note} locked_in.csv names more.", headers, rows)


def share(row: Row, column: str) -> Entry:
    value, low, high = (row[column + end] for end in ("", "_low", "_high"))
    if math.isnan(value):
        return Entry("–")
    told = percent if value >= 0.01 else rarity
    return Entry(told(value), f"{told(low)} to {told(high)}" if low > 0 else f"under {told(high)}")


def predicted_value(row: Any) -> str:
    return ("≈ " if row["low"] < row["high"] else "") + from_log(row["value"], row["log10"], 4)


def _final_error(row: Row) -> Entry:
    entry = _estimate(row["final_error"], row["final_low"], row["final_high"])
    method = "" if row["method"] == REPLICATIONS else row["method"]
    return entry._replace(remark=", ".join(filter(None, (entry.remark, method))))


def _estimate(value: float, low: float, high: float) -> Entry:
    if value == 0:
        return Entry("none seen", f"under {number(high, 2)}")
    stated, _, reach = interval(value, low, high).partition(" (")
    return Entry(stated, reach.removesuffix(")"))


def _difference(pair: Row | None) -> Entry | str:
    if pair is None:
        return ""
    value, low, high = (pair[f"difference{end}"] for end in ("", "_low", "_high"))
    digits, verdict = digits_apart(low, high), "better" if high < 0 else "worse" if low > 0 else "not clear"
    return Entry(
        f"{'+' if value > 0 else ''}{number(value, digits)}, {verdict}",
        f"{number(low, digits)} to {number(high, digits)}",
    )


def _amplification(judged: dict[str, float]) -> Entry:
    if not math.isnan(judged["value"]):
        return _estimate(*(float(f"{judged[end]:.4g}") for end in ("value", "low", "high")))
    if math.isnan(judged["limit"]):
        return Entry("–", "too few errors to tell")
    side = "under" if judged["limit"] < 1 else "over"
    return Entry(f"{side} {ratio(judged['limit'], 2)}", "too few errors to say more")


def _round(row: Row, column: str) -> Entry:
    value, low, high = (row[column + end] for end in ("", "_low", "_high"))
    if math.isnan(value):
        return Entry("–")
    return Entry(round_number(value), "too few for an interval" if math.isnan(low) else f"{low:,.0f} to {high:,.0f}")
