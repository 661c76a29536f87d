"""Every quantity of plurality, class by class and overall, also where tasks differ or voters miss tasks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from analysis.population import Crowd, checked_distributions, normalised

from . import bounds
from .answer import Answer, average, log_sum
from .class_vote import ClassVote, class_votes
from .exact import SEED, vote_errors
from .pairwise import FEWEST_DRAWS, draw_cost

Combine = Callable[[Sequence[Answer], np.ndarray], Answer]
Parts = Sequence[tuple[float, Crowd]]  # each kind of task, with its probability

PARTS_IN_FULL = 2  # more than these share their budgets
NEEDS_ALL_VOTES = "needs every voter to vote on every task"
# These rest only on each voter moving a rival's lead by at most 1, independently, and an absence moves it by 0.
HOLD_WITH_ABSENCES = ("limit", "chernoff", "hoeffding", "strong_majority", "lower_bound", "slope")
FROM_WORST_PART = ("delta_min", "slope", "epsilon_star", "theorem3")


@dataclass(frozen=True)
class Result:
    """One quantity: `overall` under the prior, and `by_class` given each true class."""

    overall: Answer
    by_class: tuple[Answer, ...]

    def worst(self, truths: Iterable[int]) -> Answer:
        """The largest among those classes, or the reason why one has no value."""
        return max((self.by_class[k] for k in truths), key=lambda answer: np.inf if answer.log is None else answer.log)


@dataclass(frozen=True)
class Evaluation:
    """Rows with keys quantity, value, log10, method, low and high; those of `by_class` are led by class."""

    overall: list[dict[str, Any]]
    by_class: list[dict[str, Any]]


def _delta_min(vote: ClassVote) -> Answer:
    return Answer.from_value(vote.margins.min(), "smallest margin (24)")


def _least(answers: Sequence[Answer], weights: np.ndarray) -> Answer:
    return min(answers, key=lambda answer: -np.inf if answer.value is None else answer.value)


def _greatest(answers: Sequence[Answer], weights: np.ndarray) -> Answer:
    return max(answers, key=lambda a: (np.inf, 0) if a.value is None else (a.value, a.log or 0))


def _greatest_contested(answers: Sequence[Answer], weights: np.ndarray) -> Answer:
    """A class in which no rival gets a vote is not the hardest, unless all are like it."""
    return _greatest([a for a in answers if a is not bounds.UNCONTESTED] or answers, weights)


def _average_from_below(answers: Sequence[Answer], weights: np.ndarray) -> Answer:
    """A class without a lower bound of its own errs at least 0."""
    known = next((answer for answer in answers if answer.value is not None), None)
    if known is None:
        return answers[0]
    return average([Answer.from_value(0, known.method) if a.value is None else a for a in answers], weights)


TIE_RULES = {"random": "exact", "worst": "exact_worst_ties", "best": "exact_best_ties"}
FORMULAS: dict[str, tuple[bounds.Formula, Combine]] = {
    "delta_min": (_delta_min, _least),
    "limit": (bounds.limit, average),
    "theorem1": (bounds.theorem1, average),
    "theorem2": (bounds.theorem2, average),
    "theorem3": (bounds.theorem3, _greatest_contested),
    "theorem4": (bounds.theorem4, average),
    "theorem5": (bounds.theorem5, average),
    "theorem6": (bounds.theorem6, _greatest),
    "chernoff": (bounds.chernoff, average),
    "hoeffding": (bounds.hoeffding, average),
    "strong_majority": (bounds.strong_majority, average),
    "lower_bound": (bounds.lower_bound, _average_from_below),
    "slope": (bounds.slope, _greatest),
    "epsilon_star": (bounds.epsilon_star, _least),
}
QUANTITIES = (*list(FORMULAS)[:2], *TIE_RULES.values(), *list(FORMULAS)[2:])
UPPER_BOUNDS = ("theorem1", "theorem2", "theorem4", "theorem5", "theorem6", "chernoff", "hoeffding", "strong_majority")


class Analysis:
    """The distinct class votes of all parts, from which any quantity is put together."""

    def __init__(self, parts: Parts, like: "Analysis | None" = None) -> None:
        """`like` saves splitting the crowds again, if it has the same matrices."""
        self.shares, crowds = checked_parts(parts)
        self.crowds: list[Crowd] = [crowd.panel if crowd.all_vote else crowd for crowd in crowds]
        self.all_vote: bool = all(crowd.all_vote for crowd in crowds)
        self.votes: list[ClassVote] = []
        self._split: list[tuple[list[ClassVote], np.ndarray]] = []  # the `class_votes` of each part
        indices = []
        for part, crowd in enumerate(self.crowds):
            if like and like.all_vote and self.all_vote and np.array_equal(like.crowds[part].matrices, crowd.matrices):
                votes, index = like._split[part]
                votes = [replace(vote, counts=crowd.counts) for vote in votes]
            else:
                votes, index = class_votes(crowd)
            self._split.append((votes, index))
            indices.append(index + len(self.votes))
            self.votes += votes
        self.vote_of_class = np.array(indices)  # (parts, K)
        self.prior = normalised(crowds[0].prior)
        self.possible_truths = np.flatnonzero(self.prior).tolist()
        self.weights = self.weights_under(self.prior)

    @property
    def is_plain(self) -> bool:
        """Whether there is one kind of task, and no absence."""
        return self.all_vote and len(self.crowds) == 1

    def weights_under(self, prior: np.ndarray) -> np.ndarray:
        """The probability of each of `votes`."""
        return np.bincount(self.vote_of_class.ravel(), np.outer(self.shares, prior).ravel())

    def quantity(self, name: str) -> Result:
        """One of `FORMULAS`."""
        return _over_parts(name, [self._of_part(name, part) for part in range(len(self.crowds))], self.shares)

    def _of_part(self, name: str, part: int) -> Result:
        crowd, (votes, index) = self.crowds[part], self._split[part]
        if crowd.all_vote or name in HOLD_WITH_ABSENCES:
            formula, combine = FORMULAS[name]
            return _over_classes([formula(vote) for vote in votes], index, self.prior, combine)
        if name == "delta_min":  # that of a vote cast
            return quantity(crowd.panel, name)
        return reasons(crowd.classes, NEEDS_ALL_VOTES)[name]

    def errors(self, seed: int = SEED) -> dict[str, Result]:
        """By tie rule. Among many parts each gets less work, though never too little for an estimate."""
        portion = min(1, PARTS_IN_FULL / len(self.crowds))
        each: dict[str, list[Result]] = {name: [] for name in TIE_RULES.values()}
        for votes, index in self._split:
            budgets = (min(vote.budget, max(portion * vote.budget, FEWEST_DRAWS * draw_cost(vote))) for vote in votes)
            errors = [vote_errors(replace(vote, budget=b), seed) for vote, b in zip(votes, budgets, strict=True)]
            for name, answers in zip(each, zip(*errors, strict=True), strict=True):
                each[name].append(_over_classes(answers, index, self.prior, average))
        return {name: _over_parts(name, found, self.shares) for name, found in each.items()}


def evaluate(panel: Crowd) -> Evaluation:
    """Every quantity in `QUANTITIES`, in that order. Deterministic, and bounded in time and memory."""
    return evaluate_mixture([(1.0, panel)])


def evaluate_mixture(parts: Parts) -> Evaluation:
    """The rows of `evaluate` when each task is put to one of several crowds, with the given probabilities.

    Errors and bounds are means over the parts, and `FROM_WORST_PART` are those of the worst. A task on which
    nobody votes is an error under every tie rule. The margins of a crowd are those of a random vote cast.

    Raises:
        ValueError: if the probabilities do not sum to 1, or the parts differ in their classes or prior.
    """
    return tabulate(results(parts, QUANTITIES))


def exact_error(panel: Crowd, ties: str = "random", *, seed: int = SEED) -> Result:
    """The error of plurality: exact where that is affordable, else an estimate with a 95% interval.

    Args:
        ties: "random", "worst" (a tie is an error) or "best" (a tie goes to the truth).
        seed: of the estimate's draws.
    """
    if ties not in TIE_RULES:
        raise ValueError(f"ties must be one of {', '.join(TIE_RULES)}, not {ties!r}")
    return Analysis([(1.0, panel)]).errors(seed)[TIE_RULES[ties]]


def mixed_error(parts: Parts) -> Answer:
    """The `exact` of `evaluate_mixture` alone, without the work for the bounds."""
    return Analysis(parts).errors()["exact"].overall


def limit_error(panel: Crowd) -> Result:
    """The error of plurality as the panel grows without end in the same proportions."""
    return quantity(panel, "limit")


def quantity(panel: Crowd, name: str) -> Result:
    """Any one of `QUANTITIES` by name, such as "theorem4", without computing the rest."""
    if name not in QUANTITIES:
        raise ValueError(f"name must be one of {', '.join(QUANTITIES)}, not {name!r}")
    return results([(1.0, panel)], [name])[name]


def results(parts: Parts, names: Sequence[str]) -> dict[str, Result]:
    """Those quantities of `evaluate_mixture`."""
    analysis = Analysis(parts)
    errors = analysis.errors() if set(names) & set(TIE_RULES.values()) else {}
    return {name: errors[name] if name in errors else analysis.quantity(name) for name in names}


def reasons(classes: int, reason: str) -> dict[str, Result]:
    """Every quantity with no value, saying `reason`."""
    return dict.fromkeys(QUANTITIES, Result(Answer(reason), (Answer(reason),) * classes))


def tabulate(found: dict[str, Result]) -> Evaluation:
    """The rows of every quantity."""
    classes = range(len(found["exact"].by_class))
    return Evaluation(
        [{"quantity": name, **found[name].overall.row()} for name in QUANTITIES],
        [{"class": k, "quantity": name, **found[name].by_class[k].row()} for k in classes for name in QUANTITIES],
    )


def checked_parts(parts: Parts) -> tuple[np.ndarray, list[Crowd]]:
    """The probabilities above 0, and their crowds."""
    shares = normalised(checked_distributions(np.array([share for share, _ in parts], float), "the list of parts"))
    first = parts[0][1]
    for _, crowd in parts[1:]:
        if crowd.classes != first.classes or not np.allclose(crowd.prior, first.prior, rtol=1e-9, atol=0):
            raise ValueError("all parts must have the same classes and prior")
    return shares[shares > 0], [crowd for share, crowd in parts if share > 0]


def _over_classes(answers: Sequence[Answer], index: np.ndarray, prior: np.ndarray, combine: Combine) -> Result:
    """Of one crowd, from the answers of its distinct votes, and each class's `index` among them."""
    weights = np.bincount(index, prior)
    occurring = np.flatnonzero(weights).tolist()
    overall = combine([answers[vote] for vote in occurring], weights[occurring])
    return Result(overall, tuple(answers[vote] for vote in index.tolist()))


def _over_parts(name: str, each: list[Result], shares: np.ndarray) -> Result:
    if len(each) == 1:
        return each[0]
    combine: Combine = FORMULAS[name][1] if name in (*FROM_WORST_PART, "lower_bound") else _average_of_dependent
    by_class = zip(*(result.by_class for result in each), strict=True)
    overall = combine([result.overall for result in each], shares)
    return Result(overall, tuple(combine(answers, shares) for answers in by_class))


def _average_of_dependent(answers: Sequence[Answer], shares: np.ndarray) -> Answer:
    """The mean, and the mean of the intervals' ends: the estimates of two parts may share their draws."""
    mean = average(answers, shares)
    if mean.log_interval is None:
        return mean
    _, low, high = (log_sum(logs + np.log(shares)) for logs in np.transpose([answer.logs for answer in answers]))
    return replace(mean, log_interval=(low, min(high, 0.0)))
