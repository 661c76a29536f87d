"""The keys of a group of sensors, and the checks that they fit together."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, ValidationInfo, model_validator

from simulator.settings import AnyCase, KeyProblem, Probability, Real, Whole, context_of
from simulator.voters.group import VoterGroup
from simulator.voters.sensor.checks import (
    LARGEST,
    MAX_REPEATS,
    Numbers,
    check_resolution,
    check_size,
    class_rows,
    covariance_matrix,
    points,
)

Decision = Literal["majority", "likelihood", "nominal", "prototype", "linear", "robust", "utility"]
READ_BY = {"prototypes": "prototype", "coefficients": "linear", "intercepts": "linear"}  # by this decision alone


class SensorKeys(VoterGroup):
    """All that a sensor's matrix follows from."""

    default_gamma: ClassVar[None] = None
    utility_range: ClassVar[tuple[float, float] | None] = None  # if `utility` has one, it gets Hoeffding's bound

    means: Numbers
    covariance: Numbers = 1.0
    repeats: Annotated[Whole, Field(ge=1, le=MAX_REPEATS)] = 1
    decision: Annotated[Decision, AnyCase] = "likelihood"
    prototypes: Numbers | None = None
    coefficients: Numbers | None = None
    intercepts: list[Annotated[Real, Field(ge=-LARGEST, le=LARGEST)]] | None = None
    shift: Numbers = 0.0
    contamination: Probability = 0.0
    outlier_mean: Numbers | None = None
    outlier_covariance: Numbers | None = None

    def utility(self, observations: np.ndarray) -> np.ndarray:
        """The trust in each class (column) that each observation (row) gives. The largest sum is reported."""
        raise NotImplementedError

    @model_validator(mode="after")
    def _keys_fit_together(self, info: ValidationInfo) -> Self:
        classes, features = class_rows("means", self.means, len(context_of(info).classes)).shape
        check_size(self.decision, classes, features, self.repeats, self.contamination > 0)
        self._check_shapes(classes, features)
        self._check_resolution(classes, features)
        self._check_nothing_is_ignored()
        if self.decision == "utility" and type(self).utility is SensorKeys.utility:
            raise KeyProblem("decision", "needs a subclass of simulator.Sensor that has a `utility`. Name its kind.")
        return self

    def _check_shapes(self, classes: int, features: int) -> None:
        for key in self._given(("covariance", "outlier_covariance")):
            covariance_matrix(key, getattr(self, key), features)
        for key in self._given(("shift", "outlier_mean")):
            points(key, getattr(self, key), classes, features)
        if self.intercepts is not None and len(self.intercepts) != classes:
            raise KeyProblem("intercepts", f"must have {classes} entries, one for each class.")

    def _check_resolution(self, classes: int, features: int) -> None:
        """Of each set of rows that the decision compares, in the units in which it does."""
        root = np.linalg.cholesky(covariance_matrix("covariance", self.covariance, features))
        means = class_rows("means", self.means, classes)
        compared = {"means": means}
        if self.decision == "likelihood":
            compared["shift"] = means + points("shift", self.shift, classes, features)
        whitening = np.linalg.inv(root)
        for key, rows in compared.items():
            check_resolution(key, rows, whitening.T)
        unwhitened = self._given(("prototypes", "coefficients"))
        if self.decision == "prototype" and self.prototypes is None:
            unwhitened.append("means")
        for key in unwhitened:
            check_resolution(key, class_rows(key, getattr(self, key), classes, features), root)

    def _check_nothing_is_ignored(self) -> None:
        """Beside a stated decision or contamination any key may stand, so that those can be swept."""
        unread = self._given(tuple(READ_BY))
        if unread and "decision" not in self.model_fields_set:
            raise KeyProblem(unread[0], f'the default decision ignores it. Add decision = "{READ_BY[unread[0]]}".')
        if self.intercepts is not None and self.coefficients is None:
            raise KeyProblem("intercepts", "go with coefficients. Add those, a row for each class.")
        outliers = self._given(("outlier_mean", "outlier_covariance"))
        if outliers and "contamination" not in self.model_fields_set:
            raise KeyProblem(outliers[0], "there are no outliers. Add contamination, their share of the observations.")
        if self.contamination and not outliers:
            raise KeyProblem("contamination", "does not say what outliers are. Add outlier_mean or outlier_covariance.")
