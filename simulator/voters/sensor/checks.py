"""What makes a sensor's table wrong or too large, and the short ways to write its points and covariances.

The limits keep its matrix to seconds. Work is counted in numbers handled.
"""

from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator

from simulator.settings import AS_IT_IS, KeyProblem, Matrix

LARGEST = 1e30  # so that no square of a distance, in standard deviations, overflows or underflows
MOST_UNEVEN = 1e5  # rounding grows with the square of the widest distance between classes over the narrowest
ASYMMETRY = 1e-6  # between correlations that were typed to be equal
FLATTEST = 1e-12  # a correlation matrix with a smaller eigenvalue is singular but for rounding
MAX_CLASSES = 100
MAX_ROBUST_CLASSES = 30  # one decision compares every class on every pair
MAX_FEATURES = 1000
MAX_REPEATS = 10**6
MAX_COMPARISONS = 10**7  # with contamination, each pair of classes is compared for each number of outliers

FEWEST_TRIALS = 1000  # for each class
MOST_WORK = 2 * 10**9  # for those fewest trials


def _number(value: Any, place: str = "") -> float:
    if type(value) not in (int, float) or not abs(value) <= LARGEST:
        lead = f"{place} is {value!r}. Give a number" if place else "must be a list in square brackets, or a number"
        raise ValueError(f"{lead} between -1e30 and 1e30.")
    return float(value) if abs(value) > LARGEST**-2 else 0.0


def _numbers(value: Any) -> float | list[float] | Matrix:
    if not isinstance(value, list):
        return _number(value)
    if not value or value[0] == []:
        raise ValueError("is empty. Give it numbers.")
    if not isinstance(value[0], list):
        return [_number(entry, f"entry {i}") for i, entry in enumerate(value, start=1)]
    for i, row in enumerate(value, start=1):
        if not isinstance(row, list) or len(row) != len(value[0]):
            raise ValueError(f"row {i} is not a list of {len(value[0])}, as row 1 is. Give every row all features.")
    return [[_number(x, f"row {i}, column {j}") for j, x in enumerate(row, 1)] for i, row in enumerate(value, 1)]


Numbers = Annotated[float | list[float] | Matrix, PlainValidator(_numbers), AS_IT_IS]


def _described(array: np.ndarray) -> str:
    if array.ndim == 2:
        return f"is {len(array)} × {array.shape[1]}"
    return f"is a list of {len(array)}" if array.ndim else "is one number"


def class_rows(key: str, value: Any, classes: int, features: int | None = None) -> np.ndarray:
    """(classes, features). With one feature, a plain list will do."""
    array = np.array(value)
    rows = array[:, None] if array.ndim == 1 else array
    if rows.ndim == 0 or len(rows) != classes or features not in (None, rows.shape[1]):
        need = f"there are {classes} classes" if features is None else f"means is {classes} × {features}"
        raise KeyProblem(key, f"{_described(array)}, but {need}. Give a row of features for each class.")
    return rows


def points(key: str, value: Any, classes: int, features: int) -> np.ndarray:
    """(classes, features), from a number for all features, a point for all classes, or a row for each class."""
    array = np.array(value)
    if features == 1 and array.shape == (classes,):
        return array[:, None]
    if array.shape not in ((), (features,), (classes, features)):
        fix = f"Give one number, a list with one for each feature, or a row of {features} for each class."
        raise KeyProblem(key, f"{_described(array)}, but means is {classes} × {features}. {fix}")
    return np.broadcast_to(array, (classes, features))


def covariance_matrix(key: str, value: Any, features: int) -> np.ndarray:
    """From one variance, a variance for each feature, or the whole matrix."""
    array = np.array(value)
    if array.shape not in ((), (features,), (features, features)):
        fix = f"Give one variance, a list of {features}, or a {features} × {features} matrix."
        raise KeyProblem(key, f"{_described(array)}, but the rows of means have length {features}. {fix}")
    variances = np.diag(array) if array.ndim == 2 else np.broadcast_to(array, features)
    if variances.min() < 1 / LARGEST:
        fault = f"feature {variances.argmin() + 1} has the variance {variances.min():g}"
        raise KeyProblem(key, f"is not positive definite: {fault}. Give each a variance of 1e-30 or more.")
    if array.ndim < 2:
        return np.diag(variances)
    _check_correlations(key, array / np.sqrt(np.outer(variances, variances)))
    return (array + array.T) / 2


def check_resolution(key: str, rows: np.ndarray, scaling: np.ndarray) -> None:
    """Refuses rows that, after `scaling`, differ by too little beside the others for rounding to tell apart."""
    rows = np.einsum("kd,de->ke", rows - rows[0], scaling)  # not `@`, which may round equal rows differently
    distances = np.array([np.linalg.norm(rows - row, axis=1) for row in rows])
    close = np.argwhere((distances > 0) & (distances < distances.max() / MOST_UNEVEN))
    if close.size:
        i, j = close[0] + 1
        fault = f"leaves rows {i} and {j} over {MOST_UNEVEN:,.0f} times closer than two others, too close to compute"
        raise KeyProblem(key, f"{fault}. Make them equal, or space the classes more evenly.")


def _check_correlations(key: str, correlations: np.ndarray) -> None:
    uneven = np.argwhere(abs(correlations - correlations.T) > ASYMMETRY)
    if uneven.size:
        i, j = uneven[0] + 1
        fault = f"row {i}, column {j} differs from row {j}, column {i}"
        raise KeyProblem(key, f"is not symmetric: {fault}. Make them equal.")
    if np.linalg.eigvalsh(correlations + correlations.T)[0] / 2 < FLATTEST:
        fault = "some combination of the features would have a variance of 0 or less"
        raise KeyProblem(key, f"is not positive definite: {fault}. Raise its diagonal, or shrink the rest.")


def observation_work(decision: str, classes: int, features: int) -> float:
    """Of drawing and scoring one observation."""
    scoring = classes * (classes + 1) / 2 if decision == "robust" else 4 * classes
    return 2 * features + features * (features + 5 * classes) / 50 + scoring


def check_size(decision: str, classes: int, features: int, repeats: int, contaminated: bool) -> None:
    if classes > MAX_CLASSES or features > MAX_FEATURES:
        limit = f"{MAX_CLASSES} classes and {MAX_FEATURES:,} features"
        raise KeyProblem("means", f"is {classes:,} × {features:,}, over a sensor's limit of {limit}. Use fewer.")
    if decision == "robust" and classes > MAX_ROBUST_CLASSES:
        raise KeyProblem("decision", f'takes up to {MAX_ROBUST_CLASSES} classes, not {classes}. Use "majority".')
    if decision == "utility" or (decision == "likelihood" and contaminated) or (decision == "robust" and classes > 3):
        most = int(MOST_WORK / (FEWEST_TRIALS * classes * observation_work(decision, classes, features)))
        why = "every observation has to be simulated for this decision"
    elif contaminated and decision not in ("majority", "robust"):
        most, why = MAX_COMPARISONS // classes**2, "every number of outliers has to be worked out"
    else:
        return
    if repeats > max(most, 1):
        limit = f"{max(most, 1):,} for means of {classes} × {features:,}"
        raise KeyProblem("repeats", f'is over the limit of {limit}, as {why}. Lower it, or use decision = "majority".')
