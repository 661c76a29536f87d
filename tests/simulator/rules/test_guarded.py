from math import log

import numpy as np
import pytest

from simulator import InputError, Rule, register_rule
from simulator.model import simulate
from simulator.rules import guarded
from simulator.rules.guarded import Guarded
from tests.builders import ballots, cell, first_cell, play, rule

POPULATIONS, REPLICATIONS = 12, 64


def random_cell(seed):
    """Honest voters, and an attack by sleepers, by on-off attackers or by disguised ones, in turn."""
    rng = np.random.default_rng(seed)
    attackers = [
        {"kind": "malicious", "start": int(rng.integers(30, 100)), "collude": True},
        {"kind": "malicious", "on_rounds": int(rng.integers(20, 80)), "off_rounds": int(rng.integers(5, 40))},
        {"kind": "disguised"},
    ][seed % 3]
    voters = {
        "honest": {"count": int(rng.integers(7, 13)), "gamma": {"from": rng.uniform(0.3, 0.5), "to": 0.7}},
        "attackers": {"count": int(rng.integers(3, 7)), "gamma": rng.uniform(0.9, 1), **attackers},
    }
    candidates = [{"kind": "truth-discovery", "normaliser": "max"}, "log-odds"]
    rules = {"guarded": {"gold": rng.choice([0.1, 0.3]), **({"candidates": candidates} if seed % 2 else {})}}
    return cell(classes=rng.integers(2, 6), voters=voters, rules=rules, rounds=300, tasks_per_round=1 + seed // 6 * 2)


def excess_over_the_bound(seed):
    """In standard errors. Plurality is taken on the votes that the guard got, as disguised voters react to each."""
    tested = random_cell(seed)
    seen, bound = (
        play(tested, range(REPLICATIONS)),
        Guarded.guarantee(tested.rules["guarded"].settings, tested.tasks_per_round),
    )
    counts = (seen["heard"][:, 1, None] == np.arange(len(tested.classes))[:, None, None, None]).sum(axis=2)
    leading = counts == counts.max(axis=1, keepdims=True)
    plurality_right = np.take_along_axis(leading, seen["truths"][:, None], axis=1)[:, 0] / leading.sum(axis=1)
    excess = (plurality_right - (seen["decisions"][:, 1] == seen["truths"])).sum(axis=1)
    stretches = [(excess.sum(axis=0), bound.whole_run), (excess[100:].sum(axis=0), bound.any_stretch)]
    return max((each.mean() - most) / (each.std() / REPLICATIONS**0.5 + 1e-9) for each, most in stretches)


def test_it_keeps_its_bound_on_random_populations():
    assert max(map(excess_over_the_bound, range(POPULATIONS))) < 3


def test_with_the_guard_switched_off_it_does_not(monkeypatch):
    learn = Guarded.learn

    def learn_without_moving_wealth(self, *arguments):
        wealth = self.wealth.copy()
        learn(self, *arguments)
        self.wealth = wealth

    monkeypatch.setattr(Guarded, "learn", learn_without_moving_wealth)
    assert any(excess_over_the_bound(seed) > 3 for seed in range(POPULATIONS))


@pytest.mark.parametrize(("tasks", "gold"), [(1, 0.5), (3, 0.2)])
def test_a_candidate_that_is_always_wrong_costs_most_of_the_bound(tasks, gold):
    @register_rule("contrary")
    class Contrary(Rule):
        def decide(self, ballots):
            return 1 - ballots.votes[0]

    rules, voters = {"guarded": {"gold": gold, "candidates": ["contrary"]}}, {"honest": {"count": 1, "gamma": 1}}
    tested = cell(classes=2, voters=voters, rules=rules, rounds=60, tasks_per_round=tasks)
    errors = simulate(tested, range(2000)).errors[1, 0]
    checked = 1 - (1 - gold) ** tasks
    expected = tasks / checked * sum(1 / (1 + 2**halvings) for halvings in range(60))
    bound = Guarded.guarantee(tested.rules["guarded"].settings, tasks).whole_run
    assert abs(errors.mean() - expected) < 4 * errors.std() / 2000**0.5
    assert bound == pytest.approx(2 * tasks * log(2) / checked) and 0.9 * bound < expected < bound


def test_wealth_moves_by_the_checked_tasks_alone_and_is_capped():
    guard = rule("guarded", 3, 2, tasks=3, candidates=["stake", "iwmv"])
    guard.candidates[0].weights[0] = 5
    cast = ballots([[0, 0, 0], [1, 0, 1], [1, 0, 1]], 2)
    wealths = []
    for _ in range(40):
        guard.decide(cast)
        guard.learn(cast, np.array([[0], [0], [-1]], np.int16))
        wealths.append(guard.wealth[:, 0].tolist())
    assert wealths[0] == [0.625, 0.5] and sum(wealths[-1]) == pytest.approx(guarded.MOST_WEALTH)


def test_it_gains_where_weights_do_and_costs_little_where_they_do_not():
    def final_errors(**changes):
        tested = first_cell({**first_cell("defences", changes).resolved(), "rules": {"guarded": {}}})
        return simulate(tested, range(1000)).errors[:, 1].mean(axis=1) / tested.final_rounds

    for liars, most in [(0, 0.045), (5, 0.07), (7, 0.045)]:
        assert final_errors(**{"voters.liars.count": liars})[1] <= most
    alike = final_errors(sweep={}, voters={"honest": {"count": 15, "gamma": 0.3}})
    assert alike[1] - alike[0] <= 0.006


def test_a_candidate_may_be_another_table_and_survives_being_stored():
    rules = {"crh": {"kind": "truth-discovery", "decay": 0.9}, "guarded": {"candidates": ["crh", "bayes"]}}
    first, second = first_cell(cell(rules=rules).resolved()).rules["guarded"].settings.candidates
    assert (first.settings.kind, first.settings.decay, second.settings.kind) == ("truth-discovery", 0.9, "bayes")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"gold": 0}, "gold = 0: must be more than 0"),
        ({"candidates": []}, "is empty"),
        ({"candidates": ["logodds"]}, "entry 1 = .*Did you mean 'log-odds'"),
        ({"candidates": ["ebcc"]}, "a round has one task"),
        ({"candidates": ["guarded"]}, "a guard itself"),
        ({"candidates": [{"kind": "iwmv", "decay": 2}]}, "entry 1.decay = 2: must be 1 or less"),
        ({"candidates": [{"kind": "iwmv", "gold": 0.5}]}, "told the guard's gold"),
        ({"stop": {"lead": 2}}, "not for the guard"),
    ],
)
def test_what_would_void_the_guarantee_is_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        cell(rules={"guarded": table})
