"""Votes that are tilted towards an error along one of a rule's sums, and the likelihood ratio that undoes the tilt."""

from functools import cached_property

import numpy as np

from simulator import kernels
from simulator.randomness import Stream
from simulator.rare.bounds import CUMULANT, THETA, Bound
from simulator.rare.situations import Tasks

STRENGTHS = np.array([1.0, 0.5])  # times θ: the rival draws level, or only a few more voters dissent
STRENGTH_SHARES = np.array([0.75, 0.25])
EVEN_SHARE = 0.4  # of the tilts go to all families alike: a lock-in can need errors in the classes that err least
FAMILY, PAIR, VOTES = (Stream("tilt", purpose) for purpose in ("family", "pair", "votes"))


class Tilt:
    """Each task is put to one of the `walkers`.

    Attributes:
        theta, cumulant, picks: (strengths, families, walkers). `picks` is the probability of tilting that way.
    """

    def __init__(self, bound: Bound) -> None:
        self.bound, self.situations, self.pairs = bound, bound.situations, bound.pairs
        found = np.concatenate([bound.found[None], bound.at_strengths(STRENGTHS[1:])])
        self.theta, self.cumulant = found[:, :, THETA].copy(), found[:, :, CUMULANT].copy()
        by_bound = bound.shares()
        self.picks = STRENGTH_SHARES[:, None, None] * ((1 - EVEN_SHARE) * by_bound + EVEN_SHARE / len(by_bound))
        self._gains = self.picks / self.pairs.probability[:, None]

    def draw(self, addresses: np.ndarray, walkers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each address: the situation, the votes, and each voter's E exp(θ gap)."""
        situations, pairs, scores, walkers = self.situations, self.pairs, self.bound.scores, self._own(walkers)
        below = self.picks.reshape(-1, scores.walkers).cumsum(axis=0)[:-1]
        picked = (below[:, walkers] <= FAMILY.uniform(addresses)).sum(axis=0)
        strength, family = np.divmod(picked, len(pairs.probability))
        first, stop = pairs.first[family], pairs.first[family + 1]
        spot = pairs.cumulative[first] + PAIR.uniform(addresses) * (pairs.cumulative[stop] - pairs.cumulative[first])
        pair = np.clip(np.searchsorted(pairs.cumulative, spot, side="right") - 1, first, stop - 1)
        situation = pairs.situation[pair]
        truth, rival = situations.truths[situation], pairs.rival[pair]
        sizes, factors, _ = scores.gaps(truth, rival, walkers)
        slopes = np.ascontiguousarray(factors * self.theta[strength, family, walkers])
        law = situations.rows, situations.blocs, scores.outcomes(truth, rival), sizes, slopes
        return situation, *kernels.tilting.draw_tilted(addresses ^ VOTES.key, situation, *law)

    def totals(self, votes: np.ndarray, walkers: np.ndarray) -> np.ndarray:
        return self.bound.scores.totals(votes, self._own(walkers))

    def ratios(self, tasks: Tasks, walkers: np.ndarray) -> np.ndarray:
        """How much likelier each task is under the tilt than as usual."""
        totals, walkers = self.totals(tasks.votes, walkers), self._own(walkers)
        cumulants, places = self.cumulant, walkers
        if tasks.members is not None:
            cumulants, places = self._in_committee(tasks.situation, tasks.members, walkers), np.arange(len(walkers))
        cases = tasks.situation, self.situations.truths, self.pairs.family, walkers
        return kernels.likelihood.likelihood_ratios(totals, *cases, self._gains, self.theta, cumulants, places)

    def _own(self, walkers: np.ndarray) -> np.ndarray:
        """Where all are alike, the first stands for them."""
        return walkers if self.bound.scores.walkers > 1 else np.zeros_like(walkers)

    @cached_property
    def _boosts(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each family: E exp(θ gap) by (strengths, voters, walkers), and θ times the offset."""
        boosts = []
        for theta, ((sizes, factors, offset), moving) in zip(self.theta.swapaxes(0, 1), self.bound.laws(), strict=True):
            gains = moving[:, :, None] * np.exp(theta[:, None, None] * factors * sizes)
            boosts.append((gains.sum(axis=2) + np.maximum(1 - moving.sum(axis=1), 0)[:, None], theta * offset))
        return boosts

    def _in_committee(self, situation: np.ndarray, members: np.ndarray, walkers: np.ndarray) -> np.ndarray:
        """What takes the place of Λ, (strengths, families, tasks), where the task can be of the family."""
        assert self.bound.committees is not None
        odds, cumulants = self.bound.committees.odds, np.zeros((*self.theta.shape[:2], len(walkers)))
        for family, (boosts, offsets) in enumerate(self._boosts):
            own = np.flatnonzero((self.pairs.family == family).any(axis=1)[situation])
            drawn = [kernels.likelihood.committee_cumulants(members, own, walkers, odds, each) for each in boosts]
            cumulants[:, family, own] = drawn + offsets[:, walkers[own]]
        return cumulants
