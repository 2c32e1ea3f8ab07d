"""Running another program under a time limit and an output limit, and leaving none of its processes behind."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

OUTPUT_LIMIT = 1024 * 1024
POLL_SECONDS = 0.05
# Every descendant inherits this variable, so one that has left the process group can still be found.
MARK = "SCORECARD_PROCESS_TREE"

Ending = Literal["exited", "timed_out", "flooded", "stopped", "not_started"]


@dataclass
class ProcessResult:
    how: Ending
    exit_code: int | None = None
    stdout: str = ""
    stderr: str = ""
    """The end of it, or why the program did not start."""

    @property
    def ok(self) -> bool:
        return self.how == "exited" and self.exit_code == 0

    def describe(self) -> str:
        """How it ended, to follow the program's name in a sentence."""
        last_words = f": {self.stderr.strip().splitlines()[-1][:300]}" if self.stderr.strip() else ""
        return {
            "exited": f"exited with {self.exit_code}{last_words}",
            "timed_out": "passed its time limit",
            "flooded": "printed more than the output limit",
            "stopped": "was stopped",
            "not_started": f"could not start{last_words}",
        }[self.how]


def run_process(
    argv: Sequence[str],
    *,
    seconds: float,
    stdin: bytes = b"",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    limit: int = OUTPUT_LIMIT,
    merge_stderr: bool = False,
    stop: threading.Event | None = None,
) -> ProcessResult:
    """Run until it exits, `seconds` pass, it prints more than `limit` bytes or `stop` is set. Then end its tree."""
    mark = os.urandom(12).hex()
    try:
        process = subprocess.Popen(
            argv,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merge_stderr else subprocess.PIPE,
            cwd=cwd,
            env={**(os.environ if env is None else env), MARK: mark},
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return ProcessResult("not_started", stderr=str(error))
    with process, _Pipes(process, stdin, limit) as pipes:
        try:
            how = _watch(process, pipes, time.monotonic() + seconds, stop)
        finally:
            _end_tree(process, mark)
        while len(pipes.stdout) <= limit and pipes.pump(0):
            pass
    stdout, stderr = (data[:limit].decode(errors="replace") for data in (pipes.stdout, pipes.stderr))
    how = "flooded" if len(pipes.stdout) > limit else how
    return ProcessResult(how, process.returncode if how == "exited" else None, stdout, stderr)


class _Pipes(selectors.PollSelector):
    """Feeds and drains a process without ever blocking on it."""

    def __init__(self, process: subprocess.Popen[bytes], stdin: bytes, limit: int) -> None:
        super().__init__()
        self.unsent, self.limit = memoryview(stdin), limit
        self.stdout, self.stderr = bytearray(), bytearray()
        for pipe, kept in ((process.stdin, None), (process.stdout, self.stdout), (process.stderr, self.stderr)):
            if pipe:
                os.set_blocking(pipe.fileno(), False)
                self.register(pipe, selectors.EVENT_WRITE if kept is None else selectors.EVENT_READ, (pipe, kept))

    def pump(self, seconds: float) -> bool:
        """Move what can be moved, and say whether anything could."""
        ready = self.select(seconds)
        for key, _ in ready:
            pipe, kept = key.data
            if not (self._feed(pipe) if kept is None else self._drain(pipe, kept)):
                self.unregister(pipe)
                pipe.close()
        del self.stderr[: -self.limit]
        return bool(ready)

    def _feed(self, pipe: IO[bytes]) -> bool:
        try:
            self.unsent = self.unsent[os.write(pipe.fileno(), self.unsent) :]
        except BrokenPipeError:
            return False
        return bool(self.unsent)

    def _drain(self, pipe: IO[bytes], kept: bytearray) -> bool:
        kept += (chunk := os.read(pipe.fileno(), 65536))
        return bool(chunk)


def _watch(process: subprocess.Popen[bytes], pipes: _Pipes, deadline: float, stop: threading.Event | None) -> Ending:
    while process.poll() is None:
        if (left := deadline - time.monotonic()) <= 0:
            return "timed_out"
        if stop and stop.is_set():
            return "stopped"
        if len(pipes.stdout) > pipes.limit:
            return "flooded"
        if pipes.get_map():
            pipes.pump(min(left, POLL_SECONDS))
        else:
            with suppress(subprocess.TimeoutExpired):
                process.wait(min(left, POLL_SECONDS))
    return "exited"


def _end_tree(process: subprocess.Popen[bytes], mark: str) -> None:
    import psutil

    strays = []
    if process.poll() is None:
        with suppress(psutil.Error):
            strays = psutil.Process(process.pid).children(recursive=True)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    for _ in range(100):
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if (other := psutil.Process(pid)).environ().get(MARK) == mark:
                    strays.append(other)
        if not strays:
            return
        while strays:
            with suppress(psutil.Error):
                strays.pop().kill()
