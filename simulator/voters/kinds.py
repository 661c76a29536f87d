"""The built-in kinds of voter: sincere ones, attackers, and those who depend on others."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from simulator.errors import suggest
from simulator.settings import KeyProblem, Matrix, Probability, Whole, class_name, transition_matrix, word_or_matrix
from simulator.voters.group import VOTER_KINDS, Feature, Member, Others, Tasks, VoterGroup
from simulator.voters.traits import Schedule, Strength
from simulator.votes import NONE, Ballots, sum_in_order

ALIKE = 1e-9  # weights or scores this close are equal


@VOTER_KINDS.register("honest")
class Honest(VoterGroup):
    """Reports what it perceives, and perceives well (gamma = 0.8 unless given)."""


@VOTER_KINDS.register("noisy")
class Noisy(VoterGroup):
    """Reports what it perceives, and perceives badly (gamma = 0.2 unless given)."""

    default_gamma: ClassVar[float] = 0.2


def rests(round_number: int, start: Any, on_rounds: Any, off_rounds: Any) -> Any:
    """For an attack with those keys, which may be arrays."""
    since = round_number - start
    return (since < 0) | (since % (on_rounds + off_rounds) >= on_rounds)


class Attacker(VoterGroup):
    """An attack may start late, pause, and shed its identities."""

    is_attacker: ClassVar[bool] = True

    start: Annotated[Whole, Field(ge=1)] = 1
    on_rounds: Annotated[Whole, Field(ge=1)] = 1
    off_rounds: Annotated[Whole, Field(ge=0)] = 0
    whitewash: Probability = 0.0

    @model_validator(mode="after")
    def _rests_between_attacks(self) -> Self:
        if "on_rounds" in self.model_fields_set and "off_rounds" not in self.model_fields_set:
            raise ValueError("has on_rounds, but never rests. Add off_rounds, the rounds between attacks.")
        return self

    @property
    def has_phases(self) -> bool:
        return self.start > 1 or self.off_rounds > 0

    def rests_in(self, round_number: int) -> bool:
        return rests(round_number, self.start, self.on_rounds, self.off_rounds)

    @property
    def whitewashes(self) -> bool:
        return self.whitewash > 0

    def renews(self, indices: slice, weights: np.ndarray) -> np.ndarray:
        mean = sum_in_order(abs(weights)) / len(weights)
        return weights[indices] < (self.whitewash - ALIKE) * mean


@VOTER_KINDS.register("malicious")
class Malicious(Attacker):
    """Perceives well, then attacks: shift, target, flip or a matrix."""

    attack: Annotated[str | Matrix, word_or_matrix(("shift", "target", "flip"), transition_matrix)] = "shift"
    target: Annotated[str, BeforeValidator(class_name, json_schema_input_type=str | int)] | None = None
    strength: Strength = 1.0

    @model_validator(mode="after")
    def _target_goes_with_its_attack(self) -> Self:
        if self.attack == "target" and self.target is None:
            raise ValueError('has attack = "target" but no target. Add target = the name of a class.')
        if self.target is not None and "attack" not in self.model_fields_set:
            raise ValueError('has a target, which the default attack ignores. Add attack = "target".')
        return self

    def report(self, classes: list[str]) -> np.ndarray:
        strength = 1.0 if isinstance(self.strength, Schedule) else self.strength
        return strength * self._attack_matrix(classes) + (1 - strength) * np.eye(len(classes))

    @property
    def is_scheduled(self) -> bool:
        return isinstance(self.strength, Schedule)

    def strength_in(self, round_number: int) -> float:
        return self.strength.at(round_number) if isinstance(self.strength, Schedule) else 1.0

    def _attack_matrix(self, classes: list[str]) -> np.ndarray:
        honest = np.eye(len(classes))
        match self.attack:
            case "shift":
                return np.roll(honest, 1, axis=1)
            case "flip":
                return (1 - honest) / (len(classes) - 1)
            case "target":
                return np.tile([float(name == self.target) for name in classes], (len(classes), 1))
        return np.array(self.attack)


@VOTER_KINDS.register("copier")
class Copier(VoterGroup):
    """Repeats the vote of one member of the group that it `copies`.

    Copier i follows member i, counting round. With no vote to copy, or with probability 1 - `fidelity`, it
    votes what it perceives itself.
    """

    default_gamma: ClassVar[float] = 0.2
    votes_last: ClassVar[bool] = True

    copies: str
    fidelity: Probability = 1.0

    def vote(self, voter: Member, tasks: Tasks, drawn: np.ndarray) -> np.ndarray:
        theirs = voter.votes_of(self.copies)
        copied = theirs[:, voter.source_index % theirs.shape[1]]
        return np.where((copied >= 0) & (voter.chance("copy", tasks) < self.fidelity), copied, drawn)

    def check_among(self, groups: Mapping[str, VoterGroup], counts: Mapping[str, int], count: int) -> None:
        if self.copies not in groups:
            raise KeyProblem("copies", f"is not a group. {suggest(self.copies, groups)}")
        if groups[self.copies].votes_last or groups[self.copies].reacts:
            raise KeyProblem("copies", "that group waits for others' votes itself. Name one that does not.")
        if count and not counts[self.copies]:
            raise KeyProblem("copies", "that group has no voters to copy. Give it some, or the copiers none.")

    def marginals(self, own: np.ndarray, count: int, of_group: Others) -> np.ndarray | None:
        source, matrices = of_group(self.copies)
        if matrices is None:
            return None
        followed = matrices[:1] if len(matrices) == 1 or self.collude else matrices[np.arange(count) % len(matrices)]
        copying = self.fidelity * source.participation
        return copying * followed + (1 - copying) * own

    def _own_votes(self) -> Feature:
        return Feature("copiers", "independent voters", "copiers repeat others' votes")


@VOTER_KINDS.register("disguised")
class Disguised(VoterGroup):
    """Votes with the others, unless its weight can turn a decision that it takes to be right.

    The members perceive as one, and see the others' votes and the rule's weights. Where the others' weighted
    vote picks the class that they perceived, and they can lift the runner-up to it or over it, they vote for that.
    """

    is_attacker: ClassVar[bool] = True

    collude: bool = True

    @field_validator("collude")
    @classmethod
    def _always_together(cls, collude: bool) -> bool:
        if not collude:
            raise ValueError("disguised voters always act as one. Remove the key.")
        return collude

    def react(self, ballots: Ballots, indices: slice, weights: np.ndarray) -> np.ndarray:
        present, perceived = ballots.votes[indices] != NONE, ballots.votes[indices].max(axis=0)

        def if_they_vote(label: np.ndarray | int) -> Ballots:
            return ballots.with_rows(indices, np.where(present, label, NONE))

        others = if_they_vote(NONE)
        scores = others.tally(weights)
        cover = np.where(others.heard(), ballots.winners(scores), perceived)
        runner_up = ballots.best_other_than(cover, scores)
        lifted = if_they_vote(runner_up).tally(weights)
        top, reached = lifted.max(axis=0), np.take_along_axis(lifted, runner_up[None], axis=0)[0]
        turns = (cover == perceived) & (reached >= top - ALIKE * abs(top))
        return np.where(present, np.where(turns, runner_up, cover), NONE)
