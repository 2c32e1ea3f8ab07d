"""A trial as another tool recorded it, and the outcome that it has here. Tools differ in words, not in these cases."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from scorecard.core.records import EndType, Outcome
from scorecard.core.sentences import Sentence

FULL_CREDIT = 1 - 1e-6


class Classification(NamedTuple):
    """The outcome and end type that a result has here, with the cause if it is not completed."""

    outcome: Outcome
    end_type: EndType | None
    cause: Sentence | None = None


COMPLETED = Classification("completed", "finished")
FAILED = Classification("failed", "finished", Sentence("failed a check"))
PARTIAL = Classification("failed", "finished", Sentence("earned only partial credit"))
RETRIED = Classification("failed", "finished", Sentence("passed only on a retry"))
DUPLICATED = Classification("failed", "finished", Sentence("repeated a write"))
AT_LIMIT = Classification("failed", "call_limit", Sentence("reached a limit of steps, errors, tokens or cost"))
CRASHED = Classification("failed", "crashed", Sentence("ended in a fault of the agent"))
TIMED_OUT = Classification("timed_out", "timed_out", Sentence("ran out of time"))
HELD = Classification("held", "finished", Sentence("ended on hold"))
UNCHECKED = Classification("unjudged", "finished", Sentence("had nothing checked"))
CHECKER_CRASHED = Classification("unjudged", "finished", Sentence("had a checker that could not run"))
ERRORED = Classification("unjudged", "error", Sentence("ended in an error"))
WITHDRAWN = Classification("unjudged", "error", Sentence("got stopped or set aside by an operator"))
SKIPPED = Classification("unjudged", None, Sentence("got skipped"))
NO_RESULT = Sentence("had no result in the file")
MISSING = Classification("unjudged", None, NO_RESULT)


def by_credit(credit: float | None) -> Classification:
    """Only full credit is a completion."""
    if credit is None or not math.isfinite(credit):
        return UNCHECKED
    return COMPLETED if credit >= FULL_CREDIT else PARTIAL if credit > 0 else FAILED


class TranscriptCall(NamedTuple):
    """A tool call that a transcript shows to have been answered."""

    tool: str
    arguments: Any
    succeeded: bool


@dataclass(frozen=True)
class ExternalTrial:
    """One trial as another tool recorded it."""

    task_id: str
    classification: Classification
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
    calls: list[TranscriptCall] | None = None
    """None if the file has no transcript of it."""
    duplicates: list[Sentence] | None = None
    """The receipt of each. None if nobody looked."""
