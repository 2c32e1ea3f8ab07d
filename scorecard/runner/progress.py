"""The progress bar, on standard error and only on a terminal."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from scorecard.core.records import OUTCOMES
from scorecard.runner.trial import AttemptResult


@contextmanager
def progress_bar(total: int, done: int, *, shown: bool) -> Iterator[Callable[[AttemptResult], None]]:
    if not (shown and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    counts: Counter[str] = Counter()
    columns = (BarColumn(24), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=total, completed=done)

        def advance(ended: AttemptResult) -> None:
            counts[ended.record.outcome] += 1
            so_far = ", ".join(f"{counts[name]} {name.replace('_', ' ')}" for name in OUTCOMES if counts[name])
            bar.update(task, advance=1, description=so_far)

        yield advance
