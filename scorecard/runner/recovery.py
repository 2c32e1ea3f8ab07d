"""Takes up the lead's systems where an earlier part of the run left them."""

from collections.abc import Iterator
from dataclasses import replace

from scorecard.checks.tables import difference
from scorecard.core.errors import BadInput
from scorecard.runner.job import Job
from scorecard.runner.stopping import IncidentWatch
from scorecard.runner.trial import AttemptResult, Journal, judged
from scorecard.store.entries import BEGUN, SNAPSHOT, AttemptRecord, AttemptStart
from scorecard.store.stored_run import StoredRun
from scorecard.worlds.base import WorldError
from scorecard.worlds.external.systems import Systems


def recover_interrupted(run: StoredRun, job: Job, journal: Journal, watch: IncidentWatch) -> Job:
    """A killed attempt may have left an incident that no logged call shows. It is read before a reset wipes it.

    The job that is given back holds each task to the start of its first trial.
    """
    for ended, known in _salvaged(run, job):
        journal(*ended.drafts)
        if not set(ended.record.incidents) <= set(known.incidents):
            watch.see(ended)
    proven = ((run.task(log.slot).id, record.start_state) for log in run.logs() for record in log.records)
    return replace(job, access=replace(job.access, first_starts={task: start for task, start in proven if start}))


def _salvaged(run: StoredRun, job: Job) -> Iterator[tuple[AttemptResult, AttemptRecord]]:
    """The end of each attempt that a kill left on a lane, beside what its calls alone had shown."""
    taskset, lanes = job.loaded.taskset, {lane.name: lane for lane in job.access.lanes}
    if not (taskset.world and taskset.world.lasting):
        return
    for position, begun in _under_way(run).items():
        log = next(run.logs(range(position, position + 1), evidence=True))
        known, evidence = log.records[-1], log.attempts[-1].evidence
        systems = Systems(taskset.world, taskset, job.loaded.folder.resolve(), lanes[begun.lane])
        try:
            found = systems.settled(taskset.world.settle)
        except WorldError as error:
            remedy = f"mend that and resume again, since {run.trial_id(position)} may have left an incident there"
            raise BadInput(f"{job.scrubber.scrub(str(error))}; {remedy}") from None
        found = SNAPSHOT.validate_json(job.scrubber.scrub(SNAPSHOT.dump_json(found).decode()))
        after = evidence.before | systems.watched(found)
        if begun.histories:
            evidence.history = list(systems.history(evidence.before | run.snapshot(begun.histories), found))
        evidence.changes, evidence.calls_seen = difference(evidence.before, after, taskset.tables), taskset.calls_seen
        ended = judged(log.slot, evidence, run.rules(log.slot), job.scrubber, {}, known.snapshot, journalled=True)
        ended.lane = lanes[begun.lane]
        yield ended, known


def _under_way(run: StoredRun) -> dict[int, AttemptStart]:
    """Each attempt that began and has no record, by position."""
    begun = {}
    for entry in run.chain.about(run.schedule.positions, ("start", "trial")):
        if entry.kind == "start":
            begun[entry.position] = BEGUN.validate_json(entry.body)
        else:
            begun.pop(entry.position, None)
    return begun
