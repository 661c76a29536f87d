"""Whether a replication ends locked in. Its rule's final state is tried on fresh tasks, and learns nothing from them.

It is locked in if that state errs about half the time or more, and either a wrong answer leads under its weights or
it errs clearly more than plurality. Poor but honest voters meet the first condition alone. In these errors the classes
count equally, or a state that always gives the commonest answer would pass for a good one.
"""

from math import ceil

import numpy as np

from simulator.model.batch import fresh_tasks
from simulator.model.feedback import FeedbackLoop
from simulator.model.pool import VoterPool
from simulator.rules import BASELINE
from simulator.scenario import Cell
from simulator.scenario.assumptions import WEIGHTED_MARGIN
from simulator.store.counts import ABOUT_HALF

CLEARLY_MORE = 0.1
STANDARD_ERRORS = 3.3  # at which the trial of a replication ends
MOST_TASKS = 512
TASKS_AT_ONCE = 16
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly over the final rounds, whatever an attack's period


def suspects(cell: Cell, final_errors: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """All but the replications that were clearly mostly right in the final rounds, and are not in a bad spell."""
    final_tasks = cell.final_rounds * cell.tasks_per_round
    fewest = ABOUT_HALF * cell.evenness * final_tasks  # a locked-in state's errors may fall in the rarest class
    clearly_right = final_errors < fewest - STANDARD_ERRORS * 0.5 * final_tasks**0.5
    return ~clearly_right | (excess > 1)


def locked_in(loop: FeedbackLoop, pool: VoterPool, replications: np.ndarray, suspected: np.ndarray) -> np.ndarray:
    """For each of the loop's replications, which have those numbers."""
    cell, locked, who = loop.cell, np.zeros(len(replications), bool), np.flatnonzero(suspected)
    if not (who.size and cell.rules[loop.name].learns):
        return locked
    held, shrinks = np.arange(len(replications)), not loop.faults.plugins  # a plug-in's state may not bear copying
    wrong_leads = _wrong_answer_leads(loop)
    is_steady = len(cell.final_phases) == 1
    rounds = ceil(min(TASKS_AT_ONCE, 2**20 / cell.asked) / cell.tasks_per_round) if is_steady else 1
    worth = max(1, cell.tasks_per_round * cell.evenness)  # a round tells as much as so many tasks of even classes
    sums, batch = np.zeros((3, who.size)), 0  # of its errors, their excess over plurality's, and the square of that
    answers = np.zeros((len(cell.classes) + 1, who.size))  # how often it gives each, and last none
    while who.size:
        as_in = cell.final_window[-1 - int(batch * GOLDEN % 1 * cell.final_rounds)]
        if shrinks and (batch == 0 or who.size < held.size):
            loop, held = loop.take(np.searchsorted(held, who)), who
        tried = _try(loop, pool, replications[held], as_in, rounds, batch)
        own, usual, weights, decisions = tried[..., np.searchsorted(held, who)]
        sums += (weights * [own, own - usual, own != usual]).sum(axis=1)
        np.add.at(answers, (decisions.astype(int), np.arange(who.size)), weights)
        batch += 1
        tasks = batch * rounds * worth
        error, excess, square = sums / (batch * len(own))
        favourite = answers[:-1].max(axis=0) / (batch * len(own))
        rival = np.maximum(1 / len(cell.classes), favourite - CLEARLY_MORE)  # a guess, or the answer it gives most
        scale = np.inf if tasks >= MOST_TASKS else tasks**0.5
        with np.errstate(invalid="ignore"):  # exactly on a threshold at the end, which is not past it
            worse = (excess - CLEARLY_MORE) / np.sqrt(square - excess**2 + 4 / tasks) * scale
            leads = (rival - (1 - error)) * 2 * scale if wrong_leads is None else wrong_leads[who]
            evidence = np.minimum((error - ABOUT_HALF) * 2 * scale, np.fmax(leads, worse))
        locked[who] = evidence > 0
        unsure = abs(evidence) < STANDARD_ERRORS
        who, sums, answers = who[unsure], sums[:, unsure], answers[:, unsure]
    return locked


def _wrong_answer_leads(loop: FeedbackLoop) -> np.ndarray | None:
    """∞ where the weighted margin is negative, else -∞. Where it is unknown, the decisions must show it."""
    cell, weights = loop.cell, loop.weights
    if len(cell.final_phases) > 1 or WEIGHTED_MARGIN.declines(cell, cell.rules[loop.name]):
        return None
    leads, counts = cell.population.leads(next(iter(cell.final_phases))), cell.population.layout.counts
    if not len(leads):
        return None
    margins = leads @ np.add.reduceat(weights, counts.cumsum() - counts)
    return np.where(margins.min(axis=0) < -1e-9 * abs(weights).sum(axis=0), np.inf, -np.inf)


def _try(
    loop: FeedbackLoop, pool: VoterPool, replications: np.ndarray, as_in: int, rounds: int, batch: int
) -> np.ndarray:
    """Whether the rule errs on each fresh task, whether plurality does, its weight, and the rule's decision.

    A round's first task is of any class alike. The others follow the prior, since a rule may decide a task by the
    rest of its round. The weighted mean over a round is then unbiased for the mean of the errors in the classes.
    """
    size, baseline = loop.cell.tasks_per_round, FeedbackLoop(loop.cell, BASELINE, len(replications))
    tasks, ballots = fresh_tasks(pool, replications, as_in, rounds * size, batch)
    own = [loop.decide(loop.ask(ballots.of_tasks(slice(n * size, (n + 1) * size)))) for n in range(rounds)]
    errors = np.array([np.concatenate(own), baseline.decide(baseline.ask(ballots))]) != tasks.truths
    weights = loop.cell.class_weights[tasks.truths].reshape(rounds, size, -1)
    weights /= weights.mean(axis=1, keepdims=True)
    return np.array([*errors, weights.reshape(tasks.truths.shape), np.concatenate(own)])
