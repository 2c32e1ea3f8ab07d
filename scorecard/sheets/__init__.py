"""The one reader of tables as people save them: CSV, TSV, xlsx, JSON, JSON Lines and Parquet."""

from scorecard.sheets.cells import parse_count, parse_minutes, parse_yes_no, spreadsheet_text
from scorecard.sheets.headings import HEADINGS, headings
from scorecard.sheets.sheet import SheetRow, read_sheet

__all__ = [
    "HEADINGS",
    "SheetRow",
    "headings",
    "parse_count",
    "parse_minutes",
    "parse_yes_no",
    "read_sheet",
    "spreadsheet_text",
]
