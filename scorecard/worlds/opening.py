"""Which worlds a taskset runs in. Those of outside systems are imported only when they are needed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from scorecard.core.errors import BadInput
from scorecard.spec.loading import LoadedTaskset
from scorecard.store.database import Database
from scorecard.worlds.base import Lane, WorldPool
from scorecard.worlds.office import OfficePool


@dataclass(frozen=True)
class Access:
    """What a run has been given of the lead's own systems."""

    lanes: Sequence[Lane] = ()
    first_starts: Mapping[str, str] = field(default_factory=dict)
    """On a resume, the fingerprint that each task's first trial started from."""


def open_lanes(loaded: LoadedTaskset, *, allow_reset: bool) -> list[Lane]:
    if (settings := loaded.taskset.world) is None:
        return []
    from scorecard.worlds.external.lanes import read_lanes

    return read_lanes(settings, loaded.folder, allow_reset=allow_reset)


@contextmanager
def reserving(loaded: LoadedTaskset, lanes: Sequence[Lane], database: Database) -> Iterator[None]:
    """Keep other runs of this ledger off the lanes, where one agent's writes would be credited to another."""
    with ExitStack() as held:
        if (settings := loaded.taskset.world) and settings.is_shared:
            from scorecard.worlds.external.lanes import copies_used

            for mark, what in dict(copies_used(settings, loaded.folder, lanes)).items():
                if not held.enter_context(database.exclusive(f"lane {mark}")):
                    raise BadInput(f"another run is using {what}; wait for it to end, or use another copy")
        yield


def open_worlds(
    loaded: LoadedTaskset,
    access: Access | None = None,
    today: date | None = None,
    scratch: Path | None = None,
    *,
    rehearsal: bool = False,
) -> WorldPool:
    """A rehearsal is for calibration, and never reaches a real system. `scratch` is where folders are copied to."""
    if (settings := loaded.taskset.world) is None:
        return OfficePool(loaded.taskset)
    if rehearsal:
        from scorecard.worlds.external.rehearsal import RehearsalPool

        return RehearsalPool(loaded.taskset)
    from scorecard.worlds.external.live import LivePool

    access = access or Access()
    lanes = access.lanes or open_lanes(loaded, allow_reset=False)
    return LivePool(loaded, settings, lanes, access.first_starts, today or date.today(), scratch)
