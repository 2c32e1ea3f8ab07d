"""Text reduced to what a reader sees in it."""

import re
import unicodedata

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
