"""The steps of a fit in their order, and what it hands back."""

import tomllib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from simulator.real_votes.fit.evidence import gather
from simulator.real_votes.fit.findings import describe
from simulator.real_votes.fit.scenario_file import scenario_text
from simulator.real_votes.fit.thinning import thinning
from simulator.real_votes.fit.voters import fit_voters
from simulator.real_votes.table import VoteTable


@dataclass(frozen=True)
class Fit:
    """
    Attributes:
        text: The scenario as commented TOML.
        model: "panel" or "pool".
        groups: For each `group` of real voters: their expected number, `voters`, their `vote_share` and `accuracy`.
            Without gold, the last is `agreement` with the consensus.
        voters: For each real `voter`: its `votes`, its likeliest `group`, and the `chance` that it is in it.
        thinning: For each `cap` on the votes a task: the mean `votes` left, and plurality's error as `predicted`
            and `observed`, the latter with `observed_low` and `observed_high`. The last row has no cap. With gold
            these are of the gold tasks, and without they are disagreements with the consensus.
        findings: What the fit rests on, what it found, and last the scenario's `warnings`.
        notes: What reading dropped, merged or kept.
        tables: `groups` and `thinning` as they are printed, by their headings.
    """

    text: str = field(repr=False)
    model: str
    groups: pd.DataFrame
    voters: pd.DataFrame = field(repr=False)
    thinning: pd.DataFrame
    findings: list[str]
    notes: list[str]
    tables: dict[str, list[list[str]]] = field(repr=False)

    @property
    def scenario(self) -> dict[str, Any]:
        return tomllib.loads(self.text)


def fit_table(table: VoteTable, origin: str, model: str | None = None, gold_sample: str | None = None) -> Fit:
    evidence = gather(table, gold_sample)
    fitted, on_evidence = fit_voters(table, evidence, model)
    thinned = thinning(evidence, on_evidence)
    members = fitted.groups.members  # (voters, groups): the chance that each is in each
    names, votes = np.array(fitted.names), np.bincount(table.voter)
    groups = pd.DataFrame({"group": names, "voters": members.sum(axis=0), "vote_share": votes @ members / votes.sum()})
    accuracy = np.einsum("gkk,k->g", fitted.groups.matrices, fitted.prior)
    groups["accuracy" if evidence.on_gold else "agreement"] = accuracy
    likeliest = {"group": names[members.argmax(axis=1)], "chance": members.max(axis=1)}
    voters = pd.DataFrame({"voter": table.voters, "votes": votes, **likeliest})
    found = describe(table, evidence, fitted, groups, thinned)
    text, sentences = scenario_text(origin, table, fitted, found), found.facts + found.warnings
    return Fit(text, fitted.assignment.model, groups, voters, thinned, sentences, list(table.notes), found.tables)
