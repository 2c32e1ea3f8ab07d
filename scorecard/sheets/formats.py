"""Telling a table's format from its first bytes, whatever the file is called."""

import re
from importlib import import_module
from pathlib import Path

from scorecard.core.errors import BadInput
from scorecard.core.files import read_start
from scorecard.sheets.grid import MAX_BYTES, Grid

TABLE_FORMATS = "CSV, TSV, xlsx, JSON, JSON Lines or Parquet"

ZIP = re.compile(rb"PK(\x03\x04|\x05\x06)")
JSON = re.compile(rb'\s*(\{\s*["}]|\[\s*([\[\]{]|$))')

# The first that matches names the module whose `grids` reads the file. None is a binary file that is no table.
_FORMATS = (
    (ZIP, "workbook"),
    (re.compile(rb"PAR1[\x15\x16]"), "parquet"),
    (JSON, "json_rows"),
    (
        re.compile(
            rb"\xd0\xcf\x11\xe0|\x1f\x8b|\x28\xb5\x2f\xfd|%PDF|\x89PNG|SQLite format|.*?[\x01-\x08]{3}", re.DOTALL
        ),
        None,
    ),
    (re.compile(b""), "delimited"),
)


def signature(path: Path, limit: int = MAX_BYTES) -> bytes:
    """The file's first bytes, without a byte order mark or the zeros of UTF-16."""
    start = read_start(path, limit)
    return start.lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"")


def open_grids(path: Path) -> list[Grid]:
    start = signature(path)
    if not start.strip() and path.stat().st_size < 4096:
        raise BadInput(f"{path}: the file is empty; save the table in it, with its header")
    module = next(module for pattern, module in _FORMATS if pattern.match(start))
    grids: list[Grid] = import_module(f"scorecard.sheets.{module}").grids(path) if module else []
    return grids
