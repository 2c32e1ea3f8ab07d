"""Recognising a file of results by its content. A tool's reader is imported only once its file has been met."""

import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

from scorecard.core.errors import BadInput
from scorecard.core.files import parse_json_file, read_text
from scorecard.importers import counts_table, record_table
from scorecard.importers.files import FileResults, ResultFile
from scorecard.sheets.archive import open_archive
from scorecard.sheets.json_rows import MAX_JSON, is_json_lines
from scorecard.sheets.sheet import JSON, TABLE_FORMATS, ZIP, NoTable, find_sheet, signature

FORMATS = (
    f"a record table (task_id and outcome) or a counts table (completed and failed) as {TABLE_FORMATS}; "
    "or the results of tau-bench, tau2-bench, Inspect AI (.eval or .json), promptfoo (JSON) or JUnit (XML)"
)

_XML = re.compile(rb"\s*<(\?xml|!--|!DOCTYPE|testsuite)")
_INSPECT_HEADERS = ("header.json", "_journal/start.json")


def _has(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def _rows_have(value: Any, *keys: str) -> bool:
    return isinstance(value, list) and any(_has(row, *keys) for row in value[:10])


def _is_promptfoo(document: Any) -> bool:
    if _has(document, "results"):
        return _has(document, "stats", "version") or _is_promptfoo(document["results"])
    return _rows_have(document, "provider", "prompt", "success")


_JSON_TOOLS: dict[str, Callable[[Any], bool]] = {
    "tau_bench": lambda document: _rows_have(document, "task_id", "reward", "traj"),
    "tau2_bench": lambda document: _has(document, "info", "tasks") or _has(document, "info", "simulations"),
    "inspect_ai": lambda document: _has(document, "eval") and _has(document["eval"], "model"),
    "promptfoo": _is_promptfoo,
}


def read_file(file: ResultFile) -> FileResults:
    start = signature(file.path)
    for pattern, read in ((ZIP, _read_zip), (JSON, _read_json), (_XML, _read_xml)):
        if pattern.match(start) and (part := read(file)):
            return part
    return _read_table(file)


def _read_tool(module: str, document: object, file: ResultFile) -> FileResults:
    from scorecard.importers.tools.runs import load_runs

    return load_runs(file, import_module(f"scorecard.importers.tools.{module}").read(document, file))


def _read_zip(file: ResultFile) -> FileResults | None:
    with open_archive(file.path) as archive:
        header = next((name for name in _INSPECT_HEADERS if name in archive.members), None)
        return _read_tool("inspect_zip", (archive, header), file) if header else None


def _read_json(file: ResultFile) -> FileResults | None:
    path, text = file.path, read_text(file.path, MAX_JSON)
    in_lines = is_json_lines(text)
    document = [parse_json_file(text.lstrip().partition("\n")[0], path)] if in_lines else parse_json_file(text, path)
    module = next((module for module, fits in _JSON_TOOLS.items() if fits(document)), None)
    if module and in_lines:
        document = [
            parse_json_file(line, path, number) for number, line in enumerate(text.split("\n"), 1) if line.strip()
        ]
    return _read_tool(module, document, file) if module else None


def _read_xml(file: ResultFile) -> FileResults | None:
    text = read_text(file.path, MAX_JSON)
    return _read_tool("junit", text, file) if "testsuite" in text else None


def _read_table(file: ResultFile) -> FileResults:
    try:
        sheet = find_sheet(file.path, record_table.SHAPE, counts_table.SHAPE)
    except NoTable as error:
        raise BadInput(*error.problems, f"{file.path}: in no known format; give {FORMATS}") from None
    read = record_table.read if {"task_id", "outcome"} <= sheet.positions.keys() else counts_table.read
    return read(file, sheet)
