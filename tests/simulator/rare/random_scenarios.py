"""Scenarios that nobody chose: every rule and key is drawn from a seed. The rule under test is named "tested"."""

import numpy as np

RULES = {
    "sum": {"kind": "truth-discovery"},
    "max": {"kind": "truth-discovery", "normaliser": "max"},
    "iwmv": {"kind": "iwmv"},
    "log-odds": {"kind": "log-odds"},
    "catd": {"kind": "catd"},
    "stake": {"kind": "stake"},
    "dawid-skene": {"kind": "dawid-skene"},
    "guarded": {"kind": "guarded"},
    "fixed": {},
}


class Dice:
    def __init__(self, *seed):
        self.rng = np.random.default_rng(seed)

    def one_of(self, *options):
        return options[self.rng.integers(len(options))]

    def whole(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def between(self, low, high):
        """Even on a logarithmic scale, to two digits."""
        return float(f"{np.exp(self.rng.uniform(np.log(low), np.log(high))):.2g}")

    def sometimes(self, probability, **keys):
        return keys if self.rng.random() < probability else {}


def rule_table(dice, name):
    if name == "fixed":
        return dice.one_of({"kind": "bayes"}, {"kind": "plurality", "quorum": dice.one_of(0.4, 0.5, 0.666)})
    if name == "guarded":
        candidates = [RULES[dice.one_of("sum", "max", "iwmv", "log-odds", "catd")]]
        return RULES[name] | {"gold": dice.one_of(0.1, 0.5, 1)} | dice.sometimes(0.6, candidates=candidates)
    table = RULES[name] | dice.sometimes(0.2, gold=dice.one_of(0.05, 0.3, 0.8))
    table |= dice.sometimes(0.15, feedback="none" if "gold" in table else "plurality")
    table |= dice.sometimes(0.12, max_weight_ratio=dice.one_of(1.5, 3, 10))
    table |= dice.sometimes(0.05, forced_errors=1)
    if name == "stake":
        return table | {"slash": dice.one_of(0.05, 0.2, 0.5, 0.9)}
    table |= dice.sometimes(0.2, decay=dice.one_of(0, 0.5, 0.8, 0.95))
    table |= dice.sometimes(0.25, smoothing=dice.one_of(0.01, 0.2, 3, 20))
    table |= dice.sometimes(0.1, iterations=dice.one_of(1, 2, 5))
    if table["kind"] == "truth-discovery":
        table |= dice.sometimes(0.2, distance=dice.one_of("absolute", "squared"))
    return table


def perception(dice, classes, slip):
    """Of voters who err about that often."""
    uneven = dice.rng.dirichlet(np.ones(classes), classes) * slip * dice.rng.uniform(0.3, 2, (classes, 1))
    matrix = uneven + np.diag(1 - uneven.sum(axis=1))
    plain = {"accuracy": 1 - slip}
    return dice.one_of(*[plain] * 4, {"matrix": matrix.tolist()}, {"accuracy": {"from": 1 - slip, "to": 1 - slip / 5}})


def attack(dice, rounds):
    keys = dice.one_of({}, {}, {"attack": "flip"}, {"attack": "target", "target": "0"})
    keys |= dice.sometimes(0.45, start=dice.whole(2, max(rounds, 2)))
    keys |= dice.sometimes(0.15, on_rounds=dice.whole(1, 3), off_rounds=dice.whole(1, 3))
    ramp = {"rounds": [1, max(rounds, 2)], "values": dice.one_of([0, 1], [1, 0])}
    return keys | dice.sometimes(0.15, strength=dice.one_of(0.5, ramp))


def scenario(dice, name, sizes, slips, rounds, tasks):
    """`sizes` are those of the honest, the other honest and the malicious group, and `slips` their range of errors."""
    classes, slip = dice.one_of(2, 2, 2, 3), dice.between(*slips)
    top = {"classes": classes, "rounds": rounds, "tasks_per_round": tasks}
    top |= dice.sometimes(0.2, prior=dice.rng.dirichlet(np.full(classes, 2)).tolist())
    top |= dice.sometimes(0.12, hard_tasks=dice.between(1e-3, 0.3))
    top |= dice.sometimes(
        0.1, committee={"size": sum(sizes) - dice.whole(1, 2), "by": dice.one_of("lot", "stake", "weight")}
    )
    voters = {}
    for group, kind, count in zip("abc", ("honest", "honest", "malicious"), sizes, strict=True):
        own = slip if group == "a" else min(slip * dice.between(0.2, 30), 0.45)
        table = {"kind": kind, "count": count, **perception(dice, classes, own)}
        table |= dice.sometimes(0.1, participation=dice.one_of(0.5, 0.9, 0.999))
        if "hard_tasks" in top:
            table |= dice.sometimes(1 if group == "a" else 0.5, hard_accuracy=1 - min(own * dice.between(2, 50), 0.45))
        table |= dice.sometimes(0.5 if name == "stake" else 0.1, stake=dice.one_of(0.5, 2, {"zipf": 0.5}))
        if isinstance(table.get("accuracy"), float) and group != "a":
            table |= dice.sometimes(0.2, collude=True)
        if kind == "malicious":
            table |= attack(dice, rounds) | dice.sometimes(0.1 * (name not in ("guarded", "fixed")), whitewash=0.5)
        voters |= {group: table} if count else {}
    return top | {"voters": voters, "rules": {"tested": rule_table(dice, name)}}


def small_scenario(dice, name):
    tasks = dice.one_of(1, 1, 2, 3)
    honest = dice.whole(3, 8 if tasks == 1 else 6)
    sizes = honest, dice.one_of(0, 0, 1, 2), dice.whole(0, min(2, (honest - 1) // 2))
    rounds = round(dice.between(2, 60 if tasks == 1 else 12))
    return scenario(dice, name, sizes, (1e-5, 0.1), rounds, tasks)


def large_scenario(dice, name):
    voters, tasks = dice.whole(20, 60), round(dice.between(2, 50))
    others, liars = dice.one_of(0, dice.whole(1, voters // 3)), dice.whole(0, int(0.4 * voters))
    rounds = dice.whole(2, 6)
    return scenario(dice, name, (voters - others - liars, others, liars), (0.03, 0.35), rounds, tasks)
