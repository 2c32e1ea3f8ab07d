"""An MCP server on standard input and output that passes everything on to a trial's address."""

from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError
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
        Client(streamable_http_client(url, http_client=http, keep_open_on_network_error=True)) as trial,
        stdio_server() as (incoming, outgoing),
    ):
        handlers: dict[str, Any] = {
            "on_list_tools": lambda *_: trial.list_tools(),
            "on_call_tool": lambda _, params: trial.call_tool(params.name, params.arguments),
        }
        if trial.server_capabilities.resources:
            handlers["on_list_resources"] = lambda *_: trial.list_resources()
            handlers["on_list_resource_templates"] = lambda *_: trial.list_resource_templates()
            handlers["on_read_resource"] = lambda _, params: trial.read_resource(params.uri)
        if trial.server_capabilities.prompts:
            handlers["on_list_prompts"] = lambda *_: trial.list_prompts()
            handlers["on_get_prompt"] = lambda _, params: trial.get_prompt(params.name, params.arguments)
        server = Server("scorecard", instructions=trial.instructions, **handlers)
        await server.run(incoming, outgoing, server.create_initialization_options())
