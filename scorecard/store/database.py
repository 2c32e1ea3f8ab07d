"""Opening a ledger's database, in the current format."""

import hashlib
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from sqlalchemy import Connection, create_engine, event, inspect, make_url, text
from sqlalchemy.engine import URL
from sqlalchemy.exc import ArgumentError, DBAPIError

from scorecard.core.errors import BadInput
from scorecard.store.tables import FORMAT, VERSION_TABLE

DEFAULT_PATH = "scorecard.db"
WAIT_SECONDS = 60


class LedgerError(BadInput):
    """The ledger could not be read or written."""


def locate(location: str | Path | None) -> URL:
    given = str(location or os.environ.get("SCORECARD_LEDGER") or DEFAULT_PATH)
    if "://" not in given:
        return URL.create("sqlite", database=str(Path(given).absolute()))
    try:
        url = make_url(given)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise LedgerError("the ledger must be a path or a URL such as postgresql://user@host/database")
    return url.set(drivername="postgresql+psycopg")


def lock_number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])


class Database:
    """A ledger's connections and locks."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self.path = Path(url.database or "") if url.drivername == "sqlite" else None
        self.label = os.path.relpath(self.path) if self.path else str(url.set(drivername="postgresql", query={}))
        try:
            options = {"timeout": WAIT_SECONDS, "check_same_thread": False} if self.path else {}
            self.engine = create_engine(url, connect_args=options, max_overflow=-1)
        except ImportError:
            raise LedgerError("a PostgreSQL ledger needs its driver; run: pip install 'psycopg[binary]'") from None
        if self.path:
            event.listen(self.engine, "connect", _tune)
        self._writer: Any = None
        self._locks: IO[bytes] | None = None
        self._writing = threading.Lock()

    @contextmanager
    def failures(self, doing: str = "read") -> Iterator[None]:
        try:
            yield
        except (DBAPIError, self.engine.dialect.loaded_dbapi.Error, OSError) as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            remedy = "check that it is a scorecard ledger, that it can be reached, and that its disk has room"
            raise LedgerError(f"the ledger {self.label} cannot be {doing} ({cause}); {remedy}") from None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.failures(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Any]:
        """One transaction on the one writing connection. It is the driver's own cursor: every trial comes this way."""
        with self._writing, self.failures("written"):
            self._writer = self._writer or self.engine.raw_connection()
            try:
                yield self._writer.cursor()
                self._writer.commit()
            except BaseException:
                self._writer.rollback()
                raise

    def statement(self, sql: str) -> str:
        return sql if self.path else sql.replace("?", "%s")

    def stored_format(self) -> str | None:
        """None where there is no ledger yet."""
        if self.path and not self.path.exists():
            return None
        with self.reading() as connection:
            if inspect(connection).has_table(VERSION_TABLE):
                return connection.scalar(text(f"select version_num from {VERSION_TABLE}"))  # type: ignore[no-any-return]
        return None

    def migrate(self) -> None:
        """Make the ledger, or bring it to the current format, in one transaction."""
        if (stored := self.stored_format()) == FORMAT:
            return
        if stored and stored > FORMAT:
            raise LedgerError(f"the ledger {self.label} has format {stored}, from a later release; upgrade scorecard")
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", "scorecard.store:migrations")
        with self.exclusive("migration", wait=True), self.failures("written"), self.engine.connect() as connection:
            if self.path:
                connection.exec_driver_sql("pragma journal_mode = wal")
                connection.exec_driver_sql("begin immediate")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            connection.commit()

    @contextmanager
    def exclusive(self, name: str, *, wait: bool = False) -> Iterator[bool]:
        """Whether this process got the named lock. It goes with the process, however that ends."""
        if self.path is None:
            with self.failures():
                connection = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
                function = "pg_advisory_lock" if wait else "pg_try_advisory_lock"
                held = connection.scalar(text(f"select {function}({lock_number(name)})")) is not False
            try:
                yield held
            finally:
                connection.invalidate()
                connection.close()
            return
        import fcntl

        # Closing any descriptor of the file would give up all of this process's locks on it, so there is only one.
        with self.failures("written"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._locks = self._locks or self.path.with_name(f"{self.path.name}-lock").open("ab")
        try:
            fcntl.lockf(self._locks, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB), 1, lock_number(name))
        except (BlockingIOError, PermissionError):
            held = False
        else:
            held = True
        try:
            yield held
        finally:
            fcntl.lockf(self._locks, fcntl.LOCK_UN, 1, lock_number(name))

    @property
    def files(self) -> list[Path]:
        return [self.path.with_name(self.path.name + end) for end in ("", "-wal", "-shm")] if self.path else []

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        if self._locks:
            self._locks.close()
        self.engine.dispose()


def _tune(connection: sqlite3.Connection, _: object) -> None:
    """With WAL, this keeps every commit through a crash of the process, without waiting for the disk each time."""
    connection.execute("pragma synchronous = normal")
