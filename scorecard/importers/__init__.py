"""Results from elsewhere: tables and other tools' files, turned into trial records."""

from collections.abc import Sequence
from pathlib import Path

from scorecard.core.errors import BadInput
from scorecard.gate.contract import Contract
from scorecard.gate.results import Results, connect
from scorecard.importers.combine import Combine, combined
from scorecard.importers.files import ResultFile
from scorecard.importers.formats import read_file

__all__ = ["Combine", "read_results"]


def read_results(
    paths: Sequence[Path], contract: Contract, *, scorer: str | None = None, combine: Combine | None = None
) -> Results:
    """The trials in these files, each recognised by its content.

    `scorer` chooses among the scorers of an Inspect log. `combine` says what files are to each other where they hold
    the same trials: further configurations, or further repeats.
    """
    if not paths:
        raise BadInput("no file of results was named; name at least one")
    for number, path in enumerate(paths):
        if path.resolve() in [earlier.resolve() for earlier in paths[:number]]:
            raise BadInput(f"{path}: named twice, which would count its trials twice; name it once")
    database = connect()
    requests = (ResultFile(path, contract, scorer, database, f"file{number}") for number, path in enumerate(paths))
    return combined(database, [read_file(file) for file in requests], combine)
