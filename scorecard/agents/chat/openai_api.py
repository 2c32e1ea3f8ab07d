"""OpenAI's Chat Completions, and the many servers that imitate it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from scorecard.agents.answers import figure
from scorecard.agents.chat.provider import Asked, Conversation, Json, ModelResponse, call_id, count
from scorecard.matching.folding import as_text
from scorecard.spec.builtin import Tool


class OpenAI(Conversation):
    sdk, client_class = "openai", "OpenAI"
    default_url, path = "https://api.openai.com/v1", "/chat/completions"

    def __init__(self, system: str, prompt: str, tools: Mapping[str, Tool]) -> None:
        self.messages: list[Json] = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
        self.body = {"messages": self.messages}
        if tools:
            self.body["tools"] = [
                {
                    "type": "function",
                    "function": {"name": name, "description": tool.description, "parameters": tool.parameters},
                }
                for name, tool in tools.items()
            ]

    def hear(self, reply: Json) -> ModelResponse:
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        message, stop_reason = choice["message"], as_text(choice.get("finish_reason")) or None
        if stop_reason == "error":
            raise ValueError("the provider broke off")
        calls: list[Asked] = []
        kept = []
        for call in message.get("tool_calls") or ():
            name, arguments = as_text(call["function"].get("name")), call["function"].get("arguments")
            text = as_text(arguments) if isinstance(arguments, str | None) else json.dumps(arguments)
            calls.append(asked := Asked(call_id(call.get("id"), calls), name, text))
            function = {"name": name, "arguments": json.dumps(asked.for_history, ensure_ascii=False)}
            kept.append(call | {"id": asked.id, "type": "function", "function": function})
        said = ModelResponse(
            text=_text(message.get("content")) or as_text(message.get("refusal")),
            calls=calls,
            stop_reason=stop_reason,
            refused=bool(message.get("refusal")) or stop_reason == "content_filter",
            input_tokens=count(usage.get("prompt_tokens")),
            output_tokens=count(usage.get("completion_tokens")),
            cost=figure(usage.get("cost")),
        )
        # Reasoning models want their own further fields back.
        further = {name: value for name, value in message.items() if value}
        self.messages.append(further | {"role": "assistant", "content": message.get("content"), "tool_calls": kept})
        return said

    def answer(self, results: Sequence[tuple[Asked, str, bool]]) -> None:
        self.messages += [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text, _ in results]


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return as_text(content)
