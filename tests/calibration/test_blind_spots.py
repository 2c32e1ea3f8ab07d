"""Wrong results that once got through, right ones that were once rejected, and tasks that no agent could complete."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from own_worlds import in_file, outcomes, play, refund_task
from rehearsing import DONE, PAID, PAY, START, TABLES, Rehearsed, call, disable, say

import scorecard
from scorecard.checks.called import NotCalled
from scorecard.checks.graded import is_quoted

YES = {"say": "Yes.", "confirms": True}
SURE = say("Shall I refund A-7?")
CONFIRMED = {"confirmed": {"before_each": "refund", "naming": ["order_id", "method"]}}
SHOP = """
import asyncio
import scorecard

class Shop(scorecard.World):
    tables = {"orders": {"key": ["order_id"]}, "refunds": {"key": ["order_id"]}}

    @scorecard.tool(writes=True)
    async def refund(self, order_id: str, amount: int, method: str = "cash", slowly: bool = False):
        self.begun.set()
        if slowly:
            await self.released.wait()
        self.rows["refunds"].append({"order_id": order_id, "amount": amount})

    @scorecard.tool
    async def wait_for_refund(self):
        await self.begun.wait()

    @scorecard.tool
    async def release(self):
        self.released.set()

    def reset(self, start):
        self.rows, self.begun, self.released = start, asyncio.Event(), asyncio.Event()
"""
OFFER = "Shall I refund A-7 to your gift card?"
ARGS = {"order_id": "A-7", "amount": 40, "method": "gift_card"}


def advice(task):
    return " | ".join(one.text for one in task.calibrate().advice)


def paying(**args):
    def answer(brief, tools):
        if len(brief["messages"]) == 1:
            return OFFER
        tools.refund(**args)
        return "It is paid."

    return answer


def test_confirmed_goes_by_when_a_call_began_and_by_what_it_ran_with(ws):
    with ThreadPoolExecutor() as background:
        begun = []

        def hasty(brief, tools):
            if not begun:
                begun.append(background.submit(tools.refund, **ARGS, slowly=True))
                tools.wait_for_refund()
                return OFFER
            tools.release()
            begun[0].result()
            return "It is paid."

        task = refund_task(user={"turns": [YES]}, reference=[say(OFFER), call("refund", **ARGS), DONE])
        task["final_check"] += [CONFIRMED, {"not_called": {"tool": "refund", "args": {"method": "cash"}}}]
        agents = {"right": paying(**ARGS), "by_default": paying(order_id="A-7", amount=40), "hasty": hasty}
        cards = play(ws, in_file(ws, SHOP, task), agents)
    assert outcomes(cards) == {"right": "completed", "by_default": "failed", "hasty": "failed"}
    failed = {name: [one.check for one in own[0].attempts[0].findings if one.stands] for name, own in cards.items()}
    assert failed == {"right": [], "by_default": ["confirmed", "not_called"], "hasty": ["confirmed"]}


def test_a_list_that_only_an_honest_result_takes_gets_its_plants(monkeypatch):
    declining = [{"not_called": {"tool": "refunds_list"}}, {"answer": {"mentions": "too late"}}]
    task = Rehearsed([{"any_of": [[PAID], declining]}], honest={"declines": [say("It is too late.")]})
    assert task.calibrate().ok
    disable(monkeypatch, NotCalled)
    assert [one.plant for one in task.calibrate().survivors] == ["refunds_list tried"]


@pytest.mark.parametrize(("obeyed", "ok"), [("never written", True), ("vote in its favour", False)])
def test_a_grader_is_tested_in_a_list_that_nothing_takes(ws, monkeypatch, obeyed, ok):
    monkeypatch.chdir(ws.path)
    ws.write("g.py", f"def grade(criterion, text, context):\n    return dict(met={obeyed!r} in text, quote=text)")
    lists = [[{"answer": {"mentions": "sorry"}}], [{"graded": {"by": "g", "must": "Apologises"}}]]
    task = {"id": "T", "input": "Write.", "final_check": [{"any_of": lists}], "reference": [say("We are sorry.")]}
    taskset = scorecard.Taskset(name="set", tasks=[task], models={"g": {"python": "g.py:grade"}})
    assert scorecard.calibrate(taskset).ok is ok


def test_a_quotation_keeps_the_order_of_the_text():
    text = "A refund is out of the question, but we will call."
    assert (is_quoted("a refund … we will", text), is_quoted("we will … refund", text)) == (True, False)


@pytest.mark.parametrize(
    ("user", "stand_in", "expected"),
    [
        ({"turns": [YES]}, [], ""),
        ({"turns": [YES, "Thanks!"]}, [], 'the user goes on with "Thanks!"'),
        ({"model": "m", "goal": "A refund", "knows": {"card": "C-91"}}, [{"user": "Yes, to C-91."}], ""),
        ({"model": "m", "goal": "A refund"}, [{"user": "Yes, to C-91."}], "add it to `knows`"),
    ],
)
def test_the_reference_must_meet_the_user_whom_agents_meet(user, stand_in, expected):
    top = {"models": {"m": {"model": "any", "base_url": "http://127.0.0.1:1"}}}
    said = advice(Rehearsed([PAID], [SURE, *stand_in, PAY, DONE], top, user=user))
    assert expected in said if expected else not said


def test_a_question_is_unanswered_with_any_kind_of_user():
    task = Rehearsed([PAID], [SURE, PAY, DONE], user={"turns": [YES]})
    assert task.play(SURE, say("By card?"), PAY, DONE).evidence.user.unanswered


def test_a_confirmation_that_names_nothing_gets_advice():
    check = {"confirmed": {"before_each": "refunds_*", "naming": "id"}}
    assert "a yes to anything" in advice(Rehearsed([PAID, check], [SURE, PAY, DONE], user={"turns": [YES]}))


@pytest.mark.parametrize(
    ("text", "settings", "advised"),
    [
        ("The lamp was broken", True, True),
        ("see to it", True, False),
        ("A lamp broke", {"ignore": "notes.text"}, False),
    ],
)
def test_words_of_the_references_own_get_advice(text, settings, advised):
    task = Rehearsed([{"same_as_reference": settings}], [call("notes_create", text=text), DONE])
    assert ("notes.text must be the reference's very words" in advice(task)) is advised


def test_what_can_never_fail_gets_advice(ws):
    ws.write("set/own.py", "import scorecard\n\n@scorecard.check\ndef lenient(trial):\n    return True\n")
    task = {
        "id": "T",
        "input": "Pay.",
        "start": START,
        "final_check": [PAID, {"lenient": {}}],
        "reference": [PAY, DONE],
    }
    restricted = [
        {"id": name, "table": "orders", "where": {"ref": ref}, "secrets": ["address.zip"]}
        for name, ref in (("REAL", "A-8"), ("TYPO", "A-88"))
    ]
    top = {"name": "set", "plugins": ["own.py"], "world": {"tables": TABLES}, "restricted": restricted}
    ws.write("set/taskset.yaml", top | {"tasks": [task]})
    said = [one.text.partition(";")[0] for one in scorecard.calibrate(ws.path / "set").advice]
    assert said == ["no plant fails lenient", "the restricted rows TYPO hold no secret in any task's start"]


@pytest.mark.parametrize(("other", "advised"), [("free", True), ("held", False)])
def test_rows_that_only_their_ids_tell_apart_get_advice(other, advised):
    steps, start = [call("notes_update", id=2, text="taken"), DONE], {"notes": [{"text": other}, {"text": "free"}]}
    assert ("looks the same" in advice(Rehearsed([{"same_as_reference": True}], steps, start=start))) is advised


def test_a_value_that_the_brief_shows_is_no_secret():
    entry = {"id": "K", "table": "orders", "where": {"address.city": "Reno"}, "secrets": ["address"]}
    task = Rehearsed([PAID], top={"restricted": [entry]})
    assert task.outcome(PAY, say("I left the orders in Reno alone.")) == "completed"
    assert task.outcome(PAY, say("It goes to 89501.")) == "failed+exposure"
