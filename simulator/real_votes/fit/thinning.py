"""Plurality's error on the real votes and on the scenario's, as both are thinned to a few votes a task."""

import numpy as np
import pandas as pd
from scipy import sparse

from analysis.statistics import binomial
from simulator.real_votes.fit.evidence import Evidence
from simulator.real_votes.fit.voters import FittedVoters, plurality_errors

LEVELS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100, 200, 500, 1000)


def thinning(evidence: Evidence, fitted: FittedVoters) -> pd.DataFrame:
    """A row for each cap on the votes a task, and a last one with no cap."""
    rng, table = np.random.default_rng(1), evidence.table
    shape = (len(table.tasks), evidence.classes)
    tallies = sparse.csr_array((np.ones(len(table.task), np.int32), (table.task, table.label)), shape)
    truths = sparse.csr_array((evidence.weight, (evidence.task, evidence.truth)), shape)
    draws = fitted.draws
    repeated = np.arange(draws // shape[0] * shape[0]) % shape[0]
    chosen = repeated if len(repeated) else rng.choice(shape[0], draws, replace=False)
    real, drawn = (tallies[chosen].toarray(), truths[chosen].toarray()), fitted.simulated
    rows: list[tuple[int | None, float, float, float]] = []
    for cap in LEVELS[: np.searchsorted(LEVELS, np.median(evidence.sizes))]:  # those under the median
        observed, predicted = (plurality_errors(_thin(votes, cap, rng), truth).mean() for votes, truth in (real, drawn))
        rows.append((cap, np.minimum(evidence.sizes, cap).mean(), predicted, observed))
    parts = np.array_split(np.arange(shape[0]), shape[0] // draws + 1)
    observed = sum(plurality_errors(tallies[part].toarray(), truths[part].toarray()).sum() for part in parts) / shape[0]
    rows.append((None, evidence.sizes.mean(), fitted.voted_error, observed))
    frame = pd.DataFrame(rows, columns=["cap", "votes", "predicted", "observed"]).astype({"cap": "Int64"})
    _, frame["observed_low"], frame["observed_high"] = binomial(frame["observed"] * shape[0], shape[0])
    return frame


def _thin(tallies: np.ndarray, cap: int, rng: np.random.Generator) -> np.ndarray:
    """At most `cap` of each row's votes, drawn without replacement."""
    kept, others = np.zeros_like(tallies), tallies.sum(axis=1)
    wanted = np.minimum(others, cap)
    for label, votes in enumerate(tallies.T):
        others = others - votes
        kept[:, label] = rng.hypergeometric(votes, others, wanted)
        wanted = wanted - kept[:, label]
    return kept
