"""Rates of completion: plain, weighted by kind, and as a gain over the baseline.

Each comes with the range that the open trials leave possible.
"""

from collections import Counter
from fractions import Fraction
from math import comb

from scorecard.core.sentences import Sentence
from scorecard.gate.clauses import Span
from scorecard.gate.measures.reading import BoundedMeasure, not_computable, rate_measure
from scorecard.gate.sample import KIND_BLANK, NO_TASK_IDS, Sample, breakage
from scorecard.gate.scorecard import Measure
from scorecard.gate.statistics import effective_size, paired_interval, wilson


def _broken(sample: Sample) -> BoundedMeasure | None:
    reason = sample.frame.broken or breakage(sample.own)
    return not_computable("rate", reason) if reason else None


def _extremes(sample: Sample) -> tuple[tuple[int, int], tuple[int, int]]:
    """(completed, trials) if everything open went badly, and if everything went well."""
    own, maybe = sample.own.counts, sample.maybe.counts
    could_fail, could_pass = maybe["trials"] - maybe["completed"], maybe["completed"] + maybe["unjudged"]
    best = own["completed"] + own["unjudged"] + could_pass
    return (own["completed"], own["trials"] + could_fail), (best, own["trials"] + could_pass)


def _span(sample: Sample) -> Span:
    worst, best = _extremes(sample)
    return Span(Fraction(*worst), Fraction(*best))


def sample_size(sample: Sample) -> float:
    """What the assigned trials are worth as independent ones. A missing trial counts as not completed."""
    frame, tasks = sample.frame, Counter[tuple[int, int]]()
    planned = sample.whole and frame.assigned_known
    for shape, count in sample.own.shapes.items():
        tasks[shape.completed, frame.repeats if planned else shape.trials] += count
    if planned:
        tasks[0, frame.repeats] += frame.unseen_tasks
    return effective_size(tasks, sample.own.trials)


def completion_rate(sample: Sample) -> BoundedMeasure:
    completed = sample.own.counts["completed"]
    return _broken(sample) or BoundedMeasure(
        rate_measure(completed, sample.own.trials, sample_size(sample)), _span(sample)
    )


def judged_completion_rate(sample: Sample) -> BoundedMeasure:
    judged, tasks = sample.own.trials - sample.own.counts["unjudged"], Counter[tuple[int, int]]()
    for shape, count in sample.own.shapes.items():
        tasks[shape.completed, shape.judged] += count
    completed = sample.own.counts["completed"]
    return _broken(sample) or BoundedMeasure(
        rate_measure(completed, judged, effective_size(tasks, judged)), _span(sample)
    )


def completion_rate_low(sample: Sample) -> BoundedMeasure:
    """With repeats, open trials also move the sample size, which lies between the tasks and the trials."""
    rate = completion_rate(sample)
    if rate.span is None or rate.measure.low is None:
        return rate
    least = greatest = rate.measure.low
    worst, best = _extremes(sample)
    if worst != best:
        size = worst[1] if sample.frame.repeats == 1 else max(1, sample.own.tasks)
        least, greatest = wilson(worst[0] / worst[1] * size, size)[0], wilson(*best)[0]
    measure = Measure(state="measured", value=rate.measure.low, unit="rate")
    return BoundedMeasure(measure, Span(Fraction(least), Fraction(greatest)))


def pass_k(k: int, sample: Sample) -> BoundedMeasure:
    repeats, unseen = sample.frame.repeats, sample.frame.unseen_tasks
    if k > repeats:
        reason = Sentence("It needs {k} repeats of each task, and there were {repeats}.", k=k, repeats=repeats)
        return not_computable("rate", reason)
    if broken := _broken(sample):
        return broken
    if sample.own.counts["anonymous"]:
        return not_computable("rate", NO_TASK_IDS)
    if not sample.own.tasks:
        return not_computable("rate", KIND_BLANK)
    shapes, ways = sample.own.shapes.items(), comb(repeats, k)
    passed = Fraction(sum(comb(shape.completed, k) * count for shape, count in shapes), ways)
    could_pass = Fraction(sum(comb(shape.completed + repeats - shape.judged, k) * n for shape, n in shapes), ways)
    further = unseen + sample.maybe.tasks
    tasks = sample.own.tasks + further
    value = passed / (tasks if sample.whole else sample.own.tasks)
    return BoundedMeasure(
        Measure(state="measured", value=float(value), unit="rate"), Span(passed / tasks, (could_pass + further) / tasks)
    )


def weighted_completion_rate(whole: Sample) -> BoundedMeasure:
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
    return BoundedMeasure(measure, Span(least, greatest))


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


def differences(sample: Sample) -> Counter[Fraction]:
    """How many tasks have each difference between their rate and the baseline's."""
    found: Counter[Fraction] = Counter()
    for shape, count in sample.own.shapes.items():
        baseline = Fraction(shape.baseline_completed, shape.baseline_trials)
        found[Fraction(shape.completed, shape.trials) - baseline] += count
    return found


def gain(sample: Sample) -> BoundedMeasure:
    """Without its p-value, which no clause needs and which is costly."""
    if reason := sample.frame.unpaired or sample.frame.broken or breakage(sample.own):
        return not_computable("rate", reason)
    if sample.maybe.tasks or not sample.own.tasks:
        return not_computable("rate", KIND_BLANK)
    found = differences(sample)
    mean = sum(difference * count for difference, count in found.items()) / Fraction(found.total())
    low, high = paired_interval(found)
    return BoundedMeasure(
        Measure(state="measured", value=float(mean), unit="rate", low=low, high=high), Span(mean, mean)
    )


def gain_low(sample: Sample) -> BoundedMeasure:
    reading = gain(sample)
    if (low := reading.measure.low) is None:
        return reading
    return BoundedMeasure(Measure(state="measured", value=low, unit="rate"), Span(Fraction(low), Fraction(low)))
