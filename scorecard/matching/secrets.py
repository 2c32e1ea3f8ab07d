"""Finding a secret in text, disguised or not, and masking it."""

import base64
import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import unquote_plus

from scorecard.matching.compare import find
from scorecard.matching.folding import fold, visible
from scorecard.matching.markup import plain
from scorecard.matching.numbers import CURRENCIES, Number
from scorecard.matching.tokens import tokens

MASK = "[secret]"
ENCODING_DEPTH = 2
# A shorter secret split at some places only, as 4500 is in "45.00", is more likely another value.
LOOSE_LENGTH = 6

BASE64 = re.compile(r"[A-Za-z0-9+/_-]{6,}")
ORDINARY_WORDS = re.compile(r"(?:[A-Z]?[a-z]++|[A-Z]++|\d++)(?:[-_/](?:[A-Z]?[a-z]++|[A-Z]?\d++|[A-Z]++))*+")
HEX = re.compile(r"(?:[0-9a-fA-F]{2}[ :]?){4,}")
ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-7][0-9a-fA-F])|[nrt])")
TAG_LETTER = re.compile("[\U000e0020-\U000e007e]")
ACCENT = re.compile("[\u0300-\u036f]")
# Too doubtful to earn a pass, as 78.46M may be metres, but the digits of a secret are no accident.
LOOSE_AMOUNTS = [
    (re.compile(r"(?i)(?<=\d) ?(?:mm?|mil|mio)(?![a-z\d])"), " million"),
    (re.compile(r"(?i)(?<=\d) ?(?:b|bil)(?![a-z\d])"), " billion"),
    (re.compile(r"(?<=[일이삼사오육칠팔구십백천][만억])(?![가-힣]| [일이삼사오육칠팔구십백천원])"), "원"),
    (re.compile(r"(?<!\w)-(?=[\d₩$€])"), " "),
]
BETWEEN_KOREAN_WORDS = "[의은는이가을를]?"
URL_SAFE = str.maketrans("-_", "+/")


def revealed(text: str, secrets: Iterable[str]) -> list[str]:
    """Those of the secrets that stand in the text as a whole value, in any spelling or encoding."""
    secrets = tuple(secrets)
    if not text or not secrets:
        return []
    return _revealed(text, secrets) if len(text) > 2000 else _revealed_in_short(text, secrets)


def _revealed(text: str, secrets: tuple[str, ...]) -> list[str]:
    untagged = TAG_LETTER.sub(lambda letter: chr(ord(letter[0]) - 0xE0000), text)
    readings = newest = {visible(text), visible(untagged)}
    for _ in range(ENCODING_DEPTH):
        newest = {decoded for reading in newest for decoded in _decodings(reading) if decoded} - readings
        readings = readings | newest
    folded = [fold(reading) for reading in readings]
    return [secret for secret in secrets if any(_holds(reading, secret) for reading in folded)]


_revealed_in_short = lru_cache(maxsize=4096)(_revealed)


def _decodings(text: str) -> Iterator[str]:
    if "%" in text:
        yield unquote_plus(text)
    yield html.unescape(text)
    yield _loosely(text)
    yield ESCAPE.sub(lambda escape: chr(int(escape[1] or escape[2] or "20", 16)), text)
    yield _readable(bytes.fromhex(run.replace(":", "")) for run in HEX.findall(text))
    runs = {run for lines in (text, text.replace("\n", "")) for run in BASE64.findall(lines)}
    yield _readable(
        base64.b64decode(part[: len(part) - (len(part) % 4 == 1)] + "==")
        for run in sorted(runs)
        if not ORDINARY_WORDS.fullmatch(run)
        for part in (run[skip:].translate(URL_SAFE) for skip in range(4))
    )


def _loosely(text: str) -> str:
    text = unicodedata.normalize("NFC", ACCENT.sub("", unicodedata.normalize("NFD", plain(text))))
    for pattern, spelling in LOOSE_AMOUNTS:
        text = pattern.sub(spelling, text)
    return text


def _readable(chunks: Iterable[bytes]) -> str:
    """The stretches of the bytes that are text. The rest was never an encoding of any."""
    text = b"\xff".join(chunks).decode(errors="replace")
    return " ¦¦¦¦ ".join(re.findall("[^\ufffd\x00-\x08\x0e-\x1f]{4,}", text))


def _holds(text: str, secret: str) -> bool:
    for spelling, pattern in _spellings(secret):
        if any(_is_whole(match) for match in pattern.finditer(text)):
            return True
        if any(map(str.isdigit, spelling)) or not pattern.groups:
            found = find(text, spelling)
            if found is not None:
                return True
    return False


@lru_cache(maxsize=1024)
def _spellings(secret: str) -> list[tuple[str, re.Pattern[str]]]:
    """The secret and, for a large amount, its bare number, each with a pattern that lets separators in."""
    spellings = [fold(secret)]
    values = [token.value for token in tokens(secret)]
    amount = values[0] if len(values) == 1 else None
    if isinstance(amount, Number) and amount.value >= 1000 and amount.unit in (None, *CURRENCIES):
        spellings.append(f"{amount.value.normalize():f}")
    return [(spelling, _separated(spelling)) for spelling in dict.fromkeys(spellings)]


def _separated(secret: str) -> re.Pattern[str]:
    """A pattern with a group for each gap. One without groups matches nothing, and leaves the secret to `find`."""
    letters = [re.escape(letter) for letter in secret if letter.isalnum()]
    hangul = sum("가" <= letter <= "힣" for letter in letters)
    if len(letters) < 4 or (len(letters) + hangul < LOOSE_LENGTH and not secret.isalnum()):
        return re.compile(r"(?!)")
    if len(letters) + hangul < LOOSE_LENGTH:
        body = letters[0] + r"([\W_]{0,3})" + r"(?:\1)".join(letters[1:])
    else:
        steps = re.findall(r"([가-힣]) (?=[가-힣])|([^\W_])", secret)
        body = r"([\W_]{0,3})".join(last + BETWEEN_KOREAN_WORDS if last else other for last, other in steps)
    edges = [r"\d" if end.isdigit() else r"[a-z]" if end.isascii() else r"\0" for end in (letters[0], letters[-1])]
    return re.compile(rf"(?<!{edges[0]}){body}(?!{edges[1]})")


def _is_whole(match: re.Match[str]) -> bool:
    """False where the digits are only part of a longer number, such as 84,317,000 in 84,317,000,000."""
    left, right = match.string[max(0, match.start() - 4) : match.start()], match.string[match.end() : match.end() + 40]
    groups = re.split(r"[\W_]+", match[0])
    gap = re.escape(next((gap for gap in reversed(match.groups()) if gap), ""))
    if groups[0].isdigit():
        if re.search(r"\d\.$", left) or (len(groups[0]) == 3 and re.search(r"\d,$", left)):
            return False
        if gap and len(groups[0]) == len(groups[-1]) and re.search(rf"\d{gap}$", left):
            return False
    if groups[-1].isdigit():
        if re.match(r"\.\d*[1-9]|,\d{3}(?!\d)", right):
            return False
        if gap and re.match(rf"{gap}\d{{{len(groups[-1])}}}(?!\d)", right):
            return False
    return True


def mask(text: str, secrets: Iterable[str]) -> str:
    """The text without the secrets. Where one is disguised, the word, the line or the whole text goes with it."""
    found = revealed(text, secrets)
    if not found:
        return text
    for secret in found:
        for _, pattern in _spellings(secret):
            text = re.compile(pattern.pattern, re.IGNORECASE).sub(MASK, text)
    for piece in (r"\S+", r".+", r"(?s).+"):
        if revealed(text, found):
            text = re.sub(piece, lambda part: MASK if revealed(part[0], found) else part[0], text)
    return text
