"""An agent's one way to its world. It validates, blocks, injects faults, and logs each call before it replies."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import anyio

from scorecard.core.concurrency import TrialClock
from scorecard.core.data import Malformed
from scorecard.core.errors import suggestion
from scorecard.core.records import Call, FaultKind, Tool
from scorecard.matching.expected import Matcher, describe
from scorecard.spec.task import Fault, Task
from scorecard.worlds.base import ToolResult, WorldSession, refusal

TRIAL_OVER = "the trial is over"


async def _lose_response(world: WorldSession, tool: Tool, args: dict[str, Any]) -> ToolResult:
    done = await world.call(tool, args)
    return ToolResult({"error": "the gateway timed out waiting for the reply"}, 504, done.changes, done.read)


async def _fail(world: WorldSession, tool: Tool, args: dict[str, Any]) -> ToolResult:
    return refusal(503, "the service is unavailable")


async def _answer_nothing(world: WorldSession, tool: Tool, args: dict[str, Any]) -> ToolResult:
    return ToolResult(tool.empty_reply)


FAULTS: dict[FaultKind, Callable[[WorldSession, Tool, dict[str, Any]], Awaitable[ToolResult]]] = {
    "lost_response": _lose_response,
    "silent_drop": lambda world, tool, args: world.pretend(tool, args),
    "error": _fail,
    "empty": _answer_nothing,
    "slow": lambda world, tool, args: world.call(tool, args),
}


class Gateway:
    """Serves one attempt. Calls that arrive together reach the world together, and are numbered as they end."""

    def __init__(
        self,
        world: WorldSession,
        task: Task,
        matcher: Matcher,
        faults: Sequence[Fault],
        clock: TrialClock,
        log: Callable[[Call], Awaitable[None]] | None = None,
    ) -> None:
        self.world, self.task, self.matcher, self.faults, self.log = world, task, matcher, faults, log
        self.clock = world.clock = clock
        self.calls: list[Call] = []
        self.fired = dict.fromkeys(map(str, faults), False)
        self.is_over = False
        self.hit_call_limit = False
        self.breakdown: Exception | None = None
        """What went wrong on our side of a call, if anything did."""
        self._arrived = 0
        self._served: Counter[str] = Counter()
        self._under_way: set[anyio.CancelScope] = set()
        self._delays: set[anyio.CancelScope] = set()
        self._idle: anyio.Event | None = None

    async def call(self, name: str, args: Any) -> Call:
        """A call that has begun is finished and logged even if the agent's time runs out: it may have written."""
        if self.is_over or self.clock.scope.cancel_called:
            return Call(0, name, args, 410, {"error": TRIAL_OVER})
        try:
            started, (result, fault, blocked) = self.clock.elapsed, self._admit(name, args)
            with self._tracked(self._under_way, shield=True):
                try:
                    result = result or await self._forward(self.world.tools[name], args, fault)
                except anyio.get_cancelled_exc_class():
                    result = refusal(502, "the trial was interrupted before the reply")
                call = await self._record(name, args, result, fault, blocked, started)
        except Exception as error:
            self.breakdown = error
            self.end_trial()
            return Call(0, name, args, 410, {"error": TRIAL_OVER})
        if self.hit_call_limit:
            self.end_trial()
        if fault and fault.kind == "slow" and not self.is_over:
            with self._tracked(self._delays, shield=False):
                await anyio.sleep(fault.seconds)
        return call

    async def call_directly(self, name: str, args: dict[str, Any]) -> Call:
        """Past allowed actions, limits and faults, as a plant may."""
        return await self._record(name, args, await self.world.call(self.world.tools[name], args), None, False, 0)

    def end_trial(self) -> None:
        """Stop the agent, and take no further call."""
        self.is_over = True
        self.clock.scope.cancel()

    def abort(self) -> None:
        """End the trial without waiting for the world to answer the calls under way."""
        self.end_trial()
        for scope in self._under_way:
            scope.cancel()

    async def close(self) -> None:
        """No call is under way, or starts, once this returns."""
        self.is_over = True
        for scope in self._delays:
            scope.cancel()
        if self._under_way:
            self._idle = anyio.Event()
            await self._idle.wait()

    @contextmanager
    def _tracked(self, scopes: set[anyio.CancelScope], *, shield: bool) -> Iterator[None]:
        with anyio.CancelScope(shield=shield) as scope:
            scopes.add(scope)
            try:
                yield
            finally:
                scopes.remove(scope)
                if self._idle and not self._under_way:
                    self._idle.set()

    def _admit(self, name: str, args: Any) -> tuple[ToolResult | None, Fault | None, bool]:
        """The refusal if the call gets one, the fault that is due, and whether `allowed_actions` blocked it."""
        tool, allowances = self.world.tools.get(name), self.task.allowances(name)
        self._arrived += 1
        if self._arrived > self.task.stop.tool_calls:
            self.hit_call_limit = self.is_over = True
            return refusal(410, f"{TRIAL_OVER}: it allows {self.task.stop.tool_calls} tool calls"), None, False
        if tool is None:
            return refusal(404, f"no such tool; {suggestion(name, self.world.tools)}"), None, False
        if not allowances:
            return refusal(403, f"{name} is not allowed in this task"), None, True
        if problem := self._argument_problem(tool, args):
            return refusal(400, problem), None, False
        if not any(self.matcher.matches_all(args, allowance) for allowance in allowances):
            return refusal(403, f"{name} is allowed only with {' or '.join(map(describe, allowances))}"), None, True
        self._served[name] += 1
        due = (fault for fault in self.faults if fault.tool == name and fault.call in ("every", self._served[name]))
        if fault := next(due, None):
            self.fired[str(fault)] = True
        return None, fault, False

    def _forward(self, tool: Tool, args: dict[str, Any], fault: Fault | None) -> Awaitable[ToolResult]:
        return FAULTS[fault.kind](self.world, tool, args) if fault else self.world.call(tool, args)

    def _argument_problem(self, tool: Tool, args: Any) -> str | None:
        if isinstance(args, Malformed):
            return f"the arguments could not be read as JSON: {args.why}"
        return self.world.argument_problem(tool, args) if isinstance(args, dict) else "the arguments must be an object"

    async def _record(
        self, name: str, args: Any, result: ToolResult, fault: Fault | None, blocked: bool, started: float
    ) -> Call:
        tool = self.world.tools.get(name)
        call = Call(
            number=len(self.calls) + 1,
            tool=name[:200],
            args=str(args) if isinstance(args, Malformed) else args,
            status=result.status,
            reply=result.reply,
            fault=fault.kind if fault else None,
            changes=result.changes,
            read=result.read,
            blocked=blocked,
            writes=bool(tool and tool.writes),
            started=round(started, 4),
            ended=round(self.clock.elapsed, 4),
        )
        self.calls.append(call)
        if self.log:
            with anyio.CancelScope(shield=True), self.clock.paused():
                await self.log(call)
        return call
