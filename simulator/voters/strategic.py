"""A coalition that knows the truth and chooses when to lie. `attack` searches its keys."""

from types import SimpleNamespace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from simulator import kernels
from simulator.settings import AnyCase, KeyProblem, Probability, Real, Whole
from simulator.voters.group import VOTER_KINDS
from simulator.voters.kinds import Attacker, rests
from simulator.voters.turn import Turn
from simulator.votes import NONE, CommitteeBallots, sum_in_order

SEALED, SEEN = "weights", "votes"
PLAN = (  # the keys that `Turn.memory` may hold for each replication, so that many plans play side by side
    *("start", "on_rounds", "off_rounds", "strength", "joining", "last_rounds", "lie_low"),
    *("threshold", "drift", "hopeless", "liars", "rival", "majority", "rehearse"),
)
REHEARSED_RIVALS = 3
ALL_ASKED, NO_VARIANCE, ANY_ORDER = np.empty((0, 0, 0), bool), np.empty((0, 0, 0)), np.empty((0, 0), np.int64)

Rounds = Annotated[Whole, Field(ge=0, le=10**9)]
Prospects = Annotated[Real, Field(ge=-1000, le=1000)]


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
    liars: Annotated[Literal["all", "heaviest", "lightest"], AnyCase] = "all"
    rival: Annotated[Literal["likeliest", "random", "loneliest"], AnyCase] = "likeliest"
    majority: bool = False
    rehearse: bool = False

    @model_validator(mode="after")
    def _keys_take_effect(self) -> Self:
        for key in ("majority", "rehearse"):
            if getattr(self, key) and not self.sees_votes:
                raise KeyProblem(key, 'needs the other votes. Add sees = "votes", or remove it.')
        for key in ("drift", "hopeless", "liars"):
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

    def plan(self) -> dict[str, Any]:
        return {key: -np.inf if getattr(self, key) is None else getattr(self, key) for key in PLAN}

    def respond(self, turn: Turn) -> np.ndarray:
        plan, weights = SimpleNamespace(**self.plan() | turn.memory), turn.weights
        weights[:, ~weights.any(axis=0)] = 1  # as the tally counts them
        coalition, thresholds = _Coalition(turn, weights, self.sees_votes), _thresholds(turn, plan)
        votes = coalition.lies(plan, thresholds)
        if np.any(plan.rehearse):
            votes = coalition.rehearsed(plan, thresholds, votes)
        if np.any(plan.majority):
            by_head, at_once = _Coalition(turn, np.ones_like(weights), True), {"liars": "all", "hopeless": -np.inf}
            wanted = np.where(plan.majority & (thresholds < np.inf), 0.0, np.inf)
            turning = by_head.lies(SimpleNamespace(**vars(plan) | at_once), wanted)
            votes = np.where((turning != by_head.cover).any(axis=0), turning, votes)
        if np.any(plan.joining < 1):
            joins = (turn.uniform_by_member("joining") < plan.joining) | _is_endgame(turn, plan)
            votes = np.where(joins, votes, coalition.cover)
        return votes

    def remember(self, turn: Turn, decisions: np.ndarray) -> None:
        """After a round in which most of its lies failed, it lies low."""
        if np.any(lie_low := turn.memory.get("lie_low", self.lie_low)):
            lied = (turn.ballots.votes[turn.indices] != _cover(turn, turn.weights)).any(axis=0)
            failed = 2 * (lied & (decisions == turn.truths)).sum(axis=0) > lied.sum(axis=0)
            turn.memory["low_until"] = np.where(failed, turn.round + lie_low, turn.memory.get("low_until", 0))


def _is_endgame(turn: Turn, plan: SimpleNamespace) -> Any:
    """Whether a good record is of no more use."""
    return turn.round > turn.rounds - plan.last_rounds


def _thresholds(turn: Turn, plan: SimpleNamespace) -> np.ndarray:
    """For each task, the prospects that a lie needs: ∞ at rest, and -∞ where any will do."""
    resting = rests(turn.round, plan.start, plan.on_rounds, plan.off_rounds)
    resting = resting | (turn.round <= turn.memory.get("low_until", 0))
    if np.any(plan.strength < 1):
        resting = resting | (turn.uniform("strength") >= plan.strength)
    thresholds = np.empty(turn.truths.shape)
    thresholds[:] = np.where(resting, np.inf, plan.threshold + plan.drift * (turn.round - 1) / max(turn.rounds - 1, 1))
    return np.where(_is_endgame(turn, plan), -np.inf, thresholds)


def _cover(turn: Turn, weights: np.ndarray) -> np.ndarray:
    """The members' votes where they do not lie. Between two classes, a negative weight helps by voting against."""
    votes = turn.truths ^ (weights[turn.indices, None] < 0) if turn.ballots.classes == 2 else turn.truths
    return np.where(turn.ballots.votes[turn.indices] == NONE, np.int16(NONE), votes)


class _Coalition:
    """The members in one round, and the truth's leads under some weights, as `kernels.attacking` explains them."""

    def __init__(self, turn: Turn, weights: np.ndarray, sees_votes: bool) -> None:
        self.turn, self.weights, self.cover = turn, weights[turn.indices], _cover(turn, weights)
        if sees_votes:
            scores = turn.ballots.with_rows(turn.indices, self.cover).tally(weights)
            self.leads, self.variances = np.take_along_axis(scores, turn.truths[None], axis=0) - scores, NO_VARIANCE
        else:
            self.leads, self.variances = self._leads_of_others(weights)
            support = abs(self.weights) if turn.ballots.classes == 2 else self.weights
            self.leads += sum_in_order((self.cover != NONE) * support[:, None])

    def lies(self, plan: SimpleNamespace, thresholds: np.ndarray) -> np.ndarray:
        """Each call takes the best rival that is left."""
        turn, steps, order = self.turn, np.ones(thresholds.shape, np.int16), ANY_ORDER
        if np.any(by_lot := plan.rival == "random"):
            steps += (by_lot * turn.uniform("rival") * (turn.ballots.classes - 1)).astype(np.int16)
        if np.any(sparing := plan.liars != "all"):
            order = np.argsort(abs(self.weights) * np.where(plan.liars == "lightest", 1, -1), axis=0, kind="stable")
        by_replication = plan.hopeless, plan.rival == "loneliest", sparing
        hopeless, isolating, sparing = (np.full(thresholds.shape[1], each) for each in by_replication)
        facts = self.cover, self.weights, turn.truths, self.leads, self.variances
        return kernels.attacking.choose_lies(*facts, thresholds, hopeless, steps, isolating, sparing, order)

    def rehearsed(self, plan: SimpleNamespace, thresholds: np.ndarray, votes: np.ndarray) -> np.ndarray:
        """Without the lies that a copy of the rule withstands, in place of which the next rivals are tried."""
        turn = self.turn
        stands = np.logical_not(plan.rehearse) | (thresholds == np.inf) | _is_endgame(turn, plan)
        for attempt in range(min(turn.ballots.classes - 1, REHEARSED_RIVALS)):
            if attempt:
                votes = np.where(stands, votes, self.lies(plan, thresholds))
            stands |= turn.rehearse(votes) != turn.truths
        return np.where(stands, votes, self.cover)

    def _leads_of_others(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From their matrices. Of the ballots it reads only who is on the committee."""
        turn, crowds, asked = self.turn, self.turn.crowds(), ALL_ASKED
        if isinstance(turn.ballots, CommitteeBallots):
            asked = np.zeros((len(weights), *turn.truths.shape), bool)
            np.put_along_axis(asked, turn.ballots.members, True, axis=0)
        blocs = np.arange(len(crowds[0].counts)).repeat(crowds[0].counts)
        blocs[turn.indices] = -1
        cast = np.array([crowd.matrices * crowd.participation[:, None, None] for crowd in crowds])
        return kernels.attacking.expected_leads(weights, asked, blocs, cast, turn.truths, turn.degrees)
