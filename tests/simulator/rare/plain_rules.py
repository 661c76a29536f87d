"""The rules once more, in plain NumPy and from the manual, for the exact sum. They share no code with the engine.

A state is (voters, fields). What belongs to no voter is repeated in every row. Arrays lead with an axis of cases.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax
from scipy.stats import chi2

NONE = -1


@dataclass
class Tasks:
    """A round in each case: `votes` is (cases, tasks, voters), and `draws`, `gold` and `truths` are (cases, tasks).

    `truths` is known only where errors are forced. `tied` notes the cases in which the draws mattered.
    """

    classes: int
    votes: np.ndarray
    draws: np.ndarray
    gold: np.ndarray
    truths: np.ndarray | None
    tied: np.ndarray
    cases: np.ndarray

    def of(self, chosen):
        arrays = {name: getattr(self, name)[chosen] for name in ("votes", "draws", "gold", "cases")}
        return replace(self, **arrays)

    @property
    def cast(self):
        return self.votes != NONE

    def one_hot(self, labels):
        return (labels[..., None] == np.arange(self.classes)).astype(float)

    def winners(self, scores, size=1.0):
        level = scores >= scores.max(axis=-1, keepdims=True) - 1e-9 * size
        count, heard = level.sum(axis=-1), self.cast.any(axis=-1)
        self.tied[self.cases] |= ((count > 1) & heard).any(axis=-1)
        return np.where(
            heard, (level.cumsum(axis=-1) <= (self.draws * count).astype(int)[..., None]).sum(axis=-1), NONE
        )

    def tally(self, weights):
        """The scores, and the sum of the absolute weights in them. Where nobody has any, votes count equally."""
        held = weights[:, None] * self.cast
        held = np.where(held.any(axis=-1, keepdims=True), held, self.cast)
        scores = [(held * (self.votes == label)).sum(axis=-1) for label in range(self.classes)]
        return np.stack(scores, axis=-1), abs(held).sum(axis=-1, keepdims=True)

    def plurality(self):
        return self.winners(*self.tally(np.ones((1, self.votes.shape[-1]))))


class PlainRule:
    fields = 1
    in_any_order = True  # of a round's tasks

    def __init__(self, table, cell):
        self.table, self.cell, self.classes = table, cell, len(cell.classes)

    def start(self):
        return np.zeros((self.cell.voters, self.fields))

    def weights(self, states):
        return np.ones(states.shape[:2])

    def limited(self, weights):
        if not (ratio := self.table.get("max_weight_ratio")):
            return weights
        top = weights.max(axis=-1, keepdims=True)
        return np.where(top > 0, np.maximum(weights, top / ratio), 1.0)

    def decide(self, states, tasks, number):
        """The decisions, and whatever `learn` needs of their making."""
        return tasks.winners(*tasks.tally(self.weights(states))), None

    def learn(self, states, tasks, reference, is_own, making):
        return states

    def forget(self, states, renewed):
        return np.where(renewed[..., None], self.start(), states)

    def committee_odds(self, states, by):
        if by == "weight":
            return np.maximum(self.weights(states), 1e-60)
        return np.broadcast_to(self.cell.shape(1).stakes if by == "stake" else 1.0, states.shape[:2])

    def play(self, states, tasks, number):
        """The probability of each decision, (cases, tasks, classes), and the states that follow."""
        decisions, making = self.decide(states, tasks, number)
        feedback, forced = self.table.get("feedback", "none"), number <= self.table.get("forced_errors", 0)
        if forced:
            scores, size = tasks.tally(self.weights(states))
            runner_up = tasks.winners(np.where(tasks.one_hot(tasks.truths), -np.inf, scores), size)
            decisions = np.where(decisions == tasks.truths, runner_up, decisions)
        reference = decisions if feedback == "own" else tasks.plurality() if feedback == "plurality" else NONE
        is_own = (tasks.gold == NONE) & (feedback == "own") & (not forced)
        reference = np.where(tasks.gold == NONE, reference, tasks.gold)
        return tasks.one_hot(decisions), self.learn(states, tasks, reference, is_own, making)

    def passes(self):
        usual = 1 if self.cell.tasks_per_round == 1 else 50
        return (self.table.get("iterations") or usual) if self.table["feedback"] == "own" else 1


class Plurality(PlainRule):
    def decide(self, states, tasks, number):
        counts, cast = tasks.tally(self.weights(states))
        most, cast = counts.max(axis=-1), cast[..., 0]
        passes = (most > self.table.get("quorum", 0) * cast + 1e-9) | (most == cast)
        return np.where(passes, tasks.winners(counts), NONE), None


class Bayes(PlainRule):
    def decide(self, states, tasks, number):
        joint, population = 0.0, self.cell.population
        for share, crowd in population.parts(population.phase_in(number)):
            by_vote = np.pad(crowd.matrices.repeat(crowd.counts, axis=0), ((0, 0), (0, 0), (0, 1)), constant_values=1)
            joint += share * crowd.prior * by_vote[np.arange(crowd.voters), :, tasks.votes].prod(axis=-2)
        return tasks.winners(joint, joint.max(axis=-1, keepdims=True)), None


class Stake(PlainRule):
    in_any_order = False

    def start(self):
        return self.cell.shape(1).stakes[:, None].astype(float)

    def weights(self, states):
        return self.limited(states[..., 0])

    def committee_odds(self, states, by):
        return states[..., 0] if by == "stake" else super().committee_odds(states, by)

    def learn(self, states, tasks, reference, is_own, making):
        stakes = states[..., 0]
        for votes, answer in zip(tasks.votes.swapaxes(0, 1), reference.T[..., None], strict=True):
            judged = (votes != NONE) & (answer != NONE)
            taken, agreeing = self.table["slash"] * stakes * (judged & (votes != answer)), stakes * (votes == answer)
            pot, held = taken.sum(axis=1, keepdims=True), (agreeing * judged).sum(axis=1, keepdims=True)
            stakes = np.where(held > 0, stakes - taken + pot * agreeing / np.where(held > 0, held, 1), stakes)
        return stakes[..., None]


class Reweighting(PlainRule):
    """The fields are a voter's loss and its number of votes."""

    fields = 2
    least_move = np.inf  # of a posterior, for another pass

    def __init__(self, table, cell):
        super().__init__(table, cell)
        gaps = abs(np.subtract.outer(range(self.classes), range(self.classes))) / (self.classes - 1)
        named, distance = {"zero-one": np.sign(gaps), "absolute": gaps, "squared": gaps**2}, table.get("distance")
        self.distance = np.array(distance) if isinstance(distance, list) else named[distance or "zero-one"]

    def formula(self, states):
        kind, smoothing, loss, count = self.table["kind"], self.table["smoothing"], states[..., 0], states[..., 1]
        rate = (loss + smoothing) / (count + 2 * smoothing)
        if kind == "truth-discovery":
            scale = np.max if self.table["normaliser"] == "max" else np.sum
            weights = np.log(scale(rate, axis=-1, keepdims=True) / rate)
        elif kind == "catd":
            counts, places = np.unique(count, return_inverse=True)
            weights = np.nan_to_num(chi2.ppf(0.025, counts))[places].reshape(rate.shape) / (loss + smoothing)
        elif kind == "iwmv":
            weights = self.classes * (1 - rate) - 1
        else:
            weights = np.log((self.classes - 1) * (1 - rate) / rate)
        return np.where(abs(weights) < 1e-13, 0.0, weights)

    def weights(self, states):
        return self.limited(self.formula(states))

    def one_pass(self, states, tasks):
        scores, size = tasks.tally(self.weights(states))
        return tasks.winners(scores @ (1 - self.distance), size), scores

    def decide(self, states, tasks, number):
        decisions, making = self.one_pass(states, tasks)
        moving = np.arange(len(states))
        for _ in range(self.passes() - 1):
            part, earlier, before = tasks.of(moving), decisions[moving], making[moving]
            trial = self.learn(states[moving], part, earlier, np.ones(earlier.shape, bool), before)
            decisions[moving], making[moving] = self.one_pass(trial, part)
            drifts = (abs(making[moving] - before).max(axis=-1) > self.least_move) & (earlier != NONE)
            moving = moving[((decisions[moving] != earlier) | drifts).any(axis=1)]
            if not moving.size:
                break
        return decisions, making

    def learn(self, states, tasks, reference, is_own, making):
        judged = tasks.cast & (reference != NONE)[..., None]
        losses = self.distance[tasks.votes, reference[..., None]] * judged
        return self.table["decay"] * states[..., :2] + np.stack([losses.sum(axis=1), judged.sum(axis=1)], axis=-1)


class DawidSkene(Reweighting):
    """After the loss and the votes come the counts of the classes, and the voter's own by (vote, truth)."""

    least_move = 0.01

    @property
    def fields(self):
        return 2 + self.classes + self.classes**2

    def one_pass(self, states, tasks):
        size, start = self.classes, self.table["smoothing"] * (1 + 3 * np.eye(self.classes))
        counts = states[..., 2 + size :].reshape(*states.shape[:2], size, size) + start
        raised = (self.weights(states) - self.formula(states))[..., None, None] * np.eye(size)
        logs = np.log(counts / counts.sum(axis=2, keepdims=True)) + raised
        scores = np.einsum("ctmv,cmvk->ctk", tasks.one_hot(tasks.votes), logs)
        scores += np.log(states[:, :1, 2 : 2 + size] + start[0].sum())
        return tasks.winners(scores), softmax(scores, axis=-1)

    def learn(self, states, tasks, reference, is_own, making):
        shares = np.where(is_own[..., None], making, tasks.one_hot(reference)) * (reference != NONE)[..., None]
        by_vote = np.einsum("ctmv,ctk->cmvk", tasks.one_hot(tasks.votes), shares).reshape(*states.shape[:2], -1)
        added = np.concatenate([shares.sum(axis=1)[:, None].repeat(states.shape[1], axis=1), by_vote], axis=-1)
        records = super().learn(states, tasks, reference, is_own, making)
        return np.concatenate([records, self.table["decay"] * states[..., 2:] + added], axis=-1)

    def forget(self, states, renewed):
        is_shared = (np.arange(self.fields) >= 2) & (np.arange(self.fields) < 2 + self.classes)
        return np.where(is_shared, states, super().forget(states, renewed))


class Guarded(PlainRule):
    """The fields are each candidate's wealth, and then each candidate's own."""

    def __init__(self, table, cell):
        super().__init__(table, cell)
        self.candidates = [plain_rule(each, cell) for each in table["candidates"]]
        self.ends = np.cumsum([len(self.candidates), *(each.fields for each in self.candidates)])[:-1]

    def start(self):
        wealth = np.full((self.cell.voters, len(self.candidates)), 1 / len(self.candidates))
        return np.hstack([wealth, *(each.start() for each in self.candidates)])

    def play(self, states, tasks, number):
        wealth, *own = np.split(states, self.ends, axis=-1)
        played = [each.play(state, tasks, number) for each, state in zip(self.candidates, own, strict=True)]
        proposals = np.stack([tasks.one_hot(tasks.plurality()), *(each[0] for each in played)], axis=1)
        shares = np.pad(wealth[:, 0], ((0, 0), (1, 0)), constant_values=1)
        decided = np.einsum("cj,cjtk->ctk", shares / shares.sum(axis=1, keepdims=True), proposals)
        checked = np.maximum((tasks.gold != NONE).sum(axis=1, keepdims=True), 1)
        right = np.einsum("cjtk,ctk->cj", proposals, tasks.one_hot(tasks.gold)) / checked
        wealth = wealth * (1 + (right[:, 1:] - right[:, :1]) / 2)[:, None]
        wealth *= np.minimum(1, 100 / wealth.sum(axis=-1, keepdims=True))
        return decided, np.concatenate([wealth, *(each[1] for each in played)], axis=-1)


def plain_rule(table, cell):
    kinds = {"plurality": Plurality, "bayes": Bayes, "stake": Stake, "dawid-skene": DawidSkene, "guarded": Guarded}
    return kinds.get(table["kind"], Reweighting)(table, cell)
