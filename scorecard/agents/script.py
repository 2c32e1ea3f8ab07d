"""`script`: fixed steps for each task, for demos and tests. They call the gateway without sockets."""

from contextlib import nullcontext
from pathlib import Path

from pydantic import RootModel

from scorecard.agents.base import Agent, AgentEnvironment, AgentKind, TrialContext, alarm
from scorecard.checks.solution import Solution, Step, StepsByTask
from scorecard.core.errors import BadInput
from scorecard.core.records import Reply
from scorecard.core.strict import Name
from scorecard.gateway.steps import perform
from scorecard.spec.validation import load


class Script(RootModel[Name], AgentKind):
    """A file that maps each task id to steps in the form of `reference`."""

    def prepare(self, agent_env: AgentEnvironment) -> Agent:
        path = agent_env.folder / self.root
        steps = load(StepsByTask, path).root
        if any(step.put or step.delete for task in steps.values() for step in task):
            raise BadInput(f"{path}: only a reference or a plant may put or delete rows; a script calls tools")
        return ScriptAgent(path, steps)


class ScriptAgent(Agent):
    sandboxed = None

    def __init__(self, path: Path, steps: dict[str, list[Step]]) -> None:
        self.files, self.steps = [path], steps
        self.instant = not any(step.sleep for task in steps.values() for step in task)

    def start(self, turn: TrialContext) -> Reply:
        gateway = turn.gateway
        if (steps := self.steps.get(gateway.task.id)) is None:
            return Reply("finished", reason="the script has no steps for this task")
        slow = any(fault.kind == "slow" for fault in gateway.faults)
        with alarm(gateway.over, turn.seconds_left) if slow else nullcontext():
            for step in steps:
                perform(step, gateway, turn.rules)
                if step.sleep:
                    gateway.over.wait(min(step.sleep, turn.seconds_left))
                if turn.is_over:
                    return turn.timed_out()
        words = Solution(steps).last_words
        return Reply("finished", words.say or "", words.claim, words.fields)
