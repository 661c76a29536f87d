"""`size` where the error rises again, against the error at every count."""

import tomllib
from functools import reduce
from itertools import islice

import numpy as np
import pytest
from scipy.stats import binom

import simulator
from analysis.theory import sequential
from tests.builders import CASES

MOST_VOTERS = 150


def vote_error(groups, members, by_stake):
    """Of two classes, with so many members of each group. Stakes are whole numbers."""
    laws = []
    for group, count in zip(groups, members, strict=True):
        weight = group["stake"] if by_stake else 1
        right = 1 - group["accuracy"] if group["kind"] == "malicious" else group["accuracy"]
        laws.append(np.zeros(weight * count + 1))
        laws[-1][::weight] = binom.pmf(np.arange(count + 1), count, right)
    law = reduce(np.convolve, laws)
    return law @ (1 - np.sign(2 * np.arange(len(law)) - len(law) + 1)) / 2


def panel_errors(groups):
    """Under the rule `stake`, with the groups rounded by largest remainder."""
    sizes = np.array([group["count"] for group in groups])
    for voters in range(1, MOST_VOTERS + 1):
        members, remainders = np.divmod(sizes * voters, sizes.sum())
        members[np.argsort(-remainders, kind="stable")[: voters - members.sum()]] += 1
        yield vote_error(groups, members, by_stake=True)


def committee_errors(groups, by, by_stake):
    """The law of the committee's make-up, draw by draw."""
    law = {(0,) * len(groups): 1.0}
    for _ in range(sum(group["count"] for group in groups)):
        before, law = law, {}
        for members, probability in before.items():
            odds = [
                (g["count"] - n) * (g["stake"] if by == "stake" else 1) for g, n in zip(groups, members, strict=True)
            ]
            for index in np.flatnonzero(odds):
                grown = tuple(count + (place == index) for place, count in enumerate(members))
                law[grown] = law.get(grown, 0) + probability * odds[index] / sum(odds)
        law = {members: probability for members, probability in law.items() if probability > 1e-14}
        yield sum(probability * vote_error(groups, members, by_stake) for members, probability in law.items())


def lasting(errors, target):
    return 1 + max((count for count, error in enumerate(errors, 1) if error > target), default=0)


def need(groups, target, quantity, committee=None, **options):
    source = {"classes": 2, "voters": {f"group{i}": group for i, group in enumerate(groups)}}
    source |= {"committee": committee} if committee else {}
    return simulator.size(source, target, **options).set_index(["scope", "quantity"]).loc["overall", quantity]


def random_groups(rng, counts, stakes):
    accuracies = rng.choice([0.9, 0.97, 0.995, 1], 3).tolist()
    traits = zip(["honest", "malicious", "honest"], counts.tolist(), accuracies, stakes, strict=True)
    return [dict(zip(["kind", "count", "accuracy", "stake"], each, strict=True)) for each in traits]


def under_a_rise(rng, errors):
    """A target that some count meets, and a later one misses again, if the errors allow one."""
    errors = np.array(errors)
    peaks = errors[(errors > 1.2 * np.minimum.accumulate(errors)) & (errors > max(2 * errors[-1], 1e-9))]
    return 0.9 * rng.choice(peaks if len(peaks) else [2 * errors[-1] + 1e-3])


@pytest.mark.parametrize("seed", range(12))
def test_random_committees(seed):
    rng = np.random.default_rng(seed)
    groups = random_groups(rng, rng.integers([2, 4, 16], [7, 9, 24]), rng.integers([60, 4, 1], [200, 30, 3]).tolist())
    by, rule = ("lot" if seed % 4 == 0 else "stake"), ("stake" if seed % 3 == 0 else None)
    errors = list(committee_errors(groups, by, by_stake=bool(rule)))
    target = under_a_rise(rng, errors)
    found = need(groups, target, "estimate" if rule else "exact", {"size": 3, "by": by}, rule=rule)
    assert_right(found, lasting(errors, target))


@pytest.mark.parametrize("seed", range(3))
def test_random_panels_that_vote_by_stake(seed):
    rng = np.random.default_rng(seed)
    groups = random_groups(rng, rng.integers([6, 1, 8], [9, 2, 12]), rng.integers([2, 6, 1], [4, 13, 3]).tolist())
    errors = list(panel_errors(groups))
    target = under_a_rise(rng, errors)
    assert_right(need(groups, target, "estimate", rule="stake"), lasting(errors, target))


def assert_right(found, count):
    assert found["low"] <= count <= found["high"]
    assert found["estimated"] or found["voters"] == count


def case(name):
    voters = tomllib.loads((CASES / f"{name}.toml").read_text())["voters"]
    return [{"kind": name} | group for name, group in voters.items()]


def test_a_rule_that_the_rounding_of_a_large_stake_sets_back():
    found = simulator.size(CASES / "size-rule-stake.toml", 0.1, rule="stake").set_index("quantity").loc["estimate"]
    assert found["voters"] == found["high"] == lasting(panel_errors(case("size-rule-stake")), 0.1) == 21


def test_a_committee_that_runs_out_of_large_honest_stakes(monkeypatch):
    monkeypatch.setattr(sequential, "MOST_DRAWS", 20_000)  # for speed; the range is only the wider
    found = simulator.size(CASES / "committee-hump.toml", 0.001).iloc[0]
    assert found["low"] > 80 and found["high"] < 90
    assert_right(found, lasting(islice(committee_errors(case("committee-hump"), "stake", False), 100), 0.001))


def test_a_rule_that_learns_is_simulated_at_the_hump():
    """It is told nothing, so it errs as plurality does: under the target from 3 members on, and over it near 20."""
    groups = [group | {"count": count} for group, count in zip(case("committee-hump"), [8, 12, 20], strict=True)]
    run = {"rules.log-odds.feedback": "none", "rounds": 50, "replications": 400, "rare_errors": "never"}
    found = need(groups, 0.02, "estimate", {"size": 3, "by": "stake"}, rule="log-odds", overrides=run, workers=1)
    assert_right(found, lasting(committee_errors(groups, "stake", by_stake=False), 0.02))
