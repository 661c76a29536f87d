"""Which plug-ins are sampled, and for which the sampler vouches."""

from collections import deque

import numpy as np
import pytest

import simulator
from simulator.rare.plugins import weights_show_state
from tests.builders import cell


class Window(simulator.Rule):
    """Halves a voter's weight for each disagreement in the last five rounds."""

    past_type = list

    def __init__(self, settings, shape):
        super().__init__(settings, shape)
        self.weights, self.past = np.ones((shape.voters, shape.replications)), self.past_type()

    def learn(self, ballots, reference):
        self.past.append((ballots.votes != reference).sum(axis=1))
        self.weights = 0.5 ** sum(list(self.past)[-5:])


class Queue(Window):
    past_type = deque


class Hedge(Window):
    def learn(self, ballots, reference):
        self.weights *= 0.9 ** (ballots.votes != reference).sum(axis=1)
        self.weights /= self.weights.max(axis=0)


class Strikes(simulator.Rule):
    """Drops a voter at its third disagreement."""

    def __init__(self, settings, shape):
        super().__init__(settings, shape)
        self.weights, self.strikes = np.ones((2, shape.voters, shape.replications))

    def learn(self, ballots, reference):
        self.strikes += (ballots.votes != reference).sum(axis=1)
        self.weights = (self.strikes < 4).astype(float)


class Leader(simulator.Rule):
    def __init__(self, settings, shape):
        super().__init__(settings, shape)
        self.columns, self.losses = np.arange(shape.replications), np.zeros((shape.voters, shape.replications))

    def decide(self, ballots):
        return ballots.votes[self.losses.argmin(axis=0), :, self.columns].T

    def learn(self, ballots, reference):
        self.losses += (ballots.votes != reference).sum(axis=1)


def test_a_plug_in_is_sampled_only_if_it_votes_by_weights_and_bears_copying(run):
    for kind in (Window, Queue, Leader):
        simulator.register_rule(kind.__name__)(kind)
    rules = {"window": {}, "queue": {}, "leader": {}, "guarded": {"candidates": ["leader"]}}
    voters = {"honest": {"count": 9, "accuracy": 0.9}}
    summary = run(
        {"classes": 2, "rounds": 20, "replications": 200, "voters": voters, "rules": rules}, rare_errors="always"
    ).summary
    assert summary["method"].tolist() == ["rare-event sampling"] * 2 + ["replications"] * 3
    window, queue = summary.iloc[1], summary.iloc[2]
    assert queue["final_low"] < window["final_error"] < queue["final_high"]


def test_a_plug_in_whose_weights_hide_its_state_keeps_the_allowance_for_an_unseen_lock_in(run):
    for kind in (Hedge, Strikes):
        simulator.register_rule(kind.__name__)(kind)
    voters, rules = {"honest": {"count": 9, "accuracy": 0.99}}, {"hedge": {}, "strikes": {}}
    _, hedge, strikes = run({"classes": 2, "rounds": 10, "voters": voters, "rules": rules}).summary.itertuples()
    assert hedge.method == strikes.method == "rare-event sampling" and strikes.final_error < 1e-6
    assert max(hedge.final_high, hedge.lock_in_high) < 1e-5 and min(strikes.final_high, strikes.lock_in_high) > 0.0036


def follows_a_clear_leader(rates, losses):
    leads = losses + 3 <= np.sort(losses, axis=0)[1]
    return np.where(leads.any(axis=0), leads, 1 - rates)


FORMULAS = {
    "power": (lambda rates, _: (1 - rates) ** 2, True),
    "log-odds": (lambda rates, _: np.log((1 - rates) / rates), True),
    "inverse": (lambda rates, _: 1 / rates, True),
    "softmax": (lambda rates, _: np.exp(-5 * rates), True),
    "max": (lambda rates, _: np.log(rates.max(axis=0) / rates), True),
    "constant": (lambda rates, _: np.ones_like(rates), False),
    "dropped at the tenth dissent": (lambda rates, losses: (1 - rates) * (losses < 10), False),
    "clear leader": (follows_a_clear_leader, False),
}


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("voters", [4, 22, 300])
def test_a_formula_is_vouched_for_unless_its_weights_leap(name, voters):
    formula, is_smooth = FORMULAS[name]

    @simulator.register_rule("mine")
    class Mine(simulator.Reweighting):
        def weigh(self, losses, counts):
            return formula(self.rates(losses, counts), losses)

    tested = cell(classes=2, rounds=100, voters={"honest": {"count": voters}}, rules={"mine": {}})
    assert weights_show_state(tested, "mine") == is_smooth
