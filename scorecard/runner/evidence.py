"""Gathers the evidence at the end of an attempt, for real trials and for planted results alike."""

from dataclasses import replace
from typing import TYPE_CHECKING

from scorecard.checks.rules import TaskRules
from scorecard.checks.state_check import StateCheck
from scorecard.checks.tables import difference
from scorecard.core.records import Evidence, Reply
from scorecard.gateway.gateway import Gateway
from scorecard.runner.state_checks import run_state_check
from scorecard.spec.taskset import SealedTaskset
from scorecard.worlds.base import StartState, WorldError

if TYPE_CHECKING:
    from scorecard.runner.checkers import Checkers


def gather(
    reply: Reply,
    start: StartState,
    gateway: Gateway,
    rules: TaskRules,
    taskset: SealedTaskset,
    checkers: "Checkers | None",
) -> Evidence:
    """The agent has ended. Its address is closed before the snapshot is taken."""
    gateway.close()
    if gateway.breakdown:
        reply = replace(reply, end_type="error", reason=f"a tool broke down on our side: {gateway.breakdown}")
    elif gateway.world.breakdown:
        reply = replace(reply, end_type="error", reason=str(gateway.world.breakdown))
    elif gateway.hit_call_limit:
        reply = replace(
            reply, end_type="call_limit", reason=f"passed the limit of {gateway.task.stop.tool_calls} tool calls"
        )
    evidence = Evidence(
        reply, start.snapshot, calls=gateway.calls, calls_seen=rules.calls_seen, start_state=start.fingerprint
    )
    try:
        after = gateway.world.snapshot()
    except WorldError as error:
        evidence.reply, evidence.state_seen = replace(reply, end_type="error", reason=str(error)), False
        return evidence
    evidence.changes = difference(start.snapshot, after, rules.tables)
    evidence.history = gateway.world.history()
    if checkers and reply.end_type != "error":
        evidence.checkers |= checkers.run(rules.checks, gateway.world, start.snapshot, after)
    for check in rules.checks if reply.end_type != "error" else ():
        if isinstance(check, StateCheck):
            code = taskset.state_checks[check.root]
            evidence.checkers[check.key] = run_state_check(code, start.snapshot, after, rules.tables)
    return evidence
