"""The `init` command."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from scorecard.cli.options import Json

NEXT_STEPS = (
    "scorecard calibrate tasksets/meeting-ops",
    "scorecard run tasksets/meeting-ops --agents agents/example.yaml --contract contracts/limited-pilot.yaml",
    "scorecard report -o reports/pilot.html",
)


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write it.")] = Path(), as_json: Json = False
) -> None:
    """Write a starter workspace.

    It has a taskset, a contract, state checks, an example agent and schemas for an editor.
    A file of yours that is already there is kept.

    Example: scorecard init my-gate
    """
    from scorecard.api.starter import init

    written, kept = init(folder)
    if as_json:
        print(json.dumps({"written": list(map(str, written)), "kept": list(map(str, kept))}))
        return
    print(
        f"Wrote {len(written)} files to {folder}/" + f", and kept {len(kept)} that were there" * bool(kept) + "\nNext:"
    )
    for step in [f"cd {shlex.quote(str(folder))}"] * (folder != Path()) + list(NEXT_STEPS):
        print(f"  {step}")
    print("Then put your own agent in agents/ and your own tasks under tasksets/, and fit the contract to them.")
