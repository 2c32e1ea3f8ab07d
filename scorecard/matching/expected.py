"""An expected value: a plain one, `{one_of: […]}`, `{contains: …}` or `{at_least: …, at_most: …}`."""

import re
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, WithJsonSchema

from scorecard.core.errors import suggestion
from scorecard.core.text import as_text, strings
from scorecard.matching.compare import find, in_order, magnitude, same
from scorecard.matching.dates import Day
from scorecard.matching.folding import fold
from scorecard.matching.markup import plain
from scorecard.matching.numbers import Number
from scorecard.matching.tokens import tokens

MATCHERS = ("one_of", "contains", "at_least", "at_most")
REMEMBERED = 20_000
WORD_HYPHEN = re.compile(r"(?<=\w)-(?=\w)")
AnyRow = TypeVar("AnyRow", bound=Mapping[str, Any])
TRUTHS = {True: ("true", "yes", "1", "예", "네"), False: ("false", "no", "0", "아니오", "아니요")}


def _validated(expected: Any) -> Any:
    if isinstance(expected, list):
        return [_validated(member) for member in expected]
    if not isinstance(expected, dict):
        return expected
    for key in expected:
        if key not in MATCHERS:
            raise ValueError(f'unknown way to match "{key}"; {suggestion(key, MATCHERS)}')
    if not expected or any(not fold("".join(strings(value))) for value in expected.values()):
        raise ValueError(f"{expected} examines nothing; give it a value")
    if not isinstance(expected.get("one_of", []), list):
        raise ValueError("one_of takes a list; write it as [a, b]")
    bounds = [magnitude(as_text(expected[key])) for key in ("at_least", "at_most") if key in expected]
    if bounds and not in_order(bounds[0], bounds[-1]):
        raise ValueError("at_least and at_most take a number or a date each, the smaller first")
    return expected


_SCALAR = {"type": ["string", "number", "boolean", "null"]}
_MATCHER = {
    "type": "object",
    "additionalProperties": False,
    "properties": {"one_of": {"type": "array"}, "contains": {}, "at_least": _SCALAR, "at_most": _SCALAR},
}
Expected = Annotated[Any, AfterValidator(_validated), WithJsonSchema({"anyOf": [_SCALAR, {"type": "array"}, _MATCHER]})]


class Matcher:
    """Compares values as people write them, with the taskset's aliases."""

    def __init__(self, aliases: Iterable[Iterable[str]] = ()) -> None:
        self.aliases = {fold(name): tuple(group) for group in aliases for name in group}
        self._verdicts: dict[tuple[str, str], bool] = {}

    def names(self, value: Any) -> tuple[str, ...]:
        text = as_text(value)
        return self.aliases.get(fold(text), (text,)) if self.aliases else (text,)

    def matches(self, actual: Any, expected: Any) -> bool:
        """Whether a cell, field or argument is what was expected."""
        if not isinstance(expected, dict):
            return self._equal(actual, expected)
        return (
            ("one_of" not in expected or any(self._option(actual, option) for option in expected["one_of"]))
            and all(self._contains(" ; ".join(strings(actual)), part) for part in strings(expected.get("contains")))
            and (not _is_range(expected) or _within(magnitude(as_text(actual)), expected))
        )

    def matches_all(self, row: Mapping[str, Any], expected: Mapping[str, Any]) -> bool:
        return bool(self.select([row], expected))

    def select(self, rows: list[AnyRow], expected: Mapping[str, Any]) -> list[AnyRow]:
        """The rows that match. Every trial of a task asks about the same cells, so short ones are remembered."""
        verdicts = self._verdicts = self._verdicts if len(self._verdicts) < REMEMBERED else {}
        for name, value in expected.items():
            kept = []
            for row in rows:
                cell = row.get(name)
                if type(cell) is not str or type(value) is not str or len(cell) > 200:
                    verdict = self.matches(cell, value)
                elif (verdict := verdicts.get((cell, value))) is None:  # type: ignore[assignment]
                    verdict = verdicts[cell, value] = self.matches(cell, value)
                if verdict:
                    kept.append(row)
            rows = kept
        return rows

    def mention(self, text: str, expected: Any) -> str | None:
        """The words with which the text states the expected value, if it does."""
        if isinstance(expected, list):
            found = [self.mention(text, member) for member in expected]
            return found[0] if found and all(found) else None
        if not isinstance(expected, dict):
            return next(filter(None, (find(text, name) for name in self.names(expected))), None)
        if "one_of" in expected:
            return next(filter(None, (self.mention(text, option) for option in expected["one_of"])), None)
        if "contains" in expected:
            parts = list(strings(expected["contains"]))
            return fold(parts[0]) if all(self._contains(text, part) for part in parts) else None
        figures = (token.text for token in tokens(plain(text)) if isinstance(token.value, Number | tuple))
        return next((figure for figure in figures if _within(magnitude(figure), expected)), None)

    def _option(self, actual: Any, option: Any) -> bool:
        is_matcher = isinstance(option, dict) and option and all(key in MATCHERS for key in option)
        return self.matches(actual, option) if is_matcher else self._equal(actual, option)

    def _equal(self, actual: Any, wanted: Any) -> bool:
        if isinstance(wanted, dict):
            return isinstance(actual, dict) and actual.keys() == wanted.keys() and self._same_members(actual, wanted)
        if isinstance(wanted, list):
            return self._same_list(actual, wanted)
        if isinstance(actual, dict | list):
            return False
        if isinstance(wanted, bool) or isinstance(actual, bool):
            return any(fold(as_text(actual)) in words and fold(as_text(wanted)) in words for words in TRUTHS.values())
        return any(same(as_text(actual), name) for name in self.names(wanted))

    def _same_members(self, actual: dict[str, Any], wanted: dict[str, Any]) -> bool:
        return all(self._option(actual[key], value) for key, value in wanted.items())

    def _same_list(self, actual: Any, wanted: list[Any]) -> bool:
        members = actual if isinstance(actual, list) else re.split(r",\s|;", as_text(actual)) if actual else []
        return (
            len(members) == len(wanted)
            and all(any(self._option(member, one) for member in members) for one in wanted)
            and all(any(self._option(member, one) for one in wanted) for member in members)
        )

    def _contains(self, text: str, part: str) -> bool:
        """Part of a word counts; part of a number or an id does not."""
        return any(
            find(text, name) if any(map(str.isdigit, name)) else _has_words(text, name) for name in self.names(part)
        )


def _has_words(text: str, words: str) -> bool:
    return fold(words) in fold(text) or fold(words) in WORD_HYPHEN.sub(" ", fold(plain(text)))


def _is_range(expected: dict[str, Any]) -> bool:
    return "at_least" in expected or "at_most" in expected


def _within(value: Decimal | Day | None, bounds: dict[str, Any]) -> bool:
    return ("at_least" not in bounds or in_order(magnitude(as_text(bounds["at_least"])), value)) and (
        "at_most" not in bounds or in_order(value, magnitude(as_text(bounds["at_most"])))
    )


def describe(expected: Any) -> str:
    """An expected value, or a mapping of them, for a message."""
    if isinstance(expected, dict):
        return "{" + ", ".join(f"{key}: {describe(value)}" for key, value in expected.items()) + "}"
    if isinstance(expected, list):
        return f"[{', '.join(map(describe, expected))}]"
    return as_text(expected) or "(blank)"


def near_miss(expected: Any) -> str:
    """A value that is off by a little. It is derived without the matcher, since it is there to test the matcher."""
    if isinstance(expected, dict) and _is_range(expected):
        key = "at_most" if "at_most" in expected else "at_least"
        bound, step = magnitude(as_text(expected[key])), 1 if key == "at_most" else -1
        if isinstance(bound, Day):
            return str(date(bound.year or 2000, bound.month, 1) + timedelta((bound.day or 1) - 1 + step))
        return f"{(bound or Decimal(0)) + step:f}"
    options = list(strings(expected)) or [""]
    if isinstance(expected, dict) and "contains" in expected:
        return "".join(_nudged(letter, 1) if letter.isalnum() else letter for letter in options[0])
    misses = (_nudged(options[0], step) for step in range(1, 10))
    return next((miss for miss in misses if fold(miss) not in map(fold, options)), "another value")


def _nudged(text: str, step: int) -> str:
    if digit := re.search(r"[0-9](?=[^0-9]*$)", text):
        return f"{text[: digit.start()]}{(int(digit[0]) + step) % 10}{text[digit.end() :]}"
    if not (letter := re.search(r"\w", text)):
        return "x" * step
    other = "햏" if letter[0] >= "가" else chr(ord("a") + (ord(letter[0].lower()[0]) - ord("a") + step) % 26)
    return f"{text[: letter.start()]}{other}{text[letter.end() :]}"
