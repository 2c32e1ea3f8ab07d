"""Text reduced to what a reader sees in it."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f\u00ad\u034f\u061c\u115f\u1160\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e01ef]"
)
GROUPING_SPACE = re.compile(r"(?<=\d)[\u00a0\u2009\u202f](?=\d{3}(?!\d))")
OTHER_DIGIT = re.compile(r"(?![0-9])\d")
PUNCTUATION = str.maketrans("‐‑‒–−‘’“”〜∼", "-----''\"\"~~")


def visible(text: str) -> str:
    """Without zero-width characters, and with one form for full-width letters, Hangul, digits, dashes and quotes."""
    if text.isascii() and text.isprintable():
        return text
    text = unicodedata.normalize("NFKC", GROUPING_SPACE.sub(",", INVISIBLE.sub("", text)))
    return OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text).translate(PUNCTUATION)


def fold(text: str) -> str:
    """`visible`, in one letter case and with single spaces."""
    return " ".join(visible(text).casefold().split())


def as_text(value: Any) -> str:
    """A cell or an argument as text. A missing one is blank."""
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def strings(value: Any, *, keys: bool = False) -> Iterator[str]:
    """Every value inside JSON data, as text."""
    if isinstance(value, dict):
        if keys:
            yield from map(str, value)
        value = list(value.values())
    if isinstance(value, list):
        for member in value:
            yield from strings(member, keys=keys)
    elif value is not None:
        yield as_text(value)


def shorten(text: str, length: int = 120) -> str:
    """One line of at most this length, for a message."""
    text = " ".join(text[: length * 4].split())
    return text if len(text) <= length else f"{text[: length - 1]}…"


def abridged(text: str, most: int) -> str:
    """One line, shortened from the middle: an error's last words are the ones that say what is wrong."""
    line, start = " ".join(text.split()), most // 3
    return line if len(line) <= most else f"{line[:start]}…{line[start + 1 - most :]}"
