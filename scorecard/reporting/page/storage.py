"""Data inside the page. A browser inflates gzip far faster than it parses HTML, so what is large is packed."""

import gzip
from base64 import b64encode
from typing import NamedTuple

from markupsafe import Markup

from scorecard.core.files import MIB

BLOCK_LINES = 2000


class Stored(NamedTuple):
    text: Markup
    gzip: bool


def as_text(json: bytes) -> Stored:
    """Without a `<`, nothing in the JSON can end the element that holds it."""
    return Stored(Markup(json.replace(b"<", rb"\u003c").decode()), gzip=False)


def packed(data: bytes) -> Stored:
    return Stored(Markup(b64encode(gzip.compress(data, compresslevel=4, mtime=0)).decode()), gzip=True)


def packed_if_large(json: bytes) -> Stored:
    return packed(json) if len(json) > MIB else as_text(json)


def in_blocks(lines: list[bytes]) -> list[Stored]:
    """So that the page opens only those that it shows."""
    store = packed if len(lines) > BLOCK_LINES else packed_if_large
    return [store(b"\n".join(lines[start : start + BLOCK_LINES])) for start in range(0, len(lines), BLOCK_LINES)]
