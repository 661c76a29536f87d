"""The one type for a population of independent voters, which the engine and the theory share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

SUM_TOLERANCE = 1e-9  # by which given probabilities may miss a sum of 1
SUM_ROUNDING = 1e-15  # by which rounding alone makes them miss it
MOST_VOTERS = 2**62  # so that counts add up within 64 bits
NOISE_BITS = 8  # of a double's 52: entries that agree to about 13 digits count as equal
# What the engine and the theory both call locked in:
ABOUT_HALF = 0.45  # the state's least mean error over the classes: one that ignores the truth counts
CLEARLY_MORE = 0.1  # by which it errs more than plurality, unless a wrong answer leads


@dataclass(frozen=True, eq=False, init=False)
class Crowd:
    """Rows of alike voters, who vote independently given the truth. Rows and numbers are kept as given, read-only.

    Args:
        matrices: (G, K, K). `matrices[g, k, l]` is the probability that a vote from row g is l when the truth is k.
        counts: (G,) whole numbers of voters.
        participation: (G,) probability that a voter takes part in a task, whatever the others do; 1 by default.
        prior: (K,) probability of each true class; uniform by default.
        groups: (G,) the name of each row's group, which rows may share; "0", "1", ... by default.

    Raises:
        ValueError: for a wrong shape, anything that is not a probability, or no voter who ever votes.
    """

    matrices: np.ndarray
    counts: np.ndarray
    participation: np.ndarray
    prior: np.ndarray
    groups: np.ndarray

    def __init__(
        self,
        matrices: ArrayLike,
        counts: ArrayLike,
        participation: ArrayLike | None = None,
        prior: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> None:
        stack = checked_matrices(matrices)
        sizes = _checked_counts(counts, len(stack))
        names = np.arange(len(stack)) if groups is None else groups
        fields = {
            "matrices": stack,
            "counts": sizes,
            "participation": _checked_participation(participation, sizes),
            "prior": checked_prior(prior, stack.shape[1]),
            "groups": _one_per_row(np.array(names, dtype=str), len(stack), "groups"),
        }
        for name, array in fields.items():
            array.setflags(write=False)
            object.__setattr__(self, name, array)

    @property
    def voters(self) -> int:
        """M, the number of voters."""
        return int(self.counts.sum())

    @property
    def classes(self) -> int:
        """K, the number of classes."""
        return self.matrices.shape[1]

    @property
    def all_vote(self) -> bool:
        """Whether every voter takes part in every task."""
        return bool((self.participation[self.counts > 0] == 1).all())

    @cached_property
    def pooled(self) -> np.ndarray:
        """(K, K) matrix of a vote picked at random from those cast."""
        matrix = pool(self.matrices, self.counts * self.participation)
        matrix.setflags(write=False)
        return matrix

    @cached_property
    def panel(self) -> "Crowd":
        """Voters who all vote, with the same pooled matrix. Only if these all vote too has it the same error."""
        matrices, prior = normalised(self.matrices), normalised(self.prior)
        if self.all_vote:
            return Crowd(*merge_equal(matrices, self.counts), prior=prior)
        return Crowd(normalised(pool(matrices, self.counts * self.participation)[None]), [self.voters], prior=prior)

    @cached_property
    def cast(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each distinct row that ever votes: its matrix times its participation, count and rate of absence."""
        scaled = (normalised(self.matrices) * self.participation[:, None, None]).reshape(len(self.counts), -1)
        rows = np.column_stack([scaled, 1 - self.participation])
        rows, counts = merge_equal(rows, self.counts * (self.participation > 0))
        return rows[:, :-1].reshape(-1, self.classes, self.classes), counts, rows[:, -1]


def Panel(matrices: ArrayLike, counts: ArrayLike, prior: ArrayLike | None = None) -> Crowd:
    """A `Crowd` whose voters all vote, with equal matrices merged and empty rows dropped."""
    return Crowd(matrices, counts, prior=prior).panel


def pool(items: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The mean over the first axis, weighted by `counts`."""
    # NumPy sums pairwise only along a contiguous axis; a plain sum of 1e5 groups would blur δ = 0.
    return np.multiply(np.moveaxis(items, 0, -1), counts / counts.sum(), order="C").sum(axis=-1)


def normalised(rows: np.ndarray) -> np.ndarray:
    """Distributions along the last axis, rescaled where their sum is further from 1 than rounding explains."""
    sums = rows.sum(axis=-1, keepdims=True)
    return rows / np.where(np.abs(sums - 1) < SUM_ROUNDING, 1, sums)


def fingerprint(values: np.ndarray) -> np.ndarray:
    """Integers that are equal where non-negative floats differ only by rounding noise."""
    bits = np.add(values, 0.0, order="C").view(np.int64)  # adding 0 turns -0.0 into 0.0
    bits += 1 << (NOISE_BITS - 1)
    bits >>= NOISE_BITS
    return bits


def merge_equal(items: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct items with a count above 0, in an order fixed by their content, and their counts."""
    keys = fingerprint(items).reshape(len(items), -1)  # np.unique would make three more copies
    order = np.argsort(keys.view(f"V{keys.shape[1] * keys.itemsize}").ravel(), kind="stable")
    keys = keys[order]
    starts = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]).any(axis=1)))
    del keys
    totals = np.add.reduceat(counts[order], starts)
    return items[order[starts][totals > 0]], totals[totals > 0]


def checked_matrices(matrices: ArrayLike) -> np.ndarray:
    stack = np.array(matrices, dtype=float, order="C")
    if stack.ndim != 3 or stack.shape[1] != stack.shape[2] or stack.shape[1] < 2:
        raise ValueError(f"matrices must have shape (groups, K, K) with K >= 2, not {stack.shape}")
    return checked_distributions(stack, "matrices")


def checked_prior(prior: ArrayLike | None, classes: int) -> np.ndarray:
    shares = np.full(classes, 1 / classes) if prior is None else np.array(prior, dtype=float)
    if shares.shape != (classes,):
        raise ValueError(f"prior must have shape ({classes},), not {shares.shape}")
    return checked_distributions(shares, "prior")


def checked_distributions(rows: np.ndarray, name: str) -> np.ndarray:
    if not (np.isfinite(rows) & (rows >= 0)).all():
        raise ValueError(f"{name} must hold finite numbers of 0 or more")
    sums = rows.sum(axis=-1, keepdims=True)
    wrong = np.argwhere(np.abs(sums - 1) > SUM_TOLERANCE)
    if len(wrong):
        place = "".join(f"[{index}]" for index in wrong[0][:-1])
        raise ValueError(f"{name}{place} sums to {sums[tuple(wrong[0])]:.10g}; it must sum to 1")
    return rows


def _one_per_row(values: np.ndarray, rows: int, name: str) -> np.ndarray:
    if values.shape != (rows,):
        raise ValueError(f"{name} must have shape ({rows},), one for each matrix, not {values.shape}")
    return values


def _checked_counts(counts: ArrayLike, rows: int) -> np.ndarray:
    sizes = _one_per_row(np.asarray(counts, dtype=float), rows, "counts")
    if not (np.isfinite(sizes) & (sizes >= 0) & (sizes == np.floor(sizes))).all():
        raise ValueError("counts must be whole numbers of 0 or more")
    if not 1 <= sizes.sum() <= MOST_VOTERS:
        raise ValueError(f"counts must add up to between 1 and 2**62 voters, not {sizes.sum():g}")
    return sizes.astype(np.int64)


def _checked_participation(participation: ArrayLike | None, counts: np.ndarray) -> np.ndarray:
    rates = np.ones(len(counts)) if participation is None else np.array(participation, dtype=float)
    _one_per_row(rates, len(counts), "participation")
    if not ((rates >= 0) & (rates <= 1)).all():
        raise ValueError("participation must hold numbers from 0 to 1")
    if not (rates * counts).any():
        raise ValueError("participation must be above 0 for at least one voter")
    return rates
