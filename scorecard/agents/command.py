"""`command`: any program. The brief is JSON on its standard input, and its answer is what it prints."""

import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import Field, RootModel

from scorecard.agents.answers import read_answer
from scorecard.agents.base import Agent, AgentEnvironment, AgentKind, TrialContext
from scorecard.agents.sandbox import bubblewrap, sandboxed
from scorecard.agents.worker import PROVIDER_UNAVAILABLE
from scorecard.core.processes import OUTPUT_LIMIT, ProcessResult, run_process
from scorecard.core.records import Reply
from scorecard.core.strict import Text
from scorecard.spec.world_files import is_program

KEPT_OF_STDERR = 8000


class Command(RootModel[list[Text]], AgentKind):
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
    def __init__(self, argv: Sequence[str], agent_env: AgentEnvironment) -> None:
        self.argv, self.agent_env = argv, agent_env
        self.sandboxed = agent_env.sandbox and bubblewrap() is not None

    def start(self, turn: TrialContext) -> Reply:
        ended = self.run(turn)
        if self.sandboxed and ended.exit_code == 1 and ended.stderr.startswith("bwrap: "):
            ended = replace(ended, how="not_started")
        return replace(self.read(ended, turn), sandboxed=bool(self.sandboxed))

    def run(self, turn: TrialContext) -> ProcessResult:
        argv = [turn.rules.input if word == "{input}" else word for word in self.argv]
        with (
            turn.serve(turn.gateway) as url,
            tempfile.TemporaryDirectory(dir=turn.scratch, ignore_cleanup_errors=True) as folder,
        ):
            scratch, brief = Path(folder), turn.brief(url)
            for name in ("work", "tmp", "cache"):
                (scratch / name).mkdir()
            workdir = turn.gateway.world.workdir or scratch / "work"
            env = {name: value for name, value in os.environ.items() if name not in turn.withheld}
            env |= turn.gateway.world.env
            env |= {**self.agent_env.env, "SCORECARD_URL": url, "SCORECARD_MCP_URL": brief["mcp_url"]}
            env |= {"PWD": str(workdir), "TMPDIR": str(scratch / "tmp"), "XDG_CACHE_HOME": str(scratch / "cache")}
            if self.sandboxed:
                argv = sandboxed(argv, turn.hidden, [*self.agent_env.writable, workdir], scratch)
            stdin = json.dumps(brief).encode() + b"\n"
            return run_process(
                argv, seconds=turn.seconds_left, stdin=stdin, cwd=workdir, env=env, stop=turn.gateway.over
            )

    def read(self, ended: ProcessResult, turn: TrialContext) -> Reply:
        return reply_of(ended, turn, "the command")


def reply_of(ended: ProcessResult, turn: TrialContext, subject: str) -> Reply:
    """What a program's ending and output mean for its trial."""
    reply = replace(read_answer(ended.stdout), stderr=ended.stderr[-KEPT_OF_STDERR:])
    if ended.ok:
        return reply
    if ended.how in ("timed_out", "stopped"):
        return replace(reply, end_type="timed_out", reason=turn.timed_out().reason)
    if ended.how == "flooded":
        return replace(reply, end_type="crashed", reason=f"printed more than the limit of {OUTPUT_LIMIT:,} bytes")
    if ended.how == "not_started":
        return replace(reply, end_type="error", reason=f"{subject} {ended.describe()}")
    if ended.exit_code == PROVIDER_UNAVAILABLE:
        return replace(reply, end_type="error", reason=f"its provider was unavailable: it {ended.describe()}")
    return replace(reply, end_type="crashed", reason=f"{subject} {ended.describe()}")
