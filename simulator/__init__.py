"""Plurality voting against weighted truth discovery, simulated. The names here are the Python interface."""

from simulator import version  # noqa: F401  (first, as it checks what `analysis` would import)
from simulator.api import attack, breakdown, check, estimate, replay, report, run, size
from simulator.errors import InputError, RunError
from simulator.learning import learn
from simulator.real_votes.fit import fit
from simulator.real_votes.fuse import fuse
from simulator.real_votes.reading import Layout
from simulator.registry import load_plugin
from simulator.rules import RULE_KINDS, Reweighting, ReweightingSettings, Rule, RuleSettings, Shape
from simulator.scenario import load_scenario
from simulator.version import __version__
from simulator.voters import VOTER_KINDS, Tasks, Turn, VoterGroup
from simulator.voters.sensor import Sensor
from simulator.votes import Ballots, Decisions, Votes

register_rule = RULE_KINDS.register
register_voter = VOTER_KINDS.register

__all__ = [
    "Ballots",
    "Decisions",
    "InputError",
    "Layout",
    "Reweighting",
    "ReweightingSettings",
    "Rule",
    "RuleSettings",
    "RunError",
    "Sensor",
    "Shape",
    "Tasks",
    "Turn",
    "VoterGroup",
    "Votes",
    "__version__",
    "attack",
    "breakdown",
    "check",
    "estimate",
    "fit",
    "fuse",
    "learn",
    "load_plugin",
    "load_scenario",
    "register_rule",
    "register_voter",
    "replay",
    "report",
    "run",
    "size",
]
