"""Naming tools: by a name, or by a pattern in which `*` stands for any text."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def names_tool(pattern: str, name: str) -> bool:
    """Only `*` is special, since the name of an HTTP call may hold `?` or `[`."""
    if "*" not in pattern:
        return pattern == name
    return fnmatchcase(name, pattern.replace("[", "[[]").replace("?", "[?]"))


def is_named(name: str, patterns: Iterable[str]) -> bool:
    return any(names_tool(pattern, name) for pattern in patterns)
