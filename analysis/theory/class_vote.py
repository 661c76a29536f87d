"""The vote given one true class: its margins δ of equation (24), its kinds of rival, and its ties.

A truth that ties with j rivals wins with probability 1/(j+1) = ∫ u^j du over [0, 1] if ties are random, 0^j in the
worst case and 1^j in the best. Arrays of three are in that order throughout the package.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from analysis.population import Crowd, fingerprint, merge_equal, pool

ROUNDING_NOISE = 1e-13  # relative: some hundreds of a double's last digit
TIE_TOLERANCE = 1e-9  # between weighted scores, relative to the top one, as in the engine
# Costs are counted from array sizes, in steps of roughly a nanosecond, so no result depends on a clock.
PANEL_BUDGET = 3e9


@dataclass(frozen=True)
class ClassMargin:
    """A class's smallest margin, the rival that sets it, and "positive", "zero" or "negative"."""

    delta_min: float
    rival: int
    regime: str


def margins(panel: Crowd) -> np.ndarray:
    """(K, K) array δ[k, l]: the lead of the truth k over class l in expected vote share."""
    return lead(np.diag(panel.pooled)[:, None], panel.pooled)


def class_margins(panel: Crowd) -> list[ClassMargin]:
    """The smallest margin of each class. Among equally close rivals the first is named."""
    delta = margins(panel)
    np.fill_diagonal(delta, np.inf)
    return [_closest_rival(row) for row in delta]


def lead(truth: np.ndarray | float, rival: np.ndarray) -> np.ndarray:
    """`truth - rival`, exactly 0 where the two differ only by rounding."""
    difference = truth - rival
    return np.where(np.abs(difference) <= ROUNDING_NOISE * (truth + rival), 0.0, difference)


def _closest_rival(row: np.ndarray) -> ClassMargin:
    least = float(row.min())
    rival = int(np.argmax(row <= least + ROUNDING_NOISE * abs(least)))
    return ClassMargin(least, rival, {1: "positive", 0: "zero", -1: "negative"}[np.sign(least)])


@dataclass(frozen=True, eq=False)
class ClassVote:
    """The truth against R kinds of rival; rivals of one kind have the same probabilities in every group.

    Attributes:
        counts: (G,) voters in each group.
        truth: (G,) probability of a vote for the truth.
        rivals: (G, R) probability of a vote for one rival of each kind.
        repeats: (R,) rivals of each kind.
        budget: the steps that one quantity may spend on this vote.
        absent: (G,) probability of no vote, which makes the probabilities above add up to 1; None if all vote.
    """

    counts: np.ndarray
    truth: np.ndarray
    rivals: np.ndarray
    repeats: np.ndarray
    budget: float = PANEL_BUDGET
    absent: np.ndarray | None = None

    @cached_property
    def voters(self) -> int:
        return int(self.counts.sum())

    @property
    def groups(self) -> int:
        return len(self.counts)

    @cached_property
    def classes(self) -> int:
        return int(self.repeats.sum()) + 1

    @cached_property
    def pooled_truth(self) -> float:
        return float(pool(self.truth, self.counts))

    @cached_property
    def pooled_rivals(self) -> np.ndarray:
        return pool(self.rivals, self.counts)

    @cached_property
    def margins(self) -> np.ndarray:
        return lead(self.pooled_truth, self.pooled_rivals)

    @cached_property
    def gaps(self) -> np.ndarray:
        """(R,) values of (√p[k,k] - √p[k,l])², written so that close probabilities do not cancel."""
        roots = np.sqrt(self.pooled_truth) + np.sqrt(self.pooled_rivals)
        return np.minimum((self.margins / np.where(roots > 0, roots, 1)) ** 2, 1)

    @cached_property
    def bystanders(self) -> np.ndarray:
        """(G, R) probability of voting for neither the truth nor one given rival."""
        # Added up from both sides: 1 - truth - rival would turn an exact 0 into noise.
        mass = self.rivals * self.repeats
        others = self.rivals * (self.repeats - 1)
        others[:, 1:] += np.cumsum(mass[:, :-1], axis=1)
        others[:, :-1] += np.cumsum(mass[:, :0:-1], axis=1)[:, ::-1]
        return others + self.absences[:, None]

    @cached_property
    def absences(self) -> np.ndarray:
        """(G,) probability of no vote."""
        return np.zeros(self.groups) if self.absent is None else self.absent

    @cached_property
    def table(self) -> np.ndarray:
        """(G, K) or (G, K + 1) probabilities: the truth, every rival, and no vote if that can happen."""
        return self.outcomes(np.repeat(self.rivals, self.repeats, axis=1))

    def can_lose(self, weights: np.ndarray | float = 1.0, committee: int | None = None) -> np.ndarray:
        """Whether the truth can lose at all under each tie rule, among all voters or so many of them."""
        weight = np.reshape(weights, (-1, 1))
        # Each voter does its worst for the truth, and a committee takes the worst voters.
        ways = (self.rivals, weight), (self.bystanders, 0.0), (self.truth[:, None], -weight)
        steps = np.max(np.broadcast_arrays(*(np.where(share > 0, step, -np.inf) for share, step in ways)), axis=0)
        order = np.argsort(-steps, axis=0)
        taken = np.diff(np.minimum(np.cumsum(self.counts[order], axis=0), committee or self.voters), axis=0, prepend=0)
        lead = (taken * np.take_along_axis(steps, order, axis=0)).sum(axis=0).max()
        slack = TIE_TOLERANCE * np.abs(weight).max()
        return np.array([lead >= -slack, lead >= -slack, lead > slack])

    @cached_property
    def possible(self) -> np.ndarray:
        """(3,) whether an error is possible under plurality."""
        return self.can_lose()

    def generator(self, *more: np.ndarray, seed: int = 0) -> np.random.Generator:
        """A stream of its own, so that the estimates of different classes are independent."""
        own = fingerprint(np.column_stack([self.truth, self.rivals, *more]))
        return np.random.default_rng([seed, zlib.crc32(own.tobytes())])

    def simplified(self) -> "ClassVote":
        """The same error with less work: groups alike in this class merged, voteless rivals dropped."""
        rows, counts = merge_equal(self.outcomes(self.rivals), self.counts)
        rows, absent = (rows, None) if self.absent is None else (rows[:, :-1], rows[:, -1])
        voted = np.flatnonzero(rows[:, 1:].any(axis=0)).tolist() or [0]
        return ClassVote(counts, rows[:, 0], rows[:, 1:][:, voted], self.repeats[voted], self.budget, absent)

    def outcomes(self, rivals: np.ndarray) -> np.ndarray:
        """A row of probabilities for each group: the truth, the given columns, and no vote if that can happen."""
        return np.column_stack([self.truth, rivals, *([] if self.absent is None else [self.absent])])


def class_votes(crowd: Crowd) -> tuple[list[ClassVote], np.ndarray]:
    """The crowd's distinct votes, and for each class the index of its own."""
    matrices, counts, absent = (crowd.matrices, crowd.counts, None) if crowd.all_vote else crowd.cast
    seen: dict[bytes, int] = {}
    parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    index = []
    for key, part in rivals_by_class(matrices):
        if key not in seen:
            seen[key] = len(parts)
            parts.append(part)
        index.append(seen[key])
    return [ClassVote(counts, *part, PANEL_BUDGET / len(parts), absent) for part in parts], np.array(index)


def rivals_by_class(matrices: np.ndarray) -> Iterator[tuple[bytes, tuple[np.ndarray, np.ndarray, np.ndarray]]]:
    """For each class: a key shared by those that differ only in their labels, and its truth, rivals and repeats."""
    for k in range(matrices.shape[1]):
        columns = matrices[:, k].T
        rivals, repeats = merge_equal(np.delete(columns, k, axis=0), np.ones(len(columns) - 1, np.int64))
        key = fingerprint(columns[k]).tobytes() + fingerprint(rivals).tobytes() + repeats.tobytes()
        yield key, (columns[k], rivals.T, repeats)


@cache
def tie_rules(nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """Points u (nodes + 2,) and weights (3, nodes + 2); exact for up to 2 · nodes - 1 tied rivals."""
    roots, gauss = np.polynomial.legendre.leggauss(nodes)
    weights = np.zeros((3, nodes + 2))
    weights[0, :nodes] = gauss / gauss.sum()
    weights[1, nodes] = weights[2, nodes + 1] = 1
    return np.append((roots + 1) / 2, [0, 1]), weights


def losing_probability(beaten: np.ndarray, tied: np.ndarray) -> np.ndarray:
    """(3, n) probability of an error, given whether a rival is ahead and how many are level."""
    return np.where(beaten, 1.0, [tied / (tied + 1), tied > 0, np.zeros(len(tied))])
