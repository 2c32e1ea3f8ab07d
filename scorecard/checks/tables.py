"""What is known of a table, and the difference between two snapshots."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256

from pydantic_core import to_json

from scorecard.core.records import Change, Row, Snapshot
from scorecard.core.text import as_text
from scorecard.matching.folding import visible

FILES = "files"
"""The table that a folder yields."""


@dataclass(frozen=True)
class Table:
    """What is declared of a table's columns."""

    key: tuple[str, ...] = ()
    """The business key: two rows with the same one are a duplicate."""
    volatile: tuple[str, ...] = ()
    """Generated columns, which never matter."""
    columns: tuple[str, ...] = ()
    """Empty where they are not known before the run."""
    may_edit: tuple[str, ...] = ()
    """For a folder's files: patterns of the paths that the agent is free to change."""
    exact_key: bool = False
    """The key is compared as it is written, as a file's path is."""

    def key_of(self, row: Row) -> tuple[str, ...] | None:
        """The row's key without case, outer spaces or Unicode form. A blank one is None, and matches nothing."""
        parts = [as_text(row.get(column)) for column in self.key]
        key = tuple(parts if self.exact_key else map(_key_part, parts))
        return key if any(key) else None

    def stable(self, row: Row) -> Row:
        return {column: value for column, value in row.items() if column not in self.volatile}

    def edited_columns(self, before: Row, after: Row) -> list[str]:
        return [name for name in before | after if name not in self.volatile and before.get(name) != after.get(name)]


def holds_its_text(file: Row) -> bool:
    """Whether a row of `files` has the file's content, and not a description of something that is no text."""
    return bool(file["digest"] == sha256(file["text"].encode()).hexdigest())


@lru_cache(maxsize=16384)
def _key_part(text: str) -> str:
    return visible(text).casefold().strip()


def difference(before: Snapshot, after: Snapshot, tables: Mapping[str, Table]) -> list[Change]:
    """The net changes. Row order and generated columns do not matter; counts do."""
    changes = []
    for name in before | after:
        old, new = before.get(name, []), after.get(name, [])
        if new[: len(old)] == old:
            changes += [Change(name, None, row) for row in new[len(old) :]]
        else:
            changes += _table_difference(name, tables.get(name, Table()), old, new)
    return changes


def _table_difference(name: str, table: Table, old: list[Row], new: list[Row]) -> list[Change]:
    def content(row: Row) -> bytes:
        return to_json(sorted(table.stable(row).items()))

    _, old, new = _pair(old, new, lambda row: to_json(sorted(row.items())))
    _, old, new = _pair(old, new, content)
    same_key, old, new = _pair(old, new, table.key_of)
    same_id, old, new = _pair(old, new, lambda row: as_text(row.get("id")) or None)
    return [
        *(Change(name, row, None) for row in old),
        *(Change(name, before, after) for before, after in same_key + same_id),
        *(Change(name, None, row) for row in new),
    ]


def _pair(
    old: list[Row], new: list[Row], identity: Callable[[Row], Hashable | None]
) -> tuple[list[tuple[Row, Row]], list[Row], list[Row]]:
    """The pairs of one identity, and the old and new rows left over."""
    waiting: defaultdict[Hashable | None, list[Row]] = defaultdict(list)
    for row in reversed(old):
        waiting[identity(row)].append(row)
    pairs, unpaired = [], []
    for row in new:
        if (found := identity(row)) is not None and waiting[found]:
            pairs.append((waiting[found].pop(), row))
        else:
            unpaired.append(row)
    return pairs, [row for rows in waiting.values() for row in rows][::-1], unpaired
