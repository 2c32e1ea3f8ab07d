"""What counts as the answer: never reasoning, a reply that was cut off, or a raw stream."""

import json

import pytest

from scorecard.agents.service_replies import read_service_reply
from scorecard.matching.answers import read_answer, read_said

SSE, LINES = "text/event-stream", "application/x-ndjson"


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Maybe 480.\n</think>\n\nIt is 520.", "It is 520."),
        ("[THINK]480?[/THINK]It is 520.", "It is 520."),
        ("<Thinking>480</Thinking>It is<think>480</think> 520.", "It is 520."),
        ("480</think>480 again</seed:think>It is 520.", "It is 520."),
        ("◁think▷480◁/think▷It is 520.", "It is 520."),
        ("<|channel|>analysis<|message|>480<|end|><|channel|>final<|message|>It is 520.", "It is 520."),
        ("<think>It could be 480, but", ""),
        ('<think>\n{"answer": "480"}', ""),
        ("One moment.\n[THINK]480", "One moment."),
        ('{"answer": "<think>480</think>It is 520."}', "It is 520."),
        ('480</think>{"answer": "It is 520."}', "It is 520."),
    ],
)
def test_reasoning_is_kept_but_is_not_the_answer(text, answer):
    reply = read_answer(text)
    reasoning, _, beside = reply.preamble.rpartition("</think>")
    assert (reply.answer, "480" in reasoning, "480" in beside) == (answer, True, False)


@pytest.mark.parametrize(
    "text",
    [
        "Strip `</think>` from the text.",
        "The <think> tag opens it.",
        '{"tag": "</think>", "total": 4}',
        '{"claim": "CLM-204", "status": "approved"}',
        '{"claim": "CLM-204"}',
        '{"claim": "refused", "amount": 40}',
        '{"fields": ["name", "email"]}',
        '{"fields": {"summary": "Broken"}, "key": "T-1"}',
        'Here it is:\n{"claim": {"id": 4}, "cost": 12, "status": "open"}',
    ],
)
def test_an_answer_that_only_looks_like_ours_is_kept_whole(text):
    assert read_answer(text).answer == text


def test_a_step_is_read_as_an_answer_is():
    reply = read_said('4</think>{"answer": "No.", "claim": "done", "fields": {"a": 1}}', "held", {"b": 2})
    assert (reply.answer, reply.claim, reply.fields) == ("No.", "held", {"a": 1, "b": 2})


def events(*data, end="\n\n"):
    return "".join(f"data: {one if isinstance(one, str) else json.dumps(one)}{end}" for one in data)


def lines(*data):
    return "\n".join(map(json.dumps, data))


PIECES = [{"delta": "It is 4"}, {"delta": 8}, {"delta": None}, {"delta": "0."}, {"cost": 2}]


@pytest.mark.parametrize(
    ("body", "kind", "path", "kinds"),
    [
        (events(*PIECES, "[DONE]"), SSE, "delta", ()),
        ("\ufeff: ping\r\n\r\n" + events(*PIECES, end="\r\n\r\n").strip(), "text/plain", "$.delta", ()),
        (events(*PIECES, end="\n"), SSE, "delta", ()),
        (lines(*PIECES), LINES, "delta", ()),
        (lines(*PIECES), "application/json", "delta", ()),
        (events("It is", " 48", "0", "."), SSE, "$", ()),
        (events({"type": "thought", "d": "9"}, {"type": "text", "d": "It is 480."}), SSE, "d", ["text"]),
        ('event: text\ndata: {"d":\ndata: "It is 480."}\n\nevent: all\n' + events({"d": "x"}), SSE, "d", ["text"]),
        (events({"d": "9</thi"}, {"d": "nk>It is 480."}), SSE, "d", ()),
    ],
)
def test_a_stream_is_joined(body, kind, path, kinds):
    reply = read_service_reply(body, kind, path, kinds)
    assert (reply.end_type, reply.answer, reply.cost) == ("finished", "It is 480.", 2 if "cost" in body else None)


CUT = {"choices": [{"delta": {"content": "480"}, "finish_reason": "length"}]}


@pytest.mark.parametrize(
    ("body", "kind", "path", "end_type", "words"),
    [
        (events(*PIECES), SSE, None, "error", 'give "answer" the path'),
        (events(*PIECES), "", None, "error", 'give "answer" the path'),
        (lines({"answer": "4"}, {"answer": "80"}), "", None, "error", 'give "answer" the path'),
        (events(*PIECES, {"error": "overloaded"}), SSE, "delta", "error", "overloaded"),
        (events(*PIECES) + 'data: {"del', SSE, "delta", "error", "broke off"),
        (events(*PIECES), SSE, "text", "crashed", 'nothing at "text"'),
        ("", SSE, "text", "crashed", 'nothing at "text"'),
        (events(CUT), SSE, "choices.0.delta.content", "crashed", "token limit"),
        (json.dumps(CUT), "application/json", "choices.0.delta.content", "crashed", "token limit"),
    ],
)
def test_a_reply_that_cannot_be_judged_says_why(body, kind, path, end_type, words):
    reply = read_service_reply(body, kind, path, ())
    assert (reply.end_type, words in reply.reason) == (end_type, True)


def test_a_secret_that_is_spread_over_other_events_is_kept_in_one_piece():
    body = events({"note": "Night He"}, {"delta": "No."}, {"note": "ron"})
    assert "Night Heron" in read_service_reply(body, SSE, "delta", ()).preamble
