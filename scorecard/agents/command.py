"""`command`: any program. The brief is JSON on its standard input, and its answer is what it prints."""

import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import Field, RootModel

from scorecard.agents.base import Agent, AgentEnvironment, AgentSession, AgentSettings, TrialContext
from scorecard.agents.sandbox import bubblewrap, sandboxed
from scorecard.agents.worker import PROVIDER_UNAVAILABLE
from scorecard.core.processes import OUTPUT_LIMIT, ProcessResult, ProgramRun
from scorecard.core.records import Reply
from scorecard.core.strict import Text
from scorecard.matching.answers import read_answer
from scorecard.spec.world_files import is_program

KEPT_OF_STDERR = 8000


class Command(RootModel[list[Text]], AgentSettings):
    """A program and its arguments. An argument that is exactly {input} becomes the prompt."""

    root: list[Text] = Field(min_length=1)

    def prepare(self, agent_env: AgentEnvironment) -> Agent:
        program, *arguments = self.root
        if "/" in program or not shutil.which(program):
            program = _from_folder(program, agent_env.folder)
        agent = CommandAgent([program, *(_from_folder(word, agent_env.folder) for word in arguments)], agent_env)
        code = (agent.argv[index] for index, word in enumerate(self.root) if is_program(word, index))
        agent.files = list(map(Path, filter(os.path.isfile, code)))
        return agent


def _from_folder(word: str, folder: Path) -> str:
    """A word that names a file beside the agents file, or a path from there, as a path that works from anywhere."""
    path = os.path.join(folder, word)  # noqa: PTH118
    return path if os.path.isfile(path) or ("/" in word and os.path.exists(path)) else word  # noqa: PTH110, PTH113


class CommandAgent(Agent):
    """A program that is started for each trial, in the sandbox if there is one."""

    def __init__(self, argv: Sequence[str], agent_env: AgentEnvironment) -> None:
        self.argv, self.agent_env = argv, agent_env
        self.sandboxed = agent_env.sandbox and bubblewrap() is not None

    def start(self, trial: TrialContext) -> AgentSession:
        return CommandSession(trial, self)

    def read(self, result: ProcessResult, trial: TrialContext) -> Reply:
        return reply_of(result, trial, "the command")


class CommandSession(AgentSession):
    """The program's process, and the folders that it gets."""

    def __init__(self, trial: TrialContext, agent: CommandAgent) -> None:
        super().__init__(trial)
        self.agent = agent
        self.folder = tempfile.TemporaryDirectory(dir=trial.scratch, ignore_cleanup_errors=True)
        for name in ("work", "tmp", "cache"):
            Path(self.folder.name, name).mkdir()
        self.url, self.program = trial.address(), ProgramRun(())

    async def respond(self) -> Reply:
        self.program = self._program(self.url, Path(self.folder.name))
        return self._reply(await self.program.run())

    def unfinished(self) -> Reply:
        return self.trial.timed_out(self._reply(self.program.result))

    async def close(self, reply: Reply) -> Reply:
        self.folder.cleanup()
        return reply

    def _program(self, url: str, scratch: Path) -> ProgramRun:
        trial, agent_env, world = self.trial, self.agent.agent_env, self.trial.gateway.world
        brief, workdir = trial.brief(url), world.workdir or scratch / "work"
        argv = [brief["input"] if word == "{input}" else word for word in self.agent.argv]
        env = {name: value for name, value in os.environ.items() if name not in trial.withheld}
        env |= {**world.env, **agent_env.env, "SCORECARD_URL": url, "SCORECARD_MCP_URL": str(brief["mcp_url"])}
        env |= {"PWD": str(workdir), "TMPDIR": str(scratch / "tmp"), "XDG_CACHE_HOME": str(scratch / "cache")}
        if self.agent.sandboxed:
            argv = sandboxed(argv, trial.hidden, [*agent_env.writable, workdir], scratch)
        return ProgramRun(argv, json.dumps(brief).encode() + b"\n", workdir, env)

    def _reply(self, result: ProcessResult) -> Reply:
        if self.agent.sandboxed and result.exit_code == 1 and result.stderr.startswith("bwrap: "):
            result = replace(result, how="not_started")
        return replace(self.agent.read(result, self.trial), sandboxed=bool(self.agent.sandboxed))


def reply_of(result: ProcessResult, trial: TrialContext, subject: str) -> Reply:
    """What a program's ending and output mean for its trial."""
    reply = replace(read_answer(result.stdout), stderr=result.stderr[-KEPT_OF_STDERR:])
    if result.ok:
        return reply
    if result.how in ("timed_out", "stopped"):
        return trial.timed_out(reply)
    if result.how == "flooded":
        return replace(reply, end_type="crashed", reason=f"printed more than the limit of {OUTPUT_LIMIT:,} bytes")
    if result.how == "not_started":
        return replace(reply, end_type="error", reason=f"{subject} {result.describe()}")
    if result.exit_code == PROVIDER_UNAVAILABLE:
        return replace(reply, end_type="error", reason=f"its provider was unavailable: it {result.describe()}")
    return replace(reply, end_type="crashed", reason=f"{subject} {result.describe()}")
