"""A fit in words, the same in the terminal and in the file."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis import theory
from analysis.wording import counted, number, percent
from simulator.real_votes.fit import PANEL
from simulator.real_votes.fit.difficulty import CONVINCING, lost_share
from simulator.real_votes.fit.evidence import FEWEST_GOLD, Evidence
from simulator.real_votes.fit.voters import FittedVoters
from simulator.real_votes.reading import listed, quoted
from simulator.real_votes.table import VoteTable

FEW_VOTES = 5  # a task; with fewer, many spreads of difficulty fit alike
FEW_TASKS = 10  # of a class
FEW_UNVOTED = 0.001  # of the tasks: no more than that without a vote is not mentioned


@dataclass(frozen=True)
class Findings:
    """
    Attributes:
        warnings: Limits on the scenario's answers. They go with the file, for `size` to repeat.
        tables: By their headings, each a header and rows.
    """

    on_gold: bool
    facts: list[str]
    warnings: list[str]
    tables: dict[str, list[list[str]]]


def describe(
    whole: VoteTable, evidence: Evidence, fitted: FittedVoters, groups: pd.DataFrame, thinned: pd.DataFrame
) -> Findings:
    facts = [
        _data_used(whole, evidence),
        _panel_or_pool(whole, fitted),
        _difficulty(evidence, fitted),
        _beyond_gold(whole, evidence, fitted),
        f"The prediction is up to {_largest_miss(thinned):.3f} from the table's own figures, which the fit has seen.",
    ]
    warnings = [
        _limits_of_the_evidence(evidence, thinned),
        _misfit(evidence, thinned, fitted.draws),
        _rough_difficulty(evidence, fitted),
        _rare_classes(evidence),
    ]
    heading = f"Plurality's {_measure(evidence)} as the votes of each task are thinned at random:"
    tables = {"The real voters:": _group_rows(groups), heading: _thinning_rows(thinned)}
    return Findings(evidence.on_gold, list(filter(None, facts)), list(filter(None, warnings)), tables)


def _group_rows(groups: pd.DataFrame) -> list[list[str]]:
    rows = groups.itertuples(index=False)
    fields = [[name, f"{voters:,.0f}", f"{share:.1%}", f"{right:.3f}"] for name, voters, share, right in rows]
    return [["group", "voters", "of the votes", groups.columns[-1]], *fields]


def _thinning_rows(thinned: pd.DataFrame) -> list[list[str]]:
    rows = [["votes a task", "predicted", "observed", "95% interval"]]
    for row in thinned.itertuples():
        votes = f"all ({row.votes:.3g})" if pd.isna(row.cap) else f"up to {row.cap}"
        interval = f"{row.observed_low:.3f} to {row.observed_high:.3f}"
        rows.append([votes, f"{row.predicted:.3f}", f"{row.observed:.3f}", interval])
    return rows


def _measure(evidence: Evidence) -> str:
    """Without gold, an error cannot be measured."""
    return "error" if evidence.on_gold else "disagreement with the consensus"


def _data_used(whole: VoteTable, evidence: Evidence) -> str:
    table = evidence.table
    extent = f"{counted(len(table.task), 'vote')} by {counted(len(table.voters), 'voter')}"
    extent = f"Fitted to {extent} on {counted(len(table.tasks), 'task')}"
    if not evidence.on_gold:
        gold = f"Gold covers {table.has_gold.sum():,} of them, and would need {FEWEST_GOLD} picked at random."
        return f"{extent}, against a consensus of the votes. {gold if table.has_gold.any() else 'There is no gold.'}"
    sentences = [f"{extent}, against the gold."]
    if others := len(whole.tasks) - len(table.tasks):
        sentences += [f"Who votes how often is taken from the whole table, with its {counted(others, 'other task')}."]
    if unknown := len(whole.voters) - len(table.voters):
        verb = "is" if unknown == 1 else "are"
        sentences += [f"The {counted(unknown, 'voter')} without gold {verb} taken to be like the rest."]
    return " ".join(sentences)


def _panel_or_pool(whole: VoteTable, fitted: FittedVoters) -> str:
    assignment = fitted.assignment
    low, high = np.quantile(np.bincount(whole.task), [0.1, 0.9], method="nearest")
    real = f"Most tasks have {counted(low, 'vote') if low == high else f'{low:,} to {high:,} votes'}."
    voters = f"{assignment.counts.sum():,}"
    if assignment.model == PANEL:
        alike = (
            " Each vote comes from a real voter at random, so there is nothing to weight. To study weighting, "
            "--model pool keeps the groups, but lets the number of votes vary by chance."
        )
        panel = f"{real} The scenario is a panel of {voters}: voter_count is the votes a task."
        return panel + (alike if len(fitted.names) > 1 else "")
    if (assignment.participation == 1).all():
        return f"{real} All {voters} voters of the scenario vote: voter_count is the votes a task."
    unvoted = f" {percent(assignment.unvoted)} of its tasks get no vote: errors in a run, but left out below."
    return (
        f"{real} The scenario is a pool of {voters} who each take a task by chance: voter_count is the pool, which "
        f"casts {number(assignment.votes_a_task)} votes a task.{unvoted if assignment.unvoted > FEW_UNVOTED else ''}"
    )


def _difficulty(evidence: Evidence, fitted: FittedVoters) -> str:
    """What more votes cannot fix: hard tasks if the scenario has them, or else a margin of 0 or less."""
    score = f"z = {fitted.difficulty.clustering:.1f}"
    if len(fitted.shares) > 1:
        pooled = np.array([crowd.pooled for _, crowd in fitted.parts])
        lost = lost_share(fitted.shares, pooled, fitted.prior)
        bound = "" if evidence.on_gold else "at least "
        floor = f" On {bound}{percent(lost)} of its tasks a wrong class leads, which more votes cannot fix."
        graded = f"The scenario has {len(pooled)} degrees of difficulty (errors gather on tasks with {score})."
        return graded + (floor if lost else "")
    margins = theory.class_margins(fitted.parts[0][1].panel)
    worst = min(np.flatnonzero(fitted.prior), key=lambda truth: margins[truth].delta_min)
    delta = margins[worst].delta_min
    truth, rival = (quoted(evidence.table.classes[place]) for place in (worst, margins[worst].rival))
    return (
        f"The scenario has no hard tasks ({score}). The smallest margin is δ = {number(delta)}, of {truth} against "
        f"{rival}{'' if delta > 0 else ', which more votes cannot fix'}."
    )


def _beyond_gold(whole: VoteTable, evidence: Evidence, fitted: FittedVoters) -> str:
    if len(whole.tasks) == len(evidence.sizes):
        return ""
    return (
        f"On the whole table, plurality's predicted error is {number(fitted.voted_error)}. Only the gold tasks can "
        f"check the scenario, so below it has their {evidence.sizes.mean():.3g} votes a task."
    )


def _largest_miss(thinned: pd.DataFrame) -> float:
    return float((thinned["predicted"] - thinned["observed"]).abs().max())


def _limits_of_the_evidence(evidence: Evidence, thinned: pd.DataFrame) -> str:
    if not evidence.on_gold:
        return (
            "The fit is to a consensus of the votes, which cannot reveal a wrong majority: the true error may be far "
            f"higher than any given here. Gold on {FEWEST_GOLD} or more random tasks would show it."
        )
    last = thinned.iloc[-1]
    return (
        f"The fit rests on {counted(len(evidence.sizes), 'gold task')}, which put plurality's error at "
        f"{last.observed_low:.3f} to {last.observed_high:.3f} with {last.votes:.3g} votes a task. For more votes, it "
        "extrapolates."
    )


def _misfit(evidence: Evidence, thinned: pd.DataFrame, draws: int) -> str:
    """Warns of a prediction outside the observed interval, widened by two standard errors of the draws behind both."""
    noise = 2 * np.sqrt(2 * thinned["observed"] * (1 - thinned["observed"]) / draws)
    if thinned["predicted"].between(thinned["observed_low"] - noise, thinned["observed_high"] + noise).all():
        return ""
    return (
        f"The fit misses the table's own {_measure(evidence)} by up to {_largest_miss(thinned):.3f}, which is more "
        "than chance explains, so take the scenario as rough."
    )


def _rough_difficulty(evidence: Evidence, fitted: FittedVoters) -> str:
    is_proven = fitted.difficulty.clustering >= CONVINCING
    if len(fitted.shares) == 1 and is_proven:
        return "Errors gather on some tasks, but a file has no room for so many matrices: the scenario is too hopeful."
    if len(fitted.shares) == 1:
        return "The votes show no hard tasks. Any that they missed would set a floor under the error."
    if not is_proven:
        return "The votes suggest hard tasks but do not prove them, so the floor that they set is rough."
    few = np.median(evidence.sizes) < FEW_VOTES
    return f"With under {FEW_VOTES} votes a task, the floor that hard tasks set is rough." if few else ""


def _rare_classes(evidence: Evidence) -> str:
    tasks = evidence.prior * len(evidence.sizes)
    rare = [name for name, own in zip(evidence.table.classes, tasks, strict=True) if own < FEW_TASKS]
    return f"Under {FEW_TASKS} tasks are of the class {listed(rare)}, so those rows are rough." if rare else ""
