"""What all groups of voters have: a size, a way of perceiving, and hooks for ways of misbehaving."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, PlainValidator, ValidationInfo, model_validator

from simulator.randomness import Stream
from simulator.registry import Registry
from simulator.settings import AS_IT_IS, KeyProblem, Probability, Settings, Whole, context_of
from simulator.voters.questions import BallotKind, Question, size_fault
from simulator.voters.traits import (
    Beta,
    Level,
    Levels,
    Spread,
    Stake,
    Transition,
    Transitions,
    as_probability,
    lists_matrices,
    perception,
)
from simulator.voters.turn import Turn
from simulator.votes import Ballots

EASY_KEYS = ("gamma", "accuracy", "matrix")
HARD_KEYS = ("hard_gamma", "hard_accuracy", "hard_matrix")
Share = Probability | Literal["rest"]


def _share(value: Any) -> float | str:
    if not isinstance(value, str):
        return as_probability(value)
    if value.strip().lower() != "rest":
        raise ValueError('must be a number from 0 to 1, or "rest".')
    return "rest"


@dataclass(frozen=True)
class Tasks:
    """The tasks that a voter is about to vote on. The arrays are (rounds, tasks, replications)."""

    rounds: range
    truths: np.ndarray
    hard: np.ndarray
    addresses: np.ndarray

    def uniform(self, purpose: str) -> np.ndarray:
        """A draw on [0, 1) for each task, which all voters who name that purpose share."""
        return Stream("shared", purpose).uniform(self.addresses)


@dataclass(frozen=True)
class Member:
    """One voter of a group, as the group's `vote` is given it.

    Attributes:
        index: Its place in its group.
        source_index: The place whose draws it uses: its own, or the first if the group colludes.
        votes_of: A group's votes, (rounds, members, tasks, replications), for a kind that `votes_last`.
    """

    group: str
    index: int
    source_index: int
    votes_of: Callable[[str], np.ndarray]

    def chance(self, purpose: str, tasks: Tasks) -> np.ndarray:
        """A uniform draw of its own for each task. Colluders share it."""
        return Stream("chance", purpose, self.group, self.source_index).uniform(tasks.addresses)


class Feature(NamedTuple):
    """A departure from what some method assumes: that method would `need` something, and lacks it for a `cause`."""

    name: str
    need: str
    cause: str = ""

    @property
    def reason(self) -> str:
        return f"needs {self.need}, and {self.cause}" if self.cause else f"needs {self.need}"


Others = Callable[[str], tuple["VoterGroup", np.ndarray | None]]  # a group by name, with its `marginals`


class VoterGroup(Settings):
    """A `[voters.NAME]` table. A kind adds keys as fields, and overrides `report`, `vote`, `react` or `respond`."""

    default_gamma: ClassVar[float | None] = 0.8  # None for a kind that `perceives` in a way of its own
    votes_last: ClassVar[bool] = False  # so that `vote` can read the votes of the kinds that do not
    is_attacker: ClassVar[bool] = False  # so that a finding says that it holds for this attack alone
    is_sealed: ClassVar[bool] = False  # whether `respond` does without the round's other votes

    kind: str
    count: Annotated[Whole, Field(ge=0)] | None = None
    share: Annotated[Share, PlainValidator(_share, json_schema_input_type=Share), AS_IT_IS] | None = None
    gamma: Level | None = None
    accuracy: Level | None = None
    matrix: Transition | None = None
    hard_gamma: Levels | None = None
    hard_accuracy: Levels | None = None
    hard_matrix: Transitions | None = None
    participation: Probability = 1.0
    collude: bool = False
    ballot: BallotKind | None = None
    ballot_size: Whole | None = None
    stake: Stake | None = None
    churn: Probability | None = None

    @model_validator(mode="before")
    @classmethod
    def _perceive_by_default(cls, table: Any) -> Any:
        if isinstance(table, dict) and all(table.get(key) is None for key in EASY_KEYS):
            return {**table, "gamma": cls.default_gamma}
        return table

    @model_validator(mode="after")
    def _one_size_and_one_perception(self) -> Self:
        for keys in (EASY_KEYS, HARD_KEYS):
            if (given := self._given(keys)) and self.default_gamma is None:
                raise KeyProblem(given[0], f"{self.kind} voters get their matrix from their other keys. Remove it.")
            if len(given) > 1:
                raise ValueError(f"has both {given[0]} and {given[1]}. Keep one of {', '.join(keys)}.")
        if self.count is None and self.share is None:
            raise ValueError("has no size. Give it a count, such as count = 10, or a share.")
        if self.count is not None and self.share is not None:
            raise ValueError("has both count and share. Keep one.")
        for key in self._given(HARD_KEYS):
            if any(isinstance(level, Beta) for level in self._by_degree(key)):
                raise KeyProblem(key, "only gamma and accuracy can be drawn from a Beta. Give a number.")
        if self.collude and self.is_spread:
            raise ValueError("shares one vote, so it cannot have a spread. Give one gamma or accuracy.")
        return self

    @model_validator(mode="after")
    def _ballot_can_be_asked(self, info: ValidationInfo) -> Self:
        if self.ballot is None:
            if self.ballot_size is not None:
                raise ValueError('has a ballot_size but no ballot. Add ballot = "which-one", "is-in" or "candidates".')
            return self
        if self.reacts:
            reason = f"{self.kind} voters choose the very vote that is counted, which a ballot leaves to chance."
            raise KeyProblem("ballot", f"{reason} Remove it.")
        if self.ballot_size is None:
            raise ValueError("has a ballot but no ballot_size. Add it: the number of classes on the ballot.")
        if fault := size_fault(self.ballot_size, len(context_of(info).classes)):
            raise KeyProblem("ballot_size", fault)
        return self

    def perceives(self, classes: list[str], count: int, hard: int) -> np.ndarray:
        """The probability of perceiving each class (column) given the truth (row): one matrix for all, or one each.

        `hard` is the task's degree of difficulty: 0 if it is easy, and else its place in `hard_tasks`, from 1.
        """
        (key,) = self._given(HARD_KEYS if hard and self.has_hard_view else EASY_KEYS)
        values = self._by_degree(key)
        return perception(key, values[hard - 1 if len(values) > 1 else 0], len(classes), count)

    def check_degrees(self, degrees: int) -> None:
        for key in self._given(HARD_KEYS):
            if (given := len(self._by_degree(key))) not in (1, degrees):
                fix = "Give one for each share in hard_tasks, or one for all."
                raise KeyProblem(key, f"has {given} entries, but hard_tasks has {degrees}. {fix}")

    def report(self, classes: list[str]) -> np.ndarray | None:
        """The probability of each vote (column) given what was perceived (row). None reports it unchanged."""
        return None

    def rests_in(self, round_number: int) -> bool:
        """Whether in that round it skips `report`, and votes what it perceived. Asked only if `has_phases`."""
        return False

    def strength_in(self, round_number: int) -> float:
        """The probability that it applies `report` to a task of that round. Asked only if `is_scheduled`."""
        return 1.0

    def vote(self, voter: Member, tasks: Tasks, drawn: np.ndarray) -> np.ndarray:
        """One member's votes, given those drawn from its matrix. -1 abstains."""
        return drawn

    def react(self, ballots: Ballots, indices: slice, weights: np.ndarray) -> np.ndarray:
        """The group's votes as one rule gets them, having seen all votes of the round and that rule's weights."""
        return ballots.votes[indices]

    def respond(self, turn: Turn) -> np.ndarray:
        """`react`, knowing more. It only reads `turn.memory`, as it is also tried on tasks that belong to no round."""
        return self.react(turn.ballots, turn.indices, turn.weights)

    def remember(self, turn: Turn, decisions: np.ndarray) -> None:
        """Updates `turn.memory` after a round. The turn has the votes that counted, and the rule's new weights."""

    def renews(self, indices: slice, weights: np.ndarray) -> np.ndarray:
        """Which members (rows) take a new identity in which replications. Asked only if it `whitewashes`."""
        raise NotImplementedError

    def check_among(self, groups: Mapping[str, "VoterGroup"], counts: Mapping[str, int], count: int) -> None:
        """Raises `KeyProblem` if the group does not fit with the others."""

    def marginals(self, own: np.ndarray, count: int, of_group: Others) -> np.ndarray | None:
        """The matrices that its votes follow up to any ballot, given those it draws from; None where unknown."""
        return None if self.overrides("vote") or self.reacts else own

    def special_features(self, count: int) -> Iterator[Feature]:
        """How so many members depart from independent voters who stay the same. Each method says which it supports."""
        if self.overrides("vote") or self.reacts:
            yield self._own_votes()
        if self.collude and count > 1:
            yield Feature("colluders", "independent voters", "colluders share one vote")
            if self.ballot:
                cause = "a ballot asks each a question of its own"
                yield Feature("colluders with a ballot", "colluders to cast one vote", cause)
        if self.whitewashes:
            yield Feature("whitewashers", "lasting records", "whitewashers shed theirs")
        if self.churn:
            yield Feature("churn", "lasting records", "with churn voters leave")
        if self.beta_shapes:
            yield Feature("drawn accuracies", "the same voters in every replication", "their accuracies are drawn")

    def _own_votes(self) -> Feature:
        return Feature("voters without a matrix", "independent voters", f"{self.kind} voters follow no fixed matrix")

    @property
    def reacts(self) -> bool:
        """Whether each rule gets votes of its own from the group."""
        return self.overrides("react") or self.overrides("respond")

    @property
    def sees_votes(self) -> bool:
        """Whether it needs other votes of the round before it casts its own."""
        return (self.reacts and not self.is_sealed) or self.votes_last

    @property
    def always_votes(self) -> bool:
        return self.participation == 1 and not (self.overrides("vote") or self.reacts)

    @property
    def has_phases(self) -> bool:
        return False

    @property
    def is_scheduled(self) -> bool:
        return False

    @property
    def whitewashes(self) -> bool:
        return False

    @property
    def has_hard_view(self) -> bool:
        return bool(self._given(HARD_KEYS))

    @property
    def is_spread(self) -> bool:
        keys = self._given((*EASY_KEYS, *HARD_KEYS))
        return any(isinstance(value, Spread) for key in keys for value in self._by_degree(key))

    @property
    def beta_shapes(self) -> list[float] | None:
        """The two shapes, if its gamma or accuracy is drawn."""
        return next((level.beta for level in (self.gamma, self.accuracy) if isinstance(level, Beta)), None)

    @property
    def varies(self) -> bool:
        """Whether its members' matrices depend on the task, the round or the replication."""
        return self.has_hard_view or self.has_phases or self.is_scheduled or self.beta_shapes is not None

    @property
    def is_plain(self) -> bool:
        """Whether its votes, where it takes part, are just as they are drawn from the matrix of the task."""
        return not (self.overrides("vote") or self.ballot or self.beta_shapes or self.is_scheduled)

    def at_level(self, level: float) -> Self:
        """The group with that gamma or accuracy in place of its own."""
        return self.model_copy(update=dict.fromkeys(self._given(EASY_KEYS), level))

    def overrides(self, hook: str) -> bool:
        return getattr(type(self), hook) is not getattr(VoterGroup, hook)

    def matrices(self, classes: list[str], count: int, hard: int = 0, resting: float = 0) -> np.ndarray:
        """Truth (row) to vote (column), after any ballot: one matrix for all, or one each when spread."""
        return self.received(self.intentions(classes, count, hard, resting))

    def question(self, classes: int) -> Question | None:
        return Question(self.ballot, self.ballot_size, classes) if self.ballot and self.ballot_size else None

    def received(self, matrices: np.ndarray) -> np.ndarray:
        """What its ballot, if it has one, makes of those matrices."""
        question = self.question(matrices.shape[-1])
        return question.induced(matrices) if question else matrices

    def intentions(self, classes: list[str], count: int, hard: int = 0, resting: float = 0) -> np.ndarray:
        """What it draws from: `matrices` before any ballot. `resting` is the probability that it skips `report`."""
        matrices = self.perceives(classes, count, hard)
        if resting < 1 and (report := self.report(classes)) is not None:
            report = (1 - resting) * self._checked(np.asarray(report, float), len(classes))
            # Not `@`, whose rounding depends on the processor: a cluster must draw the same votes.
            matrices = np.einsum("mkz,zl->mkl", matrices, report + resting * np.eye(len(classes)))
        return np.broadcast_to(matrices, (max(count, 1) if self.is_spread else len(matrices), *matrices.shape[1:]))

    def _checked(self, report: np.ndarray, classes: int) -> np.ndarray:
        if report.shape != (classes, classes) or not (report.min() >= 0 and np.allclose(report.sum(1), 1, 0, 1e-9)):
            raise ValueError(f"`report` must give a {classes} x {classes} matrix of probabilities whose rows sum to 1")
        return report

    def _by_degree(self, key: str) -> list[Any]:
        value = getattr(self, key)
        is_list = lists_matrices(value) if key.endswith("matrix") else isinstance(value, list)
        return value if is_list else [value]

    def _given(self, keys: tuple[str, ...]) -> list[str]:
        return [key for key in keys if getattr(self, key) is not None]


VOTER_KINDS: Registry[type[VoterGroup]] = Registry("kind of voter", VoterGroup)
