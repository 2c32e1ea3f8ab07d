"""Works through the open trials of a schedule, and commits each as it ends."""

import asyncio
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from itertools import islice

import anyio
from anyio.abc import TaskStatus

from scorecard.core.concurrency import background_tasks
from scorecard.core.errors import BadInput
from scorecard.runner.executors import Executor
from scorecard.runner.stopping import Budget, IncidentWatch
from scorecard.runner.trial import AttemptResult
from scorecard.store.recorder import Recorder
from scorecard.store.seal import Slot

SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Interrupted(KeyboardInterrupt):
    """The run was stopped by Ctrl-C or SIGTERM, and all that had ended is in the ledger."""


class Scheduler:
    """Keeps an executor busy until the slots run out, the budget is spent or the run is interrupted."""

    def __init__(
        self,
        executor: Executor,
        recorder: Recorder,
        watch: IncidentWatch,
        budget: Budget,
        advance: Callable[[AttemptResult], None],
    ) -> None:
        self.executor, self.recorder, self.watch, self.budget, self.advance = executor, recorder, watch, budget, advance
        self.interrupted, self._working = False, executor.width
        self.failure: Exception | None = None

    async def work_through(self, slots: Iterable[Slot], stop: Future[None]) -> None:
        """Another thread may complete `stop`. That, a signal and being cancelled all interrupt the run alike."""
        waiting = (slot for slot in slots if slot.config not in self.watch.halted)
        async with background_tasks() as tasks:
            tasks.start_soon(self._interrupt_when, stop)
            if threading.current_thread() is threading.main_thread():
                await tasks.start(self._interrupt_on_signals)
            with anyio.CancelScope(shield=True):
                async with self.executor.running(), anyio.create_task_group() as workers:
                    for _ in range(self.executor.width):
                        workers.start_soon(self._work, waiting)
        if isinstance(self.failure, BrokenExecutor):
            raise BadInput(f"the workers were lost ({self.failure})")
        if self.failure:
            raise self.failure

    def interrupt(self) -> None:
        """It only winds the trials down, so it can never land between a trial's end and its commit."""
        self.interrupted = True
        self.executor.interrupt()

    async def _work(self, waiting: Iterator[Slot]) -> None:
        try:
            while not (self.interrupted or self.budget.used_up) and (
                batch := list(islice(waiting, self.executor.batch))
            ):
                results = await self.executor.run(batch)
                await self.recorder(*(entry for result in results for entry in result.entries))
                for result in results:
                    self.budget.see(result.record)
                    await self.watch.see(result)
                    self.advance(result)
        except Exception as error:
            self.failure = self.failure or error
            self.interrupt()
        finally:
            self._working -= 1

    async def _interrupt_when(self, stop: Future[None]) -> None:
        try:
            await asyncio.shield(asyncio.wrap_future(stop))
        finally:
            if self._working:
                self.interrupt()

    async def _interrupt_on_signals(self, task_status: TaskStatus[None]) -> None:
        earlier = {number: signal.getsignal(number) for number in SIGNALS}
        try:
            with anyio.open_signal_receiver(*SIGNALS) as signals:
                task_status.started()
                async for _ in signals:
                    self.interrupt()
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)
