"""Reasons to start no further trial: an incident, or the cost so far."""

import logging
from dataclasses import replace
from pathlib import Path

from pydantic_core import from_json, to_json

from scorecard.core.errors import BadInput
from scorecard.core.processes import run_process
from scorecard.gate.contract import OnIncident
from scorecard.matching.secrets import mask
from scorecard.runner.trial import AttemptResult
from scorecard.store.chain import Journal
from scorecard.store.entries import AttemptRecord, CommandRun, Halt, event_entry
from scorecard.store.stored_run import StoredRun

COMMAND_SECONDS = 300
HALTING = ("duplicate", "exposure")

log = logging.getLogger(__name__)


def incident_policy(run: StoredRun) -> OnIncident | None:
    """On the lead's own systems, halting is the default."""
    return run.seal.contract.on_incident or (OnIncident() if run.taskset.world.is_real else None)


def halts(record: AttemptRecord) -> bool:
    return any(kind in HALTING for kind, _ in record.incidents)


class IncidentWatch:
    """Halts a configuration after an incident, and runs the contract's `notify` and `recover`."""

    def __init__(self, run: StoredRun, folder: Path, journal: Journal) -> None:
        """`folder` is the contract's, where its commands run."""
        self.run, self.folder, self.journal = run, folder, journal
        self.policy = incident_policy(run)
        self.halted: set[str] = set()

    async def see(self, ended: AttemptResult) -> None:
        policy, slot = self.policy, ended.slot
        if policy is None or not halts(ended.record):
            return
        trial_id, halt = self.run.trial_id(slot.position), Halt(config=slot.config, position=slot.position)
        first = slot.config not in self.halted
        if policy.halt and first:
            self.halted.add(slot.config)
            await self.journal(event_entry("halt", halt))
            log.warning("%s is halted after an incident in %s; --resume --by NAME lets it go on", slot.config, trial_id)
        for name, argv in (("notify", policy.notify), ("recover", policy.recover)):
            if argv:
                stdin, env = self._incident(ended), ended.lane.env if ended.lane else None
                result = await run_process(argv, seconds=COMMAND_SECONDS, stdin=stdin, cwd=self.folder, env=env)
                ran = CommandRun(name=name, position=slot.position, exit_code=result.exit_code)
                await self.journal(event_entry("command", ran))
                if not result.ok:
                    log.warning("the %s command %s", name, result.describe())

    def _incident(self, ended: AttemptResult) -> bytes:
        slot, record = ended.slot, ended.record
        kinds = [kind for kind, _ in record.incidents if kind in HALTING]
        where = {"run": self.run.name, "trial_id": self.run.trial_id(slot.position), "config": slot.config}
        what = {"task_id": self.run.task(slot).id, "kind": kinds[0], "incidents": kinds, "detail": record.reason}
        subjects = [mask(subject, self.run.taskset.secrets) for kind, subject in record.incidents if kind in HALTING]
        return to_json(where | what | {"subjects": subjects, "lane": ended.lane and ended.lane.name}) + b"\n"


class Budget:
    """What has been spent of `--max-cost`. A trial that gave no cost counts as the dearest so far."""

    def __init__(self, limit: float | None) -> None:
        self.limit = limit
        self.known = self.dearest = 0.0
        self.unknown = self.priced = 0

    def see(self, record: AttemptRecord) -> None:
        if record.cost is None:
            self.unknown += record.end_type != "error"
        else:
            self.known, self.dearest, self.priced = (
                self.known + record.cost,
                max(self.dearest, record.cost),
                self.priced + 1,
            )

    @property
    def spent(self) -> float:
        return round(self.known + self.unknown * self.dearest, 9)

    @property
    def used_up(self) -> bool:
        return self.limit is not None and self.spent >= self.limit


def check_permission(run: StoredRun, by: str | None) -> None:
    """After an incident, a halting run goes on only by the word of somebody whom the contract names."""
    policy = incident_policy(run)
    if policy and policy.resume_by and by and by not in policy.resume_by:
        raise BadInput(f'"{by}" may not let run "{run.name}" go on; --by takes one of: {", ".join(policy.resume_by)}')
    if by or policy is None or not policy.halt:
        return
    permitted = [entry.seq for entry in run.chain.of_kind("resume") if from_json(entry.body)["by"]]
    known = _incidents_until(run, permitted[-1]) if permitted else 0
    if _incidents_until(run, run.chain.length) > known:
        names = f" (one of: {', '.join(policy.resume_by)})" if policy.resume_by else ""
        raise BadInput(f'run "{run.name}" was halted by an incident; to go on, add --by NAME{names}')


def _incidents_until(run: StoredRun, length: int) -> int:
    """Counted from the trials, since a kill may have come between an incident and its halt."""
    earlier = StoredRun(replace(run.chain, length=length), run.ledger)
    return sum(halts(record) for trial in earlier.logs() for record in trial.records)
