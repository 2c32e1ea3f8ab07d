"""The `init` command."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from scorecard.cli.options import Json
from scorecard.core.errors import BadInput


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write it.")] = Path(),
    world: Annotated[
        str | None, typer.Option(metavar="KIND", help="A small world of your own to start from: python or tables.")
    ] = None,
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="A bundled taskset: meeting-ops (the default) or support-desk.")
    ] = None,
    openapi: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A workspace for the REST API that this document describes.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a starter workspace.

    It has a taskset, a contract, an example agent and schemas for an editor.
    A file of yours that is already there is kept.

    Example: scorecard init my-gate --world python
    """
    from scorecard.api.starter import EXAMPLES, MEETING_OPS, WORLDS, chosen, init

    if sum(choice is not None for choice in (world, example, openapi)) > 1:
        raise BadInput("--world, --example and --openapi each choose the whole workspace; give one of them")
    steps: tuple[str, ...]
    if openapi is None:
        files = chosen(example or MEETING_OPS, EXAMPLES, "example") if world is None else chosen(world, WORLDS, "world")
        (written, kept), steps = init(folder, files), files.next_steps
    else:
        from scorecard.api.openapi_starter import NEXT_STEPS, init_from_openapi

        (written, kept), steps = init_from_openapi(folder, openapi), NEXT_STEPS
    if as_json:
        print(json.dumps({"written": list(map(str, written)), "kept": list(map(str, kept))}))
        return
    print(
        f"Wrote {len(written)} files to {folder}/" + f", and kept {len(kept)} that were there" * bool(kept) + "\nNext:"
    )
    for step in [f"cd {shlex.quote(str(folder))}"] * (folder != Path()) + list(steps):
        print(f"  {step}")
    print("Then put your own agent in agents/ and your own tasks under tasksets/, and fit the contract to them.")
