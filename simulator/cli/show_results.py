"""The end of a run, `attack` or `fuse` in the terminal: the finding, and a short table."""

import math
import shlex
import sys
from pathlib import Path

from analysis import attacks, entries
from analysis.cells import FEWER_VOTES, THEORY, cell_label, exact_errors, sourced_summary
from analysis.columns import REPLICATIONS
from analysis.findings import findings
from analysis.fusion import findings as fused
from analysis.fusion.remarks import extent
from analysis.fusion.tables import Fusion
from analysis.loops import has_more_spells, locked_in, replay_command
from analysis.results import Results
from analysis.statistics import Interval, Row
from analysis.table import Table
from analysis.wording import number, percent, rarity, ratio, round_number
from simulator.cli.terminal import say, show

MOST_ROWS = 24
HEADERS = (
    *("cell", "rule", "final error (95%)", "replicated", "undecided", "exact", "votes"),
    *("amplification", "lock-in", "recovered"),
)
NOTES = {  # by the column that needs each
    "replicated": "Replicated is what the replications saw, where the final error comes from the theory or from "
    "rare-event sampling.",
    "recovered": "Recovered is a share of the replications that had a bad spell. Rounds are medians.",
}
COMMON_SPELLS = 0.05  # recovery from rarer ones is left to the report
PRECISE_ENOUGH = 1.25  # the ratio of an interval's ends
LEAST_PERCENTAGE = 1e-4  # a smaller upper limit has too many zeros to read


def show_results(results: Results) -> None:
    _show_findings(list(map(_as_typed, findings(results, results.folder))))
    if len(results.summary) <= MOST_ROWS or not results.keys:
        show(_summary_table(results))
        say()
        _show_replay_command(results)


def show_attacks(found: attacks.Attacks, report: bool = True) -> None:
    _show_findings(attacks.findings(found))
    if len(found.summary) <= 2 * MOST_ROWS:
        show(attacks.errors_table(found))
        say()
    if len(found.cells) == 1:
        for row in found.summary.to_dict("records"):
            say(f"{row['rule']}, {attacks.THREATS[row['sees']]}: {row['attack']}")
        say()
    say(f"Attacks, each with a scenario that repeats it: {found.folder / 'attacks.csv'}")
    if report:
        say(f"Report: {found.folder / 'report.html'}")


def show_fusion(fusion: Fusion, out: Path, report: bool = True) -> None:
    _show_findings(fused.findings(fusion))
    show(fused.rules_table(fusion))
    say()
    for sentence in (extent(fusion), *fusion.run["notes"]):
        say(sentence)
    say(f"Labels: {out / 'labels.csv'}")
    if fusion.run["review"]:
        say(f"Review: {out / 'review.csv'}")
    if report:
        say(f"Report: {out / 'report.html'}")


def _show_findings(sentences: list[str]) -> None:
    for place, sentence in enumerate(sentences):
        say(sentence, None if place else "bold")
    say()


def _summary_table(results: Results) -> Table:
    rows, summary = [], sourced_summary(results)
    for cell in results.cells.index:
        own = summary.loc[[cell]]
        baseline, *others = own.to_dict("records")
        exact, *of_others = exact_errors(results, own).to_dict("records")
        rows.append([cell_label(results, cell), *_errors(baseline, exact), "", "", ""])
        for row, exact in zip(others, of_others, strict=True):
            rows.append(["", *_errors(row, exact), _amplification(row), *_lock_in(row, baseline)])
    table = Table(HEADERS, rows).without_empty_columns()
    return table._replace(note=" ".join(note for header, note in NOTES.items() if header in table.headers))


def _errors(row: Row, exact: Row) -> list[str]:
    """The columns from the rule to its votes. `exact` is its row of the theory."""
    final, replicated = entries.plain(row, "final_error"), ""
    if row["source"] != REPLICATIONS:
        replicated = number(row["replicated_error"]) if row["replicated_error"] else "no errors"
    if row["source"] == THEORY:
        final = f"{number(row['final_error'])} (theory)"
    undecided = number(row["final_undecided"]) if row["final_undecided"] > 0 else ""
    in_theory = "" if math.isnan(exact["value"]) else entries.prediction(exact, 3)
    return [row["rule"], final, replicated, undecided, in_theory, _votes(row)]


def _votes(row: Row) -> str:
    return number(row["votes_per_task"]) if row["votes_per_task"] < FEWER_VOTES * row["voters"] else ""


def _amplification(row: Row) -> str:
    """With its interval, where that is wide."""
    value, low, high = Interval.of(row, "amplification")
    if high <= PRECISE_ENOUGH * low:
        return ratio(value)
    return f"{ratio(value, 2)} ({ratio(low, 2)} to {ratio(high, 2)})" if value >= 0 else "–"


def _lock_in(row: Row, baseline: Row) -> list[str]:
    """How often a rule that learns locks in and, if it has many bad spells, how often it recovers."""
    if math.isnan(row["lock_in"]):
        return ["", ""]
    has_spells = row["bad_spell"] >= COMMON_SPELLS and has_more_spells(row, baseline)
    recovered = _share_and_round(row, "recovered", "recovery_round") if has_spells else ""
    return [_share_and_round(row, "lock_in", "lock_in_round"), recovered]


def _share_and_round(row: Row, share: str, median: str) -> str:
    value, _, high = Interval.of(row, share)
    if value == 0:
        return f"under {percent(high) if high > LEAST_PERCENTAGE else rarity(high)}"
    return rarity(value) + ("" if math.isnan(row[median]) else f" (round {round_number(row[median])})")


def _show_replay_command(results: Results) -> None:
    """For the rule and cell that lock in most."""
    named = locked_in(results, results.cells.index, each=1)
    if len(named):
        shares = results.summary.set_index("rule", append=True)["lock_in"]
        named = named.set_index("rule", append=True)
        cell, rule = shares[named.index].idxmax()
        command = replay_command(results, results.folder, cell, named.at[(cell, rule), "replication"])
        say(_as_typed(f"To watch {rule} lock in: {command}{' --plugin FILE' if results.run['plugins'] else ''}"))


def _as_typed(sentence: str) -> str:
    """With the command that follows a colon called as this one was, since through run.py it may not be installed."""
    is_script = Path(sys.argv[0]).name == "run.py"
    return sentence.replace(": votefusion ", f": python {shlex.quote(sys.argv[0])} ", 1) if is_script else sentence
