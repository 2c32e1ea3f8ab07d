"""Inspect AI's scores: choosing one among several, and what its values mean."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from scorecard.core.errors import BadInput, suggestion
from scorecard.importers.part import Request
from scorecard.importers.tools import rulings
from scorecard.importers.tools.document import Fields

_LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_REASONS = {
    "grader_failed": rulings.CHECKER_CRASHED,
    "scoring_failed": rulings.CHECKER_CRASHED,
    "excluded": rulings.WITHDRAWN,
}


class Score(Fields):
    value: Any = None
    explanation: str = ""
    reason: str = ""


class Choice(NamedTuple):
    scorer: str
    key: str | None
    """For a scorer that gives several named values, the one that counts."""

    def __str__(self) -> str:
        return self.scorer if self.key is None else f"{self.scorer}.{self.key}"


def choose(scores: Iterable[Mapping[str, Score]], request: Request) -> Choice | None:
    """The score that decides, or None if nothing was scored."""
    found = {
        Choice(name, key): None
        for each in scores
        for name, score in each.items()
        for key in (score.value if isinstance(score.value, dict) else [None])
    }
    with_keys = {choice.scorer for choice in found if choice.key is not None}
    choices = {str(choice): choice for choice in found if choice.key is not None or choice.scorer not in with_keys}
    asked = request.scorer
    fitting = [choices[asked]] if asked in choices else [each for each in choices.values() if asked in (None, *each)]
    if choices and not fitting:
        raise BadInput(f'{request.path}: has no score "{asked}"; {suggestion(asked or "", choices)}')
    if len(fitting) > 1:
        names = ", ".join(map(str, fitting))
        raise BadInput(f"{request.path}: has several scores ({names}); choose the one that decides with --scorer")
    return fitting[0] if fitting else None


def credit_of(score: Score, choice: Choice, where: str) -> float | None:
    """From 0 to 1, or None for a value that Inspect itself cannot turn into a number."""
    value: Any = score.value.get(choice.key) if isinstance(score.value, dict) else score.value
    if isinstance(value, str):
        value = _LETTERS.get(value, _WORDS.get(value.lower(), value))
    credit = math.nan
    with suppress(TypeError, ValueError, OverflowError):
        credit = float(value)
    if credit < 0 or credit > 1:
        raise BadInput(
            f'{where}: the score "{choice}" is {credit:g}, so it does not run from 0 to 1 and names no pass; '
            "choose a pass-or-fail score with --scorer, or score the log again with one"
        )
    return None if math.isnan(credit) else credit


def ruling_of(score: Score, credit: float | None) -> rulings.Ruling:
    return _REASONS.get(score.reason) or rulings.by_credit(credit)
