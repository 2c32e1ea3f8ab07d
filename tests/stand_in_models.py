"""Replies in the providers' own forms, and chat agents that are given them in turn."""

import json
from collections import Counter

import office
from remote import remote
from trial_cards import one_task

CREATE = ("board_create", json.dumps(office.ROW))
DONE = 'Here:\n```json\n{"answer": "It is on the board.", "claim": "done", "cost": 0, "tokens": 1}\n```'


def openai(text=None, *calls, stop=None, **further):
    made = [{"id": "same", "function": {"name": name, "arguments": arguments}} for name, arguments in calls]
    choice = {"message": {"content": text, "tool_calls": made}, "finish_reason": stop or "tool_calls" * bool(calls)}
    return {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}} | further


def anthropic(text="", *calls, stop="end_turn"):
    made = [{"type": "tool_use", "id": "t", "name": name, "input": json.loads(arguments)} for name, arguments in calls]
    usage = {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 10}
    return {"content": [{"type": "text", "text": text}, *made], "stop_reason": stop, "usage": usage}


def in_turn(replies):
    """Each model gives its replies in order, and then the last again."""
    asked = Counter()

    def respond(request):
        own = replies[model := request.body["model"]]
        asked[model] += 1
        return own[min(asked[model], len(own)) - 1]

    return respond


def chat(url, model, **settings):
    provider = "anthropic" if model.startswith("anthropic") else "openai"
    return {"chat": {"model": model, "base_url": url, "provider": provider} | settings}


def talk(ws, replies, settings=None, **options):
    with remote(in_turn(replies)) as (url, seen):
        found = one_task(ws, {model: chat(url, model, **settings or {}) for model in replies}, **options)
    return found, {model: [request for request in seen if request.body["model"] == model] for model in replies}
