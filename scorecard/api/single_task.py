"""One trial of one task against a function in this process, with no contract and no ledger."""

import os
from collections.abc import Sequence
from contextlib import closing
from datetime import date
from functools import partial
from pathlib import Path

from scorecard.agents.base import AgentEnvironment
from scorecard.agents.catalogue import AgentEntry, Configuration
from scorecard.agents.in_process import InProcessAgent
from scorecard.agents.worker import AgentFunction
from scorecard.api.loading import load_for_running
from scorecard.core.concurrency import run_blocking
from scorecard.core.errors import BadInput, suggestion
from scorecard.core.files import StrPath
from scorecard.core.records import Attempt, TrialCard
from scorecard.core.variables import keys_in
from scorecard.runner.credentials import Scrubber
from scorecard.runner.job import Job
from scorecard.runner.preparing import limits_of
from scorecard.runner.trial import AttemptResult, TrialRunner
from scorecard.spec.taskset_file import Taskset
from scorecard.store.seal import Slot
from scorecard.store.trial_log import TrialLog
from scorecard.worlds.base import Access
from scorecard.worlds.opening import open_lanes


def run_task(
    taskset: Taskset | StrPath,
    task_id: str,
    agent: AgentFunction,
    *,
    time_limit: float | None = None,
    fail: Sequence[str] = (),
    variant: str | None = None,
    allow_reset: bool = False,
) -> TrialCard:
    """Give the trial's card. `time_limit`, `fail` and `allow_reset` are as for `scorecard.run`."""
    loaded = load_for_running(taskset)
    tasks, name = loaded.taskset.tasks, getattr(agent, "__name__", "agent")
    if task_id not in (ids := [task.id for task in tasks]):
        raise BadInput(f'{taskset} has no task "{task_id}"; {suggestion(task_id, ids)}')
    if loaded.taskset.split == "holdout":
        raise BadInput(f"{taskset} is a holdout set, and this would use it off the record; use `scorecard run`")
    lanes = open_lanes(loaded, allow_reset=allow_reset)
    slot = Slot(1, name, ids.index(task_id), 1)
    task = tasks[slot.task]
    if variant is not None and variant not in task.variants:
        raise BadInput(f'task {task_id} has no variant "{variant}"; {suggestion(variant, task.variants)}')
    entry = AgentEntry.model_construct(variant=variant)
    job = Job(
        loaded=loaded,
        configurations={name: Configuration(entry, AgentEnvironment(Path.cwd()), InProcessAgent(agent))},
        limits=limits_of(loaded.taskset, None, time_limit, fail, None),
        today=date.today(),
        hidden=(),
        withheld=(),
        scrubber=Scrubber(keys_in(os.environ), loaded.taskset),
        access=Access(lanes),
    )
    with closing(TrialRunner(job)) as runner:
        result, rules = run_blocking(partial(_run_one, runner, slot)), runner.rules(slot.task, name)
    attempt = Attempt.model_validate_json(result.entries[-1].evidence)
    return TrialCard(
        trial=TrialLog(slot, [result.record], [attempt]).trial(task, rules), input=rules.input, attempts=[attempt]
    )


async def _run_one(runner: TrialRunner, slot: Slot) -> AttemptResult:
    async with runner.running():
        return await runner.run(slot)
