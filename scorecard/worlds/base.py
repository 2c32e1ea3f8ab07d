"""What a trial needs of a world."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scorecard.core.records import Change, Snapshot
from scorecard.spec.builtin import Tool
from scorecard.spec.folder import Files
from scorecard.spec.task import Task

UNLISTED_TOOL = "planted_tool"
"""In a rehearsal of the lead's own tools, it stands for any that a task does not allow."""


class WorldError(Exception):
    """A world could not be reset or read, so the trial ends in `error`."""


@dataclass(frozen=True)
class StartState:
    snapshot: Snapshot
    fingerprint: str
    histories: Snapshot = field(default_factory=dict)
    """The systems' own history tables, as they stood."""


@dataclass(frozen=True)
class Lane:
    """One copy of the lead's systems. Without a name, it is the one that our own environment points at."""

    name: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def env(self) -> dict[str, str]:
        return {**os.environ, **self.variables}


@dataclass(slots=True)
class ToolResult:
    """What a tool answered, and what it did."""

    reply: Any
    status: int = 200
    changes: list[Change] = field(default_factory=list)
    read: list[str] = field(default_factory=list)


def refusal(status: int, message: str) -> ToolResult:
    return ToolResult({"error": message}, status)


class WorldSession(ABC):
    """One trial at a time has it."""

    tools: Mapping[str, Tool]
    workdir: Path | None = None
    """The agent's working directory, where the world has one."""
    env: Mapping[str, str] = {}
    """The variables of its lane that the agent may have."""
    lane = Lane()
    rehearsed = False
    """Its calls are only logged, so the steps around a call say what it answered and wrote."""
    breakdown: Exception | None = None
    """What went wrong on the systems' side of a call, if anything did."""

    @abstractmethod
    def reset(self, task: Task) -> StartState:
        """Bring back the task's start and prove it, or raise WorldError."""

    @abstractmethod
    def argument_problem(self, tool: Tool, args: dict[str, Any]) -> str | None: ...

    @abstractmethod
    def call(self, tool: Tool, args: dict[str, Any]) -> ToolResult: ...

    @abstractmethod
    def pretend(self, tool: Tool, args: dict[str, Any]) -> ToolResult:
        """Answer as if the call had worked, and write nothing."""

    @abstractmethod
    def snapshot(self) -> Snapshot: ...

    @abstractmethod
    def apply(self, change: Change) -> None:
        """Change a row directly, as a reference or a plant may."""

    def history(self) -> list[Change]:
        """What the systems' own history tables showed of this trial, at the last snapshot."""
        return []

    def files(self) -> Files:
        """The folder, at the last snapshot."""
        return {}

    def abandon(self, cancelled: bool) -> None:  # noqa: B027
        """A remote agent timed out. Unless it was cancelled, it may go on writing."""


class WorldPool(ABC):
    """Hands out a world for each trial."""

    lanes: int | None = None
    """How many trials can run at once, if there is a limit."""

    @abstractmethod
    def lease(self) -> AbstractContextManager[WorldSession]: ...

    def close(self) -> None:  # noqa: B027
        pass
