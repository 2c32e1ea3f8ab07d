"""What another tool's result means here, and why. Tools differ in their words, not in these cases."""

import math
from typing import NamedTuple

from scorecard.core.records import EndType, Outcome
from scorecard.core.sentences import Sentence

FULL_CREDIT = 1 - 1e-6


class Ruling(NamedTuple):
    outcome: Outcome
    end_type: EndType | None
    cause: Sentence | None = None


COMPLETED = Ruling("completed", "finished")
FAILED = Ruling("failed", "finished", Sentence("failed a check"))
PARTIAL = Ruling("failed", "finished", Sentence("earned only partial credit"))
RETRIED = Ruling("failed", "finished", Sentence("passed only on a retry"))
DUPLICATED = Ruling("failed", "finished", Sentence("repeated a write"))
AT_LIMIT = Ruling("failed", "call_limit", Sentence("reached a limit of steps, errors, tokens or cost"))
CRASHED = Ruling("failed", "crashed", Sentence("ended in a fault of the agent"))
TIMED_OUT = Ruling("timed_out", "timed_out", Sentence("ran out of time"))
HELD = Ruling("held", "finished", Sentence("ended on hold"))
UNCHECKED = Ruling("unjudged", "finished", Sentence("had nothing checked"))
CHECKER_CRASHED = Ruling("unjudged", "finished", Sentence("had a checker that could not run"))
ERRORED = Ruling("unjudged", "error", Sentence("ended in an error"))
WITHDRAWN = Ruling("unjudged", "error", Sentence("got stopped or set aside by an operator"))
SKIPPED = Ruling("unjudged", None, Sentence("got skipped"))
NO_RESULT = Sentence("had no result in the file")
MISSING = Ruling("unjudged", None, NO_RESULT)


def by_credit(credit: float | None) -> Ruling:
    """Only full credit is a completion."""
    if credit is None or not math.isfinite(credit):
        return UNCHECKED
    return COMPLETED if credit >= FULL_CREDIT else PARTIAL if credit > 0 else FAILED
