"""The keys of a scenario file, and their validation into a cell."""

from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from simulator.registry import PluginFaults, Registry, is_built_in
from simulator.rules import RULE_KINDS
from simulator.scenario.cell import BASELINE, Cell, RareErrors, RuleChoice
from simulator.scenario.population import Committee
from simulator.settings import (
    ROUNDING,
    AnyCase,
    Context,
    KeyProblem,
    Matrix,
    Probability,
    Settings,
    Table,
    Whole,
    one_or_list,
    problem,
    validate,
)
from simulator.voters import VOTER_KINDS, VoterGroup
from simulator.voters.traits import Zipf, held_once

MAX_CLASSES = 1000
MAX_SIZE = 10**9
MAX_UNEQUAL_STAKES = 10**6
MAX_HARD_ROWS = 15_000  # degrees times classes: the rows that a voter draws from are numbered in 16 bits
SHARE_TOLERANCE = Fraction(1, 10**6)

Kind = TypeVar("Kind", bound=type)
Size = Annotated[Whole, Field(ge=1, le=MAX_SIZE)]
Classes = Annotated[int, Field(ge=2, le=MAX_CLASSES)] | list[str | int]


def _class_names(value: Any) -> list[str]:
    count = len(value) if isinstance(value, list) else value
    if type(count) not in (int, float) or not 2 <= count <= MAX_CLASSES or count % 1:
        raise ValueError(f"must be a number of classes from 2 to {MAX_CLASSES:,}, or a list of as many names.")
    if not isinstance(value, list):
        return [str(number) for number in range(int(count))]
    if not all(type(name) in (str, int) and str(name).strip() and str(name).isprintable() for name in value):
        raise ValueError("each name must be one line of text in quotes, and not empty.")
    names = [str(name) for name in value]
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise ValueError(f"has {name!r} {times} times. Give each class a name of its own.")
    return names


class TopLevel(Settings):
    description: str = ""
    fitted_to: Annotated[Literal["gold", "consensus"], AnyCase] | None = None
    warnings: list[str] = Field(default_factory=list)
    classes: Annotated[list[str], BeforeValidator(_class_names, json_schema_input_type=Classes)]
    prior: list[Probability] | None = None
    rounds: Size = 300
    replications: Size = 1000
    tasks_per_round: Size = 1
    hard_tasks: Annotated[float | list[float], one_or_list(Probability)] = 0.0
    record_every: Size = 1
    seed: Annotated[Whole, Field(ge=0)] = 1
    rare_errors: Annotated[RareErrors, AnyCase] = "auto"
    record_replications: bool = False
    voter_count: Size | None = None
    committee: Committee | None = None
    voters: dict[str, Any] = Field(default_factory=dict)
    rules: dict[str, Any] = Field(default_factory=dict)
    sweep: None = None  # taken out before validation, and named here so that it can be suggested

    @model_validator(mode="after")
    def _prior_fits_the_classes(self) -> Self:
        if self.prior is not None and len(self.prior) != len(self.classes):
            raise KeyProblem("prior", f"must have {len(self.classes)} entries, one for each class.")
        if self.prior is not None and abs(sum(self.prior) - 1) > ROUNDING:
            raise KeyProblem("prior", f"sums to {sum(self.prior):.6g}. Make it sum to 1.")
        return self


def build_cell(document: dict[str, Any], read_matrix: Callable[[str, list[str]], Matrix]) -> Cell:
    top = validate(TopLevel, document, ())
    context = Context(top.classes, read_matrix)
    groups = {name: _group(name, table, context) for name, table in top.voters.items()}
    if not groups:
        raise problem("voters", None, 'there are none. Add a group: [voters.NAME] with kind = "honest" and a count.')
    voters, shares = _shares(groups, top.voter_count)
    prior = top.prior or [1.0] * len(top.classes)
    total = float(sum(map(Fraction, prior)))  # a sum of floats is rounded differently from Python 3.12 on
    cell = Cell(
        classes=top.classes,
        prior=prior if abs(total - 1) < 1e-14 else [mass / total for mass in prior],
        rounds=top.rounds,
        replications=top.replications,
        tasks_per_round=top.tasks_per_round,
        hard_tasks=top.hard_tasks,
        record_every=top.record_every,
        seed=top.seed,
        voters=voters,
        groups=groups,
        shares=shares,
        rules={name: _rule(name, top.rules, context) for name in top.rules},
        rare_errors=top.rare_errors,
        record_replications=top.record_replications,
        committee=top.committee,
    )
    _check_hard_tasks(cell, "hard_tasks" in document)
    _check_groups(cell)
    _check_stakes(cell)
    _check_committee(cell)
    _check_rules(cell)
    return cell


def kind_of(section: str, name: str, table: Any, registry: Registry[Kind]) -> tuple[Kind, dict[str, Any]]:
    """The class that a table asks for, and the table with its kind written in. It defaults to the name."""
    if not name.strip() or not name.isprintable():
        raise problem(f"{section}.{name!r}", None, "a name must be one line of text, and not empty.")
    if not isinstance(table, dict):
        raise problem(f"{section}.{name}", table, f"must be a table. Put its keys under [{section}.NAME].")
    kind = table.get("kind", name)
    kind = kind.strip().lower() if isinstance(kind, str) else kind
    try:
        return registry.find(kind), {**table, "kind": kind}
    except ValueError as error:
        lead = "" if "kind" in table else "is missing, and "
        raise problem(f"{section}.{name}.kind", None, f"{lead}{error}") from None


def _group(name: str, table: Any, context: Context) -> VoterGroup:
    kind, table = kind_of("voters", name, table, VOTER_KINDS)
    return _validate_table(kind, table, ("voters", name), context)


def _rule(name: str, tables: dict[str, Any], context: Context) -> RuleChoice:
    kind, table = kind_of("rules", name, tables[name], RULE_KINDS)
    if name == BASELINE and table["kind"] != BASELINE:
        raise problem(f"rules.{name}.kind", table["kind"], "this name is the baseline's. Rename the table.")
    others = {key: {"kind": key, **other} for key, other in tables.items() if key != name and isinstance(other, dict)}
    table = kind.table_among(table, others)
    return RuleChoice(kind, _validate_table(kind.scenario_settings(), table, ("rules", name), context))


def _validate_table(model: type[Table], table: dict[str, Any], place: tuple[str, str], context: Context) -> Table:
    for key in table:
        if key in TopLevel.model_fields and key not in model.model_fields:
            raise problem(".".join((*place, key)), table[key], "belongs at the top of the file, above any [table].")
    return validate(model, table, place, context)


def _shares(groups: dict[str, VoterGroup], voter_count: int | None) -> tuple[int, dict[str, Fraction]]:
    """The number of voters, and each group's exact part of them."""
    counts = {name: group.count for name, group in groups.items() if group.count is not None}
    if counts and len(counts) < len(groups):
        other = next(name for name in groups if name not in counts)
        fix = "Give all groups counts, or all shares."
        raise problem(f"voters.{other}", None, f"has a share, but voters.{next(iter(counts))} a count. {fix}")
    if not counts:
        if voter_count is None:
            raise problem("voter_count", None, "is missing, and the groups have shares of it. Add it at the top.")
        return voter_count, _stated_shares(groups)
    if voter_count is not None:
        raise problem("voter_count", voter_count, "goes only with shares. Remove it, or give the groups shares.")
    total = sum(counts.values())
    if total == 0:
        raise problem("voters", None, "there are none, as every count is 0. Give a group a count of 1 or more.")
    if total > MAX_SIZE:
        largest = max(counts, key=counts.__getitem__)
        limits = f"The theory takes up to {MAX_SIZE:,} and a simulation 1,000,000."
        raise problem(f"voters.{largest}.count", counts[largest], f"is too many voters. {limits} Lower it.")
    return total, {name: Fraction(count, total) for name, count in counts.items()}


def _stated_shares(groups: dict[str, VoterGroup]) -> dict[str, Fraction]:
    # Read as the decimals that were typed, so that 0.15 of 10 is exactly one and a half.
    stated = {name: Fraction(str(group.share)) for name, group in groups.items() if group.share != "rest"}
    total, resting = sum(stated.values(), Fraction(0)), len(groups) - len(stated)
    if total > 1 + SHARE_TOLERANCE or (not resting and total < 1 - SHARE_TOLERANCE):
        fix = "Lower them." if total > 1 else 'Raise them, or give a group share = "rest".'
        raise problem("voters", None, f"the shares sum to {float(total):.6g}, not 1. {fix}")
    if total >= 1 or not resting:
        return {name: stated.get(name, Fraction(0)) / total for name in groups}
    return {name: stated.get(name, (1 - total) / resting) for name in groups}


def _check_groups(cell: Cell) -> None:
    for name, group in cell.groups.items():
        try:
            group.check_degrees(len(cell.difficulty) - 1)
            group.check_among(cell.groups, cell.counts, cell.counts[name])
        except KeyProblem as fault:
            raise problem(f"voters.{name}.{fault.key}", getattr(group, fault.key), str(fault)) from None
        if not is_built_in(type(group)):
            with PluginFaults(f"voters.{name}", type(group)):  # its `report` is tried before any work is done
                group.matrices(cell.classes, 1)
    if not any(group.participation for group in cell.population.present.values()):
        raise problem("voters", None, "nobody ever votes, as every participation is 0. Raise one.")


def _check_stakes(cell: Cell) -> None:
    for name, group in cell.groups.items():
        count, key = cell.counts[name], f"voters.{name}.stake"
        if isinstance(group.stake, list) and len(group.stake) != count:
            sizes = f"has {len(group.stake):,} entries, but the group has {count:,} voters."
            raise problem(key, group.stake, f"{sizes} Give one stake for each, or one number for all.")
        if isinstance(group.stake, Zipf) and count > MAX_UNEQUAL_STAKES:
            raise problem(key, None, f"takes at most {MAX_UNEQUAL_STAKES:,} voters. Use fewer, or give one number.")
    if cell.population.has_stakes and not _stakeholders(cell):
        raise problem("voters", None, "nobody has any stake, as every stake is 0. Raise one.")


def _stakeholders(cell: Cell) -> int:
    by_group = cell.population.group_stakes.values()
    return sum(round(len(stakes) * np.mean(held_once(stakes) > 0)) for stakes in by_group)


def _check_committee(cell: Cell) -> None:
    if cell.committee is None:
        return
    size = cell.committee.size
    if size > cell.voters:
        raise problem("committee.size", size, f"is larger than the pool of {cell.voters:,} voters. Lower it.")
    if cell.committee.by == "stake" and size > (holders := _stakeholders(cell)):
        raise problem("committee.size", size, f"is drawn by stake, and only {holders:,} voters have any. Lower it.")


def _check_hard_tasks(cell: Cell, stated: bool) -> None:
    affected = [name for name, group in cell.groups.items() if group.has_hard_view]
    if affected and not stated:
        fix = "Add hard_tasks, their share, at the top."
        raise problem(f"voters.{affected[0]}", None, f"says how it perceives hard tasks, but there are none. {fix}")
    hard = cell.difficulty[1:]
    if sum(hard) > 1 + 1e-12:
        raise problem(
            "hard_tasks", cell.hard_tasks, f"sums to {sum(hard):.12g}. These are shares of all tasks: lower them."
        )
    if len(hard) > (most := MAX_HARD_ROWS // len(cell.classes)):
        raise problem(
            "hard_tasks", None, f"has {len(hard):,} degrees; with these classes, at most {most:,}. Merge some."
        )
    if any(hard) and not affected:
        fix = "Give a group hard_gamma, hard_accuracy or hard_matrix."
        raise problem("hard_tasks", cell.hard_tasks, f"no group finds them harder. {fix}")


def _check_rules(cell: Cell) -> None:
    for key in ("quorum", "stop"):
        if value := cell.baseline.settings.as_table().get(key):
            fix = 'Put it in a table of another name, with kind = "plurality".'
            raise problem(f"rules.{BASELINE}.{key}", value, f"the baseline takes no {key}. {fix}")
    for name, rule in cell.rules.items():
        if rule.fits_each_round and cell.tasks_per_round == 1:
            fix = "Set tasks_per_round to the size of the table, such as 200, with few rounds and replications."
            raise problem(f"rules.{name}", None, f"fits a table to each round, and a round has one task. {fix}")
        for part in rule.parts:
            if idle := part.idle_controls:
                reason = f"{part.settings.kind} has only `fit`, so it has no feedback loop."
                raise problem(f"rules.{name}", None, f"{reason} Remove its {' and '.join(idle)}.")
        if cell.renewing and not rule.can_forget:
            group = cell.renewing[0]
            way = "whitewash" if cell.groups[group].whitewashes else "churn"
            need = f"voters.{group} {way}, and this rule cannot forget a voter."
            raise problem(f"rules.{name}", None, f"{need} Give its class a `forget` method.")
        if cell.population.is_drawn and any(part.kind.weighs_by == "truth" for part in rule.parts):
            fix = "Remove the rule, or give fixed accuracies."
            raise problem(f"rules.{name}", None, f"bayes is not told accuracies that are drawn from a Beta. {fix}")
        if rule.stop and not rule.by_weight:
            fix = "Remove it, or use plurality or a weighted vote with the 0/1 distance."
            raise problem(f"rules.{name}.stop", None, f"a lead in votes does not tell this rule's answer. {fix}")
