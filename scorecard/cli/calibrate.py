"""The `calibrate` command."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from scorecard.cli.options import DOES_NOT_HOLD, Json, LedgerOption, TasksetArgument
from scorecard.reporting.plain import printable

if TYPE_CHECKING:
    from scorecard.calibration.result import Calibration


def _section(title: str, items: list[str]) -> Iterator[str]:
    if items:
        yield from (f"{title} ({len(items)})", *(f"  {item}" for item in items), "")


def _lines(result: "Calibration") -> Iterator[str]:
    yield from _section(
        "Wrong results that got through",
        [f"{one.task_id}  {one.plant}: {one.detail}\n      to catch it: {one.remedy}" for one in result.survivors],
    )
    yield from _section("Broken references", [f"{task}  {why}" for task, why in result.why_broken.items()])
    yield from _section(
        "Right results that were rejected",
        [f"{one.task_id}  {one.variation}: {one.detail}" for one in result.wrongly_rejected],
    )
    by_table = groupby(result.unchecked_fields, lambda one: (one.task_id, one.table))
    yield from _section(
        "Written by the reference and checked by nothing",
        [f"{task}  {table}: {', '.join(one.field for one in fields)}" for (task, table), fields in by_table],
    )
    yield from _section("Advice", [f"{one.task_id}  {one.text}" for one in result.advice])
    if result.grader_calls:
        yield f"{result.grader_calls} questions were put to the graders."
    if result.adopted:
        yield f"Adopted a reference for {', '.join(result.adopted)}: read it in the taskset's references.yaml."
    if result.left_to_reviewers:
        yield f"{result.left_to_reviewers} wrong results are left to the reviewers to reject."
    tasks = f"{result.tasks} task{'s' * (result.tasks != 1)}"
    accepted = result.honest - len(result.wrongly_rejected) - len(result.broken_references)
    yield (
        f"{'CALIBRATED' if result.ok else 'NOT CALIBRATED'}  {result.taskset}, {tasks}:"
        f" {result.caught} of {result.planted} wrong results caught,"
        f" {accepted} of {result.honest} right results accepted{' (cached)' * result.cached}."
    )


def command(
    taskset: TasksetArgument,
    from_run: Annotated[
        str | None, typer.Option(metavar="RUN", help="Adopt its completed trials as references for tasks with none.")
    ] = None,
    cache: Annotated[bool, typer.Option(help="Reuse the result for an unchanged taskset.")] = True,
    ledger: LedgerOption = None,
    as_json: Json = False,
) -> None:
    """Try a taskset's checks with planted wrong results.

    Exits 0 when all holds, 10 when something does not, and 2 for bad input.

    Example: scorecard calibrate tasksets/meeting-ops
    """
    from scorecard.api.calibrating import calibrate

    result = calibrate(taskset, from_run=from_run, ledger=ledger, cache=cache)
    print(result.model_dump_json(indent=2) if as_json else printable("\n".join(_lines(result))))
    raise typer.Exit(0 if result.ok else DOES_NOT_HOLD)
