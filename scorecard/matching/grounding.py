"""Finds the amounts, rates, dates and ids of an answer that occur in none of the texts that it could draw on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal

from scorecard.matching.dates import Clock, Day
from scorecard.matching.folding import fold, visible
from scorecard.matching.numbers import CURRENCIES, OUTER_SCALES, UNITS, Number
from scorecard.matching.tokens import Id, Token, Value, tokens

RATES = ("%", "%p")
OTHER_DOLLARS = ("AUD", "CAD", "SGD", "HKD")
# A unit that is a hundredth of another.
HUNDREDTHS = {"cent": None, "bp": "%"}

LABEL = re.compile(r"(?:^|([^,{|]*)[:=|] ?\"?)$")
LABEL_UNITS = {"%": re.compile(r"percent|pct|rate|ratio|margin|율|률|%"), "cent": re.compile(r"cents")}
HEADING_SCALES = {
    10**3: re.compile(r"thousands(?! of [a-z]{4})|\(?'000s?\)|(?<![\d가-힣])천 ?원"),
    10**4: re.compile(r"(?<![\d가-힣 ])만 ?원|: 만 ?원"),
    10**6: re.compile(r"millions(?! of [a-z]{4})|\((?:[a-z]{3} ?|[$€£])m\)|(?<![\d가-힣])백만 ?원"),
    10**8: re.compile(r"(?<![\d가-힣 ])억 ?원|: 억 ?원"),
    10**9: re.compile(r"billions(?! of [a-z]{4})|(?<![\d가-힣])십억 ?원"),
}
CSV_ROW = re.compile(r"[^\d\s],\d|\d,[^\d\s]")
CURRENCY_CODE = re.compile(rf"(?<![a-z])(?:{'|'.join(CURRENCIES).lower()})(?![a-z])")
COMPACT_DATE = re.compile(r"(?<!\d)(20\d\d)(0[1-9]|1[0-2])([0-3]\d)(?!\d)")
LATER_SCALE = re.compile(rf"(?: ?(?:-|~|to) ?\W?[\d.,]+)? ?({'|'.join(sorted(OUTER_SCALES, key=len)[::-1])})(?![a-z])")
HASH = re.compile(r"[0-9a-f]{7,}")
LIST_NUMBER = re.compile(r"(?m)^[ \t>*#|-]*\(?\d{1,3}[.)](?!\d)|(?<!\S)\(?\d{1,2}\)|\[\d{1,2}\]")
LINE_REFERENCE = re.compile(r"(?i)#L\d+(?:[-~]L?\d+)?|\b(?:L|lines? )\d{1,4}\b(?:[-~]L?\d+)?|\d{1,4}(?:행|번째 줄)")
PERIOD = re.compile(r"q[1-4]|h[12]|fy-?\d{2,4}")
MONTH_AND_DAY = re.compile(r"(1[0-2]|0?[1-9])\.([0-3]?\d)")
# A bare number up to this is the writer's own counting ("I added 2 actions"), not a figure.
COUNTING_LIMIT = 10


def later_scale(token: Token, text: str) -> int | None:
    """The scale that a number may share with what follows it, as in "1.9M" and "6,000~8,000만 원"."""
    scale = isinstance(token.value, Number) and LATER_SCALE.match(text, token.start + len(token.text))
    return OUTER_SCALES[scale[1]] if scale else None


def _table_cells(text: str) -> Iterator[str]:
    """Each cell of a table, under its heading. In a row of CSV, "120,450" may be two numbers."""
    rows = text.splitlines()
    for separator in ("|", "\t", ","):
        heading: list[str] = []
        for row in rows:
            cells = row.split(separator)
            if len(cells) > 1 and not heading and not re.search(r"\d", row.partition(separator)[2]):
                heading = cells
            elif len(cells) == len(heading):
                yield from (f"{name}: {cell.strip()}" for name, cell in zip(heading, cells, strict=True))
            elif separator == "," and CSV_ROW.search(row):
                yield row.replace(",", " | ")


def _id_forms(text: str) -> Iterator[str]:
    """The id and each run of its pieces, without the separators or a version's v."""
    pieces = re.split(r"[-_]", re.sub(r"^v(?=\d)", "", text))[:12]
    for start in range(len(pieces)):
        yield from ("".join(pieces[start:end]) for end in range(len(pieces), start, -1))


class Grounds:
    """All the figures that some texts state, with what their labels and table headings add to them."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.units: defaultdict[Decimal, set[str | None]] = defaultdict(set)
        self.parts: set[Decimal] = set()
        """Numbers inside dates and ids, and years: they bear out a bare number, but never an amount or a rate."""
        self.days: set[Day] = set()
        self.clocks: set[int] = set()
        self.ids: set[str] = set()
        self.currencies: set[str] = set()
        """Those that are named anywhere. An amount without one is taken to be in one of these."""
        for text in texts:
            folded = fold(text)
            self.currencies.update(UNITS[code] for code in CURRENCY_CODE.findall(folded))
            self.days.update(Day(*map(int, parts)) for parts in COMPACT_DATE.findall(folded))
            scales = [scale for scale, heading in HEADING_SCALES.items() if heading.search(folded)]
            for piece in (folded, *map(fold, _table_cells(text))):
                for token in tokens(piece):
                    later = later_scale(token, piece)
                    self._add(
                        token, piece[max(0, token.start - 40) : token.start], [*scales, later] if later else scales
                    )

    def _add(self, token: Token, ahead: str, scales: list[int]) -> None:
        value = token.value
        if isinstance(value, Number):
            self._add_number(value, token.text, LABEL.search(ahead), scales)
        elif isinstance(value, tuple):
            self.days.update(value)
            self.parts.update(Decimal(part) for day in value for part in (day.year, day.day) if part)
        elif isinstance(value, Clock):
            self.clocks.add(value.minutes % 720)
        elif isinstance(value, Id):
            self.ids.update(_id_forms(value.text))
            self.parts.update(map(Decimal, re.findall(r"\d{1,30}(?:\.\d+)?", value.text)))

    def _add_number(self, number: Number, text: str, label: re.Match[str] | None, scales: list[int]) -> None:
        value, unit = abs(number.value), number.unit
        if re.fullmatch(r"(19|20)\d\d(년)?", text) and not (label and unit is None):
            self.parts.add(value)
            return
        named = {name for name, words in LABEL_UNITS.items() if unit is None and label and words.search(label[1] or "")}
        self.units[value] |= named if "cent" in named else named | {unit}
        self.currencies |= {unit or ""} & CURRENCIES.keys()
        for small in HUNDREDTHS.keys() & (named | {unit}):
            self.units[value / 100].add(HUNDREDTHS[small])
        for scale in scales if unit is None or unit in CURRENCIES else ():
            self.units[value * scale].add(unit)

    def __contains__(self, value: Value) -> bool:
        if isinstance(value, Number):
            return self._has_number(abs(value.value), value.unit)
        if isinstance(value, tuple):
            return any(map(self._has_day, value))
        if isinstance(value, Clock):
            return value.minutes % 720 in self.clocks
        return isinstance(value, Id) and self._has_id(value.text)

    def _has_number(self, value: Decimal, unit: str | None) -> bool:
        units = self.units.get(value, set())
        if unit in units or (unit is None and (units or value in self.parts)):
            return True
        if unit in RATES:
            return not units.isdisjoint(RATES) or (value % 100 != 0 and None in self.units.get(value / 100, ()))
        if unit in HUNDREDTHS:
            return any(self._has_number(value / 100, large) for large in (("%",) if unit == "bp" else ("USD", "EUR")))
        if unit in CURRENCIES:
            meant = {unit, *OTHER_DOLLARS} if unit == "USD" and unit not in self.currencies else {unit}
            bare = None in units and (not self.currencies or not meant.isdisjoint(self.currencies))
            return bare or not meant.isdisjoint(units)
        return None in units or (unit in ("year", "day") and value in self.parts)

    def _has_day(self, day: Day) -> bool:
        return any(known.says(day) and (known.year or not day.year or day.year in self.parts) for known in self.days)

    def _has_id(self, text: str) -> bool:
        """Also a hash cut short, and a range such as KT400-KT439 whose ends are both known."""
        whole, pieces = next(_id_forms(text)), re.split(r"[-_]", text)
        if whole in self.ids or (
            re.fullmatch(r"v\d+(\.\d+)?|[1-9]\d*(-\d+)+", text) and Number(Decimal(whole)) in self
        ):
            return True
        if HASH.fullmatch(text) and any(known.startswith(text) for known in self.ids):
            return True
        ends = "".join(pieces[: len(pieces) // 2]), "".join(pieces[len(pieces) // 2 :])
        return re.sub(r"\d", "", ends[0]) == re.sub(r"\d", "", ends[1]) != "" and self.ids.issuperset(ends)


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
