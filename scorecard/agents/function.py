"""`python`: a function of the brief and the tools, in a worker process that is run as a command is."""

import os
import re
import sys
from dataclasses import replace
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from pydantic import RootModel, field_validator

from scorecard.agents import worker
from scorecard.agents.base import Agent, AgentEnvironment, AgentSettings, TrialContext
from scorecard.agents.command import CommandAgent, reply_of
from scorecard.core.errors import BadInput
from scorecard.core.processes import ProcessResult
from scorecard.core.records import Reply
from scorecard.core.strict import Name

TARGET = re.compile(r"(?:[\w-]+(?:\.\w+)*|.+\.py):\w+(?:\.\w+)*")


class Function(RootModel[Name], AgentSettings):
    """module:function, or path/to/file.py:function. The module is looked for beside the agents file first."""

    @field_validator("root")
    @classmethod
    def _names_a_function(cls, target: str) -> str:
        if not TARGET.fullmatch(target):
            raise ValueError(f'"python" must be module:function, such as my_agent:answer, not {target!r}')
        return target

    def prepare(self, agent_env: AgentEnvironment) -> Agent:
        module, _, name = self.root.rpartition(":")
        folder = agent_env.folder
        if module.endswith(".py"):
            folder, module = (folder / module).parent, Path(module).stem
        search = [str(folder), *filter(None, agent_env.env.get("PYTHONPATH", "").split(os.pathsep))]
        files = _files_of(module, search)
        if not files and not find_spec(module.partition(".")[0]):
            raise BadInput(f"no module {module} in {folder}, or installed beside scorecard; correct its name")
        agent = FunctionAgent([sys.executable, "-P", "-m", worker.__name__, str(folder), module, name], agent_env)
        agent.files = files
        return agent


def _files_of(module: str, search: list[str]) -> list[Path]:
    """The module's own file, found without running any of the agent's code in this process."""
    spec = None
    for part in module.split("."):
        if (spec := PathFinder.find_spec(part, search)) is None:
            return []
        search = [os.path.join(folder, part) for folder in search]  # noqa: PTH118
    return [Path(spec.origin)] if spec and spec.origin else []


class FunctionAgent(CommandAgent):
    """The worker process that imports the function and calls it."""

    def read(self, result: ProcessResult, trial: TrialContext) -> Reply:
        if result.exit_code == worker.NOT_IMPORTED:
            result = replace(result, how="not_started")
        return reply_of(result, trial, "the function")
