"""Executing the user's own Python files, such as plug-ins and state checks."""

import inspect
import os
import sys
import threading
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from scorecard.core.data import digest
from scorecard.core.errors import BadInput

_executing = threading.RLock()


def execute(code: str, path: Path) -> ModuleType:
    """A new module from this code, so that nothing is left of an earlier execution. `path` is where it was read.

    It may import the modules beside it. What it prints goes to standard error, where it cannot spoil a JSON document.
    """
    module = ModuleType(path.stem)
    vars(module).update(__file__=str(path), print=partial(print, file=sys.stderr))
    with _executing:
        # Dataclasses and pydantic look a class's module up while it is being defined.
        shadowed = sys.modules.setdefault(path.stem, module)
        sys.path.append(str(path.parent))
        try:
            exec(compile(code, str(path), "exec"), vars(module))
        finally:
            sys.path.remove(str(path.parent))
            if shadowed is module:
                del sys.modules[path.stem]
    return module


def where_raised(error: BaseException, path: Path) -> str:
    """The error, after the last line of the user's file that led to it."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    place = f"{os.path.relpath(path)}:{line}" if line else os.path.relpath(path)
    return f"{place}: {error}" if isinstance(error, BadInput) else f"{place}: {type(error).__name__}: {error}"


def function_digest(function: Callable[..., Any]) -> str:
    """Changes with the function's own code, for one that has no sealed file."""
    defined = function if inspect.isroutine(function) else getattr(function, "func", type(function))
    try:
        return digest(inspect.getsource(defined))
    except (OSError, TypeError):
        code = getattr(defined, "__code__", None)
        constants = [repr(value) for value in code.co_consts if not inspect.iscode(value)] if code else []
        return digest([defined.__qualname__, code and code.co_code.hex(), code and code.co_names, constants])
