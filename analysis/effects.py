"""What rules did to the error, in words that claim no more than the intervals. Rows are those of the summary."""

import pandas as pd

from analysis import entries
from analysis.cells import FEWER_VOTES, WIDEST_TRUSTED
from analysis.columns import EXACT, RARE
from analysis.loops import has_more_spells
from analysis.statistics import BETTER, NOT_CLEAR, WORSE, Interval, Row, verdict
from analysis.wording import counted, digits_apart, frequency, listed, number, percent, rule_name, under

NOTABLE_LOCK_IN = 0.01  # of the final error: a smaller lock-in is not mentioned
SAME_MARGIN = 1e-9  # margins closer than this differ only by rounding


def effects(summary: pd.DataFrame, rules: list[str], phased: bool) -> str:
    """What each of these rules did in one cell or, without any, how plurality fared."""
    baseline, *others = summary.to_dict("records")
    rows = {row["rule"]: row for row in others}
    return "; ".join(_clause(rows[rule], baseline, phased) for rule in rules if rule in rows) or _alone(baseline)


def _clause(row: Row, baseline: Row, phased: bool) -> str:
    """A rule's effect on the final error, and what that hides: undecided tasks, votes saved, lock-in or a bad start."""
    clause = _effect(row, baseline) + _undecided_and_wrong(row)
    if row["votes_per_task"] < FEWER_VOTES * baseline["votes_per_task"]:
        own, usual = (number(each["votes_per_task"], 2) for each in (row, baseline))
        clause += f", on {own} votes a task against {usual}"
    if row["lock_in"] > NOTABLE_LOCK_IN * row["final_error"]:
        joint = "but" if verdict(row) == BETTER else "and"
        return f"{clause}, {joint} locked in on wrong answers {frequency(row['lock_in'], 'replication')}"
    return clause + _earlier_harm(row, baseline, phased)


def _effect(row: Row, baseline: Row) -> str:
    rule = rule_name(row["rule"])
    if abs(row["delta_min"] - baseline["delta_min"]) > SAME_MARGIN:
        rule += f" (δ = {number(row['delta_min'], 2)} by starting stake)"
    if row["final_error"] == baseline["final_error"] == 0:
        limit = under(max(row["final_high"], baseline["final_high"]))
        return f"neither plurality nor {rule} erred in the final rounds, so both errors are {limit}"
    if row["final_wrong"] == baseline["final_wrong"] == 1:
        return f"{rule}, like plurality, was always wrong in the final rounds"
    if verdict(row) == NOT_CLEAR:
        own, usual = _final_error(row), _final_error(baseline)
        return f"{rule} made no clear difference, with an error of {own} against plurality's {usual}"
    digits = digits_apart(baseline["final_error"], row["final_error"])
    change = "lowered" if verdict(row) == BETTER else "raised"
    return f"{rule} {change} the error from {_final_error(baseline, digits)} to {_final_error(row, digits)}"


def _final_error(row: Row, digits: int = 2) -> str:
    """Seeing no error does not show that the rate is 0, and seeing a few does not show what it is."""
    value, low, high = Interval.of(row, "final_error")
    remarks = [f"{number(low, 2)} to {number(high, 2)}"] if value and high > WIDEST_TRUSTED * low else []
    if str(row["method"]).startswith((EXACT, RARE)):
        remarks.append(EXACT if row["method"] == EXACT else entries.origin(row.get("source", RARE)))
    stated = under(high) if value == 0 < high else number(value, digits)
    return f"{stated} ({', '.join(remarks)})" if remarks else stated


def _undecided_and_wrong(row: Row) -> str:
    undecided, wrong = row["final_undecided"], row["final_wrong"]
    return f", of which {number(undecided, 2)} undecided and {number(wrong, 2)} wrong" if undecided > 0 else ""


def _earlier_harm(row: Row, baseline: Row, phased: bool) -> str:
    """What the final error hides of a rule that an attack or a bad start threw off for a while."""
    if verdict(row) == WORSE:
        return ""
    if row["error_low"] > baseline["error_high"]:
        digits = digits_apart(row["error"], baseline["error"])
        own, usual = (number(each["error"], digits) for each in (row, baseline))
        return f", but had an error of {own} over all rounds against plurality's {usual}"
    if phased and has_more_spells(row, baseline):
        own, usual = (percent(each["bad_spell"]) for each in (row, baseline))
        return f", but had a bad spell in {own} of replications against plurality's {usual}"
    return ""


def _alone(baseline: Row) -> str:
    voters = "" if pd.isna(baseline["voters"]) else f" with {counted(int(baseline['voters']), 'voter')}"
    text = f"plurality's error{voters} was {_final_error(baseline)}{_undecided_and_wrong(baseline)}"
    earlier = baseline["error_low"] > baseline["final_high"]
    return text + (f" in the end, and {number(baseline['error'], 2)} over all rounds" if earlier else "")


def tally(rule: str, rows: pd.DataFrame, baseline: pd.DataFrame) -> str:
    """In how many cells of a sweep the rule helped and harmed."""
    lowered, raised, unclear = ((verdict(rows) == each).sum() for each in (BETTER, WORSE, NOT_CLEAR))
    name = rule_name(rule) + (", with its undecided tasks as errors," if rows["final_undecided"].any() else "")
    earlier = ((rows["error_low"] > baseline["error_high"][rows.index]) & (verdict(rows) != WORSE)).sum()
    hidden = f", though in {counted(earlier, 'cell')} with no raised final error it erred more over all rounds"
    if unclear == len(rows):
        parts = [f"made no clear difference{_no_room(rows)}"]
    else:
        parts = [f"lowered the error in {lowered:,}"] if lowered else []
        parts += [f"raised {'it' if lowered else 'the error'} in {raised:,}"] if raised else []
        parts += [f"made no clear difference in {unclear:,}{_no_room(rows)}"] if unclear else []
    return f"{name} {listed(parts)}{hidden if earlier else ''}"


def _no_room(rows: pd.DataFrame) -> str:
    """Cells that could not have shown a difference are no evidence that there is none."""
    level = rows.loc[rows["difference"] == 0, "final_error"]
    counts = {"neither erred": (level == 0).sum(), "both were always wrong": (level == 1).sum()}
    text = ", ".join(f"in {count:,} {what}" for what, count in counts.items() if count)
    return f" ({text})" if text else ""
