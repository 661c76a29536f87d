"""Where all voters have equally long records, rules keep less and take quicker paths. No bit may differ."""

import numpy as np
import pytest

from simulator import Ballots, Reweighting, Shape
from simulator.rules.reweighting import TruthDiscovery
from tests.builders import cell, step

VOTERS, CLASSES, REPLICATIONS = 19, 7, 70


def both_ways(kind, tasks, **settings):
    kind, settings = cell(classes=CLASSES, rules={"tested": {"kind": kind, **settings}}).rules["tested"]
    return [kind(settings, Shape(VOTERS, CLASSES, tasks, REPLICATIONS, even_records=even)) for even in (True, False)]


def play(rules, rounds, tasks, lowest_vote=0):
    """Every rule's weights after the same random rounds, in which all must decide alike."""
    generator = np.random.default_rng(rounds)
    for _ in range(rounds):
        votes = generator.integers(lowest_vote, CLASSES, size=(VOTERS, tasks, REPLICATIONS), dtype=np.int16)
        ballots = Ballots(votes, generator.random(votes.shape[1:]), CLASSES)
        decisions = [rule.decide(ballots) for rule in rules]
        assert np.array_equal(*decisions)
        reference = np.where(generator.random(votes.shape[1:]) < 0.8, decisions[0], -1).astype(np.int16)
        for rule in rules:
            rule.learn_from(ballots, reference, True)
    return [rule.weights for rule in rules]


class Unhurried(TruthDiscovery):
    pass


def with_and_without_shortcuts(tasks, **settings):
    quick = both_ways("truth-discovery", tasks, iterations=1, **settings)[0]
    return quick, Unhurried(quick.settings, Shape(VOTERS, CLASSES, tasks, REPLICATIONS, even_records=True))


@pytest.mark.parametrize("tasks", [1, 3])
@pytest.mark.parametrize("settings", [{}, {"smoothing": 0.3}, {"normaliser": "max"}])
def test_looked_up_logarithms_give_the_formulas_bits(tasks, settings):
    rules = with_and_without_shortcuts(tasks, **settings)
    assert np.array_equal(*play(rules, 12, tasks))
    for rule in rules:
        rule.expect_absences()
    assert np.array_equal(*play(rules, 3, tasks, lowest_vote=-1))


def test_whole_losses_go_on_past_sixteen_bits():
    rules = with_and_without_shortcuts(1)
    for rule in rules:
        rule.losses[0] = rule.counts[0] = 2**16 - 4
    assert np.array_equal(*play(rules, 12, 1))
    assert rules[0].losses.max() > 2**16


@pytest.mark.parametrize("decay", [1, 0.9])
def test_a_subclass_gets_its_own_formula(decay):
    class Inverse(TruthDiscovery):
        def weigh(self, losses, counts):
            return 1 / (1 + losses)

    settings = both_ways("truth-discovery", 1, decay=decay)[0].settings
    rules = [Inverse(settings, Shape(VOTERS, CLASSES, 1, REPLICATIONS, even_records=True)) for _ in range(2)]
    assert np.array_equal(play(rules, 5, 1)[0], 1 / (1 + rules[0].losses))


def test_dawid_skenes_shared_totals_give_each_voters_bits():
    shared, separate = rules = both_ways("dawid-skene", 2, decay=0.9)
    play(rules, 8, 2)
    assert np.array_equal(shared.posterior, separate.posterior)
    shared.expect_absences()
    play(rules, 4, 2, lowest_vote=-1)
    assert np.array_equal(shared.posterior, separate.posterior)


@pytest.mark.parametrize("tasks", [1, 3])
def test_a_formula_that_sums_counts_over_the_voters_need_not_know_that_they_are_even(tasks):
    class Shrunk(Reweighting):
        def weigh(self, losses, counts):
            assert counts.shape == losses.shape
            usual = (losses.sum(axis=0) + 1) / (counts.sum(axis=0) + 2)
            return 1 - (losses + 5 * usual) / (counts + 5)

    settings = both_ways("iwmv", tasks)[0].settings
    rules = [Shrunk(settings, Shape(VOTERS, CLASSES, tasks, REPLICATIONS, even_records=even)) for even in (True, False)]
    assert np.array_equal(*play(rules, 5, tasks))


def test_a_shape_made_by_hand_allows_for_an_absent_first_voter():
    kind, settings = cell(rules={"iwmv": {}}).rules["iwmv"]
    rule = kind(settings, Shape(4, 2, 1, 1))
    step(rule, [-1, 0, 0, 1], 2)
    assert rule.weights[:, 0] == pytest.approx([0, 1 / 3, 1 / 3, -1 / 3])
