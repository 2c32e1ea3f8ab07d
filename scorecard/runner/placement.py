"""Chooses where a job's trials run."""

import os
import threading
from importlib.util import find_spec

from scorecard.core.errors import BadInput
from scorecard.runner.executors import BATCH, Executor, InProcess, Processes
from scorecard.runner.job import Job
from scorecard.store.recorder import Recorder

# Below this, starting worker processes costs more than it saves.
TRIALS_FOR_PROCESSES = 500


def check_reachable(job: Job) -> None:
    """Refuse, before anything is written, an address that cannot be listened on or a cluster that cannot be used."""
    if job.cluster:
        if not find_spec("distributed"):
            raise BadInput("--cluster needs Dask; run: pip install 'dask[distributed]'")
        from scorecard.runner.cluster import connect

        connect(job).close()
    if job.listen:
        from scorecard.gateway.server import listen_on

        listen_on(job.listen)[0].close()


def open_executor(job: Job, jobs: int, trials: int, recorder: Recorder, *, one_by_one: bool) -> Executor:
    """`one_by_one` is for a run that may have to stop after any trial."""
    if job.cluster:
        from scorecard.runner.cluster import Cluster

        return Cluster(job, jobs, recorder, batch=BATCH if job.instant and not one_by_one else 1)
    if not job.instant:
        return InProcess(job, jobs, recorder)
    if trials >= TRIALS_FOR_PROCESSES and not one_by_one and threading.active_count() == 1:
        return Processes(job, min(jobs, os.cpu_count() or 1))
    return InProcess(job, 1, None)
