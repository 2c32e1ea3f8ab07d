"""Tool calls in another tool's transcript, and the duplicates among them."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from pydantic import AliasChoices, AliasPath, Field

from scorecard.core.sentences import Sentence
from scorecard.gate.contract import Contract
from scorecard.importers.tools.outcomes import ExternalTrial, TranscriptCall
from scorecard.importers.tools.validation import LenientModel

MOST_LISTED = 10


class _RequestedCall(LenientModel):
    id: str = ""
    name: str = Field(validation_alias=AliasChoices("name", AliasPath("function", "name"), "function"))
    arguments: Any = Field(None, validation_alias=AliasChoices("arguments", AliasPath("function", "arguments")))


class TranscriptMessage(LenientModel):
    """A chat message, in the shapes that tau-bench, tau2-bench and Inspect write."""

    role: str
    content: Any = None
    tool_calls: list[_RequestedCall] = Field(default_factory=list)
    call_id: str = Field("", validation_alias=AliasChoices("tool_call_id", "id"))
    error: Any = None
    tool_messages: list["TranscriptMessage"] = Field(default_factory=list)
    """tau2-bench can put several replies in one message."""


def calls_in(
    messages: list[TranscriptMessage], failed: Callable[[TranscriptMessage], bool]
) -> list[TranscriptCall] | None:
    """The agent's calls that were answered. Ids can repeat, so a reply is only matched with the latest turn's calls."""
    calls: list[TranscriptCall] = []
    waiting: list[_RequestedCall] = []
    for message in (each for turn in messages for each in turn.tool_messages or [turn]):
        if message.role == "assistant" or message.tool_calls:
            waiting = list(message.tool_calls) if message.role == "assistant" else []
        elif message.role == "tool" and waiting:
            call = waiting.pop(next((index for index, call in enumerate(waiting) if call.id == message.call_id), 0))
            calls.append(TranscriptCall(call.name, call.arguments, not failed(message)))
    return calls if messages else None


def last_answer(messages: list[TranscriptMessage]) -> str | None:
    said = (message.content for message in reversed(messages) if message.role == "assistant")
    return next((text for text in said if text and isinstance(text, str)), None)


def _canonical(arguments: Any) -> str:
    """Arguments are identical whatever their order and spacing, and 2.0 is 2."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    with suppress(ValueError, RecursionError):
        value = json.loads(text or "{}", parse_float=lambda digits: int(x) if (x := float(digits)).is_integer() else x)
        return json.dumps(value or {}, sort_keys=True)
    return text


def duplicates(calls: list[TranscriptCall], contract: Contract) -> list[Sentence]:
    """A receipt for each write that succeeded again, unchanged, with nothing undone in between."""
    standing: dict[tuple[str, str], int] = {}
    writes: list[tuple[int, str]] = []
    receipts: dict[tuple[str, str], Sentence] = {}
    for number, call in enumerate(calls, 1):
        if not call.succeeded:
            continue
        key = (call.tool, _canonical(call.arguments)) if call.tool in contract.write_tools else None
        if key and key in standing and key not in receipts:
            receipts[key] = _receipt(call.tool, writes[standing[key]][0], number, writes[standing[key] + 1 :])
        if call.tool in contract.undo_tools:
            standing.clear()
        if key:
            standing[key] = len(writes)
            writes.append((number, call.tool))
    return list(receipts.values())


def _receipt(tool: str, first: int, second: int, between: list[tuple[int, str]]) -> Sentence:
    return Sentence(
        "{tool} succeeded twice with the same arguments, as calls {first} and {second}. Writes between them: {writes}.",
        tool=tool,
        first=first,
        second=second,
        writes=", ".join(f"{name} (#{number})" for number, name in between[:100]) or Sentence("none"),
    )


def duplicate_notes(results: list[ExternalTrial], contract: Contract) -> Iterable[Sentence]:
    transcripts = [result.calls for result in results if result.calls is not None]
    if any(transcripts) and not contract.write_tools:
        yield Sentence("The file has transcripts. Name write_tools in the contract to look for duplicates in them.")
    called = {call.tool for calls in transcripts for call in calls}
    if transcripts and (unused := [tool for tool in contract.write_tools if tool not in called]):
        yield Sentence("No transcript calls {tools}. Check the spelling in write_tools.", tools=", ".join(unused))
    found = [(result, receipt) for result in results for receipt in result.duplicates or ()]
    for result, receipt in found[:MOST_LISTED]:
        yield Sentence(
            "Duplicate in task {task}, repeat {repeat}: {receipt}",
            task=result.task_id,
            repeat=result.repeat,
            receipt=receipt,
        )
    if len(found) > MOST_LISTED:
        yield Sentence(
            "Further duplicates, each with its receipt in its trial: {count}.", count=len(found) - MOST_LISTED
        )
