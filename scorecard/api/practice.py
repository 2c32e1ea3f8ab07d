"""Example results with a known worth, on which reviewers are checked."""

import random
from collections.abc import Iterator
from contextlib import closing
from itertools import islice, zip_longest
from pathlib import Path

from scorecard.calibration.task import TaskCalibration
from scorecard.checks.outcome import awaits_review
from scorecard.checks.solution import Plant, Reference
from scorecard.core.data import digest
from scorecard.core.records import Attempt, Trial, TrialCard
from scorecard.matching.secrets import mask
from scorecard.review.view import EXAMPLE_PREFIX, Example, unchecked_view
from scorecard.spec.loading import LoadedTaskset
from scorecard.spec.task import Task
from scorecard.store.masking import masked_card
from scorecard.store.stored_run import StoredRun
from scorecard.worlds.opening import open_worlds

EXAMPLES = 6
TASKS_TRIED = 30
PLAIN_TO_SEE = {"answer", "fields", "rows", "grounded", "duplicate"}
"""Faults that show in the answer or the state difference, against the task and its sources.

A stray row is left out, since its cells say that it was planted.
"""


def examples(run: StoredRun) -> list[Example]:
    """References and plants in equal parts, as far as the taskset has them, and the same ones every time.

    No real system is reached and no outside checker runs, so a task that needs one gives no example.
    """
    taskset, chance = run.taskset, random.Random(run.seal.seed)
    tasks = [task for task in taskset.tasks if task.reference]
    chance.shuffle(tasks)
    with closing(open_worlds(LoadedTaskset(taskset, Path(), []), rehearsal=True)) as worlds:
        trials = (TaskCalibration(task, taskset, worlds) for task in tasks[:TASKS_TRIED])
        sound = ((trial, reference) for trial in trials if isinstance(reference := trial.reference(), Reference))
        chosen = list(islice(sound, EXAMPLES))
        right = [_example(run, one.task, one.attempt(reference.solution)) for one, reference in chosen[: EXAMPLES // 2]]
        by_task = [_wrong(run, one, reference, chance) for one, reference in reversed(chosen)]
        in_turn = (example for turn in zip_longest(*by_task) for example in turn if example)
        found = [*right, *islice(in_turn, EXAMPLES // 2)]
    chance.shuffle(found)
    return found


def _wrong(run: StoredRun, trial: TaskCalibration, reference: Reference, chance: random.Random) -> Iterator[Example]:
    plants = [plant for plant in trial.plants(reference) if PLAIN_TO_SEE.issuperset(plant.reasons)]
    chance.shuffle(plants)
    for plant in sorted(plants, key=lambda plant: _obviousness(plant, reference, trial.task)):
        attempt = trial.attempt(plant.solution)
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


def _example(run: StoredRun, task: Task, attempt: Attempt, plant: str = "") -> Example:
    trial = Trial(task_id=task.id, config="", outcome=attempt.outcome)
    card = masked_card(TrialCard(trial=trial, input=task.input, attempts=[attempt]), run.taskset)
    name = EXAMPLE_PREFIX + digest([run.seal.started, task.id, plant])[:8]
    return Example(unchecked_view(name, card, task, run), acceptable=not plant, why=mask(plant, run.taskset.secrets))
