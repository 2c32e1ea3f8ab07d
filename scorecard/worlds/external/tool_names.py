"""The tools that a task speaks of. Nothing is known of an MCP server's until a trial connects to it."""

from collections.abc import Iterator

from scorecard.checks.called import Called
from scorecard.spec.task import Task


def tools_named(task: Task) -> Iterator[str]:
    yield from (tool for allowance in task.allowed_actions or () for tool in allowance)
    yield from (fault.tool for fault in task.faults)
    for check in task.checks:
        if isinstance(check, Called):
            yield from filter(None, (check.tool, check.before, check.after))
