"""Chooses registered rules for a table of real votes, and runs them."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from analysis.columns import INTERVAL, NOMINAL, ORDINAL
from simulator.errors import InputError, suggest
from simulator.registry import PluginFaults
from simulator.rules import BASELINE, RULE_KINDS, FixedSettings
from simulator.rules.rule import Rule
from simulator.rules.tables.confusions import Confusions
from simulator.rules.tables.recommended import RECOMMENDED
from simulator.settings import AnyCase, problem, validate
from simulator.votes import Decisions, Votes

ALWAYS_RUN = {
    NOMINAL: (BASELINE, RECOMMENDED),
    ORDINAL: (BASELINE, "median", RECOMMENDED),
    INTERVAL: ("mean", "median", RECOMMENDED),
}
NO_NUMBERS = "takes classes, and not numbers. For grades, give --scale ordinal."


def choose_rules(
    rules: Iterable[str] | str | None, overrides: Mapping[str, Any] | None, scale: str = NOMINAL
) -> dict[str, FixedSettings]:
    """The settings of each registered rule to run. For classes, plurality and the recommended answer are among them."""
    kinds, always = RULE_KINDS.kinds, ALWAYS_RUN[scale]
    models = {name: _settings_on(kind, scale) for name, kind in kinds.items() if kind.runs_on_tables()}
    for_classes = {name for name in models if scale == INTERVAL and not kinds[name].fuses_numbers()}
    models = {name: model for name, model in models.items() if name not in for_classes}
    if rules is None:
        rules = [name for name in models if not kinds[name].on_request]
    named = [name.strip().lower() for name in ([rules] if isinstance(rules, str) else rules)]
    for name in named:
        if name in models or name in always:
            continue
        if name in for_classes:
            raise InputError(f"--rule {name}: {NO_NUMBERS}")
        fix = "It runs in rounds only, as its class has no `fit`." if name in kinds else suggest(name, models)
        fix = "It needs --scale interval." if name in ALWAYS_RUN[INTERVAL] else fix
        raise InputError(f"--rule {name}: is not a rule for real votes. {fix}")
    tables: dict[str, dict[str, Any]] = {kind: {"kind": kind} for kind in models if kind in {*always, *named}}
    for dotted, value in (overrides or {}).items():
        kind, _, key = dotted.lower().removeprefix("rules.").partition(".")
        if kind in {*always, *for_classes} - {*models}:
            raise problem(dotted, value, f"{kind} has no keys here." if kind in always else f"{kind} {NO_NUMBERS}")
        if kind not in models or not key:
            raise problem(dotted, value, "name a rule and its key, as in rules.dawid-skene.smoothing.")
        if kind not in tables:
            raise problem(dotted, value, f"that rule is not run. Add --rule {kind}.")
        keys = [known for known in models[kind].model_fields if known not in {"kind", *models[kind].rounds_only}]
        if key not in keys:
            fix = suggest(key, keys) if keys else "Leave it out."
            raise problem(dotted, value, f"is not a key of {kind} on real votes. {fix}")
        tables[kind][key] = value
    return {kind: validate(models[kind], table, ("rules", kind)) for kind, table in tables.items()}


def _settings_on(kind: type[Rule], scale: str) -> type[FixedSettings]:
    """On numbers and grades, every weight formula has the key `distance`."""
    model = kind.TableSettings or kind.Settings
    if scale == NOMINAL or not kind.fuses_numbers():
        return model

    class WithDistance(model):  # type: ignore[valid-type, misc]
        rounds_only = model.rounds_only - {"distance"}

        distance: Annotated[Literal["absolute", "squared"], AnyCase] = "absolute"

    return WithDistance


def checked_gold_sample(gold_sample: str | None) -> str | None:
    word = None if gold_sample is None else str(gold_sample).strip().lower()
    if word not in (None, "random", "chosen"):
        raise InputError(f"--gold-sample {gold_sample}: give random, or chosen for gold picked in any other way.")
    return word


def fit_rules(votes: Votes, rules: Mapping[str, FixedSettings]) -> dict[str, Decisions]:
    if RECOMMENDED in rules:
        # Building its confusion tables checks the memory. Done first, too large a table is refused before any work.
        votes.derived(Confusions)
    return {name: _fit(votes, settings) for name, settings in rules.items()}


def _fit(votes: Votes, settings: FixedSettings) -> Decisions:
    kind = RULE_KINDS.kinds[settings.kind]
    with PluginFaults(f"rules.{settings.kind}", kind):
        return kind.checked_fit(votes.for_rule(settings), settings)
