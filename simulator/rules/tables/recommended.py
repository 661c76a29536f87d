"""The recommended answer from the votes alone: an average of three models, trusted as far as voters are independent.

1. Copies count once: mere repeats are left out, and the others get a power under 1 on each of their votes.
2. The posterior is half `ebcc`'s, a quarter that of a hierarchical Dawid-Skene model and a quarter a one-coin model's.
3. The errors of a task's n votes still have some correlation ρ, so they are worth 1 / (1 + (n - 1) ρ) as much as
   independent ones. Up to the ρ that is usual in crowds, that factor tempers the posterior. Past it the models may be
   following a camp, so the factor of the excess is their weight in a mixture with the plain vote shares.
4. Where two camps of voters contradict each other, the posterior is the mean of those in which either is right.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from simulator.rules.rule import RULE_KINDS, Rule
from simulator.rules.settings import FixedSettings
from simulator.rules.tables.candidates import Candidates, likely_classes
from simulator.rules.tables.confusion_em import MOST_PASSES, Hierarchical, OneCoin, expectation_maximisation
from simulator.rules.tables.confusions import Confusions
from simulator.rules.tables.ebcc import FEWEST_PASSES, SUBTYPES, ebcc
from simulator.votes import NONE, Decisions, Votes

RECOMMENDED = "recommended"
EBCC_SHARE = 0.5
USUAL_CORRELATION = 0.05
START_VOTES = 2  # made-up ones at a voter's overall error rate, in its record on each class
WORK = 10**8  # entries, to which the passes of the two simpler models are cut
CAMP_PASSES = 10
LARGEST_SCORE, TINY = 100, 1e-9  # against overflow, and division by 0


@dataclass(frozen=True, kw_only=True)
class Recommendation(Decisions):
    """
    Attributes:
        posteriors: Of the `candidates`. The other classes share what those of a task lack of 1.
        counts_as: For each voter, the mean power of its votes: under 1 if it has copies.
        twin: For each voter, its closest copy, or -1.
        camp: For each voter, 0 in the camp that the labels follow, 1 in the other, or -1. All -1 without two camps.
        by_camp: With two camps, the posteriors without gold if camp 0 is right and if camp 1 is.
        camp_probability: That camp 0 is the right one. Only gold moves it.
    """

    candidates: Candidates
    posteriors: np.ndarray
    counts_as: np.ndarray
    twin: np.ndarray
    camp: np.ndarray
    by_camp: Sequence[np.ndarray] = ()
    camp_probability: float = 0.5

    def confidence_in(self, labels: np.ndarray) -> np.ndarray:
        """For each task, the posterior of that label."""
        return np.minimum(self.candidates.value_of(labels, self.posteriors), 1)

    @property
    def confidence(self) -> np.ndarray:
        return self.confidence_in(self.labels)


@RULE_KINDS.register(RECOMMENDED)
class Recommended(Rule):
    """The label that `fuse` recommends, with a confidence. It has no settings."""

    plain_words = "An average of three models of the voters, in which copies count once."
    votes_by_weight = False
    fit_cost = 22_000_000, 7300
    Settings: ClassVar[type[FixedSettings]] = FixedSettings

    @classmethod
    def fit(cls, votes: Votes, settings: Any) -> Recommendation:
        return recommend(votes)


def recommend(votes: Votes, ebcc_starts: int | None = None) -> Recommendation:
    """With fewer `ebcc_starts` than usual, it is a quick approximation."""
    from simulator.rules.tables.camps import find_camps  # these load SciPy
    from simulator.rules.tables.copies import find_copies, without_repeats

    if votes.classes == 1:
        return by_count(votes)
    distinct, original = votes.derived(without_repeats)
    confusions = distinct.derived(Confusions)
    candidates = confusions.candidates
    powers, twin = find_copies(distinct)
    posteriors, passes = _average_of_models(confusions, powers, ebcc_starts)
    # Without gold, a class that nobody voted for would rest on the class prior alone.
    chosen = candidates.decide(votes, np.where(confusions.tally() > 0, posteriors, -1))

    mean_power = np.bincount(distinct.voter, powers, votes.voters) / np.maximum(distinct.per_voter, 1)
    counts_as = mean_power[original] / np.bincount(original)[original]
    is_original = original == np.arange(votes.voters)
    repeats = np.flatnonzero(~is_original)
    twin[repeats], twin[original[repeats]] = original[repeats], repeats

    camp, by_camp = find_camps(votes, chosen.labels, counts_as, is_original), []
    if (camp != NONE).any():
        by_camp = [_following(confusions, powers, camp[distinct.voter], right) for right in (0, 1)]
        chosen, posteriors = candidates.decide(votes, by_camp[0]), (by_camp[0] + by_camp[1]) / 2
    found = {"candidates": candidates, "posteriors": posteriors, "counts_as": counts_as, "twin": twin, "camp": camp}
    return Recommendation(chosen.labels, chosen.ties, passes, by_camp=by_camp, **found)


def by_count(votes: Votes) -> Recommendation:
    """Where there is nothing to weigh: plurality, with the shares of the votes and of one more, spread evenly."""
    candidates, nobody = likely_classes(votes), np.full(votes.voters, NONE)
    posteriors = candidates.shares(candidates.tally(candidates.places(votes.task, votes.label)) + 1 / votes.classes)
    chosen = candidates.decide(votes, posteriors)
    of_voters: dict[str, Any] = {"counts_as": np.ones(votes.voters), "twin": nobody, "camp": nobody}
    return Recommendation(chosen.labels, chosen.ties, candidates=candidates, posteriors=posteriors, **of_voters)


def _average_of_models(confusions: Confusions, powers: np.ndarray, ebcc_starts: int | None) -> tuple[np.ndarray, int]:
    """The posteriors after steps 2 and 3, and the passes that the two simpler models took."""
    votes, is_usual = confusions.votes, ebcc_starts is None and (powers == 1).all()
    subtypes = votes.derived(ebcc) if is_usual else ebcc(votes, starts=ebcc_starts, powers=powers)
    # Of very many tasks a few are always still moving.
    affordable = WORK // ((len(confusions.links) + confusions.entries) * confusions.width)
    most, one_coin = min(max(affordable, FEWEST_PASSES), MOST_PASSES), OneCoin(confusions)
    first = expectation_maximisation(confusions, Hierarchical(confusions), powers, most)
    second = expectation_maximisation(confusions, one_coin, powers, most)
    ebcc_share = EBCC_SHARE * min(votes.tasks / (votes.classes * SUBTYPES), 1)  # open answers have too few tasks
    average = ebcc_share * subtypes.values + (1 - ebcc_share) * ((first.values + second.values) / 2)

    correlation = max(error_correlation(confusions, average), 0)
    trust = _worth_of_a_vote(confusions, max(correlation - USUAL_CORRELATION, 0))
    mixed = trust * average + (1 - trust) * confusions.candidates.shares(confusions.tally())
    tempered = _tempered(confusions, mixed, min(correlation, USUAL_CORRELATION))
    return tempered * _truth_is_candidate(one_coin, powers), max(first.passes, second.passes)


def _following(confusions: Confusions, powers: np.ndarray, camp: np.ndarray, right: int) -> np.ndarray:
    """The posteriors if that camp is right, by the hierarchical model. `camp` is each vote's."""
    task, is_own, is_rival = confusions.votes.task, camp == right, camp == 1 - right
    is_lone = confusions.votes.per_task[task] == 1  # the first M step takes those out again
    posteriors = confusions.candidates.shares(confusions.tally(is_own | is_lone) + TINY)
    # While EM learns what the rivals' votes mean, the camp's count in full, or it might drift to the rivals.
    learning, model = np.where(is_own, 1, powers), Hierarchical(confusions)
    posteriors = expectation_maximisation(confusions, model, learning, CAMP_PASSES, CAMP_PASSES, posteriors).values
    # Then a task's rivals count as one voter at most, as they may collude.
    deciding = powers / np.maximum(np.bincount(task, powers * is_rival)[task] * is_rival, 1)
    posteriors = expectation_maximisation(confusions, model, deciding, most=1, start=posteriors).values
    return _tempered(confusions, posteriors, USUAL_CORRELATION) * _truth_is_candidate(model, powers)


def _worth_of_a_vote(confusions: Confusions, correlation: float) -> np.ndarray:
    """For each candidate, 1 / (1 + (n - 1) ρ) of its task."""
    return confusions.candidates.spread(1 / (1 + (confusions.votes.per_task - 1) * correlation))


def _tempered(confusions: Confusions, posteriors: np.ndarray, correlation: float) -> np.ndarray:
    return confusions.candidates.shares(posteriors ** _worth_of_a_vote(confusions, correlation))


def error_correlation(confusions: Confusions, posteriors: np.ndarray) -> float:
    """Of two votes on one task, beyond each voter's error rate on that class, as expected under the posteriors.

    An error that most voters share looks like the truth, so this is lower than gold would show.
    """
    voter, is_wrong, counts = confusions.entry_voter, ~confusions.diagonal, confusions.counts(posteriors)
    errors = counts * is_wrong
    overall = (np.bincount(voter, errors.sum(axis=1)) / (np.bincount(voter, counts.sum(axis=1)) + TINY))[voter, None]
    errors, counts = (confusions.row_sums(each)[confusions.entry_row] for each in (errors, counts))
    residuals = is_wrong - (errors + START_VOTES * overall) / (counts + START_VOTES)
    sums, squares = confusions.candidate_sums(residuals), confusions.candidate_sums(residuals**2)
    variance = np.vdot(squares * confusions.candidates.spread(confusions.votes.per_task - 1), posteriors)
    return float(np.vdot(sums**2 - squares, posteriors) / (variance + TINY))


def _truth_is_candidate(model: OneCoin, powers: np.ndarray) -> np.ndarray | float:
    """For each candidate, that probability for its task, from the voters' accuracies. Any other class scores 0."""
    confusions, accuracy = model.confusions, model.accuracy
    if confusions.blocks == 1:
        return 1.0
    votes, candidates = confusions.votes, confusions.candidates
    scores = confusions.tally(powers * np.log((votes.classes - 1) * accuracy / (1 - accuracy))[votes.voter])
    odds = candidates.sums(np.exp(np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE)))
    return candidates.spread(odds / (odds + votes.classes - candidates.sizes))
