"""The `demo` command."""

import typer

from scorecard.cli.judge import show
from scorecard.cli.options import Json, LedgerOption


def command(ledger: LedgerOption = None, as_json: Json = False) -> None:
    """Run, judge and report on two scripted stand-ins.

    Example: scorecard demo
    """
    from scorecard.api.starter import demo

    scorecard, page = demo(ledger, progress=True)
    show(scorecard, as_json)
    typer.echo(f"\nReport: {page}", err=as_json)
