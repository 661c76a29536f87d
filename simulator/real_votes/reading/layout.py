"""What the user says about a table's columns, and what their names say."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from analysis.columns import ORDINAL, SCALES
from simulator.errors import InputError, suggest
from simulator.real_votes.reading.wording import listed

TRUE = "gold golden goldstandard truth groundtruth gt true correct"
GOLD_COMPOUNDS = " ".join(map("".join, product(TRUE.split(), ("label", "answer", "class", "value"))))
# For each role: the sure names, then those that count only where no surer one is there. Each may end in "id" or "name".
USUAL_NAMES = {
    "task": ("task item", "question example instance sample object image document doc hit unit", "id", "idx qid uid"),
    "voter": (
        "worker voter annotator",
        "rater judge labeler labeller coder reviewer grader assessor performer judgemodel",
        "user model",
    ),
    "label": (
        "label vote",
        "answer response annotation judgment judgement verdict rating choice prediction",
        "class category score decision",
    ),
    "gold": ("truth gold groundtruth gt", f"{GOLD_COMPOUNDS} goldstandard ytrue answerkey"),
}
OUTCOMES = (
    "majority mean median mode average sum consensus aggregate aggregated final expected reference target actual "
    "solution oracle"
)
MAKERS_OF_GOLD = {"human", "expert", "adjudicated"}
RUN = "(run|seed|repeat|repetition|rep|replicate|attempt|rollout|iteration|epoch)(id|index|idx|number|num|no)?"
RANKS = {
    role: {name + end: rank for rank, tier in enumerate(tiers) for name in tier.split() for end in ("", "id", "name")}
    for role, tiers in USUAL_NAMES.items()
}
RESULTS = {*TRUE.split(), *OUTCOMES.split(), *RANKS["label"]}


@dataclass(frozen=True)
class Layout:
    """How to read a table whose header does not say it. A column is given by its name, or its number from 1.

    Attributes:
        task: The column of the tasks, or several that make an id together.
        voter: Likewise; or, without `label`, the columns of a wide sheet that are voters.
        label, gold: The column of the votes, and of the truths.
        wide: A row for each task and a column for each voter. Plain cases are recognised without it.
        skip: Columns that are not to be read.
        missing: Labels that mean no vote, or no gold, as an empty cell does.
        exact_labels: Take each spelling for a class of its own, even one that differs only by case or is only gold.
        voter_rows: A row for each voter and a column for each task. Several in `task` are then those columns.
        count: The columns, one for each class, that hold how many votes it got.
        grades: Grades that are words, from the lowest to the highest.
        scale: What `fuse` takes as `scale`.
    """

    task: str | Sequence[str] | None = None
    voter: str | Sequence[str] | None = None
    label: str | None = None
    gold: str | None = None
    wide: bool = False
    skip: Sequence[str] = ()
    missing: Sequence[str] = ()
    exact_labels: bool = False
    voter_rows: bool = False
    count: Sequence[str] = ()
    grades: Sequence[str] = ()
    scale: str | None = None

    def __post_init__(self) -> None:
        shapes = {"--wide": self.wide, "--voter-rows": self.voter_rows, "--count-column": self.count}
        if len(given := [name for name, on in {**shapes, "--label-column": self.label}.items() if on]) > 1:
            raise InputError(f"{given[0]} and {given[1]} describe different tables. Drop one.")
        if self.count and self.voter:
            raise InputError("counts have no voters. Drop --count-column, or --voter-column.")
        scale = str(self.scale).lower() if self.scale else ORDINAL if self.grades else None
        if scale not in (None, *SCALES):
            raise InputError(f"--scale {self.scale}: no such scale. {suggest(scale, SCALES)}")
        if self.grades and scale != ORDINAL:
            raise InputError(f"--grade is for --scale ordinal, not {scale}. Drop one.")
        if len({"".join(name.casefold().split()) for name in self.given("grades")}) < len(self.given("grades")):
            raise InputError("--grade names a grade twice. Give each once, the lowest first.")
        object.__setattr__(self, "scale", scale)

    def given(self, key: str) -> list[str]:
        value = getattr(self, key)
        return [] if value is None else [str(value)] if isinstance(value, str | int) else list(map(str, value))

    def adding(self, options: list[str]) -> "Layout":
        """With further options, as they are typed on the command line.

        A question about an ambiguous table offers such options as its answers, and each is tried before it is offered.
        """
        layout, rest = self, iter(options)
        for option in rest:
            key = option.removeprefix("--").removesuffix("-column").replace("-", "_")
            value: Any = True if isinstance(getattr(self, key), bool) else next(rest)
            if value is not True and key not in ("label", "gold", "scale"):  # the others may be repeated
                value = [*layout.given(key), value]
            layout = replace(layout, **{key: value})
        return layout

    def places(self, key: str, header: list[str]) -> list[int]:
        return [position(header, name, f"--{key}-column") for name in self.given(key)]

    def roles_named(self, cells: Iterable[str]) -> set[str]:
        """The roles that a row would name if it were the header."""
        names = set(map(plain, cells))
        given = {role for role in RANKS for name in self.given(role) if plain(name) in names and not name.isdigit()}
        if self.voter_rows:  # then `task` lists columns that are tasks, and not a column of task ids
            given.discard("task")
        return given | {role for role, ranks in RANKS.items() if not names.isdisjoint(ranks)}


USUAL = Layout()


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()) or name


def words(name: str) -> set[str]:
    """Of `goldLabel_2`, gold and label."""
    return {word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def last_part(name: str) -> str:
    """Nested fields and the columns of exports have names such as `Input.gold` and `INPUT:image`."""
    return re.split("[.:]", name)[-1]


def rank(name: str, role: str) -> float | None:
    """How well the name fits the role: 0 is surest, and None no usual name. A nested field comes after every column."""
    inner = RANKS[role].get(plain(last_part(name)))
    return RANKS[role].get(plain(name), None if inner is None else inner + len(USUAL_NAMES[role]))


def sounds_like(name: str, role: str, tiers: int = 3) -> bool:
    """Whether any word of it is a usual name, as in `annotator_2` or `labels`, in that many of the surest tiers."""
    field_and_parent = ".".join(name.split(".")[-2:])  # of a nested field; the outer ones say nothing of its role
    forms = {form for word in words(field_and_parent) for form in (word, word.removesuffix("s"))}
    return any(RANKS[role][form] < tiers for form in forms & RANKS[role].keys())


def is_run(name: str) -> bool:
    """Whether a column of that name numbers the samples of a judge."""
    return bool(re.fullmatch(RUN, plain(last_part(name))))


def numbered_families(names: dict[int, str]) -> list[tuple[int, ...]]:
    """The groups of columns whose names count up, as `tone 1` and `tone 2` do.

    Such a group may be the voters on one question. `llama-7b` and `llama-70b` skip numbers, and so are none. Nor are
    `sample 1` and `sample 2`, which repeat one judge.
    """
    families: dict[str, dict[int, int]] = defaultdict(dict)
    for place, name in names.items():
        is_sample = any(word == "sample" or is_run(word) for word in words(name))
        if (number := re.search("[0-9]+", name)) and not (name.isdigit() or is_sample):
            families[name.replace(number[0], "#", 1)][int(number[0])] = place
    return [tuple(own.values()) for own in families.values() if len(own) > 1 and max(own) <= len(own)]


def is_list_position(name: str) -> bool:
    """Whether it is a column such as `votes.position`, which we add to number the entries of a nested list."""
    return bool(re.search(r"\.position[0-9]*$", name))


def best_named(names: dict[int, str], role: str) -> list[int]:
    ranks = {place: found for place, name in names.items() if (found := rank(name, role)) is not None}
    return [place for place, found in ranks.items() if found == min(ranks.values())]


def namesakes(header: list[str], name: str) -> list[int]:
    """The columns of that name: exactly, or else but for case and punctuation, or else as a nested field."""
    for spelling, wanted in ((str, name), (plain, plain(name)), (lambda other: plain(last_part(other)), plain(name))):
        places = [place for place, other in enumerate(header) if spelling(other) == wanted]
        if places:
            return places
    return []


def position(header: list[str], name: str, option: str) -> int:
    """Of the one column that an option names, by its name or number."""
    if name not in header and name.isdecimal() and 1 <= int(name) <= len(header):
        return int(name) - 1
    places = namesakes(header, name)
    if len(places) == 1:
        return places[0]
    problem = "several columns have that name" if places else "no such column"
    raise InputError(f"{option} {name}: {problem}. Give one of {listed(header, 20)}, or a number from 1.")
