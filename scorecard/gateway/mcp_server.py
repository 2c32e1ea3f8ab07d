"""The gateways' tools over MCP's streamable HTTP. It keeps no sessions, so nothing outlives a trial's address."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, Self

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from scorecard.core.records import Call
from scorecard.gateway.gateway import MAX_ARGUMENT_BYTES, Gateway

# Well above the limit on arguments, so that a call past that limit is still logged.
MAX_REQUEST_BYTES = 16 * MAX_ARGUMENT_BYTES

Context = ServerRequestContext[Any, Any]


class McpEndpoint:
    """Each request comes with its trial's gateway in `request.state`."""

    def __init__(self, call: Callable[[Gateway, str, str], Awaitable[Call]]) -> None:
        self.call = call
        server = Server("scorecard", on_list_tools=_list_tools, on_call_tool=self._call_tool)
        server.middleware = [_set_arguments_aside]
        self.manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=MAX_REQUEST_BYTES
        )

    async def start(self) -> Self:
        """It serves for as long as the event loop runs."""

        async def serve() -> None:
            async with self.manager.run():
                ready.set()
                await anyio.sleep_forever()

        ready = asyncio.Event()
        self._task = asyncio.create_task(serve())
        await ready.wait()
        return self

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        state = _state(context)
        call = await self.call(state.gateway, params.name, state.arguments)
        text = types.TextContent(text=json.dumps(call.reply, ensure_ascii=False))
        return types.CallToolResult(content=[text], is_error=call.status != 200)


def _state(context: Context) -> Any:
    assert context.request is not None
    return context.request.state


async def _list_tools(context: Context, _: object) -> types.ListToolsResult:
    tools = _state(context).gateway.world.tools.values()
    return types.ListToolsResult(
        tools=[types.Tool(name=tool.name, description=tool.description, input_schema=tool.parameters) for tool in tools]
    )


async def _set_arguments_aside(ctx: Context, call_next: CallNext) -> HandlerResult:
    """The SDK would turn away arguments that are not an object, and the gateway would never log the call."""
    if ctx.method == "tools/call" and ctx.params:
        arguments = ctx.params.get("arguments")
        _state(ctx).arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
        ctx = replace(ctx, params={**ctx.params, "arguments": {}})
    return await call_next(ctx)
