"""Sends a fixed solution through the real world, gateway and checks."""

from scorecard.checks.outcome import judge_attempt
from scorecard.checks.rules import TaskRules
from scorecard.checks.solution import Solution, ToolCall
from scorecard.core.concurrency import TrialClock
from scorecard.core.records import Attempt, Evidence, Reply
from scorecard.gateway.gateway import Gateway
from scorecard.gateway.steps import arguments, perform
from scorecard.runner.checkers import ProgramRunner
from scorecard.runner.evidence import gather
from scorecard.spec.loading import LoadedTaskset
from scorecard.spec.task import Task
from scorecard.worlds.base import WorldError, WorldPool


async def rehearse(
    solution: Solution,
    task: Task,
    rules: TaskRules,
    loaded: LoadedTaskset,
    worlds: WorldPool,
    programs: ProgramRunner | None,
) -> Attempt:
    """Nothing is waited for: a sleep only adds to the time that the solution is said to take."""
    words = solution.last_words
    late = solution.late or sum(step.sleep or 0 for step in solution.steps) >= task.stop.seconds
    reply = Reply("timed_out" if late else "finished", words.say or "", words.claim, words.fields)
    faults = [fault.model_copy(update={"seconds": 0}) for fault in task.faults]
    try:
        async with worlds.lease() as world:
            start, gateway = await world.reset(task), Gateway(world, task, rules.matcher, faults, TrialClock())
            for step in solution.steps:
                await perform(step, gateway, rules)
            for action in solution.direct:
                if isinstance(action, ToolCall):
                    await gateway.call_directly(action.tool, arguments(action, world))
                else:
                    world.apply(action)
            evidence = await gather(reply, start, gateway, rules, loaded, programs)
    except WorldError as error:
        evidence = Evidence(Reply("error", reason=str(error)))
    return judge_attempt(evidence, rules)
