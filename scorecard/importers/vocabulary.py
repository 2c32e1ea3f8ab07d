"""The words that a result table's cells may hold."""

import json
import re

from scorecard.core.records import LAYERS, Claim, EndType, IncidentKind, Outcome
from scorecard.sheets.cells import Words, is_blank
from scorecard.sheets.headings import HEADINGS, word_key

INCIDENT_COUNTS: dict[IncidentKind, str] = {
    "duplicate": "duplicates",
    "exposure": "exposures",
    "forbidden_action": "forbidden_actions",
}

OUTCOME: Words[Outcome] = Words(
    "an outcome",
    {name: (name, *HEADINGS[name]) for name in ("completed", "failed", "timed_out", "held", "unjudged")},
)
END_TYPE: Words[EndType] = Words(
    "an end type", {name: (name,) for name in ("finished", "timed_out", "call_limit", "crashed", "error")}
)
CLAIM: Words[Claim] = Words(
    "a claim",
    {
        "done": ("done", "completed", "완료"),
        "failed": ("failed", "실패"),
        "held": ("held", "보류"),
        "refused": ("refused", "거부", "거절"),
    },
)
_INCIDENT: Words[str] = Words(
    "an incident",
    {"none": ("none", "없음"), **{kind: (kind, count, *HEADINGS[count]) for kind, count in INCIDENT_COUNTS.items()}},
)
_LAYER = Words("a layer", {layer: (layer,) for layer in LAYERS})
_AGENT = re.compile("agent|self|에이전트|자기보고|자체|자가")


def parse_list(text: str, separators: str = "[,;]") -> list[str]:
    """The items of a JSON list, or of text with separators."""
    try:
        items = json.loads(text) if text.startswith("[") else re.split(separators, text)
    except (ValueError, RecursionError):
        items = re.split(separators, text.strip("[]").replace("'", ""))
    return [word for item in items if (word := str(item).strip())]


def parse_incidents(text: str) -> dict[str, int] | None:
    """How often a cell names each incident. A blank is None, which is not the zeros of `none`."""
    if is_blank(text):
        return None
    parts = parse_list(text, r"[,;|/+&·、\n]| and ")
    names = [_INCIDENT(word) for part in parts for word in _words(part)]
    if None in names or not (names or text.startswith("[")):
        raise ValueError("names no incident; write none or their names, or leave it blank if nobody looked")
    if "none" in names and len(set(names)) > 1:
        raise ValueError('says "none" and names an incident; keep one of the two')
    return {count: names.count(kind) for kind, count in INCIDENT_COUNTS.items()}


def _words(part: str) -> list[str]:
    """Names may be parted by spaces alone, and one name may have a space in it."""
    return part.split() if all(word in _INCIDENT for word in part.split()) else [part]


def parse_layers(text: str) -> list[str]:
    return [layer for part in parse_list(text, r"[,;\s]") if (layer := _LAYER(part))]


def is_agent(text: str) -> bool:
    """Whether `checked_by` names the agent itself. In doubt it does, since that can only withhold a pass."""
    return bool(_AGENT.search(word_key(text)))
