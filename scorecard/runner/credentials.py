"""Keeps credentials out of the ledger, and so out of every bundle and report."""

import json
import re
from collections.abc import Iterable
from urllib.parse import quote

from scorecard.matching.secrets import revealed
from scorecard.spec.taskset import SealedTaskset

REMOVED = "[key removed]"
# A shorter value, a plain word, a number or a path is too likely to stand in evidence for another reason.
KEY_SHAPE = re.compile(r"(?![\d.]+$)(?!/[\w./-]*$)(?![a-z]{,11}$).{8,}", re.DOTALL)


class Scrubber:
    """Removes the values of credentials from what is stored."""

    def __init__(self, keys: Iterable[str], taskset: SealedTaskset) -> None:
        """A value that the taskset holds is left alone, or an exposure of it would go unseen."""
        sealed = taskset.model_dump_json()
        found = {
            part for key in keys for part in (key.strip(), key.removeprefix("Bearer ")) if KEY_SHAPE.fullmatch(part)
        }
        found = {key for key in found if key not in sealed and not revealed(key, taskset.secrets)}
        spellings = {
            spelling for key in found for spelling in (key, quote(key, safe="", errors="replace"), _in_json(key))
        }
        self.needles = sorted(map(_in_json, spellings), key=len, reverse=True)

    def extend(self, other: "Scrubber") -> None:
        self.needles = sorted({*self.needles, *other.needles}, key=len, reverse=True)

    def finds(self, json_text: str) -> bool:
        return any(needle in json_text for needle in self.needles)

    def scrub(self, json_text: str) -> str:
        for needle in self.needles:
            if needle in json_text:
                json_text = re.sub(rf"\\u[0-9a-f]{{4}}|({re.escape(needle)})|\\.", _removed, json_text)
        return json_text


def _removed(match: re.Match[str]) -> str:
    """Escapes are matched too, so that a key is never found starting in the middle of one."""
    return REMOVED if match[1] else match[0]


def _in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
