"""The mean of the kinds' completion rates, each counted as the contract weighs it."""

from fractions import Fraction

from scorecard.core.sentences import Sentence
from scorecard.gate.clauses import Span
from scorecard.gate.measures.completion import completion_rate, sample_size
from scorecard.gate.measures.reading import Reading, not_computable
from scorecard.gate.sample import KIND_BLANK, Sample
from scorecard.gate.scorecard import Measure
from scorecard.gate.statistics import wilson


def weighted_completion_rate(whole: Sample) -> Reading:
    """Its range takes each kind at its own extreme, and its interval the sample size that the weights leave."""
    if reason := _obstacle(whole):
        return not_computable("rate", reason)
    weights = {name: Fraction(str(entry.weight)) for name, entry in whole.weights.items() if entry.weight}
    value = least = greatest = Fraction(0)
    variance, all_weight = 0.0, sum(weights.values())
    for name, weight in weights.items():
        if (kind := whole.kind(name)) is None:
            return not_computable("rate", Sentence('There are no trials of the kind "{kind}".', kind=name))
        rate, span = completion_rate(kind)
        if span is None or span.greatest is None:
            return not_computable("rate", rate.reason)
        share = weight / all_weight
        value += share * Fraction(kind.own.counts["completed"], kind.own.trials)
        least, greatest = least + share * span.least, greatest + share * span.greatest
        variance += float(share) ** 2 / sample_size(kind)
    low, high = wilson(float(value) / variance, 1 / variance)
    measure = Measure(state="measured", value=float(value), unit="rate", low=low, high=high)
    return Reading(measure, Span(least, greatest))


def _obstacle(whole: Sample) -> Sentence | None:
    if not whole.weights:
        return Sentence("The contract gives no weights.")
    if sum(kind.own.trials for kind in whole.kinds.values()) < whole.own.trials - whole.own.counts["missing"]:
        return KIND_BLANK
    weighed = {id(whole.kind(name)) for name in whole.weights}
    for name, kind in whole.kinds.items():
        if kind.own.trials and id(kind) not in weighed:
            return Sentence('The contract gives no weight to the kind "{kind}".', kind=name)
    return None
