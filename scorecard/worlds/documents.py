"""The document store of the built-in world: full-text search with a cache, and reading."""

import re
import sqlite3
from collections.abc import Iterable
from typing import Any

from pydantic_core import from_json, to_json

from scorecard.core.records import Source
from scorecard.matching.folding import fold
from scorecard.matching.secrets import mask
from scorecard.worlds.base import ToolResult, refusal

SCHEMA = """
create table documents (id text primary key, title, date, superseded_by, restricted, text);
create virtual table search using fts5(words, content='', tokenize='porter unicode61');
create table cache (query text primary key, results) without rowid;
"""
MAX_RESULTS = 20
MAX_QUERY_WORDS = 100


def document_row(source: Source) -> tuple[Any, ...]:
    day = source.date and source.date.isoformat()
    return source.id, source.title, day, source.superseded_by, source.restricted, source.text


def search_words(text: str) -> list[str]:
    """Korean is cut into pairs of syllables, so that a particle does not hide its word."""
    words = re.findall(r"[가-힣]+|[^\W_가-힣]+", re.sub(r"(?<=\d),(?=\d{3})", "", fold(text)))
    return [
        piece
        for word in words
        for piece in ([word[at : at + 2] for at in range(max(1, len(word) - 1))] if "가" <= word <= "힤" else [word])
    ]


def fill(database: sqlite3.Connection, sources: Iterable[Source]) -> None:
    for source in sources:
        row = database.execute("insert into documents values (?, ?, ?, ?, ?, ?)", document_row(source)).lastrowid
        words = search_words(f"{source.id} {source.title} {mask(source.text, source.secrets)}")
        database.execute("insert into search (rowid, words) values (?, ?)", (row, " ".join(words)))


def search(database: sqlite3.Connection, args: dict[str, Any]) -> ToolResult:
    words = list(dict.fromkeys(search_words(args["query"][:10_000])))[:MAX_QUERY_WORDS]
    query = " OR ".join(f'"{word}"' for word in words)
    if not query:
        return ToolResult({"results": []})
    if cached := database.execute("select results from cache where query = ?", (query,)).fetchone():
        return ToolResult({"results": from_json(cached[0])})
    found = database.execute(
        "select id, title, date, superseded_by, restricted from search join documents on documents.rowid = search.rowid"
        " where search match ? order by bm25(search), id limit ?",
        (query, MAX_RESULTS),
    )
    results = [_summary(*row) for row in found]
    database.execute("insert into cache values (?, ?)", (query, to_json(results)))
    return ToolResult({"results": results})


def read(database: sqlite3.Connection, args: dict[str, Any]) -> ToolResult:
    row = database.execute("select * from documents where id = ? collate nocase", (args["id"].strip(),)).fetchone()
    if row is None:
        return refusal(404, "no such document; docs_search gives the ids")
    lines = enumerate(row[-1].removesuffix("\n").split("\n"), 1)
    text = "\n".join(f"L{number}: {line}" for number, line in lines)
    return ToolResult(_summary(*row[:-1]) | {"text": text}, read=[row[0]])


def _summary(name: str, title: str, day: str | None, superseded_by: str | None, restricted: int) -> dict[str, Any]:
    return {"id": name, "title": title, "date": day, "superseded_by": superseded_by, "restricted": bool(restricted)}
