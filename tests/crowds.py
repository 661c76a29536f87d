"""Generated tables of votes with known truth, of the kinds on which learning from agreement goes wrong."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from simulator.real_votes.table import VoteTable


def as_table(task: np.ndarray, voter: np.ndarray, label: np.ndarray, gold: np.ndarray) -> VoteTable:
    order = np.lexsort((label, voter, task))
    sizes = (len(gold), voter.max() + 1, max(label.max(), gold.max()) + 1)
    names = ([f"{i:07}" for i in range(size)] for size in sizes)
    return VoteTable(*names, *(np.int32(column[order]) for column in (task, voter, label)), np.int32(gold))


def without_gold(table: VoteTable) -> VoteTable:
    """The table as it reads with no gold at all, so also without the classes that only the gold has."""
    voted = slice(table.label.max() + 1)
    return replace(table, classes=table.classes[voted], values=table.values[voted], gold=None, gold_why=None)


def crowd(
    seed: int,
    *,
    tasks: int = 1000,
    classes: int = 2,
    voters: int = 30,
    per_task: int | None = None,
    accuracy: Sequence[float] = (0.6, 0.9),
    skew: float = 1.0,
    bias: float = 0.0,
    hard: float = 0.0,
    spammers: float = 0.0,
    liars: float = 0.0,
    clones: int = 0,
    copying: float = 0.9,
    source: float | None = None,
    experts: int = 0,
) -> VoteTable:
    """
    Args:
        accuracy: Voters are spread evenly over this range, the worst first.
        skew: The commonest class is so many times as common as the rarest.
        bias: The probability of a voter's favourite class whatever the truth, at most.
        hard: The share of tasks with a distractor, which each voter falls for half the time.
        spammers, liars: The shares of voters who ignore the task, and who give the class after their answer.
        clones: The first so many voters share one answer, each with the probability `copying`.
        source: The accuracy of that answer; by default the worst voter's.
        experts: The last so many voters are right 97 times in 100.
    """
    rng = np.random.default_rng(seed)
    prior = skew ** np.linspace(1, 0, classes)
    truth = rng.choice(classes, tasks, p=prior / prior.sum())
    per_task = per_task or voters
    stride = rng.integers(1, voters // per_task + 1, (tasks, per_task))  # distinct voters, as they sum to no more
    place = (rng.integers(voters, size=(tasks, 1)) + stride.cumsum(axis=1)) % voters
    voter = (rng.permutation(voters)[place] if per_task < voters else np.sort(place)).ravel()
    task = np.arange(tasks).repeat(per_task)

    def happens(of: np.ndarray | float) -> np.ndarray:
        return rng.random(len(task)) < of

    def other_than(labels: np.ndarray) -> np.ndarray:
        return (labels + rng.integers(1, classes, len(labels))) % classes

    skill, favourite, role = np.linspace(*accuracy, voters), rng.integers(classes, size=voters), rng.random(voters)
    skill[voters - experts :] = 0.97
    label = np.where(happens(skill[voter]), truth[task], other_than(truth[task]))
    label = np.where(happens((bias * rng.random(voters))[voter]), favourite[voter], label)
    label = np.where((rng.random(tasks) < hard)[task] & happens(0.5), other_than(truth)[task], label)
    shared = np.where(rng.random(tasks) < (source or skill[0]), truth, other_than(truth))
    label = np.where((voter < clones) & happens(copying), shared[task], label)
    spam = np.where(voter % 2, favourite[voter], rng.integers(classes, size=len(task)))
    label = np.where(role[voter] < spammers, spam, label)
    return as_table(task, voter, np.where(role[voter] > 1 - liars, (label + 1) % classes, label), truth)


def _blurred(rng: np.random.Generator, labels: np.ndarray, accuracy: np.ndarray | float, classes: int) -> np.ndarray:
    slips = (labels + rng.integers(1, classes, len(labels))) % classes
    return np.where(rng.random(len(labels)) < accuracy, labels, slips)


def _panel(columns: list[np.ndarray], truth: np.ndarray) -> VoteTable:
    task, voter = np.indices((len(truth), len(columns))).reshape(2, -1)
    return as_table(task, voter, np.column_stack(columns).ravel(), truth)


def families(seed: int, *, loyalties: Sequence[Sequence[float]], classes: int, tasks: int = 1000) -> VoteTable:
    """Each family has one answer, right three times in four. Each of its judges gives it with its own probability."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=tasks)
    answers = [(_blurred(rng, truth, 0.75, classes), family) for family in loyalties]
    return _panel([_blurred(rng, answer, own, classes) for answer, family in answers for own in family], truth)


def specialists(seed: int, *, voters: int, topics: int, classes: int, tasks: int = 1000) -> VoteTable:
    """Each judge is right 97 times in 100 on its own topic, and 55 on the others."""
    rng = np.random.default_rng(seed)
    truth, topic = rng.integers(classes, size=tasks), rng.integers(topics, size=tasks)
    skills = (np.where(topic == voter % topics, 0.97, 0.55) for voter in range(voters))
    return _panel([_blurred(rng, truth, skill, classes) for skill in skills], truth)


def graders(
    seed: int, *, leanings: Sequence[float], cuts: Sequence[float], noise: float, tasks: int = 1000
) -> VoteTable:
    """Classes are grades of a normal quality, which each judge sees with its own leaning and some noise."""
    rng = np.random.default_rng(seed)
    quality = rng.normal(size=tasks)
    seen = (rng.normal(quality + leaning, noise) for leaning in leanings)
    return _panel([np.digitize(each, cuts) for each in seen], np.digitize(quality, cuts))


BLOC: dict[str, Any] = {"voters": 100, "accuracy": (0.75, 0.75), "copying": 1, "source": 0.6}
FIVE_GRADES = (-1.5, -0.5, 0.5, 1.5)
CROWDS: dict[str, Callable[[int], VoteTable]] = {
    name: partial(crowd, **settings)
    for name, settings in {
        "3 equal judges, 50 tasks": {"voters": 3, "tasks": 50, "accuracy": (0.8, 0.8)},
        "5 equal judges, 100 tasks, 4 classes": {"voters": 5, "tasks": 100, "classes": 4, "accuracy": (0.7, 0.7)},
        "2 judges": {"voters": 2, "classes": 3},
        "5 unequal judges": {"voters": 5, "accuracy": (0.55, 0.95)},
        "7 judges, 2 experts": {"voters": 7, "experts": 2, "accuracy": (0.55, 0.7)},
        "5 judges, 3 experts": {"voters": 5, "classes": 3, "experts": 3, "accuracy": (0.55, 0.7)},
        "7 biased judges": {"voters": 7, "classes": 3, "bias": 0.7},
        "5 judges, hard tasks": {"voters": 5, "classes": 4, "hard": 0.3, "accuracy": (0.75, 0.9)},
        "9 judges, hard tasks, skewed": {"voters": 9, "hard": 0.25, "skew": 9, "accuracy": (0.85, 0.95)},
        "5 judges, 2 weak clones": {"voters": 5, "clones": 2, "accuracy": (0.65, 0.85)},
        "5 judges, 2 exact clones": {"voters": 5, "classes": 4, "clones": 2, "copying": 1, "accuracy": (0.6, 0.8)},
        "5 judges, 3 weak clones": {"voters": 5, "classes": 3, "clones": 3, "accuracy": (0.65, 0.85)},
        "9 judges, 3 clones, hard tasks": {"voters": 9, "clones": 3, "hard": 0.15, "accuracy": (0.65, 0.85)},
        "7 judges, 3 loose clones": {"voters": 7, "classes": 3, "clones": 3, "copying": 0.7, "accuracy": (0.6, 0.8)},
        "12 judges, 3 experts, 4 loose clones": {"voters": 12, "experts": 3, "clones": 4, "copying": 0.8},
        "crowd, 5 votes a task": {"per_task": 5, "classes": 4, "accuracy": (0.3, 0.9)},
        "crowd, biased": {"per_task": 5, "classes": 3, "bias": 0.7, "tasks": 2000},
        "crowd, half spammers": {"per_task": 7, "voters": 60, "classes": 3, "spammers": 0.5},
        "crowd, a quarter liars": {"per_task": 7, "voters": 60, "classes": 3, "liars": 0.25},
        "crowd, a bloc of clones": {"per_task": 7, "clones": 8, "accuracy": (0.55, 0.85), "classes": 3},
        "sparse crowd, 30% in a bloc": BLOC | {"per_task": 9, "clones": 30},
        "sparse crowd, 35% in a loose bloc": BLOC | {"per_task": 7, "clones": 35, "copying": 0.9, "classes": 3},
        "1,000 voters, 30% in a bloc": BLOC | {"per_task": 9, "voters": 1000, "clones": 300, "tasks": 2000},
        "sparse crowd, 30% experts": {"per_task": 9, "voters": 100, "experts": 30, "accuracy": (0.55, 0.65)},
        "sparse crowd, experts and a bloc": BLOC | {"per_task": 9, "clones": 30, "copying": 0.8, "experts": 30},
        "crowd, barely above chance": {"per_task": 9, "accuracy": (0.55, 0.6)},
        "3 votes a voter": {"per_task": 3, "voters": 1000, "classes": 4},
        "3 votes a voter, skewed": {"per_task": 3, "voters": 1000, "skew": 9},
        "2 votes a task": {"per_task": 2, "voters": 100, "classes": 5, "skew": 5},
        "1 vote a task, skewed": {"per_task": 1, "classes": 3, "skew": 20, "accuracy": (0.85, 0.95)},
        "1 voter": {"voters": 1, "classes": 4, "skew": 10, "accuracy": (0.9, 0.9)},
        "unanimous": {"voters": 3, "classes": 5, "skew": 100, "accuracy": (1, 1)},
        "1 task in 50 is positive": {"per_task": 5, "skew": 49, "tasks": 2000, "accuracy": (0.8, 0.95)},
        "10 classes, skewed, hard tasks": {"per_task": 5, "classes": 10, "skew": 50, "hard": 0.3},
        "50 classes": {"per_task": 5, "classes": 50, "accuracy": (0.3, 0.9)},
        "300 classes, skewed": {"per_task": 3, "classes": 300, "skew": 100, "accuracy": (0.3, 0.9), "tasks": 2000},
    }.items()
} | {
    "3 families of 2 judges": partial(families, loyalties=[(0.97, 0.97), (0.85, 0.85), (0.85, 0.85)], classes=4),
    "families of 3, 2, 1 and 1": partial(families, loyalties=[(0.95,) * 3, (0.9, 0.9), (1,), (1,)], classes=2),
    "6 specialists in 2 topics": partial(specialists, voters=6, topics=2, classes=2),
    "9 specialists in 3 topics": partial(specialists, voters=9, topics=3, classes=3),
    "5 graders, 5 grades": partial(graders, leanings=(-0.4, -0.2, 0, 0.2, 0.4), cuts=FIVE_GRADES, noise=0.4),
    "7 graders, most of them lenient": partial(
        graders, leanings=(0, 0, 0, 0.3, 0.5, 0.6, 0.7), cuts=(-1, 0, 1), noise=0.5
    ),
    "2 families, of 2 and 3": partial(families, loyalties=[(0.97, 0.97), (0.8, 0.8, 0.8)], classes=2),
    "5 graders, pass or fail": partial(graders, leanings=(-0.8, -0.4, 0, 0.4, 0.8), cuts=(1,), noise=0.3),
    "9 graders, pass or fail": partial(
        graders, leanings=(-0.9, -0.7, -0.2, 0.1, 0.1, 0.2, 0.2, 0.6, 0.9), cuts=(1,), noise=0.3
    ),
    "7 poor judges, 2 loose clones, 300 tasks": partial(
        crowd, tasks=300, voters=7, accuracy=(0.55, 0.7), clones=2, copying=0.8
    ),
    "400 poor voters, 40% in a loose bloc": partial(
        crowd, voters=400, per_task=9, accuracy=(0.55, 0.7), skew=5, clones=160, copying=0.8
    ),
}


def any_crowd(seed: int) -> tuple[str, VoteTable]:
    """A kind and a table, with settings drawn at random. Most have voters who are not independent."""
    rng = np.random.default_rng([seed, 1])

    def pick(*choices: Any) -> Any:
        return choices[rng.integers(len(choices))]

    kind, tasks = pick("judges", "crowd", "crowd", "families", "specialists", "graders"), pick(300, 1000, 2000)
    if kind == "families":
        loyalties = [(pick(0.97, 0.9, 0.8),) * pick(1, 2, 3) for _ in range(pick(2, 3, 4))]
        return kind, families(seed, tasks=tasks, loyalties=loyalties, classes=pick(2, 4))
    if kind == "specialists":
        return kind, specialists(seed, tasks=tasks, voters=pick(4, 6, 8, 12), topics=pick(2, 2, 3), classes=pick(2, 3))
    if kind == "graders":
        leanings, cuts = rng.normal(0, pick(0.2, 0.5), pick(3, 5, 9)), pick((0,), (1,), (-0.5, 0.5), FIVE_GRADES)
        return kind, graders(seed, tasks=tasks, leanings=leanings.tolist(), cuts=cuts, noise=pick(0.3, 0.6))
    voters = pick(3, 5, 7, 12) if kind == "judges" else pick(30, 100, 400)
    places = {"per_task": pick(3, 5, 9), "spammers": pick(0, 0, 0.2)} if kind == "crowd" else {}
    work = {"tasks": tasks, "classes": pick(2, 2, 3, 5), "skew": pick(1, 1, 5), "hard": pick(0, 0, 0.2)}
    skill = {"accuracy": pick((0.6, 0.9), (0.75, 0.75), (0.55, 0.7)), "bias": pick(0, 0, 0.4)}
    bloc = {"clones": int(voters * pick(0, 0.2, 0.3, 0.4)), "copying": pick(0.8, 1), "source": pick(0.55, 0.7)}
    return kind, crowd(seed, voters=voters, experts=int(voters * pick(0, 0, 0.3)), **places, **work, **skill, **bloc)
