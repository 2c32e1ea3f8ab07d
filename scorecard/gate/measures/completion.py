"""Rates of completion, and how little or much of them the open trials leave possible."""

from collections import Counter
from fractions import Fraction
from math import comb

from scorecard.core.sentences import Sentence
from scorecard.gate.clauses import Span
from scorecard.gate.measures.reading import Reading, not_computable, rate_measure
from scorecard.gate.sample import KIND_BLANK, NO_TASK_IDS, Sample, breakage
from scorecard.gate.scorecard import Measure
from scorecard.gate.statistics import effective_size, wilson


def _broken(sample: Sample) -> Reading | None:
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


def completion_rate(sample: Sample) -> Reading:
    completed = sample.own.counts["completed"]
    return _broken(sample) or Reading(rate_measure(completed, sample.own.trials, sample_size(sample)), _span(sample))


def judged_completion_rate(sample: Sample) -> Reading:
    judged, tasks = sample.own.trials - sample.own.counts["unjudged"], Counter[tuple[int, int]]()
    for shape, count in sample.own.shapes.items():
        tasks[shape.completed, shape.judged] += count
    completed = sample.own.counts["completed"]
    return _broken(sample) or Reading(rate_measure(completed, judged, effective_size(tasks, judged)), _span(sample))


def completion_rate_low(sample: Sample) -> Reading:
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
    return Reading(measure, Span(Fraction(least), Fraction(greatest)))


def pass_k(k: int, sample: Sample) -> Reading:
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
    return Reading(
        Measure(state="measured", value=float(value), unit="rate"), Span(passed / tasks, (could_pass + further) / tasks)
    )
