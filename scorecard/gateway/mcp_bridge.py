"""An MCP server on standard input and output that passes everything on to a trial's address."""

from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.server import Server
from mcp.server.stdio import stdio_server

from scorecard.core.errors import BadInput

CONNECT_SECONDS = 10


def bridge(url: str | None) -> None:
    if not url:
        raise BadInput("SCORECARD_MCP_URL is not set; start the bridge from an agent in a trial, or give it the URL")
    try:
        anyio.run(_serve, url)
    except* (httpx2.HTTPError, httpx2.InvalidURL, MCPError) as errors:
        raise BadInput(f"no trial answers at {url}; an address lasts only as long as its trial") from errors


async def _serve(url: str) -> None:
    async with (
        httpx2.AsyncClient(timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS), trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http)) as trial,
        stdio_server() as (incoming, outgoing),
    ):

        async def list_tools(*_: object) -> types.ListToolsResult:
            return await trial.list_tools()

        async def call_tool(_: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
            return await trial.call_tool(params.name, params.arguments)

        server = Server("scorecard", on_list_tools=list_tools, on_call_tool=call_tool)
        await server.run(incoming, outgoing, server.create_initialization_options())
