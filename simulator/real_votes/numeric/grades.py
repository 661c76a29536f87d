"""What the order of the classes adds to the recommended answer, where they are grades."""

from dataclasses import replace

import numpy as np

from analysis.columns import ORDINAL
from simulator.real_votes.numeric.consensus import recommend
from simulator.real_votes.numeric.votes import NumericVotes
from simulator.real_votes.table import VoteTable
from simulator.rules.tables.recommended import Recommendation
from simulator.votes import Votes

ORDER_SHARE = 1 / 3  # too little to move the median where the models of classes are over three quarters sure
ROUNDING = 1 / 12  # the variance that rounding to a whole grade adds


def with_order(consensus: Recommendation, table: VoteTable, votes: Votes) -> Recommendation:
    """Mixes in a bell around the recommended score, as wide as the task's votes. Between two camps it means nothing."""
    if table.scale != ORDINAL:
        return consensus
    candidates, posteriors = consensus.candidates, consensus.posteriors
    if not consensus.by_camp:
        numeric = NumericVotes.of(table)
        scores = recommend(numeric).labels
        squares = numeric.sums((numeric.value - numeric.spread(scores)) ** 2)
        usual = squares.sum() / max(len(numeric.value) - numeric.tasks, 1)
        variances = candidates.spread((squares + usual) / numeric.per_task + ROUNDING)
        logs = -((table.values[candidates.label] - candidates.spread(scores)) ** 2) / (2 * variances)
        bell = candidates.shares(np.exp(logs - candidates.spread(candidates.maxima(logs))))
        posteriors = (1 - ORDER_SHARE) * posteriors + ORDER_SHARE * bell
    chosen = candidates.least_loss(votes, consensus.by_camp[0] if consensus.by_camp else posteriors, table.values)
    return replace(consensus, labels=chosen.labels, ties=chosen.ties, posteriors=posteriors)
