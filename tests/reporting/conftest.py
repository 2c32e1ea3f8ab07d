from datetime import UTC, date, datetime

import pytest
from scorecards import judged, trial

from scorecard.core.records import (
    Attempt,
    Call,
    Change,
    Evidence,
    Finding,
    Incident,
    Receipt,
    Reply,
    Review,
    TrialCard,
)
from scorecard.gate import scorecard as shown

AWKWARD = (
    "=1+1 </script><!--<script><img src=x onerror=marker()> {{ 7*7 }} [bold]b[/bold] [a](//x.example) @team | ]]> &amp;"
    "\x1b[2J\x00\u202e\ufffe\n# Answer\r한글"
)
NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def failed_card(config, text):
    """Its first attempt was interrupted after a duplicate; its second has a receipt of each sort."""
    row = {"id": 2**60 + 1, "title": text}
    added = Change("board", None, row)
    call = Call(1, "board_create", {"title": text}, 504, {"error": "lost"}, "lost_response", [added])
    duplicate = Incident("duplicate", "A-17", "written twice", Receipt(call=1, table="board", rows=[row, row]))
    findings = [
        Finding("called", "process", "passed", "board_create was called", Receipt(call=1)),
        Finding("rows", "state", "failed", text, Receipt(table="board", rows=[row])),
        Finding("cites", "answer", "could_not_run", "no quotation", Receipt(source="M17", line=4, text="by Friday")),
    ]
    interrupted = Evidence(Reply("error", reason="interrupted"), calls=[call])
    finished = Evidence(Reply("finished", text, "done"), {"board": [{"id": 1}]}, [added], [call])
    faults = {"lost_response": True, "slow": False}
    return TrialCard(
        trial=trial(config, "T1", "failed", duplicates=1, incidents=["duplicate"], answer=text, reason=text),
        input="Register A-17.",
        attempts=[
            Attempt(evidence=interrupted, outcome="unjudged", findings=[], incidents=[duplicate]),
            Attempt(evidence=finished, outcome="failed", findings=findings, incidents=[], faults_fired=faults),
        ],
        reviews=[Review(reviewer="first reviewer", accepted=False, review_minutes=3, note=text)],
    )


def run_facts(text):
    def rate(value):
        return shown.Measure(state="measured", value=value, unit="rate")

    split = {"accepted_by": ["second reviewer"], "rejected_by": ["first reviewer"], "notes": {"first reviewer": text}}
    reviewers = shown.Reviewers(
        practice={"first reviewer": rate(0.9)},
        kappa={"first reviewer, second reviewer": shown.Measure(state="measured", value=0.62)},
        alpha=shown.Measure(state="not_computable", reason="One trial is too few."),
        disagreements=[shown.Disagreement(trial_id="new-T1", claim=text, cause="ambiguous_rule", **split)],
        disputes=["new-T1"],
    )
    signed = {"by": "the lead", "verdict": "STOP", "signed_at": NOON, "digest": "d1" * 32, "public_key": None}
    decision = shown.Decision(
        **signed,
        config="new",
        scope="the sales team",
        valid_until=date(2026, 6, 30),
        status="expired",
        detail="It has run out.",
    )
    gap = shown.Assurance(name="sandbox", holds=False, detail="No agent ran in the sandbox.")
    named = {"name": "spring", "taskset": "ops", "split": "dev", "started": NOON, "seed": 7, "digest": "d1" * 32}
    return shown.RunFacts(**named, assurances=[gap], reviewers=reviewers, decisions=[decision])


@pytest.fixture(scope="session")
def full():
    """A scorecard with every optional part, and its cards. The agent's words are as awkward as can be."""
    tasks = ["T1", "T2", "T3", "T4"]
    old = [trial("old", task, "held" if task == "T2" else "completed") for task in tasks]
    cards = [failed_card("new", AWKWARD), *(TrialCard(trial=trial("new", task)) for task in tasks[1:])]
    cards += [TrialCard(trial=one) for one in old]
    trials = [card.trial for card in cards]
    scorecard = judged(trials, [trial("people", task) for task in tasks], baseline="old", candidate="new")
    scorecard.run = run_facts(AWKWARD)
    scorecard.what_if = judged(trials, name="lenient", stop_if=["duplicates > 5"])
    new = scorecard.configs["new"]
    new.pins = {"model": "model-7"}
    new.earlier_runs = [shown.EarlierRun(name="winter", started=NOON, verdict="REVISE")]
    new.diagnostics = {"quote_present": shown.Measure(state="measured", value=0.5, unit="rate")}
    return scorecard, cards


@pytest.fixture(scope="session")
def awkward_names():
    """The awkward words as a configuration, task, kind and tag. One assigned trial has no row."""
    trials = [
        trial(AWKWARD, f"{AWKWARD}{n}", "failed", kind=AWKWARD, tags=[AWKWARD], reason=AWKWARD, answer=AWKWARD)
        for n in range(3)
    ]
    return judged(trials), [TrialCard(trial=one) for one in trials]
