"""The cost of a vote, from draw to weight update, on one core. Run: python -m benchmarks.engine"""

from functools import partial

import numpy as np

from benchmarks import ordinary_mesa
from benchmarks.workload import cell, instruction_set, median_seconds, report
from simulator import RULE_KINDS
from simulator.model import simulate

FILLS, FILL_SIZE = 600, 100_000  # the array stays in the cache, which flatters NumPy
UNIFORMS_A_VOTE = {"AVX-512": 1.0, "AVX2": 1.5}
VARIANTS = {
    "100 voters, 10 classes, both rules": {},
    "  with decay = 0.9": {"rules": {"truth-discovery": {"decay": 0.9}}},
    "  with the squared distance": {"rules": {"truth-discovery": {"distance": "squared"}}},
    "  with 10 tasks a round, iterated": {"tasks_per_round": 10, "rounds": 30},
    "a small cell: 20 voters, 200 replications": {"voter_count": 20, "replications": 200, "classes": 5},
    **{
        f"rules = {name}, with the baseline": {"rules": {name: {}}, "replications": 1024}
        for name, kind in RULE_KINDS.kinds.items()
        if not kind.fits_each_round() and name != "truth-discovery"
    },
}


def fill_uniforms() -> None:
    generator, numbers = np.random.default_rng(1), np.empty(FILL_SIZE)
    for _ in range(FILLS):
        generator.random(out=numbers)


def main() -> None:
    print(instruction_set())
    cells = {name: cell(**changes) for name, changes in VARIANTS.items()}
    scalar = cell(replications=10)
    work = {name: partial(simulate, each, range(each.replications)) for name, each in cells.items()}
    yardsticks = {generator: partial(ordinary_mesa.play, scalar, generator) for generator in ("rng", "random")}
    seconds = median_seconds({"uniform": fill_uniforms, **work, **yardsticks}, 15)
    costs = {name: seconds[name] / each.votes for name, each in cells.items()}
    for name, cost in costs.items():
        report(name, cost * 1e9, "ns a vote")
    default, uniform = next(iter(costs.values())), seconds["uniform"] / (FILLS * FILL_SIZE)
    report("NumPy's default generator, one uniform number", uniform * 1e9, "ns")
    report("  a vote over that", default / uniform, "times", at_most=UNIFORMS_A_VOTE.get(instruction_set()))
    report("  one under dawid-skene", costs["rules = dawid-skene, with the baseline"] / uniform, "times", at_most=12)
    for generator in yardsticks:
        cost = seconds[generator] / scalar.votes
        report(f"an ordinary Mesa model drawing from model.{generator}", cost * 1e9, "ns a vote")
        report("  that over the engine", cost / default, "times", at_least=300)


if __name__ == "__main__":
    main()
