"""The `bridge` command."""

from typing import Annotated

import typer


def command(
    url: Annotated[
        str | None,
        typer.Argument(envvar="SCORECARD_MCP_URL", metavar="URL", help="The trial's MCP address."),
    ] = None,
) -> None:
    """Serve a trial's tools to an MCP client that has only stdio.

    The agent starts it, during a trial, as its MCP server.

    Example: scorecard bridge "$SCORECARD_MCP_URL"
    """
    from scorecard.gateway.mcp_bridge import bridge

    bridge(url)
