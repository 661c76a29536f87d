"""Three models of each voter's ability, for a whole table of votes: BWA, MACE and GLAD."""

from typing import Any, ClassVar

import numpy as np

from simulator.rules.rule import RULE_KINDS, Rule
from simulator.rules.settings import FixedSettings, Passes
from simulator.rules.tables.confusion_em import iterate
from simulator.rules.tables.confusions import Confusions
from simulator.votes import Decisions, Votes

SETTLED = 1e-4  # the largest change of a task's estimate in one pass


class AbilityModel(Rule):
    on_request: ClassVar[bool] = True
    votes_by_weight = False

    class Settings(FixedSettings):
        iterations: Passes = 500


@RULE_KINDS.register("bwa")
class Bwa(AbilityModel):
    """Bayesian weighted average: for each class, a mean of the 0/1 votes, weighted by the voters' precisions.

    With y = 1 for a vote for the class, a task's estimate is z = (λ mean z + Σ v y) / (λ + Σ v). A voter of n votes
    has the precision v = (a + n) / (b + Σ (z − y)²), where b / a is 4 (1 − 1/K) times the votes' variance within
    tasks. Li, Rubinstein and Cohn, "Truth Inference at Scale", whose a and λ these are.
    """

    plain_words = "A weighted average of the votes for each class, which trusts voters who stay near it."
    fit_cost = 300_000, 70
    PRIOR_VOTES, PRIOR_PRECISION = 15, 1

    @classmethod
    def fit(cls, votes: Votes, settings: Any) -> Decisions:
        confusions = votes.derived(Confusions)
        candidates, tally = confusions.candidates, confusions.tally()
        shares = tally / candidates.spread(votes.per_task)
        variance = confusions.class_sums(tally * (1 - shares)) / len(votes.task)
        prior_loss = np.maximum(cls.PRIOR_VOTES * 4 * (1 - 1 / votes.classes) * variance, 1e-12)[confusions.entry_block]
        weight = cls.PRIOR_VOTES + votes.per_voter[confusions.entry_voter, None]
        hits = confusions.diagonal * confusions.counts(np.ones_like(shares))

        def one_pass(estimates: np.ndarray) -> tuple[np.ndarray, float]:
            losses = confusions.counts(estimates**2) - 2 * confusions.diagonal * confusions.counts(estimates) + hits
            precisions = weight / (prior_loss + confusions.row_sums(losses).clip(0)[confusions.entry_row])
            mean = confusions.class_sums(estimates).ravel() / votes.tasks
            renewed = confusions.candidate_sums(precisions * confusions.diagonal)
            renewed += cls.PRIOR_PRECISION * mean[candidates.label]
            renewed /= cls.PRIOR_PRECISION + confusions.candidate_sums(precisions)
            return renewed, np.abs(renewed - estimates).max()

        return candidates.decide(votes, *iterate(one_pass, shares, settings.iterations, SETTLED))


@RULE_KINDS.register("mace")
class Mace(AbilityModel):
    """Multi-annotator competence estimation: a voter knows the truth, or else spams with labels of its own liking.

    P(vote l | truth k) = θ [l = k] + (1 − θ) ξ_l, fitted by variational Bayes from θ = 1/2 and an even ξ, under the
    priors θ ~ Beta(1/2, 1/2) and ξ ~ Dirichlet(10). Hovy et al., "Learning Whom to Trust with MACE".
    """

    plain_words = "It learns how often each voter knows the answer, and what it says when it guesses."
    fit_cost = 1_000_000, 100
    COMPETENCE_PRIOR, SPAM_PRIOR = 0.5, 10

    @classmethod
    def fit(cls, votes: Votes, settings: Any) -> Decisions:
        from scipy.special import digamma

        confusions = votes.derived(Confusions)
        pairs, pair = np.unique(votes.voter.astype(np.int64) * votes.classes + votes.label, return_inverse=True)
        voter, cast = pairs // votes.classes, np.bincount(pair)
        odds = np.full(len(pairs), float(votes.classes))  # θ / ((1 − θ) ξ) for each voter and a label that it gave

        def one_pass(posteriors: np.ndarray) -> tuple[np.ndarray, float]:
            spam = cast - np.bincount(pair, confusions.of_votes(posteriors)) * odds / (1 + odds)
            all_spam = np.bincount(voter, spam, votes.voters)
            knowing = digamma(votes.per_voter - all_spam + cls.COMPETENCE_PRIOR)
            knowing += digamma(all_spam + cls.SPAM_PRIOR * votes.classes) - digamma(all_spam + cls.COMPETENCE_PRIOR)
            odds[:] = np.exp(knowing[voter] - digamma(spam + cls.SPAM_PRIOR))
            renewed = _posteriors(confusions, np.log1p(odds)[pair])[0]
            return renewed, np.abs(renewed - posteriors).max()

        estimate = iterate(one_pass, _posteriors(confusions, np.log1p(odds)[pair])[0], settings.iterations, SETTLED)
        return confusions.candidates.decide(votes, *estimate)


@RULE_KINDS.register("glad")
class Glad(AbilityModel):
    """Generative model of labels, abilities and difficulties: a voter's ability counts for more on easy tasks.

    A vote is right with probability σ(α β), for the voter's α and the task's β, and else is any other class. α and
    ln β have the prior N(1, 1). L-BFGS climbs from there to a mode of their posterior, with the truths summed out,
    which is a fixed point of the EM in Whitehill et al., "Whose Vote Should Count More".
    """

    plain_words = "It learns each voter's ability and each task's difficulty."
    fit_cost = 1_400_000, 450

    @classmethod
    def fit(cls, votes: Votes, settings: Any) -> Decisions:
        from scipy.optimize import minimize
        from scipy.special import expit

        confusions, log_rivals = votes.derived(Confusions), np.log(max(votes.classes - 1, 1))
        scale = (1 + np.r_[votes.per_voter, votes.per_task / 4]) ** -0.5  # about the parameters' standard errors

        def logits_and_ease(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            ability, log_ease = np.split(1 + scale * steps, [votes.voters])
            ease = np.exp(log_ease.clip(max=50))[votes.task]
            return ability[votes.voter] * ease, ease

        def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
            (logits, ease), offsets = logits_and_ease(steps), scale * steps
            posteriors, evidence = _posteriors(confusions, logits + log_rivals)
            residuals = confusions.of_votes(posteriors) - expit(logits)
            by_voter = np.bincount(votes.voter, residuals * ease, votes.voters)
            gradient = offsets - np.r_[by_voter, np.bincount(votes.task, residuals * logits)]
            return offsets @ offsets / 2 + np.logaddexp(0, logits).sum() - evidence, scale * gradient

        options = {"maxiter": settings.iterations, "gtol": 1e-3, "ftol": 1e-10}
        found = minimize(loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B", options=options)
        posteriors = _posteriors(confusions, logits_and_ease(found.x)[0] + log_rivals)[0]
        return confusions.candidates.decide(votes, posteriors, max(found.nit, 1), found.nit < settings.iterations)


def _posteriors(confusions: Confusions, log_odds: np.ndarray) -> tuple[np.ndarray, float]:
    """The softmax of the sums of the votes' log-odds, and the sum over tasks of its normaliser's logarithm.

    A class that is no candidate for a task has the sum 0 there.
    """
    candidates, scores = confusions.candidates, confusions.tally(log_odds)
    others = candidates.classes - candidates.sizes
    of_others = np.where(others > 0, np.log(others.clip(1)), -np.inf)
    top = np.maximum(candidates.maxima(scores), of_others)
    scores -= candidates.spread(top)
    odds = np.exp(scores, out=scores)
    total = candidates.sums(odds) + np.exp(of_others - top)
    odds /= candidates.spread(total)
    return odds, float((top + np.log(total)).sum())
