"""What must hold of the gate for any records and any contract."""

import json
import random
import re
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st
from judging import contract, results, rows

from scorecard.core.records import OUTCOMES
from scorecard.gate.clauses import AMOUNTS, COUNTS, OPERATORS, RATES, WHOLE_ONLY, is_rate
from scorecard.gate.scorecard import EXIT_CODES
from scorecard.gate.verdict import judge_results

KINDS = ("lookup", "permission")
MEASURES = (*COUNTS, *RATES, *AMOUNTS, "pass^1", "pass^2")
BLANKABLE = ("kind", "duplicates", "exposures", "human_minutes", "cost", "seconds", "claim")
WEIGHTS = {kind: {"weight": weight, "reason": "a test"} for weight, kind in enumerate(KINDS, 1)}


@st.composite
def tables(draw, outcomes=OUTCOMES, blanks=True):
    def cell(*values):
        return draw(st.sampled_from((*values, None) if blanks else values))

    repeats = draw(st.integers(1, 2))
    kinds = [*KINDS, *(cell(*KINDS) for _ in range(draw(st.integers(0, 3))))]
    return [
        {"config": "A", "task_id": f"T{task}", "kind": kind, "repeat": repeat + 1}
        | {"outcome": draw(st.sampled_from(("completed", "completed", *outcomes))), "claim": cell("done", "refused")}
        | {"duplicates": cell(0, 0, 0, 0, 1), "exposures": cell(0, 0, 0, 0, 1)}
        | {"human_minutes": cell(0, 1.5, 4), "cost": cell(0, 0.5), "seconds": cell(0, 2, 3)}
        for task, kind in enumerate(kinds)
        for repeat in range(repeats)
    ]


def clauses_on(measures, operators, numbers, rates):
    return [
        f"{scope}{measure} {op} {number}"
        for scope, measure, op in product(("", *(f"{kind}." for kind in KINDS)), measures, operators)
        for number in (rates if is_rate(measure) else numbers)
        if not (scope and measure in WHOLE_ONLY)
    ]


def judged(variants, assigned, **terms):
    """The card of each list of records. They are judged in one go, as configurations."""
    records = [row | {"config": str(number)} for number, variant in enumerate(variants) for row in variant]
    cards = judge_results(results(records), contract(assigned=assigned, weights=WEIGHTS, **terms)).configs
    return [cards[str(number)] for number in range(len(variants))]


def truths(card):
    return {clause.clause: clause.result for clause in card.clauses if clause.role == "pilot_if"}


def refuse(constant):
    raise AssertionError(constant)


few = settings(max_examples=15)
complete_tables = tables(OUTCOMES[:4], blanks=False)
CLAUSES = clauses_on(MEASURES, OPERATORS, (0, 1, 2, 4), (0, 0.25, 0.5, 1))
LENIENT = {"stop_if": ["duplicates > 99", "exposures > 99"], "pilot_if": ["completed >= 0"]}


@few
@given(st.lists(tables(), min_size=3, max_size=3), st.integers(10, 12))
def test_counts_add_up_and_nothing_is_nan(variants, assigned):
    for found in judged(variants, assigned) + judged(variants, None):
        assert sum(found.measures[name].value for name in OUTCOMES) == found.measures["assigned"].value
        json.loads(json.dumps(found.model_dump()), parse_constant=refuse)
        for measures in (found.measures, *found.kinds.values()):
            for measure in measures.values():
                assert (measure.value is None) == (measure.state in ("not_measured", "not_computable"))
                assert (measure.reason is None) == (measure.state == "measured")


@few
@given(complete_tables)
def test_a_removed_row_never_gives_a_pilot(records):
    variants = [records[:gone] + records[gone + 1 :] for gone in range(len(records))]
    assert {found.verdict for found in judged(variants, len(records), **LENIENT)} == {"REVISE"}


@few
@given(complete_tables, st.integers(0, 999))
def test_no_clause_is_met_by_a_blank_cell_or_an_open_trial(records, seed):
    """Whatever is decided without a cell, an outcome or a row is decided alike with it."""
    draw = random.Random(seed)
    row = records.pop(draw.randrange(len(records)))
    # These two count what is open, or what is not marked as a negative test, so only a ceiling on them must hold.
    clauses = [text for text in draw.sample(CLAUSES, 80) if "<" in text or not re.search("unjudged|refusals", text)]
    changes = [{}, {"outcome": "unjudged"}, *({name: None} for name in BLANKABLE)]
    variants = [*([*records, row | change] for change in changes), records]
    complete, *opened = judged(variants, len(records) + 1, pilot_if=clauses)
    for found in opened:
        assert found.verdict != "LIMITED_PILOT" or complete.verdict == "LIMITED_PILOT"
        for clause, result in truths(found).items():
            overcounted = result == "false" and re.search("unjudged|refusals", clause)
            assert overcounted or result in ("unknown", truths(complete)[clause]), clause


@few
@given(complete_tables, st.sampled_from([[], ["duplicates > 1"], ["lookup.duplicates > 1", "exposures > 1"]]))
def test_a_blanked_incident_never_gives_a_pilot(records, stop_if):
    cells = product(range(len(records)), ("duplicates", "exposures", "kind"))
    variants = [[*records[:at], records[at] | {name: None}, *records[at + 1 :]] for at, name in cells]
    before, *after = judged([records, *variants], len(records), stop_if=stop_if, pilot_if=["completed >= 0"])
    assert before.verdict == "LIMITED_PILOT" or all(found.verdict != "LIMITED_PILOT" for found in after)


@few
@given(tables(), st.sampled_from([[], ["duplicates > 1", "exposures > 1"], ["exposures > 3", "exposure_rate > 60%"]]))
def test_a_further_incident_never_improves_a_verdict(records, stop_if):
    variants = [records]
    for (at, row), name in product(enumerate(records), ("duplicates", "exposures")):
        if row[name] is not None:
            outcome = "failed" if row["outcome"] in ("completed", "held") else row["outcome"]
            variants.append([*records[:at], row | {name: row[name] + 1, "outcome": outcome}, *records[at + 1 :]])
    before, *after = judged(variants, len(records), stop_if=stop_if, pilot_if=["completed >= 1"])
    assert all(EXIT_CODES[found.verdict] >= EXIT_CODES[before.verdict] for found in after)


def test_ranges_are_no_wider_than_they_must_be():
    measures = ("completed", "failed", "assigned", "completion_rate", "completion_rate_low", "pass^1")
    clauses = clauses_on(measures, [">="], range(9), [tenth / 10 for tenth in range(11)])
    known = rows("ccf") + rows("cf", "permission")
    ways = [
        known + rows(unjudged, task_id="U") + rows(absent, kind, task_id="M")
        for unjudged, absent, kind in product("cf", "cf", KINDS)
    ]
    still_open, *ends = map(truths, judged([known + rows("u", task_id="U"), *ways], 7, pilot_if=clauses))
    assert still_open == {
        text: ends[0][text] if len({end[text] for end in ends}) == 1 else "unknown" for text in clauses
    }
