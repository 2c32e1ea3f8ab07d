"""OpenAI's Chat Completions, and the many servers that imitate it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from scorecard.core.data import reported_amount
from scorecard.core.records import Tool
from scorecard.core.text import as_text
from scorecard.llm.provider import ChatHistory, Json, ModelResponse, ToolRequest, call_id, token_count


class OpenAI(ChatHistory):
    """A history in the form of Chat Completions."""

    variable_prefix = "OPENAI"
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

    def add_response(self, reply: Json) -> ModelResponse:
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        message, stop_reason = choice["message"], as_text(choice.get("finish_reason")) or None
        if stop_reason == "error":
            raise ValueError("the provider broke off")
        calls: list[ToolRequest] = []
        kept = []
        for call in message.get("tool_calls") or ():
            name, arguments = as_text(call["function"].get("name")), call["function"].get("arguments")
            text = as_text(arguments) if isinstance(arguments, str | None) else json.dumps(arguments)
            calls.append(request := ToolRequest(call_id(call.get("id"), calls), name, text))
            function = {"name": name, "arguments": json.dumps(request.for_history, ensure_ascii=False)}
            kept.append(call | {"id": request.id, "type": "function", "function": function})
        response = ModelResponse(
            text=_text(message.get("content")) or as_text(message.get("refusal")),
            calls=calls,
            stop_reason=stop_reason,
            refused=bool(message.get("refusal")) or stop_reason == "content_filter",
            input_tokens=token_count(usage.get("prompt_tokens")),
            output_tokens=token_count(usage.get("completion_tokens")),
            cost=reported_amount(usage.get("cost")),
        )
        # Reasoning models want their own further fields back.
        further = {name: value for name, value in message.items() if value}
        self.messages.append(further | {"role": "assistant", "content": message.get("content"), "tool_calls": kept})
        return response

    def add_results(self, results: Sequence[tuple[ToolRequest, str, bool]]) -> None:
        self.messages += [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text, _ in results]


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return as_text(content)
