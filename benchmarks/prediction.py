"""The theory of the feedback loop: how close does it come to sampling, and how fast is it?

python -m benchmarks.prediction accuracy [POPULATIONS] [FIRST]   # 50 to 300 voters, with errors under 0.02
python -m benchmarks.prediction anywhere [POPULATIONS] [FIRST]   # 10 to 1,000 voters, any error and any settings
python -m benchmarks.prediction speed
"""

import sys

import numpy as np
import pandas as pd
from loky import ProcessPoolExecutor

from benchmarks.random_loops import RULES, any_population, population, sampled
from benchmarks.rare_errors import cell_of, seconds
from simulator.runner.local import ONE_THREAD
from simulator.study.theory import Prediction

FIRST_SEEDS = {"accuracy": 1000, "anywhere": 2000}  # the first set played no part in the design, and the second did
RARE = 0.02


def compared(document, truths=None):
    """A row for each rule. `truths` are by rule, as `sampled` gives them."""
    cell, rows = cell_of(document), []
    for rule in document["rules"]:
        truth, loops = truths[rule] if truths else sampled(cell, rule), Prediction(cell).loops
        found, bound, final = loops.of(rule), loops.bound(rule).interval.value, truth["final"]
        highest = max(truth["rounds"].low.max(), final.low, truth["locked"].low)
        with np.errstate(divide="ignore", invalid="ignore"):
            rows.append(
                {
                    "rule": rule,
                    "error": float(final.value),
                    "reach": float(final.high / final.value - 1),
                    "ratio": float(found.final_error.interval.value / final.value),
                    "lock_in_ratio": float(found.lock_in.interval.value / truth["locked"].value),
                    "has_bound": bound < 1,
                    "bound_fails": bound < highest,
                }
            )
    return pd.DataFrame(rows)


def report(rows):
    """Shares of the rules that get a number, and of those."""

    def scores(own):
        ratios = own["ratio"].dropna()
        factors = np.exp(np.abs(np.log(ratios)))
        lock_in = np.exp(np.abs(np.log(own["lock_in_ratio"].dropna())))
        return pd.Series(
            {
                "rules": len(own),
                "given": len(ratios) / len(own),
                "within 15%": (abs(ratios - 1) <= 0.15).mean(),
                "within 25%": (abs(ratios - 1) <= 0.25).mean(),
                "worst factor": factors.max(),
                "lock-ins": len(lock_in),
                "within 2": (lock_in <= 2).mean(),
                "bound under 1": own["has_bound"].mean(),
                "bound fails": own["bound_fails"].sum(),
                "sampled to 5%": (own["reach"] <= 0.05).mean(),
            }
        )

    print(pd.concat([rows, rows.assign(rule="all")]).groupby("rule", sort=False).apply(scores).round(2).to_string())


def accuracy(kind, populations=100, first=None):
    seeds = range(first := FIRST_SEEDS[kind] if first is None else first, first + populations)
    with ProcessPoolExecutor(env=ONE_THREAD) as pool:
        rows = pd.concat(pool.map(compared, map(population if kind == "accuracy" else any_population, seeds)))
    report(rows[rows["error"] < RARE] if kind == "accuracy" else rows)


def speed():
    """In processor time, for the voters of `decay` over its 30 rounds."""
    sampled(cell_of("decay", {"rules": RULES}), "sum", precision=1)  # loads the kernels
    for rule in RULES:
        cells = {voters: cell_of("decay", {"voter_count": voters, "rules": RULES}) for voters in (600, 10**5, 10**9)}
        times = {voters: min(_predicting(cell, rule) for _ in range(5)) for voters, cell in cells.items()}
        sampling = sampled(cells[600], rule, precision=0.1)["seconds"]
        each = ", ".join(f"{1e3 * took:.0f} ms at {voters:,}" for voters, took in times.items())
        print(f"{rule}: {each}. Sampling 600 to ±10% takes {sampling:.1f} s, {sampling / times[600]:.0f} times as long")


def _predicting(cell, rule):
    return seconds(lambda: Prediction(cell).loops.of(rule))[0]


if __name__ == "__main__":
    if sys.argv[1] == "speed":
        speed()
    else:
        accuracy(sys.argv[1], *map(int, sys.argv[2:]))
