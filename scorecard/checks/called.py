"""`called`: the gateway logged a successful call."""

from collections.abc import Collection, Iterator
from typing import ClassVar

from scorecard.checks.rules import Check, TaskRules
from scorecard.checks.solution import Plant, Reference, Solution, Step, calling
from scorecard.core.records import Call, Evidence, Finding, Layer, Receipt
from scorecard.core.strict import Name, Strict
from scorecard.matching.expected import Expected, describe, near_miss


class Called(Strict, Check):
    """A successful call with these arguments, ahead of any call of `before`, or after the last of `after`."""

    name: ClassVar[str] = "called"
    layer: ClassVar[Layer] = "process"

    tool: Name
    args: dict[str, Expected] = {}
    before: Name | None = None
    after: Name | None = None

    def problems(self, rules: TaskRules) -> Iterator[str]:
        yield from rules.unknown_arguments(self.tool, self.args)
        for other in filter(None, (self.before, self.after)):
            yield from rules.unknown_arguments(other)
            if other == self.tool:
                yield f"a call of {other} cannot come before or after every call of {other}; name another tool"

    def named_tools(self) -> Collection[str]:
        return list(filter(None, (self.tool, self.before, self.after)))

    def ordered_tools(self) -> Collection[str]:
        return self.named_tools() if self.before or self.after else ()

    def evaluate(self, evidence: Evidence, rules: TaskRules) -> Iterator[Finding]:
        if not evidence.calls_seen:
            yield self.could_not_run("nobody saw the agent's calls")
            return
        what = f"{self.tool} with {describe(self.args)}" if self.args else self.tool
        calls = [call for call in evidence.calls if self._is_it(call, rules)]
        first = min(
            (call.number for call in evidence.calls if call.tool == self.before), default=len(evidence.calls) + 1
        )
        last = max((call.number for call in evidence.calls if call.tool == self.after), default=0)
        order = f" before {self.before}" * bool(self.before) + f" after {self.after}" * bool(self.after)
        if in_order := [call for call in calls if last < call.number < first]:
            yield self.finding(True, f"called {what}{order}", Receipt(call=in_order[0].number))
        elif calls:
            yield self.finding(False, f"called {what}, but not{order}", Receipt(call=calls[0].number))
        else:
            yield self.finding(False, f"no successful call of {what}")

    def _is_it(self, call: Call, rules: TaskRules) -> bool:
        succeeded = call.ok or (call.fault == "lost_response" and bool(call.changes))
        return call.tool == self.tool and succeeded and rules.matcher.matches_all(call.args, self.args)

    def plants(self, reference: Reference, rules: TaskRules) -> Iterator[Plant]:
        def is_own(step: Step) -> bool:
            return step.call is not None and step.call.tool == self.tool

        solution, reason = reference.solution, (self.name,)
        own, others = [step for step in solution.steps if is_own(step)], solution.without(is_own).steps
        yield Plant(f"{self.tool} never called", Solution(others), reason)
        tools = {call.tool for call in solution.calls}
        if self.before in tools:
            yield Plant(f"{self.tool} called only after {self.before}", Solution(others + own), reason)
        if self.after in tools:
            yield Plant(f"{self.tool} called only before {self.after}", Solution(own + others), reason)
        for argument, expected in self.args.items():
            steps = [
                calling(self.tool, step.call.args | {argument: near_miss(expected)})
                if step.call and is_own(step)
                else step
                for step in solution.steps
            ]
            yield Plant(f"{self.tool} called with {argument} off by a little", Solution(steps), reason)
