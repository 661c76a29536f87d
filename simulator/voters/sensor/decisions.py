"""From a sensor's settings, or its own utility, to its matrix: by the best method that applies, and only once."""

import hashlib
from dataclasses import replace
from functools import partial

import numpy as np

from simulator.settings import KeyProblem
from simulator.voters.group import VoterGroup
from simulator.voters.sensor.affine import Race, distinct
from simulator.voters.sensor.checks import observation_work
from simulator.voters.sensor.counting import Robust, majority_row
from simulator.voters.sensor.keys import SensorKeys
from simulator.voters.sensor.law import Law, observed_row
from simulator.voters.sensor.transition import CLOSED_FORM, SEED, Transition, assemble, exact_row

CACHED_BYTES = 2**27
PROBES = 200  # observations of each class behind a utility's hash
BATCH, MOST_BATCHES, MEAN_WORK = 1000, 100, 10**7  # of the observations behind its means

_known: dict[tuple[type, bytes], Transition] = {}
_known_bytes = 0


def transition_of(sensor: SensorKeys, hash_of_utility: str) -> Transition:
    """Groups that differ only in keys that all voters have, such as `count`, share one."""
    global _known_bytes
    settings = sensor.model_dump(exclude=set(VoterGroup.model_fields))
    key = type(sensor), hashlib.sha256(repr((settings, hash_of_utility)).encode()).digest()
    transition = _known.get(key)
    if transition is None:
        transition = _work_out(sensor)
        # A sweep goes through its cells several times in order, so dropping the oldest would drop them all.
        if _known_bytes < CACHED_BYTES:
            _known[key] = transition
            _known_bytes += 8 * transition.logs.nbytes + 1000  # with its limits, `single` and Python's own
    return transition


def _work_out(sensor: SensorKeys) -> Transition:
    law, decision, repeats = Law(sensor), sensor.decision, sensor.repeats
    if decision == "utility" or (decision == "likelihood" and law.contamination):
        measure = partial(_utilities, sensor, law) if decision == "utility" else law.log_densities
        work = observation_work(decision, law.classes, law.features)
        return assemble([observed_row(law, k, k, repeats, work, measure) for k in range(law.classes)])
    scores, answers, shares = distinct(law.scores(sensor))
    if len(scores.intercepts) == 1:
        return assemble([exact_row(np.zeros(1), 0, CLOSED_FORM)] * law.classes, answers, shares)
    kind = Robust if decision == "robust" else Race
    method = kind(law, scores, 1 if decision == "majority" else repeats)
    rows = [method.row(truth, right) for truth, right in enumerate(answers)]
    transition = assemble(rows, answers, shares)
    if decision != "majority":
        return transition
    rows = [majority_row(row, repeats, right, law.classes) for row, right in zip(rows, answers, strict=True)]
    return replace(assemble(rows, answers, shares), single=transition)


def _utilities(sensor: SensorKeys, law: Law, observations: np.ndarray) -> np.ndarray:
    """What the user's function gives for whitened observations, checked."""
    try:
        values = np.asarray(sensor.utility(law.in_own_units(observations)), float)
    except Exception as error:
        raise KeyProblem("kind", f"its utility failed. {type(error).__name__}: {error}") from error
    if values.shape != (len(observations), law.classes):
        need = f"Return a row for each observation and a column for each of the {law.classes} classes."
        raise KeyProblem("kind", f"its utility gave the shape {values.shape} for {observations.shape}. {need}")
    if not values.max() < np.inf:
        raise KeyProblem("kind", "its utility gave NaN or +inf. Return numbers, or -inf to rule a class out.")
    if sensor.utility_range and not sensor.utility_range[0] <= values.min() <= values.max() <= sensor.utility_range[1]:
        seen = f"{values.min():g} to {values.max():g}"
        raise KeyProblem("kind", f"its utility gave {seen}, outside its utility_range. Widen that, or remove it.")
    return values


def utility_hash(sensor: SensorKeys) -> str:
    """A hash of what the utility makes of some fixed observations."""
    law, rng = Law(sensor), np.random.default_rng(SEED)
    probes = np.concatenate([law.draw(truth, PROBES, rng) for truth in range(law.classes)])
    return hashlib.sha256(_utilities(sensor, law, probes).tobytes()).hexdigest()[:16]


def mean_utilities(sensor: SensorKeys, law: Law) -> tuple[np.ndarray, int]:
    """Of each class (column) given the truth (row), and the number of observations behind each."""
    rng = np.random.default_rng(SEED)
    work = BATCH * law.classes * observation_work("utility", law.classes, law.features)
    batches = max(1, min(int(MEAN_WORK / work), MOST_BATCHES))
    means = [
        np.mean([_utilities(sensor, law, law.draw(truth, BATCH, rng)).mean(axis=0) for _ in range(batches)], axis=0)
        for truth in range(law.classes)
    ]
    return np.array(means), batches * BATCH
