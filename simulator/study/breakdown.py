"""The largest share of the voters, or of the stake, that one group can have and each rule survive."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.statistics import Interval
from simulator.errors import InputError
from simulator.runner.local import Runner
from simulator.runner.supply import WorkerSupply
from simulator.runner.survey import survey
from simulator.scenario import Cell, load_scenario
from simulator.store.folder import reporting_disk_faults
from simulator.store.work import FolderStore
from simulator.study.attack.search import side_by_side
from simulator.study.attack.survival import Survival
from simulator.study.attack.target import MOST_VOTES, Target, why_no_attack
from simulator.study.estimates import from_theory
from simulator.study.estimating import estimate_cells
from simulator.study.progress import progress_bar
from simulator.study.running import claim_folder, describe
from simulator.study.summary import CellResult, Outcome
from simulator.study.theory import Prediction

FIRST_STEPS = 20
STEPS_WITHIN_A_GAP = 4
PLAIN_LIMIT = 0.05  # from here up, errors near the limit are common enough for replications to settle
ALL_ROUNDS, FINAL_ROUNDS = 0, 1  # the windows of an estimate
FINEST = 1000  # parts of the whole
# The share that the errors give, and its limits: where the error's upper end, and its lower end, reach the limit.
COLUMNS = {"share": "final_error", "share_low": "final_high", "share_high": "final_low"}


class Breakdown:
    """The other groups keep their proportions, and all shares get the same draws. The classes count equally.

    Without stakes, the group's count moves, and the number of voters stays. With them, its stake moves and every
    count stays, so that the answer can be compared between one holder and many.

    Attributes:
        parts: What a share is counted in: the voters, or thousandths of the stake.
    """

    def __init__(self, cell: Cell, group: str, limit: float) -> None:
        self.cell, self.group, self.limit = cell, group, limit
        self.by_stake, self.others = cell.population.has_stakes, 1 - cell.shares[group]
        self.parts, self.most = (FINEST, FINEST - 1) if self.by_stake else (cell.voters, cell.voters)
        if self.by_stake and not (cell.counts[group] and self._stake(own=False)):
            raise InputError(f"--group {group}: a share of the stake needs voters in it, and stake outside it.")
        if self.others == 0:
            raise InputError(f"--group {group}: it has all the voters. Give the scenario others for it to displace.")
        if (start := getattr(cell.groups[group], "start", 1)) > cell.rounds:
            raise InputError(f"--group {group}: its attack starts in round {start:,}, after the last. Raise rounds.")

    def typed_shares(
        self, out: Path | None, workers: int | None, cluster: str | None
    ) -> tuple[pd.DataFrame, dict[str, Any]]:
        """Under the scenario's attack: a row for each rule, and the sweep that was tried. `out` keeps its counts."""
        tried = {min(count, self.most) for count in self._spaced(0, self.parts, FIRST_STEPS)}
        if not self._is_valid(0):
            tried.add(1)
        found: dict[int, dict[str, Interval]] = {}
        while True:
            if counts := [count for count in sorted(tried - found.keys()) if self._is_valid(count)]:
                found.update(zip(counts, self._errors(counts, out, workers, cluster), strict=True))
            rows = [(n, rule, *map(float, error)) for n in sorted(found) for rule, error in found[n].items()]
            errors = pd.DataFrame(rows, columns=["count", "rule", "final_error", "final_low", "final_high"])
            by_rule = dict(iter(errors.groupby("rule", sort=False)))
            finer = {count for rows in by_rule.values() for count in self._within_gaps(rows)}
            if finer <= tried:
                shares = pd.DataFrame([self._row(rule, rows) for rule, rows in by_rule.items()])
                return shares.astype({"count": "Int64"}), self._scenario(sorted(found))
            tried |= finer

    def with_worst_shares(
        self, typed: pd.DataFrame, sees: str, workers: int | None, cluster: str | None
    ) -> pd.DataFrame:
        """Those rows, led by the share that is survived under the strongest attack too, if there can be a search."""
        rows = typed.to_dict("records")
        votes = sum(Target(self.cell, self.group, row["rule"]).votes for row in rows)
        obstacle = why_no_attack(self.cell, self.group) or ("the search is too large." if votes > MOST_VOTES else "")

        def most_survived(row: dict[Any, Any]) -> int | None:
            if obstacle or np.isnan(row["share"]):
                return None
            survival = Survival(partial(self._target, row["rule"]), sees, self.limit, partial(_judge_on, runner))
            return survival.most(range(row["fewest_tried"], round(row["share"] * self.parts) + 1), runner, advance)

        size = survey(load_scenario(self.cell.resolved()))
        with WorkerSupply(size, workers, cluster) as supply, progress_bar("Attacking", None) as advance:
            runner = supply.runner_for(0 if obstacle else votes)
            counts = pd.Series(side_by_side(most_survived, rows, runner), dtype="Int64")
        table = typed.assign(sees=sees, why_no_worst=obstacle)
        table.insert(1, "worst_share", counts.astype(float) / self.parts)
        table.insert(2, "worst_count", counts.mask([self.by_stake] * len(rows)))
        return table

    def _target(self, rule: str, count: int) -> Target:
        return Target(next(load_scenario(self._scenario([count])).cells())[1], self.group, rule)

    def _errors(
        self, counts: list[int], out: Path | None, workers: int | None, cluster: str | None
    ) -> list[dict[str, Interval]]:
        sweep = load_scenario(self._scenario(counts))
        if out is None:
            return estimate_cells(sweep, _judged_errors, workers, cluster)
        claim_folder(out, describe(sweep), survey(sweep))
        with reporting_disk_faults(out):
            return estimate_cells(sweep, _judged_errors, workers, cluster, FolderStore(out))

    def _crossing(self, rows: pd.DataFrame, column: str) -> tuple[int | None, int | None]:
        """The last count of an unbroken run under the limit, and the first count that breaks it."""
        counts = [None, *rows["count"].tolist(), None]
        surviving = int(np.cumprod(rows[column].to_numpy() < self.limit).sum())
        return counts[surviving], counts[surviving + 1]

    def _within_gaps(self, rows: pd.DataFrame) -> Iterator[int]:
        for last, first in (self._crossing(rows, column) for column in COLUMNS.values()):
            if last is not None and first is not None and first - last > self.parts / FINEST:
                yield from self._spaced(last, first, STEPS_WITHIN_A_GAP)

    def _row(self, rule: Any, rows: pd.DataFrame) -> dict[str, Any]:
        counts = {name: self._crossing(rows, column)[0] for name, column in COLUMNS.items()}
        shares = {name: np.nan if count is None else count / self.parts for name, count in counts.items()}
        tried = {"fewest_tried": rows["count"].min(), "most_tried": rows["count"].max()}
        count, whole = (None, "stake") if self.by_stake else (counts["share"], "voters")
        return {"rule": rule, "voters": self.cell.voters, "count": count, **shares, **tried, "share_of": whole}

    def _stake(self, own: bool) -> float:
        by_group = self.cell.population.group_stakes.items()
        return float(sum(stakes.sum() for name, stakes in by_group if (name == self.group) == own))

    def _stakes(self, count: int) -> float | list[float]:
        """The members' stakes, in their own proportions, that make so many parts of the whole."""
        stakes, total = self.cell.population.group_stakes[self.group], self._stake(own=False) * count / (FINEST - count)
        return total / len(stakes) if stakes.min() == stakes.max() else (stakes * (total / stakes.sum())).tolist()

    def _counts(self, count: int) -> dict[str, int]:
        shares = {name: share / self.others for name, share in self.cell.shares.items()} | {self.group: Fraction(0)}
        return replace(self.cell, voters=self.cell.voters - count, shares=shares).counts | {self.group: count}

    def _scenario(self, counts: list[int]) -> dict[str, Any]:
        document = self.cell.resolved()
        if self.limit >= PLAIN_LIMIT and self.cell.rare_errors == "auto":
            document["rare_errors"] = "never"
        if self.by_stake:
            return {**document, "sweep": {f"voters.{self.group}.stake": list(map(self._stakes, counts))}}
        document.pop("voter_count", None)
        for table in document["voters"].values():
            table.pop("share", None)
        rows = [self._counts(count) for count in counts]
        names = sorted(self.cell.groups, key=lambda name: name != self.group)
        return {
            **document,
            "sweep": {"together": {f"voters.{name}.count": [row[name] for row in rows] for name in names}},
        }

    def _is_valid(self, count: int) -> bool:
        """A share can be impossible, as when it leaves copiers nobody to copy."""
        with suppress(InputError):
            return bool(next(load_scenario(self._scenario([count])).cells()))
        return False

    @staticmethod
    def _spaced(first: int, last: int, steps: int) -> set[int]:
        return {round(count) for count in np.linspace(first, last, steps + 1)}


def _judge_on(runner: Runner, cell: Cell, rule: str) -> float:
    return next(runner.in_order(_most_error, [(cell, rule)]))


def _most_error(cell: Cell, rule: str) -> float:
    """Over all rounds, as an attacker could have any final error by sleeping: the higher of two upper ends.

    One counts the classes equally, and the other is that of `attack`.
    """

    def read(result: CellResult) -> float:
        outcome = next(outcome for outcome in result.outcomes if outcome.rule == rule)
        return max(_judged_error(outcome, ALL_ROUNDS).high, outcome.best.windows.high[ALL_ROUNDS])

    return estimate_cells(load_scenario(cell.resolved()), read, workers=1)[0]


def _judged_errors(result: CellResult) -> dict[str, Interval]:
    return {outcome.rule: _judged_error(outcome, FINAL_ROUNDS) for outcome in result.outcomes}


def _judged_error(outcome: Outcome, window: int) -> Interval:
    """It is at least 1/2 where most replications lock in.

    A rule that nearly always gives the same one of two answers errs a little under 1/2, and has not survived.
    """
    mostly_locked = np.array(outcome.best.locked.at(-1)) > 0.5
    return Interval(*np.maximum(_balanced_error(outcome, window), 0.5 * mostly_locked))


def _balanced_error(outcome: Outcome, window: int) -> Interval:
    """The mean of the errors in the classes that can occur, over that window of rounds.

    Each end is the mean of the classes' ends, which holds however their errors depend on each other.
    """
    cell, prior, error = outcome.cell, np.array(outcome.cell.prior), outcome.best.windows.at(window)
    if cell.has_even_prior:
        return error
    occurs = prior > 0
    value, low, high = (end[occurs] for end in outcome.best.classes.at(window))
    most = np.minimum(error.high / prior[occurs], 1)  # it stands in for a class that never came up
    mean = Interval(*np.mean([np.fmin(value, most), np.fmax(low, 0), np.fmin(high, most)], axis=1))
    if cell.rare_errors == "auto" and not cell.rules[outcome.rule].learns:
        # The rules that the theory knows ignore the prior, so this is their error under an even one.
        even = cell.with_even_prior()
        known = from_theory(even, Prediction(even), outcome.rule, outcome.best)
        if known and np.ptp(known.windows.at(window)) <= np.ptp(mean):
            return known.windows.at(window)
    return mean
