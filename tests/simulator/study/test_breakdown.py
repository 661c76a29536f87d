import json

import numpy as np
import pytest
from scipy.stats import binom

import simulator
from tests.builders import CASES, scenario

BRIEFLY = ["--set", "rounds=1", "--set", "replications=20", "--set", "rare_errors=never"]


def oracle(accuracy, **changes):
    voters = {"honest": {"count": 100, "accuracy": accuracy}, "malicious": {"count": 1, "accuracy": 1}}
    return scenario(classes=2, voters=voters, rounds=1, **changes)


def test_perfect_voters_hold_until_they_are_outvoted():
    rules = {"strict": {"kind": "plurality", "quorum": 0.75}}
    shares = simulator.breakdown(oracle(1, rules=rules), "malicious", workers=1).set_index("rule")
    assert shares["count"].to_dict() == shares["worst_count"].to_dict() == {"plurality": 50, "strict": 25}


def test_its_range_covers_the_count_from_the_binomial_tail():
    liars = np.arange(102)
    last = liars[binom.cdf(50, 101 - liars, 0.8) < 0.1].max()
    found = simulator.breakdown(
        oracle(0.8, replications=4000, rules={"plurality": {}}), "malicious", limit=0.1, workers=1
    ).iloc[0]
    assert found["share_low"] <= last / 101 <= found["share_high"] <= found["share_low"] + 0.025


def test_a_rule_that_always_gives_the_commonest_answer_has_not_survived():
    counts = simulator.breakdown(CASES / "captured-not-locked.toml", "liars", search=False).set_index("rule")["count"]
    assert counts["plurality"] == 5 and counts["log-odds"] < 4  # six of 11 decide alone, and four capture log-odds


def test_a_capture_that_errs_just_under_a_half_is_not_survived():
    changes = {"classes": 2, "rounds": 100, "prior": [0.99, 0.01]}
    found = simulator.breakdown(CASES / "captured-not-locked.toml", "liars", overrides=changes, search=False)
    assert (found.query("rule != 'plurality'")["share_high"] < 4 / 11).all()


def test_a_small_limit_is_set_against_the_exact_mean_over_the_classes():
    honest = {"count": 40, "matrix": [[0.99, 0.01], [0.1, 0.9]]}
    voters = {"honest": honest, "malicious": {"count": 1, "attack": "target", "target": 0}}
    tested = scenario(classes=2, prior=[0.999, 0.001], voters=voters, rounds=1, rules={"stake": {}})
    liars = np.arange(21)
    common, rare = binom.sf(20, 41 - liars, 0.01), binom.cdf(20, 41 - liars, 0.9)
    last = liars[(common + rare) / 2 < 1e-6].max()
    assert last < liars[0.999 * common + 0.001 * rare < 1e-6].max()
    found = simulator.breakdown(tested, "malicious", limit=1e-6, workers=1)
    assert (found[["share", "share_low", "share_high"]] == last / 41).all(axis=None)


def test_a_limit_that_is_never_met_gives_no_share(cli):
    ending = cli("breakdown", "near-the-edge", "--group", "liars", "--limit", 1e-9, "--json", *BRIEFLY)
    assert [row["share_low"] for row in json.loads(ending.out)] == [None] * 3


def test_it_says_which_counts_could_not_be_tried(cli):
    copiers = 'voters.fans={kind="copier", copies="liars", count=4}'
    ending = cli("breakdown", "near-the-edge", "--group", "liars", "--set", copiers, *BRIEFLY)
    assert "Only counts from 1 to 24 were tried" in ending.out and "searched for: fans copy it" in ending.out


@pytest.mark.parametrize("stakes", [[3], [1, 2, 0, 1, 5]])
def test_with_stakes_it_is_the_share_of_the_stake_however_it_is_split(stakes):
    voters = {
        "honest": {"count": 4, "accuracy": 1},
        "malicious": {"count": len(stakes), "accuracy": 1, "stake": stakes},
    }
    tested = scenario(classes=2, voters=voters, rounds=1, rules={"stake": {}}, rare_errors="never")
    found = simulator.breakdown(tested, "malicious", limit=0.1, workers=1).set_index("rule")
    assert (found.loc["stake", "share"], found.loc["stake", "share_of"]) == (0.499, "stake")
    assert np.isnan(found.loc["plurality", "share"]) == (len(stakes) > 4)


@pytest.mark.parametrize("limit", [0.2, 1e-6])
def test_the_worst_share_of_plurality_is_that_of_liars_who_are_always_wrong(limit):
    voters = {"honest": {"count": 100, "accuracy": 0.9}, "malicious": {"count": 1, "accuracy": 1, "strength": 0.5}}
    tested = scenario(classes=2, voters=voters, rounds=1, replications=400, rules={"plurality": {}})
    liars = np.arange(51)
    found = simulator.breakdown(tested, "malicious", limit=limit, workers=1).iloc[0]
    assert found["count"] > found["worst_count"] == liars[binom.cdf(50, 101 - liars, 0.9) < limit].max()
    assert found["worst_share"] == found["worst_count"] / 101


def test_liars_who_choose_their_moment_need_fewer_than_those_who_always_lie(cli, tmp_path):
    voters = {"honest": {"count": 9, "accuracy": 0.85}, "malicious": {"count": 2, "accuracy": 1}}
    rules = {"audited": {"kind": "log-odds", "feedback": "none", "gold": 0.5}}
    tested = scenario(classes=2, voters=voters, rounds=20, replications=60, rules=rules)
    seen, sealed = (simulator.breakdown(tested, "malicious", sees=sees).iloc[1] for sees in ("votes", "weights"))
    assert 0 < seen["worst_count"] <= sealed["worst_count"] < seen["count"] == 11
    counts = {"voters.malicious.count": seen["worst_count"], "voters.honest.count": 11 - seen["worst_count"]}
    attacks = simulator.attack(tested, "malicious", overrides=counts, out=tmp_path, report=False)
    assert attacks.query("rule == 'audited'")["error_high"].lt(0.5).all()
