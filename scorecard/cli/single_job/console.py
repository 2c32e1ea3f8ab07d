"""Printing what a probe or a log said, and ending when told to."""

import json
import signal
import sys
from typing import TextIO

from scorecard.reporting.plain import printable


def show(text: object, file: TextIO | None = None) -> None:
    """What the terminal cannot show is spelled out, since a crash here would hide the verdict."""
    encoding = (file or sys.stdout).encoding
    print(printable(str(text)).encode(encoding, "backslashreplace").decode(encoding), file=file)


def show_json(document: object) -> None:
    """On one line, so that documents can be collected in a JSON Lines file."""
    print(json.dumps(document, default=vars))


def end_probes_when_terminated() -> None:
    """A probe has a session of its own, so it would outlive a command that was terminated without unwinding."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
