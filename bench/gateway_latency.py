"""What the HTTP gateway adds to a call: the same client and service, with and without it, in a real run."""

import json
import sqlite3
import statistics
import sys
import tempfile
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from timing import timed

import scorecard

CALLS = 300
TARGET_MILLISECONDS = 5
AGENT = """
import http.client, json, os, sys, time

ways = {"direct": sys.argv[1], "gateway": os.environ["API"]}
ways = {name: http.client.HTTPConnection(url.removeprefix("http://")) for name, url in ways.items()}
took = {f"{method} {name}": [] for method in ("GET", "POST") for name in ways}
for _ in range(int(sys.argv[2])):
    for key, times in took.items():
        method, name = key.split()
        began = time.perf_counter()
        ways[name].request(method, "/tickets", b'{"ref": "T-1"}' if method == "POST" else None)
        reply = ways[name].getresponse()
        assert reply.read() and reply.status == 200
        times.append(round(1000 * (time.perf_counter() - began), 3))
print(json.dumps({"answer": "timed " + json.dumps(took)}))
"""


class Service(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 14\r\n\r\n{"ref": "T-1"}')

    do_POST = do_GET


def _write(folder: Path, url: str) -> None:
    with closing(sqlite3.connect(folder / "tracker.db")) as database, database:
        database.execute("create table tickets (ref text)")
        database.executemany("insert into tickets values (?)", [(f"A-{number}",) for number in range(100)])
    tools = {"http": url, "agent_env": "API", "routes": {"list": "GET /tickets", "create": "POST /tickets"}}
    systems = {"tracker": {"sql": "sqlite:///tracker.db", "tables": {"tickets": {"key": ["ref"]}}}}
    task = {"id": "T", "input": "Time it.", "stop": {"tool_calls": 2 * CALLS}}
    task |= {"final_check": [{"called": {"tool": "list"}}], "reference": [{"call": {"tool": "list"}}, {"say": "Done."}]}
    files = {
        "taskset.yaml": {"name": "latency", "world": {"tools": tools, "systems": systems}, "tasks": [task]},
        "agents.yaml": {"timer": {"command": [sys.executable, "-c", AGENT, url, CALLS]}},
        "contract.yaml": {"assigned": 1, "pilot_if": ["completed >= 1"]},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))


def measure() -> list[str]:
    """Each call is committed to the ledger before it is answered. A write also reads a table of 100 rows twice."""
    with tempfile.TemporaryDirectory() as name, ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        _write(folder := Path(name), f"http://127.0.0.1:{server.server_port}")
        command = Path(sys.executable).with_name("scorecard")
        timed([command, "run", ".", "--agents", "agents.yaml", "--contract", "contract.yaml", "--name", "r"], folder)
        server.shutdown()
        (trial,) = scorecard.trials("r", ledger=folder / "scorecard.db")
    took = {key: statistics.median(times) for key, times in json.loads(trial.answer.removeprefix("timed ")).items()}
    return [
        f"The HTTP gateway adds {took[f'{method} gateway'] - took[f'{method} direct']:.1f} ms to {what} "
        f"(median of {CALLS}; target: under {TARGET_MILLISECONDS} ms)"
        for method, what in (("GET", "a read"), ("POST", "a write, with its two snapshots"))
    ]


if __name__ == "__main__":
    print(*measure(), sep="\n")
