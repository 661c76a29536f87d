"""Do long runs settle at the predicted stable states? From the repository's root: python -m benchmarks.stable_states"""

from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import simulator
from tests.simulator.study.settling import NEAR, RULES, near_none, settling

# The last fifth has 4,000 tasks, so its own standard error is at most 0.008.
ROUNDS, REPLICATIONS = 20_000, 400
RANDOM_SCENARIOS = 150


def population(classes: int, *groups: tuple[str, int, Any], **keys: Any) -> dict[str, Any]:
    voters = {kind: {"kind": kind, "count": count, "gamma": gamma} for kind, count, gamma in groups}
    return {"classes": classes, "voters": voters, **keys}


SHIPPED = ("positive-margin", "negative-margin", "near-the-edge", "blind-class")
OTHERS = {
    "two classes": population(2, ("honest", 9, 0.5), ("noisy", 6, 0.1), ("malicious", 4, 0.7)),
    "ten classes": population(10, ("honest", 6, 0.5), ("noisy", 20, 0.15), ("malicious", 4, 0.7)),
    "forty voters": population(5, ("honest", 12, 0.6), ("noisy", 20, 0.2), ("malicious", 8, 0.9)),
    "five voters": population(3, ("honest", 3, 0.7), ("noisy", 1, 0.2), ("malicious", 1, 0.8)),
    "all alike": population(4, ("honest", 15, 0.4)),
    "all weak": population(3, ("noisy", 25, 0.15)),
    "spread gamma": population(5, ("honest", 16, {"from": 0.0, "to": 0.7}), ("malicious", 4, 0.6)),
    "skewed prior": population(3, ("honest", 7, 0.6), ("noisy", 8, 0.2), ("malicious", 4, 0.8), prior=[0.7, 0.2, 0.1]),
}


def main() -> None:
    overrides = {"rounds": ROUNDS, "record_every": ROUNDS, "replications": REPLICATIONS, "rules": RULES}
    for title, source in ({name: name for name in SHIPPED} | OTHERS).items():
        with TemporaryDirectory() as out:
            results = simulator.run(source, out=out, overrides=overrides, workers=1, report=False)
            settled, gap = settling(results, "max")[0], settling(results, "sum")[1]
        print(f"{title:<16} max: {settled:6.1%} of runs within {NEAR} of a state;  sum: the mean is {gap:.4f} from one")
    shares = pd.DataFrame(map(near_none, range(RANDOM_SCENARIOS)))
    print(f"Runs near no state, in {RANDOM_SCENARIOS} random scenarios:", shares.agg(["mean", "max"]), sep="\n")


if __name__ == "__main__":
    main()
