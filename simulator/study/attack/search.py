"""Finds the attack under which one rule errs most.

Differential evolution breeds a `strategic` group's plans on shared draws. Each later stage has fewer plans and more
draws, all new, so that a plan that was lucky once drops out. The best then race the shipped attacks, and the winner
loses every key that it can do without. None of these draws is among the scenario's own, on which it is scored.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from math import ceil
from typing import TypeVar

import numpy as np
from scipy.optimize import differential_evolution

from simulator.runner.local import Runner
from simulator.scenario import Cell
from simulator.scenario.blocks import block_size, split
from simulator.scenario.schema import MAX_SIZE
from simulator.study.attack.plans import Space, greedy, shipped, simplifications, strategic
from simulator.study.attack.target import FINAL, HEAT, Attack, Stage, Target
from simulator.voters.kinds import Disguised, Malicious
from simulator.voters.strategic import SEALED, Strategic

Item = TypeVar("Item")
Result = TypeVar("Result")

FINALISTS = 4  # of the evolution
MOST_LIES_TRIED = 12  # classes, spread evenly from the first to the last
NEEDLESS = 0.002  # of the error: a key that adds less only makes the attack harder to read
SETTLED = 0.001  # a stage ends when its plans' errors differ by this share


class Search:
    """Its result depends on the target alone, and not on the workers."""

    def __init__(self, target: Target, runner: Runner, advance: Callable[[int], None]) -> None:
        self.target, self.runner, self.advance = target, runner, advance
        self.next_replication = MAX_SIZE  # past those of any scenario
        self.generator = np.random.default_rng(target.cell.seed)

    def strongest(self, threats: Sequence[str]) -> dict[str, Attack]:
        """Under each of the threats, of which the weaker comes first: what can be done sealed can be done seen."""
        target = self.target
        if not target.cell.counts[target.group]:
            return dict.fromkeys(threats, target.typed)
        winners: dict[str, Attack] = {}
        lists = self._lists_of_lies()
        for sees in threats:
            known = [*winners.values(), *(strategic(sees, rival=lies) for lies in lists), *shipped(target, sees)]
            winners[sees] = self._race([greedy(sees), *self._evolved(Space(target, sees, lists)), *known])
        return winners

    def errors(self, attacks: Sequence[Attack], replications: range) -> np.ndarray:
        """The error under each attack, on the same draws."""
        tasks = len(replications) * self.target.rounds * self.target.cell.tasks_per_round
        return self._errors_by_class(attacks, replications).sum(axis=1) / tasks

    def _errors_by_class(self, attacks: Sequence[Attack], replications: range) -> np.ndarray:
        """Their numbers, (attacks, true classes)."""
        distinct = [attack for place, attack in enumerate(attacks) if attack not in attacks[:place]]
        wrong = np.zeros((len(distinct), len(self.target.cell.classes)), np.int64)
        for (places, votes), errors in self.runner.as_finished(_errors_by_plan, self._jobs(distinct, replications)):
            wrong[places] += errors
            self.advance(votes)
        return wrong[[distinct.index(attack) for attack in attacks]]

    def _lists_of_lies(self) -> list[list[str]]:
        """Lists of what to vote under each truth, for a rule whose weights do not tell, such as one on a scale.

        The first has the votes that do most harm after a good record. The second is for liars who never stop.
        """
        target, classes = self.target, self.target.cell.classes
        if len(classes) == 2 or target.is_plain_vote or not target.stages:
            return []
        tried = np.unique(np.linspace(0, len(classes) - 1, MOST_LIES_TRIED).round().astype(int))
        late = 1 + target.rounds * 4 // 5
        attacks = [strategic(SEALED, start=late, rival=[classes[lie]] * len(classes)) for lie in tried]
        distances = abs(tried[:, None] - np.arange(len(classes))) / len(classes)  # under 1, so they only break ties
        harm = np.where(distances > 0, self._errors_by_class(attacks, self._fresh(FINAL)) + distances, -1)
        harshest = [classes[lie] for lie in tried[harm.argmax(axis=0)]]
        can_climb = target.has_memory and len(classes) <= MOST_LIES_TRIED
        return [harshest, self._climbed(harshest)] if can_climb else [harshest]

    def _climbed(self, lies: list[str]) -> list[str]:
        """With the best vote under each truth in turn, given the others: what one lie costs in trust, all pay."""
        classes, replications = self.target.cell.classes, self._fresh(HEAT)
        for truth in [*range(len(classes))] * 2:
            changed = [[*lies[:truth], lie, *lies[truth + 1 :]] for lie in (lies[truth], *classes)]
            lies = changed[self.errors([strategic(SEALED, rival=each) for each in changed], replications).argmax()]
        return lies

    def _jobs(self, attacks: list[Attack], replications: range) -> Iterator[tuple[tuple[list[int], int], tuple]]:
        """Attacks that differ only in their plan share blocks."""
        target, bases = self.target, [_without_plan(attack) for attack in attacks]
        for base in (base for place, base in enumerate(bases) if base not in bases[:place]):
            cell = target.under(base)
            cell = replace(cell, rounds=target.rounds, rules={target.rule: cell.rules[target.rule]})
            alike, room = [place for place, other in enumerate(bases) if other == base], block_size(cell)
            for start in range(0, len(alike), room):
                places = alike[start : start + room]
                plans = [_plan(attacks[place], cell.classes) for place in places]
                for part in split(replications, room // len(places)):
                    yield (places, len(places) * len(part) * target.cost), (cell, target.group, plans, part)

    def _fresh(self, batches: int) -> range:
        first, self.next_replication = self.next_replication, self.next_replication + batches * self.target.batch
        return range(first, self.next_replication)

    def _evolved(self, space: Space) -> Iterator[Attack]:
        """A group that the scenario lets take new identities may do so, and need not."""
        if self.target.stages:
            yield from self._finalists(space, space.attack)
        if self.target.stages and (whitewash := self.target.typed.get("whitewash")):
            yield from self._finalists(space, lambda point: space.attack(point) | {"whitewash": whitewash})

    def _finalists(self, space: Space, attack_at: Callable[[np.ndarray], Attack]) -> list[Attack]:
        first = self.target.stages[0]
        points = space.first_generation(first.plans * first.lineages, self.generator)
        for stage in self.target.stages:
            bred = [self._evolve(attack_at, points[start :: stage.lineages], stage) for start in range(stage.lineages)]
            points = np.stack(bred, axis=1).reshape(-1, points.shape[1])  # each lineage's best, then its second, ...
        return list(map(attack_at, points[:FINALISTS]))

    def _evolve(self, attack_at: Callable[[np.ndarray], Attack], points: np.ndarray, stage: Stage) -> np.ndarray:
        """The points that the best of those lead to, the best first."""
        replications = self._fresh(stage.batches)
        found = differential_evolution(
            lambda columns: -self.errors(list(map(attack_at, columns.T)), replications),
            [(0, 1)] * points.shape[1],
            strategy="currenttobest1bin",
            maxiter=stage.generations,
            init=points[: stage.plans],
            tol=SETTLED,
            mutation=(0.4, 0.9),
            recombination=0.8,
            rng=self.generator,
            polish=False,
            vectorized=True,
            updating="deferred",
        )
        return found.population[np.argsort(found.population_energies, kind="stable")]

    def _race(self, attacks: list[Attack]) -> Attack:
        """Of attacks that do equally well, the first wins."""
        ahead = np.argsort(-self.errors(attacks, self._fresh(HEAT)), kind="stable")[: ceil(len(attacks) / 2)]
        attacks, replications = [attacks[place] for place in sorted(ahead)], self._fresh(FINAL)
        errors = self.errors(attacks, replications)
        return self._simplest(attacks[errors.argmax()], (1 - NEEDLESS) * errors.max(), replications)

    def _simplest(self, attack: Attack, least_error: float, replications: range) -> Attack:
        """The attack with the fewest keys that still reaches that error, found a step at a time."""
        while simpler := simplifications(attack, self.target.rounds):
            errors = self.errors(simpler, replications)
            strong = [place for place, error in enumerate(errors) if error >= least_error]
            if not strong:
                break
            attack = simpler[min(strong, key=lambda place: (len(simpler[place]), -errors[place]))]
        return attack


def side_by_side(search: Callable[[Item], Result], items: Sequence[Item], runner: Runner) -> list[Result]:
    """A search waits for each generation, so it takes several at once to keep the workers busy."""
    if runner.workers == 1:
        return list(map(search, items))
    for kind in (Strategic, Malicious, Disguised):  # pydantic builds a model on first use, which threads must not share
        kind.model_rebuild()
    threads = ThreadPoolExecutor(runner.workers)
    try:
        return list(threads.map(search, items))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # those under way end with the workers


def _without_plan(attack: Attack) -> Attack:
    if attack["kind"] != "strategic":
        return attack
    return strategic(attack["sees"], whitewash=attack.get("whitewash", 0.0))


def _plan(attack: Attack, classes: list[str]) -> dict[str, object]:
    return Strategic.model_construct(**attack).plan(classes) if attack["kind"] == "strategic" else {}


def _errors_by_plan(cell: Cell, group: str, plans: list[dict[str, object]], replications: range) -> np.ndarray:
    from simulator.model.trials import errors_by_plan  # only the processes that simulate load Mesa and Numba

    return errors_by_plan(cell, group, plans, replications)
