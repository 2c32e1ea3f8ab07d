"""Tells whether a task of one run is still the same test in another."""

from collections.abc import Mapping

from scorecard.checks.needs import FunctionNeed, StateCheckNeed
from scorecard.checks.rules import needs_of
from scorecard.core.data import digest
from scorecard.core.text import strings
from scorecard.spec.task import Task
from scorecard.spec.taskset import SealedTaskset

Marks = Mapping[str, Mapping[str, str] | str]
"""A digest for each part of a task, or for each member of a part."""

# These name a task or calibrate its checks. No trial depends on them.
_LABELS = {"id", "kind", "tags", "honest", "plants", "reference", "variants"}
_OWN_MARKS = {"name", "split", "tasks", "state_checks", "plugins"}


def task_marks(taskset: SealedTaskset) -> dict[str, Marks]:
    sources = {
        name: digest(source) for name, source in taskset.model_dump(mode="json", include={"sources"})["sources"].items()
    }
    plugins = digest(taskset.plugins)
    return {task.id: _marks(task, taskset, sources, plugins) for task in taskset.tasks}


def _marks(task: Task, taskset: SealedTaskset, sources: dict[str, str], plugins: str) -> Marks:
    written = task.model_dump(mode="json", exclude_defaults=True)
    scripts = [taskset.state_checks.get(need.name) for need in needs_of(task.checks, StateCheckNeed)]
    follows_reference = "same_as_reference" in strings(written["final_check"], keys=True)
    return {
        "input": digest(task.input),
        "task": digest({key: value for key, value in written.items() if key not in _LABELS}),
        "variants": task.variants,
        "reference": digest(written.get("reference")) if follows_reference else "",
        "state_checks": digest([script and script.code for script in scripts]) if scripts else "",
        "plugins": plugins if needs_of(task.checks, FunctionNeed) else "",
        "sources": sources if task.sources is None else {name: sources.get(name, "") for name in task.sources},
    }


def differ(one: Marks, other: Marks) -> bool:
    """Only what both have is compared. So a new document changes no task, and an edited one those that can read it."""
    for name in one.keys() & other.keys():
        first, second = one[name], other[name]
        if first != second and (isinstance(first, str) or isinstance(second, str) or differ(first, second)):
            return True
    return False


def setting_marks(taskset: SealedTaskset) -> dict[str, str]:
    """A digest of each thing that all tasks share, such as the world."""
    written = taskset.model_dump(mode="json", exclude=_OWN_MARKS)
    return {key: digest(sorted(value) if key == "sources" else value) for key, value in written.items()}
