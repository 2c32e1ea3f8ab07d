"""The gateways' tools over MCP's streamable HTTP. It keeps no sessions, so nothing outlives a trial's address."""

import json
from dataclasses import replace
from typing import Any

import anyio
from anyio.abc import TaskStatus
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from scorecard.core.data import MAX_ARGUMENT_BYTES, read_arguments

# Well above the limit on arguments, so that a call past that limit is still logged.
MAX_REQUEST_BYTES = 16 * MAX_ARGUMENT_BYTES

Context = ServerRequestContext[Any, Any]


class McpEndpoint:
    """The MCP server of all trials. Each request comes with its trial's gateway in `request.state`."""

    def __init__(self) -> None:
        server = Server("scorecard", on_list_tools=_list_tools, on_call_tool=self._call_tool)
        server.middleware = [_set_arguments_aside]
        self.manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=MAX_REQUEST_BYTES
        )

    async def serve(self, task_status: TaskStatus[None]) -> None:
        """Until it is cancelled."""
        async with self.manager.run():
            task_status.started()
            await anyio.sleep_forever()

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        state = _state(context)
        call = await state.gateway.call(params.name, read_arguments(state.arguments))
        text = types.TextContent(text=json.dumps(call.reply, ensure_ascii=False))
        return types.CallToolResult(content=[text], is_error=not call.ok)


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
