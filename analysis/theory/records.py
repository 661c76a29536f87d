"""The records of voters in many histories at once, as distributions of a loss, and the weights that follow."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from .answer import log_complement
from .learning import Formula

MOST_LEVELS, DEVIATIONS = 32, 4.5  # the values of a loss, and how far they reach to either side of its mean
# The largest rate is told apart where -ln P(no rate is larger) passes these. Rare errors come with a low one.
RARITIES = 0.4 * 2.5 ** np.arange(24)
NEVER = 1e-30


@dataclass(frozen=True, eq=False)
class Records:
    """Within a history the voters of a row are alike, and all are taken as independent but for what is `pinned`.

    Attributes:
        counts: (rows,) of voters.
        losses, probabilities: (rows, histories, levels) the values that a voter's loss can take, in rising order.
        pinned: (rows, histories) by how much the variance of a row's mean loss is under that of independent voters.
            An upset is won by a hair, so the number of votes for its winner is nearly fixed.
        votes, squares: (histories,) the sum of the weights that decay has left to the tasks, and of their squares.
    """

    counts: np.ndarray
    losses: np.ndarray
    probabilities: np.ndarray
    pinned: np.ndarray
    votes: np.ndarray
    squares: np.ndarray

    @classmethod
    def empty(cls, counts: np.ndarray) -> "Records":
        nothing = np.zeros((len(counts), 1, 1))
        return cls(counts, nothing, 1 - nothing, nothing[..., 0], np.zeros(1), np.zeros(1))

    @classmethod
    def from_moments(cls, counts: np.ndarray, moments: np.ndarray) -> "Records":
        """With Pólya's distribution, which is the binomial where the tasks were alike, and exact for two tasks.

        Args:
            moments: (3 rows + 2, histories): the rows' mean losses, their variances, `pinned`, `votes` and `squares`.
        """
        # Merging can leave a trace of a task in an empty record, which "max" would take for a whole one.
        moments = moments * (2 * moments[-2] ** 2 > moments[-1])
        mean, variance, pinned = np.maximum(moments[:-2], 0).reshape(3, len(counts), -1)
        votes, squares = moments[-2:]
        mean = np.minimum(mean, votes)
        trials = np.maximum(np.rint(votes**2 / (squares + NEVER)), 1)
        miss = np.clip(mean / (votes + NEVER), 1e-14, 1 - 1e-14)
        dispersion = np.minimum(variance / (squares * miss * (1 - miss) + NEVER), 0.999 * trials)
        misses, probabilities = _polya(trials, miss, dispersion)
        offsets = misses - (probabilities * misses).sum(axis=2, keepdims=True)
        unit = np.sqrt(variance / np.maximum((probabilities * offsets**2).sum(axis=2), 1e-14))
        losses = np.clip(mean[..., None] + unit[..., None] * offsets, 0, votes[:, None])
        return cls(counts, losses, probabilities, pinned, votes, squares)

    @cached_property
    def mean(self) -> np.ndarray:
        return (self.probabilities * self.losses).sum(axis=2)

    @cached_property
    def variance(self) -> np.ndarray:
        return (self.probabilities * (self.losses - self.mean[..., None]) ** 2).sum(axis=2)

    def faded(self, factor: float) -> np.ndarray:
        """The moments, (3 rows + 2, histories, 1), once decay has multiplied each loss by that `factor`."""
        by_row = factor * self.mean, factor**2 * self.variance, factor**2 * self.pinned
        return np.concatenate([*by_row, [factor * self.votes, factor**2 * self.squares]])[..., None]

    def take(self, chosen: np.ndarray) -> "Records":
        by_row = self.losses[:, chosen], self.probabilities[:, chosen], self.pinned[:, chosen]
        return Records(self.counts, *by_row, self.votes[chosen], self.squares[chosen])


def _polya(trials: np.ndarray, miss: np.ndarray, dispersion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Numbers of misses around the mean, at every so many where they are too many, and their probabilities.

    P(L + 1) / P(L) = (N - L)(p + Lγ) / ((L + 1)(1 - p + (N - L - 1)γ)), and γ sets the variance.
    """
    levels = min(int(trials.max()) + 1, MOST_LEVELS)
    reach = DEVIATIONS * np.sqrt(trials * miss * (1 - miss) * dispersion)
    stride = np.maximum(np.ceil(np.minimum(2 * reach, trials) / (MOST_LEVELS - 1)), 1)
    width = stride * (levels - 1)
    first = np.maximum(np.minimum(np.rint(trials * miss - width / 2), trials - width), 0)
    contagion = np.where(trials > 1, (dispersion - 1) / (trials - dispersion), 0)
    first, stride, miss, contagion = (each[..., None] for each in (first, stride, miss, contagion))
    misses = first + stride * np.arange(levels)
    between = misses[..., :-1] + (stride - 1) / 2
    hits = trials[:, None] - between
    up = np.maximum(hits, 0) * (miss + between * contagion)
    down = (between + 1) * (1 - miss + np.maximum(hits - 1, 0) * contagion)
    logs = np.zeros(misses.shape)
    np.cumsum(stride * np.log(np.maximum(up, NEVER) / np.maximum(down, NEVER)), axis=2, out=logs[..., 1:])
    masses = np.exp(logs - logs.max(axis=2, keepdims=True))
    masses[masses < NEVER**0.75] = 0
    return misses, masses / masses.sum(axis=2, keepdims=True)


class Weighed(NamedTuple):
    """Histories with the weight at each level of loss. Each is a part of one of those that were to be weighed.

    Attributes:
        parents, log_shares: (histories,) which that is, and ln of the part of its probability that this one has.
    """

    records: Records
    weights: np.ndarray
    parents: np.ndarray
    log_shares: np.ndarray

    @classmethod
    def whole(cls, records: Records, weights: np.ndarray) -> "Weighed":
        return cls(records, weights, np.arange(len(records.votes)), np.zeros(len(records.votes)))


Weights = Callable[[Records, np.ndarray], Weighed]  # also given ln of the least part of each history that matters


def as_weights(formula: Formula | Weights) -> Weights:
    return partial(weights_by, formula) if isinstance(formula, Formula) else formula


def weights_by(formula: Formula, records: Records, least: np.ndarray) -> Weighed:
    """A sum of all rates takes its mean. The largest rate varies too much for that, and splits the histories."""
    rates = (records.losses + formula.smoothing) / (records.votes[:, None] + 2 * formula.smoothing)
    found = Weighed.whole(records, rates)
    if formula.normaliser == "sum":
        rates = rates / (records.counts @ (records.probabilities * rates).sum(axis=2))[:, None]
    elif formula.normaliser == "max":
        found, largest = split_by_largest(records, rates, least)
        rates = np.minimum(found.weights / largest[:, None], 1)
    weights = formula.weight(rates)
    if formula.max_ratio is not None:
        values, logs = _largest(records.counts, weights[..., ::-1], found.records.probabilities[..., ::-1])
        largest = (values * -np.diff(np.exp(logs), axis=1)).sum(axis=1, keepdims=True)
        weights = np.maximum(weights, np.where(largest > 0, largest / formula.max_ratio, 1))
    return found._replace(weights=weights)


def _largest(counts: np.ndarray, values: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All rows' values in falling order, and ln P that no voter has one of the first 0, 1, 2, ... of them."""
    above = np.minimum(probabilities[..., ::-1].cumsum(axis=2), 1 - 1e-16)
    falls = np.diff(np.log1p(-above), axis=2, prepend=0) * counts[:, None, None]
    flat, falls = (each.transpose(1, 0, 2).reshape(values.shape[1], -1) for each in (values[..., ::-1], falls))
    order = np.arange(len(flat))[:, None], np.argsort(-flat, axis=1, kind="stable")
    logs = np.zeros((len(flat), flat.shape[1] + 1))
    np.cumsum(falls[order], axis=1, out=logs[:, 1:])
    return flat[order], logs


def split_by_largest(records: Records, rates: np.ndarray, least: np.ndarray) -> tuple[Weighed, np.ndarray]:
    """Parts of the histories in which the largest rate lies in a range, with their rates, and its mean there."""
    values, logs = _largest(records.counts, rates, records.probabilities)
    rarity = np.searchsorted(RARITIES, -np.maximum(logs[:, :-1], least[:, None]))
    is_first = np.diff(rarity, axis=1, prepend=-1) > 0
    is_first[:, 1:] &= logs[:, 1:-1] > np.maximum(least[:, None], logs[:, -1:])
    parents, places = np.nonzero(is_first)
    is_last = np.diff(parents, append=-1) != 0
    ends = np.where(is_last, values.shape[1], np.roll(places, -1))
    at_most, under = logs[parents, places], logs[parents, ends]
    log_shares = at_most + log_complement(under - at_most)
    starts = np.flatnonzero(is_first)
    log_masses = logs[:, :-1] + log_complement(np.diff(logs, axis=1))
    masses = np.exp(log_masses.ravel() - np.repeat(log_shares, np.diff(starts, append=values.size)))
    largest = np.add.reduceat(masses * values.ravel(), starts)
    # A voter's loss, given that no rate is over the range, less what it would be if all were under it.
    part, rates = records.take(parents), rates[:, parents]
    floor = np.where(is_last, -np.inf, values[parents, np.minimum(ends, values.shape[1] - 1)])
    within = np.array([rates <= limit[:, None] for limit in (values[parents, places], floor)]) * part.probabilities
    within /= within.sum(axis=3, keepdims=True) + NEVER
    given = np.maximum(within[0] - np.exp(under - at_most)[:, None] * within[1], NEVER * part.probabilities)
    given /= given.sum(axis=2, keepdims=True)
    return Weighed(replace(part, probabilities=given), rates, parents, log_shares), largest
