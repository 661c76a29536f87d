"""The ensembles against closed forms, exact sums and long plain runs."""

import numpy as np
import pytest
from scipy import stats

from simulator.model import simulate
from simulator.model.feedback import FeedbackLoop
from simulator.randomness import task_addresses
from simulator.rare import effort
from simulator.rare.children import children
from simulator.rare.ensembles import sample
from simulator.rare.outlook import Outlook
from tests.builders import cell, first_cell
from tests.simulator.rare.exact_sum import exact

CROWD = {"honest": {"count": 9, "accuracy": 0.8}, "malicious": {"count": 1, "accuracy": 0.9}}
MAX = {"kind": "truth-discovery", "normaliser": "max"}
LOG_ODDS = {"kind": "log-odds"}
LOPSIDED = [[0.8, 0.2, 0], [0.05, 0.85, 0.1], [0.15, 0.05, 0.8]]


def with_honest(**keys):
    return {"voters": {**CROWD, "honest": {"count": 9, **keys}}}


def with_liars(**keys):
    return {"voters": {**CROWD, "malicious": {"count": 2, "accuracy": 0.9, **keys}}}


CASES = {
    "sum": ({"kind": "truth-discovery"}, {}),
    "max": (MAX, {}),
    "iwmv": ({"kind": "iwmv"}, {}),
    "catd": ({"kind": "catd"}, {}),
    "dawid-skene": ({"kind": "dawid-skene"}, {}),
    "bayes on hard tasks": ({"kind": "bayes"}, {"hard_tasks": 0.1, **with_honest(accuracy=0.8, hard_accuracy=0.6)}),
    "guarded": ({"kind": "guarded", "gold": 0.5}, {}),
    "quorum": ({"kind": "plurality", "quorum": 0.45}, {}),
    "distance": ({"kind": "truth-discovery", "distance": "squared"}, with_honest(accuracy=0.9)),
    "matrix and prior": (MAX, {"prior": [0.7, 0.3, 0], **with_honest(matrix=LOPSIDED)}),
    "spread and participation": (LOG_ODDS, with_honest(accuracy={"from": 0.8, "to": 0.99}, participation=0.7)),
    "phases": (LOG_ODDS, with_liars(start=2, on_rounds=2, off_rounds=1)),
    "decay and gold": ({**MAX, "decay": 0.7, "gold": 0.3}, {}),
    "open loop": ({**MAX, "feedback": "plurality"}, {}),
    "colluders": (LOG_ODDS, with_liars(collude=True, participation=0.6)),
    "whitewashers": (MAX, with_liars(whitewash=0.5)),
    "several tasks": (MAX, {"tasks_per_round": 3}),
    "slashing": ({"kind": "stake", "slash": 0.3}, with_honest(accuracy=0.85, stake={"zipf": 0.3})),
    "committee by lot": ({"kind": "plurality"}, {"committee": {"size": 7}, **with_honest(accuracy=0.9)}),
    "committee by weight": (MAX, {"committee": {"size": 7, "by": "weight"}, **with_honest(accuracy=0.9)}),
}


def standard_errors_apart(first, second):
    """Of the means along the last axes. `second` may be exact."""
    first, second = np.asarray(first, float), np.atleast_1d(second).astype(float)
    variance = first.var(axis=-1, ddof=1) / first.shape[-1] + second.var(axis=-1) / second.shape[-1]
    return abs(first.mean(axis=-1) - second.mean(axis=-1)) / np.sqrt(variance + 1e-300)


@pytest.mark.parametrize("name", CASES)
def test_it_agrees_with_plain_replications(name):
    rule, changes = CASES[name]
    tested = cell(**{"voters": CROWD, "rounds": 6, "rules": {"tested": rule}, **changes})
    assert effort.applies(tested, "tested")
    masses, counts = sample(tested, "tested", range(24)), simulate(tested, range(40_000))
    plain = counts.errors[1] / np.array([[6], [2]]) / tested.tasks_per_round
    sampled = masses.class_errors.sum(axis=1)
    assert 1e-4 < plain[1].mean() < 0.05 and sampled[1].std() < 0.5 * sampled[1].mean()  # the comparison has power
    assert (standard_errors_apart(sampled, plain) < 4).all()
    assert standard_errors_apart(masses.undecided[1], counts.undecided[1, 1] / 2 / tested.tasks_per_round) < 4
    locked, expected = counts.locked[1].sum(), masses.locked[-1].mean() * 40_000
    assert abs(locked - expected) <= 4 * np.sqrt(expected + masses.locked[-1].var() * 40_000**2 / 24) + 1


@pytest.mark.parametrize(
    ("voters", "second_round"),
    [({"honest": (101, 0.8)}, 9.511574492e-12), ({"honest": (60, 0.9), "noisy": (11, 0.1)}, 1.835856360e-11)],
)
def test_the_second_round_of_truth_discovery_is_the_exact_sum(voters, second_round):
    groups = {name: {"count": count, "accuracy": accuracy} for name, (count, accuracy) in voters.items()}
    errors = sample(cell(classes=2, rounds=2, voters=groups), "truth-discovery", range(40)).round_errors[1]
    assert standard_errors_apart(errors, second_round) < 4 and errors.std() < errors.mean()


def test_children_reach_rounds_of_many_errors_with_their_binomial_probability():
    tested, walkers = cell(classes=2, tasks_per_round=12, voters={"honest": {"count": 21, "accuracy": 0.75}}), 20_000
    outlook = Outlook(tested)
    pairing = outlook.pairing(outlook.before(1, FeedbackLoop(tested, "truth-discovery", 1)))
    addresses = task_addresses(1, range(1), 12, range(walkers))[0]
    truths, votes, _, share = children(pairing, pairing.tilts[0], addresses, pairs=6)
    errors = ((votes == truths).sum(axis=0) <= 10).sum(axis=0)
    assert np.allclose(share[:walkers] + share[walkers:], 1) and share.min() >= 0
    for count in range(9):  # down to 1e-15
        seen = (share * (errors == count)).reshape(2, -1).sum(axis=0)
        truth = stats.binom.pmf(count, 12, stats.binom.cdf(10, 21, 0.75))
        assert standard_errors_apart(seen, truth) < 4 and stats.sem(seen) < truth / 3, count


def test_dissent_is_sampled_among_voters_who_hardly_ever_err():
    """Once one of the three has dissented, the sleepers hold as much weight as the other two, who then cannot win."""
    voters = {"honest": {"count": 3, "accuracy": 1 - 1e-7}, "malicious": {"count": 2, "accuracy": 1, "start": 5}}
    tested = cell(classes=2, rounds=5, voters=voters, rules={"tested": MAX})
    errors = sample(tested, "tested", range(16)).class_errors[1].sum(axis=0)
    assert standard_errors_apart(errors, (4 * 3 / 2 + 3) * 1e-7) < 4 and errors.std() < errors.mean() / 2


@pytest.mark.parametrize("liars", [{"count": 1}, {"count": 2, "collude": True}])
def test_a_lock_in_is_found_that_starts_with_a_liar_who_is_right_by_mistake(liars):
    voters = {"honest": {"count": 2 + liars["count"], "accuracy": 0.99998}, "malicious": {"accuracy": 0.9995, **liars}}
    tested = cell(classes=2, rounds=3, tasks_per_round=2, voters=voters, rules={"tested": MAX})
    errors, truth = sample(tested, "tested", range(16)).class_errors[1].sum(axis=0), exact(tested, "tested").final_error
    assert standard_errors_apart(errors, truth) < 4 and np.median(errors) > truth / 2


def test_the_cost_of_a_very_long_run_is_known_without_listing_its_rounds():
    short, long = (
        effort.Effort(cell(rounds=n, replications=1, record_every=n), "truth-discovery") for n in (10**6, 10**9)
    )
    assert long.cost == pytest.approx(1000 * short.cost, rel=1e-3) and long.numbers.size == short.numbers.size


def test_a_committee_by_lot_has_the_hypergeometric_error():
    voters = {"honest": {"count": 160, "accuracy": 0.95}, "noisy": {"count": 40, "accuracy": 0}}
    honest = np.arange(56)
    exact = stats.hypergeom.pmf(honest, 200, 160, 55) @ stats.binom.cdf(27, honest, 0.95)
    errors = sample(cell(classes=2, voters=voters, committee={"size": 55}), "plurality", range(12)).round_errors[0]
    assert exact < 1e-5 and standard_errors_apart(errors, exact) < 4 and errors.std() < errors.mean()


def test_a_committee_that_must_draw_distrusted_voters_is_seen_as_risky():
    """Else its lock-ins come unsplit, in a few ensembles with many times the others' error."""
    voters, committee = {"honest": {"count": 9, "accuracy": 0.9}}, {"size": 5, "by": "weight"}
    tested = cell(classes=2, rounds=15, voters=voters, committee=committee, rules={"log-odds": {}})
    errors = sample(tested, "log-odds", range(200)).class_errors[1].sum(axis=0)
    assert errors.max() < 2.5 * errors.mean()


def test_masses_survive_a_long_run_of_recoveries():
    """Those who keep erring and recovering shrink without end."""
    counts = {f"voters.{group}.count": count for group, count in (("experts", 42), ("crowd", 147), ("liars", 21))}
    tested = first_cell("positive-margin", {**counts, "rules": {"truth-discovery": {}}})
    errors = sample(tested, "truth-discovery", range(3, 4)).round_errors
    assert ((errors > 0) & (errors < 1e-2)).all()


def test_a_task_on_which_nobody_votes_is_found():
    tested = cell(voters={"honest": {"count": 12, "accuracy": 1, "participation": 0.9}})
    masses = sample(tested, "plurality", range(8))
    assert masses.undecided[1].mean() == pytest.approx(1e-12, rel=0.2)


@pytest.mark.parametrize(("rule", "final"), [("truth-discovery", 5.8e-13), ("max", 2.1e-9)])
def test_600_voters_have_the_reference_errors(rule, final):
    counts = {f"voters.{group}.count": count for group, count in (("experts", 120), ("crowd", 420), ("liars", 60))}
    errors = sample(first_cell("against-the-bounds", counts), rule, range(8)).class_errors[1].sum(axis=0)
    assert abs(errors.mean() - final) < 4 * np.hypot(errors.std(ddof=1) / 8**0.5, 0.05 * final)


@pytest.mark.parametrize("name", ["max", "dawid-skene", "guarded", "distance", "committee by weight", "several tasks"])
def test_an_ensemble_is_the_same_in_any_block(name):
    rule, changes = CASES[name]
    tested = cell(**{"voters": CROWD, "rules": {"tested": rule}, **changes})
    whole = sample(tested, "tested", range(4))
    for part in (range(1), range(1, 4)):
        for key, masses in vars(sample(tested, "tested", part)).items():
            assert np.array_equal(masses, vars(whole)[key][..., part.start : part.stop]), key
