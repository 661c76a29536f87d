"""How near long runs end to their predicted stable states, for the tests and for benchmarks/stable_states.py."""

from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import simulator
from analysis.results import Results

NEAR = 0.03
RULES = {name: {"kind": "truth-discovery", "normaliser": name} for name in ("max", "sum")}


def random_scenario(seed: int) -> dict[str, Any]:
    """Up to three groups of up to seven voters, under every weight formula."""
    rng, voters = np.random.default_rng(seed), {}
    classes = int(rng.choice([2, 2, 3, 4]))
    for place in range(rng.integers(1, 4)):
        voters[f"g{place}"] = {
            "kind": "malicious" if place and rng.random() < 0.5 else "honest",
            "count": int(rng.integers(1 if place else 3, 8)),
            "gamma": round(rng.uniform(0.1, 0.8), 2),
            "participation": float(rng.choice([1, 1, 1, 0.7])),
        }
    rules = RULES | {"iwmv": {}, "log-odds": {}, "catd": {}}
    return {"classes": classes, "voters": voters, "rules": rules, "replications": 128, "rare_errors": "never"}


def near_none(seed: int, rounds: int = 10_000) -> pd.Series:
    """For each rule, the share of a random scenario's runs that end near no predicted state."""
    scenario = random_scenario(seed) | {"rounds": rounds, "record_every": rounds}
    with TemporaryDirectory() as out:
        states = simulator.run(scenario, out=out, workers=1, report=False).stable_states
    return states[states["error"].isna()].set_index("rule")["probability"]


def settling(results: Results, rule: str) -> tuple[float, float]:
    """The share of runs that end near a predicted state, and how far their mean is from the nearest."""
    states = results.theory.query("quantity == 'stable_state' and rule == @rule")["value"].to_numpy()
    spread = results.spread.query("rule == @rule")
    finals = np.repeat(spread["final_error"].to_numpy(), spread["count"])
    return (abs(finals[:, None] - states).min(axis=1) <= NEAR).mean(), abs(finals.mean() - states).min()
