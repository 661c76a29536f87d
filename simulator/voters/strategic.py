"""A coalition that knows the truth and chooses when to lie. `attack` searches its keys."""

from types import SimpleNamespace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PlainValidator, ValidationInfo, model_validator

from simulator.settings import AS_IT_IS, AnyCase, KeyProblem, Probability, Real, Whole, class_name, context_of
from simulator.voters.coalition import Coalition, cover_votes
from simulator.voters.group import VOTER_KINDS
from simulator.voters.kinds import Attacker, rests
from simulator.voters.turn import Turn
from simulator.votes import NONE, sum_in_order

SEALED, SEEN = "weights", "votes"
TIMING = "start", "on_rounds", "off_rounds", "last_rounds", "lie_low"
NUMBERS = *TIMING, "strength", "joining", "threshold", "drift", "hopeless", "tie_share", "majority", "rehearse"
WITH_A_THRESHOLD = "drift", "hopeless", "tie_share", "liars"
PAST_A_TIE = 1e-6  # prospects that rounding cannot give

Rounds = Annotated[Whole, Field(ge=0, le=10**9)]
Prospects = Annotated[Real, Field(ge=-1000, le=1000)]
Rival = Literal["likeliest", "random", "loneliest"] | list[str]


def _rival(value: Any, info: ValidationInfo) -> str | list[str]:
    if isinstance(value, list) and len(value) == len(context_of(info).classes):
        return [class_name(name, info) for name in value]
    if (word := str(value).strip().lower()) in ("likeliest", "random", "loneliest"):
        return word
    raise ValueError(
        'must be "likeliest", "random", "loneliest", or a list with the class to vote for under each truth.'
    )


@VOTER_KINDS.register("strategic")
class Strategic(Attacker):
    """Knows the truth and the rule's weights, and lies where the prospects are good.

    The prospects are how far the truth would trail a wrong class if all members backed that class. With votes sealed
    they are in standard deviations of the truth's lead, and with votes seen in parts of what the members can move.
    """

    default_gamma: ClassVar[None] = None

    sees: Annotated[Literal["weights", "votes"], AnyCase] = "weights"
    strength: Probability = 1.0
    joining: Probability = 1.0
    last_rounds: Rounds = 0
    lie_low: Rounds = 0
    threshold: Prospects | None = None
    drift: Prospects = 0.0
    hopeless: Prospects | None = None
    tie_share: Probability = 0.0
    liars: Annotated[Literal["all", "heaviest", "lightest"], AnyCase] = "all"
    rival: Annotated[Rival, PlainValidator(_rival, json_schema_input_type=Rival), AS_IT_IS] = "likeliest"
    majority: bool = False
    rehearse: bool = False

    @model_validator(mode="after")
    def _keys_take_effect(self) -> Self:
        for key in ("tie_share", "majority", "rehearse"):
            if getattr(self, key) and not self.sees_votes:
                raise KeyProblem(key, 'needs the other votes. Add sees = "votes", or remove it.')
        for key in WITH_A_THRESHOLD:
            if self.threshold is None and getattr(self, key) != type(self).model_fields[key].default:
                raise KeyProblem(key, "goes with a threshold, without which all members always lie. Add one.")
        return self

    @property
    def sees_votes(self) -> bool:
        return self.sees == SEEN

    @property
    def always_votes(self) -> bool:
        return self.participation == 1

    def perceives(self, classes: list[str], count: int, hard: int) -> np.ndarray:
        """No matrix describes its votes. This one tells `bayes` to ignore them, the best that a rule can do."""
        return np.full((1, len(classes), len(classes)), 1 / len(classes))

    def plan(self, classes: list[str]) -> dict[str, Any]:
        """Its keys as numbers. `Turn.memory` may hold these for each replication, to play many plans side by side."""
        numbers = {key: -np.inf if getattr(self, key) is None else getattr(self, key) for key in NUMBERS}
        liars = {"sparing": self.liars != "all", "lightest_first": self.liars == "lightest"}
        rivals = {"by_lot": self.rival == "random", "isolating": self.rival == "loneliest"}
        listed = list(map(classes.index, self.rival)) if isinstance(self.rival, list) else [NONE] * len(classes)
        return numbers | liars | rivals | {"listed": np.array(listed, np.int16)}

    def respond(self, turn: Turn) -> np.ndarray:
        plan, weights = SimpleNamespace(**self.plan(turn.classes) | turn.memory), turn.weights
        weights[:, ~weights.any(axis=0)] = 1  # as the tally counts them
        is_endgame = turn.round > turn.rounds - plan.last_rounds  # in which a good record is of no more use
        coalition, thresholds = Coalition(turn, weights, self.sees_votes), _thresholds(turn, plan, is_endgame)
        votes = coalition.as_listed(plan.listed, coalition.lies(plan, thresholds))
        if np.count_nonzero(plan.rehearse):
            votes = coalition.rehearsed(plan, thresholds, votes, np.logical_not(plan.rehearse) | is_endgame)
        if np.count_nonzero(plan.majority):
            by_head, plan.sparing, plan.hopeless = Coalition(turn, np.ones_like(weights), True), False, -np.inf
            turning = by_head.lies(plan, np.where(plan.majority & (thresholds < np.inf), 0.0, np.inf))
            votes = np.where((turning != by_head.cover).any(axis=0), turning, votes)
        if np.count_nonzero(plan.joining < 1):
            votes = np.where((turn.uniform_by_member("joining") < plan.joining) | is_endgame, votes, coalition.cover)
        return votes

    def remember(self, turn: Turn, decisions: np.ndarray) -> None:
        """After a round in which most of its lies failed, it lies low."""
        if np.count_nonzero(lie_low := turn.memory.get("lie_low", self.lie_low)):
            lied = (turn.ballots.votes[turn.indices] != cover_votes(turn, turn.weights)).any(axis=0)
            failed = 2 * (lied & (decisions == turn.truths)).sum(axis=0) > lied.sum(axis=0)
            turn.memory["low_until"] = np.where(failed, turn.round + lie_low, turn.memory.get("low_until", 0))


def _thresholds(turn: Turn, plan: SimpleNamespace, is_endgame: Any) -> np.ndarray:
    """For each task, the prospects that a lie needs: ∞ at rest, and -∞ where any will do."""
    resting = rests(turn.round, plan.start, plan.on_rounds, plan.off_rounds)
    resting = resting | (turn.round <= turn.memory.get("low_until", 0))
    if np.count_nonzero(plan.strength < 1):
        resting = resting | (turn.uniform("strength") >= plan.strength)
    usual = plan.threshold + plan.drift * ((turn.round - 1) / max(turn.rounds - 1, 1))
    if np.count_nonzero(plan.tie_share):
        own, whole = (sum_in_order(abs(each)) for each in (turn.weights[turn.indices], turn.weights))
        usual = usual + PAST_A_TIE * (own < plan.tie_share * whole)
    return np.full(turn.truths.shape, np.where(is_endgame, -np.inf, np.where(resting, np.inf, usual)))
