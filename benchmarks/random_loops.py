"""Random populations under rules that learn, and their errors by sampling, to hold the theory of the loop against."""

import time
from dataclasses import replace

import numpy as np

from analysis import statistics
from analysis.theory import mixed_error
from benchmarks.rare_errors import cell_of
from simulator.model import simulate
from simulator.rare.ensembles import sample
from simulator.study.estimates import COMMON_ERROR, from_replications
from tests.builders import FORMULA_RULES as RULES

FEATURES = ("plain", "prior", "plain", "spread", "plain", "gold", "plain", "decay", "plain", "tasks", "plain", "phases")
PLURALITY_ERRORS = 1e-20, 0.02
REPLICATIONS = 4000  # which stand in for the ensembles where errors are common
MOST_SECONDS = 10  # after which the sampling of one rule doubles no more


def population(seed, voters=(50, 300), errors=PLURALITY_ERRORS):
    """A scenario in which plurality's error is within `errors`, with "sum", "max" and one of the other rules."""
    rng = np.random.default_rng([26, seed])
    while True:
        document = _drawn(rng, FEATURES[seed % len(FEATURES)], voters)
        cell = cell_of(document)
        error = mixed_error(cell.population.parts(frozenset())).value
        if error is not None and errors[0] < error < errors[1]:
            return document


def any_population(seed):
    """From 10 to 1,000 voters with any error, δ < 0 too, and any mix of the settings that the theory takes."""
    rng = np.random.default_rng([27, seed])
    document = _drawn(rng, str(rng.choice(FEATURES)), (10, 1000), most_liars=0.6)
    document["rounds"] = max(document["rounds"], int(rng.choice([5, 30, 100])))
    if rng.random() < 0.25:
        document |= {"tasks_per_round": int(rng.choice([2, 5, 20, 100])), "rounds": int(rng.choice([2, 5, 20]))}
    if rng.random() < 0.2:
        document["hard_tasks"] = rng.uniform(0.02, 0.3)
        document["voters"]["g0"]["hard_gamma"] = rng.uniform(0, 0.3)
    if "malicious" in document["voters"] and rng.random() < 0.15:
        document["voters"]["malicious"] |= {"on_rounds": int(rng.integers(1, 9)), "off_rounds": int(rng.integers(1, 9))}
    controls = (
        {"feedback": "plurality"},
        {"feedback": "none", "gold": rng.uniform(0.05, 0.6)},
        {"max_weight_ratio": rng.uniform(1.2, 5)},
        {"smoothing": 10 ** rng.uniform(-1.5, 1.5)},
        {"decay": rng.uniform(0.5, 0.95)},
    )
    for table in document["rules"].values():
        table |= controls[rng.integers(len(controls))] if rng.random() < 0.4 else {}
    error = mixed_error(cell_of(document).population.parts(frozenset())).value
    return document if error and error > PLURALITY_ERRORS[0] else any_population(seed + 10**6)


def _drawn(rng, feature, voters, most_liars=0.35):
    classes, groups = int(rng.integers(2, 6)), int(rng.integers(1, 4))
    size = np.exp(rng.uniform(*np.log(voters)))
    liars = rng.uniform(0.05, most_liars) if feature == "phases" or rng.random() < 0.6 else 0
    counts = np.ceil(rng.dirichlet(np.full(groups, 2)) * size * (1 - liars)).astype(int).tolist()
    tables = {f"g{at}": {"kind": "honest", "count": count, **_view(rng, classes)} for at, count in enumerate(counts)}
    if liars:
        attack = str(rng.choice(["shift", "flip"]))
        tables["malicious"] = {"count": int(np.ceil(liars * size)), "gamma": rng.uniform(0.4, 1), "attack": attack}
    names = "sum", "max", str(rng.choice(["log-odds", "log-odds", "iwmv", "catd"]))
    rules = {name: dict(RULES[name]) for name in names}
    document = {"classes": classes, "rounds": int(rng.choice([20, 30, 30, 60])), "voters": tables, "rules": rules}
    if feature == "prior":
        document["prior"] = rng.dirichlet(np.full(classes, 2)).tolist()
    elif feature == "spread":
        low, high = np.sort(rng.uniform(0, 0.8, 2)).tolist()
        tables["g0"] = {"kind": "honest", "count": counts[0], "gamma": {"from": low, "to": high}}
    elif feature == "tasks":
        document |= {"tasks_per_round": int(rng.integers(2, 9)), "rounds": int(rng.choice([5, 10, 20]))}
    elif feature == "phases":
        tables["malicious"]["start"] = int(rng.integers(2, document["rounds"]))
    elif feature in ("gold", "decay"):
        value = rng.uniform(0.05, 0.5) if feature == "gold" else rng.uniform(0.8, 0.99)
        for table in rules.values():
            table[feature] = value
    return document


def _view(rng, classes):
    """Half of the groups err evenly, and half have an unstructured matrix."""
    gamma = rng.uniform(0.05, 0.8)
    if rng.random() < 0.5:
        return {"gamma": gamma}
    return {"matrix": (gamma * np.eye(classes) + (1 - gamma) * rng.dirichlet(np.full(classes, 3), classes)).tolist()}


def _replicated(cell, replications):
    start, cell = time.process_time(), replace(cell, replications=replications)
    found = from_replications(cell, simulate(cell, range(replications)), 1)
    seconds = time.process_time() - start
    return {"final": found.windows.at(1), "locked": found.locked.at(-1), "rounds": found.rounds, "seconds": seconds}


def sampled(cell, rule, precision=0.05):
    """The final error, the lock-in and the error by round, with ensembles that double until the first is precise."""
    alone = replace(cell, rules={name: cell.rules[name] for name in ("plurality", rule)})
    start, batches, ensembles = time.process_time(), [], 0
    replicated = _replicated(alone, REPLICATIONS)
    if replicated["final"].value > COMMON_ERROR:
        return replicated
    while True:
        batches.append(sample(cell, rule, range(ensembles, max(2 * ensembles, 8))))
        ensembles = max(2 * ensembles, 8)
        final = statistics.mean_rate(np.hstack([masses.class_errors[1].sum(axis=0) for masses in batches]))
        seconds = time.process_time() - start
        if final.high <= (1 + precision) * final.value or seconds > MOST_SECONDS:
            locked = statistics.mean_rate(np.hstack([masses.locked[-1] for masses in batches]))
            rounds = statistics.mean_rate(np.hstack([masses.round_errors for masses in batches]))
            return {"final": final, "locked": locked, "rounds": rounds, "seconds": seconds}
