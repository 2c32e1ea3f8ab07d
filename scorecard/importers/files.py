"""What an importer is given, and what it gives back: a file of results, and that file's records in DuckDB."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from scorecard.core.sentences import Sentence
from scorecard.gate.contract import Contract
from scorecard.gate.results import COLUMNS, Plan
from scorecard.sheets.grid import literal

_DEFAULTS = {"repeat": "1", "trials": "1", "provider_refusal": "false", "cost_estimated": "false"}


@dataclass(frozen=True)
class ResultFile:
    path: Path
    contract: Contract
    scorer: str | None
    database: duckdb.DuckDBPyConnection
    prefix: str
    """The start of the name of all that is made in the database for this file."""

    @property
    def default_config(self) -> str:
        """The name of a configuration that the file leaves unnamed."""
        return self.path.stem.encode(errors="replace").decode()


@dataclass
class FileResults:
    """One file's share of the results."""

    file: ResultFile
    query: str
    """Selects the file's records, with the gate's columns."""
    plans: dict[str, Plan]
    """Has every configuration of the file."""
    notes: dict[str, list[Sentence]] = field(default_factory=dict)
    subject: str | None = None
    """The benchmark or task that its ids belong to, where the file says so."""


def select_records(expressions: Mapping[str, str], source: str) -> str:
    """A query with each of the gate's columns. One without an expression was not measured."""
    known = _DEFAULTS | dict(expressions)
    columns = (f'({known.get(name, "null")})::{sql_type} as "{name}"' for name, sql_type in COLUMNS.items())
    return f"select {', '.join(columns)} from {source}"


def json_constant(value: object, sql_type: str) -> str:
    """A value as an SQL constant of this type. JSON is by far the quickest way in for a long list."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return f"({literal(text)}::json::{sql_type})"
