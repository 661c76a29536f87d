"""What an answer costs beside its bare simulation: python -m benchmarks.estimate

Each repeat has other voters, so that no cache of the theory helps. The calls take turns.
"""

import time
from statistics import median
from tempfile import TemporaryDirectory

import simulator
from simulator.model import simulate

REPEATS = 30


def scenario(repeat: int) -> dict:
    voters = {"honest": {"count": 16, "gamma": 0.3 + repeat / 1000}, "malicious": {"count": 4, "gamma": 0.5}}
    return {"classes": 5, "rounds": 100, "replications": 200, "rare_errors": "never", "voters": voters}


def seconds(repeat: int) -> dict[str, float]:
    source = scenario(repeat)
    _, cell = next(simulator.load_scenario(source).cells())
    with TemporaryDirectory() as out:
        calls = {
            "bare simulation": lambda: simulate(cell, range(cell.replications)),
            "estimate": lambda: simulator.estimate(source),
            "run, without the report": lambda: simulator.run(source, out=out, report=False),
        }
        times = {}
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            times[name] = time.perf_counter() - start
    return times


def main() -> None:
    _warm_up, *repeats = map(seconds, range(1 + REPEATS))
    for name in repeats[0]:
        ratio = median(times[name] / times["bare simulation"] for times in repeats)
        print(f"{name:24}{1000 * median(times[name] for times in repeats):7.1f} ms{ratio:7.2f} times")


if __name__ == "__main__":
    main()
