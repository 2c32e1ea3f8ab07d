"""The event that Claude Code sends a Stop hook on standard input."""

import json
import os
import select
import time
from contextlib import suppress

from scorecard.core.files import MIB

STDIN = 0
WAIT_SECONDS = 0.5
MOST_BYTES = 16 * MIB


def already_blocked() -> bool:
    """Whether the agent is still working only because a Stop hook sent it back. Anything unclear means no."""
    with suppress(OSError, RecursionError):
        event = None if os.isatty(STDIN) else _read_event()
        return isinstance(event, dict) and event.get("stop_hook_active") is True
    return False


def _read_event() -> object:
    """One JSON value, without waiting for the end of an input that may never be closed."""
    data, deadline = bytearray(), time.monotonic() + WAIT_SECONDS
    while len(data) < MOST_BYTES and select.select([STDIN], [], [], max(0, deadline - time.monotonic()))[0]:
        if not (chunk := os.read(STDIN, MIB)):
            break
        data += chunk
        if chunk.rstrip().endswith(b"}"):
            with suppress(ValueError):
                return json.loads(data)
    return None
