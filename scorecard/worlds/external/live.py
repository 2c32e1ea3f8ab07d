"""The real systems, one lane for each trial."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio
from anyio.abc import TaskGroup

from scorecard.checks.tables import FILES, difference
from scorecard.core.concurrency import background_tasks
from scorecard.core.errors import suggestion
from scorecard.core.records import Change, Snapshot, Tool
from scorecard.spec.folder import Files
from scorecard.spec.loading import LoadedTaskset
from scorecard.spec.task import Task
from scorecard.worlds.base import Lane, StartState, ToolResult, WorldError, WorldPool, WorldSession, refusal
from scorecard.worlds.external.folder import Folder, new_folder
from scorecard.worlds.external.lanes import Lanes
from scorecard.worlds.external.proof import Proofs
from scorecard.worlds.external.settings import OutsideSettings
from scorecard.worlds.external.systems import Systems

if TYPE_CHECKING:
    from scorecard.worlds.external.mcp_tools import McpTools

SETTLE_AFTER_CANCEL = 1


class LivePool(WorldPool):
    """Hands out the lanes of the real systems."""

    def __init__(
        self,
        loaded: LoadedTaskset,
        settings: OutsideSettings,
        lanes: Sequence[Lane],
        first_starts: Mapping[str, str],
        today: date,
        scratch: Path | None,
    ) -> None:
        self.taskset, self.settings, self.today, self.scratch = loaded.taskset, settings, today, scratch
        self.systems = {lane.name: Systems(settings, self.taskset, loaded.folder.resolve(), lane) for lane in lanes}
        self.proofs, self.turns = Proofs(self.taskset, first_starts), Lanes(lanes)
        self.lanes = len(lanes) if settings.is_shared else None

    @asynccontextmanager
    async def lease(self) -> AsyncIterator[WorldSession]:
        async with AsyncExitStack() as held:
            lane = await held.enter_async_context(self.turns.take()) if self.lanes else Lane()
            tasks = await held.enter_async_context(background_tasks())
            yield LiveSession(self, lane, held, tasks)

    async def left_behind(
        self, lane: str | None, histories: Snapshot | None, scrub: Callable[[Snapshot], Snapshot], before: Snapshot
    ) -> tuple[Snapshot, list[Change]]:
        systems = self.systems[lane]
        found = scrub(await systems.settled(self.settings.settle))
        return before | systems.watched(found), list(systems.history(before | histories, found)) if histories else []


class LiveSession(WorldSession):
    """The real systems of one lane."""

    def __init__(self, worlds: LivePool, lane: Lane, held: AsyncExitStack, tasks: TaskGroup) -> None:
        self.worlds, self.lane, self.held, self.tasks = worlds, lane, held, tasks
        self.close_lane, self.reading = partial(worlds.turns.close, lane), anyio.Lock()
        self.taskset, self.settings, self.systems = worlds.taskset, worlds.settings, worlds.systems[lane.name]
        self.env = {name: value for name, value in lane.variables.items() if name not in self.taskset.variables}
        self.tools, self.cancelled = {}, False
        self.folder: Folder | None = None
        if self.settings.folder:
            self.workdir = held.enter_context(new_folder(worlds.scratch))
            self.folder = Folder(self.workdir, self.settings.folder.ignore)

    async def reset(self, task: Task) -> StartState:
        today = self.taskset.today or self.worlds.today
        await self.systems.reset(task.start, {"SCORECARD_TASK_ID": task.id, "SCORECARD_TODAY": today.isoformat()})
        if self.folder:
            self.folder.fill(self.taskset.files_of(task))
        self.first = self.last = await self.systems.settled(self.settings.settle)
        self.seen = self._with_files(self.first)
        start = self.worlds.proofs.prove(task, self.seen)
        await self._connect(task)
        return replace(start, histories={name: self.first[name] for name in self.systems.histories.values()})

    async def _connect(self, task: Task) -> None:
        if not self.settings.tools:
            return
        from scorecard.worlds.external import mcp_tools

        self.server: McpTools = mcp_tools.McpTools(self.settings.tools, self.lane.env, self.settings.seconds)
        self.held.push_async_callback(self.server.close)
        await self.server.connect(self.tasks)
        self.tools = self.server.tools
        for name in task.named_tools():
            if name not in self.tools:
                raise WorldError(f'the MCP server has no tool "{name}"; {suggestion(name, self.tools)}')

    def argument_problem(self, tool: Tool, args: dict[str, Any]) -> str | None:
        return self.server.argument_problem(tool, args)

    async def call(self, tool: Tool, args: dict[str, Any]) -> ToolResult:
        """Whatever breaks down, the call is still logged: it may have written."""
        effect = refusal(502, "the service gave no reply")
        try:
            effect = await self.server.call(tool, args)
            with self.clock.paused():
                async with self.reading:
                    earlier, self.seen = self.seen, self._with_files(await self.systems.read())
                    effect.changes = difference(earlier, self.seen, self.taskset.tables)
        except WorldError as error:
            self.breakdown = self.breakdown or error
        return effect

    async def pretend(self, tool: Tool, args: dict[str, Any]) -> ToolResult:
        return await self.call(tool, args) if tool.name in self.server.read_only else ToolResult({"ok": True})

    async def snapshot(self) -> Snapshot:
        try:
            self.last = await self.systems.settled(max(self.settings.settle, SETTLE_AFTER_CANCEL * self.cancelled))
        except WorldError:
            if self.cancelled:
                self.close_lane("an agent timed out, and the systems were not seen to settle after it was cancelled")
            raise
        return self._with_files(self.last)

    def _with_files(self, found: Snapshot) -> Snapshot:
        return self.systems.watched(found) | ({FILES: self.folder.read()} if self.folder else {})

    def history(self) -> list[Change]:
        return list(self.systems.history(self.first, self.last))

    def files(self) -> Files:
        return self.folder.files if self.folder else {}

    def apply(self, change: Change) -> None:
        if not (self.folder and change.table == FILES):
            raise WorldError(f"only the agent's tools may write to {change.table}")
        self.folder.apply(change)

    def abandon(self, cancelled: bool) -> None:
        self.cancelled = cancelled
        if not cancelled:
            self.close_lane("an agent timed out and was not cancelled, so it may still be writing")
