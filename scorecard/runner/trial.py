"""Runs single trials in one process: reset, agent, evidence, outcome, and the entries that record them."""

import hashlib
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from scorecard.agents.base import TrialContext
from scorecard.checks.outcome import judge_attempt
from scorecard.checks.rules import TaskRules
from scorecard.core.records import Call, Evidence, Reply, Snapshot
from scorecard.gateway.gateway import Gateway
from scorecard.runner.credentials import Scrubber
from scorecard.runner.evidence import gather
from scorecard.runner.job import Job
from scorecard.store.chain import NewEntry
from scorecard.store.entries import (
    BEGUN,
    CALL,
    INTERRUPTED,
    RECORD,
    SNAPSHOT,
    AttemptRecord,
    AttemptStart,
    attempt_json,
    record_of,
)
from scorecard.store.seal import Slot
from scorecard.worlds.base import Lane, StartState, WorldError, WorldSession
from scorecard.worlds.opening import open_worlds

if TYPE_CHECKING:
    from scorecard.gateway.server import GatewayServer
    from scorecard.runner.checkers import Checkers

Journal = Callable[..., None]
"""Takes drafts, and returns once they are in the ledger."""

EVIDENCE = TypeAdapter(Evidence)


@dataclass(slots=True)
class AttemptResult:
    """An attempt's record, and the entries that hold it."""

    slot: Slot
    record: AttemptRecord
    drafts: list[NewEntry]
    lane: Lane | None = None


def judged(
    slot: Slot,
    evidence: Evidence,
    rules: TaskRules,
    scrubber: Scrubber,
    fired: dict[str, bool],
    snapshot: str | None,
    *,
    journalled: bool,
) -> AttemptResult:
    """The outcome is drawn from the evidence as it is stored: without credentials."""
    attempt = judge_attempt(evidence, rules)
    attempt.faults_fired = fired
    if scrubber.finds(text := attempt_json(attempt)):
        attempt = judge_attempt(EVIDENCE.validate_json(scrubber.scrub(EVIDENCE.dump_json(evidence).decode())), rules)
        attempt.faults_fired = fired
        text = attempt_json(attempt)
    record = record_of(attempt, rules, snapshot)
    record.journalled = journalled
    return AttemptResult(slot, record, [NewEntry("trial", RECORD.dump_json(record).decode(), slot.position, text)])


class TrialRunner:
    """Any number of threads may run trials on it at once."""

    def __init__(self, job: Job, journal: Journal | None = None) -> None:
        self.job, self.journal, self.taskset = job, journal, job.loaded.taskset
        self.resources = ExitStack()
        self.scratch = Path(self.resources.enter_context(tempfile.TemporaryDirectory(prefix="scorecard-")))
        self.worlds = open_worlds(job.loaded, job.access, job.today, self.scratch)
        self.resources.callback(self.worlds.close)
        self.checkers = self._checkers() if self.taskset.checkers else None
        self.rules = lru_cache(4096)(self._rules)
        self.live: set[Gateway] = set()
        self.interrupted = False
        self._server: GatewayServer | None = None
        self._starting_server = threading.Lock()
        self._snapshots: dict[str, tuple[StartState, str, NewEntry]] = {}

    def _checkers(self) -> "Checkers":
        from scorecard.runner.checkers import Checkers

        return Checkers(self.job.loaded, self.scratch, self.job.hidden, self.job.withheld)

    def _rules(self, task: int, config: str) -> TaskRules:
        return self.taskset.rules(
            self.taskset.tasks[task], self.job.today, self.job.configurations[config].entry.variant
        )

    def interrupt(self) -> None:
        """End the trials under way. They are recorded as interrupted, and a resume runs them again."""
        self.interrupted = True
        for gateway in list(self.live):
            gateway.over.set()

    def close(self) -> None:
        self.resources.close()

    @contextmanager
    def serve(self, gateway: Gateway) -> Iterator[str]:
        with self._starting_server:
            if self._server is None:
                from scorecard.gateway.server import GatewayServer

                self._server = GatewayServer(self.job.listen)
                self.resources.callback(self._server.close)
        with self._server.serving(gateway) as url:
            yield url

    def run(self, slot: Slot) -> AttemptResult:
        task = self.taskset.tasks[slot.task]
        try:
            with self.worlds.lease() as world:
                return self._attempt(slot, world, world.reset(task))
        except WorldError as error:
            return self._ended(slot, Evidence(Reply("error", reason=str(error))), {}, None)

    def _attempt(self, slot: Slot, world: WorldSession, start: StartState) -> AttemptResult:
        job, task, rules = self.job, self.taskset.tasks[slot.task], self.rules(slot.task, slot.config)
        agent = job.configurations[slot.config].agent
        log = self._begin(slot, start, world.lane)
        gateway = Gateway(world, task, rules.matcher, [*job.limits.faults, *task.faults], log)
        turn = TrialContext(
            gateway, rules, job.limits.seconds(task), self.serve, self.scratch, job.hidden, job.withheld
        )
        self.live.add(gateway)
        try:
            reply = Reply("error") if self.interrupted else agent.start(turn)
        except Exception as error:
            reply = Reply(
                "error", reason=str(error) if isinstance(error, WorldError) else f"the harness failed: {error!r}"
            )
        finally:
            self.live.discard(gateway)
        seconds = time.monotonic() - turn.started
        if self.interrupted and reply.end_type != "finished" and seconds < turn.seconds:
            reply = replace(reply, end_type="error", reason=INTERRUPTED)
        evidence = gather(reply, start, gateway, rules, self.taskset, self.checkers)
        evidence.seconds = round(seconds, 6)
        ended = self._ended(slot, evidence, gateway.fired, start)
        ended.lane = world.lane if self.taskset.world else None
        return ended

    def _begin(self, slot: Slot, start: StartState, lane: Lane) -> Callable[[Call], None] | None:
        """Record that the attempt began, and give the gateway its way of recording each call before it replies."""
        if (journal := self.journal) is None:
            return None
        digest, snapshot = self._snapshot(start)
        begun = AttemptStart(digest, start.fingerprint, lane.name)
        if start.histories:
            begun.histories, histories = self._stored(start.histories)
            journal(histories)
        journal(snapshot, NewEntry("start", BEGUN.dump_json(begun, exclude_defaults=True).decode(), slot.position))
        return lambda call: journal(
            NewEntry("call", self.job.scrubber.scrub(CALL.dump_json(call).decode()), slot.position)
        )

    def _snapshot(self, start: StartState) -> tuple[str, NewEntry]:
        """The ledger keeps each first snapshot once, however many trials start from it."""
        known = self._snapshots.get(start.fingerprint)
        if known is None or (known[0] is not start and known[0].snapshot != start.snapshot):
            if len(self._snapshots) > 1024:
                self._snapshots = {}
            known = self._snapshots[start.fingerprint] = (start, *self._stored(start.snapshot))
        return known[1:]

    def _stored(self, snapshot: Snapshot) -> tuple[str, NewEntry]:
        text = self.job.scrubber.scrub(SNAPSHOT.dump_json(snapshot).decode())
        digest = hashlib.sha256(text.encode()).hexdigest()
        return digest, NewEntry("snapshot", f'{{"digest":"{digest}"}}', 0, text)

    def _ended(self, slot: Slot, evidence: Evidence, fired: dict[str, bool], start: StartState | None) -> AttemptResult:
        rules, journalled = self.rules(slot.task, slot.config), bool(start and self.journal)
        digest, snapshot = self._snapshot(start) if start else (None, None)
        ended = judged(slot, evidence, rules, self.job.scrubber, fired, digest, journalled=journalled)
        if snapshot:
            ended.drafts.insert(0, snapshot)
        return ended
