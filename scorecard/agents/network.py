"""Requests that end with their trial, even in mid-flight, and are tried again only while that is safe."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from itertools import count
from typing import TypeVar

import httpx2

from scorecard.agents.base import alarm
from scorecard.agents.wire import Wire
from scorecard.matching.folding import shorten

ATTEMPTS = 4
FIRST_PAUSE = 0.5
CONNECT_SECONDS = 10

Result = TypeVar("Result")


class Cut(Exception):
    """The trial ended while a request was under way."""


@dataclass
class Unavailable(Exception):
    """The other side gave no usable reply, so the trial ends in `error` unless trying again helps."""

    why: str
    again: bool = False
    """Whether it is both safe and useful to try again."""
    retry_after: str | None = None

    def __str__(self) -> str:
        return self.why

    @classmethod
    def of(cls, response: httpx2.Response, *, again: bool) -> "Unavailable":
        why = f"status {response.status_code} {shorten(response.text, 300)}".strip()
        return cls(why, again, response.headers.get("retry-after"))

    def pause(self, attempt: int) -> float:
        """Seconds to wait: what the server asked for, in seconds or as a date, and no less than a growing pause."""
        asked = 0.0
        with suppress(ValueError, OverflowError):
            asked = float(self.retry_after or 0)
        with suppress(ValueError, OverflowError):
            asked = parsedate_to_datetime(self.retry_after or "").timestamp() - time.time()
        return max(FIRST_PAUSE * 2.0 ** (attempt - 1) * random.uniform(0.75, 1), asked)


class Line:
    """One trial's connection. Trials share neither a pool to queue in nor cookies, and no redirect is followed."""

    def __init__(self, over: threading.Event, seconds: float) -> None:
        self.over, self.deadline = over, time.monotonic() + seconds
        # Failing to connect is an outage, so it must show before the limit does.
        self.wire = Wire(over, min(CONNECT_SECONDS, seconds / 2))
        self.client = httpx2.Client(transport=self.wire, trust_env=False)
        self.client.headers = {"user-agent": "scorecard"}

    def once(self, request: Callable[[], Result]) -> Result:
        """Whatever a request gives after the line was cut, even a reply that looks whole, counts for nothing."""
        try:
            if not self.over.is_set():
                result = request()
        except Exception:
            if not self.over.is_set():
                raise
        if self.over.is_set():
            raise Cut
        return result

    def retry(self, request: Callable[[], Result], note: Callable[[str], None]) -> Result:
        """Try again while that is safe. The limit passing during that is the other side's outage."""
        failure = None
        for attempt in count(1):
            try:
                return self.once(request)
            except Cut:
                if failure is None:
                    raise
                raise Unavailable(f"{failure}, and the trial ended while trying again") from None
            except Unavailable as error:
                failure = error
            note(failure.why)
            if not failure.again or attempt == ATTEMPTS:
                break
            if time.monotonic() + (pause := failure.pause(attempt)) >= self.deadline:
                raise Unavailable(f"{failure}, and a wait of {pause:.1f} s to try again would pass the time limit")
            self.over.wait(pause)
        raise Unavailable(f"{failure}" + f", in {attempt} attempts" * (attempt > 1))


@contextmanager
def open_line(over: threading.Event, seconds: float) -> Iterator[Line]:
    """It is cut when `over` is set, which it is after `seconds` and at the end of the block."""
    line = Line(over, seconds)
    with line.client, alarm(over, seconds, line.wire.cut):
        yield line
