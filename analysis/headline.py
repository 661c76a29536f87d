"""The first sentences of a finding: which rule to choose. Rows are those of the summary."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from analysis.cells import FEWER_VOTES, RuleTraits, ranked_rules
from analysis.results import BASELINE
from analysis.statistics import BETTER, WORSE, verdict
from analysis.wording import capitalised, digits_apart, listed, number, percent, rule_name

COMMON_LOCK_IN = 0.01  # of the replications: a rule that locks in so often is not called safe
MOSTLY = 0.75  # of the cells


def headline(
    summary: pd.DataFrame, comparisons: pd.DataFrame, traits: Mapping[str, RuleTraits], settings: pd.DataFrame
) -> str:
    """Which rule to choose, and where it stops helping. `settings` has each cell's numbers, to place that by."""
    choice = Choice(summary, comparisons, traits, settings)
    return " ".join([*choice.by_error(), *choice.by_cost()])


class Choice:
    """The choice among a run's rules. Plurality is always one of them."""

    def __init__(
        self, summary: pd.DataFrame, comparisons: pd.DataFrame, traits: Mapping[str, RuleTraits], settings: pd.DataFrame
    ) -> None:
        self.summary, self.comparisons, self.traits, self.settings = summary, comparisons, traits, settings
        self.rows = dict(tuple(summary.groupby("rule")))
        self.wins = {rule: int((verdict(rows) == BETTER).sum()) for rule, rows in self.rows.items()}

    def by_error(self) -> Iterator[str]:
        """The best rule and, if that needs gold, the best without."""
        ranked = ranked_rules(self.summary, self.traits)
        best = next((rule for rule in ranked if self.wins[rule]), None)
        if len(ranked) == 1:
            name = self._name(ranked[0])
            yield f"{capitalised(name) if ranked[0] == 'truth-discovery' else name} {self._record(ranked[0])}."
        elif ranked:
            yield capitalised(self._among(ranked))
        if best and self.traits[best].gold and (unaided := self._without_gold()):
            yield f"Without gold, {unaided._among(ranked_rules(unaided.summary, unaided.traits))}"

    def _without_gold(self) -> "Choice | None":
        """Among the rules that can do without, in the cells where they do. None if plurality is left alone."""
        rows = self.summary[[not self.traits[rule].least_gold for rule in self.summary["rule"]]]
        for rule in (rule for rule in rows["rule"].unique() if self.traits[rule].gold):
            key = next((key for key in rows if key.lower().replace('"', "") == f"rules.{rule.lower()}.gold"), None)
            if key is None:  # its whole table is swept
                return None
            rows = rows[rows[key] == 0]
        traits = {rule: each._replace(most_gold=0.0) for rule, each in self.traits.items()}
        comparisons = self.comparisons[self.comparisons.index.isin(rows.index)]
        return Choice(rows, comparisons, traits, self.settings) if ranked_rules(rows, traits) else None

    def by_cost(self) -> Iterator[str]:
        """Of the rules that ask fewer voters, the cheapest that never clearly loses, or else the nearest."""
        rules = self.summary.groupby("rule", sort=False)[["votes_per_task", "final_error"]].mean()
        usual_cost, usual_error = rules.loc[BASELINE]
        cheaper = rules[rules["votes_per_task"] < FEWER_VOTES * usual_cost]
        if cheaper.empty:
            return
        harmless = cheaper[[WORSE not in verdict(self.rows[rule]) for rule in cheaper.index]]
        rule = harmless["votes_per_task"].idxmin() if len(harmless) else cheaper["final_error"].idxmin()
        cost, error = rules.loc[rule]
        digits = digits_apart(error, usual_error)
        price = f"for a mean error of {number(error, digits)} against {number(usual_error, digits)}"
        saving = f"{self._name(rule)} asks {number(cost, 2)} votes a task instead of {number(usual_cost, 2)}"
        yield f"To save votes, {saving}, {'with no clear loss' if len(harmless) else price}."

    def _among(self, ranked: list[str]) -> str:
        """Of those that ever beat plurality, the one with the lowest mean error. It is "best" only if clearly so."""
        rule = "real rule" if any(each.weighs_by == "truth" for each in self.traits.values()) else "rule"
        winners = [name for name in ranked if self.wins[name]]
        if not winners:
            all_lose = all((verdict(self.rows[name]) == WORSE).all() for name in ranked)
            return f"plurality beats every other {rule}." if all_lose else f"no {rule} clearly beats plurality."
        best, on_average = winners[0], " on average" * (len(self.rows[BASELINE]) > 1)
        # The cells may share their draws, and the mean of their limits holds however they are correlated.
        if self.rows[best]["difference_high"].mean() >= 0:
            level = [name for name in ranked if self.rows[name]["difference_low"].mean() <= 0]
            lead, subject = f"plurality is the best {rule} on average{_close_behind(level)}", f"; {self._name(best)}"
            if self.rows[ranked[0]]["difference"].mean() < 0:
                lead = f"on average {self._name(ranked[0])} errs least, though not clearly less than plurality"
                subject = ": it" if best == ranked[0] else subject
            return f"{lead}{subject} {self._record(best)}."
        rivals = _close_behind([name for name in ranked if name != best and not self._ever_beats(best, name)])
        lead = f"the best {rule}{on_average} is {self._name(best)}{rivals}: it {self._record(best)}."
        steadiest = max(winners, key=self.wins.__getitem__)
        if self.wins[steadiest] == self.wins[best]:
            return lead
        return f"{lead} Plurality is beaten more often by {self._name(steadiest)}, in {self.wins[steadiest]:,}."

    def _name(self, rule: str) -> str:
        gold = self.traits[rule].gold
        return rule_name(rule) + (f" (which needs gold for {gold} of the tasks)" if gold else "")

    def _record(self, rule: str) -> str:
        rows = self.rows[rule]
        mostly_loses = self.wins[rule] and (verdict(rows) == WORSE).mean() > 0.5
        return _record(rows, self.settings) + (", so plurality is the better in most settings" if mostly_loses else "")

    def _ever_beats(self, rule: str, other: str) -> bool:
        """By the paired difference or, without one, by intervals that do not meet."""
        paired = self.comparisons[(self.comparisons["rule"] == rule) & (self.comparisons["other"] == other)]
        if len(paired):
            return BETTER in verdict(paired)
        return bool((self.rows[rule]["final_high"] - self.rows[other]["final_low"] < 0).any())


def _close_behind(rules: list[str]) -> str:
    named = listed(list(map(rule_name, rules))) if len(rules) <= 2 else f"{len(rules)} others"
    return f", with {named} not clearly behind" if rules else ""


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
