"""Serves gateways over HTTP, each at an unguessable address that dies with its trial."""

import asyncio
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import anyio
import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from scorecard.core.errors import BadInput
from scorecard.core.records import Call
from scorecard.gateway.gateway import MAX_ARGUMENT_BYTES, TRIAL_OVER, Gateway, read_arguments

if TYPE_CHECKING:
    from scorecard.gateway.mcp_server import McpEndpoint

MAX_CALLS_AT_ONCE = 2000
EVERY_ADDRESS = ("0.0.0.0", "::")


def _listen(address: str) -> tuple[socket.socket, str]:
    """A socket that listens on HOST[:PORT], and the URL that agents are given for it."""
    try:
        parts = urlsplit(f"//{address}")
        if not (host := parts.hostname) or parts.netloc != address or "@" in address:
            raise ValueError("that is not HOST[:PORT]")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, parts.port or 0), family=family, backlog=MAX_CALLS_AT_ONCE)
    except (OSError, ValueError, TypeError) as error:
        remedy = "give a name or address of this machine, and a free port or none"
        raise BadInput(f"--listen {address}: cannot listen there ({error}); {remedy}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown = socket.gethostname() if host in EVERY_ADDRESS else f"[{host}]" if ":" in host else host
    return listener, f"http://{shown}:{listener.getsockname()[1]}"


class GatewayServer:
    def __init__(self, listen: str | None = None) -> None:
        self.gateways: dict[str, Gateway] = {}
        self.threads = anyio.CapacityLimiter(MAX_CALLS_AT_ONCE)
        self._mcp: McpEndpoint | None = None
        self._loading_mcp = asyncio.Lock()
        listener, self.base = _listen(listen or "127.0.0.1")
        app = Starlette(
            routes=[
                Route("/{token}/tools/{name:path}", self._over_http, methods=["POST"]),
                Route("/{token}/mcp", self._over_mcp, methods=["GET", "POST", "DELETE"]),
            ]
        )
        config = uvicorn.Config(app, log_config=None, log_level="critical", ws="none", timeout_graceful_shutdown=1)
        self.server = uvicorn.Server(config)
        self.thread = threading.Thread(target=self.server.run, args=([listener],), daemon=True)
        self.thread.start()

    @contextmanager
    def serving(self, gateway: Gateway) -> Iterator[str]:
        """The address of this gateway, for as long as the block lasts."""
        token = secrets.token_hex(16)
        self.gateways[token] = gateway
        try:
            yield f"{self.base}/{token}"
        finally:
            del self.gateways[token]

    def close(self) -> None:
        self.server.should_exit = True
        self.thread.join()

    async def _call(self, gateway: Gateway, name: str, arguments: str | bytes) -> Call:
        return await anyio.to_thread.run_sync(gateway.call, name, read_arguments(arguments), limiter=self.threads)

    async def _over_http(self, request: Request) -> Response:
        if (gateway := self.gateways.get(request.path_params["token"])) is None:
            return JSONResponse({"error": TRIAL_OVER}, 410)
        body = bytearray()
        try:
            async for chunk in request.stream():
                if len(body) <= MAX_ARGUMENT_BYTES:
                    body += chunk
        except ClientDisconnect:
            return Response(status_code=400)
        call = await self._call(gateway, request.path_params["name"], bytes(body))
        return JSONResponse(call.reply, call.status)

    async def _over_mcp(self, request: Request) -> Any:
        if (gateway := self.gateways.get(request.path_params["token"])) is None:
            return JSONResponse({"error": TRIAL_OVER}, 410)
        async with self._loading_mcp:
            if self._mcp is None:
                # The SDK takes a second to import, and other trials' calls must go on meanwhile.
                module = await anyio.to_thread.run_sync(import_module, "scorecard.gateway.mcp_server")
                self._mcp = await module.McpEndpoint(self._call).start()
        request.state.gateway = gateway
        return self._mcp.manager.handle_request
