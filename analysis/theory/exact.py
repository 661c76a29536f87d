"""The error of plurality given one true class, by the best method that its budget allows.

Enumeration is a sum of positive terms over every tally. Only the total of each kind of rival is enumerated: given
that total, votes fall evenly on the rivals of the kind, and a table gives the probability that one of them wins.
"""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.special import gammaln

from .answer import EXACTNESS, SMALLEST_SAFE, Answer, log_of
from .class_vote import ClassVote, tie_rules
from .identical import identical_log_errors
from .pairwise import CANNOT_LOSE, FEWEST_DRAWS, Pairwise, draw_cost, pairwise, pairwise_cost, sampled_errors

SEED = 0
CHEAP_ENUMERATION = 2e7  # steps; past this, first see whether pairwise comparisons settle the matter
MOST_VOTERS, MOST_KINDS = 10**5, 30  # no budget allows more, and the tallies would take long even to count
VOTE_COST, KIND_COST, NODE_COST = 6, 50, 20  # steps at each tally: for each voter, kind of rival and node of the ties
CALL_COST = 3000  # steps for NumPy's calls, to add one voter's votes of one kind
COLUMN_COST = 40_000  # the same, for one column of a `_losing_table`
JOINING_COST, JOINING_CALL_COST = 8, 5000  # of a committee: at each tally, and the calls, for one vote of one kind
ONLY_EMPTY = "exact: the truth loses only when nobody votes"
TOO_COSTLY = Answer("too costly: too many unlike voters and classes to enumerate or to sample")


def vote_errors(vote: ClassVote, seed: int = SEED) -> list[Answer]:
    """The error under random, worst-case and best-case ties."""
    vote = vote.simplified()
    if vote.absent is None:
        return _errors_of_tallies(vote, seed)
    log_empty = vote.counts @ log_of(vote.absent)
    if not vote.rivals.any():
        return [Answer.from_log(log_empty, ONLY_EMPTY)] * 3
    # The methods see an empty vote as a tie of all classes, so the share of it that they let win is added.
    answers = _errors_of_tallies(vote, seed)
    won = log_empty + np.array([-math.log(vote.classes), -math.inf, 0])
    return [_plus(answer, log) for answer, log in zip(answers, won.tolist(), strict=True)]


def _plus(answer: Answer, log: float) -> Answer:
    """The answer with the probability exp(log) added."""
    if answer.log is None or log == -math.inf:
        return answer
    logs = np.minimum(np.logaddexp(answer.logs, log), 0)
    method = ONLY_EMPTY if answer is CANNOT_LOSE else answer.method
    return Answer.from_logs(logs, method) if answer.log_interval else Answer.from_log(logs[0], method)


def _errors_of_tallies(vote: ClassVote, seed: int) -> list[Answer]:
    """By the first method that applies, is affordable and keeps its digits."""
    if not vote.possible.any():
        return [CANNOT_LOSE] * 3
    if vote.groups == 1 and vote.classes > 2 and (logs := identical_log_errors(vote)) is not None:
        return exact_answers(logs, "exact: generating function")
    cost = enumeration_cost(vote)
    cheap = cost <= min(CHEAP_ENUMERATION, vote.budget)
    if cheap and (logs := enumerated_log_errors(vote)) is not None:
        return exact_answers(logs, "exact: enumerated")
    pairs = pairwise(vote) if pairwise_cost(vote) <= vote.budget else None
    if pairs and _only_one_rival_matters(pairs):
        return exact_answers(pairs.log_worst, "exact: only one rival matters")
    if not cheap and cost <= vote.budget / 4 and (logs := enumerated_log_errors(vote)) is not None:
        return exact_answers(logs, "exact: enumerated")
    if FEWEST_DRAWS * draw_cost(vote) > vote.budget:
        return [TOO_COSTLY] * 3
    return sampled_errors(vote, pairs, vote.generator(seed=seed))


def committee_errors(vote: ClassVote, size: int) -> list[Answer] | None:
    """`vote_errors` for so many voters drawn by lot, or None if that cannot be had exactly."""
    vote = vote.simplified()
    if vote.groups == 1:
        return vote_errors(_first(vote, size))
    if (found := handicapped_errors(vote, size, range(1))) is None:
        return None
    underflows = (found[0, vote.can_lose(committee=size)] < SMALLEST_SAFE).any()
    return None if underflows else exact_answers(log_of(found[0]), "exact: enumerated over committees")


def handicapped_errors(vote: ClassVote, size: int, handicaps: range) -> np.ndarray | None:
    """(handicaps, 3) error among so many voters drawn by lot, with votes taken from the truth. None if too costly."""
    drawn, kinds = _first(vote, size), _kinds(vote)
    who_matters = vote.groups > 1 and 0 < size < vote.voters
    cost = enumeration_cost(drawn)
    if cost > vote.budget:
        return None
    cost += (len(handicaps) - 1) * (COLUMN_COST + KIND_COST * kinds * math.comb(size + kinds, kinds))
    if who_matters:
        additions = np.minimum(vote.counts, size).sum() * (kinds + 1)
        cost += additions * (JOINING_COST * math.comb(size + kinds + 1, kinds + 1) + JOINING_CALL_COST)
    if cost > vote.budget:
        return None
    if who_matters:
        totals, probabilities = _committee_tallies(vote, size)
    else:
        totals, successors = _tallies(size, kinds)
        probabilities = _tally_probabilities(drawn, successors)
    empty = totals[len(vote.repeats) :].sum(axis=0) == size
    heard = totals[:, ~empty], probabilities[~empty]
    return np.array([_errors_at(drawn, *heard, handicap) for handicap in handicaps]) + probabilities[empty].sum()


def _first(vote: ClassVote, size: int) -> ClassVote:
    """Its first so many voters."""
    return replace(vote, counts=np.diff(np.minimum(np.cumsum(vote.counts), size), prepend=0))


def log_choose(total: int, most: int) -> np.ndarray:
    """ln C(total, j) for j from 0 to `most`. Log-gamma functions would cancel for a large total."""
    taken = np.arange(most)
    return np.append(0, np.cumsum(np.log((total - taken) / (taken + 1))))


def _only_one_rival_matters(pairs: Pairwise) -> bool:
    return bool((np.minimum(pairs.log_union, 0) <= pairs.log_worst + EXACTNESS).all())


def exact_answers(logs: np.ndarray, method: str) -> list[Answer]:
    return [Answer.from_log(min(log, 0.0), method) for log in logs.tolist()]


def enumeration_cost(vote: ClassVote) -> float:
    voters, kinds = vote.voters, _kinds(vote)
    if voters > MOST_VOTERS or min(voters, kinds) > MOST_KINDS:
        return math.inf
    nodes, size = _nodes(vote) + 2, _table_size(voters)
    tallies = math.comb(voters + kinds, kinds) * (VOTE_COST * voters + KIND_COST * kinds + NODE_COST * nodes)
    tables = sum(n.bit_length() + n.bit_count() - 2 for n in set(vote.repeats.tolist()))  # of `_losing_table`
    return tallies + CALL_COST * voters * (kinds + 1) + tables * size * (size**2 * nodes // 2 + COLUMN_COST)


def enumerated_log_errors(vote: ClassVote) -> np.ndarray | None:
    """(3,) ln error under each tie rule, or None if it underflows."""
    totals, successors = _tallies(vote.voters, _kinds(vote))
    errors = _errors_at(vote, totals, _tally_probabilities(vote, successors))
    return None if (errors[vote.possible] < SMALLEST_SAFE).any() else log_of(errors)


def _errors_at(vote: ClassVote, totals: np.ndarray, probabilities: np.ndarray, handicap: int = 0) -> np.ndarray:
    """(3,) error over these tallies: (kinds, n) `totals`, with the truth getting the rest less the `handicap`."""
    truth = vote.voters - handicap - totals.sum(axis=0)
    totals = totals[: len(vote.repeats)]
    # The fullest rival of a kind has at least the kind's mean.
    beaten = (totals > truth * vote.repeats[:, None]).any(axis=0)
    close = ~beaten & (totals >= truth).any(axis=0)
    losses = _close_losses(vote, truth[close], totals[:, close])
    return probabilities[beaten].sum() + (losses * probabilities[close]).sum(axis=1)


def _kinds(vote: ClassVote) -> int:
    """Absences are tallied as one more kind, which never wins."""
    return len(vote.repeats) + (vote.absent is not None)


def _nodes(vote: ClassVote) -> int:
    """The Gauss-Legendre nodes that make the integral over ties exact."""
    most_tied = vote.voters if vote.absent is None else vote.classes  # all tie in an empty vote
    return min(vote.classes - 1, most_tied) // 2 + 1


def _table_size(voters: int) -> int:
    return -(-voters // 16) * 16  # rounded up, so that neighbours in a sweep share a table


@lru_cache(maxsize=2)
def _tallies(voters: int, kinds: int) -> tuple[np.ndarray, np.ndarray]:
    """(R, n) all vote totals of the kinds, and (R, n) the tally that one more vote for each leads to.

    Tallies are in the order of the combinatorial number system, so those of fewer voters come first.
    """
    running = np.arange(voters + 1, dtype=np.int32)[None]
    strides = [np.ones(voters + 1, dtype=np.int64)]
    for _ in range(kinds - 1):
        lengths = np.cumsum(strides[-1])
        strides.append(lengths)
        earlier = np.concatenate([running[:, :length] for length in lengths], axis=1)
        running = np.vstack([earlier, np.repeat(np.arange(voters + 1, dtype=np.int32), lengths)])
    jumps = np.array([stride[sums] for stride, sums in zip(strides, running, strict=True)])
    successors = np.arange(running.shape[1]) + np.cumsum(jumps[::-1], axis=0)[::-1]
    return np.diff(running, axis=0, prepend=np.int32(0)), successors


def _tally_probabilities(vote: ClassVote, successors: np.ndarray) -> np.ndarray:
    """Of each of `_tallies`, adding one voter at a time."""
    kinds, shares = len(successors), vote.outcomes(vote.rivals * vote.repeats)[:, 1:]
    probabilities = np.ones(1)
    for voters, group in enumerate(np.repeat(np.arange(vote.groups), vote.counts), start=1):
        before, probabilities = probabilities, np.zeros(math.comb(voters + kinds, kinds))
        probabilities[: len(before)] = before * vote.truth[group]
        for successor, share in zip(successors, shares[group], strict=True):
            probabilities[successor[: len(before)]] += before * share
    return probabilities


def _committee_tallies(vote: ClassVote, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The totals of each kind, and their probabilities.

    A committee by lot is one that every voter joins independently, given that `size` of them do.
    """
    totals, successors = _tallies(size, _kinds(vote) + 1)
    short = math.comb(size - 1 + len(totals), len(totals))  # the tallies that leave room for another vote
    rate, probabilities = size / vote.voters, np.eye(1, totals.shape[1])[0]
    for count, shares in zip(vote.counts.tolist(), vote.outcomes(vote.rivals * vote.repeats), strict=True):
        joined = np.arange(min(count, size) + 1)
        law = np.exp(log_choose(count, joined[-1]) + joined * math.log(rate) + (count - joined) * math.log1p(-rate))
        grown, probabilities = probabilities, law[0] * probabilities
        for weight in law[1:]:
            before, grown = grown[:short], np.zeros_like(grown)
            for successor, share in zip(successors, shares, strict=True):
                grown[successor[:short]] += share * before
            probabilities += weight * grown
    return totals[1:, short:], probabilities[short:] / probabilities[short:].sum()


def _close_losses(vote: ClassVote, truth: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """(3, n) probability of an error in tallies that ties, or the split within a kind, must settle."""
    nodes, single = _nodes(vote), vote.repeats == 1
    points, weights = tie_rules(nodes)
    lose = (1 - points[:, None] ** np.arange(single.sum() + 1))[:, (totals[single] == truth).sum(axis=0)]
    for repeats, total in zip(vote.repeats[~single].tolist(), totals[~single], strict=True):
        lose += (1 - lose) * _losing_table(repeats, _table_size(vote.voters), nodes)[:, truth, total]
    return np.einsum("ru,un->rn", weights, lose)


@lru_cache(maxsize=16)
def _losing_table(rivals: int, size: int, nodes: int) -> np.ndarray:
    """[u, v, n]: the probability that v votes lose to n spread evenly over `rivals`, for v + n <= size."""
    truth, total = np.ogrid[: size // 2 + 1, : size + 1]
    if rivals == 1:
        return (total > truth) + (total == truth) * (1 - tie_rules(nodes)[0][:, None, None])
    part = 1 if rivals % 2 else rivals // 2
    first, second = _losing_table(part, size, nodes), _losing_table(rivals - part, size, nodes)
    table = np.zeros_like(first)
    for votes in range(size + 1):
        rows = min(votes, size - votes) + 1
        left, right = first[:, :rows, : votes + 1], second[:, :rows, votes::-1]
        table[:, :rows, votes] = (left + (1 - left) * right) @ _binomial(votes, part / rivals)
    return table


def _binomial(trials: int, probability: float) -> np.ndarray:
    hits = np.arange(trials + 1)
    log_ways = gammaln(trials + 1) - gammaln(hits + 1) - gammaln(trials - hits + 1)
    return np.exp(log_ways + hits * math.log(probability) + (trials - hits) * math.log1p(-probability))
