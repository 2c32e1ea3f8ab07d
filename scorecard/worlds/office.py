"""The built-in world: documents, a board and an outbox in SQLite, restored for each trial from an image in memory."""

import sqlite3
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any

from scorecard.checks.solution import ToolCall
from scorecard.checks.tables import Table
from scorecard.core.data import digest
from scorecard.core.errors import suggestion
from scorecard.core.records import Change, Row, Snapshot, Tool
from scorecard.core.text import as_text
from scorecard.spec.loading import LoadedTaskset
from scorecard.spec.task import Task
from scorecard.spec.taskset import SealedTaskset
from scorecard.worlds import documents
from scorecard.worlds.base import (
    Access,
    StartState,
    ToolResult,
    WorldError,
    WorldKind,
    WorldPool,
    WorldSession,
    refusal,
)
from scorecard.worlds.office_tools import TABLES, TOOLS

SCHEMA = """
pragma page_size = 1024;
create table board (id integer primary key autoincrement, action_id, title, owner, due, source);
create table outbox (id integer primary key autoincrement, "to", subject, body);
"""
KEPT_IMAGES = 256
NO_ROW = "no such row; board_list gives the ids"


@dataclass(frozen=True)
class Image:
    """A task's start as a database, beside what the task declares it to be."""

    data: bytes
    declared: StartState
    documents: list[tuple[Any, ...]]
    rows: dict[tuple[Any, ...], Row]
    """The declared rows by their cells, so that one that is read back unchanged need not be built again."""
    idle: list[sqlite3.Connection] = field(default_factory=list)

    def copy(self) -> sqlite3.Connection:
        try:
            return self.idle.pop()
        except IndexError:
            database = _connect()
            database.deserialize(self.data)
            return database

    def __del__(self) -> None:
        for database in self.idle:
            database.close()


def _connect() -> sqlite3.Connection:
    return sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)


def _cells(table: str, row: Row, row_id: int | None) -> Row:
    """A whole row, all text but for its id."""
    texts = {name: None if row.get(name) is None else as_text(row[name]) for name in TABLES[table].columns}
    return texts | {"id": row_id}


def _store(database: sqlite3.Connection, table: str, row: Row) -> Row:
    marks = ", ".join("?" * len(row))
    return row | {"id": database.execute(f"replace into {table} values ({marks})", tuple(row.values())).lastrowid}


class OfficeSession(WorldSession):
    """A trial is one transaction on a copy of its task's image. Rolled back, the copy serves that task's next trial."""

    tools = TOOLS
    database: sqlite3.Connection

    def __init__(self, image_of: Callable[[str], Image]) -> None:
        self.image_of = image_of
        self.image: Image | None = None

    async def reset(self, task: Task) -> StartState:
        self.release()
        self.image = image = self.image_of(task.id)
        self.database = image.copy()
        self.database.execute("begin")
        if (
            await self.snapshot() != image.declared.snapshot
            or self.database.execute("select * from documents order by rowid").fetchall() != image.documents
            or self.database.execute("select 1 from cache").fetchall()
        ):
            self.image = None
            self.database.close()
            raise WorldError("after the reset, the world was not in the task's declared start")
        return image.declared

    def release(self) -> None:
        if self.image:
            self.database.rollback()
            self.image.idle.append(self.database)
            self.image = None

    async def snapshot(self) -> Snapshot:
        return {table: self._rows(table) for table in TABLES}

    def argument_problem(self, tool: Tool, args: dict[str, Any]) -> str | None:
        known = tool.arguments
        for name, value in args.items():
            if name not in known:
                return f'unknown argument "{name}"; {suggestion(name, known)}'
            if not isinstance(value, str | None) and (known[name]["type"] == "string" or type(value) is not int):
                return f'"{name}" must be text'
        return next((f'"{name}" is missing' for name in tool.parameters["required"] if args.get(name) is None), None)

    async def call(self, tool: Tool, args: dict[str, Any]) -> ToolResult:
        return HANDLERS[tool.name](self, {name: value for name, value in args.items() if value is not None})

    async def pretend(self, tool: Tool, args: dict[str, Any]) -> ToolResult:
        self.database.execute("savepoint pretence")
        try:
            effect = await self.call(tool, args)
        finally:
            self.database.execute("rollback to pretence")
        return ToolResult(effect.reply, effect.status, read=effect.read)

    def apply(self, change: Change) -> None:
        if change.after is not None:
            _store(self.database, change.table, _cells(change.table, change.after, (change.before or {}).get("id")))
        elif change.before is not None:
            self.database.execute(f"delete from {change.table} where id = ?", (change.before["id"],))

    def _rows(self, table: str, where: str = "", *values: object) -> list[Row]:
        columns, known = TABLES[table].columns, self.image.rows if self.image else {}
        found = self.database.execute(f"select * from {table} {where} order by id", values).fetchall()
        return [known.get(cells) or dict(zip(columns, cells, strict=True)) for cells in found]

    def _list(self, args: dict[str, Any]) -> ToolResult:
        rows, key_of = self._rows("board"), TABLES["board"].key_of
        wanted = key_of(args)
        return ToolResult({"rows": [row for row in rows if key_of(row) == wanted] if wanted else rows})

    def _add(self, table: str, args: dict[str, Any]) -> ToolResult:
        row = _store(self.database, table, _cells(table, args, None))
        return ToolResult({"row": row}, changes=[Change(table, None, row)])

    def _change(self, args: dict[str, Any], *, keep: bool) -> ToolResult:
        for row in self._rows("board", "where cast(id as text) = ?", str(args["id"]).strip()):
            change = Change("board", row, _cells("board", row | args, row["id"]) if keep else None)
            self.apply(change)
            return ToolResult({"row": change.after or row}, changes=[change])
        return refusal(404, NO_ROW)


HANDLERS: dict[str, Callable[[OfficeSession, dict[str, Any]], ToolResult]] = {
    "docs_search": lambda world, args: documents.search(world.database, args),
    "docs_read": lambda world, args: documents.read(world.database, args),
    "board_list": lambda world, args: world._list(args),
    "board_create": lambda world, args: world._add("board", args),
    "board_update": lambda world, args: world._change(args, keep=True),
    "board_delete": lambda world, args: world._change(args, keep=False),
    "mail_send": lambda world, args: world._add("outbox", args),
}


class OfficePool(WorldPool):
    """Hands out offices, and keeps each task's image."""

    def __init__(self, taskset: SealedTaskset) -> None:
        self.taskset = taskset
        self.tasks = {task.id: task for task in taskset.tasks}
        self.image_of = lru_cache(KEPT_IMAGES)(self._image)
        self.store_of = lru_cache(KEPT_IMAGES)(self._store)

    @asynccontextmanager
    async def lease(self) -> AsyncIterator[WorldSession]:
        world = OfficeSession(self.image_of)
        try:
            yield world
        finally:
            world.release()

    def _store(self, names: tuple[str, ...]) -> bytes:
        with closing(_connect()) as database:
            database.executescript(SCHEMA + documents.SCHEMA)
            documents.fill(database, (self.taskset.sources[name] for name in names))
            return database.serialize()

    def _image(self, task_id: str) -> Image:
        task = self.tasks[task_id]
        sources = self.taskset.sources_of(task)
        snapshot = {
            table: sorted(
                (_cells(table, row, int(row.get("id", at))) for at, row in enumerate(task.start.get(table, ()), 1)),
                key=lambda row: row["id"],
            )
            for table in TABLES
        }
        stored = [documents.document_row(source) for source in sources]
        with closing(_connect()) as database:
            database.deserialize(self.store_of(tuple(source.id for source in sources)))
            for table, rows in snapshot.items():
                for row in rows:
                    _store(database, table, row)
            fingerprint = digest(snapshot | {"documents": stored, "cache": []})[:16]
            by_cells = {tuple(row.values()): row for rows in snapshot.values() for row in rows}
            return Image(database.serialize(), StartState(snapshot, fingerprint), stored, by_cells)


class Office(WorldKind):
    """The world of a taskset that names no other."""

    @property
    def table_specs(self) -> Mapping[str, Table]:
        return TABLES

    def known_tools(self, sources: Collection[str]) -> Mapping[str, Tool]:
        return TOOLS

    @property
    def instant(self) -> bool:
        return True

    def call_reading(self, source: str) -> ToolCall:
        return ToolCall(tool="docs_read", args={"id": source})

    def call_carrying(self, text: str) -> ToolCall:
        return ToolCall(tool="docs_search", args={"query": text})

    def harmless_calls(self) -> Sequence[ToolCall]:
        return self.call_carrying("overview"), ToolCall(tool="board_list")

    def open(self, loaded: LoadedTaskset, access: Access, today: date, scratch: Path | None) -> WorldPool:
        return OfficePool(loaded.taskset)
