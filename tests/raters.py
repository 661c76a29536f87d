"""Generated tables of numbers with known truth, with the kinds of noise that favour one average or another."""

import numpy as np
import pandas as pd

NOISES = (
    *("normal", "laplace", "student", "uneven", "biased", "lenient", "slips", "wild", "spammers", "liars"),
    *("by task", "relative", "often exact", "ratings", "stars"),
)


def raters(
    seed: int, noise: str = "normal", tasks: int = 500, voters: int = 5, per_task: int = 5
) -> tuple[pd.DataFrame, pd.Series]:
    """The votes and the truths. The last three voters in ten are the spammers or the liars."""
    rng = np.random.default_rng(seed)
    stride = rng.integers(1, voters // per_task + 1, (tasks, per_task))  # distinct voters, as they sum to no more
    voter = ((rng.integers(voters, size=(tasks, 1)) + stride.cumsum(axis=1)) % voters).ravel()
    task, size = np.arange(tasks).repeat(per_task), tasks * per_task
    others = {
        "relative": rng.lognormal(5, 2, tasks),
        "ratings": rng.uniform(1, 5, tasks),
        "stars": rng.integers(1, 6, tasks) * 1.0,
    }
    truth = others.get(noise, rng.normal(50, 15, tasks))
    due, error, chance, is_bad = truth[task], rng.normal(0, 1, size), rng.random(size), voter + 1 > 0.7 * voters + 0.5
    votes = {
        "normal": due + 8 * error,
        "laplace": due + rng.laplace(0, 6, size),
        "student": due + 5 * rng.standard_t(2, size),
        "uneven": due + rng.lognormal(2, 0.7, voters)[voter] * error,
        "biased": due + rng.normal(0, 10, voters)[voter] + 5 * error,
        "lenient": 50 + due / 2 + rng.normal(0, 3, tasks)[task] + 3 * error,
        "slips": np.where(chance < 0.15, rng.uniform(0, 100, size), due + 3 * error),
        "wild": np.where(chance < 0.05, 1000 * due, due + 8 * error),
        "spammers": np.where(is_bad, 100 * chance, due + 5 * error),
        "liars": due + 40 * is_bad + 5 * error,
        "by task": due + rng.lognormal(1.5, 1, tasks)[task] * error,
        "relative": due * np.exp(0.4 * error),
        "often exact": due + 10 * error * (chance > 0.6),
        "ratings": np.clip(np.round(due + 0.8 * error), 1, 5),
        "stars": np.clip(np.round(due + 0.8 * error), 1, 5),
    }
    frame = pd.DataFrame({"task": task, "worker": voter, "label": votes[noise]})
    return frame, pd.Series(truth, name="truth").rename_axis("task")
