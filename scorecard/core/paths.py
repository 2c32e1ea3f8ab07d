"""Nested values of a row, named by a path such as `address.city` or `items.0.price`."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic_core import to_json

from scorecard.core.data import parse_json

ABSENT: Any = object()
"""What stands where a path leads nowhere, for a caller that must tell this from a blank."""


def unpacked(value: Any) -> Any:
    """An object or a list that is stored as JSON text, as data. Any other value stays as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        with suppress(ValueError):
            return parse_json(value)
    return value


def value_at(data: Any, path: str, default: Any = None) -> Any:
    """A key that has a dot in it comes before a nested one of the same spelling."""
    data = unpacked(data)
    if isinstance(data, Mapping) and path in data:
        return data[path]
    step, dot, rest = path.partition(".")
    if isinstance(data, Mapping) and step in data:
        member = data[step]
    elif isinstance(data, list) and _is_index(step, data):
        member = data[int(step)]
    else:
        return default
    return value_at(member, rest, default) if dot else member


def with_value(data: Any, path: str, value: Any) -> Any:
    """A copy that has this value at the path. JSON text stays text."""
    inner = unpacked(data)
    if inner is not data:
        return to_json(with_value(inner, path, value)).decode()
    step, dot, rest = path.partition(".")
    if isinstance(data, list) and _is_index(step, data):
        at = int(step)
        return [*data[:at], with_value(data[at], rest, value) if dot else value, *data[at + 1 :]]
    members = data if isinstance(data, dict) else {}
    if path in members or not dot:
        return members | {path: value}
    return members | {step: with_value(members.get(step), rest, value)}


def differing(old: Any, new: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """The innermost places where two values differ, each with both. A missing key is a blank, and true is not 1."""
    prefix = f"{path}." if path else ""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differing(old.get(key), new.get(key), f"{prefix}{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            yield from differing(pair[0], pair[1], f"{prefix}{at}")
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield path, old, new


def is_within(path: str, outer: str) -> bool:
    return path == outer or path.startswith(f"{outer}.")


def _is_index(step: str, members: list[Any]) -> bool:
    return step.isdecimal() and len(step) < 10 and int(step) < len(members)
