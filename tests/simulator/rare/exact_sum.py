"""A rule's error on a small panel, by summing over all of its states and all the rounds that each can meet.

Steps less likely than a cutoff are left out, so the truth lies from the error given to that plus the mass `dropped`.
Of the product it uses only the reading of the scenario, which gives the voters' matrices.
"""

from functools import cache
from itertools import combinations, permutations, product
from math import factorial, lcm
from typing import NamedTuple

import numpy as np

from tests.simulator.rare.plain_rules import NONE, Tasks, plain_rule

STEPS_AT_ONCE = 20_000
SURELY_LOCKED = 0.5  # an error, with the classes counted equally, that a trial on fresh tasks does not mistake


class Exact(NamedTuple):
    """`locked` counts the last states that err half the time and clearly more than plurality: a floor for lock-in."""

    final_error: float
    rounds: np.ndarray
    locked: float
    dropped: float


class TooManySteps(Exception):
    pass


class Outcomes(NamedTuple):
    """All that a rule can tell apart in a task. `joint` is the probability of that and of each truth."""

    votes: np.ndarray
    gold: np.ndarray
    truths: np.ndarray
    committee: np.ndarray
    joint: np.ndarray


class ExactSum:
    def __init__(self, cell, name, most_steps=np.inf):
        self.cell, self.classes, self.steps_left = cell, len(cell.classes), most_steps
        self.rule = plain_rule(cell.rules[name].settings.as_table(), cell)
        self.committees = list(combinations(range(cell.voters), cell.asked))
        layout = cell.population.layout
        blocs = np.arange(len(layout.counts)).repeat(layout.counts)
        self.likeness = blocs + cell.shape(1).stakes / 7  # voters who share it can be swapped
        self.outcomes, self.rounds = cache(self.outcomes), cache(self.rounds)

    def __call__(self, cutoff):
        states, mass, errors, dropped = self.rule.start()[None], np.ones(1), [], 0.0
        for number in range(1, self.cell.rounds + 1):
            error, found = 0.0, []
            for _, step, wrong, following in self.steps(states, mass, number, cutoff):
                error += step @ wrong.sum(axis=1)
                found.append(self.merged(self.whitewashed(following), step))
            if not found:  # the mass is spread so thinly that no step reaches the cutoff
                raise TooManySteps
            before, (states, mass) = mass.sum(), self.merged(*map(np.concatenate, zip(*found, strict=True)))
            dropped += self.left_out
            assert abs(before - mass.sum() - self.left_out) < 1e-9 or self.cell.committee
            errors.append(error)
        final = np.mean(errors[-self.cell.final_rounds :])
        return Exact(float(final), np.array(errors), self.locked(states, mass), dropped)

    def steps(self, states, mass, number, cutoff):
        """Gives the steps in batches: their states' places, masses, errors by class, and the states that follow."""
        phase, forced = self.cell.population.phase_in(number), number <= self.rule.table.get("forced_errors", 0)
        outcomes = self.outcomes(phase, forced)
        rounds, probability, beyond = self.rounds(phase, forced, cutoff)
        reach = np.searchsorted(-probability, -cutoff / mass)
        self.left_out = float(mass @ beyond[reach])
        self.spend(reach.sum())
        places = np.arange(len(mass)).repeat(reach)
        met = np.arange(len(places)) - (reach.cumsum() - reach)[places]
        drawn = self.committee_probabilities(states)
        for first in range(0, len(places), STEPS_AT_ONCE):
            who, which = places[first : first + STEPS_AT_ONCE], met[first : first + STEPS_AT_ONCE]
            tasks = rounds[which]
            step = mass[who] * probability[which] * drawn[who[:, None], outcomes.committee[tasks]].prod(axis=1)
            for cases, share, decided, following in self.with_every_draw(states[who], outcomes, tasks, number, forced):
                joint = outcomes.joint[tasks[cases]]
                undecided = np.round(1 - decided.sum(axis=-1, keepdims=True), 12)
                wrong = (decided @ (1 - np.eye(self.classes)) + undecided) * joint / joint.sum(axis=-1, keepdims=True)
                yield who[cases], step[cases] * share, wrong.mean(axis=1), following

    def with_every_draw(self, states, outcomes, tasks, number, forced):
        """The rounds that have a tie are played again, with each combination of the draws that settle one."""

        def play(cases, draws):
            met = tasks[cases]
            known = outcomes.gold[met], outcomes.truths[met] if forced else None
            ties = np.zeros(len(cases), bool), np.arange(len(cases))
            played = Tasks(self.classes, outcomes.votes[met], np.broadcast_to(draws, met.shape), *known, *ties)
            return played.tied, *self.rule.play(states[cases], played, number)

        tied, decided, following = play(np.arange(len(states)), 0.0)
        yield np.flatnonzero(~tied), 1.0, decided[~tied], following[~tied]
        parts = lcm(*range(1, self.classes + 1))
        for draws in product(range(parts), repeat=tasks.shape[1]) if tied.any() else ():
            self.spend(tied.sum())
            cases = np.flatnonzero(tied)
            yield cases, parts ** -len(draws), *play(cases, (np.array(draws) + 0.5) / parts)[1:]

    def outcomes(self, phase, forced):
        votes, joint = self.ballots(phase)
        rows, gold = [], self.rule.table.get("gold", 0)
        for place, members in enumerate(self.committees):
            heard = np.where(np.isin(range(self.cell.voters), members), votes, NONE)
            for truth, shown in product(range(self.classes), (False, True)):
                known = [truth if shown else NONE, truth if forced else NONE, place]
                share = (gold if shown else 1 - gold) * (np.arange(self.classes) == truth)
                rows.append((np.column_stack([heard, np.tile(known, (len(heard), 1))]), joint * share))
        seen, joint = map(np.concatenate, zip(*rows, strict=True))
        seen, places = np.unique(seen[joint.any(axis=1)], axis=0, return_inverse=True)
        joint = np.stack([np.bincount(places, column) for column in joint[joint.any(axis=1)].T], axis=1)
        return Outcomes(seen[:, :-3], *seen[:, -3:].T, joint)

    def ballots(self, phase):
        """Every way to vote, and its probability jointly with each truth."""
        cell, layout = self.cell, self.cell.population.layout
        groups, present = np.repeat(layout.groups, layout.counts), layout.participation.repeat(layout.counts)
        leaders = [
            cell.voter_indices[name].start if name in cell.population.colluding else m for m, name in enumerate(groups)
        ]
        deciding, follows = np.unique(leaders, return_inverse=True)
        self.spend(self.classes ** len(deciding) * 2 ** int((present < 1).sum()) * len(self.committees))
        intended = np.array(list(product(range(self.classes), repeat=len(deciding))))
        joint = sum(
            share * crowd.prior * crowd.matrices.repeat(crowd.counts, axis=0)[deciding, :, intended].prod(axis=1)
            for share, crowd in cell.population.parts(phase)
        )
        came = np.array(list(product(*([True] if each == 1 else [True, False] for each in present))))
        votes = np.where(came[:, None], intended[:, follows], NONE)
        joint = np.where(came, present, 1 - present).prod(axis=1)[:, None, None] * joint
        return votes.reshape(-1, cell.voters), joint.reshape(-1, self.classes)

    def rounds(self, phase, forced, cutoff):
        """The outcomes of each round, likeliest first; its probability; and that of all from it on."""
        each = self.outcomes(phase, forced).joint.sum(axis=1)
        rounds, probability, left_out = np.zeros((1, 0), int), np.ones(1), 0.0
        for _ in range(self.cell.tasks_per_round):
            self.spend(len(rounds) * len(each) // 20)
            longer = np.outer(probability, each)
            before, last = np.nonzero(longer > cutoff)
            left_out += longer[longer <= cutoff].sum()
            rounds, probability = np.column_stack([rounds[before], last]), longer[before, last]
            if self.rule.in_any_order:
                rounds, places = np.unique(np.sort(rounds, axis=1), axis=0, return_inverse=True)
                probability = np.bincount(places, probability)
        order = np.argsort(-probability)
        return rounds[order], probability[order], np.append(probability[order][::-1].cumsum()[::-1], 0) + left_out

    def committee_probabilities(self, states):
        """(states, committees): members are drawn one after another, each in proportion to its odds."""
        if not self.cell.committee:
            return np.ones((len(states), 1))
        self.spend(len(self.committees) * factorial(self.cell.asked) * (20 + len(states) // 10))
        odds = self.rule.committee_odds(states, self.cell.committee.by)
        found = np.zeros((len(states), len(self.committees)))
        for place, members in enumerate(self.committees):
            others = np.delete(odds, members, axis=1).sum(axis=1, keepdims=True)
            for last_first in permutations(members):
                own = odds[:, last_first]
                found[:, place] += (own / (others + own.cumsum(axis=1))).prod(axis=1)
        return found

    def whitewashed(self, states):
        groups = self.cell.population.present.items()
        limits = np.concatenate([[getattr(group, "whitewash", 0)] * self.cell.counts[name] for name, group in groups])
        if not limits.any():
            return states
        weights = self.rule.weights(states)
        mean = abs(weights).mean(axis=1, keepdims=True)
        return self.rule.forget(states, (limits > 0) & (weights < (limits - 1e-9) * mean))

    def merged(self, states, mass):
        """States are one if they differ only in the order of like voters. Products of random words tell."""
        rng = np.random.default_rng(0)
        numbers = np.concatenate([states, np.broadcast_to(self.likeness[:, None], (*states.shape[:2], 1))], axis=-1)
        words = np.round(numbers * 2**33).astype(np.int64).view(np.uint64)
        marks = words @ rng.integers(2**64, size=words.shape[-1], dtype=np.uint64)
        for factor in rng.integers(2**64, size=2, dtype=np.uint64) | np.uint64(1):
            marks = (marks ^ (marks >> np.uint64(31))) * factor
        _, first, places = np.unique(marks.sum(axis=1)[mass > 0], return_index=True, return_inverse=True)
        return states[mass > 0][first], np.bincount(places, mass[mass > 0])

    def locked(self, states, mass):
        """Where attacks come and go in the final rounds, it judges nothing."""
        if len(self.cell.population.phases(self.cell.final_window)) > 1:
            return 0.0
        baseline = ExactSum(self.cell, "plurality")
        usual = baseline.balanced_errors(baseline.rule.start()[None])[0]
        likeliest = np.argsort(-mass)[:1000]
        errors = self.balanced_errors(states[likeliest])
        return float(mass[likeliest] @ ((errors > SURELY_LOCKED - 0.01) & (errors > usual + 0.2)))

    def balanced_errors(self, states):
        errors, prior = np.zeros(len(states)), np.array(self.cell.prior)
        for who, step, wrong, _ in self.steps(states, np.ones(len(states)), self.cell.rounds, 1e-3):
            errors += np.bincount(who, step * (wrong[:, prior > 0] / prior[prior > 0]).mean(axis=1), len(states))
        return errors

    def spend(self, steps):
        self.steps_left -= steps
        if self.steps_left < 0:
            raise TooManySteps


def exact(cell, name, most_steps=np.inf, precision=0.01, least=0.0, most=1.0):
    """Lowers the cutoff until what is dropped is that small a part of the error, or the error is out of range."""
    cutoff = 1e-7
    while True:
        found = ExactSum(cell, name, most_steps)(cutoff)
        is_in_range = least - found.dropped <= found.final_error <= most
        if found.dropped <= precision * found.final_error or not is_in_range:
            return found
        cutoff *= np.clip(0.1 * precision * found.final_error / found.dropped, 1e-4, 0.1)
