"""Running another program under a time limit and an output limit, and leaving none of its processes behind."""

import math
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, Process

DRAIN_SECONDS = 2
OUTPUT_LIMIT = 1024 * 1024
# Every descendant inherits this variable, so one that has left the process group can still be found.
MARK = "SCORECARD_PROCESS_TREE"

Ending = Literal["exited", "timed_out", "flooded", "stopped", "not_started"]


@dataclass
class ProcessResult:
    """How a program ended, and what it printed."""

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


@dataclass
class ProgramRun:
    """One run of a program. If it is cancelled, its processes are ended and `result` has what it had printed."""

    argv: Sequence[str]
    stdin: bytes = b""
    cwd: Path | None = None
    env: Mapping[str, str] | None = None
    limit: int = OUTPUT_LIMIT

    def __post_init__(self) -> None:
        self._stdout, self._stderr = bytearray(), bytearray()
        self._how: Ending = "stopped"
        self._exit_code: int | None = None

    @property
    def result(self) -> ProcessResult:
        how = "flooded" if len(self._stdout) > self.limit else self._how
        stdout, stderr = (data[: self.limit].decode(errors="replace") for data in (self._stdout, self._stderr))
        return ProcessResult(how, self._exit_code if how == "exited" else None, stdout, stderr)

    async def run(self, seconds: float = math.inf) -> ProcessResult:
        """Until it exits, `seconds` pass or it prints more than `limit` bytes."""
        mark = os.urandom(12).hex()
        env = {**(os.environ if self.env is None else self.env), MARK: mark}
        await anyio.lowlevel.checkpoint_if_cancelled()
        try:
            with anyio.CancelScope(shield=True):
                process = await anyio.open_process(self.argv, cwd=self.cwd, env=env, start_new_session=True)
        except (OSError, ValueError) as error:
            return ProcessResult("not_started", stderr=str(error))
        waiting, draining = anyio.move_on_after(seconds), anyio.CancelScope(shield=True)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._exchange, process, waiting, draining)
            try:
                with waiting:
                    self._exit_code, self._how = await process.wait(), "exited"
                self._how = "timed_out" if waiting.cancelled_caught else self._how
            finally:
                _end_tree(process, mark)
                draining.deadline = anyio.current_time() + DRAIN_SECONDS
        return self.result

    async def _exchange(self, process: Process, waiting: anyio.CancelScope, draining: anyio.CancelScope) -> None:
        """It outlasts a cancellation, so that nothing which was printed is lost."""

        async def feed(pipe: ByteSendStream) -> None:
            with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, ConnectionError):
                await pipe.send(self.stdin)
                await pipe.aclose()

        async def read_output(pipe: ByteReceiveStream) -> None:
            async for chunk in pipe:
                if len(self._stdout) <= self.limit:
                    self._stdout += chunk
                if len(self._stdout) > self.limit:
                    waiting.cancel()

        async def read_errors(pipe: ByteReceiveStream) -> None:
            async for chunk in pipe:
                self._stderr += chunk
                del self._stderr[: -self.limit]

        with draining:
            async with process, anyio.create_task_group() as tasks:
                assert process.stdin and process.stdout and process.stderr
                tasks.start_soon(feed, process.stdin)
                tasks.start_soon(read_errors, process.stderr)
                await read_output(process.stdout)


async def run_process(argv: Sequence[str], *, seconds: float, **options: Any) -> ProcessResult:
    """Run a program to its end. `options` are the fields of `ProgramRun`."""
    return await ProgramRun(argv, **options).run(seconds)


def _end_tree(process: Process, mark: str) -> None:
    import psutil

    strays = []
    if process.returncode is None:
        with suppress(psutil.Error):
            strays = psutil.Process(process.pid).children(recursive=True)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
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
