"""Whether two values are the same, and whether a text holds a value whole."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache

from scorecard.matching.dates import Clock, Day
from scorecard.matching.folding import fold
from scorecard.matching.markup import plain, searched_for
from scorecard.matching.numbers import CURRENCIES, Number
from scorecard.matching.tokens import ADDRESS, Token, Value, tokens

# What may follow a value in a cell. Unlike a particle in running text, it must not deny, doubt or compare.
ENDING = re.compile(
    r"(?:에서|에게|으로|까지|부터|[은는이가을를에로간님씩]){0,2}"
    r"(?:[임함됨요]|이?다|[입합됩]니다|이에요|예요|[한된]다|(?:이었|하였|되었|[였했됐])(?:다|음|습니다|어요))?"
)
WRAPPED = re.compile(rf"「([^」]+)」|[^<>@,;]*<({ADDRESS.pattern})>")


def _states(written: Value, wanted: Value) -> bool:
    if isinstance(written, Number) and isinstance(wanted, Number):
        return written.value == wanted.value and wanted.unit in (written.unit, None)
    if isinstance(written, tuple) and isinstance(wanted, tuple):
        return any(one.says(other) for one in written for other in wanted)
    if isinstance(written, tuple) and isinstance(wanted, Number):
        return wanted.unit in (None, "year") and written[0].year == wanted.value
    return written == wanted


def _run_matches(written: Sequence[Token], wanted: Sequence[Token]) -> bool:
    return all(_states(one.value, other.value) for one, other in zip(written, wanted, strict=True))


def find(text: str, value: str) -> str | None:
    """The words with which the text states the value whole: 50,000 is in "50000원입니다" and not in "150,000"."""
    wanted, written = tokens(value), tokens(text := searched_for(value, text))
    if not wanted:
        return value if value.strip() and fold(value) in fold(text) else None
    first, size = wanted[0].value, len(wanted)
    for at in range(len(written) - size + 1):
        if written[at].opens and _states(written[at].value, first):
            run = written[at : at + size]
            if run[-1].closes and _run_matches(run, wanted):
                return fold(text)[run[0].start : run[-1].start + len(run[-1].text)]
    return None


def same(written: str, wanted: str) -> bool:
    """Whether a cell or a field is the wanted value and nothing else."""
    return written == wanted or _same_reading(written, wanted)


def _cell(text: str) -> tuple[Token, ...]:
    """Without Korean quotation marks, or the name in front of a mail address."""
    wrapped = WRAPPED.fullmatch(fold(text))
    return tokens(wrapped[1] or wrapped[2] if wrapped else text)


@lru_cache(maxsize=16384)
def _same_reading(written: str, wanted: str) -> bool:
    ours, theirs = _cell(searched_for(wanted, written)), _cell(wanted)
    if not ours or not theirs:
        return fold(written) == fold(wanted)
    if len(ours) == len(theirs) == 1 and isinstance(one := ours[0].value, Number):
        other = theirs[0].value
        units_agree = isinstance(other, Number) and (
            other.unit in (one.unit, None) or (one.unit is None and other.unit in CURRENCIES)
        )
        return units_agree and isinstance(other, Number) and one.value == other.value
    if len(ours) < len(theirs) or not _run_matches(ours[: len(theirs)], theirs):
        return False
    if any(type(one.value) is not type(other.value) for one, other in zip(ours, theirs, strict=False)):
        return False
    rest = ours[len(theirs) :]
    if isinstance(theirs[-1].value, tuple) and [token.value for token in rest] == [Clock(0)]:
        return True
    return _is_particle(rest, ours[len(theirs) - 1])


def _is_particle(rest: Sequence[Token], last: Token) -> bool:
    if not rest:
        return True
    attached = rest[0].start == last.start + len(last.text) and not any(token.opens for token in rest[1:])
    ending = "".join(token.text for token in rest)
    return attached and bool(ENDING.fullmatch(ending))


def magnitude(text: str) -> Decimal | Day | None:
    """The one number or whole date that the text is, for comparing with a bound."""
    found = _cell(plain(text))
    if not found or not (_is_particle(found[1:], found[0]) or isinstance(found[1].value, Clock)):
        return None
    value = found[0].value
    if isinstance(value, tuple) and len(value) == 1 and value[0].day:
        return value[0]
    return value.value if isinstance(value, Number) else None


def in_order(low: Decimal | Day | None, high: Decimal | Day | None) -> bool:
    """Whether both are of one kind and `low` is not above `high`."""
    if isinstance(low, Day) and isinstance(high, Day):
        years = (low.year, high.year) if low.year and high.year else (0, 0)
        return (years[0], low.month, low.day or 0) <= (years[1], high.month, high.day or 0)
    return isinstance(low, Decimal) and isinstance(high, Decimal) and low <= high
