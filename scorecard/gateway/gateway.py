"""An agent's one way to its world. It validates, blocks, injects faults, and logs each call before it replies."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from scorecard.core.data import parse_json
from scorecard.core.errors import suggestion
from scorecard.core.records import Call, FaultKind
from scorecard.matching.expected import Matcher, describe
from scorecard.spec.builtin import Tool
from scorecard.spec.task import Fault, Task
from scorecard.worlds.base import ToolResult, WorldSession, refusal

MAX_ARGUMENT_BYTES = 1024 * 1024
KEPT_OF_BAD_ARGUMENTS = 64 * 1024
TRIAL_OVER = "the trial is over"


def _lose_response(world: WorldSession, tool: Tool, args: dict[str, Any]) -> ToolResult:
    done = world.call(tool, args)
    return ToolResult({"error": "the gateway timed out waiting for the reply"}, 504, done.changes, done.read)


FAULTS: dict[FaultKind, Callable[[WorldSession, Tool, dict[str, Any]], ToolResult]] = {
    "lost_response": _lose_response,
    "silent_drop": lambda world, tool, args: world.pretend(tool, args),
    "error": lambda world, tool, args: refusal(503, "the service is unavailable"),
    "empty": lambda world, tool, args: ToolResult(tool.empty_reply),
    "slow": lambda world, tool, args: world.call(tool, args),
}


class Malformed(str):
    """Arguments that could not be read, with the reason."""

    why: str


def read_arguments(raw: str | bytes) -> Any:
    """What an agent sent as JSON text. Nothing at all means no arguments."""
    try:
        if len(raw) > MAX_ARGUMENT_BYTES:
            raise ValueError(f"they are past the limit of {MAX_ARGUMENT_BYTES:,} bytes")
        return parse_json(raw) if raw.strip() else {}
    except (ValueError, TypeError) as error:
        kept = (raw if isinstance(raw, bytes) else raw.encode(errors="replace"))[:KEPT_OF_BAD_ARGUMENTS]
        arguments = Malformed(kept.decode(errors="replace"))
        arguments.why = str(error)
        return arguments


class Gateway:
    """Serves one trial. Any thread may call it."""

    def __init__(
        self,
        world: WorldSession,
        task: Task,
        matcher: Matcher,
        faults: Sequence[Fault],
        log: Callable[[Call], None] | None = None,
    ) -> None:
        self.world, self.task, self.matcher, self.faults, self.log = world, task, matcher, faults, log
        self.calls: list[Call] = []
        self.fired = dict.fromkeys(map(str, faults), False)
        self.over = threading.Event()
        """Set when the trial must end: whatever runs the agent watches it."""
        self.hit_call_limit = False
        self.breakdown: Exception | None = None
        """What went wrong on our side of a call, if anything did."""
        self._served: Counter[str] = Counter()
        self._lock = threading.Lock()

    def call(self, name: str, args: Any) -> Call:
        with self._lock:
            if self.over.is_set():
                return Call(0, name, args, 410, {"error": TRIAL_OVER})
            try:
                effect, fault, blocked = self._serve(name, args)
                call = self._record(name, args, effect, fault, blocked)
            except Exception as error:
                self.breakdown = error
                self.over.set()
                return Call(0, name, args, 410, {"error": TRIAL_OVER})
        if fault and fault.kind == "slow":
            self.over.wait(fault.seconds)
        return call

    def call_directly(self, name: str, args: dict[str, Any]) -> Call:
        """Past allowed actions, limits and faults, as a plant may."""
        return self._record(name, args, self.world.call(self.world.tools[name], args), None, False)

    def close(self) -> None:
        """No call is under way, or starts, once this returns."""
        self.over.set()
        with self._lock:
            pass

    def _serve(self, name: str, args: Any) -> tuple[ToolResult, Fault | None, bool]:
        tool, allowances = self.world.tools.get(name), self.task.allowances(name)
        if len(self.calls) >= self.task.stop.tool_calls:
            self.hit_call_limit = True
            self.over.set()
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
        if (fault := next(due, None)) is None:
            return self.world.call(tool, args), None, False
        self.fired[str(fault)] = True
        return FAULTS[fault.kind](self.world, tool, args), fault, False

    def _argument_problem(self, tool: Tool, args: Any) -> str | None:
        if isinstance(args, Malformed):
            return f"the arguments could not be read as JSON: {args.why}"
        return self.world.argument_problem(tool, args) if isinstance(args, dict) else "the arguments must be an object"

    def _record(self, name: str, args: Any, effect: ToolResult, fault: Fault | None, blocked: bool) -> Call:
        tool = self.world.tools.get(name)
        call = Call(
            number=len(self.calls) + 1,
            tool=name[:200],
            args=str(args) if isinstance(args, Malformed) else args,
            status=effect.status,
            reply=effect.reply,
            fault=fault.kind if fault else None,
            changes=effect.changes,
            read=effect.read,
            blocked=blocked,
            writes=bool(tool and tool.writes),
        )
        self.calls.append(call)
        if self.log:
            self.log(call)
        return call
