"""The `judge` command."""

from typing import TYPE_CHECKING

import typer

from scorecard.cli.options import (
    Columns,
    Combine,
    ConfigOption,
    ContractOption,
    Json,
    LedgerOption,
    People,
    Scorer,
    Sources,
)

if TYPE_CHECKING:
    from scorecard.gate.scorecard import Scorecard


def show(scorecard: "Scorecard", as_json: bool) -> None:
    if as_json:
        print(scorecard.model_dump_json(indent=2))
    else:
        from scorecard.reporting.terminal import print_scorecard

        print_scorecard(scorecard)


def command(
    sources: Sources = None,
    contract: ContractOption = None,
    config: ConfigOption = None,
    people: People = None,
    scorer: Scorer = None,
    combine: Combine = None,
    columns: Columns = None,
    ledger: LedgerOption = None,
    as_json: Json = False,
) -> None:
    """Give the verdict on a run, a bundle or result files.

    Exits 0 for LIMITED_PILOT, 10 for REVISE, 20 for STOP and 2 for bad input.

    Example: scorecard judge results.csv --contract contracts/limited-pilot.yaml
    """
    from scorecard.api.judging import judge

    scorecard = judge(
        *sources or (),
        contract=contract,
        config=config,
        people=people,
        scorer=scorer,
        combine=combine,
        columns=columns,
        ledger=ledger,
    )
    show(scorecard, as_json)
    raise typer.Exit(scorecard.exit_code)
