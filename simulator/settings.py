"""The tables of a scenario file: their base model, the kinds of value, and the one message that a fault gets."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from simulator.errors import InputError, suggest

Matrix = list[list[float]]
ROUNDING = 0.025 + 1e-12  # how far from 1 the printed rows of a paper may sum
Table = TypeVar("Table", bound=BaseModel)
SHOWN_LENGTH = 60

MESSAGES = {  # by the type of pydantic's error
    "missing": "is missing. Add it.",
    "greater_than_equal": "must be {ge:,.15g} or more.",
    "greater_than": "must be more than {gt:,.15g}.",
    "less_than_equal": "must be {le:,.15g} or less.",
    "finite_number": "must be a finite number.",
    "int_from_float": "must be a whole number.",
    "int_parsing": "must be a whole number.",
    "int_type": "must be a whole number.",
    "int_parsing_size": "is far too large.",
    "float_parsing": "must be a number.",
    "float_type": "must be a number.",
    "bool_parsing": "must be true or false.",
    "bool_type": "must be true or false.",
    "string_type": "must be text in quotes.",
    "list_type": "must be a list in square brackets.",
    "dict_type": "must be a table, under a heading in single square brackets.",
}


@dataclass(frozen=True)
class Context:
    """What a value is checked against besides its own type."""

    classes: list[str]
    read_matrix: Callable[[str, list[str]], Matrix]


def context_of(info: ValidationInfo) -> Context:
    assert isinstance(info.context, Context), "settings are validated as part of a scenario"
    return info.context


class KeyProblem(ValueError):
    """A fault that a table finds in one of its keys."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Settings(BaseModel):
    """A table of a scenario file. Unknown keys, NaN and infinity are refused."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            raise ValueError("must be a table of keys and values.")
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in table:
            if key not in known:
                raise KeyProblem(key, f"unknown key. {suggest(key, known)}")
        return table

    def as_table(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


def _a_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false.")
    if isinstance(value, float) and not isfinite(value):
        raise ValueError("must be a finite number.")
    return value


def _any_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Whole = Annotated[int, BeforeValidator(_a_number)]
Real = Annotated[float, BeforeValidator(_a_number)]
Probability = Annotated[float, Field(ge=0, le=1), BeforeValidator(_a_number)]
AnyCase = BeforeValidator(_any_case)
AS_IT_IS = PlainSerializer(lambda value: value)
CsvPath = Annotated[str, Field(pattern=r"\.")]


def class_name(value: Any, info: ValidationInfo) -> str:
    classes = context_of(info).classes
    if str(value) in classes:
        return str(value)
    alike = [name for name in classes if name.casefold() == str(value).strip().casefold()]
    if len(alike) != 1:
        raise ValueError(f"is not the name of a class. {suggest(value, classes)}")
    return alike[0]


def square_matrix(value: Any, info: ValidationInfo) -> np.ndarray:
    """A classes x classes array of finite numbers, none negative, from rows or the path of a CSV file."""
    context = context_of(info)
    size = len(context.classes)
    rows = context.read_matrix(value, context.classes) if isinstance(value, str) else value
    if not isinstance(rows, list) or not all(isinstance(row, list) for row in rows):
        raise ValueError("must be a list of rows, like [[0.9, 0.1], [0.2, 0.8]], or the path of a CSV file.")
    if len(rows) != size:
        raise ValueError(f"has {len(rows)} rows, but there are {size} classes. Give one row for each class.")
    for number, row in enumerate(rows, start=1):
        if len(row) != size:
            raise ValueError(f"row {number} has {len(row)} entries. Give {size}, one for each class.")
        for column, entry in enumerate(row, start=1):
            if type(entry) not in (int, float) or not 0 <= entry < 1e300:
                raise ValueError(f"row {number}, column {column} is {entry!r}. Give a number, 0 or more.")
    return np.array(rows, dtype=float)


def transition_matrix(value: Any, info: ValidationInfo) -> Matrix:
    """A square matrix with its rows, which are the truth, divided by their sums."""
    matrix = square_matrix(value, info)
    sums = matrix.sum(axis=1)
    wrong = np.flatnonzero(abs(sums - 1) > ROUNDING)
    if wrong.size == 0:
        # Rows that were divided before stay as they are, so that a stored scenario replays bit for bit.
        return (matrix / np.where(abs(sums - 1) < 1e-14, 1, sums)[:, None]).tolist()
    if np.all(abs(matrix.sum(axis=0) - 1) <= ROUNDING):
        fix = "The columns do sum to 1, so transpose it: rows are the truth, columns the vote."
    elif sums.min() > 2:
        fix = "If these are counts or percentages, divide each row by its sum."
    else:
        fix = "A row holds the probability of each vote for one truth; correct its entries."
    row = wrong[0]
    name = context_of(info).classes[row]
    raise ValueError(f"row {row + 1} (class {name!r}) sums to {sums[row]:.6g}, not 1. {fix}")


def one_or_list(one: Any, is_list: Callable[[Any], bool] = lambda value: isinstance(value, list)) -> Any:
    """A validator for a key that takes one value or a list of them. A union would report the faults of both."""
    single, several = TypeAdapter(one), TypeAdapter(list[one])

    def validate(value: Any, info: ValidationInfo) -> Any:
        if value == []:
            raise ValueError("is an empty list. Give a value, or remove the key.")
        return (several if is_list(value) else single).validate_python(value, context=info.context)

    return PlainValidator(validate, json_schema_input_type=one | list[one])


def word_or_matrix(words: tuple[str, ...], as_matrix: Callable[[Any, ValidationInfo], Matrix]) -> Any:
    """A validator for a key that takes one of a few words, or else a matrix."""

    def validate(value: Any, info: ValidationInfo) -> str | Matrix:
        if _any_case(value) in words:
            return _any_case(value)
        if isinstance(value, str) and "." not in value:
            raise ValueError(f"is neither a known choice nor a matrix. {suggest(value, words)}")
        return as_matrix(value, info)

    choices: Any = Literal
    return BeforeValidator(validate, json_schema_input_type=choices[words] | CsvPath | Matrix)


def problem(key: str, value: Any, message: str) -> InputError:
    """Tables and long values are left out: the key finds them."""
    shown = "" if value is None or isinstance(value, dict) else json.dumps(value, ensure_ascii=False, default=str)
    return InputError(f"{key} = {shown}: {message}" if 0 < len(shown) <= SHOWN_LENGTH else f"{key}: {message}")


def validate(model: type[Table], table: Any, place: tuple[str, ...], context: Context | None = None) -> Table:
    try:
        return model.model_validate(table, context=context)
    except ValidationError as failure:
        raise _explain(failure.errors()[0], place) from None


def _explain(error: Mapping[str, Any], place: tuple[str, ...]) -> InputError:
    keys, value, details = [*place, *error["loc"]], error["input"], error.get("ctx", {})
    cause = details.get("error")
    if isinstance(cause, KeyProblem):
        keys, value = [*keys, cause.key], value.get(cause.key)
    if cause is not None:
        message = str(cause)
    elif error["type"] == "literal_error":
        choices = details["expected"].split("'")[1::2]  # pydantic gives them only as a sentence
        message = f"is not a known choice. {suggest(value, choices)}"
    else:
        message = MESSAGES[error["type"]].format(**details) if error["type"] in MESSAGES else f"{error['msg']}."
    key = "".join(f", entry {part + 1}" if isinstance(part, int) else f".{part}" for part in keys)
    return problem(key.removeprefix(".") or "the scenario", value, message)
