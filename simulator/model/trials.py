"""Plays several plans of attack side by side, each against the same tasks and the same honest votes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from simulator.model.pool import VoterPool
from simulator.model.voting import VotingBlock
from simulator.scenario import Cell


class TrialBlock(VotingBlock):
    """Holds each of the replications once for each of so many `plans`."""

    def __init__(self, pool: VoterPool, replications: range, plans: int) -> None:
        self.drawn, self.plans = replications, plans
        super().__init__(pool, range(len(replications) * plans))

    def _addresses(self, rounds: range, _replications: range) -> tuple[np.ndarray, np.ndarray]:
        addresses, seeds = super()._addresses(rounds, self.drawn)
        return np.tile(addresses, self.plans), np.tile(seeds, self.plans)


def errors_by_plan(cell: Cell, group: str, plans: Sequence[dict[str, Any]], replications: range) -> np.ndarray:
    """The errors that the cell's one rule makes in all rounds of those replications, (plans, true classes).

    Args:
        plans: Each is a `Strategic.plan`, for the group to follow in place of its own. Under an empty one, any kind of
            group plays as it is.
    """
    model = TrialBlock(VoterPool(replace(cell, record_every=cell.rounds)), replications, len(plans))
    try:
        (node,) = model.nodes
        by_plan = {key: np.array([plan[key] for plan in plans]).T for key in plans[0]}
        node.loop.memories[group] = {key: values.repeat(len(replications), axis=-1) for key, values in by_plan.items()}
        while model.running:
            model.step()
        errors = model.recorder.by_class[0, ..., 0].sum(axis=0)
        return errors.reshape(len(cell.classes), len(plans), -1).sum(axis=2).T
    finally:
        model.release()
