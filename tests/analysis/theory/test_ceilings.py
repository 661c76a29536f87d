"""Ceilings against a search of every committee, vote, attack and weight, on populations drawn at random."""

from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest
from scipy.stats import binom

from analysis.theory import Crowd, Procedure, ceilings
from analysis.theory.ceilings import Cap, error_ceiling
from analysis.theory.class_vote import ClassVote
from analysis.theory.sequential import Poll

COALITION = "0"
METHODS = ("_by_head", "_by_head_against_each_rival", "_by_weight", "_by_weight_against_each_rival")


def random_crowd(rng, classes, most=5):
    """Row 0 is the coalition. The others lean to the truth, so that few ceilings are 1."""
    counts = [rng.integers(1, 3)]
    while sum(counts) < most:
        counts.append(min(rng.integers(1, 3), most - sum(counts)))
    skill = rng.uniform(0.3, 1, (len(counts), 1, 1))
    noise = rng.dirichlet(np.ones(classes), (len(counts), classes))
    if rng.random() < 0.3:  # rivals of one kind take another path
        noise = np.full_like(noise, 1 / classes)
    participation = np.where(rng.random(len(counts)) < 0.5, 1, rng.uniform(0.3, 1, len(counts)))
    return Crowd(skill * np.eye(classes) + (1 - skill) * noise, counts, participation, rng.dirichlet(np.ones(classes)))


def random_stakes(rng, crowd):
    """Small whole numbers, so that there are ties and voters without a stake."""
    return [rng.integers(0, 4, count).astype(float) for count in crowd.counts]


def random_committee(rng, crowd):
    return int(rng.integers(1, crowd.voters)) if rng.random() < 0.6 else None


def committees(odds, size):
    """Each with its probability, from every order of drawing."""
    if size is None:
        return {tuple(range(len(odds))): 1.0}
    found = Counter()
    for order in permutations(range(len(odds)), size):
        left, probability = list(range(len(odds))), 1.0
        for voter in order:
            total = sum(odds[each] for each in left)
            probability *= odds[voter] / total if total else 1 / len(left)
            left.remove(voter)
        found[tuple(sorted(order))] += probability
    return found


def losses(votes, weights, classes):
    """(ways to vote, truth). The vote `classes` is none, and voters who all lack weight count equally."""
    cast = np.eye(classes + 1, classes)[votes]
    scores = np.einsum("nvk,v->nk", cast, weights)
    scores = np.where(scores.any(axis=1, keepdims=True), scores, cast.sum(axis=1))
    wins = (scores >= scores.max(axis=1, keepdims=True) * (1 - 1e-9)) & (scores > 0)
    return 1 - wins / np.maximum(wins.sum(axis=1, keepdims=True), 1)


def worst_error(crowd, weightings, asked):
    """For each truth, where the coalition picks its votes and one of the `weightings` after seeing all else."""
    classes, rows, error = crowd.classes, np.repeat(np.arange(len(crowd.counts)), crowd.counts), 0
    for members, probability in asked.items():
        votes = np.array(list(product(range(classes + 1), repeat=len(members))))
        loss = np.max([losses(votes, np.array(each)[list(members)], classes) for each in weightings], axis=0)
        loss = loss.reshape(*[classes + 1] * len(members), classes)
        seated = rows[list(members)]
        loss = after_best_reply(loss, np.count_nonzero(seated == 0), crowd.participation[0])
        for row in seated[seated > 0][::-1]:
            present = crowd.participation[row]
            law = np.vstack([present * crowd.matrices[row].T, np.full(classes, 1 - present)])
            loss = (loss * law).sum(axis=-2)
        error += probability * loss
    return error


def after_best_reply(loss, attackers, participation):
    """Removes the first axes, which are the attackers'. Those present may cast any vote, or none."""
    mean = 0
    for present in product([False, True], repeat=attackers):
        choices = loss[tuple(slice(None) if each else slice(-1, None) for each in present)]
        probability = np.prod(np.where(present, participation, 1 - participation))
        mean += probability * choices.max(axis=tuple(range(attackers)))
    return mean


def searched(crowd, procedure):
    weights, odds = (np.hstack(each or np.ones(crowd.voters)) for each in (procedure.weights, procedure.odds))
    return crowd.prior @ worst_error(crowd, [weights], committees(odds, procedure.committee))


def ceilings_by_ever_cheaper_methods(crowd, procedure, monkeypatch):
    found = [error_ceiling(crowd, procedure, COALITION)]
    for method in METHODS:
        monkeypatch.setattr(ceilings, method, lambda _: None)
        found.append(error_ceiling(crowd, procedure, COALITION))
    return np.array(found)


@pytest.mark.parametrize("seed", range(24))
def test_plurality_has_just_the_error_of_the_best_attack(seed, monkeypatch):
    rng, classes = np.random.default_rng(seed), 2 + seed % 3
    crowd = random_crowd(rng, classes)
    procedure = Procedure(committee=random_committee(rng, crowd))
    best, found = searched(crowd, procedure), ceilings_by_ever_cheaper_methods(crowd, procedure, monkeypatch)
    exact = found[:3] if classes == 2 else found[0]  # with one rival, a sum over rivals loses nothing
    assert exact == pytest.approx(best, rel=1e-9)
    assert (found >= best * (1 - 1e-9)).all()


@pytest.mark.parametrize("seed", range(24))
def test_no_attack_on_stakes_passes_the_ceiling_and_with_two_classes_one_reaches_it(seed, monkeypatch):
    rng, classes = np.random.default_rng([1, seed]), 2 + seed % 3
    crowd = random_crowd(rng, classes)
    stakes, committee = random_stakes(rng, crowd), random_committee(rng, crowd)
    weights, odds = [(stakes, None), (stakes, stakes), (None, stakes)][rng.integers(3) if committee else 0]
    procedure = Procedure(weights, committee, odds)
    best, found = searched(crowd, procedure), ceilings_by_ever_cheaper_methods(crowd, procedure, monkeypatch)
    assert (found >= best * (1 - 1e-9)).all()
    if classes == 2:
        assert found[0] == pytest.approx(best, rel=1e-9)


@pytest.mark.parametrize("follows_votes", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_no_weights_within_a_cap_pass_its_ceiling(seed, follows_votes):
    rng, classes = np.random.default_rng([2, seed]), 2 + seed % 3
    crowd = random_crowd(rng, classes, most=5 if classes == 2 else 4)
    # Chernoff's bound says something of so few voters only if they are good, and the coalition often stays away.
    matrices = 0.85 * np.eye(classes) + 0.15 * crowd.matrices
    crowd = Crowd(matrices, crowd.counts, [rng.uniform(0, 0.3), *crowd.participation[1:] ** 0.2], crowd.prior)
    ratio, size, by = rng.uniform(1, 2.5), random_committee(rng, crowd), rng.choice(["lot", "stake", "weight"])
    stakes = random_stakes(rng, crowd) if size and by == "stake" else None
    corners = list(product([1, ratio], repeat=crowd.voters))
    odds = corners if size and by == "weight" else [np.hstack(stakes or np.ones(crowd.voters))]
    if follows_votes:
        errors = [worst_error(crowd, corners, committees(each, size)) for each in odds[:: 1 + len(odds) // 6]]
    else:
        pairs = zip(corners, odds * (len(corners) // len(odds)), strict=True)
        errors = [worst_error(crowd, [weights], committees(each, size)) for weights, each in pairs]
    cap = Cap(ratio, follows_votes, draws_committee=by == "weight")
    assert error_ceiling(crowd, Procedure(None, size, stakes), COALITION, cap) >= max(errors @ crowd.prior)


@pytest.mark.parametrize("seed", range(12))
def test_no_odds_within_a_cap_draw_a_committee_with_a_larger_product(seed):
    """Chernoff's bound has slack enough to hide a fault in this step."""
    rng = np.random.default_rng([4, seed])
    counts, factors, size = np.array([1, 2, 1]), rng.lognormal(size=(3, 2)), int(rng.integers(1, 4))
    odds, ratio = rng.lognormal(size=3) ** (seed % 2), rng.uniform(1, 4) ** (seed // 2 % 2)
    poll = Poll(ClassVote(counts, np.ones(3), np.zeros((3, 2)), np.ones(2, int)), np.ones(3), odds, size, None)
    bound, each = np.exp(ceilings._log_product(poll, np.log(factors), ratio)), factors.repeat(counts, axis=0)
    for corner in product({1, ratio}, repeat=4):
        asked = committees(odds.repeat(counts) * corner, size)
        mean = sum(probability * each[list(members)].prod(axis=0) for members, probability in asked.items())
        assert (bound >= mean * (1 - 1e-9)).all()


@pytest.mark.parametrize("follows_votes", [False, True])
def test_a_cap_s_ceiling_is_chernoff_s_bound_at_the_worst_weights(follows_votes):
    honest, attackers, accuracy, ratio = 60, 6, 0.85, 1.5
    crowd = Crowd([np.eye(2), [[accuracy, 1 - accuracy], [1 - accuracy, accuracy]]], [attackers, honest])
    tilts = np.linspace(0, 2, 20_001)
    weights = [(ratio, 1)] if follows_votes else [(weight, weight) for weight in np.linspace(1, ratio, 11)]
    factors = [(1 - accuracy) * np.exp(tilts * wrong) + accuracy * np.exp(-tilts * right) for wrong, right in weights]
    expected = (np.max(factors, axis=0) ** honest * np.exp(tilts * ratio * attackers)).min()
    assert error_ceiling(crowd, Procedure(), COALITION, Cap(ratio, follows_votes)) == pytest.approx(expected, rel=1e-2)


@pytest.mark.parametrize("seed", range(6))
def test_other_colluders_count_as_one_voter_with_all_their_weight(seed):
    rng = np.random.default_rng([3, seed])
    matrices = 0.6 * np.eye(3) + 0.4 * rng.dirichlet(np.ones(3), (3, 3))
    as_one = searched(Crowd(matrices, [1, 1, 3]), Procedure([[1], [2], [1, 1, 1]]))
    colluding = Procedure(colluding=(COALITION, "1"))
    assert error_ceiling(Crowd(matrices, [1, 2, 3]), colluding, COALITION) == pytest.approx(as_one, rel=1e-9)


def test_a_million_voters_have_the_binomial_tail():
    honest, attackers = 10**6, 197_000
    crowd = Crowd([np.eye(2), [[0.6, 0.4], [0.4, 0.6]]], [attackers, honest])
    tie = (honest + attackers) // 2
    expected = binom.cdf(tie - 1, honest, 0.6) + binom.pmf(tie, honest, 0.6) / 2
    assert error_ceiling(crowd, Procedure(), COALITION) == pytest.approx(expected, rel=1e-8)


def test_the_ceiling_is_0_only_where_the_truth_cannot_lose():
    assert error_ceiling(Crowd([np.eye(2)] * 2, [2, 3]), Procedure(), COALITION) == 0
    assert error_ceiling(Crowd([np.eye(2), [[0.9, 0.1], [0.1, 0.9]]], [2, 10**6]), Procedure(), COALITION) > 0


def test_stakes_that_tie_but_for_rounding_are_a_tie_to_every_method(monkeypatch):
    crowd, procedure = Crowd([np.eye(2)] * 2, [1, 2]), Procedure([[0.3], [0.1, 0.2 + 1e-12]])
    assert (ceilings_by_ever_cheaper_methods(crowd, procedure, monkeypatch) >= 0.5).all()


def test_no_stake_is_less_than_the_least_of_stakes():
    crowd = Crowd([np.eye(2)] * 3, [1, 1, 1], participation=[1, 1, 0.5])
    assert error_ceiling(crowd, Procedure([1, 0, 1e30]), COALITION) == pytest.approx(0.5)


def test_what_is_too_costly_gets_no_number():
    assert error_ceiling(Crowd([np.eye(2)] * 2, [2, 3]), Procedure(), COALITION, budget=1) is None
