"""The votes that are separate evidence of a number: copies vote as one, and voters who ignore the task not at all.

To a model of independent voters, two who give the same numbers look infallible, be they copies or stuck at 50. Both
tests go by the ranks of the votes, which no wild value moves.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri

from simulator import kernels
from simulator.real_votes.numeric.votes import NumericVotes
from simulator.rules.tables.copies import (
    EXACT_COPY,
    LEAST_REPEATED,
    MOST_VOTERS,
    STANDARD_ERRORS,
    SUSPECT_ERRORS,
    TINY,
    overlaps,
)
from simulator.votes import NONE, starts

LEAST_SLOPE = 1 / 5  # of a voter's votes on the others', as a part of the usual one
START_VOTES = 2  # made-up ones of the usual scatter, in a record
USUAL_KAPPA = 1 / 2  # to which the correlations are brought by a power, which leaves their tetrads as they are
PAIRS_COMPARED = 10**7


def witnesses(votes: NumericVotes) -> tuple[NumericVotes, np.ndarray]:
    """With, for each voter, the one under whose name it votes there, or -1."""
    uses = np.bincount(votes.label)
    ranks = ndtri((np.cumsum(uses) - uses / 2) / len(votes.label))[votes.label]
    is_blind = _ignore_the_task(votes, ranks)
    ranks[is_blind[votes.voter]] = np.nan
    name = _bloc_of_copies(votes, ranks)
    if not is_blind.any() and (name == np.arange(votes.voters)).all():
        return votes, name
    is_heard = ~is_blind[votes.voter]
    return _merged(votes, name, is_heard | votes.spread(votes.sums(is_heard * 1) == 0)), np.where(is_blind, NONE, name)


def _ignore_the_task(votes: NumericVotes, ranks: np.ndarray) -> np.ndarray:
    """For each voter, whether its votes clearly fail to rise with the mean of the others on the task."""
    peers = votes.spread(votes.per_task - 1)
    is_shared, records = peers > 0, votes.by_voter(peers > 0) + TINY
    others = (votes.spread(votes.sums(ranks)) - ranks) / np.maximum(peers, 1)
    x, y = ((each - (votes.by_voter(each * is_shared) / records)[votes.voter]) * is_shared for each in (others, ranks))
    xx, xy, yy = (votes.by_voter(each) for each in (x * x + TINY, x * y, y * y))
    scatter, freedom = np.maximum(yy - xy**2 / (xx + TINY), 0), np.maximum(records - 2, 0)
    variances = (scatter + START_VOTES * scatter.sum() / (freedom.sum() + TINY)) / (freedom + START_VOTES)
    slopes, reach = xy / (xx + TINY), STANDARD_ERRORS * np.sqrt(variances / (xx + TINY))
    # The usual slope is that of the voters who clearly have one, as they may be the fewer.
    least = np.maximum(slopes - reach, 0) * (freedom > START_VOTES)
    usual = xx @ least**2 / (xx @ least + TINY)
    return (slopes + reach < LEAST_SLOPE * usual) & (freedom > START_VOTES) & (usual > 0)


def _bloc_of_copies(votes: NumericVotes, ranks: np.ndarray) -> np.ndarray:
    """For each voter, the busiest of those whose errors it shares, or itself. Votes without a rank are left out."""
    busiest, place = np.argsort(-votes.per_voter, kind="stable")[:MOST_VOTERS], np.full(votes.voters, NONE)
    place[busiest] = np.arange(len(busiest))
    kept = (place[votes.voter] != NONE) & ~np.isnan(ranks)
    kept &= votes.task % (1 + int(np.sum(votes.sums(kept * 1.0) ** 2) // PAIRS_COMPARED)) == 0
    cells, shape = (votes.task[kept], place[votes.voter[kept]]), (votes.tasks, len(busiest))
    ones, values, squares = (csr_array((ranks[kept] ** power, cells), shape=shape) for power in range(3))
    meetings, sums = (ones.T @ ones).toarray(), (values.T @ ones).toarray()
    scatter = np.maximum((squares.T @ ones).toarray() - sums**2 / (meetings + TINY), 0)
    both = (values.T @ values).toarray() - sums * sums.T / (meetings + TINY)
    kappa = np.clip(both / (np.sqrt(scatter * scatter.T) + TINY), 0, 1)
    # Voters who are not clearly related are no witnesses for each other.
    pairs = meetings * (kappa * np.sqrt(meetings) > SUSPECT_ERRORS) * ~np.eye(len(busiest), dtype=bool)
    usual = np.clip((kappa * pairs).sum() / (pairs.sum() + TINY), USUAL_KAPPA, 1 - TINY)
    # Able voters often share a part of their errors, and are still worth following.
    linked = overlaps(kappa ** (np.log(USUAL_KAPPA) / np.log(usual)), pairs) > LEAST_REPEATED
    is_cleared = _are_sound_majorities(connected_components(linked)[1], both, meetings)
    bloc = connected_components(linked & (~is_cleared | (kappa > EXACT_COPY)))[1]
    name = np.arange(votes.voters)
    name[busiest] = busiest[np.unique(bloc, return_index=True)[1]][bloc]
    return name


def _are_sound_majorities(bloc: np.ndarray, products: np.ndarray, meetings: np.ndarray) -> np.ndarray:
    """For each voter, whether its bloc has half of the votes on its tasks, and varies together less than the others do.

    Experts look like copies if it is the other voters who share an error. Correlations cannot tell these cases apart,
    but an error adds to the covariance of those who share it. `products` are the covariances times the `meetings`.
    """
    inside = (bloc[:, None] == bloc) * 1.0

    def among(first: np.ndarray, second: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        return (first @ amounts * second).sum(axis=1)

    products, pairs = (each - np.diag(each.diagonal()) for each in (products, meetings))
    own, others = (among(side, side, products) / (among(side, side, pairs) + TINY) for side in (inside, 1 - inside))
    return (among(inside, inside, meetings) >= among(inside, 1 - inside, meetings)) & (own < others)


def _merged(votes: NumericVotes, name: np.ndarray, kept: np.ndarray) -> NumericVotes:
    """With one vote for each name on a task: the median of those that are kept."""
    keys = (votes.task.astype(np.int64) * votes.voters + name[votes.voter])[kept]
    distinct, sizes = np.unique(keys, return_counts=True)
    values = votes.value[kept][np.argsort(keys, kind="stable")]
    values = kernels.sparse_votes.weighted_medians(starts(sizes), values, np.ones(len(values)))
    places = np.unique(values, return_inverse=True)[1]
    order = np.lexsort((places, distinct // votes.voters))
    task, voter, label = (each[order].astype(np.int32) for each in (*np.divmod(distinct, votes.voters), places))
    return NumericVotes(task, voter, label, votes.tasks, votes.voters, votes.classes, value=values[order])
