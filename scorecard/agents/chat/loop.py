"""The built-in tool loop: ask the model, make the calls that it asks for, and go on until it asks for none."""

import json
import re
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from scorecard.agents.answers import also_said, read_answer
from scorecard.agents.base import Agent, TrialContext
from scorecard.agents.chat.endpoint import ContextFull, Endpoint
from scorecard.agents.chat.provider import Asked, Json, ModelResponse
from scorecard.agents.network import Cut, Line, Unavailable, open_line
from scorecard.agents.wire import Flooded
from scorecard.core.records import Reply
from scorecard.spec.builtin import Tool

if TYPE_CHECKING:
    from scorecard.agents.chat.kind import Chat

MAX_NAME = 64


class ChatAgent(Agent):
    sandboxed = None

    def __init__(self, chat: "Chat", endpoint: Endpoint) -> None:
        self.chat, self.endpoint = chat, endpoint
        endpoint.load()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.endpoint.load()

    def start(self, turn: TrialContext) -> Reply:
        with open_line(turn.gateway.over, turn.seconds_left) as line:
            dialogue = Dialogue(self.chat, self.endpoint, line, turn)
            try:
                reply = dialogue.hold()
            except Cut:
                reply = turn.timed_out()
            except ContextFull as error:
                reply = Reply("crashed", reason=f"the conversation outgrew the model's context: {error}")
            except (Unavailable, Flooded) as error:
                reply = Reply("error", reason=f"its provider was unavailable: {error}")
        return also_said(dialogue.with_figures(reply), [said.text for said in dialogue.heard if said.calls])


class Dialogue:
    """One trial's exchange with the model."""

    def __init__(self, chat: "Chat", endpoint: Endpoint, line: Line, turn: TrialContext) -> None:
        self.chat, self.line, self.turn = chat, line, turn
        self.tools: dict[str, Tool] = {}
        for tool in self.turn.gateway.world.tools.values() if chat.tools else ():
            # MCP allows names that the providers do not.
            name = re.sub(r"[^A-Za-z0-9_-]", "_", tool.name)[:MAX_NAME]
            self.tools[f"{name[:-5]}_{len(self.tools)}" if name in self.tools else name] = tool
        brief = self.turn.brief(None)
        system = _system_prompt(chat, brief)
        self.conversation = endpoint.api(system, brief["input"], self.tools)
        self.request = partial(
            endpoint.connect(line.client), self.conversation, {"model": chat.model} | chat.parameters
        )
        self.heard: list[ModelResponse] = []
        self.transcript: list[Json] = [{"role": "system", "text": system}, {"role": "user", "text": brief["input"]}]

    def hold(self) -> Reply:
        while (said := self._ask()).calls and self.tools and not said.refused:
            self.conversation.answer([self._call(asked) for asked in said.calls])
        reply = read_answer(said.text)
        return replace(reply, claim="refused", provider_refusal=True) if said.refused else reply

    def _ask(self) -> ModelResponse:
        began = 0.0

        def timed() -> ModelResponse:
            nonlocal began
            began = time.monotonic()
            return self.request()

        def note(role: str, **details: Any) -> None:
            self.transcript.append({"role": role, **details, "seconds": round(time.monotonic() - began, 3)})

        said = self.line.retry(timed, lambda why: note("provider", error=why))
        self.heard.append(said)
        calls = [{"tool": asked.name, "arguments": asked.text} for asked in said.calls]
        tokens = {"input": said.input_tokens, "output": said.output_tokens}
        note("assistant", text=said.text, calls=calls, stop_reason=said.stop_reason, tokens=tokens, model=said.model)
        return said

    def _call(self, asked: Asked) -> tuple[Asked, str, bool]:
        if self.turn.is_over:
            raise Cut
        name = self.tools[asked.name].name if asked.name in self.tools else asked.name
        call = self.turn.gateway.call(name, asked.arguments)
        self.transcript.append({"role": "tool", "call": call.number, "status": call.status})
        return asked, json.dumps(call.reply, ensure_ascii=False), call.status != 200

    def with_figures(self, reply: Reply) -> Reply:
        """Tokens and cost are the provider's, never the model's word. One reply without them leaves them unknown."""
        inputs, outputs, cost = (
            _total([getattr(said, name) for said in self.heard]) for name in ("input_tokens", "output_tokens", "cost")
        )
        counted = inputs is not None and outputs is not None
        estimated = reply.end_type != "finished"
        if cost is None and counted and (prices := self.chat.prices):
            cost, estimated = (inputs * prices.input + outputs * prices.output) / 1e6, True
        return replace(
            reply,
            tokens=inputs + outputs if counted else None,
            cost=cost,
            cost_estimated=estimated and cost is not None,
            stop_reason=self.heard[-1].stop_reason if self.heard else None,
            transcript=self.transcript,
        )


def _total(figures: list[Any]) -> Any:
    return sum(figures) if figures and None not in figures else None


def _system_prompt(chat: "Chat", brief: Json) -> str:
    allowed = json.dumps(brief["allowed_actions"], ensure_ascii=False)
    lines = (
        chat.system,
        brief["today"] and f"Today is {brief['today']}.",
        brief["requester"] and f"The request comes from: {brief['requester']}",
        brief["instructions"],
        f"Allowed actions: {allowed}" if chat.tools else "In this run you have no tools: answer at once.",
    )
    return "\n".join(filter(None, lines))
