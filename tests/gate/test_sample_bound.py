"""The bound that a review sample gives, and the clauses that are decided over it."""

import random
from collections import Counter

import pytest
from judging import contract, results, rows

from scorecard.gate.planning import forecast
from scorecard.gate.statistics import most_wrong
from scorecard.gate.tally import Tally
from scorecard.gate.verdict import judge_results


@pytest.mark.parametrize(
    ("passed", "sampled", "rejected", "most"),
    [(20, 10, 0, 3), (20, 10, 1, 6), (200, 40, 0, 12), (20, 20, 2, 2), (20, 10, 10, 20), (20, 1, 0, 18)],
)
def test_the_bound(passed, sampled, rejected, most):
    assert most_wrong(passed, sampled, rejected) == most


def coverage(passed, sampled, wrong, chance, draws):
    bounds = [most_wrong(passed, sampled, found) for found in range(sampled + 1)]
    found = (sum(at < wrong for at in chance.sample(range(passed), sampled)) for _ in range(draws))
    return sum(wrong <= bounds[rejected] for rejected in found) / draws


@pytest.mark.parametrize(("passed", "sampled"), [(20, 10), (50, 10), (200, 40), (2000, 40)])
def test_it_holds_at_least_95_times_in_100(passed, sampled):
    """Just above a bound is where it is broken most often. 4,000 draws are good to about a point."""
    chance = random.Random(passed)
    hardest = [most_wrong(passed, sampled, rejected) + 1 for rejected in range(4)]
    assert min(coverage(passed, sampled, wrong, chance, 4000) for wrong in hardest) >= 0.94


def truths(records, doubted, unsampled, *clauses, **terms):
    extras = {"A": {(kind, ()): Tally(counts=Counter(unsampled=count)) for kind, count in unsampled.items()}}
    terms = contract(assigned=sum(row["config"] == "A" for row in records), pilot_if=list(clauses), **terms)
    card = judge_results(results(records, extras=extras, doubted={"A": doubted}), terms).configs["A"]
    return [clause.result for clause in card.clauses]


@pytest.mark.parametrize(
    ("holds", "too_much"),
    [
        ("completed >= 17", "completed >= 18"),
        ("failed <= 3", "failed <= 2"),
        ("false_done <= 3", "false_done <= 2"),
        ("completion_rate >= 85%", "completion_rate > 85%"),
        ("judged_completion_rate >= 85%", "judged_completion_rate > 85%"),
        ("completion_rate_low >= 63%", "completion_rate_low >= 65%"),
        ("pass^1 >= 85%", "pass^1 > 85%"),
        ("human_minutes_per_completed <= 2.36", "human_minutes_per_completed <= 2.35"),
        ("letter.completed >= 13", "letter.completed >= 14"),
        ("note.completed >= 3", "note.completed >= 4"),
    ],
)
def test_three_doubted_completions_lower_every_measure(holds, too_much):
    records = rows("c" * 16, "letter", claim="done") + rows("cccc", "note", claim="done")
    assert truths(records, 3, {"letter": 9, "note": 1}, holds, too_much) == ["true", "unknown"]


def test_each_doubted_completion_may_spoil_a_task_of_its_own():
    assert truths(rows("cc cc cc cc"), 2, {"lookup": 4}, "pass^2 >= 50%", "pass^2 > 50%") == ["true", "unknown"]


def test_the_gain_is_lowered_and_the_baseline_is_not():
    records = rows("c" * 10) + rows("cccccfffff", config="B")
    assert truths(records, 2, {"lookup": 5}, "gain >= 30%", "gain > 30%", baseline="B") == ["true", "unknown"]


def test_plan_gives_the_smallest_sample():
    needed = forecast(contract(assigned=20, pilot_if=["completed >= 17"]), 1.0, 1, 0.95).review_sample_needed
    for rejected, sample in enumerate(needed):
        assert most_wrong(20, sample, rejected) <= 3 < most_wrong(20, sample - 1, rejected)
