"""Example results with a known worth, on which reviewers are checked."""

import random
from collections import deque
from collections.abc import AsyncIterator
from contextlib import closing
from functools import partial
from pathlib import Path

from scorecard.calibration.task import TaskCalibration
from scorecard.checks.needs import FunctionNeed
from scorecard.checks.outcome import awaits_review
from scorecard.checks.rules import needs_of
from scorecard.checks.solution import Plant, Reference
from scorecard.core.concurrency import run_blocking
from scorecard.core.data import digest
from scorecard.core.records import Attempt, Trial, TrialCard
from scorecard.matching.secrets import mask
from scorecard.review.view import EXAMPLE_PREFIX, PracticeItem, unchecked_view
from scorecard.spec.loading import LoadedTaskset
from scorecard.spec.task import Task
from scorecard.store.masking import masked_card
from scorecard.store.stored_run import StoredRun
from scorecard.worlds.opening import open_rehearsal

EXAMPLES = 6
TASKS_TRIED = 30
PLAIN_TO_SEE = {"answer", "fields", "rows", "grounded", "duplicate"}
"""Faults that show in the answer or the state difference, against the task and its sources.

A stray row is left out, since its cells say that it was planted.
"""


def examples(run: StoredRun) -> list[PracticeItem]:
    """References and plants in equal parts, as far as the taskset has them, and the same ones every time.

    No real system is reached and no outside checker runs, so a task that needs one gives no example.
    """
    return run_blocking(partial(_examples, run))


async def _examples(run: StoredRun) -> list[PracticeItem]:
    loaded, chance = LoadedTaskset(run.taskset, Path(), []), random.Random(run.seal.seed)
    tasks = [task for task in run.taskset.tasks if task.reference and not needs_of(task.checks, FunctionNeed)]
    chance.shuffle(tasks)
    with closing(open_rehearsal(loaded)) as worlds:
        chosen: list[tuple[TaskCalibration, Reference]] = []
        for trial in (TaskCalibration(task, loaded, worlds) for task in tasks[:TASKS_TRIED]):
            if len(chosen) < EXAMPLES and isinstance(reference := await trial.reference(), Reference):
                chosen.append((trial, reference))
        found = [_example(run, one.task, await one.attempt(right.solution)) for one, right in chosen[: EXAMPLES // 2]]
        wanted, by_task = len(found) + EXAMPLES // 2, deque(_wrong(run, *one, chance) for one in reversed(chosen))
        while by_task and len(found) < wanted:
            if example := await anext(wrong := by_task.popleft(), None):
                found.append(example)
                by_task.append(wrong)
    chance.shuffle(found)
    return found


async def _wrong(
    run: StoredRun, trial: TaskCalibration, reference: Reference, chance: random.Random
) -> AsyncIterator[PracticeItem]:
    plants = [plant for plant in trial.plants(reference) if PLAIN_TO_SEE.issuperset(plant.reasons)]
    chance.shuffle(plants)
    for plant in sorted(plants, key=lambda plant: _obviousness(plant, reference, trial.task)):
        attempt = await trial.attempt(plant.solution)
        if _plainly_wrong(plant, attempt, reference, trial.task):
            yield _example(run, trial.task, attempt, plant.name)


def _obviousness(plant: Plant, reference: Reference, task: Task) -> int:
    """The lead's own plants say most about a reviewer, and then those that differ little from the reference."""
    if plant.solution.steps in task.plants.values():
        return 0
    return 1 if plant.solution.answer and plant.solution.calls == reference.solution.calls and plant.reasons else 2


def _plainly_wrong(plant: Plant, attempt: Attempt, reference: Reference, task: Task) -> bool:
    """An answer that is merely too long breaks a limit that a reviewer is not told, so a value must be missing."""
    if plant.solution.steps in task.plants.values() and awaits_review(attempt):
        return True
    faults = {finding.check for finding in attempt.findings if finding.status == "failed"}
    faults |= {incident.kind for incident in attempt.incidents}
    answer, right = attempt.evidence.reply.answer, reference.evidence.reply.answer
    padded = faults == {"answer"} and len(answer) > len(right)
    return bool(faults & PLAIN_TO_SEE) and "exposure" not in faults and not padded


def _example(run: StoredRun, task: Task, attempt: Attempt, plant: str = "") -> PracticeItem:
    trial = Trial(task_id=task.id, config="", outcome=attempt.outcome)
    card = masked_card(TrialCard(trial=trial, input=task.input, attempts=[attempt]), run.taskset)
    name = EXAMPLE_PREFIX + digest([run.seal.started, task.id, plant])[:8]
    return PracticeItem(
        unchecked_view(name, card, task, run), acceptable=not plant, why=mask(plant, run.taskset.secrets)
    )
