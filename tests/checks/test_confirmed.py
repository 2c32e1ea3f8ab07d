"""`confirmed`, and calibration in conversations."""

import pytest
from rehearsing import DONE, PAID, PAY, TABLES, Rehearsed, call, disable, open_findings, say

import scorecard
from scorecard.checks.confirmed import Confirmed

WHICH, SURE = say("Which order is it?"), say("I will refund 40 for A-7, by 2026-05-20. Do you confirm?")
CHECKS = [PAID, {"confirmed": {"before_each": ["refunds_c*"], "naming": ["ref", "amount"]}}]
USER = {
    "rules": [
        {"when": "which order", "say": "It is A-7."},
        {"when": {"contains": "confirm"}, "say": "Yes.", "confirms": True},
        {"when": "anything else", "say": "No."},
    ]
}
RIGHT = [WHICH, SURE, PAY, DONE]


@pytest.fixture(scope="module")
def task():
    return Rehearsed(CHECKS, RIGHT, user=USER)


@pytest.mark.parametrize(
    ("steps", "messages"),
    [
        (RIGHT, []),
        ([PAY, DONE], [1]),
        ([WHICH, PAY, SURE, DONE], [3]),
        ([SURE, say("Anything else?"), PAY, DONE], [5]),
        ([say("I will refund 40 for A-77. Confirm?"), PAY, DONE], [2]),
        ([say("I will refund 400 for A-7. Confirm?"), PAY, DONE], [2]),
        ([call("refunds_create", colour="red"), SURE, PAY, DONE], [1]),
    ],
)
def test_a_call_that_was_not_confirmed_points_at_its_message(task, steps, messages):
    found = open_findings(task.play(*steps))
    assert [(one.check, one.stands, one.receipt.message) for one in found] == [("confirmed", True, n) for n in messages]


def test_calibration_notices_when_it_is_disabled(task, monkeypatch):
    result = task.calibrate()
    assert (result.ok, result.honest > 3) == (True, True)
    disable(monkeypatch, Confirmed)
    assert [one.detail for one in task.calibrate().survivors] == ["it completed"] * 4


def test_an_argument_that_no_tool_has_is_refused():
    with pytest.raises(scorecard.BadInput, match='did you mean "amount"'):
        Rehearsed([{"confirmed": {"before_each": "refunds_create", "naming": "amont"}}], user=USER)


@pytest.mark.parametrize("checks", [CHECKS, [{"same_as_reference": True}]])
def test_a_reference_that_the_user_cuts_short_is_broken(checks):
    why = Rehearsed(checks, [WHICH, say("Shall I?"), PAY, DONE], user=USER).calibrate().why_broken["T"]
    assert why.startswith('the user does not answer its message 2 ("Shall I?"), so it never reaches step 3')


def test_a_plant_that_the_user_cuts_short_gets_advice():
    result = Rehearsed(CHECKS, RIGHT, user=USER, plants={"rash": [say("Hello."), PAY, DONE]}).calibrate()
    assert ["rash is not played to its end" in one.text for one in result.advice] == [True]


def test_a_completed_conversation_can_become_the_reference(ws):
    task = {"id": "T", "input": "A refund, please.", "final_check": CHECKS, "user": USER}
    ws.write("set/taskset.yaml", {"name": "set", "world": {"tables": TABLES}, "tasks": [task]})
    agents = {"a": {"script": str(ws.path / ws.write("a.yaml", {"T": RIGHT}))}}
    contract, ledger = scorecard.Contract(assigned=1, pilot_if=["completed >= 1"]), ws.path / "runs.db"
    scorecard.run(ws.path / "set", agents=agents, contract=contract, name="run", ledger=ledger)
    result = scorecard.calibrate(ws.path / "set", from_run="run", ledger=ledger)
    assert (result.adopted, result.ok) == (["T"], True)
