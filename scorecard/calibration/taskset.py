"""Calibrates a taskset."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from scorecard.calibration.answer_key import leaks
from scorecard.calibration.cache import recall, remember
from scorecard.calibration.gate_plants import try_the_gate
from scorecard.calibration.result import Calibration
from scorecard.calibration.task import TaskCalibration
from scorecard.runner.hiding import answer_key
from scorecard.spec.loading import LoadedTaskset
from scorecard.worlds.opening import open_worlds


def calibrate_taskset(
    loaded: LoadedTaskset, environments: Iterable[Mapping[str, str]] = (), *, cache: bool = True
) -> Calibration:
    """`environments` are the agents' own variables. They and ours are searched for the answer key every time."""
    taskset = loaded.taskset
    cache = cache and not taskset.checkers
    result = recall(taskset) if cache else None
    if result is None:
        result = Calibration(taskset=taskset.name, tasks=len(taskset.tasks))
        _try_the_tasks(loaded, result)
        try_the_gate(result)
        if cache:
            remember(taskset, result)
    for survivor in leaks(taskset, (os.environ, *environments)):
        result.count(survivor)
    return result


def _try_the_tasks(loaded: LoadedTaskset, result: Calibration) -> None:
    with ExitStack() as held:
        worlds, checkers = held.enter_context(closing(open_worlds(loaded, rehearsal=True))), None
        if loaded.taskset.checkers:
            from scorecard.runner.checkers import RememberingCheckers

            scratch = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="scorecard-")))
            checkers = RememberingCheckers(loaded, scratch, answer_key(loaded, ()))
        for task in loaded.taskset.tasks:
            TaskCalibration(task, loaded.taskset, worlds, checkers).add_to(result)
