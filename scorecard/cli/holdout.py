"""The `holdout` command."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from scorecard.cli.options import Json, LedgerOption, TasksetArgument
from scorecard.reporting.plain import printable

if TYPE_CHECKING:
    from scorecard.api.holdouts import SetStatus

group = typer.Typer(invoke_without_command=True, rich_markup_mode=None)


def _show(statuses: "list[SetStatus]", as_json: bool) -> None:
    lines = (
        "\n".join(f"{one.status:<11} {one.taskset}: {one.why}" for one in statuses) or "No tasksets were found here."
    )
    print(json.dumps([one.model_dump() for one in statuses], indent=2) if as_json else printable(lines))


@group.callback()
def status(context: typer.Context, ledger: LedgerOption = None, as_json: Json = False) -> None:
    """Show which tasksets are still holdouts, and why.

    Example: scorecard holdout
    """
    from scorecard.api.holdouts import statuses

    context.obj = ledger
    if context.invoked_subcommand is None:
        _show(statuses(ledger), as_json)


@group.command()
def burn(
    context: typer.Context,
    taskset: TasksetArgument,
    reason: Annotated[str | None, typer.Option(help="How it came to be seen.")] = None,
    ledger: LedgerOption = None,
    as_json: Json = False,
) -> None:
    """Declare that a holdout has been seen. For new versions of an agent it is then a regression set, for good.

    Example: scorecard holdout burn tasksets/spring --reason "discussed with the agent's team"
    """
    from scorecard.api.holdouts import declare_seen

    _show([declare_seen(taskset, reason, ledger or context.obj)], as_json)
