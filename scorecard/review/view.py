"""What a reviewer is shown. It is built field by field, so that nothing about the configuration comes along."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from scorecard.checks.outcome import awaits_review
from scorecard.checks.reviewed import Reviewed
from scorecard.core.records import (
    Attempt,
    Call,
    Change,
    Claim,
    EndType,
    Finding,
    Incident,
    Outcome,
    Snapshot,
    Source,
    TrialCard,
)
from scorecard.spec.task import Task
from scorecard.spec.taskset import SealedTaskset
from scorecard.store.entries import INTERRUPTED
from scorecard.store.reviews import rubric
from scorecard.store.stored_run import StoredRun

MOST_SOURCES = 12
EXAMPLE_PREFIX = "example-"


class CheckSummary(BaseModel):
    """What the checks made of it, before any review."""

    outcome: Outcome
    awaits_review: bool
    findings: list[Finding]
    incidents: list[Incident]


class ReviewItem(BaseModel):
    """All that a reviewer is shown of one trial or example."""

    id: str
    attempt: int
    task_id: str
    kind: str
    requester: str | None
    today: str
    task: str
    rubric: str
    answer: str
    fields: dict[str, Any]
    claim: Claim | None
    end_type: EndType
    changes: list[Change]
    calls: list[Call]
    start: Snapshot
    """The rows that the task declares."""
    sources: list[Source]
    """Unrestricted ones: those that the agent read come first."""
    checked: CheckSummary | None = None


@dataclass(frozen=True)
class PracticeItem:
    """A result whose worth is known: a reference, or a plant."""

    shown: ReviewItem
    acceptable: bool
    why: str


def has_ended(card: TrialCard) -> bool:
    """An attempt that is still under way reads as interrupted, and must not be judged by that."""
    return bool(card.attempts) and card.attempts[-1].evidence.reply.reason != INTERRUPTED


def unchecked_view(name: str, card: TrialCard, task: Task, run: StoredRun) -> ReviewItem:
    """Of a masked card with at least one attempt."""
    attempt = card.attempts[-1]
    evidence, reply = attempt.evidence, attempt.evidence.reply
    return ReviewItem(
        id=name,
        attempt=len(card.attempts),
        task_id=task.id,
        kind=task.kind,
        requester=task.requester,
        today=str(run.taskset.today or run.seal.started.date()),
        task=card.input or "",
        rubric=rubric(task),
        answer=reply.answer,
        fields=reply.fields,
        claim=reply.claim,
        end_type=reply.end_type,
        changes=evidence.changes,
        calls=evidence.calls,
        start=task.start,
        sources=_sources(attempt, task, run.taskset),
    )


def trial_view(run: StoredRun, card: TrialCard) -> ReviewItem:
    position, last = card.trial.position or 0, card.attempts[-1]
    shown = unchecked_view(run.trial_id(position), card, run.task(run.schedule.slot(position)), run)
    incidents = [incident for attempt in card.attempts for incident in attempt.incidents]
    fails = bool(incidents) and last.outcome != "timed_out" and shown.end_type != "error"
    shown.checked = CheckSummary(
        outcome="failed" if fails else last.outcome,
        awaits_review=awaits_review(last) and not fails,
        findings=[finding for finding in last.findings if finding.check != Reviewed.name],
        incidents=incidents,
    )
    return shown


def _sources(attempt: Attempt, task: Task, taskset: SealedTaskset) -> list[Source]:
    read = {name for call in attempt.evidence.calls for name in call.read}
    unrestricted = (source for source in taskset.sources_of(task) if not source.restricted)
    return sorted(unrestricted, key=lambda source: source.id not in read)[:MOST_SOURCES]
