"""Accepting connections and joining them, for every listener that lasts as long as one trial."""

import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio
from anyio.abc import ByteStream, SocketListener

CONNECTION_ERRORS = (OSError, anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream)


async def accept_all(listening: socket.socket, handle: Callable[[ByteStream], Awaitable[None]]) -> None:
    """Until it is cancelled. A connection that breaks concerns no other."""

    async def handle_one(stream: ByteStream) -> None:
        with suppress(*CONNECTION_ERRORS):
            async with stream:
                await handle(stream)

    with listening:
        listener = await SocketListener.from_socket(listening)
        await listener.serve(handle_one)


async def join(one: ByteStream, other: ByteStream) -> None:
    """Pass the bytes of each to the other, until both have ended."""

    async def copy(source: ByteStream, target: ByteStream) -> None:
        try:
            async for chunk in source:
                await target.send(chunk)
            await target.send_eof()
        except CONNECTION_ERRORS:
            tasks.cancel_scope.cancel()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(copy, one, other)
        tasks.start_soon(copy, other, one)
