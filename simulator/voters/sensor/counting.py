"""The two decisions that count observations: the majority of single answers, and the robust rule."""

from functools import cached_property
from itertools import pairwise, permutations
from math import ceil

import numpy as np
from scipy import special

from simulator.voters.sensor.affine import Race
from simulator.voters.sensor.checks import observation_work
from simulator.voters.sensor.law import Law, Scores, log_binomial, observed_row
from simulator.voters.sensor.transition import (
    SEED,
    SUMMED,
    Row,
    completed,
    exact_row,
    log_error,
    log_of,
    log_sum,
    sampled_row,
    trials_for,
    wins_of,
)

SUMMING_WORK = 10**10  # products within convolutions, which are far quicker than other work
CALL_WORK = 2 * 10**4  # what calling one convolution costs, in such products
LOG_SUMMABLE = np.log(1e-250)  # the sums over close counts are not in logarithms
LOG_NEVER = -1e200  # stands for -inf, which cannot be multiplied by a count of 0
MOST_SUMMED_REPEATS, MOST_SUMMED_CLASSES = 100, 10  # for the robust rule, whose sum takes repeats⁴ for each class


def majority_row(single: Row, repeats: int, right: int, classes: int) -> Row:
    """From the row of one answer. If that is estimated, the limits are the majorities at its limits."""
    if repeats == 1:
        return single
    if not single.trials:
        return _majority(single.logs, repeats, right, classes)
    rows = (single.logs, completed(single.low, right), completed(single.high, right))
    usual, best, worst = (_majority(logs, repeats, right, classes) for logs in rows)
    low, high = np.minimum(usual.low, best.low), np.maximum(usual.high, worst.high)
    low[right], high[right] = worst.low[right], best.high[right]
    errors = np.array([best.error_limits[0], worst.error_limits[1]])
    return Row(usual.logs, low, high, errors, single.method, min(single.trials, usual.trials or single.trials))


def _majority(logs: np.ndarray, repeats: int, right: int, classes: int) -> Row:
    """From the exact `logs` of one answer: outright wins are binomial tails, and closer ones a sum over tallies."""
    logs, size = np.maximum(logs, LOG_NEVER), len(logs)
    close_counts = range(ceil(repeats / size), repeats // 2 + 1)
    work = classes * len(close_counts) * size**2 * (repeats**2 / 8 + CALL_WORK)
    log_tilts, log_bounds = _tilts(logs, repeats, right)
    if size > 2 and (work > SUMMING_WORK or log_sum(log_bounds) < LOG_SUMMABLE):
        return _sampled(logs, log_tilts, log_bounds, repeats, right, classes)
    outright = np.arange(repeats // 2 + 1, repeats + 1)
    others = [log_error(logs, answer) for answer in range(size)]
    wins = np.array(
        [special.logsumexp(log_binomial(outright, repeats, *pair)) for pair in zip(logs, others, strict=True)]
    )
    if size > 2:
        wins = np.logaddexp(wins, log_of(_close_wins(logs, repeats, close_counts)))
    elif close_counts:
        wins = np.logaddexp(wins, log_binomial(np.array(repeats // 2), repeats, *logs) - np.log(2))
    return exact_row(wins - log_sum(wins), right, SUMMED)


def _close_wins(logs: np.ndarray, repeats: int, counts: range) -> np.ndarray:
    """Each answer's probability to win with no more than half.

    The tally is that of independent Poisson counts, given their sum. A tie with j others is won 1/(j+1) = ∫ u^j du
    of the time, which a few Gauss-Legendre nodes give exactly. All terms are positive, so nothing cancels.
    """
    n = np.arange(counts.stop)
    rates = logs[:, None] + np.log(repeats)
    poisson = np.exp(n * rates - np.exp(rates) - special.gammaln(n + 1))
    wins = np.zeros(len(logs))
    for u, weight in zip(*special.roots_sh_legendre(ceil(len(logs) / 2)), strict=True):
        for count in counts:
            series = poisson[:, : count + 1] * np.where(n[: count + 1] == count, u, 1)
            wins += weight * poisson[:, count] * _all_but_each(series, repeats - count)
    return wins / np.exp(special.xlogy(repeats, repeats) - repeats - special.gammaln(repeats + 1))


def _all_but_each(series: np.ndarray, power: int) -> np.ndarray:
    """For each series, one coefficient of the product of all the others."""

    def products(factors: np.ndarray) -> np.ndarray:
        """Those of the first 0, 1, 2, ... factors, up to that power."""
        padded = np.zeros((len(series), power + 1))
        padded[0, 0] = 1
        product = np.ones(1)
        for row, factor in enumerate(factors, start=1):
            product = np.convolve(product, factor)[: power + 1]
            padded[row, : len(product)] = product
        return padded

    return (products(series[:-1]) * products(series[:0:-1])[::-1, ::-1]).sum(axis=1)


def _tilts(logs: np.ndarray, repeats: int, right: int) -> tuple[np.ndarray, np.ndarray]:
    """For each rival: the tilt that brings it level with the right answer, and Chernoff's bound on that event."""
    log_tilts = np.maximum(logs[right] - logs, 0) / 2
    log_bounds = repeats * log_sum(_tilted(logs, log_tilts, right))
    return log_tilts, np.where(np.arange(len(logs)) == right, -np.inf, log_bounds)


def _tilted(logs: np.ndarray, log_tilts: np.ndarray, right: int) -> np.ndarray:
    """A row for each rival: the logs of one answer under that rival's tilt, not normalised."""
    tilted = logs + np.diag(log_tilts)
    tilted[:, right] -= log_tilts
    return tilted


def _sampled(
    logs: np.ndarray, log_tilts: np.ndarray, log_bounds: np.ndarray, repeats: int, right: int, classes: int
) -> Row:
    """Where errors are rare, tallies are drawn from a mixture of the tilts, and weighted back."""
    rng, trials = np.random.default_rng([SEED, right]), trials_for(40 * classes * len(logs))
    log_union = float(log_sum(log_bounds))
    if log_union >= 0:
        return sampled_row(wins_of(rng.multinomial(repeats, special.softmax(logs), trials)), trials, right, classes)
    rivals = rng.choice(len(logs), trials, p=special.softmax(log_bounds))
    tallies = rng.multinomial(repeats, special.softmax(_tilted(logs, log_tilts, right), axis=1)[rivals])
    log_ratios = special.logsumexp(np.delete((tallies - tallies[:, [right]]) * log_tilts, right, axis=1), axis=1)
    return sampled_row(wins_of(tallies, np.exp(-np.maximum(log_ratios, 0))), trials, right, classes, log_union)


class Robust:
    """The rule of Devroye, Györfi and Lugosi: the nominal law nearest to the observations, over the sets {f_i > f_j}.

    Attributes:
        sets: A score for each pair of distinct nominal laws, positive where the first has the higher density.
        expected: The mass of each set (column) under each of those laws (row).
    """

    def __init__(self, law: Law, nominal: Scores, repeats: int) -> None:
        self.law, self.nominal, self.repeats, self.size = law, nominal, repeats, len(nominal.intercepts)
        self.pairs = first, second = np.triu_indices(self.size, 1)
        means, intercepts = nominal.coefficients, nominal.intercepts
        self.sets = Scores(means[first] - means[second], intercepts[first] - intercepts[second])
        self.spreads = np.linalg.norm(self.sets.coefficients, axis=1)
        self.expected = special.ndtr(self.sets(means) / self.spreads)

    def real_masses(self) -> np.ndarray:
        """Like `expected`, under each class's real law."""
        law = self.law
        clean = special.ndtr(self.sets(law.real) / self.spreads)
        outlying = self.sets(law.outliers) / np.linalg.norm(self.sets.coefficients @ law.outlier_root, axis=1)
        return (1 - law.contamination) * clean + law.contamination * special.ndtr(outlying)

    def row(self, truth: int, right: int) -> Row:
        if self.size == 2:  # the one set has masses that lie evenly about 1/2, so this is the majority
            return majority_row(self._race.row(truth, right), self.repeats, right, self.law.classes)
        if self.size == 3:
            return self._by_rankings(truth, right)
        work = observation_work("robust", self.law.classes, self.law.features)
        work += self.expected.size / self.repeats
        return observed_row(self.law, truth, right, self.repeats, work, self._inside, self._nearness)

    @cached_property
    def _race(self) -> Race:
        return Race(self.law, self.nominal, 1)

    def _inside(self, observations: np.ndarray) -> np.ndarray:
        """Whether each observation (row) lies in each of the sets."""
        scores = self.nominal(observations)
        return scores[:, self.pairs[0]] > scores[:, self.pairs[1]]

    def _nearness(self, masses: np.ndarray) -> np.ndarray:
        """Of each law to the observed masses. Less 1, so that `wins_of` sees ties on an absolute scale."""
        return np.column_stack([-1 - abs(masses - expected).max(axis=1) for expected in self.expected])

    def _by_rankings(self, truth: int, right: int) -> Row:
        """An observation counts only by how it ranks the three densities, which it can do in six ways."""
        rankings, mixture = list(permutations(range(3))), self._race.mixture(truth)
        probabilities = special.softmax(
            [self._race.log_probability(mixture, list(pairwise(ranking))) for ranking in rankings]
        )
        places = np.argsort(rankings, axis=1)
        inside = (places[:, self.pairs[0]] < places[:, self.pairs[1]]).astype(int)
        if self.repeats > MOST_SUMMED_REPEATS or self.law.classes > MOST_SUMMED_CLASSES:
            trials = trials_for(100 * self.law.classes)
            counts = np.random.default_rng([SEED, truth]).multinomial(self.repeats, probabilities, trials) @ inside
            return sampled_row(wins_of(self._nearness(counts / self.repeats)), trials, right, self.law.classes)
        joint = np.ones((1, 1, 1))  # the probability of each number of observations in each of the three sets
        for n in range(1, self.repeats + 1):
            before, joint = joint, np.zeros((n + 1,) * 3)
            for probability, (i, j, k) in zip(probabilities, inside, strict=True):
                joint[i : i + n, j : j + n, k : k + n] += probability * before
        wins = wins_of(self._nearness(np.argwhere(joint) / self.repeats), joint[joint > 0])
        return exact_row(log_of(wins), right, SUMMED)
