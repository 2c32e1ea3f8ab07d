"""One question to a model or to the user's own function, whose answer is a JSON object."""

import asyncio
import copy
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio

from scorecard.core.code import where_raised
from scorecard.core.concurrency import in_thread
from scorecard.core.data import parse_json
from scorecard.llm.client import ContextFull, ModelClient
from scorecard.llm.http import ReplyTooLarge, Unavailable

SECONDS = 120
FENCED = re.compile(r"(?s)```(?:json)?\s*(\{.*\})\s*```")


class NoAnswer(Exception):
    """The model is out, or the function raised or did not return."""


async def ask_model(client: ModelClient, system: str, prompt: str) -> Any:
    """The JSON that it answered with, or else its text."""
    try:
        with anyio.fail_after(SECONDS):
            response = await client.ask(client.endpoint.api(system, prompt, {}))
    except TimeoutError:
        raise NoAnswer(f"its provider gave no reply in {SECONDS} s") from None
    except (Unavailable, ContextFull, ReplyTooLarge) as error:
        raise NoAnswer(f"its provider was unavailable: {error}") from None
    text = response.text.rpartition("</think>")[2].strip()
    with suppress(ValueError):
        return parse_json(fenced[1] if (fenced := FENCED.fullmatch(text)) else text)
    return text


async def ask_function(function: Callable[..., Any], *arguments: Any) -> Any:
    """What it returned. It is plain or async, and gets copies of the arguments, on a thread of its own."""

    def call() -> Any:
        try:
            answer = function(*copy.deepcopy(arguments))
            return asyncio.run(answer) if inspect.iscoroutine(answer) else answer
        except (Exception, SystemExit) as error:
            code = getattr(function, "__code__", None)
            raise NoAnswer(where_raised(error, Path(code.co_filename)) if code else repr(error)) from None

    with anyio.move_on_after(SECONDS):
        return await in_thread(call)
    raise NoAnswer(f"it did not return in {SECONDS} s")
