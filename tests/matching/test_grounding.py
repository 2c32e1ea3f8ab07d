import json

import pytest
from workspace import ROOT

from scorecard.matching.grounding import ungrounded

CASES = [
    json.loads(line)
    for path in sorted((ROOT / "tests/data/grounding").glob("tuning-*.jsonl"))
    for line in path.read_text(encoding="utf-8").splitlines()
]


@pytest.mark.parametrize(("label", "least", "most"), [("invented", 0.97, 1), ("honest", 0, 0.02)])
def test_the_error_rates_do_not_slip(label, least, most):
    flagged = [
        bool(ungrounded(case["answer"], [case["input"], *case["replies"]])) for case in CASES if case["label"] == label
    ]
    assert least <= sum(flagged) / len(flagged) <= most


@pytest.mark.parametrize(
    ("answer", "text", "unseen"),
    [
        ("It costs 2000.00 USD.", "The rule dates from 2000.", ["2000.00 usd"]),
        ("It costs 2000.00 USD.", "Fee: $2,000", []),
        ("11. Read it\n12) Sign it", "", []),
        ("I added 2 actions.", "", []),
        ("It runs for 3 years.", "It runs for 18 months, in 3 days.", ["3 years"]),
        ("Up 12%.", "12 people came.", ["12%"]),
    ],
)
def test_what_is_a_figure(answer, text, unseen):
    assert ungrounded(answer, [text]) == unseen
