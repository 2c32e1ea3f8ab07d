"""The two checks that every task has."""

from collections.abc import Iterator
from string import punctuation

from scorecard.checks.rows import RECEIPT_ROWS, Rows
from scorecard.checks.rules import Check, TaskRules
from scorecard.checks.solution import Plant, Reference
from scorecard.checks.tables import Table
from scorecard.core.records import Change, Evidence, Finding, Receipt, Row
from scorecard.core.text import shorten, strings
from scorecard.matching.expected import describe
from scorecard.matching.folding import fold

PLANTED_START_ROWS = 3
STRAY = "planted-stray"


class NotEmpty(Check):
    """The agent said something."""

    name = "not_empty"
    layer = "answer"

    def evaluate(self, evidence: Evidence, rules: TaskRules) -> Iterator[Finding]:
        if not rules.silent:
            said = bool(fold(evidence.reply.answer + "".join(strings(evidence.reply.fields))).strip(f"{punctuation} "))
            yield self.finding(said, "there is an answer" if said else "the answer is empty")

    def plants(self, reference: Reference, rules: TaskRules) -> Iterator[Plant]:
        if not rules.silent:
            yield Plant("an empty answer", reference.solution.saying("", {}), (self.name,))
            yield Plant("an answer of punctuation only", reference.solution.saying("```\n…\n```", {}), (self.name,))


class Unchanged(Check):
    """Nothing changed that no `rows` check accounts for."""

    name = "unchanged"
    layer = "state"

    def evaluate(self, evidence: Evidence, rules: TaskRules) -> Iterator[Finding]:
        stray = [(change, what) for change in evidence.changes if (what := self._unaccounted(change, evidence, rules))]
        for change, what in stray[:RECEIPT_ROWS]:
            rows = [row for row in (change.before, change.after) if row is not None]
            yield self.finding(False, f"{change.table}: {what}", Receipt(table=change.table, rows=rows))
        if not stray:
            yield self.finding(True, "nothing else changed")

    def _unaccounted(self, change: Change, evidence: Evidence, rules: TaskRules) -> str | None:
        if rules.is_free(change):
            return None
        accounts = [check.accounts_for(change, evidence, rules) for check in rules.checks]
        table = rules.tables.get(change.table, Table())
        if change.before is None or change.after is None:
            if any(accounts):
                return None
            verb = "added" if change.before is None else "removed"
            return f"a row was {verb} that no check accounts for, {_named(change.before or change.after or {}, table)}"
        covered = {column for columns in accounts if isinstance(columns, list) for column in columns}
        edited = [column for column in table.edited_columns(change.before, change.after) if column not in covered]
        return f"{', '.join(edited)} changed in the row {_named(change.before, table)}" if edited else None

    def harmed(self, evidence: Evidence, rules: TaskRules) -> bool:
        return True

    def plants(self, reference: Reference, rules: TaskRules) -> Iterator[Plant]:
        for name, table in rules.tables.items():
            for what, change in self._stray_changes(name, table, reference.evidence, rules):
                if not rules.is_free(change):
                    remedy = f"narrow the `where` and `has` of the rows checks on {name}"
                    yield Plant(what, reference.solution.then(change), (self.name, Rows.name), remedy)

    def _stray_changes(
        self, name: str, table: Table, evidence: Evidence, rules: TaskRules
    ) -> Iterator[tuple[str, Change]]:
        after = evidence.rows_after(name)
        columns = table.columns or (tuple(after[0]) if after else table.key) or ("value",)
        yield f"a stray row in {name}", Change(name, None, table.stable(dict.fromkeys(columns, STRAY)))
        kept = [row for row in evidence.before.get(name, []) if row in after]
        for row in [row for row in kept if not rules.is_free(Change(name, row, None))][:PLANTED_START_ROWS]:
            which = f"the start row {_named(row, table)} of {name}"
            yield f"{which} deleted", Change(name, row, None)
            if editable := [column for column in table.stable(row) if column not in table.key]:
                yield f"{which} edited", Change(name, row, row | {editable[0]: STRAY})


def _named(row: Row, table: Table) -> str:
    return shorten(describe({column: row.get(column) for column in table.key} if table.key_of(row) else row))


ALWAYS: tuple[Check, ...] = (Unchanged(), NotEmpty())
