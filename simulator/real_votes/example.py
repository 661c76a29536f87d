"""The shipped examples, which are generated: `python -m simulator.real_votes.example` writes them again."""

from pathlib import Path

import numpy as np
import pandas as pd

from simulator.model import VotingModel
from simulator.real_votes.reading import EXAMPLES
from simulator.scenario import Source, load_scenario
from simulator.votes import NONE

SCENARIO = {
    "classes": ["cat", "dog", "fox"],
    "prior": [0.45, 0.35, 0.2],
    "rounds": 1,
    "tasks_per_round": 400,
    "seed": 1,
    "voters": {
        "careful": {"kind": "honest", "count": 4, "accuracy": 0.88, "participation": 0.4},
        "hasty": {"kind": "honest", "count": 6, "accuracy": 0.58, "participation": 0.4},
        "foxblind": {
            "kind": "honest",
            "count": 3,
            "matrix": [[0.85, 0.1, 0.05], [0.1, 0.85, 0.05], [0.1, 0.7, 0.2]],
            "participation": 0.4,
        },
        "guesser": {"kind": "noisy", "count": 3, "gamma": 0, "participation": 0.6},
    },
}
# The bias and the spread of each
JUDGES = {"careful": (0, 0.3), "usual": (0.2, 0.7), "harsh": (-1, 0.6), "kind": (0.8, 0.6), "hasty": (0, 1.6)}


def simulated_votes(scenario: Source) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The votes and the gold of a scenario's first round. Voters are named after their groups."""
    _, cell = next(load_scenario(scenario).cells())
    model = VotingModel(cell, range(1))
    model.step()
    votes, truths = model.ballots.votes[:, :, 0].T.copy(), model.truths[:, 0].copy()
    model.release()
    tasks = np.array([f"t{number + 1:0{len(str(len(truths)))}}" for number in range(len(truths))])
    voters = np.array([f"{group}-{number + 1}" for group, count in cell.counts.items() for number in range(count)])
    classes = np.array(cell.classes)
    task, voter = np.nonzero(votes != NONE)
    cast = pd.DataFrame({"task": tasks[task], "voter": voters[voter], "label": classes[votes[task, voter]]})
    return cast, pd.DataFrame({"task": tasks, "truth": classes[truths]})


def simulated_scores() -> tuple[pd.DataFrame, pd.DataFrame]:
    """A sheet of marks out of 10 by judges who are too kind to poor essays, and the truth of a random 50."""
    rng, essays = np.random.default_rng(1), pd.Index([f"e{number + 1:03}" for number in range(300)], name="task")
    truths = rng.uniform(1, 9, len(essays))
    impressions = 3 + 0.7 * truths + rng.normal(0, 0.4, len(essays))
    marks = {name: impressions + rng.normal(bias, spread, len(essays)) for name, (bias, spread) in JUDGES.items()}
    gold = pd.DataFrame({"truth": truths}, essays).sample(50, random_state=rng).sort_index()
    return pd.DataFrame(marks, essays).clip(0, 10).round(1).reset_index(), gold.round(1).reset_index()


def write_examples(*paths: Path) -> None:
    for table, path in zip((*simulated_votes(SCENARIO), *simulated_scores()), paths, strict=True):
        table.to_csv(path, index=False, lineterminator="\n")


if __name__ == "__main__":
    write_examples(*EXAMPLES.values())
