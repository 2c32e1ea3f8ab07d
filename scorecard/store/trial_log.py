"""All entries about one trial, folded into its record row."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from scorecard.core.records import INCIDENT_KINDS, Attempt, IncidentKind, Outcome, Review
from scorecard.store.entries import AttemptRecord
from scorecard.store.seal import Slot

NEVER_RAN = "it never ran"


@dataclass(slots=True)
class TrialLog:
    slot: Slot
    records: list[AttemptRecord] = field(default_factory=list)
    """One for each attempt."""
    attempts: list[Attempt] = field(default_factory=list)
    """The same attempts in full, where the evidence was asked for."""
    reviews: dict[str, Review] = field(default_factory=dict)

    def add(self, record: AttemptRecord, attempt: Attempt | None) -> None:
        """What a reviewer made of an earlier attempt says nothing about this one. Their minutes were still spent."""
        self.records.append(record)
        self.attempts += [attempt] if attempt else []
        self.reviews = {name: review.model_copy(update={"accepted": None}) for name, review in self.reviews.items()}

    @property
    def last(self) -> AttemptRecord | None:
        return self.records[-1] if self.records else None

    @property
    def is_open(self) -> bool:
        """Whether a resume runs it."""
        return self.last is None or self.last.end_type == "error"

    @property
    def incidents(self) -> Counter[IncidentKind]:
        """Over all attempts. One key or source counts once; each blocked call counts."""
        found = {
            (kind, subject, number if kind == "forbidden_action" else 0)
            for number, record in enumerate(self.records)
            for kind, subject in record.incidents
        }
        return Counter(kind for kind, _, _ in found)

    @property
    def accepted(self) -> bool | None:
        verdicts = [review.accepted for review in self.reviews.values() if review.accepted is not None]
        return all(verdicts) if verdicts else None

    def outcome(self) -> tuple[Outcome, str | None]:
        """With its reason. A reviewer can reject a trial or settle a `reviewed` check, but never overrule a check."""
        if (last := self.last) is None:
            return "unjudged", NEVER_RAN
        earlier = next((record for record in self.records[:-1] if record.incidents), None)
        if earlier and last.end_type != "error" and last.outcome not in ("timed_out", "failed"):
            return "failed", f"in an earlier attempt, {earlier.reason}"
        if last.outcome == "completed" or last.awaits_review:
            if self.accepted is False:
                return "failed", "a reviewer rejected it"
            if self.accepted:
                return "completed", None
        return last.outcome, last.reason

    def _cost_is_estimated(self) -> bool:
        """An attempt that began and gave no cost was not free, so the others' sum is then only an estimate."""
        priced = {record.cost is not None for record in self.records if record.snapshot}
        return len(priced) > 1 or any(record.cost_estimated for record in self.records)

    def columns(self, *, calls_seen: bool) -> dict[str, object]:
        """Its part of a `Trial`."""
        outcome, reason = self.outcome()
        columns: dict[str, object] = {"outcome": outcome, "reason": reason}
        if last := self.last:
            found, none = self.incidents, None if self.is_open else 0
            columns |= {
                "start_state": last.start_state,
                "end_type": last.end_type,
                "claim": last.claim,
                "incidents": [kind for kind in INCIDENT_KINDS if kind in found],
                "duplicates": found.get("duplicate", none),
                "exposures": found.get("exposure", none),
                "forbidden_actions": found.get("forbidden_action", none if calls_seen else None),
                "provider_refusal": last.provider_refusal,
                "failed_layers": last.failed_layers,
                "seconds": None if self.is_open else last.seconds,
                "cost": None if last.cost is None else sum(record.cost or 0 for record in self.records),
                "cost_estimated": self._cost_is_estimated(),
                "tokens": None if last.tokens is None else sum(record.tokens or 0 for record in self.records),
            }
        if reviews := self.reviews.values():
            review, correction = (
                _total(r.review_minutes for r in reviews),
                _total(r.correction_minutes for r in reviews),
            )
            columns |= {
                "accepted": self.accepted,
                "review_minutes": review,
                "correction_minutes": correction,
                "human_minutes": _total([review, correction]),
                "wait_minutes": _total(r.wait_minutes for r in reviews),
            }
        return columns


def _total(minutes: Iterable[float | None]) -> float | None:
    """A blank is not 0, so it leaves the total unknown."""
    parts = list(minutes)
    return None if None in parts else round(sum(filter(None, parts)), 6)
