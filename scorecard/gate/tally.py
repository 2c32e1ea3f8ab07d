"""Totals over a set of trials. Every measure is worked out from these, never from rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from scorecard.core.records import Layer, Outcome
from scorecard.gate.clauses import INCIDENTS

SUMS = (*INCIDENTS, "human_minutes", "review_minutes", "correction_minutes", "wait_minutes", "cost", "seconds")
"""The columns that are added up. Each may be blank."""


class TaskOutcomes(NamedTuple):
    """How the trials of one task went. Tasks of one shape are counted together."""

    completed: int
    judged: int
    trials: int
    taken: int
    """Its trials that were negative tests, and were really taken."""
    exposed: int
    baseline_completed: int = 0
    baseline_trials: int = 0


@dataclass(slots=True)
class Tally:
    """Totals over a set of trials."""

    counts: Counter[str] = field(default_factory=Counter)
    """Trials: all of them under `trials`, and by outcome and the other classes that `RecordGroup.classes` names."""
    sums: dict[str, Fraction] = field(default_factory=lambda: defaultdict(Fraction))
    blank: Counter[str] = field(default_factory=Counter)
    """For each sum, and for `false_done` and `refusals`, the trials that gave nothing to it."""
    shapes: Counter[TaskOutcomes] = field(default_factory=Counter)
    claims: Counter[tuple[str | None, Outcome]] = field(default_factory=Counter)
    layers: Counter[Layer] = field(default_factory=Counter)
    parts: list[int] = field(default_factory=list)
    """The keys by which its records are found again."""

    @property
    def trials(self) -> int:
        return self.counts["trials"]

    @property
    def tasks(self) -> int:
        return self.shapes.total()


def combined(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for tally in tallies:
        total.counts.update(tally.counts)
        total.blank.update(tally.blank)
        total.shapes.update(tally.shapes)
        total.claims.update(tally.claims)
        total.layers.update(tally.layers)
        total.parts += tally.parts
        for name, amount in tally.sums.items():
            total.sums[name] += amount
    total.shapes = +total.shapes
    return total


def missing(trials: int) -> Tally:
    """Assigned trials that have no record: unjudged, and blank in every respect."""
    return Tally(
        counts=Counter(dict.fromkeys(("trials", "unjudged", "unfinished", "missing"), trials)),
        blank=Counter(dict.fromkeys((*SUMS, "false_done", "refusals"), trials)),
    )
