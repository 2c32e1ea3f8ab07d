"""Remembers a passed calibration by the digest of the taskset and of scorecard's own code."""

import os
from contextlib import suppress
from datetime import date
from hashlib import sha256
from pathlib import Path

from scorecard.calibration.result import Calibration
from scorecard.core.errors import BadInput
from scorecard.core.files import write_bytes
from scorecard.spec.taskset import SealedTaskset

PACKAGE = Path(__file__).parent.parent


def _path(taskset: SealedTaskset) -> Path:
    digest = sha256(f"{taskset.digest} {taskset.today or date.today()}".encode())
    for module in sorted(PACKAGE.rglob("*.py")):
        digest.update(module.read_bytes())
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return home / "scorecard" / f"calibration-{digest.hexdigest()}.json"


def recall(taskset: SealedTaskset) -> Calibration | None:
    with suppress(OSError, ValueError):
        return Calibration.model_validate_json(_path(taskset).read_bytes()).model_copy(update={"cached": True})
    return None


def remember(taskset: SealedTaskset, result: Calibration) -> None:
    """A failed one is not kept: it names expected values, and its cause may lie outside the taskset."""
    if result.ok:
        with suppress(BadInput):
            write_bytes(_path(taskset), result.model_dump_json().encode())
