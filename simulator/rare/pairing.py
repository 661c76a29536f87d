"""Tasks that are tilted towards what is rare, each paired with a usual task.

A task is *unusual* if the tilts make it over `UNUSUAL` times as likely. A tilted task then has 1 over that ratio as its
share of the pair, and else none. The other task is drawn until it is not unusual, and has the rest. So each pair is an
unbiased sample of a task, and its shares sum to exactly 1: over thousands of rounds, no noise piles up in the masses.
"""

import numpy as np

from simulator import kernels
from simulator.randomness import Stream
from simulator.rare.situations import Tasks
from simulator.rare.slips import Slips
from simulator.rare.tilts import Tilt
from simulator.votes import NONE

UNUSUAL = 2.0
# Against 1 for the rule's own sums. The head count reaches voters without weight, and what plurality teaches.
HEAD_COUNT_SHARE, SLIP_SHARE = 0.2, 0.35
KIND, SITUATION, VOTES, COMMITTEE = (Stream("task", purpose) for purpose in ("kind", "situation", "votes", "committee"))
AGAIN = Stream("task", "again").key  # added to an address, for other draws


class Pairing:
    """For one round. The head count's tilt comes last. Each task is put to one of the `walkers`."""

    def __init__(self, tilts: list[Tilt], slips: Slips) -> None:
        self.tilts, self.situations, self.committees = tilts, tilts[0].situations, tilts[0].bound.committees
        self.kinds: list[Tilt | Slips] = [*tilts, slips] if slips.are_worthwhile else [*tilts]
        own = len(tilts) - 1
        shares = np.array([1 / own] * own + [HEAD_COUNT_SHARE, SLIP_SHARE])[: len(self.kinds)]
        self.shares = shares / shares.sum()

    def draw(self, addresses: np.ndarray, walkers: np.ndarray) -> tuple[Tasks, Tasks, np.ndarray]:
        """The usual tasks, the tilted ones, and the latter's shares."""
        tilted = self._tilted(addresses, walkers)
        ratio = self._ratios(tilted, walkers)

        addresses = addresses + AGAIN
        usual = self._untilted(addresses, walkers)
        refused = np.flatnonzero(self._ratios(usual, walkers) > UNUSUAL)
        while refused.size:
            addresses[refused] += AGAIN
            drawn = self._untilted(addresses[refused], walkers[refused])
            usual.situation[refused], usual.votes[:, refused] = drawn.situation, drawn.votes
            refused = refused[self._ratios(drawn, walkers[refused]) > UNUSUAL]
        return usual, tilted, (ratio > UNUSUAL) / np.maximum(ratio, UNUSUAL)

    def _ratios(self, tasks: Tasks, walkers: np.ndarray) -> np.ndarray:
        by_kind = (share * kind.ratios(tasks, walkers) for share, kind in zip(self.shares, self.kinds, strict=True))
        return sum(by_kind, np.zeros(len(walkers)))

    def _untilted(self, addresses: np.ndarray, walkers: np.ndarray) -> Tasks:
        situation = SITUATION.pick(addresses, self.situations.probabilities)
        votes = kernels.tilting.draw(addresses ^ VOTES.key, situation, self.situations.rows, self.situations.blocs)
        return self._heard(addresses, walkers, situation, votes, 1.0)

    def _tilted(self, addresses: np.ndarray, walkers: np.ndarray) -> Tasks:
        picked = KIND.pick(addresses, self.shares)
        chosen = [np.flatnonzero(picked == number) for number in range(len(self.kinds))]
        drawn = [kind.draw(addresses[own], walkers[own]) for kind, own in zip(self.kinds, chosen, strict=True)]
        order = np.argsort(np.concatenate(chosen), kind="stable")

        def joined(column: int) -> np.ndarray:
            return np.concatenate([each[column] for each in drawn], axis=-1).take(order, axis=-1)

        boosts = joined(2) if self.committees else 1.0  # they are the largest array, and seldom needed
        return self._heard(addresses, walkers, joined(0), joined(1), boosts)

    def _heard(
        self,
        addresses: np.ndarray,
        walkers: np.ndarray,
        situation: np.ndarray,
        votes: np.ndarray,
        boosts: np.ndarray | float,
    ) -> Tasks:
        """With the votes of the committee alone, if there is one: the first to arrive, at rates of odds × boost."""
        if self.committees is None:
            return Tasks(situation, votes, None)
        size, odds = self.committees.size, self.committees.take(walkers).odds
        words = addresses + COMMITTEE.key * np.arange(1, len(votes) + 1, dtype=np.uint64)[:, None]
        with np.errstate(divide="ignore"):
            times = -np.log1p(-COMMITTEE.uniform(words)) / (odds * boosts)
        first = np.argpartition(times, size - 1, axis=0)[:size]
        members = np.take_along_axis(first, np.take_along_axis(times, first, axis=0).argsort(axis=0), axis=0)
        heard = np.full_like(votes, NONE)
        np.put_along_axis(heard, members, np.take_along_axis(votes, members, axis=0), axis=0)
        return Tasks(situation, heard, np.ascontiguousarray(members))
