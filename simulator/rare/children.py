"""A walker's two children, who share its mass: one meets a usual round, and the other an unusual one.

With one task a round they get a pair of tasks. With more, tilting each would not do: a tilted task errs only half the
time, and then often by far, whereas a lock-in starts with many narrow errors among usual tasks. So each place in the
round gets several pairs, and the two rounds are chosen from these once it is known which of them err.
"""

from typing import NamedTuple

import numpy as np

from simulator import kernels
from simulator.randomness import Stream, key_of
from simulator.rare.pairing import UNUSUAL, Pairing
from simulator.rare.situations import Tasks
from simulator.rare.tilts import Tilt

TIES, ROUNDS = Stream("ties"), Stream("rounds")


class Draws(NamedTuple):
    """Tasks as a rule meets them, each with its share of a walker's mass. `votes` leads with the voters."""

    truths: np.ndarray
    votes: np.ndarray
    tie_draws: np.ndarray
    share: np.ndarray


def children(pairing: Pairing, teacher: Tilt, addresses: np.ndarray, pairs: int) -> Draws:
    """The usual children and then the unusual ones, as (tasks, children), from `addresses` of (tasks, walkers).

    The `teacher`'s sum gives the answers from which the rule learns.
    """
    tasks, walkers = addresses.shape
    owners, offered = np.tile(np.arange(walkers), tasks), []

    def candidates(drawn: Tasks, words: np.ndarray, share: np.ndarray) -> Draws:
        truths = teacher.situations.truths[drawn.situation].astype(np.int16)
        return Draws(truths, drawn.votes, TIES.uniform(words), share / pairs)

    for pair in range(pairs):
        words = addresses.ravel() ^ key_of("pair", pair)
        usual, tilted, share = pairing.draw(words, owners)
        offered += [candidates(usual, words, 1 - share), candidates(tilted, ~words, share)]
    truths, votes, tie_draws, shares = (np.concatenate(each, axis=-1) for each in zip(*offered, strict=True))
    if tasks == 1:
        return Draws(truths[None], votes[:, None], tie_draws[None], shares)

    errs = np.concatenate([_errs(teacher, each, owners) for each in offered])
    by_place = (each.reshape(-1, tasks, walkers).T.copy() for each in (shares, errs))
    chosen, share = kernels.composing.compose(*by_place, addresses[0] ^ ROUNDS.key, UNUSUAL)
    places = (chosen * addresses.size + np.arange(addresses.size).reshape(tasks, 1, walkers)).reshape(tasks, -1)
    return Draws(truths[places], votes.take(places, axis=1), tie_draws[places], np.append(1 - share, share))


def _errs(teacher: Tilt, tasks: Draws, walkers: np.ndarray) -> np.ndarray:
    """Whether the teacher's sum decides each task wrongly."""
    scores = np.ascontiguousarray(teacher.totals(tasks.votes, walkers).T)
    return kernels.tally.pick_winners(scores[:, None], tasks.tie_draws[None])[0] != tasks.truths
