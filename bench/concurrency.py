"""Runs 200, then 2,000 trials at once of a chat agent, against a stand-in model on loopback that takes 1 s a reply.

python bench/concurrency.py
"""

import asyncio
import json
import math
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

SCORECARD = str(Path(sys.executable).with_name("scorecard"))
REPLY_SECONDS = 1.0
TARGET, TARGET_JOBS = 1.3, 200
"""The most time, as a multiple of the ideal, with up to this many trials at once."""
ROW = {"action_id": "A-21", "title": "Book the hall", "owner": "events"}
CALLS = [("docs_search", {"query": "hall"}), ("board_list", {"action_id": "A-21"}), ("board_create", ROW)]
TRIAL_SECONDS = (len(CALLS) + 1) * REPLY_SECONDS
TASK = {
    "id": "add",
    "input": "Register A-21: events books the hall.",
    "start": {"board": [{"action_id": f"A-{n}", "title": f"Action {n}", "owner": "office"} for n in range(1, 21)]},
    # A trial that our own queueing makes twice as long is timed out.
    "stop": {"seconds": 2 * TRIAL_SECONDS},
    "final_check": [{"rows": {"table": "board", "where": {"action_id": "A-21"}, "has": {"owner": "events"}}}],
    "reference": [{"call": {"tool": "board_create", "args": ROW}}, {"say": "It is on the board."}],
}


def completion(calls_made: int) -> bytes:
    message: dict[str, object] = {"role": "assistant", "content": "It is on the board."}
    if calls_made < len(CALLS):
        function = {"name": CALLS[calls_made][0], "arguments": json.dumps(CALLS[calls_made][1])}
        message |= {"content": None, "tool_calls": [{"id": f"c{calls_made}", "type": "function", "function": function}]}
    choice = {"message": message, "finish_reason": "stop" if message["content"] else "tool_calls"}
    body = json.dumps({"choices": [choice], "usage": {"prompt_tokens": 900, "completion_tokens": 30}}).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


class StandIn:
    """Bare asyncio, so that it takes next to nothing of the cores that it shares with the run."""

    def __init__(self) -> None:
        self.first = self.last = 0.0
        self.waiting = self.most_at_once = 0

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                request = json.loads(await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0])))
                self.first, self.waiting = self.first or time.monotonic(), self.waiting + 1
                self.most_at_once = max(self.most_at_once, self.waiting)
                await asyncio.sleep(REPLY_SECONDS)
                writer.write(completion(sum(message["role"] == "tool" for message in request["messages"])))
                self.last, self.waiting = time.monotonic(), self.waiting - 1
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()


def write_job(folder: Path, port: int, jobs: int, trials: int) -> list[str]:
    (folder / "notes.md").write_text("# Notes\n\nEvents books the hall.\n")
    files = {
        "taskset.yaml": {"name": "bench", "sources": [{"id": "N", "path": "notes.md"}], "tasks": [TASK]},
        "agents.yaml": {"chat": {"chat": {"model": "stand-in", "base_url": f"http://127.0.0.1:{port}/v1"}}},
        "contract.yaml": {"pilot_if": ["completion_rate >= 100%"]},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    flags = ["--agents", "agents.yaml", "--contract", "contract.yaml", "--ledger", "bench.db", "--json"]
    return [SCORECARD, "run", ".", *flags, "--repeats", str(trials), "--jobs", str(jobs)]


async def run(folder: Path, jobs: int, trials: int) -> list[str]:
    model = StandIn()
    async with await asyncio.start_server(model.serve, "127.0.0.1", backlog=2 * jobs) as server:
        argv = write_job(folder, server.sockets[0].getsockname()[1], jobs, trials)
        began, before = time.monotonic(), os.times()
        process = await asyncio.create_subprocess_exec(*argv, cwd=folder, stdout=asyncio.subprocess.PIPE)
        output, _ = await process.communicate()
        whole, after = time.monotonic() - began, os.times()
    measures = json.loads(output)["configs"]["chat"]["measures"]
    counts = {name: measures[name]["value"] for name in ("completed", "timed_out")}
    ideal, busy = math.ceil(trials / jobs) * TRIAL_SECONDS, model.last - model.first
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    met = whole <= TARGET * ideal and counts["completed"] == trials
    verdict = f" (target {TARGET}x: {'met' if met else 'MISSED'})" if jobs <= TARGET_JOBS else ""
    return [
        f"{trials:,} chat trials of {len(CALLS) + 1} replies, {model.most_at_once} at once: ideal {ideal:.0f} s",
        f"  whole process {whole:.1f} s, {whole / ideal:.2f}x{verdict}",
        f"  first request to last reply {busy:.1f} s, {busy / ideal:.2f}x; CPU {1000 * cpu / trials:.1f} ms a trial",
        f"  {counts['completed']:,} completed, {counts['timed_out']:,} timed out",
    ]


def measure(scale: float = 1) -> list[str]:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    lines = []
    for jobs, trials in ((200, 2000), (2000, 4000)):
        with tempfile.TemporaryDirectory() as folder:
            lines += asyncio.run(run(Path(folder), math.ceil(jobs * scale), math.ceil(trials * scale)))
    return lines


if __name__ == "__main__":
    print("\n".join(measure()))
