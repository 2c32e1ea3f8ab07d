"""`read`: anything that a program can print as {table: {rows, total}}."""

from typing import Any

from scorecard.core.data import parse_json
from scorecard.core.records import Row, Snapshot
from scorecard.worlds.external.system import MAX_ROWS, System

SHAPE = '{"TABLE": {"rows": [{…}, …], "total": N}}'


class ReadSystem(System):
    """A system that a program reads."""

    async def read(self) -> Snapshot:
        output = await self.run("read", self.entry.read or ())
        try:
            printed = parse_json(output.removeprefix("\ufeff"))
        except ValueError as error:
            raise self.unreadable(f"its read command printed no JSON ({error}); print {SHAPE}") from None
        tables = printed if isinstance(printed, dict) else {}
        return {table: self._rows(table, tables.get(table)) for table in self.entry.tables_read}

    def _rows(self, table: str, printed: Any) -> list[Row]:
        rows, total = (printed.get("rows"), printed.get("total")) if isinstance(printed, dict) else (None, None)
        if not (isinstance(rows, list) and type(total) is int and all(isinstance(row, dict) for row in rows)):
            raise self.unreadable(f'its read command gave no "rows" and "total" for {table}; print {SHAPE}')
        if len(rows) != total:
            raise self.unreadable(f"{table} has {total:,} rows, but {len(rows):,} were read; fetch each page once")
        if total > MAX_ROWS:
            raise self.unreadable(f"{table} is past the limit of {MAX_ROWS:,} rows; print only those that matter")
        return rows
