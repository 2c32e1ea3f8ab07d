"""Serves gateways over HTTP, each at an unguessable address that dies with its trial."""

import secrets
import socket
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import anyio
import uvicorn
from anyio.abc import TaskGroup
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from scorecard.core.concurrency import in_thread
from scorecard.core.data import MAX_ARGUMENT_BYTES, read_arguments
from scorecard.core.errors import BadInput
from scorecard.gateway.faults import reply_headers
from scorecard.gateway.gateway import TRIAL_OVER, Gateway

if TYPE_CHECKING:
    from scorecard.gateway.mcp_server import McpEndpoint

MAX_CALLS_AT_ONCE = 2000
EVERY_ADDRESS = ("0.0.0.0", "::")


def listen_on(address: str) -> tuple[socket.socket, str]:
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


class _EmbeddedServer(uvicorn.Server):
    """Leaves the signals to the run."""

    @contextmanager
    def capture_signals(self) -> Generator[None]:
        yield


class GatewayServer:
    """One HTTP server for all the trials of a process. It runs on their event loop."""

    def __init__(self, tasks: TaskGroup, listen: str | None = None) -> None:
        self.tasks = tasks
        self.gateways: dict[str, Gateway] = {}
        self._mcp: McpEndpoint | None = None
        self._loading_mcp = anyio.Lock()
        self._stopped = anyio.Event()
        listener, self.base = listen_on(listen or "127.0.0.1")
        app = Starlette(
            routes=[
                Route("/{token}/tools/{name:path}", self._over_http, methods=["POST"]),
                Route("/{token}/mcp", self._over_mcp, methods=["GET", "POST", "DELETE"]),
            ]
        )
        config = uvicorn.Config(
            app, log_config=None, log_level="critical", ws="none", lifespan="off", timeout_graceful_shutdown=1
        )
        self.server = _EmbeddedServer(config)
        tasks.start_soon(self._serve, listener)

    async def _serve(self, listener: socket.socket) -> None:
        with anyio.CancelScope(shield=True):
            await self.server.serve([listener])
        self._stopped.set()

    @contextmanager
    def serving(self, gateway: Gateway) -> Iterator[str]:
        """The address of this gateway, for as long as the block lasts."""
        token = secrets.token_hex(16)
        self.gateways[token] = gateway
        base = urlsplit(self.base)
        gateway.entrances[str(base.hostname), base.port or 0] = str(base.hostname), base.port or 0
        try:
            yield f"{self.base}/{token}"
        finally:
            del self.gateways[token]

    async def close(self) -> None:
        self.server.should_exit = True
        await self._stopped.wait()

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
        dispatch = gateway.dispatch(request.path_params["name"], read_arguments(bytes(body)))
        call = await gateway.serve(dispatch)
        if call.fault == "dropped_connection":
            self._cut(request)
        return JSONResponse(call.reply, call.status, reply_headers(dispatch))

    def _cut(self, request: Request) -> None:
        """ASGI has no way to end a connection without a reply."""
        for connection in self.server.server_state.connections:
            if connection.transport.get_extra_info("peername")[:2] == request.scope["client"]:
                connection.transport.abort()

    async def _over_mcp(self, request: Request) -> Any:
        if (gateway := self.gateways.get(request.path_params["token"])) is None:
            return JSONResponse({"error": TRIAL_OVER}, 410)
        async with self._loading_mcp:
            if self._mcp is None:
                # The SDK takes a second to import, and other trials' calls must go on meanwhile.
                with gateway.clock.paused():
                    module = await in_thread(partial(import_module, "scorecard.gateway.mcp_server"))
                self._mcp = endpoint = module.McpEndpoint()
                await self.tasks.start(endpoint.serve)
        request.state.gateway = gateway
        return self._mcp.manager.handle_request
