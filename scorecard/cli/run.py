"""The `run` command."""

from pathlib import Path
from typing import Annotated

import typer

from scorecard.cli.judge import show
from scorecard.cli.options import ConfigOption, Json, LedgerOption, TasksetArgument

AgentsOption = Annotated[Path, typer.Option(help="The agents file: how to start each configuration.")]
TimeLimit = Annotated[float | None, typer.Option(help="Seconds for each trial, in place of the task's own.")]
FailOption = Annotated[
    list[str] | None,
    typer.Option(metavar="TOOL[:KIND[:CALL]]", help="Inject a fault into every task. [default: error, every call]"),
]
AllowReset = Annotated[
    bool, typer.Option("--allow-reset", help="Let the taskset's reset commands wipe its outside systems.")
]
Listen = Annotated[
    str | None,
    typer.Option(metavar="HOST[:PORT]", help="Where a remote agent reaches the gateway. [default: loopback only]"),
]


def command(
    taskset: TasksetArgument,
    agents: AgentsOption,
    contract: Annotated[Path, typer.Option(help="The contract, which is sealed before the first trial.")],
    name: Annotated[str | None, typer.Option(help="The run's name. [default: the taskset's, with the time]")] = None,
    repeats: Annotated[
        int | None, typer.Option(help="Trials of each task for each configuration. [default: 1]")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the order of the trials. [default: a new one]")] = None,
    jobs: Annotated[int, typer.Option(help="Trials at once.")] = 4,
    time_limit: TimeLimit = None,
    fail: FailOption = None,
    max_cost: Annotated[float | None, typer.Option(help="Start no further trial once this much is spent.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the named run, or the latest.")] = False,
    by: Annotated[str | None, typer.Option(help="Who lets a run go on after an incident halted it.")] = None,
    allow_reset: AllowReset = False,
    listen: Listen = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Send the trials to the workers of this Dask scheduler.")
    ] = None,
    config: ConfigOption = None,
    ledger: LedgerOption = None,
    as_json: Json = False,
) -> None:
    """Run each configuration on each task, and give the verdict.

    Exits 0 for LIMITED_PILOT, 10 for REVISE, 20 for STOP, 2 for bad input and 130 when interrupted.

    Example: scorecard run tasksets/meeting-ops --agents agents/example.yaml --contract contracts/limited-pilot.yaml
    """
    from scorecard.api.running import run

    scorecard = run(
        taskset,
        agents=agents,
        contract=contract,
        name=name,
        repeats=repeats,
        seed=seed,
        jobs=jobs,
        time_limit=time_limit,
        fail=fail or (),
        max_cost=max_cost,
        resume=resume,
        by=by,
        allow_reset=allow_reset,
        listen=listen,
        cluster=cluster,
        config=config,
        ledger=ledger,
        progress=True,
    )
    show(scorecard, as_json)
    raise typer.Exit(scorecard.exit_code)
