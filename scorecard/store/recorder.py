"""The one writer of a run's chain while its trials are under way."""

import threading
from collections.abc import Awaitable, Callable
from functools import partial

import anyio

from scorecard.core.concurrency import in_thread
from scorecard.store.chain import NewEntry
from scorecard.store.database import LedgerError
from scorecard.store.stored_run import StoredRun

Journal = Callable[..., Awaitable[None]]
"""Takes entries, and returns once they are in the ledger."""


class Recorder:
    """Commits entries in the order in which they come. Those that come during a commit share the next one."""

    def __init__(self, run: StoredRun) -> None:
        self.chain = run.chain
        self.snapshots = {entry.body for entry in run.chain.of_kind("snapshot")}
        self.failure: LedgerError | None = None
        self._waiting: list[NewEntry] = []
        self._next_commit = anyio.Lock()
        self._writing = threading.Lock()

    async def __call__(self, *entries: NewEntry) -> None:
        self._waiting += entries
        with anyio.CancelScope(shield=True):
            async with self._next_commit:
                batch, self._waiting = self._waiting, []
                if batch:
                    await in_thread(partial(self.commit, *batch))
        if self.failure:
            raise self.failure

    def commit(self, *entries: NewEntry) -> None:
        """From any thread. After one failure nothing more is written, so that no attempt has a gap in it."""
        with self._writing:
            if self.failure:
                raise self.failure
            try:
                self.chain.append(*filter(self._is_new, entries))
            except LedgerError as error:
                self.failure = error
                raise

    def _is_new(self, entry: NewEntry) -> bool:
        """Each snapshot is kept once, however many trials start from it."""
        known = entry.kind == "snapshot" and entry.body in self.snapshots
        if entry.kind == "snapshot":
            self.snapshots.add(entry.body)
        return not known
