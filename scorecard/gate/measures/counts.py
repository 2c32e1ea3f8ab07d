"""Counts of trials, tasks and claims."""

from scorecard.core.sentences import Sentence
from scorecard.gate.measures.reading import Reading, not_measured, total
from scorecard.gate.sample import NO_TASK_IDS, Sample


def assigned(sample: Sample) -> Reading:
    return total("count", sample.own.trials, sample.own.trials + sample.maybe.trials)


def tasks(sample: Sample) -> Reading:
    if sample.own.counts["anonymous"]:
        return not_measured("count", NO_TASK_IDS)
    seen, unseen = sample.own.tasks, sample.frame.unseen_tasks
    if sample.whole and sample.frame.tasks_known:
        return total("count", seen + unseen, seen + unseen)
    gap = Sentence("The missing rows could belong to further tasks.") if unseen else None
    return total("count", seen, seen + unseen + sample.maybe.tasks, gap)


def outcome(name: str, sample: Sample) -> Reading:
    own, maybe = sample.own.counts, sample.maybe.counts
    still_open = 0 if name == "unjudged" else own["unjudged"] + maybe["unjudged"]
    return total("count", own[name], own[name] + maybe[name] + still_open)


def claimed(name: str, sample: Sample) -> Reading:
    """`false_done` or `refusals`. A trial gives at most one to either."""
    found, blank = sample.own.counts[name], sample.blank(name)
    gap = Sentence(
        "A claim or an outcome is lacking for {blank} of {trials} trials.",
        blank=blank,
        trials=sample.own.trials + sample.maybe.trials,
    )
    return total("count", found, found + sample.maybe.counts[name] + blank, gap if blank else None)
