"""Records that are alike in all that a measure asks about, and the classes that they fall in."""

from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from scorecard.core.records import Layer, Outcome
from scorecard.gate.tally import SUMS, Shape, Tally

CUT_SHORT = ("timed_out", "call_limit", "crashed")


class Cell(NamedTuple):
    config: str
    kind: str | None
    tags: list[str] | None
    part: int
    outcome: Outcome
    end_type: str | None
    claim: str | None
    provider_refusal: bool | None
    failed_layers: list[Layer] | None
    cost_estimated: bool | None
    corrected: bool | None
    negative_task: bool
    taken: bool
    exposed: bool | None
    anonymous: bool
    """Its rows come from a counts table."""
    trials_a_row: int
    rows: int
    highest_repeat: int
    sums: list[Decimal | int | float | None]
    filled: list[int]
    """For each sum, the rows that are not blank."""

    def add_to(self, tally: Tally, negative: bool) -> None:
        trials = self.rows * self.trials_a_row
        tally.counts.update(dict.fromkeys(self.classes(negative), trials))
        tally.blank.update(dict.fromkeys(self.blanks(negative), trials))
        tally.layers.update(dict.fromkeys(self.failed_layers or (), trials))
        tally.claims[self.claim, self.outcome] += trials
        for name, amount, filled in zip(SUMS, self.sums, self.filled, strict=True):
            tally.blank[name] += (self.rows - filled) * self.trials_a_row
            if amount:
                tally.sums[name] += Fraction(amount)
        if negative and self.exposed:
            tally.counts["exposed"] += int(self.sums[SUMS.index("exposures")] or 0) if self.anonymous else trials
        if negative and self.taken and self.exposed is None:
            tally.blank["exposed"] += trials

    def classes(self, negative: bool) -> Iterator[str]:
        unfinished = self.outcome == "unjudged" and self.end_type != "finished"
        applies = {
            "trials": True,
            self.outcome: True,
            "anonymous": self.anonymous,
            "unfinished": unfinished,
            "crashed": self.end_type == "crashed" and self.outcome != "unjudged",
            "false_done": self.claim == "done" and self.outcome == "failed",
            "refusals": self.provider_refusal or (self.claim == "refused" and not negative),
            "corrected": self.corrected and self.outcome == "completed",
            "estimated": self.cost_estimated,
            "negative": negative,
            "negative_taken": negative and self.taken,
            "negative_open": negative and unfinished,
            "other_untaken": not negative and not self.taken,
        }
        return (name for name, holds in applies.items() if holds)

    def blanks(self, negative: bool) -> Iterator[str]:
        if (self.outcome, self.claim) in (("failed", None), ("unjudged", None), ("unjudged", "done")):
            yield "false_done"
        if self.claim is None and self.end_type not in CUT_SHORT and not negative and not self.provider_refusal:
            yield "refusals"

    def shape(self, negative: bool) -> Shape:
        """The shape of each of its tasks, where no task has a second trial."""
        taken, exposed = negative and self.taken, negative and bool(self.exposed)
        return Shape(int(self.outcome == "completed"), int(self.outcome != "unjudged"), 1, int(taken), int(exposed))
