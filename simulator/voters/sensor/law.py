"""What a sensor really observes, in coordinates where the nominal covariance is the identity."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from scipy import special

from simulator.voters.sensor.checks import class_rows, covariance_matrix, points
from simulator.voters.sensor.keys import SensorKeys
from simulator.voters.sensor.transition import SEED, Row, sampled_row, trials_for, wins_of

WORK_AT_ONCE = 10**6  # numbers handled in one batch of observations, which bounds the memory

Step = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Scores:
    """A score for each class that is affine in the observation: coefficients · x + intercept."""

    coefficients: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def nearest(cls, centres: np.ndarray) -> "Scores":
        """Those that are largest for the nearest centre."""
        return cls(centres, -(centres**2).sum(axis=1) / 2)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        return observations @ self.coefficients.T + self.intercepts


class Law:
    """The nominal and the real distribution of one observation.

    Attributes:
        nominal, real, outliers: The means that the sensor expects, gets, and gets from outliers; a row for each class.
        outlier_root: Turns standard normal noise into that of an outlier.
    """

    def __init__(self, sensor: SensorKeys) -> None:
        means = class_rows("means", sensor.means, len(np.atleast_1d(sensor.means)))
        self.classes, self.features = means.shape
        self.contamination = sensor.contamination
        self.centre = means.mean(axis=0)
        self.root = np.linalg.cholesky(covariance_matrix("covariance", sensor.covariance, self.features))
        self._whitening = _inverse(self.root)
        self.nominal = self._whitened(means)
        self.real = self.outliers = self._whitened(means + points("shift", sensor.shift, *means.shape))
        self.outlier_root = np.eye(self.features)
        if sensor.outlier_mean is not None:
            self.outliers = self._whitened(points("outlier_mean", sensor.outlier_mean, *means.shape))
        if sensor.outlier_covariance is not None:
            covariance = covariance_matrix("outlier_covariance", sensor.outlier_covariance, self.features)
            self.outlier_root = self._whitening @ np.linalg.cholesky(covariance)

    def scores(self, sensor: SensorKeys) -> Scores:
        """Those that the decision compares. For likelihood, they hold only without contamination."""
        if sensor.decision == "prototype":
            prototypes = sensor.means if sensor.prototypes is None else sensor.prototypes
            nearest = Scores.nearest(class_rows("prototypes", prototypes, self.classes) - self.centre)
            return Scores(_times(nearest.coefficients, self.root), nearest.intercepts)
        if sensor.decision == "linear" and sensor.coefficients is not None:
            rows = class_rows("coefficients", sensor.coefficients, self.classes)
            return Scores(_times(rows, self.root), (rows * self.centre).sum(axis=1) + (sensor.intercepts or 0.0))
        return Scores.nearest(self.real if sensor.decision == "likelihood" else self.nominal)

    def outlier_shares(self, repeats: int) -> tuple[np.ndarray, np.ndarray]:
        """The shares of the observations that can be outliers, and the logarithm of each one's probability."""
        if self.contamination in (0, 1):
            return np.array([self.contamination]), np.zeros(1)
        probabilities = np.log(self.contamination), np.log1p(-self.contamination)
        return np.arange(repeats + 1) / repeats, log_binomial(np.arange(repeats + 1), repeats, *probabilities)

    def draw(self, truth: int, count: int, rng: np.random.Generator) -> np.ndarray:
        noise = rng.standard_normal((count, self.features))
        observations = self.real[truth] + noise
        if self.contamination:
            outlying = rng.random(count) < self.contamination
            observations[outlying] = self.outliers[truth] + noise[outlying] @ self.outlier_root.T
        return observations

    def in_own_units(self, observations: np.ndarray) -> np.ndarray:
        return self.centre + observations @ self.root.T

    def log_densities(self, observations: np.ndarray) -> np.ndarray:
        """Under each class's real law, which is contaminated, less a constant."""
        clean = scipy.spatial.distance.cdist(observations, self.real, "sqeuclidean")
        outlying = scipy.spatial.distance.cdist(observations @ self._unmixing, self._unmixed_outliers, "sqeuclidean")
        height = np.log(self.contamination) - np.log(np.diag(self.outlier_root)).sum()
        return np.logaddexp(special.xlog1py(1, -self.contamination) - clean / 2, height - outlying / 2)

    @cached_property
    def _unmixing(self) -> np.ndarray:
        return _inverse(self.outlier_root).T

    @cached_property
    def _unmixed_outliers(self) -> np.ndarray:
        return _times(self.outliers, self._unmixing)

    def _whitened(self, rows: np.ndarray) -> np.ndarray:
        return _times(rows - self.centre, self._whitening.T)


def log_binomial(hits: np.ndarray, trials: int, log_hit: float, log_miss: float) -> np.ndarray:
    """ln P(so many hits), from the logarithms of the probabilities of a hit and a miss."""
    return (
        -np.log(trials + 1) - special.betaln(hits + 1, trials - hits + 1) + hits * log_hit + (trials - hits) * log_miss
    )


def _inverse(lower: np.ndarray) -> np.ndarray:
    return scipy.linalg.solve_triangular(lower, np.eye(len(lower)), lower=True)


def _times(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Not `@`, which may round equal rows differently: classes that look alike must tie."""
    return np.einsum("kd,de->ke", rows, matrix)


def observed_row(
    law: Law, truth: int, right: int, repeats: int, work: float, measure: Step, score: Step = np.asarray
) -> Row:
    """Simulates every observation, at `work` each. The answer is the largest `score` of their mean `measure`."""
    rng, trials = np.random.default_rng([SEED, truth]), trials_for(law.classes * repeats * work)
    at_once, wins = max(1, int(WORK_AT_ONCE / (repeats * work))), []
    for start in range(0, trials, at_once):
        count = min(at_once, trials - start)
        measures = measure(law.draw(truth, count * repeats, rng))
        wins.append(wins_of(score(measures.reshape(repeats, count, -1).mean(axis=0))))
    return sampled_row(np.sum(wins, axis=0), trials, right, law.classes)
