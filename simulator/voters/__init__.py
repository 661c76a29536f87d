"""The kinds of voter. A kind describes a group; the model makes a Mesa agent of each member."""

# ruff: noqa: F401  (importing registers them, in the order that `list` shows)
from simulator.voters import kinds, sensor, strategic
from simulator.voters.group import VOTER_KINDS, Member, Tasks, VoterGroup
from simulator.voters.turn import Turn

__all__ = ["VOTER_KINDS", "Member", "Tasks", "Turn", "VoterGroup"]
