"""A proved bound on the probability that a weighted vote that learns ever errs, or ends locked in.

Until its first wrong decision it is the rule that is told every truth. Given the truths and the kinds of task, that
rule's records are independent, so Chernoff's bound holds for each task and rival. The bound is their sum, plus
plurality's errors where those are the feedback.

1. An error needs a lead S = Σ w x ≥ 0, where x is 1 for the rival and -1 for the truth: at most E exp(θS) for θ ≥ 0.
2. Cut the ranges of the numbers that all weights share into cells. In a cell, a voter's rate r confines its weight to
   an interval. E exp(θwx) is convex in w, so it is at most Z(r), the greater value at the ends. An error in the cell
   then has a probability of at most Π E Z(r), and at most that of the cell.
3. Weights do not rise with r, so Z has no peak, and the tails of r bound E Z. A voter's highest chances of a miss and
   of a hit bound those tails, whatever the truths.
4. A rule that revises stops once its second pass repeats a right first one, which adds one such term: see `_Record`.
5. By Markov's inequality, lock-in adds the error of that rule's last state over `locked_error`.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import islice, pairwise, repeat
from typing import NamedTuple

import numpy as np

from analysis.population import ABOUT_HALF, SUM_ROUNDING, Crowd, merge_equal, normalised

from .answer import Answer, log_of, log_sum
from .class_vote import TIE_TOLERANCE
from .learning import Formula, Learning, Stretch
from .quantities import NEEDS_ALL_VOTES

METHOD = "upper bound: Chernoff's, summed over the rounds of the rule that is told every truth"
TOO_COSTLY = Answer("too costly: too many tasks, or too many unlike voters and classes")
BUDGET = 4e8  # in steps of about two nanoseconds
TASK_COST, MATRIX_COST, TABLE_COST = 15_000, 10, 10_000  # the last is for one row and case in one block
LARGEST_TABLE = 2_500  # rows times cases, for which its arrays take about 200 MB

NEAR_TIE = 3 * TIE_TOLERANCE  # of the sum of absolute weights: the engine also levels scores on both sides of 0
ROUNDING = 1e-11  # allowed for in each weight, and in each voter's factor
LEAST_SMOOTHING = 1e-6  # under it, rates come too near to 1 for their rounding to be harmless
UNDERFLOW, LARGEST_POWER = 1e-300, 600.0  # the first is added to tails, and is still nothing times exp(the second)

# These only trade time for tightness: any values give a true bound.
MOST_ROWS, ACCURACY_STEPS, STRETCH_RUNS = 16, 40, 16
STEPS_IN_A_MISS = 32  # of the grid of losses, under decay
BLOCK_GROWTH, LOOKS_IN_A_BLOCK = 2, 12
WIDE_RATES, LIKELY_RATES, LIKELY_DEVIATIONS = 12, 44, 3
MEAN_RATES = 200
SUM_CUTS = np.linspace(0, 1, 3)
EXTREME_CUTS = np.linspace(0, 1, 7) ** 2  # the weights depend most on the largest or the least rate where it is low
NEGLIGIBLE = 0.01  # of the sum so far
LARGEST_TILT, WIDE_TILTS, PLURALITY_TILTS = 16.0, 6, 256  # for a typical weight of 1
CLOSE_TILTS = np.array([-0.5, -0.2, 0.2, 0.5])  # in steps of the wide ones, from the best of those
MEAN_TILTS = np.geomspace(0.1, LARGEST_POWER, 24)


class _Cases(NamedTuple):
    """The distinct (kind of task, truth, rival), and how many of each a round holds on average.

    `chances` is (rows, cases, 6): those of a vote for the rival, the truth and neither, at their worst under a
    positive weight, and then under a negative one.
    """

    chances: np.ndarray
    repeats: np.ndarray


class _Record(NamedTuple):
    """(rows, j) bounds on the probabilities of at least j units of misses, and of hits.

    In a second pass, the task at hand counts as a hit, since a miss only lightens a vote for the rival. The numbers
    that all weights share depend on the record in `full`, which has the two side by side.
    """

    unit: float
    misses: np.ndarray
    hits: np.ndarray
    full: np.ndarray


class _Tails(NamedTuple):
    """For each step between two `rates`, (rows, looks, steps) bounds on P(rate > its start) and P(rate < its end).

    A look is one pass of a round, or stands for several. No rate lies between a step's start and its entry of `firsts`.
    """

    rates: np.ndarray
    firsts: np.ndarray
    above: np.ndarray
    below: np.ndarray

    def mean_of(self, values: np.ndarray) -> np.ndarray:
        """Bounds the means of (rows, rates, n) values that have no peak between two rates. No terms cancel."""
        steps = np.diff(values, axis=-2)
        rises = np.maximum(steps, 0)
        falls = np.subtract(rises, steps, out=steps)
        return values.min(axis=-2, keepdims=True) + self.above @ rises + self.below @ falls


class _Ranges(NamedTuple):
    """Intervals for a number that all weights depend on, and (looks, intervals) bounds on ln P(it lies there)."""

    low: np.ndarray
    high: np.ndarray
    logs: np.ndarray


ONLY_ONE = _Ranges(np.ones(1), np.ones(1), np.zeros((1, 1)))


def first_error_bound(
    stretches: Sequence[Stretch], formula: Formula, learning: Learning, locked_error: float = ABOUT_HALF
) -> Answer:
    """At least the probability of any wrong decision, or of a last state that errs `locked_error` or more."""
    crowds = [crowd for _, parts, _ in stretches for _, crowd in parts]
    if learning.feedback == "none" and learning.gold < 1:
        return Answer("needs a rule that learns from every task")
    if any(stretch.blends for stretch in stretches):
        return Answer("too costly: the voters change too often")
    if formula.smoothing < LEAST_SMOOTHING:
        return Answer(f"needs a smoothing of at least {LEAST_SMOOTHING:g}")
    if not all(crowd.all_vote for crowd in crowds):
        return Answer(NEEDS_ALL_VOTES)
    if len({tuple((share, crowd.prior.tobytes()) for share, crowd in parts) for _, parts, _ in stretches}) > 1:
        return Answer("needs the same prior and kinds of task in all rounds")
    if MATRIX_COST * sum(crowd.matrices.size for crowd in crowds) > BUDGET:
        return TOO_COSTLY
    run = _Run([stretch for stretch in stretches if stretch.rounds], formula, learning, locked_error)
    if run.table_size(run.blocks[0]) > LARGEST_TABLE:
        return TOO_COSTLY
    total = _log_plurality(run.cases(0, 0), run.counts)
    if total < 0 and run.is_too_costly():
        return TOO_COSTLY
    records = _records(run.chances_by_round(), learning)
    for rounds in run.blocks:
        if total >= 0:
            break
        total = np.logaddexp(total, run.log_errors(rounds, records, total))
    return Answer.from_log(min(total, 0.0), METHOD)


class _Run:
    """Rounds count from 0, and go in blocks. One more round holds the tasks on which the last state is tried."""

    def __init__(self, stretches: list[Stretch], formula: Formula, learning: Learning, locked_error: float) -> None:
        self.stretches, self.formula, self.learning, self.locked_error = stretches, formula, learning, locked_error
        shares, crowd = np.array([share for share, _ in stretches[0].parts]), stretches[0].parts[0][1]
        self.shares, self.prior = normalised(shares), normalised(crowd.prior)
        self.order, self.starts = alike_rows(crowd)
        self.counts = np.add.reduceat(crowd.counts[self.order], self.starts).astype(float)
        self.ends = np.cumsum([stretch.rounds for stretch in stretches])
        self.rounds = int(self.ends[-1])
        cuts = {0, 1, self.rounds + 1, *self.ends[:: -math.ceil(len(stretches) / STRETCH_RUNS)].tolist()}
        cuts |= {BLOCK_GROWTH**power for power in range(math.ceil(math.log(self.rounds, BLOCK_GROWTH)))}
        self.blocks = [range(*ends) for ends in pairwise(sorted(cuts))]
        self.envelope, self.cases = cache(self._envelope), cache(self._cases)

    def _envelope(self, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest matrices of alike rows in those stretches, (rows, parts, K, K)."""
        matrices = np.array([[crowd.matrices for _, crowd in each.parts] for each in self.stretches[first : last + 1]])
        matrices = normalised(np.moveaxis(matrices, 2, 0)[self.order])
        least, most = matrices.min(axis=1), matrices.max(axis=1)
        return np.minimum.reduceat(least, self.starts), np.maximum.reduceat(most, self.starts)

    def _span(self, rounds: range) -> list[int]:
        """The first and the last stretch of a block. The trial has the voters of the final fifth."""
        ends = (rounds[0], rounds[-1]) if rounds[0] < self.rounds else (self.rounds * 4 // 5, self.rounds - 1)
        return np.searchsorted(self.ends, ends, "right").tolist()

    def _cases(self, first: int, last: int, is_trial: bool = False) -> _Cases:
        least, most = self.envelope(first, last)
        tasks, even = self.learning.tasks * self.prior, normalised(np.sign(self.prior))
        if is_trial:  # by Markov's inequality. Where the rule revises, an error on any task may spread to the others
            tried = np.maximum(tasks, self.learning.tasks * even) if self.learning.revises else even
            tasks = tried / self.locked_error
        truth, rival = np.nonzero(~np.eye(len(tasks), dtype=bool))
        worst = [most[..., truth, rival], least[..., truth, truth], least[..., truth, rival], most[..., truth, truth]]
        by_case = np.transpose(worst, (2, 3, 1, 0)).reshape(-1, len(least), 2, 2)
        pairs, repeats = merge_equal(by_case, np.outer(self.shares, tasks[truth]).ravel())
        chances = np.concatenate([pairs, np.maximum(1 - pairs.sum(axis=-1, keepdims=True), 0)], axis=-1)
        return _Cases(chances.reshape(len(pairs), -1, 6).swapaxes(0, 1), repeats)

    def _extremes(self, first: int, last: int) -> np.ndarray:
        """Each row's highest chances of a miss and of a hit, (2, rows, 1)."""
        occurs = np.outer(self.shares, self.prior) > 0
        least, most = (matrices.diagonal(0, 2, 3)[:, occurs] for matrices in self.envelope(first, last))
        return np.minimum([1 - least.min(axis=1) + SUM_ROUNDING, most.max(axis=1)], 1)[..., None]

    def chances_by_round(self) -> Iterator[np.ndarray]:
        for index, stretch in enumerate(self.stretches):
            yield from repeat(self._extremes(index, index), stretch.rounds)
        yield self._extremes(*self._span(self.blocks[-1]))

    def table_size(self, rounds: range) -> int:
        cases = len(self.cases(*self._span(rounds)).repeats)
        return len(self.counts) * cases * (len(EXTREME_CUTS) if self.formula.max_ratio else 1)

    def is_too_costly(self) -> bool:
        tasks, decay = self.learning.tasks * (self.rounds + 1), self.learning.decay
        grid = tasks if decay == 1 else 2 * STEPS_IN_A_MISS * min(tasks, self.learning.tasks / (1 - decay))
        spare = BUDGET - tasks * (TASK_COST + len(self.counts) * grid)
        sizes = [self.table_size(rounds) for rounds in self.blocks if spare > 0]
        return TABLE_COST * sum(sizes) >= spare or max(sizes) > LARGEST_TABLE

    def log_errors(self, rounds: range, records: Iterator[_Record], so_far: float) -> float:
        """Bounds the expected errors of a block, but for the very first pass. It takes its records from the stream."""
        learning, is_trial = self.learning, rounds[0] == self.rounds
        cases = self.cases(*self._span(rounds), is_trial)
        counts = [self._count(each) for start in rounds for each in range(start, start + 1 + learning.revises) if each]
        if not counts:  # the first round's only pass, which is plurality's too
            return -math.inf
        own, tails = self._tails(islice(records, len(counts)), np.array(counts))
        negligible = so_far + math.log(NEGLIGIBLE / len(counts) / cases.repeats.sum())
        looks = np.diff(_look_starts(len(counts)), append=len(counts))
        by_head = len(rounds) * (1 - learning.gold) if learning.feedback == "plurality" and not is_trial else 0.0
        scale = _sum_ranges(tails, self.counts, negligible) if self.formula.normaliser == "sum" else ONLY_ONE
        if self.formula.normaliser == "max":  # until somebody misses, all weights are 0 and the vote is by head
            one_miss = self._rate(learning.decay ** rounds[-1], counts[-1])
            spotless = tails.below[..., np.searchsorted(tails.rates[1:-1], one_miss)]
            by_head += np.exp(self.counts @ np.log(spotless)) @ looks
            low, high, logs = _extreme_ranges(tails, self.counts, negligible, is_largest=True)
            kept = high >= one_miss
            scale = _Ranges(np.maximum(low[kept], one_miss), high[kept], logs[:, kept])
        best = _extreme_ranges(tails, self.counts, negligible, is_largest=False) if self.formula.max_ratio else ONLY_ONE
        logs = _log_chernoff(self.formula, own, scale, best, cases.chances, self.counts)
        total = log_sum(logs, np.outer(looks, cases.repeats)[..., None])
        return np.logaddexp(total, math.log(by_head) + _log_plurality(cases, self.counts)) if by_head else total

    def _count(self, rounds: int) -> float:
        """The votes in a record after so many rounds."""
        decay = self.learning.decay
        kept = rounds if decay == 1 else -math.expm1(rounds * log_of(decay)) / (1 - decay)
        return self.learning.tasks * max(kept, 1)  # rounding must not leave less than one miss

    def _rate(self, losses: np.ndarray | float, count: np.ndarray | float) -> np.ndarray:
        return np.add(losses, self.formula.smoothing) / (count + 2 * self.formula.smoothing)

    def _grid(self, counts: np.ndarray) -> tuple[np.ndarray, bool]:
        """Rates from the least to the greatest that such records can have, and whether they are all of those."""
        if self.learning.decay == 1 and (np.unique(counts) + 1).sum() <= WIDE_RATES + LIKELY_RATES:
            return np.unique(np.concatenate([self._rate(np.arange(count + 1), count) for count in counts])), True
        miss, hit = self.widest
        margin = (LIKELY_DEVIATIONS * math.sqrt(counts[0] * min(miss, hit, 1 / 4)) + 1) / counts[0]
        likely = np.linspace(max(1 - hit - margin, 0), min(miss + margin, 1), LIKELY_RATES)
        shares = np.unique([0, *likely, *np.geomspace(1 / counts[-1], 1, WIDE_RATES)])
        return self._rate(shares * counts[-1], counts[-1]), False

    @cached_property
    def widest(self) -> np.ndarray:
        return self._extremes(0, len(self.stretches) - 1).max(axis=(1, 2))

    def _tails(self, records: Iterable[_Record], counts: np.ndarray) -> tuple[_Tails, _Tails]:
        """For a voter's own weight, and for the numbers that all weights share."""
        rates, is_whole = self._grid(counts)
        found = []
        for count, (unit, misses, hits, full) in zip(counts, records, strict=True):
            units = unit * np.arange(hits.shape[1] - 1)
            above = np.searchsorted(self._rate(units, count), rates[:-1], "right")
            below = np.searchsorted(-self._rate(count - units, count), -rates[1:], "right")
            found.append(
                (misses.take(above, axis=1, mode="clip"), hits[:, below], full[0][:, above], full[1][:, below])
            )
        bounds = np.maximum.reduceat(found, _look_starts(len(counts))).transpose(1, 2, 0, 3) + UNDERFLOW
        firsts = rates[1:] if is_whole else rates[:-1]
        return _Tails(rates, firsts, *bounds[:2]), _Tails(rates, firsts, *bounds[2:])


def alike_rows(crowd: Crowd) -> tuple[np.ndarray, np.ndarray]:
    """An order of the rows, and where each run starts that counts as one: a small step of a group's accuracies."""
    keys = np.arange(len(crowd.counts))
    if len(keys) > MOST_ROWS:
        groups = np.flatnonzero(np.append(True, crowd.groups[1:] != crowd.groups[:-1]))
        accuracies = np.split(np.einsum("gkk->g", crowd.matrices), groups[1:] if len(groups) <= MOST_ROWS else [])
        steps = [(each - each.min()) * (ACCURACY_STEPS - 1) // (np.ptp(each) or 1) for each in accuracies]
        keys = np.concatenate([group * ACCURACY_STEPS + each for group, each in enumerate(steps)])
    order = np.argsort(keys, kind="stable")
    order = order[crowd.counts[order] > 0]
    return order, np.flatnonzero(np.diff(keys[order], prepend=-1))


def _look_starts(looks: int) -> np.ndarray:
    return np.arange(0, looks, math.ceil(looks / LOOKS_IN_A_BLOCK))


def _records(chances: Iterable[np.ndarray], learning: Learning) -> Iterator[_Record]:
    """The record behind each pass but the very first. Misses and hits are rounded up, on a grid that decays too."""
    steps = 1 if learning.decay == 1 else STEPS_IN_A_MISS
    unit, tails = 1 / steps, np.array([1.0, 0.0])  # the last entry stays 0
    for chance in chances:
        tails, unit = np.broadcast_to(tails, (*chance.shape[:2], tails.shape[-1])), unit * learning.decay
        if 2 * unit * steps < 1:
            places = np.ceil(np.arange(tails.shape[-1] - 1) * unit * steps)
            tails, unit = tails[..., np.searchsorted(places, np.arange(places[-1] + 2))], 1 / steps
        certain = np.ones((*chance.shape[:2], math.ceil(1 / unit)))
        for _ in range(learning.tasks):
            earlier, one_more = tails, np.concatenate([certain, tails], axis=-1)
            tails = chance * one_more
            tails[..., : earlier.shape[-1]] += (1 - chance) * earlier
        if learning.revises:
            yield _Record(unit, earlier[0], one_more[1], tails)
        yield _Record(unit, tails[0], tails[1], tails)


def _ranges(
    ends: np.ndarray, firsts: np.ndarray, up_to: np.ndarray, beyond: np.ndarray, negligible: float, spacing: np.ndarray
) -> _Ranges:
    """Cuts a range at some of its `ends`, given bounds on ln P(at most) and ln P(more) at all but the last."""
    lowest = max(int(np.sum(up_to.max(axis=0) < negligible)) - 1, 0)
    highest = min(int(np.sum(beyond.max(axis=0) > negligible)), len(firsts) - 1)
    cuts = np.unique(np.ceil(lowest + spacing * (highest - lowest)).astype(int))
    logs = np.zeros((len(up_to), len(cuts) + 1))
    logs[:, :-1] = np.minimum(up_to[:, cuts], 0)
    logs[:, 1:] = np.minimum(logs[:, 1:], beyond[:, cuts])
    return _Ranges(np.append(ends[0], firsts[cuts]), np.append(ends[cuts], ends[-1]), logs)


def _extreme_ranges(tails: _Tails, counts: np.ndarray, negligible: float, is_largest: bool) -> _Ranges:
    """Of the largest or the least rate."""
    all_have, one_has = (tails.below, tails.above) if is_largest else (tails.above, tails.below)
    logs = np.tensordot(counts, np.log(all_have), 1), np.log(np.tensordot(counts, one_has, 1))
    up_to, beyond = logs if is_largest else logs[::-1]
    return _ranges(tails.rates, tails.firsts, up_to, beyond, negligible, EXTREME_CUTS)


def _sum_ranges(tails: _Tails, counts: np.ndarray, negligible: float) -> _Ranges:
    """Of the sum of the rates, by Chernoff's bound on either side."""
    means = np.linspace(tails.rates[0], tails.rates[-1], MEAN_RATES)
    logs = []
    for tilts in (-MEAN_TILTS, MEAN_TILTS):
        factors = tails.mean_of(np.exp(np.outer(tails.rates, tilts))) * (1 + ROUNDING)
        exponents = np.tensordot(counts, np.log(factors), 1)[..., None] - counts.sum() * np.outer(tilts, means[:-1])
        logs.append(exponents.min(axis=1))
    return _ranges(counts.sum() * means, counts.sum() * means[:-1], logs[0], logs[1], negligible, SUM_CUTS)


def _log_plurality(cases: _Cases, counts: np.ndarray) -> float:
    tilts = np.geomspace(1 / math.sqrt(counts.sum()), LARGEST_TILT, PLURALITY_TILTS)
    factors = cases.chances[..., :3] @ np.exp(np.outer([1, -1, 0], tilts) + NEAR_TIE * tilts) + ROUNDING
    return log_sum(np.minimum(np.tensordot(counts, np.log(factors), 1).min(axis=1), 0), cases.repeats)


def _weights(formula: Formula, rates: np.ndarray, scale: _Ranges, best: _Ranges) -> np.ndarray:
    """(least and most, rates, cells), where a cell is a range of the normaliser and one of the least rate."""
    divisors = np.array([scale.low, scale.high])[:, None, :, None]
    weights = formula.weight(np.minimum(rates[:, None, None] / divisors, 1))
    if formula.max_ratio:  # where none is positive all become equal, as they do if all are 0
        largest = formula.weight(np.minimum(np.array([best.high, best.low])[:, None, None] / divisors, 1))
        weights = np.maximum(weights, np.maximum(largest, 0) / formula.max_ratio)
    return weights.reshape(2, len(rates), -1)


def _log_chernoff(
    formula: Formula, tails: _Tails, scale: _Ranges, best: _Ranges, chances: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """(looks, cases, cells) bounds on ln P(the shared numbers lie in the cell, and the rival is level or ahead)."""
    weights = _weights(formula, tails.rates, scale, best)
    heaviest, rows, looks = np.abs(weights).max(axis=(0, 1))[:, None], *tails.above.shape[:2]
    logs = np.minimum(scale.logs[:, :, None], best.logs[:, None]).reshape(-1, 1, len(heaviest))
    excluded = np.zeros((rows, looks, len(heaviest)))
    if formula.normaliser == "max":  # no rate is above the largest, and all such rates were given the last weight
        places = np.searchsorted(tails.rates, scale.high).repeat(len(best.low))
        excluded = np.append(1 - tails.below, excluded[..., :1], axis=-1)[..., places]

    def at(tilts: np.ndarray) -> np.ndarray:
        """(looks, cases, cells, tilts). A factor is convex in the weight, so it is largest at an end."""
        leads = (weights[..., None] * tilts).reshape(2, len(tails.rates), -1)
        powers = np.stack([np.exp(leads), np.exp(-leads), np.ones_like(leads)], axis=2)
        is_positive = leads[:, :, None] >= 0
        powers = np.concatenate([powers * is_positive, powers * ~is_positive], axis=2)
        table = np.maximum(chances[:, None] @ powers[0], chances[:, None] @ powers[1])
        factors = tails.mean_of(table.reshape(rows, len(tails.rates), -1)).reshape(rows, looks, -1, *tilts.shape)
        factors *= 1 + ROUNDING
        factors -= table[:, -1].reshape(rows, 1, -1, *tilts.shape) * excluded[:, :, None, :, None]
        slack = counts.sum() * tilts * (NEAR_TIE * heaviest + ROUNDING)
        return np.tensordot(counts, np.log(factors + ROUNDING), 1) + slack

    typical = np.average(tails.mean_of(np.abs(weights[1]))[:, -1], axis=0, weights=counts)[:, None]
    largest = LARGEST_POWER / (heaviest + ROUNDING)
    steps = np.geomspace(1 / math.sqrt(counts.sum()), LARGEST_TILT, WIDE_TILTS)
    tilts = np.minimum(steps / (typical + ROUNDING), largest)
    wide = at(tilts)
    centres = np.take_along_axis(tilts, wide.max(axis=(0, 1)).argmin(axis=1)[:, None], axis=1)
    close = at(np.minimum(centres * (steps[1] / steps[0]) ** CLOSE_TILTS, largest))
    return np.minimum(logs, np.minimum(wide.min(axis=-1), close.min(axis=-1)))
