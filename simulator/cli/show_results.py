"""The end of a run in the terminal: the finding and a short table."""

import math
import shlex
import sys
from pathlib import Path
from typing import Any

from analysis.cells import cell_label, predicted
from analysis.findings import findings
from analysis.loops import has_more_spells, locked_in, replay_command
from analysis.results import Results
from analysis.wording import from_log, interval, number, percent, rarity, ratio, round_number
from simulator.cli.terminal import say, show_table

MOST_ROWS = 24
HEADERS = ("cell", "rule", "final error (95%)", "undecided", "exact", "votes", "amplification", "lock-in", "recovered")
COMMON_SPELLS = 0.05  # recovery from rarer ones is left to the report
PRECISE_ENOUGH = 1.25  # the ratio of an interval's ends


def show_results(results: Results) -> None:
    for place, sentence in enumerate(findings(results)):
        say(sentence, None if place else "bold")
    say()
    if len(results.summary) <= MOST_ROWS or not results.keys:
        rows = [row for cell in results.cells.index for row in _rows(results, cell)]
        headers = [header for header in HEADERS if any(row.get(header) for row in rows)]
        show_table(headers, ([row.get(header, "") for header in headers] for row in rows))
        if "recovered" in headers:
            say("Recovered is a share of the replications that had a bad spell. Rounds are medians.")
        say()
        _show_replay_command(results)


def _rows(results: Results, cell: int) -> list[dict[str, str]]:
    baseline, *others = results.summary.loc[[cell]].to_dict("records")
    exact = predicted(results, "exact").loc[cell]
    value = ("≈ " if exact["low"] < exact["high"] else "") + from_log(exact["value"], exact["log10"])
    rows = [_errors(baseline) | {"cell": cell_label(results, cell), "exact": value}]
    for row in others:
        rows.append(_errors(row) | {"amplification": _amplification(row)})
        if not math.isnan(row["lock_in"]):
            rows[-1]["lock-in"] = _share_from(row, "lock_in", "lock_in_round")
            if row["bad_spell"] >= COMMON_SPELLS and has_more_spells(row, baseline):
                rows[-1]["recovered"] = _share_from(row, "recovered", "recovery_round")
    return rows


def _errors(row: dict[str, Any]) -> dict[str, str]:
    return {
        "rule": row["rule"],
        "final error (95%)": interval(row["final_error"], row["final_low"], row["final_high"]),
        "undecided": number(row["final_undecided"]) if row["final_undecided"] > 0 else "",
        "votes": number(row["votes_per_task"]) if row["votes_per_task"] < 0.99 * row["voters"] else "",
    }


def _share_from(row: dict[str, Any], share: str, median: str) -> str:
    if row[share] == 0:
        return f"under {percent(high) if (high := row[f'{share}_high']) > 1e-4 else rarity(high)}"
    return rarity(row[share]) + ("" if math.isnan(row[median]) else f" (round {round_number(row[median])})")


def _show_replay_command(results: Results) -> None:
    """For the rule and cell that lock in most."""
    named = locked_in(results, results.cells.index, each=1)
    if len(named):
        shares = results.summary.set_index("rule", append=True)["lock_in"]
        named = named.set_index("rule", append=True)
        cell, rule = shares[named.index].idxmax()
        command = replay_command(results, results.folder, cell, named.at[(cell, rule), "replication"])
        if Path(sys.argv[0]).name == "run.py":  # then the command may not be installed
            command = command.replace("votefusion", f"python {shlex.quote(sys.argv[0])}", 1)
        say(f"To watch {rule} lock in: {command}{' --plugin FILE' if results.run['plugins'] else ''}")


def _amplification(row: Any) -> str:
    """With its interval, where that is wide."""
    value, low, high = (row[f"amplification{end}"] for end in ("", "_low", "_high"))
    if high <= PRECISE_ENOUGH * low:
        return ratio(value)
    return f"{ratio(value, 2)} ({ratio(low, 2)} to {ratio(high, 2)})" if value >= 0 else "–"
