"""What an agent function is given: its brief and its tools.

A worker imports this, so it needs only the standard library.
"""

import json
from collections.abc import Callable, Generator, Mapping
from functools import partial
from http.client import HTTPConnection
from typing import Any, Self, TypedDict
from urllib.parse import quote


class ToolDescription(TypedDict):
    """A tool, as a brief lists it."""

    name: str
    description: str
    parameters: dict[str, Any]


class Brief(TypedDict):
    """What an agent is told of its task. It is a plain dict, and never has a check, a reference or a secret."""

    task_id: str
    input: str
    """The user's latest message."""
    messages: list[dict[str, str]]
    """All so far, each with `role` (user or assistant) and `content`."""
    today: str | None
    requester: str | None
    tools: list[ToolDescription]
    allowed_actions: list[Any]
    seconds: float
    url: str | None
    mcp_url: str | None
    instructions: str


class ProviderUnavailable(Exception):
    """Raise it when the model's provider is out. The trial ends in `error`: unjudged, and run again on a resume."""


class ToolReply(dict[str, Any]):
    """A tool's reply, which is `{"error": …}` unless `ok`. An async function may await it."""

    status: int

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def __await__(self) -> Generator[None, None, Self]:
        yield from ()
        return self


class Tools:
    """`tools.call("board_list", action_id="A-1")`, or `tools.board_list(action_id="A-1")`, from any thread."""

    def __init__(self, url: str) -> None:
        self._url = url

    def call(self, name: str, arguments: Mapping[str, Any] | None = None, /, **named: Any) -> ToolReply:
        _, _, host, token = self._url.split("/")
        body = json.dumps({**(arguments or {}), **named}, ensure_ascii=False, default=str)
        connection = HTTPConnection(host)
        try:
            connection.request("POST", f"/{token}/tools/{quote(name, safe='')}", body.encode(errors="replace"))
            response = connection.getresponse()
            data = json.load(response)
        finally:
            connection.close()
        reply = ToolReply(data if isinstance(data, dict) else {"result": data})
        reply.status = response.status
        return reply

    def __getattr__(self, name: str) -> Callable[..., ToolReply]:
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(self.call, name)
