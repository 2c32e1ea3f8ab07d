"""What the desk does for a reviewer: a queue, one item at a time, and saving."""

import random
from collections.abc import Sequence
from typing import Any

from scorecard.core.errors import BadInput
from scorecard.review.view import PracticeItem, has_ended, trial_view
from scorecard.store.entries import event_entry
from scorecard.store.reviews import PracticeGrade, ReviewEntry, Roster, grades, review_entries
from scorecard.store.stored_run import StoredRun
from scorecard.store.trial_log import TrialLog

Payload = dict[str, Any]


def shuffle(items: list[Any], run: StoredRun, reviewer: str | None) -> None:
    """Each reviewer has an order of their own, and the same one every time."""
    random.Random(f"{run.seal.seed} {reviewer}").shuffle(items)


def grade(example: PracticeItem, reviewer: str, accepted: bool) -> PracticeGrade:
    return PracticeGrade(
        reviewer=reviewer, example=example.shown.id, accepted=accepted, rightly=accepted == example.acceptable
    )


class Desk:
    """Hands a reviewer the items of a run one at a time, and saves their reviews.

    A reviewer gets their own entries and never another's, so that agreement means something.
    """

    def __init__(self, run: StoredRun, examples: Sequence[PracticeItem]) -> None:
        self.run, self.roster = run, Roster.of(run)
        self.examples = {example.shown.id: example for example in examples}

    def queue(self, typed_name: str) -> Payload:
        """The examples, then each trial that has run so far."""
        run = self.run
        run.chain.refresh()
        self.roster = Roster.of(run)
        reviewer, logs = self.roster(typed_name), list(run.logs())
        shuffle(logs, run, reviewer)
        graded = grades(run).get(reviewer, {})
        items = [_listed(name, True, graded[name].accepted if name in graded else None) for name in self.examples]
        ended = list(filter(self._has_ended, logs))
        for log in ended:
            own = log.reviews.get(reviewer)
            items.append(_listed(run.trial_id(log.slot.position), False, own.accepted if own else None))
        return {"reviewer": reviewer, "items": items, "not_run": len(logs) - len(ended)}

    def item(self, typed_name: str, name: str) -> Payload:
        self.run.chain.refresh()
        reviewer = self.roster(typed_name)
        if example := self.examples.get(name):
            graded = grades(self.run).get(reviewer, {}).get(name)
            lesson = graded and {"rightly": graded.rightly, "acceptable": example.acceptable, "why": example.why}
            return {"shown": example.shown, "saved": graded, "lesson": lesson}
        place = self._place(name)
        card = next(self.run.cards(place, masked=True))
        if not has_ended(card):
            raise BadInput(f"trial {name} has not come to its end; reload the page")
        saved = self._saved(reviewer, place)
        if saved:
            saved.accepted = next(review.accepted for review in card.reviews if review.reviewer == reviewer)
        return {"shown": trial_view(self.run, card), "saved": saved}

    def save(self, name: str, entry: ReviewEntry) -> None:
        """Saving the same entry again adds nothing, so the page may retry."""
        run = self.run
        run.chain.refresh()
        entry.reviewer, entry.through = self.roster(entry.reviewer), "desk"
        if entry.accepted is None:
            raise BadInput("the entry has no decision; accept or reject first")
        if example := self.examples.get(name):
            if name not in grades(run).get(entry.reviewer, {}):
                run.chain.append(event_entry("practice", grade(example, entry.reviewer, entry.accepted)))
            return
        place = self._place(name)
        log = next(run.logs(place))
        if not self._has_ended(log) or entry.attempt != len(log.records):
            raise BadInput(f"trial {name} has been run again since it was shown; reload the page")
        if not entry.repeats(self._saved(entry.reviewer, place)):
            run.chain.append(event_entry("review", entry, place.start))

    def _has_ended(self, log: TrialLog) -> bool:
        place = range(log.slot.position, log.slot.position + 1)
        return not log.is_open or (bool(log.records) and has_ended(next(self.run.cards(place))))

    def _place(self, name: str) -> range:
        if (position := self.run.position(name)) is None:
            raise BadInput(f'run "{self.run.name}" has no trial "{name}"; reload the page')
        return range(position, position + 1)

    def _saved(self, reviewer: str, place: range) -> ReviewEntry | None:
        return {entry.reviewer: entry for _, entry in review_entries(self.run, place)}.get(reviewer)


def _listed(name: str, example: bool, accepted: bool | None) -> Payload:
    return {"id": name, "example": example, "accepted": accepted}
