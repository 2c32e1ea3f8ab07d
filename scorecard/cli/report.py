"""The `report` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from scorecard.cli.options import (
    Columns,
    Combine,
    ConfigOption,
    ContractOption,
    Json,
    Lang,
    LedgerOption,
    People,
    Scorer,
    Sources,
    Summary,
)


def command(
    output: Annotated[
        list[Path],
        typer.Option("--output", "-o", help="Where to write it: .html, .md, .json, .xml or .csv. Repeatable."),
    ],
    sources: Sources = None,
    lang: Lang = "en",
    summary: Summary = False,
    contract: ContractOption = None,
    config: ConfigOption = None,
    people: People = None,
    scorer: Scorer = None,
    combine: Combine = None,
    columns: Columns = None,
    ledger: LedgerOption = None,
    as_json: Json = False,
) -> None:
    """Write the report of a run, a bundle or result files.

    Example: scorecard report -o reports/pilot.html -o reports/pilot.md
    """
    from scorecard.api.judging import report

    how = {"contract": contract, "config": config, "people": people, "scorer": scorer, "combine": combine}
    verdict = report(
        *sources or (), outputs=output, lang=lang, summary=summary, columns=columns, ledger=ledger, **how
    ).verdict
    written = [str(path) for path in output]
    print(json.dumps({"verdict": verdict, "written": written}) if as_json else f"{verdict}: wrote {', '.join(written)}")
