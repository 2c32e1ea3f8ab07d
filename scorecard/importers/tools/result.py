"""One trial as another tool recorded it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from scorecard.core.sentences import Sentence
from scorecard.importers.tools.rulings import Ruling


class ToolCall(NamedTuple):
    tool: str
    arguments: Any
    succeeded: bool


@dataclass(frozen=True)
class Result:
    task_id: str
    ruling: Ruling
    credit: float | None = None
    """What the tool's own figure counts for it, from 0 to 1. None if that leaves it out."""
    repeat: int = 1
    place: str = ""
    """Where it stands in the file."""
    detail: str = ""
    kind: str | None = None
    trial_id: str | None = None
    answer: str | None = None
    seconds: float | None = None
    cost: float | None = None
    calls: list[ToolCall] | None = None
    """None if the file has no transcript of it."""
    duplicates: list[Sentence] | None = None
    """The receipt of each. None if nobody looked."""
