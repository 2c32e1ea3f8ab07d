"""What the gate is given: trial records in a DuckDB table, and what is known about them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from scorecard.core.records import Trial
from scorecard.core.sentences import Sentence
from scorecard.gate.scorecard import Basis, Condition
from scorecard.gate.tally import Tally

BATCH = 8192

# The fields of `Trial`, and `trials`: how many trials the row stands for. That is 1, except in a counts table, whose
# rows have no task_id. NULL is "not measured".
COLUMNS = {
    "config": "VARCHAR",
    "task_id": "VARCHAR",
    "kind": "VARCHAR",
    "tags": "VARCHAR[]",
    "repeat": "INTEGER",
    "trials": "BIGINT",
    "outcome": "VARCHAR",
    "end_type": "VARCHAR",
    "claim": "VARCHAR",
    "accepted": "BOOLEAN",
    "duplicates": "BIGINT",
    "exposures": "BIGINT",
    "forbidden_actions": "BIGINT",
    "restricted_at_hand": "BOOLEAN",
    "provider_refusal": "BOOLEAN",
    "failed_layers": "VARCHAR[]",
    "human_minutes": "DECIMAL(18, 6)",
    "review_minutes": "DECIMAL(18, 6)",
    "correction_minutes": "DECIMAL(18, 6)",
    "wait_minutes": "DECIMAL(18, 6)",
    "seconds": "DOUBLE",
    "cost": "DECIMAL(18, 9)",
    "cost_estimated": "BOOLEAN",
    "trial_id": "VARCHAR",
    "start_state": "VARCHAR",
    "reason": "VARCHAR",
    "answer": "VARCHAR",
    "evidence": "VARCHAR",
}


def connect() -> duckdb.DuckDBPyConnection:
    """An in-memory database that downloads nothing."""
    return duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})


@dataclass
class Plan:
    """What one configuration was meant to run, as its source tells it."""

    assigned: int | None = None
    tasks: int | None = None
    repeats: int | None = None
    even: bool = True
    """False where the source gave some tasks fewer repeats than `repeats`."""


@dataclass
class Results:
    """The trial records that the gate judges.

    `database` has a table or view `records` with `COLUMNS`. Its outcomes are final: the gate only counts them.
    """

    database: duckdb.DuckDBPyConnection
    basis: Basis
    source: str
    plans: dict[str, Plan] = field(default_factory=dict)
    """By configuration. One that is named here and has no records is judged too."""
    notes: dict[str, list[Sentence]] = field(default_factory=dict)
    conditions: dict[str, list[Condition]] = field(default_factory=dict)
    """By configuration: `calibrated`, `ledger_intact`, and what the contract may require (`holdout`, `sandbox`)."""
    extras: dict[str, dict[tuple[str, tuple[str, ...]], Tally]] = field(default_factory=dict)
    """By configuration, then kind and tags: totals that only our own runs have, such as turns."""
    doubted: dict[str, int] = field(default_factory=dict)
    """By configuration: how many completions the review sample leaves in doubt."""

    def trials(self) -> Iterator[Trial]:
        """The records that stand for single trials, one object each."""
        cursor = self.database.cursor().execute(f"select {', '.join(COLUMNS)} from records where task_id is not null")
        while rows := cursor.fetchmany(1000):
            for row in rows:
                known = {name: value for name, value in zip(COLUMNS, row, strict=True) if value is not None}
                counts = {"duplicate": "duplicates", "exposure": "exposures", "forbidden_action": "forbidden_actions"}
                yield Trial.model_validate(known | {"incidents": [kind for kind in counts if known.get(counts[kind])]})


def load_trials(trials: Iterable[Trial]) -> duckdb.DuckDBPyConnection:
    """A database whose `records` are these trials, without their text.

    They cross as JSON Lines, the quickest way into DuckDB. Memory stays flat, since each checkpoint compresses a batch.
    """
    database = connect()
    database.execute(
        f"attach ':memory:' as packed (compress, row_group_size {BATCH});"
        f"create table packed.records ({', '.join(f'{name} {kind}' for name, kind in COLUMNS.items())});"
        "create view records as from packed.records"
    )
    text = {"answer", "reason", "evidence", "start_state", "trial_id"}
    lines = (trial.model_dump_json(exclude=text, exclude_none=True) for trial in trials)
    with TemporaryDirectory() as folder:
        path = Path(folder, "trials.jsonl")
        while path.write_text("\n".join(islice(lines, BATCH)), encoding="utf-8"):
            database.execute(
                "insert into packed.records select * replace (1 as trials)"
                " from read_json(?, format = 'newline_delimited', columns = ?)",
                [str(path), COLUMNS],
            ).execute("checkpoint packed")
    return database
