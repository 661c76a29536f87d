"""A rule's weight formula, as the theory of its loop takes it.

Ours are functions of a rate. A plug-in's `weigh` may do anything with a whole panel, so it is called on stand-ins.
"""

from dataclasses import replace
from fractions import Fraction
from typing import Any, cast

import numpy as np

from analysis.theory import Formula, Learning
from analysis.theory.cases import SPREAD_STEPS
from analysis.theory.learning import Withheld
from analysis.theory.records import Records, Weighed, Weights, split_by_largest
from simulator.registry import is_built_in, source_of
from simulator.rules import RuleSettings, Shape
from simulator.rules.reweighting import Reweighting
from simulator.rules.rule import RuleChoice, limit_ratio
from simulator.scenario import Cell

FEW_STAND_INS, MOST_STAND_INS = 128, 2048
MOST_RECORDS = 3e8  # that a plug-in weighs for one prediction
RECORDS_AT_ONCE = 2**20
UNLIKE = 0.01  # of the largest weight: members who differ by more are told apart, as by their stakes
PROBE_VOTES, SAME = 20.0, 1e-6  # the length of the records on which a plug-in is tried, and when its weights agree


def learning_of(cell: Cell, rule: RuleChoice) -> Learning:
    settings, tasks = cast(RuleSettings, rule.settings), cell.tasks_per_round
    revises = not rule.kind.decides_by_prior_weights(settings, tasks)
    return Learning(settings.gold, settings.feedback, 1 - rule.kind.share_forgotten_a_round(settings), tasks, revises)


def formula_of(cell: Cell, rule: RuleChoice) -> Formula | Weights:
    """For a rule that has no `why_no_formula`. It raises `Withheld` for a plug-in that no stand-ins can stand for."""
    if not is_built_in(rule.kind):
        return _StandIns(cell, rule).weights
    made = cast(Reweighting, rule.kind(rule.settings, Shape(1, len(cell.classes), 1, 1)))
    return Formula(made.weight_at, made.normaliser, made.settings.smoothing, made.settings.max_weight_ratio)


def cache_key(cell: Cell, rule: RuleChoice) -> tuple[Any, ...]:
    """Only a plug-in's formula reads its `Shape`, so the others' answers serve whole sweeps over stakes."""
    groups = [(label, cell.counts[label], group.as_table().get("stake")) for label, group in cell.groups.items()]
    shape = None if is_built_in(rule.kind) else (groups, cell.tasks_per_round)
    return rule.settings.as_table(), source_of(rule.kind), shape


def weighed(cell: Cell, rule: RuleChoice, losses: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The weights for those records, (voters, columns). To the rule, each column is a replication."""
    started = start(cell, rule, losses.shape[1])
    weights = np.array(started.weigh(np.ascontiguousarray(losses), np.ascontiguousarray(counts)), float)
    if weights.shape != losses.shape or not np.isfinite(weights).all():
        raise ValueError(f"weigh must return finite weights in the shape of its losses, {losses.shape}")
    return limit_ratio(weights, started.settings.max_weight_ratio)


def start(cell: Cell, rule: RuleChoice, replications: int) -> Reweighting:
    return cast(Reweighting, rule.kind.start(rule.settings, cell.shape(replications), cell.population))


class _StandIns:
    """A panel whose losses are evenly spaced quantiles of each row's, in which one voter at a time is tried out.

    It is smaller than the real one if that changes no weight, and then the cost does not grow with the voters.
    """

    def __init__(self, cell: Cell, rule: RuleChoice) -> None:
        self.rule, self.spent, self.real = rule, 0, cell
        few, most = (_shrunk(cell, size) for size in (FEW_STAND_INS, MOST_STAND_INS))
        probed = self._probe(most)
        if np.ptp(start(most, rule, 1).weights):
            raise Withheld("needs weights that start equal")
        self.cell = few if np.allclose(self._probe(few), probed, rtol=0, atol=SAME) else most
        if self.cell is most and most is not cell:
            raise Withheld(f"needs at most {MOST_STAND_INS:,} voters, as this formula depends on their number")
        self.heeds_others = not np.allclose(probed[..., 0], probed[..., 1], rtol=0, atol=SAME)

    def _probe(self, cell: Cell) -> np.ndarray:
        """Each group's relative weights for a good and a poor record, as they are and with one very bad voter."""
        is_poor = np.arange(cell.voters)[:, None] % 2 == [0, 0, 1, 1]
        rates = np.where(is_poor, 0.4, 0.2)
        rates[-1, 1::2] = 0.9
        weights = weighed(cell, self.rule, PROBE_VOTES * rates, np.full(rates.shape, PROBE_VOTES))
        weights /= np.abs(weights[:-1]).max(axis=0) + np.finfo(float).tiny
        by_record = np.where(is_poor[:, :1, None], weights[:, [[2, 3], [0, 1]]], weights[:, [[0, 1], [2, 3]]])
        groups = [by_record[:-1][indices] for indices in cell.voter_indices.values()]
        if any(len(group) and np.ptp(group[..., 0], axis=0).max() > UNLIKE for group in groups):
            raise Withheld("needs a formula that gives a group's members the same weight for the same record")
        return np.array([group[0] for group in groups if len(group)])

    def weights(self, records: Records, least: np.ndarray) -> Weighed:
        found = Weighed.whole(records, records.losses)
        if self.heeds_others:  # perhaps the worst of them, which varies too much for one panel to stand for all
            found = split_by_largest(records, records.losses, least)[0]
        sizes = self._sizes(records.counts)
        rows, histories, levels = found.records.losses.shape
        self.spent += rows * histories * levels * self.cell.voters
        if self.spent > MOST_RECORDS:
            raise Withheld("too costly: too many records for a plug-in's formula to weigh")
        at_once = max(1, RECORDS_AT_ONCE // (rows * levels * self.cell.voters))
        some = (np.arange(first, min(first + at_once, histories)) for first in range(0, histories, at_once))
        return found._replace(weights=np.hstack([self._tried(found.records.take(each), sizes) for each in some]))

    def _sizes(self, counts: np.ndarray) -> np.ndarray:
        """The stand-ins of each row. A spread's rows share those of its group."""
        real, own = (np.cumsum([0, *cell.counts.values()]) for cell in (self.real, self.cell))
        sizes = np.diff(np.rint(np.interp(np.cumsum([0, *counts]), real, own))).astype(int)
        if not sizes.all():
            raise Withheld("too costly: the groups' sizes are too unlike for a plug-in's formula")
        return sizes

    def _tried(self, records: Records, sizes: np.ndarray) -> np.ndarray:
        """The weight of the middle voter of each row, were it to have each level of loss."""
        rows, histories, levels = records.losses.shape
        row, middles = np.repeat(np.arange(rows), sizes), sizes.cumsum() - 1 - sizes // 2
        quantiles = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])
        level = (records.probabilities.cumsum(axis=2)[row] < quantiles[:, None, None]).sum(axis=2)
        panel = records.losses[row[:, None], np.arange(histories), level]
        losses = np.tile(panel[:, None, :, None], (1, rows, 1, levels))
        losses[middles, np.arange(rows)] = records.losses
        counts = np.broadcast_to(records.votes[:, None], losses.shape)
        weights = weighed(self.cell, self.rule, *(each.reshape(len(row), -1) for each in (losses, counts)))
        weights = weights.reshape(losses.shape)
        # Only ratios count, and a formula may scale its weights by that very voter's.
        others = np.abs(np.delete(weights, middles, axis=0)).sum(axis=0)
        return weights[middles, np.arange(rows)] / np.where(others > 0, others, 1)


def _shrunk(cell: Cell, voters: int) -> Cell:
    """With about so many voters, if it has more. Every group keeps enough for its rows."""
    if cell.voters <= voters or any(isinstance(group.stake, list) for group in cell.groups.values()):
        return cell
    sizes = {name: max(count * voters // cell.voters, min(count, SPREAD_STEPS)) for name, count in cell.counts.items()}
    total = sum(sizes.values())
    return replace(cell, voters=total, shares={name: Fraction(size, total) for name, size in sizes.items()})
