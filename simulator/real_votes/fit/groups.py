"""Sorting voters into groups that share a matrix: a mixture, grown by splitting for as long as BIC improves."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

MOST_GROUPS = 8
MOST_ENTRIES = 10**6  # of all matrices, so that the file stays under the limit for a scenario
MOST_PASSES = 100
SETTLED = 1e-7  # relative gain in log-likelihood
SPLIT_PASSES = 5  # before the most promising split is chosen
PRIOR_VOTES = 1.0  # in each row, spread as the broader estimate is, so that a row without votes has one


@dataclass(frozen=True)
class Groups:
    """The most accurate come first.

    Attributes:
        members: (voters, groups) probability that each voter belongs to each group.
        matrices: (groups, K, K), rows the truth.
    """

    members: np.ndarray
    matrices: np.ndarray
    log_likelihood: float


def _shrunk(counts: np.ndarray, broader: np.ndarray) -> np.ndarray:
    rows = counts + PRIOR_VOTES * broader
    return rows / rows.sum(axis=-1, keepdims=True)


def find_groups(confusions: sparse.csr_array, classes: int) -> Groups:
    """`confusions` is (voters, K × K): each voter's count of votes for every truth and label."""
    mixture = _Mixture(confusions, classes)
    best = mixture.refine(np.ones((confusions.shape[0], 1)), 1)
    rows_with_votes = np.count_nonzero(mixture.totals.sum(axis=1))
    parameters_of_a_group = rows_with_votes * (classes - 1) + 1  # its matrix, and its share of the voters
    penalty = parameters_of_a_group * np.log(max(confusions.sum(), 2)) / 2
    entries_of_a_group = 2 * classes**2  # its matrix, and one for hard tasks
    for _ in range(1, min(MOST_GROUPS, confusions.shape[0], MOST_ENTRIES // entries_of_a_group)):
        tries = (mixture.refine(members, SPLIT_PASSES) for members in mixture.splits(best))
        start = max(tries, key=lambda groups: groups.log_likelihood, default=best)
        grown = mixture.refine(start.members, MOST_PASSES)
        if grown.log_likelihood - best.log_likelihood <= penalty:
            break
        best = grown
    order = np.argsort(-np.einsum("gkk,k->g", best.matrices, mixture.totals.sum(axis=1)), kind="stable")
    return Groups(best.members[:, order], best.matrices[order], best.log_likelihood)


class _Mixture:
    def __init__(self, confusions: sparse.csr_array, classes: int) -> None:
        self.counts, self.classes = confusions, classes
        self.totals = confusions.sum(axis=0).reshape(classes, classes)
        sum_over_labels = sparse.kron(sparse.eye_array(classes), np.ones((classes, 1)), "csr")
        self.by_truth = confusions @ sum_over_labels  # (voters, K) votes on each true class
        self.votes = confusions.sum(axis=1)
        accuracy = (np.trace(self.totals) + 1) / (self.totals.sum() + 2)
        self.pooled = _shrunk(self.totals, np.where(np.eye(classes), accuracy, (1 - accuracy) / (classes - 1)))

    def refine(self, members: np.ndarray, passes: int) -> Groups:
        """Expectation-maximisation. The matrices are those of the members that are returned."""
        before = -np.inf
        for _ in range(passes):
            logs = self.counts @ np.log(self._matrices(members)).reshape(members.shape[1], -1).T
            logs += np.log(members.mean(axis=0) + 1e-300)
            each = logsumexp(logs, axis=1, keepdims=True)
            members, now = np.exp(logs - each), float(each.sum())
            if now - before <= SETTLED * abs(now):
                break
            before = now
        return Groups(members, self._matrices(members), now)

    def splits(self, groups: Groups) -> Iterator[np.ndarray]:
        """Each group cut in two: by accuracy, and along the direction in which its voters differ most."""
        for group, matrix in enumerate(groups.matrices):
            inside = groups.members[:, group]
            for direction in (np.eye(self.classes), self._widest(matrix, inside)):
                above = self._excess(matrix, direction) > 0
                if min(inside @ above, inside @ ~above) >= 0.5:
                    yield np.column_stack([np.delete(groups.members, group, axis=1), inside * above, inside * ~above])

    def _matrices(self, members: np.ndarray) -> np.ndarray:
        return _shrunk((self.counts.T @ members).T.reshape(-1, self.classes, self.classes), self.pooled)

    def _excess(self, matrix: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """How far each voter's counts lie from those that the matrix expects, along a direction."""
        return self.counts @ direction.ravel() - self.by_truth @ (matrix * direction).sum(axis=1)

    def _widest(self, matrix: np.ndarray, inside: np.ndarray) -> np.ndarray:
        """The first principal component of the members' residuals, by power iteration."""
        direction = np.random.default_rng(0).standard_normal(matrix.shape)
        for _ in range(10):
            scores = self._excess(matrix, direction) * inside / np.maximum(self.votes, 1)
            direction = (self.counts.T @ scores).reshape(matrix.shape) - (self.by_truth.T @ scores)[:, None] * matrix
            direction /= np.linalg.norm(direction) or 1
        return direction
