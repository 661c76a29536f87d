"""Rare-event sampling: do default runs cover the truth, and what does it gain and cost?

python -m benchmarks.rare_errors small [SCENARIOS] [FIRST]   # against exact sums
python -m benchmarks.rare_errors large [SCENARIOS] [FIRST]   # against plain replications
python -m benchmarks.rare_errors speed
"""

import sys
import time
from tempfile import TemporaryDirectory

import pandas as pd
from loky import ProcessPoolExecutor

import simulator
from analysis import statistics
from simulator.model import simulate
from simulator.rare.ensembles import sample
from simulator.runner.local import ONE_THREAD
from simulator.store import theory
from tests.simulator.rare.coverage import judged, large_case, small_case

SEEDS, MOST_STEPS, MOST_VOTES = range(1, 5), 10**6, 4 * 10**9
MAX = {"kind": "truth-discovery", "normaliser": "max"}
SIX_HUNDRED = {"voters.experts.count": 120, "voters.crowd.count": 420, "voters.liars.count": 60}


def cell_of(source, overrides=None):
    return next(simulator.load_scenario(source, overrides).cells())[1]


def run(source, report=False, **overrides):
    with TemporaryDirectory() as out:
        return simulator.run(source, out=out, overrides=overrides, workers=1, report=report).summary


def small(seed):
    return judged(small_case(seed, MOST_STEPS), SEEDS)


def large(seed):
    return judged(large_case(seed, MOST_VOTES), SEEDS)


def coverage(judge, scenarios, first=0):
    """Shares of the runs, by rule. `reach` is an interval's half-width, and `ratio` the estimate, over the truth."""
    with ProcessPoolExecutor(env=ONE_THREAD) as pool:
        runs = pd.concat(pool.map(judge, range(first, first + scenarios)))
    runs = pd.concat([runs, runs.assign(rule="all")])
    columns = {name: "median" if name in ("reach", "ratio") else "mean" for name in runs.columns.drop("rule")}
    table = runs.groupby("rule", sort=False).agg(columns).assign(runs=runs["rule"].value_counts())
    print(table.round(3).to_string())


def seconds(call):
    theory._in_memory.clear()
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def speed():
    """In processor time, with the kernels loaded."""
    run("against-the-bounds", report=True, rounds=10, replications=100)
    cell = cell_of("against-the-bounds", {**SIX_HUNDRED, "rules": {"sum": {"kind": "truth-discovery"}, "max": MAX}})
    each = seconds(lambda: simulate(cell, range(4000)))[0] / 4000
    spent, errors = 0.0, {}
    for rule in ("sum", "max"):
        ensembles = 8
        while True:
            took, masses = seconds(lambda: sample(cell, rule, range(ensembles)))  # noqa: B023  (called at once)
            errors[rule] = error = statistics.mean_rate(masses.class_errors[1].sum(axis=0))
            if error.high < 1.1 * error.value:
                break
            ensembles *= 2
        spent += took
        print(f"{rule}: {error.value:.3g} ({error.low:.3g} to {error.high:.3g}), {ensembles} ensembles, {took:.1f} s")
    for error in (1e-6, 5e-13):
        plain = each * (1.96 / 0.1) ** 2 / error / cell.final_rounds  # at best, with independent errors
        print(f"replications would need {plain:.3g} s for ±10% at {error:g}: {plain / spent:.3g} times as long")
    for name in ("amplification", "phase-diagram"):
        never, auto = (seconds(lambda: run(name, True, rare_errors=mode))[0] for mode in ("never", "auto"))  # noqa: B023
        print(f"{name}: {auto:.1f} s against {never:.1f} s with rare_errors = never: {auto / never:.2f} times")


if __name__ == "__main__":
    numbers = list(map(int, sys.argv[2:]))
    if sys.argv[1] == "speed":
        speed()
    else:
        judge, scenarios = {"small": (small, 180), "large": (large, 24)}[sys.argv[1]]
        coverage(judge, *numbers or [scenarios])
