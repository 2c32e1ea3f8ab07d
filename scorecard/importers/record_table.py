"""A record table: one row a trial."""

from scorecard.core.errors import BadInput
from scorecard.importers.columns import OUTCOME, RECORD
from scorecard.importers.files import FileResults, ResultFile, select_records
from scorecard.importers.raw_table import RawTable
from scorecard.importers.table_values import final_outcome, read_values, table_results
from scorecard.sheets.headings import headings
from scorecard.sheets.sheet import Sheet

SHAPE = (headings(*RECORD), ("task_id", "outcome"))

# The gate refuses a repeated trial in any table. Finding its two rows as well is a further pass.
_MOST_ROWS_TO_PLACE_A_REPEAT = 100_000


def read(file: ResultFile, sheet: Sheet) -> FileResults:
    table = RawTable(file, sheet)
    values = read_values(table, RECORD, _without_outcome(table))
    table.refuse(f"{values['task_id']} is null", "task_id", "blank; give the task's id, or delete the row")
    if table.count() <= _MOST_ROWS_TO_PLACE_A_REPEAT:
        _refuse_repeated_trial(table, values)
    flags = {name: f"coalesce({values.get(name, 'null')}, false)" for name in ("provider_refusal", "cost_estimated")}
    query = select_records(values | flags | {"outcome": final_outcome(values)}, table.name)
    return table_results(table, values, query, RECORD)


def _without_outcome(table: RawTable) -> str | None:
    """The condition for rows without a known outcome, if there are any. A task may well be called "sum"."""
    texts = table.distinct("outcome")
    known = [text in OUTCOME for text in texts.texts]
    if all(known) and not table.count("outcome is null"):
        return None
    return f"not coalesce({texts.mapped(known, 'BOOLEAN')}, false)"


def _refuse_repeated_trial(table: RawTable, values: dict[str, str]) -> None:
    repeated = table.fetch(f"""
        select {values["config"]}, {values["task_id"]}, {values.get("repeat", "1")}, min(rowid, 2) as indexes
        from {table.name} group by all having count(*) > 1 order by indexes[2] limit 1""")
    for config, task_id, repeat, indexes in repeated:
        first, second = map(table.sheet.row_at, indexes)
        raise BadInput(
            f'{second.place("task_id")}: the same trial as {table.sheet.grid.unit} {first.number} (task "{task_id}", '
            f'configuration "{config}", repeat {repeat}); delete one, or number them in a "repeat" column'
        )
