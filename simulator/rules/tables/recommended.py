"""The recommended answer from the votes alone: an average of three models, trusted as far as voters are independent.

1. Copies count once: mere repeats are left out, and the others get a power under 1 on each of their votes.
2. The posterior is half `ebcc`'s, a quarter that of a hierarchical Dawid-Skene model and a quarter a one-coin model's.
3. The errors of a task's n votes still have some correlation ρ, so they are worth 1 / (1 + (n - 1) ρ) as much as
   independent ones. Up to the ρ that is usual in crowds, that factor tempers the posterior. Past it the models may be
   following a camp, so the factor of the excess is their weight in a mixture with the plain vote shares.
4. Where two camps of voters contradict each other, the posterior is the mean of those in which either is right.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from simulator import kernels
from simulator.rules.rule import RULE_KINDS, FixedSettings, Rule
from simulator.rules.tables.candidates import Candidates, Estimate
from simulator.rules.tables.confusion_em import MOST_PASSES, Hierarchical, OneCoin, expectation_maximisation
from simulator.rules.tables.ebcc import FEWEST_PASSES, SUBTYPES, Ebcc, ebcc
from simulator.votes import NONE, Decisions, Votes, starts

RECOMMENDED = "recommended"
EBCC_SHARE = 0.5
USUAL_CORRELATION = 0.05
START_VOTES = 2  # made-up ones at a voter's overall error rate, in its record on each class
WORK = 10**8  # entries, to which the passes of the two simpler models are cut
CAMP_PASSES = 10
BYTES_PER_ENTRY = 72


@dataclass(frozen=True)
class Posteriors:
    """The probability of each task's candidate classes, task by task. The other classes share what they lack of 1."""

    task: np.ndarray
    label: np.ndarray
    probability: np.ndarray

    @cached_property
    def first(self) -> np.ndarray:
        return starts(np.bincount(self.task))[:-1]

    @property
    def rest(self) -> np.ndarray:
        return np.maximum(1 - np.bincount(self.task, self.probability), 0)

    def of(self, labels: np.ndarray) -> np.ndarray:
        """For each task, the probability of that label."""
        return np.minimum(np.bincount(self.task, self.probability * (self.label == labels[self.task])), 1)

    def mixed_with(self, other: "Posteriors", weight: np.ndarray | float) -> "Posteriors":
        """`weight` is that of these. Both have the same candidates."""
        return replace(self, probability=weight * self.probability + (1 - weight) * other.probability)

    def decide(self, votes: Votes, allowed: np.ndarray | bool = True) -> Decisions:
        scores = np.where(allowed, self.probability, -1)
        leads = scores >= np.maximum.reduceat(scores, self.first)[self.task] * (1 - kernels.tally.TIE_TOLERANCE)
        return votes.among(self.task[leads], self.label[leads])


@dataclass(frozen=True, kw_only=True)
class Recommendation(Decisions):
    """
    Attributes:
        counts_as: For each voter, the mean power of its votes: under 1 if it has copies.
        twin: For each voter, its closest copy, or -1.
        camp: For each voter, 0 in the camp that the labels follow, 1 in the other, or -1. All -1 without two camps.
        by_camp: With two camps, the posteriors if camp 0 is right and if camp 1 is.
        camp_probability: That camp 0 is the right one. Only gold moves it.
    """

    posteriors: Posteriors
    counts_as: np.ndarray
    twin: np.ndarray
    camp: np.ndarray
    by_camp: Sequence[Posteriors] = ()
    camp_probability: float = 0.5


class Models(NamedTuple):
    """The three fitted models. `within` is, by slot, the probability that the truth is among the task's candidates."""

    subtypes: Estimate
    confusions: Estimate
    accuracies: Estimate
    within: np.ndarray | float


@RULE_KINDS.register(RECOMMENDED)
class Recommended(Rule):
    """The label that `fuse` recommends, with a confidence. It has no settings."""

    Settings: ClassVar[type[FixedSettings]] = FixedSettings

    @classmethod
    def fit(cls, votes: Votes, settings: Any) -> Recommendation:
        return recommend(votes)

    @classmethod
    def table_bytes(cls, votes: Votes, settings: Any) -> int:
        candidates = votes.derived(Candidates)
        own = BYTES_PER_ENTRY * ((candidates.cells + candidates.slots) * candidates.width + 2 * len(votes.task))
        return max(own, Ebcc.table_bytes(votes, Ebcc.Settings(kind="ebcc")))


def recommend(votes: Votes, ebcc_starts: int | None = None) -> Recommendation:
    """With fewer `ebcc_starts` than usual, it is a quick approximation."""
    from simulator.rules.tables.camps import find_camps  # these load SciPy
    from simulator.rules.tables.copies import find_copies, without_repeats

    if votes.classes == 1:
        return by_count(votes)
    distinct, original = votes.derived(without_repeats)
    candidates, (powers, twin) = distinct.derived(Candidates), find_copies(distinct)
    models = fit_models(distinct, powers, ebcc_starts)
    posteriors = combine(candidates, models)
    # Without gold, a class that nobody voted for would rest on the class prior alone.
    chosen = posteriors.decide(votes, candidates.tally().ravel() > 0)
    passes = max(models.confusions.passes, models.accuracies.passes)

    mean_power = np.bincount(distinct.voter, powers, votes.voters) / np.maximum(distinct.per_voter, 1)
    counts_as = mean_power[original] / np.bincount(original)[original]
    is_original = original == np.arange(votes.voters)
    repeats = np.flatnonzero(~is_original)
    twin[repeats], twin[original[repeats]] = original[repeats], repeats

    camp, by_camp = find_camps(votes, chosen.labels, counts_as, is_original), []
    if (camp != NONE).any():
        by_camp = [_following(candidates, powers, camp[distinct.voter], right) for right in (0, 1)]
        chosen, posteriors = by_camp[0].decide(votes), by_camp[0].mixed_with(by_camp[1], 0.5)
    of_voters = {"counts_as": counts_as, "twin": twin, "camp": camp}
    return Recommendation(chosen.labels, chosen.ties, passes, posteriors=posteriors, by_camp=by_camp, **of_voters)


def by_count(votes: Votes) -> Recommendation:
    """Where there is nothing to weigh: plurality, with the shares of the votes and of one more, spread evenly."""
    candidates, nobody, once = votes.derived(Candidates), np.full(votes.voters, NONE), np.ones(votes.voters)
    posteriors = _tempered(candidates, candidates.tally() + 1 / votes.classes, 0, 1.0)
    chosen = posteriors.decide(votes)
    return Recommendation(chosen.labels, chosen.ties, posteriors=posteriors, counts_as=once, twin=nobody, camp=nobody)


def fit_models(votes: Votes, powers: np.ndarray, ebcc_starts: int | None = None) -> Models:
    candidates, is_usual = votes.derived(Candidates), ebcc_starts is None and (powers == 1).all()
    subtypes = votes.derived(ebcc) if is_usual else ebcc(votes, starts=ebcc_starts, powers=powers)
    one_coin = OneCoin(candidates)
    # Of very many tasks a few are always still moving.
    most = min(max(WORK // ((len(candidates.links) + candidates.cells) * candidates.width), FEWEST_PASSES), MOST_PASSES)
    confusions = expectation_maximisation(candidates, Hierarchical(candidates), None, powers, most)
    accuracies = expectation_maximisation(candidates, one_coin, None, powers, most)
    return Models(subtypes, confusions, accuracies, _within(candidates, one_coin.accuracy, powers))


def _following(candidates: Candidates, powers: np.ndarray, camp: np.ndarray, right: int) -> Posteriors:
    """If that camp is right, by the hierarchical model. `camp` is each vote's."""
    task, is_own, is_rival = candidates.votes.task, camp == right, camp == 1 - right
    is_lone = candidates.votes.per_task[task] == 1  # the first M step takes those out again
    posteriors, m_step = candidates.shares(candidates.tally(is_own | is_lone) + 1e-9), Hierarchical(candidates)
    counts, sizes = candidates.counts(posteriors), candidates.block_sums(posteriors)
    # While EM learns what the rivals' votes mean, the camp's count in full, or it might drift to the rivals.
    learning = np.where(is_own, 1, powers)
    # Then a task's rivals count as one voter at most, as they may collude.
    deciding = powers / np.maximum(np.bincount(task, powers * is_rival)[task] * is_rival, 1)
    for each in [learning] * CAMP_PASSES + [deciding]:
        sizes = candidates.em_pass(*m_step(counts.copy(), sizes), each, posteriors, counts).sizes
    return _tempered(candidates, posteriors, USUAL_CORRELATION, _within(candidates, m_step.accuracy, powers))


def combine(
    candidates: Candidates, models: Models, ebcc_share: float = EBCC_SHARE, usual: float = USUAL_CORRELATION
) -> Posteriors:
    votes = candidates.votes
    ebcc_share *= min(votes.tasks / (votes.classes * SUBTYPES), 1)  # subtypes need tasks, which open answers lack
    independent = (models.confusions.posteriors + models.accuracies.posteriors) / 2
    average = ebcc_share * models.subtypes.posteriors + (1 - ebcc_share) * independent
    correlation = max(error_correlation(candidates, average), 0)
    others = votes.per_task[candidates.slot_task, None] - 1
    trust = 1 / (1 + others * max(correlation - usual, 0))
    mixed = trust * average + (1 - trust) * candidates.shares(candidates.tally())
    return _tempered(candidates, mixed, min(correlation, usual), models.within)


def _tempered(
    candidates: Candidates, by_slot: np.ndarray, correlation: float, within: np.ndarray | float
) -> Posteriors:
    others = candidates.votes.per_task[candidates.slot_task, None] - 1
    tempered = candidates.shares(by_slot ** (1 / (1 + others * correlation))) * within
    label = candidates.slot_block[:, None] + np.arange(candidates.width, dtype=np.int32)
    return Posteriors(candidates.slot_task.repeat(candidates.width), label.ravel(), tempered.ravel())


def error_correlation(candidates: Candidates, posteriors: np.ndarray) -> float:
    """Of two votes on one task, beyond each voter's error rate on that class, as expected under the posteriors.

    An error that most voters share looks like the truth, so this is lower than gold would show.
    """
    voter, is_wrong, counts = candidates.cell_voter, ~candidates.diagonal, candidates.counts(posteriors)
    errors = counts * is_wrong
    overall = (np.bincount(voter, errors.sum(axis=1)) / (np.bincount(voter, counts.sum(axis=1)) + 1e-9))[voter, None]
    errors, counts = (candidates.row_sums(each)[candidates.cell_row] for each in (errors, counts))
    residuals = is_wrong - (errors + START_VOTES * overall) / (counts + START_VOTES)
    sums, squares = candidates.slot_sums(residuals), candidates.slot_sums(residuals**2)
    others = candidates.votes.per_task[candidates.slot_task, None] - 1
    return float(np.vdot(sums**2 - squares, posteriors) / (np.vdot(squares * others, posteriors) + 1e-9))


def _within(candidates: Candidates, accuracy: np.ndarray, powers: np.ndarray) -> np.ndarray | float:
    """By the one-coin model, in which a class without votes has the score 0."""
    if candidates.blocks == 1:
        return 1.0
    votes = candidates.votes
    scores = candidates.tally(powers * np.log((votes.classes - 1) * accuracy / (1 - accuracy))[votes.voter])
    odds = candidates.over_task(np.add, np.exp(np.clip(scores, -100, 100)))
    return odds / (odds + votes.classes - np.diff(candidates.first_slot)[candidates.slot_task, None])
