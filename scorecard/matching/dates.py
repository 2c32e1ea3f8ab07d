"""Dates and times of day, in English and Korean: 2026-03-27, 27 March, 3월 27일, 2:30 pm."""

import re
from dataclasses import dataclass

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905


@dataclass(frozen=True, slots=True)
class Day:
    """A date, of which the year or the day may have been left out."""

    year: int | None
    month: int
    day: int | None

    def says(self, other: "Day") -> bool:
        """Whether writing this date states the other. A year that is left out goes without saying."""
        same_year = self.year == other.year or None in (self.year, other.year)
        return same_year and self.month == other.month and other.day in (self.day, None)


@dataclass(frozen=True, slots=True)
class Clock:
    """A time of day."""

    minutes: int
    """Since midnight."""


_YEAR = r"(?P<year>(?:19|20|21)\d\d)"
_MONTH = r"(?P<month>1[0-2]|0?[1-9])"
_DAYS = r"(?:3[01]|[12]\d|0?[1-9])"
_DAY = rf"(?P<day>{_DAYS})"
_TH = r"(?:st|nd|rd|th)?"
_NAME = rf"(?P<name>{'|'.join(MONTHS)}|(?:sept|{'|'.join(month[:3] for month in MONTHS)})\b\.?)(?![a-z])"
_END = r"(?![,.]?\d|[a-z%])"
_TO = r" ?(?:-|~|to|and|through) ?"

# The first that matches at a place is its reading. `last` is the end of a range of days.
DATE_FORMS = [
    re.compile(form)
    for form in (
        rf"{_YEAR}(?P<by>[-/]|\. ?){_MONTH}(?P=by){_DAY}(?:t(?=\d\d:)|(?!\d|-[a-z\d]*[a-z]))",
        rf"(?:(?:{_YEAR}|(?P<short_year>[23]\d)) ?년 ?)?{_MONTH} ?월"
        rf"(?: ?{_DAY}(?:(?: ?일)? ?(?:[-~]|부터) ?(?P<last>{_DAYS}))? ?일)?",
        rf"{_DAY}{_TH}(?:{_TO}(?P<last>{_DAYS}){_TH})?(?: of |[ -]){_NAME}(?:,?[ -]{_YEAR}{_END})?",
        rf"{_NAME} (?:the )?{_DAY}{_TH}(?:{_TO}(?P<last>{_DAYS}){_TH})?{_END}(?:,? {_YEAR}{_END})?",
        rf"{_NAME},? (?:of )?{_YEAR}{_END}",
        rf"{_DAY}\.{_MONTH}\.{_YEAR}(?!\d)",
        rf"(?P<short_year>[23]\d)(?P<by>\. ?|/){_MONTH}(?P=by){_DAY}(?!\d|\.\d)",
        rf"(?P<first>{_DAYS})[/-](?P<second>{_DAYS})[/-]{_YEAR}(?!\d)",
        rf"(?P<first>{_DAYS})/(?P<second>{_DAYS})/(?P<short_year>[23]\d)(?!\d)",
        rf"(?!24/7)(?P<first>{_DAYS})/(?P<second>{_DAYS})(?![\d/]|[,.]\d)",
        rf"{_YEAR}-(?P<month>1[0-2]|0[1-9])(?![\da-z-])",
    )
]
CLOCK = re.compile(
    r"(?:(?P<korean>오전|오후) ?)?(?P<hour>2[0-4]|[01]?\d)"
    r"(?::(?P<minute>[0-5]\d)(?::[0-5]\d(?:\.\d+)?)?z?(?![\d:])"
    r"|시(?!간)(?: ?(?P<bun>[0-5]?\d)분| ?(?P<half>반))?|(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<english>[ap])\.?m\b)?"
)


def date_at(text: str, start: int) -> tuple[tuple[Day, ...], tuple[Day, ...], int] | None:
    """The date that starts here: its readings (03/04/2026 has two), the last day if it is a range, and its end."""
    for form in DATE_FORMS:
        if not (match := form.match(text, start)):
            continue
        parts = match.groupdict()
        short_year = 2000 + int(parts["short_year"]) if parts.get("short_year") else None
        year = int(parts["year"]) if parts.get("year") else short_year
        if parts.get("first"):
            first, second = int(parts["first"]), int(parts["second"])
            orders = dict.fromkeys([(first, second), (second, first)])
            if readings := tuple(Day(year, month, day) for month, day in orders if month <= 12):
                return readings, (), match.end()
            continue
        name = parts.get("name")
        month = [month[:3] for month in MONTHS].index(name[:3]) + 1 if name else int(parts["month"])
        last = (Day(year, month, int(parts["last"])),) if parts.get("last") else ()
        return (Day(year, month, int(parts["day"]) if parts.get("day") else None),), last, match.end()
    return None


def clock(match: re.Match[str]) -> Clock:
    hour = int(match["hour"])
    if half_of_day := match["korean"] or match["english"]:
        hour = hour % 12 + 12 * (half_of_day in ("오후", "p"))
    return Clock(hour * 60 + (30 if match["half"] else int(match["minute"] or match["bun"] or 0)))
