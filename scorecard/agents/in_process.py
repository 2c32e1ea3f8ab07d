"""Agents that run in this process: a function that cannot be imported by name, and a plug-in's kind of agent."""

import asyncio
import inspect
import re
import sys
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any

from scorecard.agents.base import Agent, AgentEnvironment, AgentSession, AgentSettings, TrialContext
from scorecard.agents.command import reply_of
from scorecard.agents.tools import Brief, Tools
from scorecard.agents.worker import AgentFunction, invoke
from scorecard.core.code import function_digest
from scorecard.core.concurrency import in_thread
from scorecard.core.processes import ProcessResult
from scorecard.core.records import Reply
from scorecard.core.strict import Strict

CALLERS_LOOP: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)
"""The loop of the program that awaits the run. Its async functions may hold clients that belong to it."""


class AgentKind(Strict, AgentSettings):
    """The base of an agent kind that a plug-in adds. Its fields are what is written under its name in an agents file.

    class Echo(scorecard.AgentKind):
        prefix: str = ""

        def respond(self, brief, tools):
            return self.prefix + brief["input"]

    scorecard.register("agent kind", "echo", Echo)
    """

    def respond(self, brief: Brief, tools: Tools) -> Any:
        """As a `python` agent's function, plain or async. It runs in this process, and so is not sandboxed."""
        raise NotImplementedError

    def prepare(self, agent_env: AgentEnvironment) -> Agent:
        return InProcessAgent(self.respond)


class InProcessAgent(Agent):
    """A function on a thread of this process. A thread cannot be killed, so at the limit it only loses its tools."""

    def __init__(self, function: AgentFunction) -> None:
        self.function, self.loop = function, CALLERS_LOOP.get()
        self.digests = {"its function": function_digest(function)}

    def start(self, trial: TrialContext) -> AgentSession:
        return InProcessSession(trial, self._call)

    def _call(self, brief: Brief, tools: Tools) -> Any:
        answer = self.function(brief, tools)
        if self.loop and inspect.iscoroutine(answer):
            return asyncio.run_coroutine_threadsafe(answer, self.loop).result()
        return answer


class InProcessSession(AgentSession):
    """One call of the function."""

    def __init__(self, trial: TrialContext, function: AgentFunction) -> None:
        super().__init__(trial)
        self.function, self.url = function, trial.address()

    async def respond(self) -> Reply:
        exit_code, text = await in_thread(partial(invoke, self.function, self.trial.brief(self.url)))
        result = ProcessResult("exited", exit_code, stderr=text) if exit_code else ProcessResult("exited", 0, text)
        return reply_of(result, self.trial, "the function")


def name_of(function: AgentFunction) -> str:
    """As `module:function`, whether or not it can be imported so."""
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{re.sub('[<>]', '', named.__qualname__)}"


def import_root(function: AgentFunction) -> Path | None:
    """The folder from which another process can import the function by its name, if there is one.

    A program's own functions cannot be: importing the program would run it again.
    """
    module = sys.modules.get(function.__module__) if inspect.isfunction(function) else None
    if module is None or module.__name__ == "__main__" or getattr(module, function.__qualname__, None) is not function:
        return None
    path, parts = Path(getattr(module, "__file__", None) or "").absolute(), tuple(module.__name__.split("."))
    stem = path.parent if path.name == "__init__.py" else path.with_suffix("")
    return stem.parents[len(parts) - 1] if path.is_file() and stem.parts[-len(parts) :] == parts else None
