"""A rule's errors and lock-in by each of three methods, the best of them, and its check by the prediction."""

from typing import Any, NamedTuple

import numpy as np

from analysis import statistics
from analysis.columns import EXACT, RARE, REPLICATIONS
from analysis.population import ABOUT_HALF
from analysis.statistics import Interval
from analysis.theory import Answer, LoopPrediction
from analysis.theory.search import DISAGREEMENT
from simulator.scenario import BASELINE, Cell
from simulator.scenario.assumptions import BINOMIAL_INTERVALS
from simulator.scenario.cell import RuleChoice
from simulator.store.counts import Counts, Masses
from simulator.study.theory import Prediction

COMMON_ERROR = 0.05  # from here on tilting gains nothing, and more replications are the remedy
ENOUGH_ERRORS = 100  # independent ones give an error to a fifth
SMALL_PART = 0.05  # of the error: what a lock-in that no replication showed may add to it
LEAST_SAMPLED = 1e-200  # further down, masses underflow
FAIRLY_KNOWN = 2  # a sampled value whose upper limit is further above it rests on a few lucky ensembles
CLEARLY_ABOVE = 3  # times the sampled upper limit: replications that err at least that often went where it did not


class RuleEstimate(NamedTuple):
    """A window is all rounds (0) or the final ones (1).

    Attributes:
        windows, undecided: (windows,).
        rounds, locked: (recorded rounds,): the error in each, and the share that has locked in by then.
        classes: (windows, classes).
        method, round_methods, class_methods: How those were found.
        widened_for: "error" or "lock-in", if the prediction of that lay far above its interval.
    """

    method: str
    windows: Interval
    undecided: Interval
    rounds: Interval
    round_methods: np.ndarray
    classes: Interval
    class_methods: np.ndarray
    locked: Interval
    widened_for: str = ""


def is_rare(cell: Cell, counts: Counts, place: int) -> bool:
    """Whether a rule's error is too small for the replications to settle."""
    error = counts.errors[place, 1].mean() / (cell.final_rounds * cell.tasks_per_round)
    return bool(error < COMMON_ERROR) and not is_settled(cell, counts, place)


def is_settled(cell: Cell, counts: Counts, place: int) -> bool:
    """Whether the replications hold enough errors, and a lock-in that they could have missed would not matter."""
    errors, tasks = counts.errors[place, 1], cell.final_rounds * cell.tasks_per_round
    if not _choice(cell, place).learns:
        return bool(errors.sum() >= ENOUGH_ERRORS)
    unseen, difference = _unseen(cell), statistics.paired(errors, counts.errors[0, 1], tasks)[0]
    could_reverse = difference.high < 0 < difference.value + unseen
    return bool(errors.sum() >= ENOUGH_ERRORS and unseen < SMALL_PART * errors.mean() / tasks and not could_reverse)


def from_replications(cell: Cell, counts: Counts, place: int) -> RuleEstimate:
    """For the rule in that `place` among the cell's."""
    replications, learns, rows = cell.replications, _choice(cell, place).learns, cell.recorded_rounds
    tasks = np.array([cell.rounds, cell.final_rounds]) * cell.tasks_per_round
    errors, undecided, moments = counts.errors[place], counts.undecided[place], counts.class_moments[place]
    by_round = counts.round_moments[place].T
    if BINOMIAL_INTERVALS.declines(cell, _choice(cell, place)):
        windows, left_open = statistics.rate_of(errors, tasks), statistics.rate_of(undecided, tasks)
        rounds = statistics.rate(by_round[0], by_round[1], cell.tasks_per_round, replications)
        classes = statistics.clustered_rate(moments, replications)
    else:
        windows = statistics.binomial(errors.sum(axis=1), tasks * replications)
        left_open = statistics.binomial(undecided.sum(axis=1), tasks * replications)
        rounds = statistics.binomial(by_round[0], cell.tasks_per_round * replications)
        classes = statistics.binomial(moments[..., 0], moments[..., 1])
    if learns and not is_settled(cell, counts, place):
        windows, rounds, classes = (_allowing_for_lock_in(cell, each) for each in (windows, rounds, classes))
    since = np.sort(lock_in_rounds(cell, counts, place)[counts.locked[place]])
    locked = statistics.binomial(np.searchsorted(since, rows, side="right"), replications if learns else 0)
    round_methods, class_methods = np.full(len(rows), REPLICATIONS), np.full(len(cell.classes), REPLICATIONS)
    return RuleEstimate(REPLICATIONS, windows, left_open, rounds, round_methods, classes, class_methods, locked)


def _allowing_for_lock_in(cell: Cell, error: Interval) -> Interval:
    """Up to what it would be if as many replications as the run could have missed were always wrong."""
    return error._replace(high=np.maximum(error.high, error.value + _unseen(cell) * (1 - error.value)))


def from_ensembles(cell: Cell, masses: Masses, replicated: RuleEstimate) -> RuleEstimate:
    """Rounds and classes keep the replications' numbers where those are common errors, or the ensembles saw none."""
    windows = statistics.mean_rate(masses.class_errors.sum(axis=1))
    if not windows.value[1] > LEAST_SAMPLED:
        return replicated
    with np.errstate(invalid="ignore"):  # a class that never comes up
        classes = statistics.mean_rate(masses.class_errors / np.array(cell.prior)[:, None])
    rounds, undecided, locked = map(statistics.mean_rate, (masses.round_errors, masses.undecided, masses.locked))
    is_sampled = (rounds.value > LEAST_SAMPLED) & (rounds.value * cell.replications < ENOUGH_ERRORS)
    is_seen = classes.value.min(axis=0) > LEAST_SAMPLED
    if not _can_be_trusted(masses, windows.at(1), replicated.windows.at(1)):
        sampled, plain = (windows, rounds, classes), (replicated.windows, replicated.rounds, replicated.classes)
        windows, rounds, classes = map(_up_to_replicated, sampled, plain)
        locked = replicated.locked
    elif _was_searched_for(locked.at(-1), windows.at(1)):
        locked = locked._replace(high=np.where(locked.value > 0, locked.high, locked.high[-1]))
    else:  # a locked-in state errs often, so the error limits it
        most = np.fmax(max(windows.high[1], rounds.high[-1]) / (ABOUT_HALF * cell.evenness), locked.high[-1])
        high = np.minimum(replicated.locked.high, np.maximum(most, replicated.locked.value))
        locked = replicated.locked._replace(high=high)
    return RuleEstimate(
        RARE,
        windows,
        undecided._replace(high=np.where(undecided.value > 0, undecided.high, windows.high)),
        _where(is_sampled, rounds, replicated.rounds),
        np.where(is_sampled, RARE, REPLICATIONS),
        _where(is_seen, classes, replicated.classes),
        np.where(is_seen, RARE, REPLICATIONS),
        locked,
    )


def _can_be_trusted(masses: Masses, sampled: Interval, replicated: Interval) -> bool:
    """Whether the ensembles could follow the rule's state, agree with each other, and went where replications go."""
    agree = sampled.high <= FAIRLY_KNOWN * sampled.value
    return bool(masses.saw_state.all() and agree and replicated.low <= CLEARLY_ABOVE * sampled.high)


def _was_searched_for(locked: Interval, final: Interval) -> bool:
    """Walkers go where the errors are, so a lock-in that adds little to those was not looked for with care."""
    return bool(locked.high < FAIRLY_KNOWN * locked.value and locked.value > SMALL_PART * final.value)


def _up_to_replicated(sampled: Interval, replicated: Interval) -> Interval:
    """Up to the replications' limit, which allows for a lock-in that nobody saw."""
    return sampled._replace(high=np.fmax(sampled.high, replicated.high))


def ensembles_fall_short(masses: Masses, predicted: LoopPrediction) -> bool:
    """Whether the prediction lies far above their final error, or above a lock-in that they looked for."""
    final, locked = map(statistics.mean_rate, (masses.class_errors[1].sum(axis=0), masses.locked[-1]))
    misses_lock_in = _was_searched_for(locked, final) and _is_far_above(predicted.lock_in, locked)
    return _is_far_above(predicted.final_error, final) or misses_lock_in


def checked(cell: Cell, found: RuleEstimate, predicted: LoopPrediction) -> RuleEstimate:
    """If the prediction lies far above the final error or the lock-in, every upper limit under it is raised."""
    if _is_far_above(predicted.final_error, found.windows.at(1)):
        subject = "error"
    elif _is_far_above(predicted.lock_in, found.locked.at(-1)):
        subject = "lock-in"
    else:
        return found
    final, lock_in = predicted.final_error.interval.value, predicted.lock_in.value
    by_round = np.nan_to_num(predicted.errors_in(np.arange(cell.rounds) + 1), nan=final)
    windows = _covering(found.windows, np.array([by_round.mean(), final]))
    # The prediction does not tell classes apart, so all that was missed may lie in any one.
    missed = np.where(windows.high > found.windows.high, windows.high - windows.value, 0)
    with np.errstate(divide="ignore", invalid="ignore"):  # a class that never comes up
        class_limits = np.minimum(found.classes.high + missed[:, None] / np.array(cell.prior), 1)
    if lock_in is None:  # a locked-in state errs often, so the error limits it
        lock_in = final / (ABOUT_HALF * cell.evenness)
    return found._replace(
        windows=windows,
        rounds=_covering(found.rounds, by_round[cell.recorded_rounds - 1]),
        classes=found.classes._replace(high=class_limits),
        locked=_covering(found.locked, lock_in),
        widened_for=subject,
    )


def _is_far_above(predicted: Answer, found: Interval) -> bool:
    return predicted.value is not None and bool(predicted.value > np.maximum(DISAGREEMENT * found.high, LEAST_SAMPLED))


def _covering(found: Interval, predicted: np.ndarray | float) -> Interval:
    """The truth may lie above the prediction too, so a limit that is raised allows for that."""
    return found._replace(high=np.where(predicted > found.high, np.minimum(DISAGREEMENT * predicted, 1), found.high))


def from_theory(cell: Cell, prediction: Prediction, rule: str, otherwise: RuleEstimate) -> RuleEstimate | None:
    """Where the theory has the rule's error in every round. Its own estimates are sampled too."""
    shares = cell.phases
    if rule == BASELINE:
        by_phase = {phase: _with_limits(*prediction.exact(phase)) for phase in shares}
        final = _with_limits(*prediction.exact())
    elif len(shares) == 1 and (row := prediction.rule_row(rule, "exact")):
        final = _with_limits(row, [{}] * len(cell.classes))
        by_phase = dict.fromkeys(shares, final)
    else:
        return None
    overall = sum(share * by_phase[phase] for phase, share in shares.items())
    windows = np.stack([overall, final], axis=1)
    if np.isnan(windows[:, :, 0]).any():
        return None
    rounds = np.array([by_phase[cell.population.phase_in(n)][:, 0] for n in cell.recorded_rounds.tolist()]).T
    method = EXACT if (windows[1, :, 0] == windows[2, :, 0]).all() else RARE
    is_known = ~np.isnan(windows[0, :, 1:]).any(axis=0)
    errors = Interval(*windows[:, :, 0])
    return RuleEstimate(
        method,
        errors,
        Interval(*np.minimum(_undecided(cell, otherwise), windows[:, :, 0])),
        Interval(*rounds),
        np.full(rounds.shape[1], method),
        _where(is_known, Interval(*windows[:, :, 1:]), otherwise.classes),
        np.where(is_known, method, otherwise.class_methods),
        otherwise.locked,
    )


def lock_in_rounds(cell: Cell, counts: Counts, place: int) -> np.ndarray:
    """For each replication, the round after its excess of wrong over right decisions was last 0."""
    return np.minimum(counts.spells[place, 0] + 1, cell.rounds)


def _with_limits(overall: dict[str, Any], by_class: list[dict[str, Any]]) -> np.ndarray:
    """The value and its limits (rows), overall and then for each class."""
    value, *ends = np.array([[row.get(key) for row in (overall, *by_class)] for key in ("value", "low", "high")], float)
    return np.array([value, *(np.where(np.isnan(end), value, end) for end in ends)])


def _undecided(cell: Cell, otherwise: RuleEstimate) -> np.ndarray:
    """The rules that the theory knows leave a task undecided only where nobody votes."""
    if cell.committee:
        return np.array(otherwise.undecided)
    crowd = cell.population.layout
    return np.full((3, 2), np.prod((1 - crowd.participation) ** crowd.counts))


def _choice(cell: Cell, place: int) -> RuleChoice:
    return list(cell.rules.values())[place]


def _unseen(cell: Cell) -> float:
    """The largest share of replications that could be of a kind of which the run has none."""
    return float(statistics.binomial(0, cell.replications).high)


def _where(condition: np.ndarray, first: Interval, second: Interval) -> Interval:
    return Interval(*np.where(condition, first, second))
