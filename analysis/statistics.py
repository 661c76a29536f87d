"""95% intervals over replications, from sums that can be added up in any order.

The rounds of one replication are dependent, so the replication is the unit throughout.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, betaincinv, gammaincinv, ndtri, stdtrit

from analysis.columns import with_intervals

TAIL = 0.025
LEAST_SCATTER = 0.01  # a relative variance: estimates that agree within a tenth may all have missed the same small part
ROUNDING = 1e-9  # relative: two exact sums for one error may differ by less, which is no win for either
BETTER, WORSE, NOT_CLEAR = "better", "worse", "not clear"

Row = Any  # of a table of results, as a dict or a Series


class Interval(NamedTuple):
    """An estimate and the ends of its 95% interval: three numbers, or three arrays of one shape."""

    value: Any
    low: Any
    high: Any

    @classmethod
    def of(cls, rows: Row, name: str) -> "Interval":
        """The estimate of that name in a row, or in each row of a table."""
        return cls(*(rows[column] for column in with_intervals(name)))

    def at(self, place: int) -> "Interval":
        return Interval(*(end[place] for end in self))


def verdict(rows: Row, name: str = "difference") -> Any:
    """On a difference of errors in a row, or in each row of a table. It is clear only if its interval leaves out 0."""
    _, low, high = Interval.of(rows, name)
    verdicts = np.select([high < 0, low > 0], [BETTER, WORSE], NOT_CLEAR)
    return verdicts if verdicts.ndim else verdicts.item()


def binomial(hits: ArrayLike, trials: ArrayLike) -> Interval:
    """Clopper and Pearson's interval. The counts may be fractions. No trials give no value."""
    hits, trials = np.asarray(hits, float), np.asarray(trials, float)
    misses = trials - hits
    low = np.where(hits == 0, 0.0, _beta_quantile(hits, misses + 1, TAIL))
    high = np.where(misses == 0, 1.0, _beta_quantile(hits + 1, misses, 1 - TAIL))
    with np.errstate(divide="ignore", invalid="ignore"):
        value = np.where(trials == 0, np.nan, hits / trials)
    return Interval(value, *(np.where(trials == 0, np.nan, end) for end in (low, high)))


def clustered_rate(moments: ArrayLike, replications: int) -> Interval:
    """The rate Σe / Σn, from Σe, Σn, Σe², Σen and Σn² (last axis) of e errors in n tasks a replication.

    This is Korn and Graubard's interval: the binomial one, at the number of independent trials that would
    give the variance seen between replications. That number lies between the replications and the tasks.
    With no errors, or nothing else, there is no variance to go by, and each replication counts once.
    """
    errors, tasks, error_squares, products, task_squares = np.moveaxis(np.asarray(moments, float), -1, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        rate = errors / tasks
        clusters = tasks**2 / task_squares
        scatter = np.maximum(error_squares - 2 * rate * products + rate**2 * task_squares, 0)
        variance = scatter / tasks**2 * clusters / (clusters - 1) * student_factor(clusters) ** 2
        trials = np.fmax(clusters, np.minimum(rate * (1 - rate) / variance, tasks))
        trials = np.where((errors == 0) | (errors == tasks) | (replications == 1), clusters, trials)
        return binomial(rate * trials, trials)._replace(value=rate)


def rate(errors: ArrayLike, error_squares: ArrayLike, tasks: ArrayLike, replications: int) -> Interval:
    """`clustered_rate` where every replication has the same number of tasks."""
    errors, tasks = np.asarray(errors, float), np.asarray(tasks, float)
    total = tasks * replications
    moments = np.broadcast_arrays(errors, total, np.asarray(error_squares, float), errors * tasks, total * tasks)
    return clustered_rate(np.stack(moments, axis=-1), replications)


def rate_of(errors: np.ndarray, tasks: ArrayLike) -> Interval:
    """The error rate, from each replication's errors (last axis)."""
    return rate(errors.sum(axis=-1), (errors * errors).sum(axis=-1), tasks, errors.shape[-1])


def mean(total: np.ndarray, squares: np.ndarray, replications: int) -> Interval:
    """Student's interval. One replication has none."""
    value = total / replications
    if replications == 1:
        return Interval(value, np.full_like(value, np.nan), np.full_like(value, np.nan))
    variance = np.maximum(squares / replications - value**2, 0) / (replications - 1)
    reach = stdtrit(replications - 1, 1 - TAIL) * np.sqrt(variance)
    return Interval(value, value - reach, value + reach)


def mean_rate(estimates: np.ndarray) -> Interval:
    """From independent, unbiased estimates of a rate, however small (last axis). All at 0 give no upper limit.

    They are skewed, so it is the Poisson interval at the number of events that would give their scatter.
    """
    count, value = estimates.shape[-1], estimates.mean(axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        scatter = (estimates / value[..., None]).var(axis=-1, ddof=1) * student_factor(np.array(count)) ** 2
        events = count / np.maximum(scatter, LEAST_SCATTER)
    low, high = (value * gammaincinv(events + extra, tail) / events for extra, tail in ((0, TAIL), (1, 1 - TAIL)))
    return Interval(np.minimum(value, 1), np.where(value == 0, 0, np.minimum(low, 1)), np.minimum(high, 1))


def median(values: np.ndarray) -> Interval:
    """Between two order statistics, whatever the distribution. Fewer than six values have no such interval."""
    ordered, missing = np.sort(values).astype(float), np.array(np.nan)
    if ordered.size == 0:
        return Interval(missing, missing, missing)
    outside = np.searchsorted(bdtr(np.arange(ordered.size // 2), ordered.size, 0.5), TAIL, side="right")
    ends = (ordered[outside - 1], ordered[-outside]) if outside else (missing, missing)
    return Interval(np.median(ordered), *ends)


def paired(errors: np.ndarray, baseline: np.ndarray, tasks: int) -> tuple[Interval, Interval]:
    """`contrast` for two error rates, from their errors in the same replications."""
    return contrast(rate_of(errors, tasks), rate_of(baseline, tasks), correlation(errors, baseline))


def contrast(own: Interval, base: Interval, correlation: float) -> tuple[Interval, Interval]:
    """The difference and the ratio of two rates.

    Each rate's own interval is carried over by the method of variance estimates recovery (Zou and Donner),
    which keeps the skew of small rates, and an honest width where a rule made no error at all.
    """
    if np.allclose(own, base, rtol=ROUNDING, atol=0):
        own = base
    difference = _subtract(own, base, correlation)
    with np.errstate(divide="ignore", invalid="ignore"):
        if own.value == 0 or base.value == 0:
            ratio = own.value / base.value if base.value > 0 else np.array(np.nan)
            return difference, Interval(ratio, own.low / base.high, own.high / base.low)
        logs = _subtract(Interval(*np.log(own)), Interval(*np.log(base)), correlation)
    return difference, Interval(own.value / base.value, np.exp(logs.low), np.exp(logs.high))


def _beta_quantile(a: np.ndarray, b: np.ndarray, level: float) -> np.ndarray:
    """SciPy's is wrong for some lopsided arguments, such as (1000, 1e9). There the gamma limit is right to 1e-9."""
    small, large = np.minimum(a, b), np.maximum(a, b)
    exponent = -gammaincinv(small, np.where(a < b, level, 1 - level)) / (large + (small - 1) / 2)
    is_lopsided = large > np.maximum(1e4 * small, 1e7)
    return np.where(is_lopsided, np.where(a < b, -np.expm1(exponent), np.exp(exponent)), betaincinv(a, b, level))


def student_factor(clusters: np.ndarray) -> np.ndarray:
    """How much wider Student's interval is than the normal one, as the variance is itself estimated."""
    return stdtrit(clusters - 1, 1 - TAIL) / ndtri(1 - TAIL)


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Shrunk by one part in the number of replications that err: a few errors cannot show a perfect one."""
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return 0.0
    x, y = first - first.mean(), second - second.mean()
    erring = np.count_nonzero(first + second)
    return float((x * y).sum() / np.sqrt((x * x).sum() * (y * y).sum())) * (1 - 1 / erring)


def _subtract(first: Interval, second: Interval, correlation: float) -> Interval:
    """Each end of the difference lies as far off as the two ends that push it that way, added as correlated errors."""

    def reach(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.hypot(a - correlation * b, b * np.sqrt(1 - correlation**2))

    value = first.value - second.value
    below = reach(first.value - first.low, second.high - second.value)
    above = reach(first.high - first.value, second.value - second.low)
    return Interval(value, value - below, value + above)
