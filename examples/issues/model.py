"""A stand-in for a model's provider, on Chat Completions: `python3 model.py PORT`.

Both models list the issues and file those that are missing. When filing fails, `careful` lists them again first.
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def next_message(model, messages):
    wanted = re.findall(r'"([^"]+)"', next(one["content"] for one in messages if one["role"] == "user"))
    calls = {call["id"]: call["function"] for one in messages for call in one.get("tool_calls") or ()}
    known, must_look = set(), True
    for reply in (one for one in messages if one["role"] == "tool"):
        call = calls[reply["tool_call_id"]]
        if call["name"] == "list_issues":
            known, must_look = set(reply["content"].splitlines()), False
        elif reply["content"].startswith("Filed"):
            known.add(json.loads(call["arguments"])["title"])
        else:
            must_look = model == "careful"
    missing = [title for title in wanted if title not in known]
    if not (must_look or missing):
        return {"content": f"These are in the tracker now: {'; '.join(wanted)}."}
    arguments = {} if must_look else {"title": missing[0], "body": "Reported by support."}
    function = {"name": "list_issues" if must_look else "create_issue", "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": f"call_{len(calls)}", "type": "function", "function": function}]}


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant"} | next_message(request["model"], request["messages"])
        choice = {"index": 0, "message": message, "finish_reason": "stop" if message["content"] else "tool_calls"}
        reply = {"id": "1", "object": "chat.completion", "created": 0, "model": request["model"], "choices": [choice]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Provider).serve_forever()
