"""Sends a fixed solution through the real world, gateway and checks."""

from typing import TYPE_CHECKING

from scorecard.checks.outcome import judge_attempt
from scorecard.checks.rules import TaskRules
from scorecard.checks.solution import Solution, ToolCall
from scorecard.core.records import Attempt, Evidence, Reply
from scorecard.gateway.gateway import Gateway
from scorecard.gateway.steps import arguments, perform
from scorecard.runner.evidence import gather
from scorecard.spec.task import Task
from scorecard.spec.taskset import SealedTaskset
from scorecard.worlds.base import WorldError, WorldPool

if TYPE_CHECKING:
    from scorecard.runner.checkers import Checkers


def rehearse(
    solution: Solution,
    task: Task,
    rules: TaskRules,
    taskset: SealedTaskset,
    worlds: WorldPool,
    checkers: "Checkers | None",
) -> Attempt:
    """Nothing is waited for: a sleep only adds to the time that the solution is said to take."""
    words = solution.last_words
    late = solution.late or sum(step.sleep or 0 for step in solution.steps) >= task.stop.seconds
    reply = Reply("timed_out" if late else "finished", words.say or "", words.claim, words.fields)
    faults = [fault.model_copy(update={"seconds": 0}) for fault in task.faults]
    try:
        with worlds.lease() as world:
            start, gateway = world.reset(task), Gateway(world, task, rules.matcher, faults)
            for step in solution.steps:
                perform(step, gateway, rules)
            for action in solution.direct:
                if isinstance(action, ToolCall):
                    gateway.call_directly(action.tool, arguments(action, world))
                else:
                    world.apply(action)
            evidence = gather(reply, start, gateway, rules, taskset, checkers)
    except WorldError as error:
        evidence = Evidence(Reply("error", reason=str(error)))
    return judge_attempt(evidence, rules)
