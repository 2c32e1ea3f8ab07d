"""Sends a fixed solution through the real world, gateway and checks."""

from dataclasses import replace
from functools import partial

from scorecard.checks.outcome import judge_attempt
from scorecard.checks.rules import TaskRules
from scorecard.checks.solution import Solution, ToolCall
from scorecard.core.concurrency import TrialClock
from scorecard.core.records import Attempt, Evidence, Reply
from scorecard.gateway.gateway import Gateway
from scorecard.gateway.steps import StepPlayer, arguments
from scorecard.runner.checkers import ProgramRunner
from scorecard.runner.evidence import gather
from scorecard.spec.loading import LoadedTaskset
from scorecard.spec.task import Task
from scorecard.spec.user import UserTurn
from scorecard.users.conversation import Conversation
from scorecard.users.scripted import FixedUser, scripted_user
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
    late = solution.late or sum(step.sleep or 0 for step in solution.steps) >= task.stop.seconds
    faults, clock = [fault.model_copy(update={"seconds": 0}) for fault in task.faults], TrialClock()
    try:
        async with worlds.lease() as world:
            start, gateway = await world.reset(task), Gateway(world, task, rules.matcher, faults, clock)
            player = StepPlayer(solution.steps, gateway, rules, sleeps=False)
            user = (
                (scripted_user(task.user, rules.matcher) or FixedUser(partial(_stand_in, player)))
                if task.user
                else None
            )
            conversation = Conversation(rules.input, user, task.stop.turns, clock, gateway.calls)
            reply = await conversation.close(await conversation.hold(player.play_turn, lambda: player.has_more))
            for action in solution.direct:
                if isinstance(action, ToolCall):
                    await gateway.call_directly(action.tool, arguments(action, world))
                else:
                    world.apply(action)
            reply = replace(reply, end_type="timed_out") if late else reply
            evidence = await gather(reply, conversation, start, gateway, rules, loaded, programs)
    except WorldError as error:
        evidence = Evidence(Reply("error", reason=str(error)))
    return judge_attempt(evidence, rules)


def _stand_in(player: StepPlayer) -> UserTurn | None:
    """No model is asked in calibration. The steps say what its user answers."""
    step = player.users_step()
    return UserTurn.model_construct(say=str(step.user), confirms=step.confirms) if step else None
