"""Text cut into whole values: words, ids, numbers, dates and times."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from scorecard.matching.dates import CLOCK, MONTHS, Clock, Day, clock, date_at
from scorecard.matching.folding import fold
from scorecard.matching.numbers import NUMBER, Number, number


@dataclass(frozen=True, slots=True)
class Id:
    """An identifier in text, such as A-2."""

    text: str


Value = str | Id | Number | Clock | tuple[Day, ...]
"""A word, a sign or one Hangul syllable is a `str`. A date is the tuple of its readings."""


@dataclass(frozen=True, slots=True)
class Token:
    """A value in text, and where it starts."""

    value: Value
    text: str
    start: int
    opens: bool = True
    """A whole value may start with it."""
    closes: bool = True
    """A whole value may end with it: what is attached to it is at most a particle."""


SKIPPED = re.compile(r"""(?:[\s,*`"'_]|\.(?![^\W\d가-힣])|(?<=[^\W\d])-(?=\w)|(?<=\w)-(?=[^\W\d]))+""")
ADDRESS = re.compile(r"[a-z0-9][a-z0-9._%+-]{0,63}@[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){1,8}")
_TAIL = r"(?:[-_][a-z0-9]+|\.\d+)*"
IDENTIFIER = re.compile(
    rf"(?:[a-z]+[-_]){{0,5}}[a-z]+[-_]?\d[a-z0-9]*{_TAIL}"
    rf"|\d+(?:[a-z]+\d|[-_][a-z]+[-_]?\d|-\d+-\d|\.\d+\.\d(?!\d\d))[a-z0-9]*{_TAIL}"
    rf"|0\d+(?:-\d+)*|\d{{31,}}"
)
FIGURE = re.compile(NUMBER)
WORD = re.compile(r"[^\W\d_가-힣]+(?:_[^\W\d_가-힣]+)*")
HANGUL = re.compile(r"[가-힣]+")
MAY_BE_DATE = re.compile(rf"\d|{'|'.join(month[:3] for month in MONTHS)}")
PARTICLES = re.compile(
    r"(?:에서|에게|한테|께서|으로|까지|부터|보다|처럼|마다|이나|이랑|라고|라는|밖에|조차|정도|가량"
    r"|[은는이가을를의에께로와과도만나랑씩쯤간들님요뿐측서써]){0,4}"
    r"(?:(?:이[다며고에었라므니지면어야]|[입였예인임하해했합한할함되된될됩됐돼됨]).*|[다며고야죠일])?"
)


def tokens(text: str) -> tuple[Token, ...]:
    return _short_tokens(text) if len(text) <= 2000 else tuple(_scan(fold(text)))


@lru_cache(maxsize=4096)
def _short_tokens(text: str) -> tuple[Token, ...]:
    return tuple(_scan(fold(text)))


def _scan(text: str) -> Iterator[Token]:
    at = 0
    while at < len(text):
        if skipped := SKIPPED.match(text, at):
            at = skipped.end()
        elif found := _figures_at(text, at):
            yield from found
            at += len(found[0].text)
        elif word := HANGUL.match(text, at):
            yield from _syllables(word)
            at = word.end()
        elif word := WORD.match(text, at):
            joined_left = at > 1 and text[at - 1] == "-" and _is_letter(text[at - 2])
            joined_right = text[word.end() : word.end() + 1] == "-" and _is_letter(
                text[word.end() + 1 : word.end() + 2]
            )
            yield Token(word[0], word[0], at, not joined_left, not joined_right)
            at = word.end()
        else:
            yield Token(text[at], text[at], at)
            at += 1


def _is_letter(character: str) -> bool:
    return character.isalpha() and not HANGUL.match(character)


def _figures_at(text: str, at: int) -> list[Token]:
    """The figure that starts here. A range of days is two."""
    if match := ADDRESS.match(text, at):
        return [Token(Id(match[0]), match[0], at)]
    if MAY_BE_DATE.match(text, at) and (date := date_at(text, at)):
        first, last, end = date
        return [Token(day, text[at:end], at) for day in (first, last) if day]
    if match := CLOCK.match(text, at):
        return [Token(clock(match), match[0], at)]
    figure = FIGURE.match(text, at)
    if (match := IDENTIFIER.match(text, at)) and not (figure and figure["sign"] and figure.end() >= match.end() - 1):
        return [Token(Id(match[0]), match[0], at)]
    return [Token(_with_range_unit(number(figure), text, figure.end()), figure[0], at)] if figure else []


def _with_range_unit(found: Number, text: str, end: int) -> Number:
    """In "10-15%", the 10 is a rate too."""
    if found.unit is None and text[end : end + 1] in ("-", "~") and (upper := FIGURE.match(text, end + 1)):
        return replace(found, unit=number(upper).unit)
    return found


def _syllables(word: re.Match[str]) -> Iterator[Token]:
    """Korean spacing varies from writer to writer, so each syllable is a token."""
    for offset, syllable in enumerate(word[0]):
        closes = bool(PARTICLES.fullmatch(word[0][offset + 1 : offset + 20]))
        yield Token(syllable, syllable, word.start() + offset, offset == 0, closes)
