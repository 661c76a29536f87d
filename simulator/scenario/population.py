"""The one place where a cell's groups become a `Crowd`, for the theory, the Bayes rule and the weighted margin."""

from collections import Counter
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from analysis.population import Crowd
from simulator.rules.rule import Phase as Phase
from simulator.settings import AnyCase, Settings, Whole
from simulator.voters import VoterGroup
from simulator.voters.traits import SCHEDULE_DIGITS, held_once, stakes

LEADS_PER_VOTER = 100  # beyond it, the weighted margin would cost far more than the simulation


class Committee(Settings):
    """So many distinct voters are drawn for each task, one after another, in proportion to what it goes `by`."""

    size: Annotated[Whole, Field(ge=1)]
    by: Annotated[Literal["lot", "stake", "weight"], AnyCase] = "lot"


class Population:
    """A row of its crowds is a bloc: a run of voters with one matrix, so a whole group or one voter of a spread."""

    def __init__(
        self,
        classes: list[str],
        prior: list[float],
        groups: dict[str, VoterGroup],
        counts: dict[str, int],
        difficulty: list[float],
    ) -> None:
        self.classes, self.prior, self.groups, self.counts, self.difficulty = classes, prior, groups, counts, difficulty
        self.present = {name: group for name, group in groups.items() if counts[name]}
        self.phased = {name: group for name, group in self.present.items() if group.has_phases}
        self.scheduled = {name: group for name, group in self.present.items() if group.is_scheduled}
        self._leads: dict[Phase, np.ndarray] = {}
        self._latest: dict[tuple[str, int], tuple[float, np.ndarray]] = {}
        self._latest_crowds: dict[Phase, list[Crowd]] = {}

    def phase_in(self, round_number: int) -> Phase:
        """The round's phase. Each strength on a schedule makes a phase of its own."""
        if not self.phased and not self.scheduled:
            return frozenset()
        resting = [name for name, group in self.phased.items() if group.rests_in(round_number)]
        attacking = [(name, group) for name, group in self.scheduled.items() if name not in resting]
        return frozenset([*resting, *((name, group.strength_in(round_number)) for name, group in attacking)])

    def strength_in(self, round_number: int) -> float | None:
        """The mean strength of the attackers who are on a schedule, 0 for those at rest; None if there are none."""
        phase, counts = self.phase_in(round_number), [self.counts[name] for name in self.scheduled]
        strengths = [strength_of(name, phase) for name in self.scheduled]
        return round(float(np.average(strengths, weights=counts)), SCHEDULE_DIGITS) if counts else None

    def phases(self, rounds: range) -> dict[Phase, float]:
        """The share of those rounds that each phase takes, in the order in which they come."""
        times = Counter(map(self.phase_in, rounds if self.phased or self.scheduled else rounds[:1]))
        return {phase: count / times.total() for phase, count in times.items()}

    @cached_property
    def group_stakes(self) -> dict[str, np.ndarray]:
        """The stakes with which each group's members start."""
        return {name: stakes(group.stake, self.counts[name]) for name, group in self.present.items()}

    @cached_property
    def colluding(self) -> tuple[str, ...]:
        """The groups of several voters who share one vote."""
        return tuple(name for name, group in self.present.items() if group.collude and self.counts[name] > 1)

    @cached_property
    def has_stakes(self) -> bool:
        """Whether any group states its stake."""
        return any(group.stake is not None for group in self.groups.values())

    @cached_property
    def has_even_stakes(self) -> bool:
        return not np.ptp(np.concatenate([held_once(stakes) for stakes in self.group_stakes.values()]))

    @cached_property
    def is_drawn(self) -> bool:
        """Whether accuracies are drawn, which ties the tasks of a replication to each other."""
        return any(group.beta_shapes for group in self.present.values())

    @cached_property
    def has_matrices(self) -> bool:
        return all(self._marginals(name, 0, frozenset()) is not None for name in self.present)

    def parts(self, phase: Phase) -> list[tuple[float, Crowd]]:
        """The voters at each degree of difficulty, with its probability. Where unknown, what they draw from."""
        return [(probability, self._crowd(degree, phase)) for degree, probability in self._degrees if probability]

    def crowds_in(self, round_number: int) -> list[Crowd]:
        """For each degree of difficulty, or one for all. The latest phase's are kept, as attackers ask each round."""
        phase = self.phase_in(round_number)
        if phase not in self._latest_crowds:
            self._latest_crowds = {phase: [self._crowd(degree, phase) for degree, _ in self._degrees]}
        return self._latest_crowds[phase]

    @property
    def _degrees(self) -> list[tuple[int, float]]:
        differs = any(group.has_hard_view for group in self.present.values())
        return list(enumerate(self.difficulty if differs else [1.0]))

    def leads(self, phase: Phase) -> np.ndarray:
        """Each bloc's (column) expected lead of a truth over a rival (row), for the distinct pairs.

        It has no rows where the margin is unknown or too costly.
        """
        if phase not in self._leads:
            leads = np.concatenate([self._distinct_leads(blocs) for _, blocs in self.parts(phase)])
            affordable = self.has_matrices and leads.size <= LEADS_PER_VOTER * max(sum(self.counts.values()), 10)
            self._leads[phase] = np.ascontiguousarray(leads if affordable else leads[:0])
        return self._leads[phase]

    def margin(self, phase: Phase) -> float:
        """The smallest margin of a vote cast, under equal weights."""
        leads, blocs = self.leads(phase), self.layout
        cast = (blocs.counts * blocs.participation).sum()
        return float((leads * blocs.counts).sum(axis=1).min() / cast) if len(leads) else np.nan

    @cached_property
    def layout(self) -> Crowd:
        """The blocs, which are the same runs of voters on any task and in any phase."""
        return self._crowd(0, frozenset())

    def _intentions(self, name: str, hard: int, strength: float) -> np.ndarray:
        """They take K³ steps, so those of a group's latest strength are kept."""
        if (name, hard) not in self._latest or self._latest[name, hard][0] != strength:
            matrices = self.groups[name].intentions(self.classes, self.counts[name], hard, 1 - strength)
            self._latest[name, hard] = strength, matrices
        return self._latest[name, hard][1]

    def _marginals(self, name: str, hard: int, phase: Phase) -> np.ndarray | None:
        group, count = self.groups[name], self.counts[name]
        own = self._intentions(name, hard, strength_of(name, phase))
        matrices = group.marginals(own, count, lambda other: (self.groups[other], self._marginals(other, hard, phase)))
        return None if matrices is None else group.received(matrices)

    def _crowd(self, hard: int, phase: Phase) -> Crowd:
        columns = []
        for name, group in self.present.items():
            matrices = self._marginals(name, hard, phase)
            if matrices is None:
                matrices = group.received(self._intentions(name, hard, strength_of(name, phase)))
            each = (self.counts[name] // len(matrices), group.participation, name)
            columns.append((matrices, *(np.full(len(matrices), value) for value in each)))
        matrices, counts, participation, groups = map(np.concatenate, zip(*columns, strict=True))
        return Crowd(matrices, counts, participation, self.prior, groups.tolist())

    def _distinct_leads(self, blocs: Crowd) -> np.ndarray:
        pairs = (np.array(self.prior) > 0)[:, None] & ~np.eye(len(self.classes), dtype=bool)
        right = np.einsum("ukk->uk", blocs.matrices)[:, :, None]
        leads = np.ascontiguousarray(((right - blocs.matrices)[:, pairs] * blocs.participation[:, None]).T)
        as_bytes = leads.view(f"V{leads.itemsize * leads.shape[1]}").ravel()
        return leads[np.unique(as_bytes, return_index=True)[1]]


def strength_of(name: str, phase: Phase) -> float:
    """The probability that the group applies its `report` in that phase."""
    scheduled = dict(entry for entry in phase if isinstance(entry, tuple))
    return 0.0 if name in phase else scheduled.get(name, 1.0)
