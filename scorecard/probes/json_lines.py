"""Files with one JSON object on each line. A line that cannot be read is never skipped."""

import json
from collections.abc import Callable, Collection
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

from scorecard.core.errors import BadInput, suggestion
from scorecard.core.files import read_text

Entry = dict[str, Any]
Parsed = TypeVar("Parsed")

MOST_PROBLEMS = 20


def read_lines(path: Path, parse: Callable[[Entry], Parsed], limit: int) -> list[Parsed]:
    """Each line through `parse`, which may raise BadInput; or else the faults of all lines at once."""
    parsed: list[Parsed] = []
    problems: list[str] = []
    for number, line in enumerate(read_text(path, limit).split("\n"), 1):
        if len(problems) >= MOST_PROBLEMS:
            break
        try:
            if line.strip():
                parsed.append(parse(_entry(line)))
        except BadInput as error:
            problems.append(f"{path}:{number}: {error}")
    if problems:
        raise BadInput(*problems)
    return parsed


def check_keys(entry: Entry, required: Collection[str], optional: Collection[str] = ()) -> None:
    known = [*required, *optional]
    for key in entry:
        if key not in known:
            raise BadInput(f'unknown key "{key}"; {suggestion(key, known)}')
    for key in required:
        if entry.get(key) is None:
            raise BadInput(f'"{key}" is missing; add it')


def text_at(entry: Entry, key: str) -> str | None:
    """The value as it was typed, if it is text or a number."""
    value = entry.get(key)
    if isinstance(value, list | dict | bool):
        raise BadInput(f'"{key}" must be text; put it in double quotes')
    return None if value is None else str(value)


def _entry(line: str) -> Entry:
    remedy = "write one whole JSON object on each line"
    try:
        entry = json.loads(line, parse_float=Decimal, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise BadInput(f"not JSON ({error.msg}: column {error.colno}); {remedy}") from None
    except (ValueError, ArithmeticError, RecursionError):
        raise BadInput(f"nested too deeply, or a number is too long; {remedy}") from None
    if not isinstance(entry, dict):
        raise BadInput(f"not a JSON object; {remedy}")
    return entry


def _without_repeats(pairs: list[tuple[str, Any]]) -> Entry:
    entry: Entry = {}
    for key, value in pairs:
        if key in entry:
            raise BadInput(f'"{key}" stands twice; keep one of them')
        entry[key] = value
    return entry
