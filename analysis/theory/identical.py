"""The exact error of identical voters, at any depth of tail.

A multinomial tally is a set of independent Poisson counts, given that they sum to M. The probability of losing
with a sum of M is one coefficient of a generating function, read off from its values on a circle. The
rates are scaled so that losing tallies typically sum to M, and losing cases are summed directly, so the
coefficient is not small beside the values and few digits cancel.
"""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from .answer import log_of, log_sum
from .class_vote import ClassVote, tie_rules
from .tails import CANCELLATION_LIMIT, log_poisson

LEFT_OUT = 1e-19  # of the probability of losing at any sum: counts and rivals that add less are left out
SURE_LOSS = 40  # an exponent at which Chernoff's bound puts the error within 5e-18 of 1
MOST_STRETCH = 1e4  # of the rates, beyond which they cancel in the logarithms; only nearly perfect voters need more
QUADRATURE_ERROR = 1e-13  # relative, of the integral over ties
LONGEST_RUN = 200  # e-folds that one scale may span without underflow
ENTRIES_AT_ONCE = 2**21
# Steps to build the window, for each standard deviation of the truth's count: for each rival, and besides.
RIVAL_COST, WINDOW_COST = 4000, 60_000
# Steps to join two sets of rivals: the call, and then each entry for itself and for each node of the ties.
JOIN_COST, ENTRY_COST, NODE_COST = 10**5, 30, 6


@dataclass(frozen=True)
class _Window:
    """The counts v that the truth may lose with, and R kinds of rival that may reach them."""

    votes: np.ndarray  # (V,) consecutive; only the first len(weight) matter to the truth
    log_height: float  # the common factor of the weights
    weight: np.ndarray  # P(the truth has v) · scale
    scale: np.ndarray  # (V,) ln P(the strongest rival has v or more), which keeps the tails in range
    level: np.ndarray  # (V, R) P(a rival has v) / scale
    reach: np.ndarray  # (V, R) P(a rival has v or more) / scale
    rates: np.ndarray
    repeats: np.ndarray
    idle_rate: float  # of all rivals too weak to matter, and of absences


def identical_log_errors(vote: ClassVote) -> np.ndarray | None:
    """(3,) ln error under each tie rule, or None if it would cost too much or lose its digits."""
    voters, truth, rivals = vote.voters, vote.pooled_truth, vote.pooled_rivals
    if (voters * vote.gaps[vote.margins < 0] > SURE_LOSS).any():
        return np.zeros(3)
    top = int(rivals.argmax())
    meeting = min(truth, math.sqrt(truth) * math.sqrt(rivals[top]))  # the truth's share when it loses
    # From probabilities to Poisson rates at which a losing tally sums to about `voters`.
    stretch = voters / (2 * meeting + vote.bystanders[0, top] if truth > rivals[top] else 1)
    deviation = math.sqrt(stretch * meeting + 16)  # a window has some width even at a rate of 0
    if stretch > MOST_STRETCH * voters or (RIVAL_COST * len(rivals) + WINDOW_COST) * deviation > vote.budget:
        return None
    window = _window(stretch * truth, stretch * rivals, vote.repeats, stretch * vote.absences[0], stretch * meeting)
    shares = _coefficient(window, voters, 2 * vote.budget)
    if shares is None:
        return None
    return window.log_height + np.log(shares) - log_poisson(np.array(voters), stretch)


def _window(truth: float, rates: np.ndarray, repeats: np.ndarray, absent: float, centre: float) -> _Window:
    """From the Poisson rates of the truth, the rivals and absences, and the count at which the truth loses most."""
    highest = max(centre, rates.max())
    votes = np.arange(max(0, int(centre - _width(centre))), int(highest + 1.5 * _width(highest)))
    level = log_poisson(votes[:, None], rates)
    reach = np.logaddexp.accumulate(level[::-1], axis=0)[::-1]
    scale = reach.max(axis=1)
    log_weight = log_poisson(votes, truth) + scale
    height = log_sum(log_weight)
    weight, reach = np.exp(log_weight - height), np.exp(reach - scale[:, None])
    first, last = np.flatnonzero(weight * repeats.sum() > LEFT_OUT)[[0, -1]]
    active = weight @ reach * repeats > LEFT_OUT
    rows = slice(first, first + np.count_nonzero(scale[first:] > scale[last] + math.log(LEFT_OUT)))
    level = np.exp(level[rows, active] - scale[rows, None])
    return _Window(
        votes[rows], height, weight[first : last + 1], scale[rows], level, reach[rows, active],
        rates[active], repeats[active], float(rates[~active] @ repeats[~active]) + absent,
    )  # fmt: skip


def _width(rate: float) -> float:
    """How far from its mean a Poisson count matters: ten standard deviations, and more for small rates."""
    return 10 * math.sqrt(rate) + 30


def _coefficient(window: _Window, voters: int, budget: float) -> np.ndarray | None:
    """(3,) the probability of losing with a sum of `voters`, over exp(log_height)."""
    points = 2 * int(_width(voters) / 2) + 11  # odd, so that conjugates pair up
    turns = np.arange(_turns_that_matter(window, points))
    joins = sum(n.bit_length() + n.bit_count() - 1 for n in window.repeats.tolist())  # by doubling, as in a power
    entries = joins * len(turns) * len(window.weight)
    if joins * JOIN_COST + entries * 2 * ENTRY_COST > budget:  # with few nodes, before their number is sought
        return None
    nodes = _nodes_that_suffice(window)
    if entries * (ENTRY_COST + NODE_COST * nodes) > budget:
        return None
    chunk = max(1, ENTRIES_AT_ONCE // (len(window.votes) * (len(window.rates) + 4 * nodes)))
    parts = [_on_circle(window, turns[at : at + chunk], points, nodes) for at in range(0, len(turns), chunk)]
    values = (np.hstack(parts) * _roots(-voters * turns, points)).real
    shares = (2 * values.sum(axis=1) - values[:, 0]) / points
    return shares if (shares > CANCELLATION_LIMIT * values[:, 0]).all() else None


def _turns_that_matter(window: _Window, points: int) -> int:
    """How far round the circle the function is not yet negligible, by a bound that falls with the angle."""
    reach = window.reach[: len(window.weight)]
    scale = np.exp(window.scale[: len(reach), None])
    tail, level = reach * scale, window.level[: len(reach)] * scale
    turns = 12
    while turns <= points // 2:
        decay = math.cos(2 * math.pi * turns / points) - 1
        whole = np.exp(window.rates * decay)
        # Cut at v, one side of a Poisson series is monotone: by Abel it is at most 2 P(v) / |1 - z|.
        cut = np.minimum(whole + np.minimum(tail, level * math.sqrt(-2 / decay)), 1 - tail + level + 1e-12)
        sizes = np.clip(np.maximum(whole, cut), 1e-100, 1)
        bound = np.exp(log_of(sizes) @ window.repeats) * ((reach / sizes) @ window.repeats)
        if window.weight @ bound * math.exp(window.idle_rate * decay) < LEFT_OUT * 100:
            return turns
        turns += turns // 3
    return points // 2 + 1


def _nodes_that_suffice(window: _Window) -> int:
    """Quadrature errs to one side for every number of ties, so its error at z = 1 bounds that on the circle."""
    exact = int(window.repeats.sum()) // 2 + 1
    nodes = min(4, exact)
    while nodes < exact:
        coarse, fine = (_on_circle(window, np.zeros(1, int), 1, n)[0, 0].real for n in (nodes, 2 * nodes))
        if abs(coarse - fine) < QUADRATURE_ERROR * fine:
            return nodes
        nodes += nodes // 2
    return exact


def _roots(powers: np.ndarray, points: int) -> np.ndarray:
    """Those powers of exp(2πi / points)."""
    return np.exp(2j * np.pi * np.arange(points) / points)[powers % points]


def _on_circle(window: _Window, turns: np.ndarray, points: int, nodes: int) -> np.ndarray:
    """(3, turns) values of E[loss · z^sum] at z = exp(2πi turns / points), over exp(log_height)."""
    ties, rules = tie_rules(nodes)
    powers = _roots(window.votes[:, None] * turns, points)
    z_less_one = np.expm1(2j * np.pi * turns / points)
    rows = len(window.weight)
    scale = np.exp(window.scale[:rows, None])

    # A set of rivals is a pair: E[z^sum], and the part of that in which they beat the truth, over scale.
    def join(first: tuple, second: tuple) -> tuple:
        return first[0] * second[0], first[1] * second[0] + (first[0] - scale * first[1]) * second[1]

    def all_of_a_kind(kind: int, ahead: np.ndarray) -> tuple:
        level = window.level[:rows, kind, None] * powers[:rows]
        rivals = one = np.exp(window.rates[kind] * z_less_one), ahead + (1 - ties[:, None, None]) * level
        for bit in bin(window.repeats[kind])[3:]:  # doubling, by the binary digits after the first
            rivals = join(rivals, rivals) if bit == "0" else join(join(rivals, rivals), one)
        return rivals

    _, beating = reduce(join, (all_of_a_kind(kind, ahead) for kind, ahead in enumerate(_ahead(window, powers))))
    lose = np.einsum("uvt,vt->ut", beating, window.weight[:, None] * powers[:rows])
    return rules @ lose * np.exp(window.idle_rate * z_less_one)


def _ahead(window: _Window, powers: np.ndarray) -> np.ndarray:
    """(R, V, turns) sums of P(a rival has t) z^t over t > v, each on the scale of its own v."""
    ahead = np.zeros((len(window.rates), *powers.shape), dtype=complex)
    # Cumulative sums, in runs short enough for their common scale not to underflow.
    runs = np.flatnonzero(np.diff(window.scale // LONGEST_RUN, prepend=np.inf, append=np.inf))
    carried = np.zeros_like(ahead[:, :1])
    for start, stop in zip(runs[-2::-1], runs[:0:-1], strict=True):
        relative = np.exp(window.scale[start:stop] - window.scale[start])[:, None]
        terms = window.level[start:stop].T[..., None] * relative * powers[start:stop]
        if stop < len(window.scale):
            carried = carried * math.exp(window.scale[stop] - window.scale[start])
        sums = np.cumsum(np.concatenate([carried, terms[:, ::-1]], axis=1), axis=1)
        ahead[:, start:stop], carried = sums[:, -2::-1] / relative, sums[:, -1:]
    return ahead[:, : len(window.weight)]
