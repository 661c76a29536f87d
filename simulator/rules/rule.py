"""What every rule is: settings, and a way to decide in rounds, on a whole table of votes, or both."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Protocol, Self

import numpy as np
from pydantic import Field, model_validator

from analysis.population import Crowd
from simulator.registry import Registry, is_built_in
from simulator.settings import AnyCase, Probability, Real, Settings, Whole
from simulator.votes import NONE, Ballots, Decisions, Votes, checked_labels

BASELINE = "plurality"

Passes = Annotated[Whole, Field(ge=1, le=10_000)]


Phase = frozenset[str | tuple[str, float]]  # the groups at rest, and (group, strength) for those on a schedule


class Stop(Settings):
    """Voters are asked one by one until the first class has that `lead` over the second, or that `confidence`."""

    lead: Annotated[Whole, Field(ge=1, le=10**9)] | None = None
    confidence: Annotated[Real, Field(gt=0.5, le=1)] | None = None
    order: Annotated[Literal["random", "weight"], AnyCase] = "random"

    @model_validator(mode="after")
    def _one_criterion(self) -> Self:
        if (self.lead is None) == (self.confidence is None):
            raise ValueError("needs a lead or a confidence, and not both: { lead = 3 } or { confidence = 0.95 }.")
        return self

    def leads_needed(self, votes: int) -> np.ndarray:
        """For each count of the second class, up to `votes`, the lead at which the asking stops.

        Confidence is P(x > 1/2) for x ~ Beta(first + 1, second + 1). Where no lead will do, it is over `votes`.
        """
        if self.confidence is None:
            return np.full(votes + 1, self.lead, np.int64)
        from scipy.stats import binom

        # P(x <= 1/2) = P(Binomial(n + 1, 1/2) <= second) after n votes, so each n allows a largest second.
        cast, risk = np.arange(2 * votes + 2), (1 - self.confidence) * (1 + 1e-9)
        largest = binom.ppf(risk, cast + 1, 0.5)
        largest -= binom.cdf(largest, cast + 1, 0.5) > risk
        second = np.arange(votes + 1)
        enough = np.searchsorted(largest, second)
        return np.where(enough < len(cast), enough - 2 * second, votes + 1)


class FixedSettings(Settings):
    """The `[rules.NAME]` table of a rule that does not learn. A rule adds its own keys as fields."""

    rounds_only: ClassVar[frozenset[str]] = frozenset({"stop"})  # the keys that mean nothing on a table of real votes

    kind: str


class RuleSettings(FixedSettings):
    """The table of a rule that learns, with the controls on its feedback loop."""

    rounds_only = FixedSettings.rounds_only | {"feedback", "gold", "forced_errors"}

    feedback: Annotated[Literal["own", "plurality", "none"], AnyCase] = "own"
    gold: Probability = 0.0
    forced_errors: Annotated[Whole, Field(ge=0)] = 0
    max_weight_ratio: Annotated[Real, Field(ge=1)] | None = None
    stop: Stop | None = None


@dataclass(frozen=True)
class Shape:
    """What any rule may know of a block of replications.

    Attributes:
        even_records: A promise that all voters always have equally long records, which lets a rule keep less.
        groups: The voter indices of each group.
        group_stakes: The stakes with which each group's members start.
    """

    voters: int
    classes: int
    tasks: int
    replications: int
    even_records: bool = False
    groups: Mapping[str, slice] = field(default_factory=dict)
    group_stakes: Mapping[str, np.ndarray] = field(default_factory=dict, compare=False)

    @property
    def stakes(self) -> np.ndarray:
        """The stake with which each voter starts."""
        return np.concatenate(list(self.group_stakes.values())) if self.group_stakes else np.ones(self.voters)


class TrueVoters(Protocol):
    """The voters as they really are, which only a yardstick is told."""

    def resting_in(self, round_number: int) -> Phase: ...

    def parts(self, phase: Phase) -> list[tuple[float, Crowd]]: ...


class Rule:
    """Offers `decide` and `learn` for rounds, `fit` for a whole table, or both. By default it is a weighted vote.

    In rounds its state has an axis of replications, which must not influence each other.

    Attributes:
        TableSettings: Its settings on a table, where they are not those of `Settings`.
        on_request: Whether `fuse` runs it only if it is named.
        votes_by_weight: False where the weights only describe the voters, and the rule decides by more.
        weights: (voters, replications), or None while all voters count equally.
    """

    Settings: ClassVar[type[FixedSettings]] = RuleSettings
    TableSettings: ClassVar[type[FixedSettings] | None] = None
    on_request: ClassVar[bool] = False
    votes_by_weight: ClassVar[bool] = True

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
    def runs_in_rounds(cls) -> bool:
        return cls._overrides("decide") or cls._overrides("learn") or not cls.runs_on_tables()

    @classmethod
    def fit(cls, votes: Votes, settings: Any) -> Decisions:
        """Decides all the tasks of a table at once."""
        raise NotImplementedError

    @classmethod
    def table_bytes(cls, votes: Votes, settings: Any) -> int:
        """About how much memory `fit` needs, so that too large a table is refused before any rule runs."""
        return 0

    @classmethod
    def start(cls, settings: Any, shape: Shape, true_voters: TrueVoters) -> Self:
        return cls(settings, shape)

    @classmethod
    def learns(cls, settings: Any) -> bool:
        """Whether its state can change from round to round. If not, it cannot lock in."""
        if not isinstance(settings, RuleSettings):
            return False
        authors = {cls._author(method) for method in ("decide", "learn", "learn_from")} - {Rule}
        is_taught = settings.feedback != "none" or settings.gold > 0
        return any(is_taught or not is_built_in(author) for author in authors)  # a plug-in may teach itself

    @classmethod
    def inner_rules(cls, settings: Any) -> list["RuleChoice"]:
        """Those that it runs within itself."""
        return []

    @classmethod
    def state_size(cls, shape: Shape) -> int:
        """About how many numbers the rule holds for one replication. Blocks are sized by it."""
        return 2 * shape.voters

    def decide(self, ballots: Ballots) -> np.ndarray:
        """The decisions, (tasks, replications). -1 leaves a task undecided."""
        return ballots.winners(ballots.tally(self.weights))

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

    def take(self, chosen: np.ndarray) -> Self:
        """A copy that holds those replications, in that order and as often as they are listed.

        Lengths cannot tell which axis is the replications', as there may be as many voters. So the state is set
        beside that of a new rule with another number of replications: what differs goes with them.
        """
        count = self._shape.replications
        if "_yardstick" not in vars(self) or self._yardstick[0] == count:
            other = 1 if count > 1 else 2
            self._yardstick: tuple[int, Any] = (
                other,
                type(self)(self.settings, replace(self._shape, replications=other)),
            )
        taken, beside = copy.copy(self), vars(self._yardstick[1])
        for name in vars(self).keys() - {"_yardstick"}:
            setattr(taken, name, _taken(getattr(self, name), beside.get(name), (count, self._yardstick[0]), chosen))
        return taken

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
    def forces_errors(self) -> bool:
        return isinstance(self.settings, RuleSettings) and self.settings.forced_errors > 0

    @property
    def by_weight(self) -> bool:
        """Whether the class with the most weight wins. Under another distance it need not."""
        return self.kind.votes_by_weight and getattr(self.settings, "distance", "zero-one") == "zero-one"

    @property
    def stop(self) -> Stop | None:
        stop = getattr(self.settings, "stop", None)
        return stop if isinstance(stop, Stop) else None  # a plug-in may have a key of its own by that name

    @property
    def parts(self) -> list["RuleChoice"]:
        """Itself, and the rules that it runs."""
        return [self, *self.kind.inner_rules(self.settings)]


RULE_KINDS = Registry("rule", Rule)


def _taken(value: Any, beside: Any, counts: tuple[int, int], chosen: np.ndarray) -> Any:
    """`counts` are the replications that `value` and `beside` are for."""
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
