"""M-MSR, from Ma and Olshevsky, "Adversarial Crowdsourcing Through Robust Rank-One Matrix Completion"."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from simulator import kernels
from simulator.memory import check_memory
from simulator.rules.rule import RULE_KINDS, Rule
from simulator.rules.settings import FixedSettings, Passes
from simulator.rules.tables.confusion_em import iterate
from simulator.rules.tables.fingerprints import fingerprints, rehash
from simulator.settings import Whole
from simulator.votes import Decisions, Votes

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BYTES_PER_PAIR = 80  # of voters, at the peak of counting their agreements
MOST_PAIRED = 100  # votes of a task, as their pairs are their square
SETTLED = 1e-5  # the largest change of a skill in one pass
SIGN_PASSES = 200


@RULE_KINDS.register("m-msr")
class MMsr(Rule):
    """Matrix mean-subsequence-reduced: weights from how often pairs of voters agree, with outlying pairs left out.

    A voter of accuracy p has the skill s = (K p − 1) / (K − 1). Two who agree on a share A of their tasks give
    C = (K A − 1) / (K − 1), whose mean is s s'. Each |s| is a mean of |C| / |s'| over the voter's partners, less the
    `trim` most extreme on either side: by default one under half the fewest partners that a voter has. The weight is
    ln((K − 1) p / (1 − p)), with s kept 1 / √tasks from its limits.
    """

    plain_words = "It weights voters by how often pairs of them agree, and leaves out pairs that do not fit."
    on_request: ClassVar[bool] = True
    votes_by_weight = False  # its weights come of the votes that they weigh
    fit_cost = 1_000_000, 320

    class Settings(FixedSettings):
        iterations: Passes = 500
        trim: Annotated[Whole, Field(ge=0, le=10**9)] | None = None

    @classmethod
    def fit(cls, votes: Votes, settings: Any) -> Decisions:
        rivals, margin = max(votes.classes - 1, 1), (votes.tasks + 1) ** -0.5
        products = agreement(votes)
        products.data = ((rivals + 1) * products.data - 1) / rivals
        first, sizes = products.indptr.astype(np.int64), np.abs(products.data)
        trim = max(np.diff(first).min() // 2 - 1, 0) if settings.trim is None else settings.trim

        def one_pass(skills: np.ndarray) -> tuple[np.ndarray, float]:
            means = kernels.trimming.trimmed_means(first, sizes / skills[products.indices], skills, trim)
            # The paper alternates between two factors. The geometric mean has their fixed point, and no drift in scale.
            renewed = np.maximum(np.sqrt(skills * means), margin / 10)
            return renewed, np.abs(renewed - skills).max()

        skills, passes, settled = iterate(one_pass, np.full(votes.voters, 0.5), settings.iterations, SETTLED)
        skills = np.clip(skills * _signs(products, votes.swaps_equal_camps), min(margin - 1 / rivals, 0), 1 - margin)
        weights = np.log((1 + rivals * skills) / (1 - skills))
        return Decisions(*votes.weighted_vote(weights)[:2], passes, settled, weights)


def agreement(votes: Votes) -> "csr_array":
    """(voters, voters), with an entry, 0 too, for each two who share a task: the share of those where they agree."""
    from scipy.sparse import csr_array

    def meetings(keys: np.ndarray) -> "csr_array":
        rows = np.unique(keys, return_inverse=True)[1]
        present = csr_array((np.ones(len(rows)), (rows, votes.voter)), (rows.max() + 1, votes.voters))
        return csr_array(present.T @ present)

    most_pairs = min(int(votes.per_task @ np.minimum(votes.per_task, MOST_PAIRED)), votes.voters**2)
    check_memory(BYTES_PER_PAIR * most_pairs, "the rule m-msr", "Leave it out, by naming the others with --rule.")
    lots = _lots(votes)
    # As imaginary parts the agreements keep their places, even where they are 0.
    pairs = (meetings(lots) + 1j * meetings(lots * votes.classes + votes.label)).tocoo()
    apart = pairs.row != pairs.col
    return csr_array(((pairs.data.imag / pairs.data.real)[apart], (pairs.row[apart], pairs.col[apart])), pairs.shape)


def _lots(votes: Votes) -> np.ndarray:
    """For each vote, a number that it shares with those it is paired with: its task's, or a random part of them."""
    keys, parts = votes.derived(fingerprints), -(-votes.per_task // MOST_PAIRED)
    rank = np.argsort(np.lexsort((rehash(keys.tasks[votes.task] + keys.voters[votes.voter], "lot"), votes.task)))
    return votes.first[votes.task] + rank % parts[votes.task]


def _signs(products: "csr_array", swaps_equal_camps: bool) -> np.ndarray:
    """Those of the leading eigenvector of a lazy walk on the products' signs.

    The products fix them only up to a flip of each connected group of voters, so most of a group are made positive.
    """
    from scipy.sparse.csgraph import connected_components

    edges, partners = products.sign(), np.diff(products.indptr).clip(1)
    vector = np.ones(len(partners))
    for _ in range(SIGN_PASSES):
        vector = (vector + edges @ vector / partners) / 2
    signs, group = np.where(vector < 0, -1, 1), connected_components(edges != 0, directed=False)[1]
    lead = np.bincount(group, signs)[group]
    return np.where((lead < 0) | ((lead == 0) & swaps_equal_camps), -signs, signs)
