"""Every rule that turns votes into decisions, in rounds or on a table, in one registry."""

# ruff: noqa: F401, I001  (importing registers them, in the order that `list` shows)
from simulator.rules import plurality, reweighting, dawid_skene, stake, guarded, bayes
from simulator.rules.tables import ebcc, recommended, ability_models, m_msr
from simulator.rules.reweighting import Reweighting, ReweightingSettings
from simulator.rules.rule import BASELINE, RULE_KINDS, Rule, Shape
from simulator.rules.settings import FixedSettings, RuleSettings

__all__ = [
    "BASELINE",
    "RULE_KINDS",
    "FixedSettings",
    "Reweighting",
    "ReweightingSettings",
    "Rule",
    "RuleSettings",
    "Shape",
]
