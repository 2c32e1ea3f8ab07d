"""Where trials run. Each executor takes batches of slots, and gives their results."""

import asyncio
import multiprocessing
import os
import signal
import threading
import time
from abc import ABC, abstractmethod
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractAsyncContextManager, nullcontext

import anyio

from scorecard.runner.job import Job
from scorecard.runner.trial import AttemptResult, TrialRunner
from scorecard.store.chain import Journal
from scorecard.store.seal import Slot

BATCH = 50


class Executor(ABC):
    """A place for trials to run."""

    width: int
    """How many batches it takes at once. No trial waits in a queue with its clock running."""
    batch = 1

    def running(self) -> AbstractAsyncContextManager[None]:
        """Trials are run within this block."""
        return nullcontext()

    @abstractmethod
    async def run(self, slots: list[Slot]) -> list[AttemptResult]: ...

    def interrupt(self) -> None:  # noqa: B027
        """End the trials under way, so that `run` soon returns."""

    @abstractmethod
    def close(self) -> None: ...


class InProcess(Executor):
    """Runs trials on the run's own event loop. With a journal, every call is in the ledger before it is answered."""

    def __init__(self, job: Job, jobs: int, journal: Journal | None) -> None:
        self.runner = TrialRunner(job, journal)
        self.width = min(jobs, self.runner.worlds.lanes or jobs)

    def running(self) -> AbstractAsyncContextManager[None]:
        return self.runner.running()

    async def run(self, slots: list[Slot]) -> list[AttemptResult]:
        return [await self.runner.run(slot) for slot in slots]

    def interrupt(self) -> None:
        self.runner.interrupt()

    def close(self) -> None:
        self.runner.close()


class Processes(Executor):
    """Forks workers for many instant trials, which need cores."""

    batch = BATCH

    def __init__(self, job: Job, jobs: int) -> None:
        self.width = 2 * jobs
        self.runner = TrialRunner(job)
        self.pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _become_worker, (self.runner,))
        self.pool.submit(int).result()

    async def run(self, slots: list[Slot]) -> list[AttemptResult]:
        return await asyncio.wrap_future(self.pool.submit(_run_batch, slots))

    def close(self) -> None:
        self.pool.shutdown(cancel_futures=True)
        self.runner.close()


_runners: list[TrialRunner] = []


def _become_worker(runner: TrialRunner) -> None:
    def end_with(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=end_with, args=(os.getppid(),), daemon=True).start()
    _runners.append(runner)


def _run_batch(slots: list[Slot]) -> list[AttemptResult]:
    async def run_all() -> list[AttemptResult]:
        return [await _runners[0].run(slot) for slot in slots]

    return anyio.run(run_all)
