"""`chat`: a model in the built-in tool loop. It is asked, its calls are made, and so on until it asks for none."""

import json
import re
import time
from dataclasses import replace
from typing import Any

import anyio

from scorecard.agents.base import Agent, AgentEnvironment, AgentSession, AgentSettings, TrialContext
from scorecard.agents.tools import Brief
from scorecard.core.records import Reply, Tool
from scorecard.llm.client import ContextFull, ModelClient, ModelEndpoint
from scorecard.llm.http import ReplyTooLarge, Retrier, Unavailable, warm_up
from scorecard.llm.provider import Json, ModelResponse, ToolRequest
from scorecard.llm.settings import ModelSettings
from scorecard.matching.answers import also_said, read_answer

MAX_NAME = 64


class Chat(ModelSettings, AgentSettings):
    """A model in the built-in tool loop."""

    tools: bool = True
    """False gives the one-call baseline."""

    def prepare(self, agent_env: AgentEnvironment) -> Agent:
        return ChatAgent(self, ModelEndpoint(self, agent_env.variables))


class ChatAgent(Agent):
    """A model whose endpoint is known."""

    sandboxed = None

    def __init__(self, chat: Chat, endpoint: ModelEndpoint) -> None:
        self.chat, self.endpoint, self.keys = chat, endpoint, endpoint.keys
        warm_up()

    def start(self, trial: TrialContext) -> AgentSession:
        return ChatSession(trial, self.chat, self.endpoint)


class ChatSession(AgentSession):
    """One attempt's exchange with the model."""

    def __init__(self, trial: TrialContext, chat: Chat, endpoint: ModelEndpoint) -> None:
        super().__init__(trial)
        self.tools: dict[str, Tool] = {}
        for tool in trial.gateway.world.tools.values() if chat.tools else ():
            # MCP allows names that the providers do not.
            name = re.sub(r"[^A-Za-z0-9_-]", "_", tool.name)[:MAX_NAME]
            self.tools[f"{name[:-5]}_{len(self.tools)}" if name in self.tools else name] = tool
        brief = trial.brief(None)
        system = _system_prompt(chat, brief)
        self.history = endpoint.api(system, brief["input"], self.tools)
        retrier = Retrier(lambda: trial.clock.seconds_left, lambda why: self._note("provider", error=why))
        self.client = ModelClient(endpoint, retrier)
        self.transcript: list[Json] = [{"role": "system", "text": system}, {"role": "user", "text": brief["input"]}]

    async def respond(self) -> Reply:
        try:
            while (response := await self._ask()).calls and self.tools and not response.refused:
                self.history.add_results([await self._call(request) for request in response.calls])
        except ContextFull as error:
            return Reply("crashed", reason=f"the conversation outgrew the model's context: {error}")
        except (Unavailable, ReplyTooLarge) as error:
            return Reply("error", reason=f"its provider was unavailable: {error}")
        reply = read_answer(response.text)
        return replace(reply, claim="refused", provider_refusal=True) if response.refused else reply

    def unfinished(self) -> Reply:
        if failure := self.client.retrier.failure:
            return Reply(
                "error", reason=f"its provider was unavailable: {failure}, and the trial ended while trying again"
            )
        return self.trial.timed_out()

    async def close(self, reply: Reply) -> Reply:
        """Tokens and cost are the provider's, never the model's word."""
        await self.client.aclose()
        responses, (tokens, cost, estimated) = self.client.responses, self.client.usage()
        return replace(
            also_said(reply, [response.text for response in responses if response.calls]),
            tokens=tokens,
            cost=cost,
            cost_estimated=cost is not None and (estimated or reply.end_type != "finished"),
            stop_reason=responses[-1].stop_reason if responses else None,
            transcript=self.transcript,
        )

    async def _ask(self) -> ModelResponse:
        response = await self.client.ask(self.history)
        self._note(
            "assistant",
            text=response.text,
            calls=[{"tool": request.name, "arguments": request.text} for request in response.calls],
            stop_reason=response.stop_reason,
            tokens={"input": response.input_tokens, "output": response.output_tokens},
            model=response.model,
        )
        return response

    async def _call(self, request: ToolRequest) -> tuple[ToolRequest, str, bool]:
        await anyio.lowlevel.checkpoint_if_cancelled()
        name = self.tools[request.name].name if request.name in self.tools else request.name
        call = await self.trial.gateway.call(name, request.arguments)
        self.transcript.append({"role": "tool", "call": call.number, "status": call.status})
        return request, json.dumps(call.reply, ensure_ascii=False), not call.ok

    def _note(self, role: str, **details: Any) -> None:
        self.transcript.append({"role": role, **details, "seconds": round(time.monotonic() - self.client.last_sent, 3)})


def _system_prompt(chat: Chat, brief: Brief) -> str:
    allowed = json.dumps(brief["allowed_actions"], ensure_ascii=False)
    lines = (
        chat.system,
        brief["today"] and f"Today is {brief['today']}.",
        brief["requester"] and f"The request comes from: {brief['requester']}",
        brief["instructions"],
        f"Allowed actions: {allowed}" if chat.tools else "In this run you have no tools: answer at once.",
    )
    return "\n".join(filter(None, lines))
