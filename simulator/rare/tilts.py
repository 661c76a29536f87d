"""Tasks whose votes are tilted towards an error, each paired with a usual task.

A task is *unusual* if the tilts make it over `UNUSUAL` times as likely. A tilted task then has 1 over that ratio as its
share of the pair, and else none. The other task is drawn until it is not unusual, and has the rest. So each pair is an
unbiased sample of a task, and its shares sum to exactly 1: over thousands of rounds, no noise piles up in the masses.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from simulator import kernels
from simulator.randomness import Stream
from simulator.rare.bounds import CUMULANT, THETA, Bound
from simulator.votes import NONE

UNUSUAL = 2.0
STRENGTHS = np.array([1.0, 0.5])  # times θ: the rival draws level, or only a few more voters dissent
STRENGTH_SHARES = np.array([0.75, 0.25])
HEAD_COUNT_SHARE = 0.15  # of the tilts, which reach voters without weight, and mislead a rule that plurality teaches
EVEN_SHARE = 0.4  # of the tilts go to all families alike: a lock-in can need errors in the classes that err least
SUM, FAMILY, PAIR, SITUATION, VOTES, COMMITTEE = (Stream("tilt", purpose) for purpose in range(6))
AGAIN = Stream("tilt", "again").key  # added to an address, for other draws


class Tasks(NamedTuple):
    """
    Attributes:
        votes: (voters, tasks).
        members: (members, tasks), of the committee in the order drawn; None without one.
    """

    situation: np.ndarray
    votes: np.ndarray
    members: np.ndarray | None


class Tilt:
    """Along one sum. Each task is put to one of the `walkers`.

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
            cumulants, places = self._in_committee(tasks.members, walkers), np.arange(len(walkers))
        cases = tasks.situation, self.situations.truths, self.pairs.family, walkers
        return kernels.tilting.likelihood_ratios(totals, *cases, self._gains, self.theta, cumulants, places)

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

    def _in_committee(self, members: np.ndarray, walkers: np.ndarray) -> np.ndarray:
        """What takes the place of Λ, (strengths, families, tasks)."""
        assert self.bound.committees is not None
        odds, cumulants = self.bound.committees.odds, np.empty((*self.theta.shape[:2], len(walkers)))
        for family, (boosts, offsets) in enumerate(self._boosts):
            drawn = [kernels.tilting.committee_cumulants(members, walkers, odds, each) for each in boosts]
            cumulants[:, family] = drawn + offsets[:, walkers]
        return cumulants


def paired_tasks(tilts: list[Tilt], addresses: np.ndarray, walkers: np.ndarray) -> tuple[Tasks, Tasks, np.ndarray]:
    """The usual tasks, the tilted ones, and the latter's shares. The head count's tilt comes last."""
    shares = np.append(np.full(len(tilts) - 1, (1 - HEAD_COUNT_SHARE) / (len(tilts) - 1)), HEAD_COUNT_SHARE)

    def ratios(tasks: Tasks, walkers: np.ndarray) -> np.ndarray:
        return np.sum([share * tilt.ratios(tasks, walkers) for share, tilt in zip(shares, tilts, strict=True)], axis=0)

    along = np.searchsorted(shares.cumsum()[:-1], SUM.uniform(addresses), side="right")
    tilted = _tilted(tilts, along, addresses, walkers)
    ratio = ratios(tilted, walkers)

    addresses = addresses + AGAIN
    usual = _untilted(tilts[0].bound, addresses, walkers)
    refused = np.flatnonzero(ratios(usual, walkers) > UNUSUAL)
    while refused.size:
        addresses[refused] += AGAIN
        drawn = _untilted(tilts[0].bound, addresses[refused], walkers[refused])
        usual.situation[refused], usual.votes[:, refused] = drawn.situation, drawn.votes
        refused = refused[ratios(drawn, walkers[refused]) > UNUSUAL]
    return usual, tilted, (ratio > UNUSUAL) / np.maximum(ratio, UNUSUAL)


def _untilted(bound: Bound, addresses: np.ndarray, walkers: np.ndarray) -> Tasks:
    situations = bound.situations
    situation = situations.draw(SITUATION.uniform(addresses))
    votes = kernels.tilting.draw(addresses ^ VOTES.key, situation, situations.rows, situations.blocs)
    return Tasks(situation, *_heard(bound, addresses, walkers, votes, 1.0))


def _tilted(tilts: list[Tilt], along: np.ndarray, addresses: np.ndarray, walkers: np.ndarray) -> Tasks:
    """Each task along the sum that `along` names."""
    chosen = [np.flatnonzero(along == number) for number in range(len(tilts))]
    drawn = [tilt.draw(addresses[own], walkers[own]) for tilt, own in zip(tilts, chosen, strict=True)]
    order = np.argsort(np.concatenate(chosen), kind="stable")

    def joined(column: int) -> np.ndarray:
        return np.concatenate([each[column] for each in drawn], axis=-1).take(order, axis=-1)

    boosts = joined(2) if tilts[0].bound.committees else 1.0  # they are the largest array, and seldom needed
    return Tasks(joined(0), *_heard(tilts[0].bound, addresses, walkers, joined(1), boosts))


def _heard(
    bound: Bound, addresses: np.ndarray, walkers: np.ndarray, votes: np.ndarray, boosts: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray | None]:
    """The votes of the committee, if there is one, and its members: the first to arrive, at rates of odds × boost."""
    if bound.committees is None:
        return votes, None
    size, odds = bound.committees.size, bound.committees.take(walkers).odds
    words = addresses + COMMITTEE.key * np.arange(1, len(votes) + 1, dtype=np.uint64)[:, None]
    with np.errstate(divide="ignore"):
        times = -np.log1p(-COMMITTEE.uniform(words)) / (odds * boosts)
    first = np.argpartition(times, size - 1, axis=0)[:size]
    members = np.take_along_axis(first, np.take_along_axis(times, first, axis=0).argsort(axis=0), axis=0)
    heard = np.full_like(votes, NONE)
    np.put_along_axis(heard, members, np.take_along_axis(votes, members, axis=0), axis=0)
    return heard, np.ascontiguousarray(members)
