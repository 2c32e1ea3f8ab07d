"""Which amounts, rates, dates and ids of an answer occur in none of the texts that it could have taken them from."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from scorecard.matching.dates import Day
from scorecard.matching.folding import fold, visible
from scorecard.matching.grounds import RATES, Grounds, later_scale
from scorecard.matching.numbers import CURRENCIES, Number
from scorecard.matching.tokens import Id, Token, Value, tokens

LIST_NUMBER = re.compile(r"(?m)^[ \t>*#|-]*\(?\d{1,3}[.)](?!\d)|(?<!\S)\(?\d{1,2}\)|\[\d{1,2}\]")
LINE_REFERENCE = re.compile(r"(?i)#L\d+(?:[-~]L?\d+)?|\b(?:L|lines? )\d{1,4}\b(?:[-~]L?\d+)?|\d{1,4}(?:행|번째 줄)")
PERIOD = re.compile(r"q[1-4]|h[12]|fy-?\d{2,4}")
MONTH_AND_DAY = re.compile(r"(1[0-2]|0?[1-9])\.([0-3]?\d)")
# A bare number up to this is the writer's own counting ("I added 2 actions"), not a figure.
COUNTING_LIMIT = 10


def ungrounded(answer: str, texts: Iterable[str]) -> list[str]:
    grounds = Grounds(texts)
    text = fold(LINE_REFERENCE.sub(" ; ", LIST_NUMBER.sub(" ; ", visible(answer))))
    figures = filter(_is_figure, tokens(text))
    unseen = (token.text for token in figures if not any(reading in grounds for reading in _readings(token, text)))
    return list(dict.fromkeys(unseen))


def _is_figure(token: Token) -> bool:
    value = token.value
    if isinstance(value, Number):
        if value.unit in CURRENCIES or value.unit in RATES:
            return True
        return value.value > COUNTING_LIMIT or value.value % 1 != 0 or (value.unit is not None and value.value > 1)
    return not isinstance(value, str) and not PERIOD.fullmatch(token.text)


def _readings(token: Token, text: str) -> Iterator[Value]:
    """What the writer may have meant: "1.9M" need not be metres, "$142-185K" has one K for both, "1.16" is a date."""
    yield token.value
    if isinstance(token.value, Number):
        if scale := later_scale(token, text):
            yield replace(token.value, value=token.value.value * scale)
        if token.text.isdigit():
            yield Id(token.text)
        if day := MONTH_AND_DAY.fullmatch(token.text):
            yield (Day(None, int(day[1]), int(day[2])),)
