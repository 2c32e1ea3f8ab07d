"""The lead's MCP server, as the tools behind the gateway. Each trial has a session of its own."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import anyio
import httpx2
from anyio.abc import TaskGroup, TaskStatus
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from referencing import Registry
from referencing.exceptions import Unresolvable

from scorecard.core.concurrency import first_error
from scorecard.core.data import checked, parse_json
from scorecard.core.records import Tool
from scorecard.core.text import shorten
from scorecard.core.variables import expand
from scorecard.worlds.base import ToolResult, WorldError, refusal
from scorecard.worlds.external.settings import McpServer

CLOSE_SECONDS = 5
REFUSED = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)


class McpTools:
    """One attempt's session with the server."""

    def __init__(self, server: McpServer, env: Mapping[str, str], seconds: float) -> None:
        self.url, self.seconds = expand(server.mcp, env), seconds
        self.headers = {name: expand(value, env) for name, value in server.headers.items()}
        self.tools: dict[str, Tool] = {}
        self.read_only: set[str] = set()
        self._client: Client
        self._closing = anyio.Event()
        self._closed: anyio.Event | None = None

    async def connect(self, tasks: TaskGroup) -> None:
        """The session lives in a task of its own, since it outlasts the trial's cancel scope."""
        with _failures("could not be reached"):
            self._client = await tasks.start(self._hold_session)
            listed = await self._list()
        for tool in listed:
            read_only = tool.annotations.read_only_hint if tool.annotations else None
            self.tools[tool.name] = Tool(tool.name, tool.description or "", tool.input_schema, read_only is False)
            self.read_only |= {tool.name} if read_only else set()

    async def _hold_session(self, task_status: TaskStatus[Client]) -> None:
        """Once it has started, a server that has gone is reported by the call that finds it so."""
        started = False
        try:
            async with self._session() as client:
                task_status.started(client)
                started, self._closed = True, anyio.Event()
                await self._closing.wait()
        except Exception:
            if not started:
                raise
        finally:
            if self._closed:
                self._closed.set()

    async def close(self) -> None:
        self._closing.set()
        if self._closed:
            with anyio.move_on_after(CLOSE_SECONDS):
                await self._closed.wait()

    def argument_problem(self, tool: Tool, args: dict[str, Any]) -> str | None:
        """A reference to a schema elsewhere is never fetched: the server then has the last word."""
        validator = validator_for(tool.parameters, Draft202012Validator)(tool.parameters, registry=Registry())
        with suppress(Unresolvable):
            if error := best_match(validator.iter_errors(args)):
                return shorten(": ".join([*map(str, error.absolute_path), error.message]), 300)
        return None

    async def call(self, tool: Tool, args: dict[str, Any]) -> ToolResult:
        with _failures(f"gave no reply to {tool.name}"):
            return await self._call(tool.name, args)

    @asynccontextmanager
    async def _session(self) -> AsyncIterator[Client]:
        async with (
            httpx2.AsyncClient(headers=self.headers, timeout=self.seconds) as http,
            Client(
                streamable_http_client(self.url, http_client=http, keep_open_on_network_error=True),
                read_timeout_seconds=self.seconds,
                validate_tool_results=False,
            ) as client,
        ):
            yield client

    async def _list(self) -> list[types.Tool]:
        with anyio.fail_after(self.seconds):
            page = await self._client.list_tools()
            tools = list(page.tools)
            while page.next_cursor:
                page = await self._client.list_tools(cursor=page.next_cursor)
                tools += page.tools
        return tools

    async def _call(self, name: str, args: dict[str, Any]) -> ToolResult:
        try:
            with anyio.fail_after(self.seconds):
                result = await self._client.call_tool(name, args)
        except MCPError as error:
            if error.code in REFUSED:
                return refusal(400, error.message)
            raise
        text = "\n".join(map(_text_of, result.content))
        return refusal(400, text) if result.is_error else ToolResult(_reply(text, result.structured_content))


def _text_of(block: types.ContentBlock) -> str:
    """The gateway's replies are JSON, so a picture or a sound is only named."""
    content = block.resource if isinstance(block, types.EmbeddedResource) else block
    if isinstance(content, types.TextContent | types.TextResourceContents):
        return content.text
    return str(content.uri) if isinstance(content, types.ResourceLink) else f"[{content.mime_type} left out]"


def _reply(text: str, structured: Any) -> Any:
    with suppress(ValueError):
        if isinstance(parsed := parse_json(text), dict) or structured is None:
            return parsed
    return {"text": text} if structured is None else checked(structured)


@contextmanager
def _failures(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = first_error(error)
        raise WorldError(f"the MCP server {what}: {str(cause) or type(cause).__name__}") from None
