"""Works through the open trials of a schedule, and commits each as it ends."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from itertools import islice

from scorecard.core.errors import BadInput
from scorecard.runner.executors import Executor
from scorecard.runner.recorder import Recorder
from scorecard.runner.stopping import Budget, IncidentWatch
from scorecard.runner.trial import AttemptResult
from scorecard.store.seal import Slot


class Interrupted(KeyboardInterrupt):
    """The run was stopped by Ctrl-C or SIGTERM, and all that had ended is in the ledger."""


def work_through(
    slots: Iterable[Slot],
    executor: Executor,
    recorder: Recorder,
    watch: IncidentWatch,
    budget: Budget,
    advance: Callable[[AttemptResult], None],
) -> None:
    waiting = (slot for slot in slots if slot.config not in watch.halted)
    running: set[Future[list[AttemptResult]]] = set()
    with _interruption(executor) as interrupted:
        try:
            while True:
                while len(running) < executor.width and not (interrupted.is_set() or budget.used_up):
                    if not (batch := list(islice(waiting, executor.batch))):
                        break
                    running.add(executor.submit(batch))
                if not running:
                    break
                done, running = wait(running, return_when=FIRST_COMPLETED)
                failures_last = sorted(done, key=lambda future: future.exception() is not None)
                for ended in (ended for future in failures_last for ended in future.result()):
                    recorder(*ended.drafts)
                    budget.see(ended.record)
                    watch.see(ended)
                    advance(ended)
        except BrokenExecutor as error:
            raise BadInput(f"the workers were lost ({error})") from None
    if interrupted.is_set():
        raise Interrupted


@contextmanager
def _interruption(executor: Executor) -> Iterator[threading.Event]:
    """A signal only asks the loop to wind down, so it can never land between a trial's end and its commit."""
    asked = threading.Event()

    def ask(*_: object) -> None:
        asked.set()
        executor.interrupt()

    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    earlier = [(number, signal.signal(number, ask)) for number in signals]
    try:
        yield asked
    finally:
        for number, handler in earlier:
            signal.signal(number, handler)
