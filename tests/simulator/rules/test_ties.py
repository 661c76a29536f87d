"""Weights that cancel are a tie. The truth is the same vote in whole numbers, where nothing is rounded."""

import numpy as np
import pytest

from analysis.theory import Crowd, Procedure, outcomes, weighted
from simulator import Ballots
from simulator.rules.settings import Stop
from simulator.votes import CommitteeBallots, Votes
from tests.builders import CASES, standard_errors

VOTERS, TASKS, REPLICATIONS = 6, 2, 3000
UNIT = np.log(3)


def random_round(classes):
    generator = np.random.default_rng(classes)
    votes = generator.integers(-1, classes, (VOTERS, TASKS, REPLICATIONS), dtype=np.int16)
    whole = generator.integers(-7, 8, (VOTERS, REPLICATIONS)) * (generator.random((VOTERS, REPLICATIONS)) < 0.7)
    return Ballots(votes, generator.random((TASKS, REPLICATIONS)), classes), whole


def whole_scores(ballots, whole):
    voted = ballots.votes[..., None] == np.arange(ballots.classes)
    is_weighed = (voted.any(axis=-1) & (whole != 0)[:, None]).any(axis=0)
    return (voted * np.where(is_weighed, whole[:, None], 1)[..., None]).sum(axis=0)


def drawn(scores, draws):
    leads = scores == scores.max(axis=-1, keepdims=True)
    return (leads.cumsum(axis=-1) > (draws * leads.sum(axis=-1)).astype(int)[..., None]).argmax(axis=-1)


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_a_round_is_decided_as_in_whole_numbers(classes):
    ballots, whole = random_round(classes)
    exact, scores = whole_scores(ballots, whole), ballots.tally(whole * UNIT)
    winners = ballots.winners(scores)
    assert np.array_equal(winners, drawn(exact, ballots.tie_draws))
    others = np.where(np.arange(classes) == winners[..., None], -np.inf, exact)
    assert np.array_equal(ballots.best_other_than(winners, scores), drawn(others, ballots.tie_draws))


def test_so_is_a_committees_vote_under_a_distance():
    ballots, whole = random_round(4)
    seats = np.random.default_rng(0).random(ballots.votes.shape).argsort(axis=0)[:5]
    committee = CommitteeBallots(seats, ballots.with_votes(ballots.votes_of(seats)), ballots, VOTERS)
    closeness = 3 - abs(np.subtract.outer(range(4), range(4)))
    decisions = committee.winners(committee.support(whole * UNIT, closeness / 3))
    assert np.array_equal(decisions, drawn(whole_scores(committee, whole) @ closeness, ballots.tie_draws))


def test_so_is_a_table():
    ballots, whole = random_round(3)
    votes, weights = ballots.votes[:, 0, ballots.heard()[0]], whole[:, ballots.heard()[0]]
    task, place = np.nonzero(votes.T >= 0)
    columns = (each.astype(np.int32) for each in (task, task * VOTERS + place, votes[place, task]))
    table = Votes(*columns, votes.shape[1], votes.size, 3)
    exact = whole_scores(ballots, whole)[0, ballots.heard()[0]]
    assert np.array_equal(table.weighted_vote(weights.T.ravel() * UNIT)[0], drawn(exact, table.tie_draws))


@pytest.mark.parametrize("heaviest_first", [False, True])
def test_rounding_does_not_say_who_is_asked_before_a_stop(heaviest_first):
    ballots, whole = random_round(2)
    whole[0] = -3
    leads = Stop(confidence=0.8).leads_needed(VOTERS)
    noise = 1 + 1e-15 * np.random.default_rng(0).integers(-2, 3, whole.shape)
    first, second = (ballots.until_clear(leads, each, heaviest_first)[0] for each in (whole * 1.0, whole * noise))
    assert np.array_equal(first.votes, second.votes)


def test_a_weight_of_minus_infinity_still_rules_a_class_out():
    ballots = Ballots(np.arange(3, dtype=np.int16).reshape(3, 1, 1), np.zeros((1, 1)), 3)
    assert ballots.winners(ballots.tally(np.array([[-np.inf], [1], [2]]))) == 2


@pytest.mark.parametrize("sampled", [False, True])
def test_the_theory_takes_them_for_a_tie_too(monkeypatch, sampled):
    """Three voters who agree cancel, and are right half of the time. Else the first two are followed."""
    if sampled:
        monkeypatch.setattr(weighted, "convolved", lambda *_: None)
    crowd = Crowd([[[0.9, 0.1], [0.1, 0.9]], [[0.8, 0.2], [0.2, 0.8]], [[0.7, 0.3], [0.3, 0.7]]], [1, 1, 1])
    unanimous = 0.9 * 0.8 * 0.7 + 0.1 * 0.2 * 0.3
    found = outcomes(crowd, Procedure(weights=[0.1, 0.2, -0.3]))["exact"].overall
    assert found.value == pytest.approx(unanimous / 2 + 0.7 * (1 - 0.9 * 0.8), rel=0.01 if sampled else 1e-12)


def test_the_order_of_the_voters_changes_nothing(run):
    abc, bac = (run(CASES / f"order-{order}.toml").summary["final_error"].tolist() for order in ("abc", "bac"))
    assert abc == bac


@pytest.mark.parametrize(
    ("case", "rounds", "error"),
    [("order-abc", 20, 0.134523), ("order-bac", 20, 0.134523), ("cancelling-4", 10, 0.019548)],
)
def test_errors_summed_over_all_of_a_rules_states(run, case, rounds, error):
    summary = run(CASES / f"{case}.toml", rounds=rounds, replications=200_000, rare_errors="never").summary
    assert standard_errors(summary["final_error"].iloc[1], error, 200_000) < 4
