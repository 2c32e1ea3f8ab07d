"""`sql`: a database that SQLAlchemy can reach. All tables are read in one transaction, and nothing is written."""

import math
from decimal import Decimal
from functools import cached_property
from typing import Any
from urllib.parse import quote

from pydantic_core import to_jsonable_python
from sqlalchemy import Connection, Engine, NullPool, create_engine, make_url, select, table, text
from sqlalchemy.exc import SQLAlchemyError

from scorecard.core.concurrency import in_thread
from scorecard.core.errors import suggestion
from scorecard.core.records import Row, Snapshot
from scorecard.core.variables import expand
from scorecard.worlds.external.system import MAX_ROWS, System

OPENING = {
    "sqlite": ["begin"],
    "postgresql": [
        "set transaction isolation level repeatable read, read only",
        "set local statement_timeout = {milliseconds}",
        # A policy that would hide rows from this login then raises an error, and gives no short read.
        "set local row_security = off",
    ],
}


class SqlSystem(System):
    """A database, read through a login of its own."""

    @cached_property
    def engine(self) -> Engine:
        """It keeps no connection, since a reset may drop the database or replace its file."""
        url, options = make_url(expand(self.entry.sql or "", self.env)), dict[str, Any]()
        if url.drivername in ("postgres", "postgresql"):
            url, options = url.set(drivername="postgresql+psycopg"), {"connect_timeout": math.ceil(self.seconds)}
        elif url.get_backend_name() == "sqlite" and "uri" not in url.query:
            path = quote(str(self.folder / (url.database or "")))
            url = url.set(database=f"file:{path}", query={"mode": "ro", "uri": "true"})
        return create_engine(url, poolclass=NullPool, connect_args=options)

    async def read(self) -> Snapshot:
        return await in_thread(self._read)

    def _read(self) -> Snapshot:
        try:
            with self.engine.connect() as connection:
                for statement in OPENING.get(self.engine.dialect.name, ()):
                    connection.exec_driver_sql(statement.format(milliseconds=math.ceil(self.seconds * 1000)))
                return {name: self._rows(connection, name) for name in self.entry.tables_read}
        except ImportError as error:
            raise self.unreadable(
                f"{error}; install the driver, for PostgreSQL with: pip install 'psycopg[binary]'"
            ) from None
        except (SQLAlchemyError, ValueError) as error:
            raise self.unreadable(str(getattr(error, "orig", error)).strip().partition("\n")[0]) from None

    def _rows(self, connection: Connection, name: str) -> list[Row]:
        schema, _, bare = name.rpartition(".")
        query = select(text("*")).select_from(table(bare, schema=schema or None)).limit(MAX_ROWS + 1)
        found = connection.execute(query if name in self.entry.tables else query.order_by(text("1")))
        columns = list(found.keys())
        for column in self._named_columns(name):
            if column not in columns:
                raise self.unreadable(f'{name} has no column "{column}"; {suggestion(column, columns)}')
        rows = [{column: _number(value) for column, value in row.items()} for row in found.mappings()]
        if len(rows) > MAX_ROWS:
            raise self.unreadable(f"{name} is past the limit of {MAX_ROWS:,} rows; name a view of those that matter")
        plain: list[Row] = to_jsonable_python(rows, fallback=str, inf_nan_mode="strings", bytes_mode="hex")
        return [{column: _finite(value) for column, value in row.items()} for row in plain]

    def _named_columns(self, name: str) -> set[str]:
        """A mistyped one would match no row, and so pass a check that wants none."""
        named = {column for check in self.taskset.checks for column in check.named_columns().get(name, ())}
        return named.union(self.taskset.tables[name].key if name in self.entry.tables else ())


def _number(value: Any) -> Any:
    """A decimal stays a number wherever that loses no digit, so that a state check can compare it."""
    if isinstance(value, Decimal) and value.is_finite():
        if value == value.to_integral_value() and abs(value) < 2**63:
            return int(value)
        if Decimal(repr(float(value))) == value:
            return float(value)
    return value


def _finite(value: Any) -> Any:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
