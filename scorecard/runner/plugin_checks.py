"""Calls a plug-in's check on a trial. Whatever goes wrong is "could not run", never a pass."""

import asyncio
import copy
import inspect
import sys
from collections.abc import Callable
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any, cast

from scorecard.checks.needs import FunctionNeed
from scorecard.checks.plugin import TrialEvidence, settings_model
from scorecard.core.code import where_raised
from scorecard.core.errors import BadInput
from scorecard.core.records import CheckerResult
from scorecard.core.registry import REGISTRY, Registry, is_installed_plugin, using
from scorecard.runner.state_checks import within_limit
from scorecard.spec.loading import LoadedTaskset


async def run_plugin_check(need: FunctionNeed, loaded: LoadedTaskset, trial: TrialEvidence) -> CheckerResult:
    def work() -> object:
        function = _fresh_function(need.name, loaded)
        settings = settings_model(function).model_validate_json(need.settings)
        try:
            answer = function(copy.deepcopy(trial), **dict(settings))
            return asyncio.run(answer) if inspect.iscoroutine(answer) else answer
        except (Exception, SystemExit) as error:
            raise BadInput(where_raised(error, Path(inspect.getfile(function)))) from None

    try:
        answer = await within_limit(work)
    except Exception as error:
        return CheckerResult(error=str(error))
    if isinstance(answer, bool | str):
        return CheckerResult(exit_code=int(answer is not True), output=answer[:2000] if isinstance(answer, str) else "")
    return CheckerResult(error=f"it returned {answer!r:.80}; return True, False, or the reason as text")


def _fresh_function(name: str, loaded: LoadedTaskset) -> Callable[..., Any]:
    """From a new execution of its file, so that no state carries over. One that a program defined is taken as it is."""
    function: Callable[..., Any] | None = loaded.registry().get("check", name)
    if function is None:
        raise BadInput(f"the plug-in with the check {name} is not installed here")
    if is_installed_plugin(function.__module__) and (spec := sys.modules[function.__module__].__spec__) and spec.loader:
        with using(Registry(REGISTRY)) as registry:
            spec.loader.exec_module(module_from_spec(spec))
        return cast(Callable[..., Any], registry.get("check", name))
    return function
