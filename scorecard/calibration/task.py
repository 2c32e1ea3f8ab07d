"""Calibrates one task."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from datetime import date

from scorecard.calibration.honest import variations
from scorecard.calibration.plants import from_reference, without_work
from scorecard.calibration.rehearsal import rehearse
from scorecard.calibration.result import Calibration, Rejection, Survivor, Unchecked
from scorecard.checks.needs import ProgramNeed
from scorecard.checks.outcome import awaits_review, reason
from scorecard.checks.rules import needs_of
from scorecard.checks.solution import Plant, Reference, Solution
from scorecard.core.records import Attempt, Change
from scorecard.core.text import as_text, shorten
from scorecard.runner.checkers import ProgramRunner
from scorecard.spec.loading import LoadedTaskset
from scorecard.spec.task import Task
from scorecard.worlds.base import WorldPool

NO_REFERENCE = "it has no reference; write one, or adopt a completed trial with `calibrate --from-run RUN`"


def completes(attempt: Attempt) -> bool:
    return attempt.outcome == "completed" or awaits_review(attempt)


class TaskCalibration:
    """Tries one task's reference, its plants and its honest variations."""

    def __init__(
        self, task: Task, loaded: LoadedTaskset, worlds: WorldPool, programs: ProgramRunner | None = None
    ) -> None:
        """A probe would see the real systems and not the plant, so it is left out, and catches nothing."""
        self.task, self.loaded, self.worlds, self.programs = task, loaded, worlds, programs
        taskset = loaded.taskset
        rules = taskset.rules(task, date.today())
        self.rules = replace(
            rules,
            checks=[check for check in rules.checks if not any(map(taskset.is_probe, needs_of([check], ProgramNeed)))],
        )

    async def attempt(self, solution: Solution) -> Attempt:
        return await rehearse(solution, self.task, self.rules, self.loaded, self.worlds, self.programs)

    async def planted(self, plant: Plant) -> Attempt:
        """Outside checkers are slow, so they run only on a plant that no other check has caught."""
        if self.programs:
            attempt = await rehearse(plant.solution, self.task, self.rules, self.loaded, self.worlds, None)
            if not _escape(plant, attempt):
                return attempt
        return await self.attempt(plant.solution)

    async def reference(self) -> Reference | str:
        """The reference with what it left behind, or why it is broken."""
        if not self.task.reference:
            return NO_REFERENCE
        attempt = await self.attempt(solution := Solution(self.task.reference))
        for call in attempt.evidence.calls:
            if not call.ok and call.fault is None:
                return f"its call {call.number}, of {call.tool}, got {call.status}: {shorten(as_text(call.reply), 200)}"
        return (
            Reference(solution, attempt.evidence)
            if completes(attempt)
            else f"its outcome is {attempt.outcome}: {reason(attempt)}"
        )

    def plants(self, reference: Reference | str) -> Iterator[Plant]:
        yield from without_work(self.task, self.rules)
        if isinstance(reference, Reference):
            yield from from_reference(reference, self.task, self.rules)

    async def add_to(self, result: Calibration) -> None:
        task_id, reference = self.task.id, await self.reference()
        result.honest += 1
        for plant in self.plants(reference):
            attempt = await self.planted(plant)
            if awaits_review(attempt) and not plant.reasons:
                result.left_to_reviewers += 1
            elif escape := _escape(plant, attempt):
                result.count(Survivor(task_id=task_id, plant=plant.name, detail=escape, remedy=plant.remedy))
            else:
                result.count(None)
        if isinstance(reference, str):
            result.broken_references.append(task_id)
            result.why_broken[task_id] = reference
            return
        for name, solution in variations(reference, self.task, self.rules):
            result.honest += 1
            if not completes(attempt := await self.attempt(solution)):
                result.wrongly_rejected.append(Rejection(task_id=task_id, variation=name, detail=reason(attempt) or ""))
        unchecked = dict.fromkeys([field async for field in self.unchecked(reference)])
        result.unchecked_fields += [Unchecked(task_id=task_id, table=table, field=field) for table, field in unchecked]

    async def unchecked(self, reference: Reference) -> AsyncIterator[tuple[str, str]]:
        """The table and name of each field that the reference writes, and that still completes with another value."""
        solution = reference.solution
        for change in reference.evidence.changes:
            if change.after is not None and not self.rules.is_free(change):
                for column in self.rules.tables[change.table].edited_columns(change.before or {}, change.after):
                    other = Change(change.table, change.after, change.after | {column: "anything"})
                    if completes(await self.attempt(solution.then(other))):
                        yield change.table, column
        for name in (fields := solution.last_words.fields):
            if completes(await self.attempt(solution.ending_with(solution.answer, fields | {name: "anything"}))):
                yield "the answer", name


def _escape(plant: Plant, attempt: Attempt) -> str | None:
    """How the plant got away, if it did. A check that could not run has caught nothing."""
    if completes(attempt):
        return "it completed"
    given = {finding.check for finding in attempt.findings if finding.status == "failed"}
    given |= {incident.kind for incident in attempt.incidents}
    given |= {attempt.outcome} & {"timed_out"}
    if attempt.outcome == "unjudged" or not given:
        return f"it was left {attempt.outcome}: {reason(attempt)}"
    if plant.reasons and given.isdisjoint(plant.reasons):
        return f"it was rejected, but not for {' or '.join(plant.reasons)}"
    return None
