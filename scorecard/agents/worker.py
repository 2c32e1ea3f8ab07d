"""The process in which a `python` agent runs: `python -m scorecard.agents.worker FOLDER MODULE FUNCTION`."""

import json
import os
import sys
from collections.abc import Awaitable, Callable
from functools import reduce
from importlib import import_module
from typing import Any, NoReturn

from scorecard.agents.tools import Brief, ProviderUnavailable, Tools

CRASHED, PROVIDER_UNAVAILABLE, NOT_IMPORTED = 1, 75, 78

AgentFunction = Callable[[Brief, Tools], Any]


def invoke(function: AgentFunction, brief: Brief) -> tuple[int, str]:
    """An exit code, and what a command would have printed: its answer for 0, and otherwise its traceback."""
    try:
        said = function(brief, Tools(str(brief["url"])))
        if isinstance(said, Awaitable):
            import asyncio

            said = asyncio.run(asyncio.wait_for(said, None))
        return 0, json.dumps(said, default=str) if isinstance(said, dict) else "" if said is None else str(said)
    except BaseException as error:
        exit_code = error.code if isinstance(error, SystemExit) else None
        unavailable = isinstance(error, ProviderUnavailable) or exit_code == PROVIDER_UNAVAILABLE
        return PROVIDER_UNAVAILABLE if unavailable else CRASHED, _traceback()


def _traceback() -> str:
    import traceback

    return traceback.format_exc()


def main(folder: str, module: str, name: str) -> NoReturn:
    brief = json.load(sys.stdin)
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(2, 1)
    sys.path.insert(0, folder)
    try:
        function: Any = reduce(getattr, name.split("."), import_module(module))
    except BaseException:
        exit_code, text = NOT_IMPORTED, _traceback()
    else:
        exit_code, text = invoke(function, brief)
    sys.stdout.flush()
    print(text, file=sys.stderr if exit_code else answers, flush=True)
    # A thread that the function left running must not keep the trial open.
    os._exit(exit_code)


if __name__ == "__main__":
    main(*sys.argv[1:])
