"""How strong and how quick `attack` is: python -m benchmarks.attacks [floors] [optimum] [random] [speed] [SEED]

floors   against the errors that a list of hand-made attacks reached
optimum  against the best attack of all, by dynamic programming, on small panels drawn at random
random   against the best of 500 random attacks, on populations drawn at random
speed    against a run of `amplification`
"""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

import simulator
from simulator.runner.local import Runner
from simulator.study.attack.plans import without_idle_keys
from simulator.study.attack.search import Search
from simulator.study.attack.target import THREATS, Target
from tests.optimal_attack import random_game

RULES = {
    "plurality": {},
    "sum": {"kind": "truth-discovery"},
    "max": {"kind": "truth-discovery", "normaliser": "max"},
    "log-odds": {},
    "audited": {"kind": "log-odds", "feedback": "none", "gold": 0.1, "decay": 0.98},
    "guarded": {},
}
FLOORS = {  # by the honest voters, their accuracy and the attackers: for each rule in turn, sealed and then seen
    (16, 0.85, 5): ([0.024, 0.018, 0.95, 0.48, 0.015, 0.011], [0.024, 0.59, 0.98, 0.97, 0.078, 0.037]),
    (17, 0.7, 4): ([0.225, 0.197, 0.97, 0.98, 0.15, 0.051], [0.225, 0.79, 0.99, 0.99, 0.30, 0.23]),
}
KINDS = "truth-discovery", "iwmv", "log-odds", "catd", "dawid-skene", "stake", "guarded"
GAMES, POPULATIONS, RANDOM_ATTACKS = 30, 10, 500


def attacked(scenario, **options):
    with TemporaryDirectory() as out:
        return simulator.attack(scenario, "liars", out=out, report=False, **options)


def floors(_seed):
    tables = []
    for (honest, accuracy, attackers), by_threat in FLOORS.items():
        voters = {"honest": {"count": honest, "accuracy": accuracy}, "liars": {"kind": "malicious", "count": attackers}}
        table = attacked({"classes": 2, "rounds": 400, "replications": 2000, "voters": voters, "rules": RULES})
        tables.append(table.assign(floor=np.transpose(by_threat).ravel()))
    amplification = attacked("amplification", overrides={"voters.liars.count": 2})
    for table in (*tables, amplification.assign(floor=[0.227, 0.383, 0.123, 0.784])):
        print(table[["rule", "sees", "floor", "error", "ceiling"]].round(4).to_string(index=False))
        print(f"The least error less its floor: {(table['error'] - table['floor']).min():+.4f}\n")


def optimum(seed):
    generator, shares = np.random.default_rng(seed), []
    for game in (random_game(generator) for _ in range(GAMES)):
        table = attacked(game.scenario(replications=50_000)).query("rule == 'tested'")
        shares.append(table["error"].to_numpy() / [game.best_error(sees) for sees in table["sees"]])
        print(game, shares[-1].round(3), flush=True)
    for sees, own in zip(THREATS, np.transpose(shares), strict=True):
        print(f"sees {sees}: from {own.min():.3f} to {own.max():.3f} of the optimum, median {np.median(own):.3f}")


def random_population(generator):
    classes, voters = int(generator.integers(2, 6)), {}
    for name in range(generator.integers(1, 4)):
        skill = generator.uniform(0.3, 0.85)
        matrix = skill * np.eye(classes) + (1 - skill) * generator.dirichlet(np.ones(classes), classes)
        voters[f"group{name}"] = {"kind": "honest", "count": generator.integers(3, 9), "matrix": matrix}
        voters[f"group{name}"]["participation"] = generator.choice([1, 1, 0.7])
    honest = sum(group["count"] for group in voters.values())
    voters["liars"] = {"kind": "malicious", "count": generator.integers(1, 2 + honest // 3)}
    rule = {"kind": str(generator.choice(KINDS))}
    if rule["kind"] == "truth-discovery":
        rule["normaliser"] = str(generator.choice(["sum", "max"]))
        rule["distance"] = str(generator.choice(["zero-one", "zero-one", "absolute", "squared"]))
    if rule["kind"] == "stake":
        rule["slash"] = generator.uniform(0.01, 0.2)
    elif rule["kind"] != "guarded":
        rule |= [{}, {"feedback": "plurality"}, {"feedback": "none", "gold": 0.2}, {"gold": 0.2}][generator.integers(4)]
        rule["decay"] = generator.choice([1, 1, 0.95])
    scenario = {"classes": classes, "prior": generator.dirichlet(np.full(classes, 8.0)), "voters": voters}
    if generator.random() < 0.3:
        scenario["committee"] = {"size": max(honest // 2, 2), "by": str(generator.choice(["lot", "weight"]))}
    sizes = {"rounds": generator.integers(40, 200), "tasks_per_round": generator.choice([1, 1, 1, 4])}
    return scenario | sizes | {"rules": {"tested": rule}}


def random_attack(generator, cell, sees):
    """Half are `malicious` groups with any matrix and timing, and half `strategic` ones with any keys."""
    classes, rounds = len(cell.classes), cell.rounds
    keys = {"start": int(1 + rounds * generator.random() ** 2), "strength": generator.uniform(0.1, 1)}
    keys |= {"on_rounds": int(generator.integers(1, 20)), "off_rounds": int(generator.integers(1, 20))}
    if generator.random() < 0.5:
        matrix = generator.dirichlet(np.full(classes, 0.2), classes).tolist()
        kind = {"kind": "malicious", "gamma": 1.0, "collude": bool(generator.integers(2))}
        kind["attack"] = [matrix, "shift", "flip"][generator.integers(3)]
        chosen = [["start"], ["strength"], ["on_rounds", "off_rounds"]]
        return kind | {key: keys[key] for some in chosen if generator.random() < 0.4 for key in some}
    keys |= {"last_rounds": int(rounds * generator.random() ** 2), "lie_low": int(generator.integers(1, 30))}
    keys |= {"drift": generator.normal(), "joining": generator.uniform(0.3, 1)}
    keys |= {"liars": str(generator.choice(["heaviest", "lightest"]))}
    keys |= {"rival": str(generator.choice(["random", "loneliest"]))}
    keys |= {"majority": True, "rehearse": True} if sees == "votes" else {"hopeless": generator.uniform(-4, 0)}
    threshold = generator.normal(0, 0.3) * generator.integers(2) if sees == "votes" else generator.uniform(-3, 2)
    chosen = {key: value for key, value in keys.items() if generator.random() < 0.3}
    return without_idle_keys({"kind": "strategic", "sees": sees, "threshold": threshold, **chosen})


def random(seed):
    """The best ten on 200 replications play again on 2,000. The best of those is then scored as the winner was."""
    generator, worst = np.random.default_rng(seed), np.inf
    for scenario in (random_population(generator) for _ in range(POPULATIONS)):
        scenario["replications"] = 4000
        target = Target(next(simulator.load_scenario(scenario).cells())[1], "liars", "tested")
        search, table = Search(target, Runner(), lambda _: None), attacked(scenario).query("rule == 'tested'")
        for row in table.itertuples():
            attacks = [random_attack(generator, target.cell, row.sees) for _ in range(RANDOM_ATTACKS)]
            ahead = [attacks[place] for place in np.argsort(-search.errors(attacks, range(10**6, 10**6 + 200)))[:10]]
            best = ahead[search.errors(ahead, range(10**7, 10**7 + 2000)).argmax()]
            rival = simulator.estimate(target.scenario(best)).set_index("rule").loc["tested"]
            verdict = "CLEARLY UNDER" if row.error_high < rival["error_low"] else ""
            print(f"{scenario['rules']['tested']} {row.sees}: {row.error:.4f} against {rival['error']:.4f} {verdict}")
            print(f"    {row.attack}\n    {best}\n" * bool(verdict), end="", flush=True)
            worst = min(worst, row.error - rival["error"])
    print(f"The least lead over the best random attack: {worst:+.4f}")


def seconds(*words):
    with TemporaryDirectory() as out:
        start = time.perf_counter()
        command = [sys.executable, Path(__file__).parents[1] / "run.py", *words, "--out", out]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start


def speed(_seed):
    for liars in (2, 8):
        search = "attack", "amplification", "--group", "liars", "--set", f"voters.liars.count={liars}"
        pairs = [(seconds(*search), seconds("amplification")) for _ in range(4)][1:]
        searching, running = map(median, zip(*pairs, strict=True))
        print(f"{liars} liars: {searching:.1f} s against {running:.1f} s, {searching / running:.1f} times")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (floors, optimum, random, speed)}
    seeds = [int(word) for word in sys.argv[1:] if word.isdigit()]
    for name in [word for word in sys.argv[1:] if not word.isdigit()] or parts:
        parts[name](seeds[0] if seeds else 1)
