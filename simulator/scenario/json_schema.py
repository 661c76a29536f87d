"""Scenario files described for editors, from the models that validate them."""

from collections.abc import Mapping
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from simulator.rules import RULE_KINDS
from simulator.scenario.schema import TopLevel
from simulator.scenario.sweep import Range
from simulator.settings import Settings
from simulator.voters import VOTER_KINDS

DRAFT = "http://json-schema.org/draft-07/schema#"  # the newest that TOML editors read
LIMITS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
SWEPT = {"$ref": "#/definitions/sweep"}


class _ForToml(GenerateJsonSchema):
    """TOML has no null: a key without a value is left out."""

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        return {key: value for key, value in super().default_schema(schema).items() if value is not None}

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        """A limit that follows a validator keeps pydantic's name for it."""
        return {LIMITS.get(key, key): value for key, value in super().generate_inner(schema).items()}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema() -> dict[str, Any]:
    definitions: dict[str, Any] = {}

    def described(model: type[Settings]) -> dict[str, Any]:
        table = model.model_json_schema(ref_template="#/definitions/{model}", schema_generator=_ForToml)
        definitions.update(table.pop("$defs", {}))
        return table | {"required": [key for key in table.get("required", []) if key != "kind"]}

    def named_tables(section: str, kinds: Mapping[str, type[Settings]]) -> dict[str, Any]:
        """A table is checked as the kind that it states, or else as the kind that it is named after."""
        definitions.update({f"{section}.{kind}": described(model) for kind, model in kinds.items()})
        tables = {kind: {"$ref": f"#/definitions/{section}.{kind}"} for kind in kinds}
        cases = [{"if": _with_kind({"const": kind}), "then": table} for kind, table in tables.items()]
        definitions[section] = {"type": "object", **_with_kind({"enum": list(kinds)}), "allOf": cases}
        stated = {"$ref": f"#/definitions/{section}"}
        named = {kind: {"if": _with_kind({}), "then": stated, "else": table} for kind, table in tables.items()}
        return {"type": "object", "properties": named, "additionalProperties": stated}

    values = [{"type": "array", "minItems": 1}, described(Range), SWEPT]
    definitions["sweep"] = {"type": "object", "additionalProperties": {"anyOf": values}}
    top = described(TopLevel)
    top["properties"] |= {
        "voters": named_tables("voters", VOTER_KINDS.kinds),
        "rules": named_tables("rules", {name: kind.scenario_settings() for name, kind in RULE_KINDS.kinds.items()}),
        "sweep": SWEPT,
    }
    return {"$schema": DRAFT, **top, "title": "votefusion scenario", "definitions": definitions}


def _with_kind(kind: dict[str, Any]) -> dict[str, Any]:
    return {"properties": {"kind": kind}, "required": ["kind"]}
