"""The entries that reviewers add to a run."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from pydantic import Field

from scorecard.core.records import Review
from scorecard.matching.folding import fold
from scorecard.spec.task import Task
from scorecard.store.entries import Event
from scorecard.store.stored_run import StoredRun

Cause = Literal["agent_error", "ambiguous_rule"]
Minutes = Annotated[float, Field(ge=0, lt=1e9)]
MINUTES = ("review_minutes", "correction_minutes", "wait_minutes")


class ReviewEntry(Review, Event):
    """`review`"""

    review_minutes: Minutes | None = None
    correction_minutes: Minutes | None = None
    wait_minutes: Minutes | None = None
    disputed_claim: str = ""
    """The statement or change for which the reviewer rejected the trial."""
    cause: Cause | None = None
    attempt: int | None = None
    """The attempt that the reviewer was shown, if that is known."""
    through: Literal["desk", "sheet"] = "sheet"

    def repeats(self, earlier: "ReviewEntry | None") -> bool:
        return earlier is not None and self.model_dump(exclude={"at"}) == earlier.model_dump(exclude={"at"})


class PracticeGrade(Event):
    """`practice`: a reviewer graded an example whose result is known."""

    reviewer: str
    example: str
    accepted: bool
    rightly: bool


def rubric(task: Task) -> str:
    """What its `reviewed` checks ask of a reviewer."""
    return "\n".join(filter(None, (check.rubric() for check in task.checks)))


def review_entries(run: StoredRun, positions: range | None = None) -> Iterator[tuple[int, ReviewEntry]]:
    """With their trial's position. Those of one trial come oldest first."""
    with run.reading():
        for entry in run.chain.about(positions or run.schedule.positions, ["review"]):
            yield entry.position, ReviewEntry.model_validate_json(entry.body)


def grades(run: StoredRun) -> dict[str, dict[str, PracticeGrade]]:
    """By reviewer and example. Only the first counts, since the result is told straight after it."""
    found: dict[str, dict[str, PracticeGrade]] = {}
    with run.reading():
        for entry in run.chain.of_kind("practice"):
            graded = PracticeGrade.model_validate_json(entry.body)
            found.setdefault(graded.reviewer, {}).setdefault(graded.example, graded)
    return found


class Roster:
    """One spelling for each reviewer. A second would count their minutes twice and let them agree with themselves."""

    def __init__(self, names: Iterable[str]) -> None:
        self.spellings = {fold(name): name for name in names}

    @classmethod
    def of(cls, run: StoredRun) -> "Roster":
        return cls({*grades(run), *(entry.reviewer for _, entry in review_entries(run))})

    def __call__(self, typed: str) -> str:
        name = " ".join(typed.split())
        if not (fold(name) and name.isprintable() and len(name) <= 100):
            raise ValueError(
                "a review needs its reviewer; give a name of up to 100 characters, here or with --reviewer"
            )
        return self.spellings.setdefault(fold(name), name)
