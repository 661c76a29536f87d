"""Small scenarios, and ways to play them."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from simulator import Ballots, Shape, load_scenario
from simulator.model import VotingModel

ROOT = Path(__file__).resolve().parents[1]
CASES = ROOT / "tests/cases"
COMMAND = [sys.executable, str(ROOT / "run.py")]

MIXED = {
    "honest": {"count": 3, "gamma": 0.7},
    "noisy": {"count": 4, "gamma": 0.1},
    "malicious": {"count": 2, "gamma": 0.9},
}
FORMULA_RULES = {
    "sum": {"kind": "truth-discovery"},
    "max": {"kind": "truth-discovery", "normaliser": "max"},
    "log-odds": {"kind": "log-odds"},
    "iwmv": {"kind": "iwmv"},
    "catd": {"kind": "catd"},
}


def scenario(**changes):
    return {"classes": 3, "rounds": 10, "replications": 20, "voters": MIXED, **changes}


def first_cell(source, overrides=None):
    return next(load_scenario(source, overrides).cells())[1]


def cell(**changes):
    return first_cell(scenario(**changes))


def play(cell, replications=None):
    """Everything that happened, as arrays with the round first and the replication last."""
    model = VotingModel(cell, range(cell.replications) if replications is None else replications)
    rounds = []
    while model.running:
        weights = [node.weights for node in model.nodes]
        model.step()
        decisions, heard = zip(*((node.decisions, node.ballots.votes) for node in model.nodes), strict=True)
        rounds.append((model.truths, model.ballots.votes, model.ballots.tie_draws, decisions, heard, weights))
    names = ("truths", "votes", "tie_draws", "decisions", "heard", "weights")
    return dict(zip(names, map(np.array, zip(*rounds, strict=True)), strict=True))


def rule(kind, voters, classes, tasks=1, **settings):
    """One replication of a rule, to be fed by hand."""
    kind, settings = cell(classes=classes, rules={"tested": {"kind": kind, **settings}}).rules["tested"]
    return kind(settings, Shape(voters, classes, tasks, 1))


def ballots(votes, classes):
    """From a vote, or a list of them, for each voter. Ties go to the first class."""
    votes = np.array(votes, np.int16).reshape(len(votes), -1, 1)
    return Ballots(votes, np.zeros(votes.shape[1:]), classes)


def step(rule, votes, classes):
    cast = ballots(votes, classes)
    decisions = rule.decide(cast)
    rule.learn_from(cast, decisions, True)
    return decisions[:, 0].tolist()


def tables(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.csv")}


def command(*words, **options):
    return subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True, timeout=170, **options)


def standard_errors(seen, chance, trials):
    """How far frequencies lie from their chances. An impossible event that happened is infinitely far."""
    gap, spread = np.abs(np.asarray(seen) - chance), np.sqrt(np.asarray(chance) * (1 - np.asarray(chance)) / trials)
    return np.divide(gap, spread, out=np.where(gap > 1e-12, np.inf, 0.0), where=spread > 0)
