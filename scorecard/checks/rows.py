"""`rows`: exactly so many rows match, each with these values."""

from collections.abc import Collection, Iterator, Mapping
from typing import ClassVar

from pydantic import Field

from scorecard.checks.rules import Check, TaskRules
from scorecard.checks.solution import Plant, Reference
from scorecard.core.records import Change, Evidence, Finding, Layer, Receipt, Row
from scorecard.core.strict import Name, Strict
from scorecard.core.text import shorten, strings
from scorecard.matching.expected import Expected, describe, near_miss

RECEIPT_ROWS = 10


class Rows(Strict, Check):
    """Exactly `count` rows match `where` in the final snapshot, each with the values in `has`."""

    name: ClassVar[str] = "rows"
    layer: ClassVar[Layer] = "state"

    table: Name
    where: dict[str, Expected] = {}
    count: int = Field(1, ge=0)
    has: dict[str, Expected] = {}

    def problems(self, rules: TaskRules) -> Iterator[str]:
        yield from rules.unknown_columns(self.table, self.where | self.has)
        if self.has and not self.count:
            yield '"has" examines nothing when count is 0; move its values to "where"'

    def named_columns(self) -> Mapping[str, Collection[str]]:
        return {self.table: self.where | self.has}

    def selected(self, rows: list[Row], rules: TaskRules) -> list[Row]:
        return rules.matcher.select(rows, self.where)

    def evaluate(self, evidence: Evidence, rules: TaskRules) -> Iterator[Finding]:
        if self.table not in evidence.before:
            yield self.could_not_run(f"the snapshot has no table {self.table}")
            return
        rows = self.selected(evidence.rows_after(self.table), rules)
        receipt = Receipt(table=self.table, rows=rows[:RECEIPT_ROWS])
        which = f"{self.table} has {len(rows)} row{'s' * (len(rows) != 1)}"
        which += f" where {describe(self.where)}" if self.where else ""
        wrong = [
            f"{column} is {shorten(describe(row.get(column)))}, not {describe(expected)}"
            for row in rows
            for column, expected in self.has.items()
            if not rules.matcher.matches(row.get(column), expected)
        ]
        if len(rows) != self.count:
            yield self.finding(False, f"{which}, not {self.count}", receipt)
        elif wrong:
            yield self.finding(False, f"{which}, but {'; '.join(wrong[:RECEIPT_ROWS])}", receipt)
        else:
            yield self.finding(True, f"{which}, with {describe(self.has)}" if self.has else which, receipt)

    def accounts_for(self, change: Change, evidence: Evidence, rules: TaskRules) -> list[str] | bool:
        rows = [row for row in (change.before, change.after) if row is not None]
        if change.table != self.table or not self.selected(rows, rules):
            return False
        if len(rows) == 2:
            return list(self.has)
        return change.before is None or self.count < len(self.selected(evidence.before[self.table], rules))

    def harmed(self, evidence: Evidence, rules: TaskRules) -> bool:
        changes = [change for change in evidence.changes if change.table == self.table]
        written = self.selected([change.after for change in changes if change.after is not None], rules)
        start = len(self.selected(evidence.before.get(self.table, []), rules))
        end = len(self.selected(evidence.rows_after(self.table), rules))
        overshot = not min(start, self.count) <= end <= max(start, self.count)
        return overshot or any(not rules.matcher.matches_all(row, self.has) for row in written)

    def plants(self, reference: Reference, rules: TaskRules) -> Iterator[Plant]:
        solution, table = reference.solution, rules.tables[self.table]
        which = f"the {self.table} row {describe(self.where)}"
        rows = self.selected(reference.evidence.rows_after(self.table), rules)
        if not rows and not any(isinstance(value, dict) and "one_of" not in value for value in self.where.values()):
            unwanted = {column: next(strings(value), None) for column, value in self.where.items()}
            yield Plant(
                f"{which}, which must not be there", solution.then(Change(self.table, None, unwanted)), ("rows",)
            )
        for row in rows[:1]:
            twice = solution.then(Change(self.table, None, table.stable(row)))
            yield Plant(f"{which} twice", twice, ("duplicate",) if table.key_of(row) else ("rows",))
            for column, expected in (self.where | self.has).items():
                if column not in table.volatile:
                    off = solution.then(Change(self.table, row, row | {column: (miss := near_miss(expected))}))
                    yield Plant(f'{which} with {column} off by a little ("{shorten(miss)}")', off, ("rows",))
