"""Where trials run. Each executor takes batches of slots, and gives futures of their ended attempts."""

import multiprocessing
import os
import signal
import threading
import time
from abc import ABC, abstractmethod
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from importlib.util import find_spec

from scorecard.core.errors import BadInput
from scorecard.runner.job import Job
from scorecard.runner.trial import AttemptResult, Journal, TrialRunner
from scorecard.store.seal import Slot

# Below this, starting worker processes costs more than it saves.
TRIALS_FOR_PROCESSES = 500
BATCH = 50


class Executor(ABC):
    width: int
    """How many batches it takes at once. No trial waits in a queue with its clock running."""
    batch = 1

    @abstractmethod
    def submit(self, slots: list[Slot]) -> Future[list[AttemptResult]]: ...

    def interrupt(self) -> None:  # noqa: B027
        """End the trials under way, so that their futures are soon done."""

    @abstractmethod
    def close(self) -> None: ...


class Threads(Executor):
    """For agents that take time: a thread waits on each, and every call is in the ledger before it is answered."""

    def __init__(self, job: Job, jobs: int, journal: Journal | None) -> None:
        self.station = TrialRunner(job, journal)
        self.width = min(jobs, self.station.worlds.lanes or jobs)
        self.pool = ThreadPoolExecutor(self.width, "trial")

    def submit(self, slots: list[Slot]) -> Future[list[AttemptResult]]:
        return self.pool.submit(lambda: [self.station.run(slot) for slot in slots])

    def interrupt(self) -> None:
        self.station.interrupt()

    def close(self) -> None:
        self.interrupt()
        self.pool.shutdown()
        self.station.close()


class Processes(Executor):
    """For many instant trials, which need cores and not threads."""

    batch = BATCH

    def __init__(self, job: Job, jobs: int) -> None:
        self.width = 2 * jobs
        self.station = TrialRunner(job)
        context = multiprocessing.get_context("fork")
        self.pool = ProcessPoolExecutor(jobs, context, _become_worker, (self.station, os.getpid()))
        self.pool.submit(int).result()

    def submit(self, slots: list[Slot]) -> Future[list[AttemptResult]]:
        return self.pool.submit(_run_batch, slots)

    def close(self) -> None:
        self.pool.shutdown(cancel_futures=True)
        self.station.close()


_stations: list[TrialRunner] = []


def _become_worker(station: TrialRunner, parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()
    _stations.append(station)


def _run_batch(slots: list[Slot]) -> list[AttemptResult]:
    return [_stations[0].run(slot) for slot in slots]


def check_reachable(job: Job) -> None:
    """Refuse, before anything is written, an address that cannot be listened on or a cluster that cannot be used."""
    if job.cluster:
        if not find_spec("distributed"):
            raise BadInput("--cluster needs Dask; run: pip install 'dask[distributed]'")
        from scorecard.runner.cluster import connect

        connect(job).close()
    if job.listen:
        from scorecard.gateway.server import GatewayServer

        GatewayServer(job.listen).close()


def open_executor(job: Job, jobs: int, trials: int, journal: Journal, *, one_by_one: bool) -> Executor:
    """`one_by_one` is for a run that may have to stop after any trial."""
    if job.cluster:
        from scorecard.runner.cluster import Cluster

        return Cluster(job, jobs, journal, batch=BATCH if job.instant and not one_by_one else 1)
    if not job.instant:
        return Threads(job, jobs, journal)
    if trials >= TRIALS_FOR_PROCESSES and not one_by_one and threading.active_count() == 1:
        return Processes(job, min(jobs, os.cpu_count() or 1))
    return Threads(job, 1, None)
