"""A sensor's matrix with how it was found and how sure it is. Probabilities are kept as natural logarithms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from simulator.voters.sensor.checks import FEWEST_TRIALS

SEED = 20_230_918
ALPHA = 1e-3  # the probability that any entry of an estimated matrix lies outside its limits
MOST_TRIALS = 200_000  # for each class. SciPy's beta quantiles go wrong only from a thousand times as many
USUAL_WORK = 2 * 10**8  # numbers handled for one estimated matrix
LOG_TINY = np.log(1e-300)  # near where a probability underflows
ROUNDING = 1e-13  # relative: some hundreds of a double's last digit
CLOSED_FORM, QUADRATURE, SUMMED = "closed form", "quadrature", "exact sum"


@dataclass(frozen=True, eq=False)
class Row:
    """The probability of each answer to one truth.

    Attributes:
        low, high: The limits of `logs`, which hold together but for a probability of `ALPHA`.
        error_limits: The 95% interval of the probability of a wrong answer.
        trials: Those behind an estimate, and 0 if it is exact.
    """

    logs: np.ndarray
    low: np.ndarray
    high: np.ndarray
    error_limits: np.ndarray
    method: str
    trials: int = 0


@dataclass(frozen=True, eq=False)
class Transition(Row):
    """The rows of all truths, stacked, with the fewest `trials` of any estimated one."""

    single: "Transition | None" = None  # for a majority, the matrix of one observation

    @cached_property
    def matrix(self) -> np.ndarray:
        probabilities = np.exp(self.logs)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    @property
    def log_errors(self) -> np.ndarray:
        return np.array([log_error(row, truth) for truth, row in enumerate(self.logs)])

    @property
    def is_certain(self) -> bool:
        """Whether `matrix` holds all that there is to it: nothing is estimated, and no error underflows."""
        return not self.trials and self.log_errors.min() > LOG_TINY

    def at_limit(self, worse: bool) -> "Transition":
        """With every wrong answer at its upper limit, or at its lower."""
        limits = np.maximum(self.high, LOG_TINY) if worse else self.low
        return assemble([exact_row(completed(row, k), k, self.method) for k, row in enumerate(limits)])


def trials_for(work_of_one: float) -> int:
    return int(min(max(USUAL_WORK / work_of_one, FEWEST_TRIALS), MOST_TRIALS))


def log_sum(logs: np.ndarray, axis: int = -1) -> np.ndarray:
    return np.logaddexp.reduce(logs, axis=axis, initial=-np.inf)


def log_of(values: np.ndarray | float) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(values)


def log_minus(larger: np.ndarray | float, smaller: np.ndarray) -> np.ndarray:
    """ln(e^larger - e^smaller), and -inf where that is not positive."""
    gap = smaller - np.where(np.isfinite(larger), larger, 0)
    return larger + log_of(-np.expm1(np.minimum(gap, 0)))


def log_error(logs: np.ndarray, right: int) -> float:
    return min(float(log_sum(np.delete(logs, right))), 0.0)


def completed(logs: np.ndarray, right: int) -> np.ndarray:
    """The row in which the right answer has whatever the wrong ones leave."""
    wrong = log_sum(np.delete(logs, right))
    return np.where(np.arange(len(logs)) == right, log_minus(0.0, wrong), logs - max(wrong, 0))


def exact_row(logs: np.ndarray, right: int, method: str) -> Row:
    return Row(logs, logs, logs, np.full(2, log_error(logs, right)), method)


def sampled_row(wins: np.ndarray, trials: int, right: int, classes: int, log_scale: float = 0.0) -> Row:
    """From the trials that each wrong answer won. A trial counts for at most 1, in units of e^log_scale."""
    is_right, errors = np.arange(len(wins)) == right, np.delete(wins, right).sum()
    low, high = log_scale + _binomial_limits(np.where(is_right, errors, wins), trials, ALPHA / classes**2)
    low[right], high[right] = log_minus(0.0, high[right]), log_minus(0.0, low[right])
    logs = completed(log_scale + log_of(wins / trials), right)
    method = "importance sampling" if log_scale else "simulation"
    return Row(logs, low, high, log_scale + _binomial_limits(errors, trials, 0.05), method, trials)


def _binomial_limits(hits: np.ndarray, trials: int, alpha: float) -> np.ndarray:
    """Clopper and Pearson's. Trials that count for a fraction vary less, so they are on the safe side for those."""
    misses = np.maximum(trials - hits, 0)
    low = np.where(hits > 0, special.betaincinv(hits, misses + 1, alpha / 2), 0)
    return log_of(np.array([low, np.where(misses > 0, special.betainccinv(hits + 1, misses, alpha / 2), 1)]))


def wins_of(scores: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """How much of the trials (rows) each column wins. Those that tie but for rounding share."""
    best = scores.max(axis=1, keepdims=True)
    top = scores >= best - ROUNDING * abs(best)
    return (weights / top.sum(axis=1)) @ top


def assemble(rows: Sequence[Row], answers: np.ndarray | None = None, shares: np.ndarray | None = None) -> Transition:
    """Where classes look alike, the rows are over distinct answers, and class k gets `shares[k]` of `answers[k]`."""
    logs, low, high = np.stack([(row.logs, row.low, row.high) for row in rows], axis=1)
    errors = np.array([row.error_limits for row in rows])
    if answers is not None and shares is not None:
        logs, low, high = (part[:, answers] + log_of(shares) for part in (logs, low, high))
        errors = np.logaddexp(log_of(1 - shares)[:, None], log_of(shares)[:, None] + errors)
    estimated = [row for row in rows if row.trials]
    method = " and ".join(sorted({row.method for row in estimated or rows}))
    return Transition(logs, low, high, errors, method, min((row.trials for row in estimated), default=0))
