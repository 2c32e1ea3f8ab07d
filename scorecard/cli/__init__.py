"""The `scorecard` command. Its modules only parse and print, and import the rest when a command runs."""

import sys
from importlib import import_module

from scorecard.cli.commands import COMMANDS, SINGLE_JOB
from scorecard.core.errors import BadInput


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
