"""The report's tables of what was simulated."""

import math
from collections import defaultdict
from collections.abc import Callable

from analysis import entries
from analysis.cells import (
    FEWER_VOTES,
    by_cell,
    exact_errors,
    judged_amplification,
    rule_rows,
    rule_traits,
    shown_cells,
    sourced_summary,
    table_of,
)
from analysis.columns import REPLICATIONS
from analysis.loops import has_more_spells, learners, locked_in, replay_command, shared_path
from analysis.results import BASELINE, Results
from analysis.statistics import BETTER, WORSE, Row, verdict
from analysis.table import Entry, Fields, Table
from analysis.wording import estimate, number, rarity, ratio, round_number, rule_name

MOST_ROWS, MOST_REPLAYS = 36, 9
OTHER_SOURCES = (
    "Where the replications saw too few errors to compare the rules, the final error is not theirs and names its "
    "source. The findings and the amplification go by it."
)


def _listed_rows(results: Results) -> dict[int, list[Row]]:
    """The summary of every cell or, where that is too long, of a few. Each row has its `source`."""
    cells = results.cells.index if len(results.summary) <= MOST_ROWS else shown_cells(results)
    return {cell: sourced_summary(results).loc[[cell]].to_dict("records") for cell in cells}


def scoreboard(results: Results) -> Table:
    """A row for each rule, over all the cells of a sweep, the best first."""
    rows, learning, traits = [], learners(results), rule_traits(results)
    for rule in results.summary.groupby("rule", sort=False)["final_error"].mean().sort_values(kind="stable").index:
        own = rule_rows(results, rule)
        wins, losses = (verdict(own) == BETTER).sum(), (verdict(own) == WORSE).sum()
        record = ["", ""] if rule == BASELINE else [f"{wins:,} of {len(own):,}", f"{losses:,}"]
        mean, worst = (_seen(error) for error in own["final_error"].agg(["mean", "max"]))
        lock_in = _seen(own["lock_in"].max(), rarity) if rule in learning else "–"
        rows.append([rule_name(rule), mean, *record, worst, lock_in, traits[rule].gold])
    headers = ["Rule", "Mean final error", "Beats plurality in", "Loses in", "Worst final error", "Worst lock-in"]
    note = "A win or a loss counts where its 95% interval leaves out 0."
    table = Table([*headers, "Gold needed"], rows if len(rows) > 1 else [], "The rules over all cells", note)
    return table.without_empty_columns()


def summary_table(results: Results) -> Table:
    summary, listed = results.summary, _listed_rows(results)
    saves_votes = (summary["votes_per_task"] < FEWER_VOTES * summary["voters"]).any()
    has_others = any(row["source"] != REPLICATIONS for own in listed.values() for row in own)
    rows = defaultdict(list)
    for cell, own in listed.items():
        amplifications = judged_amplification(summary.loc[[cell]]).to_dict("records")
        in_theory = exact_errors(results, summary.loc[[cell]]).to_dict("records")
        for row, judged, exact in zip(own, amplifications, in_theory, strict=True):
            is_baseline = row["rule"] == BASELINE
            fields: Fields = [
                rule_name(row["rule"]),
                entries.final_error(row),
                entries.rate(row, "replicated_error") if has_others else "",
                "" if math.isnan(exact["value"]) else entries.prediction(exact),
                _amplification(judged) if not is_baseline else "",
                entries.share(row, "lock_in") if not is_baseline and summary["lock_in"].notna().any() else "",
                number(row["votes_per_task"]) if saves_votes else "",
                f"{row['voters']:,}" if is_baseline and summary["voters"].nunique() > 1 else "",
            ]
            rows[cell].append(fields)
    headers = ["Rule", "Final error", "Replications saw", "Exact error", "Amplification", "Lock-in"]
    note = f"Beside each estimate is its 95% interval.{f' {OTHER_SOURCES}' if has_others else ''}"
    table = by_cell(results, [*headers, "Votes a task", "Voters"], rows, "Summary", note, "summary.csv")
    return table.without_empty_columns()


def comparisons_table(results: Results) -> Table:
    """With one rule beside plurality it says no more than the summary, but gives the difference."""
    cells, rows = tuple(shown_cells(results)), defaultdict(list)
    pairs = table_of(results, "comparisons", cells).reset_index().to_dict("records")
    differences = {(row["cell"], row["rule"], row["other"]): entries.difference(row) for row in pairs}
    for cell in cells:
        order = results.summary.loc[[cell]].sort_values("final_error", kind="stable")["rule"].tolist()
        if (cell, order[-1], order[0]) not in differences:  # plurality is alone, or no pairs were stored
            continue
        for rule, above in zip(order, ["", *order], strict=False):
            rivals = (BASELINE, order[0], above) if len(order) > 2 else (BASELINE, "", "")
            rows[cell].append([rule_name(rule), *(differences.get((cell, rule, rival), "") for rival in rivals)])
    headers = ["Rule", "Less plurality's", "Less the best rule's", "Less that of the rule above"]
    note = "Differences of final errors on the same votes, with the rules from best to worst."
    return by_cell(results, headers, rows, "Paired comparisons", note, "comparisons.csv").without_empty_columns()


def undecided_table(results: Results) -> Table:
    def fields(row: Row) -> Fields:
        wrong, decided = row["final_wrong"], 1 - row["final_undecided"]
        parts = _seen(wrong), entries.rate(row, "final_undecided")
        among_decided = _seen(wrong / decided) if decided else "–"
        return [rule_name(row["rule"]), entries.final_error(row), *parts, among_decided]

    listed = _listed_rows(results).items()
    rows = {cell: list(map(fields, own)) for cell, own in listed if any(row["undecided"] > 0 for row in own)}
    note = "The two parts of the final error. A task is undecided if no class reaches the quorum, or nobody votes."
    headers = ["Rule", "Final error", "Wrong", "Undecided", "Wrong among the decided"]
    return by_cell(results, headers, rows, "Wrong or undecided", note, "summary.csv")


def timing_table(results: Results) -> Table:
    """Of the rules that lock in, or that learn and have more bad spells than plurality."""

    def fields(row: Row) -> Fields:
        lock_in: Fields = [entries.share(row, "lock_in"), entries.median_round(row, "lock_in_round")]
        recovery = [entries.share(row, "recovered"), entries.median_round(row, "recovery_round")]
        if row["rule"] == BASELINE:
            lock_in = ["", ""]
        return [rule_name(row["rule"]), *lock_in, entries.share(row, "bad_spell"), *recovery]

    rows = {}
    for cell, (baseline, *others) in _listed_rows(results).items():
        learning = [row for row in others if not math.isnan(row["lock_in"])]
        troubled = [row for row in learning if row["lock_in"] > 0 or has_more_spells(row, baseline)]
        if troubled:
            rows[cell] = [fields(row) for row in (baseline, *troubled)]
    note = (
        "Rounds are medians, over the replications that locked in or recovered. Recovered is a share of those that had "
        "a bad spell. Plurality's spells are chance, or the attack itself, and are there to compare with."
    )
    headers = ["Rule", "Lock-in", "Round of lock-in", "Bad spell", "Recovered", "Round of recovery"]
    return by_cell(results, headers, rows, "Lock-in and recovery", note, "summary.csv")


def replay_table(results: Results) -> Table:
    """A few locked-in replications, as many of each cell and rule, with the command that replays each."""
    pairs = locked_in(results, list(shown_cells(results)), each=3).groupby(["cell", "rule"], sort=False)
    named = pairs.head(max(1, MOST_REPLAYS // max(1, pairs.ngroups)))
    folder = shared_path(results)
    rows: dict[int, list[Fields]] = defaultdict(list)
    for cell, row in zip(named.index, named.to_dict("records"), strict=True):
        command = replay_command(results, folder, cell, row["replication"])
        facts = [rule_name(row["rule"]), round_number(row["lock_in_round"]), number(row["final_error"], 2)]
        rows[cell].append([*facts, Entry(command, is_code=True)])
    where = "from where the run was made" if folder.parts else "in this report's folder"
    note = f"Each command shows one of them alone, vote by vote. Run it {where}"
    note += ", and add the run's --plugin." if results.run["plugins"] else "."
    headers = ["Rule", "Round of lock-in", "Final error", "Command"]
    return by_cell(results, headers, rows, "Locked-in replications", f"{note} locked_in.csv names more.")


def _seen(rate: float, text: Callable[[float], str] = number) -> str:
    return text(rate) if rate else "none seen"


def _amplification(judged: Row) -> Entry:
    """From a row of `judged_amplification`. A ratio is known to four digits at best."""
    if not math.isnan(judged["value"]):
        return estimate(*(float(f"{judged[end]:.4g}") for end in ("value", "low", "high")))
    if math.isnan(judged["limit"]):
        return Entry("–", "too few errors to tell")
    side = "under" if judged["limit"] < 1 else "over"
    return Entry(f"{side} {ratio(judged['limit'], 2)}", "too few errors to say more")
