"""Rows and arguments for plants."""

from collections.abc import Mapping
from typing import Any

from scorecard.core.records import Row
from scorecard.core.text import strings
from scorecard.matching.expected import Matcher, near_miss
from scorecard.matching.paths import with_value_at


def meeting(expected: Mapping[str, Any], matcher: Matcher) -> Row | None:
    """A row, or a call's arguments, with these values. None if no such value is at hand, as for a pattern."""
    row: Row = {}
    for path, value in expected.items():
        row = with_value_at(row, path, next(strings(value), None))
    return row if matcher.matches_all(row, expected) else None


def near_misses(expected: Any, matcher: Matcher, right: Any = None) -> dict[str, Any]:
    return {} if matcher.matches(miss := near_miss(expected), expected) else {"off by a little": miss}
