"""The `scorecard` command. Its modules only parse and print, and import the rest when a command runs."""

import sys
from importlib import import_module

from scorecard.core.errors import BadInput

# Each is a module here with a function `command`, or with a Typer `group` of subcommands.
COMMANDS = (
    "demo",
    "init",
    "calibrate",
    "run",
    "judge",
    "trials",
    "review",
    "report",
    "plan",
    "sign",
    "export",
    "audit",
    "holdout",
    "verify",
    "guard",
    "receipts",
    "bridge",
)
SINGLE_JOB = ("verify", "guard", "receipts")


def main() -> None:
    asked = tuple(name for name in COMMANDS if [name] == sys.argv[1:2])
    try:
        if asked and asked[0] in SINGLE_JOB:
            sys.exit(import_module(f"scorecard.cli.single_job.{asked[0]}").main(sys.argv[2:]))
        from scorecard.cli.app import build

        build(asked or COMMANDS)()
    except BadInput as error:
        print(error, file=sys.stderr)
        sys.exit(2)
