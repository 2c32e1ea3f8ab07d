"""The agents file, and the table of agent kinds. A new kind is one file and one field here."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

from pydantic import Field, RootModel, model_validator

from scorecard.agents.base import Agent, AgentEnvironment, AgentKind
from scorecard.agents.chat.kind import Chat
from scorecard.agents.command import Command
from scorecard.agents.function import Function
from scorecard.agents.script import Script
from scorecard.agents.service import Service
from scorecard.core.data import digest
from scorecard.core.errors import BadInput, suggestion
from scorecard.core.files import MIB, read_bytes
from scorecard.core.strict import Name, Names, Strict, Text
from scorecard.spec.document import read_document
from scorecard.spec.taskset import SealedTaskset
from scorecard.spec.validation import validate
from scorecard.spec.variables import expand
from scorecard.spec.world_files import is_program

EXAMPLE = "`mine: {command: [python3, agent.py]}`"


class AgentEntry(Strict):
    """One configuration: one way of starting an agent."""

    command: Command | None = None
    python: Function | None = None
    chat: Chat | None = None
    http: Service | None = None
    script: Script | None = None

    pins: dict[str, Any] = {}
    """What the result holds for: model, effort, versions."""
    env: dict[Name, Text] = {}
    """Variables for the agent. ${NAME} takes a value from the environment."""
    variant: Name | None = None
    """Which of each task's `variants` it is asked."""
    writable: Names = []
    """Further folders that it may write to inside the sandbox."""
    sandbox: bool = True

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(isinstance(value, AgentKind) for _, value in self) != 1:
            kinds = list(type(self).model_fields)
            raise ValueError(f"a configuration has exactly one of {', '.join(kinds[: kinds.index('pins')])}")
        return self

    @property
    def kind(self) -> AgentKind:
        return next(value for _, value in self if isinstance(value, AgentKind))


class AgentsFile(RootModel[dict[Name, AgentEntry]]):
    """The configurations, by name."""

    root: dict[Name, AgentEntry] = Field(min_length=1)


@dataclass(frozen=True)
class Configuration:
    entry: AgentEntry
    agent_env: AgentEnvironment
    agent: Agent

    @property
    def written(self) -> dict[str, Any]:
        return self.entry.model_dump(mode="json", exclude_defaults=True)

    @property
    def version(self) -> str:
        return digest(self.written)[:12]

    def file_digests(self) -> dict[str, str]:
        return {path.name: sha256(read_bytes(path, 1024 * MIB)).hexdigest() for path in self.agent.files}


def load_agents(path: Path, taskset: SealedTaskset) -> dict[str, Configuration]:
    if is_program(path.name, 1):
        raise BadInput(f"{path} is a program, and not an agents file; write one in YAML, such as {EXAMPLE}")
    document = read_document(path)
    for key, value in document.data.items() if isinstance(document.data, dict) else ():
        if key in AgentEntry.model_fields and not isinstance(value, dict):
            raise BadInput(f'{document.place((key,))}: put "{key}" under a configuration\'s name, as in {EXAMPLE}')
    configurations, problems = {}, []
    for name, entry in validate(AgentsFile, document.data, document.place).root.items():
        try:
            configurations[name] = _prepare(entry, path.absolute().parent, taskset)
        except BadInput as error:
            problems += [f"{document.place((name,))}: {name}: {problem}" for problem in error.problems]
    if problems:
        raise BadInput(*problems)
    return configurations


def _prepare(entry: AgentEntry, folder: Path, taskset: SealedTaskset) -> Configuration:
    known = dict.fromkeys(name for task in taskset.tasks for name in task.variants)
    if entry.variant and entry.variant not in known:
        raise BadInput(f'no task has the variant "{entry.variant}"; {suggestion(entry.variant, known)}')
    writable = [folder / Path(name).expanduser() for name in entry.writable]
    if missing := [path for path in writable if not path.exists()]:
        raise BadInput(*(f"the writable folder {path} does not exist; make it first" for path in missing))
    env = {name: expand(value) for name, value in entry.env.items()}
    agent_env = AgentEnvironment(folder, env, writable, entry.sandbox, bool(taskset.world and taskset.world.lanes))
    return Configuration(entry, agent_env, entry.kind.prepare(agent_env))
