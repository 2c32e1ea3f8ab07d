"""The trials as the page holds them: small rows, and evidence that is stored once and parsed only when shown."""

from collections.abc import Iterable
from typing import Any

from pydantic_core import to_json

from scorecard.core.records import Attempt, TrialCard

MOST_TRIALS = 50_000
NOT_SHOWN = {
    "run",
    "position",
    "config_version",
    "restricted_at_hand",
    "sandboxed",
    "forbidden_actions",
    "failed_layers",
}


class TrialData:
    """A row's `input` and `attempts` are places in `pieces`, each a line of JSON. Its `answer` is one in `answers`."""

    def __init__(self, cards: Iterable[TrialCard]) -> None:
        self.rows: list[dict[str, Any]] = []
        self.pieces: dict[bytes, int] = {}
        self.answers: dict[str, int] = {}
        self.left_out = 0
        for card in cards:
            if len(self.rows) < MOST_TRIALS or (card.trial.incidents and len(self.rows) < 2 * MOST_TRIALS):
                self.rows.append(self._row(card))
            else:
                self.left_out += 1

    def _row(self, card: TrialCard) -> dict[str, Any]:
        row = card.trial.model_dump(exclude=NOT_SHOWN, exclude_defaults=True)
        if card.trial.answer is not None:
            row["answer"] = self.answers.setdefault(card.trial.answer, len(self.answers))
        if card.input is not None:
            row["input"] = self._piece(card.input)
        if card.attempts:
            row["attempts"] = [self._attempt(attempt) for attempt in card.attempts]
        if card.reviews:
            row["reviews"] = card.reviews
        return row

    def _attempt(self, attempt: Attempt) -> list[int]:
        """In the order in which `attemptsOf` in common.js unpacks it."""
        evidence = attempt.evidence
        judged = {"outcome": attempt.outcome, "faults": attempt.faults_fired, "calls_seen": evidence.calls_seen}
        state = {"changes": evidence.changes, "history": evidence.history, "checkers": evidence.checkers}
        parts = judged, state, evidence.before, evidence.reply, attempt.findings, attempt.incidents, *evidence.calls
        return [self._piece(part) for part in parts]

    def _piece(self, value: object) -> int:
        return self.pieces.setdefault(to_json(value, inf_nan_mode="strings", fallback=str), len(self.pieces))
