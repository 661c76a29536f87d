"""The results of `attack`: each rule's worst case, and which rule's is best."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

import pandas as pd

from analysis import entries
from analysis.cells import by_cell, cell_label, key_label, labels, rule_traits
from analysis.columns import ATTACK_COLUMNS
from analysis.labels import printable
from analysis.results import Results
from analysis.statistics import Row
from analysis.stored import read_run
from analysis.table import Entry, Fields, Table
from analysis.wording import digits_apart, listed, number, percent, rule_name, some, under

THREATS = {"votes": "votes seen", "weights": "votes sealed"}  # by what the attackers see; the stronger comes first
MOST_RIVALS, MOST_CELLS = 3, 24  # that are named, and that a table shows


class Attacks(Results):
    """`summary` is attacks.csv, indexed by the number of its cell in the sweep. `group` is the one that attacks."""

    def __init__(self, folder: str | Path) -> None:
        self._describe(Path(folder), read_run(Path(folder), "attack"))
        self.group: str = self.run["group"]

    summary = cached_property(lambda self: self._read("attacks", None, ATTACK_COLUMNS))
    classes = cached_property(lambda self: pd.DataFrame({"class": self.scenario["classes"]}))

    @property
    def threats(self) -> list[str]:
        return [sees for sees in THREATS if (self.summary["sees"] == sees).any()]

    def chosen_keys(self, rule: str) -> list[str]:
        """The swept keys that one chooses along with that rule. The others are circumstances."""
        own = f"rules.{rule.lower()}.", "committee.", "voter_count."
        return [key for plain, key in self.plain_keys.items() if f"{plain}.".startswith(own)]

    def worst_cases(self, sees: str) -> pd.DataFrame:
        """A row for each `choice` of a rule and its swept keys, from the cell where it errs most. The best is first.

        A `yardstick` comes last, as nobody can choose a rule that is told who lies.
        """
        rows, traits = self.summary[self.summary["sees"] == sees], rule_traits(self)
        rows = rows.assign(
            choice=[self._choice(cell, rule) for cell, rule in rows["rule"].items()],
            yardstick=[traits[rule].weighs_by == "truth" for rule in rows["rule"]],
        )
        by_choice = rows.groupby("choice")  # a ceiling must hold in every cell, and so must an upper limit
        ceilings = by_choice["ceiling"].transform(lambda own: own.max(skipna=False))
        rows = rows.assign(ceiling=ceilings.to_numpy(), error_high=by_choice["error_high"].transform("max").to_numpy())
        worst = rows.sort_values(["error", "error_high"], kind="stable").drop_duplicates("choice", keep="last")
        return pd.concat([_ranked(worst[~worst["yardstick"]]), worst[worst["yardstick"]]])

    def _choice(self, cell: int, rule: str) -> str:
        name = labels(self)["rule"][rule]
        settings = [cell_label(self, cell, [key]).removeprefix(f"{name}.") for key in self.chosen_keys(rule)]
        return rule_name(name) + (f" ({', '.join(settings)})" if settings else "")


def _ranked(choices: pd.DataFrame) -> pd.DataFrame:
    """By error, but of those that are not clearly behind the least, the one with the lowest ceiling comes first."""
    choices = choices.sort_values(["error", "checks_per_task", "votes_per_task"], kind="stable")
    is_level = choices["error_low"] <= choices["error_high"].iloc[0]
    return choices.iloc[choices["ceiling"].where(is_level).fillna(2).argsort(kind="stable")]


def findings(attacks: Attacks) -> list[str]:
    """Under each threat, the rule whose worst case is best and what it needs. Then what the scenario's attack hid."""
    sentences = [sentence for sees in attacks.threats for sentence in _best(attacks, sees)]
    sentences += [_widest_gap(attacks), _scope(attacks), *attacks.scenario.get("warnings", [])]
    return [printable(sentence) for sentence in sentences if sentence]


def _best(attacks: Attacks, sees: str) -> Iterator[str]:
    choices = attacks.worst_cases(sees).query("not yardstick")
    best, *others = choices.to_dict("records")
    gold = f"gold for {percent(best['checks_per_task'])} of the tasks" if best["checks_per_task"] else "no gold"
    needs = f"It needs {round(best['votes_per_task'], 1):,g} votes a task, and {gold}."
    yield f"With {THREATS[sees]}, the best worst case is that of {best['choice']}: {_worst_case(best)}. {needs}"
    level = [row for row in others if row["error_low"] <= best["error_high"]]
    if lower := [row["choice"] for row in level if row["error"] < best["error"]]:
        named = some(lower[:MOST_RIVALS], len(lower))
        yield f"It is preferred for its proved ceiling: the attacks found harm {named} less, but not clearly."
    if behind := [row["choice"] for row in level if row["error"] >= best["error"]]:
        yield f"Not clearly behind: {some(behind[:MOST_RIVALS], len(behind))}."
    if best["checks_per_task"]:
        unchecked = _ranked(choices[choices["checks_per_task"] == 0]).iloc[0]
        yield f"Without gold it is that of {unchecked['choice']}: {_worst_case(unchecked)}."


def _worst_case(row: Row) -> str:
    error, ceiling = row["error"], row["ceiling"]
    if ceiling == 0 or (error > 0 and ceiling <= row["error_high"]):
        return f"an error of {number(ceiling, 2)}, which no attack can exceed"
    digits = 2 if pd.isna(ceiling) else digits_apart(error, ceiling)
    size = f"of {number(error, digits)}" if error else under(row["error_high"])
    found = f"an error {size} against the strongest attack found"
    return found if pd.isna(ceiling) else f"{found}, and provably at most {number(ceiling, digits)} against any"


def _widest_gap(attacks: Attacks) -> str:
    rows = attacks.summary[attacks.summary["error_low"] > attacks.summary["typed_error_high"]]
    if rows.empty:
        return ""
    row = rows.iloc[(rows["error"] - rows["typed_error"]).argmax()]
    chosen = attacks.chosen_keys(row["rule"])
    keys = [key for key in attacks.keys if key in chosen or not key.lower().startswith("rules.")]
    where = f", with {cell_label(attacks, row.name, keys)}" if keys else ""
    typed = number(row["typed_error"], 2) if row["typed_error"] else under(row["typed_error_high"])
    errs = f"it errs {typed} against that one, and {number(row['error'], 2)} against the strongest"
    return f"The scenario's own attack flatters {rule_name(row['rule'])} most{where}: {errs}."


def _scope(attacks: Attacks) -> str:
    chosen = {key for rule in attacks.summary["rule"].unique() for key in attacks.chosen_keys(rule)}
    circumstances = [key_label(attacks, key) for key in attacks.keys if key not in chosen]
    over = f", and each worst case is over the sweep of {listed(circumstances)}" if circumstances else ""
    return f"Errors are over all rounds{over}."


def errors_table(attacks: Attacks) -> Table:
    def fields(rule: str, rows: pd.DataFrame) -> Iterator[Fields]:
        first, by_threat = rows.iloc[0], rows.set_index("sees")
        found = [entries.rate(by_threat.loc[sees], "error") for sees in threats]
        yield [rule_name(rule), entries.rate(first, "typed_error"), *found, number(first["ceiling"])]

    threats = attacks.threats[::-1]
    headers = ["Rule", "Scenario's attack", *(THREATS[sees].capitalize() for sees in threats), "Proved ceiling"]
    note = "Sealed and seen are the strongest attacks found. Only a ceiling rules out a stronger one."
    return by_cell(attacks, headers, _by_rule(attacks, fields), "Error over all rounds (95%)", note, "attacks.csv")


def attacks_table(attacks: Attacks) -> Table:
    def fields(rule: str, rows: pd.DataFrame) -> Iterator[Fields]:
        for row in rows.to_dict("records"):
            yield [rule_name(rule), THREATS[row["sees"]], Entry(row["attack"], row["file"])]

    note = "Run an attack's file to repeat its error, and then to replay it."
    return by_cell(attacks, ["Rule", "Threat", "Attack"], _by_rule(attacks, fields), "The attacks", note, "attacks.csv")


def _by_rule(attacks: Attacks, fields: Callable[[str, pd.DataFrame], Iterator[Fields]]) -> dict[int, list[Fields]]:
    """Of a large sweep, only the cells of the best worst cases."""
    cells = attacks.cells.index
    if len(cells) > MOST_CELLS:
        cells = attacks.worst_cases(attacks.threats[0]).index.unique()[:MOST_CELLS].sort_values()
    by_rule = {cell: attacks.summary.loc[[cell]].groupby("rule", sort=False) for cell in cells}
    return {cell: [row for rule, own in rules for row in fields(str(rule), own)] for cell, rules in by_rule.items()}
