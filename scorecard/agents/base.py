"""The one shape that every kind of agent has."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scorecard.agents.brief import brief
from scorecard.checks.rules import TaskRules
from scorecard.core.records import Reply
from scorecard.gateway.gateway import Gateway


@dataclass(frozen=True)
class AgentEnvironment:
    """What a configuration gives its agent, beside the way of starting it."""

    folder: Path
    """Of the agents file. Relative paths count from it."""
    env: Mapping[str, str] = field(default_factory=dict)
    """The configuration's own variables."""
    writable: Sequence[Path] = ()
    sandbox: bool = True
    in_lanes: bool = False
    """Each trial's lane may give further variables."""


@dataclass
class TrialContext:
    """One trial, as the agent's side sees it."""

    gateway: Gateway
    rules: TaskRules
    seconds: float
    serve: Callable[[Gateway], AbstractContextManager[str]]
    """Opens an HTTP address for the gateway."""
    scratch: Path
    """A folder in which to make this trial's own."""
    hidden: Sequence[Path]
    """What a sandbox must keep from the agent."""
    withheld: Sequence[str]
    """Variables of our own environment that the agent must not inherit."""
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds_left(self) -> float:
        return max(0.0, self.started + self.seconds - time.monotonic())

    @property
    def is_over(self) -> bool:
        return self.gateway.over.is_set() or not self.seconds_left

    def brief(self, url: str | None) -> dict[str, Any]:
        return brief(self.gateway.task, self.rules, self.gateway.world.tools.values(), self.seconds, url)

    def timed_out(self, **details: Any) -> Reply:
        return Reply("timed_out", reason=f"passed the limit of {self.seconds:g} s", **details)


@contextmanager
def alarm(over: threading.Event, seconds: float, then: Callable[[], None] = lambda: None) -> Iterator[None]:
    """For an agent that works on this thread: set `over` when the time is up or the block ends, and `then` act."""

    def watch() -> None:
        over.wait(seconds)
        over.set()
        then()

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


class Agent(ABC):
    """Ready to start, for any number of trials at once. It must survive pickling, to reach a worker."""

    files: Sequence[Path] = ()
    """Its script or program. A run is not resumed after one of them has changed."""
    keys: Sequence[str] = ()
    """Credentials that it was given, which must never reach the ledger."""
    sandboxed: bool | None = False
    """None for an agent that cannot reach this machine's files at all."""
    instant: bool = False
    """It never waits and always does the same, so trials can go in batches, and a lost attempt loses nothing."""

    @abstractmethod
    def start(self, turn: TrialContext) -> Reply:
        """Work until done, until the time is up or until `turn.gateway.over` is set, and leave nothing running."""


class AgentKind:
    """Mixed into a pydantic model, whose fields are what the lead writes."""

    def prepare(self, agent_env: AgentEnvironment) -> Agent:
        """Raises BadInput for what is wrong before any trial."""
        raise NotImplementedError
