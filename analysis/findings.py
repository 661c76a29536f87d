"""What a run found: one plain sentence, and then a few that give the numbers. Errors are final errors."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.cells import (
    FINAL_PART,
    RuleTraits,
    cell_label,
    class_regimes,
    has_phases,
    key_label,
    labels,
    predicted,
    ranked_rules,
    regime_of,
    regime_scope,
    rule_rows,
    rule_traits,
    sourced_summary,
)
from analysis.columns import COLUMNS, RARE, WIDENED
from analysis.effects import effects, tally
from analysis.headline import headline
from analysis.labels import printable
from analysis.loops import attack_command, learners, lock_in_caveat, shared_path, strays
from analysis.migration import TRAITS_BY_KIND
from analysis.results import BASELINE, Results
from analysis.statistics import BETTER, WORSE, Interval, Row, verdict
from analysis.wording import UNKNOWN_REGIME, counted, from_log, listed, number, percent, ratio, rule_name, under

MOST_NAMED_RULES, MOST_CLAUSES, MOST_NAMED_CLASSES, MOST_NAMED_CELLS = 3, 6, 3, 3
FAR_LARGER = 2  # times the ratio already told, for another cell's to be worth a sentence
REGIMES = {1: "δ > 0 in every class", 0: "the smallest δ is 0", -1: "δ < 0 in some class"}  # by the sign of δ


def findings(results: Results, folder: Path | None = None) -> list[str]:
    """Which rule to choose and where; then each cell, each regime or the extremes, as the size of the run allows.

    `folder` is how a command should name the results, by default as a page may.
    """
    swept = results.cells.select_dtypes("number").drop(columns=results.plain_keys.get("seed", []))
    settings = swept.rename(columns=lambda key: key_label(results, key))
    settings["δ"] = rule_rows(results, BASELINE)["delta_min"]
    lead = headline(results.summary, results.comparisons, rule_traits(results), settings)
    caveats = *results.scenario.get("warnings", []), *_overlong_schedules(results), lock_in_caveat(results)
    doubts = *_disagreements(results), _unsettled(results)
    sentences = lead, *_outcomes(results), *doubts, *caveats, _typed_attack(results, folder)
    return [printable(sentence) for sentence in sentences if sentence]


def findings_of(
    summary: pd.DataFrame, regime: str = "", kinds: Mapping[str, str | None] | None = None, phased: bool = False
) -> list[str]:
    """The same sentences for one cell, from a table in memory.

    Args:
        summary: A row for each rule, plurality first, with the columns of summary.csv. Only `rule`, `final_error`,
            `final_low`, `final_high`, `difference_low` and `difference_high` must be there.
        regime: Such as "δ > 0 in both classes", to begin the second sentence with.
        kinds: Each rule's kind, by default its name.
        phased: Whether attacks start or stop, so that bad spells are worth mentioning.
    """
    summary = summary.reindex(columns=COLUMNS["summary"]).set_axis([0] * len(summary))
    kinds = kinds or dict(zip(summary["rule"], summary["rule"], strict=True))
    traits = {rule: RuleTraits(**TRAITS_BY_KIND.get(kinds.get(rule), {})) for rule in summary["rule"]}
    lead = headline(summary, pd.DataFrame(columns=COLUMNS["comparisons"]), traits, pd.DataFrame())
    outcome = effects(summary, _rules_to_name(summary, traits), phased)
    sentences = lead, f"{regime or 'In the final rounds'}: {outcome}."
    return [printable(sentence) for sentence in sentences if sentence]


def _rules_to_name(summary: pd.DataFrame, traits: Mapping[str, RuleTraits]) -> list[str]:
    """All that are few, or else the best, the best without gold, and the worst."""
    others, ranked = summary["rule"].unique().tolist()[1:], ranked_rules(summary, traits)
    unaided = [rule for rule in ranked if not traits[rule].gold]
    return others if len(others) <= MOST_NAMED_RULES else list(dict.fromkeys(ranked[:1] + unaided[:1] + ranked[-1:]))


def _outcomes(results: Results) -> list[str]:
    """A sentence for each cell of a small run. Of a large one, the extremes of several rules, or one rule by regime."""
    cells, others = results.cells.index, results.summary["rule"].nunique() - 1
    if len(cells) == 1 or (len(cells) * max(others, 1) <= MOST_CLAUSES and others <= MOST_NAMED_RULES):
        rules = _rules_to_name(results.summary, rule_traits(results))
        return [_cell_finding(results, cell, rules) for cell in cells]
    if others > 1:
        return list(_extremes(results))
    regimes = np.sign(rule_rows(results, BASELINE)["delta_min"]).map(lambda sign: REGIMES.get(sign, UNKNOWN_REGIME))
    occurring = [regime for regime in (*REGIMES.values(), UNKNOWN_REGIME) if (regimes == regime).any()]
    found = [_regime_finding(results, regime, cells[regimes == regime]) for regime in occurring]
    sampled = results.summary.index[results.summary["method"].str.startswith(RARE)].nunique()
    return [*found, f"In {counted(sampled, 'cell')}, errors come from rare-event sampling." if sampled else ""]


def _extremes(results: Results) -> Iterator[str]:
    """What the best rule gains and risks, and the most harm that any other does."""
    summary = results.summary
    best = (ranked_rules(summary, rule_traits(results)) or summary["rule"].iloc[1:].tolist())[0]
    for outcome in (BETTER, WORSE):
        yield from _largest_changes(results, best, outcome)
    others = summary[summary["rule"] != best]
    faults = {
        "adds more to the error": others["difference"].where(verdict(others) == WORSE),
        "locks in more often": others["lock_in"],
    }
    for fault, sizes in faults.items():
        if sizes.max() > 0:
            worst = others.iloc[sizes.argmax()]
            yield f"{_cell_finding(results, worst.name, [worst['rule']])} Of the other rules, none {fault}."
            return


def _largest_changes(results: Results, rule: str, outcome: str) -> Iterator[str]:
    """As a difference and, where that tells another story, as a ratio, whose size is its interval's end nearer 1."""
    rows = rule_rows(results, rule)
    rows = rows[verdict(rows) == outcome]
    if rows.empty:
        return
    value, low, high = Interval.of(rows, "amplification")
    change, factors, least = ("gain", 1 / value, 1 / high) if outcome == BETTER else ("loss", value, low)
    cell, factors = rows["difference"].abs().idxmax(), factors.where(np.isfinite(factors), least)
    yield f"{_cell_finding(results, cell, [rule])} In absolute terms, that is its largest {change}."
    if np.inf > factors.max() > FAR_LARGER * factors[cell]:
        cell = factors.idxmax()
        size = f"a factor of {ratio(least[cell], 2)} or more"
        yield f"{_cell_finding(results, cell, [rule])} In relative terms, that is its largest {change}: {size}."


def _cell_finding(results: Results, cell: int, rules: list[str]) -> str:
    regime = regime_of(results, cell) + _failing_classes(results, cell) + regime_scope(results, [cell])
    sentence = f"{regime}: {effects(sourced_summary(results).loc[[cell]], rules, has_phases(results, [cell]))}."
    return f"With {cell_label(results, cell)}, {sentence}" if results.keys else sentence


def _failing_classes(results: Results, cell: int) -> str:
    """The classes with δ ≤ 0 if they are few and not all, each in full and with the label that figures give it."""
    regimes, label = class_regimes(results, cell), labels(results)["class"]
    failing = [name for name, regime in regimes.items() if regime in ("negative", "zero")]
    if not 0 < len(failing) <= min(MOST_NAMED_CLASSES, len(regimes) - 1):
        return ""
    names = [f"“{name}”" + ("" if label[name] == name else f", shown as {label[name]}") for name in failing]
    return f" ({listed(names)})"


def _regime_finding(results: Results, regime: str, cells: pd.Index) -> str:
    summary = results.summary.loc[cells]
    is_baseline = summary["rule"] == BASELINE
    others = summary[~is_baseline].groupby("rule", sort=False)
    outcome = "; ".join(tally(rule, rows, summary[is_baseline]) for rule, rows in others)
    where = f"{regime}{regime_scope(results, cells)} ({counted(len(cells), 'cell')})"
    return f"Where {where}: {outcome or _range_alone(results, cells)}."


def _range_alone(results: Results, cells: pd.Index) -> str:
    """The range of plurality's error. It is the theory's where every cell has one, which can be under any float."""
    exact = predicted(results, "exact").loc[cells]
    if exact["value"].notna().all():
        ends = exact.sort_values(["value", "log10"], na_position="first").iloc[[-1, 0]]
        high, low = (from_log(row.value, row.log10, 2) for row in ends.itertuples())
        kind = "computed" if (exact["low"] < exact["high"]).any() else "exact"
    else:
        ends = results.summary.loc[cells].sort_values("final_error").iloc[[-1, 0]]
        high, low = (number(r.final_error, 2) if r.final_error else under(r.final_high) for r in ends.itertuples())
        kind = "simulated"
    if low == high:
        return f"plurality's {kind} error was {high}"
    worst, best = (_voters_and_settings(results, cell) for cell in ends.index)
    return f"plurality's {kind} error ran from {high} with {worst} down to {low} with {best}"


def _voters_and_settings(results: Results, cell: int) -> str:
    """For example "25 voters (gamma = 0.3)". A key that is just the number of voters is not repeated."""
    voters = results.summary["voters"]
    keys = [key for key in results.keys if (results.cells[key] != voters).any()]
    return counted(voters[cell], "voter") + (f" ({cell_label(results, cell, keys)})" if keys else "")


def _disagreements(results: Results) -> Iterator[str]:
    """A sentence for each rule whose prediction lay far above what the run found."""
    widened = results.summary[results.summary["method"].str.contains(WIDENED)]
    for rule in widened["rule"].unique():
        rows = widened[widened["rule"] == rule]
        clauses = [_both_numbers(results, row) for _, row in rows.head(MOST_NAMED_CELLS).iterrows()]
        if others := len(rows) - len(clauses):
            clauses.append(f"and likewise in {counted(others, 'more cell')}, as `method` in summary.csv shows")
        yield (
            f"Two methods disagree on {rule_name(rule)}: {'; '.join(clauses)}. "
            "Its intervals are widened to cover the prediction, so go by their upper ends."
        )


def _both_numbers(results: Results, row: Row) -> str:
    method, _, subject = row["method"].partition(WIDENED)
    column, quantity = ("final_error", "predicted_error") if subject == "error" else ("lock_in", "predicted_lock_in")
    theory = results.theory.loc[[row.name]]
    expected = theory.loc[(theory["rule"] == row["rule"]) & (theory["quantity"] == quantity), "value"].item()
    where = f"with {cell_label(results, row.name)}, " if results.keys else ""
    return f"{where}its {subject} is {number(row[column], 2)} by {method} and {number(expected, 2)} by the prediction"


def _unsettled(results: Results) -> str:
    """The rule and cell in which most replications ended near no stable state, if more than a few did."""
    rows = strays(results, results.cells.index)
    if rows.empty:
        return ""
    worst = rows.iloc[rows["probability"].argmax()]
    where = f" with {cell_label(results, worst.name)}" if results.keys else ""
    some = f"Under {rule_name(worst['rule'])}{where}, {percent(worst['probability'])} of replications"
    return f"{some} ended near none of its predicted stable states."


def _typed_attack(results: Results, folder: Path | None) -> str:
    """Where a rule that learns, in a round or over many, beat plurality among attackers, who might exploit that."""
    summary, attackers = results.summary, results.run["attackers"]
    by_record = [rule for rule, traits in rule_traits(results).items() if traits.weighs_by == "record"]
    if not attackers or BETTER not in verdict(summary[summary["rule"].isin([*by_record, *learners(results)])]):
        return ""
    place = folder or shared_path(results)
    where = "" if folder or place.parts else ", in the folder of these results"
    held = f"This holds for the attack that the scenario gives {listed(attackers)}, and another may reverse it."
    return f"{held} To find the strongest{where}: {attack_command(results, place, attackers[0])}"


def _overlong_schedules(results: Results) -> Iterator[str]:
    """Shortening a run can leave it before an attack, or within its forced errors."""

    def across_cells(key: str, unswept: int) -> pd.Series:
        swept = results.plain_keys.get(key.lower())
        return pd.to_numeric(results.cells[swept]) if swept else pd.Series(unswept, results.cells.index)

    def in_cells(chosen: pd.Series) -> str:
        return "" if chosen.all() else f" in {counted(int(chosen.sum()), 'cell')}"

    rounds = across_cells("rounds", results.scenario["rounds"])
    for name, group in results.scenario["voters"].items():
        late = across_cells(f"voters.{name}.start", group.get("start", 1)) > rounds
        if late.any():
            yield f"The run ends before the attack by {name} starts{in_cells(late)}."
    for name, rule in results.scenario["rules"].items():
        forced = across_cells(f"rules.{name}.forced_errors", rule.get("forced_errors", 0))
        long = forced > rounds - np.ceil(rounds / FINAL_PART)
        if long.any():
            yield f"The final error of {rule_name(name)} includes errors that were forced{in_cells(long)}."
