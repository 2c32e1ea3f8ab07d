"""Runs single trials in one process: reset, agent, evidence, outcome, and the entries that record them."""

import hashlib
import logging
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
from pydantic import TypeAdapter

from scorecard.agents.base import TrialContext
from scorecard.checks.outcome import judge_attempt
from scorecard.checks.rules import TaskRules
from scorecard.core.concurrency import TrialClock, background_tasks
from scorecard.core.records import Call, Evidence, Message, Reply, Snapshot
from scorecard.gateway.gateway import Gateway
from scorecard.runner.checkers import ProgramRunner
from scorecard.runner.credentials import Scrubber
from scorecard.runner.evidence import gather
from scorecard.runner.job import Job
from scorecard.store.chain import Journal, NewEntry
from scorecard.store.entries import (
    ATTEMPT_START,
    CALL,
    INTERRUPTED,
    MESSAGE,
    RECORD,
    SNAPSHOT,
    AttemptRecord,
    AttemptStart,
    attempt_json,
    record_of,
)
from scorecard.store.seal import Slot
from scorecard.users.conversation import Conversation
from scorecard.users.model import ModelUser
from scorecard.users.scripted import scripted_user
from scorecard.worlds.base import Lane, StartState, WorldError, WorldSession
from scorecard.worlds.opening import open_worlds

if TYPE_CHECKING:
    from scorecard.gateway.server import GatewayServer

EVIDENCE = TypeAdapter(Evidence)

log = logging.getLogger(__name__)


@dataclass(slots=True)
class AttemptResult:
    """An attempt's record, and the entries that hold it."""

    slot: Slot
    record: AttemptRecord
    entries: list[NewEntry]
    lane: Lane | None = None


def judged_attempt(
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
    """Runs any number of a job's trials at once, on one event loop, within `async with runner.running()`.

    An attempt has one cancel scope, from its reset to its agent's end. The time limit, the limit on calls and an
    interruption all cancel that scope. The evidence is gathered after it.
    """

    def __init__(self, job: Job, journal: Journal | None = None) -> None:
        self.job, self.journal, self.taskset = job, journal, job.loaded.taskset
        self._folder = tempfile.TemporaryDirectory(prefix="scorecard-", ignore_cleanup_errors=True)
        self.scratch = Path(self._folder.name)
        self.worlds = open_worlds(job.loaded, job.access, job.today, self.scratch)
        self.programs = ProgramRunner(job.loaded, self.scratch, job.hidden, job.withheld)
        self.rules = lru_cache(4096)(self._rules)
        self.interrupted = False
        self._under_way: dict[TrialClock, Gateway | None] = {}
        self._server: GatewayServer | None = None
        self._snapshots: dict[str, tuple[StartState, str, NewEntry]] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with background_tasks() as self._tasks:
            try:
                yield
            finally:
                if server := self._server:
                    self._server = None
                    with anyio.CancelScope(shield=True):
                        await server.close()

    def close(self) -> None:
        self.worlds.close()
        self._folder.cleanup()

    def interrupt(self) -> None:
        """End the trials under way. They are recorded as interrupted, and a resume runs them again."""
        self.interrupted = True
        for clock, gateway in self._under_way.items():
            clock.scope.cancel()
            if gateway:
                gateway.abort()

    async def run(self, slot: Slot) -> AttemptResult:
        task = self.taskset.tasks[slot.task]
        clock = TrialClock(self.job.limits.seconds(task))
        self._under_way[clock] = None
        if self.interrupted:
            clock.scope.cancel()
        log.info("trial %d begins: %s on %s", slot.position, slot.config, task.id)
        try:
            async with self.worlds.lease() as world:
                result = await self._attempt(slot, world, clock)
        except WorldError as error:
            result = self._result(slot, Evidence(Reply("error", reason=str(error))), {}, None)
        finally:
            del self._under_way[clock]
        log.info("trial %d ends: %s, %s", slot.position, result.record.end_type, result.record.outcome)
        return result

    async def _attempt(self, slot: Slot, world: WorldSession, clock: TrialClock) -> AttemptResult:
        job, task, rules = self.job, self.taskset.tasks[slot.task], self.rules(slot.task, slot.config)
        start = session = reply = None
        record_call = partial(self._record_call, slot) if self.journal else None
        gateway = Gateway(world, task, rules.matcher, [*job.limits.faults, *task.faults], clock, record_call)
        self._under_way[clock] = gateway
        user = (scripted_user(task.user, rules.matcher) or ModelUser(task.user, job.loaded)) if task.user else None
        record_message = partial(self._record_message, slot)
        conversation = Conversation(rules.input, user, task.stop.turns, clock, gateway.calls, record_message)
        with ExitStack() as address, clock.scope:
            await anyio.lowlevel.checkpoint_if_cancelled()
            start = await world.reset(task)
            await self._record_start(slot, start, world.lane)
            serve = partial(self._serve, gateway, address)
            trial = TrialContext(gateway, rules, conversation.messages, serve, self.scratch, job.hidden, job.withheld)
            try:
                session = job.configurations[slot.config].agent.start(trial)
                clock.start()
                reply = await conversation.hold(session.respond, session.can_go_on)
            except Exception as error:
                log.info("trial %d broke down", slot.position, exc_info=True)
                reason = str(error) if isinstance(error, WorldError) else f"the harness failed: {error!r}"
                reply = Reply("error", reason=reason)
        clock.stop()
        if start is None:
            raise WorldError(INTERRUPTED)
        gateway.is_over, reply = True, reply or (session.unfinished() if session else Reply("error"))
        if self.interrupted and reply.end_type != "finished" and clock.seconds_left:
            reply = replace(reply, end_type="error", reason=INTERRUPTED)
        seconds, reply = round(clock.elapsed, 6), await conversation.close(reply)
        reply = await session.close(reply) if session else reply
        evidence = await gather(reply, conversation, start, gateway, rules, job.loaded, self.programs)
        evidence.seconds = seconds
        result = self._result(slot, evidence, gateway.fired, start)
        result.lane = world.lane if job.access.lanes else None
        return result

    def _rules(self, task: int, config: str) -> TaskRules:
        variant = self.job.configurations[config].entry.variant
        return self.taskset.rules(self.taskset.tasks[task], self.job.today, variant)

    def _serve(self, gateway: Gateway, held: ExitStack) -> str:
        if self._server is None:
            from scorecard.gateway.server import GatewayServer

            self._server = GatewayServer(self._tasks, self.job.listen)
        return held.enter_context(self._server.serving(gateway))

    async def _record_start(self, slot: Slot, start: StartState, lane: Lane) -> None:
        if self.journal:
            digest, snapshot = self._snapshot(start)
            begun, entries = AttemptStart(digest, start.fingerprint, lane.name), [snapshot]
            if start.histories:
                begun.histories, histories = self._stored(start.histories)
                entries.insert(0, histories)
            body = ATTEMPT_START.dump_json(begun, exclude_defaults=True).decode()
            await self.journal(*entries, NewEntry("start", body, slot.position))

    async def _record_call(self, slot: Slot, call: Call) -> None:
        """The gateway waits for this before it replies, so that a kill loses no call."""
        if self.journal:
            await self.journal(NewEntry("call", self.job.scrubber.scrub(CALL.dump_json(call).decode()), slot.position))

    async def _record_message(self, slot: Slot, message: Message) -> None:
        if self.journal:
            body = self.job.scrubber.scrub(MESSAGE.dump_json(message).decode())
            await self.journal(NewEntry("message", body, slot.position))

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

    def _result(
        self, slot: Slot, evidence: Evidence, fired: dict[str, bool], start: StartState | None
    ) -> AttemptResult:
        rules, journalled = self.rules(slot.task, slot.config), bool(start and self.journal)
        digest, snapshot = self._snapshot(start) if start else (None, None)
        result = judged_attempt(slot, evidence, rules, self.job.scrubber, fired, digest, journalled=journalled)
        if snapshot:
            result.entries.insert(0, snapshot)
        return result
