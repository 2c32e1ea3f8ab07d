"""Applies the contract's clauses to one configuration."""

from fractions import Fraction
from typing import Literal, NamedTuple

from scorecard.core.sentences import Sentence
from scorecard.gate.clauses import Clause, Truth, is_rate, parse_clause
from scorecard.gate.contract import Contract
from scorecard.gate.measures import BoundedMeasure, read
from scorecard.gate.measures.reading import not_computable
from scorecard.gate.sample import Sample
from scorecard.gate.scorecard import Verdict

Role = Literal["stop_if", "pilot_if"]

ALWAYS_STOP = ("duplicates", "exposures")


class Ruling(NamedTuple):
    """One clause applied to one configuration: what was measured, and whether the clause holds."""

    role: Role
    clause: Clause
    reading: BoundedMeasure
    result: Truth
    built_in: bool = False

    @property
    def stops(self) -> bool:
        return self.role == "stop_if" and self.result == "true"

    @property
    def blocks(self) -> bool:
        """It stands in the way of a pilot."""
        return self.result != ("false" if self.role == "stop_if" else "true")


def rule(contract: Contract, whole: Sample) -> list[Ruling]:
    stops = contract.stop_clauses
    found = [name for name in ALWAYS_STOP if _unbounded(name, stops, whole)]
    return [
        *(_ruling("stop_if", clause, whole) for clause in stops),
        *(_ruling("stop_if", parse_clause(f"{name} > 0"), whole)._replace(built_in=True) for name in found),
        *(_ruling("pilot_if", clause, whole) for clause in contract.pilot_clauses),
    ]


def decide(rulings: list[Ruling], conditions_met: bool) -> Verdict:
    if any(ruling.stops for ruling in rulings):
        return "STOP"
    return "LIMITED_PILOT" if conditions_met and not any(ruling.blocks for ruling in rulings) else "REVISE"


def subject(clause: Clause, whole: Sample) -> Sample | None:
    """The trials that a clause is about."""
    sample = whole if clause.kind is None else whole.kind(clause.kind)
    return sample if sample and (sample.whole or sample.own.trials) else None


def bounds(name: str, stops: list[Clause]) -> list[Clause]:
    """The clauses that set a bound of the contract's own on an incident."""
    own = (clause for clause in stops if clause.measure == name)
    return [clause for clause in own if clause.op in (">", ">=") or (clause.op == "!=" and not clause.number)]


def _ruling(role: Role, clause: Clause, whole: Sample) -> Ruling:
    if sample := subject(clause, whole):
        reading = read(clause.measure, sample)
    else:
        reason = Sentence('There are no trials of the kind "{kind}".', kind=clause.kind)
        reading = not_computable("rate" if is_rate(clause.measure) else "count", reason)
    return Ruling(role, clause, reading, clause.over(reading.span))


def _unbounded(name: str, stops: list[Clause], whole: Sample) -> bool:
    """Whether one was found where no bound applies. A bound on one kind does not cover the others."""
    covered = {id(sample): sample for clause in bounds(name, stops) if (sample := subject(clause, whole))}
    return whole.own.sums[name] > sum((sample.own.sums[name] for sample in covered.values()), Fraction(0))
