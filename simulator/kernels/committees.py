"""Who is asked about a task, what they answer, when the asking stops, and what dissent costs them.

Members and their votes are (members, tasks, replications). A task's draws are a sequence that its address starts.
"""

import numpy as np
from numba import boolean, float64, int16, int32, int64, njit, uint64

from simulator.kernels.compiling import kernel, reads, vectorise, writes
from simulator.kernels.draws import CLASS_BITS, GOLDEN, HALF_WORD, _mix, _scramble
from simulator.kernels.tally import TIE_TOLERANCE

LEAST_WEIGHT = 1e-200  # of the largest: such voters are drawn last, and evenly
TRIES_PER_MEMBER = 8  # beyond it, the tree is quicker than drawing again
LEAST_STAKE = 1e-290  # smaller floats are slow


@njit(inline="always")
def nth_uniform(word: np.uint64, n: int) -> float:
    """Draw n of the sequence that the word starts."""
    return np.int64(_mix(word + GOLDEN * np.uint64(n + 1)) >> np.uint64(11)) * 2.0**-53


@njit
def _prepare(weights: np.ndarray, tree: np.ndarray, ends: np.ndarray, guide: np.ndarray) -> None:
    """Fills a tree of sums, the running sums, and the voter at each of the guide's even steps along those."""
    voters, leaves, largest = weights.size, tree.size // 2, weights.max()
    total = 0.0
    for m in range(voters):
        tree[leaves + m] = max(weights[m] / largest, LEAST_WEIGHT) if largest > 0 else 1.0
        ends[m] = total = total + tree[leaves + m]
    for node in range(leaves - 1, 0, -1):
        tree[node] = tree[2 * node] + tree[2 * node + 1]
    m = 0
    for step in range(guide.size):
        while m < voters - 1 and ends[m] <= step / guide.size * total:
            m += 1
        guide[step] = m


@njit
def _set_leaf(tree: np.ndarray, voter: int, weight: float) -> None:
    """Sums are made anew and not adjusted, so taking out a huge weight leaves the small ones exact."""
    node = tree.size // 2 + voter
    tree[node] = weight
    while node > 1:
        node //= 2
        tree[node] = tree[2 * node] + tree[2 * node + 1]


@njit
def _finish_by_tree(tree: np.ndarray, chosen: np.ndarray, found: int, word: np.uint64, draws: int) -> None:
    """Fills `chosen` past those `found`. Each is taken out of the tree once drawn, and all are put back at the end."""
    leaves, held = tree.size // 2, np.empty(chosen.size)
    for place in range(chosen.size):
        if place >= found:
            node, target = 1, nth_uniform(word, draws + place) * tree[1]
            while node < leaves:
                node *= 2
                if target >= tree[node] and tree[node + 1] > 0:
                    target, node = target - tree[node], node + 1
            chosen[place] = node - leaves
        held[place] = tree[leaves + chosen[place]]
        _set_leaf(tree, chosen[place], 0.0)
    for place in range(chosen.size):
        _set_leaf(tree, chosen[place], held[place])


@kernel(reads(uint64, 2), uint64, reads(float64, 2), writes(float64, 1), writes(float64, 1), writes(int32, 1), int64)
def draw_members(
    addresses: np.ndarray,
    stream: np.uint64,
    weights: np.ndarray,
    tree: np.ndarray,
    ends: np.ndarray,
    guide: np.ndarray,
    size: int,
) -> np.ndarray:
    """Distinct voters, each drawn in proportion to its weight among those left.

    `weights` is (replications, voters). Past its last row, the tables that were last prepared go on serving.

    A voter who is drawn again is passed over, at a cost that does not grow with the pool. Where that happens too
    often, as when a few hold nearly all the weight, the rest are drawn from a tree without those chosen.
    """
    (tasks, replications), voters = addresses.shape, weights.shape[1]
    members, chosen = np.empty((size, tasks, replications), np.int32), np.empty(size, np.int32)
    taken = np.zeros(voters, np.bool_)
    for r in range(replications):
        if r < len(weights):
            _prepare(weights[r], tree, ends, guide)
        total = ends[-1]
        for t in range(tasks):
            word, found, draws = _mix(addresses[t, r] ^ stream), 0, 0
            while found < size and draws < TRIES_PER_MEMBER * size:
                draw, draws = nth_uniform(word, draws), draws + 1
                m = np.uint32(draw * voters)
                if total != voters:  # else all weights are the largest
                    m = np.uint32(guide[np.uint32(draw * guide.size)])
                    while ends[m] <= draw * total and m < voters - 1:
                        m = np.uint32(m + 1)
                chosen[np.uint32(found)] = m
                found += not taken[m]
                taken[m] = True
            for place in range(found):
                taken[np.uint32(chosen[place])] = False
            if found < size:
                _finish_by_tree(tree, chosen, found, word, draws)
            for place in range(size):
                members[place, t, r] = chosen[place]
    return members


@kernel(reads(int32, 3), reads(uint64, 2), reads(uint64, 2), reads(uint64, 2), reads(int16, 3), reads(int16, 3))
def sample_members(
    members: np.ndarray,
    addresses: np.ndarray,
    voters: np.ndarray,
    table: np.ndarray,
    rows: np.ndarray,
    shifts: np.ndarray,
) -> np.ndarray:
    """The very votes that `draws.sample` gives those voters.

    A row of `voters` has its stream, its group, and its first row in the stacked alias tables. Its row for a task
    is the group's `rows` plus its own `shifts`, which may be empty.
    """
    size, tasks, replications = members.shape
    classes, votes = np.uint64(table.shape[1]), np.empty(members.shape, np.int16)
    for place in range(size):
        for t in range(tasks):
            for r in range(replications):
                m = np.uint32(members[place, t, r])
                row = np.uint16(rows[voters[m, 1], t, r] + (shifts[place, t, r] if shifts.size else 0))
                spot = (_scramble(addresses[t, r] ^ voters[m, 0]) >> HALF_WORD) * classes
                entry = table[voters[m, 2] + row, spot >> HALF_WORD]
                stays = np.uint32(spot) < np.uint32(entry >> HALF_WORD)
                votes[place, t, r] = np.int16(entry >> CLASS_BITS * np.uint64(stays))
    return votes


@njit(inline="always")
def _first_two(scores: np.ndarray, named: np.ndarray, count: int) -> tuple[float, float]:
    """The top two scores, where only the first `count` classes in `named` have any."""
    first = 0.0 if count < scores.size else -np.inf
    second = 0.0 if count + 1 < scores.size else -np.inf
    for i in range(count):
        first, second = max(first, scores[named[i]]), max(second, min(first, scores[named[i]]))
    return first, second


@kernel(reads(int16, 3), reads(float64, 3), boolean, reads(int64, 1), int64, reads(uint64, 2), uint64)
def ask_until_clear(
    votes: np.ndarray,
    weights: np.ndarray,
    heaviest_first: bool,
    leads_needed: np.ndarray,
    classes: int,
    addresses: np.ndarray,
    stream: np.uint64,
) -> tuple[np.ndarray, int]:
    """The votes of those who are asked before the lead suffices, and how many are asked in all.

    `weights` is (voters, tasks or 1, replications), or empty for equal ones. Scores count in votes of mean weight.
    """
    voters, tasks, replications = votes.shape
    heard, asked = np.full(votes.shape, -1, np.int16), 0
    order, worth = np.empty(voters, np.int64), np.ones(voters)
    scores, named, is_named = np.zeros(classes), np.empty(classes, np.int64), np.zeros(classes, np.bool_)
    for t in range(tasks):
        for r in range(replications):
            word, count, sorting = _mix(addresses[t, r] ^ stream), 0, heaviest_first and weights.size > 0
            slack = 0.0  # for the rounding that signed weights leave where they cancel
            if weights.size:
                held, total = weights[:, min(t, weights.shape[1] - 1), r], 0.0
                for m in range(voters):
                    total += abs(held[m])
                    slack = TIE_TOLERANCE * voters if held[m] < 0 else slack
                for m in range(voters):
                    worth[m] = held[m] / total * voters if total > 0 else 1.0
            for m in range(voters):
                order[m] = m
            if sorting:
                for place in range(voters):
                    _swap_at_random(order, place, word)
                sizes = np.abs(worth[order])
                order[:] = order[np.argsort(-np.rint(sizes / slack) if slack else -sizes, kind="mergesort")]
            for place in range(voters):
                if not sorting:
                    _swap_at_random(order, place, word)
                m, asked = order[place], asked + 1
                heard[m, t, r] = vote = votes[m, t, r]
                if vote < 0:
                    continue
                if not is_named[vote]:
                    named[count], is_named[vote], count = vote, True, count + 1
                scores[vote] += worth[m]
                first, second = _first_two(scores, named, count)
                rivals = min(int(np.ceil(max(second - slack, 0.0) * (1 - TIE_TOLERANCE))), voters)
                if first - second + slack >= leads_needed[rivals] * (1 - TIE_TOLERANCE):
                    break
            for i in range(count):
                scores[named[i]], is_named[named[i]] = 0.0, False
    return heard, asked


@njit(inline="always")
def _swap_at_random(order: np.ndarray, place: int, word: np.uint64) -> None:
    """One step of Fisher and Yates's shuffle."""
    other = place + int(nth_uniform(word, place) * (order.size - place))
    order[place], order[other] = order[other], order[place]


@kernel(writes(float64, 2), float64, reads(int16, 3), reads(int16, 2))
def slash(stakes: np.ndarray, part: float, votes: np.ndarray, reference: np.ndarray) -> None:
    """Task by task, dissenters lose that part of their stakes to those who agreed, in proportion to theirs."""
    vectorise()
    voters, tasks, replications = votes.shape
    for t in range(tasks):
        against, agreeing = np.zeros(replications), np.zeros(replications)
        for m in range(voters):
            for r in range(replications):
                staked = stakes[m, r] if votes[m, t, r] | reference[t, r] >= 0 else 0.0
                agreeing[r] += staked if votes[m, t, r] == reference[t, r] else 0.0
                against[r] += 0.0 if votes[m, t, r] == reference[t, r] else staked
        for m in range(voters):
            for r in range(replications):
                if (votes[m, t, r] >= 0) & (agreeing[r] > 0):
                    stake, agrees = stakes[m, r], votes[m, t, r] == reference[t, r]
                    stake += part * (stake / agreeing[r] * against[r] if agrees else -stake)
                    stakes[m, r] = stake if stake > LEAST_STAKE else 0.0
