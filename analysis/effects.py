"""What rules did to the error, in words that claim no more than the intervals. Rows are those of the summary."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from analysis.cells import FEWER_VOTES, WIDEST_TRUSTED, RuleTraits, ranked_rules
from analysis.columns import EXACT, RARE
from analysis.loops import has_more_spells
from analysis.results import BASELINE
from analysis.statistics import BETTER, NOT_CLEAR, WORSE, Interval, Row, verdict
from analysis.wording import counted, digits_apart, frequency, listed, number, percent, rule_name, under

NOTABLE_LOCK_IN = 0.01  # of the final error: a smaller lock-in is not mentioned
COMMON_LOCK_IN = 0.01  # of the replications: a rule that locks in so often is not called safe
MOSTLY = 0.75  # of the cells
SAME_MARGIN = 1e-9  # margins closer than this differ only by rounding


def headline(
    summary: pd.DataFrame, comparisons: pd.DataFrame, traits: Mapping[str, RuleTraits], settings: pd.DataFrame
) -> str:
    """Which rule to choose, and where it stops helping. `settings` has each cell's numbers, to place that by."""
    return " ".join(filter(None, (_by_error(summary, comparisons, traits, settings), _by_cost(summary))))


def _by_error(
    summary: pd.DataFrame, comparisons: pd.DataFrame, traits: Mapping[str, RuleTraits], settings: pd.DataFrame
) -> str:
    """The rule with the lowest mean error among those that ever beat plurality, its record, and its close rivals."""
    ranked = ranked_rules(summary, traits)
    if not ranked:
        return ""
    rows = dict(tuple(summary.groupby("rule")))
    if len(ranked) == 1:
        name = "Truth discovery" if ranked[0] == "truth-discovery" else ranked[0]
        return f"{name} {_record(rows[ranked[0]], settings)}."
    rule = "real rule" if any(each.weighs_by == "truth" for each in traits.values()) else "rule"
    wins = {name: (verdict(rows[name]) == BETTER).sum() for name in ranked}
    best = next((name for name in ranked if wins[name]), None)
    if best is None:
        all_lose = all((verdict(rows[name]) == WORSE).all() for name in ranked)
        return f"Plurality beats every other {rule}." if all_lose else f"No {rule} clearly beats plurality."
    record, usual = _record(rows[best], settings), rows[BASELINE]["final_error"]
    if (rows[best]["final_error"] - usual).mean() >= 0:
        return f"It depends on the setting: {rule_name(best)} {record}."
    level = [rule_name(name) for name in ranked if name != best and not _ever_beats(summary, comparisons, best, name)]
    named = listed(level) if len(level) <= 2 else f"{len(level)} others"
    rivals = f", with {named} not clearly behind" if level else ""
    steadiest = max(wins, key=wins.__getitem__)
    steadier = f" More often, in {wins[steadiest]:,}, plurality is beaten by {rule_name(steadiest)}."
    lead = f"The best {rule}{' on average' if len(usual) > 1 else ''} is {rule_name(best)}{rivals}: it {record}."
    return lead + (steadier if wins[steadiest] > wins[best] else "")


def _ever_beats(summary: pd.DataFrame, comparisons: pd.DataFrame, rule: str, other: str) -> bool:
    """By the paired difference or, without one, by intervals that do not meet."""
    paired = comparisons[(comparisons["rule"] == rule) & (comparisons["other"] == other)]
    if len(paired):
        return BETTER in verdict(paired)
    own, others = (summary[summary["rule"] == name] for name in (rule, other))
    return bool((own["final_high"] - others["final_low"] < 0).any())


def _record(rows: pd.DataFrame, settings: pd.DataFrame) -> str:
    """One rule against plurality, over all the cells."""
    wins, losses = verdict(rows) == BETTER, verdict(rows) == WORSE

    def share(chosen: np.ndarray) -> str:
        if chosen.all():
            return {1: "", 2: " in both settings"}.get(len(rows), f" in all {len(rows):,} settings")
        return f" in {chosen.sum():,} of {len(rows):,} settings"

    if not wins.any() and not losses.any():
        return f"cannot be told from plurality{share(~wins)}"
    if not losses.any():
        worst = rows["lock_in"].max()
        if worst >= COMMON_LOCK_IN:
            risk = f"{'' if len(rows) == 1 else 'up to '}{percent(worst)} of replications"
            return f"beats plurality{share(wins)}, but locks in on wrong answers in {risk}"
        return f"beats plurality{share(wins)}" + ("" if wins.all() else ", and clearly loses in none")
    if not wins.any():
        return f"loses to plurality{share(losses)}" + ("" if losses.all() else ", and clearly wins in none")
    settings = settings.reindex(rows.index)
    for name, values in settings.dropna(axis=1).items():
        below = values[wins].max() < values[losses].min()
        if below or values[losses].max() < values[wins].min():
            sides = _side(name, values, wins, below), _side(name, values, losses, not below)
            return "beats plurality {}, and loses to it {}".format(*sides)
    delta = settings["δ"]
    won = ", mostly where δ > 0" if (delta[wins] > 0).mean() > MOSTLY else ""
    lost = ", mostly where δ < 0" if (delta[losses] < 0).mean() > MOSTLY else ""
    return f"beats plurality{share(wins)}{won}, and loses to it in {losses.sum():,}{lost}"


def _side(name: str, values: pd.Series, chosen: np.ndarray, below: bool) -> str:
    """For example "where n is at most 2", for chosen cells that lie at the low or the high end of a swept value."""
    edge = values[chosen].max() if below else values[chosen].min()
    within = values <= edge if below else values >= edge
    bound = "is at most" if below else "is at least"
    relation = "is" if values[within].nunique() == 1 else bound
    return f"{'' if chosen[within].all() else 'only '}where {name} {relation} {edge:.{2 if name == 'δ' else 6}g}"


def _by_cost(summary: pd.DataFrame) -> str:
    """Of the rules that ask fewer voters than plurality, the cheapest that never clearly loses, or else the nearest."""
    rules = summary.groupby("rule", sort=False).agg(cost=("votes_per_task", "mean"), error=("final_error", "mean"))
    usual, cheaper = rules.loc[BASELINE], rules[rules["cost"] < FEWER_VOTES * rules.at[BASELINE, "cost"]]
    if cheaper.empty:
        return ""
    harmless = cheaper[~cheaper.index.isin(summary.loc[verdict(summary) == WORSE, "rule"])]
    rule = harmless["cost"].idxmin() if len(harmless) else cheaper["error"].idxmin()
    cost, error = rules.loc[rule, ["cost", "error"]]
    digits = digits_apart(error, usual["error"])
    price = f"for a mean error of {number(error, digits)} against {number(usual['error'], digits)}"
    saving = f"{rule_name(rule)} asks {number(cost, 2)} votes a task instead of {number(usual['cost'], 2)}"
    return f"To save votes, {saving}, {'with no clear loss' if len(harmless) else price}."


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
    remarks += ["by rare-event sampling"] if str(row["method"]).startswith(RARE) else []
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
    exact = "exact " if baseline["method"] == EXACT else ""
    text = f"plurality's {exact}error was {_final_error(baseline)}{_undecided_and_wrong(baseline)}"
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
