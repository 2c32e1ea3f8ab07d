"""The one writer of a run's chain."""

import threading

from scorecard.store.chain import NewEntry
from scorecard.store.database import LedgerError
from scorecard.store.stored_run import StoredRun


class Recorder:
    def __init__(self, run: StoredRun) -> None:
        self.chain = run.chain
        self.snapshots = {entry.body for entry in run.chain.of_kind("snapshot")}
        self.failure: LedgerError | None = None
        self._lock = threading.Lock()

    def __call__(self, *drafts: NewEntry) -> None:
        """Commit the entries. After one failure nothing more is written, so that no attempt has a gap in it."""
        with self._lock:
            if self.failure:
                raise self.failure
            new = [draft for draft in drafts if draft.kind != "snapshot" or draft.body not in self.snapshots]
            try:
                self.chain.append(*new)
            except LedgerError as error:
                self.failure = error
                raise
            self.snapshots.update(draft.body for draft in new if draft.kind == "snapshot")
