"""One trial of one task against a function in this process, with no contract and no ledger."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import closing
from datetime import date
from pathlib import Path

from scorecard.agents.base import Agent, AgentEnvironment, TrialContext
from scorecard.agents.catalogue import AgentEntry, Configuration
from scorecard.agents.command import reply_of
from scorecard.agents.worker import AgentFunction, invoke
from scorecard.core.errors import BadInput, suggestion
from scorecard.core.processes import POLL_SECONDS, ProcessResult
from scorecard.core.records import Attempt, Reply, Trial, TrialCard
from scorecard.runner.credentials import Scrubber
from scorecard.runner.job import Job
from scorecard.runner.preparing import limits_of
from scorecard.runner.trial import TrialRunner
from scorecard.spec.loading import load_taskset
from scorecard.spec.variables import keys_in
from scorecard.store.seal import Slot
from scorecard.store.trial_log import TrialLog
from scorecard.worlds.opening import Access, open_lanes


class InThread(Agent):
    """A closure cannot be sent to a worker. A thread cannot be killed, so at the limit it only loses its tools."""

    def __init__(self, function: AgentFunction) -> None:
        self.function = function

    def start(self, turn: TrialContext) -> Reply:
        result: Future[tuple[int, str]] = Future()
        with turn.serve(turn.gateway) as url:
            brief = turn.brief(url)
            threading.Thread(target=lambda: result.set_result(invoke(self.function, brief)), daemon=True).start()
            while not wait([result], POLL_SECONDS).done:
                if turn.is_over:
                    return turn.timed_out()
        exit_code, text = result.result()
        ended = ProcessResult("exited", exit_code, stderr=text) if exit_code else ProcessResult("exited", 0, text)
        return reply_of(ended, turn, "the function")


def run_task(
    taskset: str | Path,
    task_id: str,
    agent: AgentFunction,
    *,
    time_limit: float | None = None,
    fail: Sequence[str] = (),
    variant: str | None = None,
    allow_reset: bool = False,
) -> TrialCard:
    """Give the trial's card. `time_limit`, `fail` and `allow_reset` are as for `scorecard.run`."""
    loaded = load_taskset(Path(taskset))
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
        configurations={name: Configuration(entry, AgentEnvironment(Path.cwd()), InThread(agent))},
        limits=limits_of(loaded.taskset, None, time_limit, fail, None),
        today=date.today(),
        hidden=(),
        withheld=(),
        scrubber=Scrubber(keys_in(os.environ), loaded.taskset),
        access=Access(lanes),
    )
    with closing(TrialRunner(job)) as station:
        ended, rules = station.run(slot), station.rules(slot.task, name)
    columns = TrialLog(slot, [ended.record]).columns(calls_seen=rules.calls_seen)
    attempt = Attempt.model_validate_json(ended.drafts[-1].evidence)
    named = {"task_id": task.id, "kind": task.kind, "tags": task.tags, "config": name}
    trial = Trial.model_validate(named | columns | {"answer": attempt.evidence.reply.answer})
    return TrialCard(trial=trial, input=rules.input, attempts=[attempt])
