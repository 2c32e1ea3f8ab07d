"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
LedgerOption = Annotated[
    str | None,
    typer.Option(
        "--ledger",
        metavar="PATH|URL",
        help="A ledger file or a PostgreSQL URL. [default: $SCORECARD_LEDGER, or scorecard.db]",
    ),
]
RunName = Annotated[str | None, typer.Argument(metavar="RUN", help="A run or a bundle. [default: the latest run]")]
Sources = Annotated[
    list[str] | None,
    typer.Argument(metavar="RUN|FILE", help="A run, a bundle, or result files. [default: the latest run]"),
]
ContractOption = Annotated[
    Path | None, typer.Option("--contract", help="The contract. For a run of our own, another one is only a what-if.")
]
ConfigOption = Annotated[
    str | None, typer.Option("--config", help="The configuration whose verdict gives the exit code.")
]
People = Annotated[
    Path | None, typer.Option("--people", help="A record table of people doing the same tasks alone, to compare with.")
]
Scorer = Annotated[str | None, typer.Option("--scorer", help="Which scorer decides, in a file that has several.")]
Columns = Annotated[
    str | None,
    typer.Option("--columns", metavar="NAME=HEADING,…", help="A table's columns, as task_id=case,outcome=ok."),
]
Combine = Annotated[
    Literal["configs", "repeats"] | None,
    typer.Option("--combine", help="Whether several files are configurations, or repeats of one."),
]
Lang = Annotated[Literal["en", "ko"], typer.Option(help="The report's language.")]
Summary = Annotated[bool, typer.Option("--summary", help="Leave out all evidence and answers.")]
TasksetArgument = Annotated[
    Path, typer.Argument(metavar="TASKSET", help="A taskset's folder, or its name in tasksets/.")
]

DOES_NOT_HOLD = 10
"""The exit code of `calibrate` and `audit` when something is wrong with what they examined."""
