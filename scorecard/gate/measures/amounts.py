"""Measures of minutes, cost and seconds. A blank is not 0."""

from fractions import Fraction

from scorecard.core.sentences import Sentence
from scorecard.gate.clauses import Span
from scorecard.gate.measures.reading import BoundedMeasure, not_computable, not_measured, total
from scorecard.gate.sample import KIND_BLANK, Sample
from scorecard.gate.scorecard import Measure, Unit


def blank_half(sample: Sample) -> str | None:
    """The column of the human minutes that was left blank in rows that give the other."""
    halves = {"correction_minutes": "review_minutes", "review_minutes": "correction_minutes"}
    return next((half for half, other in halves.items() if sample.blank(other) < sample.blank("human_minutes")), None)


def blank_gap(name: str, sample: Sample) -> Sentence | None:
    blank, trials = sample.blank(name), sample.own.trials + sample.maybe.trials
    if name == "human_minutes" and (column := blank_half(sample)):
        return Sentence(
            "The minutes are incomplete for {blank} of {trials} trials: {column} has blanks.",
            blank=blank,
            trials=trials,
            column=column,
        )
    if blank == trials:
        return Sentence("No trial has a recorded value.")
    if blank:
        return Sentence("It was not recorded for {blank} of {trials} trials.", blank=blank, trials=trials)
    return None


def amount(name: str, unit: Unit, sample: Sample) -> BoundedMeasure:
    found, gap = sample.own.sums[name], blank_gap(name, sample)
    reading = total(unit, found, None if gap else found + sample.maybe.sums[name], gap)
    reading.measure.estimate = unit == "cost" and sample.own.counts["estimated"] > 0
    return reading


def per_completed(name: str, unit: Unit, sample: Sample) -> BoundedMeasure:
    whole, span = amount(name, unit, sample)
    own, maybe = sample.own.counts, sample.maybe.counts
    if span is None:
        return not_measured(unit, whole.reason)
    if span.greatest is None:
        return not_computable(unit, whole.reason)
    if not own["completed"]:
        return not_computable(unit, Sentence("No trial was completed."))
    most_completed = own["completed"] + own["unjudged"] + maybe["completed"] + maybe["unjudged"]
    return BoundedMeasure(
        Measure(state="measured", value=float(span.least / own["completed"]), unit=unit, estimate=whole.estimate),
        Span(span.least / most_completed, span.greatest / own["completed"]),
    )


def percentile(name: str, sample: Sample) -> BoundedMeasure:
    least, greatest = (sample.seconds.get(rank) for rank in sample.ranks(name))
    gap = blank_gap("seconds", sample)
    if sample.maybe.trials:
        gap = gap or KIND_BLANK
    if sample.seconds and least is None:
        return not_computable("seconds", gap)
    return total("seconds", Fraction(str(least or 0)), None if greatest is None else Fraction(str(greatest)), gap)
