"""A rule that cannot lose to plurality, given a little gold."""

from math import expm1, log, log1p
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, ValidationInfo, model_validator

from analysis.population import Crowd
from analysis.wording import number
from simulator import kernels
from simulator.rules.rule import RULE_KINDS, Rule, RuleChoice, Shape, TrueVoters, limit_ratio, teach
from simulator.rules.scores import Mixture
from simulator.rules.settings import RuleSettings
from simulator.settings import AnyCase, KeyProblem, Real
from simulator.votes import NONE, Ballots, checked, sum_in_order

STEP = 0.5  # η
MOST_WEALTH = 100.0  # C
DEFAULT_CANDIDATES = [{"kind": "log-odds", "feedback": "plurality"}, {"kind": "log-odds", "feedback": "none"}]
OUTSIDE_THE_GUARANTEE = ("forced_errors", "stop")


class Guarantee(NamedTuple):
    """The most errors that it can be expected to make beyond plurality's, in a whole run and in any stretch of one."""

    whole_run: float
    any_stretch: float


def _candidate(value: Any, info: ValidationInfo) -> RuleChoice:
    table = {"kind": value} if isinstance(value, str) else value
    if not isinstance(table, dict) or "kind" not in table:
        raise ValueError('must be the name of a rule, or a table such as { kind = "log-odds", decay = 0.99 }.')
    table = {**table, "kind": str(table["kind"]).strip().lower()}
    kind = RULE_KINDS.find(table["kind"])
    if kind is Guarded:
        raise ValueError("is a guard itself. List its candidates here.")
    for key in OUTSIDE_THE_GUARANTEE:
        if table.get(key):
            raise ValueError(f"has {key}, which a candidate cannot have. Remove it.")
    return RuleChoice(kind, kind.scenario_settings().model_validate(table, context=info.context))


def _some(candidates: Any) -> Any:
    if candidates == []:
        raise ValueError("is empty. Name a rule, or remove the key for the default ones.")
    return candidates


Candidate = Annotated[
    RuleChoice,
    PlainValidator(_candidate, json_schema_input_type=str | dict[str, Any]),
    PlainSerializer(lambda candidate: candidate.settings.as_table()),
]


@RULE_KINDS.register("guarded")
class Guarded(Rule):
    """Is plurality until gold shows that one of its `candidates` is better, and again once it is not.

    Candidate j has a wealth W, and these sum to 1 at first. A task goes to j with probability W / (1 + Σ W), and
    else to plurality. After a round, W grows by the factor 1 + r / 2, where r is plurality's error on the checked
    tasks less j's. Its weights only describe the voters: the candidates' shares of the weight, mixed likewise.

    Attributes:
        wealth: (candidates, replications).
        proposals: The latest decisions of plurality and then of each candidate.
    """

    plain_words = "Plurality, until gold shows that a learning rule is better, and again when it does not."
    votes_by_weight = False
    state_axes: ClassVar[dict[str, int]] = {"weights": -1, "wealth": -1, "proposals": -1}

    class Settings(RuleSettings):
        feedback: Annotated[Literal["none"], AnyCase] = "none"
        gold: Annotated[Real, Field(gt=0, le=1)] = 0.1
        candidates: Annotated[list[Candidate], BeforeValidator(_some)] = Field(
            DEFAULT_CANDIDATES, validate_default=True
        )

        @model_validator(mode="after")
        def _keeps_the_guarantee(self) -> Self:
            for key in (*OUTSIDE_THE_GUARANTEE, "max_weight_ratio"):
                if getattr(self, key):
                    raise KeyProblem(key, "is not for the guard, which only chooses among whole decisions. Remove it.")
            for candidate in self.candidates:
                if getattr(candidate.settings, "gold", 0) not in (0, self.gold):
                    fix = "Remove its gold, or give both the same."
                    raise KeyProblem("candidates", f"a candidate is told the guard's gold, {self.gold:g}. {fix}")
            return self

    def __init__(self, settings: Any, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.candidates = [kind(table, shape) for kind, table in settings.candidates]
        self.wealth = np.full((len(self.candidates), shape.replications), 1 / len(self.candidates))
        self.proposals = np.zeros((1 + len(self.candidates), shape.tasks, shape.replications), np.int16)
        self._mix_weights()

    @classmethod
    def start(cls, settings: Any, shape: Shape, true_voters: TrueVoters) -> Self:
        rule = cls(settings, shape)
        rule.candidates = [kind.start(table, shape, true_voters) for kind, table in settings.candidates]
        rule._mix_weights()
        return rule

    @classmethod
    def inner_rules(cls, settings: Any) -> list[RuleChoice]:
        return list(settings.candidates)

    @classmethod
    def cost_of_a_round(cls, settings: Any, shape: Shape) -> int:
        return shape.votes_asked + sum(kind.cost_of_a_round(table, shape) for kind, table in settings.candidates)

    @classmethod
    def table_among(cls, table: dict[str, Any], others: dict[str, dict[str, Any]]) -> dict[str, Any]:
        """A candidate that is named after another table is that table."""
        if not isinstance(table.get("candidates"), list):
            return table
        named = [others.get(each, each) if isinstance(each, str) else each for each in table["candidates"]]
        return {**table, "candidates": named}

    @classmethod
    def proved_of_it(cls, settings: Any, name: str, tasks_per_round: int) -> str:
        whole, stretch = map(number, cls.guarantee(settings, tasks_per_round))
        return (
            f"Against any voters who cannot foresee the checks, {name} makes on average at most {whole} "
            f"more errors than plurality in a whole run, and at most {stretch} more in any stretch of it."
        )

    @classmethod
    def most_errors_beyond_plurality(cls, settings: Any, tasks_per_round: int) -> float:
        return cls.guarantee(settings, tasks_per_round).whole_run

    @classmethod
    def guarantee(cls, settings: Any, tasks_per_round: int) -> Guarantee:
        """In tasks. It holds against any voters who foresee neither the checks nor the guard's draws."""
        any_checked = 1.0 if settings.gold == 1 else -expm1(tasks_per_round * log1p(-settings.gold))
        scale = tasks_per_round / (STEP * any_checked)
        return Guarantee(scale * log(2), scale * log1p(MOST_WEALTH))

    def committee_weights(self, by: str) -> None:
        """It asks plurality's committee, or it could lose to plurality by whom it asks."""

    def decide(self, ballots: Ballots) -> np.ndarray:
        own = [candidate.checked_decisions(ballots) for candidate in self.candidates]
        self.proposals = np.stack([ballots.winners(ballots.tally()), *own])
        ends = 1 + self.wealth.cumsum(axis=0)
        draws = ballots.uniform("guard") * ends[-1]
        followed = (draws >= 1) + (draws >= ends[:-1, None]).sum(axis=0)
        return np.take_along_axis(self.proposals, followed[None], axis=0)[0]

    def learn(self, ballots: Ballots, reference: np.ndarray) -> None:
        """`reference` is the gold."""
        is_checked, proposals = reference != NONE, np.where(ballots.heard(), self.proposals, NONE)
        errors = ((proposals != reference) & is_checked).sum(axis=1) / np.maximum(is_checked.sum(axis=0), 1)
        self.wealth *= 1 + STEP * (errors[0] - errors[1:])
        self.wealth *= MOST_WEALTH / np.maximum(sum_in_order(self.wealth), MOST_WEALTH)
        for candidate, decisions in zip(self.candidates, proposals[1:], strict=True):
            if isinstance(candidate.settings, RuleSettings):
                teach(candidate, ballots, decisions, reference)
        self._mix_weights()

    def forget(self, renewed: np.ndarray) -> None:
        for candidate in self.candidates:
            if candidate.learns(candidate.settings):
                candidate.forget(renewed)
                if candidate.weights is not None:
                    limit_ratio(candidate.weights, candidate.settings.max_weight_ratio)
        self._mix_weights()

    def expect_absences(self) -> None:
        for candidate in self.candidates:
            candidate.expect_absences()

    def tilting_scores(self, parts: list[tuple[float, Crowd]]) -> Mixture:
        followed = self.wealth / (1 + sum_in_order(self.wealth))
        return [
            (times * share, scores)
            for times, candidate in zip(followed, self.candidates, strict=True)
            for share, scores in candidate.tilting_scores(parts)
        ]

    def take(self, chosen: np.ndarray) -> Self:
        taken = super().take(chosen)
        taken.candidates = [candidate.take(chosen) for candidate in self.candidates]
        return taken

    def _mix_weights(self) -> None:
        mixed, equal = np.zeros((self._shape.voters, self._shape.replications)), np.ones(self._shape.replications)
        for candidate, wealth in zip(self.candidates, self.wealth, strict=True):
            if candidate.weights is None:
                equal += wealth
            else:
                kernels.learning.mix_weights(checked("weights", candidate.weights, mixed.shape), wealth, mixed, equal)
        mixed += equal
        mixed /= 1 + sum_in_order(self.wealth)
        self.weights = mixed
