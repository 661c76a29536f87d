"""Li, Rubinstein and Cohn's EBCC: variational Dawid-Skene in which each class has hidden subtypes."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from simulator import kernels
from simulator.memory import SPLIT, check_memory
from simulator.randomness import Stream
from simulator.rules.rule import RULE_KINDS, Rule, Shape
from simulator.rules.settings import FixedSettings, Passes
from simulator.rules.tables.confusion_em import Estimate, iterate
from simulator.rules.tables.confusions import Confusions
from simulator.rules.tables.fingerprints import fingerprints
from simulator.settings import Whole
from simulator.votes import Decisions, Votes

SUBTYPES, FEWEST_SUBTYPES = 10, 4
SUBTYPE_START = 0.1  # shared among the subtypes of a class
FEWEST_PASSES, MOST_PASSES, MOST_STARTS = 20, 500, 40
USUAL_PASSES = 200
WORK = 4 * 10**9  # additions, roughly, to which the default starts, then passes, then subtypes are cut
BYTES_PER_COUNT = 16  # with its logarithm
WORK_OF_A_FUNCTION = 5  # an exponential or a digamma, in additions


@RULE_KINDS.register("ebcc")
class Ebcc(Rule):
    """Dawid-Skene with hidden subtypes of each class, which capture errors that voters share."""

    plain_words = "Like dawid-skene, with hidden subtypes of each class, which allow for errors that voters share."
    votes_by_weight = False
    fit_cost = 19_000_000, 5600

    class Settings(FixedSettings):
        subtypes: Annotated[Whole, Field(ge=1, le=100)] | None = None
        starts: Annotated[Whole, Field(ge=1, le=1000)] | None = None
        iterations: Passes | None = None

    @classmethod
    def cost_of_a_round(cls, settings: Any, shape: Shape) -> int:
        return super().cost_of_a_round(settings, shape) * (settings.starts or MOST_STARTS) // MOST_STARTS

    @classmethod
    def fit(cls, votes: Votes, settings: Any) -> Decisions:
        chosen = settings.model_dump(exclude={"kind"}, exclude_defaults=True)
        estimate = ebcc(votes, **chosen) if chosen else votes.derived(ebcc)  # which the recommended answer uses too
        return votes.derived(Confusions).candidates.decide(votes, *estimate)


def ebcc(
    votes: Votes,
    subtypes: int | None = None,
    starts: int | None = None,
    iterations: int | None = None,
    powers: np.ndarray | None = None,
) -> Estimate:
    """Keeps the start that ends with the best evidence bound."""
    confusions = votes.derived(Confusions)
    work = len(confusions.links) + WORK_OF_A_FUNCTION * (confusions.slots + confusions.entries + confusions.rows)
    affordable = WORK // (work * (confusions.width * (subtypes or SUBTYPES) + 10))
    subtypes = subtypes or (SUBTYPES if affordable >= FEWEST_PASSES else FEWEST_SUBTYPES)
    starts = starts or min(max(affordable // USUAL_PASSES, 1), MOST_STARTS)
    iterations = iterations or min(max(affordable, FEWEST_PASSES), MOST_PASSES)
    counts = (confusions.entries + confusions.rows) * confusions.width * subtypes
    check_memory(BYTES_PER_COUNT * counts, f"ebcc with {subtypes} subtypes", SPLIT)
    model = Subtypes(confusions, subtypes, powers)
    return max((model.fit(start, iterations) for start in range(starts)), key=lambda fit: fit[0])[1]


class Subtypes:
    """Counts have a column for each class of a block and each of its subtypes."""

    def __init__(self, confusions: Confusions, subtypes: int, powers: np.ndarray | None = None) -> None:
        self.confusions, self.subtypes, self.powers = confusions, subtypes, powers
        self.shares = confusions.candidates.shares(confusions.tally())
        self.class_start = np.maximum(confusions.class_sums(self.shares).reshape(-1, 1), SUBTYPE_START)
        self.entry_start = np.where(confusions.diagonal, kernels.confusion.DIAGONAL, 1.0)
        self.row_start = kernels.confusion.DIAGONAL + confusions.votes.classes - 1

    def fit(self, start: int, iterations: int) -> tuple[float, Estimate]:
        """The evidence bound, and the posteriors that have it."""
        counts, sizes = self._first_counts(start)
        logs, log_prior, evidence = np.empty_like(counts), np.empty_like(sizes), 0.0

        def one_pass(posteriors: np.ndarray) -> tuple[np.ndarray, float]:
            nonlocal log_prior, evidence
            log_prior = self._expect(counts, sizes, logs)
            evidence, change = self.confusions.em_pass(logs, log_prior, self.powers, posteriors, counts, sizes)
            return posteriors, change

        estimate = iterate(one_pass, self.shares.copy(), iterations)
        if self.powers is not None:  # starts are ranked by the bound of the model that counts each vote once
            evidence, _ = self.confusions.em_pass(logs, log_prior, None, estimate.values.copy(), counts, sizes)
        entropy = evidence - np.vdot(counts, logs) - np.vdot(sizes, log_prior)
        return entropy + self._log_marginal(counts, sizes, logs), estimate

    def first_posteriors(self, start: int) -> Iterator[np.ndarray]:
        """The vote shares times a flat Dirichlet draw, a subtype at a time to spare memory."""
        candidates, keys = self.confusions.candidates, self.confusions.votes.derived(fingerprints)
        addresses = candidates.spread(keys.tasks) + keys.classes[candidates.label]

        def draw(subtype: int) -> np.ndarray:
            return 1e-300 - np.log1p(-Stream("subtype", start, subtype).uniform(addresses))

        total = sum(map(draw, range(self.subtypes)))
        return (self.shares * (draw(subtype) / total) for subtype in range(self.subtypes))

    def _first_counts(self, start: int) -> tuple[np.ndarray, np.ndarray]:
        confusions = self.confusions
        counts = np.empty((confusions.entries, confusions.width * self.subtypes))
        sizes = np.empty((confusions.blocks, counts.shape[1]))
        for subtype, posteriors in enumerate(self.first_posteriors(start)):
            columns = slice(subtype, None, self.subtypes)
            counts[:, columns], sizes[:, columns] = confusions.counts(posteriors), confusions.class_sums(posteriors)
        return counts, sizes

    def _expect(self, counts: np.ndarray, sizes: np.ndarray, logs: np.ndarray) -> np.ndarray:
        """Fills in the expected logarithms of the votes' probabilities, and gives those of the subtypes'."""
        from scipy.special import digamma

        totals = self.confusions.row_sums(counts)
        of_totals = np.empty_like(totals)
        kernels.sparse_confusion.digammas(totals, np.full((len(totals), 1), self.row_start), of_totals)
        kernels.sparse_confusion.digammas(counts, self.entry_start, logs)
        kernels.sparse_votes.subtract_rows(self.confusions.entry_row, of_totals, logs)
        subtypes, classes = self._dirichlets(sizes)
        within = digamma(subtypes) - digamma(subtypes.sum(axis=1, keepdims=True))
        return (within + digamma(classes) - digamma(classes.sum())).reshape(sizes.shape)

    def _dirichlets(self, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The parameters of the posteriors of each class's shares of subtypes, and of the classes' shares."""
        by_class = sizes.reshape(-1, self.subtypes)
        return by_class + SUBTYPE_START / self.subtypes, by_class.sum(axis=1, keepdims=True) + self.class_start

    def _log_marginal(self, counts: np.ndarray, sizes: np.ndarray, scratch: np.ndarray) -> float:
        """ln P(counts) with the probabilities integrated out, but for terms that are the same in every start."""
        from scipy.special import gammaln

        by_subtype = (-1, self.confusions.width, self.subtypes)
        np.add(counts.reshape(by_subtype), self.entry_start[:, :, None], out=scratch.reshape(by_subtype))
        totals = self.confusions.row_sums(counts) + self.row_start
        subtypes, classes = self._dirichlets(sizes)
        of_votes = gammaln(scratch, out=scratch).sum() - gammaln(totals, out=totals).sum()
        return of_votes + gammaln(subtypes).sum() - gammaln(subtypes.sum(axis=1)).sum() + gammaln(classes).sum()
