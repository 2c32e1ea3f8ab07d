"""Anthropic's Messages API."""

import json
from collections.abc import Mapping, Sequence

from scorecard.agents.chat.provider import Asked, Conversation, Json, ModelResponse, call_id, count
from scorecard.matching.folding import as_text
from scorecard.spec.builtin import Tool

# The API has no default of its own. `parameters` can set another.
MAX_TOKENS = 4096
CUT_OFF = ("max_tokens", "model_context_window_exceeded")
INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Anthropic(Conversation):
    sdk, client_class = "anthropic", "Anthropic"
    default_url, path = "https://api.anthropic.com", "/v1/messages"

    def __init__(self, system: str, prompt: str, tools: Mapping[str, Tool]) -> None:
        self.messages: list[Json] = [{"role": "user", "content": prompt}]
        self.body = {"system": system, "messages": self.messages, "max_tokens": MAX_TOKENS}
        if tools:
            self.body["tools"] = [
                {"name": name, "description": tool.description, "input_schema": tool.parameters}
                for name, tool in tools.items()
            ]

    @staticmethod
    def key_headers(key: str) -> dict[str, str]:
        return {"X-Api-Key": key}

    def hear(self, reply: Json) -> ModelResponse:
        usage, stop_reason = reply.get("usage") or {}, as_text(reply.get("stop_reason")) or None
        blocks = [block for block in reply["content"] if block["type"] != "text" or block["text"].strip()]
        calls: list[Asked] = []
        for block in blocks:
            if block["type"] == "tool_use":
                text = json.dumps(block.get("input", {}), ensure_ascii=False)
                # A call that was cut off comes as a whole object with arguments missing, and must not be made.
                cut_off = stop_reason == "schema_enforcement_failed" or (stop_reason in CUT_OFF and block is blocks[-1])
                asked = Asked(call_id(block.get("id"), calls), as_text(block["name"]), text[:-1] if cut_off else text)
                block |= {"id": asked.id, "input": asked.for_history}
                calls.append(asked)
        said = ModelResponse(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            calls=calls,
            stop_reason=stop_reason,
            refused=stop_reason == "refusal",
            input_tokens=count(*map(usage.get, INPUT_TOKENS)),
            output_tokens=count(usage.get("output_tokens")),
        )
        self.messages.append({"role": "assistant", "content": blocks})
        return said

    def answer(self, results: Sequence[tuple[Asked, str, bool]]) -> None:
        blocks = [
            {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": failed}
            for call, text, failed in results
        ]
        self.messages.append({"role": "user", "content": blocks})
