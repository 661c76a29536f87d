"""The stable states of a weighted vote that learns, each with its error.

Every start is followed on a small sample of tasks, and the distinct ends again on a larger one. Where that fails with
the starts that have negative weights, it is done without them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from analysis.population import Crowd, fingerprint
from analysis.statistics import Interval, binomial

from .answer import Answer
from .class_vote import PANEL_BUDGET
from .learning import Learning, Withheld
from .loop import SMOOTHING, Loop, VoteSample, Weigh, can_enumerate
from .procedure import Procedure, outcomes
from .quantities import Parts, checked_parts

SEED = 0
ROUGH_TASKS, FINE_TASKS, FEWEST_TASKS = 1500, 12_000, 2000
# Costs are counted from array sizes, so that no result depends on a clock.
MOST_ENTRIES = 12_000_000  # of one table of votes or of scores
STAGE_BUDGET = 1e9  # entries read in one stage
SCORE_COST = 12  # of a score, in entries
ROUGH_STEPS, FINE_STEPS = 25, 400  # for each start
MOST_STARTS = 200
FEWEST_VOTES = 100  # from which to tell a voter's rate
SAME_ERROR, SAME_SHARE = 0.01, 0.1  # ends that differ by no more in their errors and shares are one state
EQUAL = "equal weights"
MOST_DICTATORS = 16  # tried in a group of unlike voters, evenly spaced
FEWEST_ERRORS = 10  # among the sampled tasks, below which the error is worked out from the weights instead
RARE_BUDGET = 2e5  # steps for that, for each voter, class and case
MOST_MOVED = 0.15  # the share of the weight that may change hands when the rates are estimated again
CLEAR_LEAD = 1.001  # of a dictator over all others together, so that no rounding makes it a tie

Start = tuple[str, np.ndarray]  # its description, and each voter's weight


@dataclass(frozen=True)
class StableState:
    """Weights that the loop keeps, and returns to when they are disturbed.

    Attributes:
        error: the probability of a wrong decision, or of none, under these weights.
        low, high: a 95% interval for it, widened for the uncertainty in the weights; None where it is exact.
        method: how the error was found.
        shares: each group's summed weight over the sum of all absolute weights, so negative for negative weights.
        reached_from: the starts that lead here: "equal weights", "NAME dominating" or "one of NAME dominating". Where
            weights can be negative, also "all reversed", "NAME reversed" or "one of NAME reversed".
        weights: one for each voter, as `weigh` gave them.
    """

    error: float
    low: float | None
    high: float | None
    method: str
    shares: dict[str, float]
    reached_from: tuple[str, ...]
    weights: tuple[float, ...]

    @property
    def from_equal(self) -> bool:
        return EQUAL in self.reached_from


@dataclass(frozen=True)
class StableStates:
    """The states in order of rising error, or none and the `reason`."""

    states: tuple[StableState, ...] = ()
    reason: str | None = None


@dataclass(frozen=True, eq=False)
class _End:
    """Where some starts led. `profile` holds each group's share of the weight, then the two extreme voters'."""

    rates: np.ndarray
    error: float
    profile: np.ndarray
    origins: list[str]


def stable_states(
    parts: Crowd | Parts,
    weigh: Weigh,
    *,
    groups: Sequence[str] | None = None,
    distance: ArrayLike | None = None,
    gold: float = 0.0,
    feedback: str = "own",
) -> StableStates:
    """Where long runs of a learning rule settle. Deterministic, and bounded in time and memory.

    Args:
        parts: a crowd, or (probability, crowd) for each kind of task, all with the same counts.
        weigh: from rates (M, starts), all inside (0, 1), to weights of the same shape. A rate is a voter's mean
            distance from the reference. Voters are in the order of the crowd's rows.
        groups: the name of the group that each row belongs to; by default the crowd's own.
        distance: (K, K) d[vote, decision], from 0 to 1; by default the 0/1 distance.
        gold: the share of tasks on which the reference is the truth.
        feedback: the reference on the other tasks: the rule's "own" decision, that of "plurality", or "none".

    Raises:
        ValueError: for an argument that is not as described.
    """
    probabilities, crowds = checked_parts([(1.0, parts)] if isinstance(parts, Crowd) else parts)
    first = crowds[0]
    labels = first.groups.tolist() if groups is None else groups
    _check(crowds, labels)
    learning = Learning(gold, feedback)
    matrix = _checked_distance(distance, first.classes)
    parts = list(zip(probabilities.tolist(), crowds, strict=True))
    if refusal := too_costly(parts):
        return StableStates(reason=refusal)
    loop = Loop(parts, labels, weigh, matrix, learning)
    starts = _starts(loop)
    found = _states_from(loop, starts)
    positive = [(origin, weights) for origin, weights in starts if weights.min() >= 0]
    return _states_from(loop, positive) if found.reason and len(positive) < len(starts) else found


def too_costly(parts: Parts) -> str | None:
    """The reason, if these voters are too many to begin with."""
    crowd = parts[0][1]
    entries = crowd.voters * crowd.classes * max(FEWEST_TASKS, len(parts) * crowd.classes)
    return "too costly: too many voters and classes" if entries > MOST_ENTRIES else None


def _states_from(loop: Loop, starts: list[Start]) -> StableStates:
    try:
        ends, tasks = _search(loop, starts)
        states = [_state(loop, end, tasks) for end in ends]
    except Withheld as reason:
        return StableStates(reason=str(reason))
    return StableStates(tuple(sorted(states, key=lambda state: state.error)))


def _state(loop: Loop, end: _End, tasks: VoteSample) -> StableState:
    weights = loop.weights(end.rates[:, None])
    answer = _state_error(loop, weights, tasks)
    assert answer.value is not None
    shares = dict(zip(loop.names, end.profile[:-2].tolist(), strict=True))
    origins = tuple(dict.fromkeys(end.origins))
    return StableState(
        answer.value, answer.low, answer.high, answer.method, shares, origins, tuple(weights[:, 0].tolist())
    )


def _check(crowds: Sequence[Crowd], labels: Sequence[str]) -> None:
    if not all(np.array_equal(crowd.counts, crowds[0].counts) for crowd in crowds):
        raise ValueError("all parts must have the same counts")
    if len(labels) != len(crowds[0].counts):
        raise ValueError(f"groups must have {len(crowds[0].counts)} names, one for each matrix, not {len(labels)}")


def _checked_distance(distance: ArrayLike | None, classes: int) -> np.ndarray | None:
    if distance is None:
        return None
    matrix = np.asarray(distance, dtype=float)
    if matrix.shape != (classes, classes) or not ((matrix >= 0) & (matrix <= 1)).all():
        raise ValueError(f"distance must have shape ({classes}, {classes}) and hold numbers from 0 to 1")
    return matrix


def _search(loop: Loop, starts: list[Start]) -> tuple[list[_End], VoteSample]:
    """The distinct ends, and tasks to score them on that played no part in finding them, unless exact."""
    origins, weights = zip(*starts, strict=True)
    rough, fine, fresh = _samples(loop, len(origins))
    rates = loop.rates(np.column_stack(weights).astype(float), rough)
    rates, _ = loop.settle(rates, rough, _steps(rough, len(origins), ROUGH_STEPS))
    ends = _distinct(loop, rates, rough, [[origin] for origin in origins])
    rates = np.column_stack([end.rates for end in ends])
    rates, at_rest = loop.settle(rates, fine, _steps(fine, len(ends), FINE_STEPS))
    if not at_rest.all():
        raise Withheld("too costly: the weights did not come to rest in the steps that this panel allows")
    return _distinct(loop, rates, fresh, [end.origins for end in ends]), fresh


def _samples(loop: Loop, columns: int) -> tuple[VoteSample, VoteSample, VoteSample]:
    """Tasks to follow so many starts roughly, then finely, and fresh ones to score the ends."""
    size = min(FINE_TASKS, MOST_ENTRIES // (loop.classes * max(loop.voters, 3 * columns)))
    if can_enumerate(loop, size):
        return (VoteSample.enumerated(loop),) * 3
    if size < FEWEST_TASKS or columns > MOST_STARTS:
        raise Withheld("too costly: too many voters, groups and classes")
    if not loop.learns_only_from_truth and loop.turnout[loop.turnout > 0].min() * size < FEWEST_VOTES:
        raise Withheld("too costly: some voters take part too seldom for their rates to be estimated")
    rng = np.random.default_rng(SEED)
    rough, fine, fresh = (VoteSample.drawn(loop, tasks, rng) for tasks in (ROUGH_TASKS, size, size))
    return rough, fine, fresh


def _steps(tasks: VoteSample, columns: int, each: int) -> int:
    """So many for `each` start, if a stage can afford them."""
    voters, classes, size = tasks.votes.shape
    return min(each * (columns + 1), int(STAGE_BUDGET / (classes * size * (voters + SCORE_COST))))


def _distinct(loop: Loop, rates: np.ndarray, tasks: VoteSample, origins: list[list[str]]) -> list[_End]:
    """The first end of each sort stands for the rest, and takes over their origins."""
    weights = loop.weights(rates)
    ends: list[_End] = []
    for at, error in enumerate(tasks.errors(tasks.decide(weights, loop.distance)).tolist()):
        own = weights[:, at]
        profile = np.append(loop.shares(own), np.array([own.max(initial=0), own.min(initial=0)]) / np.abs(own).sum())
        end = _End(rates[:, at], error, profile, list(origins[at]))
        if twin := next((other for other in ends if _alike(end, other)), None):
            twin.origins.extend(end.origins)
        else:
            ends.append(end)
    return ends


def _alike(first: _End, second: _End) -> bool:
    return abs(first.error - second.error) <= SAME_ERROR and np.abs(first.profile - second.profile).max() <= SAME_SHARE


def _starts(loop: Loop) -> list[Start]:
    """Those who dominate hold all the weight. So do those who are reversed, and it is negative."""
    everyone, all_voters = np.arange(loop.voters), np.full(loop.voters, True)
    if not loop.is_closed:
        return [(EQUAL, all_voters)]
    # The formula shows whom it tells apart, as by stake, and whether it can give a negative weight.
    probes = loop.formula(np.where(everyone[:, None] == [0, loop.voters - 1], 1 - SMOOTHING, 0.25))
    sorts = np.column_stack([loop.rows, fingerprint(np.abs(probes.max(axis=1)))])
    holders = []
    for group, name in enumerate(loop.names):
        members = np.flatnonzero((loop.groups == group) & (loop.turnout > 0))
        if 0 < len(members) < loop.voters:
            holders.append((name, np.isin(everyone, members)))
        if len(members) > 1:
            holders += [(f"one of {name}", everyone == voter) for voter in _unlike(members, sorts)]
    starts = [(EQUAL, all_voters), *((f"{name} dominating", held) for name, held in holders)]
    if probes.min() < 0:
        starts += [(f"{name} reversed", -1 * held) for name, held in [("all", all_voters), *holders]]
    return starts


def _unlike(members: np.ndarray, sorts: np.ndarray) -> np.ndarray:
    """One member of each sort, or an even selection of those."""
    distinct = members[np.unique(sorts[members], axis=0, return_index=True)[1]]
    return distinct[np.linspace(0, len(distinct) - 1, min(len(distinct), MOST_DICTATORS)).round().astype(int)]


def _state_error(loop: Loop, weights: np.ndarray, tasks: VoteSample) -> Answer:
    """The error under weights (M, 1), from tasks that played no part in finding them, unless they are exact."""
    both = np.hstack([weights, loop.weights(loop.rates(weights, tasks), reverse_nudges=True)])
    if np.abs(np.diff(both / np.abs(both).sum(axis=0))).sum() / 2 > MOST_MOVED:
        raise Withheld("the voters' rates are so close that chance sets the weights")
    dictator = _dictator(loop, weights[:, 0])
    if dictator is not None:
        errors = loop.true_losses(1 - np.eye(loop.classes))
        return Answer.from_value(min(errors[dictator], 1), "exact: one voter outweighs all others")
    error, again = tasks.errors(tasks.decide(both, loop.distance)).tolist()
    if tasks.exact:
        return Answer.from_value(error, "exact: enumerated")
    if error * tasks.size < FEWEST_ERRORS and loop.distance is None and (rare := _rare_error(loop, both)):
        return rare
    # Near-ties make the error jump with the weights, which are estimates too.
    sampled, jump = binomial(error * tasks.size, tasks.size), abs(again - error)
    low, high = np.clip([sampled.low - jump, sampled.high + jump], 0, 1).tolist()
    return Answer.estimated(Interval(error, low, high), "estimated by sampling")


def _rare_error(loop: Loop, both: np.ndarray) -> Answer | None:
    """The error under the first of two estimates (M, 2) of the weights, with an interval that covers both."""
    ends = np.cumsum(loop.parts[0][1].counts)[:-1]
    budget = min(RARE_BUDGET * (loop.voters + 10) * loop.classes * len(loop.truths), 4 * PANEL_BUDGET)
    first, second = (outcomes(loop.parts, Procedure(np.split(w, ends)), budget)["exact"].overall for w in both.T)
    if first.log is None or second.log is None:
        return None
    low, high = min(first.logs.low, second.logs.low), max(first.logs.high, second.logs.high)
    method = "estimated by importance sampling" if first.log_interval else "exact for estimated weights"
    return replace(first, method=method, log_interval=(float(low), float(high)))


def _dictator(loop: Loop, weights: np.ndarray) -> int | None:
    """The voter whose vote is always the decision, if there is one."""
    top = int(weights.argmax())
    outweighs = weights[top] > CLEAR_LEAD * (np.abs(weights).sum() - weights[top])
    return top if outweighs and loop.distance is None and not loop.absences[:, top].any() else None
