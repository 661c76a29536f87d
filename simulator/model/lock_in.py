"""Whether a replication ends locked in. Its rule's final state is tried on fresh tasks, and learns nothing from them.

It is locked in if that state errs about half the time or more, and either a wrong answer leads under its weights or
it errs clearly more than plurality. Poor but honest voters meet the first condition alone. In these errors the classes
count equally, or a state that always gives the commonest answer would pass for a good one.
"""

from math import ceil

import numpy as np

from analysis.population import ABOUT_HALF, CLEARLY_MORE
from simulator.model.batch import fresh_tasks
from simulator.model.feedback import FeedbackLoop
from simulator.model.pool import VoterPool
from simulator.rules import BASELINE
from simulator.scenario import Cell
from simulator.scenario.assumptions import WEIGHTED_MARGIN

STANDARD_ERRORS = 3.3  # at which the trial of a replication ends
MOST_TASKS = 512  # in a trial, which then knows an error near one half to about 0.02
TASKS_AT_ONCE, VOTES_AT_ONCE = 16, 2**20
PRIOR_DISAGREEMENTS = 4  # with plurality, added to the variance so that a few alike tasks do not end a trial
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly over the final rounds, whatever an attack's period


def suspects(cell: Cell, final_errors: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """All but the replications that were clearly mostly right in the final rounds, and are not in a bad spell."""
    final_tasks = cell.final_rounds * cell.tasks_per_round
    fewest = ABOUT_HALF * cell.evenness * final_tasks  # a locked-in state's errors may fall in the rarest class
    clearly_right = final_errors < fewest - STANDARD_ERRORS * 0.5 * final_tasks**0.5
    return ~clearly_right | (excess > 1)


def locked_in(loop: FeedbackLoop, pool: VoterPool, replications: np.ndarray, suspected: np.ndarray) -> np.ndarray:
    """For each of the loop's replications, which have those numbers. Each gets fresh tasks until its case is clear."""
    cell, locked, on_trial = loop.cell, np.zeros(len(replications), bool), np.flatnonzero(suspected)
    if not (on_trial.size and loop.learns):
        return locked
    rounds = 1  # in a batch, which plays the voters of one round
    if len(cell.final_phases) == 1:
        rounds = ceil(min(TASKS_AT_ONCE, VOTES_AT_ONCE / cell.asked) / cell.tasks_per_round)
    wrong_leads, in_loop = _wrong_answer_leads(loop), np.arange(len(replications))
    trial = _Trial(cell, rounds, on_trial.size)
    while on_trial.size:
        # A plug-in's state may not bear copying, so all its replications play on.
        if not loop.faults.plugins and (trial.batches == 0 or on_trial.size < in_loop.size):
            loop, in_loop = loop.take(np.searchsorted(in_loop, on_trial)), on_trial
        as_in = cell.final_window[-1 - int(trial.batches * GOLDEN % 1 * cell.final_rounds)]
        played = _play(loop, pool, replications[in_loop], as_in, rounds, trial.batches)
        trial.add(*played[..., np.searchsorted(in_loop, on_trial)])
        evidence = trial.evidence(None if wrong_leads is None else wrong_leads[on_trial])
        locked[on_trial] = evidence > 0
        unsure = abs(evidence) < STANDARD_ERRORS
        on_trial = on_trial[unsure]
        trial.keep(unsure)
    return locked


class _Trial:
    """Running sums over the fresh tasks, for each replication that is still on trial.

    Attributes:
        sums: Of its errors, their excess over plurality's, and the square of that.
        answers: How often it gives each class, and last none.
    """

    def __init__(self, cell: Cell, rounds: int, replications: int) -> None:
        self.cell, self.rounds, self.batches = cell, rounds, 0
        self.sums, self.answers = np.zeros((3, replications)), np.zeros((len(cell.classes) + 1, replications))

    def add(self, errs: np.ndarray, plurality_errs: np.ndarray, weights: np.ndarray, decisions: np.ndarray) -> None:
        self.sums += (weights * [errs, errs - plurality_errs, errs != plurality_errs]).sum(axis=1)
        np.add.at(self.answers, (decisions.astype(int), np.arange(errs.shape[1])), weights)
        self.batches += 1

    def keep(self, chosen: np.ndarray) -> None:
        self.sums, self.answers = self.sums[:, chosen], self.answers[:, chosen]

    def evidence(self, wrong_leads: np.ndarray | None) -> np.ndarray:
        """By how many standard errors each is locked in: the weaker of the two conditions. At the end it is ±∞."""
        cell, rounds = self.cell, self.batches * self.rounds
        error, excess, square = self.sums / (rounds * cell.tasks_per_round)
        tasks = rounds * max(1, cell.tasks_per_round * cell.evenness)  # as many of even classes would tell as much
        scale = np.inf if tasks >= MOST_TASKS else tasks**0.5  # twice that for a rate, whose deviation is at most 1/2
        with np.errstate(invalid="ignore"):  # exactly on a threshold at the end, which is not past it
            worse = (excess - CLEARLY_MORE) / np.sqrt(square - excess**2 + PRIOR_DISAGREEMENTS / tasks) * scale
            if wrong_leads is None:  # then a guess, or the answer that it gives most, must be likelier than the truth
                favourite = self.answers[:-1].max(axis=0) / (rounds * cell.tasks_per_round)
                rival = np.maximum(1 / len(cell.classes), favourite - CLEARLY_MORE)
                wrong_leads = (rival - (1 - error)) * 2 * scale
            return np.minimum((error - ABOUT_HALF) * 2 * scale, np.fmax(wrong_leads, worse))


def _wrong_answer_leads(loop: FeedbackLoop) -> np.ndarray | None:
    """∞ where the weighted margin is negative, else -∞. Where it is unknown, the decisions must show it."""
    cell, weights = loop.cell, loop.weights
    if len(cell.final_phases) > 1 or WEIGHTED_MARGIN.declines(cell, cell.rules[loop.name]):
        return None
    leads, counts = cell.population.leads(next(iter(cell.final_phases))), cell.population.layout.counts
    if not len(leads):
        return None
    weights = np.where(weights.any(axis=0), weights, 1.0)  # as the tally counts them
    margins = leads @ np.add.reduceat(weights, counts.cumsum() - counts)
    return np.where(margins.min(axis=0) < -1e-9 * abs(weights).sum(axis=0), np.inf, -np.inf)


def _play(
    loop: FeedbackLoop, pool: VoterPool, replications: np.ndarray, as_in: int, rounds: int, batch: int
) -> np.ndarray:
    """Whether the rule errs on each fresh task, whether plurality does, its weight, and the rule's decision.

    A round's first task is of any class alike. The others follow the prior, since a rule may decide a task by the
    rest of its round. The weighted mean over a round is then unbiased for the mean of the errors in the classes.
    """
    size, baseline = loop.cell.tasks_per_round, FeedbackLoop(loop.cell, BASELINE, len(replications))
    tasks, ballots = fresh_tasks(pool, replications, as_in, rounds * size, batch)
    by_round = (slice(n * size, (n + 1) * size) for n in range(rounds))
    own = [loop.decide(loop.ask(tasks.of_tasks(chosen), ballots.of_tasks(chosen))) for chosen in by_round]
    errors = np.array([np.concatenate(own), baseline.decide(baseline.ask(tasks, ballots))]) != tasks.truths
    weights = loop.cell.class_weights[tasks.truths].reshape(rounds, size, -1)
    weights /= weights.mean(axis=1, keepdims=True)
    return np.array([*errors, weights.reshape(tasks.truths.shape), np.concatenate(own)])
