"""The base of everything that a lead writes in YAML."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints


def as_typed(value: object) -> object:
    """The YAML loader makes a number or a boolean only of text that it can give back, which this does."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def one_or_more(value: object) -> list[object] | tuple[object, ...]:
    """Let a single value stand for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


Text = Annotated[str, BeforeValidator(as_typed, json_schema_input_type=str | float | bool)]
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1),
    BeforeValidator(as_typed, json_schema_input_type=str | float | bool),
]
Names = Annotated[list[Name], BeforeValidator(one_or_more, json_schema_input_type=list[Name] | Name)]


class Strict(BaseModel):
    """Refuses unknown keys. A validator's ValueError becomes the message, so it gives the cause and the remedy."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        validate_by_name=True,
        serialize_by_alias=True,
    )
