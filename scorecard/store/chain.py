"""One append-only chain of entries, each with a hash over itself and the one before."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple

from sqlalchemy import func, literal, select
from sqlmodel import col

from scorecard.store.database import Database
from scorecard.store.tables import ChainRow, EntryRow

PAGE = 256
MOVE_HEAD = "update scorecard_chain set head = ?, length = ? where name = ? and head = ? and length = ?"
READ_HEAD = "select head, length from scorecard_chain where name = ?"
INSERT = "insert into scorecard_entry (chain, seq, position, kind, body, evidence, hash) values (?, ?, ?, ?, ?, ?, ?)"


class NewEntry(NamedTuple):
    """An entry that is yet to be appended."""

    kind: str
    body: str
    position: int = 0
    evidence: str = ""


class Entry(NamedTuple):
    """An entry as it stands in the ledger."""

    seq: int
    position: int
    kind: str
    body: str
    evidence: str
    hash: str


def link(previous: str, entry: NewEntry | Entry) -> str:
    """The entry's hash. JSON holds no line break, so the parts cannot run into each other."""
    text = f"{previous}\n{entry.kind}\n{entry.position}\n{entry.body}\n{entry.evidence}"
    return sha256(text.encode(errors="replace")).hexdigest()


def first_link(name: str) -> str:
    return sha256(name.encode()).hexdigest()


@dataclass
class Chain:
    """What it reads is the chain as it stood when it was opened, last refreshed or last appended to."""

    database: Database
    name: str
    head: str
    length: int

    def append(self, *drafts: NewEntry) -> None:
        """All or none, after whatever other processes have appended."""
        with self.database.writing() as cursor:
            self.write(cursor, drafts)

    def write(self, cursor: Any, drafts: Sequence[NewEntry]) -> None:
        statement = self.database.statement
        while True:
            head, rows = self.head, []
            for seq, draft in enumerate(drafts, self.length):
                head = link(head, draft)
                rows.append((self.name, seq, draft.position, draft.kind, draft.body, draft.evidence, head))
            cursor.execute(statement(MOVE_HEAD), (head, self.length + len(rows), self.name, self.head, self.length))
            if cursor.rowcount:
                break
            self.head, self.length = cursor.execute(statement(READ_HEAD), (self.name,)).fetchone()
        cursor.executemany(statement(INSERT), rows)
        self.head, self.length = head, self.length + len(rows)

    def refresh(self) -> None:
        with self.database.reading() as connection:
            query = select(col(ChainRow.head), col(ChainRow.length)).where(col(ChainRow.name) == self.name)
            self.head, self.length = connection.execute(query).one()

    def _select(self, *conditions: Any, evidence: bool, order: Sequence[Any]) -> list[Entry]:
        texts = (col(EntryRow.body), col(EntryRow.evidence) if evidence else literal(""), col(EntryRow.hash))
        query = select(col(EntryRow.seq), col(EntryRow.position), col(EntryRow.kind), *texts)
        query = query.where(col(EntryRow.chain) == self.name, *conditions).order_by(*order)
        with self.database.reading() as connection:
            return [Entry(*row) for row in connection.execute(query).all() if row[0] < self.length]

    def entries(self) -> Iterator[Entry]:
        """Every entry, whole and in order."""
        for start in range(0, self.length, PAGE):
            yield from self.stretch(start, start + PAGE)

    def stretch(self, start: int, stop: int) -> list[Entry]:
        return self._select(col(EntryRow.seq).between(start, stop - 1), evidence=True, order=[col(EntryRow.seq)])

    def about(self, positions: range, kinds: Collection[str] = (), *, evidence: bool = False) -> Iterator[Entry]:
        """The entries of these trials, trial by trial. Position 0 is the run as a whole."""
        position, wanted = col(EntryRow.position), [col(EntryRow.kind).in_(kinds)] if kinds else []
        for start in positions[::PAGE]:
            page = position.between(start, min(start + PAGE, positions.stop) - 1)
            yield from self._select(page, *wanted, evidence=evidence, order=[position, col(EntryRow.seq)])

    def of_kind(self, *kinds: str, evidence: bool = False) -> list[Entry]:
        """The entries of these kinds that are about the run as a whole."""
        return list(self.about(range(1), kinds, evidence=evidence))

    def damage(self) -> str | None:
        """The first sign that an entry was edited, removed or slipped in."""
        previous, count = first_link(self.name), 0
        for count, entry in enumerate(self.entries(), 1):
            if entry.seq != count - 1:
                return f"entry {count - 1} is missing"
            if entry.hash != link(previous, entry):
                return f"entry {entry.seq} ({entry.kind}) does not match its hash"
            previous = entry.hash
        stored = select(func.count()).where(col(EntryRow.chain) == self.name).scalar_subquery()
        with self.database.reading() as connection:
            surplus = connection.scalar(select(stored - ChainRow.length).where(col(ChainRow.name) == self.name))
        if surplus or (previous, count) != (self.head, self.length):
            return "its last entries were removed or replaced"
        return None
