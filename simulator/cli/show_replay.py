"""What `replay` prints: how the first rounds went, those in which the worst spell began, and the last."""

import numpy as np
import pandas as pd

from analysis.results import BASELINE
from analysis.table import Table
from analysis.wording import counted, percent
from simulator.cli.terminal import say, show
from simulator.study.replay import Replay
from simulator.study.summary import BAD_SPELL_ROUNDS

FIRST_ROUNDS = 8
AROUND_A_SPELL = np.arange(-1, 4)
MOST_GROUPS = 4
MOST_LABELS = 3


def show_replay(replay: Replay) -> None:
    votes, groups = replay.votes, replay.votes["group"].unique()
    by_rule = replay.decisions.groupby("rule", observed=True)
    for rule, decisions in by_rule:
        doubt = " In the run it may have decided otherwise." if rule in replay.doubts else ""
        say(f"In replication {replay.replication}, {rule} {_errors(decisions)}.{doubt}", "bold")
        if rule != BASELINE or len(by_rule) == 1:
            tasks = decisions[(decisions["task"] == 1) & decisions["round"].isin(_rounds_to_show(decisions))]
            cast = votes[(votes["rule"] == rule) & (votes["task"] == 1) & votes["round"].isin(tasks["round"])]
            pairs = zip(tasks.to_dict("records"), cast.groupby("round"), strict=True)
            rows = [_row(task, own, groups[:MOST_GROUPS]) for task, (_, own) in pairs]
            show(Table(["round", "truth", "decision", *groups[:MOST_GROUPS]], rows))
            say()
    say("Each round's first task. A group shows its share of the weight, then its commonest votes as class×voters.")
    if (votes["weight"] < 0).any():
        say("Negative weights count against the class voted for, and lower their group's share.")
    if len(groups) > MOST_GROUPS:
        say(f"The tables leave out the last {counted(len(groups) - MOST_GROUPS, 'group')}.")
    say(f"Every vote and weight, and a figure: {replay.folder}")


def _errors(decisions: pd.DataFrame) -> str:
    undecided = decisions["decision"].isna().sum()
    text = f"erred on {(~decisions['correct']).sum():,} of {counted(len(decisions), 'task')}"
    return f"{text}, of which it left {undecided:,} undecided" if undecided else text


def _rounds_to_show(decisions: pd.DataFrame) -> list[int]:
    """The first few, the last, and those around the onset of the worst spell if that was a bad one."""
    errors = 1 - decisions.groupby("round")["correct"].mean().to_numpy()
    lead = np.append(0, np.cumsum(2 * errors - 1)).round(9)  # of errors over right decisions, after each round
    excess = lead - np.minimum.accumulate(lead)
    rounds = [*range(1, FIRST_ROUNDS + 1), len(errors)]
    if excess.max() >= BAD_SPELL_ROUNDS:
        onset = np.flatnonzero(excess[: excess.argmax()] == 0)[-1] + 1
        rounds += (onset + AROUND_A_SPELL).tolist()
    return rounds


def _row(task: dict, cast: pd.DataFrame, groups: list[str]) -> list[str]:
    """A task's decision, and how each group voted on it. Where no voter has any weight, all count the same."""
    decision = task["decision"] if task["correct"] else f"{task['decision']} (wrong)"
    weights = cast["weight"] if cast["weight"].any() else cast["weight"] + 1
    members = (cast["group"] == group for group in groups)
    shares = (f"{_percent(weights[of].sum() / weights.abs().sum())}: {_commonest(cast['vote'][of])}" for of in members)
    return [str(task["round"]), task["truth"], "none" if pd.isna(task["decision"]) else decision, *shares]


def _percent(share: float) -> str:
    share = round(share, 12)  # weights that cancel leave a trace of rounding
    return ("-" if share < 0 else "") + percent(abs(share))


def _commonest(votes: pd.Series) -> str:
    counts = votes.value_counts().loc[lambda count: count > 0]
    more = " …" if len(counts) > MOST_LABELS else ""
    return " ".join(f"{label}×{count}" for label, count in counts.head(MOST_LABELS).items()) + more or "absent"
