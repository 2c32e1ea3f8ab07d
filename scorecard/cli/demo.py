"""The `demo` command."""

from typing import Annotated

import typer

from scorecard.cli.judge import show
from scorecard.cli.options import Json, LedgerOption


def command(
    example: Annotated[
        str, typer.Argument(metavar="[EXAMPLE]", help="meeting-ops (office work) or support-desk (conversations).")
    ] = "meeting-ops",
    ledger: LedgerOption = None,
    as_json: Json = False,
) -> None:
    """Run, judge and report on two scripted stand-ins.

    Example: scorecard demo support-desk
    """
    from scorecard.api.starter import demo

    scorecard, page = demo(ledger, example=example, progress=True)
    show(scorecard, as_json)
    typer.echo(f"\nReport: {page}", err=as_json)
