"""What every rule is: a way to decide in rounds, on a whole table of votes, or both."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self

import numpy as np

from analysis.population import Crowd
from simulator.registry import Registry, is_built_in
from simulator.rules.scores import Mixture, WeightedScores, head_count
from simulator.rules.settings import FixedSettings, RuleSettings, Stop
from simulator.votes import NONE, Ballots, Decisions, Votes, checked_labels

BASELINE = "plurality"
ROUND_METHODS = ("decide", "learn", "learn_from")
Phase = frozenset[str | tuple[str, float]]  # the groups at rest, and (group, strength) for those on a schedule


@dataclass(frozen=True)
class Shape:
    """What any rule may know of a block of replications.

    Attributes:
        even_records: A promise that all voters always have equally long records, which lets a rule keep less.
        groups: The voter indices of each group.
        group_stakes: The stakes with which each group's members start.
        committee: The voters who are asked about a task, if not all are.
        participation: The share of those asked who vote, on average.
    """

    voters: int
    classes: int
    tasks: int
    replications: int
    even_records: bool = False
    groups: Mapping[str, slice] = field(default_factory=dict)
    group_stakes: Mapping[str, np.ndarray] = field(default_factory=dict, compare=False)
    committee: int | None = None
    participation: float = 1.0

    @property
    def votes_asked(self) -> int:
        """In a round of one replication."""
        return (self.committee or self.voters) * self.tasks

    @property
    def stakes(self) -> np.ndarray:
        """The stake with which each voter starts."""
        return np.concatenate(list(self.group_stakes.values())) if self.group_stakes else np.ones(self.voters)


class TrueVoters(Protocol):
    """The voters as they really are, which only a yardstick is told."""

    def phase_in(self, round_number: int) -> Phase: ...

    def parts(self, phase: Phase) -> list[tuple[float, Crowd]]: ...


class Rule:
    """Offers `decide` and `learn` for rounds, `fit` for a whole table, or both. By default it is a weighted vote.

    In rounds its state has an axis of replications, which must not influence each other. With `fit` alone, it
    takes each round of a replication for a table, and has no state.

    A rule describes itself, by the attributes and class methods here, so that no other code asks which rule it is.

    Attributes:
        TableSettings: Its settings on a table, where they are not those of `Settings`.
        plain_words: What it does, for the reader of a report.
        on_request: Whether `fuse` runs it only if it is named.
        votes_by_weight: False where the weights only describe the voters, and the rule decides by more.
        weighs_by: Where its weights come from. "truth" is for a yardstick, which is told how the voters really vote.
        signed_weights: Whether a weight can be negative.
        fit_cost: What `fit` costs on a small table, and what each vote adds, in the unit of `cost_of_a_round`.
        state_axes: For a built-in rule: the arrays that hold its state, and each one's axis of replications.
        weights: (voters, replications), or None while all voters count equally.
    """

    Settings: ClassVar[type[FixedSettings]] = RuleSettings
    TableSettings: ClassVar[type[FixedSettings] | None] = None
    plain_words: ClassVar[str] = ""
    on_request: ClassVar[bool] = False
    votes_by_weight: ClassVar[bool] = True
    weighs_by: ClassVar[Literal["head", "stake", "record", "truth"]] = "record"
    signed_weights: ClassVar[bool] = True
    fit_cost: ClassVar[tuple[int, int]] = 100_000, 50
    state_axes: ClassVar[dict[str, int]] = {"weights": -1}

    def __init_subclass__(cls) -> None:
        if not issubclass(cls.Settings, FixedSettings):
            raise TypeError(f"{cls.__name__}.Settings must be a subclass of simulator.RuleSettings")

    def __init__(self, settings: Any, shape: Shape) -> None:
        self.settings, self._shape = settings, shape
        self.weights: np.ndarray | None = None

    @classmethod
    def runs_on_tables(cls) -> bool:
        return cls._overrides("fit")

    @classmethod
    def fuses_numbers(cls) -> bool:
        """Whether its `fit` also takes votes that are numbers, and so goes by the distance between grades."""
        return False

    @classmethod
    def fits_each_round(cls) -> bool:
        """Whether `fit` is all that it has to decide by in a scenario."""
        return cls.runs_on_tables() and not any(map(cls._overrides, ROUND_METHODS))

    @classmethod
    def scenario_settings(cls) -> type[FixedSettings]:
        return (cls.TableSettings or cls.Settings) if cls.fits_each_round() else cls.Settings

    @classmethod
    def fit(cls, votes: Votes, settings: Any) -> Decisions:
        """Decides all the tasks of a table at once."""
        raise NotImplementedError

    @classmethod
    def checked_fit(cls, votes: Votes, settings: Any) -> Decisions:
        decisions = cls.fit(votes, settings)
        if not isinstance(decisions, Decisions):
            raise ValueError("`fit` must give what `votes.winners(scores)` gives")
        return decisions

    @classmethod
    def start(cls, settings: Any, shape: Shape, true_voters: TrueVoters) -> Self:
        return cls(settings, shape)

    @classmethod
    def learns(cls, settings: Any) -> bool:
        """Whether its state can change from round to round. If not, it cannot lock in."""
        if not isinstance(settings, RuleSettings):
            return False
        authors = {cls._author(method) for method in ROUND_METHODS} - {Rule}
        is_taught = settings.feedback != "none" or settings.gold > 0
        return any(is_taught or not is_built_in(author) for author in authors)  # a plug-in may teach itself

    @classmethod
    def share_forgotten_a_round(cls, settings: Any) -> float:
        """The part of what it has learnt that each round replaces, however long the run."""
        return 1 - _decay(settings)

    @classmethod
    def own_words(cls) -> str:
        """`plain_words` or the docstring's first line, but not a parent's: a plug-in may be unlike that."""
        if is_built_in(cls):
            return cls.plain_words
        return vars(cls).get("plain_words") or (cls.__doc__ or "").strip().partition("\n")[0]

    @classmethod
    def has_exact_error(cls, settings: Any) -> bool:
        """Whether the theory gives it an error of its own, as a vote by head or by stake with its `stop`."""
        return False

    @classmethod
    def why_no_formula(cls) -> str | None:
        """Why its stable states cannot be found from a method `weigh`; None if they can."""
        return "needs a weighted vote whose weights follow from rates of agreement"

    @classmethod
    def proved_of_it(cls, settings: Any, name: str, tasks_per_round: int) -> str | None:
        """What is proved of the rule, against any voters."""
        return None

    @classmethod
    def most_errors_beyond_plurality(cls, settings: Any, tasks_per_round: int) -> float | None:
        """In a whole run, on average and against any voters, where that is proved."""
        return None

    @classmethod
    def decides_by_prior_weights(cls, settings: Any, tasks_per_round: int) -> bool:
        """Whether the weights with which a round begins tell who wins each task: the class with most of them."""
        return cls.votes_by_weight and not cls.fits_each_round()

    @classmethod
    def cost_of_a_round(cls, settings: Any, shape: Shape) -> int:
        """Roughly its time for one replication, counted in the votes that could be drawn and tallied in that time."""
        if not cls.fits_each_round():
            return shape.votes_asked
        at_least, of_a_vote = cls.fit_cost
        return shape.votes_asked + at_least + round(of_a_vote * shape.votes_asked * shape.participation)

    @classmethod
    def inner_rules(cls, settings: Any) -> list["RuleChoice"]:
        """Those that it runs within itself."""
        return []

    @classmethod
    def table_among(cls, table: dict[str, Any], others: dict[str, dict[str, Any]]) -> dict[str, Any]:
        """Its table, with those of the scenario's other rules written in where it names them."""
        return table

    @classmethod
    def state_size(cls, shape: Shape) -> int:
        """About how many numbers the rule holds for one replication. Blocks are sized by it."""
        return 2 * shape.voters

    def decide(self, ballots: Ballots) -> np.ndarray:
        """The decisions, (tasks, replications). -1 leaves a task undecided."""
        if not self.fits_each_round():
            return ballots.winners(ballots.tally(self.weights))
        decisions = np.full(ballots.tie_draws.shape, NONE, np.int16)
        for table in ballots.tables:
            labels = self.checked_fit(table.votes, self.settings).labels
            labels = checked_labels("labels", labels, table.tasks.shape, len(table.classes))
            decisions[table.tasks, table.replication] = np.where(labels == NONE, NONE, table.classes[labels])
        return decisions

    def checked_decisions(self, ballots: Ballots) -> np.ndarray:
        return checked_labels("decisions", self.decide(ballots), ballots.tie_draws.shape, ballots.classes)

    def committee_weights(self, by: str) -> np.ndarray | None:
        """What its own committee is drawn by, (voters, replications); None to ask the one that rules share."""
        return self.weights if by == "weight" else None

    def learn(self, ballots: Ballots, reference: np.ndarray) -> None:
        """Updates the state, taking `reference` (tasks, replications) for the right answers; -1 is none."""

    def learn_from(self, ballots: Ballots, reference: np.ndarray, is_own: np.ndarray | bool) -> None:
        """`learn`, for a rule that treats references that are its own decisions apart from the rest."""
        self.learn(ballots, reference)

    def forget(self, renewed: np.ndarray) -> None:
        """Makes newcomers of some (voters, replications). A rule needs it only for churn and whitewashers."""
        raise NotImplementedError

    def expect_absences(self) -> None:
        """From now on records may differ in length, whatever `Shape.even_records` said."""

    def tilting_scores(self, parts: list[tuple[float, Crowd]]) -> Mixture:
        """The sums by which it decides now, for rare-event sampling. Tasks that are left go to the head count."""
        classes, support = self._shape.classes, self._vote_support()
        if self.weights is None:
            return [(1.0, head_count(self._shape.voters, classes, support))]
        weights = np.ascontiguousarray(self.weights, float)
        has_weight = weights.any(axis=0)
        if not has_weight.all():  # as the tally does, count such votes equally
            weights = np.where(has_weight, weights, 1.0)
        return [(1.0, WeightedScores(weights, classes, support))]

    def take(self, chosen: np.ndarray) -> Self:
        """A copy that holds those replications, in that order and as often as they are listed."""
        if not is_built_in(type(self)):
            return self._take_by_reflection(chosen)
        taken = copy.copy(self)
        taken._shape = replace(self._shape, replications=len(chosen))
        for name, axis in self.state_axes.items():
            if (state := getattr(self, name)) is not None:
                setattr(taken, name, state.take(chosen, axis=axis))
        return taken

    def _take_by_reflection(self, chosen: np.ndarray) -> Self:
        """A plug-in does not list its state, and lengths cannot tell the replications from as many voters.

        So it is set beside a twin, a new rule with another number of replications: what differs goes with them.
        """
        size = self._shape.replications
        if "_twin" not in vars(self) or self._twin._shape.replications == size:
            self._twin: Rule = type(self)(self.settings, replace(self._shape, replications=1 if size > 1 else 2))
        taken, sizes = copy.copy(self), (size, self._twin._shape.replications)
        for name in vars(self).keys() - {"_twin"}:
            setattr(taken, name, _taken(getattr(self, name), vars(self._twin).get(name), sizes, chosen))
        return taken

    def _vote_support(self) -> np.ndarray | None:
        """`WeightedScores.support`."""
        return None

    @classmethod
    def _overrides(cls, method: str) -> bool:
        return cls._author(method) is not Rule

    @classmethod
    def _author(cls, method: str) -> type:
        return next(base for base in cls.__mro__ if method in vars(base))


class RuleChoice(NamedTuple):
    kind: type[Rule]
    settings: FixedSettings

    @property
    def learns(self) -> bool:
        return self.kind.learns(self.settings)

    @property
    def controls(self) -> RuleSettings | None:
        """The settings of its feedback loop, if it has one."""
        return self.settings if isinstance(self.settings, RuleSettings) and not self.kind.fits_each_round() else None

    @property
    def fits_each_round(self) -> bool:
        """Whether it, or a rule within it, does."""
        return any(part.kind.fits_each_round() for part in self.parts)

    @property
    def idle_controls(self) -> list[str]:
        """The keys that are set for a feedback loop that it does not have."""
        if self.controls or not isinstance(self.settings, RuleSettings):
            return []
        changed = self.settings.model_dump(exclude={"kind"}, exclude_defaults=True)
        return [key for key in changed if key in RuleSettings.model_fields]

    @property
    def forces_errors(self) -> bool:
        return self.controls is not None and self.controls.forced_errors > 0

    @property
    def decays(self) -> bool:
        return _decay(self.settings) < 1

    @property
    def has_exact_error(self) -> bool:
        """A plug-in may have changed anything in the rule that it extends."""
        return is_built_in(self.kind) and self.kind.has_exact_error(self.settings)

    @property
    def decides_in_its_own_way(self) -> bool:
        """Whether a fit or a plug-in's code makes some of its decisions, so that no `tilting_scores` describe them."""
        return self.fits_each_round or not all(is_built_in(part.kind._author("decide")) for part in self.parts)

    @property
    def traits(self) -> dict[str, Any]:
        """For the pages, which cannot ask a class. A plug-in may be unlike the rule that it extends, and gives none."""
        traits = {"kind": self.settings.kind}
        if is_built_in(self.kind):
            traits |= {name: getattr(self.kind, name) for name in ("weighs_by", "votes_by_weight", "signed_weights")}
        return traits

    @property
    def is_yardstick(self) -> bool:
        """Whether it, or a rule within it, is told how the voters really vote."""
        return any(part.kind.weighs_by == "truth" and is_built_in(part.kind) for part in self.parts)

    @property
    def gold(self) -> float:
        """The share of tasks whose truth it is told and can use."""
        return self.controls.gold if self.controls and self.learns else 0.0

    @property
    def in_words(self) -> list[str]:
        """Sentences on what it does with these settings."""
        sentences = [words] if (words := self.kind.own_words()) else []
        if self.kind.fits_each_round():
            return [*sentences, "It is fitted anew to each round's votes."]
        # The candidates of a guard have teachers of their own.
        if self.controls and len(self.parts) == 1 and (self.learns or self.controls.feedback == "none"):
            sentences.append(self.controls.teacher())
        return [*sentences, *self.settings.in_words()]

    @property
    def can_forget(self) -> bool:
        return all(part.kind._overrides("forget") for part in self.parts if part.learns)

    @property
    def by_weight(self) -> bool:
        """Whether the class with the most weight wins. Under another distance it need not."""
        has_weights = self.kind.votes_by_weight and not self.kind.fits_each_round()
        return has_weights and getattr(self.settings, "distance", "zero-one") == "zero-one"

    def decides_by_prior_weights(self, tasks_per_round: int) -> bool:
        """As `Rule`'s. A plug-in's own `decide` may do anything, and a vote that stops early leaves weights out."""
        is_plain = self.by_weight and not self.decides_in_its_own_way and self.stop is None
        return is_plain and self.kind.decides_by_prior_weights(self.settings, tasks_per_round)

    @property
    def stop(self) -> Stop | None:
        stop = getattr(self.settings, "stop", None)
        return stop if isinstance(stop, Stop) else None  # a plug-in may have a key of its own by that name

    @property
    def parts(self) -> list["RuleChoice"]:
        """Itself, and the rules that it runs."""
        return [self, *self.kind.inner_rules(self.settings)]


RULE_KINDS = Registry("rule", Rule)


def _decay(settings: FixedSettings) -> float:
    decay = getattr(settings, "decay", None)
    return decay if isinstance(decay, float) else 1.0  # a plug-in may have a key of its own by that name


def _taken(value: Any, beside: Any, counts: tuple[int, int], chosen: np.ndarray) -> Any:
    """An attribute for the `chosen` replications. `beside` is the twin's, and `counts` are both their replications."""
    match value:
        case Rule():
            return value.take(chosen)
        case Shape():
            return replace(value, replications=len(chosen))
        case int() if type(beside) is int and (value, beside) == counts:
            return len(chosen)
        case np.ndarray() if isinstance(beside, np.ndarray) and beside.ndim == value.ndim:
            axes = [axis for axis, sizes in enumerate(zip(value.shape, beside.shape, strict=True)) if sizes == counts]
            return value.take(chosen, axis=axes[-1]) if axes else value.copy()
        case np.ndarray() if value.shape[-1:] == counts[:1]:  # made after the rule began
            return value.take(chosen, axis=-1)
        case list() | tuple() if type(value) is list or type(value) is type(beside) is tuple:
            others = beside if type(beside) is type(value) and len(beside) == len(value) else [None] * len(value)
            return type(value)(_taken(*pair, counts, chosen) for pair in zip(value, others, strict=True))
        case dict():
            known, taken = beside if isinstance(beside, dict) else {}, copy.copy(value)
            taken.update({key: _taken(inner, known.get(key), counts, chosen) for key, inner in value.items()})
            return taken
    return value


def teach(rule: Rule, ballots: Ballots, decisions: np.ndarray, gold: np.ndarray | None, forced: bool = False) -> None:
    """Lets a rule learn from the gold, which is -1 on unchecked tasks, and elsewhere from its `feedback`."""
    controls = rule.settings
    reference, is_own = decisions, controls.feedback == "own" and not forced
    if controls.feedback == "plurality":
        reference = np.where(ballots.heard(), ballots.winners(ballots.tally()), NONE)
    elif controls.feedback == "none":
        reference = np.full_like(decisions, NONE)
    if gold is None:
        rule.learn_from(ballots, reference, is_own)
    else:
        rule.learn_from(ballots, np.where(gold == NONE, reference, gold), is_own & (gold == NONE))
    if rule.weights is not None:
        limit_ratio(rule.weights, controls.max_weight_ratio)


def limit_ratio(weights: np.ndarray, ratio: float | None) -> np.ndarray:
    """Raises, in place, each weight to the largest over `ratio`. If none is positive, all become equal."""
    if ratio is not None:
        largest = weights.max(axis=0)
        np.maximum(weights, np.where(largest > 0, largest / ratio, 1.0), out=weights)
    return weights
