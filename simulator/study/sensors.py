"""Sensors in the theory: each group's own rows, and how the uncertainty of an estimated matrix widens the others."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from analysis import theory
from analysis.statistics import Row
from analysis.theory import Answer, repeats
from analysis.theory.answer import log_sum
from analysis.theory.quantities import TIE_RULES
from analysis.wording import from_log
from simulator.scenario import Cell
from simulator.voters.sensor import Sensor
from simulator.voters.sensor.affine import distinct
from simulator.voters.sensor.counting import Robust
from simulator.voters.sensor.decisions import mean_utilities
from simulator.voters.sensor.law import Law, Scores
from simulator.voters.sensor.transition import ALPHA, Transition

SURE = f"{1 - ALPHA:.1%} sure"


class Bound(NamedTuple):
    """A union bound with so many `terms` a rival. `fault` says why an exponent is 0, for a {truth} and a {rival}."""

    exponents: np.ndarray
    method: str
    fault: str
    terms: int = 1


def sensor_rows(cell: Cell) -> Iterator[Row]:
    """One sensor's error, bound and exponent, for each group of sensors."""
    prior = np.array(cell.prior)
    for name, group in cell.population.present.items():
        if isinstance(group, Sensor):
            answers = (_error(group.transition, prior), *_bound_and_exponent(group, prior, cell.classes))
            for quantity, answer in zip(("sensor_error", "sensor_bound", "sensor_exponent"), answers, strict=True):
                yield {"quantity": quantity, **answer.row(), "group": name}


def _error(transition: Transition, prior: np.ndarray) -> Answer:
    """Its error under the prior, with the interval of an estimate."""
    occurring = prior > 0
    log, low, high = (
        min(log_sum(logs[occurring], prior[occurring]), 0.0)
        for logs in (transition.log_errors, *transition.error_limits.T)
    )
    if not transition.trials:
        return Answer.from_log(log, transition.method) if log > -np.inf else Answer("under 1e-300")
    method = f"{transition.method}, {transition.trials:,} trials a class"
    if log == -np.inf:
        return Answer(f"under {from_log(np.exp(high), high / np.log(10), 2)}: no error was seen in {method}")
    return Answer.from_logs((log, low, high), f"estimated by {method}")


def _bound_and_exponent(sensor: Sensor, prior: np.ndarray, classes: list[str]) -> tuple[Answer, Answer]:
    if sensor.decision == "utility" and not sensor.utility_range:
        return (Answer("needs a bounded utility: state its utility_range"),) * 2
    bound = _bound(sensor, Law(sensor))
    truth, rival = repeats.weakest_pair(bound.exponents, prior)
    if not bound.exponents[truth, rival] > 0:
        return (Answer(bound.fault.format(truth=classes[truth], rival=classes[rival])),) * 2
    return (
        repeats.union_bound(bound.exponents, prior, sensor.repeats, bound.method, bound.terms),
        Answer.from_value(bound.exponents[truth, rival], f"of that bound, per repeat; least in class {classes[truth]}"),
    )


def _bound(sensor: Sensor, law: Law) -> Bound:
    match sensor.decision:
        case "majority":
            return _majority_bound(sensor.transition.single or sensor.transition, law)
        case "robust":
            return _robust_bound(law)
        case "likelihood":
            return _likelihood_bound(law)
        case "utility":
            return _utility_bound(sensor, law)
    fault = "needs the truth to score highest on average, and class {truth} does not outscore {rival}"
    return Bound(repeats.score_exponents(_gaps(law, law.scores(sensor))), "Chernoff bound under the real law", fault)


def _majority_bound(single: Transition, law: Law) -> Bound:
    _, answers, _ = distinct(Scores.nearest(law.nominal))
    method = "Chernoff bound on the count of answers"
    method += f", {SURE} as their matrix is estimated" if single.trials else ""
    fault = "needs the truth to be the likeliest answer to one observation, and class {truth} does not lead {rival}"
    exponents = repeats.majority_exponents(single.at_limit(worse=True).matrix, answers[:, None] == answers)
    return Bound(exponents, method, f"{fault} surely" if single.trials else fault)


def _robust_bound(law: Law) -> Bound:
    scores, answers, _ = distinct(Scores.nearest(law.nominal))
    robust = Robust(law, scores, 1)
    distortions = abs(robust.real_masses() - robust.expected[answers]).max(axis=1, initial=0)
    fault = "needs each real law within half the gap between nominal ones, and that of class {truth} is not"
    exponents = repeats.robust_exponents(law.nominal, distortions)
    return Bound(exponents, "bound of Devroye, Györfi and Lugosi", fault, terms=law.classes)


def _likelihood_bound(law: Law) -> Bound:
    fault = "needs classes whose real means differ, and those of {truth} and {rival} do not"
    if not law.contamination:
        return Bound(scipy.spatial.distance.cdist(law.real, law.real, "sqeuclidean") / 8, "Bhattacharyya bound", fault)
    exponents = repeats.bhattacharyya_exponents(_gaps(law, Scores.nearest(law.real)))
    fault = "needs classes that differ along the line between their means, and {truth} and {rival} do not"
    return Bound(exponents, "Bhattacharyya bound, along the line between two means", fault)


def _utility_bound(sensor: Sensor, law: Law) -> Bound:
    assert sensor.utility_range is not None
    span = float(np.ptp(sensor.utility_range)) or 1.0
    means, samples = mean_utilities(sensor, law)
    fault = "needs the truth to have the highest mean utility, and class {truth} does not surely lead {rival}"
    method = f"Hoeffding bound, {SURE} as the mean utilities are estimated"
    return Bound(repeats.hoeffding_exponents(means, span, samples, ALPHA), method, fault)


def _gaps(law: Law, scores: Scores) -> repeats.Gaps:
    """The laws of the differences between those scores, for clean observations and for outliers."""
    weights = np.array([1 - law.contamination, law.contamination])
    # Not `scores(...)`, whose product may round equal scores differently.
    means = np.einsum("pkd,ld->pkl", [law.real, law.outliers], scores.coefficients) + scores.intercepts
    loads = scores.coefficients, scores.coefficients @ law.outlier_root
    variances = np.array([scipy.spatial.distance.cdist(load, load, "sqeuclidean") for load in loads])
    gaps = np.einsum("pkk->pk", means)[:, :, None] - means
    return repeats.Gaps(weights[weights > 0], gaps[weights > 0], variances[weights > 0])


def uncertain(cell: Cell) -> dict[str, Sensor]:
    """The groups whose matrix is estimated, or has underflowed."""
    sensors = {name: group for name, group in cell.groups.items() if cell.shares[name] and isinstance(group, Sensor)}
    return {name: sensor for name, sensor in sensors.items() if not sensor.transition.is_certain}


def at_limit(cell: Cell, worse: bool) -> Cell:
    """The cell with each uncertain matrix at its worst, or at its best."""
    return replace(cell, groups=cell.groups | {name: group.at_limit(worse) for name, group in uncertain(cell).items()})


def source_of_uncertainty(cell: Cell) -> str:
    groups = uncertain(cell)
    if estimated := [name for name, group in groups.items() if group.transition.trials]:
        return f"the estimated matrix of {' and '.join(estimated)}"
    return f"the matrix of {' and '.join(groups)}, whose error underflows"


def widened(
    usual: theory.Evaluation, best: theory.Evaluation, worst: theory.Evaluation, cell: Cell
) -> theory.Evaluation:
    """Turning a right vote into a wrong one never helps plurality, so its error lies between those at the limits."""
    source = source_of_uncertainty(cell)
    return theory.Evaluation(
        [_widened(*rows, source) for rows in zip(usual.overall, best.overall, worst.overall, strict=True)],
        [_widened(*rows, source) for rows in zip(usual.by_class, best.by_class, worst.by_class, strict=True)],
    )


def noted(row: Row, cell: Cell) -> Row:
    """For a rule's own row, which need not lie between those at the limits."""
    source = source_of_uncertainty(cell)
    if row["value"] == 0:
        return _withheld(row, f"too small to tell from {source}")
    return row if row["value"] is None else {**row, "method": f"{row['method']}; takes as exact {source}"}


def _widened(usual: Row, best: Row, worst: Row, source: str) -> Row:
    """A bound comes from the limit that keeps it a bound. Any other value gets an interval over all three."""
    if _agree(usual, best) and _agree(usual, worst):
        return usual
    if usual["quantity"] in theory.UPPER_BOUNDS:
        return {**worst, "method": f"{worst['method']}; at the worst limit of {source}"}
    if usual["quantity"] == "lower_bound":
        return {**best, "method": f"{best['method']}; at the best limit of {source}"}
    rows = usual, best, worst
    if usual["value"] is None:
        return usual
    if any(row["value"] is None for row in rows):
        return _withheld(usual, f"not defined everywhere within the limits of {source}")
    ends = [row[key] for row in rows for key in ("value", "low", "high") if row[key] is not None]
    if usual["quantity"] in TIE_RULES.values() and usual["value"] == 0 and usual["log10"] is None:
        usual = _withheld(usual, f"at most {from_log(max(ends), worst['log10'], 2)}")
    return {**usual, "method": f"rests on {source}; {usual['method']}", "low": min(ends), "high": max(ends)}


def _agree(first: Row, second: Row) -> bool:
    pairs = ((first[key], second[key]) for key in ("value", "log10"))
    return all(a == b or (None not in (a, b) and math.isclose(a, b, rel_tol=1e-12)) for a, b in pairs)


def _withheld(row: Row, reason: str) -> Row:
    return {**row, **Answer(reason).row()}
