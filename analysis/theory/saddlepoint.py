"""One task under weights that vary by chance: who wins it, and what that shows of the voters who decided it.

Each class is set against the leader, the class with the most expected weight. Tilting the votes until the two are level
gives the probability of an upset, and the votes and records with which it comes about.
"""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, log_ndtr, softmax

from .answer import log_complement, log_of
from .cases import Cases
from .records import Records

MOST_STEPS, LEVEL = 40, 0.01  # Newton's method ends once a step would move a log-probability by less
NO_MARGIN = 1e-9  # what rounding leaves of a tie
LARGEST_EXPONENT = 200.0
MOST_HARMONICS, LEAST_LATTICE_FACTOR = 16, 0.05  # a series that is cut short can swing below 0
FAINT = 4.0  # the damping of a harmonic, in its logarithm, from which it does not show
NORMAL_POINTS = np.sqrt(3) * np.array([-1, 0, 1]).reshape(-1, 1, 1, 1, 1)  # Gauss's rule for a normal variable
LOG_NORMAL_WEIGHTS = np.log([1 / 6, 2 / 3, 1 / 6]).reshape(NORMAL_POINTS.shape)
STRONGEST_PUSH = 5.0  # in the logarithm of a vote's probability; a rival that needs more has no real chance
LOG_IMPOSSIBLE = -1e14  # stands for ln 0. It can be subtracted, and is under what 10^9 voters can reach


class _Saddlepoint(NamedTuple):
    """Where each rival is level with the leader. The sums are of 1, w, w² and x, over the levels of a row's loss.

    Attributes:
        tilt: θ, by which a vote of weight w is e^(θw) times as likely for the rival, and e^(-θw) for the leader.
        log_moment: ln E exp(θ · the rival's lead).
        rival, leader: (4, rows, ...) the tilted sums over one voter's votes for each.
        mass: (rows, ...) by which those were divided, so that a voter's probabilities sum to 1.
        deviation: of the lead, under the tilt.
    """

    tilt: np.ndarray
    log_moment: np.ndarray
    rival: np.ndarray
    leader: np.ndarray
    mass: np.ndarray
    deviation: np.ndarray


class _Upset(NamedTuple):
    """A win of each rival's column.

    Attributes:
        logs: of its probability.
        tilt, votes: given it, the tilt, and the probabilities of a vote for the rival, the leader and any other class
            on which that acts.
        pins: (rows, ...) what it adds to `Records.pinned`.
    """

    logs: np.ndarray
    tilt: np.ndarray
    votes: tuple[np.ndarray, ...]
    pins: np.ndarray


class Contest:
    """Arrays are (rows, histories, cases, columns), or the last of those axes. Inside, the leader's column is first.

    Attributes:
        margins: (histories, cases) the truth's expected lead over its closest rival, per unit of absolute weight.
        log_wins: (histories, cases, columns) ln P that a class of that column is the decision.
        effective_voters: (histories,) among how many the scatter of a lead is shared: (Σ w²)² / Σ w⁴.
    """

    def __init__(self, cases: Cases, records: Records, weights: np.ndarray) -> None:
        self.cases, self.records, voters = cases, records, cases.counts.sum()
        weights = weights * (records.probabilities > 0)
        size = self._total(np.einsum("gnl,gnl->gn", records.probabilities, np.abs(weights)))[:, None] / voters
        self._weights = np.divide(weights, size, out=np.ones_like(weights), where=size > 1e-12)  # all 0 count equally
        self._of_losses = self._powers_of(records.losses - records.mean[..., None])
        self._powers = np.concatenate([self._powers_of(self._weights), self._of_losses[1:2]])
        self._untilted = self._powers.sum(axis=3)[..., None, None]
        self._typical = self._total(self._untilted[2]) / voters  # a weight's size, as seen from a unit of weight
        self._steepest = LARGEST_EXPONENT / np.abs(self._weights).max(axis=(0, 2))[:, None, None]
        fourth = self._total(np.einsum("gnl,gnl,gnl->gn", self._powers[2], self._weights, self._weights))
        self.effective_voters = (voters * self._typical.ravel()) ** 2 / fourth
        scores = np.where(cases.repeats > 0, self._total(self._untilted[1] * cases.votes[:, None]), -np.inf)
        self.margins = (scores[..., 0] - scores[..., 1:].max(axis=2)) / voters
        self.margins[np.abs(self.margins) < NO_MARGIN] = 0
        self._order, case = np.argsort(-scores, axis=2, kind="stable"), np.arange(len(cases.shares))[:, None]
        self._votes, self._repeats = cases.votes[:, case, self._order], cases.repeats[case, self._order]
        self._leader, self._rivals = self._votes[..., :1], self._votes[..., 1:]
        self._bystanders = np.maximum(1 - self._leader - self._rivals, 0)
        self._point = self._saddlepoint()
        self._upset = self._upsets(self._point)
        self._log_holds = log_complement(np.logaddexp.reduce(self._upset.logs, axis=2, keepdims=True))
        self.log_wins = self._in_given_order(self._log_holds, self._upset.logs)

    @cached_property
    def log_errors(self) -> np.ndarray:
        """(histories, cases)."""
        return np.minimum(np.logaddexp.reduce(self.log_wins[..., 1:], axis=2), 0)

    @cached_property
    def log_error(self) -> np.ndarray:
        """(histories,)."""
        return np.minimum(np.logaddexp.reduce(self.log_errors + np.log(self.cases.shares), axis=1), 0)

    @property
    def exponents(self) -> np.ndarray:
        """(histories,) Chernoff's, for each voter and the hardest case and rival; 0 unless the truth always leads."""
        logs = np.where(self._repeats[..., 1:] > 0, self._point.log_moment, -np.inf).max(axis=(1, 2))
        return np.where(self.margins.min(axis=1) > 0, -logs / self.cases.counts.sum(), 0)

    def given_decisions(self) -> np.ndarray:
        """Given each, the means of x, x², m and x m, and what it adds to `Records.pinned`.

        A voter's loss is x above its row's mean, and m is 1 if its vote misses the decision.
        """
        up, down = self._tilted(self._upset.tilt, self._of_losses)
        untilted, (rival, leader, bystanders) = self._of_losses.sum(axis=3)[..., None, None], self._upset.votes
        for_rival, for_leader = rival * up, leader * down
        total = for_rival + for_leader + bystanders * untilted
        upset = np.concatenate([total[1:], total[:2] - for_rival[:2], [self._upset.pins * total[0]]]) / total[0]
        # The leader's wins are all the tasks less the upsets, with misses counted against the leader.
        lost = np.concatenate([total[1:], total[:2] - for_leader[:2], 0 * total[:1]])
        held = -(lost * (np.exp(self._upset.logs) / total[0])).sum(axis=4, keepdims=True)
        held[1] += untilted[2]
        held[2] += 1 - self._leader
        return self._in_given_order(held / np.exp(self._log_holds), upset)

    def misses(self) -> tuple[np.ndarray, np.ndarray]:
        """(rows, histories) the probability that a voter misses a right decision, and a wrong one."""
        misses = np.clip(self.given_decisions()[2], 0, 1)
        logs = np.maximum(self.log_wins + np.log(self.cases.shares)[:, None], -1e300)
        parts = (misses[..., :1], logs[..., :1]), (misses[..., 1:], logs[..., 1:])
        right, wrong = ((each * softmax(own, axis=(1, 2))).sum(axis=(2, 3)) for each, own in parts)
        return right, wrong

    def _saddlepoint(self) -> _Saddlepoint:
        tilt, up, down = np.zeros(self._rivals.shape[1:]), self._untilted, self._untilted
        span, is_real = 2 * self._typical, self._repeats[..., 1:] > 0
        for steps in range(MOST_STEPS + 1):
            mass = self._rivals * up[0] + self._leader * down[0] + self._bystanders
            rival, leader = self._rivals / mass * up, self._leader / mass * down
            each = rival[1] - leader[1]
            mean, variance = self._total(each), np.maximum(self._total(rival[2] + leader[2] - each**2), 1e-12)
            # This step is exact for a lead of two values, where Newton's own would overshoot.
            moved = np.minimum(np.maximum(tilt - np.arcsinh(span * mean / variance) / span, 0), self._steepest)
            fall = mean * (tilt - moved) * is_real / 2
            if fall.max() < LEVEL or steps == MOST_STEPS:
                break
            tilt = moved
            up, down = self._tilted(tilt, self._powers)
        is_hopeless = (moved == self._steepest) & (mean * moved < -1)  # it is behind even at the steepest tilt
        log_moment = np.where(is_hopeless, LOG_IMPOSSIBLE, self._total(np.log(mass)) - fall)
        return _Saddlepoint(moved, log_moment, rival, leader, mass, np.sqrt(variance))

    def _upsets(self, point: _Saddlepoint) -> _Upset:
        steepness = point.tilt * point.deviation
        tail = erfcx(steepness / np.sqrt(2)) / 2
        # Given an upset, the lead is a normal variable cut off at 0. Its mean and variance, in deviations:
        hazard = 1 / (np.sqrt(2 * np.pi) * tail)
        overshoot = np.minimum(np.abs(hazard - steepness), 1 / np.maximum(steepness, 1))
        scatter = np.maximum(1 - hazard * overshoot, 0)
        part = np.minimum(tail * self._lattice_factor(point), 0.5)  # a half, where all that a rival can do is tie
        logs = point.log_moment + np.log(part) + log_of(self._repeats[..., 1:])
        logs += self._log_pinned_factor(point)
        votes: tuple[np.ndarray, ...] = self._rivals, self._leader, self._bystanders
        if self._repeats.shape[2] > 2:
            beats_the_others, votes = self._against_the_others(point, overshoot, scatter)
            logs += beats_the_others
        # The leader wins at least an even share, which is all that it has where the classes are level.
        most = np.log(1 - 1 / self.cases.repeats[0].sum())
        logs -= np.maximum(np.logaddexp.reduce(logs, axis=2, keepdims=True) - most, 0)
        # Of a voter's hit and the lead:
        covariance = point.leader[1] + (1 - point.rival[0]) * (point.rival[1] - point.leader[1])
        pins = (1 - scatter) * (covariance / point.deviation) ** 2
        return _Upset(logs, np.minimum(point.tilt + overshoot / point.deviation, self._steepest), votes, pins)

    def _log_pinned_factor(self, point: _Saddlepoint) -> np.ndarray | float:
        """An upset is helped by losses that stray together, which what is pinned makes rarer."""
        if not self.records.pinned.any():
            return 0.0
        loading = np.sqrt(self.records.pinned) / np.maximum(self.records.variance, 1e-12)
        return -(self._total(loading[..., None, None] * (point.rival[3] + point.leader[3])) ** 2) / 2

    def _lattice_factor(self, point: _Saddlepoint) -> np.ndarray | float:
        """Nearly equal weights put the lead near a lattice, of one weight or two. Its harmonics add to the tail."""
        frequency, probabilities = np.pi / self._typical, self.records.probabilities
        angles = (frequency[:, 0] * self._weights).astype(np.float32)  # in which sines are ten times as quick
        cosine, sine, voting = np.cos(angles), np.sin(angles), point.rival[0] + point.leader[0]
        jitter = self._total(2 * np.einsum("gnl,gnl->gn", probabilities, sine**2)[..., None, None] * voting)
        if np.minimum(jitter, jitter / 4 + self._total(voting * (1 - voting))).min() > FAINT:
            return 1.0
        waves = probabilities * np.array([np.ones_like(sine), cosine, 1 - 2 * sine**2, sine, 2 * sine * cosine])
        up, down = self._tilted(point.tilt, waves)
        even = self._rivals * up[:3] + self._leader * down[:3] + self._bystanders
        real, imaginary = even[1:] / even[0], (self._rivals * up[3:] - self._leader * down[3:]) / even[0]
        wide, narrow = map(self._total, -np.log(real**2 + imaginary**2 + 1e-300) / 2)
        wide_phase, narrow_phase = map(self._total, np.arctan2(imaginary, real))
        reach = 2 * np.sqrt(FAINT / max(narrow.min(), 1e-9))
        harmonics = np.arange(1, 1 + min(MOST_HARMONICS, reach))[:, None, None, None]
        is_odd = harmonics % 2  # then it belongs to the lattice of two weights, which a vote for a third class breaks
        damping = harmonics**2 * np.maximum(narrow, 0) / 4 + is_odd * np.maximum(wide - narrow / 4, 0)
        turns, ratio = harmonics // 2 * narrow_phase + is_odd * wide_phase, harmonics * frequency / (point.tilt + 1e-12)
        terms = np.exp(-damping) * (np.cos(turns) + ratio * np.sin(turns)) / (1 + ratio**2)
        return np.maximum(1 + 2 * terms.sum(axis=0), LEAST_LATTICE_FACTOR)

    def _against_the_others(
        self, point: _Saddlepoint, overshoot: np.ndarray, scatter: np.ndarray
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """Given its upset, a rival's lead over each other class is about normal. The first axis is that class."""
        weight, square = self._untilted[1:3]
        others = self._votes.transpose(3, 0, 1, 2)[1:, ..., None]
        each = point.rival[1] - others * (weight / point.mass)
        theirs = others * (square / point.mass)
        products = point.rival[2] - each * (point.rival[1] - point.leader[1])
        by_row = np.array([each, point.rival[2] - each**2, products, theirs])
        mean, variance, covariance, own = np.einsum("g,sdg...->sd...", self.cases.counts, by_row)
        shared = covariance / point.deviation
        # Those leads share the rival's own votes. Given these, what is left of each is the other class's scatter.
        apart = np.sqrt(np.maximum(own, 1e-12))
        together = np.sqrt(np.maximum(variance - shared**2 * (1 - scatter), 0))
        margins = np.minimum((mean + shared * overshoot + NORMAL_POINTS * together) / apart, 20)
        classes = np.maximum(self._repeats.transpose(2, 0, 1)[1:, ..., None] - np.eye(len(others))[:, None, None], 0)
        beats_each = log_ndtr(margins)
        beats_all = (classes * beats_each).sum(axis=1, keepdims=True) + LOG_NORMAL_WEIGHTS
        total = np.logaddexp.reduce(beats_all, axis=0)
        # Winning these too tilts the votes further, towards the rival, but not so as to add to its upset.
        hazards = np.exp(np.minimum(beats_all - total - beats_each - margins**2 / 2, 30)) / np.sqrt(2 * np.pi)
        push = hazards.sum(axis=0) / apart
        made_up = (classes * push * shared * (1 - scatter)).sum(axis=0) / point.deviation
        pushes = np.concatenate([[(classes * push).sum(axis=0) - made_up, made_up], -push])[:, None] * weight
        factors = np.exp(np.clip(pushes, -STRONGEST_PUSH, STRONGEST_PUSH))
        bystanders = (classes[:, None] * others * factors[2:]).sum(axis=0)
        return total[0], (self._rivals * factors[0], self._leader * factors[1], bystanders)

    def _powers_of(self, values: np.ndarray) -> np.ndarray:
        """(3, rows, histories, levels): each level's probability, times 1, its value and the square of that."""
        once = self.records.probabilities * values
        return np.array([self.records.probabilities, once, once * values])

    def _tilted(self, tilt: np.ndarray, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sums over the levels of `terms`, times exp(θ w) and times exp(-θ w)."""
        factors = np.exp(self._weights[..., None] * tilt.reshape(len(tilt), 1, -1))
        terms, shape = terms.transpose(1, 2, 0, 3), (*terms.shape[:2], *tilt.shape)
        up, down = terms @ factors, terms @ np.reciprocal(factors, out=factors)
        return up.transpose(2, 0, 1, 3).reshape(shape), down.transpose(2, 0, 1, 3).reshape(shape)

    def _total(self, by_row: np.ndarray) -> np.ndarray:
        return (self.cases.counts @ by_row.reshape(len(by_row), -1)).reshape(by_row.shape[1:])

    def _in_given_order(self, leader: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        ranked = np.concatenate([leader, rivals], axis=-1)
        history, case = np.arange(len(self._order))[:, None, None], np.arange(len(self.cases.shares))[:, None]
        return ranked[..., history, case, np.argsort(self._order, axis=2)]


@lru_cache(maxsize=4)
def by_head(cases: Cases) -> Contest:
    """Plurality's, which is every rule's first."""
    return Contest(cases, Records.empty(cases.counts), np.ones((len(cases.counts), 1, 1)))
