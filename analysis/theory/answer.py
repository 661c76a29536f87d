"""A number with how it was found, or the reason why there is none."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from analysis.statistics import Interval

LOG_SMALLEST = math.log(sys.float_info.min)
SMALLEST_SAFE = 1e-280  # below this, terms that underflowed might have mattered
EXACTNESS = 1e-11  # a relative uncertainty this small is no more than the rounding of the exact methods


@dataclass(frozen=True)
class Answer:
    """One quantity, overall or for one class.

    Attributes:
        method: how the value was found, or why there is none.
        value: None if there is none; 0.0 where it underflows, and `log10` then holds the number.
        log: its natural logarithm; -inf for 0 and None for a negative value.
        log_interval: logarithms of the ends of a 95% interval, for an estimate only.
    """

    method: str
    value: float | None = None
    log: float | None = None
    log_interval: tuple[float, float] | None = None

    @classmethod
    def from_value(cls, value: float, method: str) -> "Answer":
        return cls(method, float(value), _log(value) if value >= 0 else None)

    @classmethod
    def from_log(cls, log: float, method: str) -> "Answer":
        return cls(method, _exp(log), float(log))

    @classmethod
    def estimated(cls, interval: Interval, method: str) -> "Answer":
        value, low, high = interval
        return replace(cls.from_value(value, method), log_interval=(float(log_of(low)), float(log_of(high))))

    @classmethod
    def from_logs(cls, logs: ArrayLike, method: str) -> "Answer":
        """The same from their logarithms."""
        log, low, high = np.asarray(logs).tolist()
        return cls(method, _exp(log), log, (low, high))

    @property
    def interval(self) -> Interval:
        """An exact value is also both of its ends, and a missing one is NaN."""
        low, high = (self.low, self.high) if self.log_interval else (self.value, self.value)
        return Interval(*np.array([self.value, low, high], float))

    @property
    def logs(self) -> Interval:
        """The logarithms of `interval`, which do not underflow."""
        low, high = self.log_interval or (self.log, self.log)
        return Interval(*np.array([self.log, low, high], float))

    @property
    def log10(self) -> float | None:
        return None if self.log is None or self.log == -math.inf else self.log / math.log(10)

    @property
    def low(self) -> float | None:
        return min(_exp(self.log_interval[0]), self.value or 0.0) if self.log_interval else None

    @property
    def high(self) -> float | None:
        return max(_exp(self.log_interval[1]), self.value or 0.0) if self.log_interval else None

    def row(self) -> dict[str, Any]:
        """An estimate from no error at all is not given as 0."""
        row = {key: getattr(self, key) for key in ("value", "log10", "method", "low", "high")}
        if self.log == -math.inf and self.high:
            row |= {"value": None, "method": f"under {self.high:.2g}, as no error was seen"}
        return row


def log_of(values: np.ndarray | float) -> np.ndarray:
    """The logarithm, with -inf for 0 and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def log_sum(logs: np.ndarray, weights: np.ndarray | float = 1.0) -> float:
    """ln Σ weights · exp(logs). SciPy's logsumexp takes ten times as long on short arrays."""
    top = float(np.max(logs))
    return top if top == -math.inf else top + math.log(np.sum(weights * np.exp(logs - top)))


def log_complement(logs: np.ndarray) -> np.ndarray:
    """ln(1 - exp(logs)), accurate at both ends."""
    logs = np.minimum(logs, 0)
    with np.errstate(divide="ignore"):
        return np.where(logs < -1, np.log1p(-np.exp(logs)), np.log(-np.expm1(logs)))


def average(answers: Sequence[Answer], weights: np.ndarray) -> Answer:
    """The mean under positive weights that sum to 1, or the first reason if a part is missing."""
    for answer in answers:
        if answer.value is None:
            return answer
    if len(answers) == 1:
        return answers[0]
    logs = np.array([answer.log for answer in answers], dtype=float)
    values = np.array([answer.value for answer in answers], dtype=float)
    estimates = [answer for answer in answers if answer.log_interval]
    method = "; ".join(sorted({answer.method for answer in estimates or answers}))
    value = min(math.fsum(weights * values), values.max())  # the weights' sum may round to above 1
    if value > SMALLEST_SAFE:  # plain sums keep round numbers round
        mean = Answer.from_value(value, method)
    else:
        mean = Answer.from_log(log_sum(logs + np.log(weights)), method)
    return _with_interval(mean, answers, weights) if estimates else mean


def _with_interval(mean: Answer, answers: Sequence[Answer], weights: np.ndarray) -> Answer:
    """Independent estimates: the distances to the ends of their intervals add in quadrature."""
    assert mean.log is not None
    logs = np.array([answer.logs for answer in answers])
    if mean.log == -math.inf:
        return replace(mean, log_interval=(-math.inf, log_sum(logs[:, 2], weights)))
    parts = np.exp(logs + np.log(weights)[:, None] - mean.log)
    below, above = np.linalg.norm(parts[:, 1:] - parts[:, :1], axis=0)
    exact_methods = {answer.method for answer in answers if not answer.log_interval}
    if exact_methods and below + above < EXACTNESS:
        return replace(mean, method="; ".join(sorted(exact_methods)))  # the estimated classes are too small to show
    ends = mean.log + log_of(np.array([max(1 - below, 0), 1 + above]))
    return replace(mean, log_interval=(float(ends[0]), min(float(ends[1]), max(logs[:, 2].max(), 0.0))))


def _log(value: float) -> float:
    return math.log(value) if value > 0 else -math.inf


def _exp(log: float) -> float:
    return math.exp(log) if log > LOG_SMALLEST else 0.0
