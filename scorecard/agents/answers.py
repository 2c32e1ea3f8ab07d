"""An agent's last words: plain text, or a last line of JSON."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic_core import to_json

from scorecard.core.data import parse_json, reported_amount
from scorecard.core.records import CLAIMS, EndType, Reply
from scorecard.core.text import as_text, strings
from scorecard.matching.labels import repeats_a_key

KEYS = ("answer", "claim", "fields", "cost", "tokens")
THINKING = re.compile(r"(?s)<think>.*?</think>")
OPENING = re.compile(r"(?im)^(?:[ \t]*+```(?:json)?\s*+|`|\*\*)?\{")


def read_answer(text: str, end_type: EndType = "finished") -> Reply:
    text = text.strip()
    if thinking := THINKING.match(text):
        reply = _read(text[thinking.end() :].strip(), end_type)
        return replace(reply, preamble=f"{thinking[0]}\n{reply.preamble}".strip())
    return _read(text, end_type)


def _read(text: str, end_type: EndType) -> Reply:
    for preamble, candidate in _endings(text):
        with suppress(ValueError):
            data = parse_json(candidate)
            if isinstance(data, dict) and _is_envelope(data, preamble) and not repeats_a_key(candidate):
                return also_said(from_mapping(data, end_type, preamble.strip()), _json(_unread(data)))
    return Reply(end_type, text)


def _is_envelope(data: dict[str, Any], preamble: str) -> bool:
    """An answer that is JSON may well have a `cost` of its own, beside other keys and with no text above it."""
    ours = data.keys() & KEYS
    return bool(ours) and bool(ours - {"cost", "tokens"} or preamble.strip() or len(ours) == len(data))


def _endings(text: str) -> Iterator[tuple[str, str]]:
    """What stands above the JSON, and the JSON. Models indent it and fence it however they are asked."""
    above, _, last = text.rpartition("\n")
    yield above, last
    yield "", text
    if (body := text.rstrip("`* \r\n")).endswith("}"):
        for opening in list(OPENING.finditer(body))[-1:]:
            yield body[: opening.start()], body[opening.end() - 1 :]
    above, _, inside = text.removesuffix("```").rpartition("```")
    yield above, inside.removeprefix("json")


def also_said(reply: Reply, *others: object) -> Reply:
    """What the agent emitted beside its answer is kept in the preamble, since a secret there is exposed too."""
    return replace(reply, preamble="\n".join(filter(None, (reply.preamble, *strings(list(others), keys=True)))))


def _unread(data: dict[str, Any]) -> dict[str, Any]:
    """All but what the reply keeps, and plain counts."""
    read = {
        "answer": True,
        "claim": data.get("claim") in CLAIMS,
        "fields": isinstance(data.get("fields"), dict),
        "cost": reported_amount(data.get("cost")) is not None,
        "tokens": all(count.isdigit() for count in strings(data.get("tokens"))),
    }
    return {name: value for name, value in data.items() if value is not None and not read.get(name)}


def _json(value: Any) -> str:
    """A list or an object as JSON, and as nothing if it is empty."""
    if isinstance(value, dict | list):
        return to_json(value).decode() if value else ""
    return as_text(value)


def from_mapping(data: dict[str, Any], end_type: EndType = "finished", preamble: str = "") -> Reply:
    """A claim, cost or count that makes no sense is no claim, cost or count."""
    claim, tokens = as_text(data.get("claim")).strip().lower(), data.get("tokens")
    if isinstance(tokens, dict):
        counts = [count for count in tokens.values() if reported_amount(count) is not None]
        tokens = tokens.get("total", tokens.get("total_tokens", sum(counts) if counts else None))
    tokens = reported_amount(tokens)
    return Reply(
        end_type,
        answer=preamble if data.get("answer") is None else _json(data["answer"]),
        preamble="" if data.get("answer") is None else preamble,
        claim=next((known for known in CLAIMS if known == claim), None),
        fields=data["fields"] if isinstance(data.get("fields"), dict) else {},
        cost=reported_amount(data.get("cost")),
        tokens=None if tokens is None else int(tokens),
    )
