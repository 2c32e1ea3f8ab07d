"""The `runs` command."""

from typing import Annotated

import typer

from scorecard.cli.options import Json, LedgerOption


def command(
    taskset: Annotated[str | None, typer.Option(metavar="NAME", help="Only the runs of this taskset.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only this many of the newest.")] = None,
    ledger: LedgerOption = None,
    as_json: Json = False,
) -> None:
    """List the ledger's runs, newest first.

    Example: scorecard runs --limit 10
    """
    from pydantic_core import to_json

    from scorecard.api.comparing import runs

    listed = runs(taskset=taskset, limit=limit, ledger=ledger)
    if as_json:
        print(to_json(listed, indent=2).decode())
    elif listed:
        from scorecard.reporting.comparison_formats import print_runs

        print_runs(listed)
    else:
        print("The ledger holds no run. Start one with `scorecard run` or `scorecard demo`.")
